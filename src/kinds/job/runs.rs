//! Follows the runs of a periodic job. Each is a batch job of its own, which Nomad collects some
//! hours after it has ended, so what was learned of them is kept in the status.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;

use super::api::{Ending, JobStatus, LastRun, RunOutcome, RunsNotes, RunsPolicy};
use super::health::{self, Runtime};
use super::observe::JobReconciler;
use super::record::Record;
use crate::api::{Outcome, Reason, Result, annotation};
use crate::nomad::Listed;
use crate::nomad::jobs::{Job, JobKey, JobStub};
use crate::text::{clip, digest};

/// After an outage of the operator there may be thousands. The newest decide.
const JUDGED_PER_PASS: usize = 5;
const POLL_UNPLACED: Duration = Duration::from_secs(5);

impl JobStatus {
    /// The message of the condition `LastRunFailed`, while that holds.
    pub fn failed_run(&self) -> Option<&str> {
        self.applied.as_ref()?.runs.as_ref()?.failure.as_deref()
    }
}

impl JobReconciler<'_> {
    /// `registered` is the outcome for the periodic job itself.
    pub async fn follow_runs(
        &mut self,
        live: &Job,
        record: &Record,
        is_new_job: bool,
        registered: Outcome,
    ) -> Result<Outcome> {
        // The end of a run moves its parent's summary, which the list of jobs shows.
        self.follow_activity();
        let Listed { items: mut children, index } = match is_new_job {
            true => Listed { items: Vec::new(), index: live.spec_index() },
            false => self.job.client.job_children(&self.job.key).await?,
        };
        children.retain(|child| child.create_index > live.create_index());
        children.sort_by_key(|child| child.modify_index);
        let (ended, running): (Vec<JobStub>, Vec<JobStub>) = children.into_iter().partition(JobStub::is_over);
        self.status.runs.get_or_insert_default().running = running.len() as u64;

        let mut notes = self.notes_on_runs(record, index);
        let unjudged = ended.partition_point(|child| child.modify_index <= notes.judged);
        for child in &ended[unjudged.max(ended.len().saturating_sub(JUDGED_PER_PASS))..] {
            self.judge_run(child, record, &mut notes).await?;
            notes.judged = child.modify_index;
            self.keep_notes(&notes);
        }
        self.keep_notes(&notes);
        let is_required = self.job.spec.health.runs == RunsPolicy::Require;
        if let Some(failure) = notes.failure.filter(|_| is_required) {
            return Ok(Reason::LastRunFailed.because(failure));
        }
        let Some(waiting) = running.iter().find(|child| child.status == "pending") else { return Ok(registered) };
        let outcome = match self.why_unplaced(waiting, record).await? {
            Some(cause) if is_required => Reason::PlacementBlocked.because(cause),
            Some(cause) => Reason::Registered.because(format!("{}. {cause}", registered.message)),
            None => registered,
        };
        // A run's evaluations wake no parent.
        Ok(outcome.recheck_within(POLL_UNPLACED))
    }

    async fn why_unplaced(&self, child: &JobStub, record: &Record) -> Result<Option<String>> {
        let key = JobKey { namespace: self.job.key.namespace.clone(), id: child.id.clone() };
        let Some(job) = self.job.client.job(&key).await? else { return Ok(None) };
        let runtime = Runtime { evaluations: self.job.client.job_evaluations(&key).await?, ..Runtime::default() };
        let Outcome { reason, message, .. } = self.judge(&job, &runtime, &record.revision, health::assess_run).outcome;
        Ok((reason == Reason::PlacementBlocked)
            .then(|| format!("Run {} has not started. {message}", clip(&child.id, 600))))
    }

    /// A new revision or a retry clears a failure, and earlier runs cannot bring it back. `index` is
    /// that of the list of runs.
    fn notes_on_runs(&self, record: &Record, index: u64) -> RunsNotes {
        let retry = digest(self.job.retry.as_ref().or(self.claim.entry.retries.last()).map_or("", String::as_str));
        let [revision, retry] = [&record.job, &retry].map(|digest| digest.chars().take(8).collect::<String>());
        let registered = record.live.as_ref().map_or(0, |known| known.spec_index);
        let mut notes = self.status.applied.as_ref().and_then(|applied| applied.runs.clone()).unwrap_or_default();
        // A restored snapshot has rewound the indexes.
        if notes.judged.max(notes.after) > index {
            (notes.judged, notes.after) = (0, registered);
        }
        if notes.revision != revision {
            (notes.after, notes.failure) = (registered, None);
        } else if notes.retry != retry {
            (notes.judged, notes.failure) = (index, None);
        }
        RunsNotes { revision, retry, ..notes }
    }

    fn keep_notes(&mut self, notes: &RunsNotes) {
        if let Some(applied) = &mut self.status.applied {
            applied.runs = Some(notes.clone());
        }
    }

    async fn judge_run(&mut self, child: &JobStub, record: &Record, notes: &mut RunsNotes) -> Result<()> {
        let key = JobKey { namespace: self.job.key.namespace.clone(), id: child.id.clone() };
        let Some(job) = self.job.client.job(&key).await? else { return Ok(()) };
        let runtime = Runtime { allocations: self.job.client.job_allocations(&key).await?, ..Runtime::default() };
        let health = self.judge(&job, &runtime, &record.revision, health::assess_run);
        let conclusion = match health.conclusion.as_ref().map(|conclusion| conclusion.reason) {
            Some(Ending::Completed) => RunOutcome::Succeeded,
            Some(Ending::JobFailed) => RunOutcome::Failed,
            _ => RunOutcome::Unknown,
        };
        let events = runtime.allocations.iter().flat_map(|it| it.task_states.values()).flat_map(|task| &task.events);
        let ended = events.map(|event| event.time).max().and_then(|time| Timestamp::from_nanosecond(time.into()).ok());
        let (time, job_id) = (format!("{:.0}", ended.unwrap_or(self.job.now)), clip(&child.id, 600));
        let runs = self.status.runs.get_or_insert_default();
        runs.last = Some(LastRun { job_id: job_id.clone(), outcome: conclusion, time: time.clone() });
        if conclusion == RunOutcome::Succeeded {
            runs.last_success_time = Some(time);
        }

        match (conclusion, health.conclusion) {
            // It was launched from an earlier revision.
            _ if child.create_index < notes.after => {}
            (RunOutcome::Succeeded, _) => notes.failure = None,
            (RunOutcome::Failed, Some(failed)) => {
                let message = format!(
                    "Run {job_id}: {}. A successful run, a new revision or a new value of the annotation {} clears this",
                    failed.message,
                    annotation::RETRY
                );
                // Under `Require` the first failure changes the reason, and that has its own event.
                if notes.failure.replace(message.clone()).is_some() || self.job.spec.health.runs == RunsPolicy::Report {
                    self.cx.warn("LastRunFailed", &message);
                }
                let failure = health.troubles.into_iter().next().map(|trouble| trouble.failure);
                self.status
                    .note_failure(failure.unwrap_or_else(|| self.plain_failure(&record.revision, &failed.message)));
            }
            _ => {}
        }
        Ok(())
    }
}
