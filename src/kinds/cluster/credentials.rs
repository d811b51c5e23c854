//! The cluster's Secrets. Each is stored before its first use, so that no crash can lock the user out.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;

use super::api::Tls;
use super::build;
use super::certificates::{self, Authority, Request, set, text};
use super::estate::{Data, Estate};
use super::goal::{Goal, invalid};
use super::names::{ByRole, Role};
use super::state::State;
use crate::api::verdict::{Reason, Result, Verdict};
use crate::controller::Pass;
use crate::k8s::{Lookup, SourceKind};
use crate::kinds::keyring::rotate::Rotation;
use crate::nomad::Client;
use crate::nomad::keyring::GossipKey;

/// A kubelet takes a minute or two to bring a changed Secret into a pod.
const SETTLING: Duration = Duration::from_secs(600);

/// A new one would not be the one that Nomad knows.
fn lost(name: &str, key: &str) -> Verdict {
    Reason::SourceNotFound
        .because(format!(
            "Secret {name} has no valid {key:?}, and the running cluster needs the one that it had. Put it back"
        ))
        .with_backoff()
}

pub async fn keep(pass: &mut Pass, estate: &mut Estate, spec: &Tls, state: &State) -> Result<()> {
    let (gossip, access) = (estate.names.of("gossip"), estate.names.of("access"));
    let mut shared = estate.secret(&access).unwrap_or_default();
    if state.fixed.tls {
        set(&mut shared, "ca.crt", keep_certificates(pass, estate, spec, state).await?);
    }
    if state.fixed.acl && !shared.contains_key("token") {
        if state.is_secured {
            return Err(lost(&access, "token"));
        }
        let hex = hex::encode(crate::text::random_bytes::<16>());
        set(&mut shared, "token", [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-"));
    }
    estate.put_secret(&access, &shared).await?;

    let mut data = estate.secret(&gossip).unwrap_or_default();
    let key = match GossipKey::parse(text(&data, "key").as_bytes()) {
        Ok(key) => key,
        Err(_) if state.is_formed => return Err(lost(&gossip, "key")),
        Err(_) => GossipKey::generate(),
    };
    data.entry("rotated-at".to_owned()).or_insert_with(|| pass.now.to_string().into_bytes());
    set_key(&mut data, &key);
    estate.put_secret(&gossip, &data).await
}

fn set_key(data: &mut Data, key: &GossipKey) {
    set(data, "key", key.expose());
    set(data, "gossip.hcl", build::gossip(key));
}

/// Returns the certificates to trust.
async fn keep_certificates(pass: &mut Pass, estate: &mut Estate, spec: &Tls, state: &State) -> Result<String> {
    let (names, tls, lifetime) = (estate.names.clone(), estate.names.of("tls"), spec.checked_lifetime()?);
    let ca_name = spec.ca_secret_name.clone().unwrap_or_else(|| names.of("ca"));
    let unusable =
        |fault: anyhow::Error| invalid(format!("The CA in Secret {ca_name} cannot be used: {fault}")).with_backoff();
    let ca = if spec.ca_secret_name.is_some() {
        pass.source(SourceKind::Secret, &ca_name).await?.1.data.clone()
    } else {
        let ca = certificates::own_authority(estate.secret(&ca_name), &names.cluster, pass.now).map_err(unusable)?;
        estate.put_secret(&ca_name, &ca).await.map(|()| ca)?
    };
    let service = format!("{}.{}.svc", names.cluster, names.namespace);
    let inside = [names.cluster.clone(), format!("{service}.cluster.local"), service];
    let names_of = |role: Role| {
        let own =
            [format!("{}.{}.nomad", role.name(), state.fixed.region), "localhost".to_owned(), "127.0.0.1".to_owned()];
        own.iter().chain(inside.iter().chain(&spec.extra_names).filter(|_| role == Role::Server)).cloned().collect()
    };
    let request = Request { names: ByRole::with(names_of), lifetime, settling: SETTLING };
    let stored = estate.secret(&tls);
    let next =
        Authority::open(&ca, pass.now).and_then(|ca| ca.next(stored.clone(), &request, pass.now)).map_err(unusable)?;
    estate.put_secret(&tls, &next).await?;
    if stored.is_some_and(|stored| stored.get("server.crt") != next.get("server.crt")) {
        pass.acted("Renewed", "Issued new certificates, which the agents load without a restart");
    }
    Ok(text(&next, "ca.crt"))
}

pub fn is_rotating(estate: &Estate) -> bool {
    estate.secret(&estate.names.of("gossip")).is_some_and(|data| data.contains_key("next"))
}

pub fn is_rotation_due(estate: &Estate, goal: &Goal, now: Timestamp) -> bool {
    let last = estate.secret(&estate.names.of("gossip")).and_then(|data| text(&data, "rotated-at").parse().ok());
    let age = now.duration_since(last.unwrap_or(Timestamp::UNIX_EPOCH));
    goal.rotate_every.is_some_and(|every| age.as_secs_f64() >= every.as_secs_f64())
}

/// `next` is in the Secret for as long as a rotation is under way. `key`, from which a server with
/// an empty volume starts, is at all times one that every other server holds.
pub async fn rotate(pass: &mut Pass, estate: &mut Estate, client: &Client, servers: usize) -> Result<()> {
    let name = estate.names.of("gossip");
    let mut data = estate.secret(&name).unwrap_or_default();
    let key = GossipKey::parse(text(&data, "next").as_bytes()).unwrap_or_else(|_| GossipKey::generate());
    set(&mut data, "next", key.expose());
    estate.put_secret(&name, &data).await?;

    let rotation = Rotation { client, expected: servers };
    let keyring = rotation.promote(&key).await?;
    set_key(&mut data, &key);
    estate.put_secret(&name, &data).await?;
    rotation.remove_others(&key, &keyring).await?;

    data.remove("next");
    set(&mut data, "rotated-at", pass.now);
    estate.put_secret(&name, &data).await?;
    pass.acted("Rotated", format!("Gossip key {} is primary on {servers} servers", key.fingerprint()));
    Ok(())
}
