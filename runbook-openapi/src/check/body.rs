//! The rules for a body, of a request or of a reply.

use serde_json::{Map, Value};

use super::fields::{form_values, typed};
use crate::files::Files;
use crate::messages::{Body, Media, is_json};
use crate::problem::{Problem, ProblemKind};
use crate::schema::{Schema, Subject};
use crate::shape::{Shape, Type};

pub(super) const FORM: &str = "application/x-www-form-urlencoded";
const JSON_LINES: [&str; 3] =
    ["application/jsonl", "application/x-ndjson", "application/x-jsonlines"];

pub(super) fn parse(body: &[u8]) -> serde_json::Result<Value> {
    serde_json::from_slice(body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body))
}

/// `content_type` is without its parameters.
pub(super) fn check(
    described: &Body,
    content_type: Option<&str>,
    body: &[u8],
    files: &Files,
) -> Vec<Problem> {
    let wrong = |subject, got: &str| {
        let ranges: Vec<_> = described.media.iter().map(|media| media.range.as_str()).collect();
        let complaint = format!("expected {}{got}", ranges.join(" or "));
        Problem::new(ProblemKind::ContentType, subject, complaint, &described.place)
    };
    let media = described.media_for(content_type.unwrap_or("*/*"));
    // Only JSON cannot be empty. Elsewhere an empty body needs no content type.
    if body.is_empty() && !content_type.is_some_and(|it| media.is_none() || it == FORM) {
        let is_needed = |media: &Media| is_json(&media.range) && says_anything(media, files);
        let is_missing = described.is_required
            || media.map_or_else(|| described.media.iter().all(is_needed), is_needed);
        return is_missing.then(|| wrong("the body", ", got none")).into_iter().collect();
    }
    let Some(media) = media else {
        return vec![match content_type {
            Some(content_type) => wrong("the content type", "").got(content_type),
            None => wrong("the content type", ", got none"),
        }];
    };
    let content_type = content_type.unwrap_or_default();
    let mut problems = Vec::new();
    if let Some(schema) = media.item_schema.as_ref().filter(|_| JSON_LINES.contains(&content_type))
    {
        let lines = body.split(|&byte| byte == b'\n').enumerate();
        for (index, line) in lines.filter(|(_, line)| !line.trim_ascii().is_empty()) {
            for problem in check_json(schema, line, &format!("line {}", index + 1), media) {
                if problems.iter().all(|earlier: &Problem| earlier.place != problem.place) {
                    problems.push(problem);
                }
            }
        }
    }
    let Some(schema) = &media.schema else { return problems };
    if content_type == FORM {
        if let Some(value) = &form(body, &schema.shape(files)) {
            problems =
                schema.problems(&Subject { name: "the form", kind: ProblemKind::Body, value });
        }
    } else if is_json(content_type) {
        problems = check_json(schema, body, "the body", media);
        if !problems.is_empty() && is_file(&schema.shape(files)) {
            problems.clear();
        }
    }
    problems
}

/// Generators write `schema: {}` for a reply of which they know nothing, not even that it has a body.
fn says_anything(media: &Media, files: &Files) -> bool {
    media.schema.as_ref().is_some_and(|schema| !schema.shape(files).types().is_empty())
}

/// Such a schema stands for any bytes, which may well be JSON.
fn is_file(shape: &Shape<'_>) -> bool {
    shape.keyword("format").is_some_and(|format| format == "binary")
}

fn check_json(schema: &Schema, text: &[u8], name: &str, media: &Media) -> Vec<Problem> {
    match parse(text) {
        Ok(value) => schema.problems(&Subject { name, kind: ProblemKind::Body, value: &value }),
        Err(error) => {
            let complaint = format!("it cannot be read as JSON: {error}");
            vec![Problem::new(ProblemKind::Body, name, complaint, &media.place)]
        }
    }
}

/// The form as an object. `None` if it has nested fields, for which there is no one spelling.
fn form(body: &[u8], shape: &Shape<'_>) -> Option<Value> {
    let (properties, any) = (shape.properties(), Shape::default());
    let mut object = Map::new();
    for (name, text) in form_urlencoded::parse(body) {
        let property = properties.get(&*name).unwrap_or(&any);
        let types = property.types();
        if name.contains('[') || types.contains(&Type::Object) {
            return None;
        }
        if object.contains_key(&*name) {
            continue;
        }
        let value = if types.contains(&Type::Array) {
            let types = property.items().types();
            form_values(body, &name).iter().map(|item| typed(item, &types)).collect()
        } else {
            typed(&text, &types)
        };
        object.insert(name.into_owned(), value);
    }
    Some(object.into())
}
