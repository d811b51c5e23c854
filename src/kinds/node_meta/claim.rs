//! A node's claim: which resources hold which of its keys. This is stored format.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::connection::claim::{ClaimKey, Holder, NODE_CLAIMS};
use crate::managed::remember_displaced;
use crate::nomad::nodes::MetaPatch;

pub fn claim_key(node: &str) -> ClaimKey {
    ClaimKey::cluster_wide(NODE_CLAIMS, node)
}

#[derive(Clone, Debug, Default, Deserialize, Hash, PartialEq, Serialize)]
#[serde(default)]
pub struct NodeClaim {
    /// The node's ID.
    pub node: String,
    /// The first resource to claim a key sets its value. Others may join it if they want the same.
    keys: BTreeMap<String, Vec<KeyValue>>,
    /// By UID.
    holders: BTreeMap<String, OwnerEntry>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub displaced: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, Hash, PartialEq, Serialize)]
struct KeyValue {
    uid: String,
    /// `None` hides the key.
    value: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, Hash, PartialEq, Serialize)]
#[serde(default)]
pub struct OwnerEntry {
    pub owner: String,
    /// Digest of the filter that the node passed.
    pub filter: String,
    /// Digest of what was last written to the node in full. A difference from it is drift.
    pub applied: String,
    /// The owner that it took over from, if that had another name.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub succeeds: String,
}

impl NodeClaim {
    pub fn entry(&self, me: &Holder) -> Option<&OwnerEntry> {
        self.holders.get(&me.uid)
    }

    /// Each resource that holds a key.
    pub fn holders(&self) -> impl Iterator<Item = Holder> {
        self.holders.iter().map(|(uid, entry)| Holder { owner: entry.owner.clone(), uid: uid.clone() })
    }

    pub fn is_claimed(&self, key: &str) -> bool {
        self.keys.contains_key(key)
    }

    pub fn knows(&self, me: &Holder) -> bool {
        self.entry(me).is_some() || self.is_displaced(me)
    }

    /// A successor has taken over from `me`, and is still there.
    pub fn is_displaced(&self, me: &Holder) -> bool {
        self.displaced.contains(&me.uid)
            && self
                .holders
                .iter()
                .any(|(uid, entry)| [&entry.owner, &entry.succeeds].contains(&&me.owner) && *uid != me.uid)
    }

    /// Whom `me` would take over from: the owner that `takeOverFrom` names, or a resource of the same
    /// name, which is this one before a rebuild or in another cluster.
    pub fn predecessor(&self, me: &Holder, named: Option<&str>) -> Option<Holder> {
        let is_it = |it: &Holder| Some(&*it.owner) == named || it.owner == me.owner && self.entry(me).is_none();
        self.holders().find(|it| it.uid != me.uid && is_it(it)).filter(|_| !self.is_displaced(me))
    }

    pub fn inherited_by(mut self, me: &Holder, named: Option<&str>) -> Self {
        let Some(old) = self.predecessor(me, named) else { return self };
        let inherited = self.holders.remove(&old.uid).unwrap_or_default();
        let entry = self.holders.entry(me.uid.clone()).or_insert(inherited);
        if old.owner != me.owner {
            (entry.owner, entry.succeeds) = (me.owner.clone(), old.owner);
        }
        for all in self.keys.values_mut() {
            let has_own = all.iter().any(|wanted| wanted.uid == me.uid);
            all.retain(|wanted| !has_own || wanted.uid != old.uid);
            all.iter_mut().filter(|wanted| wanted.uid == old.uid).for_each(|wanted| wanted.uid.clone_from(&me.uid));
        }
        remember_displaced(&mut self.displaced, old.uid);
        self
    }

    /// The keys that `me` has claimed, with the values that it wants.
    pub fn values(&self, me: &Holder) -> MetaPatch {
        let mine = |(key, values): (&String, &Vec<KeyValue>)| {
            Some((key.clone(), values.iter().find(|wanted| wanted.uid == me.uid)?.value.clone()))
        };
        self.keys.iter().filter_map(mine).collect()
    }

    /// Who came first to `key`, if that is another resource and it wants another value.
    pub fn rival(&self, me: &Holder, key: &str, value: &Option<String>) -> Option<&str> {
        let first = self.keys.get(key)?.first().filter(|first| first.uid != me.uid && first.value != *value)?;
        Some(self.holders.get(&first.uid).map_or("another resource", |entry| &entry.owner))
    }

    pub fn is_shared(&self, key: &str) -> bool {
        self.keys.get(key).is_some_and(|values| values.len() > 1)
    }

    /// The claim with `me` holding exactly `values`. One that nobody holds is empty, which deletes it.
    pub fn with(&self, node: &str, me: &Holder, values: &MetaPatch, entry: OwnerEntry) -> Self {
        let mut claim = Self { node: node.to_owned(), ..self.clone() };
        for (key, value) in values {
            let all = claim.keys.entry(key.clone()).or_default();
            match all.iter_mut().find(|wanted| wanted.uid == me.uid) {
                Some(wanted) => wanted.value.clone_from(value),
                None => all.push(KeyValue { uid: me.uid.clone(), value: value.clone() }),
            }
        }
        claim.keys.retain(|key, all| {
            all.retain(|wanted| wanted.uid != me.uid || values.contains_key(key));
            !all.is_empty()
        });
        let entry = OwnerEntry { succeeds: self.entry(me).map(|it| it.succeeds.clone()).unwrap_or_default(), ..entry };
        match values.is_empty() {
            true => claim.holders.remove(&me.uid),
            false => claim.holders.insert(me.uid.clone(), entry),
        };
        if claim.holders.is_empty() { Self::default() } else { claim }
    }

    pub fn without(&self, me: &Holder) -> Self {
        self.with(&self.node, me, &MetaPatch::new(), OwnerEntry::default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A claim as format 1 stores it. It must open whole in every later release.
    const STORED: &str = r#"{"node":"n","keys":{"old":[{"uid":"1","value":null}],"rack":[{"uid":"1","value":"r1"}]},"holders":{"1":{"owner":"a","filter":"s","applied":"p"}},"displaced":["0"]}"#;

    #[test]
    fn a_format_1_claim_opens_whole() {
        assert_eq!(serde_json::to_string(&serde_json::from_str::<NodeClaim>(STORED).unwrap()).unwrap(), STORED);
    }

    #[test]
    fn a_namesake_inherits_once_and_the_displaced_cannot_take_it_back() {
        let [first, second] = ["1", "2"].map(|uid| Holder { owner: "a".into(), uid: uid.into() });
        let claim = serde_json::from_str::<NodeClaim>(STORED).unwrap().inherited_by(&second, None);
        assert_eq!((claim.values(&second).len(), claim.values(&first).len()), (2, 0));
        assert!(claim.is_displaced(&first));
        assert_eq!(claim.clone().inherited_by(&first, None), claim);
        assert_eq!(claim.without(&second), NodeClaim::default());
    }
}
