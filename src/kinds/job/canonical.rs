//! Canonical forms of a job: for its digests, and for what is sent to Nomad.
//!
//! Claims store the digests, so what goes into them is part of the claim's format.

use serde_json::{Value, json};

use super::api::CountPolicy;
use crate::nomad::blocks::strip_context;
use crate::nomad::jobs::{Job, items, name_of, named};
use crate::text::digest_json;

/// Maps of the user's, in which a zero or an empty string means something.
const FREE_FORM: [&str; 5] = ["Env", "Meta", "CanaryMeta", "Config", "Policy"];

/// For a job as parsed, in which an absent field means a default and a zero does not.
pub fn parsed_digest(job: &Job) -> String {
    let mut job = job.0.clone();
    prune(&mut job, Prune::Nulls);
    digest_json(job)
}

/// For a job as Nomad has it. Scaling a preserved group, a stop, and the empty fields that a newer
/// Nomad adds all leave it the same.
pub fn live_digest(live: &Job, policy: CountPolicy) -> String {
    stored_digest(live, policy, Prune::Zeros)
}

/// The same, but it changes with a zero too, because some are settings: a template's `uid = 0`.
pub fn exact_digest(live: &Job, policy: CountPolicy) -> String {
    stored_digest(live, policy, Prune::EmptyLists)
}

fn stored_digest(live: &Job, policy: CountPolicy, what: Prune) -> String {
    let mut job = live.clone();
    strip_context(&mut job);
    for group in job.groups_mut().filter(|group| is_preserved(group.get("Scaling"), policy)) {
        group.remove("Count");
    }
    prune(&mut job.0, what);
    digest_json(job.0)
}

/// Each also prunes what those before it do.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Prune {
    Nulls,
    EmptyLists,
    Zeros,
}

fn prune(value: &mut Value, what: Prune) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| prune(item, what)),
        Value::Object(fields) => fields.retain(|name, field| {
            prune(field, if FREE_FORM.contains(&name.as_str()) { Prune::Nulls } else { what });
            !(field.is_null()
                || what >= Prune::EmptyLists && *field == json!([])
                || what == Prune::Zeros && (*field == 0 || *field == false || *field == ""))
        }),
        _ => {}
    }
}

pub fn is_preserved(scaling: Option<&Value>, policy: CountPolicy) -> bool {
    match policy {
        CountPolicy::PreserveScaled => scaling.is_some_and(Value::is_object),
        CountPolicy::PreserveAll => true,
        CountPolicy::Enforce => false,
    }
}

/// Gives each preserved group the count that `counted` has of it, within its new bounds. Nomad's own
/// `PreserveCounts` is all or nothing, and its plan ignores it.
pub fn keep_counts(job: &mut Job, counted: impl Fn(&str) -> Option<u64>, policy: CountPolicy) {
    for group in job.groups_mut().filter(|group| is_preserved(group.get("Scaling"), policy)) {
        let name = group.get("Name").and_then(Value::as_str).unwrap_or_default();
        let Some(mut count) = counted(name) else { continue };
        let written = group.get("Count").and_then(Value::as_u64).unwrap_or(1);
        if let Some(scaling) = group.get_mut("Scaling").filter(|scaling| scaling.is_object()) {
            // The minimum defaults to the count, which must be the one in the jobspec.
            let min = scaling["Min"].as_u64().unwrap_or(written);
            scaling["Min"] = json!(min);
            count = count.max(min).min(scaling["Max"].as_u64().unwrap_or(u64::MAX));
        }
        group.insert("Count".to_owned(), json!(count));
    }
}

/// Takes from `live` each value that comes from a random function: those in which `job` and
/// `steady` differ. Otherwise every comparison would differ, and every repair restart the tasks.
pub fn keep_random(job: &mut Value, steady: &Value, live: &Value) {
    match job {
        Value::Object(fields) => {
            fields.iter_mut().for_each(|(name, field)| keep_random(field, &steady[name], &live[name]))
        }
        Value::Array(elements) => {
            for (index, element) in elements.iter_mut().enumerate() {
                let by_name =
                    Some(name_of(element)).filter(|name| !name.is_empty()).and_then(|name| named(items(live), name));
                keep_random(element, &steady[index], by_name.unwrap_or(&live[index]));
            }
        }
        leaf if leaf != steady && !live.is_null() => *leaf = live.clone(),
        _ => {}
    }
}

/// Makes `job` as stopped as `live` is, so that a comparison shows everything else. A stop also
/// turns off the scaling policies.
pub fn match_stop(job: &mut Job, live: &Job) {
    job.0["Stop"] = json!(live.is_stopped());
    for group in job.groups_mut().filter(|_| live.is_stopped()) {
        let theirs = group
            .get("Name")
            .and_then(|name| live.group(name.as_str()?))
            .map(|live| live["Scaling"]["Enabled"].clone());
        if let (Some(Value::Object(scaling)), Some(enabled)) = (group.get_mut("Scaling"), theirs) {
            scaling.insert("Enabled".to_owned(), enabled);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use CountPolicy::*;

    fn job(group: Value) -> Job {
        Job(json!({"ID": "a", "TaskGroups": [group]}))
    }

    #[test]
    fn counts_follow_the_policy_and_the_new_bounds() {
        let live = job(json!({"Name": "g", "Count": 9}));
        for (policy, scaling, count, min) in [
            (PreserveScaled, json!(null), 2, json!(null)),
            (PreserveScaled, json!({"Min": 1, "Max": 20, "Enabled": false}), 9, json!(1)),
            (PreserveScaled, json!({"Min": 1, "Max": 5}), 5, json!(1)),
            (PreserveScaled, json!({"Min": 12, "Max": 20}), 12, json!(12)),
            (PreserveScaled, json!({"Max": 20}), 9, json!(2)),
            (PreserveAll, json!(null), 9, json!(null)),
            (Enforce, json!({"Min": 1, "Max": 20}), 2, json!(1)),
        ] {
            let mut wanted = job(json!({"Name": "g", "Count": 2, "Scaling": scaling}));
            keep_counts(&mut wanted, |name| live.count(name), policy);
            let group = &wanted.groups()[0];
            assert_eq!((&group["Count"], &group["Scaling"]["Min"]), (&json!(count), &min), "{policy:?} {scaling}");
        }
    }

    #[test]
    fn the_live_digest_sees_real_changes_only() {
        let digest = |group, policy| live_digest(&job(group), policy);
        let base = json!({"Count": 1, "Scaling": {"Max": 3, "ModifyIndex": 4}, "Meta": {}});
        let scaled = json!({"Count": 2, "Scaling": {"Max": 3, "ModifyIndex": 9}, "Meta": {}, "NewInNomad": false});
        let empty_meta = json!({"Count": 1, "Scaling": {"Max": 3}, "Meta": {"k": ""}});
        assert_eq!(digest(base.clone(), PreserveScaled), digest(scaled.clone(), PreserveScaled));
        assert_ne!(digest(base.clone(), Enforce), digest(scaled, Enforce));
        assert_ne!(digest(base, PreserveScaled), digest(empty_meta, PreserveScaled));
    }

    #[test]
    fn digests_are_frozen() {
        let job = Job(json!({"ID": "a", "Name": null, "Priority": 0, "Version": 3}));
        assert_eq!(parsed_digest(&job), crate::text::digest(r#"{"ID":"a","Priority":0,"Version":3}"#));
        assert_eq!(live_digest(&job, Enforce), crate::text::digest(r#"{"ID":"a"}"#));
        assert_eq!(exact_digest(&job, Enforce), crate::text::digest(r#"{"ID":"a","Priority":0}"#));
    }

    #[test]
    fn only_random_values_are_taken_from_nomad() {
        let mut job = json!({"G": [{"Name": "a", "id": "r1", "x": "git"}, {"Name": "b", "id": "r2"}]});
        let steady = json!({"G": [{"Name": "a", "id": "0", "x": "git"}, {"Name": "b", "id": "0"}]});
        let live = json!({"G": [{"Name": "b", "id": "B"}, {"Name": "a", "id": "A", "x": "drift"}]});
        keep_random(&mut job, &steady, &live);
        assert_eq!(job, json!({"G": [{"Name": "a", "id": "A", "x": "git"}, {"Name": "b", "id": "B"}]}));
    }
}
