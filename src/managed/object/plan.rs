//! Decides what an object should become. Pure, and shared with the `plan` command.

use super::Wanted;
use super::claim::ObjectEntry;
use super::entries::{Entries, differing};
use crate::api::AdoptionPolicy;

#[derive(Debug, PartialEq)]
pub struct Decision {
    /// All of the object's entries, those of others too.
    pub target: Entries,
    pub changes: Vec<String>,
    /// The spec has been applied already, so the changes put back what someone has altered.
    pub is_drift: bool,
    /// It would touch what is not this resource's, and the adoption policy does not allow that.
    pub is_refused: bool,
}

pub fn decide(
    wanted: &Wanted,
    policy: AdoptionPolicy,
    entry: Option<&ObjectEntry>,
    retry: Option<&String>,
    live: Option<&Entries>,
) -> Decision {
    let absent = Entries::new();
    let now = live.unwrap_or(&absent);
    let owning = entry.and_then(|entry| entry.owned(live));
    let mut target = now.clone();
    target.retain(|name, _| wanted.merges && owning.is_none_or(|part| !part.entries.contains(name)));
    target.extend(wanted.entries.clone());
    let changes = if live.is_some() { differing(now, &target) } else { vec!["added".to_owned()] };

    let is_foreign = |name: &&String| owning.is_none_or(|part| !part.covers(name));
    let mut foreign = now.keys().filter(is_foreign).filter(|name| !wanted.merges || wanted.entries.contains_key(*name));
    let adopts_whole = live.is_some() && owning.is_none() && !wanted.merges;
    let is_refused = match policy {
        AdoptionPolicy::Always => false,
        AdoptionPolicy::IfIdentical if adopts_whole => !changes.is_empty(),
        AdoptionPolicy::IfIdentical => foreign.any(|name| now.get(name) != target.get(name)),
        AdoptionPolicy::Never => adopts_whole || foreign.next().is_some(),
    };
    let is_applied = |entry: &ObjectEntry| owning == Some(&entry.part(wanted));
    let is_drift = entry.is_some_and(|entry| is_applied(entry) && (retry.is_none() || retry == entry.retry.as_ref()));
    Decision { target, changes, is_drift, is_refused }
}

#[cfg(test)]
mod tests {
    use AdoptionPolicy::{Always, IfIdentical, Never};

    use super::*;
    use crate::nomad::objects::ObjectKey;

    /// `a1 b2`
    fn entries(text: &str) -> Entries {
        text.split_whitespace().map(|word| (word[..1].to_owned(), word[1..].into())).collect()
    }

    #[test]
    fn what_is_written_and_what_is_refused() {
        // A `+` merges. The entry is what was last applied, and after a `?` what was announced.
        for (spec, policy, entry, live, expected) in [
            ("a1", Never, None, None, "a1"),
            ("a1", IfIdentical, None, Some("a1"), "same"),
            ("a1", IfIdentical, None, Some("a1 b2"), "refused"),
            ("a1", IfIdentical, None, Some(""), "refused"),
            ("a1", Never, None, Some("a1"), "refused"),
            ("a1", Always, None, Some("a2 b2"), "a1"),
            ("a2", Never, Some("a1"), Some("a1"), "a2"),
            ("a1", Never, Some("a1"), Some("a1 b2"), "drift a1"),
            ("a1", Never, Some("a1"), None, "drift a1"),
            ("a1", Never, Some("?a1"), Some("a1"), "same"),
            ("a1", IfIdentical, Some("?a1"), Some("a2"), "refused"),
            ("+a1", Never, None, Some("b2"), "a1 b2"),
            ("+a1", IfIdentical, None, Some("a2"), "refused"),
            ("+a1", IfIdentical, Some("+a1"), Some("a1 b2"), "same"),
            ("+c3", IfIdentical, Some("+a1"), Some("a1 b2"), "b2 c3"),
            ("+a1 b1", IfIdentical, Some("+a1"), Some("a1 b2"), "refused"),
            ("a1", IfIdentical, Some("+a1"), Some("a1 b2"), "refused"),
            ("+a1", IfIdentical, Some("+a1?+a1 b1"), Some("a1 b2"), "same"),
            ("+a1 b1", IfIdentical, Some("+a1?+a1 b1"), Some("a1 b2"), "refused"),
            ("+a1", IfIdentical, Some("+a1?+a1 b1"), Some("a1 b1"), "a1"),
            ("+a1", IfIdentical, Some("a1 c3"), Some("a1 b2 c3"), "a1 b2"),
        ] {
            let want = |text: &str| Wanted {
                key: ObjectKey { namespace: "n".into(), name: "x".into() },
                entries: entries(text.trim_start_matches('+')),
                merges: text.starts_with('+'),
                secrets: [].into(),
            };
            let wanted = want(spec);
            let entry = entry.map(|text: &str| {
                let (entry, (applied, pending)) = (ObjectEntry::new(), text.split_once('?').unwrap_or((text, "")));
                let part = |text: &str| (!text.is_empty()).then(|| entry.part(&want(text)));
                ObjectEntry { applied: part(applied), pending: part(pending), ..entry.clone() }
            });
            let decision = decide(&wanted, policy, entry.as_ref(), None, live.map(entries).as_ref());
            let target: Vec<String> =
                decision.target.iter().map(|(name, value)| format!("{name}{}", value.as_str().unwrap())).collect();
            let found = match decision {
                Decision { is_refused: true, .. } => "refused".to_owned(),
                Decision { changes, .. } if changes.is_empty() => "same".to_owned(),
                Decision { is_drift, .. } => format!("{}{}", if is_drift { "drift " } else { "" }, target.join(" ")),
            };
            assert_eq!(found, expected, "{spec} {policy:?} {live:?}");
        }
    }
}
