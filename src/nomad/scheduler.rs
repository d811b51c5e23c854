//! The region's scheduler configuration, and each server's scheduler workers.

use std::collections::{BTreeMap, BTreeSet};

use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::agent::{AGENT_READ, AGENT_TIMEOUT};
use super::client::not_nomad;
use super::{Client, Error, Result, nullable};

const CONFIGURATION: &str = "operator/scheduler/configuration";
/// Every list has it, and Nomad refuses one without.
pub const CORE: &str = "_core";

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Workers {
    pub num_schedulers: u64,
    #[serde(deserialize_with = "nullable")]
    pub enabled_schedulers: BTreeSet<String>,
}

impl Workers {
    /// With an unchanged count, Nomad compares two sorted lists only as far as the new one goes. It
    /// ignores a list that is a prefix of the old one, and panics if the old one is a prefix of it.
    pub fn is_cut_short_of(&self, other: &BTreeSet<String>) -> bool {
        let mine = &self.enabled_schedulers;
        mine.len() < other.len() && mine.iter().eq(other.iter().take(mine.len()))
    }
}

pub struct WorkerLimits {
    /// The schedulers that the server goes back to when it reloads its config file.
    pub configured: BTreeSet<String>,
    pub cpus: Option<u64>,
}

#[derive(Deserialize)]
pub struct ServerWorkers {
    /// The server's name in gossip.
    pub server_id: String,
    #[serde(flatten)]
    pub workers: Workers,
}

impl Client {
    /// It stays JSON, because a write replaces every field, those of a newer Nomad too.
    pub async fn scheduler_configuration(&self) -> Result<Value> {
        let reply: Value = self.get("scheduler.read", CONFIGURATION, "operator read").json().await?;
        reply.get("SchedulerConfig").filter(|config| config["ModifyIndex"].is_u64()).cloned().ok_or_else(not_nomad)
    }

    /// Fails with `Raced` if it has changed since `config` was read.
    pub async fn set_scheduler_configuration(&self, config: &Value) -> Result<()> {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Reply {
            updated: bool,
        }
        let call = self.write(Method::PUT, "scheduler.write", CONFIGURATION, "operator write");
        let reply: Reply = call.query("cas", &config["ModifyIndex"]).body(config).json().await?;
        reply.updated.then_some(()).ok_or(Error::Raced)
    }

    /// Those of the very server that answers: these calls are never forwarded.
    pub async fn workers(&self) -> Result<ServerWorkers> {
        let call = self.get("workers.read", "agent/schedulers/config", AGENT_READ);
        let workers = call.timeout(AGENT_TIMEOUT).json().await?;
        self.trust_as_nomad();
        Ok(workers)
    }

    pub async fn set_workers(&self, workers: &Workers) -> Result<Workers> {
        self.write(Method::PUT, "workers.write", "agent/schedulers/config", "agent write").body(workers).json().await
    }

    /// How many workers are in each state, such as Started or Paused.
    pub async fn worker_states(&self) -> Result<BTreeMap<String, u64>> {
        let reply: Value =
            self.get("workers.list", "agent/schedulers", AGENT_READ).timeout(AGENT_TIMEOUT).json().await?;
        let mut states = BTreeMap::new();
        for state in super::jobs::items(&reply["schedulers"]).iter().filter_map(|worker| worker["status"].as_str()) {
            *states.entry(crate::text::clip(state, 32)).or_default() += 1;
        }
        Ok(states)
    }

    pub async fn worker_limits(&self) -> Result<WorkerLimits> {
        let agent = self.agent().await?.0;
        let mut names: Vec<&str> = super::jobs::items(&agent["config"]["Server"]["EnabledSchedulers"])
            .iter()
            .filter_map(Value::as_str)
            .collect();
        if names.is_empty() {
            names = vec!["service", "batch", "system", "sysbatch"];
        }
        Ok(WorkerLimits {
            configured: names.into_iter().chain([CORE]).map(str::to_owned).collect(),
            cpus: agent["stats"]["runtime"]["cpu_count"].as_str().and_then(|count| count.parse().ok()),
        })
    }
}
