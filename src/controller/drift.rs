//! What becomes of a change that was made outside Git. Every kind asks here, and reports here.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::ReconcileContext;
use super::contest::Repairs;
use crate::api::{Next, Outcome, Reason, annotation};
use crate::k8s::Resource;
use crate::metrics::METRICS;
use crate::text::list;
use crate::workqueue::fingerprint;

/// While repairs are paused the feeds are not listened to, and the object is polled this often.
const CONTEST_POLL: Duration = Duration::from_secs(10);

/// The recent repairs of each of a resource's objects.
#[derive(Default)]
pub(super) struct Contests {
    /// Of the revision, the retry token and the policy, a change to any of which ends them.
    basis: u64,
    by_object: BTreeMap<String, Repairs>,
}

impl ReconcileContext {
    /// Whether drift is to be put back now. If not, the kind calls [`Self::tolerate_drift`].
    pub fn may_repair(&self) -> bool {
        self.may_repair_one("")
    }

    /// The same for a kind with many objects.
    pub fn may_repair_one(&self, object: &str) -> bool {
        let pause = self.recalled.contests.by_object.get(object).and_then(Repairs::pause);
        self.common.drift_policy.repairs() && pause.is_none_or(|(_, until)| until <= Instant::now())
    }

    /// Raises the `Drifted` condition.
    pub fn report_drift(&mut self, change: impl AsRef<str>) {
        self.raise(Reason::Drifted, &format!("Changed outside Git: {}", change.as_ref()));
    }

    pub fn has_drift(&self) -> bool {
        self.raised.iter().any(|(reason, _)| *reason == Reason::Drifted)
    }

    /// Reports an outside change and returns the outcome for leaving it, under `driftPolicy: Warn`.
    pub fn tolerate_drift(&mut self, change: &str) -> Outcome {
        self.report_drift(change);
        Reason::Drifted.because(format!(
            "Changed outside Git: {change}. driftPolicy is Warn, so it stands until the inputs change or {} is set",
            annotation::RETRY
        ))
    }

    /// Says that an outside change has been put back.
    pub fn repaired(&mut self, change: &str) {
        self.repaired_many(&[("", change.to_owned())]);
    }

    /// The same for a kind with many objects, each with its change.
    pub fn repaired_many(&mut self, repairs: &[(&str, String)]) {
        let (now, contests) = (Instant::now(), &mut self.recalled.contests.by_object);
        for (object, change) in repairs {
            contests.entry((*object).to_owned()).or_insert_with(|| Repairs::new(now)).record(now, change);
        }
        self.lower(Reason::Drifted);
        METRICS.drift_repairs.get_or_create(&[("kind", self.object.key.kind)]).inc();
        let changes = match repairs {
            [(_, only)] => only.clone(),
            _ => list(&repairs.iter().map(|(_, change)| change).collect::<Vec<_>>()),
        };
        self.acted("DriftCorrected", format!("Put back a change made outside Git: {changes}"));
    }

    /// Turns the kind's outcome into `Contested` while that holds. Also returns whether repairs are paused.
    pub(super) fn review_contests(&mut self, outcome: Outcome, revision: Option<&str>) -> (Outcome, bool) {
        let basis = fingerprint((revision, self.retry_token(), self.common.drift_policy.repairs()));
        let (now, has_drift, may_write) = (Instant::now(), self.has_drift(), self.may_write());
        let contests = &mut self.recalled.contests;
        let is_same = std::mem::replace(&mut contests.basis, basis) == basis;
        contests.by_object.retain(|_, repairs| {
            if has_drift && repairs.pause().is_some() {
                repairs.note_drift(now);
            }
            is_same && now < repairs.end()
        });
        let contested = contests.by_object.values().filter_map(|repairs| Some((repairs.pause()?, repairs)));
        let Some(((pause, until), repairs)) = contested.min_by_key(|((_, until), _)| *until).filter(|_| may_write)
        else {
            return (outcome, false);
        };
        let is_paused = now < until;
        let recheck = if is_paused { (until - now).min(CONTEST_POLL) } else { repairs.end() - now };
        let is_fighting =
            matches!(outcome.reason, Reason::Drifted | Reason::Deploying | Reason::NodesPending | Reason::Retrying);
        if !outcome.is_ready() && !is_fighting {
            return (outcome.recheck_within(recheck), false);
        }
        let message = format!(
            "Something keeps changing {} outside Git, so it is put back only after {pause:?}. Stop the other writer, \
             or set driftPolicy: Warn. Five minutes with no drift end this, and so does a new revision or {}",
            repairs.change,
            annotation::RETRY
        );
        let next = if outcome.reason == Reason::Retrying { Next::OnChange } else { outcome.next };
        (Outcome { next, ..Reason::Contested.because(message) }.recheck_within(recheck), is_paused)
    }
}
