//! NomadVariable.

#![allow(clippy::duplicated_attributes, reason = "printer columns may have the same type")]

use std::collections::BTreeMap;

use futures::{StreamExt, TryStreamExt};
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::api::{Reason, Result, SourceRef};
use crate::connection::Access;
use crate::connection::claim::PREFIX;
use crate::k8s::{Resource, SourceKind};
use crate::managed::object::entries::{Layout, Shape, in_map};
use crate::managed::object::{DeletionPolicy, ObjectSpec, ObjectStatus, Plain, Wanted, immutable};
use crate::managed::{Imported, Request, Selection};
use crate::manifest::{Manifest, is_data_key};
use crate::nomad::jobs::{Job, JobKey, JobStub, items};
use crate::nomad::objects::{ObjectKey, ObjectType};
use crate::nomad::{self, Client};

const MAX_BYTES: usize = 64 << 10;

/// Where the variable is, and its items.
#[derive(Clone, CustomResource, Debug, Deserialize, JsonSchema, Serialize)]
#[kube(
    group = "nomad-operator.dev",
    version = "v1alpha1",
    kind = "NomadVariable",
    namespaced,
    shortname = "nvar",
    status = "ObjectStatus",
    doc = "A Nomad Variable, or some of its keys.",
    printcolumn(name = "Path", type_ = "string", json_path = ".status.name"),
    printcolumn(name = "Nomad-Namespace", type_ = "string", json_path = ".status.nomadNamespace")
)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [immutable("path"), immutable("nomadNamespace")]))]
pub struct VariableSpec {
    #[serde(flatten)]
    pub object: ObjectSpec,
    /// Its path, such as `nomad/jobs/web`. The default is the resource's name. It cannot be changed.
    #[schemars(length(max = 128), pattern(r"^[a-zA-Z0-9_~-]+(/[a-zA-Z0-9_~-]+)*$"))]
    pub path: Option<String>,
    /// Its Nomad namespace. The default is the connection's. It cannot be changed.
    #[schemars(length(max = 128), pattern(r"^[a-zA-Z0-9-]+$"))]
    pub nomad_namespace: Option<String>,
    /// Items. They win over `itemsFrom`. The values are text, so quote a number or a boolean.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub items: BTreeMap<String, String>,
    /// ConfigMaps and Secrets whose keys are items. Later entries win.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub items_from: Vec<SourceRef>,
    /// `Replace` owns the whole variable. `Merge` writes and deletes only its own keys, and several
    /// such resources may share a path.
    #[serde(default)]
    pub merge_policy: MergePolicy,
    /// What happens to the items when this resource is deleted.
    #[serde(default = "DeletionPolicy::delete")]
    pub deletion_policy: DeletionPolicy,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
pub enum MergePolicy {
    #[default]
    Replace,
    Merge,
}

pub const TYPE: ObjectType = ObjectType {
    noun: "variable",
    plural: "variables",
    route: "var",
    id_route: None,
    list_route: "vars",
    name_field: "Path",
    absent: &["variable not found"],
    needs: "read, write, destroy and list on that variable's path",
    is_namespaced: true,
};

pub struct Variables;

impl Plain for Variables {
    const KIND: &'static str = "NomadVariable";
    const NAMES: &'static [&'static str] = &["variable", "variables"];
    const HOLDS_SECRETS: bool = true;
    const NOT_IMPORTED: &'static str = "it is a lock or has no items, and so is some program's own";
    const TYPE: &'static ObjectType = &TYPE;
    const LAYOUT: Layout = &[("Items", Shape::Map)];
    type Resource = NomadVariable;

    async fn wanted(resource: &mut impl Resource) -> Result<Wanted> {
        let spec: VariableSpec = resource.spec()?;
        let invalid = |message: String| Reason::InvalidSpec.because(message);
        // Each value, and whether it is from a Secret.
        let mut items = BTreeMap::new();
        for reference in &spec.items_from {
            let (from, source) = resource.whole_source(reference).await?;
            for (key, bytes) in &source.data {
                let text = String::from_utf8(bytes.clone());
                let text = text.map_err(|_| {
                    invalid(format!("Key {key:?} of {from} is not UTF-8 text, so it cannot be an item"))
                })?;
                items.insert(key.clone(), (text, from.kind == SourceKind::Secret));
            }
        }
        items.extend(spec.items.into_iter().map(|(key, value)| (key, (value, false))));
        if items.is_empty() {
            return Err(invalid("A variable needs at least one item; set spec.items or spec.itemsFrom".to_owned()));
        } else if items.iter().map(|(key, (value, _))| key.len() + value.len()).sum::<usize>() > MAX_BYTES {
            return Err(invalid("The keys and values are larger than Nomad's limit of 64 KiB".to_owned()));
        }
        let values: BTreeMap<_, _> = items.iter().map(|(key, (value, _))| (key, value)).collect();
        let mut wanted = Wanted::named::<Self>(
            spec.path.as_deref().unwrap_or(resource.name()),
            &['_', '~', '/'],
            &json!({"Items": values}),
        )?;
        wanted.key.namespace = spec.nomad_namespace.unwrap_or_default();
        wanted.merges = spec.merge_policy == MergePolicy::Merge;
        wanted.secrets =
            items.iter().filter(|(_, (_, is_secret))| *is_secret).map(|(key, _)| in_map("Items", key)).collect();
        Ok(wanted)
    }

    /// One that is a lock has no items, or is some program's own.
    fn import(object: &Value) -> Option<Value> {
        let (path, namespace, items) = (&object["Path"], &object["Namespace"], &object["Items"]);
        let is_plain = object["Lock"].is_null() && items.as_object().is_some_and(|items| !items.is_empty());
        is_plain.then(|| json!({"path": path, "nomadNamespace": namespace, "items": items}))
    }

    fn is_imported_by_default(selection: &Selection) -> bool {
        selection.has_variable_items
    }

    fn is_selected(key: &ObjectKey, selection: &Selection) -> bool {
        selection.has_namespace(&key.namespace) && !key.name.starts_with(PREFIX)
    }

    fn move_secrets(mut spec: Value, name: &str, selection: &Selection, imported: &mut Imported) -> Option<Value> {
        let Value::Object(mut items) = spec["items"].take() else { return None };
        let key = ObjectKey { namespace: spec["nomadNamespace"].as_str()?.into(), name: spec["path"].as_str()?.into() };
        let (secret, what, count) = (format!("{name}-items"), TYPE.describe(&key), items.len());
        items.retain(|key, _| is_data_key(key));
        if items.len() < count {
            imported.notes.push(format!("The {what} has keys that a Secret cannot hold, and those stay unmanaged"));
            spec["mergePolicy"] = json!("Merge");
        }
        spec["itemsFrom"] = json!([{"secretRef": {"name": secret}}]);
        if items.is_empty() {
            return None;
        } else if selection.has_variable_items {
            imported.manifests.push(Manifest::secret(secret, items.into()));
        } else {
            imported
                .notes
                .push(format!("The {what} needs its items in a Secret {secret}; --variable-items prints that"));
        }
        Some(spec)
    }

    /// Here and not in `wanted`, because a clean-up's key comes from an annotation that users can edit.
    fn require_granted(access: &Access, key: &ObjectKey) -> Result<()> {
        if format!("{}/", key.name).starts_with(PREFIX)
            || key.name.split('/').any(|part| matches!(part, "" | "." | ".."))
        {
            let message =
                format!("The path has an empty part, or is under {PREFIX}, where the operator keeps its claims");
            return Err(Reason::InvalidSpec.because(message));
        }
        access.require_namespace(&key.namespace)
    }

    async fn consequences(request: &Request<'_>, key: &ObjectKey, entries: &[&str]) -> Vec<String> {
        let keys: Vec<&str> = entries.iter().filter_map(|it| it.strip_prefix("Items[")?.strip_suffix(']')).collect();
        match request.batch.templated_jobs.get_or_try_init(|| templated_jobs(&request.access.connection.client)).await {
            Ok(jobs) => jobs.iter().flat_map(|job| nomad::templates::reactions(job, key, &keys)).collect(),
            Err(error) => vec![format!("Which tasks it restarts is not known: {error}")],
        }
    }

    /// Nomad would take the write, and the variable would belong to whoever makes that namespace later.
    async fn before_create(client: &Client, key: &ObjectKey) -> Result<()> {
        match client.object(&super::namespace::TYPE, &ObjectKey::cluster_wide(&key.namespace)).await {
            Ok(None) => {
                let message = format!("Nomad namespace {:?} does not exist; create it, or name another", key.namespace);
                Err(Reason::InvalidSpec.because(message).with_backoff())
            }
            // A token that has only variables there may not be shown the namespace.
            Ok(Some(_)) | Err(nomad::Error::Denied(_)) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }
}

/// Only a whole job shows its templates, so each that runs is read.
async fn templated_jobs(client: &Client) -> nomad::Result<Vec<Job>> {
    let running = client.jobs("*").await?.into_iter().filter(|job| !job.stop && job.job_summary.is_active);
    let has_template = |job: &Job| {
        job.groups().iter().flat_map(|group| items(&group["Tasks"])).any(|task| !items(&task["Templates"]).is_empty())
    };
    let read = async |job: JobStub| client.job(&JobKey { namespace: job.namespace, id: job.id }).await;
    let jobs = futures::stream::iter(running).map(read).buffered(16);
    jobs.try_filter_map(async |job| Ok(job.filter(has_template))).try_collect().await
}
