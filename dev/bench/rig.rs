//! What the measurements share.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use reqwest::Method;
use serde_json::{Value, json};

use crate::stack::kube::{API, Kube, collection};
use crate::stack::operator::Operator;

/// The operator's default `--concurrency`.
const AT_ONCE: usize = 16;

pub fn each(count: usize, work: impl Fn(usize) + Sync) -> Duration {
    let (started, next) = (Instant::now(), AtomicUsize::new(0));
    std::thread::scope(|scope| {
        for _ in 0..AT_ONCE {
            scope.spawn(|| {
                std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|index| *index < count).for_each(&work)
            });
        }
    });
    started.elapsed()
}

pub fn create(kube: &Kube, kind: &str, name: &str, spec: Value) {
    let object = json!({"apiVersion": API, "kind": kind, "metadata": {"name": name}, "spec": spec});
    kube.call(Method::POST, &collection(kind, "default"), Some(&object)).expect("a new resource");
}

/// Waits, for as long as a benchmark may take, and gently enough not to skew it.
pub fn wait(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(900), "gave up waiting for {what}");
        std::thread::sleep((started.elapsed() / 200).clamp(Duration::from_millis(2), Duration::from_millis(100)));
    }
}

pub fn ready(operator: &Operator) -> usize {
    operator.metric("resources", &["condition=\"Ready\""]) as usize
}

pub fn cpu_seconds(operator: &Operator) -> f64 {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", operator.process.id())).expect("procfs");
    // utime and stime, which Linux reports in hundredths of a second.
    stat.split(' ').skip(13).take(2).filter_map(|ticks| ticks.parse::<f64>().ok()).sum::<f64>() / 100.0
}

/// Writes to the operator's kinds and events, as the API server counts them.
pub fn kube_writes(kube: &Kube) -> f64 {
    let metrics =
        kube.request(Method::GET, "/metrics").send().and_then(|reply| reply.text()).expect("the API server's metrics");
    let is_write = |line: &&str| {
        line.starts_with("apiserver_request_total{")
            && ["nomad-operator.dev", "events.k8s.io"].iter().any(|group| line.contains(&format!("group=\"{group}\"")))
            && !["GET", "LIST", "WATCH"].iter().any(|verb| line.contains(&format!("verb=\"{verb}\"")))
    };
    metrics.lines().filter(is_write).filter_map(|line| line.rsplit(' ').next()?.parse::<f64>().ok()).sum()
}

pub fn nomad_writes(operator: &Operator) -> f64 {
    let endpoints = [".write\"", ".delete\"", "job.register", "job.stop", "job.purge", "job.scale"];
    endpoints.iter().map(|endpoint| operator.metric("nomad_requests_total", &[endpoint])).sum::<f64>() + 0.0
}

/// Watches an idle operator for long enough to take in its feeds' waits, and describes it.
pub fn at_rest(kube: &Kube, operator: &Operator) -> String {
    const WINDOW: Duration = Duration::from_secs(60);
    // Lets the queued events and the feeds' last lists drain first.
    let mut last = -1.0;
    wait("the writes to end", || {
        std::thread::sleep(Duration::from_secs(12));
        std::mem::replace(&mut last, kube_writes(kube)) == last
    });
    let sample = || {
        [
            kube_writes(kube) + nomad_writes(operator),
            operator.metric("nomad_requests_total", &[]),
            cpu_seconds(operator),
        ]
    };
    let before = sample();
    std::thread::sleep(WINDOW);
    let after = sample();
    let [writes, calls, cpu] = [0, 1, 2].map(|index| after[index] - before[index]);
    format!("{writes} writes, {calls} Nomad calls, {:.2}% of a core", 100.0 * cpu / WINDOW.as_secs_f64())
}
