//! Parses a YAML file into a [`Document`], with each scalar as it was written.

use std::fmt;

use runbook_core::diagnostic::{Diagnostic, Source, Span};
use runbook_core::document::{Dialect, Document, Entry, Field, Node, Problems, Value};
use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::{Location, Spanned};

const MAX_DEPTH: usize = 16;

/// Hands the top of the file to `read`. `None` if the file is not YAML.
pub(crate) fn read<T>(
    source: &Source,
    problems: &Problems,
    read: impl FnOnce(&Field<'_>) -> T,
) -> Option<T> {
    match parse(source) {
        Ok(root) => {
            let document =
                Document { source, dialect: Dialect::Yaml, root, opening: Span::default() };
            Some(read(&Field::top(&document, problems)))
        }
        Err(problem) => {
            problems.push(problem);
            None
        }
    }
}

/// A value as serde hands it over.
enum RawValue {
    Null,
    /// Its text is taken from the file. Otherwise the version `1.10` would become `1.1`, and a step
    /// named `no` would become `false`.
    NumberOrBool,
    Text(String),
    List(Vec<Spanned<RawValue>>),
    Map(Vec<(Spanned<RawValue>, Spanned<RawValue>)>),
}

fn parse(source: &Source) -> Result<Node, Diagnostic> {
    let text = source.content();
    let start = source.span(text).start;
    if let Some(line) = text.lines().find(|line| has_no_break_space(line)) {
        let message = "this line has a no-break space, which YAML does not take for a space";
        return Err(Diagnostic::new(source.span(line), message).help("retype its spaces"));
    }
    let options = serde_saphyr::options! {
        with_snippet: false,
        reject_unsupported_tags: true,
        budget: serde_saphyr::budget! { max_depth: MAX_DEPTH, enforce_alias_anchor_ratio: false },
    };
    match serde_saphyr::from_str_with_options(text, options) {
        Ok(parsed) => Ok(to_node(parsed, text, start)),
        Err(error) => {
            let lines = error.location().map_or(0, |location| location.line().saturating_sub(1));
            let line = text
                .split_inclusive('\n')
                .nth(lines as usize)
                .or(text.lines().last())
                .unwrap_or(text);
            let message = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
            let what = message.rsplit_once(" at line ").map_or(&*message, |(what, _)| what);
            let help = "indent with spaces, not tabs; quote a string that contains `: ` or starts with \
                 punctuation";
            let problem = Diagnostic::new(
                source.span(line.trim()),
                format!("this is not valid YAML: {what}"),
            );
            Err(if what.contains("duplicate") { problem } else { problem.help(help) })
        }
    }
}

/// Whether a line has one in its indent or after its key, as in text that was copied from a web page.
fn has_no_break_space(line: &str) -> bool {
    let rest = line.trim_start_matches([' ', '-']);
    let after_key = rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    rest.starts_with('\u{a0}') || after_key.starts_with(":\u{a0}")
}

/// `text` is what was parsed, and `start` is its offset in the file.
fn to_node(raw: Spanned<RawValue>, text: &str, start: usize) -> Node {
    let range = |location: Location| {
        let from = location.span().byte_offset().unwrap_or_default() as usize;
        from..from + location.span().byte_len().unwrap_or_default() as usize
    };
    let value = match raw.value {
        RawValue::Null => Value::Null,
        RawValue::NumberOrBool => {
            Value::Text(text.get(range(raw.defined)).unwrap_or_default().into())
        }
        RawValue::Text(text) if text.trim().is_empty() => Value::Null,
        RawValue::Text(text) => Value::Text(text),
        RawValue::List(items) => {
            Value::List(items.into_iter().map(|item| to_node(item, text, start)).collect())
        }
        RawValue::Map(members) => {
            let mut entries = Vec::new();
            for (key, value) in members {
                let key = to_node(key, text, start);
                let name = match key.value {
                    Value::Text(name) => name.trim().to_lowercase(),
                    _ => String::new(),
                };
                entries.push(Entry::new(name, key.span, to_node(value, text, start)));
            }
            Value::map(entries, Dialect::Yaml)
        }
    };
    let written = range(raw.referenced);
    Node { span: Span::new(start + written.start, start + written.end), value }
}

impl<'de> Deserialize<'de> for RawValue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(RawVisitor)
    }
}

struct RawVisitor;

macro_rules! as_written {
    ($($visit:ident $type:ty),*) => {$(
        fn $visit<E>(self, _: $type) -> Result<Self::Value, E> {
            Ok(RawValue::NumberOrBool)
        }
    )*};
}

impl<'de> Visitor<'de> for RawVisitor {
    type Value = RawValue;

    as_written!(visit_bool bool, visit_i64 i64, visit_u64 u64, visit_i128 i128, visit_u128 u128, visit_f64 f64);

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string, a list or a mapping")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(RawValue::Null)
    }

    fn visit_none<E>(self) -> Result<Self::Value, E> {
        Ok(RawValue::Null)
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(RawValue::Text(text.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        let items = std::iter::from_fn(|| list.next_element().transpose());
        Ok(RawValue::List(items.collect::<Result<_, _>>()?))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let members = std::iter::from_fn(|| map.next_entry().transpose());
        Ok(RawValue::Map(members.collect::<Result<_, _>>()?))
    }
}
