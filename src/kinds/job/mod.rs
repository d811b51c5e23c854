//! NomadJob. A pass goes: gather the inputs, observe Nomad, plan, act, report.

mod act;
mod api;
mod canonical;
mod case;
mod checks;
mod compare;
mod counts;
mod failures;
mod health;
pub mod import;
mod jobspec;
mod memo;
mod observe;
mod plan;
pub mod preview;
mod record;
mod refusal;
mod remove;
mod report;
mod runs;
mod runtime;
mod tidy;

pub use self::jobspec::{variables, wrap};
pub use self::record::SORT as CLAIM_SORT;

use self::api::{JobSpec, JobStatus, NomadJob};
use self::jobspec::Inputs;
use self::memo::Memo;
use self::observe::Session;
use crate::api::verdict::{Reason, Result, Verdict};
use crate::controller::{Kind, Pass};

pub struct JobKind;

#[derive(Default)]
pub struct Memory {
    memo: Option<Memo>,
    /// The time of an intent whose write to the job was certainly never sent.
    never_sent: Option<i64>,
    refused: Option<Box<act::Refused>>,
    checks: checks::Followed,
}

impl Kind for JobKind {
    const NAME: &'static str = "NomadJob";
    type Resource = NomadJob;
    type Status = JobStatus;
    type Memory = Memory;

    async fn reconcile(pass: &mut Pass, status: &mut JobStatus, memory: &mut Memory) -> Result<Verdict> {
        let verdict = reconcile(pass, status, memory).await;
        // It rests on the status alone, so it also stands while Nomad does not answer.
        status.failed_run().inspect(|message| pass.raise(Reason::LastRunFailed, message));
        verdict
    }

    async fn clean_up(pass: &mut Pass, status: &mut JobStatus) -> Result<()> {
        remove::clean_up(pass, status).await
    }
}

async fn reconcile(pass: &mut Pass, status: &mut JobStatus, memory: &mut Memory) -> Result<Verdict> {
    status.plan = None;
    let spec: JobSpec = pass.object.spec()?;
    spec.timeout()?;
    spec.check_interval()?;
    let gathered = jobspec::gather(pass, &spec).await?;
    let access = pass.connect().await?;
    // Otherwise the feed's first list would wake every job a second time.
    let _ = access.connection.jobs().mirror.health().await;
    let memo = memory.memo.as_ref().filter(|_| memory.checks.are_unchanged(&pass.watch));
    if let Some(verdict) = memo.and_then(|memo| memo.recall(pass, &access, status)) {
        return Ok(verdict);
    }
    memory.memo = None;
    let inputs = Inputs::new(&spec, &gathered)?;
    Box::pin(async {
        let mut session = Session::observe(pass, status, memory, &spec, &inputs, &access).await?;
        let verdict = session.act().await?;
        if verdict.is_ready() {
            session.retire_earlier_jobs().await?;
        }
        Ok(session.conclude(verdict))
    })
    .await
}
