//! Fetches the ConfigMaps and Secrets that a NomadJob refers to.

use super::api::{JobSpec, JobspecFrom};
use crate::api::{Reason, Result, SourceRef};
use crate::jobspec::{Gathered, Inline, Inputs, invalid};
use crate::k8s::{Resource, SourceKind};

impl JobSpec {
    pub fn inputs(&self, gathered: &Gathered) -> Result<Inputs> {
        let Self { jobspec, variables, nomad_namespace, .. } = self.clone();
        let inputs = Inputs::new(&Inline { jobspec, variables, nomad_namespace }, gathered)?;
        let mut compared = self.common.depends_on.iter().flat_map(|dependency| &dependency.same_variables);
        match compared.find(|name| !inputs.declares(name)) {
            Some(name) => Err(invalid(format!(
                "sameVariables has {name:?}, which this jobspec does not declare. Correct the name, or add a variable block"
            ))),
            None => Ok(inputs),
        }
    }
}

pub async fn gather(lookup: &mut impl Resource, spec: &JobSpec) -> Result<Gathered> {
    let mut gathered = Gathered::default();
    if let Some(JobspecFrom { config_map_key_ref, secret_key_ref }) = &spec.jobspec_from {
        let (kind, reference) = match (config_map_key_ref, secret_key_ref) {
            (Some(reference), None) => (SourceKind::ConfigMap, reference),
            (None, Some(reference)) => (SourceKind::Secret, reference),
            _ => return Err(invalid("Set exactly one of configMapKeyRef and secretKeyRef under spec.jobspecFrom")),
        };
        let (name, source) = lookup.source(kind, &reference.name).await?;
        if !source.data.contains_key(&reference.key) {
            let message = format!("{name} has no key {:?}; add it, or correct spec.jobspecFrom", reference.key);
            return Err(Reason::SourceNotFound.because(message));
        }
        gathered.jobspec = Some(((name, source), reference.key.clone()));
    }
    for reference in &spec.variables_from {
        gathered.variables.push(lookup.whole_source(reference).await?);
    }
    for files in &spec.files_from {
        let reference =
            SourceRef { config_map_ref: files.config_map_ref.clone(), secret_ref: files.secret_ref.clone() };
        gathered.files.push((lookup.whole_source(&reference).await?, files.directory.clone().unwrap_or_default()));
    }
    Ok(gathered)
}
