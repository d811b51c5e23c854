//! The rules that a real Nomad of one version cannot show. `tests/e2e/oracle` checks the rest against one.

use serde_json::{Value, from_str, json};

use super::*;

fn job(job: Value, group: Value, task: Value) -> Job {
    let merge = |mut base: Value, extra: Value| {
        base.as_object_mut().unwrap().extend(extra.as_object().cloned().unwrap_or_default());
        base
    };
    let group = merge(json!({"Name": "g", "Tasks": [merge(json!({"Name": "t"}), task)]}), group);
    Job(merge(json!({"ID": "a", "TaskGroups": [group]}), job))
}

fn group(fields: Value) -> Job {
    job(json!({}), fields, json!({}))
}

fn task(fields: Value) -> Job {
    job(json!({}), json!({}), fields)
}

/// The changes, with `?` after each that is not certain. The plan marks the group as edited, as it
/// does for any `scaling` block, and names `objects` in it.
fn named(wanted: &Job, live: &Job, objects: &str) -> Vec<String> {
    let plan = format!(r#"{{"TaskGroups":[{{"Name":"g","Type":"Edited","Objects":[{objects}]}}]}}"#);
    let words = |change: Change| format!("{change}{}", if change.is_certain { "" } else { "?" });
    changes(wanted, live, Some(&from_str(&plan).unwrap())).into_iter().map(words).collect()
}

#[test]
fn the_fields_of_nomad_2_and_unknown_ones_are_compared() {
    let claims = |claims: Value| group(json!({"Services": [{"Identity": {"TTL": 1, "ExtraClaims": claims}}]}));
    let script = |first: Value| task(json!({"Templates": [{"ChangeScript": {"RunOnFirstRender": first}}]}));
    let duration = |duration: Value| group(json!({"MaxRunDuration": duration}));
    for (wanted, live, expected) in [
        (duration(json!(2)), duration(json!(1)), "group g: MaxRunDuration"),
        (duration(json!(null)), duration(json!(1)), "group g: MaxRunDuration"),
        (duration(json!(1)), duration(json!(null)), "group g: MaxRunDuration"),
        (claims(json!(["b"])), claims(json!(["a"])), "group g: Service.Identity.ExtraClaims"),
        (group(json!({"Services": [{}]})), claims(json!(["a"])), "group g: Service.Identity removed"),
        (script(json!(null)), script(json!(true)), "group g, task t: Template.ChangeScript.RunOnFirstRender"),
        (group(json!({"Future": {"A": 2}})), group(json!({"Future": {"A": 1}})), "group g: Future.A"),
        (job(json!({"Future": "x"}), json!({}), json!({})), group(json!({})), "job: Future"),
    ] {
        assert_eq!(named(&wanted, &live, ""), [expected]);
        assert_eq!(named(&live, &live, ""), [] as [&str; 0]);
    }
    assert_eq!(named(&script(json!(null)), &script(json!(false)), ""), [] as [&str; 0]);
}

#[test]
fn a_mount_that_names_no_volume_is_no_difference() {
    let mounted = task(json!({"VolumeMounts": [{"Destination": "/a"}]}));
    assert_eq!(named(&mounted, &task(json!({})), ""), [] as [&str; 0]);
}

#[test]
fn a_default_of_a_newer_nomad_is_no_difference_where_the_plan_proves_it() {
    let (wanted, live) = (task(json!({})), task(json!({"Future": 5})));
    let plan = r#"{"TaskGroups":[{"Name":"g","Type":"Edited","Tasks":[{"Name":"t","Type":"None"}]}]}"#;
    assert_eq!(changes(&wanted, &live, Some(&from_str(plan).unwrap())), []);
    assert_eq!(named(&wanted, &live, ""), ["group g, task t: Future"]);
}

#[test]
fn what_an_earlier_server_added_is_never_certain() {
    let constrained = || group(json!({"Constraints": [{"LTarget": "x"}]}));
    let system = |update: Value| job(json!({"Type": "system", "Update": update}), json!({}), json!({}));
    let object = |name: &str, change: &str| format!(r#"{{"Name":"{name}","Type":"{change}"}}"#);
    let plain = || group(json!({}));
    for (wanted, live, objects, expected) in [
        (plain(), constrained(), String::new(), vec![]),
        (plain(), constrained(), object("Constraint", "Deleted"), vec!["group g: Constraint removed?"]),
        (constrained(), plain(), object("Constraint", "Added"), vec!["group g: Constraint added"]),
        (
            plain(),
            job(json!({"Update": {"Stagger": 1}}), json!({"Update": {"Stagger": 30_000_000_000_u64}}), json!({})),
            String::new(),
            vec!["job: Update.Stagger?"],
        ),
        (plain(), plain(), object("Constraint", "Added"), vec![]),
        (plain(), group(json!({"Consul": {}})), object("Consul", "Deleted"), vec!["group g: Consul removed?"]),
        (
            system(json!(null)),
            system(
                json!({"MaxParallel": 0, "Stagger": 0, "HealthCheck": "", "MinHealthyTime": 0, "HealthyDeadline": 0, "ProgressDeadline": 0}),
            ),
            object("Update", "Added"),
            vec![],
        ),
    ] {
        assert_eq!(named(&wanted, &live, &objects), expected, "{objects}");
    }
}

#[test]
fn no_shape_of_job_panics() {
    let odd = [json!(null), json!(1), json!("x"), json!([null, 1, {}]), json!({"Gateway": {"Mesh": {}, "Proxy": 1}})];
    for (field, value) in ["Services", "Tasks", "Networks", "Update", "RestartPolicy", "Scaling", "Volumes", "Consul"]
        .into_iter()
        .flat_map(|field| odd.iter().map(move |value| (field, value)))
    {
        let connect =
            json!({"Networks": [{"Mode": "bridge"}], "Services": [{"Connect": value, "Checks": value}], field: value});
        assert_ne!(named(&group(connect), &group(json!({"Count": 7})), ""), [] as [&str; 0]);
    }
}
