//! The finalizer, and the annotation that goes with it.
//!
//! The annotation says what the resource may own and in which Nomad. It is written before the first
//! claim, because at deletion the jobspec may be gone and the status may never have been written.
//! Users can edit it, so it only says where to look: the claim decides what is touched.

use std::sync::Arc;
use std::time::Duration;

use kube::api::{Patch, PatchParams};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::ReconcileContext;
use crate::api::{FINALIZER, Next, Outcome, Reason, Result, annotation};
use crate::connection::Connection;
use crate::k8s::{self, Object, Resource};

/// How long deleting an `Orphan` resource waits for a Nomad that does not answer.
const ORPHAN_PATIENCE: Duration = Duration::from_secs(30);

/// An object in Nomad.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct InventoryEntry {
    pub namespace: String,
    pub id: String,
}

#[derive(Deserialize, Serialize)]
struct Inventory {
    /// [`Connection::target`].
    target: String,
    /// The retry token at the time, so that an old one does not count as consent to a new target.
    #[serde(skip_serializing_if = "Option::is_none")]
    retry: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    objects: Vec<InventoryEntry>,
}

pub(super) fn objects(annotation: Option<&str>) -> Vec<InventoryEntry> {
    annotation.and_then(|text| serde_json::from_str::<Inventory>(text).ok()).map(|it| it.objects).unwrap_or_default()
}

impl ReconcileContext {
    fn inventory(&self) -> Option<Inventory> {
        serde_json::from_str(self.inventory.as_ref()?).ok()
    }

    pub fn held(&self) -> Vec<InventoryEntry> {
        objects(self.inventory.as_deref())
    }

    pub fn has_finalizer(&self) -> bool {
        self.object.finalizers.iter().any(|finalizer| finalizer == FINALIZER)
    }

    /// Whether the connection has been edited since the last claim, with no retry to confirm it. If
    /// so, the kind must find its own claim there, or else return [`ReconcileContext::target_changed`].
    pub fn is_retargeted(&self, connection: &Connection) -> bool {
        self.inventory().is_some_and(|held| held.target != connection.target) && !self.has_new_retry()
    }

    pub fn target_changed(&self) -> Outcome {
        Reason::TargetChanged.because(format!(
            "The connection now reaches a Nomad that has no claim of this resource, so nothing is written. Put the \
             connection back, or set a new {} to start there; what is in the old Nomad is then left as it is",
            annotation::RETRY
        ))
    }

    /// Adds the finalizer, and adds `object` to the inventory. Call it before writing a claim.
    pub async fn hold(&mut self, connection: &Connection, object: Option<InventoryEntry>) -> Result<()> {
        let mut objects = self.held();
        objects.extend(object.filter(|object| !objects.contains(object)));
        self.record(connection, objects).await
    }

    async fn record(&mut self, connection: &Connection, objects: Vec<InventoryEntry>) -> Result<()> {
        let inventory =
            json!(Inventory { target: connection.target.clone(), retry: self.retry_token(), objects }).to_string();
        if self.has_finalizer() && self.object.annotation(annotation::INVENTORY) == Some(&inventory) {
            return Ok(());
        }
        self.patch_inventory(true, Some(&inventory)).await?;
        self.inventory = Some(inventory);
        Ok(())
    }

    /// `kubectl replace` drops the finalizer and the annotation, and keeps the status with its copy.
    /// They are put back first of all, because the new spec may be one that gets no further.
    pub(super) async fn restore_inventory(&mut self) -> Result<()> {
        let is_whole = self.has_finalizer() && self.object.annotation(annotation::INVENTORY).is_some();
        let Some(inventory) = self.inventory.clone().filter(|_| !is_whole) else { return Ok(()) };
        self.patch_inventory(true, Some(&inventory)).await
    }

    /// Whether the retry token is another than when the resource last wrote a claim.
    pub fn has_new_retry(&self) -> bool {
        let retry = self.retry_token();
        retry.is_some() && self.inventory().is_none_or(|held| held.retry != retry)
    }

    /// For a kind whose objects are in Kubernetes, and so need no record.
    pub async fn add_finalizer(&mut self) -> Result<()> {
        if self.has_finalizer() { Ok(()) } else { self.patch_inventory(true, None).await }
    }

    /// Takes one object out of the inventory, and the finalizer with the last.
    pub async fn release(&mut self, connection: &Connection, object: Option<&InventoryEntry>) -> Result<()> {
        let mut objects = self.held();
        let Some(position) = objects.iter().position(|held| Some(held) == object) else { return Ok(()) };
        objects.remove(position);
        if objects.is_empty() { self.let_go().await } else { self.record(connection, objects).await }
    }

    /// Removes the finalizer from a resource that owns nothing.
    pub async fn let_go(&mut self) -> Result<()> {
        if self.has_finalizer() {
            self.patch_inventory(false, None).await?;
        }
        self.inventory = None;
        Ok(())
    }

    async fn patch_inventory(&mut self, has_finalizer: bool, inventory: Option<&str>) -> Result<()> {
        let mut finalizers: Vec<&str> =
            self.object.finalizers.iter().map(String::as_str).filter(|name| *name != FINALIZER).collect();
        finalizers.extend(has_finalizer.then_some(FINALIZER));
        let metadata = json!({"finalizers": finalizers, "annotations": {annotation::INVENTORY: inventory}});
        self.patch_metadata(metadata).await
    }

    pub(super) async fn patch_metadata(&mut self, mut metadata: serde_json::Value) -> Result<()> {
        // The version protects others' finalizers, and proves that the spec acted on is the current one.
        metadata["resourceVersion"] = json!(self.object.resource_version);
        let (key, patch) = (self.object.key.clone(), Patch::Merge(json!({"metadata": metadata})));
        self.require_leader()?;
        let store = &self.controller.shared.caches.store;
        match k8s::call(self.api.patch(&key.name, &PatchParams::default(), &patch)).await {
            Ok(wire) => {
                store.refresh(Object::new(key.kind, wire.clone()));
                self.object = Arc::new(Object::new(key.kind, wire));
                Ok(())
            }
            Err(k8s::Error::Conflict) => {
                store.refresh(Object::new(key.kind, k8s::call(self.api.get(&key.name)).await?));
                Err(k8s::Error::Conflict.into())
            }
            Err(error) => Err(error.into()),
        }
    }

    pub fn require_leader(&self) -> std::result::Result<(), k8s::Error> {
        self.controller.shared.leader_guard.check().map_err(k8s::Error::Other)
    }

    /// Ends a clean-up under `deletionPolicy: Orphan`, given how releasing the claims went. It is
    /// the way out of a blocked deletion, so no failure may hold it up for long.
    pub fn orphan_regardless(&mut self, released: Result<()>) -> Result<()> {
        let Err(outcome) = released else { return Ok(()) };

        if outcome.next == Next::Again {
            return Err(outcome);
        }
        let may_pass = matches!(outcome.reason, Reason::NomadUnavailable | Reason::Retrying | Reason::Deleting);
        if may_pass && self.time_since_deletion() < ORPHAN_PATIENCE {
            return Err(outcome.recheck_in(Duration::from_secs(1)));
        }
        self.acted(
            "ClaimKept",
            format!("The claim still names this resource; create one of the same name, or use takeOverFrom, to succeed it. {}", outcome.message),
        );
        Ok(())
    }

    pub(super) async fn finish_deletion(&mut self, cleaned: Result<()>) -> Result<()> {
        let Err(outcome) = cleaned else {
            return match self.let_go().await {
                Err(_) if self.controller.shared.caches.store.get(&self.object.key).is_none() => Ok(()),
                other => other,
            };
        };
        let reason = match outcome.reason {
            Reason::Deleting | Reason::Retrying => return Err(outcome),
            Reason::NomadUnavailable => Reason::NomadUnavailable,
            _ => Reason::DeletionBlocked,
        };
        let message = format!(
            "The deletion cannot go on. To end it and leave Nomad as it is, set spec.deletionPolicy to Orphan. {}",
            outcome.message
        );
        Err(Outcome { reason, message, ..outcome })
    }
}
