//! Reads the nodes, their allocations, and the services that have moved.

use std::collections::{BTreeMap, BTreeSet};

use super::Desired;
use super::claim::{DrainEntry, NodeRecord};
use crate::api::annotation::RETRY;
use crate::api::{Reason, Result};
use crate::managed::Claimed;
use crate::nomad::Client;
use crate::nomad::jobs::JobKey;
use crate::nomad::nodes::NodeStub;
use crate::nomad::runtime::{Allocation, ClientStatus};
use crate::roll::room::{Group, group_of};
use crate::text::clip;

#[derive(Default)]
pub struct Observed {
    /// The entry as it is to be stored: with the desired revision, its nodes, and what has been seen of them.
    pub entry: DrainEntry,
    /// Every node, by ID.
    pub nodes: BTreeMap<String, NodeStub>,
    /// Those on the selected nodes, by the node's ID.
    pub allocations: BTreeMap<String, Vec<Allocation>>,
    /// By the ID of the node whose drain moves the service.
    pub awaited: BTreeMap<String, Awaited>,
}

#[derive(Clone)]
pub struct Awaited {
    pub what: String,
    pub is_blocked: bool,
}

pub async fn observe(claim: &Claimed<DrainEntry>, desired: &Desired) -> Result<Observed> {
    let (client, settings, mut entry) = (claim.client(), &desired.settings, claim.entry.clone());
    let nodes: BTreeMap<String, NodeStub> =
        client.nodes(None, None).await?.items.into_iter().map(|it| (it.id.clone(), it)).collect();
    if entry.settings.as_ref().is_none_or(|begun| begun.selector != settings.selector) {
        entry.nodes.values_mut().for_each(|record| record.is_released = true);
        entry.cut_off.clear();
        for id in select(client, desired, &nodes).await? {
            let node = nodes.get(&id);
            let name = clip(node.map_or(&id, |node| &node.name), 128);
            require_free(claim, &id, &name)?;
            let earlier_drain = node.map(|node| node.last_drain.started_at.clone()).unwrap_or_default();
            let found = NodeRecord { name, earlier_drain, ..NodeRecord::default() };
            entry.nodes.entry(id).or_insert(found).is_released = false;
        }
    }
    let mut observed = Observed { entry, nodes, ..Observed::default() };
    if settings.cordon_only {
        return Ok(observed);
    }

    client.require_all_jobs().await?;
    let ids: Vec<&str> = observed.entry.selected().map(|(id, _)| id.as_str()).collect();
    for allocation in client.allocations_on(&ids).await? {
        observed.allocations.entry(allocation.node_id.clone()).or_default().push(allocation);
    }
    for (id, record) in observed.entry.nodes.iter_mut().filter(|(_, record)| !record.is_released) {
        note_displaced(record, observed.allocations.get(id).map_or(&[], Vec::as_slice));
        let mut waits = Vec::new();
        for (group, needed) in &record.services {
            waits.extend(awaited(client, group, *needed, id).await?);
        }
        observed.awaited.extend(waits.into_iter().min_by_key(|wait| !wait.is_blocked).map(|wait| (id.clone(), wait)));
    }
    Ok(observed)
}

/// Services can leave with no drain that this claim records: the node went down, or the claim was lost. Nothing then says
/// how many allocations they had, so they must have all that their job asks for.
fn note_displaced(record: &mut NodeRecord, allocations: &[Allocation]) {
    let services = || allocations.iter().filter(|it| it.job_type == "service");
    if record.is_done || services().any(|it| it.is_wanted() && it.is_active() && !it.is_migrating()) {
        return;
    }
    for group in services().filter(|it| it.is_migrating() || it.was_lost()).map(group_of) {
        if record.services.iter().all(|(known, _)| *known != group) {
            record.services.push((group, u32::MAX.into()));
        }
    }
}

async fn select(client: &Client, desired: &Desired, nodes: &BTreeMap<String, NodeStub>) -> Result<Vec<String>> {
    match &desired.selection {
        Some(earlier) if earlier.ids.len() == earlier.count => Ok(earlier.ids.clone()),
        Some(_) => Err(Reason::NotOwned.because(format!(
            "Its claim is lost, and the status could not list all of its nodes. Set a new {RETRY} to drain those that match now"
        ))),
        None => {
            let (selector, all) = (&desired.settings.selector, nodes.values());
            let passing = selector.passing(client).await?;
            let matched = all.filter(|it| selector.admit(it) && passing.as_ref().is_none_or(|ids| ids.contains(&it.id)));
            Ok(matched.map(|node| node.id.clone()).collect())
        }
    }
}

fn require_free(claim: &Claimed<DrainEntry>, id: &str, name: &str) -> Result<()> {
    let Some(rival) = claim.others().find(|other| other.nodes.contains_key(id)) else { return Ok(()) };
    Err(Reason::Conflict.because(format!(
        "{} holds node {name}. Narrow one of the two selectors, delete one of the resources, or name that one in takeOverFrom",
        clip(&rival.ownership.last_owner().unwrap_or_default(), 400)
    )))
}

fn job_of((namespace, id, _): &Group) -> JobKey {
    JobKey { namespace: namespace.clone(), id: id.clone() }
}

/// Those that work, or are on their way to. A drain must not leave a group with fewer.
pub async fn baseline(client: &Client, groups: BTreeSet<Group>) -> Result<Vec<(Group, u64)>> {
    let mut counted = Vec::new();
    for group in groups {
        let all = client.job_allocations(&job_of(&group)).await?;
        let wanted = all.iter().filter(|it| it.task_group == group.2 && it.is_wanted() && it.is_active());
        let count = wanted.filter(|it| it.deployment_status.healthy != Some(false)).count() as u64;
        counted.push((group, count));
    }
    Ok(counted)
}

/// Nomad judges an allocation once, so a task that has since crashed is looked for too.
fn is_healthy(allocation: &Allocation) -> bool {
    allocation.is_wanted()
        && !allocation.is_migrating()
        && allocation.client_status == ClientStatus::Running
        && allocation.deployment_status.healthy == Some(true)
        && allocation.task_states.values().all(|task| task.state != "pending" || task.restarts == 0)
}

async fn awaited(client: &Client, group: &Group, needed: u64, leaving: &str) -> Result<Option<Awaited>> {
    let (key, name) = (job_of(group), &group.2);
    let job = client.job(&key).await?.filter(|job| !job.is_stopped());
    let needed = needed.min(job.and_then(|job| job.count(name)).unwrap_or(0));
    if needed == 0 {
        return Ok(None);
    }
    let all = client.job_allocations(&key).await?;
    let healthy = all.iter().filter(|it| it.task_group == *name && it.node_id != leaving && is_healthy(it)).count();
    if healthy as u64 >= needed {
        return Ok(None);
    }
    let evaluations = client.job_evaluations(&key).await?;
    let failures = evaluations.iter().filter_map(|it| Some((it.create_index, it.failed_groups.get(name)?)));
    let failure = failures.max_by_key(|(index, _)| *index).filter(|_| evaluations.iter().any(|it| it.is_blocked()));
    let state = match failure {
        Some((_, failure)) => format!("cannot be placed: {}", failure.summary()),
        None => format!("has {healthy} of {needed} allocations healthy on other nodes"),
    };
    Ok(Some(Awaited { what: format!("group {name:?} of {key} {state}"), is_blocked: failure.is_some() }))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn which_services_have_left_without_a_record() {
        let returned = json!({"DesiredDescription": "alloc is lost since its node is down"});
        for (fields, is_done, expected) in [
            (json!({"ClientStatus": "lost"}), false, 1),
            (returned.clone(), false, 1),
            (json!({"DesiredTransition": {"Migrate": true}}), false, 1),
            (returned, true, 0),
            (json!({"DesiredDescription": "alloc not needed due to job update"}), false, 0),
            (json!({"ClientStatus": "lost", "JobType": "system"}), false, 0),
        ] {
            let mut allocation = json!({"JobType": "service", "DesiredStatus": "stop", "ClientStatus": "complete"});
            allocation.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
            let mut record = NodeRecord { is_done, ..NodeRecord::default() };
            note_displaced(&mut record, &[serde_json::from_value(allocation).unwrap()]);
            assert_eq!(record.services.len(), expected, "{fields}");
        }
    }
}
