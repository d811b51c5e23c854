//! Reconciles and cleans up any plain object.

use std::marker::PhantomData;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::api::{DeletionPolicy, ObjectSpec, ObjectStatus};
use super::claim::{ObjectClaim, OwnerEntry, Part, claim_key};
use super::entries::{self, Entries};
use super::plan::{Decision, decide};
use super::{Plain, Wanted};
use crate::api::common::{AdoptionPolicy, DriftPolicy, Plan};
use crate::api::outcome::{Outcome, Reason, Result};
use crate::connection::Access;
use crate::connection::claim::Claim;
use crate::controller::{InventoryEntry, Kind, ReconcileContext};
use crate::nomad::objects::{ObjectKey, index_of};
use crate::nomad::{self, Client};
use crate::text::list;

pub struct Adapter<P>(PhantomData<P>);

#[derive(Default)]
pub struct Memory {
    /// What to keep up while a new revision waits. The claim may hold no secret, so it cannot say.
    applied: Option<Wanted>,
    /// The digest of a write that Nomad took and did not keep, and the index that it left.
    futile: Option<(String, u64)>,
    unfollowed: u8,
}

impl<P: Plain> Kind for Adapter<P> {
    const NAME: &'static str = P::KIND;
    type Resource = P::Resource;
    type Status = ObjectStatus;
    type Memory = Memory;

    async fn reconcile(cx: &mut ReconcileContext, status: &mut ObjectStatus, memory: &mut Memory) -> Result<Outcome> {
        status.plan = None;
        let (spec, name) = (cx.object.spec::<ObjectSpec>()?, cx.object.key.name.to_string());
        let mut wanted = P::wanted(cx.object.spec()?, &name, cx).await?;
        let access = cx.connect().await?;
        locate::<P>(&mut wanted.key, &access)?;
        let key = wanted.key.clone();
        (status.name, status.nomad_namespace) =
            (Some(key.name.clone()), Some(key.namespace.clone()).filter(|it| !it.is_empty()));

        let feed = access.connection.objects(P::TYPE);
        cx.watch.on(feed.version_topic(&key));
        let claim = read_claim::<P>(cx, &access, &key).await?;
        let predecessor = spec.take_over_from.as_ref().map(|from| cx.predecessor(from));
        let position = claim.content.find(&cx.holder(), predecessor.as_deref(), &wanted, &P::TYPE.describe(&key))?;
        let object = access.connection.client.object(P::TYPE, &key).await?;
        let mut session =
            Session::<P> { cx, status, memory, access: &access, claim, position, object, kind: PhantomData };
        let outcome = Box::pin(session.reconcile(wanted, spec.adoption_policy)).await.unwrap_or_else(|outcome| outcome);
        // An object that comes and goes between two lists is never announced, nor is one that the token may not list.
        let is_followed = feed.has(&key, session.object.as_ref().map_or(0, index_of));
        memory.unfollowed = if is_followed { 0 } else { (memory.unfollowed + 1).min(7) };
        Ok(if is_followed {
            outcome
        } else {
            outcome.recheck_within(crate::backoff::delay(u32::from(memory.unfollowed) + 1, Duration::from_secs(32)))
        })
    }

    async fn clean_up(cx: &mut ReconcileContext, status: &mut ObjectStatus) -> Result<()> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Spec {
            deletion_policy: DeletionPolicy,
        }
        status.plan = None;
        let policy = cx.object.spec::<Spec>()?.deletion_policy;
        let released = async {
            let access = cx.connect().await?;
            // Users can edit the holdings, and must not point them at a claim of their own making.
            let is_well_formed = |held: &InventoryEntry| held.namespace.is_empty() != P::TYPE.is_namespaced;
            for InventoryEntry { namespace, id } in cx.held().into_iter().filter(is_well_formed) {
                release::<P>(cx, &access, &ObjectKey { namespace, name: id }, policy).await?;
            }
            Ok(())
        };
        let released = released.await;
        if policy == DeletionPolicy::Orphan { cx.orphan_regardless(released) } else { released }
    }
}

/// Fills in the connection's namespace, and checks the grant.
pub fn locate<P: Plain>(key: &mut ObjectKey, access: &Access) -> Result<()> {
    if P::TYPE.is_namespaced && key.namespace.is_empty() {
        key.namespace.clone_from(&access.connection.default_namespace);
    }
    P::require_granted(access, key)
}

async fn read_claim<P: Plain>(cx: &ReconcileContext, access: &Access, key: &ObjectKey) -> Result<Claim<ObjectClaim>> {
    let knows = |claim: &ObjectClaim, me: &_| claim.shares.iter().any(|entry| entry.ownership.knows(me));
    cx.read_claim(access, claim_key(P::TYPE, key), knows).await
}

/// A variable cannot be empty, so one that would be is deleted.
async fn put<P: Plain>(client: &Client, key: &ObjectKey, object: Option<&Value>, target: &Entries) -> Result<()> {
    let written = if P::TYPE.is_namespaced && target.is_empty() {
        client.delete_object(P::TYPE, key, object.map_or(0, index_of)).await
    } else {
        let mut object = object.cloned().unwrap_or_else(|| json!({}));
        entries::write(P::LAYOUT, target, &mut object);
        client.put_object(P::TYPE, key, object).await
    };
    Ok(written?)
}

struct Session<'a, P> {
    cx: &'a mut ReconcileContext,
    status: &'a mut ObjectStatus,
    memory: &'a mut Memory,
    access: &'a Access,
    claim: Claim<ObjectClaim>,
    position: Option<usize>,
    object: Option<Value>,
    kind: PhantomData<fn() -> P>,
}

impl<P: Plain> Session<'_, P> {
    fn entry(&self) -> Option<&OwnerEntry> {
        self.claim.content.shares.get(self.position?)
    }

    fn live(&self) -> Option<Entries> {
        self.object.as_ref().map(|object| entries::read(P::LAYOUT, object))
    }

    fn decide(&self, wanted: &Wanted, policy: AdoptionPolicy) -> Decision {
        decide(wanted, policy, self.entry(), self.cx.retry_token().as_ref(), self.live().as_ref())
    }

    async fn reconcile(&mut self, wanted: Wanted, policy: AdoptionPolicy) -> Result<Outcome> {
        let decision = self.decide(&wanted, policy);
        if decision.is_refused {
            return self.refuse(&wanted, &decision, policy).await;
        }
        let Err(waiting) = self.cx.gate(!decision.is_drift).await else { return self.sync(wanted, decision).await };
        let live = self.live();
        if let Some((entry, part)) = self.entry().and_then(|entry| Some((entry, entry.owned(live.as_ref())?))) {
            let in_place = Wanted { entries: part.of(&live.unwrap_or_default()), merges: part.merges, ..wanted };
            let is_applied = |it: &Wanted| entry.part(it) == *part;
            match self.memory.applied.clone().into_iter().chain([in_place]).find(is_applied) {
                Some(last) => {
                    drop(self.sync(last.clone(), Decision { is_drift: true, ..self.decide(&last, policy) }).await?)
                }
                None => self.cx.report_drift("it is no longer the revision that was applied"),
            }
        }
        Err(waiting)
    }

    async fn refuse(&mut self, wanted: &Wanted, decision: &Decision, policy: AdoptionPolicy) -> Result<Outcome> {
        // The claim is of a create that never happened.
        if self.cx.may_write() && self.entry().is_some_and(|entry| entry.owned(self.live().as_ref()).is_none()) {
            self.store(&wanted.key, None).await?;
            self.cx.let_go().await?;
        }
        self.status.plan = Plan::of(&decision.changes);
        let why = match policy {
            AdoptionPolicy::Never => "adoptionPolicy is Never".to_owned(),
            _ => format!(
                "it differs: {}. Make the spec match, or set adoptionPolicy: Always to overwrite it",
                list(&decision.changes)
            ),
        };
        Ok(Reason::NotOwned
            .because(format!("Nomad already has {} with no owner, and {why}", P::TYPE.describe(&wanted.key))))
    }

    async fn sync(&mut self, wanted: Wanted, decision: Decision) -> Result<Outcome> {
        let (key, what, access) = (&wanted.key, P::TYPE.describe(&wanted.key), self.access);
        let Decision { target, changes, is_drift, .. } = decision;
        let change = if is_drift && self.object.is_none() { "it was deleted".to_owned() } else { list(&changes) };
        self.status.plan = Plan::of(&changes);
        if !changes.is_empty() {
            if is_drift {
                self.cx.report_drift(&change);
            }
            self.cx.require_writable(&change)?;
            if is_drift && self.cx.common.drift_policy == DriftPolicy::Warn {
                self.take_over(key).await?;
                return Ok(self.cx.tolerate_drift(&change));
            }
        }
        let synced = Reason::Synced.because(format!("The {what} is as the spec says"));
        if !self.cx.may_write() {
            return Ok(synced);
        }
        self.take_over(key).await?;
        let mut entry = self.entry().cloned().unwrap_or_else(OwnerEntry::new);
        let part = entry.part(&wanted);
        if !changes.is_empty() {
            if self.object.is_none() {
                P::before_create(&access.connection.client, key).await?;
            }
            if !is_drift {
                (entry.applied, entry.pending) = (entry.owned(self.live().as_ref()).cloned(), Some(part.clone()));
                self.store(key, Some(entry.clone())).await?;
            }
            self.write(key, &target, &part.digest).await?;
            self.status.plan = None;
            match is_drift {
                true => self.cx.repaired(&change),
                false => self.cx.acted("Applied", format!("Wrote {what}: {change}")),
            }
        } else if self.position.is_none() {
            self.cx.acted("Adopted", format!("Adopted {what} without writing to it"));
        }
        let (revision, retry) = (part.digest[..8].to_owned(), self.cx.retry_token());
        self.store(key, Some(OwnerEntry { applied: Some(part), pending: None, retry, ..entry })).await?;
        self.status.common.revision = Some(revision);
        self.memory.applied = Some(wanted);
        Ok(synced)
    }

    /// An older Nomad drops a field that it does not know, and writing it again would not help.
    async fn write(&mut self, key: &ObjectKey, target: &Entries, digest: &str) -> Result<()> {
        let client = &self.access.connection.client;
        let attempt = |object: &Option<Value>| Some((digest.to_owned(), object.as_ref().map_or(0, index_of)));
        let before = self.live().unwrap_or_default();
        if self.memory.futile != attempt(&self.object) {
            put::<P>(client, key, self.object.as_ref(), target).await?;
            self.object = client.object(P::TYPE, key).await?;
        }
        let after = self.live().unwrap_or_default();
        let dropped = entries::differing(&after, target);
        if dropped.is_empty() {
            return Ok(());
        } else if P::TYPE.is_namespaced
            || self.object.is_none()
            || dropped.iter().any(|name| after.contains_key(name) || before.contains_key(name))
        {
            return Err(Outcome::raced("The object in Nomad"));
        }
        self.memory.futile = attempt(&self.object);
        // It is ours all the same, and the next spec must be able to change it.
        let entry = self.entry().map(|entry| OwnerEntry {
            applied: Some(Part { digest: entry.digest(&after), ..Part::default() }),
            ..entry.clone()
        });
        self.store(key, entry).await?;
        Err(Reason::InvalidSpec
            .because(format!("This Nomad does not keep {}; upgrade it, or remove the field", list(&dropped))))
    }

    async fn take_over(&mut self, key: &ObjectKey) -> Result<()> {
        let Some(entry) = self.entry().filter(|entry| !entry.ownership.is_held_by(&self.cx.holder())).cloned() else {
            return Ok(());
        };
        let from =
            entry.ownership.holder.as_ref().map(|holder| crate::text::clip(&holder.owner, 400)).unwrap_or_default();
        self.store(key, Some(entry)).await?;
        self.cx.acted("TookOver", format!("Took over {} from {from}", P::TYPE.describe(key)));
        Ok(())
    }

    /// Writes the share as ours, after making sure that a deletion would find it.
    async fn store(&mut self, key: &ObjectKey, mut entry: Option<OwnerEntry>) -> Result<()> {
        let (connection, mut held) = (&self.access.connection, self.cx.held());
        let holding = InventoryEntry { namespace: key.namespace.clone(), id: key.name.clone() };
        held.extend((!held.contains(&holding)).then_some(holding));
        self.cx.hold(connection, held).await?;
        entry.iter_mut().for_each(|entry| entry.ownership.take(&self.cx.holder()));
        let position = entry.as_ref().map(|_| self.position.unwrap_or(self.claim.content.shares.len()));
        self.claim.write(&connection.client, self.claim.content.with(&key.name, self.position, entry)).await?;
        self.position = position;
        Ok(())
    }
}

async fn release<P: Plain>(
    cx: &mut ReconcileContext,
    access: &Access,
    key: &ObjectKey,
    policy: DeletionPolicy,
) -> Result<()> {
    P::require_granted(access, key)?;
    let (client, what) = (&access.connection.client, P::TYPE.describe(key));
    let mut claim = read_claim::<P>(cx, access, key).await?;
    let Some(position) = claim.content.shares.iter().position(|entry| entry.ownership.is_held_by(&cx.holder())) else {
        return Ok(());
    };
    let entry = &claim.content.shares[position];
    if policy == DeletionPolicy::Delete {
        cx.require_no_successor(&what, |other| {
            other.status::<ObjectStatus>().name.is_none_or(|name| name == key.name)
        })?;
        cx.require_writable(&format!("deleting {what}"))?;
        let object = client.object(P::TYPE, key).await?;
        let live = object.as_ref().map(|object| entries::read(P::LAYOUT, object));
        if let (Some(part), Some(object), Some(mut live)) = (entry.owned(live.as_ref()), object, live) {
            if !part.merges {
                P::before_delete(client, key).await?;
                client.delete_object(P::TYPE, key, index_of(&object)).await.map_err(refused_deletion)?;
            } else if !part.of(&live).is_empty() {
                live.retain(|name, _| !part.covers(name));
                put::<P>(client, key, Some(&object), &live).await?;
            }
            cx.acted("Deleted", format!("Deleted {}{what}", if part.merges { "its keys of " } else { "" }));
        }
    } else if cx.common.dry_run {
        return Ok(());
    } else {
        cx.acted("Orphaned", format!("Left {what} as it is, with no owner"));
    }
    claim.write(client, claim.content.with(&key.name, Some(position), None)).await
}

/// Nomad says with a 500 that something still uses the object, and nothing tells when that ends.
fn refused_deletion(error: nomad::Error) -> Outcome {
    error.words().map_or_else(|| error.clone().into(), |words| blocked(format!("Nomad refused: {words}")))
}

pub fn blocked(message: String) -> Outcome {
    Reason::DeletionBlocked.because(message).recheck_in(Duration::from_secs(2))
}
