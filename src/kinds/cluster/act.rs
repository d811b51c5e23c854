//! Carries out the planner's choice.

use std::time::Duration;

use super::names::Role;
use super::owned::ResourceType;
use super::plan::Action;
use super::reconciler::ClusterReconciler;
use super::state::{Roll, Set};
use super::{build, report, snapshot};
use crate::api::annotation::RETRY;
use crate::api::{Outcome, Reason, Result};
use crate::roll::plan::MAX_HANDOVERS;
use crate::roll::{Before, Step, verify};

impl ClusterReconciler<'_> {
    pub async fn act(&mut self, action: Action) -> Result<Outcome> {
        let (desired, observed) = (self.desired, self.observed);
        let name = |role, ordinal| desired.names.member(role, ordinal);
        let handovers =
            if matches!(action, Action::HandOver { .. }) { self.state.handovers.saturating_add(1) } else { 0 };
        let (reason, note) = match action {
            Action::Rest => return self.rest().await,
            Action::Wait(what) => return Err(self.held_up(&what)),
            Action::Restart => {
                self.owned.try_pod(&build::template(desired, Role::Server)).await?;
                let set = &mut self.state.sets.servers;
                (set.replicas, set.template) =
                    (desired.members.servers.replicas, build::template(desired, Role::Server));
                // They must all expect the same number of servers.
                self.apply().await?;
                for server in &observed.members.servers {
                    self.owned.remove(ResourceType::Pod, &server.name).await?;
                }
                ("Restarting", "Starting the servers again from the new spec, since no cluster has formed".to_owned())
            }
            Action::Adopt { role, is_healthy } => ("Rolling", self.adopt(role, is_healthy).await?),
            Action::Begin(role, ordinal) => {
                let member = &observed.members[role][ordinal];
                // A server that is to mend a cluster without a leader has nothing to record.
                let before = match observed.leader_client() {
                    Some(leader) => verify::record(leader, observed, role, member).await?,
                    None => Before::default(),
                };
                let was_eligible = self.was_eligible(member);
                self.state.step =
                    Some(Step { before, was_eligible, instance: member.pod_uid(), ..Step::new(role, ordinal) });
                ("", format!("Recorded what runs before touching {}", member.name))
            }
            Action::HandOver { to } => {
                let heir = &observed.members.servers[to];
                let peer = heir.peer.as_ref().ok_or_else(|| self.waiting(&format!("{} is not in Raft", heir.name)))?;
                if self.state.handovers >= MAX_HANDOVERS {
                    return Err(Reason::DeploymentFailed.because(format!(
                        "Leadership does not stay with {}. Find the cause in its log, then set a new {RETRY} to go on",
                        heir.name
                    )));
                }
                self.leader()?.transfer_leadership(peer).await?;
                ("HandedOver", format!("Handed leadership to {}", heir.name))
            }
            Action::Drain(ordinal) => {
                let member = &observed.members.clients[ordinal];
                // Stored first, so that the drain is undone whatever happens next.
                self.state.step.iter_mut().for_each(|step| step.drains = true);
                self.save().await?;
                if let Some(node) = &member.node {
                    self.leader()?.drain_node(&node.id, None).await?;
                }
                self.state.step.iter_mut().for_each(|step| step.has_drained = true);
                ("Draining", format!("Draining {}", member.name))
            }
            Action::DeletePod(role, ordinal) => {
                self.require_template_seen(role)?;
                self.require_drained().await?;
                self.owned.delete(ResourceType::Pod, &name(role, ordinal)).await?;
                ("Replacing", format!("Replacing {}", name(role, ordinal)))
            }
            Action::Verify => {
                let Some(step) = self.state.step.clone() else { return self.rest().await };
                self.verify(&step).await?;
                self.state.step = None;
                ("Verified", format!("{} has passed its checks", name(step.role, step.ordinal)))
            }
            Action::Abandon => {
                let drained = self.state.step.take().filter(|step| step.drains && step.was_eligible);
                self.state.to_undrain.extend(drained.map(|step| name(step.role, step.ordinal)));
                ("", "The step under way has given way to a change of the spec".to_owned())
            }
            Action::AddServer => {
                let ordinal = self.state.sets.servers.replicas;
                self.state.sets.servers.replicas += 1;
                self.state.step = Some(Step::new(Role::Server, ordinal));
                ("Scaling", format!("Adding {}", name(Role::Server, ordinal)))
            }
            Action::RemoveServer => {
                let last = self.state.sets.servers.replicas - 1;
                if let Some(peer) = &observed.members.servers[last].peer {
                    self.leader()?.remove_peer(peer).await?;
                }
                // Here the state comes last. Were it first, a crash could give the leader time to
                // make the server a voter again, and the next reconcile would stop a voter.
                self.state.sets.servers.replicas = last;
                self.apply().await?;
                ("Scaling", format!("Removed {} from Raft", name(Role::Server, last)))
            }
            Action::AddClients => {
                let (set, replicas) = (&self.state.sets.clients, desired.members.clients.replicas);
                let set = if set.replicas == 0 {
                    Set::of(desired, Role::Client, replicas)
                } else {
                    Set { replicas, ..set.clone() }
                };
                self.owned.try_pod(&set.template).await?;
                self.state.sets.clients = set;
                ("Scaling", format!("Scaling to {replicas} clients"))
            }
            Action::RemoveClient => {
                self.require_drained().await?;
                self.require_moved().await?;
                self.state.sets.clients.replicas -= 1;
                self.state.step = None;
                ("Scaling", format!("Removing {}", name(Role::Client, self.state.sets.clients.replicas)))
            }
            Action::CompleteRoll => {
                self.state.roll.iter_mut().for_each(|roll| roll.is_complete = true);
                ("Rolled", "Every pod is as the spec says".to_owned())
            }
        };
        (self.state.since, self.state.is_settled, self.state.handovers) = (self.cx.now, false, handovers);
        self.save().await?;
        Ok(self.announce(reason, note))
    }

    /// A pod that is deleted any sooner comes back from the old template.
    pub fn require_template_seen(&self, role: Role) -> Result<()> {
        match self.owned.get(ResourceType::StatefulSet, &self.desired.names.set(role)) {
            Some(set) if set["status"]["observedGeneration"] == set["metadata"]["generation"] => Ok(()),
            _ => Err(self.waiting("Kubernetes has not seen the new pod template")),
        }
    }

    /// An empty `reason` makes no event.
    fn announce(&mut self, reason: &str, note: String) -> Outcome {
        if !reason.is_empty() {
            self.cx.acted(reason, &note);
        }
        self.under_way(note)
    }

    /// The outcome after an act, whose effect the next reconcile looks at.
    pub fn under_way(&self, note: String) -> Outcome {
        Reason::Deploying.because(note).recheck_in(Duration::from_millis(250))
    }

    /// A change that has not begun has no time limit.
    fn held_up(&self, what: &str) -> Outcome {
        let state = &*self.state;
        let can_be_forced = state.is_formed
            && state.step.is_none()
            && self.observed.leader_error.is_none()
            && self.desired.members.servers.revision != state.sets.servers.revision();
        let hint =
            if can_be_forced { format!(". If the change is what mends it, set a new {RETRY}") } else { String::new() };
        if state.is_settled {
            return report::unwell(self.observed, format!("A change waits for a healthy cluster: {what}{hint}"));
        }
        self.waiting(&format!("{what}{hint}"))
    }

    /// With nothing left to do, the outcome is the cluster's health.
    async fn rest(&mut self) -> Result<Outcome> {
        self.grow_volumes().await?;
        let health = report::health(self.observed);
        self.state.is_settled |= health.is_ready();
        if self.state.is_settled { Ok(health) } else { Err(self.waiting(&health.message)) }
    }

    pub async fn adopt(&mut self, role: Role, is_healthy: bool) -> Result<String> {
        let desired = self.desired;
        let template = build::template(desired, role);
        // Both roles, so that a fault in the clients' spec shows before a server is touched.
        for role in super::names::ROLES.into_iter().filter(|role| desired.members[*role].replicas > 0) {
            self.owned.try_pod(&build::template(desired, role)).await?;
        }
        let mut note = format!("Rolling the {}s to revision {}", role.name(), desired.members[role].revision);
        if self.state.sets[role].replicas > 0 {
            let mut roll = self.state.rolling().cloned().unwrap_or_else(|| Roll {
                started_at: self.cx.now,
                from: self.observed.versions(Role::Server).min().or(self.state.version),
                snapshot: None,
                is_forced: false,
                is_complete: false,
            });
            roll.is_forced |= !is_healthy && (self.state.step.is_none() || self.is_retried);
            // A correction keeps the snapshot from before the fault.
            let is_correction = self.state.step.is_some() || role == Role::Client;
            if desired.spec.upgrade.snapshot && !(is_correction && roll.snapshot.is_some()) {
                if let Some(error) = &self.observed.leader_error {
                    return Err(snapshot::failed(error));
                } else if let Some(leader) = self.observed.leader_client() {
                    let taken = snapshot::take(self.owned, self.state, leader, self.cx.now).await?;
                    note += &format!("; the snapshot is in the Secrets labelled {}", taken.secrets);
                    roll.snapshot = Some(taken);
                }
            }
            self.state.roll = Some(roll);
        }
        self.state.sets[role].template = template;
        Ok(note)
    }
}
