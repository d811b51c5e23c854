//! The one reconcile loop. It owns the finalizer, suspension, dependencies, deadlines, backoff,
//! events, metrics and the status write. A kind owns what is particular to it.

mod context;
mod dependencies;
mod drift;
mod events;
mod inventory;
mod kind;
mod status;
mod succession;

pub use context::ReconcileContext;
pub use events::Events;
pub use inventory::InventoryEntry;
pub use kind::{Kind, Reconciler};

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use kube::api::Api;
use parking_lot::Mutex;
use tokio::task::JoinSet;
use tokio::time::Instant;
use tracing::Instrument;

use self::dependencies::LastOutcomes;
use self::kind::Memory;
use self::status::Counted;
use crate::api::{Next, Outcome, State};
use crate::connection::Registry;
use crate::k8s::{self, Caches, Object, Wire};
use crate::leader_guard::LeaderGuard;
use crate::metrics::METRICS;
use crate::workqueue::{Key, Priority, Topic};

/// A reconcile that lost a race starts over this many times before it backs off.
const MAX_ATTEMPTS: usize = 4;
const MAX_BACKOFF: Duration = Duration::from_secs(30);

/// What the controller works with.
pub struct Shared {
    pub caches: Caches,
    pub connections: Arc<Registry>,
    pub events: Events,
    pub leader_guard: LeaderGuard,
    pub kinds: Vec<Reconciler>,
    pub installation: String,
    pub resync_interval: Duration,
}

pub struct Controller {
    shared: Shared,
    outcomes: LastOutcomes,
    tracked: Mutex<HashMap<Key, Tracked>>,
}

/// What is kept about a resource from one reconcile to the next. Losing it costs only some reads.
#[derive(Default)]
struct Tracked {
    uid: u64,
    memory: Memory,
    topics: Box<[Topic]>,
    failures: u32,
    counted: Option<Counted>,
}

impl Controller {
    pub fn new(shared: Shared) -> Arc<Self> {
        for kind in &shared.kinds {
            // A series that begins at 1 shows no increase.
            METRICS.drift_repairs.get_or_create(&[("kind", kind.name)]).inc_by(0);
        }
        Arc::new(Self { shared, outcomes: LastOutcomes::default(), tracked: Mutex::default() })
    }

    /// Reconciles until `stop`, then gives the reconciles under way `grace` to finish.
    pub async fn run(self: &Arc<Self>, stop: impl Future<Output = ()>, grace: Duration) {
        let Shared { caches: Caches { hub, sources, .. }, connections, .. } = &self.shared;
        let mut reconciles = JoinSet::new();
        let mut sweeps = tokio::time::interval(Duration::from_secs(60));
        let mut stop = std::pin::pin!(stop);

        loop {
            tokio::select! {
                biased;
                () = &mut stop => break,

                Some(_) = reconciles.join_next() => {}
                _ = sweeps.tick() => {
                    sources.sweep();
                    connections.sweep();
                }
                key = hub.queue.next() => {
                    let controller = self.clone();
                    let span = tracing::info_span!("pass", kind = key.kind, namespace = &*key.namespace, resource = &*key.name);
                    reconciles.spawn(async move { controller.process(key).await }.instrument(span));
                }
            }
        }
        let _ = tokio::time::timeout(grace, reconciles.join_all()).await;
    }

    async fn process(self: Arc<Self>, key: Key) {
        let mut tracked = self.tracked.lock().remove(&key).unwrap_or_default();
        let mut next = None;
        for attempt in 1..=MAX_ATTEMPTS {
            next = match (self.shared.caches.store.get(&key), self.reconciler(key.kind)) {
                (Some(object), Some(kind)) => {
                    Some(self.attempt(kind, object, &mut tracked, attempt == MAX_ATTEMPTS).await)
                }
                _ => None,
            };
            if next != Some(Next::Again) {
                break;
            }
        }
        let timer = next.map(|next| self.schedule(next, &mut tracked.failures));
        if timer.is_some() {
            self.tracked.lock().insert(key.clone(), tracked);
        } else {
            self.shared.caches.hub.unsubscribe(&key, &tracked.topics, &[]);
            self.outcomes.forget(&self.shared.caches.hub, &key);
        }
        self.shared.caches.hub.queue.finish(&key, timer);
    }

    async fn attempt(
        self: &Arc<Self>,
        kind: &Reconciler,
        object: Arc<Object>,
        tracked: &mut Tracked,
        is_last: bool,
    ) -> Next {
        let started = Instant::now();
        let uid = crate::workqueue::fingerprint(&object.uid);
        if std::mem::replace(&mut tracked.uid, uid) != uid {
            (tracked.memory, tracked.failures) = (None, 0);
        }
        let api = self.api(kind, &object.key.namespace);
        let mut cx = ReconcileContext::new(self.clone(), object, api);
        let (outcome, details) = (kind.run)(&mut cx, &mut tracked.memory).await;
        let topics = cx.watch.topics();
        self.shared.caches.hub.unsubscribe(&cx.object.key, &tracked.topics, &topics);
        tracked.topics = topics;

        let (result, next) = match outcome {
            None => ("deleted", Next::OnChange),
            Some(Outcome { next: Next::Again, .. }) if !is_last => ("raced", Next::Again),
            Some(outcome) => match status::report(&mut cx, &outcome, details, &mut tracked.counted).await {
                Ok(()) => {
                    self.outcomes.record(&self.shared.caches.hub, &mut cx, &outcome);
                    (result_label(&outcome), cx.next_look(outcome.next))
                }
                Err(k8s::Error::NotFound) => ("deleted", Next::OnChange),
                Err(error) => {
                    tracing::warn!(%error, "cannot write the status");
                    ("error", Next::Backoff)
                }
            },
        };
        METRICS.reconciles.get_or_create(&[("kind", kind.name), ("result", result)]).inc();
        METRICS.reconcile_duration.get_or_create(&[("kind", kind.name)]).observe(started.elapsed().as_secs_f64());
        next
    }

    fn schedule(&self, next: Next, failures: &mut u32) -> (Instant, Priority) {
        let resync = self.shared.resync_interval;
        let jitter = 0.75 + fastrand::f64() / 4.0;
        *failures = if matches!(next, Next::Backoff | Next::Again) { failures.saturating_add(1) } else { 0 };
        let (delay, priority) = match next {
            Next::After(delay) if delay < resync => (delay, Priority::Health),
            Next::After(_) | Next::OnChange => (resync.mul_f64(jitter), Priority::Resync),
            Next::Backoff | Next::Again => {
                (crate::backoff::delay(*failures, MAX_BACKOFF.min(resync)), Priority::Resync)
            }
        };
        (Instant::now() + delay, priority)
    }

    fn reconciler(&self, kind: &str) -> Option<&Reconciler> {
        self.shared.kinds.iter().find(|known| known.name == kind)
    }

    fn api(&self, kind: &Reconciler, namespace: &str) -> Api<Wire<false>> {
        k8s::api(&self.shared.caches.client, &kind.resource, Some(namespace))
    }
}

fn result_label(outcome: &Outcome) -> &'static str {
    match outcome.reason.state() {
        State::Ready => "ready",
        State::Reconciling => "reconciling",
        State::Stalled => "stalled",
        State::Withheld => "withheld",
    }
}
