//! `make bench`: the release build against real servers, beside the floor that the APIs themselves
//! set. `docs/reference/performance.md` has the method. Arguments choose parts.

mod commands;
mod dispatched;
mod fanout;
mod floor;
mod jobs;
mod nodes;
mod rig;
mod running;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../stack/mod.rs"]
mod stack;
mod start;

const PARTS: [&str; 8] = ["1000", "10000", "large", "fanout", "dispatched", "running", "commands", "nodes"];

fn main() {
    let mut parts: Vec<String> = std::env::args().skip(1).collect();
    if parts.is_empty() {
        parts = PARTS.map(str::to_owned).into();
    }
    let runs = std::env::var("RUNS").map_or(3, |runs| runs.parse().ok().filter(|runs| *runs > 0).expect("RUNS"));
    println!("| Case | Measure | Result |\n|---|---|---|");
    for part in parts {
        match (&*part, part.parse()) {
            ("large", _) => jobs::measure(100, 500_000, 1),
            ("fanout", _) => fanout::measure(1000, runs),
            ("dispatched", _) => dispatched::measure(10, 50_000),
            ("running", _) => running::measure(200),
            ("commands", _) => commands::measure(1000, runs),
            ("nodes", _) => nodes::measure(5000),
            (_, Ok(count)) => jobs::measure(count, 1000, runs),
            _ => panic!("{part:?} is not a number of jobs, or one of {}", PARTS.join(", ")),
        }
    }
}
