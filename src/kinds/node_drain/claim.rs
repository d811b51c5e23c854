//! A drain's entry in the one claim that all drains share, so that two cannot take a node at once. This is stored format.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::api::NodeTerms;
use crate::connection::claim::ClaimKey;
use crate::managed::{OwnerEntry, Ownership, Reach, Target};
use crate::nomad::nodes::NodeStub;
use crate::roll::room::Group;
use crate::text::digest_json;

/// The message of the drains that this kind begins. Any other is a person's.
const MESSAGE: &str = "drained by a NomadNodeDrain";

pub fn target() -> Target {
    let what = "the selected nodes".to_owned();
    Target { key: ClaimKey::cluster_wide("drains", "nodes"), what, object: None, reach: Reach::Region }
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DrainEntry {
    pub ownership: Ownership,
    /// The revision that has begun.
    pub settings: Option<Settings>,
    pub retry: Option<String>,
    /// By ID. It also has those that an earlier selector matched, until they are restored.
    pub nodes: BTreeMap<String, NodeRecord>,
    pub cut_off: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    pub selector: NodeTerms,
    pub max_concurrent: usize,
    pub deadline_millis: Option<u64>,
    pub ignore_system_jobs: bool,
    pub cordon_only: bool,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeRecord {
    pub name: String,
    /// The selector no longer matches it.
    pub is_released: bool,
    /// It is ineligible by this resource's doing alone.
    pub was_eligible: bool,
    /// It has been seen ineligible, so eligibility is drift.
    pub is_cordoned: bool,
    /// When its last drain before this resource's began, which tells a later one by a person.
    pub earlier_drain: String,
    /// A drain of it has been seen, so a cancellation is drift.
    pub has_begun: bool,
    /// It has been empty with its services healthy, so what becomes of those later is not this drain's concern.
    pub is_done: bool,
    /// The groups that its drain moves, with how many healthy allocations each must have again.
    pub services: Vec<(Group, u64)>,
    /// The batch allocations that ran when its drain began.
    pub batch: Vec<String>,
}

impl DrainEntry {
    pub fn selected(&self) -> impl Iterator<Item = (&String, &NodeRecord)> {
        self.nodes.iter().filter(|(_, record)| !record.is_released)
    }
}

impl OwnerEntry for DrainEntry {
    const IS_SHARED: bool = true;

    fn ownership(&mut self) -> &mut Ownership {
        &mut self.ownership
    }
}

impl Settings {
    pub fn revision(&self) -> String {
        digest_json(json!(self))[..8].to_owned()
    }

    pub fn selector_digest(&self) -> String {
        digest_json(json!(self.selector))[..8].to_owned()
    }

    pub fn deadline(&self) -> Option<Duration> {
        self.deadline_millis.map(Duration::from_millis)
    }

    /// Marks a drain as ours, and says how it was asked for, which the list of nodes does not.
    pub fn drain_meta(&self) -> Value {
        let deadline = self.deadline().map_or("none".to_owned(), crate::api::duration::show);
        json!({"message": MESSAGE, "deadline": deadline, "ignore-system-jobs": self.ignore_system_jobs.to_string()})
    }
}

pub fn has_our_drain(node: &NodeStub) -> bool {
    node.was_drained_with(MESSAGE)
}

impl NodeRecord {
    /// Somebody else has drained the node since it was chosen, or is doing so.
    pub fn is_in_other_hands(&self, node: &NodeStub) -> bool {
        let started = &node.last_drain.started_at;
        !has_our_drain(node) && (node.drain || !started.is_empty() && *started != self.earlier_drain)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_claim_is_frozen() {
        let stored = json!({
            "ownership": {"holder": {"owner": "default/a/NomadNodeDrain/b", "uid": "1"}},
            "settings": {
                "selector": {"names": ["n"]}, "maxConcurrent": 1, "deadlineMillis": 1000, "ignoreSystemJobs": true, "cordonOnly": false,
            },
            "retry": null,
            "nodes": {"id": {
                "name": "n", "isReleased": false, "wasEligible": true, "isCordoned": true, "earlierDrain": "", "hasBegun": true, "isDone": false,
                "services": [[["default", "web", "g"], 2]], "batch": ["a"],
            }},
            "cutOff": ["x"],
        });
        let entry: DrainEntry = serde_json::from_value(stored.clone()).unwrap();
        assert_eq!(json!(entry), stored);
        let meta = json!({"message": "drained by a NomadNodeDrain", "deadline": "1s", "ignore-system-jobs": "true"});
        assert_eq!(entry.settings.unwrap().drain_meta(), meta);
    }
}
