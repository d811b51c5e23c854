//! Makes a NomadJob for each job in Nomad, and checks with the controller's own comparison that it
//! would be adopted without a write.

use std::collections::HashMap;

use futures::StreamExt;
use serde_json::{Value, json};

use super::api::JobSpec;
use super::comparison::JobComparison;
use super::health::has_succeeded;
use super::record::{JobClaim, claim_key};
use super::{JobKind, strip_defaults};
use crate::api::{Reason, Result, annotation};
use crate::connection::Access;
use crate::connection::claim::Claim;
use crate::controller::Kind;
use crate::jobspec::{Gathered, drop_unknown_keys, render, submission, variables, wrap};
use crate::managed::{Imported, Selection};
use crate::manifest::{Manifest, resource_name};
use crate::nomad::Client;
use crate::nomad::jobs::{Job, JobKey, unroutable};
use crate::text::list;

/// A version that came from a scale or a revert has no source, so earlier ones are tried. Nomad keeps six.
const VERSIONS_TRIED: usize = 6;

enum Found {
    Manifest(Box<Manifest>),
    Owned,
    LeftOut(&'static str),
}

pub async fn import(access: &Access, selection: &Selection) -> Result<Imported> {
    let jobs = access.connection.client.jobs("*", None).await?.items.into_iter();
    let jobs = jobs.filter(|job| job.parent_id.is_empty() && selection.has_namespace(&job.namespace));
    let mut keys: Vec<JobKey> = jobs.map(|job| JobKey { namespace: job.namespace, id: job.id }).collect();
    keys.sort_by(|a, b| (&a.namespace, &a.id).cmp(&(&b.namespace, &b.id)));
    let mut results = futures::stream::iter(&keys).map(async |key| (key, import_one(access, key).await)).buffered(8);
    let mut imported = Imported::default();
    while let Some((key, found)) = results.next().await {
        match found {
            Ok(Found::Manifest(manifest)) => imported.manifests.push(*manifest),
            Ok(Found::Owned) => imported.owned += 1,
            Ok(Found::LeftOut(why)) => imported.notes.push(format!("The {key} is left out: {why}")),
            Err(outcome) => imported.failures.push(format!("{key}: {outcome}")),
        }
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

    let mut candidates = from_sources(client, key, &live).await?.into_iter();
    let mut forms = strip_defaults::FORMS.into_iter();
    let mut last = Reason::InvalidSpec.because("");
    loop {
        let mut spec = match candidates.next() {
            Some(spec) => spec,
            None => {
                let job = forms.next().ok_or(last.clone())?(&live);
                json!({"jobspec": pretty(&drop_unknown_keys(&access.connection, job.0).await?) + "\n"})
            }
        };
        (spec["nomadNamespace"], spec["deletionPolicy"]) = (json!(key.namespace), json!("Orphan"));
        let mut manifest = Manifest::resource(JobKind::NAME, resource_name(&key.namespace, &key.id), spec);
        match revision_if_same(access, manifest.spec(), key, &live).await {
            Ok(revision) => {
                if runs_once {
                    manifest.annotate(annotation::ALREADY_RAN, revision);
                }
                return Ok(Found::Manifest(Box::new(manifest)));
            }
            Err(outcome) if outcome.reason == Reason::InvalidSpec => last = outcome,
            Err(outcome) => return Err(outcome),
        }
    }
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

/// The specs that the stored HCL gives, newest first.
async fn from_sources(client: &Client, key: &JobKey, live: &Job) -> Result<Vec<Value>> {
    let mut specs = Vec::new();
    for version in (0..=live.version()).rev().take(VERSIONS_TRIED) {
        let Some(stored) = client.job_submission(key, version).await?.filter(|stored| stored.format == "hcl2") else {
            continue;
        };
        let spec = wrap::Jobspec::read(submission::without_heading(&stored.source).as_bytes()).and_then(|jobspec| {
            let from_files =
                variables::read_file(&crate::text::decode(stored.variables.as_bytes()).unwrap_or_default())?;
            Ok(json!({"jobspec": jobspec.text(), "variables": jobspec.variables(&from_files, &stored.variable_flags)?}))
        });
        specs.extend(spec.ok().filter(|spec| !specs.contains(spec)));
    }
    Ok(specs)
}

async fn revision_if_same(access: &Access, spec: &Value, key: &JobKey, live: &Job) -> Result<String> {
    let invalid = |message: String| Reason::InvalidSpec.because(message);
    let spec: JobSpec = serde_json::from_value(spec.clone()).map_err(|error| invalid(error.to_string()))?;
    let inputs = spec.inputs(&Gathered::default())?;
    let rendered = render(&access.connection, &inputs).await?;
    if rendered.key != *key {
        return Err(invalid("Its source is that of another job".to_owned()));
    }
    let mut comparison = JobComparison::new(&spec, &inputs, access, key.clone(), Some(rendered));
    comparison.live = Some(live.clone());
    match &comparison.difference().await?.changes[..] {
        [] => Ok(inputs.revision().to_owned()),
        changes => {
            Err(invalid(format!("Submitting it again would change it ({}); write its manifest by hand", list(changes))))
        }
    }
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
