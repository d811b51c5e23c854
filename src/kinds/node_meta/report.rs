//! From what was found on each node to a status and an outcome.

use std::time::Duration;

use super::api::{NodeMetaStatus, PendingNode};
use super::fleet::{NodeReport, RETRY_NODE};
use super::sync::{Finding, State};
use crate::api::{Outcome, Plan, Reason, Result};
use crate::controller::ReconcileContext;
use crate::text::{clip, list};

const LISTED: usize = 20;

/// `reports` are sorted by state.
pub fn report(cx: &mut ReconcileContext, status: &mut NodeMetaStatus, reports: &[NodeReport]) -> Result<Outcome> {
    let changes = |keep: &dyn Fn(&Finding) -> bool| {
        let changed = reports.iter().filter(|report| !report.finding.keys.is_empty() && keep(&report.finding));
        changed.map(describe).collect::<Vec<_>>()
    };
    let repaired = reports.iter().filter(|report| report.finding.was_written && report.finding.is_drift);
    let repaired: Vec<_> = repaired.map(|report| (report.name.as_str(), describe(report))).collect();
    let applied = changes(&|finding| finding.was_written && !finding.is_drift);
    let standing = changes(&|finding| !finding.was_written && finding.is_drift);
    let withheld = changes(&|finding| !finding.was_written);
    if !repaired.is_empty() {
        cx.repaired_many(&repaired);
    }
    if !applied.is_empty() {
        cx.acted("Applied", format!("Changed {}", list(&applied)));
    }
    if !standing.is_empty() {
        cx.report_drift(list(&standing));
    }

    let matched = reports.iter().filter(|report| report.is_matched).count();
    let synced = reports.iter().filter(|report| report.is_matched && report.finding.state == State::Synced).count();
    let pending = reports.iter().filter(|report| report.finding.state != State::Synced).take(LISTED);

    status.pending_nodes = pending
        .map(|report| PendingNode { name: clip(&report.name, 128), reason: report.finding.state.name() })
        .collect();
    (status.matched_nodes, status.synced_nodes) = (Some(matched), Some(synced));
    cx.plan = Plan::of(&withheld);

    let progress = format!("{synced} of {matched} nodes have the keys");
    let all_well = Finding::of(State::Synced, "");
    let (name, worst) = reports.first().map_or(("", &all_well), |report| (&report.name, &report.finding));
    let outcome = match worst.state {
        State::Conflict => Reason::Conflict
            .because(format!("On node {name}, {}. Agree on one value, or narrow a selector", worst.cause)),
        State::Unreachable => {
            Reason::NodesPending.because(format!("{progress}; node {name} cannot be reached: {}", worst.cause))
        }
        State::Waiting => Reason::NodesPending.because(progress),
        State::Propagating => {
            Reason::NodesPending.because(format!("{progress}; the servers have yet to hear from node {name}"))
        }
        State::Withheld => return cx.require_writable(&list(&withheld)).and(Err(Outcome::raced("A node"))),
        State::Drifted => cx.tolerate_drift(&list(&standing)),
        State::Down => Reason::Synced.because(format!("{progress}; down, and so waited for: {}", list(&down(reports)))),
        State::Synced if matched == 0 => {
            Reason::Synced.because("The selector matches no node. One that starts to match will get the keys")
        }
        State::Synced => Reason::Synced.because(progress),
    };
    let has = |state| reports.iter().any(|report| report.finding.state == state);
    Ok(if has(State::Waiting) {
        outcome.recheck_in(Duration::from_millis(100))
    } else if has(State::Unreachable) || has(State::Propagating) {
        outcome.recheck_in(RETRY_NODE)
    } else {
        outcome
    })
}

fn describe(report: &NodeReport) -> String {
    format!("node {}: {}", report.name, report.finding.keys.join(", "))
}

pub fn down(reports: &[NodeReport]) -> Vec<&str> {
    reports.iter().filter(|report| report.finding.state == State::Down).map(|report| report.name.as_str()).collect()
}
