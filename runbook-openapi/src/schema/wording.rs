//! What a keyword that failed asks for, in words. The validator's own would show the value unmasked.

use jsonschema::error::{TypeKind, ValidationErrorKind as Kind};
use serde_json::Value;

/// How many values or keys a message lists.
const LISTED: usize = 8;

pub(super) fn complaint(kind: &Kind) -> String {
    let expected = match kind {
        Kind::Type { kind: TypeKind::Single(one) } => with_article(one.to_string()),
        Kind::Type { kind: TypeKind::Multiple(types) } => {
            let types: Vec<_> = types.iter().map(|one| with_article(one.to_string())).collect();
            types.join(" or ")
        }
        Kind::Constant { expected_value } => expected_value.to_string(),
        Kind::Enum { options } => {
            let options = options.as_array().into_iter().flatten();
            format!("one of {}", list(options.map(Value::to_string)))
        }
        Kind::Format { format } => format!("the format `{format}`"),
        Kind::Pattern { pattern } => format!("a match of `{pattern}`"),
        Kind::Minimum { limit } => format!("at least {limit}"),
        Kind::Maximum { limit } => format!("at most {limit}"),
        Kind::ExclusiveMinimum { limit } => format!("more than {limit}"),
        Kind::ExclusiveMaximum { limit } => format!("less than {limit}"),
        Kind::MultipleOf { multiple_of } => format!("a multiple of {multiple_of}"),
        Kind::MinLength { limit } => format!("a length of at least {limit}"),
        Kind::MaxLength { limit } => format!("a length of at most {limit}"),
        Kind::MinItems { limit } => format!("{limit} or more items"),
        Kind::MaxItems { limit } => format!("{limit} or fewer items"),
        Kind::MinProperties { limit } => format!("{limit} or more keys"),
        Kind::MaxProperties { limit } => format!("{limit} or fewer keys"),
        Kind::UniqueItems => "no item twice".into(),
        Kind::FalseSchema => "nothing".into(),
        Kind::AdditionalProperties { unexpected } | Kind::UnevaluatedProperties { unexpected } => {
            let keys = unexpected.iter().map(|key| format!("`{key}`"));
            return format!("its schema does not allow {}", list(keys));
        }
        Kind::AnyOf { .. } | Kind::OneOfNotValid { .. } => {
            format!("one of the choices of `{}`", kind.keyword())
        }
        Kind::OneOfMultipleValid { .. } => return "it fits several choices of `oneOf`".into(),
        _ => return format!("it breaks `{}`", kind.keyword()),
    };
    format!("expected {expected}")
}

fn with_article(name: String) -> String {
    match name.as_str() {
        "null" => name,
        "array" | "integer" | "object" => format!("an {name}"),
        _ => format!("a {name}"),
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    let mut items: Vec<_> = items.take(LISTED + 1).collect();
    if let Some(last) = items.get_mut(LISTED) {
        *last = "…".into();
    }
    items.join(", ")
}
