//! Objects that are read, written and deleted by name. They stay JSON, because a write replaces
//! every field, those of a newer Nomad too. Even a write that changes nothing moves the index.

use reqwest::Method;
use serde::Deserialize;
use serde_json::Value;

use super::client::{Call, not_nomad, segment};
use super::{Client, Listed, Result, Wait};

/// The endpoints of one type of object.
pub struct ObjectType {
    /// Names it in messages.
    pub noun: &'static str,
    /// Names its feed and is in the path of its claims, so it never changes.
    pub plural: &'static str,
    pub route: &'static str,
    pub list_route: &'static str,
    /// The field that holds an object's name.
    pub name_field: &'static str,
    /// The body of Nomad's 404 for one that does not exist.
    pub absent: &'static [&'static str],
    /// The ACL permission, for the message if it is denied.
    pub needs: &'static str,
    /// It is in a Nomad namespace, and is written with check-and-set.
    pub is_namespaced: bool,
}

#[derive(Clone, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct ObjectKey {
    /// Empty unless its type is namespaced.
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
    pub fn describe(&self, key: &ObjectKey) -> String {
        let within = self.is_namespaced.then(|| format!(" in Nomad namespace {:?}", key.namespace));
        format!("{} {:?}{}", self.noun, key.name, within.unwrap_or_default())
    }

    fn path(&self, key: &ObjectKey) -> String {
        format!("{}/{}", self.route, key.name.split('/').map(segment).collect::<Vec<_>>().join("/"))
    }

    fn scoped<'a>(&self, call: Call<'a>, namespace: &str, index: Option<u64>) -> Call<'a> {
        match index {
            _ if !self.is_namespaced => call,
            None => call.namespace(namespace),
            Some(index) => call.namespace(namespace).query("cas", index),
        }
    }
}

pub fn index_of(object: &Value) -> u64 {
    object["ModifyIndex"].as_u64().unwrap_or(0)
}

impl Client {
    pub async fn object(&self, of: &ObjectType, key: &ObjectKey) -> Result<Option<Value>> {
        let call = of.scoped(self.get("object.read", of.path(key), of.needs), &key.namespace, None);
        match call.json_unless(of.absent).await? {
            Some(object) if index_of(&object) == 0 => Err(not_nomad()),
            object => Ok(object),
        }
    }

    /// Those that the token may see, in every namespace.
    pub async fn objects(&self, of: &ObjectType, wait: Option<Wait>) -> Result<Listed<Stub>> {
        of.scoped(self.get("objects.list", of.list_route, of.needs), "*", None).list(wait).await
    }

    /// `object` is what was read, with changes; without a `ModifyIndex` it is new.
    pub async fn put_object(&self, of: &ObjectType, key: &ObjectKey, mut object: Value) -> Result<()> {
        object[of.name_field] = key.name.as_str().into();
        let call = self.write(Method::PUT, "object.write", of.path(key), of.needs);
        of.scoped(call, &key.namespace, Some(index_of(&object))).body(&object).done().await
    }

    pub async fn delete_object(&self, of: &ObjectType, key: &ObjectKey, index: u64) -> Result<()> {
        let call = self.write(Method::DELETE, "object.delete", of.path(key), of.needs);
        of.scoped(call, &key.namespace, Some(index)).done().await
    }
}
