//! NomadGossipKeyring.

mod api;
mod census;
pub mod rotate;

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;

use self::api::{KeyringSpec, KeyringStatus, NomadGossipKeyring};
use self::census::Census;
use self::rotate::{Rotation, explain, pending};
use crate::api::{Reason, Result};
use crate::connection::claim::ClaimKey;
use crate::connection::{Access, Feeds};
use crate::controller::{InventoryEntry, ReconcileContext};
use crate::k8s::{Resource, SourceKind};
use crate::managed::{Change, Claimed, Diff, Lifecycle, OwnerEntry, Ownership, Reach, Side, Standing, State, Target};
use crate::nomad::Client;
use crate::nomad::keyring::{GossipKey, Keyring};
use crate::text::{digest_json, list};

/// The keyring cannot be waited on, and every server logs each look at it.
const POLL: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct KeyringClaim {
    ownership: Ownership,
    servers: BTreeSet<String>,
    /// `None` while a rotation is under way.
    applied: Option<Applied>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
struct Applied {
    #[serde(rename = "goal")]
    revision: Revision,
    /// The fingerprints of the keys that were left. Nomad does not tell which is primary, so a
    /// change to these is the only sign that someone has been at work.
    installed: BTreeSet<String>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
struct Revision {
    fingerprint: String,
    remove_others: bool,
    retry: Option<String>,
}

impl OwnerEntry for KeyringClaim {
    fn ownership(&mut self) -> &mut Ownership {
        &mut self.ownership
    }
}

pub struct KeyringKind;

#[derive(Clone)]
pub struct Desired {
    key: GossipKey,
    revision: Revision,
    expected_servers: Option<usize>,
}

pub struct Observed {
    census: Census,
    /// It cannot be read while a server is down, and the census must be stored even then.
    keyring: Result<Keyring>,
}

fn target() -> Target {
    let what = "this cluster's gossip keyring".to_owned();
    Target { key: ClaimKey::cluster_wide("keyring", "gossip"), what, object: None, reach: Reach::Federation }
}

impl Lifecycle for KeyringKind {
    const KIND: &'static str = crate::api::KEYRING_KIND;
    type Resource = NomadGossipKeyring;
    type Status = KeyringStatus;
    type Entry = KeyringClaim;
    type Desired = Desired;
    type Observed = Observed;
    type Memory = ();

    async fn desired(resource: &mut impl Resource) -> Result<Desired> {
        let (spec, retry) = (resource.spec::<KeyringSpec>()?, resource.retry_token());
        let name = spec.key_secret_ref.key.as_deref().unwrap_or("key");
        let (source, secret) = resource.source(SourceKind::Secret, &spec.key_secret_ref.name).await?;
        let text = secret.data.get(name).ok_or_else(|| source.missing_key(name))?;
        let key = GossipKey::parse(text).map_err(|fault| {
            Reason::InvalidSpec.because(format!("The key in {source} {fault}. Make one with `nomad-operator keygen`"))
        })?;
        let revision = Revision { fingerprint: key.fingerprint(), remove_others: spec.remove_other_keys, retry };
        Ok(Desired { key, revision, expected_servers: spec.expected_servers })
    }

    fn target(_: &mut Desired, _: &Access) -> Result<Target> {
        Ok(target())
    }

    fn held_targets(_: Vec<InventoryEntry>, _: &Access) -> Result<Vec<Target>> {
        Ok(vec![target()])
    }

    async fn observe(claim: &Claimed<KeyringClaim>, desired: &Desired) -> Result<Observed> {
        let client = claim.client();
        require_encryption(client).await?;
        let (members, peers) = tokio::try_join!(client.members(), client.peers())?;
        let census = census::take(&members, &peers, &claim.entry.servers, desired.expected_servers);
        Ok(Observed { census, keyring: client.keyring().await.map_err(explain) })
    }

    fn revision(Desired { revision, .. }: &Desired) -> Option<String> {
        Some(digest_json(json!([revision.fingerprint, revision.remove_others]))[..8].to_owned())
    }

    fn diff(state: &State<Self>) -> Diff {
        let (Observed { census, keyring }, is_applied) = (&state.observed, state.applied().is_some());
        let mut diff =
            Diff { is_new_revision: !is_applied, trouble: keyring.as_ref().err().cloned(), ..Diff::default() };
        let Ok(keyring) = keyring else { return diff };
        for step in state.steps(keyring) {
            diff.add(is_applied, Change::field(Vec::new(), step, Side::Absent, Side::Absent));
        }
        if is_applied && diff.drift.is_empty() {
            return diff;
        }
        diff.trouble = match &census.missing[..] {
            [] => state.rotation().require_everyone(keyring).err(),
            missing => Some(pending(format!(
                "The old key stays while a server is missing: {}. If it is gone for good, set spec.expectedServers to the \
                 number that remain, and run `nomad server force-leave` if gossip calls it failed",
                list(missing)
            ))),
        };
        diff
    }

    fn last_applied(_: &mut ReconcileContext, state: &State<Self>) -> Option<Desired> {
        let revision = state.claim.entry.applied.clone()?.revision;
        let mut installed = state.observed.keyring.as_ref().ok()?.holders.keys();
        let key = installed.find(|key| key.fingerprint() == revision.fingerprint)?.clone();
        Some(Desired { key, revision, ..state.desired })
    }

    async fn apply(cx: &mut ReconcileContext, state: &mut State<Self>, diff: &mut Diff) -> Result<()> {
        let Desired { key, revision, .. } = state.desired.clone();
        let mut next = KeyringClaim { servers: state.observed.census.known.clone(), ..state.claim.entry.clone() };
        state.claim.store(cx, next.clone()).await?;
        if !diff.repairs {
            return Ok(());
        }
        diff.trouble.clone().map_or(Ok(()), Err)?;
        if !diff.edits.is_empty() || !diff.drift.is_empty() {
            // The claim forgets the primary first. Otherwise a rotation or a repair that is cut short
            // could look done, and going back to the last key halfway could look like drift.
            next.applied = state.applied().map(|_| Applied { revision: revision.clone(), installed: BTreeSet::new() });
            state.claim.store(cx, next.clone()).await?;
            let mut keyring = state.rotation().promote(&key).await?;
            if revision.remove_others {
                keyring = state.rotation().remove_others(&key, &keyring).await?;
            }
            if diff.is_new_revision {
                cx.acted("Rotated", format!("Key {} is primary on {} servers", revision.fingerprint, keyring.servers));
            }
            state.observed.keyring = Ok(keyring);
        }
        next.applied = state.observed.keyring.as_ref().ok().map(|it| Applied { revision, installed: fingerprints(it) });
        state.claim.store(cx, next).await
    }

    fn report(state: &State<Self>, status: &mut KeyringStatus) {
        status.missing_servers.clone_from(&state.observed.census.missing);
        let Ok(keyring) = &state.observed.keyring else { return };
        (status.installed_keys, status.servers) = (Some(keyring.holders.len()), Some(keyring.servers));
        if state.steps(keyring).is_empty() {
            status.primary_key_fingerprint = Some(state.desired.revision.fingerprint.clone());
        }
        if state.applied().is_some() && state.claim.standing == Standing::Held {
            status.common.revision = Self::revision(&state.desired);
        }
    }

    fn follow(_: &ReconcileContext, _: &Feeds, _: &mut State<Self>) -> Option<Duration> {
        Some(POLL)
    }
}

impl State<KeyringKind> {
    /// What reaching the desired revision left behind, if it has been reached.
    fn applied(&self) -> Option<&Applied> {
        self.claim.entry.applied.as_ref().filter(|applied| applied.revision == self.desired.revision)
    }

    fn rotation(&self) -> Rotation<'_> {
        Rotation { client: self.claim.client(), expected: self.observed.census.expected }
    }

    fn steps(&self, keyring: &Keyring) -> Vec<String> {
        let Desired { key, revision: Revision { fingerprint: ours, remove_others, .. }, .. } = &self.desired;
        let installed = fingerprints(keyring);
        let is_primary = keyring.is_everywhere(key)
            && (installed.len() == 1 || self.applied().is_some_and(|applied| installed.is_subset(&applied.installed)));
        let mut steps = Vec::new();
        steps.extend((!keyring.is_everywhere(key)).then(|| format!("install key {ours}")));
        steps.extend((!is_primary).then(|| format!("make key {ours} primary")));
        let others = installed.iter().filter(|other| *remove_others && *other != ours);
        steps.extend(others.map(|other| format!("remove key {other}")));
        steps
    }
}

async fn require_encryption(client: &Client) -> Result<()> {
    let agent = client.agent().await?;
    let fault = if !agent.is_server() {
        "The connection reaches a client agent, and only servers have a keyring. Give it a server's address"
    } else if !agent.encrypts_gossip() {
        "This cluster's gossip is not encrypted, and Nomad cannot turn that on while it runs. Set server.encrypt to \
         this key on every server, and restart them"
    } else {
        return Ok(());
    };
    Err(Reason::InvalidSpec.because(fault).with_backoff())
}

fn fingerprints(keyring: &Keyring) -> BTreeSet<String> {
    keyring.holders.keys().map(GossipKey::fingerprint).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_claim_is_frozen() {
        let stored = json!({
            "ownership": {"holder": {"owner": "default/a/NomadGossipKeyring/b", "uid": "1"}},
            "servers": ["s0.global"],
            "applied": {"goal": {"fingerprint": "ab", "removeOthers": true, "retry": null}, "installed": ["ab"]},
        });
        assert_eq!(json!(serde_json::from_value::<KeyringClaim>(stored.clone()).unwrap()), stored);
    }
}
