//! Nomad's diff for a job that Nomad cannot diff.
//!
//! A server moves the default identity of a `sidecar_task` to the proxy's task, and leaves a null in
//! its place. Its diff then panics, if either job has one. So each job is planned as a new one, with
//! no such identity, and the two descriptions are set against each other.

use serde_json::{Value, json};

use super::compare::{defaults, implied};
use crate::nomad::blocks::strip_context;
use crate::nomad::jobs::{Block, Job, JobKey, blocks_mut, items, text_of};
use crate::nomad::plan::{Change, Diff, JobPlan};
use crate::nomad::{Client, Error, Result};

/// Nomad's plan of `job`, with its diff against `live`.
pub async fn plan(client: &Client, key: &JobKey, job: &Job, live: Option<&Job>) -> Result<JobPlan> {
    if !breaks_diff(job) && !live.is_some_and(breaks_diff) {
        return client.plan_job_with_diff(key, job).await;
    }
    let plan = client.plan_job(key, job).await?;
    let unused = JobKey::unused(&key.namespace);
    let describe = async |job| client.plan_job_with_diff(&unused, &stand_in(job, &unused.id)).await;
    let new = describe(job).await?.diff;
    let Some(live) = live else { return Ok(JobPlan { diff: new, ..plan }) };
    let old = match describe(live).await {
        // An upgraded Nomad may refuse a job that it runs. Then all of the new one counts as a change.
        Err(Error::Rejected(_)) => {
            let empty = |group: &Diff| Diff { name: group.name.clone(), ..Diff::default() };
            Diff { task_groups: new.task_groups.iter().map(empty).collect(), ..Diff::default() }
        }
        other => other?.diff,
    };
    Ok(JobPlan { diff: between(&old, &new), ..plan })
}

fn breaks_diff(job: &Job) -> bool {
    let services = job.groups().iter().flat_map(|group| items(&group["Services"]));
    services.flat_map(|it| items(&it["Connect"]["SidecarTask"]["Identities"])).any(defaults::is_default_identity)
}

/// The job under another ID, with no default identity for any proxy. The comparison sees to those itself.
fn stand_in(job: &Job, id: &str) -> Job {
    let own_id = job.text("ID").unwrap_or_default();
    let job_name = job.text("Name").unwrap_or(own_id);
    let mut copy = job.clone();
    strip_context(&mut copy);
    implied::remove_repeats(&mut copy);
    (copy.0["ID"], copy.0["Name"]) = (json!(id), json!(job_name));
    // The server knows the other variables better, such as its region.
    let id_and_meta = Job(json!({"ID": own_id, "Meta": job.0["Meta"]}));
    for group in copy.groups_mut() {
        let mut services = Block::from_iter(group.remove_entry("Services"));
        for service in blocks_mut(&mut services, "Services") {
            let Some(connect) = service.get_mut("Connect") else { continue };
            if let Some(Value::Array(all)) = connect.pointer_mut("/SidecarTask/Identities") {
                all.retain(|it| !defaults::is_default_identity(it));
            }
            // A server would put the other ID into the name of a service with a proxy. It leaves other names alone.
            if connect["SidecarService"].is_object() || connect["Gateway"].is_object() {
                // A check with no name takes one from the service's name as it was written.
                defaults::fill_service(service, job_name, text_of(group, "Name"), None);
                let name = implied::interpolate(text_of(service, "Name"), group, &id_and_meta);
                service.insert("Name".to_owned(), json!(name));
            }
        }
        group.extend(services);
        blocks_mut(group, "Tasks").filter(|task| implied::is_proxy(task)).for_each(|it| drop(it.remove("Identity")));
    }
    copy
}

/// Both are Nomad's diffs of something that is added. Nothing is called unchanged, because Nomad
/// does not name every field.
fn between(old: &Diff, new: &Diff) -> Diff {
    let changed = |old: &[Diff], new: &[Diff]| pair(lacking(old, new), lacking(new, old));
    let all = |old: &[Diff], new: &[Diff]| pair(old.iter().collect(), new.iter().collect());
    Diff {
        change: Change::Edited,
        name: new.name.clone(),
        old: old.new.clone(),
        new: new.new.clone(),
        annotations: Vec::new(),
        fields: changed(&old.fields, &new.fields),
        objects: changed(&old.objects, &new.objects),
        task_groups: all(&old.task_groups, &new.task_groups),
        tasks: all(&old.tasks, &new.tasks),
    }
}

fn lacking<'a>(these: &'a [Diff], others: &[Diff]) -> Vec<&'a Diff> {
    these.iter().filter(|it| !others.contains(it)).collect()
}

fn pair(mut old: Vec<&Diff>, new: Vec<&Diff>) -> Vec<Diff> {
    let label = |part: &Diff| part.fields.iter().find(|field| field.name == "Name").map(|field| field.new.clone());
    let mut parts = Vec::new();
    for new in new {
        let namesake = old.iter().position(|old| old.name == new.name && label(old) == label(new));
        parts.push(namesake.map_or_else(|| new.clone(), |at| between(old.remove(at), new)));
    }
    parts.extend(old.into_iter().map(deleted));
    parts
}

fn deleted(added: &Diff) -> Diff {
    let all = |parts: &[Diff]| parts.iter().filter(|it| it.is_changed()).map(deleted).collect();
    Diff {
        change: Change::Deleted,
        name: added.name.clone(),
        old: added.new.clone(),
        fields: all(&added.fields),
        objects: all(&added.objects),
        ..Diff::default()
    }
}
