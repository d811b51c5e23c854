//! What is wrong with an allocation.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;

use super::{Subject, cause, task};
use crate::connection::Checks;
use crate::kinds::job::api::{Failure, Trouble, TroubleKind};
use crate::kinds::job::checks::health_checks;
use crate::nomad::jobs::name_of;
use crate::nomad::runtime::{Allocation, ClientStatus, TaskEvent, TaskState};
use crate::text::clip;

/// Nomad 2.0.3 calls an allocation complete when it ends one for this.
const OUT_OF_TIME: &str = "max_run_duration";

pub fn ran_out_of_time(allocation: &Allocation) -> bool {
    allocation.client_description.contains(OUT_OF_TIME)
}

impl Subject<'_> {
    /// A trouble of the allocation as a whole, first seen now unless it is remembered.
    fn new_trouble(&self, allocation: &Allocation, kind: TroubleKind, cause: String) -> Trouble {
        let known = self.remembered_of(allocation).filter(|known| known.failure.cause == cause);
        Trouble {
            kind,
            slot: self.slot(allocation).to_owned(),
            index: allocation.create_index,
            crashed_after: 0,
            failure: Failure {
                time: known.map_or_else(|| format!("{:.0}", self.now), |known| known.failure.time.clone()),
                revision: self.revision.to_owned(),
                nomad_namespace: self.job.text("Namespace").map(str::to_owned),
                allocation: Some(allocation.id.clone()),
                node: Some(clip(&allocation.node_name, 128)),
                group: Some(clip(&allocation.task_group, 128)),
                task: None,
                exit_code: None,
                cause,
            },
        }
    }

    fn task_trouble(
        &self,
        allocation: &Allocation,
        kind: TroubleKind,
        name: &str,
        event: &TaskEvent,
        cause: String,
    ) -> Trouble {
        let mut trouble = self.new_trouble(allocation, kind, cause);
        trouble.failure.task = Some(clip(name, 128));
        trouble.failure.exit_code = (event.kind == "Terminated").then_some(event.exit_code);
        trouble.failure.time = format!("{:.0}", Timestamp::from_nanosecond(event.time.into()).unwrap_or(self.now));
        trouble
    }

    fn remembered_of(&self, allocation: &Allocation) -> Option<&Trouble> {
        self.remembered.iter().find(|known| known.failure.is_of(allocation))
    }

    /// A failing check stands until it has been read as passing, whatever the operator has lost since.
    pub(super) fn check_trouble(&self, allocation: &Allocation) -> Option<Trouble> {
        let known = self.remembered_of(allocation).filter(|known| known.kind == TroubleKind::Check);
        let is_healthy = allocation.deployment_status.healthy;
        // Checks fail while a task starts, so until Nomad has decided, that is only a wait.
        let is_starting = is_healthy.is_none() && self.is_rolling_out();
        match self.runtime.checks.get(&allocation.id)? {
            Checks::Failing { name, twice_running } if *twice_running || is_starting || is_healthy == Some(false) => {
                let kind = if is_starting { TroubleKind::Waiting } else { TroubleKind::Check };
                Some(self.new_trouble(allocation, kind, format!("fails {}", cause::check(name, self.is_public))))
            }
            Checks::Failing { .. } | Checks::Unknown => known.cloned(),
            Checks::Passing => None,
        }
    }

    /// `is_over` says of a task that it has stayed up since its last failure.
    pub(super) fn trouble(&self, allocation: &Allocation, is_over: impl Fn(&TaskState) -> bool) -> Option<Trouble> {
        use TroubleKind::*;
        let whole = |kind, cause: &str| Some(self.new_trouble(allocation, kind, cause.to_owned()));
        match allocation.client_status {
            ClientStatus::Lost => {
                return whole(Lost, &format!("was lost with node {}", clip(&allocation.node_name, 128)));
            }
            ClientStatus::Unknown => return whole(Lost, "is on a node that is disconnected"),
            _ if ran_out_of_time(allocation) => return whole(Failed, &format!("ran for longer than {OUT_OF_TIME}")),
            _ => {}
        }
        let is_unhealthy = allocation.deployment_status.healthy == Some(false);
        let has_ended = !allocation.is_active();
        let suspects = allocation.task_states.iter().filter(|(_, it)| {
            it.failed || task::has_just_crashed(it) || it.restarts > 0 && (is_unhealthy || !is_over(it))
        });
        let failures = suspects.filter_map(|(name, state)| {
            let history = task::history(state);
            Some((state.failed, history.failure?, history.crashed_after, name))
        });
        if let Some((_, event, crashed_after, name)) = failures.max_by_key(|(failed, event, ..)| (*failed, event.time))
        {
            let (kind, cause) = (if has_ended { Failed } else { Crashed }, cause::of(event, self.is_public)?);
            let crashed_after = crashed_after.as_millis().try_into().unwrap_or(0);
            return Some(Trouble { crashed_after, ..self.task_trouble(allocation, kind, name, event, cause) });
        }
        if let Some((name, event)) =
            allocation.task_states.iter().find_map(|(name, it)| Some((name, task::awaited(it)?)))
        {
            let kind = if is_unhealthy || has_ended { Failed } else { Waiting };
            return Some(self.task_trouble(allocation, kind, name, event, cause::missing(event, self.is_public)));
        }
        match allocation.client_status {
            _ if let Some(trouble) = self.check_trouble(allocation) => Some(trouble),
            ClientStatus::Failed => whole(Failed, "failed"),
            _ if is_unhealthy => match self.remembered_of(allocation) {
                Some(known) => Some(Trouble { kind: Failed, ..known.clone() }),
                None => whole(Failed, &self.missed_deadline(allocation)),
            },
            ClientStatus::Complete => whole(Failed, "was stopped before its tasks had ended"),
            _ => None,
        }
    }

    /// Nomad does not record which check held an allocation back, and Consul's cannot be read.
    fn missed_deadline(&self, allocation: &Allocation) -> String {
        let group = self.job.group(&allocation.task_group).filter(|group| group["Update"]["HealthCheck"] == "checks");
        let checks = group.into_iter().flat_map(health_checks).map(|(_, it)| cause::check(name_of(it), self.is_public));
        let has_run = allocation.task_states.values().any(TaskState::has_started);
        match &checks.take(4).collect::<Vec<_>>()[..] {
            checks @ [_, ..] if has_run => format!("did not pass {} in time", checks.join(" or ")),
            _ => "did not become healthy in time".to_owned(),
        }
    }
}

impl Trouble {
    pub(super) fn probation(&self) -> Duration {
        task::probation(Duration::from_millis(self.crashed_after))
    }
}

impl Failure {
    pub fn is_of(&self, allocation: &Allocation) -> bool {
        self.allocation.as_ref() == Some(&allocation.id)
    }

    /// A clause to put after an outcome's summary.
    pub fn clause(&self) -> String {
        let (Some(id), Some(group)) = (&self.allocation, &self.group) else { return format!("; {}", self.cause) };
        let (id, cause) = (&id[..id.floor_char_boundary(8)], &self.cause);
        let task = self.task.as_ref().map(|task| format!("task {task} of ")).unwrap_or_default();
        let [node, namespace] = [&self.node, &self.nomad_namespace].map(|it| it.as_deref().unwrap_or_default());
        format!("; in group {group}, {task}allocation {id} {cause} (node {node}, Nomad namespace {namespace})")
    }
}
