//! What a reply must not have. A slip in it is found in no reply, so the check could never fail.

use runbook_core::diagnostic::{Diagnostic, Span};

use crate::foreign_syntax::leading_name;
use crate::template::is_json_with_names;

/// The operand of a negative phrase, as written.
#[derive(Clone, Copy)]
pub(crate) enum RuledOut<'t> {
    /// Of "does not contain" and "differs from".
    Value(&'t str),
    /// Of "has no key" and `<absent>`.
    Key(&'t str),
}

/// Refuses `"password"`, `password*` and `salary, name`.
pub(crate) fn refuse_in_key(key: &str, span: Span) -> Result<(), Diagnostic> {
    let has_wildcard = key.replace("[*]", "").split('.').any(|it| it != "*" && it.contains('*'));
    let help = if key.contains(['"', '“', '”']) || key.starts_with('\'') || key.ends_with(':') {
        "write the key alone, with no quotes and no colon"
    } else if has_wildcard {
        "name each key in full, or write \"The body does not contain `text`.\""
    } else if key.contains(',') {
        "rule out each key on its own"
    } else {
        return Ok(());
    };
    Err(Diagnostic::new(span, format!("`{key}` would be looked for literally, as a single key"))
        .help(help))
}

/// Refuses `{ id: 7 }` and `['a']`, but not `[ERROR]` or the start of some JSON.
pub(crate) fn refuse_near_json(value: &str, span: Span) -> Result<(), Diagnostic> {
    let value = value.trim();
    let is_object = value.starts_with('{') && value.ends_with('}') && value.contains([':', '=']);
    let is_array = value.starts_with('[')
        && value.ends_with(']')
        && (value[1..].trim_start().starts_with(['{', '"', '\''])
            || value[..value.len() - 1].trim_end().ends_with(','));
    if !(is_object || is_array) || is_json_with_names(value) {
        return Ok(());
    }
    Err(Diagnostic::new(span, "this looks like JSON but is not valid, so no JSON response could contain it and the \
         check could never fail").help(
        "put keys and strings in double quotes, with no comma after the last; to look for the text itself, write `{` as \\u007b, or leave out the last bracket",
    ))
}

/// The `id` of each `{id}` and `${id}` in `value`.
pub(crate) fn braced_names(value: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for after_brace in value.split('{').skip(1) {
        if let Some((name, _)) = after_brace.split_once('}')
            && !leading_name(name).is_empty()
        {
            names.push(name);
        }
    }
    names
}
