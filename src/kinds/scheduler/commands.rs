//! `plan` and `import` for SchedulerConfig.

use serde_json::json;

use super::api::SchedulerSpec;
use super::servers::Servers;
use super::settings::{self, SchedulerClaim, Settings, claim_key};
use super::{SchedulerKind, WHAT};
use crate::api::common::DriftPolicy;
use crate::api::outcome::Result;
use crate::connection::Access;
use crate::connection::claim::{Claim, Standing};
use crate::controller::Kind;
use crate::managed::commands::Imported;
use crate::managed::preview::{Action, Change, Preview, Request, Side};
use crate::manifest::Manifest;

pub async fn preview(request: &Request<'_>) -> Result<Preview> {
    let (spec, client) = (request.spec::<SchedulerSpec>()?, &request.access.connection.client);
    let claim = Claim::<SchedulerClaim>::read(client, claim_key()).await?.content;
    let me = request.holder_among(claim.ownership.holder.clone(), spec.take_over_from.as_ref());
    let is_owned = claim.ownership.standing(&me, None, WHAT)? != Standing::Unowned;

    let (wanted, before) = (Settings::of(&spec), client.scheduler_configuration().await?);
    let mut preview = Preview::of(WHAT.to_owned());
    for path in settings::merge(&mut before.clone(), &wanted.fields) {
        let (old, new) = (Side::of(settings::read(&before, &path)), Side::of(&wanted.fields[&path]));
        preview.changes.push(Change::field(Vec::new(), path, old, new));
    }
    if let Some(workers) = &wanted.workers {
        let servers = Servers::read(request.access, workers).await?;
        preview.notes.extend(servers.trouble().map(|outcome| outcome.message));
        for server in servers.found.iter().filter(|server| workers.applied_to(&server.workers) != server.workers) {
            let after = workers.applied_to(&server.workers);
            server.require_safe(&after).await?;
            let (old, new) = (Side::of(&json!(server.workers)), Side::of(&json!(after)));
            preview.changes.push(Change::field(
                vec![format!("server {}", server.name)],
                "workers".to_owned(),
                old,
                new,
            ));
        }
    }
    let is_drift = is_owned && claim.applied == wanted.stamp(request.retry());
    if preview.changes.is_empty() {
        preview.adopts = !is_owned;
    } else if is_drift && spec.common.drift_policy == DriftPolicy::Warn {
        preview.tolerate_drift();
    } else {
        preview.action = Action::Update;
    }
    Ok(preview)
}

/// Leaves out the two switches that are for incidents, which the operator would turn back off.
pub async fn import(access: &Access) -> Result<Imported> {
    let client = &access.connection.client;
    if Claim::<SchedulerClaim>::read(client, claim_key()).await?.content.ownership.holder.is_some() {
        return Ok(Imported { owned: 1, ..Imported::default() });
    }
    let config = client.scheduler_configuration().await?;
    let preempts = |name: &str| config["PreemptionConfig"][format!("{name}SchedulerEnabled")].clone();
    let spec = json!({
        "schedulerAlgorithm": config["SchedulerAlgorithm"],
        "memoryOversubscriptionEnabled": config["MemoryOversubscriptionEnabled"],
        "preemption": {"system": preempts("System"), "sysBatch": preempts("SysBatch"), "batch": preempts("Batch"), "service": preempts("Service")},
        "deletionPolicy": "Orphan",
    });
    Ok(Imported {
        manifests: vec![Manifest::resource(SchedulerKind::NAME, "scheduler".to_owned(), spec)],
        ..Imported::default()
    })
}
