//! `dependsOn`.
//!
//! A dependency's status is not enough: after an edit to a ConfigMap it still says Ready, for the
//! old content, with a current `observedGeneration`. So the controller remembers what each outcome
//! rested on, and checks that against the API server before it lets a dependent go ahead.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;

use super::ReconcileContext;
use crate::api::{CommonSpec, Dependency, JOB_KIND, Outcome, Reason, Result};
use crate::k8s::{self, Object, SourceKey, Store};
use crate::text::list;
use crate::workqueue::{Hub, Key, Priority, Topic, fingerprint};

/// A job's HCL variables: the fingerprint of each name, and of its value.
pub type Variables = Arc<[(u64, u64)]>;

#[derive(Clone, PartialEq)]
struct LastOutcome {
    variables: Variables,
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
            variables: cx.variables.clone(),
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
    pub async fn gate(&mut self, is_new_revision: bool) -> Result<()> {
        if is_new_revision && self.may_write() { self.require_dependencies().await } else { Ok(()) }
    }

    /// Call it before applying a new revision, and not before repairing drift.
    pub async fn require_dependencies(&mut self) -> Result<()> {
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
            if !dependency.same_variables.is_empty() && [key.kind, self.object.key.kind] != [JOB_KIND; 2] {
                let message = "sameVariables is only for a NomadJob that depends on a NomadJob; remove it";
                return Err(Reason::InvalidSpec.because(message));
            }
            if let Some(state) = self.unmet(&key).await? {
                return Err(
                    Reason::DependencyNotReady.because(format!("Waiting for {} {}, which {state}", key.kind, key.name))
                );
            }
        }
        // Last, so that an edit to a dependency which arrived during the checks above is noticed.
        if self.common.depends_on.is_empty() {
            Ok(())
        } else {
            self.require_settled(Reason::DependencyNotReady, "applying a new revision")
        }
    }

    /// Call it after [`Self::require_dependencies`], which makes sure that their outcomes are current.
    pub fn require_same_variables(&self) -> Result<()> {
        let value =
            |of: &Variables, name: &String| of.iter().find(|(known, _)| *known == fingerprint(name)).map(|it| it.1);
        for Dependency { name: job, same_variables, .. } in &self.common.depends_on {
            let key = Key::new(JOB_KIND, &self.object.key.namespace, job);
            let theirs =
                self.controller.outcomes.0.lock().get(&key).map(|last| last.variables.clone()).unwrap_or_default();
            if let Some(name) = same_variables.iter().find(|name| value(&theirs, name).is_none()) {
                return Err(Reason::InvalidSpec.because(format!(
                    "sameVariables has {name:?}, which the jobspec of NomadJob {job} does not declare. Correct the name, or add a variable block there"
                )));
            }
            let differing = same_variables.iter().filter(|name| value(&theirs, name) != value(&self.variables, name));
            let differing: Vec<&String> = differing.collect();
            if !differing.is_empty() {
                let message =
                    format!("Waiting for NomadJob {job}, which is Ready with another value of {}", list(&differing));
                return Err(Reason::DependencyNotReady.because(message));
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
