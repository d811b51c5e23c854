//! Every edit to one field of a job in Nomad's API format.

use crate::support::*;

pub struct Edit {
    /// Such as `remove /TaskGroups/0/Count`.
    pub name: String,
    path: String,
    /// What stands at `path` after it. Where there are several, the first that Nomad takes is used.
    values: Vec<Value>,
}

impl Edit {
    pub fn results(&self, job: &Value) -> impl Iterator<Item = Value> {
        self.values.iter().map(|value| {
            let mut job = job.clone();
            *job.pointer_mut(&self.path).unwrap() = value.clone();
            job
        })
    }
}

/// Fields that say which job it is, or that the operator refuses or sets itself.
const FIXED: [&str; 9] =
    ["/ID", "/Type", "/Namespace", "/Region", "/Stop", "/ParentID", "/Dispatched", "/Status", "/Payload"];

/// Other values for the fields that take only certain words.
const WORDS: &str = "checks task_states delay fail constant exponential restart noop ignore_warnings ignore require_healthy \
    host auto alloc tcp http https http2 grpc GET PUT poststart controller monolith keep_replacement SIGUSR2 0640 dir \
    private remote none optional forbidden != default passing single-node-writer block-device TLSv1_3 Etc/UTC nomad \
    consul bridge cni/other admin run strict_dns STRICT_DNS 192.0.2.7";

fn other_values(value: &Value) -> Vec<Vec<Value>> {
    match value {
        Value::Bool(flag) => vec![vec![json!(!flag)]],
        Value::Number(number) => match number.as_i64() {
            Some(0) => vec![vec![json!(1), json!(1_000_000_000)]],
            Some(number) => {
                let step = if number >= 1_000_000_000 { 1_000_000_000 } else { 1 };
                vec![vec![json!(number + step), json!(number - step)], vec![json!(0)]]
            }
            None => vec![vec![json!(number.as_f64().unwrap() + 0.25)]],
        },
        Value::String(text) => {
            let near = [format!("{text}x"), text.replace('1', "3")].into_iter();
            let others = near.chain(WORDS.split_whitespace().map(str::to_owned)).filter(|other| other != text);
            [Some(others.map(Value::from).collect()), (!text.is_empty()).then(|| vec![json!("")])]
                .into_iter()
                .flatten()
                .collect()
        }
        _ => Vec::new(),
    }
}

/// An addition is a removal that is undone, so each edit is to be made in both directions.
pub fn all(job: &Value) -> Vec<Edit> {
    let mut edits = Vec::new();
    let mut pending = vec![String::new()];
    while let Some(path) = pending.pop() {
        let value = job.pointer(&path).unwrap();
        let with = |change: &dyn Fn(&mut Value)| {
            let mut value = value.clone();
            change(&mut value);
            value
        };
        let mut add = |name: String, values| edits.push(Edit { name, path: path.clone(), values });
        for values in other_values(value) {
            add(format!("change {path} to {}", values[0]), values);
        }
        match value {
            Value::Object(fields) => {
                for (name, field) in fields.iter().filter(|(_, field)| !field.is_null()) {
                    let inner = format!("{path}/{name}");
                    if FIXED.contains(&inner.as_str()) {
                        continue;
                    }
                    // The parser writes out most zeros, and the job is the same without them.
                    if *field != "" && *field != false
                        || path.ends_with("/Env")
                        || path.ends_with("/Meta")
                        || path.ends_with("/Config")
                    {
                        add(
                            format!("remove {inner}"),
                            vec![with(&|it| drop(it.as_object_mut().unwrap().remove(name)))],
                        );
                    }
                    pending.push(inner);
                }
            }
            Value::Array(all) => {
                for position in 0..all.len() {
                    add(
                        format!("remove {path}/{position}"),
                        vec![with(&|it| drop(it.as_array_mut().unwrap().remove(position)))],
                    );
                    pending.push(format!("{path}/{position}"));
                }
                if all.len() > 1 {
                    add(format!("reorder {path}"), vec![with(&|it| it.as_array_mut().unwrap().swap(0, 1))]);
                }
            }
            _ => {}
        }
    }
    edits
}
