//! The tasks that keep a connection's mirrors current.
//!
//! Nomad's event stream is quick and cheap, but it loses events in silence and a token may not be
//! allowed to use it. A blocking list is complete, but costs megabytes in a large cluster. So the
//! stream wakes resources, and the list, rate-limited, is the truth.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use futures::future::select_all;
use tokio::sync::{Notify, watch};

use super::claim::{NODE_CLAIMS, PREFIX};
use super::mirror::{Listing, Mirror, UNKNOWN_VERSION};
use crate::backoff;
use crate::metrics::METRICS;
use crate::nomad::events::{EventStream, JobChange};
use crate::nomad::jobs::JobKey;
use crate::nomad::objects::{ObjectType, Stub};
use crate::nomad::{self, Client, Listed, Wait};
use crate::workqueue::{Hub, Priority, Topic, fingerprint};

/// Also bounds how long a Nomad that hangs goes unnoticed.
const LIST_WAIT: Duration = Duration::from_secs(30);
/// For a token that cannot stream every namespace at once.
const MAX_STREAMS: usize = 8;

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
    /// 0 while there is no stream.
    stream: AtomicU64,
    relist: Notify,
}

impl JobFeed {
    pub(super) fn new(hub: Arc<Hub>) -> Arc<Self> {
        Arc::new(Self {
            mirror: Mirror::new(hub),
            namespaces: watch::Sender::default(),
            stream: AtomicU64::new(0),
            relist: Notify::new(),
        })
    }

    /// A stream of all namespaces misses those created after it began, so a new one reopens it.
    pub fn cover(&self, namespace: &str) {
        self.namespaces.send_if_modified(|known| !known.contains(namespace) && known.insert(namespace.to_owned()));
    }

    /// Names the unbroken stream that is open. Without one, a change to a deployment or to one task
    /// of a running allocation goes unheard.
    pub fn stream(&self) -> Option<u64> {
        Some(self.stream.load(Relaxed)).filter(|id| *id != 0)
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
        let pause = |claims| paced(claims, Duration::from_millis(1), Duration::from_millis(100));
        self.follow_list("claims", &mirror, &Notify::new(), list, pause).await;
    }

    pub async fn follow_objects(self, of: &'static ObjectType, mirror: Arc<Mirror>) {
        let list = |wait| {
            let client = self.client.clone();
            async move {
                let listing =
                    |stub: Stub| Listing { object: fingerprint(stub.key()), version: stub.modify_index, activity: 0 };
                Ok(client.objects(of, wait).await?.map(listing))
            }
        };
        let pause = |objects| paced(objects, Duration::from_millis(1), Duration::from_millis(100));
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
        let pause = |_| paced(count.load(Relaxed), Duration::from_millis(1), Duration::from_millis(250));
        self.follow_list("nodes", &mirror, &Notify::new(), list, pause).await;
    }

    pub async fn follow_jobs(self, feed: Arc<JobFeed>) {
        let list = |wait| {
            let client = self.client.clone();
            async move {
                Ok(client.jobs("*", wait).await?.map(|job| Listing {
                    version: job.job_modify_index,
                    activity: job.modify_index.max(job.job_summary.modify_index),
                    object: fingerprint(JobKey { namespace: job.namespace, id: job.id }),
                }))
            }
        };
        let pause = |jobs| match feed.stream().is_some() {
            true => paced(jobs, Duration::from_millis(1), Duration::from_millis(250)),
            false => paced(jobs, Duration::from_micros(100), Duration::from_millis(50)),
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

    async fn follow_events(&self, feed: &JobFeed) {
        let gauge = FeedGauge::new(&self.label, "events");
        let mut namespaces = feed.namespaces.subscribe();
        let mut index = 0;
        let mut failures = 0;
        loop {
            let wanted = namespaces.borrow_and_update().clone();
            let mut streams = self.open_streams(&wanted, index).await;
            let opened = Instant::now();
            let mut grew = false;
            if !streams.is_empty() {
                feed.stream.store(fastrand::u64(1..), Relaxed);
                gauge.set(true);
                // Whatever happened while there was no stream.
                feed.relist.notify_one();
                tokio::select! {
                    () = forward(&mut streams, &feed.mirror, &mut index) => {}
                    _ = namespaces.changed() => grew = true,
                }
                drop(streams);
                feed.stream.store(0, Relaxed);
            }
            if grew {
                tokio::time::sleep(Duration::from_millis(20)).await;
                continue;
            }
            gauge.set(false);
            if opened.elapsed() > Duration::from_secs(10) || failures == 0 {
                // A restored snapshot ends the stream, and leaves a blocking list waiting on a future index.
                feed.relist.notify_one();
                failures = 0;
            }
            // That index may no longer mean anything.
            index = 0;
            failures += 1;
            let delay = backoff::delay(failures, Duration::from_secs(60));
            let _ = tokio::time::timeout(delay, namespaces.changed()).await;
        }
    }

    async fn open_streams(&self, namespaces: &BTreeSet<String>, index: u64) -> Vec<EventStream> {
        if let Ok(all) = self.client.job_events("*", index).await {
            return vec![all];
        }
        if namespaces.len() > MAX_STREAMS {
            return Vec::new();
        }
        let each = namespaces.iter().map(|namespace| self.client.job_events(namespace, index));
        futures::future::try_join_all(each).await.unwrap_or_default()
    }
}

/// Returns when any of the streams ends.
async fn forward(streams: &mut [EventStream], mirror: &Mirror, index: &mut u64) {
    while let (Ok(events), ..) = select_all(streams.iter_mut().map(|stream| Box::pin(stream.next()))).await {
        for event in events {
            let version = match event.change {
                JobChange::Written(version) => Some(version),
                JobChange::Deregistered => Some(UNKNOWN_VERSION),
                JobChange::Activity => None,
            };
            mirror.apply_event(fingerprint(&event.job), event.index, version);
            *index = event.index;
        }
    }
}

fn whole_list(fingerprints: impl Iterator<Item = u64>) -> Listing {
    Listing { object: fingerprint(WHOLE_LIST), version: fingerprints.fold(0, u64::wrapping_add), activity: 0 }
}

/// The rest between two lists grows with their size, which caps the load on Nomad.
fn paced(items: usize, per_item: Duration, least: Duration) -> Duration {
    per_item.saturating_mul(u32::try_from(items).unwrap_or(u32::MAX)).clamp(least, Duration::from_secs(30))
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
