//! What every CRD has in common.

use serde_json::{Value, json};

use crate::managed::Registration;

pub fn definition(kind: &Registration) -> Value {
    let mut crd = json!((kind.crd)());
    crd["spec"]["names"]["categories"] = json!(["nomad"]);
    let version = &mut crd["spec"]["versions"][0];

    // `kubectl get nomad` lists several kinds, so each begins and ends with the same columns.
    let ready = |name: &str, field: &str| json!({"name": name, "type": "string", "jsonPath": format!(r#".status.conditions[?(@.type=="Ready")].{field}"#)});
    let mut columns = vec![ready("Ready", "status"), ready("Reason", "reason")];
    columns.extend(version["additionalPrinterColumns"].as_array().into_iter().flatten().cloned());
    columns.push(json!({"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}));
    // The API server drops a priority of 0, and a second manager of the CRD would then conflict with the first.
    let mut message = ready("Message", "message");
    message["priority"] = json!(1);
    columns.push(message);
    version["additionalPrinterColumns"] = json!(columns);

    let schema = &mut version["schema"]["openAPIV3Schema"];
    // Without a status, Flux and `helm --wait` take a resource that nobody has seen for healthy.
    schema["properties"]["status"]["default"] = json!({"observedGeneration": -1});
    // The status has one writer. Tracked field by field, it would swell `managedFields`, which every write converts.
    schema["properties"]["status"]["x-kubernetes-map-type"] = json!("atomic");
    // A resource whose name says it all needs no spec.
    let spec = &mut schema["properties"]["spec"];
    let mut rules = spec["x-kubernetes-validations"].as_array().into_iter().flatten();
    if spec["properties"]["name"].is_object()
        && spec["required"].is_null()
        && rules.all(|rule| rule.to_string().contains("oldSelf"))
    {
        spec["default"] = json!({});
    }
    normalize_schema(schema);
    crd.sort_all_objects();
    crd
}

fn normalize_schema(schema: &mut Value) {
    let Some(fields) = schema.as_object_mut() else { return };
    // A nullable field keeps an explicit `null`, which then counts as set in a CEL rule.
    fields.remove("nullable");
    if fields.contains_key("x-kubernetes-preserve-unknown-fields")
        && fields.get("additionalProperties").is_some_and(Value::is_null)
    {
        fields.remove("additionalProperties");
    }
    if let Some(Value::Array(choices)) = fields.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
    // The API server knows no unsigned formats, and warns about them.
    if fields.get("format").and_then(Value::as_str).is_some_and(|format| format.starts_with("uint")) {
        fields.insert("format".to_owned(), json!("int64"));
    }
    if let Some(Value::String(description)) = fields.get_mut("description") {
        *description = crate::text::clip(description, usize::MAX);
    }
    for (name, inner) in fields {
        match (name.as_str(), inner) {
            ("properties", Value::Object(properties)) => properties.values_mut().for_each(normalize_schema),
            ("items" | "additionalProperties", inner) => normalize_schema(inner),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(schema: &Value, path: &str, in_list: bool) {
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            let path = format!("{path}.{name}");
            assert!(field["description"].as_str().is_some_and(|text| !text.is_empty()), "{path} has no description");
            assert!(!in_list || field["default"].is_null(), "{path}: a default in a list item keeps Argo CD OutOfSync");
            check(field, &path, in_list);
            check(&field["items"], &path, true);
        }
    }

    #[test]
    fn every_crd_suits_kubectl_and_gitops_tools() {
        for kind in crate::kinds::all() {
            let crd = definition(&kind);
            assert_eq!(crd["spec"]["names"]["kind"], kind.reconciler.name);
            assert!(crd["spec"]["names"]["shortNames"][0].is_string());
            assert!(crd.to_string().len() < 200_000, "client-side apply fails past 256 KiB");
            check(&crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"], kind.reconciler.name, false);
        }
    }
}
