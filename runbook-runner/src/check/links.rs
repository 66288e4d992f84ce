//! The `Link` header (RFC 8288).

use runbook_core::json::Json;
use runbook_format::pattern::{Pattern, PatternKind};
use runbook_format::phrases::api::Predicate;
use runbook_format::template::{Piece, Template};
use url::{Position, Url};

use super::reply::Reply;
use super::unreadable::Unreadable;

/// The URL of each link with this relation.
pub(super) fn targets(reply: &Reply<'_>, relation: &str) -> Result<Vec<String>, Unreadable> {
    let header = match reply.header("link") {
        Err(Unreadable::NoHeader(_)) => return Ok(Vec::new()),
        header => header?,
    };
    let (mut rest, mut targets) = (header.trim_start_matches([' ', '\t', ',']), Vec::new());
    while !rest.is_empty() {
        let (target, relations) = link(&mut rest).ok_or(Unreadable::BrokenLinkHeader)?;
        if relations.split_whitespace().any(|it| it.eq_ignore_ascii_case(relation)) {
            let resolved = reply.url.and_then(|base| base.join(target).ok());
            targets.push(resolved.map_or_else(|| target.to_owned(), String::from));
        }
        rest = rest.trim_start_matches([' ', '\t', ',']);
    }
    Ok(targets)
}

/// The link without its origin, if `predicate` compares it with a path and it stays at the request's origin.
pub(super) fn as_path(link: &Json, predicate: &Predicate, reply: &Reply<'_>) -> Option<Json> {
    let has_a_path = match predicate {
        Predicate::Is(pattern) => expects_a_path(pattern),
        Predicate::IsOneOf(choices) => choices.iter().any(expects_a_path),
        Predicate::DiffersFrom(other) => is_a_path(&other.text),
        Predicate::IsNoneOf(others) => others.iter().any(|other| is_a_path(&other.text)),
        Predicate::StartsWith(start) => is_a_path(start),
        _ => false,
    };
    let url = Url::parse(&link.text()).ok()?;
    (has_a_path && url.origin() == reply.url?.origin())
        .then(|| Json::from(&url[Position::BeforePath..]).untyped())
}

fn expects_a_path(pattern: &Pattern) -> bool {
    match &pattern.kind {
        PatternKind::Literal(value) => value.text().starts_with('/'),
        PatternKind::Text(text) => is_a_path(text),
        _ => false,
    }
}

fn is_a_path(text: &Template) -> bool {
    matches!(text.pieces().next(), Some(Piece::Text(start)) if start.starts_with('/'))
}

/// Reads `<url>; name=value; …`, and gives the URL and the first `rel`.
fn link<'h>(rest: &mut &'h str) -> Option<(&'h str, &'h str)> {
    let target;
    (target, *rest) = rest.strip_prefix('<')?.split_once('>')?;
    let mut relations = None;
    while let Some(parameter) = rest.trim_start().strip_prefix(';') {
        let name;
        (name, *rest) =
            parameter.split_at(parameter.find(['=', ';', ',']).unwrap_or(parameter.len()));
        let Some(after) = rest.strip_prefix('=') else { continue };
        let found;
        (found, *rest) = value(after.trim_start())?;
        if name.trim().eq_ignore_ascii_case("rel") {
            // Some servers put single quotes around it.
            relations.get_or_insert(found.trim().trim_matches('\''));
        }
    }
    Some((target, relations.unwrap_or_default()))
}

/// A token or a quoted string, and what follows it.
fn value(text: &str) -> Option<(&str, &str)> {
    let Some(quoted) = text.strip_prefix('"') else {
        return Some(text.split_at(text.find([';', ',']).unwrap_or(text.len())));
    };
    let mut is_escaped = false;
    quoted.split_once(|character| {
        let closes = character == '"' && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
        closes
    })
}
