//! NomadCluster. A pass goes: observe, refuse what would harm, keep the objects, take one step.

mod act;
mod api;
mod build;
mod certificates;
mod credentials;
mod estate;
mod goal;
mod hcl;
mod names;
mod plan;
mod refusals;
mod report;
mod session;
mod snapshot;
mod state;
mod verify;
mod view;
mod workloads;

use std::time::Duration;

use self::api::{ClusterSpec, ClusterStatus, DeletionPolicy, NomadCluster};
use self::estate::{Estate, Sort};
use self::goal::Goal;
use self::names::{ROLES, Role, volume_of};
use self::plan::{Action, Facts};
use self::session::{SOON, Session};
use self::state::{Before, State};
use self::view::{Memory, View};
use crate::api::verdict::{Reason, Result, Verdict};
use crate::controller::{Kind, Pass};

const POLL: Duration = Duration::from_secs(5);

pub struct ClusterKind;

impl Kind for ClusterKind {
    const NAME: &'static str = crate::api::CLUSTER_KIND;
    type Resource = NomadCluster;
    type Status = ClusterStatus;
    type Memory = Memory;

    async fn reconcile(pass: &mut Pass, status: &mut ClusterStatus, memory: &mut Memory) -> Result<Verdict> {
        let verdict = Box::pin(reconcile(pass, status, memory)).await.unwrap_or_else(|verdict| verdict);
        Ok(verdict.recheck_within(POLL))
    }

    async fn clean_up(pass: &mut Pass, _: &mut ClusterStatus) -> Result<()> {
        let wait = |message: String| Reason::Deleting.because(message).recheck_in(SOON);
        // A folder's resources are deleted in any order, and those in this Nomad need it to clean up.
        let waited = pass.time_since_deletion();
        if let Some(user) = pass.departing_user().filter(|_| waited < Duration::from_secs(300)) {
            return Err(wait(format!("Waiting for {user}, which uses this cluster, to be deleted")));
        } else if waited < Duration::from_secs(3) {
            return Err(wait("Giving resources that use this cluster a moment to be deleted first".to_owned()));
        }
        // With `--cascade=orphan` the pods stay, and need all that they have.
        let is_orphaned = pass.object.finalizers.iter().any(|finalizer| finalizer == "orphan");
        if pass.object.spec::<ClusterSpec>()?.deletion_policy == DeletionPolicy::Retain || is_orphaned {
            return Ok(());
        }
        let deleted = async {
            pass.require_writable("deleting the volumes and Secrets")?;
            delete_everything(&Estate::read(pass).await?).await
        };
        deleted.await.map_err(|verdict| wait(format!("{}. deletionPolicy: Retain ends the wait", verdict.message)))
    }
}

async fn reconcile(pass: &mut Pass, status: &mut ClusterStatus, memory: &mut Memory) -> Result<Verdict> {
    let mut estate = Estate::read(pass).await?;
    let goal = pass.object.spec().and_then(|spec| Goal::new(estate.names.clone(), spec));
    let stored = State::load(&estate)?;
    let is_new = stored.is_none();
    let mut state = match stored {
        Some(state) => state,
        None => State::new(goal.as_ref().map_err(Clone::clone)?, pass.now, pass.retry_token()).recover(&estate),
    };
    let view = View::take(&estate, &state, memory).await;
    report::fill(status, &estate, &state, &view);
    let goal = match goal.and_then(|goal| refusals::check(&goal, &state, &view, &estate).map(|()| goal)) {
        Ok(goal) => goal,
        Err(refusal) => {
            // The certificates must not run out while a refused change stands.
            if pass.may_write() && !is_new {
                let tls = pass.object.spec::<ClusterSpec>()?.tls;
                credentials::keep(pass, &mut estate, &tls, &state).await?;
            }
            return Err(refusal);
        }
    };

    if !pass.may_write() {
        let is_idle = plan::next(&Facts { goal: &goal, state: &state, view: &view, retry: false, is_overdue: false })
            == Action::Rest;
        if !is_idle {
            pass.require_writable("a change to the members")?;
        }
        return Ok(report::health(&view));
    }
    if is_new {
        admit(&estate, &goal).await?;
    }
    pass.add_finalizer().await?;
    let is_retried = pass.retry_token().is_some_and(|token| state.retry.as_ref() != Some(&token));
    let mut session = Session { pass, goal: &goal, view: &view, estate: &mut estate, state: &mut state, is_retried };
    let verdict = advance(&mut session).await;
    report::fill(status, &estate, &state, &view);
    verdict
}

/// Finds what would stop a new cluster halfway, while nothing has been made.
async fn admit(estate: &Estate, goal: &Goal) -> Result<()> {
    let names = &goal.names;
    estate.require_free(Sort::Service, &names.cluster).await?;
    estate.require_free(Sort::Connection, &names.cluster).await?;
    for role in ROLES.into_iter().filter(|role| goal.members[*role].replicas > 0) {
        estate.require_free(Sort::StatefulSet, &names.set(role)).await?;
        estate.require_free(Sort::Volume, &volume_of(&names.member(role, 0))).await?;
        estate.try_pod(&build::template(goal, role)).await?;
    }
    Ok(())
}

async fn advance(session: &mut Session<'_>) -> Result<Verdict> {
    let (goal, view) = (session.goal, session.view);
    session.remember().await?;
    credentials::keep(session.pass, session.estate, &goal.spec.tls, session.state).await?;
    session.apply().await?;
    session.bootstrap().await?;

    let mut action = plan::next(&Facts {
        goal,
        state: session.state,
        view,
        retry: session.is_retried,
        is_overdue: session.is_overdue(),
    });
    if session.is_retried {
        // It accepts whatever has become of the workloads, and gives the step its time anew.
        let state = &mut *session.state;
        state
            .step
            .iter_mut()
            .filter(|_| matches!(action, Action::Verify | Action::RemoveClient))
            .for_each(|step| step.before = Before::default());
        state.roll.iter_mut().for_each(|roll| roll.is_forced |= view.leader.is_none());
        (state.retry, state.since, state.handovers) = (session.pass.retry_token(), session.pass.now, 0);
    }
    let is_healthy = view.trouble(Role::Server, None).is_none();
    let is_due = action == Action::Rest && credentials::is_rotation_due(session.estate, goal, session.pass.now);
    // One that has begun ends before a server joins or is replaced.
    if is_healthy && (is_due || credentials::is_rotating(session.estate)) {
        let leader = session.leader()?.clone();
        credentials::rotate(session.pass, session.estate, &leader, view.members.servers.len()).await?;
    }
    let needs_tidy =
        matches!(action, Action::AddServer | Action::AddClients | Action::Begin(Role::Client, _) | Action::Rest);
    if is_healthy && session.tidy().await? && needs_tidy {
        action = Action::Wait("what an earlier step left behind is being cleared away".to_owned());
    }
    let acted = session.act(action).await;
    // An act that failed may have changed the state halfway.
    if matches!(acted, Ok(_) | Err(Verdict { reason: Reason::Deploying | Reason::Timeout | Reason::Degraded, .. })) {
        session.save().await?;
    }
    acted.map_err(|verdict| session.in_time(verdict))
}

/// Waits for the pods and volumes, which a new cluster of that name would take for its own.
async fn delete_everything(estate: &Estate) -> Result<()> {
    for (part, _) in estate.snapshot_parts().await? {
        estate.delete(Sort::Secret, &part).await?;
    }
    for sort in [Sort::StatefulSet, Sort::Service, Sort::Volume, Sort::Secret] {
        for name in estate.names_of(sort) {
            estate.delete(sort, &name).await?;
        }
    }
    let left = [Sort::Pod, Sort::Volume].map(|sort| estate.names_of(sort)).concat();
    if left.is_empty() {
        Ok(())
    } else {
        Err(Reason::Deleting.because(format!("Waiting for {} to go", crate::text::list(&left))))
    }
}
