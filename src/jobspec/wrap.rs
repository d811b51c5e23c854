//! Turns a jobspec file into a NomadJob, and the files that it reads into ConfigMaps. It needs no Nomad.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::{Value, json};

use super::hcl::{Function, Hcl};
use super::inputs::decode;
use super::variables::{Values, read_flag};
use super::{Gathered, Inputs, MAX_BYTES, invalid, json};
use crate::api::{JOB_KIND, Result};
use crate::k8s::{Source, SourceKey, SourceKind};
use crate::manifest::{Manifest, is_data_key};

pub struct Jobspec {
    pub id: String,
    /// If it can be told without evaluating the jobspec.
    pub namespace: Option<String>,
    text: String,
    hcl: Option<Hcl>,
}

impl Jobspec {
    pub fn read(bytes: &[u8]) -> Result<Self> {
        let text = decode(bytes)?;
        if text.len() > MAX_BYTES {
            return Err(invalid("The jobspec is larger than the limit of 1 MiB"));
        }
        if let Some(job) = json::read(&text)? {
            let field = |name| {
                Some(job.as_object()?.iter().find(|(key, _)| key.eq_ignore_ascii_case(name))?.1.as_str()?.to_owned())
            };
            let id = field("id").ok_or_else(|| invalid("The job has no ID; give it one"))?;
            return Ok(Self { id, namespace: field("namespace").filter(|it| !it.is_empty()), text, hcl: None });
        }
        let hcl = Hcl::scan(text.clone())?;
        match &hcl.jobs[..] {
            _ if !hcl.is_balanced => {
                Err(invalid("A bracket, string or heredoc is not closed; `nomad job validate` says where"))
            }
            [(id, namespace)] => Ok(Self { id: id.clone(), namespace: namespace.clone(), text, hcl: Some(hcl) }),
            jobs => {
                Err(invalid(format!("A jobspec has one block like job \"web\" {{ ... }}, and this has {}", jobs.len())))
            }
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn declares(&self, variable: &str) -> bool {
        self.hcl.as_ref().is_some_and(|hcl| hcl.variables.contains_key(variable))
    }

    /// Those that it declares. Flags win, as in Nomad's CLI.
    pub fn variables<'a>(
        &self,
        from_files: &Values,
        flags: impl IntoIterator<Item = (&'a String, &'a String)>,
    ) -> Result<Values> {
        let mut values = from_files.clone();
        values.retain(|name, _| self.declares(name));
        for (name, text) in flags {
            let Some(is_collection) = self.hcl.as_ref().and_then(|hcl| hcl.variables.get(name)) else { continue };
            let value = read_flag(text, *is_collection)
                .map_err(|fault| invalid(format!("The value of variable {name}: {fault}")))?;
            values.insert(name.clone(), value);
        }
        Ok(values)
    }

    /// `read` gives a file's content, or `None` if there is no such file. `spec` is the rest of the spec.
    pub fn wrap(
        &self,
        name: &str,
        mut spec: Value,
        read: impl Fn(&str) -> Result<Option<Vec<u8>>>,
    ) -> Result<Vec<Manifest>> {
        let (mut manifests, mut gathered, mut files_from) = (Vec::new(), Gathered::default(), Vec::new());
        for (position, (directory, files)) in self.files(read)?.into_iter().enumerate() {
            let map = if position == 0 { format!("{name}-files") } else { format!("{name}-files-{}", position + 1) };
            let data = files.iter().map(|(key, text)| (key.clone(), text.clone().into_bytes())).collect();
            let source = (
                SourceKey::new(SourceKind::ConfigMap, "", &map),
                Arc::new(Source { resource_version: String::new(), data }),
            );
            files_from.push(json!({"configMapRef": {"name": map}, "directory": directory}));
            gathered.files.push((source, directory));
            manifests.push(Manifest::config_map(map, json!(files)));
        }
        (spec["jobspec"], spec["filesFrom"]) = (json!(self.text), json!(files_from));
        let job = Manifest::resource(JOB_KIND, name.to_owned(), spec);
        // What the controller would refuse is refused here.
        Inputs::new(
            &serde_json::from_value(job.spec().clone()).map_err(|error| invalid(error.to_string()))?,
            &gathered,
        )?;
        manifests.push(job);
        Ok(manifests)
    }

    /// By folder, then by name. One that is only tested for is packed empty.
    fn files(
        &self,
        read: impl Fn(&str) -> Result<Option<Vec<u8>>>,
    ) -> Result<BTreeMap<String, BTreeMap<String, String>>> {
        let (mut opened, mut tested) = (BTreeSet::new(), BTreeSet::new());
        for call in self.hcl.iter().flat_map(|hcl| &hcl.calls) {
            match &call.function {
                Function::File(Some(path)) => drop(opened.insert(path)),
                Function::FileExists(Some(path)) => drop(tested.insert(path)),
                _ => {}
            }
        }
        let mut folders = BTreeMap::<String, BTreeMap<String, String>>::new();
        for path in opened.union(&tested) {
            let bytes = match read(path)? {
                Some(bytes) if opened.contains(path) => bytes,
                Some(_) => Vec::new(),
                None if tested.contains(path) => continue,
                None => {
                    return Err(invalid(format!(
                        "file() reads {path}, which is neither in this folder nor beside the jobspec"
                    )));
                }
            };
            let (folder, key) = path
                .rsplit_once('/')
                .map_or(("", path.as_str()), |(folder, key)| (if folder.is_empty() { "/" } else { folder }, key));
            if !is_data_key(key) {
                return Err(invalid(format!(
                    "{path} cannot be a ConfigMap's key, which has only letters, digits and -_. ; rename it"
                )));
            }
            let text = String::from_utf8(bytes)
                .map_err(|_| invalid(format!("{path} is not UTF-8 text, which is all that file() can read")))?;
            folders.entry(folder.to_owned()).or_default().insert(key.to_owned(), text);
        }
        Ok(folders)
    }
}
