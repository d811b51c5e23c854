//! Raft's membership, and autopilot's view of it.

use reqwest::Method;
use serde::Deserialize;

use super::{Client, Result, nullable};

const MANAGEMENT: &str = "a management token";
pub const HEALTH: &str = "operator/autopilot/health";
/// The status of a normal reply about a cluster that is not healthy.
pub(super) const UNHEALTHY: u16 = 429;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Peer {
    #[serde(rename = "ID")]
    pub id: String,
    pub address: String,
    pub voter: bool,
    /// Only in autopilot's view, which may stay true for 40 s after a server has died.
    pub healthy: bool,
}

#[derive(Deserialize)]
struct Peers {
    #[serde(rename = "Servers", default, deserialize_with = "nullable")]
    all: Vec<Peer>,
}

impl Client {
    pub async fn raft_peers(&self) -> Result<Vec<Peer>> {
        Ok(self.get("raft.read", "operator/raft/configuration", MANAGEMENT).json::<Peers>().await?.all)
    }

    pub async fn autopilot_peers(&self) -> Result<Vec<Peer>> {
        Ok(self.get("autopilot.health", HEALTH, "operator read").accepting(UNHEALTHY).json::<Peers>().await?.all)
    }

    pub async fn transfer_leadership(&self, to: &Peer) -> Result<()> {
        let call = self.write(Method::PUT, "raft.transfer", "operator/raft/transfer-leadership", MANAGEMENT);
        call.query("id", &to.id).done().await
    }

    /// The leader adds a server again within a minute if it is still alive in gossip.
    pub async fn remove_peer(&self, peer: &Peer) -> Result<()> {
        self.write(Method::DELETE, "raft.remove", "operator/raft/peer", MANAGEMENT).query("id", &peer.id).done().await
    }
}
