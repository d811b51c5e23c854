//! The memory that replies from Nomad may take, for all connections together.
//!
//! A small reply is free, so that nothing can starve it. A middling one takes its bytes from a pool, and
//! never waits while it holds some that another needs. Whatever does not fit there waits for its turn, which
//! one reply has at a time. Inside [`scope`] the turn is kept to the end, because a reconcile goes on to hold
//! several copies of a large job.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use tokio::sync::{OnceCell, Semaphore, SemaphorePermit};

const FREE: usize = 256 << 10;
static POOL: Semaphore = Semaphore::const_new(32 << 20);
static TURN: Semaphore = Semaphore::const_new(1);
/// Each reply that waits for its turn holds a clone.
static WAITING: LazyLock<Arc<()>> = LazyLock::new(Arc::default);
/// Nomad has a reply whole before it sends the first byte, so a sound one does not pause this long.
const STALL: Duration = Duration::from_secs(2);

type Turn = Arc<OnceCell<Option<SemaphorePermit<'static>>>>;

tokio::task_local! {
    static KEPT: Turn;
}

pub fn scope<F: Future>(work: F) -> impl Future<Output = F::Output> {
    KEPT.scope(Turn::default(), work)
}

/// One reply's part of the budget, which it gives back when dropped.
#[derive(Default)]
pub(super) struct Reservation {
    pooled: Option<SemaphorePermit<'static>>,
    turn: Option<Turn>,
}

impl Reservation {
    /// Returns whether the pool has room for a reply of this size.
    pub fn try_cover(&mut self, size: usize) -> bool {
        let lacking = size.saturating_sub(FREE + self.pooled.as_ref().map_or(0, SemaphorePermit::num_permits));
        let Some(more) = u32::try_from(lacking).ok().and_then(|it| POOL.try_acquire_many(it).ok()) else {
            return false;
        };
        match &mut self.pooled {
            Some(pooled) => pooled.merge(more),
            none => *none = Some(more),
        }
        true
    }

    /// A reply above `large` waits for its turn even if the pool has room.
    pub async fn cover(&mut self, size: usize, large: usize) {
        if self.turn.is_none() && (size > large || !self.try_cover(size)) {
            let turn = self.turn.insert(KEPT.try_with(Turn::clone).unwrap_or_default());
            let _waiting = WAITING.clone();
            turn.get_or_init(async || TURN.acquire().await.ok()).await;
            self.pooled = None;
        }
    }

    /// Ends once this reply has held the turn for a while with others waiting. Call it anew for each chunk.
    pub async fn overstay(&self) {
        if self.turn.is_none() {
            return std::future::pending().await;
        }
        tokio::time::sleep(STALL).await;
        while Arc::strong_count(&WAITING) == 1 {
            tokio::time::sleep(STALL / 10).await;
        }
    }
}
