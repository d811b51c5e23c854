//! Fills in a job as Nomad does before it stores one, so that a value which is left out equals the
//! same value written out. A job that Nomad has stored comes out as it went in.

use serde_json::{Value, json};

use crate::nomad::blocks::{each_block, strip_context};
use crate::nomad::jobs::{Block, Job, blocks_mut, text_of};

const SECOND: u64 = 1_000_000_000;

/// What a field that is absent becomes, where that is not zero, false or empty. A block is named by
/// the field that holds it.
pub fn when_absent(block: &str, scheduler: &str) -> Value {
    match block {
        "Job" => json!({"Type": "service"}),
        "Tasks" => json!({"Resources": {}, "LogConfig": {}, "Identity": {}}),
        "TaskGroups" => json!({"EphemeralDisk": {}}),
        "SidecarTask" => json!({"Resources": {}, "LogConfig": {}, "KillTimeout": 5 * SECOND, "ShutdownDelay": 0}),
        "EphemeralDisk" => json!({"SizeMB": 300}),
        "LogConfig" => json!({"MaxFiles": 10, "MaxFileSizeMB": 10}),
        "Resources" => json!({"CPU": 100, "MemoryMB": 300}),
        "Devices" => json!({"Count": 1}),
        "Affinities" | "Spreads" => json!({"Weight": 50}),
        "Migrate" => {
            json!({"MaxParallel": 1, "HealthCheck": "checks", "MinHealthyTime": 10 * SECOND, "HealthyDeadline": 300 * SECOND})
        }
        "Update" => json!({
            "Stagger": 30 * SECOND, "MaxParallel": 1, "HealthCheck": "checks", "MinHealthyTime": 10 * SECOND,
            "HealthyDeadline": 300 * SECOND, "ProgressDeadline": 600 * SECOND,
        }),
        "RestartPolicy" if scheduler.ends_with("batch") => {
            json!({"Attempts": 3, "Interval": 86_400 * SECOND, "Delay": 15 * SECOND, "Mode": "fail"})
        }
        "RestartPolicy" => json!({"Attempts": 2, "Interval": 1800 * SECOND, "Delay": 15 * SECOND, "Mode": "fail"}),
        "ReschedulePolicy" if scheduler == "batch" => {
            json!({"Attempts": 1, "Interval": 86_400 * SECOND, "Delay": 5 * SECOND, "DelayFunction": "constant"})
        }
        "ReschedulePolicy" if scheduler == "service" => {
            json!({"Delay": 30 * SECOND, "DelayFunction": "exponential", "MaxDelay": 3600 * SECOND, "Unlimited": true})
        }
        "Templates" => {
            json!({"ChangeMode": "restart", "Splay": 5 * SECOND, "Perms": "0644", "LeftDelim": "{{", "RightDelim": "}}"})
        }
        "ChangeScript" => json!({"Timeout": 5 * SECOND}),
        "Artifacts" => json!({"GetterMode": "any", "RelativeDest": "local/"}),
        "VolumeMounts" => json!({"PropagationMode": "private"}),
        "Periodic" => json!({"Enabled": true, "SpecType": "cron"}),
        "Scaling" | "ScalingPolicies" => json!({"Enabled": true}),
        "Vault" => json!({"Env": true, "ChangeSignal": "SIGHUP"}),
        "Disconnect" => json!({"Replace": true}),
        "CheckRestart" => json!({"Grace": SECOND}),
        _ => json!({}),
    }
}

/// The same for a field in which Nomad cannot tell a zero from absence.
pub fn when_zero(block: &str) -> Value {
    match block {
        "Job" => json!({"Datacenters": ["*"]}),
        "Tasks" => json!({"KillTimeout": 5 * SECOND}),
        "Services" => {
            json!({"AddressMode": "auto", "OnUpdate": "require_healthy", "Provider": "consul", "Cluster": "default"})
        }
        "Weights" => json!({"Passing": 1, "Warning": 1}),
        "DynamicPorts" | "ReservedPorts" => json!({"HostNetwork": "default"}),
        "Listeners" => json!({"Protocol": "tcp"}),
        "Periodic" => json!({"TimeZone": "UTC"}),
        "ParameterizedJob" => json!({"Payload": "optional"}),
        "Scaling" | "ScalingPolicies" => json!({"Type": "horizontal"}),
        "Vault" => json!({"ChangeMode": "restart", "Cluster": "default"}),
        "Consul" => json!({"Cluster": "default"}),
        "Disconnect" => json!({"Reconcile": "best_score"}),
        "NUMA" => json!({"Affinity": "none"}),
        "CSIPluginConfig" => {
            json!({"MountDir": "/csi", "StagePublishBaseDir": "/local/csi", "HealthTimeout": 30 * SECOND})
        }
        _ => json!({}),
    }
}

/// Fields that are no part of the comparison: Nomad takes them and stores nothing, or sets them itself.
fn ignored(block: &str) -> &'static [&'static str] {
    match block {
        "Job" => &["Reschedule", "Migrate", "ConsulNamespace", "ConsulToken", "VaultToken", "ParentID", "Dispatched"],
        "Services" => &["CheckRestart", "Namespace"],
        "Checks" => &["Advertise"],
        "Resources" => &["DiskMB"],
        "Networks" => &["Device"],
        "LogConfig" => &["Enabled"],
        "Volumes" | "MountOptions" => &["ExtraKeysHCL"],
        "EnvoyGatewayBindAddresses" => &["Name"],
        "ScalingPolicies" => &["ID", "Namespace", "Target", "CreateIndex", "ModifyIndex"],
        // Nomad 1.10 takes these and drops them. Where they still count, the plan names them.
        "TaskGroups" => &["MaxClientDisconnect", "StopAfterClientDisconnect", "PreventRescheduleOnLost"],
        "Vault" => &["Policies"],
        _ => &[],
    }
}

pub fn is_zero(value: &Value) -> bool {
    value.is_null() || *value == 0 || *value == false || *value == "" || value.as_array().is_some_and(Vec::is_empty)
}

/// `system_has_update` says that a system job with no `update` block gets the default one, as it
/// does from Nomad 1.11 on.
pub fn fill(job: &Job, system_has_update: bool) -> Block {
    let scheduler = job.scheduler().to_owned();
    let mut job = job.clone();
    strip_context(&mut job);
    let Value::Object(mut job) = job.0 else { return Block::new() };
    each_block(&mut job, "Job", &mut |_, block| block.retain(|_, field| !field.is_null()));

    let id = job.get("ID").cloned().unwrap_or_default();
    job.entry("Name").or_insert(id);
    if scheduler == "service" || scheduler == "system" && system_has_update {
        job.entry("Update").or_insert(json!({}));
    }
    if let Some(Value::Object(update)) = job.get_mut("Update") {
        inherit(update, &when_absent("Update", &scheduler));
    }
    let groups = job.remove("TaskGroups").unwrap_or_default();
    let mut groups = Block::from_iter([("TaskGroups".to_owned(), groups)]);
    blocks_mut(&mut groups, "TaskGroups").for_each(|group| fill_group(group, &job, &scheduler));
    // The groups have their copies. The job keeps two fields, and only for a rolling update.
    let update = job.remove("Update").filter(|update| update["MaxParallel"].as_u64() > Some(0));
    job.extend(groups);

    each_block(&mut job, "Job", &mut |name, block| {
        block.retain(|field, _| !ignored(name).contains(&field.as_str()));
        fill_block(name, block);
        inherit(block, &when_absent(name, &scheduler));
        inherit_over_zeros(block, &when_zero(name));
    });
    let kept = |field: &str| update.as_ref().map_or(json!(0), |update| update[field].clone());
    job.insert("Update".to_owned(), json!({"Stagger": kept("Stagger"), "MaxParallel": kept("MaxParallel")}));
    job
}

fn inherit(block: &mut Block, from: &Value) {
    for (field, value) in from.as_object().into_iter().flatten() {
        block.entry(field).or_insert_with(|| value.clone());
    }
}

fn inherit_over_zeros(block: &mut Block, from: &Value) {
    block.retain(|field, value| from.get(field).is_none() || !is_zero(value));
    inherit(block, from);
}

/// The block `field` takes what it leaves out from `outer`, and exists if that does.
fn inherit_block(holder: &mut Block, field: &str, outer: Option<&Value>) {
    if let Some(outer) = outer
        && let Value::Object(block) = holder.entry(field).or_insert(json!({}))
    {
        inherit(block, outer);
    }
}

fn has_values(block: &&Value) -> bool {
    block.as_object().is_some_and(|fields| !fields.values().all(is_zero))
}

fn fill_group(group: &mut Block, job: &Block, scheduler: &str) {
    let empty = json!({});
    let minimum = group.get("Scaling").and_then(|scaling| scaling.get("Min")).cloned();
    let count = group.entry("Count").or_insert(minimum.unwrap_or(json!(1))).clone();
    if let Some(Value::Object(scaling)) = group.get_mut("Scaling") {
        scaling.entry("Min").or_insert(count);
    }
    let has_own_update = group.contains_key("Update");
    inherit_block(group, "Update", job.get("Update").filter(|update| has_own_update || has_values(update)));
    inherit_block(group, "Migrate", job.get("Migrate").or((scheduler == "service").then_some(&empty)));
    inherit_block(group, "RestartPolicy", Some(&empty));
    inherit_block(group, "ReschedulePolicy", job.get("Reschedule").or(Some(&empty)));
    if scheduler.starts_with("sys") {
        group.retain(|field, value| field != "ReschedulePolicy" || has_values(&&*value));
    }
    if let (Some(Value::Object(consul)), Some(namespace)) = (group.get_mut("Consul"), job.get("ConsulNamespace")) {
        inherit_over_zeros(consul, &json!({"Namespace": namespace}));
    }

    let (job_name, group_name) = (text_of(job, "Name"), text_of(group, "Name").to_owned());
    blocks_mut(group, "Services").for_each(|service| fill_service(service, job_name, &group_name, None));
    let restart = group.get("RestartPolicy").cloned();
    for task in blocks_mut(group, "Tasks") {
        inherit_block(task, "RestartPolicy", restart.as_ref());
        if let (Some(Value::Object(vault)), Some(namespace)) = (task.get_mut("Vault"), job.get("VaultNamespace")) {
            inherit_over_zeros(vault, &json!({"Namespace": namespace}));
        }
        let name = text_of(task, "Name").to_owned();
        blocks_mut(task, "Services").for_each(|service| fill_service(service, job_name, &group_name, Some(&name)));
        fill_identities(task);
    }
}

pub fn fill_service(service: &mut Block, job: &str, group: &str, task: Option<&str>) {
    let unnamed = [Some(job), Some(group), task].into_iter().flatten().collect::<Vec<_>>().join("-");
    inherit_over_zeros(service, &json!({"Name": unnamed, "TaskName": task.unwrap_or_default()}));
    inherit_over_zeros(service, &when_zero("Services"));
    let task_name = task.unwrap_or("group");
    let base = format!("{job}-{group}-{task_name}");
    let variables = [("${JOB}", job), ("${TASKGROUP}", group), ("${TASK}", task_name), ("${BASE}", &base)];
    let name = variables.iter().fold(text_of(service, "Name").to_owned(), |name, (from, to)| name.replace(from, to));
    service.insert("Name".to_owned(), json!(name));

    let inherited = json!({"Name": format!("service: {name:?} check"), "TaskName": service["TaskName"], "OnUpdate": service["OnUpdate"]});
    let restart = service.get("CheckRestart").cloned();
    for check in blocks_mut(service, "Checks") {
        check.retain(|field, _| field != "TaskName" || task.is_none());
        inherit_over_zeros(check, &inherited);
        if let (Some(restart), Some(Value::Object(own))) = (&restart, check.get_mut("CheckRestart")) {
            own.retain(|field, value| field == "Grace" || !is_zero(value) || restart.get(field).is_none());
        }
        inherit_block(check, "CheckRestart", restart.as_ref());
    }
}

/// A null counts too. It is what a server leaves of such an identity in a `sidecar_task`.
pub fn is_default_identity(identity: &Value) -> bool {
    matches!(identity["Name"].as_str(), None | Some("" | "default"))
}

/// The default identity is stored apart from the others.
pub fn fill_identities(task: &mut Block) {
    let listed = task.get_mut("Identities").and_then(Value::as_array_mut);
    let default = listed.and_then(|all| Some(all.remove(all.iter().rposition(is_default_identity)?)));
    task.extend(default.map(|identity| ("Identity".to_owned(), identity)));
    let identity = task.entry("Identity").or_insert(json!({}));
    if is_default_identity(identity)
        && let Value::Object(identity) = identity
    {
        identity.extend([("Name".to_owned(), json!("default")), ("Audience".to_owned(), json!(["nomadproject.io"]))]);
    }
}

/// The defaults that depend on another field of the same block.
fn fill_block(name: &str, block: &mut Block) {
    // Nomad drops a mount that names no volume.
    if let Some(Value::Array(mounts)) = block.get_mut("VolumeMounts") {
        mounts.retain(|mount| !mount["Volume"].is_null());
    }
    if let ("SidecarTask", Some(Value::Array(identities))) = (name, block.get_mut("Identities")) {
        identities.retain(|identity| !identity.is_null());
        if identities.iter().any(is_default_identity) {
            fill_identities(block);
        }
    }
    let mut rename = |from: &str, to: &str| block.remove(from).map(|value| block.insert(to.to_owned(), value));
    match name {
        "Links" => drop(rename("Url", "URL")),
        "Proxy" => drop(rename("ExposeConfig", "Expose")),
        "Expose" => {
            drop(block.remove("Path").filter(|paths| !is_zero(paths)).map(|it| block.insert("Paths".into(), it)))
        }
        "Upstreams" => inherit_block(block, "MeshGateway", Some(&json!({}))),
        "Gateway" => {
            let timeout = json!({"ConnectTimeout": 5 * SECOND});
            inherit_block(block, "Proxy", Some(&timeout));
        }
        "Tasks" => block.retain(|field, value| match field.as_str() {
            "Lifecycle" => value["Hook"].as_str().is_some_and(|hook| !hook.is_empty()),
            "Schedule" => value["Cron"].is_object(),
            _ => true,
        }),
        "Resources" if block.contains_key("Cores") => inherit(block, &json!({"CPU": 0})),
        "Templates" if text_of(block, "ChangeMode") == "signal" => inherit(block, &json!({"ChangeSignal": "SIGHUP"})),
        "Artifacts" if text_of(block, "GetterMode") == "file" => {
            let file = text_of(block, "GetterSource").trim_end_matches('/').rsplit('/').next().unwrap_or_default();
            inherit(block, &json!({"RelativeDest": format!("local/{file}")}));
        }
        _ => {}
    }
    if let Some(Value::String(signal)) = block.get_mut("ChangeSignal") {
        signal.make_ascii_uppercase();
    }
}
