//! Reads for a support bundle. The replies are not typed, and not yet redacted.

use std::time::Duration;

use serde_json::Value;

use super::client::{decode, segment};
use super::{Client, Result};

/// A route to read.
#[derive(Clone)]
pub struct Probe {
    path: String,
    needs: &'static str,
    query: Vec<(&'static str, String)>,
    timeout: Duration,
}

impl Probe {
    /// `needs` is the ACL permission.
    pub fn new(path: &str, needs: &'static str) -> Self {
        Self { path: path.to_owned(), needs, query: Vec::new(), timeout: Duration::from_secs(4) }
    }

    /// A list of every namespace's objects, which may be long.
    pub fn list(path: &str, needs: &'static str) -> Self {
        Self::new(path, needs).with("namespace", "*").within(Duration::from_secs(30))
    }

    pub fn node(id: &str) -> Self {
        Self::new(&format!("node/{}", segment(id)), "node read")
    }

    pub fn with(mut self, name: &'static str, value: &str) -> Self {
        self.query.push((name, value.to_owned()));
        self
    }

    pub fn needs_leader(&self) -> bool {
        self.path.starts_with("operator/") || self.path == "status/peers"
    }

    pub fn within(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }
}

impl Client {
    pub async fn probe_bytes(&self, probe: &Probe, stale: bool) -> Result<Vec<u8>> {
        let mut call = self.get("diagnostics", &probe.path, probe.needs).timeout(probe.timeout).stale(stale);
        if probe.path == super::raft::HEALTH {
            call = call.accepting(super::raft::UNHEALTHY);
        }
        probe.query.iter().fold(call, |call, (name, value)| call.query(name, value)).bytes().await
    }

    pub async fn probe(&self, probe: &Probe, stale: bool) -> Result<Value> {
        decode(&self.probe_bytes(probe, stale).await?)
    }
}
