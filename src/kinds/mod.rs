//! The kinds. Each is a folder here and a line in [`all`], from which the watches and CRDs follow.

mod cluster;
pub mod commands;
mod connection;
mod crd;
pub mod job;
mod keyring;
mod node_meta;
pub mod objects;
pub mod preview;
mod scheduler;

pub use crd::definition;

use crate::controller::Registration;

pub fn all() -> Vec<Registration> {
    vec![
        Registration::of::<connection::ConnectionKind>(),
        Registration::of::<job::JobKind>(),
        Registration::of::<node_meta::NodeMetaKind>(),
        Registration::of::<scheduler::SchedulerKind>(),
        Registration::of::<keyring::KeyringKind>(),
        Registration::of::<cluster::ClusterKind>(),
        Registration::of::<objects::Adapter<objects::Namespaces>>(),
        Registration::of::<objects::Adapter<objects::NodePools>>(),
        Registration::of::<objects::Adapter<objects::Variables>>(),
        Registration::of::<objects::Adapter<objects::Policies>>(),
    ]
}

/// Property tests draw the same cases on every run.
#[cfg(test)]
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
