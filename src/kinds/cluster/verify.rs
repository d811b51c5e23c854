//! The checks that end a step.

use std::collections::BTreeMap;

use super::names::Role;
use super::observed::{Member, Observed};
use super::reconciler::ClusterReconciler;
use super::state::{Before, Step};
use super::workloads::{self, Shortfall};
use crate::api::annotation::RETRY;
use crate::api::{Outcome, Reason, Result};
use crate::nomad::Client;
use crate::nomad::nodes::NodeStub;
use crate::text::{digest_json, list};

async fn dynamic_meta(client: &Client, node: &str) -> Result<BTreeMap<String, String>> {
    let meta = client.node_meta(node).await?.dynamic;
    Ok(meta.into_iter().map(|(key, value)| (key, digest_json(value.into())[..8].to_owned())).collect())
}

/// What [`ClusterReconciler::verify`] will look for.
pub async fn record(client: &Client, observed: &Observed, role: Role, member: &Member) -> Result<Before> {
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

impl ClusterReconciler<'_> {
    /// The error is what is still awaited, or what has gone wrong for good.
    pub async fn verify(&self, step: &Step) -> Result<()> {
        let member = &self.observed.members[step.role][step.ordinal];
        let wait = |what: &str| self.waiting(&format!("{} {what}", member.name));
        if let Some(trouble) = &member.trouble {
            return Err(wait(trouble));
        }
        let leader = self.leader()?;
        let from = self.state.rolling().and_then(|roll| roll.from);
        match (member.version, self.state.sets[step.role].version()) {
            (Some(runs), Some(wanted)) if runs != wanted => {
                return Err(wait(&format!("runs {runs}, and not {wanted}")));
            }
            (Some(runs), None) if Some(runs) < from => return Err(wait(&format!("runs {runs}, which is a downgrade"))),
            (None, _) => return Err(wait("does not tell its version")),
            _ => {}
        }
        if let Some(server) = &member.client {
            // The leader first, so that writes in between cannot keep the server behind for ever.
            let (ahead, own) = (leader.agent().await?, server.agent().await?);
            if ["last_log_index", "last_log_term"].iter().any(|figure| own.raft(figure) < ahead.raft(figure)) {
                return Err(wait("has not caught up with the leader's Raft log"));
            }
        }
        let mut clients =
            self.observed.members.clients.iter().filter(|client| step.before.clients.contains(&client.name));
        if let Some((client, trouble)) = clients.find_map(|client| Some((&client.name, client.trouble.as_ref()?))) {
            return Err(wait(&format!("was replaced, and {client} {trouble}")));
        }
        if let Some(node) = &member.node {
            let meta = dynamic_meta(leader, &node.id).await.map_err(|_| wait("has not connected to a server yet"))?;
            let changed = step.before.meta.iter().filter(|(key, value)| meta.get(*key) != Some(value));
            let changed: Vec<&String> = changed.map(|(key, _)| key).collect();
            if !changed.is_empty() {
                return Err(failed(member, &format!("its dynamic metadata is not as it was ({})", list(&changed))));
            }
            if step.drains && step.was_eligible && !node.is_eligible() {
                leader.undrain_node(&node.id).await?;
            }
        }
        self.verify_allocations(step, member, leader).await
    }

    fn drained(&self) -> Option<(&Step, &NodeStub)> {
        let step = self.state.step.as_ref().filter(|step| step.has_drained)?;
        Some((step, self.observed.members.clients.get(step.ordinal)?.working_node()?))
    }

    /// Nomad calls a drain complete while system jobs are still stopping.
    pub async fn require_drained(&self) -> Result<()> {
        let (Some((_, node)), Some(leader)) = (self.drained(), self.observed.leader_client()) else { return Ok(()) };
        match leader.allocations(Some(&node.id)).await?.iter().find(|allocation| allocation.is_active()) {
            Some(left) => Err(self.waiting(&format!("{} on {} has yet to end", workloads::describe(left), node.name))),
            None => Ok(()),
        }
    }

    /// A client that is removed must have left its work with the others, if there are to be any.
    pub async fn require_moved(&self) -> Result<()> {
        let Some((step, node)) = self.drained().filter(|_| self.desired.members.clients.replicas > 0) else {
            return Ok(());
        };
        let mut allocations = self.leader()?.allocations(None).await?;
        allocations.retain(|allocation| !allocation.job_type.starts_with("sys"));
        match workloads::shortfall(&step.before, &allocations, true) {
            Some(Shortfall::Absent(what) | Shortfall::Lost(what)) => {
                Err(self.waiting(&format!("after {} was drained, {what}. A new {RETRY} removes it anyway", node.name)))
            }
            None => Ok(()),
        }
    }

    async fn verify_allocations(&self, step: &Step, member: &Member, leader: &Client) -> Result<()> {
        if step.before.allocations.is_empty() {
            return Ok(());
        }
        let wait = |what: &str| self.waiting(&format!("after {} was replaced, {what}", member.name));
        // The tasks first: an allocation that fails between the two reads then shows in the second.
        for allocation in match &member.node {
            Some(node) if step.pod != member.pod_uid() => leader.allocations(Some(&node.id)).await?,
            _ => Vec::new(),
        } {
            let tasks = workloads::unconfirmed(&step.before, &allocation);
            // A task that runs outside the pod, such as in the host's Docker, has no new start to show.
            let measured = if tasks.is_empty() {
                Vec::new()
            } else {
                leader.measured_tasks(&allocation).await.unwrap_or_default()
            };
            if tasks.iter().any(|task| !measured.contains(task)) {
                return Err(wait(&format!("{} does not run again yet", workloads::describe(&allocation))));
            }
        }
        match workloads::shortfall(&step.before, &leader.allocations(None).await?, step.role == Role::Client) {
            Some(Shortfall::Absent(what)) => Err(wait(&what)),
            Some(Shortfall::Lost(what)) => Err(failed(member, &what)),
            None => Ok(()),
        }
    }
}

fn failed(member: &Member, what: &str) -> Outcome {
    Reason::DeploymentFailed.because(format!(
        "The roll has stopped after replacing {}: {what}. Find the cause, then set a new {RETRY} to go on",
        member.name
    ))
}
