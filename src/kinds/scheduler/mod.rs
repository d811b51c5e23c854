//! SchedulerConfig: the region's scheduler configuration, and each server's workers.

mod api;
pub mod commands;
mod servers;
mod settings;
mod sync;

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;

use self::api::{SchedulerConfig, SchedulerSpec, SchedulerStatus};
use self::servers::Servers;
use self::settings::{SchedulerClaim, Settings, claim_key};
use crate::api::{Outcome, Result};
use crate::connection::{Access, Feeds};
use crate::controller::{InventoryEntry, ReconcileContext};
use crate::k8s::Resource;
use crate::managed::{Claimed, Diff, Lifecycle, Reach, Standing, State, Target};

/// Neither the configuration nor the workers can be waited on, so they are polled.
const POLL: Duration = Duration::from_secs(3);

pub struct SchedulerKind;

#[derive(Clone)]
pub struct Desired {
    settings: Settings,
    stamp: String,
}

pub struct Observed {
    config: Value,
    servers: Servers,
    /// The servers that the wanted workers would harm, by name.
    refusals: BTreeMap<String, Outcome>,
}

fn target() -> Target {
    Target {
        key: claim_key(),
        what: "this region's scheduler configuration".to_owned(),
        object: None,
        reach: Reach::Region,
    }
}

impl Lifecycle for SchedulerKind {
    const KIND: &'static str = "SchedulerConfig";
    type Resource = SchedulerConfig;
    type Status = SchedulerStatus;
    type Entry = SchedulerClaim;
    type Desired = Desired;
    type Observed = Observed;
    type Memory = ();

    async fn desired(resource: &mut impl Resource) -> Result<Desired> {
        let (spec, retry) = (resource.spec::<SchedulerSpec>()?, resource.retry_token());
        let settings = Settings::of(&spec);
        Ok(Desired { stamp: settings.stamp(retry), settings })
    }

    fn target(_: &mut Desired, _: &Access) -> Result<Target> {
        Ok(target())
    }

    fn held_targets(_: Vec<InventoryEntry>, _: &Access) -> Result<Vec<Target>> {
        Ok(vec![target()])
    }

    async fn observe(claim: &Claimed<SchedulerClaim>, desired: &Desired) -> Result<Observed> {
        let config = claim.client().scheduler_configuration().await?;
        let (mut servers, mut refusals) = (Servers::default(), BTreeMap::new());
        if let Some(workers) = &desired.settings.workers {
            servers = Servers::read(&claim.access, workers).await?;
            for server in &servers.found {
                let wanted = sync::wanted(&claim.entry, workers, server);
                if wanted != server.workers
                    && let Err(refusal) = server.require_safe(&wanted).await
                {
                    refusals.insert(server.name.clone(), refusal);
                }
            }
        }
        Ok(Observed { config, servers, refusals })
    }

    fn revision(desired: &Desired) -> Option<String> {
        Some(desired.settings.revision())
    }

    fn diff(state: &State<Self>) -> Diff {
        sync::diff(state)
    }

    fn last_applied(_: &mut ReconcileContext, state: &State<Self>) -> Option<Desired> {
        let SchedulerClaim { settings, stamp, .. } = state.claim.entry.clone();
        Some(Desired { settings, stamp })
    }

    async fn apply(cx: &mut ReconcileContext, state: &mut State<Self>, diff: &mut Diff) -> Result<()> {
        sync::apply(cx, state, diff).await
    }

    fn report(state: &State<Self>, status: &mut SchedulerStatus) {
        status.servers = state.observed.servers.status(state.desired.settings.workers.as_ref());
        if state.claim.standing == Standing::Held {
            status.common.revision = Some(state.claim.entry.settings.revision());
        }
    }

    fn follow(_: &ReconcileContext, _: &Feeds, _: &mut State<Self>) -> Option<Duration> {
        Some(POLL)
    }

    async fn delete(cx: &mut ReconcileContext, claim: &mut Claimed<SchedulerClaim>) -> Result<()> {
        sync::restore(cx, claim).await
    }
}
