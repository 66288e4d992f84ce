//! Values that a schema is likely to accept. The caller asks the validator which it does.

use regex_syntax::hir::{Class, Hir, HirKind};
use serde_json::{Map, Value, json};

use crate::files::Node;
use crate::shape::{Shape, Type};

/// How many values one sample may be made of. Required properties may go in a circle.
const MAX_VALUES: usize = 500;
const MAX_DEPTH: usize = 8;
const MAX_LENGTH: u64 = 1000;

/// The document's own values first, then ours.
pub(crate) fn samples(shape: &Shape<'_>) -> Vec<Value> {
    Sampler { values_left: MAX_VALUES }.samples(shape, 0)
}

/// The `example` and the `examples` of a parameter or a media type.
pub(crate) fn examples(owner: &Node<'_>) -> Vec<Value> {
    let mut values = vec![owner.value["example"].clone()];
    for (_, example) in owner.get("examples").entries() {
        let Ok(example) = example.resolved() else { continue };
        values.extend(["value", "dataValue"].map(|key| example.value[key].clone()));
    }
    values.retain(|value| !value.is_null());
    values
}

struct Sampler {
    values_left: usize,
}

impl Sampler {
    fn samples(&mut self, shape: &Shape<'_>, depth: usize) -> Vec<Value> {
        let mut values = Vec::new();
        if self.values_left == 0 || depth > MAX_DEPTH {
            return values;
        }
        self.values_left -= 1;
        for part in shape.parts() {
            let single = ["const", "example", "default"].map(|key| part.value.get(key));
            values.extend(single.into_iter().flatten().cloned());
            let lists = ["examples", "enum"].map(|key| part.value[key].as_array());
            values.extend(lists.into_iter().flatten().flatten().cloned());
        }
        values.retain(|value| !value.is_null());
        let types = Some(shape.types()).filter(|types| !types.is_empty());
        for one in types.unwrap_or(vec![Type::String]) {
            match one {
                Type::Null => {}
                Type::Boolean => values.extend([json!(true), json!(false)]),
                Type::Integer | Type::Number => values.extend(numbers(shape)),
                Type::String => {
                    let pattern = shape.keyword("pattern").and_then(Value::as_str);
                    let fitting = pattern
                        .and_then(|it| regex_syntax::parse(it).ok())
                        .map(|it| matched_by(&it));
                    values.extend(fitting.into_iter().chain(texts(shape)).map(Value::from));
                }
                Type::Array => {
                    let least = shape.keyword("minItems").and_then(Value::as_u64).unwrap_or(1);
                    let items = self.samples(&shape.items(), depth + 1).into_iter().cycle();
                    values.push(items.take(least.clamp(1, 10) as usize).collect());
                    values.push(json!([]));
                }
                Type::Object => values.push(self.object(shape, depth)),
            }
        }
        values
    }

    /// With its required properties only.
    fn object(&mut self, shape: &Shape<'_>, depth: usize) -> Value {
        let mut object = Map::new();
        for (name, property) in shape.properties() {
            if shape.requires(name, true) && property.marked("readOnly").is_none() {
                let first = self.samples(&property, depth + 1).into_iter().next();
                object.insert(name.to_owned(), first.unwrap_or_default());
            }
        }
        object.into()
    }
}

fn numbers(shape: &Shape<'_>) -> Vec<Value> {
    let number = |key| shape.keyword(key).and_then(Value::as_f64);
    let step = number("multipleOf").filter(|step| *step >= 1.0).unwrap_or(1.0);
    let above =
        number("minimum").or(number("exclusiveMinimum")).map(|it| (it / step).floor() + 1.0);
    let below = number("maximum").or(number("exclusiveMaximum")).map(|it| (it / step).ceil() - 1.0);
    let first = above.unwrap_or(1.0).max(1.0).min(below.unwrap_or(f64::MAX));
    [first, first + 1.0, first - 1.0].iter().map(|steps| json!((steps * step) as i64)).collect()
}

fn texts(shape: &Shape<'_>) -> [String; 2] {
    let length = |key| shape.keyword(key).and_then(Value::as_u64).map(|it| it.min(MAX_LENGTH));
    let format = shape.keyword("format").and_then(Value::as_str).unwrap_or_default();
    [1, 2].map(|n| match format {
        "date-time" => format!("200{n}-02-03T04:05:06Z"),
        "date" => format!("200{n}-02-03"),
        "uuid" => format!("00000000-0000-4000-8000-00000000000{n}"),
        "email" => format!("sample{n}@example.com"),
        "uri" | "url" => format!("https://example.com/{n}"),
        "ipv4" => format!("192.0.2.{n}"),
        "ipv6" => format!("2001:db8::{n}"),
        _ => {
            let word = if n == 1 { "sample" } else { "another" };
            let wanted = (word.len() as u64).max(length("minLength").unwrap_or(0));
            word.chars()
                .cycle()
                .take(wanted.min(length("maxLength").unwrap_or(wanted)) as usize)
                .collect()
        }
    })
}

/// A short text that a regular expression matches.
fn matched_by(pattern: &Hir) -> String {
    let mut text = match pattern.kind() {
        HirKind::Literal(literal) => String::from_utf8_lossy(&literal.0).into_owned(),
        HirKind::Class(Class::Unicode(class)) => {
            let has =
                |c: &char| class.iter().any(|range| (range.start()..=range.end()).contains(c));
            let usual = ['a', 'A', '1'].into_iter().find(has);
            String::from_iter(usual.or(class.iter().next().map(|range| range.start())))
        }
        HirKind::Repetition(repeated) => {
            let times =
                repeated.min.max(1).min(repeated.max.unwrap_or(u32::MAX)).min(MAX_LENGTH as u32);
            matched_by(&repeated.sub).repeat(times as usize)
        }
        HirKind::Capture(group) => matched_by(&group.sub),
        HirKind::Concat(parts) => parts.iter().map(matched_by).collect(),
        HirKind::Alternation(choices) => choices.first().map(matched_by).unwrap_or_default(),
        HirKind::Empty | HirKind::Look(_) | HirKind::Class(Class::Bytes(_)) => String::new(),
    };
    if let Some((end, _)) = text.char_indices().nth(MAX_LENGTH as usize) {
        text.truncate(end);
    }
    text
}
