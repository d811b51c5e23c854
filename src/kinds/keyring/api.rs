//! The NomadGossipKeyring resource.

#![allow(clippy::duplicated_attributes, reason = "printer columns may have the same type")]

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::{CommonSpec, CommonStatus, Plan};

/// The key that the servers must encrypt their gossip with.
#[derive(Clone, CustomResource, Debug, Deserialize, JsonSchema, Serialize)]
#[kube(
    group = "nomad-operator.dev",
    version = "v1alpha1",
    kind = "NomadGossipKeyring",
    namespaced,
    shortname = "nkeyring",
    status = "KeyringStatus",
    doc = "The gossip encryption key of a Nomad cluster. Changing its Secret rotates the key. Deleting this resource leaves the keyring as it is.",
    printcolumn(name = "Primary", type_ = "string", json_path = ".status.primaryKeyFingerprint"),
    printcolumn(name = "Keys", type_ = "integer", json_path = ".status.installedKeys"),
    printcolumn(name = "Servers", type_ = "integer", json_path = ".status.servers")
)]
#[serde(rename_all = "camelCase")]
pub struct KeyringSpec {
    #[serde(flatten)]
    pub common: CommonSpec,
    /// The Secret with the key that must be primary, as `nomad-operator keygen` prints it.
    pub key_secret_ref: KeySecretRef,
    /// How many servers, in all regions, must hold a key before it is used. The default is every
    /// server that gossip or Raft knows, or that the operator has seen and no new one has replaced.
    #[schemars(range(min = 1, max = 1000))]
    pub expected_servers: Option<usize>,
    /// Removes every other key once this one is primary.
    #[serde(default = "crate::api::yes")]
    pub remove_other_keys: bool,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct KeySecretRef {
    /// Name of the Secret, in this resource's namespace.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
    /// The key of the Secret to read. The default is `key`.
    #[schemars(length(min = 1, max = 253))]
    pub key: Option<String>,
}

/// The keyring as the operator last saw it.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct KeyringStatus {
    #[serde(flatten)]
    pub common: CommonStatus,
    /// The key that was last confirmed as primary: the first 16 digits of the SHA-256 of its text.
    pub primary_key_fingerprint: Option<String>,
    /// How many keys are installed.
    pub installed_keys: Option<usize>,
    /// How many servers answered.
    pub servers: Option<usize>,
    /// The servers that hold a rotation up.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub missing_servers: Vec<String>,
    /// What would change, while a change is held back.
    pub plan: Option<Plan>,
}
