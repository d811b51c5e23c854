//! From a `connectionRef` to an authorised Nomad client, with its change feeds and its claims.

mod checks;
pub mod claim;
mod client;
mod default;
mod feeder;
mod feeds;
mod grants;
mod login;
mod mirror;
mod pace;
mod parts;
mod registry;
mod settings;
mod standalone;

pub use checks::{Checks, Probe};
pub use client::Connection;
pub use default::{DefaultConnection, FileLogin};
pub use feeder::{WHOLE_LIST, nodes_version};
pub use feeds::Feeds;
pub use grants::Access;
pub use mirror::Seen;
pub use parts::is_part;
pub use registry::{Connected, Purpose, Registry};
pub use standalone::Standalone;
