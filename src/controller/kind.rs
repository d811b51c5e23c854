//! What a kind gives the driver.

use std::any::Any;
use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::CustomResourceExt;
use kube::api::ApiResource;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Pass;
use crate::api::verdict::{Reason, Result, Verdict};

/// A pass cut off here is no worse than a crash, which every kind has to survive anyway.
const DEADLINE: Duration = Duration::from_secs(90);

pub trait Kind: 'static {
    const NAME: &'static str;
    type Resource: CustomResourceExt;
    /// Starts as the stored status. The driver sets the conditions and the fields that echo the request.
    type Status: Default + DeserializeOwned + Serialize + Send;
    /// Kept from pass to pass while the process lives.
    type Memory: Default + Send;

    /// Either side of the result is the verdict; the error is the way to leave early.
    fn reconcile(
        pass: &mut Pass,
        status: &mut Self::Status,
        memory: &mut Self::Memory,
    ) -> impl Future<Output = Result<Verdict>> + Send;

    /// Runs for a deleted resource that has the finalizer. `Ok` lets it go.
    fn clean_up(pass: &mut Pass, status: &mut Self::Status) -> impl Future<Output = Result<()>> + Send;
}

pub(super) type Memory = Option<Box<dyn Any + Send>>;

/// The verdict, or `None` if the resource has been let go, and the status as the kind left it.
type Ran = (Option<Verdict>, Value);

pub struct Registration {
    pub name: &'static str,
    pub resource: ApiResource,
    pub crd: fn() -> CustomResourceDefinition,
    pub(super) run: for<'a> fn(&'a mut Pass, &'a mut Memory) -> BoxFuture<'a, Ran>,
}

impl Registration {
    pub fn of<K: Kind>() -> Self {
        Self {
            name: K::NAME,
            resource: K::Resource::api_resource(),
            crd: K::Resource::crd,
            run: |pass, memory| Box::pin(run::<K>(pass, memory)),
        }
    }
}

async fn run<K: Kind>(pass: &mut Pass, slot: &mut Memory) -> Ran {
    let mut status: K::Status = pass.object.status();
    let mut memory: Box<K::Memory> = slot.take().and_then(|kept| kept.downcast().ok()).unwrap_or_default();
    let work = AssertUnwindSafe(work::<K>(pass, &mut status, &mut memory)).catch_unwind();
    let verdict = match tokio::time::timeout(DEADLINE, work).await {
        Ok(Ok(verdict)) => {
            *slot = Some(memory);
            verdict
        }
        Ok(Err(_)) => Some(Reason::Retrying.because("The operator hit a bug; its log has the details").with_backoff()),
        Err(_) => Some(Reason::NomadUnavailable.because("Nomad is too slow: the pass ran out of time").with_backoff()),
    };
    (verdict, serde_json::to_value(status).unwrap_or_default())
}

async fn work<K: Kind>(pass: &mut Pass, status: &mut K::Status, memory: &mut K::Memory) -> Option<Verdict> {
    if pass.object.deleted_at.is_none() {
        return Some(match pass.prepare() {
            Ok(()) => K::reconcile(pass, status, memory).await.unwrap_or_else(|verdict| verdict),
            Err(verdict) => verdict,
        });
    }
    if !pass.has_finalizer() {
        return None;
    }
    let cleaned = async {
        pass.prepare()?;
        Box::pin(K::clean_up(pass, status)).await
    };
    let cleaned = cleaned.await;
    pass.finish_deletion(cleaned).await.err()
}
