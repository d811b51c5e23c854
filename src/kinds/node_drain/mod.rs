//! NomadNodeDrain. It chooses its nodes once, makes all of them ineligible, and then drains them a few at a time.
//! A node's turn ends when it is empty and the services that it had are healthy elsewhere.

mod act;
mod api;
mod claim;
mod commands;
mod observe;
mod plan;

pub use commands::COMMANDS;

use std::collections::HashMap;
use std::time::{Duration, Instant};

use self::api::{DrainSpec, DrainStatus, NomadNodeDrain, Selection};
use self::claim::{DrainEntry, Settings, target};
use self::observe::Observed;
use self::plan::{Node, Phase, survey};
use crate::api::{NodeTerms, Outcome, Reason, Result, duration};
use crate::connection::{Access, Feeds, WHOLE_LIST, nodes_version};
use crate::controller::{InventoryEntry, ReconcileContext};
use crate::k8s::Resource;
use crate::managed::{Change, Claimed, Diff, Lifecycle, Side, Standing, State, Target};
use crate::text::list;

/// No feed tells of a node's allocations.
const POLL: Duration = Duration::from_secs(1);

pub struct DrainKind;

#[derive(Clone)]
pub struct Desired {
    settings: Settings,
    retry: Option<String>,
    /// From the status. If the claim is lost, it keeps the nodes that have joined since out of the drain.
    selection: Option<Selection>,
}

fn warn_of_unmatched(cx: &mut ReconcileContext, selector: &NodeTerms, entry: &DrainEntry) {
    let is_unmatched =
        |wanted: &&String| !entry.nodes.iter().any(|(id, it)| it.name == **wanted || id.eq_ignore_ascii_case(wanted));
    let unmatched: Vec<&String> = selector.names.iter().chain(&selector.ids).flatten().filter(is_unmatched).collect();
    if !unmatched.is_empty() || entry.selected().next().is_none() {
        let named = if unmatched.is_empty() { String::new() } else { format!(" for {}", list(&unmatched)) };
        cx.warn(
            "NoNodeMatched",
            &format!("The selector matches no node{named}, and one that matches later is not drained"),
        );
    }
}

impl Lifecycle for DrainKind {
    const KIND: &'static str = "NomadNodeDrain";
    type Resource = NomadNodeDrain;
    type Status = DrainStatus;
    type Entry = DrainEntry;
    type Desired = Desired;
    type Observed = Observed;
    /// By the node's ID, since when its drain has had nothing left to wait for.
    type Memory = HashMap<String, Instant>;

    async fn desired(resource: &mut impl Resource) -> Result<Desired> {
        let spec: DrainSpec = resource.spec()?;
        if spec.selector.terms.is_empty() {
            return Err(Reason::InvalidSpec.because("spec.selector is empty; give it a term"));
        }
        let deadline = spec.deadline.as_deref().map(duration::parse).transpose();
        let deadline = deadline.map_err(|fault| Reason::InvalidSpec.because(format!("spec.deadline: {fault}")))?;
        let settings = Settings {
            selector: spec.selector.terms,
            max_concurrent: spec.max_concurrent,
            // Nomad counts it in 63 bits of nanoseconds.
            deadline_millis: deadline.map(|it| it.min(Duration::from_hours(1_000_000)).as_millis() as u64),
            ignore_system_jobs: spec.ignore_system_jobs,
            cordon_only: spec.cordon_only,
        };
        Ok(Desired { settings, retry: resource.retry_token(), selection: None })
    }

    async fn consult_kubernetes(cx: &mut ReconcileContext, desired: &mut Desired) -> Result<()> {
        let status: DrainStatus = cx.object.status();
        let selector = desired.settings.selector_digest();
        desired.selection = status.selection.filter(|it| it.selector == selector);
        // A retry confirms a move to another Nomad, or that a list which was cut short may be chosen again.
        let is_moved =
            status.common.condition("Ready").is_some_and(|it| ["TargetChanged", "NotOwned"].contains(&&*it.reason));
        desired.selection.take_if(|_| is_moved && cx.has_new_retry());
        Ok(())
    }

    fn target(_: &mut Desired, _: &Access) -> Result<Target> {
        Ok(target())
    }

    fn held_targets(_: Vec<InventoryEntry>, _: &Access) -> Result<Vec<Target>> {
        Ok(vec![target()])
    }

    /// Only the nodes tell, so `observe` does.
    fn is_in_the_way(_: &DrainEntry, _: &Desired) -> bool {
        false
    }

    async fn observe(claim: &Claimed<DrainEntry>, desired: &Desired) -> Result<Observed> {
        observe::observe(claim, desired).await
    }

    fn revision(desired: &Desired) -> Option<String> {
        Some(desired.settings.revision())
    }

    fn diff(state: &State<Self>) -> Diff {
        let (Desired { settings, retry, .. }, begun) = (&state.desired, &state.claim.entry);
        let is_new_revision = begun.settings.as_ref() != Some(settings) || retry.is_some() && *retry != begun.retry;
        let nodes = survey(&state.observed, settings);
        let mut diff = Diff { is_new_revision, trouble: plan::progress(&nodes, settings), ..Diff::default() };
        let change = |name: &str, field: &str, old: &str, new: &str| {
            Change::field(
                vec![format!("node {name}")],
                field.to_owned(),
                Side::Text(old.into()),
                Side::Text(new.into()),
            )
        };
        for (id, record) in state.observed.entry.nodes.iter().filter(|(_, record)| record.is_released) {
            let is_changed = state.observed.nodes.get(id).is_some_and(|node| act::needs_restoring(record, node));
            diff.edits.extend(is_changed.then(|| change(&record.name, "selected", "yes", "no, and restored")));
        }
        for node in &nodes {
            let (name, is_drift) = (&node.record.name, node.has_drifted() && !is_new_revision);
            if node.is_eligible() {
                diff.add(is_drift, change(name, "eligibility", "eligible", "ineligible"));
            }
            let drain = match node.phase {
                Phase::Pending | Phase::Cancelled => change(name, "allocations", &node.work(settings).to_string(), "0"),
                Phase::Outdated => change(name, "drain", "as it began", "as the spec says"),
                Phase::Unwanted => change(name, "drain", "under way", "cancelled"),
                _ => continue,
            };
            diff.add(is_drift, drain);
        }
        diff
    }

    fn last_applied(_: &mut ReconcileContext, state: &State<Self>) -> Option<Desired> {
        let begun = &state.claim.entry;
        Some(Desired { settings: begun.settings.clone()?, retry: begun.retry.clone(), selection: None })
    }

    async fn apply(cx: &mut ReconcileContext, state: &mut State<Self>, diff: &mut Diff) -> Result<()> {
        let entry = &mut state.observed.entry;
        entry.retry = state.desired.retry.clone().or(entry.retry.take());
        if diff.is_new_revision {
            warn_of_unmatched(cx, &state.desired.settings.selector, entry);
        }
        let blocked = act::advance(cx, state, diff.repairs).await?;
        let settings = &state.desired.settings;
        diff.trouble = blocked.or_else(|| plan::progress(&survey(&state.observed, settings), settings));
        // Each write has had an event of its own, and the other nodes wait for their turn.
        diff.edits.clear();
        Ok(())
    }

    fn conclude(state: &mut State<Self>, outcome: Outcome) -> Outcome {
        let settings = &state.desired.settings;
        let nodes = survey(&state.observed, settings);
        let outcome = match (outcome.reason, nodes.len()) {
            // Somebody has undone a write before it could be read back.
            (Reason::Synced, all) if plan::done(&nodes) < all => Outcome::raced("A node"),
            (Reason::Synced, all) => {
                let (reason, state) =
                    if settings.cordon_only { (Reason::Cordoned, "ineligible") } else { (Reason::Drained, "drained") };
                let message = format!("{all} of {all} nodes are {state}");
                reason.because(if all == 0 { "The selector matched no node".to_owned() } else { message })
            }
            (Reason::Draining | Reason::PlacementBlocked, _) => outcome,
            _ => return outcome,
        };
        match &state.observed.entry.cut_off[..] {
            [] => outcome,
            cut_off => {
                Outcome { message: format!("{}. A deadline cut off {}", outcome.message, list(cut_off)), ..outcome }
            }
        }
    }

    fn report(state: &State<Self>, status: &mut DrainStatus) {
        let (Desired { settings, .. }, begun) = (&state.desired, &state.claim.entry);
        let nodes = survey(&state.observed, settings);
        status.matched_nodes = Some(nodes.len());
        status.drained_nodes = Some(if settings.cordon_only { 0 } else { plan::done(&nodes) });
        status.draining = nodes.iter().filter(|node| node.is_busy()).map(|node| node.record.name.clone()).collect();
        status.cut_off.clone_from(&state.observed.entry.cut_off);
        if let Some(settings) = begun.settings.as_ref().filter(|_| state.claim.standing == Standing::Held) {
            let ids: Vec<String> = begun.selected().map(|(id, _)| id.clone()).collect();
            status.selection = Some(Selection { selector: settings.selector_digest(), count: ids.len(), ids });
            status.common.revision = Some(settings.revision());
        }
    }

    fn follow(cx: &ReconcileContext, feeds: &Feeds, state: &mut State<Self>) -> Option<Duration> {
        cx.watch.on(feeds.nodes().version_topic(WHOLE_LIST));
        // A node may have changed between the read and the first subscription.
        let is_followed = feeds.nodes().has(WHOLE_LIST, nodes_version(state.observed.nodes.values()));
        let nodes = survey(&state.observed, &state.desired.settings);
        let is_open =
            |node: &Node| node.is_busy() || node.phase == Phase::Pending && cx.may_write() && !node.has_drifted();
        (!is_followed || nodes.iter().any(is_open)).then_some(POLL)
    }

    async fn delete(cx: &mut ReconcileContext, claim: &mut Claimed<DrainEntry>) -> Result<()> {
        let nodes = claim.client().nodes(None, None).await?.items;
        let held = nodes.iter().filter_map(|node| Some((claim.entry.nodes.get(&node.id)?, node))).collect();
        let restored = act::restore(claim.client(), held).await?;
        if !restored.is_empty() {
            cx.acted("Restored", format!("Gave back as they were found: {}", list(&restored)));
        }
        Ok(())
    }
}
