//! An object as a flat map from field names to values, in which null and empty are the same.
//! Nomad gives back whichever of those it was sent.

use std::collections::BTreeMap;

use serde_json::{Value, json};

#[derive(Clone, Copy)]
pub enum Shape {
    Text,
    /// Text from a file, whose line ends and outer white space mean nothing.
    Document,
    /// Texts whose order means nothing.
    Set,
    /// Each key is an entry, named like `Meta[key]`.
    Map,
}

/// Each field's path, with a dot between its parts.
pub type Layout = &'static [(&'static str, Shape)];
pub type Entries = BTreeMap<String, Value>;

pub fn in_map(path: &str, key: &str) -> String {
    format!("{path}[{key}]")
}

pub fn is_in_map(name: &str) -> bool {
    name.ends_with(']')
}

pub fn document(text: &str) -> String {
    format!("{}\n", crate::text::from_bytes(text.as_bytes()).replace("\r\n", "\n").trim())
}

pub fn read(layout: Layout, object: &Value) -> Entries {
    let mut entries = Entries::new();
    for (path, shape) in layout {
        match (shape, path.split('.').fold(object, |value, part| &value[part])) {
            (Shape::Text, Value::String(text)) if !text.is_empty() => {
                entries.extend([((*path).to_owned(), json!(text))])
            }
            (Shape::Document, Value::String(text)) if !text.trim().is_empty() => {
                entries.extend([((*path).to_owned(), json!(document(text)))])
            }
            (Shape::Set, Value::Array(items)) if !items.is_empty() => {
                let sorted: std::collections::BTreeSet<&str> = items.iter().filter_map(Value::as_str).collect();
                entries.insert((*path).to_owned(), json!(sorted));
            }
            (Shape::Map, Value::Object(map)) => {
                entries.extend(map.iter().map(|(key, value)| (in_map(path, key), value.clone())))
            }
            _ => {}
        }
    }
    entries
}

/// Makes `object` hold exactly these entries, and leaves its other fields.
pub fn write(layout: Layout, entries: &Entries, object: &mut Value) {
    for (path, shape) in layout {
        let key_of = |name: &str| Some(name.strip_prefix(path)?.strip_prefix('[')?.strip_suffix(']')?.to_owned());
        let value = match shape {
            Shape::Map => {
                Value::Object(entries.iter().filter_map(|(name, value)| Some((key_of(name)?, value.clone()))).collect())
            }
            _ => entries.get(*path).cloned().unwrap_or_default(),
        };
        match path.split_once('.') {
            None => object[path] = value,
            Some((block, field)) if object[block].is_object() || object[block].is_null() => {
                object[block][field] = value;
                // An empty JobACL is not the same as none.
                if object[block].as_object().is_some_and(|fields| fields.values().all(Value::is_null)) {
                    object[block] = Value::Null;
                }
            }
            Some(_) => {}
        }
    }
}

/// The names of the entries that differ.
pub fn differing(one: &Entries, other: &Entries) -> Vec<String> {
    let names: std::collections::BTreeSet<&String> = one.keys().chain(other.keys()).collect();
    names.into_iter().filter(|name| one.get(*name) != other.get(*name)).cloned().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const LAYOUT: Layout = &[("D", Shape::Text), ("M", Shape::Map), ("C.L", Shape::Set), ("C.T", Shape::Text)];

    #[test]
    fn empty_forms_and_order_make_no_difference() {
        assert_eq!(read(LAYOUT, &json!({"D": "", "M": {}, "C": {"L": []}})), read(LAYOUT, &json!({"M": null})));
        assert_eq!(read(LAYOUT, &json!({"C": {"L": ["b", "a"]}})), read(LAYOUT, &json!({"C": {"L": ["a", "b", "a"]}})));
        assert_eq!(differing(&read(LAYOUT, &json!({"M": {"k": ""}})), &Entries::new()), ["M[k]"]);
    }

    #[test]
    fn a_write_keeps_the_fields_of_a_newer_nomad() {
        let mut object = json!({"D": "old", "M": {"gone": "1"}, "C": {"L": ["a"], "New": 1}, "Quota": "q"});
        write(LAYOUT, &read(LAYOUT, &json!({"M": {"a]": "2"}})), &mut object);
        assert_eq!(object, json!({"D": null, "M": {"a]": "2"}, "C": {"L": null, "T": null, "New": 1}, "Quota": "q"}));
    }
}
