//! `nomad-operator import`

use anyhow::{Context, bail};

use super::destination::Destination;
use super::output::progress;
use super::target::Target;
use crate::api::outcome::Reason;
use crate::managed::commands::{Imported, Managed, Selection};

#[derive(clap::Args)]
#[command(after_help = "\
It writes nothing to Nomad. Applying its manifests restarts nothing, and deleting them leaves Nomad as it is.

Example:
  nomad-operator import --output-dir nomad && nomad-operator plan -f nomad && kubectl apply --server-side -k nomad")]
pub struct Args {
    /// Only this kind; repeat it for several [default: all but variable]
    #[arg(long = "kind", value_name = "KIND", value_delimiter = ',', ignore_case = true)]
    kinds: Vec<Managed>,

    /// Only this Nomad namespace, and no cluster-wide kind unless --kind names it; repeat it for several
    #[arg(long = "namespace", visible_alias = "nomad-namespace", value_name = "NAME", value_delimiter = ',')]
    namespaces: Vec<String>,

    /// Also print Nomad Variables with their items, in clear, as Secrets
    #[arg(long)]
    variable_items: bool,

    #[command(flatten)]
    destination: Destination,

    #[command(flatten)]
    target: Target,
}

pub async fn main(mut args: Args) -> anyhow::Result<()> {
    args.destination.require_free()?;
    let access = args.target.open().await?;
    let client = &access.connection.client;
    let known = client.namespaces().await.context("cannot list Nomad's namespaces")?;
    args.namespaces.retain(|namespace| namespace != "*");
    if known.is_empty() {
        bail!("the token may see no namespace; set NOMAD_TOKEN");
    } else if let Some(unknown) = args.namespaces.iter().find(|namespace| !known.contains(namespace)) {
        bail!("Nomad namespace {unknown:?} does not exist, or the token may not see it");
    }
    let is_wanted = |kind: &Managed| match kind {
        _ if !args.kinds.is_empty() => args.kinds.contains(kind),
        Managed::Variable => args.variable_items,
        Managed::Namespace | Managed::Job => true,
        _ => args.namespaces.is_empty(),
    };
    let selection = Selection { namespaces: args.namespaces.clone(), has_variable_items: args.variable_items };

    let (bar, mut all) = (progress("Reading each {msg} ({elapsed})"), Imported::default());
    for kind in Managed::all().filter(is_wanted) {
        bar.set_message(kind.kind());
        match kind.import(&access, &selection).await {
            Ok(Imported { manifests, owned, notes, failures }) => {
                all.manifests.extend(manifests);
                all.owned += owned;
                all.notes.extend(notes);
                all.failures.extend(failures);
            }
            Err(outcome) if outcome.cause == Some(crate::nomad::Error::AclDisabled) && args.kinds.is_empty() => {}
            Err(outcome)
                if outcome.reason == Reason::PermissionDenied && args.kinds.is_empty() && kind != Managed::Job =>
            {
                all.notes.push(format!("Every {} is left out: {outcome}", kind.kind()));
            }
            Err(outcome) => all.failures.push(format!("every {}: {outcome}", kind.kind())),
        }
    }
    drop(bar);
    if client.sees_only_part().await {
        all.notes.push("This is not a management token, so whatever it may not list is left out".to_owned());
    }

    let count = all.manifests.len();
    args.destination.write(all.manifests, args.target.connection.as_ref())?;
    all.notes.iter().for_each(|note| eprintln!("note: {note}"));
    eprintln!("Manifests made: {count}. Left out because they have an owner: {}.", all.owned);
    if count > 0 {
        eprintln!("Jobs and their variables may hold secrets; read the manifests before you commit them.");
    }
    if !all.failures.is_empty() {
        bail!("there is no manifest for:\n  {}", all.failures.join("\n  "));
    }
    Ok(())
}
