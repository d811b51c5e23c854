//! Tells two jobspecs that give the same job, with no job in Nomad to compare them with. That is so
//! once Nomad has collected a batch job, or has rolled a service back.
//!
//! A digest that differs proves nothing, so a later release may change what goes into these.

use serde_json::{Value, json};

use super::defaults::{self, is_zero};
use super::diff::{SETS, keeps_zero};
use crate::nomad::blocks::{each_block, is_free_form};
use crate::nomad::jobs::{Block, Job};
use crate::nomad::plan::Diff;
use crate::text::digest_json;

/// Fields whose default is in the server's configuration.
pub const SERVER_DEFAULTS: [&str; 2] = ["Priority", "NodePool"];

/// The digest of a parsed job with its defaults filled in, less the [`SERVER_DEFAULTS`].
pub fn digest(job: &Job) -> String {
    let form = |system_has_update| {
        let mut job = defaults::fill(job, system_has_update);
        job.retain(|field, _| !SERVER_DEFAULTS.contains(&field.as_str()));
        each_block(&mut job, "Job", &mut drop_zeros);
        each_block(&mut job, "Job", &mut sort_sets);
        // Once the lists inside them are sorted.
        if let Some(groups) = job.get_mut("TaskGroups").and_then(Value::as_array_mut) {
            groups.sort_by_cached_key(sort_key)
        }
        job
    };
    // Whether a system job gets an `update` block depends on the server's version.
    digest_json(json!([form(true), (job.scheduler() == "system").then(|| form(false))]))[..16].to_owned()
}

fn drop_zeros(name: &str, block: &mut Block) {
    block.retain(|field, value| {
        let is_empty_map = is_free_form(name, field) && *value == json!({});
        !(value.is_null() || is_empty_map || is_zero(value) && !keeps_zero(name, field))
    });
}

fn sort_sets(_: &str, block: &mut Block) {
    for set in
        block.iter_mut().filter(|(field, _)| SETS.contains(&field.as_str())).filter_map(|(_, it)| it.as_array_mut())
    {
        set.sort_by_cached_key(sort_key);
        set.dedup();
    }
}

fn sort_key(item: &Value) -> String {
    digest_json(item.clone())
}

/// The digest of the [`SERVER_DEFAULTS`] as Nomad has stored them in `live`, or would after `plan`.
pub fn placement(live: Option<&Job>, plan: Option<&Diff>) -> String {
    let value = |name: &str| {
        let planned = plan.and_then(|plan| plan.fields.iter().find(|it| it.name == name && it.is_changed()));
        let stored = || live.map(|live| live.text(name).map_or_else(|| live.0[name].to_string(), str::to_owned));
        planned.map(|field| field.new.expose().to_owned()).or_else(stored)
    };
    digest_json(json!(SERVER_DEFAULTS.map(value)))[..8].to_owned()
}
