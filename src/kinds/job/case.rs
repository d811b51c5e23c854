//! One job's inputs against what Nomad has: the planner's facts, and the comparison. It only reads,
//! so the controller and the commands share it.

use k8s_openapi::jiff::Timestamp;
use serde_json::json;

use super::api::{JobSpec, PlanStatus};
use super::jobspec::{Inputs, Rendered, render};
use super::plan::{self, Facts, Learned, Need, Parsed, Step};
use super::record::Record;
use super::{canonical, compare, remove};
use crate::api::verdict::{Reason, Result, Verdict};
use crate::connect::Access;
use crate::nomad::jobs::{Job, JobKey};
use crate::nomad::plan::{JobPlan, Updates};
use crate::nomad::{self, Client};

pub struct Case<'a> {
    pub spec: &'a JobSpec,
    pub inputs: &'a Inputs,
    pub access: &'a Access,
    pub client: &'a Client,
    pub key: JobKey,
    pub is_owned: bool,
    /// The claim's record, corrected by the status.
    pub record: Option<Record>,
    pub live: Option<Job>,
    /// The digest of a retry token that has not been used.
    pub retry: Option<String>,
    pub already_ran: Option<String>,
    /// The time of an intent whose write to the job was certainly never sent.
    pub never_sent: Option<i64>,
    pub now: Timestamp,
    pub rendered: Option<Rendered>,
    /// The wanted job against the live one, leaving aside whether either is stopped.
    difference: Option<PlanStatus>,
}

impl<'a> Case<'a> {
    /// Of a job that nobody owns, and that Nomad does not have.
    pub fn new(
        spec: &'a JobSpec,
        inputs: &'a Inputs,
        access: &'a Access,
        key: JobKey,
        rendered: Option<Rendered>,
    ) -> Self {
        Self {
            spec,
            inputs,
            access,
            client: &access.connection.client,
            key,
            is_owned: false,
            record: None,
            live: None,
            retry: None,
            already_ran: None,
            never_sent: None,
            now: Timestamp::now(),
            rendered,
            difference: None,
        }
    }

    pub async fn decide(&mut self) -> Result<Step> {
        let mut learned = Learned::default();
        loop {
            let parsed =
                |rendered: &Rendered| Parsed { digest: rendered.digest.clone(), job_type: rendered.job.job_type() };
            learned.parsed = self.rendered.as_ref().map(parsed);
            let facts = Facts {
                spec: self.spec,
                inputs: &self.inputs.digest,
                revision: self.inputs.revision(),
                has_secrets: self.inputs.has_secrets(),
                is_owned: self.is_owned,
                record: self.record.as_ref(),
                live: self.live.as_ref(),
                retry: self.retry.is_some(),
                already_ran: self.already_ran.as_deref(),
                never_sent: self.record.as_ref().is_some_and(|record| Some(record.at) == self.never_sent),
                now: self.now.as_millisecond(),
                learned: learned.clone(),
            };
            match plan::plan(&facts) {
                Ok(step) => return Ok(step),
                Err(Need::Parse) => drop(self.rendered().await?),
                Err(Need::Comparison) => learned.differs = Some(!self.difference().await?.changes.is_empty()),
                Err(Need::Rollback) => learned.rollback = Some(self.find_rollback().await?),
                Err(Need::Quiet) => {
                    learned.is_quiet = Some(remove::busy(self.client, &self.key, self.now).await?.is_none())
                }
            }
        }
    }

    async fn rendered(&mut self) -> Result<&Rendered> {
        Ok(match &mut self.rendered {
            Some(rendered) => rendered,
            slot => slot.insert(render(&self.access.connection, self.inputs).await?),
        })
    }

    /// The record, if the inputs or the job parsed from them are still its own.
    fn current_record(&self) -> Option<&Record> {
        let parsed = self.rendered.as_ref().map(|rendered| &rendered.digest);
        self.record.as_ref().filter(|record| record.inputs == self.inputs.digest || Some(&record.job) == parsed)
    }

    /// The job to register. With `fresh` the random functions give new results.
    pub async fn wanted(&mut self, fresh: bool) -> Result<Job> {
        let (live, is_owned, policy) = (self.live.clone(), self.is_owned, self.spec.count_policy);
        let Rendered { job, steady, .. } = self.rendered().await?;
        let mut job = job.clone();
        if let Some(live) = live.filter(|live| is_owned || !live.is_stopped()) {
            if let Some(steady) = steady.as_ref().filter(|_| !fresh) {
                canonical::keep_random(&mut job.0, &steady.0, &live.0);
            }
            canonical::keep_counts(&mut job, &live, policy);
        }
        job.0["Namespace"] = json!(self.key.namespace);
        job.0["Stop"] = json!(self.spec.stopped);
        Ok(job)
    }

    pub async fn difference(&mut self) -> Result<PlanStatus> {
        if let Some(difference) = &self.difference {
            return Ok(difference.clone());
        }
        let mut job = self.comparable().await?;
        if let Some(live) = &self.live {
            canonical::match_stop(&mut job, live);
        }
        let difference = self.plan(&job).await?;
        Ok(self.difference.insert(difference).clone())
    }

    /// What registering the job would do, a start or a stop included.
    pub async fn full_plan(&mut self) -> Result<PlanStatus> {
        if self.live.as_ref().is_none_or(|live| live.is_stopped() == self.spec.stopped) {
            return self.difference().await;
        }
        let job = self.comparable().await?;
        self.plan(&job).await
    }

    pub async fn comparable(&mut self) -> Result<Job> {
        self.rendered().await?;
        // If the job is of another revision, the edit may be to the very expression that is random.
        self.wanted(self.is_owned && !self.may_be_live()).await
    }

    fn may_be_live(&self) -> bool {
        self.current_record().is_some_and(|record| record.may_be_live(self.live.as_ref().map_or(0, Job::spec_index)))
    }

    async fn plan(&self, job: &Job) -> Result<PlanStatus> {
        Ok(self.summarise(&self.ask_nomad(job).await?, job))
    }

    pub async fn ask_nomad(&self, job: &Job) -> Result<JobPlan> {
        // The plan would pass, and the register fail.
        let kind = |job: &Job| (job.scheduler().to_owned(), job.job_type());
        if let Some(live) =
            self.live.as_ref().filter(|live| kind(live) != kind(job) && (self.is_owned || live.is_stopped()))
        {
            let (from, to) = (live.job_type().name(), self.inputs.redact(&job.job_type().name(), None));
            let message = format!(
                "Nomad cannot change a job's type, here from {from} to {to}. Give the job a new ID, or purge the old one"
            );
            return Err(Reason::InvalidSpec.because(message));
        }
        let plan = self.client.plan_job(&self.key, job).await.map_err(|error| self.refusal(error))?;
        if plan.job_modify_index != self.live.as_ref().map_or(0, Job::spec_index) {
            return Err(Verdict::raced("The job in Nomad"));
        }
        Ok(plan)
    }

    pub fn summarise(&self, plan: &JobPlan, job: &Job) -> PlanStatus {
        let changes = match &self.live {
            Some(live) => compare::changes(&plan.diff, job, live),
            None => vec!["job: added".to_owned()],
        };
        let total = |count: fn(&Updates) -> u64| plan.annotations.groups.values().map(count).sum();
        PlanStatus {
            revision: self.current_record().map_or(self.inputs.revision(), |record| &record.revision).to_owned(),
            changes: self.inputs.redact_names(&changes, job),
            create: total(|updates| updates.place + updates.canary),
            destructive: total(|updates| updates.destructive_update),
            in_place: total(|updates| updates.in_place_update),
            stop: total(|updates| updates.stop),
        }
    }

    /// The verdict for an error from a call that carried the job.
    pub fn refusal(&self, error: nomad::Error) -> Verdict {
        let redact = |words: &str| self.inputs.redact(words, self.rendered.as_ref().map(|rendered| &rendered.job));
        match error {
            nomad::Error::Rejected(words) if words.contains("nonexistent namespace") => {
                let message =
                    format!("Nomad namespace {:?} does not exist; create it, or name another", self.key.namespace);
                Reason::InvalidSpec.because(message).with_backoff()
            }
            nomad::Error::Rejected(words) => {
                nomad::Error::Rejected(redact(&words.replace("1 error occurred:", "").replace("\t* ", ""))).into()
            }
            nomad::Error::Unanswered(words) => nomad::Error::Unanswered(redact(&words)).into(),
            nomad::Error::Raced => Verdict::raced("The job in Nomad"),
            other => other.into(),
        }
    }

    /// An automatic revert copies an old version whole, so it is the one version that was submitted
    /// before its predecessor. That outlasts the failed deployment, which Nomad collects.
    pub async fn find_rollback(&self) -> Result<Option<u64>> {
        let Some(record) = &self.record else { return Ok(None) };
        let versions = self.client.job_versions(&self.key).await?;
        let digest = |job: &Job| {
            canonical::live_digest(job, record.live.as_ref().map_or(self.spec.count_policy, |known| known.count_policy))
        };
        let is_ours = |job: &Job| match (&record.pending, &record.live) {
            _ if job.is_stopped() != record.stopped => false,
            (Some(pending), _) => pending.version == Some(job.version()),
            (None, known) => {
                known.as_ref().is_some_and(|known| job.version() >= known.version && digest(job) == known.digest)
            }
        };
        let after_ours = versions.iter().position(is_ours).and_then(|ours| versions.get(ours.checked_sub(1)?..=ours));
        let revert = after_ours.filter(|pair| pair[0].submit_time() < pair[1].submit_time());
        Ok(revert.map(|pair| {
            let original = versions.iter().rev().find(|job| job.submit_time() == pair[0].submit_time());
            original.unwrap_or(&pair[0]).version()
        }))
    }
}
