//! Begins a reconcile: reads the claim and the job, and settles who owns it.

use super::api::{JobSpec, JobStatus};
use super::cache::watch_job;
use super::comparison::JobComparison;
use super::counts::Counts;
use super::record::{JobClaim, merge, target};
use super::{Memory, remove};
use crate::api::{Result, annotation};
use crate::connection::Connected;
use crate::controller::ReconcileContext;
use crate::jobspec::{Inputs, render};
use crate::k8s::Resource;
use crate::managed::{Claimed, Standing};

/// One job, for the length of one reconcile.
pub struct JobReconciler<'a> {
    pub cx: &'a mut ReconcileContext,
    pub status: &'a mut JobStatus,
    pub memory: &'a mut Memory,
    pub connected: &'a Connected,
    pub claim: Claimed<JobClaim>,
    pub feed: FeedMark,
    pub job: JobComparison<'a>,
}

/// Where the change feed stood before the reconcile read anything.
pub struct FeedMark {
    pub activity: u64,
    pub stream: Option<u64>,
    /// The outcome depends on the job's allocations.
    pub is_followed: bool,
}

impl<'a> JobReconciler<'a> {
    pub async fn observe(
        cx: &'a mut ReconcileContext,
        status: &'a mut JobStatus,
        memory: &'a mut Memory,
        spec: &'a JobSpec,
        inputs: &'a Inputs,
        connected: &'a Connected,
    ) -> Result<Self> {
        let access = &connected.access;
        let (connection, client) = (&access.connection, &access.connection.client);
        let mut rendered = None;
        let is_applied = status.applied.as_ref().is_some_and(|applied| applied.inputs == inputs.digest);
        let key = match status.job_key().filter(|_| is_applied) {
            Some(key) => key,
            None => rendered.insert(render(connection, inputs).await?).key.clone(),
        };
        access.require_namespace(&key.namespace)?;
        remove::require_same_target(cx, connected).await?;

        watch_job(cx, &connected.feeds, &key);
        let jobs = connected.feeds.jobs();
        let feed = FeedMark { activity: jobs.mirror.activity(&key), stream: jobs.stream(), is_followed: false };
        let mut claim = Claimed::<JobClaim>::read(access, target(&key)).await?;
        if let Err(conflict) = claim.select(&cx.holder(), cx.predecessor().as_deref(), |_| true) {
            if !claim.knows(&cx.holder()) {
                cx.release(connection, claim.target.object.as_ref()).await?;
            }
            return Err(conflict);
        }
        let live = client.job(&key).await?;

        let applied = status.applied.as_ref().filter(|_| status.job_key().as_ref() == Some(&key));
        let is_superseded = is_applied && claim.standing != Standing::Held;
        let record = merge(
            claim.entry.record.clone(),
            applied,
            status.common.revision.as_deref().unwrap_or_default(),
            is_superseded,
        );
        let last_retry = status.applied.as_ref().and_then(|applied| applied.retry.as_ref());
        let is_used = |token: &String| claim.entry.retries.contains(token) || last_retry == Some(token);
        let retry = cx.retry_token().filter(|token| !is_used(token));
        let mut comparison = JobComparison::new(spec, inputs, access, key, rendered);
        (comparison.record, comparison.live, comparison.retry, comparison.never_sent, comparison.now) =
            (record, live, retry, memory.never_sent, cx.now);
        if let Some(applied) = applied {
            comparison.was_unsent =
                !applied.unsent.is_empty() && comparison.record.as_ref().is_some_and(|it| it.at == applied.at);
        }
        comparison.counts = match &comparison.live {
            Some(live) => Counts::of(live, spec.count_policy),
            None => Counts::merge(applied.map_or(&[], |applied| &applied.counts), &claim.entry.counts),
        };
        comparison.already_ran = cx.object.annotation(annotation::ALREADY_RAN).map(str::to_owned);
        (comparison.is_owned, comparison.may_repair) = (claim.standing != Standing::Unowned, cx.may_repair());
        let mut reconciler = Self { cx, status, memory, connected, claim, feed, job: comparison };
        if reconciler.claim.standing == Standing::TakingOver {
            // A token that came with the manifest was meant for the predecessor.
            let token = reconciler.job.retry.take();
            if reconciler.cx.may_write() {
                reconciler.store(reconciler.claim.entry.record.clone(), token.as_deref()).await?;
            }
        }
        Ok(reconciler)
    }
}
