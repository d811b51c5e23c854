//! `nomad-operator upgrade`: a NomadCluster's roll, with the user's command in place of deleting a pod.
//!
//! Its progress and its lock are variables in the Nomad itself, so that a run from any machine goes on where the last
//! one ended. Progress is stored before each act that it announces.

mod command;
mod fleet;
mod lock;
mod outline;
mod progress;
mod run;

use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use k8s_openapi::jiff::Timestamp;

use self::fleet::Fleet;
use self::lock::Lock;
use self::progress::Progress;
use self::run::Run;
use super::output::print;
use super::snapshot::{Encryption, Place, S3Options, save};
use super::target::Target;
use crate::api::duration;
use crate::app::interruption;
use crate::backup::{Recipients, file_name};
use crate::nomad::{Version, parse_address};

/// How long the cluster may still be unwell from the last act of a run that was killed, such as a hand-over.
const SETTLING: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
#[command(after_help = "\
The command gets NOMAD_UPGRADE_NAME, NOMAD_UPGRADE_ROLE (server or client), NOMAD_UPGRADE_ADDRESS and
NOMAD_UPGRADE_VERSION in its environment. It must install that version there and restart the agent, and be safe to
run twice. The token must be a management token. Run the same upgrade again to go on after it has stopped.

Example:
  nomad-operator upgrade --version 1.11.3 --exec examples/upgrade/systemd-over-ssh.sh")]
pub struct Args {
    /// The version that every member is to run
    #[arg(long, value_parser = version)]
    version: Version,

    /// The shell command that upgrades one member
    #[arg(long, value_name = "COMMAND", required_unless_present = "dry_run", value_parser = command)]
    exec: Option<String>,

    /// Print the order and the cluster's health, and change nothing; exits 1 if the upgrade would be refused
    #[arg(long)]
    dry_run: bool,

    /// How many clients to upgrade at once
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=100))]
    parallel: u16,

    /// Drain each client first, and make it eligible again afterwards
    #[arg(long, visible_alias = "drain-clients")]
    drain: bool,

    /// How long a member may take for each of its drain, its command and its checks
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = duration::parse)]
    timeout: Duration,

    /// The file or s3:// URL for the snapshot that is saved first [default: nomad-before-VERSION-TIME.snap]
    #[arg(long, value_name = "FILE|URL")]
    snapshot: Option<Place>,

    #[command(flatten)]
    encryption: Encryption,

    /// Leave out the clients that are down, which would otherwise stop the upgrade
    #[arg(long)]
    skip_down_clients: bool,

    /// Upgrade a region of one or two servers, which has no leader while one restarts
    #[arg(long)]
    accept_outage: bool,

    /// Forget the servers and the checks of an upgrade that has stopped
    #[arg(long)]
    start_over: bool,

    /// The servers' HTTP port; each is asked at its gossip address [default: the port of Nomad's address]
    #[arg(long, value_name = "PORT")]
    http_port: Option<u16>,

    /// Ask this server at another URL; repeat it for several
    #[arg(long = "server", value_name = "NAME=URL", value_parser = server)]
    servers: Vec<(String, reqwest::Url)>,

    #[command(flatten)]
    s3: S3Options,

    #[command(flatten)]
    target: Target,
}

/// A build such as `1.11.3+ent` cannot be told from the agents' replies, so it is for the command to pick.
fn version(text: &str) -> Result<Version, &'static str> {
    let text = text.trim().trim_start_matches(['v', 'V']);
    Version::parse(text).filter(|version| version.to_string() == text).ok_or("write it like 1.11.3")
}

fn command(text: &str) -> Result<String, &'static str> {
    Some(text.to_owned()).filter(|text| !text.trim().is_empty()).ok_or("the command is empty")
}

fn server(text: &str) -> Result<(String, reqwest::Url), String> {
    let (name, url) = text.split_once('=').ok_or("write it like s1=https://10.0.0.1:4646")?;
    Ok((name.trim().to_owned(), parse_address(url)?))
}

/// A line of progress, with the time. Members choose their own names, so it is made printable.
fn say(line: &str) {
    let _ = print(&format!("{} {}\n", Timestamp::now().strftime("%H:%M:%S"), crate::text::printable(line)));
}

pub async fn main(args: &Args) -> anyhow::Result<()> {
    let recipients = args.encryption.recipients()?;
    let mut fleet = Fleet::discover(args).await?;
    if args.dry_run {
        let mut progress = Progress::read(&fleet.clients()).await?;
        let observed = progress.observe_at_start(&mut fleet, args).await?;
        print(&outline::table(&observed, &progress, args))?;
        return outline::refusal(&observed, &progress, args).map_or(Ok(()), |why| bail!("it would be refused: {why}"));
    }

    let mut interrupted = std::pin::pin!(interruption()?);
    let lock = tokio::select! {
        lock = Lock::acquire(fleet.clients(), args.timeout) => lock?,
        () = &mut interrupted => bail!("interrupted; nothing was changed"),
    };
    let result = tokio::select! {
        result = locked(args, &mut fleet, &lock, &recipients) => result,
        lost = lock.keep() => return Err(lost),
        () = interrupted => Err(anyhow::anyhow!("interrupted. Run it again to go on")),
    };
    lock.release().await;
    result
}

async fn locked(args: &Args, fleet: &mut Fleet, lock: &Lock, recipients: &Recipients) -> anyhow::Result<()> {
    let mut progress = Progress::read(&fleet.clients()).await?;
    let (is_resumed, started) = (progress != Progress::default(), Instant::now());
    let mut observed = progress.observe_at_start(fleet, args).await?;
    while is_resumed && started.elapsed() < SETTLING && outline::ailment(&observed, &progress).is_some() {
        tokio::time::sleep(Duration::from_secs(1)).await;
        observed = fleet.observe().await;
    }
    print(&outline::table(&observed, &progress, args))?;
    if let Some(why) = outline::refusal(&observed, &progress, args) {
        bail!("{why}");
    }
    let is_due = outline::outdated(&observed, args.version).next().is_some();
    if is_due && progress.snapshot.as_ref().is_none_or(|(version, _)| *version != args.version) {
        let name = || file_name(&format!("nomad-before-{}-", args.version), Timestamp::now(), recipients);
        let place = args.snapshot.clone().unwrap_or_else(|| Place::File(name().into()));
        let leader = observed.leader_client().context("there is no leader")?;
        let saved = save(leader, &place, false, recipients, &args.s3).await;
        let (name, description) = saved.context("no member was touched")?;
        say(&format!("Saved the snapshot {name} ({description})"));
        progress.snapshot = Some((args.version, name));
    }
    let last = Run::new(args, fleet, lock, progress).go().await?;
    let skipped = fleet.skipped(&last);
    let (servers, clients) = (last.members.servers.len(), last.members.clients.len());
    say(&format!("Done: {servers} servers and {clients} clients run Nomad {}", args.version));
    if !skipped.is_empty() {
        say(&format!("Down, and left out: {}. Run it again once they are back", crate::text::list(&skipped)));
    }
    Ok(())
}
