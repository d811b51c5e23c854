//! NomadNodeMeta.

mod api;
mod claim;
pub mod commands;
mod fleet;
mod plan;
mod report;
mod selector;
mod sync;

use std::time::Duration;

use self::api::{NodeMetaSpec, NodeMetaStatus, NomadNodeMeta};
use self::fleet::{Fleet, Memory};
use self::plan::Desired;
use self::sync::State;
use crate::api::{Outcome, Reason, Result};
use crate::controller::{Kind, ReconcileContext};
use crate::k8s::Resource;
use crate::text::list;

const WHAT: &str = "the node metadata";

pub struct NodeMetaKind;

impl Kind for NodeMetaKind {
    const NAME: &'static str = "NomadNodeMeta";
    type Resource = NomadNodeMeta;
    type Status = NodeMetaStatus;
    type Memory = Memory;

    async fn reconcile(cx: &mut ReconcileContext, status: &mut NodeMetaStatus, memory: &mut Memory) -> Result<Outcome> {
        let spec: NodeMetaSpec = cx.object.spec()?;
        let (revision, desired) = Desired::of(&spec, cx.holder().owner, cx.retry_token())?;

        let fleet = Fleet::observe(cx).await?;
        if fleet.is_displaced() {
            let message = "A resource of the same name in another Kubernetes cluster has taken over. Deleting this one touches nothing";
            return Err(Reason::Conflict.because(message));
        }
        let passing = fleet.passing(spec.selector.filter.as_deref()).await?;
        let gate = cx.gate(status.common.revision.as_ref() != Some(&revision)).await;
        let targets = fleet.nodes.iter().filter_map(|node| {
            let claim = fleet.claim(&node.id);
            let held = claim.entry(&fleet.me);
            if gate.is_err() {
                // Meanwhile the last revision is kept up, from what the claims remember of it.
                return held.map(|entry| (node, Some(Desired { keys: claim.values(&fleet.me), entry: entry.clone() })));
            }
            let is_matched = desired.matches(&spec.selector, node, held, passing.as_ref());
            (is_matched || held.is_some()).then(|| (node, is_matched.then(|| desired.clone())))
        });
        let targets = targets.collect();
        let reports = fleet.sync(cx, memory, targets).await?;
        let outcome = report::report(cx, status, &reports);
        if let Err(waiting) = gate {
            return Err(Outcome { next: outcome.map_or(waiting.next, |outcome| outcome.next), ..waiting });
        }
        if cx.may_write() {
            status.common.revision = Some(revision);
        }
        outcome
    }

    async fn clean_up(cx: &mut ReconcileContext, status: &mut NodeMetaStatus) -> Result<()> {
        if cx.object.orphans() {
            let released =
                async { if cx.common.dry_run { Ok(()) } else { Fleet::observe(cx).await?.abandon(true).await } };
            let released = released.await;
            return cx.orphan_regardless(released);
        }
        let fleet = Fleet::observe(cx).await?;
        if fleet.is_displaced() || !fleet.holds_any() {
            return fleet.abandon(true).await;
        }
        cx.clear_to_undo(WHAT, None)?;
        let targets = fleet.nodes.iter().filter(|node| fleet.holds(&node.id)).map(|node| (node, None)).collect();
        let reports = fleet.sync(cx, &mut Memory::default(), targets).await?;
        report::report(cx, status, &reports)?;
        let waiting = reports.iter().filter(|report| report.finding.state != State::Synced);
        let waiting: Vec<String> =
            waiting.map(|report| format!("{} ({})", report.name, report.finding.state.name())).collect();
        if waiting.is_empty() {
            return Ok(());
        }
        let message = format!(
            "Waiting to give the keys back on {}. It ends when the node returns or Nomad forgets it; deletionPolicy: Orphan ends it now",
            list(&waiting)
        );
        let are_all_down = report::down(&reports).len() == waiting.len();
        Err(Reason::Deleting.because(message).recheck_in(Duration::from_secs(if are_all_down { 30 } else { 1 })))
    }
}
