//! Other tools' placeholders and paths. Taken as they stand, they would be sent or compared by
//! accident, and a 404 or an absence would then hold for the wrong reason.

use runbook_core::diagnostic::{Diagnostic, Span};

/// Refuses `{{name}}`. `span_of` gives the place of a slice of `text`.
pub(crate) fn refuse_double_braces(
    text: &str,
    span_of: impl Fn(&str) -> Span,
) -> Result<(), Diagnostic> {
    for (start, _) in text.match_indices("{{") {
        let rest = &text[start + 2..];
        let after = rest.trim_start_matches(|c: char| c.is_alphanumeric() || " _-.$".contains(c));
        let name = rest[..rest.len() - after.len()].trim();
        if !name.is_empty() && after.starts_with("}}") {
            let written = &text[start..text.len() - after.len() + 2];
            let problem = Diagnostic::new(
                span_of(written),
                format!("`{written}` is not a placeholder, and would be read literally"),
            );
            return Err(
                problem.help(format!("write a name as `<{name}>`, and a plain `{{` as \\u007b"))
            );
        }
    }
    Ok(())
}

/// Refuses `$NAME` and `${NAME}` in a header's value.
pub(crate) fn refuse_shell_variables(value: &str, span: Span) -> Result<(), Diagnostic> {
    for (start, _) in value.match_indices('$') {
        // In `pa$$word` or a bcrypt hash, a dollar sign starts no word.
        let starts_a_word = !value[..start].ends_with(|c: char| c.is_alphanumeric() || c == '$');
        let name = leading_name(value[start + 1..].trim_start_matches(['{', '(']));
        if starts_a_word && !name.is_empty() {
            let problem = Diagnostic::new(
                span,
                format!("`${name}` is not a placeholder, and would be sent literally"),
            );
            return Err(problem.help(format!(
                "write `<{name}>`, and give it a value in the dotenv file or `harness.values`; \
                 write a literal `$` as \\u0024"
            )));
        }
    }
    Ok(())
}

/// Refuses `{id}`, a segment `:id` or `$ID`, and words after the path.
pub(crate) fn refuse_in_target(target: &str, span: Span) -> Result<(), Diagnostic> {
    let placeholder = |written: &str, name: &str, escape: &str| {
        let problem = Diagnostic::new(
            span,
            format!("`{written}` is not a placeholder, and would be sent literally"),
        );
        Err(problem.help(format!(
            "write a name as `<{name}>`, and a plain `{}` as {escape}",
            &written[..1]
        )))
    };
    for (start, _) in target.match_indices('{') {
        let name = leading_name(&target[start + 1..]);
        if !name.is_empty() && target[start + 1 + name.len()..].starts_with('}') {
            return placeholder(&target[start..start + name.len() + 2], name, "%7B");
        }
    }
    let path = target.split('?').next().unwrap_or_default();
    for segment in path.split('/') {
        let name = leading_name(segment.get(1..).unwrap_or_default());
        if segment.starts_with(':') && !name.is_empty() {
            return placeholder(&segment[..=name.len()], name, "%3A");
        }
        // `/$metadata` and `/$batch` are real paths.
        if segment.starts_with('$') && is_variable_name(name) {
            return placeholder(&segment[..=name.len()], name, "%24");
        }
    }
    refuse_words_after(path, span)
}

/// Refuses `/orders/7 again`. The `<names>` of `path` must have been taken out.
pub(crate) fn refuse_words_after(path: &str, span: Span) -> Result<(), Diagnostic> {
    let Some((_, words)) = path.split_once(char::is_whitespace) else { return Ok(()) };
    let problem =
        Diagnostic::new(span, format!("\"{}\" would be taken as part of the path", words.trim()));
    Err(problem.help("remove the words after the path, or write a space in it as %20"))
}

/// Where a dotted path or a key is needed, refuses one in another syntax. As keys, its parts would be
/// missing from any reply.
pub(crate) fn refuse_in_path(path: &str, span: Span) -> Result<(), Diagnostic> {
    let is_plain_index = |bracket: &str| {
        let inside = bracket.split(']').next().unwrap_or_default();
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        bracket.contains(']')
            && (inside == "*" || !inside.is_empty() && inside.chars().all(is_word))
    };
    let is_dotted = !path.starts_with('/')
        && !path.contains("..")
        && !path.contains(['(', ')', '|'])
        && !path.contains(".#")
        && path.split('[').skip(1).all(is_plain_index);
    if is_dotted {
        return Ok(());
    }
    Err(Diagnostic::new(span, format!("`{path}` is not a dotted path")).help(
        "write it as `users.0.hash`, with `*` for each item; \"The body has no `hash` key\" looks at every depth",
    ))
}

/// Whether `name` is spelled like an environment variable, as `TENANT_ID` is.
pub fn is_variable_name(name: &str) -> bool {
    name.bytes().filter(u8::is_ascii_uppercase).count() > 1
        && name
            .bytes()
            .all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_')
}

/// The identifier that `text` starts with, or nothing.
pub(crate) fn leading_name(text: &str) -> &str {
    if !text.starts_with(|c: char| c.is_alphabetic() || c == '_') {
        return "";
    }
    let rest = text.trim_start_matches(|c: char| c.is_alphanumeric() || "_-".contains(c));
    &text[..text.len() - rest.len()]
}
