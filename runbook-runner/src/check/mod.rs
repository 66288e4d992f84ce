//! The matcher: holds a reply against what a runbook expects.
//!
//! [`check`] is a pure function. It sends nothing, remembers nothing and words nothing, so it can
//! be asked again about the same reply, or about a changed one.

mod absence;
mod body_file;
mod charset;
mod header_parts;
mod item_index;
mod matcher;
mod mentions;
mod mismatch;
mod names;
mod pairing;
mod pattern;
mod predicate;
mod query;
mod reply;
mod types;
mod unreadable;

use matcher::Matcher;
pub use matcher::{MAX_MISMATCHES, Verdict};
pub use mismatch::{Mismatch, MismatchKind, ReplyPart, ReplyPath};
pub use names::{CustomType, Meaning, Names};
use query::{BodyText, Source};
pub use reply::Reply;
use runbook_core::diagnostic::Span;
use runbook_core::json::Json;
use runbook_format::pattern::PatternKind;
use runbook_format::phrases::api::{Check, Checks, Predicate, Query};
pub use unreadable::Unreadable;
pub(crate) use unreadable::parse_body;

/// Holds `reply` against `checks`, in which each `<name>` means what `names` says.
pub fn check(checks: &Checks, reply: &Reply<'_>, names: &Names) -> Verdict {
    let text = BodyText::new();
    let source = Source::new(reply, &text);
    let mut matcher = Matcher::new(names);
    // All captures come first, so that a name may be read above the place that gives it.
    if names.has_captures() {
        capture_all(&mut matcher, checks, &source);
    }
    let status_holds = check_status(&mut matcher, checks, reply.status);
    if let Some(block) = &checks.body {
        let body = ReplyPath::of(ReplyPart::Body);
        match source.json() {
            Ok(node) => pattern::compare(&mut matcher, block, node, &body),
            // With the wrong status, the body is about something else.
            Err(why) if status_holds => {
                matcher.report(|| Mismatch::new(block.span, body, MismatchKind::Unreadable(why)));
            }
            Err(_) => {}
        }
    }
    for phrase in &checks.phrases {
        check_phrase(&mut matcher, &phrase.value, phrase.span, &source);
    }
    matcher.finish(status_holds)
}

fn capture_all(matcher: &mut Matcher<'_>, checks: &Checks, source: &Source<'_, '_>) {
    if let Some(block) = &checks.body
        && let Ok(body) = source.json()
    {
        pattern::capture(matcher, block, body);
    }
    for phrase in &checks.phrases {
        if let Check::Value(query, Predicate::Is(wanted)) = &phrase.value {
            for found in source.select(query, phrase.span).unwrap_or_default() {
                pattern::capture(matcher, wanted, found.value.node());
            }
        }
    }
    if let Some(block) = &checks.replaced_body
        && let Ok(body) = source.json()
    {
        // That block checks nothing, so an item with a `null` still gives its other values.
        matcher.letting_null_fit(|matcher| pattern::capture(matcher, block, body));
    }
    // These come last, so that a name which the body also gives keeps its JSON type.
    for phrase in &checks.phrases {
        if let Check::Value(Query::Header(name), Predicate::Is(wanted)) = &phrase.value
            && let PatternKind::Text(text) = &wanted.kind
            && text.names().any(|name| matcher.is_pending(name))
            && let Ok(header) = source.reply.header(name.as_str())
        {
            header_parts::capture(matcher, text, &header, phrase.span);
        }
    }
}

fn check_status(matcher: &mut Matcher<'_>, checks: &Checks, status: u16) -> bool {
    let holds = match checks.status {
        Some(wanted) => wanted.value.allows(status),
        None => (200..300).contains(&status),
    };
    if !holds {
        let span = checks.status.map(|wanted| wanted.span).unwrap_or_default();
        let wanted = checks.status.map_or("2xx".into(), |wanted| wanted.value.to_string());
        let path = ReplyPath::of(ReplyPart::Status);
        let mismatch = Mismatch::new(span, path, MismatchKind::WrongValue);
        matcher.report(|| mismatch.expected(wanted).actual_number(status));
    }
    holds
}

fn check_phrase(matcher: &mut Matcher<'_>, check: &Check, span: Span, source: &Source<'_, '_>) {
    let reply = source.reply;
    let unwanted = |part, bytes: &[u8]| {
        let text = Json::from(&*String::from_utf8_lossy(bytes));
        Mismatch::new(span, ReplyPath::of(part), MismatchKind::Unwanted).actual(text)
    };
    match check {
        Check::Value(query, predicate) => {
            let selected = match predicate {
                Predicate::DoesNotContain(_) => source.select_for_absence(query, span),
                _ => source.select(query, span),
            };
            match selected {
                Ok(values) => {
                    for found in &values {
                        predicate::test(matcher, predicate, found, span);
                    }
                }
                Err(mismatch) => matcher.report(|| *mismatch),
            }
        }
        Check::NoHeader(name) => {
            if let Some(value) = reply.header_values(name.as_str()).next() {
                matcher.report(|| unwanted(ReplyPart::Header(name.to_string()), value));
            }
        }
        Check::NoBody => {
            if !reply.body.is_empty() {
                // Bytes that cannot be decoded cannot be masked either, so they are not shown.
                let size = format!("{} bytes", reply.body.len());
                let shown = source.text().unwrap_or(&size);
                matcher.report(|| unwanted(ReplyPart::Body, shown.as_bytes()));
            }
        }
        Check::BodyIsFile(file) => {
            if let Some(mismatch) = body_file::compare(file, reply, span) {
                matcher.report(|| mismatch);
            }
        }
        Check::ArrivesWithin(limit) => {
            if reply.elapsed > *limit {
                let path = ReplyPath::of(ReplyPart::Milliseconds);
                let mismatch = Mismatch::new(span, path, MismatchKind::TooSlow);
                let took = reply.elapsed.as_millis();
                matcher.report(|| mismatch.expected(format!("{limit:?}")).actual_number(took));
            }
        }
    }
}
