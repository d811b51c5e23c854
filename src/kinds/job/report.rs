//! Reads how the job is doing, and fills in the status.

use std::time::Duration;

use super::api::{Applied, DeploymentStatus, Ending, JobStatus};
use super::health::{self, Health};
use super::observe::JobReconciler;
use super::record::Record;
use crate::api::{Next, Outcome, Reason, Result, State, annotation};
use crate::k8s::Resource;
use crate::nomad::jobs::{Job, JobType};
use crate::nomad::runtime::Deployment;

/// How often a job that is on its way is looked at, in case the feed misses its progress.
const POLL_WITH_STREAM: Duration = Duration::from_secs(30);
const POLL_WITHOUT_STREAM: Duration = Duration::from_secs(2);
/// Nomad publishes an event before it commits the change, so a read that the event prompts can miss it.
/// Some events never show in a read, such as a collection, so the reads are repeated only after these pauses.
const REREAD_AFTER: [Duration; 2] = [Duration::from_millis(50), Duration::from_secs(2)];

impl JobReconciler<'_> {
    /// Until a job with a new ID is claimed, the status goes on describing the old one.
    pub fn describe_job(&mut self) {
        if self.status.applied.is_some() && self.status.job_key().as_ref() != Some(&self.job.key) {
            return;
        }
        self.status.job_id = Some(self.job.key.id.clone());
        self.status.nomad_namespace = Some(self.job.key.namespace.clone());
        self.status.url = Some(self.job.key.ui_url(&self.job.access.ui_address));
        let job = self.job.live.as_ref().or(self.job.rendered.as_ref().map(|rendered| &rendered.job));
        self.status.job_type = job.map(|job| job.job_type().name()).or(self.status.job_type.take());
        if let Some(applied) = &mut self.status.applied {
            applied.counts.clone_from(&self.job.counts.0);
            applied.down = self.job.live.as_ref().is_none_or(Job::is_stopped);
        }
        let version = self.job.live.as_ref().map(Job::version);
        if std::mem::replace(&mut self.status.job_version, version) != version {
            self.status.groups.clear();
            self.status.deployment = None;
        }
    }

    /// The jobspec has gone back to an ID that the resource still holds. While its revision is held back,
    /// only the status can remember that job's counts.
    pub fn describe_returned_job(&mut self) {
        let is_return = self.job.is_owned && self.status.job_key().is_some_and(|key| key != self.job.key);
        if let Some(record) = self.job.record.clone().filter(|record| is_return && !record.runs_once) {
            self.mirror(&record);
        }
    }

    /// Copies the record into the status.
    pub fn mirror(&mut self, record: &Record) {
        let used = self.cx.retry_token().filter(|_| self.job.retry.is_none());
        let retry = used.or_else(|| self.status.applied.as_ref()?.retry.clone());
        if self.status.job_key().as_ref() != Some(&self.job.key) {
            let JobStatus { common, restart, .. } = std::mem::take(self.status);
            *self.status = JobStatus { common, restart, ..JobStatus::default() };
            self.describe_job();
        }
        let is_news = self.job.record.as_ref().is_none_or(|known| known.failure != record.failure);
        match record.failure.as_deref().cloned() {
            Some(failure) if is_news => self.status.last_failure = Some(failure),
            Some(failure) => self.status.note_failure(failure),
            None => {}
        }
        let runs = self.status.applied.as_mut().and_then(|applied| applied.runs.take());
        let same = self.status.applied.take().filter(|applied| applied.at == record.at);
        self.status.common.revision = Some(record.revision.clone());
        self.status.applied = Some(Applied {
            inputs: record.inputs.clone(),
            job: record.job.clone(),
            at: record.at,
            ran: record.is_spent(),
            stopped: record.stopped,
            down: self.job.live.as_ref().is_none_or(Job::is_stopped) && record.pending.is_none(),
            conclusion: record.conclusion.clone(),
            retry,
            unready_since: same.as_ref().map_or(Some(self.cx.now.as_millisecond()), |same| same.unready_since),
            exact: record.live.as_ref().map(|known| known.exact.clone()).filter(|exact| !exact.is_empty()),
            normal: (!record.normal.is_empty()).then(|| format!("{}.{}", record.normal, record.placement)),
            counts: self.job.counts.0.clone(),
            runs: runs.filter(|notes| record.job.starts_with(&notes.revision) || notes.failure.is_none()),
            ..same.unwrap_or_default()
        });
    }

    /// The outcome for a job that needs no write. `is_new_job` says that this reconcile created it.
    pub async fn report(&mut self, mut record: Record, is_new_job: bool) -> Result<Outcome> {
        let Some(live) = self.job.live.clone() else {
            return Ok(match &record.conclusion {
                Some(conclusion) if !self.job.spec.stopped => conclusion.outcome(&record.revision),
                None if !self.job.spec.stopped => {
                    Ending::OutcomeUnknown.because("Nomad no longer has the job").outcome(&record.revision)
                }
                _ => health::assess_stopped(&[]),
            });
        };
        let is_finished = record.runs_once && record.conclusion.is_some();
        if let Some(conclusion) = record.conclusion.as_ref().filter(|_| is_finished && !self.job.spec.stopped) {
            return Ok(conclusion.outcome(&record.revision));
        }

        let (Health { mut outcome, groups, mut conclusion, troubles, .. }, runtime) =
            self.assess(&live, &record, is_new_job).await?;
        if live.job_type() == JobType::Periodic && !self.job.spec.stopped {
            outcome = self.follow_runs(&live, &record, is_new_job, outcome).await?;
        }
        if !self.job.spec.stopped {
            let ended =
                conclusion.as_ref().filter(|it| it.reason != Ending::Completed && Some(it.reason) != record.ending());
            let worst = troubles.first().map(|trouble| trouble.failure.clone());
            let failure = ended.map(|it| worst.unwrap_or_else(|| self.plain_failure(&record.revision, &it.message)));
            self.status.remember(troubles);
            record.failure = failure.map(Box::new).or(record.failure.take());
        }
        self.status.groups = groups;
        self.status.deployment =
            runtime.deployment.as_ref().map(|it| DeploymentStatus { id: it.id.clone(), status: it.status.clone() });

        if self.job.spec.stopped {
            outcome = health::assess_stopped(&runtime.allocations);
            self.status.groups.iter_mut().for_each(|group| group.desired = 0);
            conclusion = if is_finished || record.ending() == Some(Ending::RolledBack) {
                record.conclusion.clone()
            } else {
                conclusion.filter(|_| record.runs_once && !record.stopped)
            };
        } else if let Some(failure) =
            record.conclusion.clone().filter(|_| !outcome.is_ready() && runtime.deployment.is_none())
        {
            // Nomad has collected the deployment that failed.
            (outcome, conclusion) = (failure.outcome(&record.revision), Some(failure));
        }
        if conclusion.as_ref().map(|conclusion| conclusion.reason) != record.ending() {
            record.conclusion = conclusion;
            self.save(record.clone(), false).await?;
            // A retry has been waiting for this run to end, or Nomad is rolling back.
            let has_moved_on = self.job.retry.is_some() && self.cx.may_write()
                || record.ending() == Some(Ending::DeploymentFailed)
                    && self.job.client.job(&self.job.key).await?.is_some_and(|now| now.version() != live.version());
            if has_moved_on && !self.job.spec.stopped {
                return Err(Outcome::raced("The job in Nomad"));
            }
        }
        if self.job.retry.is_some() && outcome.is_ready() && record.runs_once && !self.job.spec.stopped {
            self.cx.require_writable("a new run")?;
        }
        if let Some(deployment) = runtime.deployment.as_ref().filter(|_| outcome.reason == Reason::AwaitingPromotion) {
            outcome = self.promote_if_asked(deployment, &record.revision).await?.unwrap_or(outcome);
        }
        self.apply_timeout(outcome)
    }

    pub fn run_versions(&self, record: &Record, live: &Job) -> std::ops::RangeInclusive<u64> {
        let first =
            record.pending.as_ref().map_or(record.live.as_ref().map(|known| known.version), |pending| pending.version);
        let first = first.unwrap_or(live.version());
        // A stop makes a version of the same job. An edit in Nomad makes one that is not our run.
        first..=if record.vouches_for(live, self.job.spec.count_policy) { live.version() } else { first }
    }

    async fn promote_if_asked(&mut self, deployment: &Deployment, revision: &str) -> Result<Option<Outcome>> {
        if self.cx.object.annotation(annotation::PROMOTE).map(str::trim) != Some(revision) {
            return Ok(None);
        }
        self.cx.require_writable("promoting the canaries")?;
        self.job.client.promote_deployment(&self.job.key.namespace, &deployment.id).await?;
        self.cx.acted("Promoted", format!("Promoted the canaries of revision {revision}"));
        Ok(Some(Reason::Deploying.because("The canaries are promoted")))
    }

    fn apply_timeout(&mut self, outcome: Outcome) -> Result<Outcome> {
        let timeout = self.job.spec.timeout()?;
        let Some(applied) = &mut self.status.applied else { return Ok(outcome) };
        let elapsed = applied.tick(&outcome, self.cx.now.as_millisecond());
        let Some((timeout, elapsed)) = timeout.zip(elapsed).filter(|_| outcome.reason.state() == State::Reconciling)
        else {
            return Ok(outcome);
        };
        Ok(match timeout.checked_sub(elapsed).filter(|left| !left.is_zero()) {
            Some(left) => outcome.recheck_within(left),
            None => {
                let limit = self.job.spec.timeout.as_deref().unwrap_or_default();
                let message = format!(
                    "Not Ready within {limit}; nothing is stopped, and it may still recover. {}",
                    outcome.message
                );
                Outcome { next: outcome.next, ..Reason::Timeout.because(message) }
            }
        })
    }

    /// Sets when to look again, and remembers the outcome if only a signal can change it.
    pub fn conclude(mut self, outcome: Outcome) -> Outcome {
        self.expect_in_feeds();
        let mut outcome = self.reread_if_unseen(outcome);
        let feed = self.connected.feeds.jobs();
        if self.feed.is_followed {
            if feed.mirror.activity(&self.job.key) != self.feed.activity {
                // It may have come between reading the job and subscribing.
                outcome = outcome.recheck_within(Duration::from_millis(50));
            } else if outcome.reason.state() == State::Reconciling || outcome.reason == Reason::Timeout {
                outcome = outcome.recheck_within(if self.feed.stream.is_some() {
                    POLL_WITH_STREAM
                } else {
                    POLL_WITHOUT_STREAM
                });
            }
        }
        let is_at_rest = self.status.plan.is_none() && !self.cx.has_drift() && self.cx.held().len() <= 1;
        if outcome.next == Next::OnChange && is_at_rest {
            self.cache(outcome.clone());
        }
        outcome
    }

    /// Brings the next look forward, if the feed has told of a change that the reads did not show.
    pub fn reread_if_unseen(&mut self, outcome: Outcome) -> Outcome {
        let version = self.connected.feeds.jobs().mirror.version(&self.job.key);
        let version = Some(version).filter(|it| *it > self.job.live.as_ref().map_or(0, Job::spec_index));
        let activity = Some(self.feed.activity).filter(|it| self.feed.read_through.is_some_and(|read| read < *it));
        let Some(index) = version.max(activity) else { return outcome };
        let repeats = if self.memory.unseen.0 == index { self.memory.unseen.1 } else { 0 };
        self.memory.unseen = (index, repeats.saturating_add(1));
        REREAD_AFTER.get(usize::from(repeats)).copied().into_iter().fold(outcome, Outcome::recheck_within)
    }
}

impl Applied {
    /// Moves the clock of `spec.timeout`, and returns its reading if it is running.
    fn tick(&mut self, outcome: &Outcome, now: i64) -> Option<Duration> {
        if outcome.is_ready() {
            self.unready_since = None;
        }
        if outcome.reason == Reason::AwaitingPromotion {
            self.promotable_since.get_or_insert(now);
            return None;
        }
        let waited = self.promotable_since.take().map_or(0, |since| now.saturating_sub(since));
        let since = self.unready_since.as_mut()?;
        *since = since.saturating_add(waited);
        Some(Duration::from_millis(now.saturating_sub(*since).try_into().unwrap_or(0)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_timeout_skips_the_wait_for_promotion_and_ends_with_ready() {
        let mut applied: Applied =
            serde_json::from_str(r#"{"inputs":"","job":"","at":0,"ran":false,"unreadySince":0}"#).unwrap();
        for (reason, now, expected) in [
            (Reason::Deploying, 10, Some(10)),
            (Reason::AwaitingPromotion, 20, None),
            (Reason::AwaitingPromotion, 500, None),
            (Reason::Deploying, 1020, Some(20)),
            (Reason::Healthy, 1030, None),
            (Reason::Degraded, 9000, None),
        ] {
            assert_eq!(
                applied.tick(&reason.because(""), now),
                expected.map(Duration::from_millis),
                "{reason:?} at {now}"
            );
        }
    }
}
