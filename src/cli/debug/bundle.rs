//! The archive. Files wait in a temporary one, so that the summary can come first.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::fs::File;
use std::io::{self, Seek, Write};

use anyhow::Context;
use flate2::write::GzEncoder;
use parking_lot::Mutex;
use serde_json::Value;

use super::redact::{self, AllowList};
use crate::text::{clip, list};

pub struct Bundle(Mutex<State>);

struct State {
    body: tar::Builder<File>,
    files: usize,
    failure: Option<io::Error>,
    /// What could not be collected, by cause.
    gaps: BTreeMap<String, BTreeSet<String>>,
}

impl Bundle {
    pub fn new() -> anyhow::Result<Self> {
        let body = tar::Builder::new(tempfile::tempfile().context("cannot make a temporary file; check TMPDIR")?);
        Ok(Self(Mutex::new(State { body, files: 0, failure: None, gaps: BTreeMap::new() })))
    }

    /// Returns the value as it was written.
    pub fn add_json(&self, path: &str, mut value: Value, allowed: &AllowList) -> Value {
        redact::apply(&mut value, allowed);
        self.add(&format!("{path}.json"), format!("{value:#}\n").as_bytes());
        value
    }

    /// A profile holds stack frames and counts, and none of the program's data.
    pub fn add_profile(&self, path: &str, profile: &[u8]) {
        self.add(path, profile);
    }

    fn add(&self, path: &str, content: &[u8]) {
        let mut state = self.0.lock();
        state.files += 1;
        if let Err(error) = append(&mut state.body, path, content) {
            state.failure.get_or_insert(error);
        }
    }

    pub fn miss(&self, what: &str, cause: impl Display) {
        self.0.lock().gaps.entry(clip(&format!("{cause:#}"), 300)).or_default().insert(what.to_owned());
    }

    pub fn gaps(&self) -> Vec<String> {
        let line = |(cause, what): (&String, &BTreeSet<String>)| match what.len() {
            0..=40 => format!("{}: {cause}", Vec::from_iter(what.iter().cloned()).join(", ")),
            _ => format!("{}: {cause}", list(&Vec::from_iter(what))),
        };
        self.0.lock().gaps.iter().map(line).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.0.lock().files == 0
    }

    pub fn finish(self, summary: &str, to: &File) -> anyhow::Result<()> {
        let State { body, failure, .. } = self.0.into_inner();
        let write = || {
            failure.map_or(Ok(()), Err)?;
            let mut body = body.into_inner()?;
            body.rewind()?;
            let mut archive = tar::Builder::new(GzEncoder::new(to, flate2::Compression::default()));
            append(&mut archive, "summary.md", summary.as_bytes())?;
            io::copy(&mut body, archive.get_mut())?;
            archive.into_inner()?.finish().map(drop)
        };
        write().context("cannot write the bundle")
    }
}

fn append(archive: &mut tar::Builder<impl Write>, path: &str, content: &[u8]) -> io::Result<()> {
    let mut header = tar::Header::new_gnu();
    header.set_size(content.len() as u64);
    header.set_mode(0o600);
    header.set_mtime(k8s_openapi::jiff::Timestamp::now().as_second().unsigned_abs());
    archive.append_data(&mut header, path, content)
}

/// Makes a server's or node's name one part of a path.
pub fn folder(name: &str) -> String {
    let safe = name.replace(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '-' | '.'), "_");
    if safe.starts_with(|c: char| c.is_ascii_alphanumeric()) { safe } else { format!("_{safe}") }
}
