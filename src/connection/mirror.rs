//! What a change feed last heard about each object of one type.
//!
//! A mirror only wakes resources and lets a reconcile skip its reads. No write is ever based on it.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::watch;

use super::WHOLE_LIST;
use crate::nomad;
use crate::workqueue::{Hub, Priority, Topic, fingerprint};

/// The version of an object that changed in a way that the event does not tell.
pub(super) const UNKNOWN_VERSION: u64 = u64::MAX;
/// How long a missed object is remembered, so that one which the token may not list is not announced by every list.
const REMEMBER_MISSED: Duration = Duration::from_secs(600);

pub struct Mirror {
    /// Keeps this mirror's topics apart from those of any other.
    id: u64,
    hub: Arc<Hub>,
    state: Mutex<State>,
    /// `None` until the first list has been tried.
    health: watch::Sender<Option<nomad::Result<()>>>,
}

struct State {
    entries: HashMap<u64, Entry>,
    expected: HashMap<u64, Expected>,
    list_index: u64,
    list_started: Instant,
}

#[derive(Clone, Copy, Default)]
struct Entry {
    /// 0 if the object is absent.
    version: u64,
    /// The index and time of the event that told the version, until a list has caught up with it.
    streamed: Option<(u64, Instant)>,
    activity: u64,
    listed_activity: u64,
}

/// An object that a reconcile found in Nomad, and that no list has had yet.
struct Expected {
    version: u64,
    at: Instant,
    is_missed: bool,
}

/// An object in a list.
pub(super) struct Listing {
    pub object: u64,
    /// The index of its last real change.
    pub version: u64,
    /// The index of the last change to its state.
    pub activity: u64,
}

/// What a reconcile read from Nomad itself.
#[derive(Clone, Copy)]
pub struct Seen {
    pub version: u64,
    /// [`Mirror::activity`] from before the reads, if the outcome depends on the object's state.
    pub activity: Option<u64>,
    pub at: Instant,
}

impl Mirror {
    pub(super) fn new(hub: Arc<Hub>) -> Arc<Self> {
        let (entries, expected) = Default::default();
        let state = State { entries, expected, list_index: 0, list_started: Instant::now() };
        Arc::new(Self { id: fastrand::u64(..), hub, state: Mutex::new(state), health: watch::Sender::new(None) })
    }

    pub fn version_topic(&self, object: impl Hash) -> Topic {
        Topic::new("version", (self.id, fingerprint(object)))
    }

    pub fn activity_topic(&self, object: impl Hash) -> Topic {
        Topic::new("activity", (self.id, fingerprint(object)))
    }

    fn entry(&self, object: impl Hash) -> Entry {
        self.state.lock().entries.get(&fingerprint(object)).copied().unwrap_or_default()
    }

    pub fn activity(&self, object: impl Hash) -> u64 {
        self.entry(object).activity
    }

    /// The index of the object's last real change, or 0 if that is not known.
    pub fn version(&self, object: impl Hash) -> u64 {
        Some(self.entry(object).version).filter(|version| *version != UNKNOWN_VERSION).unwrap_or(0)
    }

    /// Whether the feed works and has this very version, so that any change from it will be announced.
    pub fn has(&self, object: impl Hash, version: u64) -> bool {
        self.entry(object).version == version && matches!(*self.health.borrow(), Some(Ok(())))
    }

    /// Whether the feed works and has heard of nothing newer than `seen`.
    pub fn confirms(&self, object: impl Hash, seen: Seen) -> bool {
        let state = self.state.lock();
        let entry = state.entries.get(&fingerprint(object)).copied().unwrap_or_default();
        let heard_through = entry.streamed.map_or(state.list_index, |(index, _)| index);
        // Indexes go backwards when a snapshot is restored, so a list begun later counts as newer.
        let lags = heard_through < seen.version && state.list_started < seen.at;
        (entry.version == seen.version || lags)
            && seen.activity.is_none_or(|activity| activity == entry.activity)
            && matches!(*self.health.borrow(), Some(Ok(())))
    }

    /// Notes that a reconcile read or wrote this version, where 0 is none. Without that, a new object that is deleted
    /// before the next list would never be announced.
    pub fn expect(&self, object: impl Hash, version: u64) {
        let (object, mut state) = (fingerprint(object), self.state.lock());
        if version == 0 || state.entries.get(&object).is_some_and(|entry| entry.version != 0) {
            state.expected.remove(&object);
        } else if state.expected.get(&object).is_none_or(|known| known.version != version) {
            let is_missed = state.list_index >= version;
            state.expected.insert(object, Expected { version, at: Instant::now(), is_missed });
            if is_missed {
                self.announce_missed(object);
            }
        }
    }

    /// How the list is doing. Waits for the first attempt.
    pub async fn health(&self) -> nomad::Result<()> {
        let mut health = self.health.subscribe();
        health.wait_for(Option::is_some).await.ok().and_then(|health| health.clone()).unwrap_or(Ok(()))
    }

    /// Returns whether the list went from working to failing, or back, or fails for a new cause.
    pub(super) fn set_health(&self, new: nomad::Result<()>) -> bool {
        let class = |health: &nomad::Result<()>| health.as_ref().err().map(nomad::Error::is_outage);
        let new_class = class(&new);
        self.health.send_replace(Some(new)).is_some_and(|old| class(&old) != new_class)
    }

    /// `started` is when the request was sent.
    pub(super) fn apply_list(&self, listings: impl Iterator<Item = Listing>, index: u64, started: Instant) {
        let mut state = self.state.lock();
        let mut old = std::mem::take(&mut state.entries);
        let is_ahead = |entry: &Entry| entry.streamed.is_some_and(|(streamed, at)| streamed > index && at > started);
        state.entries.reserve(listings.size_hint().0);
        for Listing { object, version, activity } in listings {
            let before = old.remove(&object).unwrap_or_default();
            let mut after = before;
            if !is_ahead(&before) {
                (after.version, after.streamed) = (version, None);
            }
            let rewound = activity < before.listed_activity;
            after.activity = if rewound { activity } else { activity.max(before.activity) };
            after.listed_activity = activity;
            state.entries.insert(object, after);
            self.announce(object, before, after);
        }
        for (object, before) in old {
            if is_ahead(&before) {
                state.entries.insert(object, before);
            } else {
                self.announce(object, before, Entry::default());
            }
        }
        let State { entries, expected, .. } = &mut *state;
        expected.retain(|object, it| {
            let is_there = entries.get(object).is_some_and(|entry| entry.version != 0);
            let is_forgotten = it.is_missed && it.at.elapsed() > REMEMBER_MISSED;
            if !is_there && !it.is_missed && (index >= it.version || started > it.at) {
                it.is_missed = true;
                self.announce_missed(*object);
            }
            !is_there && !is_forgotten
        });
        (state.list_index, state.list_started) = (index, started);
    }

    /// Without a `version` the event is about the object's state.
    pub(super) fn apply_event(&self, object: u64, index: u64, version: Option<u64>) {
        let mut state = self.state.lock();
        let list_index = state.list_index;
        let entry = state.entries.entry(object).or_default();
        let before = *entry;
        // A new stream replays old events.
        if let Some(version) = version.filter(|_| index > entry.streamed.map_or(list_index, |(index, _)| index)) {
            (entry.version, entry.streamed) = (version, Some((index, Instant::now())));
        }
        entry.activity = entry.activity.max(index);
        self.announce(object, before, *entry);
    }

    /// Puts whoever follows the object's state ahead of the resources that have only progress to report.
    pub(super) fn hasten(&self, object: impl Hash) {
        self.hub.publish(self.activity_topic(object), Priority::Drift);
    }

    /// The version of the whole list has not moved either, so its followers are woken too.
    fn announce_missed(&self, object: u64) {
        self.hub.publish(Topic::new("version", (self.id, object)), Priority::Drift);
        self.hub.publish(self.version_topic(WHOLE_LIST), Priority::Drift);
    }

    fn announce(&self, object: u64, before: Entry, after: Entry) {
        if before.version != after.version || (after.version == UNKNOWN_VERSION && before.streamed != after.streamed) {
            self.hub.publish(Topic::new("version", (self.id, object)), Priority::Drift);
        }
        if before.activity != after.activity {
            self.hub.publish(Topic::new("activity", (self.id, object)), Priority::Health);
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;
    use crate::workqueue::{Key, Queue, Watch};

    fn mirror() -> Arc<Mirror> {
        let mirror = Mirror::new(Hub::new(Queue::new(1)));
        mirror.set_health(Ok(()));
        mirror
    }

    fn list(mirror: &Mirror, version: Option<u64>, index: u64, started: Instant) {
        let listing = version.map(|version| Listing { object: fingerprint("a"), version, activity: version });
        mirror.apply_list(listing.into_iter(), index, started);
    }

    fn seen(version: u64) -> Seen {
        Seen { version, activity: None, at: Instant::now() + Duration::from_secs(1) }
    }

    #[test]
    fn our_own_write_is_confirmed_before_and_after_the_feed_hears_of_it() {
        let (mirror, start) = (mirror(), Instant::now());
        list(&mirror, None, 5, start);
        assert!(mirror.confirms("a", seen(10)));
        mirror.apply_event(fingerprint("a"), 10, Some(10));
        assert!(mirror.confirms("a", seen(10)));
        list(&mirror, None, 9, start);
        assert!(mirror.confirms("a", seen(10)));
    }

    #[test]
    fn a_list_that_is_behind_the_stream_does_not_hide_a_change() {
        let (mirror, start) = (mirror(), Instant::now());
        mirror.apply_event(fingerprint("a"), 12, Some(12));
        list(&mirror, Some(10), 11, start);
        assert!(!mirror.confirms("a", seen(10)));
    }

    #[test]
    fn a_purge_a_restore_and_a_broken_feed_confirm_nothing() {
        let (mirror, start) = (mirror(), Instant::now());
        list(&mirror, None, 11, start);
        assert!(!mirror.confirms("a", seen(10)));
        list(&mirror, Some(4), 4, start + Duration::from_secs(9));
        assert!(!mirror.confirms("a", seen(10)));
        assert!(mirror.confirms("a", seen(4)));
        mirror.set_health(Err(nomad::Error::Denied(String::new())));
        assert!(!mirror.confirms("a", seen(4)));
    }

    #[test]
    fn activity_counts_only_for_a_pass_that_depends_on_it() {
        let mirror = mirror();
        list(&mirror, Some(10), 10, Instant::now());
        let following = Seen { activity: Some(mirror.activity("a")), ..seen(10) };
        assert!(mirror.confirms("a", following));
        mirror.apply_event(fingerprint("a"), 11, None);
        assert!(!mirror.confirms("a", following));
        assert!(mirror.confirms("a", seen(10)));
    }

    #[tokio::test]
    async fn an_expected_object_that_a_list_should_have_and_lacks_is_announced_once() {
        // The list's index, whether it began after the read, whether it is applied first, and the wakes.
        for (index, began_later, is_first, wakes) in [
            (9, false, false, false),
            (9, false, true, false),
            (11, false, false, true),
            (11, false, true, true),
            // A snapshot was restored.
            (4, true, false, true),
        ] {
            let (mirror, key) = (mirror(), Key::new("NomadJob", "apps", "a"));
            mirror.hub.queue.place(&key, 0);
            let watch = Watch::new(mirror.hub.clone(), key.clone());
            watch.on(mirror.version_topic("a"));
            let started = Instant::now() + Duration::from_secs(began_later.into());
            let is_woken = || {
                if is_first {
                    list(&mirror, None, index, started);
                }
                mirror.expect("a", 10);
                if !is_first {
                    list(&mirror, None, index, started);
                }
                mirror.hub.queue.next().now_or_never().is_some()
            };
            assert_eq!(is_woken(), wakes, "{index} {began_later} {is_first}");
            if wakes {
                mirror.hub.queue.finish(&key, None);
                assert!(!is_woken());
            }
        }
    }

    #[tokio::test]
    async fn a_hastened_object_goes_ahead_of_earlier_activity() {
        let mirror = mirror();
        let keys = ["a", "b"].map(|name| {
            let key = Key::new("NomadJob", "apps", name);
            mirror.hub.queue.place(&key, 0);
            Watch::new(mirror.hub.clone(), key.clone()).on(mirror.activity_topic(name));
            mirror.apply_event(fingerprint(name), 11, None);
            key
        });
        mirror.hasten("b");
        assert_eq!(mirror.hub.queue.next().await, keys[1]);
    }
}
