//! The allocations of one job whose service checks are being polled.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::api::Trouble;
use crate::connection::{Checks, Connection, Probe};
use crate::nomad::jobs::{Job, items};
use crate::nomad::runtime::{Allocation, ClientStatus};
use crate::workqueue::{Topic, Watch, fingerprint};

#[derive(Default)]
pub struct Followed {
    /// By allocation, each with a fingerprint of what its results are about.
    probes: BTreeMap<String, (u64, Arc<Probe>)>,
    /// Of the results that the last verdict rests on.
    seen: u64,
}

/// The health checks of a group and its tasks, each with its service.
pub fn health_checks(group: &Value) -> impl Iterator<Item = (&Value, &Value)> {
    let services = items(&group["Tasks"]).iter().chain([group]).flat_map(|holder| items(&holder["Services"]));
    let checks = services.flat_map(|service| items(&service["Checks"]).iter().map(move |check| (service, check)));
    checks.filter(|(_, check)| check["OnUpdate"] != "ignore")
}

fn topic(watch: &Watch) -> Topic {
    Topic::new("checks", watch.key())
}

impl Followed {
    /// Follows those of `allocations` that run and have checks of Nomad's own, and no others.
    pub fn follow(
        &mut self,
        watch: &Watch,
        connection: &Connection,
        job: &Job,
        allocations: &[Allocation],
        troubles: &[Trouble],
        interval: Option<Duration>,
    ) {
        let mut earlier = std::mem::take(&mut self.probes);
        let Some(interval) = interval else { return };
        let has_checks = |it: &&Allocation| {
            job.group(&it.task_group)
                .is_some_and(|group| health_checks(group).any(|(service, _)| service["Provider"] == "nomad"))
        };
        let is_running = |it: &&Allocation| {
            it.job_version == job.version() && it.is_wanted() && it.client_status == ClientStatus::Running
        };
        for allocation in allocations.iter().filter(is_running).filter(has_checks) {
            // A failure from before a restart, or from before Nomad found it healthy, is not one of today's.
            let restarts: u64 = allocation.task_states.values().map(|task| task.restarts).sum();
            let has_started = allocation.deployment_status.healthy == Some(true);
            let basis = fingerprint((connection.id, interval, has_started, restarts));
            let known = earlier.remove(&allocation.id).filter(|(known, _)| *known == basis);
            // Taking the rest as passing spares each allocation a pass when its first result comes in.
            let is_suspect = troubles.iter().any(|it| it.failure.allocation.as_ref() == Some(&allocation.id));
            let assumed = if is_suspect { Checks::Unknown } else { Checks::Passing };
            let start = || connection.checks().follow(allocation, interval, assumed, topic(watch));
            self.probes.insert(allocation.id.clone(), known.unwrap_or_else(|| (basis, start())));
        }
    }

    fn results(&self) -> BTreeMap<String, Checks> {
        self.probes.iter().map(|(allocation, (_, probe))| (allocation.clone(), probe.checks())).collect()
    }

    /// The results by allocation. A change to them wakes the resource.
    pub fn read(&mut self, watch: &Watch) -> BTreeMap<String, Checks> {
        self.watch(watch);
        let results = self.results();
        self.seen = fingerprint(&results);
        results
    }

    /// Whether the results are still those that were last read.
    pub fn are_unchanged(&self, watch: &Watch) -> bool {
        self.watch(watch);
        self.probes.is_empty() || self.seen == fingerprint(self.results())
    }

    fn watch(&self, watch: &Watch) {
        if !self.probes.is_empty() {
            watch.on(topic(watch));
        }
    }
}
