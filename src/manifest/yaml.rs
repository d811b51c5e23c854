//! YAML that people can read, and that kubectl's YAML 1.1 reads back byte for byte.

use serde::ser::{Serialize, Serializer};
use serde_json::Value;
use serde_saphyr::{DoubleQuoted, LitStr};

/// A value whose keys are written in the order of their rank, and then of their names.
pub struct Ordered<'a>(pub &'a Value, pub fn(&str) -> u8);

fn ranked(fields: &serde_json::Map<String, Value>, rank: fn(&str) -> u8) -> Vec<(&String, &Value)> {
    let mut fields: Vec<_> = fields.iter().collect();
    fields.sort_by_key(|(name, _)| (rank(name), *name));
    fields
}

impl Serialize for Ordered<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Object(fields) => {
                to.collect_map(ranked(fields, self.1).into_iter().map(|(name, it)| (name, Ordered(it, self.1))))
            }
            Value::Array(items) => to.collect_seq(items.iter().map(|item| Ordered(item, self.1))),
            other => other.serialize(to),
        }
    }
}

struct Yaml<'a>(&'a Value);
struct Text<'a>(&'a str);

fn rank(name: &str) -> u8 {
    match name {
        "apiVersion" | "kind" | "name" | "path" => 0,
        "metadata" | "namespace" | "connectionRef" | "nomadNamespace" => 1,
        "jobspec" | "rules" => 3,
        _ => 2,
    }
}

impl Serialize for Yaml<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        // In a block, YAML 1.1 would take these for line ends, or refuse them.
        let is_odd = |c: char| {
            (c.is_control() && !matches!(c, '\n' | '\t'))
                || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
        };
        match self.0 {
            Value::Object(fields) => {
                to.collect_map(ranked(fields, rank).into_iter().map(|(name, it)| (Text(name), Yaml(it))))
            }
            Value::Array(items) => to.collect_seq(items.iter().map(Yaml)),
            Value::String(text)
                if text.trim_end().contains('\n')
                    && !text.contains(is_odd)
                    && !text.trim_start_matches('\n').starts_with([' ', '\t']) =>
            {
                LitStr(text).serialize(to)
            }
            Value::String(text) => Text(text).serialize(to),
            other => other.serialize(to),
        }
    }
}

impl Serialize for Text<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let is_word = self.0.starts_with(|c: char| c.is_ascii_alphabetic())
            && self.0.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
        let is_keyword =
            ["y", "n", "yes", "no", "on", "off", "true", "false", "null"].contains(&&*self.0.to_ascii_lowercase());
        if is_word && !is_keyword { to.serialize_str(self.0) } else { DoubleQuoted(self.0).serialize(to) }
    }
}

pub fn document(value: &Value) -> String {
    let options = serde_saphyr::ser_options! { prefer_block_scalars: false, min_fold_chars: 0 };
    let yaml = serde_saphyr::to_string_with_options(&Yaml(value), options).expect("JSON with string keys is YAML");
    // The crate leaves these two as they are in a quoted string, and kubectl refuses them.
    format!("---\n{}", yaml.replace('\u{fffe}', "\\uFFFE").replace('\u{ffff}', "\\uFFFF"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(crate::fuzz::seeded(3000))]

        #[test]
        fn any_text_comes_back_as_it_was(key in "[a:# y1<\n-]{0,4}", text in "(a|on|1|0o7|---|#|: |\"|\\\\|\\$\\{| |\t|\n|\r|é|\u{85}|\u{2028}|\u{feff}|\0){0,8}") {
            let value = json!({"spec": {key: text, "list": [text, {"k": text}]}});
            let yaml = document(&value);
            let read = crate::manifest::read::documents(yaml.as_bytes());
            prop_assert_eq!(read.into_iter().map(|(_, it)| it).collect::<Vec<_>>(), [Ok(value)], "{}", yaml);
        }
    }
}
