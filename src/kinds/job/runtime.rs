//! Reads what the scheduler and the clients have made of a job, for `health` to judge.

use std::sync::LazyLock;

use k8s_openapi::jiff::Timestamp;

use super::compare::implied;
use super::health::{self, Health, Runtime, Subject};
use super::observe::JobReconciler;
use super::record::Record;
use crate::api::{Outcome, Reason, Result};
use crate::nomad;
use crate::nomad::jobs::{Job, JobType, name_of};
use crate::nomad::runtime::{Deployment, Evaluation};

impl JobReconciler<'_> {
    pub async fn assess(&mut self, live: &Job, record: &Record, is_new_job: bool) -> Result<(Health, Runtime)> {
        let mut runtime = self.read_runtime(live, is_new_job).await?;
        let interval = self.job.spec.check_interval()?.filter(|_| !record.runs_once && !self.job.spec.stopped);
        let (checks, watch) = (&mut self.memory.checks, &self.cx.watch);
        checks.follow(watch, &self.connected.feeds, live, &runtime.allocations, self.status, interval);
        (runtime.checks, runtime.awaited) = checks.read(watch);

        let run_versions = self.run_versions(record, live);
        let assess = |subject: &Subject| health::assess(&Subject { run_versions: run_versions.clone(), ..*subject });
        let mut health = self.judge(live, &runtime, &record.revision, assess);
        let depends_on_nodes =
            matches!(health.outcome.reason, Reason::Healthy | Reason::Degraded | Reason::PlacementBlocked)
                || runtime.allocations.is_empty()
                || !self.status.troubles().is_empty();
        if live.job_type() == JobType::System
            && self.feed.is_followed
            && !self.job.spec.stopped
            && !is_new_job
            && depends_on_nodes
        {
            self.read_nodes(live, &mut runtime).await?;
            health = self.judge(live, &runtime, &record.revision, assess);
            let is_short = matches!(health.outcome.reason, Reason::Degraded | Reason::PlacementBlocked);
            if is_short && health.troubles.is_empty() && self.has_been_evaluated_since(live, &runtime).await? {
                // The allocations and the plan may be from either side of a placement.
                return Err(Outcome::raced("The job in Nomad"));
            }
        }
        Ok((health, runtime))
    }

    /// Goes on following the revision that runs while the next one is held back, and adds its trouble to `held`.
    pub async fn follow_held(&mut self, mut held: Outcome) -> Result<Outcome> {
        let is_running = |record: &Record| !record.runs_once && record.pending.is_none() && record.conclusion.is_none();
        let record = self.job.record.clone().filter(|record| self.job.is_owned && is_running(record));
        let Some((record, live)) = record.zip(self.job.live.clone().filter(|live| !live.is_stopped())) else {
            return Ok(held);
        };
        let (health, _) = self.assess(&live, &record, false).await?;
        if health.outcome.reason == Reason::Degraded {
            if self.status.troubles().is_empty() && !health.troubles.is_empty() {
                self.cx.warn("Degraded", &health.outcome.message);
            }
            held.message += &format!(". What runs meanwhile is Degraded: {}", health.outcome.message);
        }
        self.status.groups = health.groups;
        self.status.remember(health.troubles);
        Ok(held)
    }

    /// Calls one of the functions of `health`.
    pub fn judge<T>(&self, job: &Job, runtime: &Runtime, revision: &str, judge: impl Fn(&Subject) -> T) -> T {
        let public = LazyLock::new(|| self.job.inputs.public_words(job));
        judge(&Subject {
            job,
            runtime,
            revision,
            was_ready: self.status.applied.as_ref().is_some_and(|applied| applied.unready_since.is_none()),
            run_versions: job.version()..=job.version(),
            now: Timestamp::now(),
            remembered: self.status.troubles(),
            is_public: &|name| public.cover(name),
            redact: &|text| self.job.inputs.redact(text, Some(job)),
        })
    }

    /// From now on a change to the job's allocations, evaluations or runs wakes the resource.
    pub fn follow_activity(&mut self) {
        self.cx.watch.on(self.connected.feeds.jobs().mirror.activity_topic(&self.job.key));
        self.feed.is_followed = true;
    }

    async fn read_runtime(&mut self, live: &Job, is_new_job: bool) -> Result<Runtime> {
        let job_type = live.job_type();
        let is_idle = live.groups().iter().all(|group| group["Count"] == 0) && !job_type.runs_once();
        if matches!(job_type, JobType::Periodic | JobType::Parameterized) || is_idle && is_new_job {
            return Ok(Runtime::default());
        }
        if is_idle {
            // Only a write to the job can give it an allocation, so there is nothing to follow.
            let allocations = self.job.client.job_allocations(&self.job.key).await?;
            if !allocations.iter().any(|allocation| allocation.is_active()) {
                return Ok(Runtime::default());
            }
        }
        self.follow_activity();
        let mut evaluations = self.job.client.job_evaluations(&self.job.key).await?;
        let evaluated = evaluations.iter().map(|it| it.modify_index).max();
        evaluations.retain(|evaluation| evaluation.create_index >= live.create_index());
        let mut allocations = self.job.client.job_allocations(&self.job.key).await?;
        let deployment =
            if job_type.runs_once() { None } else { self.job.client.job_deployment(&self.job.key).await? };
        if deployment
            .as_ref()
            .is_some_and(|it| it.job_create_index >= live.create_index() && it.job_version > live.version())
        {
            // Ours may have failed since the job was read, and its allocations would not show that.
            return Err(Outcome::raced("The job in Nomad"));
        }
        let indexes = allocations.iter().map(|it| it.modify_index).chain(deployment.iter().map(|it| it.modify_index));
        self.feed.read_through = indexes.chain(evaluated).chain([live.modify_index()]).max();
        let is_current =
            |it: &Deployment| (it.job_version, it.job_create_index) == (live.version(), live.create_index());
        let deployment = deployment.filter(is_current);
        if deployment.as_ref().is_some_and(Deployment::has_failed) {
            // The allocation that failed it may have done so since they were read, and the cause is stored only once.
            allocations = self.job.client.job_allocations(&self.job.key).await?;
        }
        Ok(Runtime { evaluations, allocations, deployment, ..Runtime::default() })
    }

    /// A system job's allocations cannot show a node on which it has none, whether that failed before
    /// the operator looked or since. A plan of the job as it is shows them all.
    async fn read_nodes(&self, live: &Job, runtime: &mut Runtime) -> Result<()> {
        // Before the plan and after it, because the plan leaves out a node that goes or returns meanwhile.
        runtime.down_nodes.extend(self.down_nodes().await?);
        let mut job = live.clone();
        implied::remove_repeats(&mut job);
        runtime.unplaced = match self.job.client.plan_job(&self.job.key, &job).await {
            Ok(plan) => {
                Some(live.groups().iter().map(name_of).map(|it| (it.to_owned(), plan.nodes_lacking(it))).collect())
            }
            // An upgraded Nomad may refuse a job that it runs.
            Err(nomad::Error::Rejected(_) | nomad::Error::Denied(_)) => None,
            Err(error) => return Err(self.job.refusal(error)),
        };
        runtime.down_nodes.extend(self.down_nodes().await?);
        Ok(())
    }

    async fn has_been_evaluated_since(&self, live: &Job, runtime: &Runtime) -> Result<bool> {
        let last = |evaluations: &[Evaluation]| {
            evaluations.iter().filter(|it| it.create_index >= live.create_index()).map(|it| it.modify_index).max()
        };
        Ok(last(&self.job.client.job_evaluations(&self.job.key).await?) > last(&runtime.evaluations))
    }

    /// They matter only to a job that has been in trouble on one.
    async fn down_nodes(&self) -> Result<Vec<String>> {
        if self.status.troubles().is_empty() {
            return Ok(Vec::new());
        }
        match self.job.client.nodes(Some(r#"Status != "ready""#), None).await {
            Err(nomad::Error::Denied(_)) => Ok(Vec::new()),
            listed => Ok(listed?.items.into_iter().map(|node| node.id).collect()),
        }
    }
}
