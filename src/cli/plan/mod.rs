//! `nomad-operator plan`

mod input;
mod show;

use std::collections::{BTreeMap, BTreeSet};
use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::ensure;
use futures::StreamExt;
use serde::Serialize;

use self::input::{Input, Resource};
use super::output::{print, progress};
use super::target::{Named, Target};
use crate::api::annotation;
use crate::managed::lookup::Sources;
use crate::managed::{Action, Batch, Preview, Request};

const CHANGES: u8 = 1;
pub const ERROR: u8 = 2;

#[derive(clap::Args)]
#[command(after_help = "\
It writes nothing. Without NOMAD_ADDR or --connection, each manifest's own connectionRef is looked up in Kubernetes.

Example:
  kustomize build overlays/prod | nomad-operator plan -f - --output markdown")]
pub struct Args {
    /// A file, a folder with all below it, or - for standard input; repeat it for several
    #[arg(long = "filename", short = 'f', value_name = "PATH", required = true, num_args = 1..)]
    paths: Vec<PathBuf>,

    /// The form of the result
    #[arg(long, short, value_name = "FORMAT", default_value = "text", ignore_case = true)]
    output: Format,

    /// When to colour text; auto does on a terminal, unless NO_COLOR is set
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    color: clap::ColorChoice,

    /// The Kubernetes namespace of manifests that name none [default: any, for ownership; the kubeconfig's, for look-ups]
    #[arg(long, short, value_name = "NAME", value_parser = super::run::namespace)]
    namespace: Option<String>,

    /// That of the operator that would apply them, to tell its claims from another's [default: any]
    #[arg(long, value_name = "ID")]
    installation_id: Option<String>,

    #[command(flatten)]
    target: Target,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Markdown,
    Json,
}

/// One document's result. The JSON output is this, so fields may be added and never changed.
#[derive(Default, Serialize)]
pub struct Report {
    file: String,
    line: usize,
    kind: Option<&'static str>,
    namespace: Option<String>,
    name: Option<String>,
    #[serde(flatten)]
    preview: Preview,
}

pub async fn main(args: Args) -> anyhow::Result<ExitCode> {
    let Input { resources, sources, mut faults } = input::read(&args.paths, args.namespace.as_deref());
    // A `kustomize build` that has failed must not pass for a plan with no changes.
    ensure!(!resources.is_empty() || !faults.is_empty(), "the input has no resource that can be planned");
    let connections: BTreeSet<Option<Named>> = resources.iter().map(Resource::connection).collect();
    ensure!(
        connections.len() <= 1 || !args.target.is_given(),
        "the manifests use {} connections, and NOMAD_ADDR or --connection names one Nomad. Plan them apart, or give neither",
        connections.len()
    );
    let mut batches = BTreeMap::new();
    for connection in connections {
        let access = args.target.through(connection.clone().filter(|_| !args.target.is_given())).open().await;
        let provided = resources.iter().filter(|it| it.connection() == connection).map(provides).collect();
        let batch = |access| Batch {
            access,
            installation: args.installation_id.clone(),
            provided,
            job_claims: Default::default(),
        };
        batches.insert(connection, access.map(batch));
    }

    let (sources, bar) = (Sources::new(sources), progress("Planning {pos} of {len}"));
    bar.set_length(resources.len() as u64);
    let plan = async |resource: &Resource| {
        let preview = match &batches[&resource.connection()] {
            Ok(batch) => preview(resource, batch, &sources).await,
            Err(error) => Preview::failed(format!("{error:#}")),
        };
        bar.inc(1);
        resource.report(preview)
    };
    let mut reports: Vec<Report> = futures::stream::iter(&resources).map(plan).buffered(8).collect().await;
    drop(bar);
    mark_rivals(&resources, &mut reports);
    reports.append(&mut faults);
    reports.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));

    let is_coloured = match args.color {
        clap::ColorChoice::Auto => {
            std::io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|it| it.is_empty())
        }
        choice => choice == clap::ColorChoice::Always,
    };
    print(&match args.output {
        Format::Text => show::text(&reports, is_coloured),
        Format::Markdown => show::markdown(&reports),
        Format::Json => show::json(&reports),
    })?;
    let code = |report: &Report| match report.preview.action {
        Action::None => 0,
        Action::Error => ERROR,
        _ => CHANGES,
    };
    Ok(reports.iter().map(code).max().unwrap_or(0).into())
}

fn provides(resource: &Resource) -> (&'static str, String) {
    (resource.kind, resource.manifest["spec"]["name"].as_str().unwrap_or(&resource.name).to_owned())
}

async fn preview(resource: &Resource, batch: &Batch, sources: &Sources) -> Preview {
    let Resource { kind, commands, namespace, name, manifest, .. } = resource;
    let (namespace, common) =
        (namespace.as_deref(), serde_json::from_value(manifest["spec"].clone()).unwrap_or_default());
    let mut request = Request { batch, access: &batch.access, sources, kind, namespace, name, manifest, common };
    let previewed = (commands.plan)(&mut request).await;
    let mut preview = previewed.unwrap_or_else(|outcome| Preview::failed(outcome.message));
    let held = ["suspend", "dryRun"]
        .into_iter()
        .find(|field| manifest["spec"][field] == true)
        .map(|field| format!("spec.{field}"));
    let paused = manifest["metadata"]["annotations"][annotation::PAUSED_UNTIL]
        .as_str()
        .and_then(|until| until.trim().parse().ok());
    let paused = paused.filter(|until: &k8s_openapi::jiff::Timestamp| *until > k8s_openapi::jiff::Timestamp::now());
    if let Some(cause) = held
        .or(paused.map(|_| annotation::PAUSED_UNTIL.to_owned()))
        .filter(|_| matches!(preview.action, Action::Create | Action::Update))
    {
        preview.notes.push(format!("{cause} holds this back for now"));
    }
    preview
}

/// Of two resources for one object, the controller lets only the first have it.
fn mark_rivals(resources: &[Resource], reports: &mut [Report]) {
    let mut seen = BTreeMap::<_, Vec<(&Resource, Option<BTreeSet<String>>)>>::new();
    for (resource, report) in resources.iter().zip(reports).filter(|(_, report)| report.preview.action != Action::Error)
    {
        let Preview { subject, only, .. } = &report.preview;
        let earlier = seen.entry((resource.connection(), subject.clone())).or_default();
        let overlaps = |theirs: &Option<BTreeSet<String>>| {
            theirs.as_ref().zip(only.as_ref()).is_none_or(|(a, b)| !a.is_disjoint(b))
        };
        match earlier.iter().find(|(_, theirs)| overlaps(theirs)) {
            Some((rival, _)) => {
                report.preview =
                    Preview::failed(format!("{} at {}:{} is for {subject} too", rival.name, rival.file, rival.line))
            }
            None => earlier.push((resource, only.clone())),
        }
    }
}
