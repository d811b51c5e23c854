//! What the measurements share.

use std::io::{BufRead, BufReader};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc;
use std::time::{Duration, Instant, SystemTime};

use reqwest::Method;
use serde_json::{Value, json};

use crate::stack::kube::{API, Kube, collection};
use crate::stack::nomad::{Nomad, Options};
use crate::stack::operator::Operator;

/// The operator's default `--concurrency`.
const AT_ONCE: usize = 16;
const PATIENCE: Duration = Duration::from_secs(900);

/// Prints the rows of one case.
pub struct Case(pub String);

impl Case {
    pub fn row(&self, measure: &str, result: String) {
        println!("| {} | {measure} | {result} |", self.0);
    }

    pub fn against(&self, measure: &str, time: Duration, floor: Duration) {
        self.row(measure, format!("{time:.1?}, {:.2} times the floor", time.div_duration_f64(floor)));
    }
}

pub fn median(ratios: Vec<f64>) -> String {
    let mut sorted = ratios.clone();
    sorted.sort_by(f64::total_cmp);
    format!("{:.2}, the median of {ratios:.2?}", sorted[sorted.len() / 2])
}

pub fn percentiles(mut times: Vec<Duration>) -> String {
    times.sort();
    let percentile = |percent: usize| times[(times.len() * percent).div_ceil(100) - 1].as_millis();
    format!("median {} ms, 99th percentile {} ms, slowest {} ms", percentile(50), percentile(99), percentile(100))
}

pub struct Servers {
    pub kube: Kube,
    pub nomad: Nomad,
}

impl Servers {
    /// With every CRD, and a Nomad that has no client.
    pub fn start() -> Self {
        let kube = Kube::start();
        kube.install_crds();
        Self { kube, nomad: Nomad::start(Options { client: false, ..Options::default() }) }
    }

    pub fn operator(&self) -> Operator {
        Operator::start(&self.kube.kubeconfig, |command| _ = command.env("NOMAD_ADDR", &self.nomad.url))
    }

    pub fn cpu(&self) -> [f64; 3] {
        let [api_server, etcd] = self.kube.process_ids();
        [api_server, etcd, self.nomad.agents[0].process.id()].map(cpu_seconds)
    }

    pub fn cpu_since(&self, before: [f64; 3]) -> String {
        let after = self.cpu();
        let [api_server, etcd, nomad] = [0, 1, 2].map(|index| after[index] - before[index]);
        format!("processor seconds: kube-apiserver {api_server:.1}, etcd {etcd:.1}, Nomad {nomad:.1}")
    }

    /// The same with the operator's, of which it had used `own` before.
    pub fn spent(&self, before: [f64; 3], operator: &Operator, own: f64) -> String {
        format!("{}, the operator {:.1}", self.cpu_since(before), cpu_seconds(operator.process.id()) - own)
    }
}

/// A service with a count of 0, padded to `bytes` with a template.
pub fn jobspec(index: usize, bytes: usize, release: &str) -> String {
    let with = |padding: &str| {
        format!(
            r#"job "j{index}" {{
  group "web" {{
    count = 0
    network {{
      port "http" {{}}
    }}
    task "server" {{
      driver = "raw_exec"
      config {{
        command = "/bin/sleep"
        args    = ["3600"]
      }}
      env {{
        RELEASE = "{release}"
      }}
      resources {{
        cpu    = 100
        memory = 64
      }}
      template {{
        destination = "local/app.conf"
        data        = <<EOT
{padding}EOT
      }}
    }}
  }}
}}
"#
        )
    };
    const LINE: &str = "some_setting_name = some value for it\n";
    with(&LINE.repeat(bytes.saturating_sub(with("").len()) / LINE.len()))
}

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
        assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep((started.elapsed() / 50).clamp(Duration::from_millis(2), Duration::from_millis(100)));
    }
}

pub fn ready(operator: &Operator) -> usize {
    operator.metric("resources", &["condition=\"Ready\""]) as usize
}

pub fn cpu_seconds(pid: u32) -> f64 {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).expect("procfs");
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

/// Lets the queued events and the feeds' last lists drain.
pub fn at_rest_soon(kube: &Kube) {
    let mut last = kube_writes(kube);
    wait("the writes to end", || {
        std::thread::sleep(Duration::from_secs(12));
        std::mem::replace(&mut last, kube_writes(kube)) == last
    });
}

/// Watches an idle operator for long enough to take in its feeds' waits, and describes it.
pub fn at_rest(kube: &Kube, operator: &Operator) -> String {
    const WINDOW: Duration = Duration::from_secs(60);
    at_rest_soon(kube);
    let sample = || {
        [
            kube_writes(kube) + nomad_writes(operator),
            operator.metric("nomad_requests_total", &[]),
            cpu_seconds(operator.process.id()),
        ]
    };
    let before = sample();
    std::thread::sleep(WINDOW);
    let after = sample();
    let [writes, calls, cpu] = [0, 1, 2].map(|index| after[index] - before[index]);
    format!("{writes} writes, {calls} Nomad calls, {:.2}% of a core", 100.0 * cpu / WINDOW.as_secs_f64())
}

/// A write to a NomadJob, as a watch has delivered it.
pub struct Change {
    pub at: SystemTime,
    pub name: String,
    /// That of `Ready`.
    pub reason: String,
    pub version: u64,
}

pub struct Changes(mpsc::Receiver<Change>);

impl Changes {
    pub fn next(&self) -> Change {
        self.0.recv_timeout(PATIENCE).expect("another change")
    }
}

/// From now on.
pub fn watch_jobs(kube: &Kube) -> Changes {
    let jobs = collection("NomadJob", "default");
    let now = kube.get(&format!("{jobs}?limit=1"))["metadata"]["resourceVersion"].take();
    let path = format!("{jobs}?watch=true&resourceVersion={}", now.as_str().expect("a version"));
    let (stream, (sender, changes)) = (kube.request(Method::GET, &path).send().expect("a watch"), mpsc::channel());
    let change = |line: String| {
        let (at, event) = (SystemTime::now(), serde_json::from_str::<Value>(&line).expect("JSON"));
        let (object, text) = (&event["object"], |field: &Value| field.as_str().unwrap_or_default().to_owned());
        let (name, reason) = (text(&object["metadata"]["name"]), text(&object["status"]["conditions"][0]["reason"]));
        Change { at, name, reason, version: object["status"]["jobVersion"].as_u64().unwrap_or_default() }
    };
    std::thread::spawn(move || {
        BufReader::new(stream).lines().map_while(Result::ok).map(change).try_for_each(|change| sender.send(change))
    });
    Changes(changes)
}
