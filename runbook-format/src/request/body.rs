//! The text under the headers of an `http` block.

use runbook_core::diagnostic::{Diagnostic, Span};

use super::head::split_line;

/// What a [`Request`](super::Request) carries.
#[derive(Debug, Clone)]
pub enum Body {
    /// The text under the headers. The content type says how a name is escaped in it.
    Written(String),
    /// The bytes of this file, by its path from the runbook's folder.
    File(String),
    /// A `graphql` block, and the `json` block of its variables.
    GraphQl {
        /// The text of the `graphql` block.
        query: String,
        /// The text of the `json` block.
        variables: Option<String>,
    },
}

impl Body {
    pub(super) fn read(
        text: &str,
        content_type: Option<&str>,
        span: Span,
    ) -> Result<Self, Diagnostic> {
        let (first, rest) = split_line(text.trim());
        match file_path(first) {
            Some(path) if rest.is_empty() => return Ok(Self::File(path.to_owned())),
            Some(path) if path.starts_with("_files/") || path.starts_with("./") => {
                return Err(Diagnostic::new(span, "a file is the whole body, but more follows it")
                    .help("move the other lines into the file"));
            }
            _ => {}
        }
        let is_form = content_type.is_some_and(|it| it.to_lowercase().contains("urlencoded"));
        let text = if is_form { join_form_lines(text) } else { text.to_owned() };
        Ok(Self::Written(match text.strip_prefix("\\u0040") {
            Some(rest) => format!("@{rest}"),
            None => text,
        }))
    }
}

/// The path of `< _files/a.json` or `@_files/a.json`. `@ann hello` is a message, and no path.
fn file_path(line: &str) -> Option<&str> {
    let after_bracket = line.strip_prefix('<').filter(|rest| rest.starts_with([' ', '\t']));
    let path = after_bracket.or(line.strip_prefix('@'))?.trim();
    let first_word = path.split_whitespace().next()?;
    (first_word == path || first_word.contains('/')).then_some(path)
}

fn join_form_lines(text: &str) -> String {
    let mut form = String::new();
    for (index, line) in text.split('\n').enumerate() {
        if line.trim_start().starts_with('&') {
            form = [form.trim(), line.trim()].concat();
        } else {
            form.extend([if index == 0 { "" } else { "\n" }, line]);
        }
    }
    form
}
