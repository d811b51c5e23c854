//! The shape of a job in JSON: which parts are blocks, which are the user's maps, and which are the server's.

use serde_json::Value;

use super::jobs::{Block, Job};

/// Where the job is, and what the server writes into it.
const CONTEXT: [&str; 13] = [
    "Namespace",
    "Region",
    "Stop",
    "Status",
    "StatusDescription",
    "Stable",
    "Version",
    "VersionTag",
    "SubmitTime",
    "CreateIndex",
    "ModifyIndex",
    "JobModifyIndex",
    "NomadTokenID",
];
const SCALING_CONTEXT: [&str; 5] = ["ID", "Namespace", "Target", "CreateIndex", "ModifyIndex"];

pub fn strip_context(job: &mut Job) {
    if let Some(fields) = job.0.as_object_mut() {
        fields.retain(|name, _| !CONTEXT.contains(&name.as_str()));
    }
    for scaling in job.groups_mut().filter_map(|group| group.get_mut("Scaling")?.as_object_mut()) {
        scaling.retain(|name, _| !SCALING_CONTEXT.contains(&name.as_str()));
    }
}

/// Maps whose keys are the user's, and in which a zero or an empty string is a value.
pub fn is_free_form(block: &str, field: &str) -> bool {
    match field {
        "Meta" | "CanaryMeta" | "Config" | "Policy" | "Header" | "GetterOptions" | "GetterHeaders" => true,
        "TaggedAddresses" | "Add" | "Set" => true,
        "Env" => !matches!(block, "Vault" | "Identity" | "Identities"),
        "Args" => block == "CNI",
        _ => false,
    }
}

/// Blocks under keys that the user chooses.
pub fn is_map_of_blocks(field: &str) -> bool {
    matches!(field, "Volumes" | "EnvoyGatewayBindAddresses")
}

/// Visits a block, and then those inside it.
pub fn each_block(block: &mut Block, name: &str, visit: &mut impl FnMut(&str, &mut Block)) {
    visit(name, block);
    for (field, value) in block.iter_mut().filter(|(field, _)| !is_free_form(name, field)) {
        // A gateway's services have nothing in common with a group's.
        let field = if field == "Services" && !matches!(name, "TaskGroups" | "Tasks") { "Linked" } else { field };
        let inner: Vec<&mut Value> = match value {
            Value::Array(items) => items.iter_mut().collect(),
            Value::Object(entries) if is_map_of_blocks(field) => entries.values_mut().collect(),
            single => vec![single],
        };
        inner.into_iter().filter_map(Value::as_object_mut).for_each(|inner| each_block(inner, field, visit));
    }
}
