//! The part of `spec` and `status` that every kind has.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CommonSpec {
    /// The NomadConnection to use. Omit it for the operator's default connection.
    pub connection_ref: Option<ConnectionRef>,
    /// Write nothing to Nomad, and keep reporting.
    #[serde(default)]
    pub suspend: bool,
    /// Write nothing to Nomad, and show in `status.plan` what would change.
    #[serde(default)]
    pub dry_run: bool,
    /// What to do about a change made outside Git. `Correct` puts it back. `Warn` reports it and
    /// leaves it until the inputs change.
    #[serde(default)]
    pub drift_policy: DriftPolicy,
    /// Resources in this namespace that must be Ready before a new revision is applied.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub depends_on: Vec<Dependency>,
    /// Takes over what a renamed or moved resource owns, without writing to it.
    pub take_over_from: Option<TakeOverFrom>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct ConnectionRef {
    /// Name of the NomadConnection.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
    /// Its namespace, if that is not this resource's. The connection must grant the use.
    #[schemars(length(min = 1, max = 63))]
    pub namespace: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Dependency {
    /// Kind of the resource. The default is NomadJob.
    #[schemars(length(min = 1, max = 63))]
    pub kind: Option<String>,
    /// Name of the resource.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
    /// For a NomadJob that depends on a NomadJob: a new revision also waits until that job is Ready
    /// with the same values of these HCL variables. Both jobspecs must declare them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), inner(length(min = 1, max = 253)))]
    pub same_variables: Vec<String>,
}

impl Dependency {
    // Not a schema default: one inside a list item keeps Argo CD OutOfSync.
    pub fn kind(&self) -> &str {
        self.kind.as_deref().unwrap_or(super::JOB_KIND)
    }
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
pub enum DriftPolicy {
    #[default]
    Correct,
    Warn,
}

impl DriftPolicy {
    pub fn repairs(self) -> bool {
        self == Self::Correct
    }
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
pub enum AdoptionPolicy {
    #[default]
    IfIdentical,
    Always,
    Never,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
pub enum RestorePolicy {
    #[default]
    Orphan,
    Restore,
}

impl RestorePolicy {
    pub fn restore() -> Self {
        Self::Restore
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct Plan {
    /// What differs, without the values. A very long list is cut short.
    pub changes: Vec<String>,
}

impl Plan {
    pub fn of(changes: &[String]) -> Option<Self> {
        (!changes.is_empty())
            .then(|| Self { changes: changes.iter().take(50).map(|change| crate::text::clip(change, 200)).collect() })
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct TakeOverFrom {
    /// Name of the resource that owns the object now.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
    /// Its namespace. The default is this resource's.
    pub namespace: Option<String>,
    /// The `--installation-id` of its operator. The default is this operator's.
    pub installation: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct LocalRef {
    /// Name of the object, in this resource's namespace.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct KeyRef {
    /// Name of the object, in this resource's namespace.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
    /// The key to read.
    #[schemars(length(min = 1, max = 253))]
    pub key: String,
}

/// A whole ConfigMap or Secret.
#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "has(self.configMapRef) != has(self.secretRef)",
    "message": "set exactly one of configMapRef and secretRef",
}]))]
pub struct SourceRef {
    /// A ConfigMap.
    pub config_map_ref: Option<LocalRef>,
    /// A Secret.
    pub secret_ref: Option<LocalRef>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CommonStatus {
    /// The `metadata.generation` that this status describes; -1 until the operator has seen it.
    pub observed_generation: Option<i64>,
    /// The last value of the `reconcile.fluxcd.io/requestedAt` annotation that was handled.
    pub last_handled_reconcile_at: Option<String>,
    /// Names what was last applied.
    pub revision: Option<String>,
    /// A copy of the operator's `nomad-operator.dev/holdings` annotation, which `kubectl replace` would drop.
    pub holdings: Option<String>,
    /// `Ready` is always present. `Reconciling`, `Stalled` and `Drifted` are present while true.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
}

impl CommonStatus {
    pub fn condition(&self, type_: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.type_ == type_)
    }
}

/// The default of a switch that is on.
pub fn yes() -> bool {
    true
}
