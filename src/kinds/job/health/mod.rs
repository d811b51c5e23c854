//! Whether a job is healthy. Pure functions of the job, what the scheduler made of it, and the time.

mod batch;
mod service;
#[cfg(test)]
mod tests;
mod words;

pub use self::batch::has_succeeded;
pub use self::words::placement;

use k8s_openapi::jiff::Timestamp;

use super::api::{GroupStatus, Outcome};
use crate::api::verdict::{Reason, Verdict};
use crate::nomad::jobs::{Job, JobType, name_of};
use crate::nomad::runtime::{Allocation, ClientStatus, Deployment, Evaluation};

/// Read in this order, each after the job, so that nothing looks further along than it is.
#[derive(Default)]
pub struct Runtime {
    pub evaluations: Vec<Evaluation>,
    pub allocations: Vec<Allocation>,
    /// That of the current version.
    pub deployment: Option<Deployment>,
}

pub struct Subject<'a> {
    pub job: &'a Job,
    pub runtime: &'a Runtime,
    pub revision: &'a str,
    /// The revision has been Ready, so trouble now is no longer part of its rollout.
    pub was_ready: bool,
    /// For a batch job, the job versions that belong to the run.
    pub run_versions: std::ops::RangeInclusive<u64>,
    pub now: Timestamp,
    /// For any text from Nomad that may quote the job.
    pub redact: &'a (dyn Fn(&str) -> String + Sync),
}

pub struct Health {
    pub verdict: Verdict,
    pub groups: Vec<GroupStatus>,
    /// Set if the run or the deployment has ended in a way that must be remembered.
    pub outcome: Option<Outcome>,
}

pub fn assess(subject: &Subject) -> Health {
    match subject.job.job_type() {
        JobType::Service | JobType::System => service::assess(subject),
        JobType::Batch | JobType::Sysbatch => batch::assess(subject),
        JobType::Periodic => Health::of(Reason::Registered.because("The periodic job is registered"), Vec::new()),
        JobType::Parameterized => {
            Health::of(Reason::Registered.because("The job is registered and can be dispatched"), Vec::new())
        }
    }
}

/// For a job that is stopped because the spec says so.
pub fn assess_stopped(allocations: &[Allocation]) -> Verdict {
    match allocations.iter().filter(|allocation| allocation.is_active()).count() {
        0 => Reason::Stopped.because("The job is stopped, as spec.stopped says"),
        active => Reason::Deploying.because(format!("Stopping; allocations still running: {active}")),
    }
}

impl Health {
    fn of(verdict: Verdict, groups: Vec<GroupStatus>) -> Self {
        Self { verdict, groups, outcome: None }
    }

    fn ended(outcome: Outcome, subject: &Subject, groups: Vec<GroupStatus>) -> Self {
        Self { verdict: outcome.verdict(subject.revision), groups, outcome: Some(outcome) }
    }
}

/// A task group with its allocations.
struct Group<'a> {
    name: &'a str,
    spec: &'a serde_json::Value,
    allocations: Vec<&'a Allocation>,
}

impl<'a> Subject<'a> {
    fn groups(&self) -> impl Iterator<Item = Group<'a>> {
        self.job.groups().iter().map(|spec| {
            let name = name_of(spec);
            Group {
                name,
                spec,
                allocations: self
                    .runtime
                    .allocations
                    .iter()
                    .filter(|allocation| allocation.task_group == name)
                    .collect(),
            }
        })
    }

    /// It runs on every node that fits, so its count says only whether it runs at all.
    fn is_on_every_node(&self) -> bool {
        matches!(self.job.job_type(), JobType::System | JobType::Sysbatch)
    }

    /// Those since the current version was registered.
    fn evaluations(&self) -> impl Iterator<Item = &'a Evaluation> {
        self.runtime.evaluations.iter().filter(|evaluation| evaluation.create_index >= self.job.spec_index())
    }

    /// Why the scheduler last failed to place the group, if it did.
    fn placement_failure(&self, group: &str) -> Option<String> {
        let failures = self
            .evaluations()
            .filter_map(|evaluation| Some((evaluation.create_index, evaluation.failed_groups.get(group)?)));
        let (_, failure) = failures.max_by_key(|(index, _)| *index)?;
        Some((self.redact)(&words::placement(failure)))
    }

    fn blocked(&self, group: &str) -> Verdict {
        let why = self.placement_failure(group).unwrap_or_else(|| "no node is eligible".to_owned());
        Reason::PlacementBlocked.because(format!("Group {group} cannot be placed: {why}"))
    }
}

impl<'a> Group<'a> {
    fn count(&self) -> u64 {
        self.spec["Count"].as_u64().unwrap_or(1)
    }

    /// The newest of the allocations that `counts` accepts, for each slot or node.
    fn latest(&self, by_node: bool, counts: impl Fn(&Allocation) -> bool) -> Vec<&'a Allocation> {
        let mut allocations: Vec<&Allocation> =
            self.allocations.iter().copied().filter(|allocation| counts(allocation)).collect();
        let slot = |allocation: &'a Allocation| if by_node { &allocation.node_id } else { &allocation.name };
        allocations.sort_by_key(|allocation| (slot(allocation), std::cmp::Reverse(allocation.create_index)));
        allocations.dedup_by_key(|allocation| slot(allocation));
        allocations
    }

    fn status(&self, desired: u64, healthy: usize) -> GroupStatus {
        let running =
            self.allocations.iter().filter(|allocation| allocation.client_status == ClientStatus::Running).count();
        GroupStatus {
            name: crate::text::clip(self.name, 128),
            desired,
            running: running as u64,
            healthy: healthy as u64,
        }
    }
}
