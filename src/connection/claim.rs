//! Claims: Nomad Variables that say who owns an object, and hold what must outlive a status.
//!
//! They live in Nomad so that they survive a Kubernetes cluster rebuilt from Git, and beside the
//! object because a mark on a job's own `meta` would restart every task.

use std::collections::BTreeMap;

use futures::{StreamExt, TryStreamExt};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::parts;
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
    /// In Unix nanoseconds.
    pub created: i64,
    pub content: T,
    /// Names its parts, if it is too large for one variable.
    version: Option<String>,
}

impl<T: Default + DeserializeOwned + PartialEq + Serialize> Claim<T> {
    pub fn absent(key: ClaimKey) -> Self {
        Self { key, index: 0, created: 0, content: T::default(), version: None }
    }

    pub async fn read(client: &Client, key: ClaimKey) -> Result<Self> {
        fetch(client, &key).await?.map_or_else(|| Ok(Self::absent(key)), |variable| Self::open(&variable))
    }

    /// Those of one folder in a Nomad namespace, which may be `*`.
    pub async fn read_all(client: &Client, namespace: &str, folder: &str) -> Result<Vec<Self>> {
        let listed = client.variables(namespace, &format!("{PREFIX}{folder}/"), None).await?.items;
        let keys: Vec<ClaimKey> =
            listed.into_iter().map(|it| ClaimKey { namespace: it.namespace, path: it.path }).collect();
        futures::stream::iter(keys).map(|key| Self::read(client, key)).buffered(16).try_collect().await
    }

    pub(super) fn open(variable: &Variable) -> Result<Self> {
        let Variable { namespace, path, modify_index, create_time, items } = variable;
        let content = decode(items).ok_or_else(|| {
            Reason::Conflict.because(format!(
                "The claim {path} in Nomad namespace {namespace:?} is damaged, or was written by a newer operator. Upgrade, or delete that variable"
            ))
        })?;
        let (key, version) =
            (ClaimKey { namespace: namespace.clone(), path: path.clone() }, items.get("version").cloned());
        Ok(Self { key, index: *modify_index, created: *create_time, content, version })
    }

    /// Does nothing if the content is the same. The default content deletes the claim.
    pub async fn write(&mut self, client: &Client, content: T) -> Result<()> {
        let (ClaimKey { namespace, path }, mut version) = (&self.key, None);
        let written = if content == self.content {
            return Ok(());
        } else if content == T::default() {
            client.delete_variable(namespace, path, self.index).await.map(|()| 0)
        } else {
            let json = serde_json::to_string(&content).expect("claims are plain JSON with string keys");
            let items = if json.len() <= parts::MAX_BYTES {
                vec![("format", FORMAT.to_owned()), ("claim", json)]
            } else {
                let (name, count) = parts::write(client, &self.key, self.index, &json).await?;
                version = Some(name.clone());
                vec![("format", parts::FORMAT.to_owned()), ("version", name), ("parts", count.to_string())]
            };
            let items = items.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
            client.put_variable(namespace, path, &items, self.index).await
        };
        let index = written.map_err(|error| match error {
            nomad::Error::Raced => Outcome::raced("The claim in Nomad"),
            other => other.into(),
        })?;
        let (replaced, old) =
            (std::mem::replace(&mut self.index, index), std::mem::replace(&mut self.version, version));
        self.content = content;
        if old.is_some() || self.version.is_some() {
            parts::sweep(client, &self.key, replaced, old.as_deref(), self.version.as_deref()).await?;
        }
        Ok(())
    }
}

/// Reads a claim's variable. If the claim is in parts, they are joined into the item `claim`.
pub(super) async fn fetch(client: &Client, key: &ClaimKey) -> Result<Option<Variable>> {
    let Some(mut variable) = client.variable(&key.namespace, &key.path).await? else { return Ok(None) };
    let item = |name: &str| {
        variable.items.get(name).filter(|_| variable.items.get("format").is_some_and(|it| it == parts::FORMAT))
    };
    let version = item("version").filter(|version| version.chars().all(|c| c.is_ascii_hexdigit() || c == '-'));
    let Some((version, count)) = version.zip(item("parts").and_then(|count| count.parse().ok())) else {
        return Ok(Some(variable));
    };
    match parts::read(client, key, version, count).await? {
        Some(json) => variable.items.extend([("claim".to_owned(), json)]),
        // Unless a newer version has replaced them, the parts are lost and the claim is damaged.
        None if client
            .variable(&key.namespace, &key.path)
            .await?
            .is_none_or(|now| now.modify_index != variable.modify_index) =>
        {
            return Err(Outcome::raced("The claim in Nomad"));
        }
        None => {}
    }
    Ok(Some(variable))
}

fn decode<T: DeserializeOwned>(items: &BTreeMap<String, String>) -> Option<T> {
    let known = if items.contains_key("parts") { parts::FORMAT } else { FORMAT };
    items.get("format").filter(|format| *format == known)?;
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
        assert_eq!(decode::<serde_json::Value>(&items("3")), None);
    }
}
