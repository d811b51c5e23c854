//! Where `import` and `wrap` put their manifests.

use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde_json::json;

use super::output::print;
use super::target::Named;
use crate::manifest::{Manifest, kustomization};

#[derive(clap::Args)]
#[command(next_help_heading = "The manifests")]
pub struct Destination {
    /// Write a file for each, and a kustomization, into this new or empty folder, instead of printing
    #[arg(long, value_name = "DIR")]
    output_dir: Option<PathBuf>,

    /// Give them this metadata.namespace [default: none]
    #[arg(long, value_name = "NAME", value_parser = super::run::namespace)]
    kubernetes_namespace: Option<String>,

    /// Give them this spec.connectionRef [default: that of --connection, if any]
    #[arg(long, value_name = "[NAMESPACE/]NAME", value_parser = super::target::connection)]
    connection_ref: Option<Named>,
}

impl Destination {
    /// Manifests that someone has edited since must not be overwritten.
    pub fn require_free(&self) -> anyhow::Result<()> {
        let Some(folder) = &self.output_dir else { return Ok(()) };
        let mut files = std::fs::read_dir(folder).into_iter().flatten().flatten();
        let is_used = files.any(|file| !file.file_name().to_string_lossy().starts_with('.'));
        ensure!(!is_used, "{} is not empty; name a new folder", folder.display());
        Ok(())
    }

    pub fn write(&self, mut manifests: Vec<Manifest>, connection: Option<&Named>) -> anyhow::Result<()> {
        let connection = self.connection_ref.as_ref().or(connection).map(|Named { namespace, name }| match namespace {
            Some(namespace) => json!({"name": name, "namespace": namespace}),
            None => json!({"name": name}),
        });
        manifests.iter_mut().for_each(|it| it.place(self.kubernetes_namespace.as_deref(), connection.as_ref()));
        let Some(folder) = &self.output_dir else {
            return print(&manifests.iter().map(Manifest::to_yaml).collect::<String>());
        };

        let mut files = Vec::new();
        for manifest in &manifests {
            let file = format!("{}/{}.yaml", manifest.kind().to_lowercase(), manifest.name());
            create(&folder.join(&file), &manifest.to_yaml(), if manifest.kind() == "Secret" { 0o600 } else { 0o666 })?;
            files.push(file);
        }
        create(&folder.join("kustomization.yaml"), &kustomization(&files), 0o666)
    }
}

fn create(path: &Path, content: &str, mode: u32) -> anyhow::Result<()> {
    let write = || {
        path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        std::fs::File::options().write(true).create_new(true).mode(mode).open(path)?.write_all(content.as_bytes())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
