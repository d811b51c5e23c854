//! An object that a spec names, and that must exist in Nomad. For most of these Nomad would take the write,
//! and the name would then grant nothing, or belong to whoever makes that object later.

use crate::api::{Reason, Result};
use crate::connection::Feeds;
use crate::controller::ReconcileContext;
use crate::nomad::objects::{ObjectKey, ObjectType, index_of};
use crate::nomad::{self, Client};

pub struct Requirement {
    /// The kind that makes such an object.
    pub kind: &'static str,
    pub of: &'static ObjectType,
    pub name: String,
    /// The field of the spec that names it.
    pub field: &'static str,
}

impl Requirement {
    /// Checks it, and wakes the resource when the object changes.
    pub(super) async fn follow(&self, cx: &ReconcileContext, feeds: &Feeds, client: &Client) -> Result<()> {
        let (feed, key) = (feeds.objects(self.of), ObjectKey::cluster_wide(&self.name));
        cx.watch.on(feed.version_topic(&key));
        self.check(client).await.map(|index| feed.expect(&key, index))
    }

    /// Returns the object's index, or 0 if the token is not shown the object.
    pub(super) async fn check(&self, client: &Client) -> Result<u64> {
        let (Self { kind, field, .. }, key) = (self, ObjectKey::cluster_wide(&self.name));
        // Only these make a name, and a path with any other could lead to another route.
        let is_legal = !self.name.is_empty() && self.name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        match if is_legal { client.object(self.of, &key).await } else { Ok(None) } {
            Ok(None) => Err(Reason::InvalidSpec
                .because(format!(
                    "{field} names the {}, which does not exist. Correct the name, or make it with a {kind} and list \
                     that in dependsOn",
                    crate::text::clip(&self.of.describe(&key), 200)
                ))
                .with_backoff()),
            Ok(Some(object)) => Ok(index_of(&object)),
            // A token may be allowed to use a namespace that it is not shown.
            Err(nomad::Error::Denied(_)) => Ok(0),
            Err(error) => Err(error.into()),
        }
    }
}
