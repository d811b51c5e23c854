//! `dependsOn`.
//!
//! A dependency's status is not enough: after an edit to a ConfigMap it still says Ready, for the
//! old content, with a current `observedGeneration`. So the controller remembers what each outcome
//! rested on, and checks that against the API server before it lets a dependent go ahead.

use std::collections::{HashMap, HashSet};

use parking_lot::Mutex;

use super::ReconcileContext;
use crate::api::{CommonSpec, Dependency, Outcome, Reason, Result};
use crate::k8s::{self, Object, SourceKey, Store};
use crate::workqueue::{Hub, Key, Priority, Topic, fingerprint};

#[derive(Clone, PartialEq)]
struct LastOutcome {
    request: u64,
    sources: Box<[(SourceKey, String)]>,
    reason: Reason,
    is_ready: bool,
    is_behind: bool,
}

/// The last outcome for each resource.
#[derive(Default)]
pub(super) struct LastOutcomes(Mutex<HashMap<Key, LastOutcome>>);

fn topic(key: &Key) -> Topic {
    Topic::new("outcome", key)
}

impl LastOutcomes {
    pub fn record(&self, hub: &Hub, cx: &mut ReconcileContext, outcome: &Outcome) {
        let key = &cx.object.key;
        let last = LastOutcome {
            request: fingerprint(cx.object.request()),
            sources: std::mem::take(&mut cx.sources).into(),
            reason: outcome.reason,
            is_ready: outcome.is_ready(),
            is_behind: cx.is_behind,
        };
        if self.0.lock().insert(key.clone(), last.clone()) != Some(last) {
            hub.publish(topic(key), Priority::Edit);
        }
    }

    pub fn forget(&self, hub: &Hub, key: &Key) {
        self.0.lock().remove(key);
        hub.publish(topic(key), Priority::Edit);
    }
}

impl ReconcileContext {
    /// [`ReconcileContext::require_dependencies`] for a kind that asks before it plans. A reconcile that may not write
    /// goes ahead, to show its plan.
    pub async fn gate(&self, is_new_revision: bool) -> Result<()> {
        if is_new_revision && self.may_write() { self.require_dependencies().await } else { Ok(()) }
    }

    /// Call it before applying a new revision, and not before repairing drift.
    pub async fn require_dependencies(&self) -> Result<()> {
        if let Some(cycle) = self.find_cycle() {
            return Err(Reason::DependencyCycle
                .because(format!("spec.dependsOn goes in a circle: {cycle}. Remove one of these links")));
        }
        for dependency in &self.common.depends_on {
            let key = self.dependency_key(dependency).ok_or_else(|| {
                let kinds: Vec<&str> = self.controller.shared.kinds.iter().map(|kind| kind.name).collect();
                Reason::InvalidSpec.because(format!(
                    "spec.dependsOn has the kind {:?}; use one of {}",
                    dependency.kind(),
                    kinds.join(", ")
                ))
            })?;
            if let Some(state) = self.unmet(&key).await? {
                return Err(
                    Reason::DependencyNotReady.because(format!("Waiting for {} {}, which {state}", key.kind, key.name))
                );
            }
        }
        Ok(())
    }

    fn dependency_key(&self, dependency: &Dependency) -> Option<Key> {
        Some(Key::new(
            self.controller.reconciler(dependency.kind())?.name,
            &self.object.key.namespace,
            &dependency.name,
        ))
    }

    async fn unmet(&self, key: &Key) -> Result<Option<String>> {
        const BEHIND: &str = "has not caught up with its current inputs";
        let shared = &self.controller.shared;
        self.watch.on(topic(key));
        let last = self.controller.outcomes.0.lock().get(key).cloned();
        let (Some(last), Some(kind)) = (last, self.controller.reconciler(key.kind)) else {
            return Ok(Some(if shared.caches.store.get(key).is_some() { BEHIND } else { "does not exist" }.to_owned()));
        };
        if !last.is_ready {
            return Ok(Some(format!("is not Ready ({})", last.reason.name())));
        }
        if last.is_behind {
            return Ok(Some("has not run its current inputs".to_owned()));
        }
        let current = k8s::call_optional(self.controller.api(kind, &key.namespace).get(&key.name)).await?;
        if current.is_none_or(|wire| fingerprint(Object::new(key.kind, wire).request()) != last.request) {
            return Ok(Some(BEHIND.to_owned()));
        }
        for (source, version) in &last.sources {
            if source.fetch(shared.caches.client.clone()).await?.is_none_or(|now| now.resource_version != *version) {
                return Ok(Some(BEHIND.to_owned()));
            }
        }
        Ok(None)
    }

    /// A chain of dependencies that leads back to this resource.
    fn find_cycle(&self) -> Option<String> {
        let me = &self.object.key;
        let mut reached_from: HashMap<Key, Key> = HashMap::new();
        let mut visited = HashSet::from([me.clone()]);
        let mut pending = vec![(me.clone(), self.common.depends_on.clone())];
        while let Some((from, dependencies)) = pending.pop() {
            for key in dependencies.iter().filter_map(|dependency| self.dependency_key(dependency)) {
                if key == *me {
                    let back = std::iter::successors(Some(&from), |key| reached_from.get(*key));
                    let mut names: Vec<&str> = std::iter::once(me).chain(back).map(|key| &*key.name).collect();
                    names.reverse();
                    return Some(names.join(" -> "));
                }
                if visited.insert(key.clone()) {
                    self.watch.on(Store::topic(&key));
                    let spec = self
                        .controller
                        .shared
                        .caches
                        .store
                        .get(&key)
                        .and_then(|object| object.spec::<CommonSpec>().ok());
                    reached_from.insert(key.clone(), from.clone());
                    pending.push((key, spec.unwrap_or_default().depends_on));
                }
            }
        }
        None
    }
}
