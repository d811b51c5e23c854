//! What the four kinds' resources share.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::api::{AdoptionPolicy, CommonSpec, CommonStatus, Plan};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ObjectSpec {
    #[serde(flatten)]
    pub common: CommonSpec,
    /// What to do if it exists in Nomad and has no owner. `IfIdentical` adopts it only if it already
    /// matches, `Always` overwrites it, and `Never` leaves it.
    #[serde(default)]
    pub adoption_policy: AdoptionPolicy,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
pub enum DeletionPolicy {
    Delete,
    #[default]
    Orphan,
}

impl DeletionPolicy {
    pub fn delete() -> Self {
        Self::Delete
    }
}

/// The object as the operator last saw it.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ObjectStatus {
    #[serde(flatten)]
    pub common: CommonStatus,
    /// Its name or path in Nomad.
    pub name: Option<String>,
    /// Its Nomad namespace, if it is a variable.
    pub nomad_namespace: Option<String>,
    /// What would change, while a change is held back.
    pub plan: Option<Plan>,
}

/// The CEL rule for an optional field that says which object is meant.
pub fn immutable(field: &str) -> Value {
    json!({
        "rule": format!("has(self.{field}) ? has(oldSelf.{field}) && self.{field} == oldSelf.{field} : !has(oldSelf.{field})"),
        "message": format!("{field} cannot be changed, because Nomad cannot rename an object; make a new resource"),
    })
}
