//! Nomad Variables, always written with check-and-set.

use std::collections::BTreeMap;

use reqwest::Method;
use serde::Deserialize;
use serde_json::json;

use super::{Client, Listed, Result, Wait, nullable};

const NEEDS: &str = r#"variables { path "nomad-operator/*" } with read, write, destroy and list"#;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Variable {
    pub namespace: String,
    pub path: String,
    pub modify_index: u64,
    /// In Unix nanoseconds.
    #[serde(default)]
    pub create_time: i64,
    /// Empty in a list.
    #[serde(default, deserialize_with = "nullable")]
    pub items: BTreeMap<String, String>,
}

impl Client {
    pub async fn variable(&self, namespace: &str, path: &str) -> Result<Option<Variable>> {
        self.get("variable.read", format!("var/{path}"), NEEDS)
            .namespace(namespace)
            .json_unless(&["variable not found"])
            .await
    }

    /// The variables under `prefix`, without their items. `namespace` may be `*`.
    pub async fn variables(&self, namespace: &str, prefix: &str, wait: Option<Wait>) -> Result<Listed<Variable>> {
        self.get("variables.list", "vars", NEEDS).namespace(namespace).query("prefix", prefix).list(wait).await
    }

    /// An `index` of 0 creates. Returns the new index.
    pub async fn put_variable(
        &self,
        namespace: &str,
        path: &str,
        items: &BTreeMap<String, String>,
        index: u64,
    ) -> Result<u64> {
        let call = self.write(Method::PUT, "variable.write", format!("var/{path}"), NEEDS).namespace(namespace);
        let written: Variable = call.query("cas", index).body(&json!({"Items": items})).json().await?;
        Ok(written.modify_index)
    }

    pub async fn delete_variable(&self, namespace: &str, path: &str, index: u64) -> Result<()> {
        let call = self.write(Method::DELETE, "variable.delete", format!("var/{path}"), NEEDS);
        call.namespace(namespace).query("cas", index).done().await
    }
}
