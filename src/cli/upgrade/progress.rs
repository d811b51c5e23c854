//! How far an upgrade has got. This is stored format.

use std::collections::BTreeMap;

use anyhow::Context;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Args;
use super::fleet::{Fleet, Observed, Server, is_replaced};
use crate::api::{Outcome, Reason, Result};
use crate::connection::claim::{Claim, ClaimKey};
use crate::nomad::{Client, Version};
use crate::roll::{Before, Step};

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Progress {
    /// Gossip and Raft soon forget a server that does not come back, and the rest would then look whole.
    pub servers: BTreeMap<String, Server>,
    /// The version that was asked for, and where the snapshot from before its first step is.
    pub snapshot: Option<(Version, String)>,
    pub steps: Vec<Begun>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Begun {
    /// [`super::fleet::Machine::id`]. The step's ordinal is found anew from it at each look.
    pub id: String,
    pub name: String,
    pub step: Step,
    /// A run has stopped at it, so the next one runs the command again if the member is not well.
    pub has_failed: bool,
    /// For a server whose agent is a client too: that node's ID, and what is to be checked of it.
    pub own_client: Option<(String, Step)>,
}

pub fn key(name: &str) -> ClaimKey {
    ClaimKey::cluster_wide("upgrade", name)
}

/// Reads a claim through the first server that answers, and returns that too.
pub async fn read_any<T: Default + DeserializeOwned + PartialEq + Serialize>(
    clients: &[Client],
    key: ClaimKey,
) -> Result<(&Client, Claim<T>)> {
    let reads = clients.iter().map(|client| {
        let key = key.clone();
        Box::pin(async move { Ok::<_, Outcome>((client, Claim::read(client, key).await?)) })
    });
    match clients {
        [] => Err(Reason::NomadUnavailable.because("There is no server to ask")),
        _ => futures::future::select_ok(reads).await.map(|(found, _)| found),
    }
}

impl Progress {
    pub async fn read(clients: &[Client]) -> anyhow::Result<Self> {
        let read = read_any::<Self>(clients, key("progress")).await;
        Ok(read.context("cannot read whether an upgrade is under way")?.1.content)
    }

    /// Only the holder of the lock may call it. The default content deletes the variable.
    pub async fn write(&self, clients: &[Client]) -> Result<()> {
        let (client, mut claim) = read_any::<Self>(clients, key("progress")).await?;
        claim.write(client, self.clone()).await
    }

    pub fn has_begun(&self, id: &str) -> bool {
        self.steps.iter().any(|begun| begun.id == id)
    }

    /// Settles which members the run is about.
    pub async fn observe_at_start(&mut self, fleet: &mut Fleet, args: &Args) -> anyhow::Result<Observed> {
        if args.start_over {
            // A node that this upgrade has drained must still be made eligible again.
            self.steps.retain(|begun| begun.step.drains);
            self.steps.iter_mut().for_each(|begun| begun.step.before = Before::default());
            (self.servers, self.snapshot) = Default::default();
        }
        self.servers.append(&mut fleet.servers);
        fleet.servers.clone_from(&self.servers);
        fleet.check_addresses()?;
        let observed = fleet.observe().await;
        let down = observed.nodes.iter().filter(|node| node.is_down());
        let left_out =
            down.filter(|node| args.skip_down_clients || is_replaced(node, &observed) && !self.has_begun(&node.id));
        fleet.left_out = left_out.map(|node| node.id.clone()).collect();
        Ok(if fleet.left_out.is_empty() { observed } else { fleet.observe().await })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_format_is_frozen() {
        let before = json!({"allocations": {"ab": ["t"]}, "lastEvent": 5, "clients": [], "meta": {}});
        let stored = json!({
            "servers": {"s0": {"ip": "10.0.0.1", "rpcAddress": "10.0.0.1:4647"}},
            "snapshot": [[1, 11, 3], "a.snap"],
            "steps": [{"id": "ab", "name": "c", "hasFailed": false, "ownClient": null, "step": {
                "role": "client", "ordinal": 0, "before": before, "drains": false, "hasDrained": false, "wasEligible": true, "pod": "1.9.7",
            }}],
        });
        assert_eq!(json!(serde_json::from_value::<Progress>(stored.clone()).unwrap()), stored);
    }
}
