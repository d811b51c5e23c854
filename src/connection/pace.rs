//! How long a feed rests between two lists, which caps the load on Nomad.

use std::time::{Duration, Instant};

use crate::nomad::Wait;

const LONGEST_REST: Duration = Duration::from_secs(30);
const REMEASURE_AFTER: Duration = Duration::from_secs(60);
const NEGLIGIBLE: Duration = Duration::from_millis(10);

/// The rest grows with the list's size.
pub fn by_size(items: usize, per_item: Duration, least: Duration) -> Duration {
    per_item.saturating_mul(u32::try_from(items).unwrap_or(u32::MAX)).clamp(least, LONGEST_REST)
}

/// How long Nomad takes over a list with a filter. It reads every object, so the reply's size does not tell.
#[derive(Default)]
pub struct ListCost {
    cost: Duration,
    /// The last measurement. It raises the cost only if the next agrees, because an election also makes a list slow.
    last: Duration,
    /// When that began, and the index that it was to wait on.
    measured: Option<(Instant, u64)>,
    is_measuring: bool,
}

impl ListCost {
    /// The wait to send. Only a list that cannot block measures the cost, so now and then one is for an index that
    /// has long passed.
    pub fn begin(&mut self, wait: Option<Wait>, now: Instant) -> Option<Wait> {
        let index = wait.map_or(0, |wait| wait.index);
        let is_old = self.measured.is_none_or(|(at, known)| now >= at + REMEASURE_AFTER && known != index);
        let is_doubted = self.last > 2 * self.cost + NEGLIGIBLE;
        self.is_measuring = wait.is_none() || index > 1 && (is_old || is_doubted);
        if !self.is_measuring {
            return wait;
        }
        self.measured = Some((now, index));
        wait.map(|wait| Wait { index: 1, ..wait })
    }

    pub fn end(&mut self, took: Duration) {
        if self.is_measuring {
            (self.cost, self.last) = (self.last, took);
        }
        self.cost = self.cost.min(took);
    }

    pub fn times(&self, factor: u32) -> Duration {
        self.cost.saturating_mul(factor).min(LONGEST_REST)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cost_follows_lists_that_cannot_block() {
        let (mut cost, start) = (ListCost::default(), Instant::now());
        // The second at which a list begins, its index, and its milliseconds; then the index sent, and the cost.
        for (second, index, took, sent, expected) in [
            (0, None, 5, None, 0),
            // Nomad has never had a job, so every index would block.
            (70, Some(1), 30_000, Some(1), 0),
            // One slow list changes nothing.
            (100, Some(7), 5000, Some(1), 5),
            (105, Some(7), 6, Some(1), 6),
            (106, Some(7), 30_000, Some(7), 6),
            (200, Some(7), 30_000, Some(7), 6),
            // Two do, until a quicker one.
            (230, Some(8), 400, Some(1), 6),
            (231, Some(9), 420, Some(1), 400),
            (240, Some(10), 300, Some(10), 300),
            (250, Some(11), 30_000, Some(11), 300),
        ] {
            let wait = index.map(|index| Wait { index, limit: LONGEST_REST });
            assert_eq!(cost.begin(wait, start + Duration::from_secs(second)).map(|it| it.index), sent, "{second}");
            cost.end(Duration::from_millis(took));
            assert_eq!(cost.times(1).as_millis(), expected, "{second}");
        }
    }
}
