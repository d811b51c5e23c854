//! Checks a manifest against its CRD for what the API server would refuse or drop: an unknown field,
//! a wrong type, a missing one. Patterns and CEL rules are left to the kinds' own checks.

use serde_json::Value;

use crate::nomad::jobs::items;

/// Also takes out the nulls, as the API server does. A fault never quotes a value.
pub fn check(schema: &Value, value: &mut Value, path: &str, faults: &mut Vec<String>) {
    let fits = match schema["type"].as_str() {
        Some("object") => value.is_object(),
        Some("array") => value.is_array(),
        Some("string") => value.is_string(),
        Some("boolean") => value.is_boolean(),
        Some("integer") => value.is_i64() || value.is_u64(),
        _ => true,
    };
    let choices = items(&schema["enum"]);
    if !fits {
        let hint = if schema["type"] == "string" && !value.is_object() && !value.is_array() {
            "; put it in quotes"
        } else {
            ""
        };
        faults.push(format!("{path} must be of type {}{hint}", schema["type"].as_str().unwrap_or_default()));
    } else if !choices.is_empty() && !choices.contains(value) {
        faults.push(format!(
            "{path} must be one of {}",
            choices.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(", ")
        ));
    } else if let Value::Array(list) = value {
        list.iter_mut()
            .enumerate()
            .for_each(|(index, item)| check(&schema["items"], item, &format!("{path}[{index}]"), faults));
    } else if let Value::Object(fields) = value {
        if schema["x-kubernetes-preserve-unknown-fields"] == true {
            return;
        }
        fields.retain(|_, field| !field.is_null());
        let missing =
            items(&schema["required"]).iter().filter_map(Value::as_str).filter(|name| !fields.contains_key(*name));
        faults.extend(missing.map(|name| format!("{path}.{name} is required")));
        for (name, field) in fields {
            match schema["properties"].get(name).or(schema.get("additionalProperties")) {
                Some(inner) => check(inner, field, &format!("{path}.{name}"), faults),
                None => {
                    let mut known = schema["properties"].as_object().into_iter().flat_map(|known| known.keys());
                    let hint = known
                        .find(|it| it.eq_ignore_ascii_case(name))
                        .map(|it| format!("; write {it}"))
                        .unwrap_or_default();
                    faults.push(format!("{path}.{name} is no field{hint}"));
                }
            }
        }
    }
}
