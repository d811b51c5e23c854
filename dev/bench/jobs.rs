//! Many NomadJobs.

use std::time::{Duration, Instant};

use reqwest::Method;
use serde_json::json;

use crate::floor;
use crate::rig::{at_rest, cpu_seconds, create, each, kube_writes, nomad_writes, ready, wait};

use crate::stack::items;
use crate::stack::kube::{Kube, collection};
use crate::stack::nomad::{Nomad, Options};
use crate::stack::operator::Operator;

const UNRELATED_SECRETS: usize = 5000;
const DRIFTS: usize = 200;

pub struct Servers {
    pub kube: Kube,
    pub nomad: Nomad,
}

/// A service with a count of 0, padded to `bytes` with a template.
pub fn jobspec(index: usize, bytes: usize, release: u32) -> String {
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

/// Fresh servers that hold the resources, so that the floor and the operator start alike.
fn servers(count: usize, bytes: usize) -> Servers {
    let kube = Kube::start();
    kube.install_crds();
    each(UNRELATED_SECRETS, |index| {
        let secret = json!({"metadata": {"name": format!("s{index}")}, "stringData": {"key": "x".repeat(1000)}});
        kube.call(Method::POST, &collection("Secret", "default"), Some(&secret)).expect("a Secret");
    });
    each(count, |index| create(&kube, "NomadJob", &format!("j{index}"), json!({"jobspec": jobspec(index, bytes, 1)})));
    Servers { kube, nomad: Nomad::start(Options { client: false, ..Options::default() }) }
}

pub fn measure(count: usize, bytes: usize) {
    let row =
        |measure: &str, result: String| println!("| {count} jobs of {} kB | {measure} | {result} |", bytes / 1000);
    let (floor, cli) = {
        let servers = servers(count, bytes);
        (floor::four_calls(&servers, count, bytes), floor::cli_loop(&servers, count, bytes))
    };
    let against_floor = |time: Duration| {
        format!("{:.1} s, {:.2} times the floor", time.as_secs_f64(), time.as_secs_f64() / floor.as_secs_f64())
    };
    row("The floor", format!("{:.1} s", floor.as_secs_f64()));
    row("A loop of `nomad job run -detach`", against_floor(cli));

    let Servers { kube, nomad } = servers(count, bytes);
    let started = Instant::now();
    let mut operator = Operator::start(&kube.kubeconfig, |command| _ = command.env("NOMAD_ADDR", &nomad.url));
    wait("every job to be Ready", || ready(&operator) == count);
    row(
        "Start to all Ready",
        format!("{}; {:.1} s of the operator's CPU", against_floor(started.elapsed()), cpu_seconds(&operator)),
    );
    let events = items(&kube.get(&collection("Event", "default"))["items"]).len();
    row("Events recorded by then", events.to_string());
    row("At rest for 60 s", at_rest(&kube, &operator));

    let mut repairs: Vec<Duration> =
        (0..DRIFTS.min(count)).map(|round| time_repair(&nomad, round * count / DRIFTS.min(count))).collect();
    repairs.sort();
    let percentile = |percent: usize| repairs[(repairs.len() * percent).div_ceil(100) - 1].as_millis();
    row("Outside change to repaired", format!("median {} ms, 99th percentile {} ms", percentile(50), percentile(99)));
    let mut peak = operator.peak_memory_mib();

    let mut last = -1.0;
    wait("the last status write", || {
        std::thread::sleep(Duration::from_secs(1));
        std::mem::replace(&mut last, kube_writes(&kube)) == last
    });
    let started = Instant::now();
    operator.restart();
    wait("every job to be checked", || ready(&operator) == count);
    let elapsed = started.elapsed();
    row(
        "Restart with nothing changed",
        format!("{}; {} writes", against_floor(elapsed), kube_writes(&kube) - last + nomad_writes(&operator)),
    );
    peak = peak.max(operator.peak_memory_mib());

    // A restart gives the heaviest resync: every job is read from Nomad. The last in line is edited.
    operator.restart();
    let (victim, started) = (count - 1, Instant::now());
    let waiting = operator.metric("queue_depth", &[]);
    let edit = json!({"spec": {"jobspec": jobspec(victim, bytes, 2)}});
    kube.call(Method::PATCH, &format!("{}/j{victim}", collection("NomadJob", "default")), Some(&edit))
        .expect("the edit");
    wait("the edit", || nomad.get(&format!("job/j{victim}"))["TaskGroups"][0]["Tasks"][0]["Env"]["RELEASE"] == "2");
    row(
        "An edit during a resync",
        format!("in Nomad after {} ms, with {waiting} others waiting", started.elapsed().as_millis()),
    );
    row("Peak memory", format!("{:.0} MiB", peak.max(operator.peak_memory_mib())));
}

fn time_repair(nomad: &Nomad, index: usize) -> Duration {
    let id = format!("j{index}");
    nomad.edit_job(&id, |job| job["Priority"] = json!(70));
    let changed = Instant::now();
    wait("the repair", || nomad.get(&format!("job/{id}"))["Priority"] == 50);
    changed.elapsed()
}
