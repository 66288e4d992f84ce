//! The matcher: holds a reply against what a runbook expects.
//!
//! [`check`] is a pure function. It sends nothing, remembers nothing and words nothing, so it can
//! be asked again about the same reply, or about a changed one.

mod absence;
mod body_file;
mod bytes;
mod charset;
mod events;
mod existence;
mod header_parts;
mod item_index;
mod items;
#[cfg(feature = "jsonpath")]
mod jsonpath;
mod links;
mod lists;
mod matcher;
mod mentions;
mod mismatch;
mod names;
mod pairing;
mod pattern;
mod predicate;
mod query;
mod regexes;
mod reply;
mod set_cookie;
mod source;
mod types;
mod unreadable;
#[cfg(feature = "xpath")]
mod xpath;

pub(crate) use events::{EVENT_STREAM, EventCounter};
use matcher::Matcher;
pub use matcher::{MAX_MISMATCHES, Verdict};
pub use mismatch::{Mismatch, MismatchKind, ReplyPart, ReplyPath};
pub use names::{CustomType, Meaning, Names};
pub use reply::Reply;
use runbook_core::diagnostic::Span;
use runbook_format::pattern::PatternKind;
use runbook_format::phrases::api::{Check, Checks, Predicate};
pub(crate) use set_cookie::with_standard_date;
use source::{BodyText, Source};
pub use types::fits as is_of_type;
pub use unreadable::Unreadable;
pub(crate) use unreadable::parse_body;

/// Holds `reply` against `checks`, in which each `<name>` means what `names` says.
pub fn check(checks: &Checks, reply: &Reply<'_>, names: &Names) -> Verdict {
    let text = BodyText::default();
    let source = Source::new(reply, &text, checks.first_events().map(|count| count.value));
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
        if let Check::Value(query, is @ Predicate::Is(wanted)) = &phrase.value
            && wanted.capturable().iter().any(|(name, _)| matcher.is_pending(name))
        {
            for found in query::try_select(matcher, source, query, is, phrase.span) {
                matcher.looking_at(&found.value, |it| {
                    pattern::capture(it, wanted, found.value.node())
                });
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
        if let Check::Value(query, is @ Predicate::Is(wanted)) = &phrase.value
            && query.is_in_headers()
            && let PatternKind::Text(text) = &wanted.kind
            && text.names().any(|name| matcher.is_pending(name))
            && let Some(found) = query::try_select(matcher, source, query, is, phrase.span).first()
        {
            let whole = found.value.text();
            matcher.looking_at(&found.value, |it| {
                header_parts::capture(it, text, &whole, phrase.span)
            });
        }
    }
}

fn check_status(matcher: &mut Matcher<'_>, checks: &Checks, status: u16) -> bool {
    if let Some(span) = checks.open_status {
        let mismatch =
            Mismatch::new(span, ReplyPath::of(ReplyPart::Status), MismatchKind::Unstated);
        matcher.report(|| mismatch.actual_number(status));
        return (200..300).contains(&status);
    }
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
    match check {
        Check::Value(query, Predicate::DoesNotExist(())) => {
            existence::rule_out(matcher, source, query, span)
        }
        Check::Value(query, predicate) => {
            if bytes::decide(matcher, source, query, predicate, span) {
                return;
            }
            for found in query::select_for(matcher, source, query, predicate, span) {
                predicate::test(matcher, predicate, &found, span);
            }
        }
        Check::SomeItem(query, predicate)
        | Check::EveryItem(query, predicate)
        | Check::NoItem(query, predicate) => {
            let test = match check {
                Check::SomeItem(..) => items::some,
                Check::EveryItem(..) => items::every,
                _ => items::none,
            };
            for list in query::select_for(matcher, source, query, predicate, span) {
                test(matcher, predicate, &list, span);
            }
        }
        Check::Cookie(name, state) => set_cookie::test(matcher, reply, name, state, span),
        Check::NoBody => bytes::rule_out_body(matcher, source, span),
        Check::BodyBytes(count) => bytes::count(matcher, reply, count, span),
        // The source has read the events, and the `json` block says what they must be.
        Check::FirstEvents(_) => {}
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
