//! Takes the defaults out of a job as Nomad stores it, for `import`. The caller has the comparison
//! confirm the result.

use serde_json::{Value, json};

use super::compare::defaults::{self, is_zero};
use super::compare::implied;
use crate::nomad::blocks::{each_block, is_free_form, strip_context};
use crate::nomad::jobs::Job;

/// All that Nomad keeps of a job's own `update` block.
const JOB_UPDATE: [&str; 2] = ["Stagger", "MaxParallel"];
/// Blocks that are the same empty as absent.
const IMPLIED: [&str; 8] =
    ["Update", "Migrate", "ReschedulePolicy", "RestartPolicy", "EphemeralDisk", "LogConfig", "Resources", "Identity"];

/// What a field that is absent becomes, where that is not zero, false or empty. `null` keeps a zero as it is.
fn defaults(block: &str, scheduler: &str) -> Value {
    let own = match block {
        // A server may have others, which the comparison then shows.
        "Job" => json!({"Priority": 50, "NodePool": "default"}),
        "TaskGroups" => json!({"Count": null, "ShutdownDelay": null}),
        "Identity" => json!({"Name": "default", "Audience": ["nomadproject.io"]}),
        "Templates" => json!({"Uid": null, "Gid": null}),
        "Checks" => json!({"OnUpdate": "require_healthy"}),
        "Scaling" => json!({"Min": null, "Max": null}),
        "Wait" => json!({"Min": null, "Max": null}),
        _ => json!({}),
    };
    let all = [defaults::when_absent(block, scheduler), defaults::when_zero(block), own];
    let all = all.iter().filter_map(Value::as_object).flatten();
    // These say what a job is, so a reader wants to see them.
    all.filter(|(name, _)| !(*name == "Provider" || block == "Job" && *name == "Type"))
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}

/// The forms of a stored job to try, the shortest first.
pub const FORMS: [fn(&Job) -> Job; 4] =
    [|job| without_implied(job, true), |job| without_implied(job, false), strip_defaults, plain];

fn without_implied(job: &Job, identities: bool) -> Job {
    let mut job = job.clone();
    implied::remove(&mut job, identities);
    strip_defaults(&job)
}

/// Without defaults.
fn strip_defaults(job: &Job) -> Job {
    let mut stripped = plain(job);
    let scheduler = job.scheduler();
    if let Some(fields) = stripped.0.as_object_mut() {
        fields.retain(|name, value| !(name == "Name" && *value == job.0["ID"]));
    }
    for group in stripped.groups_mut() {
        let inherited = group.get("RestartPolicy").cloned();
        let tasks = group.get_mut("Tasks").and_then(Value::as_array_mut).into_iter().flatten();
        for task in tasks.filter_map(Value::as_object_mut) {
            task.retain(|name, value| name != "RestartPolicy" || Some(&*value) != inherited.as_ref());
        }
    }
    let own_update = stripped.0.as_object_mut().and_then(|fields| fields.remove("Update"));
    strip(&mut stripped.0, "Job", scheduler, false);
    let default = defaults::when_absent("Update", scheduler);
    let is_default = |update: &Value| scheduler == "service" && JOB_UPDATE.iter().all(|it| update[it] == default[it]);
    if let Some(update) = own_update.filter(|update| !is_default(update)) {
        // A group takes these from the job, and not from the defaults.
        for (group, stored) in
            stripped.groups_mut().zip(job.groups()).filter(|(_, stored)| stored["Update"].is_object())
        {
            for field in
                JOB_UPDATE.into_iter().filter(|it| update.get(it).is_some_and(|own| *own != stored["Update"][it]))
            {
                group.entry("Update").or_insert(json!({}))[field] = stored["Update"][field].clone();
            }
        }
        stripped.0["Update"] = update;
    }
    stripped
}

/// With every value, and only the nulls gone.
fn plain(job: &Job) -> Job {
    let mut plain = job.clone();
    strip_context(&mut plain);
    implied::remove_repeats(&mut plain);
    if let Value::Object(fields) = &mut plain.0 {
        each_block(fields, "Job", &mut |_, block| block.retain(|_, field| !field.is_null()));
    }
    // Nomad stores the rest of it as zeros, which a group would inherit. All zeros is `max_parallel = 0`, or no block.
    let has_block = job.0["Update"]["MaxParallel"] != 0 || job.groups().iter().all(|group| group["Update"].is_object());
    if let Value::Object(fields) = &mut plain.0
        && let Some(Value::Object(mut update)) = fields.remove("Update").filter(|_| has_block)
    {
        update.retain(|name, value| name == "MaxParallel" || name == "Stagger" && *value != 0);
        fields.insert("Update".to_owned(), update.into());
    }
    plain
}

fn strip(value: &mut Value, block: &str, scheduler: &str, is_in_task: bool) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| strip(item, block, scheduler, is_in_task)),
        // A task's own restart policy starts from its group's, and not from the defaults.
        Value::Object(_) if block == "RestartPolicy" && is_in_task => {}
        Value::Object(fields) => {
            let defaults = defaults(block, scheduler);
            fields.retain(|name, field| {
                let is_free_form = is_free_form(block, name);
                if !is_free_form {
                    strip(field, name, scheduler, is_in_task || name == "Tasks");
                }
                let may_be_implied = (is_free_form && name != "Policy") || IMPLIED.contains(&name.as_str());
                match defaults.get(name) {
                    Some(default) if *field != "" => field != default,
                    _ => !(is_zero(field) || may_be_implied && *field == json!({})),
                }
            });
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn defaults_go_and_zeros_that_mean_something_stay() {
        let restart = json!({"Attempts": 0, "Delay": 15_000_000_000_u64, "Mode": "fail"});
        let task = json!({"Name": "t", "Leader": false, "Env": {"A": ""}, "Config": {"n": 0}, "RestartPolicy": restart, "Vault": {"Env": true}});
        let group = json!({"Name": "g", "Count": 0, "RestartPolicy": restart, "EphemeralDisk": {"SizeMB": 300}, "Tasks": [task]});
        let job = json!({"ID": "a", "Name": "a", "Priority": 50, "Version": 3, "Meta": null, "Update": {"MaxParallel": 1, "Stagger": 30_000_000_000_u64}, "TaskGroups": [group]});
        let task = json!({"Name": "t", "Env": {"A": ""}, "Config": {"n": 0}, "Vault": {}});
        let group = json!({"Name": "g", "Count": 0, "RestartPolicy": {"Attempts": 0}, "Tasks": [task]});
        assert_eq!(strip_defaults(&Job(job)).0, json!({"ID": "a", "TaskGroups": [group]}));
    }
}
