//! `nomad-operator debug`

mod bundle;
mod kubernetes;
mod nomad;
mod redact;
mod summary;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::bail;
use futures::FutureExt;
use k8s_openapi::jiff::Timestamp;

use self::bundle::Bundle;
use super::output::{Draft, print, progress};
use super::target::Target;
use crate::api::duration;
use crate::app::interruption;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  nomad-operator debug --duration 0 --output bundle.tar.gz")]
pub struct Args {
    /// The .tar.gz to write [default: nomad-debug-TIME.tar.gz]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,

    /// How long to keep sampling; 0 takes one sample. Ctrl-C ends it early and keeps what there is
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = duration_or_zero)]
    duration: Duration,

    /// The time between samples
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = duration::parse)]
    interval: Duration,

    /// Look closely at this server only; repeat it for several [default: all in the region]
    #[arg(long = "server", value_name = "NAME", value_delimiter = ',')]
    servers: Vec<String>,

    /// Look closely at this node, by name or start of its ID; repeat it for several [default: --max-nodes of them]
    #[arg(long = "node", value_name = "NAME", value_delimiter = ',')]
    nodes: Vec<String>,

    /// How many nodes to look at closely when none is named
    #[arg(long, value_name = "N", default_value_t = 10)]
    max_nodes: usize,

    /// Take the operator's resources from this Kubernetes namespace only; repeat it for several [default: all]
    #[arg(long = "namespace", short = 'n', value_name = "NAME", value_delimiter = ',', value_parser = super::run::namespace)]
    namespaces: Vec<String>,

    #[command(flatten)]
    target: Target,
}

fn duration_or_zero(text: &str) -> Result<Duration, String> {
    if matches!(text, "0" | "0s" | "0m" | "0h") { Ok(Duration::ZERO) } else { duration::parse(text) }
}

pub async fn main(args: Args) -> anyhow::Result<()> {
    let started = Timestamp::now();
    let default = || format!("nomad-debug-{}.tar.gz", started.strftime("%Y%m%dT%H%M%SZ")).into();
    let path = args.output.clone().unwrap_or_else(default);
    let interrupted = interruption()?.shared();
    let (draft, bundle, bar) = (Draft::new(&path)?, Bundle::new()?, progress("{msg} ({elapsed})"));
    bar.set_message("Collecting");

    let (resources, samples) =
        tokio::join!(kubernetes::collect(&bundle, &args.namespaces), nomad::collect(&bundle, &args, &bar, interrupted));
    drop(bar);
    let gaps = bundle.gaps();
    if bundle.is_empty() {
        bail!("neither Nomad nor Kubernetes gave anything:\n{}", summary::bullets(&gaps));
    }
    let findings = summary::findings(&samples, &resources);
    bundle.finish(&summary::page(started, &samples, &resources, &findings, &gaps), draft.file())?;
    draft.commit()?;
    eprint!("{}", summary::bullets(&findings));
    if !gaps.is_empty() {
        eprintln!("Some things could not be collected; summary.md lists them.");
    }
    print(&format!("{}\n", path.display()))
}
