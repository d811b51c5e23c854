//! A Kubernetes namespace for one test. A resource is named `name` for a NomadJob, or `Kind/name`.

use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use super::proxy::{Proxy, without_tls};
use super::{Cluster, Method, Operator, Value, audit, eventually, items, json, wait_until};
use crate::stack::kube::{API, api_version, collection};

pub struct Namespace {
    pub cluster: Arc<Cluster>,
    pub name: String,
}

pub fn condition<'a>(object: &'a Value, kind: &str) -> &'a Value {
    let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    conditions.find(|condition| condition["type"] == kind).unwrap_or(&Value::Null)
}

pub fn reason(object: &Value) -> &str {
    condition(object, "Ready")["reason"].as_str().unwrap_or_default()
}

pub fn message(object: &Value) -> &str {
    condition(object, "Ready")["message"].as_str().unwrap_or_default()
}

fn split(resource: &str) -> (&str, &str) {
    resource.split_once('/').unwrap_or(("NomadJob", resource))
}

impl Namespace {
    pub fn new() -> Self {
        Self::named(Cluster::shared(), &format!("test-{:08x}", fastrand::u32(..)))
    }

    pub fn named(cluster: Arc<Cluster>, name: &str) -> Self {
        cluster.kube.create_namespace(name);
        Self { cluster, name: name.to_owned() }
    }

    /// An operator that lives in this namespace and watches only it. Its resync is so rare that
    /// whatever it notices, it was woken for. It does not settle, unless a flag says so.
    pub fn operator(&self, configure: impl FnOnce(&mut Command)) -> Operator {
        let kube = &self.cluster.kube;
        Operator::start(&kube.kubeconfig_for(&self.name, &kube.token), |command| {
            command.env("NOMAD_OPERATOR_NAMESPACE", &self.name).env("NOMAD_OPERATOR_RESYNC_INTERVAL", "1h");
            command.env("NOMAD_OPERATOR_SETTLE_TIME", "0s");
            configure(command.env("RUST_LOG", "info,nomad_operator=trace"));
        })
    }

    /// A proxy in front of the API server, and a kubeconfig for this namespace that leads through it.
    pub fn proxied_kubeconfig(&self) -> (Proxy, PathBuf) {
        let kube = &self.cluster.kube;
        let (proxy, path) =
            (Proxy::start(&without_tls(&kube.url, &kube.http)), kube.kubeconfig_for(&self.name, &kube.token));
        std::fs::write(&path, std::fs::read_to_string(&path).unwrap().replace(&kube.url, &proxy.url)).unwrap();
        (proxy, path)
    }

    pub fn kubectl(&self) -> Command {
        let mut command = self.cluster.kube.kubectl();
        command.args(["--namespace", &self.name]).current_dir(super::repository(""));
        command
    }

    pub fn path(&self, resource: &str) -> String {
        let (kind, name) = split(resource);
        format!("{}/{name}", collection(kind, &self.name))
    }

    /// Server-side apply, as GitOps tools do it.
    pub fn try_apply(&self, mut object: Value) -> Result<Value, String> {
        let kind = object["kind"].as_str().unwrap().to_owned();
        object["apiVersion"] = json!(api_version(&kind));
        let path = self.path(&format!("{kind}/{}", object["metadata"]["name"].as_str().unwrap()));
        let request = self
            .cluster
            .kube
            .request(Method::PATCH, &format!("{path}?fieldManager=git&force=true&fieldValidation=Strict"));
        let response =
            request.header("Content-Type", "application/apply-patch+yaml").body(object.to_string()).send().unwrap();
        let (status, text) = (response.status(), response.text().unwrap());
        if status.is_success() { Ok(serde_json::from_str(&text).unwrap()) } else { Err(text) }
    }

    #[track_caller]
    pub fn apply(&self, kind: &str, name: &str, spec: Value) {
        self.try_apply(json!({"kind": kind, "metadata": {"name": name}, "spec": spec})).unwrap();
    }

    pub fn config_map(&self, name: &str, data: Value) {
        self.try_apply(json!({"kind": "ConfigMap", "metadata": {"name": name}, "data": data})).unwrap();
    }

    pub fn secret(&self, name: &str, data: Value) {
        self.try_apply(json!({"kind": "Secret", "metadata": {"name": name}, "stringData": data})).unwrap();
    }

    #[track_caller]
    pub fn patch(&self, resource: &str, patch: Value) {
        self.cluster.kube.call(Method::PATCH, &self.path(resource), Some(&patch)).unwrap();
    }

    #[track_caller]
    pub fn set(&self, resource: &str, spec: Value) {
        self.patch(resource, json!({"spec": spec}));
    }

    #[track_caller]
    pub fn annotate(&self, resource: &str, name: &str, value: impl Into<Value>) {
        self.patch(resource, json!({"metadata": {"annotations": {name: value.into()}}}));
    }

    pub fn find(&self, resource: &str) -> Option<Value> {
        match self.cluster.kube.call(Method::GET, &self.path(resource), None) {
            Err(error) if error.starts_with("404") => None,
            Ok(found) if found["apiVersion"] != API => Some(found),
            found => Some(found.unwrap()).inspect(audit::check),
        }
    }

    #[track_caller]
    pub fn get(&self, resource: &str) -> Value {
        self.find(resource).expect(resource)
    }

    /// Waits for a status of the current generation that `holds`.
    #[track_caller]
    pub fn wait_for(&self, resource: &str, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
        eventually(&format!("{resource}: {what}"), || {
            let object = self.get(resource);
            let is_current = object["status"]["observedGeneration"] == object["metadata"]["generation"];
            if is_current && holds(&object) { Ok(object) } else { Err(object["status"].to_string()) }
        })
    }

    #[track_caller]
    pub fn wait(&self, resource: &str, wanted: &str) -> Value {
        self.wait_for(resource, wanted, |object| reason(object) == wanted)
    }

    #[track_caller]
    pub fn wait_saying(&self, resource: &str, wanted: &str, part: &str) -> Value {
        self.wait_for(resource, &format!("{wanted}, saying {part:?}"), |object| {
            reason(object) == wanted && message(object).contains(part)
        })
    }

    /// Has the operator take a full look now, and waits until it has. This is how a test shows that
    /// something does not happen.
    #[track_caller]
    pub fn reconcile(&self, resource: &str) -> Value {
        let token = fastrand::u64(..).to_string();
        self.annotate(resource, "reconcile.fluxcd.io/requestedAt", &*token);
        self.wait_for(resource, "the request to be handled", |object| {
            object["status"]["lastHandledReconcileAt"] == token
        })
    }

    pub fn list(&self, kind: &str) -> Vec<Value> {
        items(&self.cluster.kube.get(&collection(kind, &self.name))["items"])
    }

    pub fn begin_deletion(&self, resource: &str) {
        self.cluster.kube.call(Method::DELETE, &self.path(resource), None).unwrap();
    }

    #[track_caller]
    pub fn wait_gone(&self, resource: &str) {
        eventually(&format!("{resource} to go"), || {
            self.find(resource).map_or(Ok(()), |object| Err(object["status"].to_string()))
        });
    }

    #[track_caller]
    pub fn delete(&self, resource: &str) {
        self.begin_deletion(resource);
        self.wait_gone(resource);
    }

    /// Makes the resource vanish with no clean-up, as the loss of a cluster would. The operator must be down.
    pub fn lose(&self, resource: &str) {
        self.patch(resource, json!({"metadata": {"finalizers": null}}));
        self.delete(resource);
    }

    /// Replaces the resource with a manifest that has this spec, as `kubectl replace` does. That drops
    /// its finalizers and annotations.
    #[track_caller]
    pub fn replace(&self, resource: &str, spec: Value) {
        let (kind, name) = split(resource);
        let manifest = json!({"apiVersion": API, "kind": kind, "metadata": {"name": name}, "spec": spec});
        let file = self.cluster.kube.sandbox.write(&format!("{}.json", self.name), manifest.to_string());
        // A status write between kubectl's read and its own write is a conflict.
        eventually("the replacement", || super::attempt(self.kubectl().args(["replace", "-f"]).arg(&file)));
    }

    /// Loses the resource and creates it again with a new UID and no status. From a backup it keeps its
    /// annotations and finalizers, and from Git it does not. The operator must be down.
    pub fn restore(&self, resource: &str, is_from_backup: bool) {
        let (old, (kind, name)) = (self.get(resource), split(resource));
        self.lose(resource);
        let mut new = json!({"apiVersion": API, "kind": kind, "metadata": {"name": name}, "spec": old["spec"]});
        for field in ["annotations", "finalizers"].into_iter().filter(|_| is_from_backup) {
            new["metadata"][field] = old["metadata"][field].clone();
        }
        self.cluster.kube.call(Method::POST, &collection(kind, &self.name), Some(&new)).unwrap();
    }

    /// Each as `Reason: note`.
    pub fn events(&self) -> Vec<String> {
        self.list("Event")
            .iter()
            .map(|event| format!("{}: {}", event["reason"].as_str().unwrap(), event["message"].as_str().unwrap()))
            .collect()
    }

    #[track_caller]
    pub fn wait_event(&self, reason: &str, part: &str) {
        eventually(&format!("an event {reason} saying {part:?}"), || {
            let events = self.events();
            if events.iter().any(|event| event.starts_with(reason) && event.contains(part)) {
                Ok(())
            } else {
                Err(events)
            }
        });
    }

    /// Every state that any resource here has been in.
    pub fn history(&self) -> Vec<Value> {
        self.cluster.audit.history(&self.name)
    }

    /// Every state of one resource, up to now.
    pub fn history_of(&self, resource: &str) -> Vec<Value> {
        let (kind, name) = split(resource);
        let of_resource = || {
            self.history()
                .into_iter()
                .filter(|object| object["kind"] == kind && object["metadata"]["name"] == name)
                .collect::<Vec<_>>()
        };
        let now = self.get(resource);
        wait_until("the audit", || {
            of_resource()
                .iter()
                .any(|object| object["metadata"]["resourceVersion"] == now["metadata"]["resourceVersion"])
        });
        of_resource()
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.history().iter().for_each(audit::check);
        }
    }
}
