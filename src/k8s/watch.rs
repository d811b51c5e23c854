//! Runs a watch for ever, and says when its first list is complete.

use futures::StreamExt;
use kube::api::ApiResource;
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::{Config, Event, watcher};
use tokio::sync::oneshot;

use super::Wire;
use crate::text::causes;

/// The Kubernetes namespaces that the operator works in; none listed means all.
#[derive(Clone)]
pub struct Scope(pub Vec<String>);

impl Scope {
    pub fn is_cluster_wide(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, namespace: &str) -> bool {
        self.is_cluster_wide() || self.0.iter().any(|listed| listed == namespace)
    }

    /// One item for each watch that a kind needs.
    pub fn watches(&self) -> Vec<Option<String>> {
        if self.is_cluster_wide() { vec![None] } else { self.0.iter().cloned().map(Some).collect() }
    }
}

pub async fn follow<const METADATA_ONLY: bool>(
    client: kube::Client,
    resource: ApiResource,
    namespace: Option<String>,
    listed: oneshot::Sender<()>,
    mut handle: impl FnMut(Event<Wire<METADATA_ONLY>>),
) {
    let api = super::api(&client, &resource, namespace.as_deref());
    // A page is held whole in memory, and a jobspec may be 1 MiB.
    let config = Config::default().page_size(if METADATA_ONLY { 250 } else { 100 });
    let mut events = watcher(api, config).default_backoff().boxed();
    let mut listed = Some(listed);
    while let Some(event) = events.next().await {
        match event {
            Ok(event) => {
                let complete = matches!(event, Event::InitDone);
                handle(event);
                if let Some(listed) = listed.take_if(|_| complete) {
                    let _ = listed.send(());
                }
            }
            Err(error) => tracing::warn!(kind = resource.kind, error = causes(&error), "watch failed; retrying"),
        }
    }
}
