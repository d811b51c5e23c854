//! From a `connectionRef` to an authorised Nomad client, with its change feeds and its claims.

mod checks;
pub mod claim;
mod client;
mod default;
mod feed;
mod grants;
mod mirror;
mod registry;
mod settings;
mod standalone;

pub use checks::{Checks, Probe};
pub use client::Connection;
pub use default::DefaultConnection;
pub use feed::WHOLE_LIST;
pub use grants::Access;
pub use mirror::Seen;
pub use registry::{Purpose, Registry};
pub use standalone::Standalone;

use crate::api::outcome::{Outcome, Reason};
use crate::nomad;

impl From<nomad::Error> for Outcome {
    /// `Rejected` may quote the request, so a caller who sent a secret must redact it first.
    fn from(error: nomad::Error) -> Self {
        match error {
            nomad::Error::Unreachable(cause) | nomad::Error::Unanswered(cause) => {
                Reason::NomadUnavailable.because(format!("Nomad is unavailable: {cause}")).with_backoff()
            }
            nomad::Error::Denied(_) => Reason::PermissionDenied
                .because(format!("{error}. Check that the connection's token is valid and that its policy has this"))
                .with_backoff(),
            nomad::Error::RegistrationDisabled => Reason::PermissionDenied
                .because(format!("{error}. Turn that off, or use a management token"))
                .with_backoff(),
            nomad::Error::Rejected(cause) | nomad::Error::Failed(cause) => {
                Reason::InvalidSpec.because(format!("Nomad refused it: {cause}")).with_backoff()
            }
            nomad::Error::NotFound | nomad::Error::Raced => Outcome::raced("The object in Nomad"),
        }
    }
}
