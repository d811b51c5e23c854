//! Raft snapshots. They hold every ACL token in clear, and may be larger than memory.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::{Body, Method, Response};
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::client::{not_nomad, transport_cause};
use super::{Client, Error, Result};

const PATH: &str = "operator/snapshot";
/// Nomad writes and compresses the whole snapshot before it sends the first byte.
const PREPARATION: Duration = Duration::from_secs(600);
const SILENCE: Duration = Duration::from_secs(60);

pub struct Download {
    response: Response,
    promised: Vec<u8>,
    hash: Sha256,
}

impl Download {
    /// `None` comes only once all has arrived and matches Nomad's digest.
    pub async fn next(&mut self) -> Result<Option<Vec<u8>>> {
        let broken = |cause: String| Error::Unanswered(format!("the snapshot broke off: {cause}"));
        let chunk = tokio::time::timeout(SILENCE, self.response.chunk()).await;
        match chunk.map_err(|_| broken("timed out".to_owned()))?.map_err(|error| broken(transport_cause(error)))? {
            Some(chunk) => {
                self.hash.update(&chunk);
                Ok(Some(chunk.into()))
            }
            None if self.hash.clone().finalize()[..] == self.promised => Ok(None),
            None => Err(Error::Unanswered("the snapshot does not match the digest that Nomad sent".to_owned())),
        }
    }
}

impl Client {
    pub async fn save_snapshot(&self, stale: bool) -> Result<Download> {
        let call = self.get("snapshot.save", PATH, "a management token, or operator write from Nomad 1.11 on");
        let response = tokio::time::timeout(PREPARATION, call.stale(stale).stream()).await;
        let response = response.map_err(|_| Error::Unanswered("Nomad did not begin the snapshot".to_owned()))??;
        let digest = response.headers().get("Digest").and_then(|value| value.as_bytes().strip_prefix(b"sha-256="));
        let promised = digest.and_then(|digest| STANDARD.decode(digest).ok()).ok_or_else(not_nomad)?;
        Ok(Download { response, promised, hash: Sha256::new() })
    }

    pub async fn restore_snapshot(&self, open: impl Fn() -> Body + Send + Sync + 'static) -> Result<()> {
        let call = self.write(Method::PUT, "snapshot.restore", PATH, "a management token");
        call.streamed_body(open).timeout(Duration::from_secs(3600)).done().await
    }
}

#[derive(Debug, Deserialize, PartialEq)]
#[serde(rename_all = "PascalCase")]
pub struct Metadata {
    pub index: u64,
    pub term: u64,
}

/// Reads a snapshot to its end, and checks each part against the sums inside it.
pub fn verify(file: impl Read) -> io::Result<Metadata> {
    let mut archive = tar::Archive::new(flate2::read::MultiGzDecoder::new(file));
    let (mut found, mut listed, mut metadata) = (BTreeMap::new(), String::new(), Vec::new());
    for entry in archive.entries()? {
        let mut entry = entry?;
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        match name.as_str() {
            "SHA256SUMS" => drop(entry.take(4096).read_to_string(&mut listed)?),
            "meta.json" => {
                entry.take(1 << 20).read_to_end(&mut metadata)?;
                found.insert(name, sum(&mut &metadata[..])?);
            }
            "state.bin" => drop(found.insert(name, sum(&mut entry)?)),
            _ => return Err(io::Error::other("it holds a file that no snapshot has")),
        }
    }
    // Gzip's own checksum comes after the archive's end.
    io::copy(&mut archive.into_inner(), &mut io::sink())?;
    let listed = listed.lines().filter_map(|line| line.split_once("  "));
    if found.len() != 2
        || listed.map(|(sum, name)| (name.to_owned(), sum.to_owned())).collect::<BTreeMap<_, _>>() != found
    {
        return Err(io::Error::other("its content does not match its checksums"));
    }
    serde_json::from_slice(&metadata).map_err(|_| io::Error::other("its meta.json cannot be read"))
}

fn sum(part: &mut impl Read) -> io::Result<String> {
    let (mut hash, mut buffer) = (Sha256::new(), vec![0; 64 << 10]);
    loop {
        match part.read(&mut buffer)? {
            0 => return Ok(hex::encode(hash.finalize())),
            length => hash.update(&buffer[..length]),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const META: &str = r#"{"Index":7,"Term":2}"#;

    fn snapshot(files: &[(&str, &str)]) -> Vec<u8> {
        let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), Default::default()));
        for (name, content) in files {
            let mut header = tar::Header::new_ustar();
            header.set_size(content.len() as u64);
            archive.append_data(&mut header, name, content.as_bytes()).unwrap();
        }
        archive.into_inner().unwrap().finish().unwrap()
    }

    #[test]
    fn only_a_whole_snapshot_passes() {
        let line = |name: &str, content: &str| format!("{}  {name}\n", sum(&mut content.as_bytes()).unwrap());
        let sums = line("state.bin", "state") + &line("meta.json", META);
        let (meta, state, sums) = (("meta.json", META), ("state.bin", "state"), ("SHA256SUMS", &*sums));
        let whole = snapshot(&[meta, state, sums]);
        assert_eq!(verify(&whole[..]).unwrap(), Metadata { index: 7, term: 2 });
        for length in 0..whole.len() {
            assert!(verify(&whole[..length]).is_err(), "cut at {length}");
        }
        for files in [&[meta, ("state.bin", "other"), sums][..], &[meta, state], &[meta, sums], &[("x", "")], &[]] {
            assert!(verify(&snapshot(files)[..]).is_err(), "{files:?}");
        }
    }
}
