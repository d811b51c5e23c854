//! The API reference, from the same schemas as the CRDs.

use serde_json::Value;

use crate::kinds;
use crate::nomad::jobs::items;

pub fn page() -> String {
    let crds: Vec<Value> = kinds::all().iter().map(kinds::definition).collect();
    let name = |crd: &Value| text(&crd["spec"]["names"]["kind"]);
    let links: Vec<String> = crds.iter().map(|crd| format!("[{}](#{})", name(crd), name(crd).to_lowercase())).collect();
    let mut page = format!(
        "# API reference\n\n<!-- Written by `make generate`. Do not edit. -->\n\nEvery kind is namespaced, in `{}/{}`. \
         [Conditions](conditions.md) has `status.conditions` and the annotations.\n\n{}\n",
        crate::api::GROUP,
        crate::api::VERSION,
        links.join(" · ")
    );
    for crd in &crds {
        let schema = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
        let short = text(&crd["spec"]["names"]["shortNames"][0]);
        page += &format!("\n## {}\n\n{} Short name: `{short}`.\n\n", name(crd), text(&schema["description"]));
        page += "| Field | Type | Default | Meaning |\n|---|---|---|---|\n";
        ["spec", "status"].iter().for_each(|part| rows(&schema["properties"][part], part, &mut page));
    }
    page
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned).replace('|', "\\|")
}

fn type_of(schema: &Value) -> String {
    match schema["type"].as_str().unwrap_or("any") {
        _ if schema["enum"].is_array() => {
            items(&schema["enum"]).iter().map(|it| format!("`{}`", text(it))).collect::<Vec<_>>().join(", ")
        }
        "array" => format!("list of {}", type_of(&schema["items"])),
        "object" if schema["additionalProperties"].is_object() => {
            format!("map of {}", type_of(&schema["additionalProperties"]))
        }
        other => other.to_owned(),
    }
}

fn rows(schema: &Value, path: &str, page: &mut String) {
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        let path = format!("{path}.{name}");
        let default = match &field["default"] {
            _ if items(&schema["required"]).iter().any(|it| it == name) && path.starts_with("spec") => {
                "required".to_owned()
            }
            Value::Null | Value::Object(_) => String::new(),
            default => format!("`{}`", text(default)),
        };
        *page += &format!("| `{path}` | {} | {default} | {} |\n", type_of(field), text(&field["description"]));
        if name != "conditions" {
            rows(field, &path, page);
            rows(&field["items"], &format!("{path}[]"), page);
        }
    }
}
