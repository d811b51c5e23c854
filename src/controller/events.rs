//! Kubernetes events. They are sent in the background, and dropped before they would hold up a reconcile.
//!
//! kube's recorder folds events by reason and keeps the first note, which would hide which field
//! each repair put back.

use futures::StreamExt;
use k8s_openapi::api::core::v1::ObjectReference;
use k8s_openapi::api::events::v1::Event;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{MicroTime, ObjectMeta};
use k8s_openapi::jiff::Timestamp;
use kube::api::{Api, PostParams};
use tokio::sync::mpsc;

use crate::api::{GROUP, VERSION};
use crate::k8s::{self, Object};
use crate::leader_guard::LeaderGuard;
use crate::text::clip;
use crate::workqueue::Key;

const BACKLOG: usize = 4096;
const IN_FLIGHT: usize = 8;
const NOTE_LIMIT: usize = 1024;

pub struct Events(mpsc::Sender<Note>);

struct Note {
    key: Key,
    uid: Box<str>,
    is_warning: bool,
    reason: String,
    text: String,
    at: Timestamp,
}

impl Events {
    /// The future sends the events. `instance` names this replica.
    pub fn new(client: kube::Client, instance: String, leader_guard: LeaderGuard) -> (Self, impl Future<Output = ()>) {
        let (sender, mut receiver) = mpsc::channel::<Note>(BACKLOG);
        let notes = futures::stream::poll_fn(move |context| receiver.poll_recv(context));
        let sending = notes.for_each_concurrent(IN_FLIGHT, move |note| {
            let api = Api::<Event>::namespaced(client.clone(), &note.key.namespace);
            let event = leader_guard.is_open().then(|| note.into_event(&instance));
            async move {
                if let Some(event) = event
                    && let Err(error) = k8s::call(api.create(&PostParams::default(), &event)).await
                {
                    tracing::debug!(%error, "cannot record an event");
                }
            }
        });
        (Self(sender), sending)
    }

    pub(super) fn record(&self, object: &Object, is_warning: bool, reason: &str, text: &str) {
        let text = clip(text, NOTE_LIMIT);
        if is_warning {
            tracing::warn!(reason, "{text}");
        } else {
            tracing::info!(reason, "{text}");
        }
        let (key, uid) = (object.key.clone(), object.uid.clone());
        let _ = self.0.try_send(Note { key, uid, is_warning, reason: reason.to_owned(), text, at: Timestamp::now() });
    }
}

impl Note {
    fn into_event(self, instance: &str) -> Event {
        let stem = self.key.name[..self.key.name.floor_char_boundary(200)].trim_end_matches(['-', '.']);
        Event {
            metadata: ObjectMeta {
                name: Some(format!("{stem}.{:x}", self.at.as_nanosecond())),
                ..ObjectMeta::default()
            },
            regarding: Some(ObjectReference {
                api_version: Some(format!("{GROUP}/{VERSION}")),
                kind: Some(self.key.kind.to_owned()),
                namespace: Some(self.key.namespace.to_string()),
                name: Some(self.key.name.to_string()),
                uid: Some(self.uid.into()),
                ..ObjectReference::default()
            }),
            event_time: Some(MicroTime(self.at)),
            type_: Some(if self.is_warning { "Warning" } else { "Normal" }.to_owned()),
            action: Some("Reconcile".to_owned()),
            reason: Some(self.reason),
            note: Some(self.text),
            reporting_controller: Some(format!("{GROUP}/controller")),
            reporting_instance: Some(clip(instance, 128)),
            ..Event::default()
        }
    }
}
