//! Health of a service or system job.
//!
//! A deployment speaks only for its rollout: it stays successful, and a crashed allocation stays
//! marked healthy. So the allocations have the last word.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{Group, Health, Subject, clause, rollout_trouble, task, worst_first};
use crate::api::{Outcome, Reason, annotation};
use crate::kinds::job::api::{Ending, GroupStatus, Trouble, TroubleKind};
use crate::nomad::jobs::{items, named};
use crate::nomad::runtime::{Allocation, ClientStatus, Deployment, TaskState};

/// Nomad's own default for `min_healthy_time`.
const MIN_HEALTHY: Duration = Duration::from_secs(10);

struct Tally<'a> {
    name: &'a str,
    status: GroupStatus,
    healthy: Vec<&'a Allocation>,
    /// Allocations of the current version that are starting or running.
    placed: u64,
    troubles: Vec<Trouble>,
    /// Allocations whose only fault is a restart that a template or a person asked for.
    restarting: u64,
    /// The others that only wait for their checks to pass.
    unchecked: u64,
    /// When the next one will have run for long enough.
    ripens_in: Option<Duration>,
}

pub fn assess(subject: &Subject) -> Health {
    let tallies: Vec<Tally> = subject.groups().map(|group| tally(subject, &group)).collect();
    let groups = tallies.iter().map(|tally| tally.status.clone()).collect();
    let short = || tallies.iter().filter(|tally| tally.status.healthy < tally.status.desired);
    let failed = subject.runtime.deployment.as_ref().filter(|deployment| deployment.has_failed());
    let mut troubles = worst_first(short().flat_map(|tally| tally.troubles.clone()).collect());
    if failed.is_some() && troubles.is_empty() {
        troubles.extend(rollout_trouble(subject));
    }
    let trouble = clause(&troubles);

    let health = match failed {
        Some(deployment) => {
            let unplaced = short().find_map(|tally| Some((tally.name, subject.placement_failure(tally.name)?)));
            let unplaced = unplaced.filter(|_| trouble.is_empty());
            let trouble = unplaced.map_or(trouble, |(group, why)| format!("; group {group} cannot be placed: {why}"));
            let message = format!(
                "The deployment of job version {} ended: {}{trouble}",
                deployment.job_version, deployment.status_description
            );
            Health::ended(Ending::DeploymentFailed.because(message), subject, groups)
        }
        None => {
            let mut outcome = outcome(subject, &tallies, &trouble);
            if let Some(delay) = short().filter_map(|tally| tally.ripens_in).min().filter(|_| !outcome.is_ready()) {
                outcome = outcome.recheck_in(delay);
            }
            Health::of(outcome, groups)
        }
    };
    let healthy = tallies.iter().flat_map(|tally| &tally.healthy).map(|it| it.id.clone()).collect();
    Health { troubles, healthy, ..health }
}

fn outcome(subject: &Subject, tallies: &[Tally], trouble: &str) -> Outcome {
    let (job, runtime, revision) = (subject.job, subject.runtime, subject.revision);
    let rollout = runtime.deployment.as_ref().filter(|deployment| deployment.is_under_way());
    if rollout.is_some_and(Deployment::awaits_promotion) && trouble.is_empty() {
        let promote = annotation::PROMOTE;
        return Reason::AwaitingPromotion
            .because(format!("The canaries are healthy. To promote them, set the annotation {promote}={revision}"));
    }

    let is_scheduling =
        subject.evaluations().any(|evaluation| evaluation.is_pending() && evaluation.triggered_by == "job-register");
    let is_blocked = runtime.evaluations.iter().any(|evaluation| evaluation.is_blocked());
    let is_missing = |tally: &Tally| runtime.unplaced.as_ref().is_some_and(|it| it.get(tally.name) > Some(&0));
    let unplaced = tallies.iter().find(|tally| match subject.is_on_every_node() {
        true => {
            tally.status.desired > 0
                && (tally.placed == 0 && tally.troubles.is_empty() && !is_scheduling && !is_missing(tally)
                    || is_blocked && subject.placement_failure(tally.name).is_some())
        }
        false => tally.placed < tally.status.desired && is_blocked && subject.placement_failure(tally.name).is_some(),
    });
    let is_outdated = |allocation: &&Allocation| {
        // With nothing wanted, an allocation that is still shutting down is all that there is to wait for.
        let counts = allocation.is_wanted() && allocation.job_version != job.version()
            || tallies.iter().all(|tally| tally.status.desired == 0);
        allocation.is_active() && counts
    };
    let outdated = runtime.allocations.iter().filter(is_outdated).count();
    if let Some(tally) = unplaced.filter(|_| is_blocked || outdated == 0) {
        return subject.blocked(tally.name);
    }

    let desired: u64 = tallies.iter().map(|tally| tally.status.desired).sum();
    let healthy: u64 = tallies.iter().map(|tally| tally.status.healthy.min(tally.status.desired)).sum();
    let restarting: u64 = tallies.iter().map(|tally| tally.restarting).sum();
    let unchecked: u64 = tallies.iter().map(|tally| tally.unchecked).sum();
    let progress = format!("{healthy} of {desired} allocations of job version {} are healthy", job.version());
    if let Some(deployment) = rollout {
        let paused = if deployment.status == "paused" { "; the deployment is paused in Nomad" } else { "" };
        Reason::Deploying.because(format!("{progress}{trouble}{paused}"))
    } else if outdated > 0 {
        Reason::Deploying.because(format!("{progress}{trouble}; still to be replaced or stopped: {outdated}"))
    } else if healthy < desired && trouble.is_empty() && healthy + restarting >= desired {
        Reason::Deploying.because(format!("{progress}; restarting on request: {restarting}"))
    } else if healthy < desired && trouble.is_empty() && healthy + restarting + unchecked >= desired {
        Reason::Deploying.because(format!("{progress}; waiting for their checks to pass: {unchecked}"))
    } else if healthy < desired {
        // Nomad replaces a system job's allocation only when it next evaluates the job.
        let is_evaluating = subject.evaluations().any(|evaluation| evaluation.is_pending());
        let is_missed = tallies.iter().any(is_missing) && !is_evaluating;
        let fix = if is_missed { ". Where it does not run, `nomad job eval` places it again" } else { "" };
        let should_be_up = match subject.is_on_every_node() {
            // A node that joins gets its allocation with no deployment.
            true => subject.was_ready && !is_evaluating && tallies.iter().any(|it| it.placed < it.status.desired),
            false => subject.was_ready && !is_scheduling || runtime.deployment.is_some(),
        };
        if should_be_up || is_missed || !trouble.is_empty() { Reason::Degraded } else { Reason::Deploying }
            .because(format!("{progress}{trouble}{fix}"))
    } else if desired == 0 {
        Reason::Healthy.because("The job is registered, and every group has a count of 0")
    } else if is_scheduling && subject.is_on_every_node() {
        Reason::Deploying.because(format!("{progress}; Nomad is still choosing nodes"))
    } else {
        Reason::Healthy.because(progress)
    }
}

fn tally<'a>(subject: &Subject<'a>, group: &Group<'a>) -> Tally<'a> {
    let is_current = |allocation: &Allocation| allocation.job_version == subject.job.version();
    let is_placed = |allocation: &Allocation| allocation.is_wanted() && allocation.is_active();
    let min_healthy = group.spec["Update"]["MinHealthyTime"].as_u64().map_or(MIN_HEALTHY, Duration::from_nanos);
    let earlier = earlier_troubles(subject, group);
    let inherited = |it: &Allocation| earlier.get(subject.slot(it)).filter(|trouble| trouble.index < it.create_index);
    let wait = |it: &Allocation| time_to_healthy(it, min_healthy, inherited(it), subject);
    let placed: Vec<&Allocation> =
        group.allocations.iter().copied().filter(|it| is_current(it) && is_placed(it)).collect();
    let waits: Vec<Duration> = placed.iter().filter_map(|allocation| wait(allocation)).collect();

    // One that Nomad stopped on purpose is not missed. One that failed, or is on a lost node, is.
    let mut expected = group.latest(subject, is_current);
    expected.retain(|it| {
        it.is_wanted()
            || it.client_status == ClientStatus::Lost
            || it.client_status == ClientStatus::Failed && !subject.is_on_every_node()
    });
    let (mut troubles, mut restarting, mut unchecked) = (Vec::new(), 0, 0);
    for allocation in expected.iter().filter(|allocation| wait(allocation) != Some(Duration::ZERO)) {
        let is_over = |task: &TaskState| time_left(task, min_healthy, Duration::ZERO, subject) == Some(Duration::ZERO);
        let own = subject.trouble(allocation, is_over);
        let is_restarted = allocation.task_states.values().any(|task| task.restarts > 0);
        restarting += u64::from(own.is_none() && is_restarted);
        unchecked += u64::from(own.is_none() && !is_restarted && subject.runtime.awaited.contains(&allocation.id));
        let replaced = inherited(allocation)
            .filter(|_| !is_restarted && own.as_ref().is_none_or(|it| it.kind == TroubleKind::Waiting));
        troubles.extend(replaced.cloned().or(own));
    }

    let mut desired = group.count();
    let mut collected: Vec<&Trouble> = subject.collected(group).collect();
    if desired > 0 && subject.is_on_every_node() {
        let outdated = group.allocations.iter().filter(|old| !is_current(old) && is_placed(old)).count();
        // Only the scheduler knows whether a node on which the job failed should still run it.
        let unplaced = subject.runtime.unplaced.as_ref().map(|groups| groups.get(group.name).copied().unwrap_or(0));
        let is_down = |it: &&Trouble| subject.runtime.down_nodes.contains(&it.slot);
        collected.retain(|it| !is_down(it) && it.kind != TroubleKind::Lost && unplaced != Some(0));
        // The scheduler wants nothing on a node that is down, and stops even an allocation that had failed there.
        let is_counted = |it: &&Trouble| expected.iter().any(|allocation| subject.slot(allocation) == it.slot);
        collected.extend(subject.remembered_in(group.name).filter(|it| is_down(it) && !is_counted(it)));
        let down = collected.iter().copied().filter(is_down).count();
        let by_scheduler = unplaced.map(|unplaced| (placed.len() + outdated + down) as u64 + unplaced);
        let seen = expected.len() + outdated + if unplaced.is_some() { down } else { collected.len() };
        desired = by_scheduler.unwrap_or(0).max(seen as u64).max(1);
    }
    troubles.extend(collected.into_iter().cloned());
    let healthy: Vec<&Allocation> = placed.iter().copied().filter(|it| wait(it) == Some(Duration::ZERO)).collect();
    Tally {
        name: group.name,
        status: group.status(desired, healthy.len()),
        healthy,
        placed: placed.len() as u64,
        troubles,
        restarting,
        unchecked,
        ripens_in: waits.into_iter().filter(|wait| !wait.is_zero()).min(),
    }
}

/// By slot, the newest failure of an allocation that has ended. A crash loop goes on through its replacements.
fn earlier_troubles(subject: &Subject, group: &Group) -> BTreeMap<String, Trouble> {
    let has_failed =
        |it: &Allocation| it.job_version == subject.job.version() && it.client_status == ClientStatus::Failed;
    let visible = group.latest(subject, has_failed).into_iter().filter_map(|it| subject.trouble(it, |_| false));
    let mut all: Vec<Trouble> = subject.remembered_in(group.name).cloned().chain(visible).collect();
    all.sort_by_key(|trouble| trouble.index);
    all.into_iter().map(|trouble| (trouble.slot.clone(), trouble)).collect()
}

/// Zero if the allocation is healthy, and `None` if time alone will not make it so. `inherited` is
/// the trouble of the allocation that it replaces.
fn time_to_healthy(
    allocation: &Allocation,
    min_healthy: Duration,
    inherited: Option<&Trouble>,
    subject: &Subject,
) -> Option<Duration> {
    let is_healthy = allocation.deployment_status.healthy;
    let tasks = || allocation.task_states.values();
    if allocation.client_status != ClientStatus::Running
        || is_healthy == Some(false)
        || is_healthy.is_none() && subject.is_rolling_out()
        || tasks().any(|task| task.failed || task::has_just_crashed(task))
        || allocation
            .task_states
            .iter()
            .any(|(name, task)| task.state == "pending" && !runs_last(subject, allocation, name))
        || subject.check_trouble(allocation).is_some()
        || subject.runtime.awaited.contains(&allocation.id)
    {
        return None;
    }
    let at_least = inherited.map_or(Duration::ZERO, Trouble::probation);
    let at_least = if is_healthy.is_none() { at_least.max(min_healthy) } else { at_least };
    Some(tasks().filter_map(|task| time_left(task, min_healthy, at_least, subject)).max().unwrap_or_default())
}

/// How much longer a running task must stay up. One that has just started proves nothing: a task that
/// crashes in a loop is often running, and must outlast the runs that ended in a crash.
fn time_left(task: &TaskState, min_healthy: Duration, at_least: Duration, subject: &Subject) -> Option<Duration> {
    let after_restart =
        (task.restarts > 0).then(|| task::probation(task::history(task).crashed_after).max(min_healthy));
    let age = task.started_at.and_then(|started| Duration::try_from(subject.now.duration_since(started)).ok());
    (task.state == "running")
        .then(|| at_least.max(after_restart.unwrap_or_default()).saturating_sub(age.unwrap_or_default()))
}

/// A poststop task is pending for as long as the allocation runs. Any other has yet to start.
fn runs_last(subject: &Subject, allocation: &Allocation, task: &str) -> bool {
    let spec = subject.job.group(&allocation.task_group).and_then(|group| named(items(&group["Tasks"]), task));
    spec.is_some_and(|task| task["Lifecycle"]["Hook"] == "poststop")
}
