//! The check before every write: a replica whose lease may have lapsed must not start one.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;

/// Open for ever by default, which is right without leader election.
#[derive(Clone, Default)]
pub struct LeaderGuard(Arc<Mutex<Option<Instant>>>);

impl LeaderGuard {
    pub fn open_until(&self, deadline: Instant) {
        *self.0.lock() = Some(deadline);
    }

    pub fn close(&self) {
        self.open_until(Instant::now());
    }

    /// Reads the clock itself, so it is right even in a process that was frozen and thawed.
    pub fn is_open(&self) -> bool {
        self.0.lock().is_none_or(|deadline| Instant::now() < deadline)
    }

    /// The error is the message for a write that is refused.
    pub fn check(&self) -> Result<(), String> {
        self.is_open().then_some(()).ok_or_else(|| "this replica is no longer the leader".to_owned())
    }
}
