//! `nomad-operator run`

use std::io::IsTerminal;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use tracing_subscriber::EnvFilter;

use crate::api::duration;
use crate::app;

#[derive(clap::Args)]
#[command(after_help = "\
The default connection comes from NOMAD_ADDR, NOMAD_TOKEN, NOMAD_REGION, NOMAD_NAMESPACE, NOMAD_CACERT,
NOMAD_CLIENT_CERT, NOMAD_CLIENT_KEY and NOMAD_TLS_SERVER_NAME. RUST_LOG sets the log level.

Example:
  NOMAD_ADDR=https://nomad.example.com:4646 nomad-operator run --namespace apps --default-connection-namespaces apps")]
pub struct Args {
    /// Work only in this Kubernetes namespace; repeat it for several [default: all]
    #[arg(long = "namespace", env = "NOMAD_OPERATOR_NAMESPACE", value_name = "NAME", value_delimiter = ',', value_parser = namespace)]
    namespaces: Vec<String>,

    /// Names this installation in claims; give each Kubernetes cluster that shares a Nomad its own
    #[arg(long, env = "NOMAD_OPERATOR_INSTALLATION_ID", value_name = "ID", default_value = "default", value_parser = installation)]
    installation_id: String,

    /// Kubernetes namespaces that may use the default connection, or * for all [default: the operator's own]
    #[arg(long, env = "NOMAD_OPERATOR_DEFAULT_CONNECTION_NAMESPACES", value_name = "NAMES", value_delimiter = ',', value_parser = namespace_or_all)]
    default_connection_namespaces: Vec<String>,

    /// Kubernetes namespaces whose snapshot schedules may use the operator's own cloud identity, or * for all [default: none]
    #[arg(long, env = "NOMAD_OPERATOR_AMBIENT_CREDENTIALS_NAMESPACES", value_name = "NAMES", value_delimiter = ',', value_parser = namespace_or_all)]
    ambient_credentials_namespaces: Vec<String>,

    /// File with the default connection's ACL token; it wins over NOMAD_TOKEN and may be rotated
    #[arg(long, env = "NOMAD_OPERATOR_NOMAD_TOKEN_FILE", value_name = "FILE")]
    nomad_token_file: Option<PathBuf>,

    #[command(flatten)]
    login: crate::connection::FileLogin,

    /// Where people reach the UI of the default connection's Nomad, for status.url [default: NOMAD_ADDR]
    #[arg(long, env = "NOMAD_OPERATOR_NOMAD_UI_ADDRESS", value_name = "URL", value_parser = ui_address)]
    nomad_ui_address: Option<String>,

    /// Where to serve /healthz, /readyz and /metrics [default: port 8080 of every IPv6 and IPv4 address]
    #[arg(long, env = "NOMAD_OPERATOR_HTTP_ADDR", value_name = "ADDR")]
    http_addr: Option<SocketAddr>,

    /// Reconcile only while holding a Lease in the operator's namespace, so that replicas can stand by
    #[arg(long, env = "NOMAD_OPERATOR_LEADER_ELECT")]
    leader_elect: bool,

    /// How long a leader that has gone silent keeps the Lease
    #[arg(long, env = "NOMAD_OPERATOR_LEASE_DURATION", value_name = "DURATION", default_value = "15s", value_parser = lease_duration)]
    lease_duration: Duration,

    /// Resources reconciled at once, for each connection
    #[arg(long, env = "NOMAD_OPERATOR_CONCURRENCY", value_name = "N", default_value_t = 16, value_parser = clap::value_parser!(u16).range(1..))]
    concurrency: u16,

    /// How often every resource is checked against the change feeds, even if nothing has woken it
    #[arg(long, env = "NOMAD_OPERATOR_RESYNC_INTERVAL", value_name = "DURATION", default_value = "5m", value_parser = duration::parse)]
    resync_interval: Duration,

    /// How long a namespace must be free of edits before a clean-up, or a new revision that has dependsOn; 0s turns it off
    #[arg(long, env = "NOMAD_OPERATOR_SETTLE_TIME", value_name = "DURATION", default_value = "5s", value_parser = duration::parse_or_zero)]
    settle_time: Duration,

    /// Format of the log, which goes to standard error
    #[arg(long, env = "NOMAD_OPERATOR_LOG_FORMAT", value_name = "FORMAT", default_value = "text", ignore_case = true)]
    log_format: LogFormat,
}

#[derive(Clone, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

pub(super) fn namespace(text: &str) -> Result<String, &'static str> {
    let name = text.trim();
    let is_valid = (1..=63).contains(&name.len()) && name.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-'));
    is_valid.then(|| name.to_owned()).ok_or("a namespace's name has only lower-case letters, digits and dashes")
}

fn namespace_or_all(text: &str) -> Result<String, &'static str> {
    if text.trim() == "*" { Ok("*".to_owned()) } else { namespace(text) }
}

/// It becomes part of an owner, whose parts a slash divides, and of the Lease's name.
fn installation(text: &str) -> Result<String, &'static str> {
    let id = namespace(text).ok().filter(|id| !id.ends_with('-'));
    id.ok_or("use up to 63 lower-case letters, digits and dashes, and do not end with a dash")
}

fn ui_address(text: &str) -> Result<String, String> {
    crate::nomad::parse_address(text).map(String::from)
}

fn lease_duration(text: &str) -> Result<Duration, String> {
    let seconds = Some(duration::parse(text)?.as_secs()).filter(|seconds| (2..=3600).contains(seconds));
    seconds.map(Duration::from_secs).ok_or_else(|| "use a duration from 2s to 1h".to_owned())
}

pub fn main(mut args: Args) -> anyhow::Result<()> {
    let filter = EnvFilter::try_from_default_env()
        .unwrap_or_else(|_| EnvFilter::new("warn,nomad_operator=info,kube_client=error"));
    // These log whole replies, and so Secrets, at their finer levels and when one does not parse.
    let filter = filter.add_directive("kube_client::client=off".parse()?).add_directive("object_store=off".parse()?);
    let logger = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).with_target(false);
    match args.log_format {
        LogFormat::Text => logger.with_ansi(std::io::stderr().is_terminal()).init(),
        LogFormat::Json => logger.json().flatten_event(true).with_span_list(false).init(),
    }
    args.namespaces.sort();
    args.namespaces.dedup();
    let options = app::Options {
        namespaces: args.namespaces,
        installation: args.installation_id,
        default_connection_namespaces: args.default_connection_namespaces,
        nomad_token_file: args.nomad_token_file,
        login: args.login,
        nomad_ui_address: args.nomad_ui_address,
        http_addr: args.http_addr,
        lease_duration: args.leader_elect.then_some(args.lease_duration),
        concurrency: args.concurrency.into(),
        resync_interval: args.resync_interval,
        settle_time: args.settle_time,
        ambient_credentials_namespaces: args.ambient_credentials_namespaces,
    };
    // As a task, so that a reconcile can start on the thread that has just ended one.
    super::block_on(async { tokio::spawn(app::run(options)).await? })
}
