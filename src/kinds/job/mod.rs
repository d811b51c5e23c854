//! NomadJob. A reconcile goes: gather the inputs, observe Nomad, plan, act, report.

mod act;
mod api;
mod cache;
mod canonical;
mod checks;
mod compare;
mod comparison;
mod content;
mod counts;
mod earlier;
mod failures;
mod gather;
mod health;
mod import;
mod observe;
mod plan;
mod preview;
mod record;
mod refusal;
mod remove;
mod report;
mod restart;
mod runs;
mod runtime;
mod sources;
mod stand_in;
mod strip_defaults;

pub use self::api::{GroupStatus, JobStatus, Restart, RestartPhase};

use self::api::{JobSpec, NomadJob};
use self::cache::CachedOutcome;
use self::observe::JobReconciler;
use crate::api::{Outcome, Reason, Result};
use crate::controller::{Kind, ReconcileContext, Variables};
use crate::managed::{Commands, Referent};
use crate::workqueue::fingerprint;

pub struct JobKind;

#[derive(Default)]
pub struct Memory {
    cache: Option<CachedOutcome>,
    /// The time of an intent whose write to the job was certainly never sent.
    never_sent: Option<i64>,
    refused: Option<Box<act::Refused>>,
    checks: checks::Followed,
    /// The index of an event that the reads did not show, and how often they have been repeated for it.
    unseen: (u64, u8),
    /// Of the inputs that the cached outcome is for.
    variables: Variables,
    /// Of the inputs whose variables have been checked for missing quotes.
    advised: u64,
}

impl Kind for JobKind {
    const NAME: &'static str = crate::api::JOB_KIND;
    type Resource = NomadJob;
    type Status = JobStatus;
    type Memory = Memory;

    async fn reconcile(cx: &mut ReconcileContext, status: &mut JobStatus, memory: &mut Memory) -> Result<Outcome> {
        let outcome = reconcile(cx, status, memory).await;
        // It rests on the status alone, so it also stands while Nomad does not answer.
        status.failed_run().inspect(|message| cx.raise(Reason::LastRunFailed, message));
        outcome
    }

    async fn clean_up(cx: &mut ReconcileContext, status: &mut JobStatus) -> Result<()> {
        remove::clean_up(cx, status).await
    }
}

pub const COMMANDS: Commands = Commands {
    names: &["job", "jobs"],
    is_imported_by_default: |_| true,
    plan: |request| Box::pin(preview::preview(request)),
    plan_removal: |request| Box::pin(preview::removal(request)),
    import: |access, selection| Box::pin(import::import(access, selection)),
};

pub fn references() -> Vec<(Referent, String)> {
    vec![(Referent::Image, "spec/variables/image".to_owned())]
}

async fn reconcile(cx: &mut ReconcileContext, status: &mut JobStatus, memory: &mut Memory) -> Result<Outcome> {
    status.ignore_first_restart(cx);
    let spec: JobSpec = cx.object.spec()?;
    spec.timeout()?;
    spec.check_interval()?;
    let gathered = gather::gather(cx, &spec).await?;
    let connected = cx.connect().await?;
    // Otherwise the feed's first list would wake every job a second time.
    let _ = connected.feeds.jobs().mirror.health().await;
    let cache = memory.cache.as_ref().filter(|_| memory.checks.are_unchanged(&cx.watch));
    if let Some(outcome) = cache.and_then(|cache| cache.recall(cx, &connected, status)) {
        cx.variables = memory.variables.clone();
        return Ok(outcome);
    }
    memory.cache = None;
    let inputs = spec.inputs(&gathered)?;
    cx.variables = inputs.variable_values().map(|(name, value)| (fingerprint(name), fingerprint(value))).collect();
    memory.variables = cx.variables.clone();
    if std::mem::replace(&mut memory.advised, fingerprint(&inputs.digest)) != memory.advised {
        inputs.quoting_advice().inspect(|advice| cx.warn("UnquotedVariable", advice));
        if let Some(secret) = cx.token_sources.first() {
            let note = format!(
                "Secret {secret} is kept by a NomadACLToken, so each rotation is a new revision, which restarts or re-runs \
                 this job. Give the job a policy with jobACL instead"
            );
            cx.warn("RotatingInput", &note);
        }
    }
    Box::pin(async {
        let mut reconciler = JobReconciler::observe(cx, status, memory, &spec, &inputs, &connected).await?;
        reconciler.accept_restart().await?;
        let outcome = match reconciler.act().await {
            Ok(outcome) => reconciler.follow_restart(outcome).await?,
            Err(mut held) => {
                if held.reason == Reason::DependencyNotReady {
                    held = reconciler.follow_restart(held).await?;
                }
                reconciler.expect_in_feeds();
                return Err(reconciler.reread_if_unseen(held));
            }
        };
        if outcome.is_ready() {
            reconciler.retire_earlier_jobs().await?;
        }
        Ok(reconciler.conclude(outcome))
    })
    .await
}
