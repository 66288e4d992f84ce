//! What can be said of a body whether or not it is text.

use runbook_core::diagnostic::Span;
use runbook_format::phrases::api::{Count, Predicate, Query};

use super::matcher::{Matcher, UnknownNames};
use super::mismatch::{Mismatch, MismatchKind, ReplyPart, ReplyPath};
use super::reply::Reply;
use super::source::Source;
use super::unreadable::Unreadable;

fn mismatch(span: Span, kind: MismatchKind) -> Mismatch {
    Mismatch::new(span, ReplyPath::of(ReplyPart::Body), kind)
}

/// Bytes that cannot be decoded cannot be masked either, so a message shows only how many they are.
fn size(reply: &Reply<'_>) -> String {
    format!("{} bytes", reply.body.len())
}

pub(super) fn rule_out_body(matcher: &mut Matcher<'_>, source: &Source<'_, '_>, span: Span) {
    if !source.reply.body.is_empty() {
        let size = size(source.reply);
        let shown = source.text().unwrap_or(&size);
        matcher.report(|| mismatch(span, MismatchKind::Unwanted).actual(shown.into()));
    }
}

pub(super) fn count(matcher: &mut Matcher<'_>, reply: &Reply<'_>, count: &Count, span: Span) {
    if let Some(why) = reply.still_coded {
        matcher.report(|| mismatch(span, MismatchKind::Unreadable(why.clone())));
    } else if !count.0.contains(&reply.body.len()) {
        let mismatch = mismatch(span, MismatchKind::WrongLength);
        matcher
            .report(|| mismatch.expected(format!("{count} bytes")).actual_number(reply.body.len()));
    }
}

/// Tries a predicate of the body on its bytes. Gives `false` if its text is to decide.
pub(super) fn decide(
    matcher: &mut Matcher<'_>,
    source: &Source<'_, '_>,
    query: &Query,
    predicate: &Predicate,
    span: Span,
) -> bool {
    let body = source.reply.body;
    if !matches!(query, Query::Body) || source.reply.still_coded.is_some() {
        return false;
    }
    let is_binary =
        || source.text().is_err_and(|why| !matches!(why, Unreadable::NeedsFeature { .. }));
    type Holds = fn(&[u8], &[u8]) -> bool;
    let (relation, operand, holds): (_, _, Holds) = match predicate {
        Predicate::StartsWith(start) => ("to start with", start, <[u8]>::starts_with),
        Predicate::EndsWith(end) => ("to end with", end, <[u8]>::ends_with),
        Predicate::Contains(part) => {
            ("to contain", part, |all, part| all.windows(part.len()).any(|it| it == part))
        }
        Predicate::IsNotEmpty(()) => return is_binary(),
        _ => return false,
    };
    if !is_binary() && !operand.to_string().contains("\\x") {
        return false;
    }
    let Some(operand) = matcher.fill(operand, UnknownNames::StayText, span) else { return true };
    if !operand.is_empty() && holds(body, &unescape(&operand)) {
        return true;
    }
    if is_binary() {
        let shown = format!("{} that are not text", size(source.reply));
        matcher.report(|| {
            mismatch(span, MismatchKind::Predicate { relation })
                .expected(operand)
                .actual(shown.as_str().into())
        });
    }
    is_binary()
}

/// `\x89` is that byte.
fn unescape(text: &str) -> Vec<u8> {
    let mut pieces = text.split("\\x");
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        match piece.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => bytes.extend([byte].iter().chain(&piece.as_bytes()[2..])),
            None => bytes.extend(b"\\x".iter().chain(piece.as_bytes())),
        }
    }
    bytes
}
