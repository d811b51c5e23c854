//! What becomes of a change that was made outside Git. Every kind asks here, and reports here.

use super::ReconcileContext;
use crate::api::{Outcome, Reason, annotation};
use crate::metrics::METRICS;

impl ReconcileContext {
    pub fn may_repair(&self) -> bool {
        self.common.drift_policy.repairs()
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
        self.lower(Reason::Drifted);
        METRICS.drift_repairs.get_or_create(&[("kind", self.object.key.kind)]).inc();
        self.acted("DriftCorrected", format!("Put back a change made outside Git: {change}"));
    }
}
