//! Fills in the names of a JSON text.

use runbook_core::json;
use runbook_format::template::Template;

use super::Values;
use crate::Result;

/// The text need not be valid JSON: a step may send a broken body on purpose.
pub(crate) fn fill_json(text: &str, values: &dyn Values) -> Result<String> {
    let as_json = |name: &str| values.value(name).map(|value| value.node().compact());
    let mut filled = String::with_capacity(text.len());
    let mut parts = json::split_strings(text).peekable();
    while let Some(part) = parts.next() {
        if !part.contains('<') {
            filled += part;
        } else if !part.starts_with('"') {
            filled += &Template::new(part).fill(as_json)?;
        } else if let Some(name) = Template::from_json_string(part).as_name() {
            let is_key = parts.peek().is_some_and(|next| next.trim_start().starts_with(':'));
            filled += &if is_key { json::quote(&values.scalar(name)?) } else { as_json(name)? };
        } else {
            filled += &values.fill_text(&Template::new(part), escape_in_json_string)?;
        }
    }
    Ok(filled)
}

fn escape_in_json_string(value: &str) -> String {
    let quoted = json::quote(value);
    quoted[1..quoted.len() - 1].to_owned()
}
