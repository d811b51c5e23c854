//! Brings one node in line. Many of these run at once, and one that fails affects no other.

use super::claim::NodeClaim;
use super::plan::{Desired, plan};
use crate::api::{Next, Outcome, Result};
use crate::connection::claim::{Claim, Holder};
use crate::nomad::Client;
use crate::nomad::nodes::NodeStub;

/// In the order in which they matter.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum State {
    Conflict,
    Unreachable,
    /// Its turn has not come, or another writer got in first.
    Waiting,
    /// The node has the keys, and the scheduler has yet to hear of them.
    Propagating,
    Withheld,
    Drifted,
    Down,
    Synced,
}

impl State {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

#[derive(Clone)]
pub struct Finding {
    pub state: State,
    /// For a conflict or an unreachable node, the cause.
    pub cause: String,
    /// The keys that differed.
    pub keys: Vec<String>,
    pub is_drift: bool,
    pub was_written: bool,
}

impl Finding {
    pub fn of(state: State, cause: impl Into<String>) -> Self {
        Self { state, cause: cause.into(), keys: Vec::new(), is_drift: false, was_written: false }
    }
}

#[derive(Clone, Copy)]
pub struct Syncer<'a> {
    pub client: &'a Client,
    pub me: &'a Holder,
    pub predecessor: Option<&'a str>,
    pub may_write: bool,
    pub repairs_drift: bool,
    /// The claims are lost, and the status says that this revision has been applied.
    pub has_lost_claims: bool,
}

impl Syncer<'_> {
    /// Fails only for what would fail on every node, such as a denied token.
    pub async fn sync(&self, node: &NodeStub, desired: &Desired, claim: &mut Claim<NodeClaim>) -> Result<Finding> {
        match self.try_sync(node, desired, claim).await {
            Err(outcome) if outcome.next == Next::Again => Ok(Finding::of(State::Waiting, "")),
            Err(Outcome { cause: Some(error), .. }) if error.is_outage() => {
                Ok(Finding::of(State::Unreachable, error.to_string()))
            }
            other => other,
        }
    }

    async fn try_sync(&self, node: &NodeStub, desired: &Desired, claim: &mut Claim<NodeClaim>) -> Result<Finding> {
        let client = self.client;
        let inherited = claim.content.clone().inherited_by(self.me, self.predecessor);
        if node.is_down() {
            // So that a predecessor's deletion cannot take the keys away when the node is back.
            if self.may_write {
                claim.write(client, inherited).await?;
            }
            return Ok(Finding::of(State::Down, ""));
        }
        let meta = client.node_meta(&node.id).await?;
        let plan = plan(&node.id, self.me, desired, &inherited, &meta);
        let differs = !plan.patch.is_empty();
        let is_drift = differs && (plan.is_repair || self.has_lost_claims);
        let was_written = differs && self.may_write && (self.repairs_drift || !is_drift);
        if self.may_write {
            if was_written {
                claim.write(client, plan.before).await?;
                client.patch_node_meta(&node.id, &plan.patch).await?;
            }
            claim.write(client, plan.after).await?;
        }

        let mut cause = String::new();
        let state = if let Some((key, rival)) = plan.lost.first() {
            cause = format!("{} holds the key {key} with another value", crate::text::clip(rival, 400));
            State::Conflict
        } else if differs && !was_written {
            if is_drift && !self.repairs_drift { State::Drifted } else { State::Withheld }
        } else if plan.won.is_empty() {
            State::Synced
        } else {
            let registered = client.registered_node_meta(&node.id).await?;
            if plan.won.iter().all(|(key, value)| registered.get(key) == value.as_ref()) {
                State::Synced
            } else {
                State::Propagating
            }
        };
        Ok(Finding { state, cause, keys: plan.patch.into_keys().collect(), is_drift, was_written })
    }
}
