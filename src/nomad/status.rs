//! Facts about the cluster and the token.

use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::agent::AGENT_TIMEOUT;
use super::client::not_nomad;
use super::{Client, Error, Result};

impl Client {
    pub async fn leader(&self) -> Result<String> {
        let leader: String = self.get("status.leader", "status/leader", "no permission").json().await?;
        // It goes into a status, so it has to be the address that Nomad would give.
        leader.parse::<std::net::SocketAddr>().map(|_| leader).map_err(|_| not_nomad())
    }

    /// The leader as this very server sees it, at once and with no token. Empty if it sees none.
    pub async fn leader_seen(&self) -> Result<String> {
        self.get("status.leader", "status/leader", "no permission").stale(true).timeout(AGENT_TIMEOUT).json().await
    }

    /// The RPC address of each server in Raft.
    pub async fn peers(&self) -> Result<Vec<String>> {
        self.get("status.peers", "status/peers", "no permission").json().await
    }

    pub async fn regions(&self) -> Result<Vec<String>> {
        self.get("regions", "regions", "no permission").json().await
    }

    pub async fn own_token(&self) -> Result<Value> {
        self.get("token.self", "acl/token/self", "a valid token").json().await
    }

    /// Whether ACLs are on and no token was sent. Fails for a token that is unknown or expired.
    pub async fn is_anonymous(&self) -> Result<bool> {
        match self.own_token().await {
            Ok(token) => Ok(token["AccessorID"] == "anonymous"),
            // How older Nomad says that ACLs are off.
            Err(Error::AclDisabled) => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// `None` if ACLs are off.
    pub async fn token_in_force(&self) -> Result<Option<Value>> {
        match self.own_token().await {
            Err(Error::AclDisabled) => Ok(None),
            token => Ok(Some(token?).filter(|token| token["AccessorID"] != "acls-disabled")),
        }
    }

    pub async fn has_acls(&self) -> Result<bool> {
        match self.token_in_force().await {
            Err(Error::Denied(_)) => Ok(true),
            token => Ok(token?.is_some()),
        }
    }

    /// Whether Nomad's lists may leave things out for this token, which they do in silence.
    pub async fn sees_only_part(&self) -> bool {
        let token = self.own_token().await;
        token.is_ok_and(|token| token["Type"] == "client" && token["AccessorID"] != "acls-disabled")
    }

    /// Makes `secret` the first management token. Nomad refuses a second call, whatever its secret.
    pub async fn bootstrap_acl(&self, secret: &str) -> Result<()> {
        let call = self.write(Method::PUT, "acl.bootstrap", "acl/bootstrap", "no permission");
        call.body(&json!({"BootstrapSecret": secret})).done().await
    }

    pub async fn version(&self) -> Result<Option<String>> {
        Ok(self.agent().await?.version().map(str::to_owned))
    }

    /// The namespaces in which the token has any capability.
    pub async fn namespaces(&self) -> Result<Vec<String>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Namespace {
            name: String,
        }
        let listed = self.get("namespaces.list", "namespaces", "a valid token").list::<Namespace>(None).await?;
        Ok(listed.items.into_iter().map(|namespace| namespace.name).collect())
    }
}
