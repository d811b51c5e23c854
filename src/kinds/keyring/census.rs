//! Which servers must hold a key, and which of them are missing.
//!
//! Within a minute autopilot takes a dead server out of Raft, and has gossip say that it has left;
//! a day later gossip forgets it. If it came back after a rotation it would be locked out, so the
//! claim remembers the servers.

use std::collections::{BTreeMap, BTreeSet};

use crate::nomad::agent::Member;

#[derive(Debug, Default, PartialEq)]
pub struct Census {
    pub expected: usize,
    /// By name, or by Raft address if gossip does not know it.
    pub missing: Vec<String>,
    /// The names to remember for the next census.
    pub known: BTreeSet<String>,
}

/// `stated` is the user's count, which stands in for all that is only remembered or inferred.
pub fn take(members: &[Member], peers: &[String], remembered: &BTreeSet<String>, stated: Option<usize>) -> Census {
    let present = || members.iter().filter(|member| !member.has_left());
    let mut known: BTreeSet<String> = present().map(|member| member.name.clone()).collect();
    let alive = present().filter(|member| member.is_alive()).count();
    let mut missing: Vec<String> = present().filter(|it| !it.is_alive()).map(|it| it.name.clone()).collect();
    let strangers = peers.iter().filter(|peer| !present().any(|member| member.is_peer(peer)));
    missing.extend(strangers.cloned());

    if stated.is_none_or(|stated| alive < stated) {
        let first_look = members.iter().filter(|_| remembered.is_empty()).map(|member| &member.name);
        let before: BTreeSet<String> = remembered.iter().chain(first_look).cloned().collect();
        // A server under a new name takes the place of one that has vanished.
        let vanished: Vec<String> =
            before.difference(&known).skip(known.difference(&before).count()).cloned().collect();
        known.extend(vanished.iter().cloned());
        missing.extend(vanished);
    }
    let mut regions = BTreeMap::<&str, usize>::new();
    for member in present() {
        let least = regions.entry(member.tag("region")).or_default();
        *least = member.expected_servers().max(*least);
    }
    Census { expected: stated.unwrap_or_else(|| known.len().max(regions.values().sum())), missing, known }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn member(text: &str) -> Member {
        let (name, status) = text.split_once(':').unwrap_or((text, "alive"));
        let tags = [("port", "1"), ("expect", "3")].map(|(name, value)| (name.to_owned(), value.to_owned()));
        Member { name: name.into(), addr: name.into(), status: status.into(), tags: tags.into() }
    }

    #[test]
    fn who_must_hold_the_key() {
        for (members, peers, remembered, stated, expected) in [
            ("a b c", "a:1 b:1 c:1", "", None, (3, "")),
            ("a b c:failed", "a:1 b:1 c:1", "", None, (3, "c")),
            ("a b c d:failed", "", "", Some(3), (3, "d")),
            ("a b c", "a:1 d:1", "", None, (3, "d:1")),
            ("a b", "", "", None, (3, "")),
            ("a b c d", "", "a b c d e", None, (5, "e")),
            ("a b c d e:left", "", "a b c d e", None, (5, "e")),
            ("a b c d e:left", "", "", None, (5, "e")),
            ("a b c d e:left", "", "a b c d", None, (4, "")),
            ("a b c d e:left", "", "a b c d e", Some(4), (4, "")),
            ("a b x", "", "a b c", None, (3, "")),
            ("a b", "", "a b c", Some(3), (3, "c")),
            ("a b", "", "a b c", Some(2), (2, "")),
        ] {
            let words = |text: &str| text.split_whitespace().map(str::to_owned).collect::<Vec<_>>();
            let all: Vec<Member> = members.split(' ').map(member).collect();
            let census = take(&all, &words(peers), &words(remembered).into_iter().collect(), stated);
            assert_eq!((census.expected, &*census.missing.join(" ")), expected, "{members}");
        }
    }
}
