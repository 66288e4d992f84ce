//! Writes requests and checks back as the text of a runbook.

use runbook_core::json::quote;
use runbook_format::pattern::{Pattern, PatternKind};
use runbook_format::request::{Body, Request};

use crate::pass::PassState;

/// With more backticks than any that `content` has in a row.
fn fenced(language: &str, content: &str) -> String {
    let longest = content.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{content}\n{fence}\n\n")
}

/// The `http` block, and any that belong to it.
pub(super) fn request(request: &Request) -> String {
    let service = request.service.as_ref().map(|name| format!("<{name}>")).unwrap_or_default();
    let mut text = format!("{} {service}{}", request.method, request.target.value);
    for (name, value) in &request.headers {
        text += &format!("\n{name}: {}", value.value);
    }
    match request.body.as_ref().map(|body| &body.value) {
        None => fenced("http", &text),
        Some(Body::Written(body)) => fenced("http", &format!("{text}\n\n{body}")),
        Some(Body::File(path)) => fenced("http", &format!("{text}\n\n< {path}")),
        Some(Body::GraphQl { query, variables }) => {
            let variables = variables.as_ref().map(|it| fenced("json", it)).unwrap_or_default();
            [fenced("http", &text), fenced("graphql", query), variables].concat()
        }
    }
}

/// A `json` block with only the places of `block` that capture one of `names`.
pub(super) fn captures(block: Option<&Pattern>, names: &[&str]) -> String {
    block
        .and_then(|block| pruned(block, names))
        .map(|json| fenced("json", &json))
        .unwrap_or_default()
}

fn pruned(pattern: &Pattern, names: &[&str]) -> Option<String> {
    match &pattern.kind {
        PatternKind::Name(name) if names.contains(&name.as_str()) => {
            Some(quote(&format!("<{name}>")))
        }
        PatternKind::Object(object) => {
            let member = |(key, value): &(_, Pattern)| {
                Some(format!("{}: {}", quote(&ToString::to_string(key)), pruned(value, names)?))
            };
            let members: Vec<_> = object.members.iter().filter_map(member).collect();
            (!members.is_empty()).then(|| format!("{{ {} }}", members.join(", ")))
        }
        PatternKind::Array(array) => {
            let items: Vec<_> = array.items.iter().map(|item| pruned(item, names)).collect();
            let shown: Vec<_> =
                items.iter().map(|item| item.as_deref().unwrap_or("\"<any>\"")).collect();
            items.iter().any(Option::is_some).then(|| format!("[{}]", shown.join(", ")))
        }
        _ => None,
    }
}

/// A value of this pass as any pass would write it.
pub(super) fn as_written(value: &str, pass: &PassState) -> String {
    match pass.names.bound().into_iter().find(|(_, bound)| bound.text() == value) {
        Some((name, _)) if !value.contains(&pass.context.unique) => format!("<{name}>"),
        _ => value.replace(&pass.context.unique, "<unique>"),
    }
}

/// The sentence that rules out a value of this pass.
pub(super) fn lacks(value: &str, pass: &PassState) -> String {
    let unique = &pass.context.unique;
    // Any part of it will do, and these would end the code span or start a name.
    let parts = value.split(['`', '<', '>', '\n', '\r', '{', '[', '"']);
    let part = parts.max_by_key(|part| (part.contains(unique), part.len())).unwrap_or_default();
    format!("The body does not contain `{}`.", as_written(part.trim(), pass))
}

/// A list item: its first line, and blocks below it.
pub(super) fn bullet(text: &str, blocks: &str) -> String {
    let lines = blocks
        .lines()
        .map(|line| if line.is_empty() { "\n".into() } else { format!("  {line}\n") });
    format!("- {text}\n\n{}", lines.collect::<String>())
}
