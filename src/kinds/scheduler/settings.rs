//! The settings that a spec names, and the claim that remembers them. Pure.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::api::{SchedulerSpec, WorkersSpec};
use crate::connection::claim::ClaimKey;
use crate::managed::{OwnerEntry, Ownership};
use crate::nomad::scheduler::{CORE, Workers};
use crate::text::digest_json;

/// Variables belong to a region, so this one path makes one owner for each, whatever the connection.
pub fn claim_key() -> ClaimKey {
    ClaimKey::cluster_wide("scheduler", "configuration")
}

/// This is stored format.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SchedulerClaim {
    #[serde(flatten)]
    pub ownership: Ownership,
    pub settings: Settings,
    /// Digest of the settings and the retry token.
    pub stamp: String,
    /// The stamp that was last written to the region. While it is the current one, a difference is drift.
    pub applied: String,
    /// What each field was before the first write to it.
    pub found: Fields,
    /// By name.
    pub servers: BTreeMap<String, ServerRecord>,
}

impl OwnerEntry for SchedulerClaim {
    const OUTLIVES_OWNER: bool = true;

    fn ownership(&mut self) -> &mut Ownership {
        &mut self.ownership
    }

    /// Anyone but a named successor restores what it finds itself.
    fn binds_new_owner(&self, is_successor: bool) -> bool {
        is_successor
    }
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct ServerRecord {
    /// Its workers before the first write.
    pub found: Workers,
    /// The stamp that was last written to it.
    pub applied: String,
    /// Where a write of two [`steps`] is going, so that a crash cannot leave the count on its detour.
    pub pending: Option<Workers>,
}

/// Values by their path in Nomad's configuration, with a dot between its parts.
pub type Fields = BTreeMap<String, Value>;

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct Settings {
    pub fields: Fields,
    pub workers: Option<WorkersSpec>,
}

impl Settings {
    pub fn revision(&self) -> String {
        digest_json(json!(self))[..8].to_owned()
    }

    pub fn stamp(&self, retry: Option<String>) -> String {
        digest_json(json!([self.revision(), retry]))
    }

    pub fn of(spec: &SchedulerSpec) -> Self {
        let preemption = spec.preemption.clone().unwrap_or_default();
        let fields = [
            ("SchedulerAlgorithm", json!(spec.scheduler_algorithm)),
            ("MemoryOversubscriptionEnabled", json!(spec.memory_oversubscription_enabled)),
            ("RejectJobRegistration", json!(spec.reject_job_registration)),
            ("PauseEvalBroker", json!(spec.pause_eval_broker)),
            ("PreemptionConfig.SystemSchedulerEnabled", json!(preemption.system)),
            ("PreemptionConfig.SysBatchSchedulerEnabled", json!(preemption.sys_batch)),
            ("PreemptionConfig.BatchSchedulerEnabled", json!(preemption.batch)),
            ("PreemptionConfig.ServiceSchedulerEnabled", json!(preemption.service)),
        ];
        let named = fields.into_iter().filter(|(_, value)| !value.is_null());
        let workers = spec
            .workers
            .clone()
            .filter(|workers| workers.num_schedulers.is_some() || workers.enabled_schedulers.is_some());
        Self { fields: named.map(|(path, value)| (path.to_owned(), value)).collect(), workers }
    }
}

pub fn read<'a>(config: &'a Value, path: &str) -> &'a Value {
    path.split('.').fold(config, |value, part| &value[part])
}

/// Sets `fields` in `config`, leaves all else as it is, and returns the paths that changed.
pub fn merge(config: &mut Value, fields: &Fields) -> Vec<String> {
    let mut changed = Vec::new();
    for (path, value) in fields {
        if let Some(slot) = config.pointer_mut(&format!("/{}", path.replace('.', "/"))).filter(|slot| *slot != value) {
            *slot = value.clone();
            changed.push(path.clone());
        }
    }
    changed
}

impl WorkersSpec {
    /// Nomad takes a missing count for zero, so what the spec leaves out is copied from `current`.
    pub fn applied_to(&self, current: &Workers) -> Workers {
        let with_core = |names: &Vec<String>| names.iter().cloned().chain([CORE.to_owned()]).collect::<BTreeSet<_>>();
        Workers {
            num_schedulers: self.num_schedulers.unwrap_or(current.num_schedulers),
            enabled_schedulers: self
                .enabled_schedulers
                .as_ref()
                .map_or_else(|| current.enabled_schedulers.clone(), with_core),
        }
    }

    /// The same fields, with the values in `found`.
    pub fn restoring(&self, found: &Workers) -> Self {
        Self {
            num_schedulers: self.num_schedulers.map(|_| found.num_schedulers),
            enabled_schedulers: self
                .enabled_schedulers
                .as_ref()
                .map(|_| found.enabled_schedulers.iter().cloned().collect()),
            servers: Vec::new(),
        }
    }
}

/// The writes that take a server from `current` to `wanted`. Nomad gets the comparison of two lists
/// wrong, and skips it when the count changes, so where that matters the count takes a detour.
pub fn steps(current: &Workers, wanted: &Workers) -> Vec<Workers> {
    let trips_nomad =
        wanted.is_cut_short_of(&current.enabled_schedulers) || current.is_cut_short_of(&wanted.enabled_schedulers);
    match wanted.num_schedulers {
        _ if current == wanted => Vec::new(),
        count if count == current.num_schedulers && trips_nomad => {
            vec![Workers { num_schedulers: count.checked_sub(1).unwrap_or(1), ..wanted.clone() }, wanted.clone()]
        }
        _ => vec![wanted.clone()],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_named_fields_change() {
        let spec = serde_json::from_value(
            json!({"schedulerAlgorithm": "spread", "pauseEvalBroker": false, "preemption": {"batch": true}}),
        )
        .unwrap();
        let config = |algorithm, batch| json!({"SchedulerAlgorithm": algorithm, "PauseEvalBroker": false, "FromNewerNomad": 7, "PreemptionConfig": {"BatchSchedulerEnabled": batch, "Other": true}});
        let mut live = config("binpack", false);
        assert_eq!(
            merge(&mut live, &Settings::of(&spec).fields),
            ["PreemptionConfig.BatchSchedulerEnabled", "SchedulerAlgorithm"]
        );
        assert_eq!(live, config("spread", true));
    }

    #[test]
    fn the_count_takes_a_detour_only_past_nomads_bug() {
        let workers = |count, names: &str| Workers {
            num_schedulers: count,
            enabled_schedulers: names.split(' ').map(Into::into).collect(),
        };
        for (current, wanted, counts) in [
            (workers(2, "_core batch"), workers(2, "batch _core"), vec![]),
            (workers(2, "_core batch"), workers(2, "_core service"), vec![2]),
            (workers(2, "_core batch"), workers(1, "_core batch system"), vec![1]),
            (workers(2, "_core batch"), workers(2, "_core batch system"), vec![1, 2]),
            (workers(0, "_core batch system"), workers(0, "_core batch"), vec![1, 0]),
        ] {
            assert_eq!(steps(&current, &wanted).iter().map(|step| step.num_schedulers).collect::<Vec<_>>(), counts);
        }
    }

    /// A claim as format 1 stores it. It must open whole in every later release.
    #[test]
    fn a_format_1_claim_opens_whole() {
        let stored = r#"{"holder":{"owner":"a","uid":"1"},"settings":{"fields":{"PauseEvalBroker":true},"workers":{"numSchedulers":2}},"stamp":"q","applied":"p","found":{"PauseEvalBroker":false},"servers":{"s1.global":{"found":{"num_schedulers":4,"enabled_schedulers":["_core","batch"]},"applied":"p","pending":null}}}"#;
        assert_eq!(serde_json::to_string(&serde_json::from_str::<SchedulerClaim>(stored).unwrap()).unwrap(), stored);
    }
}
