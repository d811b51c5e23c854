//! A resource's name in claims, and the hand-over between it and one whose `takeOverFrom` names it.

use std::time::Duration;

use serde::Deserialize;

use super::{InventoryEntry, ReconcileContext};
use crate::api::{CommonSpec, CommonStatus, Reason, Result, TakeOverFrom, annotation};
use crate::connection::claim::Holder;
use crate::k8s::{Object, Store};
use crate::text::clip;
use crate::workqueue::Key;

/// How long a successor in another Kubernetes namespace may delay a deletion. It must not block it.
const TENANT_PATIENCE: Duration = Duration::from_secs(300);

/// The object that a resource's status is about, whatever its kind.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Subject {
    #[serde(alias = "jobId")]
    name: Option<String>,
    #[serde(default)]
    nomad_namespace: String,
}

impl ReconcileContext {
    /// This resource, as claims name it.
    pub fn holder(&self) -> Holder {
        let (key, installation) = (&self.object.key, &self.controller.shared.installation);
        Holder { owner: self.owner(installation, &key.namespace, &key.name), uid: self.object.uid.to_string() }
    }

    /// The owner that this resource's `takeOverFrom` names.
    pub fn predecessor(&self) -> Option<String> {
        Some(self.named_by(&self.object, self.common.take_over_from.as_ref()?))
    }

    fn named_by(&self, successor: &Object, from: &TakeOverFrom) -> String {
        let installation = from.installation.as_deref().unwrap_or(&self.controller.shared.installation);
        self.owner(installation, from.namespace.as_deref().unwrap_or(&successor.key.namespace), &from.name)
    }

    fn owner(&self, installation: &str, namespace: &str, name: &str) -> String {
        format!("{installation}/{namespace}/{}/{name}", self.object.key.kind)
    }

    pub fn adopted(&mut self, what: &str) {
        self.acted("Adopted", format!("Adopted {what} without writing to it"));
    }

    pub fn took_over(&mut self, what: &str, from: &str) {
        self.acted("TookOver", format!("Took over {what} from {}", clip(from, 400)));
    }

    pub fn orphaned(&mut self, what: &str) {
        self.acted("Orphaned", format!("Left {what} as it is, with no owner"));
    }

    /// Call it before stopping, deleting or restoring `what`.
    pub fn clear_to_undo(&mut self, what: &str) -> Result<()> {
        self.require_no_successor(what)?;
        self.require_writable(&format!("cleaning up {what}"))?;
        self.require_settled(Reason::Deleting, &format!("cleaning up {what}"))
    }

    /// The inventory of the resource that `takeOverFrom` names, if that is handing over: because this
    /// one `is_taking_over` an object of it, or because it is being deleted and would clean up.
    pub fn predecessor_inventory(&self, is_taking_over: bool) -> Vec<InventoryEntry> {
        let Some(from) = &self.common.take_over_from else { return Vec::new() };
        let key =
            Key::new(self.object.key.kind, from.namespace.as_deref().unwrap_or(&self.object.key.namespace), &from.name);
        self.watch.on(Store::topic(&key));
        let predecessor = self.controller.shared.caches.store.get(&key);
        let predecessor = predecessor.filter(|it| is_taking_over || it.deleted_at.is_some() && !it.orphans());
        super::inventory::objects(predecessor.as_ref().and_then(|it| it.annotation(annotation::INVENTORY)))
    }

    /// A rename in one commit deletes this resource as it creates its successor, and the clean-up must not win that race.
    pub fn require_no_successor(&self, what: &str) -> Result<()> {
        if self.object.deleted_at.is_none() {
            return Ok(());
        }
        let (me, owner) = (&self.object, self.holder().owner);
        let names_me = |other: &Object| {
            let from = other.spec::<CommonSpec>().ok().and_then(|spec| spec.take_over_from);
            from.is_some_and(|from| self.named_by(other, &from) == owner)
        };
        let is_refused = |other: &Object| {
            let status: CommonStatus = other.status();
            status.observed_generation == Some(other.generation)
                && status.condition("Ready").is_some_and(|ready| matches!(&*ready.reason, "Conflict" | "NotGranted"))
        };
        let wants_another = |other: &Object| {
            let Subject { name, nomad_namespace: namespace } = other.status();
            name.is_some_and(|id| !self.held().contains(&InventoryEntry { namespace, id }))
        };
        let successor = self.controller.shared.caches.store.find(|other| {
            other.may_take_over
                && other.key.kind == me.key.kind
                && other.deleted_at.is_none()
                && (other.key.namespace == me.key.namespace || self.time_since_deletion() < TENANT_PATIENCE)
                && names_me(other)
                && !is_refused(other)
                && !wants_another(other)
        });
        let Some(successor) = successor else { return Ok(()) };
        let message =
            format!("Waiting for {}, whose takeOverFrom names this resource, to take over {what}", successor.key);
        Err(Reason::Deleting.because(message).recheck_in(Duration::from_millis(500)))
    }

    pub fn time_since_deletion(&self) -> Duration {
        self.object.deleted_at.and_then(|at| self.now.duration_since(at).try_into().ok()).unwrap_or_default()
    }
}
