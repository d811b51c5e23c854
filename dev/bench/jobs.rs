//! Many NomadJobs.

use std::time::{Duration, Instant};

use reqwest::Method;
use serde_json::json;

use crate::commands;
use crate::rig::{Case, at_rest, at_rest_soon, create, jobspec, kube_writes, nomad_writes, percentiles, ready, wait};
use crate::stack::items;
use crate::stack::kube::{Kube, collection};
use crate::stack::nomad::Nomad;
use crate::stack::operator::Operator;
use crate::start::{self, Started};

const DRIFTS: usize = 500;

pub fn measure(count: usize, bytes: usize, runs: usize) {
    let case = Case(format!("{count} jobs of {} kB", bytes / 1000));
    let Started { mut operator, servers, floor } = start::measure(&case, count, bytes, runs);
    let (kube, nomad) = (&servers.kube, &servers.nomad);
    case.row("At rest for 60 s", at_rest(kube, &operator));
    let events = items(&kube.get(&collection("Event", "default"))["items"]);
    let (submitted, others): (Vec<_>, Vec<_>) = events.iter().partition(|event| event["reason"] == "Submitted");
    // A Nomad that is short of processor time can miss a request's deadline.
    others.iter().for_each(|event| case.row("Another event", format!("{}: {}", event["reason"], event["message"])));
    assert_eq!(submitted.len(), count, "each job has its event");
    case.row("`status` against `kubectl get`", commands::status(kube, count, runs));

    let drifts = DRIFTS.min(count);
    let repairs = (0..drifts).map(|round| time_repair(nomad, round * count / drifts));
    case.row("Outside change to repaired", percentiles(repairs.collect()));
    let mut peak = operator.peak_memory_mib();

    at_rest_soon(kube);
    let (writes, started) = (kube_writes(kube), Instant::now());
    operator.restart();
    wait("every job to be checked", || ready(&operator) == count);
    case.against("Restart with nothing changed", started.elapsed(), floor);
    case.row("Writes in that restart", (kube_writes(kube) - writes + nomad_writes(&operator)).to_string());
    peak = peak.max(operator.peak_memory_mib());

    // A restart gives the heaviest resync: every job is read from Nomad. The last in line is edited.
    operator.restart();
    let (victim, started) = (count - 1, Instant::now());
    let waiting = operator.metric("queue_depth", &[]);
    let edit = json!({"spec": {"jobspec": jobspec(victim, bytes, "2")}});
    kube.call(Method::PATCH, &format!("{}/j{victim}", collection("NomadJob", "default")), Some(&edit))
        .expect("the edit");
    wait("the edit", || nomad.get(&format!("job/j{victim}"))["TaskGroups"][0]["Tasks"][0]["Env"]["RELEASE"] == "2");
    case.row(
        "An edit during a resync",
        format!("in Nomad after {} ms, with {waiting} others waiting", started.elapsed().as_millis()),
    );
    wait("every job to be checked", || ready(&operator) == count);
    add_other_kinds(kube, nomad, &operator);
    case.row("Peak memory, with every kind in use", format!("{:.0} MiB", peak.max(operator.peak_memory_mib())));
}

fn time_repair(nomad: &Nomad, index: usize) -> Duration {
    let id = format!("j{index}");
    nomad.edit_job(&id, |job| job["Priority"] = json!(70));
    let changed = Instant::now();
    wait("the repair", || nomad.get(&format!("job/{id}"))["Priority"] == 50);
    changed.elapsed()
}

/// One resource of each, which runs the kind's code and starts its feeds. This Nomad has no ACLs and no
/// client, so not all of them get as far as Ready.
fn add_other_kinds(kube: &Kube, nomad: &Nomad, operator: &Operator) {
    let capabilities = json!([{"accessMode": "single-node-writer", "attachmentMode": "file-system"}]);
    let bucket = json!({"bucket": "absent", "endpoint": nomad.url, "credentialsSecretRef": {"name": "absent"}});
    let others = [
        ("NomadConnection", json!({"address": nomad.url})),
        ("NomadNamespace", json!({})),
        ("NomadNodePool", json!({})),
        ("NomadVariable", json!({"path": "other", "items": {"key": "value"}})),
        ("NomadACLPolicy", json!({"rules": "node { policy = \"read\" }"})),
        ("NomadACLRole", json!({"policies": ["other"]})),
        ("NomadACLToken", json!({"policies": ["other"], "secret": {"name": "other"}})),
        ("NomadACLAuthMethod", json!({"type": "JWT", "maxTokenTTL": "1h", "config": {"jwksURL": nomad.url}})),
        ("NomadHostVolume", json!({"node": "absent", "capabilities": capabilities})),
        ("NomadCSIVolume", json!({"pluginID": "absent", "capabilities": capabilities})),
        ("NomadNodeMeta", json!({"selector": {"all": true}, "meta": {"rack": "r1"}})),
        ("NomadNodeDrain", json!({"selector": {"nodeClasses": ["absent"]}})),
        ("SchedulerConfig", json!({"memoryOversubscriptionEnabled": true})),
        ("NomadGossipKeyring", json!({"keySecretRef": {"name": "absent"}})),
        ("NomadSnapshotSchedule", json!({"schedule": "0 3 * * *", "s3": bucket})),
        ("NomadCluster", json!({"version": "1.11.3"})),
    ];
    assert_eq!(others.len() + 1, kube.plurals().len(), "each kind but NomadJob has a resource here");
    for (kind, spec) in others {
        create(kube, kind, "other", spec);
        wait(kind, || operator.metric("reconciles_total", &[&format!("kind=\"{kind}\"")]) > 0.0);
    }
}
