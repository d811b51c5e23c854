//! A few managed jobs, in a Nomad that is busy with the runs of a parameterized job that is not ours.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::rig::{Case, Servers, at_rest, create, each, jobspec, ready, wait};

const EVERY: Duration = Duration::from_millis(200);
const PARENT: &str = r#"job "work" {
  type = "batch"
  parameterized {}
  group "work" {
    task "work" {
      driver = "raw_exec"
      config {
        command = "/bin/true"
      }
    }
  }
}"#;

pub fn measure(managed: usize, dispatched: usize) {
    let case = Case(format!("{managed} jobs beside {dispatched} dispatched ones, and five more each second"));
    let servers = Servers::start();
    let Servers { kube, nomad } = &servers;
    nomad.post("jobs", json!({"Job": nomad.post("jobs/parse", json!({"JobHCL": PARENT}))}));
    let dispatch = || drop(nomad.post("job/work/dispatch", json!({})));
    each(dispatched, |_| dispatch());
    wait("the scheduler", || {
        // A count goes through every evaluation, which takes the scheduler's processor time.
        std::thread::sleep(Duration::from_secs(5));
        nomad.get("evaluations/count?filter=Status%3D%3Dpending")["Count"] == 0
    });
    each(managed, |index| {
        create(kube, "NomadJob", &format!("j{index}"), json!({"jobspec": jobspec(index, 1000, "1")}))
    });

    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let mut due = Instant::now();
            while !is_over.load(Relaxed) {
                dispatch();
                due += EVERY;
                std::thread::sleep(due.saturating_duration_since(Instant::now()));
            }
        });
        let measured = scope.spawn(|| {
            let started = Instant::now();
            let operator = servers.operator();
            wait("every job to be Ready", || ready(&operator) == managed);
            case.row("Start to all Ready", format!("{:.1?}", started.elapsed()));
            case.row("At rest for 60 s", at_rest(kube, &operator));
            case.row("Peak memory", format!("{:.0} MiB", operator.peak_memory_mib()));
        });
        let measured = measured.join();
        is_over.store(true, Relaxed);
        measured.expect("the measurement");
    });
}
