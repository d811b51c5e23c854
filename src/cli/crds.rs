//! `nomad-operator crds`

use std::path::PathBuf;

use anyhow::Context;

use crate::kinds;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  nomad-operator crds | kubectl apply --server-side -f -")]
pub struct Args {
    /// Write one file for each kind into this folder, instead of printing
    #[arg(long, value_name = "DIR")]
    output_dir: Option<PathBuf>,

    /// Print a reference of every field instead, in Markdown
    #[arg(long, conflicts_with = "output_dir")]
    reference: bool,
}

pub fn main(args: &Args) -> anyhow::Result<()> {
    if args.reference {
        return super::output::print(&super::reference::page());
    }
    for kind in kinds::all() {
        let yaml = format!("---\n{}", serde_saphyr::to_string(&kinds::definition(&kind))?);
        match &args.output_dir {
            Some(folder) => {
                let path = folder.join(format!("{}.yaml", kind.reconciler.resource.plural));
                let written = std::fs::create_dir_all(folder).and_then(|()| std::fs::write(&path, yaml));
                written.with_context(|| format!("cannot write {}", path.display()))?;
            }
            None => super::output::print(&yaml)?,
        }
    }
    Ok(())
}
