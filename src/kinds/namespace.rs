//! NomadNamespace.

use std::collections::BTreeMap;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::api::Result;
use crate::connection::claim::{Claim, JOB_CLAIMS};
use crate::connection::{Access, is_part};
use crate::k8s::Resource;
use crate::managed::object::entries::{Layout, Shape};
use crate::managed::object::{DeletionPolicy, ObjectSpec, ObjectStatus, Plain, Wanted, blocked, immutable};
use crate::managed::{Ownership, Selection};
use crate::nomad::objects::{ObjectKey, ObjectType};
use crate::text::list;

/// The namespace's settings. One that is absent is cleared in Nomad.
#[derive(Clone, CustomResource, Debug, Deserialize, JsonSchema, Serialize)]
#[kube(
    group = "nomad-operator.dev",
    version = "v1alpha1",
    kind = "NomadNamespace",
    namespaced,
    shortname = "nns",
    status = "ObjectStatus",
    doc = "A Nomad namespace.",
    printcolumn(name = "Nomad-Name", type_ = "string", json_path = ".status.name")
)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [immutable("name")]))]
pub struct NamespaceSpec {
    #[serde(flatten)]
    pub object: ObjectSpec,
    /// Its name in Nomad. The default is the resource's name. It cannot be changed.
    #[schemars(length(max = 128), pattern(r"^[a-zA-Z0-9-]+$"))]
    pub name: Option<String>,
    /// What it is for.
    #[schemars(length(max = 256))]
    pub description: Option<String>,
    /// Metadata.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub meta: BTreeMap<String, String>,
    /// What its jobs may use.
    pub capabilities: Option<Capabilities>,
    /// What happens to the namespace when this resource is deleted. `Delete` waits until it is empty.
    #[serde(default)]
    pub deletion_policy: DeletionPolicy,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Capabilities {
    /// The only task drivers that are allowed.
    pub enabled_task_drivers: Option<Vec<String>>,
    /// Task drivers that are not allowed.
    pub disabled_task_drivers: Option<Vec<String>>,
    /// The only network modes that are allowed. Nomad 1.7 does not have it.
    pub enabled_network_modes: Option<Vec<String>>,
    /// Network modes that are not allowed. Nomad 1.7 does not have it.
    pub disabled_network_modes: Option<Vec<String>>,
}

pub const TYPE: ObjectType = ObjectType {
    noun: "Nomad namespace",
    plural: "namespaces",
    route: "namespace",
    id_route: None,
    list_route: "namespaces",
    name_field: "Name",
    absent: &["Namespace not found"],
    needs: "a management token",
    is_namespaced: false,
};

pub struct Namespaces;

impl Plain for Namespaces {
    const KIND: &'static str = crate::api::NAMESPACE_KIND;
    const NAMES: &'static [&'static str] = &["namespace", "namespaces"];
    const TYPE: &'static ObjectType = &TYPE;
    const LAYOUT: Layout = &[
        ("Description", Shape::Text),
        ("Meta", Shape::Map),
        ("Capabilities.EnabledTaskDrivers", Shape::Set),
        ("Capabilities.DisabledTaskDrivers", Shape::Set),
        ("Capabilities.EnabledNetworkModes", Shape::Set),
        ("Capabilities.DisabledNetworkModes", Shape::Set),
    ];
    type Resource = NomadNamespace;

    async fn wanted(resource: &mut impl Resource) -> Result<Wanted> {
        let spec: NamespaceSpec = resource.spec()?;
        let allowed = spec.capabilities.unwrap_or_default();
        let capabilities = json!({
            "EnabledTaskDrivers": allowed.enabled_task_drivers,
            "DisabledTaskDrivers": allowed.disabled_task_drivers,
            "EnabledNetworkModes": allowed.enabled_network_modes,
            "DisabledNetworkModes": allowed.disabled_network_modes,
        });
        let object = json!({"Description": spec.description, "Meta": spec.meta, "Capabilities": capabilities});
        Wanted::named::<Self>(spec.name.as_deref().unwrap_or(resource.name()), &[], &object)
    }

    fn import(object: &Value) -> Option<Value> {
        let allowed = &object["Capabilities"];
        let capabilities = json!({
            "enabledTaskDrivers": allowed["EnabledTaskDrivers"],
            "disabledTaskDrivers": allowed["DisabledTaskDrivers"],
            "enabledNetworkModes": allowed["EnabledNetworkModes"],
            "disabledNetworkModes": allowed["DisabledNetworkModes"],
        });
        let is_untouched = object["Name"] == "default" && object["ModifyIndex"] == object["CreateIndex"];
        let (name, description, meta) = (&object["Name"], &object["Description"], &object["Meta"]);
        (!is_untouched)
            .then(|| json!({"name": name, "description": description, "meta": meta, "capabilities": capabilities}))
    }

    fn is_imported_by_default(_: &Selection) -> bool {
        true
    }

    fn is_selected(key: &ObjectKey, selection: &Selection) -> bool {
        selection.has_namespace(&key.name)
    }

    fn require_granted(access: &Access, key: &ObjectKey) -> Result<()> {
        access.require_namespace(&key.name)
    }

    /// Nothing cascades, but the claims of orphaned jobs would block the deletion for ever. They hold
    /// a batch job's history, so they go only once nothing else is in the way.
    async fn before_delete(access: &Access, key: &ObjectKey) -> Result<()> {
        let client = &access.connection.client;
        if key.name == "default" {
            return Err(blocked("Nomad cannot delete its default namespace".to_owned()));
        }
        let mut ownerless = Claim::<Ownership>::read_all(client, &key.name, JOB_CLAIMS).await?;
        ownerless.retain(|claim| claim.content.holder.is_none());
        let jobs = client.jobs(&key.name).await?.into_iter().filter(|job| !job.is_over());
        let mut variables = client.variables(&key.name, "", None).await?.items;
        // Parts that a crash left behind. Those of a claim that exists are protected by that claim.
        let leftovers: Vec<_> = variables
            .extract_if(.., |variable| {
                is_part(&variable.path) || ownerless.iter().any(|claim| claim.key.path == variable.path)
            })
            .collect();
        let variables = variables.into_iter().map(|variable| variable.path);
        let mut held: Vec<String> =
            jobs.map(|job| format!("job {}", job.id)).chain(variables.map(|path| format!("variable {path}"))).collect();
        // Nomad would delete the namespace, and keep its host volumes where nobody sees them.
        let volumes = client.host_volumes(&key.name).await?.unwrap_or_default();
        held.extend(volumes.iter().map(|volume| format!("host volume {}", volume.name)));
        held.sort_by_key(|it| it.contains(crate::connection::claim::PREFIX));
        if !held.is_empty() {
            return Err(blocked(format!("Nomad namespace {:?} still holds {}", key.name, list(&held))));
        }
        for variable in leftovers {
            let claimed = ownerless.iter().find(|claim| claim.key.path == variable.path);
            client
                .delete_variable(&key.name, &variable.path, claimed.map_or(variable.modify_index, |it| it.index))
                .await?;
        }
        Ok(())
    }
}
