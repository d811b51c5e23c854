//! SchedulerConfig.

mod api;
pub mod commands;
mod servers;
mod settings;
mod sync;

use std::time::Duration;

use self::api::{SchedulerConfig, SchedulerSpec, SchedulerStatus, WorkersSpec};
use self::servers::Servers;
use self::settings::{SchedulerClaim, Settings, claim_key};
use crate::api::common::RestorePolicy;
use crate::api::outcome::{Outcome, Reason, Result};
use crate::connection::Access;
use crate::connection::claim::{Claim, Standing};
use crate::controller::{Kind, ReconcileContext};

/// Neither the configuration nor the workers can be waited on, so they are polled.
const POLL: Duration = Duration::from_secs(3);
const WHAT: &str = "this region's scheduler configuration";

pub struct SchedulerKind;

impl Kind for SchedulerKind {
    const NAME: &'static str = "SchedulerConfig";
    type Resource = SchedulerConfig;
    type Status = SchedulerStatus;
    type Memory = ();

    async fn reconcile(cx: &mut ReconcileContext, status: &mut SchedulerStatus, _: &mut ()) -> Result<Outcome> {
        status.plan = None;
        let spec: SchedulerSpec = cx.object.spec()?;
        let (access, mut claim) = observe(cx).await?;
        let me = cx.holder();
        let predecessor = spec.take_over_from.as_ref().map(|from| cx.predecessor(from));
        let is_owned = claim.content.ownership.standing(&me, predecessor.as_deref(), WHAT)? != Standing::Unowned;
        // An orphan's history is for its named successor. Anyone else restores what it finds itself.
        let mut next =
            if is_owned || predecessor.is_some() { claim.content.clone() } else { SchedulerClaim::default() };
        next.ownership.take(&me);

        let settings = Settings::of(&spec);
        let revision = settings.revision();
        let gate = cx.gate(!is_owned || next.settings != settings).await;
        match &gate {
            Ok(()) => (next.stamp, next.settings) = (settings.stamp(cx.retry_token()), settings),
            Err(waiting) if !is_owned => return Err(waiting.clone()),
            // Meanwhile the last revision is kept up, from what the claim remembers of it.
            Err(_) => {}
        }
        let outcome = sync::sync(cx, status, &access, &mut claim, next).await;
        if claim.content.settings == Settings::of(&spec) && claim.content.ownership.is_held_by(&me) {
            status.common.revision = Some(revision);
        }
        Ok(gate.and(outcome).unwrap_or_else(|outcome| outcome).recheck_within(POLL))
    }

    async fn clean_up(cx: &mut ReconcileContext, _: &mut SchedulerStatus) -> Result<()> {
        let spec: SchedulerSpec = cx.object.spec()?;
        let released = release(cx, &spec).await;
        if spec.deletion_policy == RestorePolicy::Orphan { cx.orphan_regardless(released) } else { released }
    }
}

async fn observe(cx: &ReconcileContext) -> Result<(Access, Claim<SchedulerClaim>)> {
    let access = cx.connect().await?;
    let claim = cx.read_claim(&access, claim_key(), |it: &SchedulerClaim, me| it.ownership.knows(me)).await?;
    Ok((access, claim))
}

async fn release(cx: &mut ReconcileContext, spec: &SchedulerSpec) -> Result<()> {
    let (access, mut claim) = observe(cx).await?;
    let (client, mut left) = (&access.connection.client, claim.content.clone());
    if !left.ownership.is_held_by(&cx.holder()) {
        return Ok(());
    }
    if spec.deletion_policy == RestorePolicy::Orphan {
        left.ownership.holder = None;
        return if cx.common.dry_run { Ok(()) } else { claim.write(client, left).await };
    }
    cx.require_writable("putting the old settings back")?;
    cx.require_no_successor(WHAT, |_| true)?;

    // Each part leaves the claim once it is restored, so that a wait for a server restores nothing twice.
    let mut config = client.scheduler_configuration().await?;
    if !settings::merge(&mut config, &std::mem::take(&mut left.found)).is_empty() {
        client.set_scheduler_configuration(&config).await?;
    }
    claim.write(client, left.clone()).await?;
    if let Some(managed) = left.settings.workers.clone().filter(|_| !left.servers.is_empty()) {
        let addresses = spec.workers.as_ref().map_or(&managed.servers, |workers| &workers.servers).clone();
        let mut servers = Servers::read(&access, &WorkersSpec { servers: addresses, ..managed.clone() }).await?;
        for server in &mut servers.found {
            let Some(record) = left.servers.get_mut(&server.name) else { continue };
            let wanted =
                managed.restoring(&record.found).applied_to(record.pending.as_ref().unwrap_or(&server.workers));
            record.pending = Some(wanted.clone());
            claim.write(client, left.clone()).await?;
            server.set(&wanted).await?;
            left.servers.remove(&server.name);
        }
        claim.write(client, left.clone()).await?;
        // One that is down will start from its config file anyway.
        if let Some(trouble) =
            servers.trouble().filter(|_| servers.alive.iter().any(|name| left.servers.contains_key(name)))
        {
            return Err(Reason::Deleting
                .because(format!("{}. deletionPolicy: Orphan ends the wait", trouble.message))
                .recheck_in(POLL));
        }
    }
    cx.acted("Restored", "Put back the settings that were found before the first write");
    claim.write(client, SchedulerClaim::default()).await
}
