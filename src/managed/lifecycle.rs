//! The lifecycle of a resource that manages one thing in Nomad.
//!
//! A reconcile reads the spec, the claim and the object, in that order, and compares them. Then it
//! refuses to adopt, or waits for its dependencies, or converges. While it waits, it keeps the last
//! revision in place. [`plan`] makes the same comparison and stops there. A deletion releases each
//! claim, and undoes the resource's work first unless the policy is `Orphan`.
//!
//! A kind supplies [`Lifecycle`]. Only `maintain`, `apply` and `delete` write, and they are never called for a
//! suspended resource, a dry run or an object that another resource holds.

use std::marker::PhantomData;
use std::time::Duration;

use kube::CustomResourceExt;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::preview::{Action, Change, Preview, Request};
use super::{Claimed, OwnerEntry, Requirement, Standing, Target};
use crate::api::{AdoptionPolicy, Async, CommonStatus, Outcome, Plan, Reason, Result};
use crate::connection::{Access, Connected, Feeds};
use crate::controller::{InventoryEntry, Kind, ReconcileContext};
use crate::k8s::Resource;
use crate::text::list;

/// The feed of claims covers only the connection's own region.
const OTHER_REGION_POLL: Duration = Duration::from_secs(5);

pub trait Lifecycle: Sized + 'static {
    const KIND: &'static str;
    type Resource: CustomResourceExt;
    type Status: Default + DeserializeOwned + Send + Serialize;
    type Entry: OwnerEntry;
    type Desired: Clone + Send + Sync;
    type Observed: Send + Sync;
    /// Kept from one reconcile to the next.
    type Memory: Default + Send + Sync;

    fn desired(resource: &mut impl Resource) -> impl Async<Self::Desired>;

    /// Adds what only Kubernetes knows, such as the status. `plan` goes without.
    fn consult_kubernetes(_: &mut ReconcileContext, _: &mut Self::Desired) -> impl Async<()> {
        async { Ok(()) }
    }

    /// Says which object is meant, and checks that it is granted.
    fn target(desired: &mut Self::Desired, access: &Access) -> Result<Target>;

    /// The same for a deletion, which has only the inventory.
    fn held_targets(inventory: Vec<InventoryEntry>, access: &Access) -> Result<Vec<Target>>;

    /// Whether another resource's entry keeps this one from having what it wants.
    fn is_in_the_way(_: &Self::Entry, _: &Self::Desired) -> bool {
        true
    }

    fn observe(claim: &Claimed<Self::Entry>, desired: &Self::Desired) -> impl Async<Self::Observed>;

    /// The other objects in Nomad without which this one does not work.
    fn requirements(_: &Self::Desired) -> Vec<Requirement> {
        Vec::new()
    }

    /// Upkeep of the applied revision that must not wait for anything but a suspension. The claim may not be held.
    fn maintain(_: &mut ReconcileContext, _: &mut State<Self>) -> impl Async<()> {
        async { Ok(()) }
    }

    /// The last word on an outcome, from the state as the reconcile has left it.
    fn conclude(_: &mut State<Self>, outcome: Outcome) -> Outcome {
        outcome
    }

    /// The revision's name, if that can be told without the claim.
    fn revision(_: &Self::Desired) -> Option<String> {
        None
    }

    /// Pure.
    fn diff(state: &State<Self>) -> Diff;

    /// The revision to keep in place while a new one waits, if it is known.
    fn last_applied(cx: &mut ReconcileContext, state: &State<Self>) -> Option<Self::Desired>;

    /// Writes the edits, and the drift too if `diff.repairs`, and stores the claim. A change that
    /// fails while others succeed moves from its list to `diff.trouble`.
    fn apply(cx: &mut ReconcileContext, state: &mut State<Self>, diff: &mut Diff) -> impl Async<()>;

    /// Fills in the status, whether or not all went well.
    fn report(state: &State<Self>, status: &mut Self::Status);

    /// Has the resource woken when the object changes, or else says how soon to look again.
    fn follow(cx: &ReconcileContext, feeds: &Feeds, state: &mut State<Self>) -> Option<Duration>;

    /// Undoes the resource's work. A kind with no `deletionPolicy` is always orphaned.
    fn delete(_: &mut ReconcileContext, _: &mut Claimed<Self::Entry>) -> impl Async<()> {
        async { Ok(()) }
    }
}

/// All that a comparison rests on.
pub struct State<K: Lifecycle> {
    pub claim: Claimed<K::Entry>,
    pub desired: K::Desired,
    pub observed: K::Observed,
    pub memory: K::Memory,
}

#[derive(Default)]
pub struct Diff {
    /// The changes that a new revision or a retry asks for.
    pub edits: Vec<Change>,
    /// The changes that would put back what someone has altered outside Git.
    pub drift: Vec<Change>,
    /// It has not been applied yet, so it waits for `dependsOn`.
    pub is_new_revision: bool,
    pub is_absent: bool,
    pub refusal: Option<Refusal>,
    /// What keeps the resource from being Ready, and no write of ours can mend.
    pub trouble: Option<Outcome>,
    /// Drift is to be put back. The lifecycle sets it.
    pub repairs: bool,
}

/// The adoption policy does not let the resource touch what is there.
pub struct Refusal {
    pub policy: AdoptionPolicy,
    /// The resource's entry, if it has one, is of a create that never happened.
    pub owns_nothing: bool,
}

impl Diff {
    pub fn add(&mut self, is_drift: bool, change: Change) {
        if is_drift { &mut self.drift } else { &mut self.edits }.push(change);
    }

    /// The edits and the drift, without their values.
    fn names(&self) -> [Vec<String>; 2] {
        match (self.is_absent, self.is_new_revision) {
            (true, true) => [vec!["added".to_owned()], Vec::new()],
            (true, false) => [Vec::new(), vec!["it was deleted".to_owned()]],
            _ => [&self.edits, &self.drift].map(|changes| changes.iter().map(Change::name).collect()),
        }
    }
}

/// Makes a [`Kind`] of a [`Lifecycle`].
pub struct Managed<K>(PhantomData<K>);

impl<K: Lifecycle> Kind for Managed<K> {
    const NAME: &'static str = K::KIND;
    type Resource = K::Resource;
    type Status = K::Status;
    type Memory = K::Memory;

    async fn reconcile(cx: &mut ReconcileContext, status: &mut K::Status, memory: &mut K::Memory) -> Result<Outcome> {
        let mut desired = K::desired(cx).await?;
        let connected = cx.connect().await?;
        let target = K::target(&mut desired, &connected.access)?;
        K::consult_kubernetes(cx, &mut desired).await?;
        let mut claim = follow::<K::Entry>(cx, &connected, target).await?;
        let selected =
            claim.select(&cx.holder(), cx.predecessor().as_deref(), |entry| K::is_in_the_way(entry, &desired));
        selected
            .map_err(|conflict| if claim.is_federated { conflict.recheck_in(OTHER_REGION_POLL) } else { conflict })?;
        let observed = K::observe(&claim, &desired).await?;
        let mut state = State::<K> { claim, desired, observed, memory: std::mem::take(memory) };

        let outcome = Box::pin(act(cx, &connected.feeds, &mut state)).await.unwrap_or_else(|outcome| outcome);
        let outcome = K::conclude(&mut state, outcome);
        K::report(&state, status);
        state.claim.expect_in(&connected.feeds);
        let poll = K::follow(cx, &connected.feeds, &mut state);
        *memory = state.memory;
        Ok(poll.into_iter().fold(outcome, Outcome::recheck_within))
    }

    async fn clean_up(cx: &mut ReconcileContext, _: &mut K::Status) -> Result<()> {
        let is_orphaned = cx.object.orphans();
        let released = async {
            let connected = cx.connect().await?;
            for target in K::held_targets(cx.held(), &connected.access)? {
                let mut claim = follow::<K::Entry>(cx, &connected, target).await?;
                if claim.release(cx, is_orphaned).await? {
                    K::delete(cx, &mut claim).await?;
                    claim.write(K::Entry::default()).await?;
                }
            }
            Ok(())
        };
        let released = released.await;
        if is_orphaned { cx.orphan_regardless(released) } else { released }
    }
}

async fn follow<E: OwnerEntry>(cx: &ReconcileContext, connected: &Connected, target: Target) -> Result<Claimed<E>> {
    let mut claim = Claimed::follow(cx, connected, target).await?;
    if cx.may_write() {
        claim.drop_shadowed(&cx.holder()).await?;
    }
    let is_elsewhere = cx.is_retargeted(&connected.access.connection) && !claim.knows(&cx.holder());
    if is_elsewhere { Err(cx.target_changed()) } else { Ok(claim) }
}

async fn act<K: Lifecycle>(cx: &mut ReconcileContext, feeds: &Feeds, state: &mut State<K>) -> Result<Outcome> {
    if cx.may_write() {
        K::maintain(cx, state).await?;
    }
    let diff = K::diff(state);
    if let Some(Refusal { policy, owns_nothing }) = diff.refusal {
        if owns_nothing && state.claim.standing != Standing::Unowned && cx.may_write() {
            state.claim.withdraw(cx).await?;
        }
        let changes = diff.names().concat();
        cx.plan = Plan::of(&changes);
        return Err(not_owned(cx, &state.claim.target.what, policy, &changes));
    }
    // Without its claim a resource would take drift for an edit, and overwrite what `Warn` has left so far.
    let revision = K::revision(&state.desired).filter(|_| state.claim.index() == 0 && !cx.has_new_retry());
    if revision.is_some_and(|it| Some(it) == cx.object.status::<CommonStatus>().revision)
        && !diff.edits.is_empty()
        && !cx.may_repair()
    {
        let changes = diff.names().concat();
        cx.plan = Plan::of(&changes);
        return Err(cx.tolerate_drift(&list(&changes)));
    }
    let Err(waiting) = cx.gate(diff.is_new_revision).await else {
        return converge(cx, feeds, state, diff).await;
    };
    cx.require_lasting_wait(&waiting)?;
    // An object that already is the new revision is not sent back to the last one for the wait.
    if state.claim.standing != Standing::Unowned
        && !diff.names().concat().is_empty()
        && let Some(last) = K::last_applied(cx, state)
    {
        (state.observed, state.desired) = (K::observe(&state.claim, &last).await?, last);
        converge(cx, feeds, state, K::diff(state)).await?;
    }
    Err(waiting)
}

async fn converge<K: Lifecycle>(
    cx: &mut ReconcileContext,
    feeds: &Feeds,
    state: &mut State<K>,
    mut diff: Diff,
) -> Result<Outcome> {
    let what = state.claim.target.what.clone();
    let (changes, [_, drift]) = (diff.names().concat(), diff.names());
    cx.plan = Plan::of(&changes);
    if !drift.is_empty() {
        cx.report_drift(list(&drift));
    }
    if !changes.is_empty() {
        cx.require_writable(&list(&changes))?;
    }
    for requirement in K::requirements(&state.desired) {
        requirement.follow(cx, feeds, state.claim.client()).await?;
    }
    let mut outcome = Reason::Synced.because(format!("Nomad has {what} as the spec says"));
    if cx.may_write() {
        let standing = state.claim.standing;
        if standing == Standing::TakingOver {
            state.claim.store(cx, state.claim.entry.clone()).await?;
        }
        diff.repairs = drift.is_empty() || cx.may_repair();
        K::apply(cx, state, &mut diff).await?;

        let [edits, drift] = diff.names();
        cx.plan = Plan::of(&drift).filter(|_| !diff.repairs);
        if !edits.is_empty() {
            cx.acted("Applied", format!("Wrote {what}: {}", list(&edits)));
        } else if standing == Standing::Unowned && changes.is_empty() {
            cx.adopted(&what);
        }
        if !diff.repairs {
            outcome = cx.tolerate_drift(&list(&drift));
        } else if !drift.is_empty() {
            cx.repaired(&list(&drift));
        }
    }
    Ok(diff.trouble.unwrap_or(outcome))
}

pub fn not_owned(cx: &ReconcileContext, what: &str, policy: AdoptionPolicy, changes: &[String]) -> Outcome {
    let why = match policy {
        AdoptionPolicy::Never => "adoptionPolicy is Never. Change the policy, or choose another name".to_owned(),
        _ => {
            format!("it differs: {}. Make the spec match, or set adoptionPolicy: Always to overwrite it", list(changes))
        }
    };
    let hint = match cx.object.status::<CommonStatus>().revision {
        Some(_) => {
            ". If this resource made it, its claim has been deleted in Nomad, and adoptionPolicy: Always takes it back"
        }
        None => "",
    };
    Reason::NotOwned.because(format!("Nomad already has {what} with no owner, and {why}{hint}"))
}

/// What a reconcile of this manifest would do, and what that rests on.
pub async fn plan<K: Lifecycle>(request: &mut Request<'_>) -> Result<(Preview, State<K>)> {
    let mut desired = K::desired(request).await?;
    let mut claim = Claimed::read(request.access, K::target(&mut desired, request.access)?).await?;
    claim.select(&request.holder_among(claim.holders()), None, |entry| K::is_in_the_way(entry, &desired))?;
    let state =
        State::<K> { observed: K::observe(&claim, &desired).await?, claim, desired, memory: Default::default() };

    for requirement in K::requirements(&state.desired).iter().filter(|it| !request.creates(it.kind, &it.name)) {
        requirement.check(state.claim.client()).await?;
    }
    let (mut diff, mut preview) = (K::diff(&state), Preview::of(state.claim.target.what.clone()));
    match diff.trouble.take() {
        Some(refused) if refused.reason == Reason::InvalidSpec => return Err(refused),
        trouble => preview.notes.extend(trouble.map(|outcome| outcome.message)),
    }
    let [has_edits, has_drift] = diff.names().map(|names| !names.is_empty());
    let tolerates = has_drift && !request.common.drift_policy.repairs();
    if tolerates {
        preview.tolerate_drift();
        diff.drift.clear();
    }
    preview.changes = diff.edits.into_iter().chain(diff.drift).collect();
    if diff.refusal.is_some() {
        preview.refuse_adoption();
    } else if has_edits || has_drift && !tolerates {
        preview.action = if diff.is_absent { Action::Create } else { Action::Update };
    } else {
        preview.adopts = state.claim.standing == Standing::Unowned;
    }
    Ok((preview, state))
}
