//! Values for HCL variables, in the forms that Nomad's CLI takes: var-files and `-var` flags.

use hcl::template::{Element, Template};
use hcl::{Expression, ObjectKey};
use serde_json::{Map, Value};

use super::lexer::lex;
use super::{MAX_BYTES, invalid, too_deep};
use crate::api::Result;

pub type Values = Map<String, Value>;

/// In HCL or JSON.
pub fn read_file(text: &str) -> Result<Values> {
    if text.len() > MAX_BYTES {
        return Err(invalid("It is larger than the limit of 1 MiB"));
    }
    let mut values: Values = if text.trim_start().starts_with('{') {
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
            if !is_plain(attribute.expr()) {
                return Err(invalid(format!(
                    "{} is computed; write its value, and put text in quotes",
                    attribute.key()
                )));
            }
            let value = hcl::eval::Evaluate::evaluate(attribute.expr(), &hcl::eval::Context::new());
            let value = value.map_err(|error| invalid(format!("{}: {}", attribute.key(), error.kind())))?;
            Ok((attribute.key().to_owned(), serde_json::json!(value)))
        };
        body.into_attributes().map(evaluate).collect::<Result<Values>>()?
    };
    for (name, value) in &mut values {
        as_kubernetes_stores(value).map_err(|fault| invalid(format!("{name} {fault}")))?;
    }
    Ok(values)
}

/// The crate's arithmetic is not Nomad's: it rounds and saturates, and panics on a division by zero.
fn is_plain(expression: &Expression) -> bool {
    match expression {
        Expression::Null | Expression::Bool(_) | Expression::Number(_) | Expression::String(_) => true,
        Expression::Array(items) => items.iter().all(is_plain),
        Expression::Object(fields) => fields
            .iter()
            .all(|(key, field)| is_plain(field) && !matches!(key, ObjectKey::Expression(key) if !is_plain(key))),
        Expression::Parenthesis(inner) => is_plain(inner),
        Expression::TemplateExpr(text) => Template::from_expr(text)
            .is_ok_and(|it| it.elements().iter().all(|part| matches!(part, Element::Literal(_)))),
        _ => false,
    }
}

/// A flag's text is the value itself, unless the variable is a list, map or object.
pub fn read_flag(text: &str, is_collection: bool) -> Result<Value> {
    if is_collection {
        Ok(read_file(&format!("value = {text}"))?.remove("value").unwrap_or_default())
    } else {
        Ok(text.into())
    }
}

/// The revision must be the same after the trip. `2.0` comes back as `2`.
fn as_kubernetes_stores(value: &mut Value) -> std::result::Result<(), &'static str> {
    match value {
        Value::Null => return Err("holds a null, which a client-side apply would drop; leave it out"),
        Value::Number(number) if !number.is_i64() => {
            let number =
                number.as_f64().filter(|it| it.abs() < 9e15).ok_or("holds too large a number; put it in quotes")?;
            if number.fract() == 0.0 {
                *value = (number as i64).into();
            }
        }
        Value::Array(items) => items.iter_mut().try_for_each(as_kubernetes_stores)?,
        Value::Object(fields) => fields.values_mut().try_for_each(as_kubernetes_stores)?,
        _ => {}
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const FILE: &str = "# c\na = \"$${x} \\\"é\\\"\"\nb = [1, 2.0, -0.5, (6)]\nc = { k = true, \"l m\" : \"%%{y}\" }\nd = <<-E\n  one $${z}\n   two\n  E";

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
            ("a = other", "a is computed"),
            ("a = [\"${1 / 0}\"]", "a is computed"),
            ("a = 12345678901234567890123", "too large"),
            ("{\"a\": 18446744073709551615}", "too large"),
            ("a = { b = null }", "holds a null"),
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
