//! Makes a NomadJob for each job in Nomad, and checks with the controller's own comparison that it
//! would be adopted without a write.

use std::collections::{BTreeMap, HashMap};

use futures::StreamExt;
use serde_json::{Value, json};

use super::comparison::JobComparison;
use super::health::has_succeeded;
use super::record::{JobClaim, claim_key};
use super::sources::{self, Source};
use super::strip_defaults;
use crate::api::{Reason, Result, annotation};
use crate::connection::Access;
use crate::connection::claim::Claim;
use crate::jobspec::{drop_unknown_keys, invalid, render};
use crate::managed::{Imported, Selection};
use crate::manifest::{Manifest, resource_name};
use crate::nomad::Client;
use crate::nomad::jobs::{Job, JobKey, unroutable};
use crate::text::list;

const SCALED: &str = "has been scaled by hand, so it has countPolicy: PreserveAll. To let Git decide its counts, put \
                      today's into the jobspec and remove that";

enum Found {
    /// With what the user should know of them.
    Manifests(Vec<Manifest>, Option<String>),
    Owned,
    LeftOut(&'static str),
}

pub async fn import(access: &Access, selection: &Selection) -> Result<Imported> {
    let jobs = access.connection.client.jobs("*").await?.into_iter();
    let jobs = jobs.filter(|job| selection.has_namespace(&job.namespace));
    let (jobs, runs): (Vec<_>, Vec<_>) = jobs.partition(|job| job.parent_id.is_empty());
    let mut keys: Vec<JobKey> = jobs.into_iter().map(|job| JobKey { namespace: job.namespace, id: job.id }).collect();
    keys.sort_by(|a, b| (&a.namespace, &a.id).cmp(&(&b.namespace, &b.id)));
    let mut results = futures::stream::iter(&keys).map(async |key| (key, import_one(access, key).await)).buffered(8);
    let mut imported = Imported::default();
    while let Some((key, found)) = results.next().await {
        match found {
            Ok(Found::Manifests(manifests, remark)) => {
                imported.manifests.extend(manifests);
                imported.notes.extend(remark.map(|remark| format!("The {key} {remark}")));
            }
            Ok(Found::Owned) => imported.owned.push(key.to_string()),
            Ok(Found::LeftOut(why)) => imported.notes.push(format!("The {key} is left out: {why}")),
            Err(outcome) => imported.failures.push(format!("{key}: {outcome}")),
        }
    }
    let mut counts = BTreeMap::<_, usize>::new();
    runs.into_iter().for_each(|run| *counts.entry((run.namespace, run.parent_id)).or_default() += 1);
    for ((namespace, id), count) in counts {
        imported
            .notes
            .push(format!("The runs of {} are left out ({count}): they belong to it", JobKey { namespace, id }));
    }
    Ok(imported)
}

async fn import_one(access: &Access, key: &JobKey) -> Result<Found> {
    let client = &access.connection.client;
    if let Some(why) = unroutable(&key.id) {
        return Err(Reason::InvalidSpec.because(format!("Nomad cannot read it by its ID, because {why}")));
    } else if Claim::<JobClaim>::read(client, claim_key(key)).await?.content.ownership.holder.is_some() {
        return Ok(Found::Owned);
    }
    let Some(live) = client.job(key).await?.filter(|job| !job.is_stopped()) else {
        return Ok(Found::LeftOut("it is stopped"));
    };
    // Unmarked, it would run again if Nomad collected it before the apply. Marked, it would read as Completed.
    let runs_once = live.job_type().runs_once();
    if runs_once && !live.is_dead() {
        return Ok(Found::LeftOut("it is a batch job that has not finished; import it when it has"));
    } else if runs_once && !has_completed(client, key).await? {
        return Ok(Found::LeftOut("it is a batch job that failed, and a manifest could run it again"));
    }

    // Why the newest HCL is of no use.
    let mut fault = None;
    for source in sources::stored(access, key, &live).await? {
        for keeps_counts in [false, true] {
            let tried = async {
                manifests_if_same(access, source.as_ref().map_err(Clone::clone)?, keeps_counts, key, &live).await
            };
            match tried.await {
                Ok(manifests) => return Ok(Found::Manifests(manifests, keeps_counts.then(|| SCALED.to_owned()))),
                Err(outcome) if outcome.reason == Reason::InvalidSpec => drop(fault.get_or_insert(outcome.message)),
                Err(outcome) => return Err(outcome),
            }
        }
    }
    let why =
        fault.map_or("Nomad has kept no HCL of it".to_owned(), |fault| format!("its HCL cannot be used. {fault}"));
    let mut last = invalid("");
    for form in strip_defaults::FORMS {
        let source = Source::of_json(&(pretty(&drop_unknown_keys(&access.connection, form(&live).0).await?) + "\n"))?;
        match manifests_if_same(access, &source, false, key, &live).await {
            Ok(manifests) => return Ok(Found::Manifests(manifests, Some(format!("is JSON, because {why}")))),
            Err(outcome) if outcome.reason == Reason::InvalidSpec => last = outcome,
            Err(outcome) => return Err(outcome),
        }
    }
    Err(invalid(format!("{last}; write its manifest by hand")))
}

/// Each place that the job had to fill counts by its newest allocation.
async fn has_completed(client: &Client, key: &JobKey) -> Result<bool> {
    let mut allocations = client.job_allocations(key).await?;
    allocations.sort_by_key(|allocation| allocation.create_index);
    let version = allocations.last().map(|allocation| allocation.job_version);
    let newest: HashMap<_, _> = allocations
        .iter()
        .filter(|it| Some(it.job_version) == version)
        .map(|it| ((&it.name, (it.job_type == "sysbatch").then_some(&it.node_id)), it))
        .collect();
    Ok(newest.into_values().all(has_succeeded))
}

async fn manifests_if_same(
    access: &Access,
    source: &Source,
    keeps_counts: bool,
    key: &JobKey,
    live: &Job,
) -> Result<Vec<Manifest>> {
    let policy = keeps_counts.then_some("PreserveAll");
    let spec = json!({"nomadNamespace": key.namespace, "deletionPolicy": "Orphan", "countPolicy": policy});
    let (mut manifests, spec, gathered) = source.manifests(&resource_name(&key.namespace, &key.id), spec)?;
    let inputs = spec.inputs(&gathered)?;
    let rendered = render(&access.connection, &inputs).await?;
    if rendered.key != *key {
        return Err(invalid("It is that of another job"));
    }
    let mut comparison = JobComparison::new(&spec, &inputs, access, key.clone(), Some(rendered));
    comparison.live = Some(live.clone());
    let changes = comparison.difference().await?.changes;
    if !changes.is_empty() {
        return Err(invalid(format!("Submitting it again would change the job ({})", list(&changes))));
    }
    if let Some(job) = manifests.last_mut().filter(|_| live.job_type().runs_once()) {
        job.annotate(annotation::ALREADY_RAN, inputs.revision().to_owned());
    }
    Ok(manifests)
}

/// With what names a block first, and the blocks inside it last.
fn pretty(job: &Value) -> String {
    let rank = |name: &str| match name {
        "ID" | "Name" | "Type" | "Driver" | "Count" => 0,
        "TaskGroups" | "Tasks" => 2,
        _ => 1,
    };
    serde_json::to_string_pretty(&crate::manifest::Ordered(job, rank)).expect("a Value is JSON")
}
