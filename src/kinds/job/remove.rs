//! Removing a job: when its resource is deleted, and when `earlier` retires it.
//! It works from the inventory and the claim alone, because the jobspec may be gone by then.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use serde::Deserialize;

use super::api::{JobStatus, RemovalPolicy};
use super::record::{JobClaim, target};
use crate::api::{Outcome, Reason, Result};
use crate::connection::Connected;
use crate::controller::{InventoryEntry, ReconcileContext};
use crate::managed::Claimed;
use crate::nomad::Client;
use crate::nomad::jobs::{JobKey, JobType};

const POLL: Duration = Duration::from_millis(500);
/// Keeps a reconcile short for a job with thousands of runs.
const CHILDREN_AT_ONCE: usize = 100;

pub fn job_key(held: InventoryEntry) -> JobKey {
    JobKey { namespace: held.namespace, id: held.id }
}

pub async fn clean_up(cx: &mut ReconcileContext, status: &mut JobStatus) -> Result<()> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Spec {
        #[serde(default)]
        deletion_policy: RemovalPolicy,
        #[serde(default)]
        id_change_policy: RemovalPolicy,
    }
    let spec: Spec = cx.object.spec()?;
    let jobs: Vec<JobKey> = cx.held().into_iter().map(job_key).collect();

    let removed = async {
        let connected = cx.connect().await?;
        require_same_target(cx, &connected).await?;
        let mut result = Ok(());
        let current = status.job_key().or(jobs.last().cloned());
        for key in &jobs {
            // An earlier job that the user wanted left running stays so.
            let is_spared = Some(key) != current.as_ref() && spec.id_change_policy == RemovalPolicy::Orphan;
            let policy = if is_spared { RemovalPolicy::Orphan } else { spec.deletion_policy };
            result = result.and(remove(cx, &connected, key, policy).await);
        }
        result
    };
    let removed = removed.await;
    if spec.deletion_policy == RemovalPolicy::Orphan { cx.orphan_regardless(removed) } else { removed }
}

/// After an edit to the connection, the new Nomad must know this resource.
pub async fn require_same_target(cx: &ReconcileContext, connected: &Connected) -> Result<()> {
    if !cx.is_retargeted(&connected.access.connection) {
        return Ok(());
    }
    for key in cx.held().into_iter().map(job_key) {
        connected.access.require_namespace(&key.namespace)?;
        if Claimed::<JobClaim>::follow(cx, connected, target(&key)).await?.knows(&cx.holder()) {
            return Ok(());
        }
    }
    Err(cx.target_changed())
}

/// `Ok` once the claim is released; `Deleting` while there is something to wait for.
pub async fn remove(
    cx: &mut ReconcileContext,
    connected: &Connected,
    key: &JobKey,
    policy: RemovalPolicy,
) -> Result<()> {
    let access = &connected.access;
    access.require_namespace(&key.namespace)?;
    let client = &access.connection.client;
    let mut claim = Claimed::<JobClaim>::follow(cx, connected, target(key)).await?;
    if !claim.release(cx, policy == RemovalPolicy::Orphan).await? {
        return Ok(());
    }
    let live = client.job(key).await?;
    let is_ours = claim
        .entry
        .record
        .as_ref()
        .is_some_and(|record| live.as_ref().map_or(record.live.is_some(), |live| record.owns(live)));
    if is_ours {
        if live.as_ref().is_some_and(|live| !live.is_stopped()) {
            client.stop_job(key).await?;
            cx.acted("Stopping", format!("Stopped {key}"));
        }
        if live.as_ref().is_none_or(|live| matches!(live.job_type(), JobType::Periodic | JobType::Parameterized)) {
            remove_children(client, key, policy, cx.now).await?;
        }
        require_quiet(client, key, cx.now).await?;
        if live.is_some() && policy == RemovalPolicy::Purge {
            client.purge_job(key).await?;
            cx.acted("Purged", format!("Purged {key}"));
        }
    }
    claim.write(JobClaim::default()).await
}

async fn remove_children(client: &Client, parent: &JobKey, policy: RemovalPolicy, now: Timestamp) -> Result<()> {
    let children = client.job_children(parent).await?.items;
    let key =
        |child: &crate::nomad::jobs::JobStub| JobKey { namespace: parent.namespace.clone(), id: child.id.clone() };
    let running: Vec<JobKey> = children.iter().filter(|child| !child.stop && child.status != "dead").map(key).collect();
    for child in running.iter().take(CHILDREN_AT_ONCE) {
        client.stop_job(child).await?;
    }
    if !running.is_empty() {
        return Err(waiting(format!("Stopping the runs of {parent}: {}", running.len())));
    }
    // A stopped job is dead while its allocations still run.
    for child in children.iter().filter(|child| child.stop && child.job_summary.is_active).map(key) {
        require_quiet(client, &child, now).await?;
    }
    if policy == RemovalPolicy::Purge {
        for child in children.iter().take(CHILDREN_AT_ONCE).map(key) {
            require_quiet(client, &child, now).await?;
            client.purge_job(&child).await?;
        }
        if children.len() > CHILDREN_AT_ONCE {
            return Err(waiting(format!("Purging the runs of {parent}: {} left", children.len() - CHILDREN_AT_ONCE)));
        }
    }
    Ok(())
}

async fn require_quiet(client: &Client, key: &JobKey, now: Timestamp) -> Result<()> {
    busy(client, key, now).await?.map_or(Ok(()), |what| Err(waiting(format!("Waiting for {what} of {key} to end"))))
}

fn waiting(message: String) -> Outcome {
    Reason::Deleting.because(message).recheck_in(POLL)
}

/// What is still going on in a stopped job, if anything is.
pub async fn busy(client: &Client, key: &JobKey, now: Timestamp) -> Result<Option<String>> {
    // Evaluations first: one that ends between the reads has made its allocations by the second.
    let is_scheduling = client.job_evaluations(key).await?.iter().any(|evaluation| evaluation.is_due(now));
    Ok(match client.job_allocations(key).await?.iter().filter(|allocation| allocation.is_active()).count() {
        0 => is_scheduling.then(|| "an evaluation".to_owned()),
        1 => Some("1 allocation".to_owned()),
        active => Some(format!("{active} allocations")),
    })
}
