//! Begins a reconcile: reads the claim and the job, and settles who owns it.

use super::api::{Applied, JobSpec, JobStatus};
use super::cache::watch_job;
use super::canonical::exact_digest;
use super::comparison::JobComparison;
use super::counts::Counts;
use super::earlier::EarlierJob;
use super::record::{JobClaim, Record, merge, target};
use super::{Memory, remove};
use crate::api::{AdoptionPolicy, Reason, Result, annotation};
use crate::connection::Connected;
use crate::controller::ReconcileContext;
use crate::jobspec::{Inputs, render};
use crate::k8s::Resource;
use crate::managed::{Claimed, Standing};
use crate::nomad::jobs::Job;

/// One job, for the length of one reconcile.
pub struct JobReconciler<'a> {
    pub cx: &'a mut ReconcileContext,
    pub status: &'a mut JobStatus,
    pub memory: &'a mut Memory,
    pub connected: &'a Connected,
    pub claim: Claimed<JobClaim>,
    pub feed: FeedMark,
    pub job: JobComparison<'a>,
    /// The resource's other jobs, during an ID change.
    pub earlier: Vec<EarlierJob>,
}

/// Where the change feed stood before the reconcile read anything.
pub struct FeedMark {
    pub activity: u64,
    pub stream: Option<u64>,
    /// The outcome depends on the job's allocations.
    pub is_followed: bool,
    /// The highest index in what was read of the job's allocations, evaluations and deployment.
    pub read_through: Option<u64>,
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
        let (access, mut rendered) = (&connected.access, None);
        let key = match status.job_key().filter(|_| status.is_of(inputs)) {
            Some(key) => key,
            None => rendered.insert(render(&access.connection, inputs).await?).key.clone(),
        };
        let is_misread = status.applied.as_ref().is_some_and(|it| Some(&it.inputs) == inputs.earlier_digest.as_ref());
        if let Some(old) = status.job_key().filter(|old| is_misread && *old != key && !cx.has_new_retry()) {
            return Err(Reason::Drifted.because(format!(
                "An earlier release of the operator misread this jobspec, and registered {old} for {key}. Nothing is \
                 restarted for an upgrade, so set the annotation {} to a new value, or commit a new revision",
                annotation::RETRY
            )));
        }
        access.require_namespace(&key.namespace)?;
        remove::require_same_target(cx, connected).await?;

        let mut job = JobComparison::new(spec, inputs, access, key, rendered);
        job.never_sent = memory.never_sent;
        let (claim, feed) = read(cx, status, connected, &mut job).await?;
        let mut reconciler = Self { cx, status, memory, connected, claim, feed, job, earlier: Vec::new() };
        if reconciler.is_ahead_of_pruning() {
            return Ok(reconciler);
        }
        // First, because a write to this job's claim replaces its list of the others.
        reconciler.inherit_earlier_jobs().await?;
        reconciler.acquire().await?;
        Ok(reconciler)
    }

    /// Writes the claim at once where waiting for the planner could lose something.
    async fn acquire(&mut self) -> Result<()> {
        let is_down = self.job.live.as_ref().is_none_or(Job::is_stopped);
        let adopts_any = self.job.spec.adoption_policy == AdoptionPolicy::Always;
        let (record, token) = match self.claim.standing {
            // A token that came with the manifest was meant for the predecessor.
            Standing::TakingOver => (self.claim.entry.record.clone(), self.job.retry.take()),
            // The claim was lost, and the record has been rebuilt from the status.
            Standing::Unowned if self.job.is_owned => {
                (self.job.record.clone(), self.cx.retry_token().filter(|_| self.job.retry.is_none()))
            }
            // Reserves the new ID, so that a successor finds the earlier jobs while this one still waits.
            Standing::Unowned if self.claim.index() == 0 && is_down && !self.earlier.is_empty() => (None, None),
            // The same for an ID that was used before. Its record stays, so that its run is never repeated.
            Standing::Unowned if (is_down || adopts_any) && self.returns_to_older_run() => {
                (self.claim.entry.record.clone(), None)
            }
            _ => return Ok(()),
        };
        if self.cx.may_write() { self.store(record, token.as_deref()).await } else { Ok(()) }
    }
}

impl JobStatus {
    fn is_of(&self, inputs: &Inputs) -> bool {
        self.applied.as_ref().is_some_and(|applied| applied.inputs == inputs.digest)
    }
}

/// Fills `job` in from its claim, from Nomad and from the status.
pub async fn read(
    cx: &mut ReconcileContext,
    status: &JobStatus,
    connected: &Connected,
    job: &mut JobComparison<'_>,
) -> Result<(Claimed<JobClaim>, FeedMark)> {
    let (key, jobs, policy) = (&job.key, connected.feeds.jobs(), job.spec.count_policy);
    watch_job(cx, &connected.feeds, key);
    let feed = FeedMark {
        activity: jobs.mirror.activity(key),
        stream: jobs.stream(&key.namespace),
        is_followed: false,
        read_through: None,
    };
    let mut claim = Claimed::<JobClaim>::read(job.access, target(key)).await?;
    claim.expect_in(&connected.feeds);
    if let Err(conflict) = claim.select(&cx.holder(), cx.predecessor().as_deref(), |_| true) {
        if !claim.knows(&cx.holder()) {
            cx.release(&job.access.connection, claim.target.object.as_ref()).await?;
        }
        return Err(conflict);
    }
    job.live = job.client.job(key).await?;

    let applied = status.applied.as_ref().filter(|_| status.job_key().as_ref() == Some(key));
    let revision = status.common.revision.as_deref().unwrap_or_default();
    let is_superseded = status.is_of(job.inputs) && claim.standing != Standing::Held;
    job.record = merge(claim.entry.record.clone(), applied, revision, is_superseded);
    // A claim with no record only reserves the ID, and gives no right to a job that has appeared there.
    job.is_owned = claim.standing != Standing::Unowned && claim.entry.record.is_some();
    // Without its claim a stopped job would be started as a new one, and a running one could be refused as another's.
    let is_batch = matches!(status.job_type.as_deref(), Some("batch" | "sysbatch"));
    // Adopted anew, a job with drift would be overwritten whatever `driftPolicy` says.
    let takes_back = !is_batch && job.spec.adoption_policy == AdoptionPolicy::Always;
    let is_ours = |applied: &&Applied| {
        let is_as_applied = |live| !applied.stopped && applied.exact == Some(exact_digest(live, policy));
        job.live.as_ref().map_or(applied.down, |live| live.is_stopped() || is_as_applied(live) || takes_back)
    };
    if let Some(applied) = applied.filter(is_ours).filter(|it| claim.index() == 0 && (!is_batch || it.stopped)) {
        let record = Record { runs_once: is_batch, ..applied.record(revision, job.live.as_ref(), policy) };
        (job.record, job.is_owned) = (Some(record), true);
    }

    let last_retry = status.applied.as_ref().and_then(|applied| applied.retry.as_ref());
    job.retry = cx.retry_token().filter(|token| !claim.entry.retries.contains(token) && last_retry != Some(token));
    job.was_unsent =
        applied.zip(job.record.as_ref()).is_some_and(|(applied, it)| !applied.unsent.is_empty() && it.at == applied.at);
    job.counts = match job.present() {
        Some(live) => Counts::of(live, policy),
        None if job.is_owned => Counts::merge(applied.map_or(&[], |applied| &applied.counts), &claim.entry.counts),
        None => Counts::default(),
    };
    job.already_ran = cx.object.annotation(annotation::ALREADY_RAN).map(str::to_owned);
    (job.may_repair, job.now) = (cx.may_repair(), cx.now);
    Ok((claim, feed))
}
