//! The keys that encrypt gossip. All regions share one keyring.

use std::collections::BTreeMap;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::Method;
use serde::Deserialize;
use serde_json::json;

use super::{Client, Result, nullable};

const NEEDS: &str = "agent write";
/// Gossip waits 8 s for a server that has died, and 16 s from ten servers up.
const TIMEOUT: Duration = Duration::from_secs(20);

/// In base64, as Nomad takes it. It is a secret, so it has no `Debug` or `Display`.
#[derive(Clone, Deserialize, Eq, Ord, PartialEq, PartialOrd)]
#[serde(transparent)]
pub struct GossipKey(String);

impl GossipKey {
    pub fn generate() -> Self {
        Self(STANDARD.encode(crate::text::random_bytes::<32>()))
    }

    /// The error never quotes the text.
    pub fn parse(text: &[u8]) -> std::result::Result<Self, String> {
        match STANDARD.decode(crate::text::from_bytes(text).trim()) {
            Ok(bytes) if matches!(bytes.len(), 16 | 24 | 32) => Ok(Self(STANDARD.encode(bytes))),
            Ok(bytes) => Err(format!("is {} bytes long, and a gossip key has 16, 24 or 32", bytes.len())),
            Err(_) => Err("is not base64 text (in a manifest, the key goes under stringData, not data)".to_owned()),
        }
    }

    pub fn expose(&self) -> &str {
        &self.0
    }

    /// The start of the SHA-256 of its base64 text. Claims store it, so it must never change.
    pub fn fingerprint(&self) -> String {
        crate::text::digest(&self.0)[..16].to_owned()
    }
}

/// Nomad does not tell which key is the primary.
#[derive(Deserialize)]
pub struct Keyring {
    /// How many servers hold each key.
    #[serde(rename = "Keys", deserialize_with = "nullable")]
    pub holders: BTreeMap<GossipKey, usize>,
    /// How many answered. A server that gossip has given up on is not even asked.
    #[serde(rename = "NumNodes")]
    pub servers: usize,
}

impl Keyring {
    pub fn is_everywhere(&self, key: &GossipKey) -> bool {
        self.holders.get(key) == Some(&self.servers)
    }
}

#[derive(Clone, Copy)]
pub enum KeyAction {
    Install,
    Use,
    Remove,
}

impl Client {
    pub async fn keyring(&self) -> Result<Keyring> {
        self.get("keyring.list", "agent/keyring/list", NEEDS).timeout(TIMEOUT).json().await
    }

    /// Each action can be repeated. One that fails may have reached some of the servers. The reply lists no keys.
    pub async fn change_keyring(&self, action: KeyAction, key: &GossipKey) -> Result<Keyring> {
        let path = match action {
            KeyAction::Install => "agent/keyring/install",
            KeyAction::Use => "agent/keyring/use",
            KeyAction::Remove => "agent/keyring/remove",
        };
        self.write(Method::PUT, "keyring.write", path, NEEDS).timeout(TIMEOUT).body(&json!({"Key": key.0})).json().await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: &str = "AAECAwQFBgcICQoLDA0ODw==";

    #[test]
    fn a_key_is_read_as_people_save_it() {
        for text in [KEY.to_owned(), format!("{KEY}\n"), format!("\u{feff} {KEY}\r\n")] {
            assert_eq!(GossipKey::parse(text.as_bytes()).unwrap().expose(), KEY);
        }
        for (text, expected) in [("", "0 bytes"), ("TUFSS0VS", "6 bytes"), ("MARKER!", "not base64")] {
            let error = GossipKey::parse(text.as_bytes()).err().unwrap();
            assert!(error.contains(expected) && !error.contains("MARKER"), "{error}");
        }
    }

    #[test]
    fn fingerprints_are_frozen() {
        assert_eq!(GossipKey::parse(KEY.as_bytes()).unwrap().fingerprint(), "333baf9ea0e436ad");
    }
}
