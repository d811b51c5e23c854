//! Where each node stands, and which is next. It is pure.

use serde_json::json;

use super::claim::{NodeRecord, Settings, has_our_drain};
use super::observe::{Awaited, Observed};
use crate::api::{Outcome, Reason};
use crate::nomad::nodes::NodeStub;
use crate::nomad::runtime::{Allocation, ClientStatus};
use crate::text::list;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Phase {
    /// It has work, and waits for its turn.
    Pending,
    /// The same, after somebody has cancelled its drain.
    Cancelled,
    Draining,
    /// It drains with another deadline or other system jobs than the spec now has.
    Outdated,
    /// It drains, and the spec now has `cordonOnly`.
    Unwanted,
    /// Somebody else's drain is under way.
    Foreign,
    /// Its drain has ended, and tasks are still stopping or services still starting.
    Ending,
    Done,
}

pub struct Node<'a> {
    pub id: &'a str,
    pub record: &'a NodeRecord,
    /// `None` if Nomad has forgotten it.
    pub stub: Option<&'a NodeStub>,
    pub allocations: &'a [Allocation],
    pub awaited: Option<&'a Awaited>,
    pub phase: Phase,
}

/// Whether it is in a drain's way. One on a node that is cut off may still run.
fn must_go(allocation: &Allocation, settings: &Settings) -> bool {
    (allocation.is_active() || allocation.client_status == ClientStatus::Unknown)
        && !(settings.ignore_system_jobs && allocation.job_type == "system")
}

/// The selected nodes, in the order in which they drain.
pub fn survey<'a>(observed: &'a Observed, settings: &Settings) -> Vec<Node<'a>> {
    let selected = observed.entry.selected();
    let node = |(id, record): (&'a String, &'a NodeRecord)| {
        let (stub, awaited) = (observed.nodes.get(id), observed.awaited.get(id));
        let allocations = observed.allocations.get(id).map_or(&[][..], Vec::as_slice);
        let left = || allocations.iter().filter(|it| must_go(it, settings));
        let phase = match stub {
            Some(stub) if stub.drain && has_our_drain(stub) && settings.cordon_only => Phase::Unwanted,
            _ if settings.cordon_only => Phase::Done,
            Some(stub) if stub.drain && !has_our_drain(stub) => Phase::Foreign,
            Some(stub) if stub.drain && json!(stub.last_drain.meta) != settings.drain_meta() => Phase::Outdated,
            Some(stub) if stub.drain => Phase::Draining,
            Some(stub) if left().any(|it| it.is_wanted() && !it.is_migrating()) => {
                let was_cancelled = record.has_begun && stub.last_drain.status == "canceled";
                if was_cancelled { Phase::Cancelled } else { Phase::Pending }
            }
            _ if awaited.is_some() || stub.is_some() && left().next().is_some() => Phase::Ending,
            // A batch run that was cut off has yet to be reported.
            _ if allocations.iter().any(|it| it.is_migrating() && record.batch.contains(&it.id)) => Phase::Ending,
            _ => Phase::Done,
        };
        Node { id, record, stub, allocations, awaited, phase }
    };
    let mut nodes: Vec<Node> = selected.map(node).collect();
    nodes.sort_by_key(|node| &node.record.name);
    nodes
}

impl Node<'_> {
    pub fn is_eligible(&self) -> bool {
        self.stub.is_some_and(NodeStub::is_eligible)
    }

    /// Somebody has undone what this resource did.
    pub fn has_drifted(&self) -> bool {
        self.is_eligible() && self.record.is_cordoned || self.phase == Phase::Cancelled
    }

    /// It counts towards `maxConcurrent`.
    pub fn is_busy(&self) -> bool {
        !matches!(self.phase, Phase::Pending | Phase::Cancelled | Phase::Done)
    }

    /// A service that has left it, and cannot be placed.
    fn blocked(&self) -> Option<&Awaited> {
        self.awaited.filter(|awaited| awaited.is_blocked && self.phase != Phase::Pending)
    }

    pub fn work(&self, settings: &Settings) -> usize {
        self.allocations.iter().filter(|it| must_go(it, settings) && it.is_wanted()).count()
    }
}

/// The node whose drain may start now, if there is room for its services.
pub fn next<'a>(nodes: &'a [Node<'a>], settings: &Settings) -> Option<&'a Node<'a>> {
    let is_blocked = nodes.iter().any(|node| node.blocked().is_some());
    let has_slot = nodes.iter().filter(|node| node.is_busy()).count() < settings.max_concurrent;
    // Until all are ineligible, work could move to a node that it must leave again.
    let are_cordoned = nodes.iter().all(|node| !node.is_eligible() || node.has_drifted());
    let first = nodes.iter().find(|node| node.phase == Phase::Pending && !node.has_drifted());
    first.filter(|_| has_slot && are_cordoned && !is_blocked)
}

pub fn done(nodes: &[Node]) -> usize {
    nodes.iter().filter(|node| node.phase == Phase::Done && !node.is_eligible()).count()
}

/// What is still to happen, leaving aside the nodes that have drifted.
pub fn progress(nodes: &[Node], settings: &Settings) -> Option<Outcome> {
    let open = || nodes.iter().filter(|node| !node.has_drifted() && (node.phase != Phase::Done || node.is_eligible()));
    open().next()?;
    let tally = format!("{} of {} nodes are drained", done(nodes), nodes.len());
    if let Some((node, blocked)) = nodes.iter().find_map(|node| Some((node, node.blocked()?))) {
        let (name, what) = (&node.record.name, &blocked.what);
        return Some(
            Reason::PlacementBlocked.because(format!("{tally}, and no other starts. From node {name}, {what}")),
        );
    }
    let describe = |node: &Node| {
        let state = match (node.phase, node.work(settings), node.awaited) {
            (Phase::Foreign, ..) => "is being drained by somebody else".to_owned(),
            (Phase::Ending, _, Some(awaited)) => format!("waits while {}", awaited.what),
            (Phase::Ending, ..) => "has tasks that are still stopping".to_owned(),
            (_, left, Some(awaited)) => format!("is draining ({left} left), and {}", awaited.what),
            (_, left, None) => format!("is draining ({left} left)"),
        };
        format!("{} {state}", node.record.name)
    };
    let busy: Vec<String> = open().filter(|node| node.is_busy()).map(describe).collect();
    Some(Reason::Draining.because(if busy.is_empty() { tally } else { format!("{tally}. {}", list(&busy)) }))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::nomad::nodes::LastDrain;

    /// Each node is a word of letters: `e` is eligible, `c` was cordoned, `d` has our drain, `f` another's, `x` a
    /// cancelled one, `g` is gone; `w` has work, `s` a system job, `t` a task that stops; `a` awaits a service, `b` a blocked one.
    fn observed(text: &str, settings: &Settings) -> Observed {
        let mut observed = Observed::default();
        for (position, word) in text.split(' ').enumerate() {
            let (id, has) = (position.to_string(), |letter| word.contains(letter));
            let record =
                NodeRecord { name: id.clone(), is_cordoned: has('c'), has_begun: has('x'), ..NodeRecord::default() };
            observed.entry.nodes.insert(id.clone(), record);
            let meta = serde_json::from_value(if has('f') { json!({}) } else { settings.drain_meta() }).unwrap();
            let stub = NodeStub {
                drain: has('d') || has('f'),
                scheduling_eligibility: if has('e') { "eligible" } else { "ineligible" }.into(),
                last_drain: LastDrain {
                    meta,
                    status: if has('x') { "canceled" } else { "" }.into(),
                    ..LastDrain::default()
                },
                ..NodeStub::default()
            };
            observed.nodes.extend((!has('g')).then(|| (id.clone(), stub)));
            let kinds = [('w', "service", "run"), ('s', "system", "run"), ('t', "service", "stop")];
            let allocations = kinds.into_iter().filter(|it| has(it.0)).map(|(_, job_type, desired)| Allocation {
                job_type: job_type.into(),
                desired_status: desired.into(),
                ..Allocation::default()
            });
            observed.allocations.insert(id.clone(), allocations.collect());
            let awaited = Awaited { what: String::new(), is_blocked: has('b') };
            observed.awaited.extend((has('a') || has('b')).then_some((id, awaited)));
        }
        observed
    }

    #[test]
    fn the_next_node_and_the_reason() {
        use Reason::{Draining, PlacementBlocked};
        for (text, max_concurrent, expected, reason) in [
            (". w w", 1, Some("1"), Some(Draining)),
            ("w ew", 1, None, Some(Draining)),
            ("dw w", 1, None, Some(Draining)),
            ("dw w", 2, Some("1"), Some(Draining)),
            ("fw w", 1, None, Some(Draining)),
            ("t w", 1, None, Some(Draining)),
            ("ga w", 1, None, Some(Draining)),
            ("dwb w", 2, None, Some(PlacementBlocked)),
            ("b", 1, None, Some(PlacementBlocked)),
            ("ecw xw w", 1, Some("2"), Some(Draining)),
            ("xwb w", 1, None, Some(PlacementBlocked)),
            ("ecw xw", 1, None, None),
            ("s gw .", 1, None, None),
        ] {
            let settings = Settings { max_concurrent, ignore_system_jobs: true, ..Settings::default() };
            let observed = observed(text, &settings);
            let nodes = survey(&observed, &settings);
            assert_eq!(next(&nodes, &settings).map(|node| node.id), expected, "{text}");
            assert_eq!(progress(&nodes, &settings).map(|outcome| outcome.reason), reason, "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::fuzz::seeded(400))]

        #[test]
        fn no_drain_starts_past_the_limit_and_no_work_is_called_done(
            words in prop::collection::vec("[df..][wst.][ab...]", 1..6),
            max_concurrent in 1..4_usize,
        ) {
            let settings = Settings { max_concurrent, ..Settings::default() };
            let observed = observed(&words.join(" "), &settings);
            let nodes = survey(&observed, &settings);
            let draining = words.iter().filter(|word| word.contains(['d', 'f'])).count();
            prop_assert!(next(&nodes, &settings).is_none() || draining < max_concurrent);
            prop_assert_eq!(progress(&nodes, &settings).is_none(), words.iter().all(|word| word == "..."));
        }
    }
}
