//! The one backoff.

use std::time::Duration;

/// The pause after `failures` in a row: a quarter of a second, doubling up to `most`. Up to a quarter is
/// taken off at random, so that many resources which failed together do not retry together.
pub fn delay(failures: u32, most: Duration) -> Duration {
    (Duration::from_millis(125) * (1 << failures.min(16))).min(most).mul_f64(0.75 + fastrand::f64() / 4.0)
}
