//! Reads the phrases of an api step.

use std::time::Duration;

use super::body_file::body_is_file;
use super::check::Check;
use super::entry::Entry;
use super::entry::Topic::{Absence, Blocks, Bodies, Flow, Headers, Lists};
use super::sentences;
use crate::pattern::Modifier;
use crate::phrases::common::{LeadIn, ReadBackPhrase};
use crate::phrases::cursor::Cursor;

/// A built-in phrase of an api step.
pub(crate) enum ApiPhrase {
    Check(Check),
    Modifier(Modifier),
    Repeat(Duration),
    ReadBack(ReadBackPhrase),
    LeadIn(LeadIn),
}

type Parser = fn(&mut Cursor<'_>) -> Option<ApiPhrase>;

/// The phrases that are more than a subject and a predicate. The first that fits wins.
pub(super) const SENTENCES: &[(Entry, Parser)] = &[
    (
        Entry::new(Lists, "Some item of `lines` is `{\"item\": \"tea\"}`.", "It matches as a `json` block does, and may capture. Any other predicate works too.")
            .guesses("one any includes"),
        |cursor| sentences::some_item(cursor).map(ApiPhrase::Check),
    ),
    (
        Entry::new(Lists, "Every item of `lines` is `{\"qty\": \"<integer>\"}`.", "There must be one.").guesses("all each"),
        |cursor| sentences::every_item(cursor).map(ApiPhrase::Check),
    ),
    (
        Entry::new(Absence, "No item of `lines` has a `price` key.", "Only each item's own keys count. The list must not be empty."),
        |cursor| sentences::no_item_has_key(cursor).map(ApiPhrase::Check),
    ),
    (
        Entry::new(Absence, "No item of `lines` is `{\"item\": \"coffee\"}`.", "It holds for an empty list.").guesses("none"),
        |cursor| sentences::no_item(cursor).map(ApiPhrase::Check),
    ),
    (
        Entry::new(Absence, "There is no `Retry-After` header.", "Also for a cookie or a link."),
        |cursor| sentences::there_is_no(cursor).map(ApiPhrase::Check),
    ),
    (
        Entry::new(Headers, "with the header `ETag: \"v1\"`.", "\"Is\", for use after a status."),
        |cursor| sentences::with_header(cursor).map(ApiPhrase::Check),
    ),
    (
        Entry::new(Headers, "The `theme` cookie has `SameSite=Lax`.", "Also `HttpOnly` and any other attribute, and `does not have`.")
            .guesses("httponly secure samesite flag attribute"),
        |cursor| sentences::cookie_attribute(cursor).map(ApiPhrase::Check),
    ),
    (
        Entry::new(Headers, "The `sid` cookie is cleared.", "The response sets the cookie with an expiry in the past.").guesses("deleted expired removed unset"),
        |cursor| sentences::cookie_is_cleared(cursor).map(ApiPhrase::Check),
    ),
    (
        Entry::new(Bodies, "with no body.", "After a status. Also `There is no body.` and `The body is empty.`"),
        |cursor| sentences::no_body(cursor).map(ApiPhrase::Check),
    ),
    (
        Entry::new(Bodies, "The body has 4 bytes.", "After any content coding is undone. Also `at least` and `at most`.").guesses("size long"),
        |cursor| sentences::body_bytes(cursor).map(ApiPhrase::Check),
    ),
    (
        Entry::new(Bodies, "The body is the file `_files/ping.txt`.", "Byte for byte. The path starts at the runbook's folder.").guesses("download equals"),
        |cursor| body_is_file(cursor).map(Check::BodyIsFile).map(ApiPhrase::Check),
    ),
    (
        Entry::new(Bodies, "The first 2 events are:", "For an [event stream](#streams).")
            .block(r#"[{ "event": "start", "data": { "job": 7 } }, { "data": "done" }]"#)
            .guesses("stream sse"),
        |cursor| sentences::first_events(cursor).map(ApiPhrase::Check),
    ),
    (
        Entry::new(Bodies, "The body is:", "Put a code block after it, which is compared as text with any line endings. After it, a `json` block allows no extra keys.")
            .block(r#"[{ "n": 1 }, { "n": 2 }]"#),
        |cursor| LeadIn::read(cursor).map(ApiPhrase::LeadIn),
    ),
    (
        Entry::new(Blocks, "The order of `lines` does not matter.", "Each item of the block needs an item of its own in the response. With no path, this applies to the outermost arrays.")
            .block(r#"{ "lines": [{ "item": "cake" }, { "item": "tea" }] }"#)
            .guesses("any unordered"),
        |cursor| any_order(cursor).map(ApiPhrase::Modifier),
    ),
    (
        Entry::new(Blocks, "`lines` may hold other items.", "The items in the block must still come in that order. `The list may …` works if the block has only one array. `[]` always means an empty array.")
            .block(r#"{ "lines": [{ "item": "cake" }] }"#)
            .guesses("others further additional"),
        |cursor| other_items(cursor).map(ApiPhrase::Modifier),
    ),
    (
        Entry::new(Blocks, "The body has no other keys.", "At every depth. Also `The body has exactly these keys.`, or `… these two keys.`")
            .block(r#"{ "id": 7, "key": "<any>", "placed": "<any>", "status": "paid", "total": 12.5, "gift": false, "notes": [], "lines": "<any>" }"#)
            .guesses("only exactly extra fields"),
        |cursor| no_other_keys(cursor).map(ApiPhrase::Modifier),
    ),
    (
        Entry::new(Flow, "Read-back: `GET /orders/7` as admin returns 200.", "Sent after the step's response has passed. With no `as`, by the same account. End it in \"with\" to put a `json` block after it.")
            .guesses("afterwards still get"),
        |cursor| ReadBackPhrase::read(cursor).map(ApiPhrase::ReadBack),
    ),
    (
        Entry::new(Flow, "Read-back: `GET /orders/7` is unchanged.", "It is [also sent before the request](flow.md#nothing-has-changed), and the bodies must be equal.").guesses("same intact untouched changed"),
        |cursor| ReadBackPhrase::read(cursor).map(ApiPhrase::ReadBack),
    ),
    (
        Entry::new(Flow, "Within 1 second, Read-back: `GET /orders/7` returns 200.", "[Tries](flow.md#waiting) the read-back, or a function's claim, until it holds.").guesses("eventually soon seconds"),
        |cursor| ReadBackPhrase::read(cursor).map(ApiPhrase::ReadBack),
    ),
    (
        Entry::new(Flow, "Repeat the request for up to 5 seconds.", "Until its status, block and phrases all hold. The pause grows from 25 to 500 ms, and a failed try captures nothing. After a read-back, it repeats only that.")
            .guesses("poll retry until eventually"),
        |cursor| repeat(cursor).map(ApiPhrase::Repeat),
    ),
    (
        Entry::new(Flow, "The response arrives within 20 seconds.", "From sending to the body's last byte. Bodies over 2 MiB take turns to be read, and that wait does not count.")
            .guesses("takes time fast ms duration latency"),
        |cursor| sentences::arrives_within(cursor).map(ApiPhrase::Check),
    ),
];

impl ApiPhrase {
    pub(crate) fn read(cursor: &mut Cursor<'_>) -> Option<Self> {
        let sentence = SENTENCES.iter().find_map(|(_, parser)| cursor.attempt(parser));
        sentence.or_else(|| cursor.attempt(sentences::value).map(Self::Check))
    }
}

/// ``The order of `data` does not matter``.
fn any_order(cursor: &mut Cursor<'_>) -> Option<Modifier> {
    cursor.words("the order")?;
    let path = if cursor.words("of").is_some() { Some(cursor.path()?) } else { None };
    cursor.any_of(&["does not matter", "doesn't matter", "doesn’t matter"])?;
    Some(Modifier::AnyOrder(path))
}

/// `` `data` may hold other items``.
fn other_items(cursor: &mut Cursor<'_>) -> Option<Modifier> {
    let is_whole_body = cursor.any_of(&["the list", "the body"]).is_some();
    let mut path = None;
    if !is_whole_body {
        cursor.words("the");
        path = Some(cursor.path()?);
    }
    cursor.words("may hold other items")?;
    Some(Modifier::OtherItems(path))
}

/// `The body has no other keys`, `The body has exactly these two keys`.
fn no_other_keys(cursor: &mut Cursor<'_>) -> Option<Modifier> {
    const FROM_TWO: [&str; 9] =
        ["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"];
    cursor.words("the body has")?;
    let mut count = None;
    if cursor.words("no other").is_none() {
        cursor.words("exactly these")?;
        count = FROM_TWO.iter().position(|word| cursor.words(word).is_some());
    }
    cursor.words("keys")?;
    Some(Modifier::NoOtherKeys(count.map(|index| index + 2)))
}

fn repeat(cursor: &mut Cursor<'_>) -> Option<Duration> {
    cursor.words("repeat the request for up to")?;
    cursor.duration()
}
