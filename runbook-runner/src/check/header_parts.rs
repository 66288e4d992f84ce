//! Captures part of a header, as in ``The `Location` header is `/orders/<id>` ``.

use runbook_core::diagnostic::Span;
use runbook_core::json::Json;
use runbook_format::template::{Piece, Template};

use super::matcher::Matcher;

/// A part stays within one segment of a URL, so that `/orders/7/edit` gives no id.
const SEPARATORS: [char; 4] = ['/', '?', '#', '&'];

/// Captures nothing unless the whole of `header` fits.
pub(super) fn capture(matcher: &mut Matcher<'_>, wanted: &Template, header: &str, span: Span) {
    matcher.capture_if(|matcher| read(matcher, wanted, header, span) == Some(""));
}

/// Gives what is left of `rest`.
fn read<'h>(
    matcher: &mut Matcher<'_>,
    wanted: &Template,
    mut rest: &'h str,
    span: Span,
) -> Option<&'h str> {
    let mut pieces = wanted.pieces().peekable();
    while let Some(piece) = pieces.next() {
        rest = match piece {
            Piece::Text(text) => rest.strip_prefix(text)?,
            Piece::Name(name) if matcher.is_pending(name) => {
                let end = match pieces.peek() {
                    Some(Piece::Text(next)) => rest.find(next)?,
                    Some(Piece::Name(_)) => return None,
                    None => rest.len(),
                };
                let (part, after) = rest.split_at(end);
                if part.is_empty() || part.contains(SEPARATORS) {
                    return None;
                }
                matcher.capture(name, Json::from(part).node());
                after
            }
            Piece::Name(name) => rest.strip_prefix(&*matcher.value(name, span)?.text())?,
        };
    }
    Some(rest)
}
