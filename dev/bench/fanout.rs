//! One edit to a ConfigMap that many jobs take a variable from.

use std::collections::HashSet;
use std::time::Instant;

use reqwest::Method;
use serde_json::json;

use crate::floor;
use crate::rig::{Case, Servers, at_rest_soon, cpu_seconds, create, each, jobspec, median, ready, wait, watch_jobs};
use crate::stack::kube::collection;

pub fn measure(count: usize, runs: usize) {
    let case = Case(format!("A ConfigMap that feeds {count} jobs"));
    let hcl = |index| format!("variable \"release\" {{}}\n{}", jobspec(index, 1000, "${var.release}"));
    let spec = |index| json!({"jobspec": hcl(index), "variablesFrom": [{"configMapRef": {"name": "release"}}]});
    let data = |release: u32| json!({"release": release.to_string()});
    let parse = |index, release| json!({"JobHCL": hcl(index), "Variables": data(release).to_string()});

    let bare = Servers::start();
    floor::create(&bare.kube, count, spec);
    floor::four_calls(&bare, count, |index| parse(index, 0));

    let (servers, maps) = (Servers::start(), collection("ConfigMap", "default"));
    let map = json!({"metadata": {"name": "release"}, "data": data(0)});
    servers.kube.call(Method::POST, &maps, Some(&map)).expect("a ConfigMap");
    each(count, |index| create(&servers.kube, "NomadJob", &format!("j{index}"), spec(index)));
    let operator = servers.operator();
    wait("every job to be Ready", || ready(&operator) == count);

    let edit = |release: u32| {
        at_rest_soon(&servers.kube);
        let cpu = bare.cpu();
        let floor = each(count, |index| floor::three_calls(&bare, index, parse(index, release), release + 1));
        case.row("The floor", format!("{floor:.1?}; {}", bare.cpu_since(cpu)));

        let (changes, mut done) = (watch_jobs(&servers.kube), HashSet::new());
        let (cpu, own, started) = (servers.cpu(), cpu_seconds(operator.process.id()), Instant::now());
        let edit = json!({"data": data(release)});
        servers.kube.call(Method::PATCH, &format!("{maps}/release"), Some(&edit)).expect("the edit");
        while done.len() < count {
            let change = changes.next();
            done.extend((change.version == u64::from(release) && change.reason == "Healthy").then_some(change.name));
        }
        let elapsed = started.elapsed();
        case.row("The operator", format!("{elapsed:.1?}; {}", servers.spent(cpu, &operator, own)));
        elapsed.div_duration_f64(floor)
    };
    case.row("The edit to all Ready, against the floor", median((1..).take(runs).map(edit).collect()));
}
