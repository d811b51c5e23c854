//! The steps of a rotation. Each can be repeated, so one that is cut short starts again from the top.

use std::time::Duration;

use crate::api::{Outcome, Reason, Result};
use crate::nomad::keyring::{GossipKey, KeyAction, Keyring};
use crate::nomad::{self, Client};

pub struct Rotation<'a> {
    pub client: &'a Client,
    /// Nothing is changed unless this many servers answer.
    pub expected: usize,
}

pub fn pending(message: String) -> Outcome {
    Reason::NodesPending.because(message).recheck_in(Duration::from_secs(2))
}

/// Nomad gives a count, and no reason or name.
pub fn explain(error: nomad::Error) -> Outcome {
    match error.words().filter(|_| error.says(" nodes reported ")) {
        Some(count) => pending(format!(
            "Not every server took part ({count}), so no key is removed. One that is down is named once gossip has noticed"
        )),
        None => error.into(),
    }
}

impl Rotation<'_> {
    pub fn require_everyone(&self, keyring: &Keyring) -> Result<()> {
        if keyring.servers >= self.expected {
            return Ok(());
        }
        Err(pending(format!("Only {} of {} servers answer, so the old key stays", keyring.servers, self.expected)))
    }

    async fn read(&self) -> Result<Keyring> {
        let keyring = self.client.keyring().await.map_err(explain)?;
        self.require_everyone(&keyring).map(|()| keyring)
    }

    async fn confirm(&self, key: &GossipKey) -> Result<Keyring> {
        let keyring = self.read().await?;
        match keyring.is_everywhere(key) {
            true => Ok(keyring),
            false => Err(pending("Not every server holds the new key yet, so the old key stays".to_owned())),
        }
    }

    /// Returns the keyring once every server holds `key` and has been told to use it.
    pub async fn promote(&self, key: &GossipKey) -> Result<Keyring> {
        if !self.read().await?.is_everywhere(key) {
            self.client.change_keyring(KeyAction::Install, key).await.map_err(explain)?;
            self.confirm(key).await?;
        }
        // A server that missed this would look no different afterwards.
        self.require_everyone(&self.client.change_keyring(KeyAction::Use, key).await.map_err(explain)?)?;
        self.confirm(key).await
    }

    /// `keyring` must come from [`Self::promote`].
    pub async fn remove_others(&self, key: &GossipKey, keyring: &Keyring) -> Result<Keyring> {
        for other in keyring.holders.keys().filter(|other| *other != key) {
            self.client.change_keyring(KeyAction::Remove, other).await.map_err(explain)?;
        }
        let keyring = self.confirm(key).await?;
        if keyring.holders.len() == 1 { Ok(keyring) } else { Err(Outcome::raced("The gossip keyring")) }
    }
}
