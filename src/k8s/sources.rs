//! ConfigMaps, Secrets and namespace labels. They are watched as metadata only, and only those
//! that a resource refers to are fetched and kept.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::sync::Arc;

use k8s_openapi::api::core::v1::{ConfigMap, Namespace, Secret};
use kube::ResourceExt;
use kube::api::{Api, ApiResource};
use kube::runtime::watcher::Event;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use tokio::sync::OnceCell;

use super::{Error, Wire, call_optional};
use crate::api::{Async, Outcome, Reason, SourceRef, annotation};
use crate::workqueue::{Hub, Priority, Topic, Watch};

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum SourceKind {
    ConfigMap,
    Secret,
    /// Its labels are its data.
    Namespace,
}

impl SourceKind {
    pub fn resource(self) -> ApiResource {
        match self {
            Self::ConfigMap => ApiResource::erase::<ConfigMap>(&()),
            Self::Secret => ApiResource::erase::<Secret>(&()),
            Self::Namespace => ApiResource::erase::<Namespace>(&()),
        }
    }
}

#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub struct SourceKey {
    pub kind: SourceKind,
    pub namespace: String,
    pub name: String,
}

impl SourceKey {
    pub fn new(kind: SourceKind, namespace: &str, name: &str) -> Self {
        Self { kind, namespace: namespace.to_owned(), name: name.to_owned() }
    }

    fn topic(&self) -> Topic {
        Topic::new("source", self)
    }

    /// Asks the API server, which may be ahead of the watch.
    pub async fn fetch(&self, client: kube::Client) -> Result<Option<Arc<Source>>, Error> {
        if !self.is_valid() {
            return Ok(None);
        }
        let text = |map: Option<BTreeMap<String, String>>| map.into_iter().flatten().map(|(k, v)| (k, v.into_bytes()));
        let binary =
            |map: Option<BTreeMap<String, k8s_openapi::ByteString>>| map.into_iter().flatten().map(|(k, v)| (k, v.0));
        let mut holds_token = false;
        let found = match self.kind {
            SourceKind::ConfigMap => {
                call_optional(Api::<ConfigMap>::namespaced(client, &self.namespace).get(&self.name))
                    .await?
                    .map(|map| (map.metadata.resource_version, text(map.data).chain(binary(map.binary_data)).collect()))
            }
            SourceKind::Secret => call_optional(Api::<Secret>::namespaced(client, &self.namespace).get(&self.name))
                .await?
                .inspect(|secret| holds_token = secret.annotations().contains_key(annotation::TOKEN_OWNER))
                .map(|secret| (secret.metadata.resource_version, binary(secret.data).collect())),
            SourceKind::Namespace => call_optional(Api::<Namespace>::all(client).get(&self.name))
                .await?
                .map(|namespace| (namespace.metadata.resource_version, text(namespace.metadata.labels).collect())),
        };
        Ok(found.map(|(version, data)| {
            Arc::new(Source { resource_version: version.unwrap_or_default(), data, holds_token })
        }))
    }

    pub fn missing(&self) -> Outcome {
        Reason::SourceNotFound.because(format!("{self} does not exist; create it, or correct the name"))
    }

    pub fn missing_key(&self, key: &str) -> Outcome {
        Reason::SourceNotFound.because(format!("{self} has no key {key:?}; add it"))
    }

    /// The name goes into a URL's path.
    fn is_valid(&self) -> bool {
        self.name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && self.name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '.'))
    }
}

impl fmt::Display for SourceKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} {}/{}", self.kind, self.namespace, self.name)
    }
}

#[derive(Default)]
pub struct Source {
    pub resource_version: String,
    /// A NomadACLToken keeps it.
    pub holds_token: bool,
    pub data: BTreeMap<String, Vec<u8>>,
}

pub type Named = (SourceKey, Arc<Source>);

/// What a user asks for: a resource in Kubernetes for a reconcile, and a manifest for `plan`.
pub trait Resource: Send {
    fn name(&self) -> &str;

    /// A manifest may leave it to the tool that applies it.
    fn namespace(&self) -> Option<&str>;

    fn spec<T: DeserializeOwned>(&self) -> Result<T, Outcome>;

    fn annotation(&self, name: &str) -> Option<&str>;

    /// A digest of the retry token, which the user may have made any length.
    fn retry_token(&self) -> Option<String> {
        self.annotation(annotation::RETRY).map(crate::text::digest)
    }

    /// A ConfigMap or Secret in the resource's namespace.
    fn source(&mut self, kind: SourceKind, name: &str) -> impl Async<Named>;

    fn whole_source(&mut self, reference: &SourceRef) -> impl Async<Named> {
        async move {
            match (&reference.config_map_ref, &reference.secret_ref) {
                (Some(map), None) => self.source(SourceKind::ConfigMap, &map.name).await,
                (None, Some(secret)) => self.source(SourceKind::Secret, &secret.name).await,
                _ => Err(Reason::InvalidSpec.because("Set exactly one of configMapRef and secretRef")),
            }
        }
    }
}

/// A change takes the cell out of the map, so a fetch that was under way cannot leave old data.
type Cell = Arc<OnceCell<Option<Arc<Source>>>>;

pub struct Sources {
    client: kube::Client,
    hub: Arc<Hub>,
    cells: Mutex<HashMap<SourceKey, Cell>>,
}

impl Sources {
    pub fn new(client: kube::Client, hub: Arc<Hub>) -> Self {
        Self { client, hub, cells: Mutex::default() }
    }

    /// The cell also has the resource woken after a break in the watch.
    pub fn watch(&self, watch: &Watch, key: &SourceKey) -> Cell {
        watch.on(key.topic());
        self.cells.lock().entry(key.clone()).or_default().clone()
    }

    pub async fn get(&self, watch: &Watch, key: &SourceKey) -> Result<Option<Arc<Source>>, Error> {
        let cell = self.watch(watch, key);
        cell.get_or_try_init(|| Box::pin(key.fetch(self.client.clone()))).await.cloned()
    }

    pub async fn require(&self, watch: &Watch, key: &SourceKey) -> Result<Arc<Source>, Outcome> {
        self.get(watch, key).await?.ok_or_else(|| key.missing())
    }

    /// The handler for one watch.
    pub fn follower(self: Arc<Self>, kind: SourceKind) -> impl FnMut(Event<Wire<true>>) {
        move |event| match event {
            Event::Apply(wire) | Event::Delete(wire) => {
                let (namespace, name) = (wire.metadata.namespace, wire.metadata.name);
                let key = SourceKey { kind, namespace: namespace.unwrap_or_default(), name: name.unwrap_or_default() };
                self.invalidate(&key, Priority::Edit);
            }
            Event::Init | Event::InitApply(_) => {}
            // Anything may have changed while the watch was broken.
            Event::InitDone => {
                let keys: Vec<SourceKey> = self.cells.lock().keys().filter(|key| key.kind == kind).cloned().collect();
                keys.iter().for_each(|key| self.invalidate(key, Priority::Resync));
            }
        }
    }

    fn invalidate(&self, key: &SourceKey, priority: Priority) {
        self.cells.lock().remove(key);
        self.hub.publish(key.topic(), priority);
    }

    /// Drops what no resource refers to any more.
    pub fn sweep(&self) {
        self.cells.lock().retain(|key, _| self.hub.has_subscribers(key.topic()));
    }
}
