//! How a run of a batch or sysbatch job stands. Nomad calls the job dead both when it has succeeded
//! and when it has failed, and an allocation complete both when it has finished and when it was killed. So the
//! tasks decide.

use super::{Health, Subject, clause, task, trouble, worst_first};
use crate::api::Reason;
use crate::kinds::job::api::{Ending, TroubleKind};
use crate::nomad::runtime::{Allocation, ClientStatus};

pub fn assess(subject: &Subject) -> Health {
    let (job, runtime) = (subject.job, subject.runtime);
    let is_blocked = runtime.evaluations.iter().any(|evaluation| evaluation.is_blocked());
    let is_scheduling = runtime.evaluations.iter().any(|evaluation| evaluation.is_pending());
    let mut groups = Vec::new();
    let (mut unfinished, mut collected, mut unplaced) = (Vec::new(), Vec::new(), None);
    for group in subject.groups() {
        let latest = group.latest(subject, |allocation| subject.run_versions.contains(&allocation.job_version));
        let failed: Vec<_> =
            subject.collected(&group).filter(|it| matches!(it.kind, TroubleKind::Failed | TroubleKind::Lost)).collect();
        let placed = (latest.len() + failed.len()) as u64;
        let desired = if subject.is_on_every_node() { placed.max(group.count().min(1)) } else { group.count() };
        let completed = latest.iter().filter(|allocation| has_succeeded(allocation)).count();
        collected.extend(failed.into_iter().cloned());
        if placed < desired
            || is_blocked && subject.placement_failure(group.name).is_some() && subject.is_on_every_node()
        {
            unplaced.get_or_insert(group.name);
        }
        unfinished.extend(latest.into_iter().filter(|allocation| !has_succeeded(allocation)));
        groups.push(group.status(desired, completed));
    }
    let desired: u64 = groups.iter().map(|group| group.desired).sum();
    let completed: u64 = groups.iter().map(|group| group.healthy.min(group.desired)).sum();
    let progress = format!("{completed} of {desired} allocations completed");
    if completed == desired && unplaced.is_none() && !(is_scheduling && subject.is_on_every_node()) {
        return Health::ended(Ending::Completed.because(progress), subject, groups);
    }

    let has_failures = !(unfinished.is_empty() && collected.is_empty());
    let troubles = unfinished.iter().filter_map(|allocation| subject.trouble(allocation, |_| false));
    let troubles = worst_first(troubles.chain(collected).collect());
    let trouble = clause(&troubles);
    let is_active =
        unfinished.iter().any(|allocation| allocation.is_active() || allocation.client_status == ClientStatus::Unknown);
    let is_replaced = !subject.run_versions.contains(&job.version());
    // The job was read first, so if it was dead, no reschedule can have begun between the reads.
    let is_over = job.is_stopped() || is_replaced || job.is_dead() && !is_blocked && !is_scheduling;
    let conclusion = match unplaced {
        _ if is_active || !is_over => None,
        _ if job.is_stopped() => {
            Some(Ending::JobFailed.because(format!("The job was stopped before it finished: {progress}")))
        }
        _ if is_replaced => {
            Some(Ending::OutcomeUnknown.because(format!("The job was changed in Nomad before it finished: {progress}")))
        }
        _ if has_failures => Some(Ending::JobFailed.because(format!("The job failed: {progress}{trouble}"))),
        // A sysbatch job that fits no node is dead, and still runs once one fits.
        _ if subject.is_on_every_node() => None,
        _ => Some(
            Ending::OutcomeUnknown.because(format!("Nomad no longer has all of the job's allocations: {progress}")),
        ),
    };
    let outcome = match (conclusion, unplaced) {
        (Some(conclusion), _) => return Health { troubles, ..Health::ended(conclusion, subject, groups) },
        (None, Some(group)) if is_blocked && subject.placement_failure(group).is_some() || is_over && !is_active => {
            subject.blocked(group)
        }
        _ => Reason::Running.because(format!("{progress}{trouble}")),
    };
    Health { troubles, ..Health::of(outcome, groups) }
}

/// Each task has ended by itself with code 0, or was a sidecar or follower of one that did.
pub fn has_succeeded(allocation: &Allocation) -> bool {
    let tasks = || allocation.task_states.values();
    allocation.client_status == ClientStatus::Complete
        && !trouble::ran_out_of_time(allocation)
        && tasks().any(task::ran_through)
        && tasks().all(|it| task::ran_through(it) || task::was_dismissed(it))
}
