//! Keeps in the status what Nomad forgets: the troubles that still stand, and the last failure.

use super::api::{Ending, Failure, JobStatus, Trouble, TroubleKind};
use super::health::{self, Runtime};
use super::observe::JobReconciler;
use super::record::Record;
use crate::api::Result;

/// One is enough to keep a job from being Ready. The others only add their causes.
const TROUBLES_KEPT: usize = 8;

impl JobStatus {
    pub fn troubles(&self) -> &[Trouble] {
        self.applied.as_ref().map_or(&[], |applied| &applied.troubles)
    }

    /// `troubles` has the worst first.
    pub fn remember(&mut self, mut troubles: Vec<Trouble>) {
        let failures = troubles.iter().filter(|trouble| trouble.kind != TroubleKind::Waiting);
        if let Some(newest) = failures.map(|trouble| &trouble.failure).max_by_key(|failure| &failure.time) {
            self.note_failure(newest.clone());
        }
        troubles.truncate(TROUBLES_KEPT);
        if let Some(applied) = &mut self.applied {
            applied.troubles = troubles;
        }
    }

    pub fn note_failure(&mut self, failure: Failure) {
        if self.last_failure.as_ref().is_none_or(|last| last.revision != failure.revision || last.time <= failure.time)
        {
            self.last_failure = Some(failure);
        }
    }
}

impl JobReconciler<'_> {
    /// A failure that no allocation explains, such as a deployment that someone failed by hand.
    pub fn plain_failure(&self, revision: &str, cause: &str) -> Failure {
        Failure {
            time: format!("{:.0}", self.job.now),
            revision: revision.to_owned(),
            nomad_namespace: Some(self.job.key.namespace.clone()),
            cause: cause.to_owned(),
            ..Failure::default()
        }
    }

    /// Nomad rolls back at once, so the operator may never have seen the deployment as failed. Its
    /// allocations are still there to say why.
    pub async fn explain_rollback(&mut self, record: &mut Record) -> Result<()> {
        if record.ending() != Some(Ending::RolledBack)
            || self.job.record.as_ref().is_none_or(|known| known.conclusion.is_some())
        {
            return Ok(());
        }
        let (Some(rollback), Some(conclusion)) = (self.job.find_rollback().await?, &mut record.conclusion) else {
            return Ok(());
        };
        let allocations = self.job.client.job_allocations(&self.job.key).await?;
        let runtime = Runtime { allocations, checks: self.memory.checks.read(&self.cx.watch).0, ..Runtime::default() };
        let trouble = self.judge(&rollback.failed, &runtime, &record.revision, health::rollout_trouble);
        let failure =
            trouble.map_or_else(|| self.plain_failure(&record.revision, "its deployment failed"), |it| it.failure);
        *conclusion = Ending::RolledBack.because(conclusion.message.clone() + &failure.clause());
        record.failure = Some(Box::new(failure));
        Ok(())
    }
}
