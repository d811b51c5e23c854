//! Manifests as files: those that `import` and `wrap` write, and those that `plan` reads.

mod name;
pub mod read;
pub mod schema;
mod yaml;

pub use name::{is_data_key, resource_name};
pub use yaml::Ordered;

use serde_json::{Value, json};

use crate::api::{GROUP, VERSION};

/// Flux's substitution would eat HCL's `${...}`.
const NO_SUBSTITUTION: &str = "kustomize.toolkit.fluxcd.io/substitute";
/// The user's own maps, in which an empty value means something.
const FREE_FORM: [&str; 3] = ["variables", "meta", "items"];

pub struct Manifest(Value);

impl Manifest {
    fn new(api_version: &str, kind: &str, name: String, part: &str, content: Value) -> Self {
        let metadata = json!({"name": name, "annotations": {NO_SUBSTITUTION: "disabled"}});
        Self(json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, part: content}))
    }

    /// Whatever is null or empty in `spec` is left out.
    pub fn resource(kind: &str, name: String, mut spec: Value) -> Self {
        leave_out_empty(&mut spec);
        Self::new(&format!("{GROUP}/{VERSION}"), kind, name, "spec", spec)
    }

    pub fn config_map(name: String, data: Value) -> Self {
        Self::new("v1", "ConfigMap", name, "data", data)
    }

    pub fn secret(name: String, data: Value) -> Self {
        Self::new("v1", "Secret", name, "stringData", data)
    }

    pub fn kind(&self) -> &str {
        self.0["kind"].as_str().unwrap_or_default()
    }

    pub fn name(&self) -> &str {
        self.0["metadata"]["name"].as_str().unwrap_or_default()
    }

    pub fn spec(&self) -> &Value {
        &self.0["spec"]
    }

    pub fn annotate(&mut self, name: &str, value: String) {
        self.0["metadata"]["annotations"][name] = value.into();
    }

    /// Says in which Kubernetes namespace it goes, and through which connection it works.
    pub fn place(&mut self, namespace: Option<&str>, connection: Option<&Value>) {
        if let Some(namespace) = namespace {
            self.0["metadata"]["namespace"] = namespace.into();
        }
        if let Some((spec, connection)) = self.0.get_mut("spec").zip(connection) {
            spec["connectionRef"] = connection.clone();
        }
    }

    pub fn to_yaml(&self) -> String {
        yaml::document(&self.0)
    }
}

pub fn kustomization(files: &[String]) -> String {
    yaml::document(
        &json!({"apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization", "resources": files}),
    )
}

fn leave_out_empty(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(leave_out_empty),
        Value::Object(fields) => fields.retain(|name, field| {
            if !FREE_FORM.contains(&name.as_str()) {
                leave_out_empty(field);
            }
            ![json!(null), json!(""), json!([]), json!({})].contains(field)
        }),
        _ => {}
    }
}
