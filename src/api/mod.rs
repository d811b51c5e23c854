//! Types that the kinds share: references, policies, conditions and annotation names.

mod common;
pub mod connection;
pub mod duration;
mod nodes;
mod outcome;
pub mod quantity;

pub use common::*;
pub use nodes::NodeTerms;
pub use outcome::*;

pub const GROUP: &str = "nomad-operator.dev";
pub const VERSION: &str = "v1alpha1";
pub const JOB_KIND: &str = "NomadJob";
pub const NAMESPACE_KIND: &str = "NomadNamespace";
pub const TOKEN_KIND: &str = "NomadACLToken";
pub const CLUSTER_KIND: &str = "NomadCluster";
pub const KEYRING_KIND: &str = "NomadGossipKeyring";
pub const SNAPSHOT_KIND: &str = "NomadSnapshotSchedule";
pub const FINALIZER: &str = "nomad-operator.dev/cleanup";

pub mod annotation {
    pub const REQUESTED_AT: &str = "reconcile.fluxcd.io/requestedAt";
    pub const RETRY: &str = "nomad-operator.dev/retry";
    pub const RESTART: &str = "nomad-operator.dev/restart";
    pub const PROMOTE: &str = "nomad-operator.dev/promote";
    pub const ALREADY_RAN: &str = "nomad-operator.dev/already-ran";
    pub const PAUSED_UNTIL: &str = "nomad-operator.dev/paused-until";
    /// Written by the operator: what a deletion has to clean up, and in which Nomad.
    pub const INVENTORY: &str = "nomad-operator.dev/holdings";
    /// Written by the operator before a clean-up, to see how far its watch has got.
    pub const SETTLED_AT: &str = "nomad-operator.dev/settled-at";
    /// Written by the operator on a token's Secret: the NomadACLToken that keeps it, and the token in it.
    pub const TOKEN_OWNER: &str = "nomad-operator.dev/token-owner";
    pub const ACCESSOR_ID: &str = "nomad-operator.dev/accessor-id";

    /// The annotations with which a user asks for something.
    pub const REQUESTS: [&str; 6] = [REQUESTED_AT, RETRY, RESTART, PROMOTE, ALREADY_RAN, PAUSED_UNTIL];
}
