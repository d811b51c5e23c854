//! Namespaces, node pools, variables and ACL policies. They stay JSON, because a write replaces
//! every field, those of a newer Nomad too. Even a write that changes nothing moves the index.

use reqwest::Method;
use serde::Deserialize;
use serde_json::Value;

use super::client::{Call, not_nomad, segment};
use super::error::optional;
use super::{Client, Listed, Result, Wait};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ObjectType {
    Namespace,
    NodePool,
    Variable,
    Policy,
}

#[derive(Clone, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct ObjectKey {
    /// Empty for all but a variable.
    pub namespace: String,
    pub name: String,
}

impl ObjectKey {
    pub fn cluster_wide(name: &str) -> Self {
        Self { namespace: String::new(), name: name.to_owned() }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Stub {
    #[serde(default)]
    namespace: String,
    #[serde(alias = "Path")]
    name: String,
    pub modify_index: u64,
}

impl Stub {
    pub fn key(&self) -> ObjectKey {
        ObjectKey { namespace: self.namespace.clone(), name: self.name.clone() }
    }
}

impl ObjectType {
    /// Claims have it in their path, so it never changes.
    pub fn plural(self) -> &'static str {
        ["namespaces", "node-pools", "variables", "policies"][self as usize]
    }

    pub fn describe(self, key: &ObjectKey) -> String {
        match self {
            Self::Namespace => format!("Nomad namespace {:?}", key.name),
            Self::NodePool => format!("node pool {:?}", key.name),
            Self::Variable => format!("variable {:?} in Nomad namespace {:?}", key.name, key.namespace),
            Self::Policy => format!("ACL policy {:?}", key.name),
        }
    }

    fn needs(self) -> &'static str {
        match self {
            Self::Namespace | Self::Policy => "a management token",
            Self::NodePool => "node_pool read on that pool, and write to change it",
            Self::Variable => "read, write, destroy and list on that variable's path",
        }
    }

    fn path(self, key: &ObjectKey) -> String {
        let route = ["namespace", "node/pool", "var", "acl/policy"][self as usize];
        format!("{route}/{}", key.name.split('/').map(segment).collect::<Vec<_>>().join("/"))
    }
}

/// Only a variable has a namespace, and only it can be written with check-and-set.
fn scoped<'a>(call: Call<'a>, key: &ObjectKey, index: Option<u64>) -> Call<'a> {
    match (key.namespace.as_str(), index) {
        ("", _) => call,
        (namespace, None) => call.namespace(namespace),
        (namespace, Some(index)) => call.namespace(namespace).query("cas", index),
    }
}

pub fn index_of(object: &Value) -> u64 {
    object["ModifyIndex"].as_u64().unwrap_or(0)
}

impl Client {
    pub async fn object(&self, sort: ObjectType, key: &ObjectKey) -> Result<Option<Value>> {
        match optional(scoped(self.get("object.read", sort.path(key), sort.needs()), key, None).json().await)? {
            Some(object) if index_of(&object) == 0 => Err(not_nomad()),
            object => Ok(object),
        }
    }

    /// Those that the token may see. `namespace` matters only for variables, and may be `*`.
    pub async fn objects(&self, sort: ObjectType, namespace: &str, wait: Option<Wait>) -> Result<Listed<Stub>> {
        let route = ["namespaces", "node/pools", "vars", "acl/policies"][sort as usize];
        let call = self.get("objects.list", route, sort.needs());
        if sort == ObjectType::Variable { call.namespace(namespace) } else { call }.list(wait).await
    }

    /// `object` is what was read, with changes; without a `ModifyIndex` it is new.
    pub async fn put_object(&self, sort: ObjectType, key: &ObjectKey, mut object: Value) -> Result<()> {
        object[if sort == ObjectType::Variable { "Path" } else { "Name" }] = key.name.as_str().into();
        let call = self.write(Method::PUT, "object.write", sort.path(key), sort.needs());
        scoped(call, key, Some(index_of(&object))).body(&object).done().await
    }

    pub async fn delete_object(&self, sort: ObjectType, key: &ObjectKey, index: u64) -> Result<()> {
        scoped(self.write(Method::DELETE, "object.delete", sort.path(key), sort.needs()), key, Some(index)).done().await
    }
}
