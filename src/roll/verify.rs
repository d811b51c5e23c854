//! The checks that end a step.

use std::collections::BTreeMap;

use super::workloads::{self, Shortfall};
use super::{Before, Host, Member, Observed, Role, Step};
use crate::nomad::{self, Client, Version};
use crate::text::{digest_json, list};

#[derive(Clone, Copy)]
pub struct Expected {
    pub version: Option<Version>,
    /// The version before the roll, below which no member may end up.
    pub from: Option<Version>,
    /// A client's tasks outlive its agent, so none may have been restarted. Nomad tells only of a task that a
    /// new agent has not found, so the caller must give it time to.
    pub keeps_tasks: bool,
}

/// What a step can stop at. `Drain` and `Command` come before [`verify`], and are the caller's to report.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Check {
    Drain,
    Command,
    Health,
    Version,
    RaftLog,
    Clients,
    Metadata,
    Allocations,
}

pub enum Unmet {
    /// It may yet pass.
    Pending(Check, String),
    /// It never will.
    Failed(Check, String),
    Unread(nomad::Error),
}

impl From<nomad::Error> for Unmet {
    fn from(error: nomad::Error) -> Self {
        Self::Unread(error)
    }
}

async fn dynamic_meta(client: &Client, node: &str) -> nomad::Result<BTreeMap<String, String>> {
    let meta = client.node_meta(node).await?.dynamic;
    Ok(meta.into_iter().map(|(key, value)| (key, digest_json(value.into())[..8].to_owned())).collect())
}

/// What [`verify`] will look for.
pub async fn record<H: Host>(
    client: &Client,
    observed: &Observed<H>,
    role: Role,
    member: &Member<H>,
) -> nomad::Result<Before> {
    match member.working_node() {
        _ if role == Role::Server => {
            let clients = observed.members.clients.iter().filter(|it| it.trouble.is_none()).map(|it| it.name.clone());
            Ok(Before { clients: clients.collect(), ..workloads::record(&client.allocations(None).await?) })
        }
        Some(node) => {
            let before = workloads::record(&client.allocations(Some(&node.id)).await?);
            Ok(Before { meta: dynamic_meta(client, &node.id).await?, ..before })
        }
        None => Ok(Before::default()),
    }
}

/// It also undoes the step's drain, once the client is well.
pub async fn verify<H: Host>(observed: &Observed<H>, step: &Step, expected: Expected) -> Result<(), Unmet> {
    let member = &observed.members[step.role][step.ordinal];
    let wait = |check, what: &str| Unmet::Pending(check, format!("{} {what}", member.name));
    if let Some(trouble) = &member.trouble {
        return Err(wait(Check::Health, trouble));
    }
    let leader = observed.leader_client().ok_or(Unmet::Pending(Check::Health, "there is no leader".to_owned()))?;
    let wrong_version = match (member.version, expected.version) {
        (Some(runs), Some(wanted)) if runs != wanted => Some(format!("runs {runs}, and not {wanted}")),
        (Some(runs), None) if Some(runs) < expected.from => Some(format!("runs {runs}, which is a downgrade")),
        (None, _) => Some("does not tell its version".to_owned()),
        _ => None,
    };
    wrong_version.map_or(Ok(()), |what| Err(wait(Check::Version, &what)))?;
    if let Some(server) = &member.client {
        // The leader first, so that writes in between cannot keep the server behind for ever.
        let (ahead, own) = (leader.agent().await?, server.agent().await?);
        if ["last_log_index", "last_log_term"].iter().any(|figure| own.raft(figure) < ahead.raft(figure)) {
            return Err(wait(Check::RaftLog, "has not caught up with the leader's Raft log"));
        }
    }
    let mut clients = observed.members.clients.iter().filter(|client| step.before.clients.contains(&client.name));
    if let Some((client, trouble)) = clients.find_map(|client| Some((&client.name, client.trouble.as_ref()?))) {
        return Err(wait(Check::Clients, &format!("was {}, and {client} {trouble}", H::REPLACED)));
    }
    if let Some(node) = &member.node {
        let meta = dynamic_meta(leader, &node.id).await;
        let meta = meta.map_err(|_| wait(Check::Health, "has not connected to a server yet"))?;
        let changed = step.before.meta.iter().filter(|(key, value)| meta.get(*key) != Some(value));
        let changed: Vec<&String> = changed.map(|(key, _)| key).collect();
        if !changed.is_empty() {
            let what = format!("its dynamic metadata is not as it was ({})", list(&changed));
            return Err(Unmet::Failed(Check::Metadata, what));
        }
        if step.must_undrain(node) && !node.is_eligible() {
            leader.undrain_node(&node.id).await?;
        }
    }
    if step.before.allocations.is_empty() { Ok(()) } else { verify_allocations(step, member, leader, expected).await }
}

async fn verify_allocations<H: Host>(
    step: &Step,
    member: &Member<H>,
    leader: &Client,
    expected: Expected,
) -> Result<(), Unmet> {
    let wait =
        |what: &str| Unmet::Pending(Check::Allocations, format!("after {} was {}, {what}", member.name, H::REPLACED));
    // The tasks first: an allocation that fails between the two reads then shows in the second.
    for allocation in match &member.node {
        Some(node) if step.instance != member.host.instance() => leader.allocations(Some(&node.id)).await?,
        _ => Vec::new(),
    } {
        if expected.keeps_tasks {
            workloads::interruption(&step.before, &allocation, step.drains)
                .map_or(Ok(()), |what| Err(Unmet::Failed(Check::Allocations, what)))?;
            continue;
        }
        let tasks = workloads::unconfirmed(&step.before, &allocation);
        // A task that runs outside the pod, such as in the host's Docker, has no new start to show.
        let measured =
            if tasks.is_empty() { Vec::new() } else { leader.measured_tasks(&allocation).await.unwrap_or_default() };
        if tasks.iter().any(|task| !measured.contains(task)) {
            return Err(wait(&format!("{} does not run again yet", workloads::describe(&allocation))));
        }
    }
    let mut all = leader.allocations(None).await?;
    // A system job does not come back to a node that stays ineligible.
    if step.drains && !member.node.as_ref().is_some_and(|node| node.is_eligible() || step.must_undrain(node)) {
        all.retain(|allocation| !allocation.job_type.starts_with("sys"));
    }
    match workloads::shortfall(&step.before, &all, step.role == Role::Client) {
        Some(Shortfall::Absent(what)) => Err(wait(&what)),
        Some(Shortfall::Lost(what)) => Err(Unmet::Failed(Check::Allocations, what)),
        None => Ok(()),
    }
}
