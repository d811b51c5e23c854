//! Who holds an object, and who may take it from them. This is stored format.

use k8s_openapi::jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::api::{Reason, Result};
use crate::connection::claim::Holder;
use crate::text::clip;

const DISPLACED_KEPT: usize = 16;
/// `Orphan` does not wait for the rest of a commit, so its successor may come a little later.
const SUCCESSION_SECONDS: i64 = 300;

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct Ownership {
    /// `None` once the object is orphaned.
    pub holder: Option<Holder>,
    /// UIDs that held the claim and lost it. They may not take it back, or two clusters would fight.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    displaced: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    orphaned: Option<Orphaned>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
struct Orphaned {
    by: String,
    /// Unix seconds.
    at: i64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    Held,
    TakingOver,
    Unowned,
}

impl Ownership {
    pub fn is_held_by(&self, me: &Holder) -> bool {
        // By UID alone, so that a changed installation id does not lose the object.
        self.holder.as_ref().is_some_and(|holder| holder.uid == me.uid)
    }

    pub fn knows(&self, me: &Holder) -> bool {
        self.is_held_by(me) || self.displaced.contains(&me.uid)
    }

    /// `predecessor` is the owner that `takeOverFrom` names. `what` names the object for the error.
    pub fn standing(&self, me: &Holder, predecessor: Option<&str>, what: &str) -> Result<Standing> {
        let Some(holder) = &self.holder else {
            let is_successor = predecessor.is_some_and(|owner| self.is_left_by(owner));
            return Ok(if is_successor { Standing::TakingOver } else { Standing::Unowned });
        };
        let owner = clip(&holder.owner, 400);
        if self.is_held_by(me) {
            Ok(Standing::Held)
        } else if self.displaced.contains(&me.uid) {
            Err(Reason::Conflict.because(format!(
                "{owner} (UID {}) has taken over {what}. Deleting this resource touches nothing. To take it back, name \
                 that one in takeOverFrom and delete it",
                clip(&holder.uid, 64)
            )))
        } else if holder.owner == me.owner || predecessor == Some(&holder.owner) {
            Ok(Standing::TakingOver)
        } else {
            Err(Reason::Conflict.because(format!(
                "{owner} owns {what}. Delete one of the two resources, or name that one in takeOverFrom"
            )))
        }
    }

    /// Whether `owner` has orphaned the object so recently that its successor may still take over.
    pub fn is_left_by(&self, owner: &str) -> bool {
        self.orphaned
            .as_ref()
            .is_some_and(|it| it.by == owner && Timestamp::now().as_second() - SUCCESSION_SECONDS < it.at)
    }

    pub fn has_displaced(&self, uid: &str) -> bool {
        self.displaced.iter().any(|displaced| displaced == uid)
    }

    pub fn last_owner(&self) -> Option<String> {
        self.holder.as_ref().map(|it| it.owner.clone()).or(self.orphaned.as_ref().map(|it| it.by.clone()))
    }

    /// `leaves_at` is the time, if the holder is being deleted. One that stays has no successor to wait for.
    pub fn orphan(&mut self, leaves_at: Option<Timestamp>) {
        self.orphaned =
            self.holder.take().zip(leaves_at).map(|(holder, at)| Orphaned { by: holder.owner, at: at.as_second() });
    }

    pub fn take(&mut self, me: &Holder) {
        self.orphaned = None;
        self.displaced.retain(|uid| *uid != me.uid);
        if let Some(old) = self.holder.replace(me.clone()).filter(|old| old.uid != me.uid) {
            remember_displaced(&mut self.displaced, old.uid);
        }
    }
}

pub fn remember_displaced(displaced: &mut Vec<String>, uid: String) {
    displaced.push(uid);
    displaced.drain(..displaced.len().saturating_sub(DISPLACED_KEPT));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holder(owner: &str, uid: &str) -> Holder {
        Holder { owner: owner.into(), uid: uid.into() }
    }

    #[test]
    fn who_may_take_a_claim() {
        let mut ownership = Ownership::default();
        assert_eq!(ownership.standing(&holder("a", "1"), None, "x"), Ok(Standing::Unowned));
        ownership.take(&holder("a", "1"));
        ownership.take(&holder("a", "2"));
        for (me, predecessor, expected) in [
            (holder("a", "2"), None, Ok(Standing::Held)),
            (holder("a", "3"), None, Ok(Standing::TakingOver)),
            (holder("b", "3"), Some("a"), Ok(Standing::TakingOver)),
            (holder("b", "3"), Some("c"), Err(Reason::Conflict)),
            (holder("b", "3"), None, Err(Reason::Conflict)),
            (holder("a", "1"), None, Err(Reason::Conflict)),
            (holder("a", "1"), Some("a"), Err(Reason::Conflict)),
        ] {
            assert_eq!(ownership.standing(&me, predecessor, "x").map_err(|outcome| outcome.reason), expected, "{me:?}");
        }
    }

    #[test]
    fn an_orphan_goes_to_a_named_successor_for_five_minutes() {
        for (age, predecessor, expected) in [
            (0, Some("a"), Standing::TakingOver),
            (0, Some("c"), Standing::Unowned),
            (0, None, Standing::Unowned),
            (300, Some("a"), Standing::Unowned),
        ] {
            let mut ownership = Ownership::default();
            ownership.take(&holder("a", "1"));
            ownership.orphan(Some(Timestamp::now() - std::time::Duration::from_secs(age)));
            assert_eq!(ownership.standing(&holder("b", "2"), predecessor, "x"), Ok(expected));
        }
    }
}
