//! Slows the repairs of an object that something else keeps changing back. Each repair of a job makes
//! a version and may restart its tasks, so fighting at full speed does more harm than the drift. Pure.

use std::time::{Duration, Instant};

const REPAIRS: usize = 10;
/// So many repairs within this time begin a contest, and this long without drift ends one.
const WINDOW: Duration = Duration::from_secs(300);
const FIRST_PAUSE: Duration = Duration::from_secs(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(600);

/// The recent repairs of one object.
pub(super) struct Repairs {
    times: Vec<Instant>,
    last_drift: Instant,
    /// How long the next repair waits after the last. `None` until the object is contested.
    pause: Option<Duration>,
    pub change: String,
}

impl Repairs {
    pub fn new(now: Instant) -> Self {
        Self { times: Vec::new(), last_drift: now, pause: None, change: String::new() }
    }

    pub fn record(&mut self, now: Instant, change: &str) {
        self.times.retain(|time| now < *time + WINDOW);
        self.times.push(now);
        let begins = (self.times.len() >= REPAIRS).then_some(FIRST_PAUSE);
        self.pause = self.pause.map(|pause| (pause * 2).min(LONGEST_PAUSE)).or(begins);
        (self.last_drift, self.change) = (now, change.to_owned());
    }

    pub fn note_drift(&mut self, now: Instant) {
        self.last_drift = now;
    }

    /// The pause and its end, if the object is contested.
    pub fn pause(&self) -> Option<(Duration, Instant)> {
        self.pause.zip(self.times.last()).map(|(pause, last)| (pause, *last + pause))
    }

    /// When they are forgotten, unless there is drift before.
    pub fn end(&self) -> Instant {
        self.last_drift + WINDOW
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ten_repairs_in_five_minutes_begin_pauses_that_double() {
        let (start, seconds) = (Instant::now(), Duration::from_secs);
        let pauses = |spacing: u64| {
            let mut repairs = Repairs::new(start);
            let mut repair = |nth: u64| {
                repairs.record(start + seconds(nth * spacing), "x");
                repairs.pause().map_or(0, |(pause, _)| pause.as_secs())
            };
            (0..17).map(&mut repair).skip(8).collect::<Vec<_>>()
        };
        assert_eq!(pauses(33), [0, 10, 20, 40, 80, 160, 320, 600, 600]);
        assert_eq!(pauses(34), [0; 9]);
    }

    #[test]
    fn drift_that_stands_puts_the_end_off() {
        let (start, seconds) = (Instant::now(), Duration::from_secs);
        let mut repairs = Repairs::new(start);
        repairs.record(start + seconds(1), "x");
        assert_eq!(repairs.end(), start + seconds(301));
        repairs.note_drift(start + seconds(200));
        assert_eq!(repairs.end(), start + seconds(500));
    }
}
