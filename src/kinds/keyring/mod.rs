//! NomadGossipKeyring.

mod api;
mod census;
pub mod rotate;

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;

use self::api::{KeyringSpec, KeyringStatus, NomadGossipKeyring};
use self::rotate::{Rotation, explain, pending};
use crate::api::common::{DriftPolicy, Plan};
use crate::api::outcome::{Outcome, Reason, Result};
use crate::connection::Access;
use crate::connection::claim::{Claim, ClaimKey, Ownership, Standing};
use crate::controller::{Kind, ReconcileContext};
use crate::k8s::{Lookup, SourceKind};
use crate::nomad::Client;
use crate::nomad::keyring::{GossipKey, Keyring};
use crate::text::{digest_json, list};

/// The keyring cannot be waited on, and every server logs each look at it.
const POLL: Duration = Duration::from_secs(30);
const WHAT: &str = "this cluster's gossip keyring";

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
struct KeyringClaim {
    ownership: Ownership,
    servers: BTreeSet<String>,
    /// `None` while a rotation is under way.
    applied: Option<Applied>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
struct Applied {
    goal: Goal,
    /// The fingerprints of the keys that were left. Nomad does not tell which is primary, so a
    /// change to these is the only sign that someone has been at work.
    installed: BTreeSet<String>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
struct Goal {
    fingerprint: String,
    remove_others: bool,
    retry: Option<String>,
}

pub struct KeyringKind;

impl Kind for KeyringKind {
    const NAME: &'static str = "NomadGossipKeyring";
    type Resource = NomadGossipKeyring;
    type Status = KeyringStatus;
    type Memory = ();

    async fn reconcile(cx: &mut ReconcileContext, status: &mut KeyringStatus, _: &mut ()) -> Result<Outcome> {
        (status.plan, status.missing_servers) = (None, Vec::new());
        let spec: KeyringSpec = cx.object.spec()?;
        let key = read_key(cx, &spec).await?;
        let (access, mut claim) = observe(cx).await?;
        let (client, me) = (&access.connection.client, cx.holder());
        let predecessor = spec.take_over_from.as_ref().map(|from| cx.predecessor(from));
        let is_owned = claim.content.ownership.standing(&me, predecessor.as_deref(), WHAT)? != Standing::Unowned;
        require_encryption(client).await?;

        let goal =
            Goal { fingerprint: key.fingerprint(), remove_others: spec.remove_other_keys, retry: cx.retry_token() };
        let applied = claim.content.applied.clone();
        let gate = cx.gate(applied.as_ref().is_none_or(|applied| applied.goal != goal)).await;
        if !is_owned {
            gate.clone()?;
        }
        let (members, peers) = tokio::try_join!(client.members(), client.peers())?;
        let census = census::take(&members, &peers, &claim.content.servers, spec.expected_servers);
        status.missing_servers.clone_from(&census.missing);
        if cx.may_write() {
            let mut next = KeyringClaim { servers: census.known, ..claim.content.clone() };
            next.ownership.take(&me);
            cx.hold(&access.connection, Vec::new()).await?;
            claim.write(client, next).await?;
        }

        let keyring = client.keyring().await.map_err(explain)?;
        let rotation = Rotation { client, expected: census.expected };
        // While a new key waits for a dependency, the last one is kept up.
        let last = applied.and_then(|Applied { goal, .. }| {
            Some((keyring.holders.keys().find(|key| key.fingerprint() == goal.fingerprint)?.clone(), goal))
        });
        let outcome = match if gate.is_ok() { Some((key, goal)) } else { last } {
            Some((key, goal)) => sync(cx, status, &mut claim, &rotation, keyring, &key, goal).await,
            None => Ok(synced()),
        };
        Ok(gate.and(outcome).unwrap_or_else(|outcome| outcome).recheck_within(POLL))
    }

    async fn clean_up(cx: &mut ReconcileContext, _: &mut KeyringStatus) -> Result<()> {
        let released = async {
            let (access, mut claim) = observe(cx).await?;
            if cx.common.dry_run || !claim.content.ownership.is_held_by(&cx.holder()) {
                return Ok(());
            }
            claim.write(&access.connection.client, KeyringClaim::default()).await
        };
        let released = released.await;
        cx.orphan_regardless(released)
    }
}

async fn read_key(cx: &mut ReconcileContext, spec: &KeyringSpec) -> Result<GossipKey> {
    let name = spec.key_secret_ref.key.as_deref().unwrap_or("key");
    let (source, secret) = cx.source(SourceKind::Secret, &spec.key_secret_ref.name).await?;
    let text = secret.data.get(name);
    let text = text.ok_or_else(|| Reason::SourceNotFound.because(format!("{source} has no key {name:?}; add it")))?;
    GossipKey::parse(text).map_err(|fault| {
        Reason::InvalidSpec.because(format!("The key in {source} {fault}. Make one with `nomad-operator keygen`"))
    })
}

async fn observe(cx: &ReconcileContext) -> Result<(Access, Claim<KeyringClaim>)> {
    let access = cx.connect().await?;
    let claim = cx.read_claim(&access, ClaimKey::cluster_wide("keyring", "gossip"), |it: &KeyringClaim, me| {
        it.ownership.knows(me)
    });
    let claim = claim.await?;
    Ok((access, claim))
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

async fn sync(
    cx: &mut ReconcileContext,
    status: &mut KeyringStatus,
    claim: &mut Claim<KeyringClaim>,
    rotation: &Rotation<'_>,
    mut keyring: Keyring,
    key: &GossipKey,
    goal: Goal,
) -> Result<Outcome> {
    (status.installed_keys, status.servers) = (Some(keyring.holders.len()), Some(keyring.servers));
    let applied = claim.content.applied.as_ref().filter(|applied| applied.goal == goal);
    let is_applied = applied.is_some();
    let changes = changes(&keyring, key, &goal, applied);
    if !changes.is_empty() {
        status.plan = Plan::of(&changes);
        if is_applied {
            cx.report_drift(list(&changes));
        }
        cx.require_writable(&list(&changes))?;
        if is_applied && cx.common.drift_policy == DriftPolicy::Warn {
            return Ok(cx.tolerate_drift(&list(&changes)));
        }
    }
    if !changes.is_empty() || !is_applied {
        if !status.missing_servers.is_empty() {
            return Err(pending(format!(
                "The old key stays while a server is missing: {}. If it is gone for good, set spec.expectedServers to the \
                 number that remain, and run `nomad server force-leave` if gossip calls it failed",
                list(&status.missing_servers)
            )));
        }
        rotation.require_everyone(&keyring)?;
    }
    if !changes.is_empty() {
        // From here on nothing is known of the primary. Or else a rotation or a repair that is cut
        // short could look done, and going back to the last key halfway could look like drift.
        let applied = is_applied.then(|| Applied { goal: goal.clone(), installed: BTreeSet::new() });
        claim.write(rotation.client, KeyringClaim { applied, ..claim.content.clone() }).await?;
        keyring = rotation.promote(key).await?;
        if goal.remove_others {
            keyring = rotation.remove_others(key, &keyring).await?;
        }
        (status.plan, status.installed_keys) = (None, Some(keyring.holders.len()));
        match is_applied {
            true => cx.repaired(&list(&changes)),
            false => cx.acted("Rotated", format!("Key {} is primary on {} servers", goal.fingerprint, keyring.servers)),
        }
    }
    status.primary_key_fingerprint = Some(goal.fingerprint.clone());
    if cx.may_write() {
        let revision = digest_json(json!([goal.fingerprint, goal.remove_others]))[..8].to_owned();
        let applied = Some(Applied { goal, installed: fingerprints(&keyring) });
        claim.write(rotation.client, KeyringClaim { applied, ..claim.content.clone() }).await?;
        status.common.revision = Some(revision);
    }
    Ok(synced())
}

fn synced() -> Outcome {
    Reason::Synced.because("The key in the Secret is the primary one")
}

fn fingerprints(keyring: &Keyring) -> BTreeSet<String> {
    keyring.holders.keys().map(GossipKey::fingerprint).collect()
}

/// `applied` is what reaching this very goal left behind, if it has been reached.
fn changes(keyring: &Keyring, key: &GossipKey, goal: &Goal, applied: Option<&Applied>) -> Vec<String> {
    let (installed, ours) = (fingerprints(keyring), &goal.fingerprint);
    let is_primary = keyring.is_everywhere(key)
        && (installed.len() == 1 || applied.is_some_and(|applied| installed.is_subset(&applied.installed)));
    let mut changes = Vec::new();
    changes.extend((!keyring.is_everywhere(key)).then(|| format!("install key {ours}")));
    changes.extend((!is_primary).then(|| format!("make key {ours} primary")));
    let others = installed.iter().filter(|other| goal.remove_others && *other != ours);
    changes.extend(others.map(|other| format!("remove key {other}")));
    changes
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
