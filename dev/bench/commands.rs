//! The commands, beside the tools that their users would otherwise run.

use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::floor::cli_loop;
use crate::rig::{Case, each, jobspec, median};
use crate::stack::kube::Kube;
use crate::stack::nomad::{Nomad, Options};
use crate::stack::operator::program;
use crate::stack::sandbox::output;

fn timed(command: &mut Command) -> (Duration, String) {
    let started = Instant::now();
    let text = output(command);
    (started.elapsed(), text)
}

/// `import` and `plan`, of jobs that were registered as Nomad's CLI does it.
pub fn measure(count: usize, runs: usize) {
    let case = Case(format!("{count} jobs"));
    let nomad = Nomad::start(Options { client: false, ..Options::default() });
    each(count, |index| {
        let source = jobspec(index, 1000, "1");
        let job = nomad.post("jobs/parse", json!({"JobHCL": source}));
        nomad.post("jobs", json!({"Job": job, "Submission": {"Source": source, "Format": "hcl2"}}));
    });
    let (mut imports, mut plans) = (Vec::new(), Vec::new());
    for _ in 0..runs {
        let inspect = cli_loop(count, |index| drop(output(nomad.cli().args(["job", "inspect", &format!("j{index}")]))));
        let (import, manifests) = timed(nomad.tool(program()).args(["import", "--kind", "job"]));
        assert_eq!(manifests.matches("kind: NomadJob").count(), count);
        case.row("`import`, and a loop of `nomad job inspect`", format!("{import:.1?}, {inspect:.1?}"));
        imports.push(import.div_duration_f64(inspect));

        let theirs = cli_loop(count, |index| {
            output(nomad.cli().args(["job", "plan"]).arg(nomad.sandbox.write("job.hcl", jobspec(index, 1000, "1"))));
        });
        // It exits 0 only if it has found every job unchanged.
        let (plan, _) =
            timed(nomad.tool(program()).args(["plan", "-f"]).arg(nomad.sandbox.write("all.yaml", manifests)));
        case.row("`plan`, and a loop of `nomad job plan`", format!("{plan:.1?}, {theirs:.1?}"));
        plans.push(plan.div_duration_f64(theirs));
    }
    case.row("`import` against the loop", median(imports));
    case.row("`plan` against the loop", median(plans));
}

/// For `count` NomadJobs that are all well.
pub fn status(kube: &Kube, count: usize, runs: usize) -> String {
    // kubectl's first call fills its cache of the API's discovery.
    output(kube.kubectl().args(["get", "nomadjob", "j0"]));
    let run = |_| {
        let (theirs, table) = timed(kube.kubectl().args(["get", "nomadjobs"]));
        let (ours, summary) = timed(kube.tool(&program().to_string_lossy()).arg("status"));
        assert!(table.lines().count() == count + 1 && summary.contains(&format!("{count} of {count} well")));
        ours.div_duration_f64(theirs)
    };
    median((0..runs).map(run).collect())
}
