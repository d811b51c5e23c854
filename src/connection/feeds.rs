//! The change feeds of one connection. Only the controller has them: a command reads once, and waits for nothing.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use tokio::task::JoinSet;

use super::checks::CheckPoller;
use super::feeder::{Feeder, JobFeed};
use super::mirror::Mirror;
use crate::api::{Next, Outcome, Result};
use crate::nomad;
use crate::nomad::objects::ObjectType;

pub struct Feeds {
    /// Differs once the connection's settings have changed.
    pub id: u64,
    feeder: Feeder,
    /// `None` once the connection is retired.
    tasks: Mutex<Option<JoinSet<()>>>,
    claims: OnceLock<Arc<Mirror>>,
    jobs: OnceLock<Arc<JobFeed>>,
    nodes: OnceLock<Arc<Mirror>>,
    checks: OnceLock<Arc<CheckPoller>>,
    /// By the type's plural.
    objects: Mutex<HashMap<&'static str, Arc<Mirror>>>,
}

impl Feeds {
    pub(super) fn new(feeder: Feeder) -> Self {
        let (claims, jobs, nodes, checks, objects) = Default::default();
        Self {
            id: fastrand::u64(..),
            feeder,
            tasks: Mutex::new(Some(JoinSet::new())),
            claims,
            jobs,
            nodes,
            checks,
            objects,
        }
    }

    /// Stops the feeds. The connection stays usable, for a clean-up.
    pub(super) fn retire(&self) {
        self.tasks.lock().take();
        let gone = || Err(nomad::Error::Unreachable("the connection was changed or removed".to_owned()));
        // Frees any reconcile that waits for a first answer.
        self.claims.get().map(|claims| claims.set_health(gone()));
        self.jobs.get().map(|jobs| jobs.mirror.set_health(gone()));
    }

    pub(super) fn is_retired(&self) -> bool {
        self.tasks.lock().is_none()
    }

    /// A feed starts with its first use, so a token needs no permission for a kind it does not serve.
    fn start(&self, mirror: &Mirror, feed: impl Future<Output = ()> + Send + 'static) {
        match &mut *self.tasks.lock() {
            Some(tasks) => drop(tasks.spawn(feed)),
            None => drop(mirror.set_health(Err(nomad::Error::NotFound))),
        }
    }

    fn start_mirror<F: Future<Output = ()> + Send + 'static>(
        &self,
        follow: impl FnOnce(Feeder, Arc<Mirror>) -> F,
    ) -> Arc<Mirror> {
        let mirror = Mirror::new(self.feeder.hub.clone());
        self.start(&mirror, follow(self.feeder.clone(), mirror.clone()));
        mirror
    }

    pub fn claims(&self) -> &Mirror {
        self.claims.get_or_init(|| self.start_mirror(Feeder::follow_claims))
    }

    pub fn jobs(&self) -> &JobFeed {
        self.jobs.get_or_init(|| {
            let feed = JobFeed::new(self.feeder.hub.clone());
            self.start(&feed.mirror, self.feeder.clone().follow_jobs(feed.clone()));
            feed
        })
    }

    pub fn nodes(&self) -> &Mirror {
        self.nodes.get_or_init(|| self.start_mirror(Feeder::follow_nodes))
    }

    pub fn checks(&self) -> &CheckPoller {
        self.checks.get_or_init(|| {
            let poller = Arc::<CheckPoller>::default();
            if let Some(tasks) = &mut *self.tasks.lock() {
                tasks.spawn(poller.clone().run(self.feeder.client.clone(), self.feeder.hub.clone()));
            }
            poller
        })
    }

    pub fn objects(&self, of: &'static ObjectType) -> Arc<Mirror> {
        let start = || self.start_mirror(|feeder, mirror| feeder.follow_objects(of, mirror));
        self.objects.lock().entry(of.plural).or_insert_with(start).clone()
    }

    /// Fails at once during an outage, so that its resources neither wait out a time-out each nor
    /// stampede a Nomad that is coming back. The feed wakes them when it is over.
    pub async fn require_reachable(&self) -> Result<()> {
        match self.claims().health().await {
            Err(error) if error.is_outage() => Err(Outcome { next: Next::OnChange, ..error.into() }),
            _ => Ok(()),
        }
    }
}
