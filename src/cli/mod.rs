//! The command line, one file for each command.

mod crds;
mod debug;
mod destination;
mod import;
mod layout;
mod output;
mod plan;
mod plugin;
mod reference;
mod run;
mod snapshot;
mod target;
mod upgrade;
mod wrap;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

use crate::nomad::keyring::GossipKey;

/// Keeps HashiCorp Nomad in the state that Git describes.
#[derive(Parser)]
#[command(name = "nomad-operator", version)]
enum Command {
    #[command(flatten)]
    Plugin(plugin::Command),
    /// Run the controller
    Run(Box<run::Args>),
    /// Print the CustomResourceDefinitions
    Crds(crds::Args),
    /// Print manifests for what a live Nomad already has
    Import(import::Args),
    /// Print manifests for jobspec files
    Wrap(wrap::Args),
    /// Show what applying manifests would change; exits 0 for nothing, 1 for changes, 2 for an error
    Plan(plan::Args),
    /// Write a redacted support bundle about the operator and Nomad
    Debug(debug::Args),
    /// Upgrade a Nomad that runs on machines of its own, one checked member at a time
    Upgrade(Box<upgrade::Args>),
    /// Save a verified Raft snapshot, list those in a bucket, or restore one
    #[command(subcommand, after_help = "Example:\n  nomad-operator snapshot save backup.snap")]
    Snapshot(snapshot::Command),
    /// Print a new gossip key
    #[command(
        after_help = "Example:\n  nomad-operator keygen | kubectl create secret generic gossip --from-file=key=/dev/stdin"
    )]
    Keygen,
    /// Print a script that completes these commands in a shell
    #[command(after_help = "Example:\n  source <(nomad-operator completions bash)")]
    Completions { shell: clap_complete::Shell },
}

pub fn main() -> ExitCode {
    let args = plugin::with_command_first(std::env::args_os().collect());
    let matches = Command::command().bin_name(plugin::program()).get_matches_from(args);
    let result = match Command::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()) {
        Command::Plugin(command) => {
            return block_on(plugin::main(command)).unwrap_or_else(|error| fail(&printable(error), 1));
        }
        Command::Plan(args) => return block_on(plan::main(args)).unwrap_or_else(|error| fail(&error, plan::ERROR)),
        Command::Import(args) => block_on(import::main(args)),
        Command::Wrap(args) => wrap::main(&args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "nomad-operator", &mut script);
            // For bash, clap_complete takes the dash in the program's name for the start of a subcommand.
            output::print(&String::from_utf8_lossy(&script).replace("nomad__subcmd__operator", "nomad__operator"))
        }
        Command::Run(args) => run::main(*args),
        Command::Crds(args) => crds::main(&args),
        Command::Debug(args) => block_on(debug::main(args)),
        Command::Snapshot(command) => block_on(snapshot::main(command)),
        Command::Upgrade(args) => block_on(upgrade::main(&args)).map_err(printable),
        Command::Keygen => output::print(&format!("{}\n", GossipKey::generate().expose())),
    };
    result.map_or_else(|error| fail(&error, 1), |()| ExitCode::SUCCESS)
}

/// For an error that quotes names which others chose.
fn printable(error: anyhow::Error) -> anyhow::Error {
    anyhow::anyhow!(crate::text::printable(&format!("{error:#}")))
}

fn fail(error: &anyhow::Error, code: u8) -> ExitCode {
    eprintln!("error: {error:#}");
    code.into()
}

fn block_on<T>(command: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    // Each thread gets a heap of its own from malloc, and the servers are the limit long before four are busy.
    let threads = std::thread::available_parallelism().map_or(1, |cores| cores.get().min(4));
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build()?;
    let result = runtime.block_on(command);
    // A DNS look-up that hangs must not hold up the exit.
    runtime.shutdown_background();
    result
}
