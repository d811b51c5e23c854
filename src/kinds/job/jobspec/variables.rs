//! Values for HCL variables, in the forms that Nomad's CLI takes: var-files and `-var` flags.

use serde_json::{Map, Value};

use super::lexer::lex;
use super::{MAX_BYTES, invalid, too_deep};
use crate::api::verdict::Result;

pub type Values = Map<String, Value>;

/// In HCL or JSON. As in Nomad, an expression may use neither functions nor other variables.
pub fn read_file(text: &str) -> Result<Values> {
    if text.len() > MAX_BYTES {
        return Err(invalid("It is larger than the limit of 1 MiB"));
    }
    let mut values: Value = if text.trim_start().starts_with('{') {
        serde_json::from_str(text).map_err(|error| invalid(format!("It is not valid JSON: {error}")))?
    } else {
        // The parser recurses.
        lex(text).map_err(|_| too_deep("It"))?;
        let body = hcl::parse(&format!("{text}\n")).map_err(|error| match error {
            hcl::Error::Parse(error) => invalid(format!("line {}: {}", error.location().line(), error.message())),
            other => invalid(other.to_string()),
        })?;
        if let Some(block) = body.blocks().next() {
            return Err(invalid(format!("{} is a block, and a var-file has only NAME = VALUE", block.identifier())));
        }
        let evaluate = |attribute: hcl::Attribute| {
            let value = hcl::eval::Evaluate::evaluate(attribute.expr(), &hcl::eval::Context::new());
            let value = value.map_err(|error| invalid(format!("{}: {}", attribute.key(), error.kind())))?;
            Ok((attribute.key().to_owned(), serde_json::json!(value)))
        };
        body.into_attributes().map(evaluate).collect::<Result<Values>>()?.into()
    };
    as_kubernetes_stores(&mut values);
    Ok(serde_json::from_value(values).unwrap_or_default())
}

/// A flag's text is the value itself, unless the variable is a list, map or object.
pub fn read_flag(text: &str, is_collection: bool) -> Result<Value> {
    if is_collection {
        Ok(read_file(&format!("value = {text}"))?.remove("value").unwrap_or_default())
    } else {
        Ok(text.into())
    }
}

/// `2.0` comes back as `2`, and the revision must be the same after the trip.
fn as_kubernetes_stores(value: &mut Value) {
    match value {
        Value::Number(number) if number.is_f64() => {
            let whole = number.as_f64().filter(|it| it.fract() == 0.0 && it.abs() < 9e15);
            whole.inspect(|whole| *value = (*whole as i64).into());
        }
        Value::Array(items) => items.iter_mut().for_each(as_kubernetes_stores),
        Value::Object(fields) => fields.values_mut().for_each(as_kubernetes_stores),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const FILE: &str = "# c\na = \"$${x} \\\"é\\\"\"\nb = [1, 2.0, -0.5, 2 * 3]\nc = { k = true, \"l m\" : \"%%{y}\" }\nd = <<-E\n  one $${z}\n   two\n  E";

    #[test]
    fn values_are_those_that_nomad_would_take() {
        let expected =
            json!({"a": "${x} \"é\"", "b": [1, 2, -0.5, 6], "c": {"k": true, "l m": "%{y}"}, "d": "one ${z}\n two\n"});
        assert_eq!(json!(read_file(FILE).unwrap()), expected);
        assert_eq!(json!(read_file(&expected.to_string()).unwrap()), expected);
        assert_eq!(
            [read_flag("[\"a\"]", true).unwrap(), read_flag("[${a}", false).unwrap()],
            [json!(["a"]), json!("[${a}")]
        );
    }

    #[test]
    fn a_fault_is_named() {
        for (text, expected) in [
            ("a = 1\nb = ", "line 2"),
            ("a = other", "a: undefined variable"),
            ("variable \"a\" {}", "is a block"),
            ("{\"a\": }", "not valid JSON"),
            (&format!("a = {}", "[".repeat(5000)), "100 levels"),
        ] {
            let message = read_file(text).unwrap_err().message;
            assert!(message.contains(expected), "{message}");
        }
    }

    #[test]
    fn fuzz_var_files() {
        crate::fuzz::run(
            &[FILE],
            &["\"", "${", "}", "[", "<<E\n", "/ 0", "% 0", "9223372036854775807", "-", "é"],
            |bytes| {
                if let Ok(values) = read_file(&String::from_utf8_lossy(bytes)) {
                    assert_eq!(read_file(&json!(values).to_string()).map(|again| again.len()), Ok(values.len()));
                }
            },
        );
    }
}
