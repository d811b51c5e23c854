//! Names the fields in which a job differs from the one in Nomad. Adoption, new revisions, drift,
//! `plan` and `import` all ask here.
//!
//! Nomad's plan cannot say whether two jobs are equal: it has no code to name many fields, and it marks
//! every group with a `scaling` block as edited, which hides the rest. So both jobs are filled in as
//! Nomad would store them (`defaults`, `implied`), and every field is compared (`diff`).
//!
//! The plan is still believed where it is exact. A group or task that it calls unchanged is equal
//! in every byte, which covers defaults that a newer Nomad brings. And it knows what depends on the
//! server: its default priority and pool, and which constraints and identities it would add again.

pub mod defaults;
mod diff;
pub mod implied;
pub mod normal;
#[cfg(test)]
mod tests;

pub use self::diff::{Edit, Field};

use std::fmt;

use serde_json::json;

use crate::nomad::jobs::{Block, Job, blocks, items, text_of};
use crate::nomad::plan::{self, Diff};

#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    /// The group and the task, as `group NAME` and `task NAME`. Empty for the job itself.
    pub place: Vec<String>,
    /// With an empty path, it is the group or task itself.
    pub field: Field,
    /// It is in what the jobspec says. Any other may only be what the server added when the job was
    /// registered, and is no reason to think that an edit is missing.
    pub is_certain: bool,
}

impl Change {
    /// The comparison leaves aside whether a job is stopped.
    pub fn stop() -> Self {
        Self { place: Vec::new(), field: Field { path: vec!["Stop".to_owned()], ..Field::default() }, is_certain: true }
    }
}

impl Field {
    pub fn name(&self) -> String {
        self.path.join(".") + &self.key.as_ref().map(|key| format!("[{key}]")).unwrap_or_default()
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = if self.place.is_empty() { "job".to_owned() } else { self.place.join(", ") };
        let name = self.field.name();
        let words = match self.field.edit {
            Edit::Added => format!("{name} added"),
            Edit::Removed => format!("{name} removed"),
            Edit::Reordered => format!("order of {}", if name.is_empty() { "tasks" } else { &name }),
            Edit::Value(..) | Edit::Named => name,
        };
        write!(f, "{place}: {}", words.trim_start())
    }
}

/// `plan` is Nomad's diff of the two. Without one, both must be jobs that Nomad has stored.
pub fn changes(wanted: &Job, live: &Job, plan: Option<&Diff>) -> Vec<Change> {
    // Before 1.11 a system job got no `update` block by default.
    let system_has_update = live.0["Update"]["MaxParallel"] != 0;
    let [mut ours, mut theirs] = [wanted, live].map(|job| defaults::fill(job, system_has_update));
    let [our_groups, their_groups] = [&mut ours, &mut theirs].map(|job| take(job, "TaskGroups"));
    for field in normal::SERVER_DEFAULTS {
        let is_default = plan.is_some_and(|plan| plan.fields.iter().all(|it| it.name != field || !it.is_changed()));
        if is_default && ours.get(field).is_none_or(defaults::is_zero) {
            ours.insert(field.to_owned(), live.0[field].clone());
        }
    }
    let mut changes = at(&[], true, diff::fields("Job", &theirs, &ours));
    // The first release's `import` left out a service's own `update` block, which only its groups act on.
    if wanted.scheduler() == "service" && wanted.0["Update"].is_null() {
        changes.iter_mut().filter(|change| change.field.path[0] == "Update").for_each(|it| it.is_certain = false);
    }
    for (name, ours, theirs) in pair(&our_groups, &their_groups) {
        let place = [format!("group {name}")];
        let plan = plan.and_then(|plan| plan.task_groups.iter().find(|group| group.name == name));
        match (ours, theirs) {
            (Some(_), Some(_)) if plan.is_some_and(|plan| !plan.is_changed()) => {}
            (Some(ours), Some(theirs)) => {
                let mut ours = ours.clone();
                implied::add(&mut ours, theirs, live);
                changes.extend(group_changes(&place, ours, theirs.clone(), plan));
            }
            (ours, _) => changes.extend(whole(&place, ours.is_some())),
        }
    }
    changes.dedup_by_key(|change| change.to_string());
    changes
}

fn take(holder: &mut Block, list: &str) -> Vec<Block> {
    let all = blocks(holder, list).cloned().collect();
    holder.remove(list);
    all
}

/// Each name, with the block that either side has of it.
fn pair<'a>(ours: &'a [Block], theirs: &'a [Block]) -> Vec<(&'a str, Option<&'a Block>, Option<&'a Block>)> {
    let name = |block: &'a Block| text_of(block, "Name");
    let find = |all: &'a [Block], wanted: &str| all.iter().find(|block| name(block) == wanted);
    let removed = theirs.iter().filter(|block| find(ours, name(block)).is_none());
    ours.iter().chain(removed).map(name).map(|name| (name, find(ours, name), find(theirs, name))).collect()
}

fn at(place: &[String], is_certain: bool, fields: Vec<Field>) -> Vec<Change> {
    fields.into_iter().map(|field| Change { place: place.to_vec(), field, is_certain }).collect()
}

/// A job, group or task that only one side has.
pub fn whole(place: &[String], is_added: bool) -> Vec<Change> {
    at(place, true, vec![Field { edit: if is_added { Edit::Added } else { Edit::Removed }, ..Field::default() }])
}

fn group_changes(place: &[String], mut ours: Block, mut theirs: Block, plan: Option<&Diff>) -> Vec<Change> {
    let [our_tasks, their_tasks] = [&mut ours, &mut theirs].map(|group| take(group, "Tasks"));
    let mut changes = own_changes(place, "TaskGroups", ours, &theirs, plan);
    let pairs = pair(&our_tasks, &their_tasks);
    for &(name, ours, theirs) in &pairs {
        let place = [place, &[format!("task {name}")]].concat();
        let plan = plan.and_then(|plan| plan.tasks.iter().find(|task| task.name == name));
        match (ours, theirs) {
            (Some(_), Some(_)) if plan.is_some_and(|plan| !plan.is_changed()) => {}
            (Some(ours), Some(theirs)) => changes.extend(own_changes(&place, "Tasks", ours.clone(), theirs, plan)),
            (ours, _) => changes.extend(whole(&place, ours.is_some())),
        }
    }
    let in_both = |task: &&Block| {
        !implied::is_proxy(task) && pairs.iter().any(|it| it.0 == text_of(task, "Name") && it.1.and(it.2).is_some())
    };
    let [our_order, their_order] =
        [&our_tasks, &their_tasks].map(|tasks| Vec::from_iter(tasks.iter().filter(in_both).map(|it| it.get("Name"))));
    if our_order != their_order {
        changes.extend(at(place, true, vec![Field { edit: Edit::Reordered, ..Field::default() }]));
    }
    changes
}

/// Those of a group without its tasks, or of a task.
fn own_changes(place: &[String], block: &str, mut ours: Block, theirs: &Block, plan: Option<&Diff>) -> Vec<Change> {
    let Some(plan) = plan else { return at(place, true, diff::fields(block, theirs, &ours)) };
    // A constraint that only Nomad has is the server's, unless the plan would take it away.
    let all = [&ours, theirs].map(|side| side.get("Constraints").map_or(&[][..], items)).concat();
    ours.insert("Constraints".to_owned(), json!(all));
    let certain = diff::fields(block, theirs, &ours);
    let mut named = Vec::new();
    // A part of the plan that is Added or Deleted is about a proxy whose name has a random ending.
    if plan.change == plan::Change::Edited {
        named_by_plan(plan, &[], &mut named);
    }
    named.retain(|field| certain.is_empty() || field.path == ["Constraint"]);
    [at(place, true, certain), at(place, false, named)].concat()
}

/// What the plan names, less what a server adds today and did not add when the job was registered.
fn named_by_plan(plan: &Diff, path: &[String], found: &mut Vec<Field>) {
    let within = |part: &Diff| [path, std::slice::from_ref(&part.name)].concat();
    let fields = plan.fields.iter().filter(|field| field.is_changed());
    found.extend(fields.map(|field| Field { path: within(field), ..Field::default() }));
    for object in plan.objects.iter().filter(|object| object.is_changed()) {
        // Before 1.9 a task's default identity had no name.
        let gains_name = || object.fields.iter().any(|it| it.name == "Name" && it.change == plan::Change::Added);
        match (object.change, object.name.as_str()) {
            (plan::Change::Added, "Constraint" | "Identity" | "Update" | "Consul") => {}
            (plan::Change::Edited, "Identity") if gains_name() => {}
            (plan::Change::Added, _) => found.push(Field { path: within(object), key: None, edit: Edit::Added }),
            (plan::Change::Deleted, _) => found.push(Field { path: within(object), key: None, edit: Edit::Removed }),
            _ => named_by_plan(object, &within(object), found),
        }
    }
}
