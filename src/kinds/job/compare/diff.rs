//! The fields in which two filled-in blocks differ. Every field counts, known or not.

use serde_json::Value;

use super::defaults::is_zero;
use crate::nomad::blocks::{is_free_form, is_map_of_blocks};
use crate::nomad::jobs::{Block, items};

/// Lists whose order and repeats mean nothing to Nomad. Groups are matched by name, so their order
/// is left out too.
pub const SETS: [&str; 3] = ["Datacenters", "Constraints", "Affinities"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Field {
    /// The blocks around the field, then the field, as Nomad's plan names them.
    pub path: Vec<String>,
    /// The key, if the field is a map.
    pub key: Option<String>,
    pub edit: Edit,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Edit {
    /// Before and after. `None` is a side that does not have it.
    Value(Option<Value>, Option<Value>),
    Added,
    Removed,
    Reordered,
    /// Nomad's plan names it, and has the values.
    #[default]
    Named,
}

/// Fields in which a zero is a setting, and absence is another.
pub fn keeps_zero(block: &str, field: &str) -> bool {
    match block {
        "TaskGroups" => matches!(field, "ShutdownDelay" | "MaxRunDuration"),
        "Templates" => matches!(field, "Uid" | "Gid"),
        "Disconnect" => field == "StopOnClientAfter",
        "Services" => field.starts_with("Max"),
        "Wait" => true,
        _ => false,
    }
}

/// The name of one block of a list.
fn singular(field: &str) -> String {
    match field.strip_suffix("ies") {
        Some(stem) => format!("{stem}y"),
        None => field.strip_suffix('s').unwrap_or(field).to_owned(),
    }
}

/// `block` is the name of the field that holds the two.
pub fn fields(block: &str, live: &Block, wanted: &Block) -> Vec<Field> {
    let mut found = Vec::new();
    for name in keys(live, wanted) {
        let [old, new] = [live, wanted].map(|side| side.get(name).unwrap_or(&Value::Null));
        if old == new {
            continue;
        }
        let is_list_of_blocks = items(old).iter().chain(items(new)).any(Value::is_object);
        let (label, inner) = if is_free_form(block, name) {
            (name.clone(), entries(old, new, |old, new| values(old, new, is_same_free_form(old, new))))
        } else if is_map_of_blocks(name) {
            (singular(name), entries(old, new, |old, new| blocks(name, old, new)))
        } else if is_list_of_blocks {
            (singular(name), list(name, items(old), items(new)))
        } else if old.is_object() || new.is_object() {
            (name.clone(), blocks(name, old, new))
        } else {
            let covers = |one: &Value, other: &Value| items(one).iter().all(|item| items(other).contains(item));
            let is_same_set = SETS.contains(&name.as_str()) && covers(old, new) && covers(new, old);
            (name.clone(), values(old, new, is_same_set || is_zero(old) && is_zero(new) && !keeps_zero(block, name)))
        };
        found
            .extend(inner.into_iter().map(|field| Field { path: [vec![label.clone()], field.path].concat(), ..field }));
    }
    found
}

pub fn is_same(one: &Value, other: &Value) -> bool {
    blocks("", one, other).is_empty()
}

fn keys<'a>(one: &'a Block, other: &'a Block) -> impl Iterator<Item = &'a String> {
    one.keys().chain(other.keys().filter(|key| !one.contains_key(*key)))
}

fn edited(edit: Edit) -> Vec<Field> {
    vec![Field { edit, ..Field::default() }]
}

fn values(old: &Value, new: &Value, is_same: bool) -> Vec<Field> {
    let side = |value: &Value| Some(value.clone()).filter(|value| !value.is_null());
    if is_same { Vec::new() } else { edited(Edit::Value(side(old), side(new))) }
}

/// Nomad keeps a driver's numbers as floating point, and writes `1.0` back as `1`.
fn is_same_free_form(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Number(one), Value::Number(other)) => one.as_f64() == other.as_f64(),
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len() && one.iter().zip(other).all(|(one, other)| is_same_free_form(one, other))
        }
        (Value::Object(ones), Value::Object(others)) => {
            keys(ones, others).all(|key| is_same_free_form(&one[key], &other[key]))
        }
        _ => one == other,
    }
}

fn entries(old: &Value, new: &Value, compare: impl Fn(&Value, &Value) -> Vec<Field>) -> Vec<Field> {
    let empty = Block::new();
    let all = keys(old.as_object().unwrap_or(&empty), new.as_object().unwrap_or(&empty));
    let keyed = |key: &String, field: Field| Field { key: field.path.is_empty().then(|| key.clone()), ..field };
    all.flat_map(|key| compare(&old[key], &new[key]).into_iter().map(move |field| keyed(key, field))).collect()
}

fn blocks(name: &str, old: &Value, new: &Value) -> Vec<Field> {
    match (old.as_object(), new.as_object()) {
        (Some(old), Some(new)) => fields(name, old, new),
        (None, Some(_)) => edited(Edit::Added),
        (Some(_), None) => edited(Edit::Removed),
        (None, None) => Vec::new(),
    }
}

fn list(name: &str, old: &[Value], new: &[Value]) -> Vec<Field> {
    let is_same = |one: &Value, other: &Value| blocks(name, one, other).is_empty();
    if SETS.contains(&name) {
        let lacks = |one: &[Value], other: &[Value]| other.iter().any(|it| !one.iter().any(|own| is_same(own, it)));
        let edits = [(lacks(old, new), Edit::Added), (lacks(new, old), Edit::Removed)];
        return edits.into_iter().filter(|(holds, _)| *holds).flat_map(|(_, edit)| edited(edit)).collect();
    }
    // What both have at either end is left out, so that one block put in the middle is one change.
    let start = old.iter().zip(new).take_while(|(old, new)| is_same(old, new)).count();
    let (old, new) = (&old[start..], &new[start..]);
    let end = old.iter().rev().zip(new.iter().rev()).take_while(|(old, new)| is_same(old, new)).count();
    let (old, new) = (&old[..old.len() - end], &new[..new.len() - end]);
    // This only picks the words, so a list too long to search is spared it.
    let has_all = |one: &[Value], other: &[Value]| other.iter().all(|it| one.iter().any(|own| is_same(own, it)));
    if old.len() == new.len() && (2..=32).contains(&old.len()) && has_all(old, new) && has_all(new, old) {
        return edited(Edit::Reordered);
    }
    let side = |all: &'_ [Value], position: usize| all.get(position).cloned().unwrap_or_default();
    (0..old.len().max(new.len()))
        .flat_map(|position| blocks(name, &side(old, position), &side(new, position)))
        .collect()
}
