//! The operator's side: its resources and their events.

use std::time::Duration;

use futures::future::join_all;
use k8s_openapi::api::core::v1::Event;
use kube::api::{Api, ApiResource, DynamicObject, ListParams};
use serde_json::{Value, json};

use super::bundle::Bundle;
use super::redact::KUBERNETES;
use crate::api::{GROUP, VERSION};
use crate::k8s::{self, Error};

/// For each page. An API server that is down must not hold up the rest.
const TIMEOUT: Duration = Duration::from_secs(6);

/// Returns the resources, redacted.
pub async fn collect(bundle: &Bundle, namespaces: &[String]) -> Vec<Value> {
    let client = match k8s::client().await {
        Ok(client) => client,
        Err(error) => {
            bundle.miss("kubernetes", error);
            return Vec::new();
        }
    };
    let collect = async |resource: ApiResource, params: ListParams| {
        let path = format!("kubernetes/{}", resource.plural);
        let mut scopes: Vec<Option<&str>> = namespaces.iter().map(|namespace| Some(namespace.as_str())).collect();
        scopes.extend(namespaces.is_empty().then_some(None));
        let mut found: Option<Vec<Value>> = None;
        while let Some(scope) = scopes.pop() {
            match list(&client, &resource, scope, params.clone()).await {
                Ok(items) => found.get_or_insert_default().extend(items),
                Err(Error::NotFound) => bundle.miss(&path, "the CRD is not installed"),
                Err(Error::Forbidden(_)) if scope.is_none() => {
                    let own = client.default_namespace();
                    bundle.miss(&path, format!("may not be listed in all namespaces, so only {own} was tried"));
                    scopes.push(Some(own));
                }
                Err(error) => bundle.miss(&path, error),
            }
        }
        found.map(|found| bundle.add_json(&path, Value::Array(found), &KUBERNETES))
    };
    let ours = ListParams::default().fields(&format!("involvedObject.apiVersion={GROUP}/{VERSION}"));
    let resources =
        join_all(crate::kinds::all().into_iter().map(|kind| collect(kind.reconciler.resource, ListParams::default())));
    let (resources, _) = tokio::join!(resources, collect(ApiResource::erase::<Event>(&()), ours));
    resources.iter().flatten().flat_map(crate::nomad::jobs::items).cloned().collect()
}

async fn list(
    client: &kube::Client,
    resource: &ApiResource,
    namespace: Option<&str>,
    params: ListParams,
) -> Result<Vec<Value>, Error> {
    let api: Api<DynamicObject> = match namespace {
        Some(namespace) => Api::namespaced_with(client.clone(), namespace, resource),
        None => Api::all_with(client.clone(), resource),
    };
    let (mut params, mut items) = (params.limit(200), Vec::new());
    loop {
        let page = tokio::time::timeout(TIMEOUT, k8s::call(api.list(&params))).await;
        let page = page.map_err(|_| Error::Other("the API server did not answer in time".to_owned()))??;
        items.extend(page.items.into_iter().map(|mut item| {
            item.metadata.managed_fields = None;
            json!(item)
        }));
        match page.metadata.continue_.filter(|token| !token.is_empty()) {
            Some(token) => params = params.continue_token(&token),
            None => return Ok(items),
        }
    }
}
