//! A YAML document with the place of each value, and each scalar as it was written.

use std::fmt;

use runbook_core::diagnostic::{Diagnostic, Source, Span};
use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::{Location, Spanned};

const MAX_DEPTH: usize = 16;

pub(super) struct Node {
    pub(super) span: Span,
    pub(super) value: Value<Node>,
}

pub(super) enum Value<N> {
    Nothing,
    Text(String),
    List(Vec<N>),
    Map(Vec<(N, N)>),
}

/// `None` is a number or a boolean, whose text is taken from the file: as a number, the version
/// `1.10` would be `1.1`, and the step `no` would be `false`.
struct Parsed(Option<Value<Spanned<Parsed>>>);

pub(super) fn parse(source: &Source) -> Result<Node, Diagnostic> {
    let text = source.content();
    let start = source.span(text).start;
    if let Some(line) = text.lines().find(|line| has_false_space(line)) {
        let message = "this line has a no-break space, which YAML does not take for a space";
        return Err(Diagnostic::new(source.span(line), message).help("retype its spaces"));
    }
    let options = serde_saphyr::options! {
        with_snippet: false,
        reject_unsupported_tags: true,
        budget: serde_saphyr::budget! { max_depth: MAX_DEPTH, enforce_alias_anchor_ratio: false },
    };
    match serde_saphyr::from_str_with_options(text, options) {
        Ok(parsed) => Ok(place(parsed, text, start)),
        Err(error) => {
            let lines = error.location().map_or(0, |place| place.line().saturating_sub(1));
            let line = text
                .split_inclusive('\n')
                .nth(lines as usize)
                .or(text.lines().last())
                .unwrap_or(text);
            let message = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
            let what = message.rsplit_once(" at line ").map_or(&*message, |(what, _)| what);
            let help =
                "indent with spaces, not tabs; quote a text that holds `: ` or starts with a sign";
            let problem = Diagnostic::new(
                source.span(line.trim()),
                format!("this is not valid YAML: {what}"),
            );
            Err(if what.contains("duplicate") { problem } else { problem.help(help) })
        }
    }
}

/// In its indent or after its key, as in text that was copied from a web page.
fn has_false_space(line: &str) -> bool {
    let rest = line.trim_start_matches([' ', '-']);
    let after_key = rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    rest.starts_with('\u{a0}') || after_key.starts_with(":\u{a0}")
}

fn place(parsed: Spanned<Parsed>, text: &str, start: usize) -> Node {
    let range = |place: Location| {
        let from = place.span().byte_offset().unwrap_or_default() as usize;
        from..from + place.span().byte_len().unwrap_or_default() as usize
    };
    let inner = |parsed| place(parsed, text, start);
    let value = match parsed.value.0 {
        None => Value::Text(text.get(range(parsed.defined)).unwrap_or_default().to_owned()),
        Some(Value::Nothing) => Value::Nothing,
        Some(Value::Text(text)) => Value::Text(text),
        Some(Value::List(items)) => Value::List(items.into_iter().map(inner).collect()),
        Some(Value::Map(members)) => {
            Value::Map(members.into_iter().map(|(k, v)| (inner(k), inner(v))).collect())
        }
    };
    let own = range(parsed.referenced);
    Node { span: Span::new(start + own.start, start + own.end), value }
}

impl<'de> Deserialize<'de> for Parsed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Any).map(Self)
    }
}

struct Any;

macro_rules! as_written {
    ($($visit:ident $type:ty),*) => {$(
        fn $visit<E>(self, _: $type) -> Result<Self::Value, E> {
            Ok(None)
        }
    )*};
}

impl<'de> Visitor<'de> for Any {
    type Value = Option<Value<Spanned<Parsed>>>;

    as_written!(visit_bool bool, visit_i64 i64, visit_u64 u64, visit_i128 i128, visit_u128 u128, visit_f64 f64);

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a text, a list or a mapping")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Some(Value::Nothing))
    }

    fn visit_none<E>(self) -> Result<Self::Value, E> {
        Ok(Some(Value::Nothing))
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Some(Value::Text(text.to_owned())))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        let items = std::iter::from_fn(|| list.next_element().transpose());
        Ok(Some(Value::List(items.collect::<Result<_, _>>()?)))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let members = std::iter::from_fn(|| map.next_entry().transpose());
        Ok(Some(Value::Map(members.collect::<Result<_, _>>()?)))
    }
}
