//! The command line, one file for each command.

mod crds;
mod debug;
mod output;
mod run;
mod snapshot;
mod target;

use std::process::ExitCode;

use clap::Parser;

use crate::nomad::keyring::GossipKey;

/// Keeps HashiCorp Nomad in the state that Git describes.
#[derive(Parser)]
#[command(name = "nomad-operator", version)]
enum Command {
    /// Run the controller
    Run(Box<run::Args>),
    /// Print the CustomResourceDefinitions
    Crds(crds::Args),
    /// Write a redacted support bundle about the operator and Nomad
    Debug(debug::Args),
    /// Save a verified Raft snapshot, or restore one
    #[command(subcommand, after_help = "Example:\n  nomad-operator snapshot save backup.snap")]
    Snapshot(snapshot::Command),
    /// Print a new gossip key
    #[command(
        after_help = "Example:\n  nomad-operator keygen | kubectl create secret generic gossip --from-file=key=/dev/stdin"
    )]
    Keygen,
}

pub fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Run(args) => run::main(*args),
        Command::Crds(args) => crds::main(&args),
        Command::Debug(args) => block_on(debug::main(args)),
        Command::Snapshot(command) => block_on(snapshot::main(command)),
        Command::Keygen => output::print(&format!("{}\n", GossipKey::generate().expose())),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn block_on<T>(command: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let runtime = tokio::runtime::Runtime::new()?;
    let result = runtime.block_on(command);
    // A DNS look-up that hangs must not hold up the exit.
    runtime.shutdown_background();
    result
}
