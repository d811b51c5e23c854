//! The NomadNodeDrain resource.

#![allow(clippy::duplicated_attributes, reason = "printer columns may have the same type")]

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::duration::PATTERN;
use crate::api::{CommonSpec, CommonStatus, NodeTerms, Plan, RestorePolicy};

/// Which nodes to empty, and how fast.
#[derive(Clone, CustomResource, Debug, Deserialize, JsonSchema, Serialize)]
#[kube(
    group = "nomad-operator.dev",
    version = "v1alpha1",
    kind = "NomadNodeDrain",
    namespaced,
    shortname = "ndrain",
    status = "DrainStatus",
    doc = "Moves the work off Nomad client nodes, a few nodes at a time, and keeps them ineligible.",
    printcolumn(name = "Matched", type_ = "integer", json_path = ".status.matchedNodes"),
    printcolumn(name = "Drained", type_ = "integer", json_path = ".status.drainedNodes")
)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "!has(self.deadline) || self.deadline.matches('[1-9]')",
    "message": "deadline must be above zero; leave it out to stop nothing by force",
}]))]
pub struct DrainSpec {
    #[serde(flatten)]
    pub common: CommonSpec,
    /// Chooses the nodes, once: a node that matches only later is not touched. A node must match every term, and any
    /// one value of a list.
    pub selector: Selector,
    /// How many of the nodes may drain at once.
    #[serde(default = "one")]
    #[schemars(range(min = 1, max = 1000))]
    pub max_concurrent: usize,
    /// How long each node may take. What still runs there is then stopped by force. Without it nothing is.
    #[schemars(length(max = 32), pattern(PATTERN))]
    pub deadline: Option<String>,
    /// Leaves system jobs running.
    #[serde(default)]
    pub ignore_system_jobs: bool,
    /// Only makes the nodes ineligible, and moves nothing.
    #[serde(default)]
    pub cordon_only: bool,
    /// What happens when this resource is deleted. `Restore` ends its drains, and gives each node the eligibility that
    /// it was found with. `Orphan` leaves the nodes as they are.
    #[serde(default = "RestorePolicy::restore")]
    pub deletion_policy: RestorePolicy,
}

fn one() -> usize {
    1
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "has(self.names) || has(self.ids) || has(self.datacenters) || has(self.nodeClasses) || has(self.nodePools) || has(self.filter)",
    "message": "the selector is empty; give it a term",
}]))]
pub struct Selector {
    #[serde(flatten)]
    pub terms: NodeTerms,
}

/// How far the drain has got.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DrainStatus {
    #[serde(flatten)]
    pub common: CommonStatus,
    /// How many nodes the selector matched.
    pub matched_nodes: Option<usize>,
    /// How many of them are empty, with their services healthy elsewhere, or are gone.
    pub drained_nodes: Option<usize>,
    /// The nodes that are draining, or whose services are not healthy again yet.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub draining: Vec<String>,
    /// The batch allocations that a deadline has stopped. The first 20 are listed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cut_off: Vec<String>,
    /// The nodes that were chosen, which outlives a lost claim.
    pub selection: Option<Selection>,
    /// What would change, while a change is held back.
    pub plan: Option<Plan>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
pub struct Selection {
    /// A digest of the selector.
    pub selector: String,
    /// How many nodes it matched.
    pub count: usize,
    /// Their IDs. A list of several hundred is cut short.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ids: Vec<String>,
}
