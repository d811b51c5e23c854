//! What is said before an upgrade begins: the order, the health, and why it must not.

use super::Args;
use super::fleet::{Member, Observed, own_client};
use super::progress::Progress;
use crate::nomad::Version;
use crate::roll::{ROLES, Role};
use crate::text::{clip, printable};

pub fn is_outdated(member: &Member, wanted: Version) -> bool {
    member.version.is_some_and(|version| version < wanted)
}

pub fn outdated(observed: &Observed, wanted: Version) -> impl Iterator<Item = &Member> {
    ROLES.into_iter().flat_map(|role| &observed.members[role]).filter(move |member| is_outdated(member, wanted))
}

/// The members in the order of the upgrade.
pub fn table(observed: &Observed, progress: &Progress, args: &Args) -> String {
    let (mut rows, mut turn) = (vec![["ORDER", "ROLE", "NAME", "ADDRESS", "VERSION", "HEALTH"].map(str::to_owned)], 0);
    for role in ROLES {
        let is_leader = |ordinal| role == Role::Server && observed.leader == Some(ordinal);
        let mut members: Vec<(usize, &Member)> = observed.members[role].iter().enumerate().collect();
        members.sort_by_key(|(ordinal, member)| (!progress.has_begun(&member.host.id), is_leader(*ordinal)));
        for (ordinal, member) in members {
            let is_server_too = role == Role::Client
                && observed.members.servers.iter().any(|it| it.own_node.as_ref() == Some(&member.host.id));
            let is_due =
                !is_server_too && (member.version != Some(args.version) || progress.has_begun(&member.host.id));
            turn += usize::from(is_due);
            rows.push([
                if is_due { turn.to_string() } else { "-".to_owned() },
                if is_leader(ordinal) { "leader" } else { role.name() }.to_owned(),
                clip(&member.name, 64),
                clip(&member.host.address, 64),
                member.version.map_or("unknown".to_owned(), |version| version.to_string()),
                member.trouble.clone().unwrap_or_else(|| "healthy".to_owned()),
            ]);
        }
    }
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..6).map(width).collect();
    let line = |row: &[String; 6]| {
        let cells: Vec<String> = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:<width$}")).collect();
        printable(cells.join("  ").trim_end()) + "\n"
    };
    rows.iter().map(line).collect()
}

pub fn refusal(observed: &Observed, progress: &Progress, args: &Args) -> Option<String> {
    let (servers, clients) = (&observed.members.servers, &observed.members.clients);
    let of_nodes = clients.iter().filter_map(|it| Some((&it.name, Version::parse(&it.node.as_ref()?.version)?)));
    let versions = servers.iter().filter_map(|it| Some((&it.name, it.version?))).chain(of_nodes);
    if let Some((name, newest)) = versions.max_by_key(|(_, version)| *version).filter(|it| it.1 > args.version) {
        return Some(format!(
            "{name} runs Nomad {newest}, so {} is a downgrade, which Nomad does not support",
            args.version
        ));
    }
    if let Some(ailment) = ailment(observed, progress) {
        return Some(format!("the cluster is not healthy: {ailment}"));
    }
    let mut due = servers.iter().filter(|server| is_outdated(server, args.version));
    if due.clone().next().is_some() && servers.len() < 3 && !args.accept_outage {
        return Some(format!(
            "with {} of at least 3 servers, restarting one would lose the quorum. Add servers, or pass --accept-outage",
            servers.len()
        ));
    }
    let with_client = due.find(|server| args.drain && own_client(observed, server).is_some())?;
    Some(format!(
        "{} is a server and a client in one agent, which --drain cannot handle; leave it out",
        with_client.name
    ))
}

pub fn ailment(observed: &Observed, progress: &Progress) -> Option<String> {
    let (servers, clients) = (&observed.members.servers, &observed.members.clients);
    // A member at which a run has stopped is what this one is to mend.
    let ails = |member: &&Member| member.trouble.is_some() && !progress.has_begun(&member.host.id);
    if let Some(server) = servers.iter().filter(ails).min_by_key(|server| server.client.is_some()) {
        let hint = match server.client {
            Some(_) => "",
            None => {
                ". If it has another HTTP address, see --http-port and --server; if it is gone for good, --start-over"
            }
        };
        return Some(format!("{} {}{hint}", server.name, server.trouble.as_ref()?));
    }
    let is_strange =
        |address: &String| servers.iter().all(|it| it.peer.as_ref().is_none_or(|it| it.address != *address));
    if let Some(peer) = observed.peers.iter().find(|peer| is_strange(&peer.address)) {
        return Some(format!("Raft has a server at {} that gossip does not", peer.address));
    }
    // After a server's restart its clients take a while to connect again, which that step's checks wait for.
    let has_server_step = progress.steps.iter().any(|begun| begun.step.role == Role::Server);
    if let Some(client) = clients.iter().find(ails).filter(|_| !has_server_step) {
        let hint = if client.working_node().is_none() { ". --skip-down-clients leaves it out" } else { "" };
        return Some(format!("{} {}{hint}", client.name, client.trouble.as_ref()?));
    }
    None
}
