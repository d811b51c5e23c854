//! NomadNodePool.

use std::collections::BTreeMap;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::api::{Reason, Result};
use crate::connection::Access;
use crate::connection::claim::{Claim, ClaimKey, JOB_CLAIMS};
use crate::k8s::Resource;
use crate::managed::Ownership;
use crate::managed::object::entries::{Layout, Shape};
use crate::managed::object::{DeletionPolicy, ObjectSpec, ObjectStatus, Plain, Wanted, blocked, immutable};
use crate::nomad::objects::{ObjectKey, ObjectType};
use crate::text::list;

const BUILT_IN: [&str; 2] = ["default", "all"];

/// The pool's settings. One that is absent is cleared in Nomad.
#[derive(Clone, CustomResource, Debug, Deserialize, JsonSchema, Serialize)]
#[kube(
    group = "nomad-operator.dev",
    version = "v1alpha1",
    kind = "NomadNodePool",
    namespaced,
    shortname = "npool",
    status = "ObjectStatus",
    doc = "A Nomad node pool. A node joins it through its own configuration.",
    printcolumn(name = "Nomad-Name", type_ = "string", json_path = ".status.name")
)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [immutable("name")]))]
pub struct NodePoolSpec {
    #[serde(flatten)]
    pub object: ObjectSpec,
    /// Its name in Nomad. The default is the resource's name. It cannot be changed.
    #[schemars(length(max = 128), pattern(r"^[a-zA-Z0-9_-]+$"))]
    pub name: Option<String>,
    /// What it is for.
    #[schemars(length(max = 256))]
    pub description: Option<String>,
    /// Metadata.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub meta: BTreeMap<String, String>,
    /// What happens to the pool when this resource is deleted. `Delete` waits until it has no node and no job that runs.
    #[serde(default)]
    pub deletion_policy: DeletionPolicy,
}

pub const TYPE: ObjectType = ObjectType {
    noun: "node pool",
    plural: "node-pools",
    route: "node/pool",
    id_route: None,
    list_route: "node/pools",
    name_field: "Name",
    absent: &["node pool not found"],
    needs: "node_pool read on that pool, and write to change it",
    is_namespaced: false,
};

pub struct NodePools;

impl Plain for NodePools {
    const KIND: &'static str = "NomadNodePool";
    const NAMES: &'static [&'static str] = &["node-pool", "nodepool", "pool", "pools"];
    const TYPE: &'static ObjectType = &TYPE;
    const LAYOUT: Layout = &[("Description", Shape::Text), ("Meta", Shape::Map)];
    type Resource = NomadNodePool;

    async fn wanted(resource: &mut impl Resource) -> Result<Wanted> {
        let spec: NodePoolSpec = resource.spec()?;
        let name = spec.name.as_deref().unwrap_or(resource.name());
        if BUILT_IN.contains(&name) {
            return Err(
                Reason::InvalidSpec.because(format!("Node pool {name:?} is built into Nomad, and cannot be changed"))
            );
        }
        Wanted::named::<Self>(name, &['_'], &json!({"Description": spec.description, "Meta": spec.meta}))
    }

    fn import(object: &Value) -> Option<Value> {
        let name = object["Name"].as_str().filter(|name| !BUILT_IN.contains(name))?;
        Some(json!({"name": name, "description": object["Description"], "meta": object["Meta"]}))
    }

    /// Nomad would delete the pool from under a job that it calls dead, and could then not stop that job.
    async fn before_delete(access: &Access, key: &ObjectKey) -> Result<()> {
        let (client, mut users) = (&access.connection.client, Vec::new());
        for job in client.jobs("*").await?.into_iter().filter(|job| job.node_pool == key.name && !job.stop) {
            let claim = Claim::<Ownership>::read(client, ClaimKey::new(JOB_CLAIMS, &job.namespace, &job.id));
            if !job.is_over() || claim.await?.content.holder.is_some() {
                users.push(format!("job {} in namespace {}", job.id, job.namespace));
            }
        }
        if users.is_empty() {
            Ok(())
        } else {
            Err(blocked(format!("Node pool {:?} is still used by {}", key.name, list(&users))))
        }
    }
}
