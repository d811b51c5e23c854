//! Nomad's dry run of a job.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::json;

use super::jobs::{Job, JobKey, SUBMIT};
use super::runtime::PlacementFailure;
use super::{Client, Result, nullable};

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct JobPlan {
    #[serde(deserialize_with = "nullable")]
    pub diff: Diff,
    #[serde(default, deserialize_with = "nullable")]
    pub annotations: Annotations,
    /// The index of the job that the plan was made against.
    pub job_modify_index: u64,
    #[serde(rename = "FailedTGAllocs", default, deserialize_with = "nullable")]
    pub failed_groups: BTreeMap<String, PlacementFailure>,
}

/// A field's value, which may be a secret.
#[derive(Clone, Default, Deserialize, PartialEq)]
pub struct Sensitive(String);

impl Sensitive {
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl std::fmt::Debug for Sensitive {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("..")
    }
}

/// A node of the diff: a job, group, task, block or field.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "PascalCase")]
pub struct Diff {
    #[serde(rename = "Type")]
    pub change: Change,
    pub name: String,
    pub old: Sensitive,
    pub new: Sensitive,
    /// What the change does to the allocations, such as `forces create/destroy update`.
    #[serde(deserialize_with = "nullable")]
    pub annotations: Vec<String>,
    #[serde(deserialize_with = "nullable")]
    pub fields: Vec<Diff>,
    #[serde(deserialize_with = "nullable")]
    pub objects: Vec<Diff>,
    #[serde(deserialize_with = "nullable")]
    pub task_groups: Vec<Diff>,
    #[serde(deserialize_with = "nullable")]
    pub tasks: Vec<Diff>,
}

impl Diff {
    pub fn is_changed(&self) -> bool {
        self.change != Change::None
    }
}

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
pub enum Change {
    #[default]
    None,
    Added,
    Deleted,
    #[serde(other)]
    Edited,
}

#[derive(Debug, Default, Deserialize)]
pub struct Annotations {
    #[serde(rename = "DesiredTGUpdates", default, deserialize_with = "nullable")]
    pub groups: BTreeMap<String, Updates>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Updates {
    pub place: u64,
    pub canary: u64,
    pub destructive_update: u64,
    pub in_place_update: u64,
    pub stop: u64,
    ignore: u64,
    /// Only Nomad 1.11 and later have it.
    reconnect: Option<u64>,
}

impl JobPlan {
    /// For a system job: on how many nodes that fit it the group has no allocation.
    pub fn nodes_lacking(&self, group: &str) -> u64 {
        let lacking = self.annotations.groups.get(group).map_or(0, |it| match it.reconnect {
            // From 1.11 on `Place` also counts the allocations that exist, and not the nodes that are full.
            Some(_) => it.place.saturating_sub(it.ignore + it.in_place_update + it.destructive_update),
            None => it.place,
        });
        let is_full = self.failed_groups.get(group).is_some_and(|failure| !failure.dimension_exhausted.is_empty());
        lacking.max(is_full.into())
    }
}

impl Client {
    /// The plan's diff is empty.
    pub async fn plan_job(&self, key: &JobKey, job: &Job) -> Result<JobPlan> {
        self.dry_run(key, job, false).await
    }

    pub async fn plan_job_with_diff(&self, key: &JobKey, job: &Job) -> Result<JobPlan> {
        self.dry_run(key, job, true).await
    }

    async fn dry_run(&self, key: &JobKey, job: &Job, has_diff: bool) -> Result<JobPlan> {
        let call = self.ask("job.plan", key.path("/plan"), SUBMIT).mostly_refused().namespace(&key.namespace);
        call.body(&json!({"Job": job, "Diff": has_diff})).json().await
    }
}
