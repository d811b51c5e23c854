//! From the operator's start until every job is Ready.

use std::time::{Duration, Instant};

use reqwest::Method;
use serde_json::json;

use crate::floor;
use crate::rig::{Case, Servers, create, each, jobspec, kube_writes, median, ready, wait};
use crate::stack::kube::collection;
use crate::stack::operator::Operator;
use crate::stack::sandbox::output;

const UNRELATED_SECRETS: usize = 5000;

/// What the last run leaves.
pub struct Started {
    pub operator: Operator,
    pub servers: Servers,
    pub floor: Duration,
}

/// Fresh ones, so that the floor and the operator start alike.
fn servers() -> Servers {
    let servers = Servers::start();
    each(UNRELATED_SECRETS, |index| {
        let secret = json!({"metadata": {"name": format!("s{index}")}, "stringData": {"key": "x".repeat(1000)}});
        servers.kube.call(Method::POST, &collection("Secret", "default"), Some(&secret)).expect("a Secret");
    });
    servers
}

pub fn measure(case: &Case, count: usize, bytes: usize, runs: usize) -> Started {
    let spec = |index| json!({"jobspec": jobspec(index, bytes, "1")});
    let mut ratios = Vec::new();
    loop {
        let is_last = ratios.len() + 1 == runs;
        let floor = {
            let servers = servers();
            floor::create(&servers.kube, count, spec);
            let cpu = servers.cpu();
            let floor = floor::four_calls(&servers, count, |index| json!({"JobHCL": jobspec(index, bytes, "1")}));
            case.row("The floor", format!("{floor:.1?}; {}", servers.cpu_since(cpu)));
            if is_last {
                let cli = floor::cli_loop(count, |index| {
                    let file = servers.nomad.sandbox.write("job.hcl", jobspec(count + index, bytes, "1"));
                    output(servers.nomad.cli().args(["job", "run", "-detach"]).arg(file));
                });
                case.against("A loop of `nomad job run -detach`", cli, floor);
            }
            floor
        };

        let servers = servers();
        each(count, |index| create(&servers.kube, "NomadJob", &format!("j{index}"), spec(index)));
        let (writes, cpu, started) = (kube_writes(&servers.kube), servers.cpu(), Instant::now());
        let operator = servers.operator();
        wait("every job to be Ready", || ready(&operator) == count);
        let elapsed = started.elapsed();
        case.row("The operator", format!("{elapsed:.1?}; {}", servers.spent(cpu, &operator, 0.0)));
        ratios.push(elapsed.div_duration_f64(floor));
        if is_last {
            let each = |total: f64| total / count as f64;
            let calls = format!(
                "{:.2} Kubernetes writes, {:.2} Nomad calls, {:.2} reconciles; {} lists in all",
                each(kube_writes(&servers.kube) - writes),
                each(operator.metric("nomad_requests_total", &[])),
                each(operator.metric("reconciles_total", &[])),
                operator.metric("nomad_requests_total", &[".list\""]),
            );
            case.row("For each job by then", calls);
            case.row("Start to all Ready, against the floor", median(ratios));
            return Started { operator, servers, floor };
        }
    }
}
