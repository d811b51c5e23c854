//! Services whose tasks really run, each with one allocation and one check.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::process::Command;
use std::thread::JoinHandle;
use std::time::{Duration, SystemTime};

use reqwest::Method;
use serde_json::{Value, json};

use crate::rig::{Case, Servers, at_rest, create, each, percentiles, wait, watch_jobs};
use crate::stack::items;
use crate::stack::nomad::Nomad;
use crate::stack::sandbox::{output, signal};

/// The check asks `port`, because a listener in each task would be most of the load.
fn jobspec(index: usize, port: &str, folder: &str) -> String {
    format!(
        r#"job "j{index}" {{
  group "web" {{
    update {{
      min_healthy_time = "2s"
    }}
    service {{
      provider = "nomad"
      name     = "j{index}"
      address  = "127.0.0.1"
      port     = "{port}"
      check {{
        type     = "tcp"
        interval = "5s"
        timeout  = "2s"
      }}
    }}
    task "server" {{
      driver = "raw_exec"
      config {{
        command = "/bin/sh"
        args    = ["-c", "echo $$ >{folder}/j{index}.pid; exec sleep 3600"]
      }}
      logs {{
        disabled = true
      }}
      resources {{
        cpu    = 10
        memory = 16
      }}
    }}
  }}
}}
"#
    )
}

/// When Nomad's event stream tells that each job's deployment has succeeded. A deployment keeps no such time.
fn watch_verdicts(nomad: &Nomad, count: usize) -> JoinHandle<HashMap<String, SystemTime>> {
    let request = nomad.http.get(format!("{}/v1/event/stream?topic=Deployment", nomad.url));
    let mut lines = BufReader::new(request.timeout(Duration::from_secs(900)).send().expect("a stream")).lines();
    std::thread::spawn(move || {
        let mut verdicts = HashMap::new();
        while verdicts.len() < count {
            let line = lines.next().expect("endless").expect("a line");
            let (at, frame) = (SystemTime::now(), serde_json::from_str::<Value>(&line).expect("JSON"));
            for event in
                items(&frame["Events"]).iter().filter(|it| it["Payload"]["Deployment"]["Status"] == "successful")
            {
                verdicts
                    .entry(event["Payload"]["Deployment"]["JobID"].as_str().expect("an ID").to_owned())
                    .or_insert(at);
            }
        }
        verdicts
    })
}

pub fn measure(count: usize) {
    let case = Case(format!("{count} running allocations with checks"));
    let mut servers = Servers::start();
    servers.nomad.add_client("client", "gc_max_allocs = 10000");
    // Each task's executor would otherwise read the whole process table every second.
    servers.nomad.configure("client", "telemetry {\n collection_interval = \"1h\"\n}", &[]);
    servers.nomad.restart("client");
    let url = servers.nomad.agent("client").url.clone();
    wait("the client", || servers.nomad.call_at(&url, Method::GET, "agent/health", None).is_ok());
    // The client stands for other machines, so its tasks' starts must not take the servers' two cores.
    output(Command::new("renice").args(["-n", "19", "-g", &servers.nomad.agent("client").process.id().to_string()]));
    let Servers { kube, nomad } = &servers;
    let (port, folder) = (nomad.url.rsplit(':').next().expect("a port"), nomad.sandbox.dir.display().to_string());
    let (operator, changes, verdicts) = (servers.operator(), watch_jobs(kube), watch_verdicts(nomad, count));
    each(count, |index| {
        create(kube, "NomadJob", &format!("j{index}"), json!({"jobspec": jobspec(index, port, &folder)}))
    });

    let mut ready_at = HashMap::new();
    while ready_at.len() < count {
        let change = changes.next();
        if change.reason == "Healthy" {
            ready_at.entry(change.name).or_insert(change.at);
        }
    }
    // The operator has a stream of its own, which may be served first.
    let verdicts = verdicts.join().expect("every verdict");
    let delays = verdicts.into_iter().map(|(name, at)| ready_at[&name].duration_since(at).unwrap_or_default());
    case.row("Nomad's verdict to Ready, all rolling out at once", percentiles(delays.collect()));
    case.row("At rest for 60 s", at_rest(kube, &operator));

    let deaths = (0..count).map(|index| {
        let name = format!("j{index}");
        let pid = std::fs::read_to_string(format!("{folder}/{name}.pid")).expect("the task's PID");
        let killed = SystemTime::now();
        signal(pid.trim().parse().expect("a PID"), "KILL");
        let mut changes = std::iter::repeat_with(|| changes.next());
        let degraded = changes.find(|change| change.name == name && change.reason == "Degraded").expect("endless");
        degraded.at.duration_since(killed).expect("Degraded after the death")
    });
    case.row("A task's death to Degraded", percentiles(deaths.collect()));
    case.row("Peak memory", format!("{:.0} MiB", operator.peak_memory_mib()));
}
