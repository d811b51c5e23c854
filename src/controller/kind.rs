//! What a kind gives the controller.

use std::any::Any;
use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use kube::CustomResourceExt;
use kube::api::ApiResource;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::ReconcileContext;
use crate::api::{Async, Outcome, Reason};

/// A reconcile cut off here is no worse than a crash, which every kind has to survive anyway.
const DEADLINE: Duration = Duration::from_secs(90);

pub trait Kind: 'static {
    const NAME: &'static str;
    type Resource: CustomResourceExt;
    /// Starts as the stored status. The controller sets the conditions and the fields that echo the request.
    type Status: Default + DeserializeOwned + Serialize + Send;
    /// Kept from one reconcile to the next while the process lives.
    type Memory: Default + Send;

    /// Either side of the result is the outcome; the error is the way to leave early.
    fn reconcile(
        cx: &mut ReconcileContext,
        status: &mut Self::Status,
        memory: &mut Self::Memory,
    ) -> impl Async<Outcome>;

    /// Runs for a deleted resource that has the finalizer. `Ok` lets it go.
    fn clean_up(cx: &mut ReconcileContext, status: &mut Self::Status) -> impl Async<()>;
}

pub(super) type Memory = Option<Box<dyn Any + Send>>;

/// The outcome, or `None` if the resource has been let go, and the status as the kind left it.
type Ran = (Option<Outcome>, Value);

/// A [`Kind`] without its types, so that one loop can run them all.
pub struct Reconciler {
    pub name: &'static str,
    pub resource: ApiResource,
    pub(super) run: for<'a> fn(&'a mut ReconcileContext, &'a mut Memory) -> BoxFuture<'a, Ran>,
}

impl Reconciler {
    pub fn of<K: Kind>() -> Self {
        Self { name: K::NAME, resource: K::Resource::api_resource(), run: |cx, memory| Box::pin(run::<K>(cx, memory)) }
    }
}

async fn run<K: Kind>(cx: &mut ReconcileContext, slot: &mut Memory) -> Ran {
    let mut stored: Value = cx.object.status();
    // A plan says what this very reconcile holds back.
    stored.as_object_mut().and_then(|fields| fields.remove("plan"));
    let mut status: K::Status = serde_json::from_value(stored).unwrap_or_default();
    let mut memory: Box<K::Memory> = slot.take().and_then(|kept| kept.downcast().ok()).unwrap_or_default();
    let work = AssertUnwindSafe(work::<K>(cx, &mut status, &mut memory)).catch_unwind();
    let outcome = match tokio::time::timeout(DEADLINE, work).await {
        Ok(Ok(outcome)) => {
            *slot = Some(memory);
            outcome
        }
        Ok(Err(_)) => Some(Reason::Retrying.because("The operator hit a bug; its log has the details").with_backoff()),
        Err(_) => {
            Some(Reason::NomadUnavailable.because("Nomad is too slow: the reconcile ran out of time").with_backoff())
        }
    };
    (outcome, serde_json::to_value(status).unwrap_or_default())
}

async fn work<K: Kind>(cx: &mut ReconcileContext, status: &mut K::Status, memory: &mut K::Memory) -> Option<Outcome> {
    if cx.object.deleted_at.is_none() {
        let reconciled = async {
            cx.restore_inventory().await?;
            cx.prepare()?;
            K::reconcile(cx, status, memory).await
        };
        return Some(reconciled.await.unwrap_or_else(|outcome| outcome));
    }
    if !cx.has_finalizer() {
        return None;
    }
    let cleaned = async {
        cx.prepare()?;
        Box::pin(K::clean_up(cx, status)).await
    };
    let cleaned = cleaned.await;
    cx.finish_deletion(cleaned).await.err()
}
