//! The SchedulerConfig resource.

use std::collections::BTreeMap;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::{CommonSpec, CommonStatus, Plan, RestorePolicy};

/// Scheduler settings. A field that is absent is left as Nomad has it.
#[derive(Clone, CustomResource, Debug, Default, Deserialize, JsonSchema, Serialize)]
#[kube(
    group = "nomad-operator.dev",
    version = "v1alpha1",
    kind = "SchedulerConfig",
    namespaced,
    shortname = "nsched",
    status = "SchedulerStatus",
    doc = "The scheduler configuration of a Nomad region, and its servers' scheduler workers. There may be one for each region.",
    printcolumn(name = "Algorithm", type_ = "string", json_path = ".spec.schedulerAlgorithm"),
    printcolumn(name = "Workers", type_ = "integer", json_path = ".spec.workers.numSchedulers")
)]
#[serde(rename_all = "camelCase")]
pub struct SchedulerSpec {
    #[serde(flatten)]
    pub common: CommonSpec,
    /// Whether to pack allocations onto few nodes (`binpack`) or to even them out (`spread`).
    pub scheduler_algorithm: Option<Algorithm>,
    /// Lets a task use up to its `memory_max`.
    pub memory_oversubscription_enabled: Option<bool>,
    /// Refuses to register jobs, except for a management token. That includes this operator's.
    pub reject_job_registration: Option<bool>,
    /// Stops all scheduling.
    pub pause_eval_broker: Option<bool>,
    /// Which types of job may evict allocations of a lower priority.
    pub preemption: Option<Preemption>,
    /// The scheduler workers of each server. A server forgets them when it restarts or reloads.
    pub workers: Option<WorkersSpec>,
    /// What happens when this resource is deleted. `Orphan` leaves the settings. `Restore` puts back
    /// the values found before the first write.
    #[serde(default)]
    pub deletion_policy: RestorePolicy,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Algorithm {
    Binpack,
    Spread,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Preemption {
    /// System jobs.
    pub system: Option<bool>,
    /// Sysbatch jobs.
    pub sys_batch: Option<bool>,
    /// Batch jobs.
    pub batch: Option<bool>,
    /// Service jobs.
    pub service: Option<bool>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WorkersSpec {
    /// How many workers each server runs, from 0 to its number of CPUs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub num_schedulers: Option<u64>,
    /// The types of job that they schedule. `_core` is implied.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 5), inner(pattern(r"^(service|batch|system|sysbatch|_core)$")))]
    pub enabled_schedulers: Option<Vec<String>>,
    /// The HTTP address of each server. The default is each gossip member's IP address, with the
    /// connection's scheme and port.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32), inner(length(max = 256), pattern(r"^[Hh][Tt][Tt][Pp][Ss]?://")))]
    pub servers: Vec<String>,
}

/// The settings as the operator last saw them.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
pub struct SchedulerStatus {
    #[serde(flatten)]
    pub common: CommonStatus,
    /// Each server's workers, if `spec.workers` is set.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub servers: Vec<ServerStatus>,
    /// What would change, while a change is held back.
    pub plan: Option<Plan>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ServerStatus {
    /// The server's name, or its address if it did not answer.
    pub name: String,
    /// Whether its workers are as the spec says.
    pub synced: bool,
    /// How many workers it has.
    pub num_schedulers: Option<u64>,
    /// The types of job that they schedule.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub enabled_schedulers: Vec<String>,
    /// How many workers are in each state. The leader pauses most of its own.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub workers: BTreeMap<String, u64>,
    /// Why it could not be read.
    pub message: Option<String>,
}
