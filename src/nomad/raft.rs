//! Raft's membership, and autopilot's view of it.

pub const HEALTH: &str = "operator/autopilot/health";
/// The status of a normal reply about a cluster that is not healthy.
pub(super) const UNHEALTHY: u16 = 429;
