//! `plan` and `import` for SchedulerConfig.

use futures::future::LocalBoxFuture;
use serde_json::json;

use super::SchedulerKind;
use super::settings::{SchedulerClaim, claim_key};
use crate::api::outcome::Result;
use crate::connection::Access;
use crate::connection::claim::Claim;
use crate::managed::Lifecycle;
use crate::managed::commands::{Commands, Imported, Selection};
use crate::managed::preview::{Preview, Request};
use crate::manifest::Manifest;

impl Commands for SchedulerKind {
    fn names(&self) -> &'static [&'static str] {
        &["scheduler"]
    }

    fn plan<'a>(&self, request: &'a Request<'a>) -> LocalBoxFuture<'a, Result<Preview>> {
        Box::pin(async { Ok(crate::managed::plan::<Self>(request).await?.0) })
    }

    fn import<'a>(&self, access: &'a Access, _: &'a Selection) -> LocalBoxFuture<'a, Result<Imported>> {
        Box::pin(import(access))
    }
}

/// Leaves out the two switches that are for incidents, which the operator would turn back off.
async fn import(access: &Access) -> Result<Imported> {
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
        manifests: vec![Manifest::resource(SchedulerKind::KIND, "scheduler".to_owned(), spec)],
        ..Imported::default()
    })
}
