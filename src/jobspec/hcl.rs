//! What the operator needs to know about an HCL jobspec, and the rewrites that it makes to one.

use std::collections::BTreeMap;
use std::ops::Range;

use super::lexer::{Kind, Token, lex};
use super::{invalid, too_deep};
use crate::api::Result;

/// Nomad's time to parse a heredoc grows with the square of its lines, and it goes on after we give up.
const MAX_HEREDOC_LINES: usize = 50_000;

pub struct Hcl {
    pub source: String,
    /// Each declared variable, and whether it takes a list, map or object.
    pub variables: BTreeMap<String, bool>,
    /// Where the default of each variable that has one is.
    pub defaults: BTreeMap<String, Range<usize>>,
    pub calls: Vec<Call>,
    /// Where the literal text of strings and heredocs is.
    pub literals: Vec<Range<usize>>,
    /// The source without comments, blank lines or indentation.
    pub normalized: String,
    pub is_balanced: bool,
    /// The label of each job block, and its namespace if that is a plain string.
    pub jobs: Vec<(String, Option<String>)>,
}

pub struct Call {
    pub function: Function,
    span: Range<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Function {
    /// With `None` the path is not a plain string.
    File(Option<String>),
    FileExists(Option<String>),
    /// Gives another result each time. The text stands in for the name and opening bracket.
    Random(&'static str),
}

impl Hcl {
    pub fn scan(source: String) -> Result<Self> {
        let lexed = lex(&source).map_err(|_| too_deep("The jobspec"))?;
        let tokens = &lexed.tokens;
        let texts = tokens.iter().filter(|token| token.kind == Kind::Text);
        if texts.map(|token| token.text(&source).matches('\n').count()).sum::<usize>() > MAX_HEREDOC_LINES {
            return Err(invalid(format!(
                "The jobspec's heredocs have more than the limit of {MAX_HEREDOC_LINES} lines; use file()"
            )));
        }
        Ok(Self {
            variables: declarations(&source, tokens),
            defaults: defaults(&source, tokens),
            calls: calls(&source, tokens),
            jobs: jobs(&source, tokens),
            literals: tokens
                .iter()
                .filter(|token| token.kind == Kind::Text)
                .map(|token| token.start()..token.end())
                .collect(),
            normalized: if lexed.is_balanced { normalized(&source, tokens) } else { source.clone() },
            is_balanced: lexed.is_balanced,
            source,
        })
    }

    pub fn line_of(&self, call: &Call) -> usize {
        self.source[..call.span.start].matches('\n').count() + 1
    }

    pub fn is_random(&self) -> bool {
        self.calls.iter().any(|call| matches!(call.function, Function::Random(_)))
    }

    /// The source with file calls replaced by their results, and with every line where it was.
    /// `steady` also replaces the random functions, to get a job that can be compared.
    ///
    /// `file()` of a missing file is left for Nomad to refuse, which it does only if it evaluates
    /// the call. That keeps `fileexists(p) ? file(p) : ""` working.
    pub fn expand<'a>(&self, read: impl Fn(&str) -> Option<&'a str>, steady: bool) -> String {
        let mut expanded = String::with_capacity(self.source.len());
        let mut copied = 0;
        for Call { function, span } in &self.calls {
            let value = match function {
                Function::File(Some(path)) => read(path).map(quote),
                Function::FileExists(Some(path)) => Some(read(path).is_some().to_string()),
                Function::Random(stand_in) if steady => Some((*stand_in).to_owned()),
                _ => None,
            };
            let Some(value) = value else { continue };
            expanded.push_str(&self.source[copied..span.start]);
            match self.source[span.clone()].matches('\n').count() {
                lines if lines > 0 && !matches!(function, Function::Random(_)) => {
                    expanded += &format!("({value}{})", "\n".repeat(lines))
                }
                _ => expanded += &value,
            }
            copied = span.end;
        }
        expanded + &self.source[copied..]
    }
}

/// A one-line HCL string with exactly this content.
pub fn quote(content: &str) -> String {
    let mut quoted = String::from('"');
    for c in content.chars() {
        match c {
            '\n' => quoted += "\\n",
            '"' | '\\' => quoted.extend(['\\', c]),
            // As a code point, `$` or `%` cannot begin a template, whatever is around it.
            _ if matches!(c, '$' | '%' | '\u{feff}') || c.is_control() => quoted += &format!("\\u{:04x}", u32::from(c)),
            _ => quoted.push(c),
        }
    }
    quoted + "\""
}

fn unquote(text: &str) -> Option<String> {
    serde_json::from_str::<String>(&format!("\"{}\"", text.replace("$${", "${").replace("%%{", "%{"))).ok()
}

/// Each top-level block: the first words of its header, and its tokens from the opening brace on.
fn blocks<'a>(source: &'a str, tokens: &'a [Token]) -> impl Iterator<Item = (Vec<&'a str>, &'a [Token])> {
    // One runs from a line break at depth 0 to the next.
    tokens.split(|token| token.depth == 0 && token.kind == Kind::Newline).filter_map(move |block| {
        let (header, body) = block.split_at(block.iter().position(|token| token.kind == Kind::Symbol(b'{'))?);
        let words = header.iter().filter(|token| token.kind != Kind::Quote);
        Some((words.take(3).map(|token| token.text(source)).collect(), body))
    })
}

fn jobs(source: &str, tokens: &[Token]) -> Vec<(String, Option<String>)> {
    let namespace = |window: &[Token]| match window {
        [name, _, open, text, close] if name.depth == 1 && name.text(source) == "namespace" => {
            ([open.kind, text.kind, close.kind] == [Kind::Quote, Kind::Text, Kind::Quote])
                .then(|| text.text(source).to_owned())
        }
        _ => None,
    };
    let job = |(header, body): (Vec<&str>, &[Token])| match header[..] {
        ["job", label] => Some((unquote(label)?, body.windows(5).find_map(namespace))),
        _ => None,
    };
    blocks(source, tokens).filter_map(job).collect()
}

fn declarations(source: &str, tokens: &[Token]) -> BTreeMap<String, bool> {
    let mut declared = BTreeMap::new();
    for (header, body) in blocks(source, tokens) {
        let attributes = body.windows(3).filter_map(|window| match window {
            [name, equals, value]
                if name.depth == 1 && name.kind == Kind::Word && equals.kind == Kind::Symbol(b'=') =>
            {
                Some((name.text(source), value.text(source))).filter(|(_, value)| *value != "=")
            }
            _ => None,
        });
        let opens_collection = |value: &str| matches!(value, "[" | "{");
        match header[..] {
            ["variable", name] => {
                let attributes: BTreeMap<&str, &str> = attributes.collect();
                let is_collection = match (attributes.get("type"), attributes.get("default")) {
                    (Some(name), _) => matches!(*name, "list" | "set" | "map" | "object" | "tuple"),
                    (None, default) => default.is_some_and(|value| opens_collection(value)),
                };
                declared.insert(name.to_owned(), is_collection);
            }
            ["variables"] => {
                declared.extend(attributes.map(|(name, value)| (name.to_owned(), opens_collection(value))))
            }
            _ => {}
        }
    }
    declared
}

fn defaults(source: &str, tokens: &[Token]) -> BTreeMap<String, Range<usize>> {
    let mut found = BTreeMap::new();
    for (header, body) in blocks(source, tokens) {
        for line in body.split(|token| token.depth == 0 || token.depth == 1 && token.kind == Kind::Newline) {
            let [attribute, _equals, value @ ..] = line else { continue };
            let name = match (&header[..], attribute.text(source)) {
                (&["variable", name], "default") | (["variables"], name) => name,
                _ => continue,
            };
            found.extend(
                value.first().zip(value.last()).map(|(first, last)| (name.to_owned(), first.start()..last.end())),
            );
        }
    }
    found
}

fn calls(source: &str, tokens: &[Token]) -> Vec<Call> {
    let mut calls = Vec::new();
    for (position, pair) in tokens.windows(2).enumerate() {
        let [name, bracket] = *pair else { continue };
        if name.kind != Kind::Word || bracket.kind != Kind::Symbol(b'(') {
            continue;
        }
        let path = || {
            plain_argument(source, &tokens[position + 2..])
                .map_or((None, bracket.end()), |(path, end)| (Some(path), end))
        };
        let (function, end) = match name.text(source) {
            "file" => (Function::File(path().0), path().1),
            "fileexists" => (Function::FileExists(path().0), path().1),
            "uuidv4" => (Function::Random(r#"coalesce("00000000-0000-4000-8000-000000000000""#), bracket.end()),
            "bcrypt" => (Function::Random("coalesce("), bracket.end()),
            _ => continue,
        };
        calls.push(Call { function, span: name.start()..end });
    }
    calls
}

/// The path and the end of the call, if the only argument is a string without interpolation.
fn plain_argument(source: &str, tokens: &[Token]) -> Option<(String, usize)> {
    let mut rest = tokens.iter().filter(|token| token.kind != Kind::Newline).peekable();
    let mut take = |kind| rest.next_if(|token| token.kind == kind);
    take(Kind::Quote)?;
    let path = take(Kind::Text).map_or("", |text| text.text(source));
    take(Kind::Quote)?;
    take(Kind::Symbol(b','));
    Some((normalise_path(&unquote(path)?), take(Kind::Symbol(b')'))?.end()))
}

/// Makes `./a//b/../c` into `a/c`. No path is ever opened, so `..` reaches nothing.
pub fn normalise_path(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part == ".." && parts.last().is_some_and(|last| *last != "..") {
            parts.pop();
        } else {
            parts.push(part);
        }
    }
    format!("{}{}", if path.starts_with('/') { "/" } else { "" }, parts.join("/"))
}

/// Revisions are named by a digest of this, so its form must never change.
fn normalized(source: &str, tokens: &[Token]) -> String {
    let mut normalized = String::new();
    let mut end = 0;
    let mut on_new_line = false;
    for token in tokens {
        if token.kind == Kind::Newline {
            on_new_line = true;
            continue;
        }
        if !normalized.is_empty() && token.start() > end {
            normalized.push(if on_new_line { '\n' } else { ' ' });
        }
        normalized.push_str(token.text(source));
        (end, on_new_line) = (token.end(), false);
    }
    normalized
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::fuzz::seeded;

    fn scan(source: &str) -> Hcl {
        Hcl::scan(source.to_owned()).unwrap()
    }

    #[test]
    fn finds_declared_variables_and_nothing_that_looks_like_one() {
        let hcl = scan(
            r#"
            # variable "commented" {}
            variable "plain" {}
            variable bare { default = [1] }
            variable "typed" {
              type    = list(string)
              validation { type = string }
            }
            variable "text" {
              default = <<-EOT
                variable "in_heredoc" { ${"}"}
              EOT
            }
            variables {
              short = a == 1
              nested = { inner = 1 }
            }
            job "x" { variable "deep" {} }"#,
        );
        let found: Vec<_> = hcl.variables.iter().map(|(name, is_collection)| (name.as_str(), *is_collection)).collect();
        assert_eq!(
            found,
            [("bare", true), ("nested", true), ("plain", false), ("short", false), ("text", false), ("typed", true)]
        );
    }

    #[test]
    fn expands_only_real_calls_and_keeps_line_numbers() {
        let read = |path: &str| (path == "d/a").then_some("x\n${y}");
        let content = r#""x\n\u0024{y}""#;
        for (source, expected) in [
            (r#"a = file("./d//a")"#, format!("a = {content}")),
            ("a = file(\n\"d/a\",\n)\nb", format!("a = ({content}\n\n)\nb")),
            ("a = <<E\n${file(\"d/a\")}\nE\n", format!("a = <<E\n${{{content}}}\nE\n")),
            (r#"a = fileexists("no") ? file("no") : fileexists("d/a")"#, r#"a = false ? file("no") : true"#.into()),
        ] {
            assert_eq!(scan(source).expand(read, false), expected);
        }
        for untouched in [
            r#"# file("d/a")"#,
            r#"a = "file(\"d/a\")""#,
            "a = <<E\nfile(\"d/a\") $${file(\"d/a\")}\nE\n",
            r#"a = myfile("d/a")"#,
        ] {
            assert_eq!(scan(untouched).expand(read, false), untouched);
        }
    }

    #[test]
    fn a_computed_path_is_told_from_a_plain_one() {
        for source in [r#"file(var.p)"#, r#"file("${var.d}/a")"#, r#"file("a" == "b" ? "c" : "d")"#] {
            assert_eq!(scan(source).calls[0].function, Function::File(None), "{source}");
        }
    }

    #[test]
    fn the_normalized_text_ignores_layout_and_keeps_every_literal() {
        let plain = "a = \"x  # y\"\nb = <<E\n  # kept\n\nE\nc {\nd = 1\n}";
        let noisy = "// lead\n\n  a  = \"x  # y\" # c\nb = <<E\n  # kept\n\nE\n/* m\nn */\nc {\n\td = 1 \n}\n";
        assert_eq!(scan(noisy).normalized, plain);
        assert_eq!(scan("a = 1 /* open").normalized, "a = 1 /* open");
    }

    #[test]
    fn every_way_of_nesting_meets_the_limit() {
        for unit in ["[", "(", "{", "\"${", "!", "- ", "a ? b : ", "<<E\n${"] {
            assert!(Hcl::scan(unit.repeat(200_000)).is_err(), "{unit}");
        }
        assert!(Hcl::scan(format!("\"{}", "%{ if a }".repeat(200))).is_err());
        assert!(Hcl::scan("[".repeat(100)).is_ok());
        assert!(Hcl::scan("a = b ? \"%{ if c }%{ endif }\" : !d\n".repeat(500)).is_ok());
    }

    proptest! {
        #![proptest_config(seeded(2000))]

        #[test]
        fn any_text_is_scanned_and_keeps_its_lines(
            pieces in prop::collection::vec(prop::sample::select(vec![
                "\"", "\\", "\n", "${", "$", "%{", "{", "}", "(", ")", "<<E\n", "E", "é", "/*", "*/", "#", " ", "file(", "file(\"a\")", "uuidv4(", "variable", "=",
            ]), 0..40)
        ) {
            let source = pieces.concat();
            let expanded = scan(&source).expand(|_| Some("1\n2"), true);
            prop_assert_eq!(expanded.matches('\n').count(), source.matches('\n').count());
        }

        #[test]
        fn quoted_text_is_one_literal_with_the_same_content(content in "[$%{}\"\\\\\n\r\té a]{0,24}") {
            let quoted = quote(&content);
            prop_assert_eq!(scan(&quoted).literals.len(), usize::from(!content.is_empty()));
            prop_assert_eq!(serde_json::from_str::<String>(&quoted).unwrap(), content);
        }
    }
}
