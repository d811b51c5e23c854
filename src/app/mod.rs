//! Starts the controller's parts, and stops when a signal comes or one of them ends.

mod http;
mod lease;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Context as _, anyhow, bail};
use futures::{FutureExt, StreamExt};
use kube::api::{ApiResource, ListParams};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::oneshot;
use tokio::task::JoinSet;

use self::lease::Elector;
use crate::connection::{DefaultConnection, Registry};
use crate::controller::{Controller, Events, Reconciler, Shared};
use crate::k8s::{self, Scope, SourceKind, Sources, Store};
use crate::kinds;
use crate::leader_guard::LeaderGuard;
use crate::metrics::METRICS;
use crate::workqueue::{Hub, Queue};

pub struct Options {
    pub namespaces: Vec<String>,
    pub installation: String,
    pub default_connection_namespaces: Vec<String>,
    pub nomad_token_file: Option<PathBuf>,
    pub nomad_ui_address: Option<String>,
    pub http_addr: SocketAddr,
    /// `None` without leader election.
    pub lease_duration: Option<Duration>,
    pub concurrency: usize,
    pub resync_interval: Duration,
}

/// Takes over Ctrl-C and SIGTERM from now on, and resolves at the first.
pub fn interruption() -> anyhow::Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
    })
}

pub async fn run(options: Options) -> anyhow::Result<()> {
    let stop = interruption()?.map(|()| tracing::info!("stopping")).shared();
    let mut tasks = JoinSet::new();
    let (controller, elector) = tokio::select! {
        started = start(&options, &mut tasks) => started?,
        () = stop.clone() => return Ok(()),
    };
    tokio::select! {
        result = lead(&controller, elector.as_ref(), stop) => result,
        ended = tasks.join_next() => bail!("a background task ended: {ended:?}"),
    }
}

async fn lead(
    controller: &Arc<Controller>,
    elector: Option<&Elector>,
    stop: impl Future<Output = ()> + Clone,
) -> anyhow::Result<()> {
    let Some(elector) = elector else {
        METRICS.leader.set(1);
        controller.run(stop, Duration::from_secs(10)).await;
        return Ok(());
    };
    tracing::info!("waiting for the lease");
    let acquired = tokio::select! { () = elector.acquire() => true, () = stop.clone() => false };
    if acquired {
        tracing::info!("leading");
        METRICS.leader.set(1);
        tokio::select! {
            // Short, because a standby is waiting.
            () = controller.run(stop, Duration::from_secs(1)) => {}
            // A fresh process is the surest way to drop all that was under way.
            () = elector.hold() => bail!("the lease was lost"),
        }
    }
    if let Ok(Err(error)) = tokio::time::timeout(Duration::from_secs(2), elector.release()).await {
        tracing::warn!(%error, "cannot release the lease");
    }
    Ok(())
}

/// Returns once every cache is filled.
async fn start(options: &Options, tasks: &mut JoinSet<()>) -> anyhow::Result<(Arc<Controller>, Option<Elector>)> {
    let address = options.http_addr;
    let listener = tokio::net::TcpListener::bind(address)
        .await
        .with_context(|| format!("cannot listen on {address}; change --http-addr"))?;
    tracing::info!(version = env!("CARGO_PKG_VERSION"), address = %listener.local_addr()?, "starting");
    let ready = Arc::new(AtomicBool::new(false));
    tasks.spawn(http::serve(listener, ready.clone()).map(drop));

    let client = k8s::client().await?;
    let (scope, leader_guard) = (Scope(options.namespaces.clone()), LeaderGuard::default());
    let kinds: Vec<Reconciler> = kinds::all().into_iter().map(|kind| kind.reconciler).collect();
    let hub = Hub::new(Queue::new(options.concurrency));
    let store = Arc::new(Store::new(hub.clone()));
    let sources = Arc::new(Sources::new(client.clone(), hub.clone()));

    let mut users = options.default_connection_namespaces.clone();
    if users.is_empty() {
        users.push(client.default_namespace().to_owned());
    }
    let default =
        DefaultConnection::from_env(options.nomad_token_file.clone(), options.nomad_ui_address.clone(), users);
    let connections =
        Registry::new(hub.clone(), store.clone(), sources.clone(), scope.clone(), leader_guard.clone(), default).await;
    let connections = connections.map_err(|cause| anyhow!("the default connection is set up wrongly: {cause}"))?;

    let connections = Arc::new(connections);
    // On a standby too, so that it does not take over with a token that has been revoked.
    tasks.spawn(connections.clone().follow_default_files());

    let unavailable = unavailable_kinds(&client, &kinds, &scope).await?;
    let watches = start_watches(tasks, &client, &kinds, &scope, &store, &sources);
    let awaited = watches.into_iter().filter(|(kind, _)| !unavailable.contains(&kind.as_str()));
    futures::future::try_join_all(awaited.map(|(_, listed)| listed)).await?;
    ready.store(true, Relaxed);
    tracing::info!("caches are filled");

    let identity =
        format!("{}_{:08x}", std::env::var("HOSTNAME").as_deref().unwrap_or("nomad-operator"), fastrand::u32(..));
    let (events, sending) = Events::new(client.clone(), identity.clone(), leader_guard.clone());
    tasks.spawn(sending);
    let lease = format!("nomad-operator-{}", options.installation);
    let elector = options
        .lease_duration
        .map(|duration| Elector::new(client.clone(), lease, identity, duration, leader_guard.clone()));
    let (installation, resync_interval) = (options.installation.clone(), options.resync_interval);
    let shared = Shared {
        kube: client,
        hub,
        store,
        sources,
        connections,
        events,
        leader_guard,
        kinds,
        installation,
        resync_interval,
    };
    Ok((Controller::new(shared), elector))
}

/// The kinds whose CRD or permission is missing. They do not hold up the rest, because CRDs and
/// roles that were made for an earlier release lack the newer kinds. Their watches keep trying.
async fn unavailable_kinds(
    client: &kube::Client,
    kinds: &[Reconciler],
    scope: &Scope,
) -> anyhow::Result<Vec<&'static str>> {
    const INSTALL: &str = "run: nomad-operator crds | kubectl apply --server-side -f -";
    let places = kinds.iter().flat_map(|kind| scope.watches().into_iter().map(move |namespace| (kind, namespace)));
    let mut lists = futures::stream::iter(places)
        .map(async |(kind, namespace)| {
            let api = k8s::api::<true>(client, &kind.resource, namespace.as_deref());
            (kind, k8s::call(api.list(&ListParams::default().limit(1))).await)
        })
        .buffered(16);
    let mut unavailable = Vec::new();
    while let Some((kind, listed)) = lists.next().await {
        let is_essential = kind.name == crate::api::connection::KIND;
        let cause = match listed {
            Ok(_) => continue,
            Err(k8s::Error::NotFound) if is_essential => bail!("the CRDs are not installed; {INSTALL}"),
            Err(k8s::Error::NotFound) => format!("its CRD is not installed; {INSTALL}"),
            Err(k8s::Error::Forbidden(cause)) if !is_essential => cause,
            Err(_) => break,
        };
        tracing::warn!(kind = kind.name, "this kind is not served for now: {cause}");
        unavailable.push(kind.name);
    }
    Ok(unavailable)
}

fn start_watches(
    tasks: &mut JoinSet<()>,
    client: &kube::Client,
    kinds: &[Reconciler],
    scope: &Scope,
    store: &Arc<Store>,
    sources: &Arc<Sources>,
) -> Vec<(String, oneshot::Receiver<()>)> {
    let mut listed = Vec::new();
    let mut signal = |resource: &ApiResource| {
        let (sender, receiver) = oneshot::channel();
        listed.push((resource.kind.clone(), receiver));
        sender
    };
    for namespace in scope.watches() {
        for kind in kinds {
            let follower = store.clone().follower(kind.name, namespace.clone());
            tasks.spawn(k8s::follow(
                client.clone(),
                kind.resource.clone(),
                namespace.clone(),
                signal(&kind.resource),
                follower,
            ));
        }
        // A Role cannot grant namespaces, so their labels are known only to a cluster-wide operator.
        let labels = scope.is_cluster_wide().then_some(SourceKind::Namespace);
        for kind in [SourceKind::ConfigMap, SourceKind::Secret].into_iter().chain(labels) {
            tasks.spawn(k8s::follow(
                client.clone(),
                kind.resource(),
                namespace.clone(),
                signal(&kind.resource()),
                sources.clone().follower(kind),
            ));
        }
    }
    listed
}
