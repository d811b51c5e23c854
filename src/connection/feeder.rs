//! The tasks that keep a connection's mirrors current.
//!
//! Nomad's event stream is quick and cheap, but it loses events in silence and a token may not be
//! allowed to use it. A blocking list is complete, but costs megabytes in a large cluster. So the
//! stream wakes resources, and the list, rate-limited, is the truth.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use parking_lot::Mutex;
use tokio::sync::{Notify, Semaphore, watch};

use super::claim::{NODE_CLAIMS, PREFIX};
use super::mirror::{Listing, Mirror, UNKNOWN_VERSION};
use super::pace::{ListCost, by_size};
use crate::backoff;
use crate::metrics::METRICS;
use crate::nomad::events::{EventStream, JobChange};
use crate::nomad::jobs::JobKey;
use crate::nomad::objects::ObjectType;
use crate::nomad::{self, Client, Listed, Wait};
use crate::workqueue::{Hub, Priority, Topic, fingerprint};

/// Also bounds how long a Nomad that hangs goes unnoticed.
const LIST_WAIT: Duration = Duration::from_secs(30);
/// For a token that cannot stream every namespace at once.
const MAX_STREAMS: usize = 8;
const ALL: &str = "*";

/// The object that stands for every node in the nodes' mirror, and for every node's claim in the claims'.
pub const WHOLE_LIST: &str = "*";

/// What the feeds of one connection share.
#[derive(Clone)]
pub(super) struct Feeder {
    pub client: Client,
    pub hub: Arc<Hub>,
    /// The connection's name in logs and metrics.
    pub label: String,
    /// Published when a list starts or stops working.
    pub topic: Topic,
}

pub struct JobFeed {
    pub mirror: Arc<Mirror>,
    /// The Nomad namespaces that hold managed jobs.
    namespaces: watch::Sender<BTreeSet<String>>,
    /// The ID of each open stream, by its namespace or [`ALL`].
    streams: Mutex<BTreeMap<String, u64>>,
    /// The stream of all namespaces could not be opened, so each namespace has its own.
    is_split: watch::Sender<bool>,
    relist: Notify,
}

impl JobFeed {
    pub(super) fn new(hub: Arc<Hub>) -> Arc<Self> {
        Arc::new(Self {
            mirror: Mirror::new(hub),
            namespaces: watch::Sender::default(),
            streams: Mutex::default(),
            is_split: watch::Sender::default(),
            relist: Notify::new(),
        })
    }

    /// A stream of all namespaces misses those created after it began, so a new one reopens it.
    pub fn cover(&self, namespace: &str) {
        self.namespaces.send_if_modified(|known| !known.contains(namespace) && known.insert(namespace.to_owned()));
    }

    /// Names the unbroken stream that is open. Without one, a change to a deployment or to one task
    /// of a running allocation goes unheard.
    pub fn stream(&self, namespace: &str) -> Option<u64> {
        let streams = self.streams.lock();
        streams.get(ALL).or(streams.get(namespace)).copied()
    }
}

impl Feeder {
    pub async fn follow_claims(self, mirror: Arc<Mirror>) {
        let list = |wait| {
            let client = self.client.clone();
            async move {
                let listed = client.variables("*", PREFIX, wait).await?;
                let of_nodes = format!("{PREFIX}{NODE_CLAIMS}/");
                let of_nodes = listed.items.iter().filter(|claim| claim.path.starts_with(&of_nodes));
                let whole = whole_list(of_nodes.map(|claim| fingerprint((&claim.path, claim.modify_index))));
                let mut listed = listed.map(|claim| Listing {
                    object: fingerprint((claim.namespace, claim.path)),
                    version: claim.modify_index,
                    activity: 0,
                });
                listed.items.push(whole);
                Ok(listed)
            }
        };
        let pause = |claims| by_size(claims, Duration::from_millis(1), Duration::from_millis(100));
        self.follow_list("claims", &mirror, &Notify::new(), list, pause).await;
    }

    pub async fn follow_objects(self, of: &'static ObjectType, mirror: Arc<Mirror>) {
        let list = |wait| {
            let client = self.client.clone();
            async move {
                let Listed { items, index } = client.objects(of, wait).await?;
                // Tokens, binding rules and host volumes may share a name, and are then followed as one.
                let mut versions = BTreeMap::<u64, u64>::new();
                for stub in items {
                    let version = versions.entry(fingerprint(stub.key(of))).or_default();
                    *version = version.wrapping_add(stub.modify_index);
                }
                let items = versions.into_iter().map(|(object, version)| Listing { object, version, activity: 0 });
                Ok(Listed { items: items.collect(), index })
            }
        };
        let pause = |objects| by_size(objects, Duration::from_millis(1), Duration::from_millis(100));
        self.follow_list(of.plural, &mirror, &Notify::new(), list, pause).await;
    }

    pub async fn follow_nodes(self, mirror: Arc<Mirror>) {
        let count = AtomicUsize::new(0);
        let list = |wait| {
            let (client, count) = (self.client.clone(), &count);
            async move {
                let Listed { items, index } = client.nodes(None, wait).await?;
                count.store(items.len(), Relaxed);
                Ok(Listed { items: vec![whole_list(items.iter().map(fingerprint))], index })
            }
        };
        let pause = |_| by_size(count.load(Relaxed), Duration::from_millis(1), Duration::from_millis(250));
        self.follow_list("nodes", &mirror, &Notify::new(), list, pause).await;
    }

    pub async fn follow_jobs(self, feed: Arc<JobFeed>) {
        let cost = Mutex::new(ListCost::default());
        let list = |wait| {
            let (client, cost, started) = (self.client.clone(), &cost, Instant::now());
            let wait = cost.lock().begin(wait, started);
            async move {
                let listed = client.jobs_without_runs(wait).await?;
                cost.lock().end(started.elapsed());
                Ok(listed.map(|job| Listing {
                    version: job.job_modify_index,
                    activity: job.modify_index.max(job.job_summary.modify_index),
                    object: fingerprint(JobKey { namespace: job.namespace, id: job.id }),
                }))
            }
        };
        let pause = |jobs| match (1..MAX_STREAMS).contains(&feed.streams.lock().len()) {
            true => by_size(jobs, Duration::from_millis(1), Duration::from_millis(250)).max(cost.lock().times(20)),
            false => by_size(jobs, Duration::from_micros(100), Duration::from_millis(50)).max(cost.lock().times(4)),
        };
        tokio::join!(self.follow_list("jobs", &feed.mirror, &feed.relist, list, pause), self.follow_events(&feed));
    }

    async fn follow_list<F: Future<Output = nomad::Result<Listed<Listing>>>>(
        &self,
        name: &'static str,
        mirror: &Mirror,
        relist: &Notify,
        list: impl Fn(Option<Wait>) -> F,
        pause: impl Fn(usize) -> Duration,
    ) {
        let gauge = FeedGauge::new(&self.label, name);
        let mut wait = None;
        let mut failures = 0;
        loop {
            let started = Instant::now();
            let reply = tokio::select! {
                reply = list(wait) => reply,
                () = relist.notified(), if wait.is_some() => { wait = None; continue }
            };
            let (health, rest) = match reply {
                Ok(Listed { items, index }) => {
                    let rest = pause(items.len());
                    mirror.apply_list(items.into_iter(), index, started);
                    (wait, failures) = (Some(Wait { index: index.max(1), limit: LIST_WAIT }), 0);
                    (Ok(()), rest)
                }
                // A blocking call is often cut short by a proxy. That alone is no outage.
                Err(_) if wait.take().is_some() => {
                    tokio::time::sleep(Duration::from_millis(250)).await;
                    continue;
                }
                Err(error) => {
                    if failures == 0 {
                        tracing::warn!(connection = self.label, feed = name, %error, "change feed is down");
                    }
                    failures += 1;
                    (Err(error), backoff::delay(failures, Duration::from_secs(5)))
                }
            };
            gauge.set(health.is_ok());
            if mirror.set_health(health) {
                self.hub.publish(self.topic, Priority::Resync);
            }
            tokio::time::sleep(rest).await;
        }
    }

    /// Each namespace's stream lives by itself, so one that the token may not read disturbs no other.
    async fn follow_events(&self, feed: &JobFeed) {
        let (gauge, slots) = (FeedGauge::new(&self.label, "events"), Semaphore::new(MAX_STREAMS));
        let (mut namespaces, mut followed) = (feed.namespaces.subscribe(), BTreeSet::new());
        let mut streams = FuturesUnordered::new();
        loop {
            let wanted = namespaces.borrow_and_update().clone().into_iter().chain([ALL.to_owned()]);
            for namespace in wanted.filter(|namespace| followed.insert(namespace.clone())) {
                streams.push(self.follow_stream(feed, namespace, &slots, &gauge));
            }
            tokio::select! { _ = streams.next() => {}, _ = namespaces.changed() => {} }
        }
    }

    async fn follow_stream(&self, feed: &JobFeed, namespace: String, slots: &Semaphore, gauge: &FeedGauge) {
        let (mut namespaces, mut is_split) = (feed.namespaces.subscribe(), feed.is_split.subscribe());
        let (is_all, mut index, mut failures) = (namespace == ALL, 0, 0);
        loop {
            let _ = is_split.wait_for(|is_split| is_all || *is_split).await;
            let slot = if is_all { None } else { slots.acquire().await.ok() };
            namespaces.mark_unchanged();
            let stream = self.client.job_events(&namespace, index).await;
            if is_all {
                feed.is_split.send_replace(stream.is_err());
            }
            let (opened, mut is_superseded) = (Instant::now(), false);
            if let Ok(stream) = stream {
                feed.streams.lock().insert(namespace.clone(), fastrand::u64(..));
                gauge.set(true);
                // The list catches up on whatever happened while there was no stream.
                feed.relist.notify_one();
                is_superseded = tokio::select! {
                    () = forward(stream, &feed.mirror, &mut index) => false,
                    _ = namespaces.changed(), if is_all => true,
                    _ = is_split.wait_for(|is_split| !is_split), if !is_all => true,
                };
                feed.streams.lock().remove(&namespace);
            }
            drop(slot);
            if is_superseded {
                tokio::time::sleep(Duration::from_millis(20)).await;
                continue;
            }
            gauge.set(!feed.streams.lock().is_empty());
            if opened.elapsed() > Duration::from_secs(10) || failures == 0 {
                // A restored snapshot ends the stream, and leaves a blocking list waiting on a future index.
                feed.relist.notify_one();
                failures = 0;
            }
            // The index may no longer mean anything.
            (index, failures) = (0, failures + 1);
            let _ = tokio::time::timeout(backoff::delay(failures, Duration::from_secs(60)), namespaces.changed()).await;
        }
    }
}

/// Returns when the stream ends.
async fn forward(mut stream: EventStream, mirror: &Mirror, index: &mut u64) {
    while let Ok(events) = stream.next().await {
        for event in events {
            let version = match event.change {
                JobChange::Written(version) => Some(version),
                JobChange::Deregistered => Some(UNKNOWN_VERSION),
                JobChange::Activity | JobChange::Verdict => None,
            };
            mirror.apply_event(fingerprint(&event.job), event.index, version);
            if event.change == JobChange::Verdict {
                mirror.hasten(&event.job);
            }
            *index = event.index;
        }
    }
}

fn whole_list(fingerprints: impl Iterator<Item = u64>) -> Listing {
    Listing { object: fingerprint(WHOLE_LIST), version: fingerprints.fold(0, u64::wrapping_add), activity: 0 }
}

/// The version that the feed of nodes has while they are like this.
pub fn nodes_version<'a>(nodes: impl Iterator<Item = &'a crate::nomad::nodes::NodeStub>) -> u64 {
    whole_list(nodes.map(fingerprint)).version
}

/// A feed's series in the metrics, which goes when the feed does.
struct FeedGauge([(&'static str, String); 2]);

impl FeedGauge {
    fn new(connection: &str, feed: &str) -> Self {
        Self([("connection", connection.to_owned()), ("feed", feed.to_owned())])
    }

    fn set(&self, up: bool) {
        METRICS.feed_up.get_or_create(&self.0).set(up.into());
    }
}

impl Drop for FeedGauge {
    fn drop(&mut self) {
        METRICS.feed_up.remove(&self.0);
    }
}
