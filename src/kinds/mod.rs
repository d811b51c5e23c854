//! The kinds. Each is a folder here and a line in [`all`], from which the watches and CRDs follow.

pub mod acl_policy;
mod cluster;
mod connection;
mod crd;
pub mod job;
mod keyring;
pub mod namespace;
pub mod node_meta;
pub mod node_pool;
pub mod scheduler;
pub mod variable;

pub use crd::definition;

use crate::controller::Registration;
use crate::managed::object::Adapter;

pub fn all() -> Vec<Registration> {
    vec![
        Registration::of::<connection::ConnectionKind>(),
        Registration::of::<job::JobKind>(),
        Registration::of::<node_meta::NodeMetaKind>(),
        Registration::of::<scheduler::SchedulerKind>(),
        Registration::of::<keyring::KeyringKind>(),
        Registration::of::<cluster::ClusterKind>(),
        Registration::of::<Adapter<namespace::Namespaces>>(),
        Registration::of::<Adapter<node_pool::NodePools>>(),
        Registration::of::<Adapter<variable::Variables>>(),
        Registration::of::<Adapter<acl_policy::Policies>>(),
    ]
}
