//! Nomad's side. All reads of a sample run at once, so that dead servers cost one time-out.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use futures::StreamExt;
use futures::future::join_all;
use indicatif::ProgressBar;
use k8s_openapi::jiff::Timestamp;
use serde_json::Value;
use tokio::time::Instant;

use super::Args;
use super::bundle::{Bundle, folder};
use super::redact::NOMAD;
use crate::connection::Connection;
use crate::nomad::agent::{Agent, Member};
use crate::nomad::diagnostics::Probe;
use crate::nomad::jobs::items;
use crate::nomad::{self, Client, raft};

const AGENT_READ: &str = "agent read (with ACLs off, enable_debug)";
const AGENT_WRITE: &str = "agent write (with ACLs off, enable_debug)";
const JOBS: &str = "read-job";
/// Nomad takes 5 s to say that it has no leader.
const LEADER_TIMEOUT: Duration = Duration::from_secs(2);

/// What the summary needs of the samples. All of it is redacted.
#[derive(Default)]
pub struct Samples {
    /// Each sample's leader: empty if there was none, and left out if Nomad did not answer.
    pub leaders: Vec<String>,
    pub count: usize,
    /// The last sample that Nomad answered.
    pub last: Sample,
}

#[derive(Default)]
pub struct Sample {
    pub is_stale: bool,
    /// The region's servers.
    pub members: Vec<Member>,
    /// The replies about the whole cluster, by file name.
    pub files: BTreeMap<&'static str, Value>,
    /// The servers that were looked at.
    pub servers: BTreeMap<String, Server>,
}

pub struct Server {
    pub answers: bool,
    pub last_log_index: Option<u64>,
}

impl Sample {
    pub fn file(&self, name: &str) -> &Value {
        self.files.get(name).unwrap_or(&Value::Null)
    }
}

pub fn text<'a>(value: &'a Value, field: &str) -> &'a str {
    value[field].as_str().unwrap_or_default()
}

pub async fn collect(bundle: &Bundle, args: &Args, bar: &ProgressBar, stop: impl Future<Output = ()>) -> Samples {
    let mut samples = Samples::default();
    let connection = match args.target.open().await {
        Ok(access) => access.connection,
        Err(error) => {
            bundle.miss("nomad", error);
            return samples;
        }
    };
    let started = Instant::now();
    let sampling = async {
        loop {
            samples.count += 1;
            bar.set_message(format!("Taking sample {}", samples.count));
            let due = Instant::now() + args.interval;
            let root = format!("nomad/{:03}-{}", samples.count, Timestamp::now().strftime("%H%M%SZ"));
            let sampler = Sampler { bundle, args, connection: &connection, root, is_stale: AtomicBool::new(false) };
            match sampler.leader().await {
                Ok(leader) => {
                    samples.last = sampler.sample().await;
                    samples.leaders.push(leader);
                }
                Err(error) => bundle.miss("nomad", error),
            }
            if due > started + args.duration + args.interval / 10 || args.duration.is_zero() {
                return;
            }
            bar.set_message(format!("Waiting for sample {}; Ctrl-C ends the capture", samples.count + 1));
            tokio::time::sleep_until(due).await;
        }
    };
    tokio::select! {
        () = sampling => {}
        () = stop => bundle.miss("nomad", "the capture was interrupted"),
    }
    samples
}

struct Sampler<'a> {
    bundle: &'a Bundle,
    args: &'a Args,
    connection: &'a Connection,
    root: String,
    is_stale: AtomicBool,
}

impl Sampler<'_> {
    fn client(&self) -> &Client {
        &self.connection.client
    }

    /// Empty if there is none. Fails if the agent does not answer at all.
    async fn leader(&self) -> nomad::Result<String> {
        let probe = Probe::new("status/leader", "no permission");
        let (quick, client) = (probe.clone().within(LEADER_TIMEOUT), self.client());
        match tokio::join!(client.probe(&quick, false), client.probe(&probe, true)) {
            (Ok(Value::String(leader)), _) => Ok(leader),
            (_, own_view) => {
                self.is_stale.store(true, Relaxed);
                // A server may name a leader that has just died, so it is asked again after the wait.
                own_view?;
                Ok(client.probe(&probe, true).await?.as_str().unwrap_or_default().to_owned())
            }
        }
    }

    async fn read(&self, client: &Client, probe: &Probe) -> nomad::Result<Value> {
        let is_stale = self.is_stale.load(Relaxed);
        match client.probe(probe, is_stale).await {
            // A short time-out may come before Nomad's word that it has no leader.
            Err(error)
                if !is_stale
                    && (error == nomad::Error::NotServing(nomad::Lack::Leader)
                        || (error.is_outage() && probe.needs_leader())) =>
            {
                self.is_stale.store(true, Relaxed);
                client.probe(probe, true).await
            }
            other => other,
        }
    }

    async fn save(&self, client: &Client, name: &str, probe: Probe) -> nomad::Result<Value> {
        let value = self.read(client, &probe).await.inspect_err(|error| self.bundle.miss(name, error))?;
        Ok(self.bundle.add_json(&format!("{}/{name}", self.root), value, &NOMAD))
    }

    async fn sample(&self) -> Sample {
        let mut probes = vec![
            ("peers", Probe::new("status/peers", "no permission")),
            ("regions", Probe::new("regions", "no permission")),
            ("raft", Probe::new("operator/raft/configuration", "a management token")),
            ("autopilot-configuration", Probe::new("operator/autopilot/configuration", "operator read")),
            ("scheduler", Probe::new("operator/scheduler/configuration", "operator read")),
            ("namespaces", Probe::list("namespaces", "a valid token")),
            ("jobs", Probe::list("jobs", "list-jobs")),
            ("deployments", Probe::list("deployments", JOBS)),
            ("evaluations", Probe::list("evaluations", JOBS)),
            ("allocations", Probe::list("allocations", JOBS)),
        ];
        match self.is_stale.load(Relaxed) {
            true => self.bundle.miss("autopilot-health", "only a leader knows it"),
            false => probes.push(("autopilot-health", Probe::new(raft::HEALTH, "operator read"))),
        }
        let save = async |(name, probe)| Some((name, self.save(self.client(), name, probe).await.ok()?));
        let (files, (members, servers), nodes) =
            tokio::join!(join_all(probes.into_iter().map(save)), self.servers(), self.nodes());
        let files = files.into_iter().flatten().chain(nodes.map(|nodes| ("nodes", nodes))).collect();
        Sample { is_stale: self.is_stale.load(Relaxed), members, files, servers }
    }

    async fn servers(&self) -> (Vec<Member>, BTreeMap<String, Server>) {
        let client = self.client();
        let (gossip, ..) = tokio::join!(
            self.save(client, "members", Probe::new("agent/members", "node read")),
            self.save(client, "agent", Probe::new("agent/self", "agent read")),
            self.save(client, "metrics", Probe::new("metrics", "no permission")),
        );
        let gossip = gossip.unwrap_or_default();
        let region = self.connection.configured_region().or(gossip["ServerRegion"].as_str()).unwrap_or_default();
        let mut members: Vec<Member> = serde_json::from_value(gossip["Members"].clone()).unwrap_or_default();
        members.retain(|member| member.tag("region") == region && !member.has_left());
        members.sort_by(|a, b| a.name.cmp(&b.name));

        let is_named = |member: &Member, name: &String| [name, &format!("{name}.{region}")].contains(&&member.name);
        for name in self.args.servers.iter().filter(|name| !members.iter().any(|member| is_named(member, name))) {
            self.bundle.miss(&format!("servers/{}", folder(name)), "gossip knows no server of this name");
        }
        let chosen = members
            .iter()
            .filter(|member| self.args.servers.is_empty() || self.args.servers.iter().any(|it| is_named(member, it)));
        let look = async |member: &Member| (member.name.clone(), self.server(member, region, members.len() == 1).await);
        let servers = join_all(chosen.map(look)).await.into_iter().collect();
        (members, servers)
    }

    async fn server(&self, member: &Member, region: &str, is_alone: bool) -> Server {
        let path = format!("servers/{}", folder(&member.name));
        // These are never forwarded, so they need the server's own address.
        let direct = async {
            let client = match self.connection.client_for_server(&member.addr, region) {
                _ if is_alone && self.client().agent().await.is_ok_and(|it| it.is_server()) => self.client().clone(),
                client => client.map_err(|outcome| nomad::Error::Unreachable(outcome.message))?,
            };
            client.assume_nomad();
            let save = async |name, route| {
                self.save(&client, &format!("{path}/{name}"), Probe::new(route, "agent read")).await
            };
            tokio::join!(save("agent", "agent/self"), save("workers", "agent/schedulers"), save("metrics", "metrics")).0
        };
        let (direct, forwarded) = tokio::join!(direct, self.host(&path, "server_id", &member.name));
        // The agent that answers refuses a forwarded call itself, which says nothing of this server.
        let is_silent = direct.as_ref().is_err_and(nomad::Error::is_outage) && forwarded.is_err();
        Server {
            answers: !is_silent,
            last_log_index: direct.ok().and_then(|agent| Agent(agent).raft("last_log_index")),
        }
    }

    async fn nodes(&self) -> Option<Value> {
        let nodes = self.save(self.client(), "nodes", Probe::list("nodes", "node read")).await.ok()?;
        let is_named = |node: &Value, name: &String| node["Name"] == *name || text(node, "ID").starts_with(name);
        let mut chosen: Vec<&Value> = items(&nodes).iter().collect();
        for name in self.args.nodes.iter().filter(|name| !chosen.iter().any(|node| is_named(node, name))) {
            self.bundle.miss(&format!("nodes/{}", folder(name)), "Nomad knows no node of this name or ID");
        }
        if self.args.nodes.is_empty() {
            // One that is down has little to say.
            chosen.sort_by_key(|node| (node["Status"] == "down", text(node, "Name")));
            chosen.truncate(self.args.max_nodes);
        } else {
            chosen.retain(|node| self.args.nodes.iter().any(|name| is_named(node, name)));
        }
        let look = async |node: &Value| {
            let id = text(node, "ID");
            let path = format!("nodes/{}", folder(&format!("{}-{id:.8}", text(node, "Name"))));
            let stats = Probe::new("client/stats", "node read").with("node_id", id);
            let save = async |name, probe| drop(self.save(self.client(), &format!("{path}/{name}"), probe).await);
            let _ = tokio::join!(save("node", Probe::node(id)), save("stats", stats), self.host(&path, "node_id", id));
        };
        futures::stream::iter(chosen).for_each_concurrent(10, look).await;
        Some(nodes)
    }

    /// Host data and profiles, which the agent that answers fetches from the one named.
    async fn host(&self, path: &str, parameter: &'static str, id: &str) -> nomad::Result<Value> {
        let profile = async |(route, file): (&str, &str)| {
            let name = format!("{path}/{file}");
            let probe = Probe::new(&format!("agent/pprof/{route}"), AGENT_WRITE).with(parameter, id);
            let probe = match route {
                "profile" => probe.with("seconds", "1"),
                "goroutine" => probe.with("debug", "1"),
                _ => probe,
            };
            let mut reply = self.client().probe_bytes(&probe, true).await;
            // An agent that is both server and client is asked twice, and takes one CPU profile at a time.
            if reply.as_ref().is_err_and(|error| error.says("already in use")) {
                tokio::time::sleep(Duration::from_millis(1500)).await;
                reply = self.client().probe_bytes(&probe, true).await;
            }
            match reply {
                Ok(profile) => self.bundle.add_profile(&format!("{}/{name}", self.root), &profile),
                Err(error) => self.bundle.miss(&name, error),
            }
        };
        let profiles = [("goroutine", "goroutines.txt"), ("heap", "heap.prof"), ("profile", "cpu.prof")].map(profile);
        let (name, probe) = (format!("{path}/host"), Probe::new("agent/host", AGENT_READ).with(parameter, id));
        tokio::join!(self.save(self.client(), &name, probe), join_all(profiles)).0
    }
}
