//! Nomad's errors on a jobspec that has an input from a Secret.
//!
//! A function may quote its argument, and that may be a secret in any encoding, so searching the text
//! for the secret proves nothing. Only the parts that HCL is known to build without values are kept.

use super::inputs::Inputs;

/// Summaries whose details quote only the source.
const ABOUT_THE_SOURCE: [&str; 22] = [
    "Argument definition required",
    "Argument or block definition required",
    "Attribute redefined",
    "Call to unknown function",
    "Extraneous label",
    "Incorrect attribute value type",
    "Invalid block definition",
    "Invalid character",
    "Invalid escape sequence",
    "Invalid expression",
    "Invalid multi-line string",
    "Invalid single-argument block definition",
    "Missing ",
    "Not enough function arguments",
    "Too many function arguments",
    "Unclosed configuration block",
    "Unknown variable",
    "Unsupported argument",
    "Unsupported attribute",
    "Unsupported block type",
    "Unterminated template string",
    "Variables not allowed",
];

/// Summaries whose details may quote a value, after a colon or in place of it all.
const ABOUT_A_VALUE: [&str; 9] = [
    "Duplicate object key",
    "Error in function call",
    "Inconsistent conditional result types",
    "Invalid function argument",
    "Invalid index",
    "Invalid operand",
    "Invalid template interpolation value",
    "Invalid value for",
    "Unsuitable ",
];

const WITHHELD: &str =
    "Nomad's words on it are left out, because they may quote a Secret; `nomad job validate` shows them";

impl Inputs {
    /// Each diagnostic is `input.hcl:3,1-10: Summary; Detail`.
    pub(super) fn redact_diagnostics(&self, text: &str) -> String {
        if !self.has_secrets() {
            return self.redact(text, None);
        }
        let mut kept = Vec::new();
        for diagnostic in text.split("input.hcl:").skip(1).take(5) {
            let Some((position, words)) = diagnostic.split_once(": ") else { break };
            if !position.chars().all(|c| c.is_ascii_digit() || ",-".contains(c)) {
                break;
            }
            let (summary, detail) = words.split_once("; ").unwrap_or((words, ""));
            let is_among = |known: &[&str]| known.iter().any(|known| summary.starts_with(known));
            if is_among(&ABOUT_THE_SOURCE) {
                kept.push(self.redact(&format!("input.hcl:{position}: {words}"), None));
                continue;
            }
            let starts = ["Call to function \"", "Invalid value for \""];
            let subject = detail.split_once(':').filter(|_| starts.iter().any(|start| detail.starts_with(start)));
            // The name of a function or of its parameter.
            let subject = subject.map(|(subject, _)| format!("; {subject}")).unwrap_or_default();
            let summary =
                if is_among(&ABOUT_A_VALUE) { format!("{summary}{subject}") } else { "It is wrong".to_owned() };
            kept.push(format!("input.hcl:{position}: {summary}. {WITHHELD}"));
            // What follows may be the rest of the value.
            break;
        }
        if kept.is_empty() {
            format!("The jobspec does not parse. {WITHHELD}")
        } else {
            format!("Failed to parse job: {}", kept.join(" "))
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::Gathered;
    use super::super::inputs::tests::{inputs, source};
    use crate::k8s::SourceKind;

    #[test]
    fn a_value_is_never_quoted_and_the_source_is() {
        let gathered = Gathered { variables: vec![source(SourceKind::Secret, &[("pw", "x")])], ..Gathered::default() };
        let inputs = inputs("variable \"pw\" {}\njob \"web\" { drivr = 1 }", json!({}), gathered).unwrap();
        for (text, expected) in [
            (
                r#"input.hcl:2,1-3: Unsupported argument; An argument named "drivr" is not expected here."#,
                "\"drivr\" is not",
            ),
            (
                r#"input.hcl:2,1-3: Error in function call; Call to function "cidrhost" failed: bad: ENCODED."#,
                "\"cidrhost\" failed.",
            ),
            (
                r#"input.hcl:2,1-3: Invalid function argument; Invalid value for "v" parameter: ENCODED."#,
                "\"v\" parameter.",
            ),
            (
                "input.hcl:2,1-3: Unsuitable duration value; ENCODED: input.hcl:1,1-1: Missing ENCODED",
                "Unsuitable duration value.",
            ),
            ("input.hcl:2,1-3: ENCODED; ENCODED", "input.hcl:2,1-3: It is wrong"),
            ("Failed to parse job: ENCODED input.hcl:ENCODED: Missing x", "does not parse"),
        ] {
            let redacted = inputs.redact_diagnostics(text);
            assert!(redacted.contains(expected) && !redacted.contains("ENCODED"), "{redacted}");
        }
    }
}
