//! Finds the region's servers, and reads and sets the workers of each.

use std::collections::BTreeMap;

use super::api::{ServerStatus, WorkersSpec};
use super::settings::steps;
use crate::api::{Outcome, Reason, Result};
use crate::connection::Access;
use crate::nomad::Client;
use crate::nomad::agent::Member;
use crate::nomad::scheduler::{CORE, WorkerLimits, Workers};
use crate::text::clip;

pub struct Server {
    /// Its name in gossip, which ends in its region.
    pub name: String,
    client: Client,
    pub workers: Workers,
    states: BTreeMap<String, u64>,
}

/// A server whose workers could not be read.
struct Silent {
    name: String,
    cause: String,
    /// Why that keeps the resource from being Ready, if it does.
    trouble: Option<Outcome>,
}

#[derive(Default)]
pub struct Servers {
    pub found: Vec<Server>,
    silent: Vec<Silent>,
    /// The names of the region's servers in gossip, and of those among them that are alive.
    pub members: Vec<String>,
    pub alive: Vec<String>,
}

impl Servers {
    pub async fn read(access: &Access, spec: &WorkersSpec) -> Result<Self> {
        let connection = &access.connection;
        let region = connection.region().await?;
        let mut members = connection.client.members().await?;
        members.retain(|member| !member.has_left() && member.tag("region") == region);
        let alive = || members.iter().filter(|member| member.is_alive());
        let name = |member: &Member| member.name.clone();
        let mut servers =
            Self { members: members.iter().map(name).collect(), alive: alive().map(name).collect(), ..Self::default() };

        let hosts: Vec<&str> = members.iter().map(|member| member.addr.as_str()).collect();
        let candidates: Vec<(String, Result<Client>)> = if !spec.servers.is_empty() {
            spec.servers
                .iter()
                .map(|address| (clip(address, 128), access.client_for(address, &hosts, region)))
                .collect()
        } else if members.len() == 1 && connection.client.workers().await.is_ok() {
            // Whatever stands in front of an only server leads to it.
            vec![(members[0].name.clone(), Ok(connection.client.clone()))]
        } else {
            alive().map(|member| (member.name.clone(), connection.client_for_server(&member.addr, region))).collect()
        };
        let reads = candidates.into_iter().map(|(label, client)| async move { (label, Server::read(client).await) });
        let mut failed = Vec::new();
        for (label, read) in futures::future::join_all(reads).await {
            let is_new = |server: &Server| servers.members.contains(&server.name) && !servers.has(&server.name);
            match read {
                Ok(server) if is_new(&server) && (!spec.servers.is_empty() || server.name == label) => {
                    servers.found.push(server)
                }
                Ok(server) => failed.push((
                    label,
                    Reason::NomadUnavailable.because(format!("{} answers at its address", clip(&server.name, 128))),
                )),
                Err(outcome) => failed.push((label, outcome)),
            }
        }
        // A server that gossip has given up on will come back without its workers anyway.
        let has_all = servers.alive.iter().all(|name| servers.has(name));
        for (name, outcome) in failed {
            let cause = clip(&outcome.cause.as_ref().map_or_else(|| outcome.to_string(), ToString::to_string), 200);
            let hint = "If the servers listen elsewhere, list their addresses in spec.workers.servers";
            let trouble = match outcome.reason {
                Reason::NomadUnavailable => (!has_all)
                    .then(|| Reason::NodesPending.because(format!("Server {name} cannot be reached: {cause}. {hint}"))),
                _ => Some(outcome),
            };
            servers.silent.push(Silent { name, cause, trouble });
        }
        for member in &members {
            if !servers.has(&member.name) && !servers.silent.iter().any(|silent| silent.name == member.name) {
                let cause =
                    if member.is_alive() { "no address in spec.workers.servers reaches it" } else { "it is down" };
                servers.silent.push(Silent { name: member.name.clone(), cause: cause.to_owned(), trouble: None });
            }
        }
        servers.found.sort_by(|a, b| a.name.cmp(&b.name));
        servers.silent.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(servers)
    }

    fn has(&self, name: &str) -> bool {
        self.found.iter().any(|server| server.name == name)
    }

    pub fn status(&self, spec: Option<&WorkersSpec>) -> Vec<ServerStatus> {
        let short = |name: &str| {
            clip(name.rsplit_once('.').filter(|_| !name.contains("://")).map_or(name, |(short, _)| short), 128)
        };
        let found = self.found.iter().map(|server| ServerStatus {
            name: short(&server.name),
            synced: spec.is_none_or(|spec| spec.applied_to(&server.workers) == server.workers),
            num_schedulers: Some(server.workers.num_schedulers),
            enabled_schedulers: server
                .workers
                .enabled_schedulers
                .iter()
                .filter(|name| *name != CORE)
                .cloned()
                .collect(),
            workers: server.states.clone(),
            message: None,
        });
        let silent = self.silent.iter().map(|it| ServerStatus {
            name: short(&it.name),
            message: Some(it.cause.clone()),
            ..ServerStatus::default()
        });
        found.chain(silent).collect()
    }

    pub fn trouble(&self) -> Option<Outcome> {
        self.silent.iter().find_map(|server| server.trouble.clone())
    }
}

impl Server {
    async fn read(client: Result<Client>) -> Result<Self> {
        let client = client?;
        let (reply, states) = (client.workers().await?, client.worker_states().await?);
        Ok(Self { name: reply.server_id, client, workers: reply.workers, states })
    }

    pub async fn require_safe(&self, wanted: &Workers) -> Result<()> {
        let WorkerLimits { configured, cpus } = self.client.worker_limits().await?;
        // Older Nomad starts any number that it is asked for.
        if let Some(cpus) =
            cpus.filter(|cpus| wanted.num_schedulers > *cpus && wanted.num_schedulers != self.workers.num_schedulers)
        {
            let message =
                format!("numSchedulers may be at most the number of CPUs, and server {} has {cpus}", self.name);
            return Err(Reason::InvalidSpec.because(message));
        }
        // On a reload the server compares its config file's list with the one that it runs, and
        // reads past the end of one that is a prefix of it.
        if !wanted.is_cut_short_of(&configured) {
            return Ok(());
        }
        Err(Reason::InvalidSpec.because(format!(
            "This enabledSchedulers would crash server {} on its next reload: Nomad panics when the list, sorted, is the start of \
             the one in its config file. Add {:?}, or set enabled_schedulers in the config file",
            self.name,
            configured.last().map_or("", String::as_str)
        )))
    }

    pub async fn set(&mut self, wanted: &Workers) -> Result<()> {
        for step in steps(&self.workers, wanted) {
            self.workers = self.client.set_workers(&step).await?;
        }
        self.states = self.client.worker_states().await?;
        if self.workers == *wanted { Ok(()) } else { Err(Outcome::raced("A server's workers")) }
    }
}
