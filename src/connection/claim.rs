//! Claims: Nomad Variables that say who owns an object, and hold what must outlive a status.
//!
//! They live in Nomad so that they survive a Kubernetes cluster rebuilt from Git, and beside the
//! object because a mark on a job's own `meta` would restart every task.

use std::collections::BTreeMap;

use futures::{StreamExt, TryStreamExt};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::api::{Outcome, Reason, Result};
use crate::nomad::variables::Variable;
use crate::nomad::{self, Client};
use crate::text::digest;

pub const PREFIX: &str = "nomad-operator/";
/// The folder of the nodes' claims. A resource has many of them, so a change to any wakes it.
pub const NODE_CLAIMS: &str = "node";
pub const JOB_CLAIMS: &str = "job";
/// The Nomad namespace for claims on what is in none.
pub const CLUSTER_NAMESPACE: &str = "default";
const FORMAT: &str = "1";

/// Where a claim is. Hashes like the `(namespace, path)` that the claims feed uses.
#[derive(Clone, Debug, Hash, PartialEq)]
pub struct ClaimKey {
    pub namespace: String,
    pub path: String,
}

impl ClaimKey {
    /// A variable's path may not hold a dot, so the object's name is hashed.
    pub fn new(folder: &str, namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.to_owned(), path: format!("{PREFIX}{folder}/{}", digest(name)) }
    }

    pub fn cluster_wide(folder: &str, name: &str) -> Self {
        Self::new(folder, CLUSTER_NAMESPACE, name)
    }
}

/// A resource, as a claim names it. No claim knows the default one.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Holder {
    /// `installation/namespace/kind/name`, which survives a rebuild.
    pub owner: String,
    /// Tells the resource from one of the same name in another cluster.
    pub uid: String,
}

/// A claim with a kind's content. One that does not exist reads as the default content.
#[derive(Clone)]
pub struct Claim<T> {
    pub key: ClaimKey,
    /// 0 if it does not exist.
    pub index: u64,
    pub content: T,
}

impl<T: Default + DeserializeOwned + PartialEq + Serialize> Claim<T> {
    pub fn absent(key: ClaimKey) -> Self {
        Self { key, index: 0, content: T::default() }
    }

    pub async fn read(client: &Client, key: ClaimKey) -> Result<Self> {
        client
            .variable(&key.namespace, &key.path)
            .await?
            .map_or_else(|| Ok(Self::absent(key)), |variable| Self::open(&variable))
    }

    /// Those of one folder in a Nomad namespace, which may be `*`.
    pub async fn read_all(client: &Client, namespace: &str, folder: &str) -> Result<Vec<Self>> {
        let listed = client.variables(namespace, &format!("{PREFIX}{folder}/"), None).await?.items;
        let keys: Vec<ClaimKey> =
            listed.into_iter().map(|it| ClaimKey { namespace: it.namespace, path: it.path }).collect();
        futures::stream::iter(keys).map(|key| Self::read(client, key)).buffered(16).try_collect().await
    }

    pub(super) fn open(variable: &Variable) -> Result<Self> {
        let Variable { namespace, path, modify_index, items } = variable;
        let content = decode(items).ok_or_else(|| {
            Reason::Conflict.because(format!(
                "The claim {path} in Nomad namespace {namespace:?} is damaged, or was written by a newer operator. Upgrade, or delete that variable"
            ))
        })?;
        Ok(Self { key: ClaimKey { namespace: namespace.clone(), path: path.clone() }, index: *modify_index, content })
    }

    /// Does nothing if the content is the same. The default content deletes the claim.
    pub async fn write(&mut self, client: &Client, content: T) -> Result<()> {
        let ClaimKey { namespace, path } = &self.key;
        let written = if content == self.content {
            return Ok(());
        } else if content == T::default() {
            client.delete_variable(namespace, path, self.index).await.map(|()| 0)
        } else {
            let json = serde_json::to_string(&content).expect("claims are plain JSON with string keys");
            let items = BTreeMap::from([("format".to_owned(), FORMAT.to_owned()), ("claim".to_owned(), json)]);
            client.put_variable(namespace, path, &items, self.index).await
        };
        self.index = written.map_err(|error| match error {
            nomad::Error::Raced => Outcome::raced("The claim in Nomad"),
            other => other.into(),
        })?;
        self.content = content;
        Ok(())
    }
}

fn decode<T: DeserializeOwned>(items: &BTreeMap<String, String>) -> Option<T> {
    items.get("format").filter(|format| *format == FORMAT)?;
    serde_json::from_str(items.get("claim")?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_frozen() {
        assert_eq!(ClaimKey::new("job", "ns", "abc").path, "nomad-operator/job/ba7816bf8f01cfea414140de5dae2223");
    }

    #[test]
    fn a_newer_format_is_not_read() {
        let items = |format: &str| BTreeMap::from([("format".into(), format.into()), ("claim".into(), "{}".into())]);
        assert_eq!(decode(&items("1")), Some(serde_json::json!({})));
        assert_eq!(decode::<serde_json::Value>(&items("2")), None);
    }
}
