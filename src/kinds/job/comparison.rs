//! One job's inputs against what Nomad has: the planner's facts, and the comparison. It only reads,
//! so the controller and the commands share it.

use std::sync::OnceLock;

use k8s_openapi::jiff::Timestamp;
use serde_json::json;

use super::api::{JobSpec, PlanStatus};
use super::compare::{self, Change, normal};
use super::counts::Counts;
use super::plan::{self, Difference, Facts, Learned, Need, Parsed, Step};
use super::record::{Live, Record};
use super::{canonical, remove, stand_in};
use crate::api::{Outcome, Reason, Result};
use crate::connection::Access;
use crate::jobspec::{Inputs, Rendered, render};
use crate::nomad::Client;
use crate::nomad::jobs::{Job, JobKey};
use crate::nomad::plan::{JobPlan, Updates};

pub struct JobComparison<'a> {
    pub spec: &'a JobSpec,
    pub inputs: &'a Inputs,
    pub access: &'a Access,
    pub client: &'a Client,
    pub key: JobKey,
    pub is_owned: bool,
    pub may_repair: bool,
    /// The claim's record, corrected by the status.
    pub record: Option<Record>,
    pub live: Option<Job>,
    /// The digest of a retry token that has not been used.
    pub retry: Option<String>,
    pub already_ran: Option<String>,
    /// The time of an intent whose write to the job was certainly never sent.
    pub never_sent: Option<i64>,
    /// The status says that the first release dropped this revision's edit.
    pub was_unsent: bool,
    /// For a job that Nomad no longer has.
    pub counts: Counts,
    pub now: Timestamp,
    pub rendered: Option<Rendered>,
    parsed: OnceLock<Parsed>,
    /// The inputs and the parsed job have changed, and give the record's job all the same.
    is_same_job: bool,
    /// The wanted job against the live one, leaving aside whether either is stopped.
    difference: Option<(PlanStatus, Difference)>,
}

/// Nomad's automatic revert of one of our versions.
pub struct Rollback {
    pub failed: Job,
    /// The version that it copied.
    pub to: u64,
}

/// A job that runs must not stall because an upgraded Nomad would no longer take its jobspec.
fn unless_refused<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(outcome) if matches!(outcome.reason, Reason::InvalidSpec | Reason::PermissionDenied) => Ok(None),
        other => other.map(Some),
    }
}

impl<'a> JobComparison<'a> {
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
            may_repair: spec.common.drift_policy.repairs(),
            record: None,
            live: None,
            retry: None,
            already_ran: None,
            never_sent: None,
            was_unsent: false,
            counts: Counts::default(),
            now: Timestamp::now(),
            rendered,
            parsed: OnceLock::new(),
            is_same_job: false,
            difference: None,
        }
    }

    pub async fn decide(&mut self) -> Result<Step> {
        self.learn_normal_form().await?;
        let mut learned = Learned::default();
        loop {
            learned.parsed = learned.parsed.take().or_else(|| self.parsed().cloned());
            let facts = Facts {
                spec: self.spec,
                inputs: &self.inputs.digest,
                revision: self.inputs.revision(),
                earlier_inputs: self.inputs.earlier_digest.as_deref(),
                has_secrets: self.inputs.has_secrets(),
                is_owned: self.is_owned,
                may_repair: self.may_repair,
                record: self.record.as_ref(),
                live: self.live.as_ref(),
                retry: self.retry.is_some(),
                already_ran: self.already_ran.as_deref(),
                never_sent: self.record.as_ref().is_some_and(|record| Some(record.at) == self.never_sent),
                was_unsent: self.was_unsent,
                now: self.now.as_millisecond(),
                learned: learned.clone(),
            };
            match plan::plan(&facts) {
                Ok(step) => return Ok(step),
                Err(Need::Parse) => drop(self.rendered().await?),
                Err(Need::Comparison) => learned.differs = Some(self.compare().await?.1),
                Err(Need::Audit) => learned.audit = Some(unless_refused(self.compare().await)?.map(|it| it.1)),
                Err(Need::Placement) => {
                    let placement = self.placement().await?;
                    let same = self.record.as_ref().filter(|record| record.placement == placement);
                    learned.is_placed_alike = Some(same.is_some());
                    self.is_same_job = same.is_some();
                }
                Err(Need::Rollback) => learned.rollback = Some(self.find_rollback().await?.map(|it| it.to)),
                Err(Need::Quiet) => {
                    learned.is_quiet = Some(remove::busy(self.client, &self.key, self.now).await?.is_none())
                }
            }
        }
    }

    fn parsed(&self) -> Option<&Parsed> {
        let Rendered { job, steady, .. } = self.rendered.as_ref()?;
        let job = steady.as_ref().unwrap_or(job);
        let digests =
            || Parsed { digest: canonical::parsed_digest(job), normal: normal::digest(job), job_type: job.job_type() };
        Some(self.parsed.get_or_init(digests))
    }

    async fn placement(&mut self) -> Result<String> {
        let job = self.wanted(false).await?;
        Ok(normal::placement(self.live.as_ref(), Some(&self.ask_nomad(&job).await?.diff)))
    }

    /// Completes a record of the first release, while the inputs that it was made from are at hand.
    async fn learn_normal_form(&mut self) -> Result<()> {
        if self.record.as_ref().is_some_and(|record| record.normal.is_empty() && record.inputs == self.inputs.digest)
            && let Some(placement) = unless_refused(self.placement().await)?
            && let (Some(parsed), Some(record)) = (self.parsed().cloned(), &mut self.record)
        {
            (record.normal, record.placement) = (parsed.normal, placement);
        }
        Ok(())
    }

    async fn rendered(&mut self) -> Result<&Rendered> {
        Ok(match &mut self.rendered {
            Some(rendered) => rendered,
            slot => slot.insert(render(&self.access.connection, self.inputs).await?),
        })
    }

    pub fn revision(&self) -> &str {
        self.current_record().map_or(self.inputs.revision(), |record| &record.revision)
    }

    pub fn is_new_revision(&self) -> bool {
        self.current_record().is_none()
    }

    /// The record, if the inputs or the job parsed from them are still its own.
    fn current_record(&self) -> Option<&Record> {
        let parsed = self.parsed().map(|parsed| &parsed.digest);
        self.record
            .as_ref()
            .filter(|record| self.is_same_job || record.inputs == self.inputs.digest || Some(&record.job) == parsed)
    }

    /// The job in Nomad, unless it is a stopped one of an earlier owner. A claim is written before the
    /// create is, so the claim alone does not make that job ours.
    pub fn present(&self) -> Option<&Job> {
        let has_held =
            |live| self.is_owned && self.record.as_ref().is_some_and(|it| it.live.is_some() || it.owns(live));
        self.live.as_ref().filter(|live| !live.is_stopped() || has_held(live))
    }

    /// The job to register. With `fresh` the random functions give new results.
    pub async fn wanted(&mut self, fresh: bool) -> Result<Job> {
        let (live, policy) = (self.present().cloned(), self.spec.count_policy);
        let counts = if self.is_owned { self.counts.clone() } else { Counts::default() };
        let Rendered { job, steady, .. } = self.rendered().await?;
        let mut job = job.clone();
        match live {
            Some(live) => {
                if let Some(steady) = steady.as_ref().filter(|_| !fresh) {
                    canonical::keep_random(&mut job.0, &steady.0, &live.0);
                }
                canonical::keep_counts(&mut job, |group| live.count(group), policy);
            }
            None => canonical::keep_counts(&mut job, |group| counts.get(group), policy),
        }
        job.0["Namespace"] = json!(self.key.namespace);
        job.0["Stop"] = json!(self.spec.stopped);
        Ok(job)
    }

    pub async fn difference(&mut self) -> Result<PlanStatus> {
        Ok(self.compare().await?.0)
    }

    async fn compare(&mut self) -> Result<(PlanStatus, Difference)> {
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
        Ok(self.plan(&job).await?.0)
    }

    pub async fn comparable(&mut self) -> Result<Job> {
        self.rendered().await?;
        // If the job is of another revision, the edit may be to the very expression that is random.
        self.wanted(self.is_owned && !self.may_be_live()).await
    }

    fn may_be_live(&self) -> bool {
        self.current_record().is_some_and(|record| record.may_be_live(self.live.as_ref().map_or(0, Job::spec_index)))
    }

    async fn plan(&self, job: &Job) -> Result<(PlanStatus, Difference)> {
        let plan = self.ask_nomad(job).await?;
        let changes = self.changes(&plan, job);
        let difference = match &changes[..] {
            [] => Difference::None,
            some if some.iter().any(|change| change.is_certain) => Difference::Certain,
            _ => Difference::Doubtful,
        };
        // The running job may have keys from a Secret that has since been changed or dropped.
        let source = if changes.iter().any(|it| it.field.key.is_some()) { self.source_before().await? } else { None };
        let names: Vec<String> = changes.iter().map(Change::to_string).collect();
        let names = self.inputs.redact_names(&names, job, self.live.as_ref().zip(source.as_deref()));
        Ok((self.summarise(&plan, names), difference))
    }

    pub fn changes(&self, plan: &JobPlan, job: &Job) -> Vec<Change> {
        let Some(live) = &self.live else { return compare::whole(&[], true) };
        let mut changes = compare::changes(job, live, Some(&plan.diff));
        changes.splice(..0, (job.is_stopped() != live.is_stopped()).then(Change::stop));
        changes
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
        let plan = Box::pin(stand_in::plan(self.client, &self.key, job, self.live.as_ref())).await;
        let plan = plan.map_err(|error| self.refusal(error))?;
        if plan.job_modify_index != self.live.as_ref().map_or(0, Job::spec_index) {
            return Err(Outcome::raced("The job in Nomad"));
        }
        Ok(plan)
    }

    pub fn summarise(&self, plan: &JobPlan, changes: Vec<String>) -> PlanStatus {
        let total = |count: fn(&Updates) -> u64| plan.annotations.groups.values().map(count).sum();
        PlanStatus {
            revision: self.revision().to_owned(),
            changes,
            create: total(|updates| updates.place + updates.canary),
            destructive: total(|updates| updates.destructive_update),
            in_place: total(|updates| updates.in_place_update),
            stop: total(|updates| updates.stop),
        }
    }

    /// The public source of the running job, if that job may hold values from Secrets.
    pub async fn source_before(&self) -> Result<Option<String>> {
        let Some(record) = &self.record else { return Ok(self.inputs.has_secrets().then(String::new)) };
        if record.is_public && record.conclusion.is_none() && record.pending.is_none() && !self.inputs.has_secrets() {
            return Ok(None);
        }
        let stored = match record.live.as_ref().filter(|known| known.is_submitted) {
            Some(known) => self.client.job_submission(&self.key, known.version).await?.unwrap_or_default(),
            None => Default::default(),
        };
        Ok(Some(stored.source + "\n" + &stored.variables))
    }

    /// An automatic revert copies an old version whole, so it is the one version that was submitted
    /// before its predecessor. That outlasts the failed deployment, which Nomad collects.
    pub async fn find_rollback(&self) -> Result<Option<Rollback>> {
        let Some(record) = &self.record else { return Ok(None) };
        let mut versions = self.client.job_versions(&self.key).await?;
        let newest = |is_same: fn(&Live, &Job) -> bool| {
            versions.iter().position(|job| match (&record.pending, &record.live) {
                _ if job.is_stopped() != record.stopped => false,
                (Some(pending), _) => pending.version == Some(job.version()),
                (None, known) => known.as_ref().is_some_and(|it| job.version() >= it.version && is_same(it, job)),
            })
        };
        let Some(ours) = newest(Live::is).or_else(|| newest(Live::resembles)) else { return Ok(None) };
        let next = ours.checked_sub(1).map(|next| &versions[next]);
        let Some(revert) = next.filter(|next| next.submit_time() < versions[ours].submit_time()) else {
            return Ok(None);
        };
        let original = versions.iter().rev().find(|job| job.submit_time() == revert.submit_time());
        let to = original.unwrap_or(revert).version();
        Ok(Some(Rollback { failed: versions.swap_remove(ours), to }))
    }
}
