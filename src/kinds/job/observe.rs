//! Begins a pass: reads the claim and the job, and settles who owns it.

use std::ops::{Deref, DerefMut};

use super::api::{JobSpec, JobStatus};
use super::case::Case;
use super::counts::Counts;
use super::jobspec::{Inputs, render};
use super::memo::watch_job;
use super::record::{JobClaim, claim_key, merge};
use super::{Memory, remove};
use crate::api::annotation;
use crate::api::verdict::Result;
use crate::connection::Access;
use crate::connection::claim::{Claim, Standing};
use crate::controller::Pass;
use crate::text::clip;

/// One job, for the length of one pass.
pub struct Session<'a> {
    pub pass: &'a mut Pass,
    pub status: &'a mut JobStatus,
    pub memory: &'a mut Memory,
    pub claim: Claim<JobClaim>,
    pub feed: FeedMark,
    pub case: Case<'a>,
}

/// Where the change feed stood before the pass read anything.
pub struct FeedMark {
    pub activity: u64,
    pub stream: Option<u64>,
    /// The verdict depends on the job's allocations.
    pub is_followed: bool,
}

impl<'a> Session<'a> {
    pub async fn observe(
        pass: &'a mut Pass,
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
        remove::require_same_target(pass, access).await?;

        watch_job(pass, access, &key);
        let jobs = connection.jobs();
        let feed = FeedMark { activity: jobs.mirror.activity(&key), stream: jobs.stream(), is_followed: false };
        // The claim first: if it is still current when it is written, so was our right to the job.
        let claim = Claim::<JobClaim>::read(client, claim_key(&key)).await?;
        let live = client.job(&key).await?;

        let applied = status.applied.as_ref().filter(|_| status.job_key().as_ref() == Some(&key));
        let is_superseded = is_applied && !claim.content.ownership.is_held_by(&pass.holder());
        let record = merge(
            claim.content.record.clone(),
            applied,
            status.common.revision.as_deref().unwrap_or_default(),
            is_superseded,
        );
        let last_retry = status.applied.as_ref().and_then(|applied| applied.retry.as_ref());
        let is_used = |token: &String| claim.content.retries.contains(token) || last_retry == Some(token);
        let retry = pass.retry_token().filter(|token| !is_used(token));
        let mut case = Case::new(spec, inputs, access, key, rendered);
        (case.record, case.live, case.retry, case.never_sent, case.now) =
            (record, live, retry, memory.never_sent, pass.now);
        if let Some(applied) = applied {
            case.was_unsent = !applied.unsent.is_empty() && case.record.as_ref().is_some_and(|it| it.at == applied.at);
        }
        case.counts = match &case.live {
            Some(live) => Counts::of(live, spec.count_policy),
            None => Counts::merge(applied.map_or(&[], |applied| &applied.counts), &claim.content.counts),
        };
        case.already_ran = pass.object.annotation(annotation::ALREADY_RAN).map(str::to_owned);
        let mut session = Self { pass, status, memory, claim, feed, case };
        session.settle_ownership().await?;
        Ok(session)
    }

    async fn settle_ownership(&mut self) -> Result<()> {
        let me = self.pass.holder();
        let predecessor = self.spec.take_over_from.as_ref().map(|from| self.pass.predecessor(from));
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
            if self.pass.may_write() {
                let from = ownership.holder.as_ref().map(|holder| clip(&holder.owner, 400)).unwrap_or_default();
                self.store(self.claim.content.record.clone(), token.as_deref()).await?;
                self.pass.acted("TookOver", format!("Took over {} from {from}", self.key));
            }
        }
        Ok(())
    }
}

impl<'a> Deref for Session<'a> {
    type Target = Case<'a>;

    fn deref(&self) -> &Case<'a> {
        &self.case
    }
}

impl<'a> DerefMut for Session<'a> {
    fn deref_mut(&mut self) -> &mut Case<'a> {
        &mut self.case
    }
}
