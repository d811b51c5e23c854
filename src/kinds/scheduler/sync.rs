//! Makes the region and each server match the settings. A server that fails holds up nothing else.

use super::api::SchedulerStatus;
use super::servers::Servers;
use super::settings::{self, SchedulerClaim, ServerRecord, Settings};
use crate::api::common::{DriftPolicy, Plan};
use crate::api::outcome::{Outcome, Reason, Result};
use crate::connection::Access;
use crate::connection::claim::Claim;
use crate::controller::ReconcileContext;
use crate::text::list;

#[derive(Default)]
struct Changes {
    edits: Vec<String>,
    drift: Vec<String>,
}

impl Changes {
    fn of(&mut self, is_drift: bool) -> &mut Vec<String> {
        if is_drift { &mut self.drift } else { &mut self.edits }
    }
}

/// `next` is the claim with the settings to apply.
pub async fn sync(
    cx: &mut ReconcileContext,
    status: &mut SchedulerStatus,
    access: &Access,
    claim: &mut Claim<SchedulerClaim>,
    mut next: SchedulerClaim,
) -> Result<Outcome> {
    let client = &access.connection.client;
    let Settings { fields, workers } = next.settings.clone();
    let repairs = cx.common.drift_policy == DriftPolicy::Correct;
    let mut changes = Changes::default();

    let mut config = client.scheduler_configuration().await?;
    let found = |path: &String| next.found.get(path).unwrap_or(settings::read(&config, path)).clone();
    next.found = fields.keys().map(|path| (path.clone(), found(path))).collect();
    let changed = settings::merge(&mut config, &fields);
    let is_drift = next.applied == next.stamp;
    let writes_config = !changed.is_empty() && (repairs || !is_drift);
    changes.of(is_drift).extend(changed);

    let mut servers = match &workers {
        Some(workers) => Servers::read(access, workers).await?,
        None => Servers::default(),
    };
    status.servers = servers.status(workers.as_ref());
    next.servers.retain(|name, _| servers.members.contains(name));
    let (mut targets, mut failure) = (Vec::new(), None);
    for (server, workers) in servers.found.iter_mut().zip(workers.iter().cycle()) {
        let first_seen = || ServerRecord { found: server.workers.clone(), ..ServerRecord::default() };
        let record = next.servers.entry(server.name.clone()).or_insert_with(first_seen);
        let wanted = workers.applied_to(record.pending.as_ref().unwrap_or(&server.workers));
        if wanted == server.workers {
            (record.applied, record.pending) = (next.stamp.clone(), None);
        } else if let Err(refusal) = server.require_safe(&wanted).await {
            failure.get_or_insert(refusal);
        } else {
            let is_drift = record.applied == next.stamp && record.pending.is_none();
            if repairs || !is_drift {
                let takes_detour = settings::steps(&server.workers, &wanted).len() > 1;
                record.pending = record.pending.take().or(takes_detour.then(|| wanted.clone()));
                targets.push((server, wanted, is_drift));
            } else {
                changes.drift.push(describe(&server.name));
            }
        }
    }

    if !cx.may_write() {
        targets.iter().for_each(|(server, _, is_drift)| changes.of(*is_drift).push(describe(&server.name)));
        return withhold(cx, status, &changes).map(|()| failure.or(servers.trouble()).unwrap_or_else(synced));
    }
    cx.hold(&access.connection, Vec::new()).await?;
    // What was found is stored before it is overwritten.
    if writes_config || !targets.is_empty() {
        claim.write(client, next.clone()).await?;
    }
    if writes_config {
        client.set_scheduler_configuration(&config).await?;
    }
    next.applied.clone_from(&next.stamp);
    for (server, wanted, is_drift) in targets {
        match (server.set(&wanted).await, next.servers.get_mut(&server.name)) {
            (Ok(()), Some(record)) => {
                (record.applied, record.pending) = (next.stamp.clone(), None);
                changes.of(is_drift).push(describe(&server.name));
            }
            (result, _) => failure = failure.or(result.err()),
        }
    }
    claim.write(client, next).await?;
    status.servers = servers.status(workers.as_ref());

    let mut outcome = synced();
    if !changes.edits.is_empty() {
        cx.acted("Applied", format!("Changed {}", list(&changes.edits)));
    }
    if !changes.drift.is_empty() && repairs {
        cx.repaired(&list(&changes.drift));
    } else if !changes.drift.is_empty() {
        status.plan = Plan::of(&changes.drift);
        outcome = cx.tolerate_drift(&list(&changes.drift));
    }
    Ok(failure.or(servers.trouble()).unwrap_or(outcome))
}

fn describe(server: &str) -> String {
    format!("server {server}: workers")
}

fn synced() -> Outcome {
    Reason::Synced.because("The scheduler settings are as the spec says")
}

fn withhold(cx: &mut ReconcileContext, status: &mut SchedulerStatus, Changes { edits, drift }: &Changes) -> Result<()> {
    let all = [edits.as_slice(), drift].concat();
    status.plan = Plan::of(&all);
    if !drift.is_empty() {
        cx.report_drift(list(drift));
    }
    if all.is_empty() { Ok(()) } else { cx.require_writable(&list(&all)) }
}
