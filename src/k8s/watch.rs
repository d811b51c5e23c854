//! The caches, and the watches that keep them current.

use std::sync::Arc;

use futures::StreamExt;
use kube::api::{Api, ApiResource};
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::{self, Config, Event, watcher};
use tokio::sync::oneshot;
use tokio::task::JoinSet;

use super::{SourceKind, Sources, Store, Wire};
use crate::text::causes;
use crate::workqueue::Hub;

/// What the controller and the connections know of Kubernetes.
#[derive(Clone)]
pub struct Caches {
    pub client: kube::Client,
    pub hub: Arc<Hub>,
    pub store: Arc<Store>,
    pub sources: Arc<Sources>,
    /// The namespaces that the operator works in; none listed means all.
    pub namespaces: Vec<String>,
}

/// Fires when a watch's first list is complete, or with the status of one that can do without.
pub type FirstList = oneshot::Receiver<Option<Box<kube::core::Status>>>;

impl Caches {
    pub fn new(client: kube::Client, hub: Arc<Hub>, namespaces: Vec<String>) -> Self {
        let (store, sources) = (Arc::new(Store::new(hub.clone())), Arc::new(Sources::new(client.clone(), hub.clone())));
        Self { client, hub, store, sources, namespaces }
    }

    pub fn is_cluster_wide(&self) -> bool {
        self.namespaces.is_empty()
    }

    /// One item for each watch that a kind needs.
    fn scopes(&self) -> Vec<Option<String>> {
        if self.is_cluster_wide() { vec![None] } else { self.namespaces.iter().cloned().map(Some).collect() }
    }

    /// A refusal with one of the status codes in `ends_wait` fires the signal, and the watch keeps trying.
    pub fn watch(
        &self,
        tasks: &mut JoinSet<()>,
        kind: &'static str,
        of: &ApiResource,
        ends_wait: &'static [u16],
    ) -> Vec<FirstList> {
        let watch = |scope: Option<String>| {
            let api = super::api(&self.client, of, scope.as_deref());
            follow(tasks, api, ends_wait, self.store.clone().follower(kind, scope))
        };
        self.scopes().into_iter().map(watch).collect()
    }

    pub fn watch_sources(&self, tasks: &mut JoinSet<()>) -> Vec<FirstList> {
        // A Role cannot grant namespaces, so their labels are known only to a cluster-wide operator.
        let labels = self.is_cluster_wide().then_some(SourceKind::Namespace);
        let kinds = [SourceKind::ConfigMap, SourceKind::Secret].into_iter().chain(labels);
        let watch = |(kind, scope): (SourceKind, Option<String>)| {
            let api = super::api(&self.client, &kind.resource(), scope.as_deref());
            follow(tasks, api, &[], self.sources.clone().follower(kind))
        };
        kinds.flat_map(|kind| self.scopes().into_iter().map(move |scope| (kind, scope))).map(watch).collect()
    }
}

fn follow<const METADATA_ONLY: bool>(
    tasks: &mut JoinSet<()>,
    api: Api<Wire<METADATA_ONLY>>,
    ends_wait: &'static [u16],
    mut handle: impl FnMut(Event<Wire<METADATA_ONLY>>) + Send + 'static,
) -> FirstList {
    let ((listed, first_list), path) = (oneshot::channel(), api.resource_url().to_owned());
    // A page is held whole in memory, and a jobspec may be 1 MiB.
    let config = Config::default().page_size(if METADATA_ONLY { 250 } else { 100 });
    let (mut events, mut listed) = (watcher(api, config).default_backoff().boxed(), Some(listed));
    tasks.spawn(async move {
        while let Some(event) = events.next().await {
            let signal = match &event {
                Ok(Event::InitDone) => Some(None),
                Err(watcher::Error::InitialListFailed(kube::Error::Api(status))) => {
                    ends_wait.contains(&status.code).then(|| Some(status.clone()))
                }
                _ => None,
            };
            event.map_or_else(
                |error| tracing::warn!(path, error = causes(&error), "watch failed; retrying"),
                &mut handle,
            );
            signal.and_then(|signal| listed.take()?.send(signal).ok());
        }
    });
    first_list
}
