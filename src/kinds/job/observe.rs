//! Begins a pass: reads the claim and the job, and settles who owns it.

use std::ops::{Deref, DerefMut};

use super::api::{JobSpec, JobStatus};
use super::cache::watch_job;
use super::comparison::JobComparison;
use super::counts::Counts;
use super::record::{JobClaim, claim_key, merge};
use super::{Memory, remove};
use crate::api::annotation;
use crate::api::outcome::Result;
use crate::connection::Access;
use crate::connection::claim::{Claim, Standing};
use crate::controller::ReconcileContext;
use crate::jobspec::{Inputs, render};
use crate::text::clip;

/// One job, for the length of one pass.
pub struct JobReconciler<'a> {
    pub cx: &'a mut ReconcileContext,
    pub status: &'a mut JobStatus,
    pub memory: &'a mut Memory,
    pub claim: Claim<JobClaim>,
    pub feed: FeedMark,
    pub comparison: JobComparison<'a>,
}

/// Where the change feed stood before the pass read anything.
pub struct FeedMark {
    pub activity: u64,
    pub stream: Option<u64>,
    /// The verdict depends on the job's allocations.
    pub is_followed: bool,
}

impl<'a> JobReconciler<'a> {
    pub async fn observe(
        cx: &'a mut ReconcileContext,
        status: &'a mut JobStatus,
        memory: &'a mut Memory,
        spec: &'a JobSpec,
        inputs: &'a Inputs,
        access: &'a Access,
    ) -> Result<Self> {
        let (connection, client) = (&access.connection, &access.connection.client);
        let mut rendered = None;
        let is_applied = status.applied.as_ref().is_some_and(|applied| applied.inputs == inputs.digest);
        let key = match status.job_key().filter(|_| is_applied) {
            Some(key) => key,
            None => rendered.insert(render(connection, inputs).await?).key.clone(),
        };
        access.require_namespace(&key.namespace)?;
        remove::require_same_target(cx, access).await?;

        watch_job(cx, access, &key);
        let jobs = connection.jobs();
        let feed = FeedMark { activity: jobs.mirror.activity(&key), stream: jobs.stream(), is_followed: false };
        // The claim first: if it is still current when it is written, so was our right to the job.
        let claim = Claim::<JobClaim>::read(client, claim_key(&key)).await?;
        let live = client.job(&key).await?;

        let applied = status.applied.as_ref().filter(|_| status.job_key().as_ref() == Some(&key));
        let is_superseded = is_applied && !claim.content.ownership.is_held_by(&cx.holder());
        let record = merge(
            claim.content.record.clone(),
            applied,
            status.common.revision.as_deref().unwrap_or_default(),
            is_superseded,
        );
        let last_retry = status.applied.as_ref().and_then(|applied| applied.retry.as_ref());
        let is_used = |token: &String| claim.content.retries.contains(token) || last_retry == Some(token);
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
            None => Counts::merge(applied.map_or(&[], |applied| &applied.counts), &claim.content.counts),
        };
        comparison.already_ran = cx.object.annotation(annotation::ALREADY_RAN).map(str::to_owned);
        let mut reconciler = Self { cx, status, memory, claim, feed, comparison };
        reconciler.settle_ownership().await?;
        Ok(reconciler)
    }

    async fn settle_ownership(&mut self) -> Result<()> {
        let me = self.cx.holder();
        let predecessor = self.spec.take_over_from.as_ref().map(|from| self.cx.predecessor(from));
        let ownership = self.claim.content.ownership.clone();
        let standing = match ownership.standing(&me, predecessor.as_deref(), &self.key.to_string()) {
            Ok(standing) => standing,
            Err(conflict) => {
                if !ownership.knows(&me) {
                    self.release_holding().await?;
                }
                return Err(conflict);
            }
        };
        self.is_owned = standing != Standing::Unowned;
        if standing == Standing::TakingOver {
            // A token that came with the manifest was meant for the predecessor.
            let token = self.retry.take();
            if self.cx.may_write() {
                let from = ownership.holder.as_ref().map(|holder| clip(&holder.owner, 400)).unwrap_or_default();
                self.store(self.claim.content.record.clone(), token.as_deref()).await?;
                self.cx.acted("TookOver", format!("Took over {} from {from}", self.key));
            }
        }
        Ok(())
    }
}

impl<'a> Deref for JobReconciler<'a> {
    type Target = JobComparison<'a>;

    fn deref(&self) -> &JobComparison<'a> {
        &self.comparison
    }
}

impl<'a> DerefMut for JobReconciler<'a> {
    fn deref_mut(&mut self) -> &mut JobComparison<'a> {
        &mut self.comparison
    }
}
