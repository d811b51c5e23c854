//! Every public name of the first release is still there. `hand_over` checks the metrics, which
//! only a running program shows.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;

use super::released;
use crate::stack::operator::program;
use crate::support::*;

#[track_caller]
pub fn assert_none_gone(before: &BTreeSet<String>, now: &BTreeSet<String>, at_least: usize) {
    assert!(before.len() >= at_least, "the release's names were not found: {before:?}");
    assert_eq!(Vec::from_iter(before.difference(now)), [] as [&String; 0], "these are gone");
}

fn yaml(path: &Path) -> Value {
    serde_saphyr::from_str(&std::fs::read_to_string(path).unwrap()).unwrap()
}

/// What a schema allows, one fact a line. A later schema may add facts, and may not drop one.
fn allowed(schema: &Value, path: &str, facts: &mut BTreeSet<String>) {
    facts.insert(format!("{path}: type {}, default {}", schema["type"], schema["default"]));
    facts.extend(items(&schema["enum"]).iter().map(|value| format!("{path}: may be {value}")));
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        if !items(&schema["required"]).contains(&json!(name)) {
            facts.insert(format!("{path}.{name}: optional"));
        }
        allowed(field, &format!("{path}.{name}"), facts);
    }
    for inner in ["items", "additionalProperties"].into_iter().filter(|inner| schema[inner].is_object()) {
        allowed(&schema[inner], &format!("{path}[]"), facts);
    }
}

/// The limits that a schema sets on each of its fields. A later schema may not add one to a field that exists.
fn limits(schema: &Value, path: &str, found: &mut BTreeMap<String, BTreeSet<String>>) {
    let bounds = ["pattern", "minLength", "maxLength", "minItems", "maxItems", "minimum", "maximum"];
    let bounds = bounds.iter().filter_map(|bound| Some(format!("{bound} {}", schema.get(bound)?)));
    let required = items(&schema["required"]).into_iter().map(|name| format!("requires {name}"));
    found.insert(path.to_owned(), bounds.chain(required).collect());
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        limits(field, &format!("{path}.{name}"), found);
    }
    schema.get("items").inspect(|inner| limits(inner, &format!("{path}[]"), found));
}

#[track_caller]
fn assert_schema_kept(name: &str, schemas: [&Value; 2]) {
    let [(allowed_before, limits_before), (allowed_now, limits_now)] = schemas.map(|schema| {
        let (mut facts, mut found) = Default::default();
        allowed(schema, name, &mut facts);
        limits(schema, name, &mut found);
        (facts, found)
    });
    assert_none_gone(&allowed_before, &allowed_now, 20);
    for (path, before) in limits_before {
        assert!(limits_now[&path].is_subset(&before), "{path} is stricter: {:?}", limits_now[&path]);
    }
}

#[test]
fn every_crd_keeps_its_names_fields_and_values() {
    let files: Vec<_> = std::fs::read_dir(released("crds")).unwrap().map(|file| file.unwrap().file_name()).collect();
    assert_eq!(files.len(), 10);
    for file in files {
        let crds = [released("crds"), repository("crds")].map(|folder| yaml(&folder.join(&file))["spec"].take());
        let [before, now] = crds.each_ref().map(|crd| {
            let (names, version) = (&crd["names"], &crd["versions"][0]);
            let columns = items(&version["additionalPrinterColumns"]).into_iter().map(|it| it["name"].clone());
            let fixed = [&crd["group"], &crd["scope"], &names["kind"], &names["plural"], &version["name"]];
            let all = fixed.into_iter().cloned().chain(items(&names["shortNames"])).chain(items(&names["categories"]));
            all.chain(columns).map(|name| name.to_string()).collect()
        });
        assert_none_gone(&before, &now, 8);
        let schemas = crds.each_ref().map(|crd| &crd["versions"][0]["schema"]["openAPIV3Schema"]);
        assert_schema_kept(&file.to_string_lossy(), schemas);
    }
}

#[test]
fn every_chart_value_keeps_its_name_and_default() {
    fn leaves(value: &Value, path: &str, found: &mut BTreeSet<String>) {
        match value.as_object().filter(|fields| !fields.is_empty()) {
            Some(fields) => fields.iter().for_each(|(name, field)| leaves(field, &format!("{path}.{name}"), found)),
            None => drop(found.insert(format!("{path}: {value}"))),
        }
    }
    let charts = [released("charts/nomad-operator"), repository("charts/nomad-operator")];
    let [before, now] = charts.each_ref().map(|chart| {
        let mut found = BTreeSet::new();
        leaves(&yaml(&chart.join("values.yaml")), "", &mut found);
        found
    });
    assert_none_gone(&before, &now, 40);
    assert_schema_kept("values", charts.map(|chart| yaml(&chart.join("values.schema.json"))).each_ref());
}

/// Each command, with each of its flags, variables and defaults, as `--help` shows them.
fn flags(program: &Path, command: &str, found: &mut BTreeSet<String>) {
    let help = output(Command::new(program).env_clear().args(command.split_whitespace()).arg("-h"));
    let section = |title| help.split("\n\n").filter_map(move |part| part.strip_prefix(title)).flat_map(str::lines);
    for line in help.lines().map(str::trim).filter(|line| line.starts_with('-')) {
        let names = line.split([' ', ',']).filter(|word| !word.is_empty()).take_while(|word| word.starts_with('-'));
        found.extend(names.map(|name| format!("{command} {name}")));
    }
    let variables = help.split("[env: ").skip(1).filter_map(|rest| rest.split(['=', ']']).next());
    found.extend(variables.map(|name| format!("{command} ${name}")));
    for name in section("Commands:\n").filter_map(|line| line.split_whitespace().next()).filter(|it| *it != "help") {
        flags(program, &format!("{command} {name}"), found);
    }
}

#[test]
fn every_command_keeps_its_flags_and_variables() {
    let [before, now] = [released("nomad-operator"), program()].map(|program| {
        let mut found = BTreeSet::new();
        flags(&program, "", &mut found);
        found
    });
    assert!(before.contains(" snapshot save -h") && before.contains(" run $NOMAD_OPERATOR_CONCURRENCY"), "{before:?}");
    assert_none_gone(&before, &now, 70);
}

/// The source under `folder`, without its tests.
fn source(folder: &Path) -> String {
    let read = |path: &Path| match path {
        _ if path.is_dir() => source(path),
        _ if path.ends_with("tests.rs") => String::new(),
        _ => std::fs::read_to_string(path).unwrap().split("#[cfg(test)]\nmod tests {").next().unwrap().to_owned(),
    };
    std::fs::read_dir(folder).unwrap().map(|entry| read(&entry.unwrap().path())).collect()
}

/// A reason's name is that of its variant. Those of events, and the annotations, are strings.
#[test]
fn every_reason_and_annotation_is_still_given() {
    let (before, now) = (source(&released("src")), source(&repository("src")));
    let variants = |source: &str| -> BTreeSet<String> {
        let body = source.split_once("pub enum Reason {").unwrap().1.split_once('}').unwrap().0;
        body.lines().filter_map(|line| line.trim().strip_suffix(',')).map(str::to_owned).collect()
    };
    assert_none_gone(&variants(&before), &variants(&now), 34);

    let is_public = |text: &&str| {
        let documented = || std::fs::read_to_string(released("docs/conditions.md")).unwrap();
        let is_name = text.starts_with(char::is_uppercase) && text.chars().all(char::is_alphabetic);
        text.starts_with("nomad-operator.dev/") || is_name && documented().contains(&format!("`{text}`"))
    };
    let strings = |source: &str| source.split('"').filter(is_public).map(str::to_owned).collect::<BTreeSet<_>>();
    assert!(strings(&before).contains("DriftCorrected"));
    assert_none_gone(&strings(&before), &strings(&now), 20);
}
