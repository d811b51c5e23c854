//! Finds the operator's resources, and the ConfigMaps and Secrets, among the documents.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use super::Report;
use crate::api::{GROUP, VERSION};
use crate::cli::target::Named;
use crate::k8s::{SourceKey, SourceKind};
use crate::managed::lookup::Data;
use crate::managed::{Commands, Preview, Registration};
use crate::manifest::{read, schema};
use crate::text::list;

pub struct Resource {
    pub file: String,
    pub line: usize,
    pub kind: &'static str,
    pub commands: Commands,
    pub namespace: Option<String>,
    pub name: String,
    pub manifest: Value,
}

#[derive(Default)]
pub struct Input {
    pub resources: Vec<Resource>,
    /// The namespace in a key is empty if it is not known.
    pub sources: HashMap<SourceKey, Data>,
    pub faults: Vec<Report>,
}

impl Resource {
    pub fn connection(&self) -> Option<Named> {
        let reference = &self.manifest["spec"]["connectionRef"];
        let namespace = reference["namespace"].as_str().map(str::to_owned).or(self.namespace.clone());
        Some(Named { namespace, name: reference["name"].as_str()?.to_owned() })
    }

    pub fn report(&self, preview: Preview) -> Report {
        let (kind, name) = (Some(self.kind), Some(self.name.clone()));
        Report { file: self.file.clone(), line: self.line, kind, namespace: self.namespace.clone(), name, preview }
    }
}

pub fn read(paths: &[PathBuf], namespace: Option<&str>) -> Input {
    let schemas = crate::kinds::all()
        .into_iter()
        .map(|kind| (kind.reconciler.name, (crate::kinds::definition(&kind), kind)))
        .collect();
    let mut reader = Reader { input: Input::default(), namespace, schemas };
    paths.iter().for_each(|path| reader.path(path));
    reader.input
}

struct Reader<'a> {
    input: Input,
    namespace: Option<&'a str>,
    schemas: BTreeMap<&'static str, (Value, Registration)>,
}

impl Reader<'_> {
    fn fault(&mut self, file: &str, line: usize, fault: String) {
        self.input.faults.push(Report {
            file: file.to_owned(),
            line,
            preview: Preview::failed(fault),
            ..Report::default()
        });
    }

    fn path(&mut self, path: &Path) {
        let file = if path == "-" { "standard input".to_owned() } else { path.display().to_string() };
        if path != "-" && path.is_dir() {
            let listed = path.read_dir().and_then(|entries| entries.collect::<Result<Vec<_>, _>>());
            let mut entries = listed.unwrap_or_else(|error| {
                self.fault(&file, 0, format!("cannot read it: {error}"));
                Vec::new()
            });
            entries.sort_by_key(|entry| entry.file_name());
            for entry in entries.iter().filter(|entry| !entry.file_name().to_string_lossy().starts_with('.')) {
                let ending =
                    entry.path().extension().map(|ending| ending.to_string_lossy().to_lowercase()).unwrap_or_default();
                // A link to a folder is not followed, since it may lead in a circle.
                if entry.file_type().is_ok_and(|it| it.is_dir())
                    || (["yaml", "yml", "json"].contains(&&*ending) && !entry.path().is_dir())
                {
                    self.path(&entry.path());
                }
            }
            return;
        }
        let documents = crate::cli::output::read(path).map(|bytes| read::documents(&bytes));
        for (line, document) in documents.unwrap_or_else(|error| vec![(0, Err(format!("{error:#}")))]) {
            if let Err(fault) = document.and_then(|manifest| self.document(&file, line, manifest)) {
                self.fault(&file, line, fault);
            }
        }
    }

    fn document(&mut self, file: &str, line: usize, mut manifest: Value) -> Result<(), String> {
        let text = |value: &Value| value.as_str().map(str::to_owned);
        let (name, namespace) = (text(&manifest["metadata"]["name"]), text(&manifest["metadata"]["namespace"]));
        let namespace = namespace.or(self.namespace.map(str::to_owned));
        let (version, kind) =
            (text(&manifest["apiVersion"]).unwrap_or_default(), text(&manifest["kind"]).unwrap_or_default());
        if let (Some(kind), Some(name)) = (source_kind(&version, &kind), &name) {
            let key = SourceKey::new(kind, namespace.as_deref().unwrap_or_default(), name);
            let data = data(kind, &manifest).map_err(|fault| format!("{kind:?} {name} at {file}:{line} {fault}"));
            let is_clash = self.input.sources.get(&key).is_some_and(|earlier| *earlier != data);
            self.input.sources.insert(
                key,
                if is_clash { Err(format!("The input has two different {kind:?}s called {name}")) } else { data },
            );
            return Ok(());
        }
        if !self.is_meant_for_us(&manifest) {
            return Ok(());
        } else if version != format!("{GROUP}/{VERSION}") {
            return Err(format!("apiVersion must be {GROUP}/{VERSION}"));
        }
        let kinds: Vec<&str> = self.schemas.keys().copied().collect();
        let (crd, registration) =
            self.schemas.get(&*kind).ok_or_else(|| format!("kind must be one of {}", kinds.join(", ")))?;
        let (kind, Some(commands)) = (registration.reconciler.name, registration.commands) else { return Ok(()) };
        let name = name.ok_or("metadata.name is missing, or is not text")?;

        let schema = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"];
        let known = ["apiVersion", "kind", "metadata", "spec", "status"];
        let unknown = manifest.as_object().into_iter().flatten().filter(|(key, _)| !known.contains(&key.as_str()));
        let mut faults: Vec<String> = unknown.map(|(key, _)| format!("{key} is no field")).collect();
        let annotations = manifest["metadata"]["annotations"].as_object().into_iter().flatten();
        faults.extend(
            annotations
                .filter(|(_, value)| !value.is_string())
                .map(|(key, _)| format!("annotation {key} must be text; put it in quotes")),
        );
        if manifest["spec"].is_null() {
            manifest["spec"] = serde_json::json!({});
        }
        schema::check(schema, &mut manifest["spec"], "spec", &mut faults);
        let resource = Resource { file: file.to_owned(), line, kind, commands, namespace, name, manifest };
        let twin = self
            .input
            .resources
            .iter()
            .find(|it| (it.kind, &it.namespace, &it.name) == (kind, &resource.namespace, &resource.name));
        faults.extend(twin.map(|twin| format!("{}:{} has a resource of the same name", twin.file, twin.line)));
        match faults.is_empty() {
            true => self.input.resources.push(resource),
            false => self.input.faults.push(resource.report(Preview::failed(list(&faults)))),
        }
        Ok(())
    }

    /// Generous, so that a slip in the letter case is named, and is not taken for another tool's kind.
    fn is_meant_for_us(&self, manifest: &Value) -> bool {
        let field = |name: &str| {
            let found = manifest.as_object()?.iter().find(|(key, _)| key.trim().eq_ignore_ascii_case(name));
            Some(found?.1.as_str()?.trim().to_lowercase())
        };
        match field("apiVersion") {
            Some(version) if version.contains('/') => version.contains("nomad-operator"),
            _ => field("kind").is_some_and(|kind| self.schemas.keys().any(|ours| ours.eq_ignore_ascii_case(&kind))),
        }
    }
}

fn source_kind(version: &str, kind: &str) -> Option<SourceKind> {
    match (version, kind) {
        ("v1", "ConfigMap") => Some(SourceKind::ConfigMap),
        ("v1", "Secret") => Some(SourceKind::Secret),
        _ => None,
    }
}

fn data(kind: SourceKind, manifest: &Value) -> Data {
    if !manifest["sops"].is_null() {
        return Err("is encrypted; decrypt it first, or leave it out so that the cluster's is used".to_owned());
    }
    let [encoded, plain] = if kind == SourceKind::Secret { ["data", "stringData"] } else { ["binaryData", "data"] };
    let mut data = BTreeMap::new();
    for part in [encoded, plain] {
        for (key, value) in manifest[part].as_object().into_iter().flatten() {
            let text = if value.is_null() { Some("") } else { value.as_str() };
            let text = text.ok_or_else(|| format!("has a key {key} that is not text; put it in quotes"))?;
            let bytes = if part == plain { Ok(text.into()) } else { STANDARD.decode(text.replace(['\n', '\r'], "")) };
            data.insert(key.clone(), bytes.map_err(|_| format!("has a key {key} that is not base64"))?);
        }
    }
    Ok(data)
}
