//! "Does not exist", which must not hold just because its path is mistyped.

use std::collections::BTreeSet;

use runbook_core::diagnostic::Span;
use runbook_core::json::{Child, Json, Path, Segment, Shape};
use runbook_core::spelling::near_miss;
use runbook_format::expression::Expression;
use runbook_format::phrases::api::Query;

use super::matcher::Matcher;
use super::mismatch::{Mismatch, MismatchKind, ReplyPath};
use super::query::{self, Missing, Purpose};
use super::source::Source;

pub(super) fn rule_out(
    matcher: &mut Matcher<'_>,
    source: &Source<'_, '_>,
    query: &Query,
    span: Span,
) {
    let result = match query {
        Query::Path(path) => query::fill_path(matcher, path, span)
            .and_then(|path| rule_out_key(matcher, source, path, span)),
        Query::JsonPath(path) => rule_out_values(matcher, source, query, span)
            .and_then(|()| refuse_misspelt_key(matcher, source, path, span)),
        Query::ListOf(query) => return rule_out(matcher, source, query, span),
        _ => rule_out_values(matcher, source, query, span),
    };
    if let Err(missing) = result {
        missing.report(matcher, span);
    }
}

fn rule_out_values(
    matcher: &mut Matcher<'_>,
    source: &Source<'_, '_>,
    query: &Query,
    span: Span,
) -> Result<(), Missing> {
    for found in query::find(matcher, source, query, Purpose::ToRuleOut, span)? {
        matcher
            .report(|| Mismatch::new(span, found.path, MismatchKind::Unwanted).actual(found.value));
    }
    Ok(())
}

/// A JSONPath may end at a key that is missing, as `$.error.code` does. But `$.usres[*].hash` would
/// then never look at `users`.
fn refuse_misspelt_key(
    matcher: &mut Matcher<'_>,
    source: &Source<'_, '_>,
    path: &Expression,
    span: Span,
) -> Result<(), Missing> {
    let inner_keys = path.inner_keys();
    if inner_keys.is_empty() {
        return Ok(());
    }
    let mut keys = BTreeSet::new();
    source.json()?.find_map::<()>(&mut |_, shape| {
        if let Shape::Object(members) = shape {
            keys.extend(members.iter().map(|(key, _)| key.text().into_owned()));
        }
        None
    });
    for (key, path_with) in inner_keys.into_iter().filter(|(key, _)| !keys.contains(*key)) {
        let Some(meant) = near_miss(key, keys.iter().map(String::as_str)) else { continue };
        let corrected = Query::JsonPath(path_with(meant));
        // A key that cannot stand in a path as it is gives no path.
        let found = query::find(matcher, source, &corrected, Purpose::ToRuleOut, span);
        if let Some(found) = found.unwrap_or_default().into_iter().next() {
            let mismatch = Mismatch::new(span, found.path, MismatchKind::MisspeltKey);
            matcher.report(|| mismatch.expected(key).actual(Json::from(meant)));
        }
    }
    Ok(())
}

fn rule_out_key(
    matcher: &mut Matcher<'_>,
    source: &Source<'_, '_>,
    mut path: Path,
    span: Span,
) -> Result<(), Missing> {
    let body = source.json()?;
    if let Some((mut location, value)) = path.search(body) {
        let mismatch = match location.0.pop() {
            Some(Child::Key(key)) => {
                Mismatch::new(span, ReplyPath::in_body(location), MismatchKind::UnwantedKey)
                    .expected(key)
            }
            item => {
                location.0.extend(item);
                Mismatch::new(span, ReplyPath::in_body(location), MismatchKind::Unwanted)
            }
        };
        matcher.report(|| mismatch.actual(value.to_json()));
        return Ok(());
    }
    let (needed, marks): (_, &[char]) = match path.0.pop() {
        Some(Segment::Key(key)) if key.parse::<usize>().is_err() => ("an object", &['{']),
        Some(Segment::EachItem) => ("an array", &['[']),
        _ => ("an array or an object", &['[', '{']),
    };
    for parent in query::in_body(path.select(body))? {
        if !parent.value.node().raw().starts_with(marks) {
            let mismatch = Mismatch::new(span, parent.path, MismatchKind::WrongType);
            matcher.report(|| mismatch.expected(needed).actual(parent.value));
        }
    }
    Ok(())
}
