//! The kinds. Each is a folder here and a line in [`all`], from which the watches and CRDs follow.

mod connection;
mod crd;
mod job;
mod keyring;
mod node_meta;
mod nomad_cluster;
mod scheduler;

pub use crd::definition;

use crate::driver::Registration;

pub fn all() -> Vec<Registration> {
    vec![
        Registration::of::<connection::ConnectionKind>(),
        Registration::of::<job::JobKind>(),
        Registration::of::<node_meta::NodeMetaKind>(),
        Registration::of::<scheduler::SchedulerKind>(),
        Registration::of::<keyring::KeyringKind>(),
        Registration::of::<nomad_cluster::ClusterKind>(),
    ]
}

/// Property tests draw the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
