//! The order of a roll. It is pure, and never disturbs a server that is up while another ails.

use super::Role::{self, Client, Server};
use super::{Host, Member, Observed, Step};

/// How often a step may hand leadership over. A server that cannot lead gives the post straight back.
pub const MAX_HANDOVERS: u8 = 3;

#[derive(Debug, PartialEq)]
pub enum Move {
    /// Record what runs, and make the member a step.
    Begin(Role, usize),
    HandOver {
        to: usize,
    },
    Drain(usize),
    Replace(Role, usize),
    /// Says for what.
    Wait(String),
}

fn once_healthy<H: Host>(observed: &Observed<H>, except: Option<usize>, next: Move) -> Move {
    observed.trouble(Server, except).map_or(next, Move::Wait)
}

/// Picks one of the `outdated` members: those that are unwell first, and the leader last.
pub fn begin<H: Host>(observed: &Observed<H>, role: Role, outdated: impl Iterator<Item = usize>) -> Option<Move> {
    let is_unwell = |ordinal: usize| match (role, &observed.members[role][ordinal]) {
        (Server, server) => server.trouble.is_some(),
        (Client, client) => client.working_node().is_none(),
    };
    let ordinal = outdated.min_by_key(|it| (role == Server && observed.leader == Some(*it), !is_unwell(*it)))?;
    Some(match observed.trouble(Client, None).filter(|_| role == Client && !is_unwell(ordinal)) {
        Some(trouble) => Move::Wait(trouble),
        None => once_healthy(observed, Some(ordinal).filter(|_| role == Server), Move::Begin(role, ordinal)),
    })
}

/// The next move of a step whose member has yet to be replaced. A server that `is_current` is the best heir to the leader.
pub fn advance<H: Host>(
    observed: &Observed<H>,
    step: &Step,
    drains: bool,
    is_current: impl Fn(&Member<H>) -> bool,
) -> Move {
    let (ordinal, member) = (step.ordinal, &observed.members[step.role][step.ordinal]);
    match step.role {
        Server if member.is_down() => Move::Replace(Server, ordinal),
        Server => {
            let others = observed.members.servers.iter().enumerate().filter(|(other, _)| *other != ordinal);
            let heir = others.min_by_key(|(_, other)| !is_current(other)).filter(|_| observed.leader == Some(ordinal));
            let next = heir.map_or(Move::Replace(Server, ordinal), |(to, _)| Move::HandOver { to });
            once_healthy(observed, Some(ordinal), next)
        }
        Client => {
            let next = match member.working_node() {
                Some(node) if node.drain => Move::Wait(format!("{} is draining", member.name)),
                Some(node) if drains && (!step.has_drained || node.is_eligible()) => Move::Drain(ordinal),
                _ => Move::Replace(Client, ordinal),
            };
            once_healthy(observed, None, next)
        }
    }
}
