//! Polls the service checks of allocations.
//!
//! Nomad's servers learn nothing of a check once a rollout has ended, so the only source is each
//! allocation's client, one call at a time. All of a connection's allocations share one budget, and
//! the one that has been due longest goes first: a larger estate gets a longer interval, never more load.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures::StreamExt;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::nomad::Client;
use crate::nomad::runtime::{Allocation, CheckResult, CheckStatus};
use crate::workqueue::{Hub, Priority, Topic};

/// Ten calls a second.
const SPACING: Duration = Duration::from_millis(100);
/// A client that does not answer holds one of these until the call times out.
const IN_FLIGHT: usize = 16;
/// For an allocation whose checks have not passed yet.
const WHILE_STARTING: Duration = Duration::from_secs(2);
const PATIENCE: u8 = 5;

#[derive(Clone, Debug, Default, Hash, PartialEq)]
pub enum Checks {
    #[default]
    Unknown,
    Passing,
    /// The name is the client's text, so it may hold a secret.
    Failing {
        name: String,
        twice_running: bool,
    },
}

/// One allocation's checks. They are polled for as long as someone holds this.
pub struct Probe {
    namespace: String,
    allocation: String,
    interval: Duration,
    /// Nomad has found the allocation healthy, so a failure is no longer part of its start.
    has_started: bool,
    topic: Topic,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    checks: Checks,
    has_passed: bool,
    /// While above zero, the allocation waits for its checks. A read that gives no result counts
    /// down, so that checks which cannot be read hold nothing up for long.
    patience: u8,
    /// For each check that is failing, when it was first seen to, by the client's clock.
    failing_since: BTreeMap<String, i64>,
}

impl Probe {
    pub fn checks(&self) -> Checks {
        self.state.lock().checks.clone()
    }

    /// Its checks have yet to pass for the first time.
    pub fn is_awaited(&self) -> bool {
        self.state.lock().patience > 0
    }

    /// Returns whether what is known has changed, and how long to wait for the next read.
    fn absorb(&self, results: &BTreeMap<String, CheckResult>) -> (bool, Duration) {
        let mut state = self.state.lock();
        let known = |state: &State| (state.checks.clone(), state.patience > 0);
        let before = known(&state);
        state.absorb(results);
        let has_failed = self.has_started && matches!(state.checks, Checks::Failing { twice_running: true, .. });
        let is_starting = !state.has_passed && !has_failed && (state.patience > 0 || !results.is_empty());
        (known(&state) != before, if is_starting { self.interval.min(WHILE_STARTING) } else { self.interval })
    }
}

impl State {
    fn absorb(&mut self, results: &BTreeMap<String, CheckResult>) {
        // A check that cannot be read changes nothing.
        if results.is_empty() {
            self.patience = self.patience.saturating_sub(1);
            return;
        }
        // A readiness check (`on_update = "ignore"`) says nothing of health.
        let results = || results.iter().filter(|(_, result)| result.mode != "readiness");
        let mut worst = None;
        self.failing_since
            .retain(|id, _| results().any(|(it, result)| it == id && result.status != CheckStatus::Success));
        for (id, result) in results().filter(|(_, result)| result.status == CheckStatus::Failure) {
            // Reading one result twice is not two failures.
            let twice_running = *self.failing_since.entry(id.clone()).or_insert(result.timestamp) != result.timestamp;
            worst = worst.max(Some((twice_running, &result.check)));
        }
        if let Some((twice_running, name)) = worst {
            self.checks = Checks::Failing { name: name.clone(), twice_running };
        } else if results().next().is_some() && results().all(|(_, result)| result.status == CheckStatus::Success) {
            (self.checks, self.has_passed, self.patience) = (Checks::Passing, true, 0);
        } else {
            self.patience = self.patience.saturating_sub(1);
        }
    }
}

#[derive(Default)]
pub struct CheckPoller {
    /// The number keeps two that are due at one instant apart.
    due: Mutex<BTreeMap<(Instant, u64), Weak<Probe>>>,
    scheduled: Notify,
}

impl CheckPoller {
    /// `assumed` stands until the first result, which is awaited unless it is `Passing`. `topic` is published when the result changes.
    pub fn follow(&self, allocation: &Allocation, interval: Duration, assumed: Checks, topic: Topic) -> Arc<Probe> {
        let probe = Arc::new(Probe {
            namespace: allocation.namespace.clone(),
            allocation: allocation.id.clone(),
            interval,
            has_started: allocation.deployment_status.healthy == Some(true),
            topic,
            state: Mutex::new(State {
                patience: if assumed == Checks::Passing { 0 } else { PATIENCE },
                checks: assumed,
                ..State::default()
            }),
        });
        self.schedule(&probe, Duration::ZERO);
        probe
    }

    fn schedule(&self, probe: &Arc<Probe>, delay: Duration) {
        self.due.lock().insert((Instant::now() + delay, fastrand::u64(..)), Arc::downgrade(probe));
        self.scheduled.notify_one();
    }

    async fn next(&self) -> Arc<Probe> {
        loop {
            let first = self.due.lock().first_key_value().map(|(key, _)| *key);
            match first {
                Some(key) if key.0 <= Instant::now() => {
                    if let Some(probe) = self.due.lock().remove(&key).and_then(|probe| probe.upgrade()) {
                        return probe;
                    }
                }
                Some((time, _)) => drop(tokio::time::timeout_at(time, self.scheduled.notified()).await),
                None => self.scheduled.notified().await,
            }
        }
    }

    pub(super) async fn run(self: Arc<Self>, client: Client, hub: Arc<Hub>) {
        let (poller, client, hub) = (&*self, &client, &hub);
        let due = futures::stream::unfold((), |()| async {
            tokio::time::sleep(SPACING).await;
            Some((poller.next().await, ()))
        });
        let poll = |probe: Arc<Probe>| async move {
            let results = client.allocation_checks(&probe.namespace, &probe.allocation).await.unwrap_or_default();
            let (has_changed, delay) = probe.absorb(&results);
            if has_changed {
                hub.publish(probe.topic, Priority::Health);
            }
            poller.schedule(&probe, delay);
        };
        due.for_each_concurrent(IN_FLIGHT, poll).await;
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_two_runs_of_one_health_check_confirm_a_failure() {
        let failing = |name: &str, twice_running| Checks::Failing { name: name.to_owned(), twice_running };
        // Each read has the results of the checks `a` and `b`, and their time.
        type Read = (&'static str, &'static str, i64);
        let table: [(&[Read], Checks); 8] = [
            (&[("pending", "success", 1)], Checks::Unknown),
            (&[("success", "success", 1)], Checks::Passing),
            (&[("failure", "success", 1), ("failure", "success", 1)], failing("a", false)),
            (&[("failure", "success", 1), ("failure", "failure", 2)], failing("a", true)),
            (&[("failure", "success", 1), ("success", "failure", 2)], failing("b", false)),
            (&[("failure", "success", 1), ("success", "success", 2), ("failure", "success", 3)], failing("a", false)),
            (&[("failure", "success", 1), ("failure", "success", 2), ("pending", "success", 3)], failing("a", true)),
            (&[("failure", "success", 1), ("failure", "success", 2), ("success", "success", 3)], Checks::Passing),
        ];
        for (reads, expected) in table {
            let mut state = State::default();
            for (a, b, time) in reads {
                let result =
                    |name, status, mode| json!({"Check": name, "Status": status, "Mode": mode, "Timestamp": time});
                let results = json!({
                    "1": result("a", a, "healthiness"), "2": result("b", b, "healthiness"), "3": result("z", &"failure", "readiness"),
                });
                state.absorb(&serde_json::from_value(results).unwrap());
            }
            assert_eq!(state.checks, expected, "{reads:?}");
        }
    }
}
