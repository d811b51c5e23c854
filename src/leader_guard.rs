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
}
