//! YAML to JSON. It takes what public documents hold and stricter readers refuse: a key that is
//! repeated or is not text, a number past 64 bits, and infinity.

use std::collections::HashMap;

use granit_parser::{Event, Parser, ScalarStyle};
use serde_json::{Map, Number, Value};

/// As deep as the JSON reader goes.
const MAX_DEPTH: usize = 128;
/// What anchors and aliases may copy, counting a value as [`VALUE_BYTES`] plus its text.
const MAX_COPIED_BYTES: usize = 256 << 20;
const VALUE_BYTES: usize = 64;

/// Why a text cannot be read.
pub(crate) struct SyntaxError {
    pub(crate) line: usize,
    pub(crate) message: String,
}

/// A value, with what a copy of it costs.
#[derive(Clone)]
struct Measured {
    value: Value,
    bytes: usize,
    depth: usize,
}

/// A list or a map whose end has not come yet.
struct Open {
    content: Measured,
    anchor: usize,
    key: Option<String>,
}

#[derive(Default)]
struct Builder {
    open: Vec<Open>,
    anchors: HashMap<usize, Measured>,
    copied_bytes: usize,
    root: Option<Value>,
}

/// The first document of `text`.
pub(crate) fn parse(text: &str) -> Result<Value, SyntaxError> {
    let mut builder = Builder::default();
    for event in Parser::new_from_str(text) {
        let (event, span) = event
            .map_err(|error| SyntaxError { line: error.marker().line(), message: error.info() })?;
        builder.take(event).map_err(|message| SyntaxError { line: span.start.line(), message })?;
        if let Some(root) = builder.root.take() {
            return Ok(root);
        }
    }
    Ok(Value::Null)
}

impl Builder {
    fn take(&mut self, event: Event<'_>) -> Result<(), String> {
        match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let is_text = !matches!(style, ScalarStyle::Plain { .. })
                    || tag.is_some_and(|tag| tag.is_yaml_core_schema_tag("str"))
                    || self.expects_key();
                let bytes = VALUE_BYTES + value.len();
                let typed = if is_text { None } else { typed(&value) };
                let value = typed.unwrap_or_else(|| value.into_owned().into());
                self.add(Measured { value, bytes, depth: 0 }, anchor_id)
            }
            Event::Alias { anchor_id, .. } => {
                let bytes = self.anchors.get(&anchor_id).map(|anchored| anchored.bytes);
                self.charge(bytes.ok_or("an alias is used inside its own anchor; use `$ref`")?)?;
                self.add(self.anchors[&anchor_id].clone(), 0)
            }
            Event::SequenceStart { anchor_id, .. } => {
                self.begin(Vec::<Value>::new().into(), anchor_id)
            }
            Event::MappingStart { anchor_id, .. } => self.begin(Map::new().into(), anchor_id),
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => match self.open.pop() {
                Some(open) => self.add(open.content, open.anchor),
                None => Ok(()),
            },
            _ => Ok(()),
        }
    }

    fn expects_key(&self) -> bool {
        self.open.last().is_some_and(|open| open.content.value.is_object() && open.key.is_none())
    }

    fn begin(&mut self, value: Value, anchor: usize) -> Result<(), String> {
        self.refuse_depth(1)?;
        let content = Measured { value, bytes: VALUE_BYTES, depth: 1 };
        self.open.push(Open { content, anchor, key: None });
        Ok(())
    }

    fn refuse_depth(&self, more: usize) -> Result<(), String> {
        if self.open.len() + more > MAX_DEPTH {
            return Err(format!("it is nested deeper than the limit of {MAX_DEPTH}"));
        }
        Ok(())
    }

    fn charge(&mut self, bytes: usize) -> Result<(), String> {
        self.copied_bytes += bytes;
        if self.copied_bytes > MAX_COPIED_BYTES {
            let limit = MAX_COPIED_BYTES >> 20;
            return Err(format!("its aliases expand past the limit of {limit} MiB; use `$ref`"));
        }
        Ok(())
    }

    fn add(&mut self, new: Measured, anchor: usize) -> Result<(), String> {
        self.refuse_depth(new.depth)?;
        if anchor != 0 {
            self.charge(new.bytes)?;
            self.anchors.insert(anchor, new.clone());
        }
        let Some(Open { content, key, .. }) = self.open.last_mut() else {
            self.root = Some(new.value);
            return Ok(());
        };
        content.bytes += new.bytes;
        content.depth = content.depth.max(new.depth + 1);
        match (&mut content.value, key.take(), new.value) {
            (Value::Array(items), _, value) => items.push(value),
            (_, None, Value::String(text)) => *key = Some(text),
            (_, None, other) => *key = Some(other.to_string()),
            (Value::Object(map), Some(key), value) if key == "<<" => merge(map, value),
            (Value::Object(map), Some(key), value) => drop(map.insert(key, value)),
            _ => {}
        }
        Ok(())
    }
}

/// A map's own keys win over merged ones.
fn merge(map: &mut Map<String, Value>, merged: Value) {
    match merged {
        Value::Array(maps) => maps.into_iter().for_each(|one| merge(map, one)),
        Value::Object(entries) => {
            for (key, value) in entries {
                map.entry(key).or_insert(value);
            }
        }
        _ => {}
    }
}

/// What a plain scalar is in YAML 1.2, unless it is text. Infinity stays text, which sets no bound.
fn typed(text: &str) -> Option<Value> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => return Some(Value::Null),
        "true" | "True" | "TRUE" => return Some(true.into()),
        "false" | "False" | "FALSE" => return Some(false.into()),
        _ => {}
    }
    if !text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first)) {
        return None;
    }
    for (prefix, radix) in [("0x", 16), ("0o", 8)] {
        if let Some(digits) = text.strip_prefix(prefix) {
            return u64::from_str_radix(digits, radix).ok().map(Value::from);
        }
    }
    let whole =
        text.parse::<i64>().map(Value::from).or_else(|_| text.parse::<u64>().map(Value::from));
    whole.ok().or_else(|| Number::from_f64(text.parse().ok()?).map(Value::Number))
}
