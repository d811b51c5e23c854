//! Makes the region and each server match the settings, or puts back what they had. A server that
//! fails holds up nothing else.

use serde_json::json;

use super::api::{SchedulerSpec, WorkersSpec};
use super::servers::{Server, Servers};
use super::settings::{self, SchedulerClaim, ServerRecord};
use super::{Desired, POLL, SchedulerKind};
use crate::api::{Reason, Result};
use crate::controller::ReconcileContext;
use crate::managed::{Change, Claimed, Diff, Side, Standing, State};
use crate::nomad::scheduler::Workers;

/// What the spec leaves out stays as it is, or as a write that was cut short meant it to be.
pub fn wanted(claim: &SchedulerClaim, workers: &WorkersSpec, server: &Server) -> Workers {
    let pending = claim.servers.get(&server.name).and_then(|record| record.pending.as_ref());
    workers.applied_to(pending.unwrap_or(&server.workers))
}

fn has_drifted(claim: &SchedulerClaim, stamp: &str, server: &Server) -> bool {
    claim.servers.get(&server.name).is_some_and(|record| record.applied == stamp && record.pending.is_none())
}

fn place(server: &Server) -> Vec<String> {
    vec![format!("server {}", server.name)]
}

pub fn diff(State { claim, desired, observed, .. }: &State<SchedulerKind>) -> Diff {
    let (Desired { settings, stamp, .. }, entry) = (desired, &claim.entry);
    let mut diff = Diff {
        is_new_revision: claim.standing == Standing::Unowned || entry.settings != *settings,
        trouble: observed.refusals.values().next().cloned().or(observed.servers.trouble()),
        ..Diff::default()
    };
    for path in settings::merge(&mut observed.config.clone(), &settings.fields) {
        let (old, new) = (Side::of(settings::read(&observed.config, &path)), Side::of(&settings.fields[&path]));
        diff.add(entry.applied == *stamp, Change::field(Vec::new(), path, old, new));
    }
    for (server, workers) in observed.servers.found.iter().zip(settings.workers.iter().cycle()) {
        let wanted = wanted(entry, workers, server);
        if wanted != server.workers && !observed.refusals.contains_key(&server.name) {
            let (old, new) = (Side::of(&json!(server.workers)), Side::of(&json!(wanted)));
            diff.add(has_drifted(entry, stamp, server), Change::field(place(server), "workers".to_owned(), old, new));
        }
    }
    diff
}

pub async fn apply(cx: &mut ReconcileContext, state: &mut State<SchedulerKind>, diff: &mut Diff) -> Result<()> {
    let State { claim, desired: Desired { settings, stamp, .. }, observed, .. } = state;
    let mut next = SchedulerClaim { settings: settings.clone(), stamp: stamp.clone(), ..claim.entry.clone() };
    let found = |path: &String| next.found.get(path).unwrap_or(settings::read(&observed.config, path)).clone();
    next.found = settings.fields.keys().map(|path| (path.clone(), found(path))).collect();
    let is_due = |place: &[String]| {
        diff.edits.iter().chain(diff.drift.iter().filter(|_| diff.repairs)).any(|change| change.place == place)
    };

    next.servers.retain(|name, _| observed.servers.members.contains(name));
    let mut targets = Vec::new();
    for (server, workers) in observed.servers.found.iter_mut().zip(settings.workers.iter().cycle()) {
        let wanted = wanted(&claim.entry, workers, server);
        let first_seen = || ServerRecord { found: server.workers.clone(), ..ServerRecord::default() };
        let record = next.servers.entry(server.name.clone()).or_insert_with(first_seen);
        if wanted == server.workers {
            (record.applied, record.pending) = (stamp.clone(), None);
        } else if is_due(&place(server)) {
            let takes_detour = settings::steps(&server.workers, &wanted).len() > 1;
            record.pending = record.pending.take().or(takes_detour.then(|| wanted.clone()));
            targets.push((server, wanted));
        }
    }
    // What was found is stored before it is overwritten.
    if is_due(&[]) || !targets.is_empty() {
        claim.store(cx, next.clone()).await?;
    }
    if is_due(&[]) {
        settings::merge(&mut observed.config, &settings.fields);
        claim.client().set_scheduler_configuration(&observed.config).await?;
    }
    next.applied.clone_from(stamp);
    for (server, wanted) in targets {
        if let Err(failure) = server.set(&wanted).await {
            for changes in [&mut diff.edits, &mut diff.drift] {
                changes.retain(|change| change.place != place(server));
            }
            diff.trouble = Some(failure);
        } else if let Some(record) = next.servers.get_mut(&server.name) {
            (record.applied, record.pending) = (stamp.clone(), None);
        }
    }
    claim.store(cx, next).await
}

/// Each part leaves the claim once it is restored, so that a wait for a server restores nothing twice.
pub async fn restore(cx: &mut ReconcileContext, claim: &mut Claimed<SchedulerClaim>) -> Result<()> {
    let (spec, mut left) = (cx.object.spec::<SchedulerSpec>()?, claim.entry.clone());
    let mut config = claim.client().scheduler_configuration().await?;
    if !settings::merge(&mut config, &std::mem::take(&mut left.found)).is_empty() {
        claim.client().set_scheduler_configuration(&config).await?;
    }
    claim.write(left.clone()).await?;
    if let Some(managed) = left.settings.workers.clone().filter(|_| !left.servers.is_empty()) {
        let addresses = spec.workers.as_ref().map_or(&managed.servers, |workers| &workers.servers).clone();
        let mut servers = Servers::read(&claim.access, &WorkersSpec { servers: addresses, ..managed.clone() }).await?;
        for server in &mut servers.found {
            let Some(found) = left.servers.get(&server.name).map(|record| &record.found) else { continue };
            let wanted = wanted(&left, &managed.restoring(found), server);
            left.servers.entry(server.name.clone()).or_default().pending = Some(wanted.clone());
            claim.write(left.clone()).await?;
            server.set(&wanted).await?;
            left.servers.remove(&server.name);
        }
        claim.write(left.clone()).await?;
        // A server that is down will start from its config file anyway.
        if let Some(trouble) =
            servers.trouble().filter(|_| servers.alive.iter().any(|name| left.servers.contains_key(name)))
        {
            let message = format!("{}. deletionPolicy: Orphan ends the wait", trouble.message);
            return Err(Reason::Deleting.because(message).recheck_in(POLL));
        }
    }
    cx.acted("Restored", "Put back the settings that its claim recorded when it was first made");
    Ok(())
}
