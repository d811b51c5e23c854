//! Resolves ConfigMaps and Secrets from the input first, and from the cluster second.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use tokio::sync::OnceCell;

use crate::api::outcome::{Reason, Result};
use crate::k8s::{self, Lookup, Named, Source, SourceKey, SourceKind};

/// A ConfigMap's or Secret's data, or what is wrong with it. That matters only to a resource that uses it.
pub type Data = std::result::Result<BTreeMap<String, Vec<u8>>, String>;

pub struct Sources {
    given: HashMap<SourceKey, Data>,
    /// Kubernetes is not asked for until it is needed.
    cluster: OnceCell<std::result::Result<kube::Client, String>>,
}

pub struct InNamespace<'a> {
    sources: &'a Sources,
    namespace: Option<&'a str>,
}

impl Sources {
    pub fn new(given: HashMap<SourceKey, Data>) -> Self {
        Self { given, cluster: OnceCell::new() }
    }

    pub fn in_namespace<'a>(&'a self, namespace: Option<&'a str>) -> InNamespace<'a> {
        InNamespace { sources: self, namespace }
    }
}

impl Lookup for InNamespace<'_> {
    async fn source(&mut self, kind: SourceKind, name: &str) -> Result<Named> {
        let mut keys = self.namespace.into_iter().chain([""]).map(|namespace| SourceKey::new(kind, namespace, name));
        if let Some((key, data)) = keys.find_map(|key| self.sources.given.get_key_value(&key)) {
            let data = data.clone().map_err(|fault| Reason::InvalidSpec.because(fault))?;
            return Ok((key.clone(), Arc::new(Source { resource_version: String::new(), data })));
        }
        let missing =
            |why: &str| Reason::SourceNotFound.because(format!("{kind:?} {name} is not in the input, and {why}"));
        let connect = async || k8s::client().await.map_err(|error| error.to_string());
        let cluster = self.sources.cluster.get_or_init(connect).await.as_ref().map_err(|cause| missing(cause))?;
        let key = SourceKey::new(kind, self.namespace.unwrap_or(cluster.default_namespace()), name);
        let found = key.fetch(cluster.clone()).await.map_err(|error| missing(&format!("Kubernetes said: {error}")))?;
        let source = found.ok_or_else(|| missing(&format!("not in Kubernetes namespace {}", key.namespace)))?;
        Ok((key, source))
    }
}
