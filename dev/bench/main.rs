//! `make bench`: the release build against real servers, beside the floor that the APIs themselves
//! set. `docs/reference/performance.md` has the method. Arguments choose parts: `1000 10000 large nodes`.

mod floor;
mod jobs;
mod nodes;
mod rig;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../stack/mod.rs"]
mod stack;

fn main() {
    let mut parts: Vec<String> = std::env::args().skip(1).collect();
    if parts.is_empty() {
        parts = ["1000", "10000", "large", "nodes"].map(str::to_owned).into();
    }
    println!("| Case | Measure | Result |\n|---|---|---|");
    for part in parts {
        match (&*part, part.parse()) {
            ("large", _) => jobs::measure(100, 500_000),
            ("nodes", _) => nodes::measure(5000),
            (_, Ok(count)) => jobs::measure(count, 1000),
            _ => panic!("{part:?} is not a number of jobs, `large` or `nodes`"),
        }
    }
}
