//! The two promises of a release: what was written against it keeps working, and what it stored opens
//! whole. `make test-upgrade` builds the first release and names it in `RELEASE_DIR`.

mod hand_over;
mod names;

use std::path::PathBuf;

/// A file of the first release. `nomad-operator` is its program.
fn released(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("RELEASE_DIR").expect("RELEASE_DIR, which `make test-upgrade` sets")).join(path)
}
