//! Says what looks wrong, from what has been redacted already.

use std::collections::BTreeSet;

use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use super::nomad::{Sample, Samples, text};
use crate::nomad::agent::Member;
use crate::nomad::jobs::items;
use crate::text::{clip, list};

/// Autopilot's own default for how far a healthy server may trail.
const MAX_TRAILING_LOGS: u64 = 250;

pub fn bullets(lines: &[String]) -> String {
    lines.iter().map(|line| format!("- {}\n", clip(line, 4000))).collect()
}

pub fn page(at: Timestamp, samples: &Samples, resources: &[Value], findings: &[String], gaps: &[String]) -> String {
    let last = &samples.last;
    let count = |name: &str| last.file(name).as_array().map_or("unknown".to_owned(), |all| all.len().to_string());
    let or = |lines: &[String], none: &str| if lines.is_empty() { format!("{none}\n") } else { bullets(lines) };
    let facts = [
        format!(
            "Samples: {}{}",
            samples.count,
            if last.is_stale { ", from one server's own copy (stale)" } else { "" }
        ),
        format!(
            "Leader, as the answering agent saw it: {}",
            samples.leaders.last().filter(|leader| !leader.is_empty()).map_or("none seen", |it| it)
        ),
        format!("Servers in Raft: {}", count("peers")),
        format!("Nodes: {}", count("nodes")),
        format!("Jobs: {}", count("jobs")),
        format!("Allocations: {}", count("allocations")),
        format!("Operator resources: {}", resources.len()),
    ];
    format!(
        "# Nomad debug bundle\n\nTaken at {at:.0} by nomad-operator {}.\n\n## What looks wrong\n\n{}\n## What could not be \
         collected\n\n{}\n## Overview\n\n{}\nValues that could hold a secret read `<redacted>`.\n",
        env!("CARGO_PKG_VERSION"),
        or(findings, "Nothing, in what was collected."),
        or(gaps, "Nothing."),
        bullets(&facts),
    )
}

pub fn findings(samples: &Samples, resources: &[Value]) -> Vec<String> {
    let mut found = leadership(samples);
    found.extend(servers(&samples.last));
    found.extend(workloads(&samples.last));
    found.extend(unready(resources));
    found
}

fn naming(what: &str, names: impl IntoIterator<Item = String>) -> Option<String> {
    let names = Vec::from_iter(BTreeSet::from_iter(names));
    (!names.is_empty()).then(|| format!("**{what}:** {}.", list(&names)))
}

fn is_up(sample: &Sample, member: &Member) -> bool {
    member.is_alive() && sample.servers.get(&member.name).is_none_or(|server| server.answers)
}

fn leadership(Samples { leaders, last, .. }: &Samples) -> Vec<String> {
    let peers: Vec<&str> = items(last.file("peers")).iter().filter_map(Value::as_str).collect();
    let up = peers.iter().filter(|peer| last.members.iter().any(|it| it.is_peer(peer) && is_up(last, it))).count();
    let quorum = peers.len() / 2 + 1;
    let mut found = Vec::new();
    match leaders.last() {
        None => {
            found.push("**No sample of Nomad is whole:** it did not answer, or the capture was interrupted.".to_owned())
        }
        Some(_) if !last.members.is_empty() && !peers.is_empty() && up < quorum => found.push(format!(
            "**No leader: quorum is lost.** {up} of the {} servers in Raft can be reached, and a quorum is {quorum}.",
            peers.len()
        )),
        Some(leader) if leader.is_empty() => {
            found.push("**No leader.** Quorum is lost, or an election is under way.".to_owned());
        }
        Some(_) => {}
    }
    if leaders.windows(2).any(|pair| pair[0] != pair[1]) {
        found.push("**The leader changed** during the capture.".to_owned());
    }
    found
}

fn servers(sample: &Sample) -> impl Iterator<Item = String> {
    let members = &sample.members;
    let strangers = items(sample.file("peers")).iter().filter_map(Value::as_str);
    let strangers = strangers.filter(|peer| !members.is_empty() && !members.iter().any(|member| member.is_peer(peer)));
    let down = members.iter().filter(|member| !is_up(sample, member)).map(|member| member.name.clone());
    let expected = members.iter().map(Member::expected_servers).max().unwrap_or(0);

    let newest = sample.servers.values().filter_map(|server| server.last_log_index).max().unwrap_or(0);
    let behind = sample.servers.iter().filter_map(|(name, server)| Some((name, newest - server.last_log_index?)));
    let behind =
        behind.filter(|(_, lag)| *lag > MAX_TRAILING_LOGS).map(|(name, lag)| format!("{name}, by {lag} entries"));
    let unhealthy = items(&sample.file("autopilot-health")["Servers"]).iter().filter(|it| it["Healthy"] == false);

    let running = items(sample.file("nodes")).iter().filter(|node| node["Status"] != "down");
    let versions = members.iter().map(|member| member.tag("build")).chain(running.map(|node| text(node, "Version")));
    let versions: BTreeSet<String> = versions.filter(|version| !version.is_empty()).map(str::to_owned).collect();
    [
        naming("Missing servers", down.chain(strangers.map(str::to_owned))),
        (members.len() < expected).then(|| {
            format!("**Missing servers:** gossip knows {}, and bootstrap_expect is {expected}.", members.len())
        }),
        naming("Lagging servers", behind),
        naming("Servers that autopilot calls unhealthy", unhealthy.map(|server| text(server, "Name").to_owned())),
        (versions.len() > 1).then(|| naming("Mixed versions", versions)).flatten(),
    ]
    .into_iter()
    .flatten()
}

fn workloads(sample: &Sample) -> impl Iterator<Item = String> {
    let with =
        |file: &str, status: &'static str| items(sample.file(file)).iter().filter(move |it| it["Status"] == status);
    let job = |it: &Value| format!("job {} in namespace {}", text(it, "JobID"), text(it, "Namespace"));
    let unready = items(sample.file("nodes")).iter().filter(|node| node["Status"] != "ready");
    let switch = |name: &str, effect: &str| {
        (sample.file("scheduler")["SchedulerConfig"][name] == true).then(|| format!("**{name} is on**, so {effect}."))
    };
    [
        switch("PauseEvalBroker", "nothing is scheduled"),
        switch("RejectJobRegistration", "only management tokens can submit jobs"),
        naming("Nodes that are not ready", unready.map(|it| format!("{} ({})", text(it, "Name"), text(it, "Status")))),
        naming("Blocked evaluations", with("evaluations", "blocked").map(job)),
        naming("Failed evaluations", with("evaluations", "failed").map(job)),
    ]
    .into_iter()
    .flatten()
}

fn unready(resources: &[Value]) -> impl Iterator<Item = String> {
    let name = |it: &Value| {
        format!("{} {}/{}", text(it, "kind"), text(&it["metadata"], "namespace"), text(&it["metadata"], "name"))
    };
    let having = |wanted: &'static str| {
        resources.iter().filter_map(move |resource| {
            let condition = items(&resource["status"]["conditions"]).iter().find(|it| it["type"] == wanted)?;
            Some(format!("{} ({})", name(resource), text(condition, "reason")))
        })
    };
    let unseen = resources.iter().filter(|it| it["status"]["observedGeneration"] != it["metadata"]["generation"]);
    [
        naming("Stalled resources", having("Stalled")),
        naming("Resources that are not Ready yet", having("Reconciling")),
        naming("Resources that have drifted", having("Drifted")),
        naming("Resources whose last edit the operator has not seen", unseen.map(name)),
    ]
    .into_iter()
    .flatten()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::cli::debug::nomad::Server;

    fn healthy() -> Samples {
        let mut last = Sample::default();
        for name in ["a", "b", "c"] {
            let tags = json!({"port": "1", "build": "1.9.7", "expect": "3"});
            let member = json!({"Name": name, "Addr": name, "Status": "alive", "Tags": tags});
            last.members.push(serde_json::from_value(member).unwrap());
            last.servers.insert(name.to_owned(), Server { answers: true, last_log_index: Some(1000) });
        }
        last.files.insert("peers", json!(["a:1", "b:1", "c:1"]));
        Samples { leaders: vec!["a:1".to_owned()], count: 1, last }
    }

    #[test]
    fn each_fault_is_named_and_a_healthy_cluster_has_none() {
        type Fault = fn(&mut Samples);
        assert_eq!(findings(&healthy(), &[]), [] as [String; 0]);
        let faults: [(Fault, &str); 8] = [
            (|it| it.leaders.push(String::new()), "No leader."),
            (|it| it.leaders.push("b:1".to_owned()), "leader changed"),
            (|it| it.last.servers.values_mut().skip(1).for_each(|it| it.answers = false), "1 of the 3 servers"),
            (|it| it.last.members[2].status = "failed".to_owned(), "Missing servers:** c."),
            (|it| drop(it.last.members.pop()), "gossip knows 2"),
            (|it| it.last.servers.get_mut("b").unwrap().last_log_index = Some(1), "b, by 999 entries"),
            (
                |it| drop(it.last.files.insert("nodes", json!([{"Version": "1.7.7", "Status": "ready"}]))),
                "1.7.7; 1.9.7",
            ),
            (|it| drop(it.last.files.insert("evaluations", json!([{"Status": "blocked", "JobID": "j"}]))), "job j"),
        ];
        for (fault, expected) in faults {
            let mut samples = healthy();
            fault(&mut samples);
            let found = bullets(&findings(&samples, &[]));
            assert!(found.contains(expected), "{expected}: {found}");
        }
    }
}
