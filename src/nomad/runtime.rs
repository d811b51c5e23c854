//! What the scheduler has made of a job: evaluations, allocations and deployments.

use std::collections::BTreeMap;

use k8s_openapi::jiff::Timestamp;
use reqwest::Method;
use serde::Deserialize;
use serde_json::json;

use super::client::segment;
use super::jobs::{JobKey, READ, SUBMIT, items};
use super::{Client, Result, nullable};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Allocation {
    #[serde(rename = "ID")]
    pub id: String,
    pub name: String,
    #[serde(rename = "NodeID")]
    pub node_id: String,
    pub node_name: String,
    pub task_group: String,
    pub namespace: String,
    #[serde(rename = "JobID")]
    pub job_id: String,
    pub job_type: String,
    pub job_version: u64,
    pub desired_status: String,
    pub desired_description: String,
    #[serde(deserialize_with = "nullable")]
    pub desired_transition: Transition,
    pub client_status: ClientStatus,
    pub client_description: String,
    #[serde(deserialize_with = "nullable")]
    pub task_states: BTreeMap<String, TaskState>,
    #[serde(deserialize_with = "nullable")]
    pub deployment_status: AllocationHealth,
    /// A list has these only if it was asked for them.
    #[serde(deserialize_with = "nullable")]
    pub allocated_resources: AllocatedResources,
    pub create_index: u64,
    pub modify_index: u64,
    /// In nanoseconds, by the leader's clock.
    pub create_time: i64,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(transparent)]
pub struct AllocatedResources(serde_json::Value);

impl AllocatedResources {
    /// The IP address of each port. An old jobspec has its ports in a task's own network.
    pub fn addresses(&self) -> impl Iterator<Item = &str> {
        let of_group = items(&self.0["Shared"]["Ports"]).iter().map(|port| &port["HostIP"]);
        let tasks = self.0["Tasks"].as_object().into_iter().flat_map(|tasks| tasks.values());
        let of_tasks = tasks
            .flat_map(|task| items(&task["Networks"]))
            .filter(|network| ["ReservedPorts", "DynamicPorts"].iter().any(|ports| !items(&network[ports]).is_empty()))
            .map(|network| &network["IP"]);
        of_group.chain(of_tasks).filter_map(|address| address.as_str()).filter(|address| !address.is_empty())
    }
}

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum ClientStatus {
    #[default]
    Pending,
    Running,
    Complete,
    Failed,
    Lost,
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Transition {
    /// Set by a drain, and by a request to stop the allocation.
    pub migrate: Option<bool>,
}

impl Allocation {
    /// Nomad has not told it to stop.
    pub fn is_wanted(&self) -> bool {
        self.desired_status == "run"
    }

    pub fn is_migrating(&self) -> bool {
        self.desired_transition.migrate == Some(true)
    }

    /// Its node went down. If that has come back since, it has reported the allocation as complete.
    pub fn was_lost(&self) -> bool {
        self.client_status == ClientStatus::Lost || self.desired_description.starts_with("alloc is lost")
    }

    pub fn created_at(&self) -> Timestamp {
        Timestamp::from_nanosecond(self.create_time.into()).unwrap_or_default()
    }

    /// As Nomad's CLI shows it.
    pub fn short_id(&self) -> &str {
        &self.id[..self.id.floor_char_boundary(8)]
    }

    pub fn is_active(&self) -> bool {
        matches!(self.client_status, ClientStatus::Pending | ClientStatus::Running)
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct AllocationHealth {
    /// Decided once, in a deployment. It stays true after a later crash.
    pub healthy: Option<bool>,
    pub canary: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct TaskState {
    pub state: String,
    pub failed: bool,
    pub restarts: u64,
    pub started_at: Option<Timestamp>,
    #[serde(deserialize_with = "nullable")]
    pub events: Vec<TaskEvent>,
}

impl TaskState {
    pub fn has_started(&self) -> bool {
        self.started_at.is_some_and(|at| at.as_second() > 0)
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct TaskEvent {
    #[serde(rename = "Type")]
    pub kind: String,
    /// In nanoseconds, by the client's clock.
    pub time: i64,
    pub exit_code: i64,
    pub signal: i64,
    pub fails_task: bool,
    #[serde(deserialize_with = "nullable")]
    pub details: BTreeMap<String, String>,
    pub restart_reason: String,
    /// The client's words, which may quote anything that the task saw.
    pub display_message: String,
}

/// The last run of a check of Nomad's own. Its output is the application's reply, and is not read.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct CheckResult {
    pub check: String,
    pub mode: String,
    pub status: CheckStatus,
    /// In seconds, by the client's clock.
    pub timestamp: i64,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum CheckStatus {
    Success,
    Failure,
    #[default]
    #[serde(other)]
    Pending,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Evaluation {
    pub status: String,
    pub triggered_by: String,
    pub wait_until: Option<Timestamp>,
    #[serde(rename = "FailedTGAllocs", deserialize_with = "nullable")]
    pub failed_groups: BTreeMap<String, PlacementFailure>,
    pub create_index: u64,
    pub modify_index: u64,
}

impl Evaluation {
    pub fn is_blocked(&self) -> bool {
        self.status == "blocked"
    }

    pub fn is_pending(&self) -> bool {
        self.status == "pending"
    }

    /// A scheduler has it, or will have it shortly. A delayed reschedule is pending but not due.
    pub fn is_due(&self, now: Timestamp) -> bool {
        self.is_pending() && self.wait_until.is_none_or(|until| until.duration_since(now).as_secs() < 5)
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct PlacementFailure {
    pub nodes_evaluated: u64,
    pub node_pool: String,
    #[serde(deserialize_with = "nullable")]
    pub constraint_filtered: BTreeMap<String, u64>,
    #[serde(deserialize_with = "nullable")]
    pub dimension_exhausted: BTreeMap<String, u64>,
    #[serde(deserialize_with = "nullable")]
    pub quota_exhausted: Vec<String>,
}

impl PlacementFailure {
    /// It quotes no constraint, which may hold a secret of the job's.
    pub fn summary(&self) -> String {
        match self.dimension_exhausted.keys().next() {
            Some(resource) => format!("the eligible nodes lack {}", crate::text::clip(resource, 80)),
            None if !self.quota_exhausted.is_empty() => "its quota is used up".to_owned(),
            None if self.nodes_evaluated > 0 => "no eligible node meets its constraints".to_owned(),
            None => "no node in its datacenters and node pool is ready and eligible".to_owned(),
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Deployment {
    #[serde(rename = "ID")]
    pub id: String,
    pub job_version: u64,
    pub job_create_index: u64,
    pub modify_index: u64,
    pub status: String,
    pub status_description: String,
    #[serde(deserialize_with = "nullable")]
    pub task_groups: BTreeMap<String, GroupRollout>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct GroupRollout {
    pub auto_promote: bool,
    pub promoted: bool,
    pub desired_canaries: u64,
    pub healthy_allocs: u64,
}

impl Deployment {
    pub fn has_failed(&self) -> bool {
        self.status == "failed"
    }

    pub fn is_under_way(&self) -> bool {
        !matches!(self.status.as_str(), "successful" | "failed" | "cancelled")
    }

    fn held_groups(&self) -> impl Iterator<Item = &GroupRollout> {
        self.task_groups.values().filter(|group| group.desired_canaries > 0 && !group.promoted)
    }

    pub fn needs_promotion(&self) -> bool {
        self.held_groups().any(|group| !group.auto_promote)
    }

    /// Every canary is healthy, and only a promotion can move the deployment on.
    pub fn awaits_promotion(&self) -> bool {
        self.status == "running"
            && self.needs_promotion()
            && self.held_groups().all(|group| group.healthy_allocs >= group.desired_canaries)
    }
}

impl Client {
    pub async fn job_allocations(&self, key: &JobKey) -> Result<Vec<Allocation>> {
        let call = self.get("job.allocations", key.path("/allocations"), READ).namespace(&key.namespace);
        Ok(call.list(None).await?.items)
    }

    /// Those of every job, or only of one node. The tasks' states come only with the latter.
    pub async fn allocations(&self, node_id: Option<&str>) -> Result<Vec<Allocation>> {
        let call = self.get("allocations.list", "allocations", READ).namespace("*");
        let call = match node_id {
            Some(id) => call.query("filter", format!("NodeID == {}", json!(id))),
            None => call.query("task_states", false),
        };
        Ok(call.list(None).await?.items)
    }

    /// Those on any of these nodes, without their tasks' states.
    pub async fn allocations_on(&self, node_ids: &[&str]) -> Result<Vec<Allocation>> {
        let mut all = Vec::new();
        // A proxy may limit the length of a URL.
        for some in node_ids.chunks(100) {
            let ids: Vec<String> = some.iter().map(|id| regex::escape(id)).collect();
            let call = self.get("allocations.list", "allocations", READ).namespace("*").query("task_states", false);
            let filter = format!("NodeID matches {}", json!(format!("^({})$", ids.join("|"))));
            all.extend(call.query("filter", filter).list(None).await?.items);
        }
        Ok(all)
    }

    /// Those of every job that are meant to run, with their ports.
    pub async fn allocations_with_resources(&self) -> Result<Vec<Allocation>> {
        let call = self.get("allocations.list", "allocations", READ).namespace("*").query("resources", true);
        Ok(call.query("task_states", false).query("filter", r#"DesiredStatus == "run""#).list(None).await?.items)
    }

    /// The tasks whose usage the client is measuring now, which it can only do for those that run.
    pub async fn measured_tasks(&self, allocation: &Allocation) -> Result<Vec<String>> {
        let path = format!("client/allocation/{}/stats", segment(&allocation.id));
        let reply: serde_json::Value =
            self.get("allocation.stats", path, READ).namespace(&allocation.namespace).json().await?;
        Ok(reply["Tasks"].as_object().into_iter().flat_map(|tasks| tasks.keys().cloned()).collect())
    }

    /// By the checks' IDs. The allocation's client answers, and has none once the allocation has stopped.
    pub async fn allocation_checks(&self, namespace: &str, id: &str) -> Result<BTreeMap<String, CheckResult>> {
        let call = self.get("allocation.checks", format!("client/allocation/{}/checks", segment(id)), READ);
        Ok(call.namespace(namespace).relayed().json::<Option<_>>().await?.unwrap_or_default())
    }

    /// Has Nomad replace it. Asking twice replaces it once.
    pub async fn stop_allocation(&self, allocation: &Allocation) -> Result<()> {
        let path = format!("allocation/{}/stop", segment(&allocation.id));
        let call = self.write(Method::POST, "allocation.stop", path, "the alloc-lifecycle capability");
        call.namespace(&allocation.namespace).done().await
    }

    pub async fn job_evaluations(&self, key: &JobKey) -> Result<Vec<Evaluation>> {
        let call = self.get("job.evaluations", key.path("/evaluations"), READ).namespace(&key.namespace);
        Ok(call.list(None).await?.items)
    }

    /// The newest deployment, which may be that of an older version.
    pub async fn job_deployment(&self, key: &JobKey) -> Result<Option<Deployment>> {
        self.get("job.deployment", key.path("/deployment"), READ).namespace(&key.namespace).json().await
    }

    pub async fn job_deployments(&self, key: &JobKey) -> Result<Vec<Deployment>> {
        let call = self.get("job.deployments", key.path("/deployments"), READ).namespace(&key.namespace);
        Ok(call.list(None).await?.items)
    }

    pub async fn promote_deployment(&self, namespace: &str, id: &str) -> Result<()> {
        let call =
            self.write(Method::POST, "deployment.promote", format!("deployment/promote/{}", segment(id)), SUBMIT);
        call.namespace(namespace).body(&json!({"DeploymentID": id, "All": true})).done().await
    }
}
