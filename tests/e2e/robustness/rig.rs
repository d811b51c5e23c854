//! The servers, the operator, and the means to harm them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::history::Fault;
use super::lane::PLANTED;
use crate::stack::sandbox::{Process, signal};
use crate::support::proxy::{Action, Proxy, is_write};
use crate::support::*;

pub const SETTLE_TIME: Duration = Duration::from_secs(2);
const LEASES: &str = "/apis/coordination.k8s.io/v1/namespaces/default/leases";

/// What the proxy does to one lane's requests.
#[derive(Default)]
pub struct Link {
    pub is_partitioned: bool,
    /// With the number of requests that are still to go through before it.
    pub armed: Option<(Fault, usize)>,
    pub has_fired: bool,
}

/// A kill of the operator that waits for a write.
pub struct Kill {
    pub writes_before: usize,
    pub is_after_write: bool,
}

#[derive(Default)]
pub struct Faults {
    /// By the lane's namespace.
    pub links: HashMap<String, Link>,
    pub kill: Option<Kill>,
    pub has_killed: bool,
    operator: u32,
}

impl Faults {
    fn action(&mut self, namespace: &str, request: &str) -> Action {
        // Feeds serve all lanes, and each kind that is cut off from its feed says so by itself.
        let is_feed = request.contains("index=") || request.contains("/event/stream");
        let Some(link) = self.links.get_mut(namespace).filter(|_| is_write(request) || !is_feed) else {
            return Action::Forward;
        };
        if link.is_partitioned {
            return Action::Drop;
        }
        if let Some(kill) = self.kill.take_if(|kill| is_write(request) && count_down(&mut kill.writes_before)) {
            signal(self.operator, "KILL");
            self.has_killed = true;
            return if kill.is_after_write { Action::DropReply } else { Action::Drop };
        }
        let Some((fault, _)) = link.armed.take_if(|(_, before)| count_down(before)) else { return Action::Forward };
        link.has_fired = true;
        match fault {
            Fault::Refuse429 => Action::Reply(429, "text/plain", "Your IP is issuing too many concurrent connections"),
            Fault::Refuse500 => Action::Reply(500, "text/plain", "rpc error: leadership lost while committing log"),
            Fault::Refuse502 => Action::Reply(502, "text/html", "<html><body>Bad Gateway</body></html>"),
            Fault::DropRequest => Action::Drop,
            Fault::DropReply => Action::DropReply,
            Fault::HalveReply => Action::HalfReply,
        }
    }
}

fn count_down(left: &mut usize) -> bool {
    std::mem::replace(left, left.saturating_sub(1)) == 0
}

pub struct Rig {
    pub cluster: Arc<Cluster>,
    pub faults: Arc<Mutex<Faults>>,
    operator: Mutex<Operator>,
    /// The lines of earlier operators' logs that should not be there.
    leaks: Mutex<Vec<String>>,
    proxy: Proxy,
    second_client: Mutex<crate::stack::nomad::Agent>,
    pub nomad: Nomad,
}

fn start_operator(cluster: &Cluster, proxy: &Proxy) -> Operator {
    Operator::start(&cluster.kube.kubeconfig, |command| {
        command.args(["--leader-elect", "--lease-duration=1m", "--default-connection-namespaces=*"]);
        // With no resync, whatever the operator notices it was woken for.
        command.arg("--resync-interval=1h").env("NOMAD_ADDR", &proxy.url);
        command.env("NOMAD_OPERATOR_SETTLE_TIME", format!("{}s", SETTLE_TIME.as_secs()));
    })
}

fn leaks_in(process: &Process) -> Vec<String> {
    process
        .log()
        .lines()
        .filter(|line| line.contains(PLANTED) || line.contains("panicked"))
        .map(str::to_owned)
        .collect()
}

impl Rig {
    pub fn start() -> Self {
        let (cluster, mut nomad) = (Cluster::start(), Nomad::start(SERVER_ONLY));
        let quick = "limits {\nhttp_max_conns_per_client = 0\n}\nserver {\nmin_heartbeat_ttl = \"2s\"\nheartbeat_grace = \"10s\"\n}";
        nomad.configure("s0", quick, &[]);
        nomad.restart("s0");
        nomad.wait_ready();
        for name in ["client", "second"] {
            nomad.add_client(name, "");
        }
        let (proxy, faults) = (Proxy::start(&nomad.url), Arc::new(Mutex::new(Faults::default())));
        let shared = faults.clone();
        proxy.set_rule(move |request| {
            let namespace = request.split(['?', '&']).find_map(|it| it.strip_prefix("namespace="));
            shared.lock().unwrap().action(namespace.unwrap_or_default(), request)
        });
        let operator = start_operator(&cluster, &proxy);
        faults.lock().unwrap().operator = operator.process.id();
        let second_client = Mutex::new(nomad.agents.pop().unwrap());
        Self { cluster, faults, operator: Mutex::new(operator), leaks: Mutex::default(), proxy, second_client, nomad }
    }

    /// A proxy for a lane that has a Nomad of its own.
    pub fn proxy_for(&self, namespace: &str, nomad: &Nomad) -> Proxy {
        let (proxy, faults, namespace) = (Proxy::start(&nomad.url), self.faults.clone(), namespace.to_owned());
        proxy.set_rule(move |request| faults.lock().unwrap().action(&namespace, request));
        proxy
    }

    pub fn kill_operator(&self) {
        self.operator.lock().unwrap().process.kill();
    }

    /// Starts the operator again if it has ended. Deleting its Lease stands in for the wait until that expires.
    pub fn supervise(&self) {
        let mut operator = self.operator.lock().unwrap();
        if operator.process.exit_status().is_some() {
            self.cluster.kube.call(Method::DELETE, LEASES, None).unwrap();
            operator.restart();
            self.faults.lock().unwrap().operator = operator.process.id();
        }
    }

    pub fn hand_over(&self) {
        let standby = start_operator(&self.cluster, &self.proxy);
        self.faults.lock().unwrap().operator = standby.process.id();
        let mut leader = std::mem::replace(&mut *self.operator.lock().unwrap(), standby);
        leader.process.signal("TERM");
        assert!(leader.process.wait().success(), "{}", leader.process.log());
        self.leaks.lock().unwrap().extend(leaks_in(&leader.process));
    }

    /// Runs one collection to its end. Nomad may purge a job that is started again while one is under way.
    pub fn collect(&self) {
        let nomad = &self.nomad;
        let task = json!({"Name": "t", "Driver": "raw_exec", "Config": {"command": "true"}});
        nomad.post(
            "jobs",
            json!({"Job": {"ID": "marker", "Stop": true, "TaskGroups": [{"Name": "g", "Tasks": [task]}]}}),
        );
        wait_until("the scheduler", || {
            items(&nomad.get("job/marker/evaluations")).iter().all(|it| it["Status"] == "complete")
        });
        nomad.call(Method::PUT, "system/gc", None).unwrap();
        wait_until("the collection", || nomad.find("job/marker").is_none());
    }

    pub fn set_second_client(&self, is_down: bool) {
        let mut client = self.second_client.lock().unwrap();
        if is_down {
            client.process.kill()
        } else {
            client.restart(&self.nomad.sandbox)
        }
        let wanted = if is_down { "down" } else { "ready" };
        wait_until(wanted, || {
            items(&self.nomad.get("nodes")).iter().any(|it| it["Name"] == "second" && it["Status"] == wanted)
        });
    }

    /// The log lines and events that show a secret or a panic.
    pub fn leaks(&self) -> Vec<String> {
        let events = self.cluster.kube.request(Method::GET, "/api/v1/events").send().unwrap().text().unwrap();
        let events = events.split("\"metadata\"").filter(|event| event.contains(PLANTED)).map(str::to_owned).collect();
        [events, leaks_in(&self.operator.lock().unwrap().process), self.leaks.lock().unwrap().clone()].concat()
    }

    /// The end of what the operator has logged about one lane.
    pub fn log_of(&self, namespace: &str) -> String {
        let (log, field) = (self.operator.lock().unwrap().process.log(), format!("namespace=\"{namespace}\""));
        let lines: Vec<&str> = log.lines().filter(|line| line.contains(&field)).collect();
        lines[lines.len().saturating_sub(10)..].join("\n")
    }
}
