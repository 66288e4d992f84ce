//! The rules for a value that is sent as text: a parameter or a header.

use serde_json::Value;

use crate::files::Files;
use crate::messages::{Field, Location, Spelling};
use crate::problem::{Problem, ProblemKind};
use crate::schema::Subject;
use crate::shape::Type;

/// The values of `name` in a query or a form.
pub(super) fn form_values(form: &[u8], name: &str) -> Vec<String> {
    let named = form_urlencoded::parse(form).filter(|pair| pair.0 == name);
    named.map(|pair| pair.1.into_owned()).collect()
}

/// The number or the boolean that `text` spells.
fn scalar(text: &str) -> Option<Value> {
    let boolean = || text.to_ascii_lowercase().parse::<bool>().ok().map(Value::from);
    let number = || serde_json::Number::from_f64(text.parse().ok()?).map(Value::from);
    text.parse::<i64>().ok().map(Value::from).or_else(number).or_else(boolean)
}

/// `text` as one of `types`, or else as the text that it is.
pub(super) fn typed(text: &str, types: &[Type]) -> Value {
    let may_be_text = types.is_empty() || types.contains(&Type::String);
    scalar(text).filter(|_| !may_be_text).unwrap_or_else(|| text.into())
}

/// `texts` has one entry for each time that the name was sent.
pub(super) fn check(field: &Field, texts: &[String], files: &Files) -> Vec<Problem> {
    let name = || {
        let what = match field.location {
            Location::Path => "path value",
            Location::Query => "query parameter",
            Location::Header => "header",
            Location::Cookie => "cookie",
            Location::Form => "form field",
        };
        format!("the {what} `{}`", field.name)
    };
    if texts.is_empty() && field.is_required && !matches!(field.spelling, Spelling::Other) {
        let complaint = "it is required, and is missing";
        return vec![Problem::new(ProblemKind::Field, name(), complaint, &field.place)];
    }
    let Some(schema) = &field.schema else { return Vec::new() };
    let texts: Vec<_> = texts.iter().filter(|it| !(it.is_empty() && field.may_be_empty)).collect();
    let mut values = Vec::new();
    match field.spelling {
        Spelling::Single => {
            for text in texts {
                // Text has no type, so either reading will do.
                let readings = [scalar(text), Some(text.as_str().into())];
                if !readings.iter().flatten().any(|value| schema.accepts(value)) {
                    values.push(typed(text, &schema.shape(files).types()));
                }
            }
        }
        Spelling::Json => {
            let parse = |text: &str| serde_json::from_str(text).unwrap_or_else(|_| text.into());
            values.extend(texts.iter().map(|text| parse(text)));
        }
        Spelling::List { separator } if !texts.is_empty() => {
            let shape = schema.shape(files);
            let types = shape.items().types();
            let items = texts.iter().flat_map(|text| text.split(move |it| Some(it) == separator));
            let list = items.map(|item| typed(item.trim(), &types)).collect();
            // Its schema may take one value as well as a list.
            if !matches!(texts[..], [one] if schema.accepts(&typed(one, &shape.types()))) {
                values.push(list);
            }
        }
        Spelling::List { .. } | Spelling::Other => {}
    }
    let problems_of =
        |value| schema.problems(&Subject { name: &name(), kind: ProblemKind::Field, value });
    values.iter().flat_map(problems_of).collect()
}
