//! Takes the defaults out of a job as Nomad stores it. The table is a guess at what this Nomad would
//! fill in again, so the caller has Nomad's plan confirm the result.

use serde_json::{Value, json};

use crate::nomad::jobs::Job;

const SECOND: u64 = 1_000_000_000;
/// The user's own maps, in which every value means something.
const FREE_FORM: [&str; 11] = [
    "Env",
    "Meta",
    "CanaryMeta",
    "Config",
    "Policy",
    "Header",
    "GetterOptions",
    "GetterHeaders",
    "TaggedAddresses",
    "Options",
    "Args",
];
/// Blocks that are the same empty as absent.
const IMPLIED: [&str; 8] =
    ["Update", "Migrate", "ReschedulePolicy", "RestartPolicy", "EphemeralDisk", "LogConfig", "Resources", "Identity"];

/// What a field that is absent becomes, where that is not zero, false or empty. `null` keeps a zero as it is.
fn defaults(block: &str, scheduler: &str) -> Value {
    let is_batch = scheduler == "batch";
    match block {
        "Job" => json!({"Priority": 50, "Datacenters": ["*"], "NodePool": "default"}),
        "TaskGroups" => json!({"Count": null, "ShutdownDelay": null}),
        "Tasks" => json!({"KillTimeout": 5 * SECOND}),
        "EphemeralDisk" => json!({"SizeMB": 300}),
        "LogConfig" => json!({"MaxFiles": 10, "MaxFileSizeMB": 10}),
        "Resources" => json!({"CPU": 100, "MemoryMB": 300}),
        "Identity" => json!({"Name": "default", "Audience": ["nomadproject.io"]}),
        "Migrate" => {
            json!({"MaxParallel": 1, "HealthCheck": "checks", "MinHealthyTime": 10 * SECOND, "HealthyDeadline": 300 * SECOND})
        }
        "Update" => json!({
            "Stagger": 30 * SECOND, "MaxParallel": 1, "HealthCheck": "checks", "MinHealthyTime": 10 * SECOND,
            "HealthyDeadline": 300 * SECOND, "ProgressDeadline": 600 * SECOND,
        }),
        "RestartPolicy" if is_batch => {
            json!({"Attempts": 3, "Interval": 86_400 * SECOND, "Delay": 15 * SECOND, "Mode": "fail"})
        }
        "RestartPolicy" if scheduler == "sysbatch" => json!({"Attempts": null, "Interval": null, "Delay": null}),
        "RestartPolicy" => json!({"Attempts": 2, "Interval": 1800 * SECOND, "Delay": 15 * SECOND, "Mode": "fail"}),
        "ReschedulePolicy" if is_batch => {
            json!({"Attempts": 1, "Interval": 86_400 * SECOND, "Delay": 5 * SECOND, "DelayFunction": "constant"})
        }
        "ReschedulePolicy" if scheduler == "service" => {
            json!({"Delay": 30 * SECOND, "DelayFunction": "exponential", "MaxDelay": 3600 * SECOND, "Unlimited": true})
        }
        "Templates" => {
            json!({"ChangeMode": "restart", "Splay": 5 * SECOND, "Perms": "0644", "LeftDelim": "{{", "RightDelim": "}}", "Uid": null, "Gid": null})
        }
        "Services" => json!({"AddressMode": "auto", "OnUpdate": "require_healthy", "Cluster": "default"}),
        "Checks" => json!({"OnUpdate": "require_healthy"}),
        "DynamicPorts" | "ReservedPorts" => json!({"HostNetwork": "default"}),
        "Artifacts" => json!({"GetterMode": "any"}),
        "Periodic" => json!({"Enabled": true, "SpecType": "cron", "TimeZone": "UTC"}),
        "Scaling" => json!({"Enabled": true, "Type": "horizontal", "Min": null, "Max": null}),
        "Vault" => json!({"Env": true, "ChangeMode": "restart", "ChangeSignal": "SIGHUP", "Cluster": "default"}),
        "Disconnect" => json!({"Replace": null}),
        "Wait" => json!({"Min": null, "Max": null}),
        "CheckRestart" => json!({"Grace": SECOND}),
        _ => json!({}),
    }
}

/// Also without the constraints that look like those which Nomad adds for a feature that the job uses.
pub fn tidiest(job: &Job) -> Job {
    const ADDED: [&str; 5] =
        ["${attr.nomad.", "${attr.consul.", "${attr.vault.", "${attr.plugins.", "${attr.os.signals}"];
    let is_added =
        |it: &Value| ADDED.iter().any(|start| it["LTarget"].as_str().is_some_and(|target| target.starts_with(start)));
    let remove = |holder: &mut serde_json::Map<String, Value>| {
        holder
            .get_mut("Constraints")
            .and_then(Value::as_array_mut)
            .into_iter()
            .for_each(|all| all.retain(|it| !is_added(it)));
    };
    let mut job = job.clone();
    for group in job.groups_mut() {
        remove(group);
        group
            .get_mut("Tasks")
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten()
            .filter_map(Value::as_object_mut)
            .for_each(remove);
    }
    tidy(&job)
}

/// Without defaults.
pub fn tidy(job: &Job) -> Job {
    let mut tidy = plain(job);
    let scheduler = job.scheduler();
    if let Some(fields) = tidy.0.as_object_mut() {
        // Each group has its own copy of all that matters.
        fields.retain(|name, value| {
            !(name == "Name" && *value == job.0["ID"] || name == "Update" && scheduler != "system")
        });
    }
    for group in tidy.groups_mut() {
        let inherited = group.get("RestartPolicy").cloned();
        let tasks = group.get_mut("Tasks").and_then(Value::as_array_mut).into_iter().flatten();
        for task in tasks.filter_map(Value::as_object_mut) {
            task.retain(|name, value| name != "RestartPolicy" || Some(&*value) != inherited.as_ref());
        }
    }
    let own_update = tidy.0.as_object_mut().and_then(|fields| fields.remove("Update"));
    strip(&mut tidy.0, "Job", scheduler, false);
    if let Some(update) = own_update.filter(|update| update["MaxParallel"].as_u64() > Some(0)) {
        tidy.0["Update"] = update;
    }
    tidy
}

/// With every value, and only the nulls gone.
pub fn plain(job: &Job) -> Job {
    fn drop_nulls(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(drop_nulls),
            Value::Object(fields) => fields.retain(|name, field| {
                if !FREE_FORM.contains(&name.as_str()) {
                    drop_nulls(field);
                }
                !field.is_null()
            }),
            _ => {}
        }
    }
    let mut plain = job.clone();
    super::canonical::strip_context(&mut plain);
    drop_nulls(&mut plain.0);
    // Nomad stores the rest of it as zeros, which a group would inherit.
    if let Some(Value::Object(update)) = plain.0.get_mut("Update") {
        update.retain(|name, value| matches!(name.as_str(), "Stagger" | "MaxParallel") && *value != 0);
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
                let is_free_form = FREE_FORM.contains(&name.as_str());
                if !is_free_form {
                    strip(field, name, scheduler, is_in_task || name == "Tasks");
                }
                let may_be_implied = (is_free_form && name != "Policy") || IMPLIED.contains(&name.as_str());
                match defaults.get(name) {
                    Some(default) if *field != "" => field != default,
                    _ => {
                        !(*field == 0
                            || *field == false
                            || *field == ""
                            || *field == json!([])
                            || (may_be_implied && *field == json!({})))
                    }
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
        let restart = json!({"Attempts": 0, "Delay": 15 * SECOND, "Mode": "fail"});
        let task = json!({"Name": "t", "Leader": false, "Env": {"A": ""}, "Config": {"n": 0}, "RestartPolicy": restart, "Vault": {"Env": true}});
        let group = json!({"Name": "g", "Count": 0, "RestartPolicy": restart, "EphemeralDisk": {"SizeMB": 300}, "Tasks": [task]});
        let job = json!({"ID": "a", "Name": "a", "Priority": 50, "Version": 3, "Meta": null, "Update": {"MaxParallel": 1}, "TaskGroups": [group]});
        let task = json!({"Name": "t", "Env": {"A": ""}, "Config": {"n": 0}, "Vault": {}});
        let group = json!({"Name": "g", "Count": 0, "RestartPolicy": {"Attempts": 0}, "Tasks": [task]});
        assert_eq!(tidy(&Job(job)).0, json!({"ID": "a", "TaskGroups": [group]}));
    }
}
