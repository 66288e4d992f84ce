//! "Does not exist", which must not hold just because its path is mistyped.

use runbook_core::diagnostic::Span;
use runbook_core::json::{Child, Path, Segment};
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
        Query::ListOf(query) => return rule_out(matcher, source, query, span),
        _ => query::find(matcher, source, query, Purpose::ToRuleOut, span).map(|values| {
            for found in values {
                matcher.report(|| {
                    Mismatch::new(span, found.path, MismatchKind::Unwanted).actual(found.value)
                });
            }
        }),
    };
    if let Err(missing) = result {
        missing.report(matcher, span);
    }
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
