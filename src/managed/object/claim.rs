//! The claim on a plain object. This is stored format.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Wanted;
use super::entries::Entries;
use crate::api::outcome::Result;
use crate::connection::claim::{ClaimKey, Holder, Ownership};
use crate::nomad::objects::{ObjectKey, ObjectType};
use crate::text::digest_json;

pub fn claim_key(sort: &ObjectType, key: &ObjectKey) -> ClaimKey {
    match key.namespace.as_str() {
        "" => ClaimKey::cluster_wide(sort.plural, &key.name),
        namespace => ClaimKey::new(sort.plural, namespace, &key.name),
    }
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct ObjectClaim {
    /// For whoever reads the claim: its path is only a digest.
    pub name: String,
    /// One, or for a variable that is merged into, one for each resource.
    pub shares: Vec<OwnerEntry>,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct OwnerEntry {
    #[serde(flatten)]
    pub ownership: Ownership,
    /// Keeps whoever reads a status from guessing a secret by its revision.
    pub salt: String,
    /// What was last seen in place. `None` until the object is known to be ours.
    pub applied: Option<Part>,
    /// A write that may or may not have happened. It keeps rivals away, and gives no right to what is there.
    pub pending: Option<Part>,
    pub retry: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct Part {
    /// It is only `entries`, and not the whole object.
    pub merges: bool,
    /// The names of a variable's entries.
    pub entries: BTreeSet<String>,
    pub digest: String,
}

impl Part {
    pub fn covers(&self, name: &str) -> bool {
        !self.merges || self.entries.contains(name)
    }

    pub fn of(&self, live: &Entries) -> Entries {
        live.iter().filter(|(name, _)| self.covers(name)).map(|(name, value)| (name.clone(), value.clone())).collect()
    }
}

impl OwnerEntry {
    pub fn new() -> Self {
        Self { salt: hex::encode(crate::text::random_bytes::<16>()), ..Self::default() }
    }

    pub fn digest(&self, entries: &Entries) -> String {
        digest_json(json!([self.salt, entries]))
    }

    pub fn part(&self, wanted: &Wanted) -> Part {
        let names = wanted.entries.keys().filter(|_| !wanted.key.namespace.is_empty());
        Part { merges: wanted.merges, entries: names.cloned().collect(), digest: self.digest(&wanted.entries) }
    }

    /// What is ours of the object: the pending write if it is there as it was sent, or else the last one.
    pub fn owned(&self, live: Option<&Entries>) -> Option<&Part> {
        let has_landed = |part: &&Part| live.is_some_and(|live| self.digest(&part.of(live)) == part.digest);
        self.pending.as_ref().filter(has_landed).or(self.applied.as_ref())
    }

    fn is_in_the_way_of(&self, wanted: &Wanted) -> bool {
        let overlaps = |part: &Part| !wanted.merges || wanted.entries.keys().any(|name| part.covers(name));
        self.applied.iter().chain(&self.pending).any(overlaps)
    }
}

impl ObjectClaim {
    /// Which share is this resource's, or is there for it to take over. Fails if another's is in the way.
    pub fn find(&self, me: &Holder, predecessor: Option<&str>, wanted: &Wanted, what: &str) -> Result<Option<usize>> {
        let standing = |entry: &OwnerEntry| entry.ownership.standing(me, predecessor, what);
        let known = self.shares.iter().position(|entry| entry.ownership.knows(me));
        let mine = known.or_else(|| self.shares.iter().position(|entry| standing(entry).is_ok()));
        for (position, entry) in self.shares.iter().enumerate() {
            if Some(position) == mine {
                standing(entry)?;
            } else if entry.is_in_the_way_of(wanted) {
                entry.ownership.standing(me, None, what)?;
            }
        }
        Ok(mine)
    }

    /// With `share` in place of the one at `position`. One without shares is empty, which deletes it.
    pub fn with(&self, name: &str, position: Option<usize>, entry: Option<OwnerEntry>) -> Self {
        let mut shares = self.shares.clone();
        shares.splice(position.map_or(shares.len()..shares.len(), |at| at..at + 1), entry);
        if shares.is_empty() { Self::default() } else { Self { name: name.to_owned(), shares } }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_format_is_frozen() {
        let stored = json!({"name": "a/b", "shares": [{
            "holder": {"owner": "default/a/NomadVariable/b", "uid": "1"},
            "salt": "s", "applied": {"merges": true, "entries": ["Items[k]"], "digest": "ab"}, "pending": null, "retry": null,
        }]});
        let claim: ObjectClaim = serde_json::from_value(stored.clone()).unwrap();
        assert_eq!(json!(claim), stored);
        let digest = claim.shares[0].digest(&Entries::from([("Items[k]".to_owned(), json!("v"))]));
        assert_eq!(digest, crate::text::digest(r#"["s",{"Items[k]":"v"}]"#));
    }
}
