//! ACL tokens, binding rules, and logging in. All but the last need a management token.

use k8s_openapi::jiff::Timestamp;
use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::client::segment;
use super::jobs::{JobKey, items};
use super::objects::{ObjectKey, ObjectType};
use super::{Client, Error, Result, nullable};

const NEEDS: &str = "a management token";

pub const TOKENS: ObjectType = ObjectType {
    noun: "ACL token",
    plural: "tokens",
    route: "acl/token",
    id_route: None,
    list_route: "acl/tokens",
    name_field: "Name",
    absent: &["ACL token not found"],
    needs: NEEDS,
    is_namespaced: false,
};

pub const BINDING_RULES: ObjectType = ObjectType {
    noun: "binding rule",
    plural: "binding-rules",
    route: "acl/binding-rule",
    id_route: Some("acl/binding-rule"),
    list_route: "acl/binding-rules",
    name_field: "AuthMethod",
    absent: &["ACL binding rule not found"],
    needs: NEEDS,
    is_namespaced: false,
};

/// It holds a secret, so it has no `Debug`.
#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Token {
    #[serde(rename = "AccessorID")]
    pub accessor: String,
    /// Empty in a list.
    #[serde(default, rename = "SecretID")]
    pub secret: String,
    pub name: String,
    #[serde(flatten)]
    pub rights: Rights,
    pub global: bool,
    pub create_time: Timestamp,
    pub expiration_time: Option<Timestamp>,
    pub create_index: u64,
    pub modify_index: u64,
    /// An update that leaves out part of the expiry removes it.
    #[serde(flatten)]
    rest: serde_json::Map<String, Value>,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Rights {
    /// `client` or `management`.
    pub r#type: String,
    #[serde(default, deserialize_with = "nullable")]
    pub policies: Vec<String>,
    /// A read leaves out the link to a role that has been deleted.
    #[serde(default, deserialize_with = "nullable")]
    pub roles: Vec<RoleLink>,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct RoleLink {
    pub name: String,
}

impl Rights {
    pub fn is_management(&self) -> bool {
        self.r#type == "management"
    }

    /// Nomad keeps no such token.
    pub fn is_empty(&self) -> bool {
        !self.is_management() && self.policies.is_empty() && self.roles.is_empty()
    }

    /// What both allow.
    pub fn within(mut self, limit: &Self) -> Self {
        if self.is_management() {
            return limit.clone();
        } else if !limit.is_management() {
            self.policies.retain(|name| limit.policies.contains(name));
            self.roles.retain(|role| limit.roles.iter().any(|it| it.name == role.name));
        }
        self
    }
}

impl Token {
    pub fn with(self, rights: &Rights) -> Self {
        Self { rights: rights.clone(), ..self }
    }

    pub fn ttl(&self) -> Option<std::time::Duration> {
        self.expiration_time?.duration_since(self.create_time).try_into().ok()
    }
}

impl Client {
    /// Fails unless the token has read-job in every namespace. A list of allocations leaves out the others in silence.
    pub async fn require_all_jobs(&self) -> Result<()> {
        let Some(token) = self.token_in_force().await?.filter(|token| token["Type"] != "management") else {
            return Ok(());
        };
        let read = async |route: &str, name: &Value, absent| {
            let path = format!("acl/{route}/{}", segment(name.as_str().unwrap_or_default()));
            Ok(self.get("acl.own", path, "a valid token").json_unless::<Value>(absent).await?.unwrap_or_default())
        };
        let mut policies = items(&token["Policies"]).to_vec();
        for role in items(&token["Roles"]) {
            let role = read("role", &role["ID"], &["ACL role not found"]).await?;
            policies.extend(items(&role["Policies"]).iter().map(|policy| policy["Name"].clone()));
        }
        // The closest rule wins, so each one that names a namespace may take the right away.
        let mut patterns = std::collections::BTreeSet::from(["*".to_owned()]);
        for policy in &policies {
            let rules = read("policy", policy, &["ACL policy not found"]).await?["RulesJSON"].take();
            patterns.extend(items(&rules["Namespaces"]).iter().filter_map(|it| Some(it["Name"].as_str()?.to_owned())));
        }
        for pattern in patterns {
            let probe = JobKey { namespace: pattern.replace('*', "0any0"), id: "nomad-operator-probe".to_owned() };
            self.job(&probe).await.map_err(|error| match error {
                Error::Denied(_) => {
                    Error::Denied(format!("the read-job capability in every namespace, and so in {pattern:?}"))
                }
                other => other,
            })?;
        }
        Ok(())
    }

    pub async fn token(&self, accessor: &str) -> Result<Option<Token>> {
        // Any other text could lead to another route, such as `self`.
        if accessor.len() != 36 || !accessor.chars().all(|c| c.is_ascii_hexdigit() || c == '-') {
            return Ok(None);
        }
        self.get("token.read", format!("acl/token/{accessor}"), NEEDS).json_unless(TOKENS.absent).await
    }

    /// Without their secrets. With a name, only those that have it.
    pub async fn tokens(&self, name: Option<&str>) -> Result<Vec<Token>> {
        let call = self.get("tokens.list", TOKENS.list_route, NEEDS);
        let call = name.iter().fold(call, |call, name| call.query("filter", format!("Name == {}", json!(name))));
        let mut tokens: Vec<Token> = call.list(None).await?.items;
        // Nomad 1.7 ignores the filter.
        tokens.retain(|token| name.is_none_or(|name| token.name == name));
        Ok(tokens)
    }

    /// The server chooses the IDs, so a repeated call makes a second token.
    pub async fn create_token(&self, name: &str, rights: &Rights, global: bool, ttl: Option<&str>) -> Result<Token> {
        let mut body = json!(rights);
        (body["Name"], body["Global"], body["ExpirationTTL"]) = (json!(name), json!(global), json!(ttl));
        self.write(Method::POST, "token.create", TOKENS.route, NEEDS).body(&body).json().await
    }

    /// `token` is what was read by its accessor, with changes.
    pub async fn update_token(&self, token: &Token) -> Result<()> {
        let path = format!("acl/token/{}", segment(&token.accessor));
        self.write(Method::POST, "token.update", path, NEEDS).body(token).done().await
    }

    pub async fn delete_token(&self, accessor: &str) -> Result<()> {
        match self.write(Method::DELETE, "token.delete", format!("acl/token/{}", segment(accessor)), NEEDS).done().await
        {
            Err(error) if error.says("nonexistent tokens") => Ok(()),
            deleted => deleted,
        }
    }

    /// They outlive their method.
    pub async fn binding_rules(&self, method: &str) -> Result<Vec<Value>> {
        let mut listed = self.objects(&BINDING_RULES, None).await?.items;
        listed.retain(|stub| stub.key(&BINDING_RULES).name == method);
        listed.sort_by_key(|stub| stub.modify_index);
        let mut rules = Vec::new();
        for stub in listed {
            rules.extend(self.object(&BINDING_RULES, &ObjectKey::cluster_wide(&stub.id)).await?);
        }
        Ok(rules)
    }

    /// Why a selector does not parse, if it does not. A list's filter has the same syntax, and no evaluation has this prefix.
    pub async fn selector_error(&self, selector: &str) -> Result<Option<String>> {
        let call =
            self.get("selector.check", "evaluations", NEEDS).query("prefix", "f".repeat(8)).query("filter", selector);
        match call.list::<Value>(None).await {
            Err(error) if error.says("filter expression") => Ok(error.words().map(str::to_owned)),
            listed => listed.map(|_| None),
        }
    }

    /// Has Nomad check an auth method and store nothing: it lists every fault, and this one's name is one.
    pub async fn check_auth_method(&self, method: &Value) -> Result<()> {
        let mut method = method.clone();
        method["Name"] = json!("?");
        match self.ask("auth-method.check", "acl/auth-method", NEEDS).body(&method).done().await {
            Err(Error::Rejected(words)) if !words.contains("errors occurred") && words.contains("invalid name") => {
                Ok(())
            }
            Err(Error::Rejected(words)) => Err(Error::Rejected(words.replace("* invalid name '?'", ""))),
            other => other,
        }
    }

    /// Anyone may list them.
    pub async fn auth_method_stubs(&self) -> Result<Vec<Value>> {
        Ok(self.get("auth-methods.list", "acl/auth-methods", "no permission").list(None).await?.items)
    }

    /// A standby logs in too, so this does not count as a write.
    pub async fn log_in(&self, method: &str, jwt: &str) -> Result<Token> {
        let call = self.ask("acl.login", "acl/login", "a JWT that the auth method accepts");
        call.body(&json!({"AuthMethodName": method, "LoginToken": jwt})).json().await
    }
}
