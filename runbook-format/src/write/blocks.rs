//! The small pieces of a runbook: code blocks, bullets and role lines.

use runbook_core::diagnostic::printable;
use runbook_core::text::on_one_line;

use crate::request::{Body, Request};
use crate::template::Template;
use crate::{Case, Outcome, Role};

/// An `http` block.
#[derive(Debug, Clone, Default)]
pub struct Http {
    /// In capitals.
    pub method: String,
    /// The path and the query.
    pub target: String,
    /// Each name and value.
    pub headers: Vec<(String, String)>,
    /// What follows the headers.
    pub body: Option<Body>,
}

impl Http {
    /// The block, and any others that belong to it. Each ends in an empty line.
    pub fn blocks(&self) -> String {
        let mut head = format!("{} {}", self.method, self.target);
        for (name, value) in &self.headers {
            head += &format!("\n{name}: {value}");
        }
        match &self.body {
            None => fenced("http", &head),
            Some(Body::Written(body)) => {
                // At the start of a body, `@` would name a file.
                let escaped = body.strip_prefix('@').map(|rest| format!("\\u0040{rest}"));
                fenced("http", &format!("{head}\n\n{}", escaped.as_ref().unwrap_or(body)))
            }
            Some(Body::File(path)) => fenced("http", &format!("{head}\n\n< {path}")),
            Some(Body::GraphQl { query, variables }) => {
                let variables = variables.as_ref().map(|it| fenced("json", it)).unwrap_or_default();
                [fenced("http", &head), fenced("graphql", query), variables].concat()
            }
        }
    }
}

impl From<&Request> for Http {
    fn from(request: &Request) -> Self {
        let service = request.service.as_ref().map(|name| format!("<{name}>")).unwrap_or_default();
        let mut headers = Vec::new();
        for (name, value) in &request.headers {
            headers.push((name.to_string(), value.value.written(escape_in_header)));
        }
        Self {
            method: request.method.to_string(),
            target: format!("{service}{}", request.target.value),
            headers,
            body: request.body.as_ref().map(|body| body.value.clone()),
        }
    }
}

/// `text` for a header, in which a `$` could also be taken for a shell's variable.
pub fn escape_in_header(text: &str) -> String {
    escape_text(text).replace('$', "\\u0024")
}

/// `text` for a text body or a phrase, with nothing in it that would be read as a name.
pub fn escape_text(text: &str) -> String {
    let mut escaped = text.to_owned();
    if Template::new(text).as_text().is_none() {
        escaped = escaped.replace('<', "\\u003c");
    }
    if text.contains("{{") && text.contains('}') {
        escaped = escaped.replace('{', "\\u007b");
    }
    escaped
}

/// A code block and an empty line. Its fence has more backticks than `content` has in a row.
pub fn fenced(language: &str, content: &str) -> String {
    let longest = content.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{content}\n{fence}\n\n")
}

/// Anyone's path or key on one line, as code. A backtick in it is written as in a URL.
pub fn code_span(text: &str) -> String {
    format!("`{}`", printable(&on_one_line(text)).replace('`', "%60"))
}

/// A list item: its first line, and `blocks` below it. It ends in an empty line.
pub fn bullet(text: &str, blocks: &str) -> String {
    let mut item = format!("- {text}\n\n");
    for line in blocks.lines() {
        if !line.is_empty() {
            item += "  ";
        }
        item += line;
        item.push('\n');
    }
    item
}

/// What follows the marker of a role line, such as `viewer in foreign: denied. 404.`
pub fn role_line(role: &Role, case: Option<&Case>, outcome: Outcome, status: &str) -> String {
    let case = case.filter(|case| !case.is_once()).map(|case| format!(" in {case}"));
    format!("{role}{}: {outcome}. {status}.", case.unwrap_or_default())
}
