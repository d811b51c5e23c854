//! Lets a reconcile repeat the last outcome, with no call to Nomad, while nothing that it rested on has
//! changed. This is what makes a resync, and the echo of the operator's own write, free.

use std::time::Instant;

use super::JobReconciler;
use super::api::JobStatus;
use super::record::claim_key;
use crate::api::Outcome;
use crate::connection::{Connected, Feeds, Seen};
use crate::controller::ReconcileContext;
use crate::nomad::jobs::{Job, JobKey};
use crate::workqueue::fingerprint;

pub struct CachedOutcome {
    basis: u64,
    job: Seen,
    claim: Seen,
    /// The event stream that was open, if the outcome depends on the job's allocations.
    stream: Option<u64>,
    outcome: Outcome,
}

impl JobReconciler<'_> {
    /// Has the feeds announce a purge of the job or the loss of its claim, even if they never heard of either.
    pub fn expect_in_feeds(&self) {
        let feeds = &self.connected.feeds;
        feeds.jobs().mirror.expect(&self.job.key, self.job.live.as_ref().map_or(0, Job::spec_index));
        self.claim.expect_in(feeds);
    }

    /// For an outcome that only a signal can change.
    pub fn cache(self, outcome: Outcome) {
        let seen = |version, activity| Seen { version, activity, at: Instant::now() };
        let job = seen(
            self.job.live.as_ref().map_or(0, Job::spec_index),
            self.feed.is_followed.then_some(self.feed.activity),
        );
        let (basis, claim) = (basis(self.cx, self.connected, self.status), seen(self.claim.index(), None));
        self.memory.cache = Some(CachedOutcome { basis, job, claim, stream: self.feed.stream, outcome });
    }
}

impl CachedOutcome {
    pub fn recall(&self, cx: &ReconcileContext, connected: &Connected, status: &JobStatus) -> Option<Outcome> {
        let key = status.job_key()?;
        let (feed, claims) = (connected.feeds.jobs(), connected.feeds.claims());
        watch_job(cx, &connected.feeds, &key);
        if self.job.activity.is_some() {
            cx.watch.on(feed.mirror.activity_topic(&key));
            feed.stream(&key.namespace).filter(|stream| Some(*stream) == self.stream)?;
        }
        let holds = self.basis == basis(cx, connected, status)
            && feed.mirror.confirms(&key, self.job)
            && claims.confirms(claim_key(&key), self.claim);
        holds.then(|| self.outcome.clone())
    }
}

/// Wakes the resource when the job or its claim is written.
pub fn watch_job(cx: &ReconcileContext, feeds: &Feeds, key: &JobKey) {
    let feed = feeds.jobs();
    feed.cover(&key.namespace);
    cx.watch.on(feed.mirror.version_topic(key));
    cx.watch.on(feeds.claims().version_topic(claim_key(key)));
}

/// The status is part of it, so that one which was lost or never written is made anew.
fn basis(cx: &ReconcileContext, connected: &Connected, status: &JobStatus) -> u64 {
    let JobStatus { common, job_id, nomad_namespace, job_type, job_version, groups, deployment, applied, url, .. } =
        status;
    let details = serde_json::to_vec(&(
        &common.revision,
        job_id,
        nomad_namespace,
        job_type,
        job_version,
        groups.first(),
        deployment,
        applied,
        url,
        &status.restart,
    ));
    fingerprint((cx.fingerprint(), connected.access.fingerprint(), details.ok()))
}

impl JobStatus {
    pub fn job_key(&self) -> Option<JobKey> {
        Some(JobKey { namespace: self.nomad_namespace.clone()?, id: self.job_id.clone()? })
    }
}
