//! Format 2: a claim that is too large for one Nomad Variable.
//!
//! Its JSON is cut into parts, which are never changed once written. The claim's own variable names
//! them, and is written last, with check-and-set. So a reader sees the whole of one version or none.
//!
//! A version is named `INDEX-DIGEST`, after the index of the claim that it replaces and its content.
//! A version that was meant to replace an earlier index than the current one can no longer be
//! committed, so its parts may be deleted without a lock.

use std::collections::BTreeMap;

use super::claim::{ClaimKey, PREFIX};
use crate::api::Result;
use crate::nomad;
use crate::nomad::Client;
use crate::text::digest;

pub(super) const FORMAT: &str = "2";
/// Nomad's limit is 64 KiB, for the keys and values together.
pub(super) const MAX_BYTES: usize = (64 << 10) - 12;

pub fn is_part(path: &str) -> bool {
    path.strip_prefix(PREFIX).is_some_and(|rest| rest.starts_with("parts/"))
}

fn folder(key: &ClaimKey) -> String {
    format!("{PREFIX}parts/{}/", digest(&key.path))
}

/// Returns the version's name, and how many parts it has.
pub(super) async fn write(client: &Client, key: &ClaimKey, index: u64, mut json: &str) -> Result<(String, usize)> {
    let (version, mut count) = (format!("{index}-{}", digest(json)), 0);
    while !json.is_empty() {
        let (part, rest) = json.split_at(json.floor_char_boundary(MAX_BYTES));
        let items = BTreeMap::from([("part".to_owned(), part.to_owned())]);
        match client.put_variable(&key.namespace, &format!("{}{version}-{count}", folder(key)), &items, 0).await {
            // An earlier attempt has written it.
            Ok(_) | Err(nomad::Error::Raced) => (json, count) = (rest, count + 1),
            Err(error) => return Err(error.into()),
        }
    }
    Ok((version, count))
}

/// `None` if a part is missing.
pub(super) async fn read(client: &Client, key: &ClaimKey, version: &str, count: usize) -> Result<Option<String>> {
    let mut json = String::new();
    for number in 0..count {
        let part = client.variable(&key.namespace, &format!("{}{}-{number}", folder(key), version)).await?;
        let Some(part) = part.and_then(|mut part| part.items.remove("part")) else { return Ok(None) };
        json += &part;
    }
    Ok(Some(json))
}

/// Deletes the parts of every version but `current` that was meant to replace an index up to `replaced`.
pub(super) async fn sweep(
    client: &Client,
    key: &ClaimKey,
    replaced: u64,
    old: Option<&str>,
    current: Option<&str>,
) -> Result<()> {
    let folder = folder(key);
    for part in client.variables(&key.namespace, &folder, None).await?.items {
        let version =
            part.path.strip_prefix(&folder).and_then(|name| name.rsplit_once('-')).map(|(version, _)| version);
        let index = version.and_then(|version| version.split('-').next()?.parse::<u64>().ok());
        // Once the claim is deleted, a version for index 0 can be committed again.
        if version != current && (version == old || index.is_some_and(|index| (1..=replaced).contains(&index))) {
            client.delete_variable(&key.namespace, &part.path, part.modify_index).await?;
        }
    }
    Ok(())
}
