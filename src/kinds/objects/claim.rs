//! The claim on a plain object. This is stored format.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Wanted;
use super::entries::Entries;
use crate::api::verdict::Result;
use crate::connect::claim::{ClaimKey, Holder, Ownership};
use crate::nomad::objects::{ObjectKey, Sort};
use crate::text::digest_json;

pub fn claim_key(sort: Sort, key: &ObjectKey) -> ClaimKey {
    match key.namespace.as_str() {
        "" => ClaimKey::cluster_wide(sort.plural(), &key.name),
        namespace => ClaimKey::new(sort.plural(), namespace, &key.name),
    }
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct ObjectClaim {
    /// For whoever reads the claim: its path is only a digest.
    pub name: String,
    /// One, or for a variable that is merged into, one for each resource.
    pub shares: Vec<Share>,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct Share {
    #[serde(flatten)]
    pub ownership: Ownership,
    /// It has only `entries`, and not the whole object.
    pub merges: bool,
    /// A variable's entries that it has written, or is about to.
    pub entries: BTreeSet<String>,
    /// Keeps whoever reads a status from guessing a secret by its revision.
    pub salt: String,
    /// The digest of the entries that were last seen in place. Empty until the object is known to be ours.
    pub applied: String,
    /// The same for a write that is under way.
    pub pending: String,
    pub retry: Option<String>,
}

impl Share {
    pub fn new() -> Self {
        Self { salt: hex::encode(crate::text::random_bytes::<16>()), ..Self::default() }
    }

    pub fn digest(&self, entries: &Entries) -> String {
        digest_json(json!([self.salt, entries]))
    }

    pub fn covers(&self, name: &str) -> bool {
        !self.merges || self.entries.contains(name)
    }

    pub fn own_part(&self, live: &Entries) -> Entries {
        live.iter().filter(|(name, _)| self.covers(name)).map(|(name, value)| (name.clone(), value.clone())).collect()
    }

    /// A claim is written before the object, so someone else may have made the one that is there.
    pub fn owns(&self, live: &Entries) -> bool {
        !self.applied.is_empty() || self.pending == self.digest(&self.own_part(live))
    }
}

impl ObjectClaim {
    /// Which share is this resource's, or is there for it to take over. Fails if another's is in the way.
    pub fn find(&self, me: &Holder, predecessor: Option<&str>, wanted: &Wanted, what: &str) -> Result<Option<usize>> {
        let standing = |share: &Share| share.ownership.standing(me, predecessor, what);
        let known = self.shares.iter().position(|share| share.ownership.knows(me));
        let mine = known.or_else(|| self.shares.iter().position(|share| standing(share).is_ok()));
        for (position, share) in self.shares.iter().enumerate() {
            if Some(position) == mine {
                standing(share)?;
            } else if !wanted.merges || !share.merges || wanted.entries.keys().any(|name| share.covers(name)) {
                share.ownership.standing(me, None, what)?;
            }
        }
        Ok(mine)
    }

    /// With `share` in place of the one at `position`. One without shares is empty, which deletes it.
    pub fn with(&self, name: &str, position: Option<usize>, share: Option<Share>) -> Self {
        let mut shares = self.shares.clone();
        shares.splice(position.map_or(shares.len()..shares.len(), |at| at..at + 1), share);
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
            "merges": true, "entries": ["Items[k]"], "salt": "s", "applied": "ab", "pending": "", "retry": null,
        }]});
        let claim: ObjectClaim = serde_json::from_value(stored.clone()).unwrap();
        assert_eq!(json!(claim), stored);
        let digest = claim.shares[0].digest(&Entries::from([("Items[k]".to_owned(), json!("v"))]));
        assert_eq!(digest, crate::text::digest(r#"["s",{"Items[k]":"v"}]"#));
        let paths = [Sort::Namespace, Sort::NodePool, Sort::Variable, Sort::Policy].map(Sort::plural);
        assert_eq!(paths, ["namespaces", "node-pools", "variables", "policies"]);
    }
}
