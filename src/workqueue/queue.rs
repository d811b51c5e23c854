//! The work queue. A resource has at most one reconcile at a time, each lane has a limit of its own so
//! that one hung Nomad cannot hold up another, and within a lane urgent work goes first.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::Instant;

use super::Key;
use crate::metrics::METRICS;

/// Most urgent first.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Priority {
    Drift,
    Edit,
    Health,
    Resync,
}

pub struct Queue {
    state: Mutex<State>,
    changed: Notify,
    lane_limit: usize,
}

#[derive(Default)]
struct State {
    entries: HashMap<Key, Entry>,
    lanes: HashMap<u64, Lane>,
    timers: BTreeSet<(Instant, Key)>,
    tickets: u64,
}

struct Entry {
    lane: u64,
    stage: Stage,
    timer: Option<(Instant, Priority)>,
    is_muted: bool,
}

#[derive(Clone, Copy)]
enum Stage {
    Idle,
    Waiting { place: (Priority, u64) },
    Running { lane: u64, again: Option<Priority> },
}

#[derive(Default)]
struct Lane {
    running: usize,
    waiting: BTreeMap<(Priority, u64), Key>,
}

impl Queue {
    pub fn new(lane_limit: usize) -> Self {
        Self { state: Mutex::default(), changed: Notify::new(), lane_limit }
    }

    /// Makes the resource known, or moves it to another lane.
    pub fn place(&self, key: &Key, lane: u64) {
        let state = &mut *self.state.lock();
        let entry = state.entries.entry(key.clone()).or_insert(Entry {
            lane,
            stage: Stage::Idle,
            timer: None,
            is_muted: false,
        });
        let old = std::mem::replace(&mut entry.lane, lane);
        if let Stage::Waiting { place } = entry.stage
            && old != lane
        {
            state.lanes.entry(old).or_default().waiting.remove(&place);
            state.lanes.entry(lane).or_default().waiting.insert(place, key.clone());
            self.changed.notify_one();
        }
    }

    pub fn wake(&self, key: &Key, priority: Priority) {
        let mut state = self.state.lock();
        let is_from_feed = matches!(priority, Priority::Drift | Priority::Health);
        if !(is_from_feed && state.entries.get(key).is_some_and(|entry| entry.is_muted)) {
            state.wake(key, priority);
            self.changed.notify_one();
        }
    }

    /// A muted resource is woken by its timer and by edits, and not by what happens in Nomad.
    pub fn mute(&self, key: &Key, is_muted: bool) {
        let mut state = self.state.lock();
        let was_muted =
            state.entries.get_mut(key).is_some_and(|entry| std::mem::replace(&mut entry.is_muted, is_muted));
        // It may have missed a wake-up since its last read.
        if was_muted && !is_muted {
            state.wake(key, Priority::Health);
        }
    }

    pub fn is_running(&self, key: &Key) -> bool {
        matches!(self.state.lock().entries.get(key), Some(Entry { stage: Stage::Running { .. }, .. }))
    }

    /// The next resource to reconcile. For one caller, who must call `finish` for it.
    pub async fn next(&self) -> Key {
        loop {
            let timer = {
                let mut state = self.state.lock();
                if let Some(key) = state.take(self.lane_limit) {
                    return key;
                }
                state.timers.first().map(|(at, _)| *at)
            };
            match timer {
                Some(at) => drop(tokio::time::timeout_at(at, self.changed.notified()).await),
                None => self.changed.notified().await,
            }
        }
    }

    /// Ends a reconcile and sets the time of the next. With `None` the resource is forgotten, unless it
    /// was woken meanwhile.
    pub fn finish(&self, key: &Key, next: Option<(Instant, Priority)>) {
        let state = &mut *self.state.lock();
        let Some(entry) = state.entries.get_mut(key) else { return };
        let Stage::Running { lane, again } = std::mem::replace(&mut entry.stage, Stage::Idle) else { return };
        entry.timer = next;
        state.timers.extend(next.map(|(at, _)| (at, key.clone())));
        state.lanes.entry(lane).or_default().running -= 1;
        match (again, next) {
            (Some(priority), _) => state.wake(key, priority),
            (None, None) => drop(state.entries.remove(key)),
            (None, Some(_)) => {}
        }
        self.changed.notify_one();
    }
}

impl State {
    fn wake(&mut self, key: &Key, priority: Priority) {
        let Some(entry) = self.entries.get_mut(key) else { return };
        let lane = self.lanes.entry(entry.lane).or_default();
        match &mut entry.stage {
            Stage::Running { again, .. } => {
                *again = Some(again.map_or(priority, |earlier| earlier.min(priority)));
                return;
            }
            Stage::Waiting { place } if place.0 <= priority => return,
            Stage::Waiting { place } => drop(lane.waiting.remove(place)),
            Stage::Idle => drop(METRICS.queue_depth.inc()),
        }
        self.tickets += 1;
        let place = (priority, self.tickets);
        lane.waiting.insert(place, key.clone());
        entry.stage = Stage::Waiting { place };
    }

    fn take(&mut self, lane_limit: usize) -> Option<Key> {
        let now = Instant::now();
        while self.timers.first().is_some_and(|(at, _)| *at <= now) {
            let (_, key) = self.timers.pop_first()?;
            if let Some((_, priority)) = self.entries.get_mut(&key).and_then(|entry| entry.timer.take()) {
                self.wake(&key, priority);
            }
        }
        self.lanes.retain(|_, lane| lane.running > 0 || !lane.waiting.is_empty());
        let (id, lane) =
            self.lanes.iter_mut().find(|(_, lane)| lane.running < lane_limit && !lane.waiting.is_empty())?;
        let (_, key) = lane.waiting.pop_first()?;
        let entry = self.entries.get_mut(&key)?;
        lane.running += 1;
        entry.stage = Stage::Running { lane: *id, again: None };
        if let Some((at, _)) = entry.timer.take() {
            self.timers.remove(&(at, key.clone()));
        }
        METRICS.queue_depth.dec();
        Some(key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(name: &str) -> Key {
        Key::new("Kind", "ns", name)
    }

    fn queue_of(limit: usize, work: &[(&str, u64, Priority)]) -> Queue {
        let queue = Queue::new(limit);
        for (name, lane, priority) in work {
            queue.place(&key(name), *lane);
            queue.wake(&key(name), *priority);
        }
        queue
    }

    fn drain(queue: &Queue) -> Vec<String> {
        std::iter::from_fn(|| queue.state.lock().take(queue.lane_limit)).map(|key| key.name.to_string()).collect()
    }

    #[test]
    fn urgent_work_overtakes_and_equal_work_keeps_its_order() {
        use Priority::*;
        let queue = queue_of(9, &[("a", 0, Resync), ("b", 0, Resync), ("c", 0, Edit), ("d", 0, Drift), ("b", 0, Edit)]);
        assert_eq!(drain(&queue), ["d", "c", "b", "a"]);
    }

    #[test]
    fn a_full_lane_holds_up_no_other() {
        let queue = queue_of(1, &[("a", 0, Priority::Edit), ("b", 0, Priority::Edit), ("c", 0, Priority::Edit)]);
        assert_eq!(drain(&queue), ["a"]);
        queue.place(&key("c"), 1);
        assert_eq!(drain(&queue), ["c"]);
        queue.finish(&key("a"), None);
        assert_eq!(drain(&queue), ["b"]);
    }

    #[test]
    fn a_wake_during_a_pass_gives_one_more_pass_after_it() {
        let queue = queue_of(9, &[("a", 0, Priority::Edit)]);
        assert_eq!(drain(&queue), ["a"]);
        queue.wake(&key("a"), Priority::Edit);
        queue.wake(&key("a"), Priority::Drift);
        assert!(drain(&queue).is_empty());
        queue.finish(&key("a"), None);
        assert_eq!(drain(&queue), ["a"]);
        queue.finish(&key("a"), None);
        assert!(queue.state.lock().entries.is_empty());
    }

    #[test]
    fn a_muted_resource_hears_only_edits_and_catches_up_afterwards() {
        let queue = queue_of(9, &[("a", 0, Priority::Edit), ("b", 0, Priority::Edit), ("c", 0, Priority::Edit)]);
        drain(&queue);
        for (name, priority) in [("a", Priority::Drift), ("b", Priority::Edit), ("c", Priority::Drift)] {
            queue.mute(&key(name), true);
            queue.wake(&key(name), priority);
            queue.mute(&key(name), name != "c");
            queue.finish(&key(name), None);
        }
        assert_eq!(drain(&queue), ["b", "c"]);
    }

    #[test]
    fn a_timer_fires_when_it_is_due() {
        let queue = queue_of(9, &[("a", 0, Priority::Edit), ("b", 0, Priority::Edit)]);
        drain(&queue);
        queue.finish(&key("a"), Some((Instant::now() + std::time::Duration::from_secs(3600), Priority::Resync)));
        queue.finish(&key("b"), Some((Instant::now(), Priority::Resync)));
        assert_eq!(drain(&queue), ["b"]);
    }
}
