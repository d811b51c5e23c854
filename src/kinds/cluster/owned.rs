//! A cluster's objects in Kubernetes: read once a reconcile, and written only when they differ.
//!
//! They are polled and not watched, so that the operator needs no permission on them, and no cache
//! of every pod, until a NomadCluster exists.

use std::collections::BTreeMap;
use std::net::IpAddr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use futures::future::try_join_all;
use kube::ResourceExt;
use kube::api::{
    Api, ApiResource, DeleteParams, DynamicObject, GroupVersionKind, ListParams, Patch, PatchParams, PostParams,
    Preconditions,
};
use serde_json::{Value, json};

use super::desired::invalid;
use super::names::{CLUSTER_LABEL, Names, Role, SECRETS, SNAPSHOT_LABEL, volume_of};
use crate::api::{CLUSTER_KIND, GROUP, Outcome, Reason, Result, VERSION};
use crate::controller::ReconcileContext;
use crate::k8s::{self, Error};
use crate::leader_guard::LeaderGuard;
use crate::nomad::jobs::items;
use crate::text::digest_json;

const MANAGER: &str = "nomad-operator";
/// The digest of what was last applied. It shows that a field has been dropped since.
const APPLIED: &str = "nomad-operator.dev/applied";

pub type Data = BTreeMap<String, Vec<u8>>;

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum ResourceType {
    StatefulSet,
    Pod,
    Budget,
    Connection,
    ConfigMap,
    Service,
    Volume,
    Secret,
}

/// Secrets are read by name. For a list, etcd would send all in the namespace, with every part of each snapshot.
const LISTED: [ResourceType; 7] = [
    ResourceType::StatefulSet,
    ResourceType::Pod,
    ResourceType::Budget,
    ResourceType::Connection,
    ResourceType::ConfigMap,
    ResourceType::Service,
    ResourceType::Volume,
];

impl ResourceType {
    fn resource(self) -> ApiResource {
        let (group, version, kind) = match self {
            Self::StatefulSet => ("apps", "v1", "StatefulSet"),
            Self::Pod => ("", "v1", "Pod"),
            Self::Budget => ("policy", "v1", "PodDisruptionBudget"),
            Self::Connection => (GROUP, VERSION, crate::api::connection::KIND),
            Self::ConfigMap => ("", "v1", "ConfigMap"),
            Self::Service => ("", "v1", "Service"),
            Self::Volume => ("", "v1", "PersistentVolumeClaim"),
            Self::Secret => ("", "v1", "Secret"),
        };
        ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Life {
    /// Kubernetes deletes it with the NomadCluster.
    Owned,
    Retained,
}

pub struct Volume {
    pub size: String,
    pub is_bound: bool,
}

pub struct OwnedResources {
    pub names: Names,
    pub leader_guard: LeaderGuard,
    client: kube::Client,
    uid: String,
    objects: BTreeMap<(ResourceType, String), Value>,
}

pub fn name_of(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}

fn is_terminating(object: &Value) -> bool {
    object["metadata"]["deletionTimestamp"].is_string()
}

fn explain(error: Error) -> Outcome {
    match error {
        Error::Forbidden(cause) if cause.contains("\" cannot ") => Reason::PermissionDenied
            .because(format!(
                "The operator may not manage clusters; set the chart's rbac.nomadClusters to true. {cause}"
            ))
            .with_backoff(),
        Error::Forbidden(cause) | Error::Invalid(cause) => {
            let advice = if cause.contains("quantities must match") {
                "Write each quantity in `resources` like 500m, 512Mi or 1G. "
            } else if cause.to_lowercase().contains("duplicate") {
                "A name is used twice, or is one that the operator's pods have. "
            } else {
                ""
            };
            invalid(format!("{advice}Kubernetes refused it: {cause}")).with_backoff()
        }
        other => other.into(),
    }
}

impl OwnedResources {
    pub async fn read(cx: &ReconcileContext) -> Result<Self> {
        let ((client, leader_guard), key) = (cx.kubernetes(), &cx.object.key);
        let names = Names { namespace: key.namespace.to_string(), cluster: key.name.to_string() };
        let mut owned = Self { names, leader_guard, client, uid: cx.object.uid.to_string(), objects: BTreeMap::new() };
        // A longer name is no label value, and is refused before anything is made.
        if key.name.len() <= 63 {
            let params = ListParams::default().labels(&format!("{CLUSTER_LABEL}={}", key.name));
            let lists = LISTED.map(|resource_type| (owned.api(resource_type), &params));
            let lists = try_join_all(lists.map(async |(api, params)| k8s::call(api.list(params)).await));
            let secrets = SECRETS.map(|suffix| (owned.api(ResourceType::Secret), owned.names.of(suffix)));
            let secrets = try_join_all(secrets.map(async |(api, name)| k8s::call_optional(api.get(&name)).await));
            let (lists, secrets) = tokio::try_join!(lists, secrets).map_err(explain)?;
            for (resource_type, list) in LISTED.into_iter().zip(lists) {
                list.items.into_iter().for_each(|object| owned.remember(resource_type, object));
            }
            let is_own = |it: &DynamicObject| it.labels().get(CLUSTER_LABEL).is_some_and(|label| **label == *key.name);
            secrets.into_iter().flatten().filter(is_own).for_each(|it| owned.remember(ResourceType::Secret, it));
        }
        Ok(owned)
    }

    fn api(&self, resource_type: ResourceType) -> Api<DynamicObject> {
        Api::namespaced_with(self.client.clone(), &self.names.namespace, &resource_type.resource())
    }

    fn writer(&self, resource_type: ResourceType) -> Result<Api<DynamicObject>> {
        self.leader_guard.check().map_err(Error::Other)?;
        Ok(self.api(resource_type))
    }

    fn remember(&mut self, resource_type: ResourceType, mut object: DynamicObject) {
        object.metadata.managed_fields = None;
        self.objects.insert((resource_type, object.metadata.name.clone().unwrap_or_default()), json!(object));
    }

    pub fn get(&self, resource_type: ResourceType, name: &str) -> Option<&Value> {
        self.objects.get(&(resource_type, name.to_owned()))
    }

    /// Whether this very resource has applied anything, and not just an earlier one of its name.
    pub fn has_any_of_its_own(&self) -> bool {
        self.objects.values().flat_map(|it| items(&it["metadata"]["ownerReferences"])).any(|it| it["uid"] == *self.uid)
    }

    pub fn names_of(&self, resource_type: ResourceType) -> Vec<String> {
        self.objects.keys().filter(|(its, _)| *its == resource_type).map(|(_, name)| name.clone()).collect()
    }

    pub fn service_ip(&self, name: &str) -> Option<IpAddr> {
        self.get(ResourceType::Service, name)?["spec"]["clusterIP"].as_str()?.parse().ok()
    }

    pub fn require_service_ip(&self, name: &str) -> Result<IpAddr> {
        let missing = || Reason::Retrying.because(format!("Service {name} has no IP address")).with_backoff();
        self.service_ip(name).ok_or_else(missing)
    }

    /// Those of the first `replicas` members, by name.
    pub fn volumes(&self, role: Role, replicas: usize) -> Vec<(String, Volume)> {
        let volume = |name: String| {
            let claim = self.get(ResourceType::Volume, &name)?;
            let size = claim["spec"]["resources"]["requests"]["storage"].as_str()?.to_owned();
            Some((name, Volume { size, is_bound: claim["status"]["phase"] == "Bound" }))
        };
        (0..replicas).filter_map(|ordinal| volume(volume_of(&self.names.member(role, ordinal)))).collect()
    }

    pub fn secret(&self, name: &str) -> Option<Data> {
        let data = self.get(ResourceType::Secret, name)?["data"].as_object().into_iter().flatten();
        Some(data.filter_map(|(key, value)| Some((key.clone(), STANDARD.decode(value.as_str()?).ok()?))).collect())
    }

    fn complete(&self, resource_type: ResourceType, object: &mut Value) {
        let resource = resource_type.resource();
        (object["apiVersion"], object["kind"]) = (json!(resource.api_version), json!(resource.kind));
        for (name, value) in self.names.labels(None).as_object().into_iter().flatten() {
            object["metadata"]["labels"][name] = value.clone();
        }
    }

    /// An object of that name without this cluster's label is someone else's.
    pub async fn require_free(&self, resource_type: ResourceType, name: &str) -> Result<()> {
        if self.get(resource_type, name).is_some() {
            return Ok(());
        }
        match k8s::call_optional(self.api(resource_type).get_metadata(name)).await.map_err(explain)? {
            None => Ok(()),
            Some(_) => Err(Reason::Conflict
                .because(format!(
                    "{} {name} exists and is not this cluster's. Delete it, or give the NomadCluster another name",
                    resource_type.resource().kind
                ))
                .with_backoff()),
        }
    }

    pub async fn apply(&mut self, resource_type: ResourceType, mut object: Value, life: Life) -> Result<()> {
        self.complete(resource_type, &mut object);
        if life == Life::Owned {
            let api_version = format!("{GROUP}/{VERSION}");
            let owner = json!({"apiVersion": api_version, "kind": CLUSTER_KIND, "name": self.names.cluster, "uid": self.uid, "controller": true});
            object["metadata"]["ownerReferences"] = json!([owner]);
        }
        object["metadata"]["annotations"][APPLIED] = json!(digest_json(object.clone()));
        let name = name_of(&object);
        if self.get(resource_type, name).is_some_and(|live| {
            covers(&live["metadata"], &object["metadata"])
                && ["spec", "data"].iter().all(|part| covers(&live[part], &object[part]))
        }) {
            return Ok(());
        }
        self.require_free(resource_type, name).await?;
        let params = PatchParams::apply(MANAGER).force();
        let applied = k8s::call(self.writer(resource_type)?.patch(name, &params, &Patch::Apply(&object))).await;
        self.remember(resource_type, applied.map_err(explain)?);
        Ok(())
    }

    /// Has the API server judge a pod made from the template, its admission rules included.
    pub async fn try_pod(&self, template: &Value) -> Result<()> {
        let (mut pod, name) = (template.clone(), self.names.of("dry-run"));
        self.complete(ResourceType::Pod, &mut pod);
        pod["metadata"]["name"] = json!(name);
        let data = json!({"name": "data", "persistentVolumeClaim": {"claimName": name}});
        pod["spec"]["volumes"] = items(&pod["spec"]["volumes"]).iter().cloned().chain([data]).collect();
        let params = PatchParams::apply(MANAGER).dry_run();
        match k8s::call(self.api(ResourceType::Pod).patch(&name, &params, &Patch::Apply(&pod))).await {
            // The pod takes another's place, and a new namespace gets its default account a moment later.
            Err(Error::Forbidden(cause))
                if cause.contains("exceeded quota")
                    || cause.contains("looking up service account") && pod["spec"]["serviceAccountName"].is_null() =>
            {
                Ok(())
            }
            judged => judged.map(drop).map_err(explain),
        }
    }

    /// Never overwrites a Secret that has changed or appeared since the reconcile read it.
    pub async fn put_secret(&mut self, name: &str, data: &Data) -> Result<()> {
        if self.secret(name).as_ref() == Some(data) {
            return Ok(());
        }
        self.require_free(ResourceType::Secret, name).await?;
        let metadata =
            self.get(ResourceType::Secret, name).map_or_else(|| json!({"name": name}), |live| live["metadata"].clone());
        let written = self.write_secret(metadata, data).await?;
        self.remember(ResourceType::Secret, written);
        Ok(())
    }

    pub async fn write_secret(&self, metadata: Value, data: &Data) -> Result<DynamicObject> {
        let encoded: BTreeMap<&String, String> =
            data.iter().map(|(key, value)| (key, STANDARD.encode(value))).collect();
        let mut secret = json!({"metadata": metadata, "data": encoded});
        self.complete(ResourceType::Secret, &mut secret);
        let secret: DynamicObject =
            serde_json::from_value(secret).expect("metadata from the API server, or a name and labels");
        let (api, params) = (self.writer(ResourceType::Secret)?, PostParams::default());
        let written = match (&secret.metadata.resource_version, &secret.metadata.name) {
            (Some(_), Some(name)) => k8s::call(api.replace(name, &params, &secret)).await,
            _ => k8s::call(api.create(&params, &secret)).await,
        };
        written.map_err(explain)
    }

    /// Each Secret that holds part of a snapshot, and the name of that snapshot.
    pub async fn snapshot_parts(&self) -> Result<Vec<(String, String)>> {
        let params = ListParams::default().labels(&format!("{CLUSTER_LABEL}={},{SNAPSHOT_LABEL}", self.names.cluster));
        let parts = k8s::call(self.api(ResourceType::Secret).list_metadata(&params)).await.map_err(explain)?.items;
        Ok(parts
            .into_iter()
            .filter_map(|it| Some((it.metadata.name?, it.metadata.labels?.remove(SNAPSHOT_LABEL)?)))
            .collect())
    }

    pub async fn grow_volume(&mut self, name: &str, size: &str) -> Result<()> {
        let patch = Patch::Merge(json!({"spec": {"resources": {"requests": {"storage": size}}}}));
        let grown = k8s::call(self.writer(ResourceType::Volume)?.patch(name, &PatchParams::default(), &patch)).await;
        self.remember(ResourceType::Volume, grown.map_err(explain)?);
        Ok(())
    }

    /// Deletes it if it is there and is this cluster's.
    pub async fn remove(&self, resource_type: ResourceType, name: &str) -> Result<()> {
        if self.get(resource_type, name).is_some() { self.delete(resource_type, name).await } else { Ok(()) }
    }

    /// Deletes the very object that the reconcile read, and not a newer one of its name.
    pub async fn delete(&self, resource_type: ResourceType, name: &str) -> Result<()> {
        let live = self.get(resource_type, name);
        if live.is_some_and(is_terminating) {
            return Ok(());
        }
        let uid = live.and_then(|live| live["metadata"]["uid"].as_str()).map(str::to_owned);
        let params = DeleteParams::background().preconditions(Preconditions { uid, resource_version: None });
        k8s::call_optional(self.writer(resource_type)?.delete(name, &params)).await.map(drop).map_err(explain)
    }
}

/// Whether `live` has all of `wanted`. The API server adds defaults, and drops what is empty.
fn covers(live: &Value, wanted: &Value) -> bool {
    match wanted {
        Value::Null => true,
        Value::Object(fields) => fields.iter().all(|(name, field)| covers(&live[name], field)),
        Value::Array(list) => {
            items(live).len() == list.len() && items(live).iter().zip(list).all(|(live, item)| covers(live, item))
        }
        // `0.5` comes back as `500m`.
        _ => live == wanted || quantity(live).is_some_and(|live| Some(live) == quantity(wanted)),
    }
}

fn quantity(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| crate::api::quantity::bytes(value.as_str()?))
}
