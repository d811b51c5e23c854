//! Client nodes and their metadata.

use std::collections::BTreeMap;
use std::time::Duration;

use reqwest::Method;
use serde::Deserialize;
use serde_json::json;

use super::agent::AGENT_TIMEOUT;
use super::client::segment;
use super::jobs::items;
use super::{Client, Listed, Result, Wait, nullable};

const READ: &str = "node read";
const OWN_DRAIN: &str = "drained by nomad-operator";

pub type Meta = BTreeMap<String, String>;
/// `None` hides a key of the agent's config file, and removes any other.
pub type MetaPatch = BTreeMap<String, Option<String>>;

#[derive(Clone, Debug, Default, Deserialize, Hash)]
#[serde(rename_all = "PascalCase")]
pub struct NodeStub {
    #[serde(rename = "ID")]
    pub id: String,
    pub name: String,
    pub datacenter: String,
    pub node_class: String,
    pub node_pool: String,
    pub status: String,
    pub version: String,
    /// The host of its HTTP address.
    #[serde(default)]
    pub address: String,
    pub drain: bool,
    #[serde(default, deserialize_with = "nullable")]
    pub last_drain: LastDrain,
    pub scheduling_eligibility: String,
    pub create_index: u64,
    /// Moves some seconds after the node's metadata does.
    pub modify_index: u64,
    #[serde(default, deserialize_with = "nullable")]
    pub drivers: BTreeMap<String, Driver>,
}

#[derive(Clone, Debug, Default, Deserialize, Hash)]
#[serde(default, rename_all = "PascalCase")]
pub struct Driver {
    healthy: bool,
}

/// The drain under way, or else the last one.
#[derive(Clone, Debug, Default, Deserialize, Hash)]
#[serde(default, rename_all = "PascalCase")]
pub struct LastDrain {
    /// Empty if there has been none.
    pub started_at: String,
    pub status: String,
    /// From whoever began it, or last changed it with metadata of their own.
    #[serde(deserialize_with = "nullable")]
    pub meta: Meta,
}

impl NodeStub {
    pub fn is_eligible(&self) -> bool {
        self.scheduling_eligibility == "eligible"
    }

    /// Its last drain is one of [`Client::drain_node`], and not a person's.
    pub fn was_drained_for_roll(&self) -> bool {
        self.was_drained_with(OWN_DRAIN)
    }

    pub fn was_drained_with(&self, message: &str) -> bool {
        self.last_drain.meta.get("message").is_some_and(|it| it == message)
    }

    pub fn has_driver(&self, name: &str) -> bool {
        self.drivers.get(name).is_some_and(|driver| driver.healthy)
    }

    pub fn is_down(&self) -> bool {
        matches!(self.status.as_str(), "down" | "disconnected")
    }
}

#[derive(Debug, Default, Deserialize)]
pub struct NodeMeta {
    #[serde(rename = "Meta", deserialize_with = "nullable")]
    pub effective: Meta,
    /// From the agent's config file. Only the node itself tells this.
    #[serde(rename = "Static", default, deserialize_with = "nullable")]
    pub configured: Meta,
    /// What has been set through the API.
    #[serde(rename = "Dynamic", default, deserialize_with = "nullable")]
    pub dynamic: MetaPatch,
}

impl Client {
    /// `filter` is in Nomad's filter syntax, and sees each node's `Meta` and `Attributes` too.
    pub async fn nodes(&self, filter: Option<&str>, wait: Option<Wait>) -> Result<Listed<NodeStub>> {
        let call = self.get("nodes.list", "nodes", READ);
        filter.into_iter().fold(call, |call, filter| call.query("filter", filter)).list(wait).await
    }

    /// As the node itself has it.
    pub async fn node_meta(&self, id: &str) -> Result<NodeMeta> {
        self.get("node.meta.read", "client/metadata", READ).query("node_id", id).timeout(AGENT_TIMEOUT).json().await
    }

    /// As the scheduler sees it, which lags by up to 10 s.
    pub async fn registered_node_meta(&self, id: &str) -> Result<Meta> {
        Ok(self.get("node.read", format!("node/{}", segment(id)), READ).json::<NodeMeta>().await?.effective)
    }

    /// The IP addresses on which it offers ports, in all its host networks.
    pub async fn node_addresses(&self, id: &str) -> Result<Vec<String>> {
        let node: serde_json::Value = self.get("node.read", format!("node/{}", segment(id)), READ).json().await?;
        let networks = items(&node["NodeResources"]["NodeNetworks"]).iter();
        let addresses = networks.flat_map(|network| items(&network["Addresses"]));
        Ok(addresses.filter_map(|it| Some(it["Address"].as_str()?.to_owned())).collect())
    }

    /// Has the scheduler look at the jobs on it, and at every system job.
    pub async fn evaluate_node(&self, id: &str) -> Result<()> {
        self.write(Method::PUT, "node.evaluate", format!("node/{}/evaluate", segment(id)), "node write").done().await
    }

    /// Without a deadline nothing is ever stopped by force. The node stays ineligible afterwards.
    pub async fn drain_node(&self, id: &str, deadline: Option<Duration>) -> Result<()> {
        self.drain_node_as(id, deadline, false, json!({"message": OWN_DRAIN})).await
    }

    /// On a node that is draining, it starts the deadline anew.
    pub async fn drain_node_as(
        &self,
        id: &str,
        deadline: Option<Duration>,
        keeps_system_jobs: bool,
        meta: serde_json::Value,
    ) -> Result<()> {
        let spec = json!({"Deadline": deadline.unwrap_or_default().as_nanos(), "IgnoreSystemJobs": keeps_system_jobs});
        self.set_drain(id, json!({"DrainSpec": spec, "Meta": meta})).await
    }

    /// Ends any drain, and makes the node eligible.
    pub async fn undrain_node(&self, id: &str) -> Result<()> {
        self.cancel_drain(id, true).await
    }

    pub async fn cancel_drain(&self, id: &str, makes_eligible: bool) -> Result<()> {
        self.set_drain(id, json!({"DrainSpec": null, "MarkEligible": makes_eligible})).await
    }

    /// Nomad refuses to make a node eligible while it drains.
    pub async fn set_eligibility(&self, id: &str, is_eligible: bool) -> Result<()> {
        let call =
            self.write(Method::PUT, "node.eligibility", format!("node/{}/eligibility", segment(id)), "node write");
        call.body(&json!({"Eligibility": if is_eligible { "eligible" } else { "ineligible" }})).done().await
    }

    async fn set_drain(&self, id: &str, body: serde_json::Value) -> Result<()> {
        self.write(Method::PUT, "node.drain", format!("node/{}/drain", segment(id)), "node write")
            .body(&body)
            .done()
            .await
    }

    pub async fn purge_node(&self, id: &str) -> Result<()> {
        self.write(Method::PUT, "node.purge", format!("node/{}/purge", segment(id)), "node write").done().await
    }

    /// Costs a Raft write even if it changes nothing.
    pub async fn patch_node_meta(&self, id: &str, patch: &MetaPatch) -> Result<()> {
        let call = self.write(Method::POST, "node.meta.write", "client/metadata", "node write");
        call.query("node_id", id).timeout(AGENT_TIMEOUT).body(&json!({"Meta": patch})).done().await
    }
}
