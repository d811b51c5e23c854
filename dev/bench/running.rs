//! Services whose tasks really run, each with one allocation and one check.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::Command;
use std::thread::JoinHandle;
use std::time::{Duration, SystemTime};

use reqwest::Method;
use serde_json::{Value, json};

use crate::rig::{Case, Servers, at_rest, create, each, percentiles, wait, watch_jobs};
use crate::stack::items;
use crate::stack::nomad::Nomad;
use crate::stack::sandbox::{output, signal};

/// By job.
type Times = HashMap<String, SystemTime>;

/// The check asks `port`, because a listener in each task would be most of the load.
fn jobspec(index: usize, port: u16, folder: &str) -> String {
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

/// When Nomad's event stream first shows each job's deployment or allocation in a state. Nomad keeps no such times.
fn watch(nomad: &Nomad, topic: &'static str, count: usize, holds: fn(&Value) -> bool) -> JoinHandle<Times> {
    let request = nomad.http.get(format!("{}/v1/event/stream?topic={topic}", nomad.url));
    let mut lines = BufReader::new(request.timeout(Duration::from_secs(900)).send().expect("a stream")).lines();
    std::thread::spawn(move || {
        let mut times = Times::new();
        while times.len() < count {
            let line = lines.next().expect("endless").expect("a line");
            let (at, frame) = (SystemTime::now(), serde_json::from_str::<Value>(&line).expect("JSON"));
            for object in items(&frame["Events"]).iter().map(|event| &event["Payload"][topic]).filter(|it| holds(it)) {
                times.entry(object["JobID"].as_str().expect("an ID").to_owned()).or_insert(at);
            }
        }
        times
    })
}

/// The operator has a stream of its own, which may be served first.
fn delays(told: JoinHandle<Times>, shown: &Times) -> String {
    let told = told.join().expect("an event for every job").into_iter();
    percentiles(told.map(|(name, at)| shown[&name].duration_since(at).unwrap_or_default()).collect())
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
    // The checks leave their connections open, and on Nomad's own port those would use up the operator's share.
    let listener = TcpListener::bind("127.0.0.1:0").expect("a port");
    let (port, folder) = (listener.local_addr().expect("its address").port(), nomad.sandbox.dir.display().to_string());
    std::thread::spawn(move || listener.incoming().for_each(drop));
    let (operator, changes) = (servers.operator(), watch_jobs(kube));
    let verdicts = watch(nomad, "Deployment", count, |deployment| deployment["Status"] == "successful");
    let reports = watch(nomad, "Allocation", count, |allocation| {
        items(&allocation["TaskStates"]["server"]["Events"]).iter().any(|event| event["Type"] == "Terminated")
    });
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
    case.row("Nomad's verdict to Ready, all rolling out at once", delays(verdicts, &ready_at));
    case.row("At rest for 60 s", at_rest(kube, &operator));

    let mut degraded_at = Times::new();
    let deaths = (0..count).map(|index| {
        let name = format!("j{index}");
        let pid = std::fs::read_to_string(format!("{folder}/{name}.pid")).expect("the task's PID");
        let killed = SystemTime::now();
        signal(pid.trim().parse().expect("a PID"), "KILL");
        let mut changes = std::iter::repeat_with(|| changes.next());
        let degraded = changes.find(|change| change.name == name && change.reason == "Degraded").expect("endless");
        degraded_at.insert(name, degraded.at);
        degraded.at.duration_since(killed).expect("Degraded after the death")
    });
    case.row("A task's death to Degraded", percentiles(deaths.collect()));
    case.row("Of that, from Nomad's event", delays(reports, &degraded_at));
    case.row("Peak memory", format!("{:.0} MiB", operator.peak_memory_mib()));
}
