//! NomadNodeMeta.

mod api;
mod claim;
pub mod commands;
mod fleet;
mod plan;
mod report;
mod selector;
mod sync;

use std::time::Duration;

use self::api::{NodeMetaSpec, NodeMetaStatus, NomadNodeMeta};
use self::fleet::{Fleet, Memory};
use self::plan::Goal;
use self::sync::State;
use crate::api::common::RestorePolicy;
use crate::api::verdict::{Reason, Result, Verdict};
use crate::controller::{Kind, Pass};
use crate::text::list;

pub struct NodeMetaKind;

impl Kind for NodeMetaKind {
    const NAME: &'static str = "NomadNodeMeta";
    type Resource = NomadNodeMeta;
    type Status = NodeMetaStatus;
    type Memory = Memory;

    async fn reconcile(pass: &mut Pass, status: &mut NodeMetaStatus, memory: &mut Memory) -> Result<Verdict> {
        status.plan = None;
        let spec: NodeMetaSpec = pass.object.spec()?;
        let (revision, goal) = Goal::of(&spec, pass.holder().owner, pass.retry_token())?;

        let fleet = Fleet::observe(pass).await?;
        if fleet.is_displaced() {
            let message = "A resource of the same name in another Kubernetes cluster has taken over. Deleting this one touches nothing";
            return Err(Reason::Conflict.because(message));
        }
        let passing = fleet.passing(spec.selector.filter.as_deref()).await?;
        let gate = pass.gate(status.common.revision.as_ref() != Some(&revision)).await;
        let goals = fleet.nodes.iter().filter_map(|node| {
            let claim = fleet.claim(&node.id);
            let held = claim.tenure(&fleet.me);
            if gate.is_err() {
                // Meanwhile the last revision is kept up, from what the claims remember of it.
                return held.map(|tenure| (node, Some(Goal { keys: claim.stakes(&fleet.me), tenure: tenure.clone() })));
            }
            let is_matched = goal.matches(&spec.selector, node, held, passing.as_ref());
            (is_matched || held.is_some()).then(|| (node, is_matched.then(|| goal.clone())))
        });
        let goals = goals.collect();
        let reports = fleet.sync(pass, memory, goals).await?;
        let verdict = report::report(pass, status, &reports);
        if let Err(waiting) = gate {
            return Err(Verdict { next: verdict.map_or(waiting.next, |verdict| verdict.next), ..waiting });
        }
        if pass.may_write() {
            status.common.revision = Some(revision);
        }
        verdict
    }

    async fn clean_up(pass: &mut Pass, status: &mut NodeMetaStatus) -> Result<()> {
        if pass.object.spec::<NodeMetaSpec>()?.deletion_policy == RestorePolicy::Orphan {
            let released =
                async { if pass.common.dry_run { Ok(()) } else { Fleet::observe(pass).await?.abandon(true).await } };
            let released = released.await;
            return pass.orphan_regardless(released);
        }
        let fleet = Fleet::observe(pass).await?;
        if fleet.is_displaced() || !fleet.holds_any() {
            return fleet.abandon(true).await;
        }
        pass.require_writable("giving the keys back")?;
        let goals = fleet.nodes.iter().filter(|node| fleet.holds(&node.id)).map(|node| (node, None)).collect();
        let reports = fleet.sync(pass, &mut Memory::default(), goals).await?;
        report::report(pass, status, &reports)?;
        let waiting = reports.iter().filter(|report| report.finding.state != State::Synced);
        let waiting: Vec<String> =
            waiting.map(|report| format!("{} ({})", report.name, report.finding.state.name())).collect();
        if waiting.is_empty() {
            return Ok(());
        }
        let message = format!(
            "Waiting to give the keys back on {}. It ends when the node returns or Nomad forgets it; deletionPolicy: Orphan ends it now",
            list(&waiting)
        );
        let are_all_down = report::down(&reports).len() == waiting.len();
        Err(Reason::Deleting.because(message).recheck_in(Duration::from_secs(if are_all_down { 30 } else { 1 })))
    }
}
