//! The NomadNodeMeta resource.

#![allow(clippy::duplicated_attributes, reason = "printer columns may have the same type")]

use std::collections::BTreeMap;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::{CommonSpec, CommonStatus, NodeTerms, Plan, RestorePolicy};

/// Dot-separated HCL identifiers, which is what Nomad accepts.
const KEY: &str = r"^[\pL_][\pL\pN_-]*([.][\pL_][\pL\pN_-]*)*$";

/// Which nodes, and which keys to set or hide on them.
#[derive(Clone, CustomResource, Debug, Default, Deserialize, JsonSchema, Serialize)]
#[kube(
    group = "nomad-operator.dev",
    version = "v1alpha1",
    kind = "NomadNodeMeta",
    plural = "nomadnodemetas",
    namespaced,
    shortname = "nmeta",
    status = "NodeMetaStatus",
    doc = "Dynamic metadata on the Nomad client nodes that a selector matches.",
    printcolumn(name = "Matched", type_ = "integer", json_path = ".status.matchedNodes"),
    printcolumn(name = "Synced", type_ = "integer", json_path = ".status.syncedNodes")
)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "!has(self.meta) || !has(self.unset) || !self.unset.exists(key, key in self.meta)",
    "message": "a key is in both meta and unset; keep it in one",
}]))]
pub struct NodeMetaSpec {
    #[serde(flatten)]
    pub common: CommonSpec,
    /// Chooses the nodes. A node must match every term, and any one value of a list.
    pub selector: Selector,
    /// Keys to set. The values are text, so quote a number or a boolean.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("maxProperties" = 128, "x-kubernetes-validations" = [{
        "rule": format!("self.all(key, key.matches(r'{KEY}'))"),
        "message": "a key must be names joined by dots; a name has letters, digits, _ and -, and starts with a letter or _",
    }]))]
    pub meta: BTreeMap<String, String>,
    /// Keys to hide, even those from the agent's config file.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 128), inner(length(max = 256), pattern(KEY)))]
    pub unset: Vec<String>,
    /// What happens to the keys when this resource is deleted. `Restore` gives each the value in the
    /// agent's config file, or none. `Orphan` leaves them.
    #[serde(default = "RestorePolicy::restore")]
    pub deletion_policy: RestorePolicy,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "(has(self.all) && self.all) || has(self.names) || has(self.ids) || has(self.datacenters) || has(self.nodeClasses) || has(self.nodePools) || has(self.filter)",
    "message": "the selector is empty; give it a term, or all: true for every node",
}]))]
pub struct Selector {
    /// Matches every node.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub all: Option<bool>,
    #[serde(flatten)]
    pub terms: NodeTerms,
}

/// How far the keys have got.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NodeMetaStatus {
    #[serde(flatten)]
    pub common: CommonStatus,
    /// How many nodes the selector matches.
    pub matched_nodes: Option<usize>,
    /// How many of them have every key.
    pub synced_nodes: Option<usize>,
    /// Nodes that are not as they should be. The first 20 are listed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pending_nodes: Vec<PendingNode>,
    /// What would change, while a change is held back.
    pub plan: Option<Plan>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct PendingNode {
    /// The node's name.
    pub name: String,
    /// One of conflict, unreachable, waiting, propagating, withheld, drifted and down.
    pub reason: String,
}
