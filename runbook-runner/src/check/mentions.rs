//! Whether a text holds another, as a person who reads through its escapes would find it.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;
use runbook_core::escapes::decode_json_escapes_once;

/// Reads one kind of escape. `None` if the text has no sign of that kind.
type Decoder = fn(&str) -> Option<String>;

const DECODERS: [Decoder; 3] = [json_escapes, entities, percent_escapes];

/// Escapes nest, as in a URL in HTML in JSON. This many layers of each kind are read.
const MAX_LAYERS: usize = 8;

/// Where each order of the layers has to be tried, this many are read in all.
const MAX_MIXED_LAYERS: usize = 4;

/// Stands for a `<` that opens a tag, to tell it from one that an escape gives.
const OPENS_TAG: &str = "\u{1}";

/// Whether `text` holds `part`, as it is or behind the escapes of JSON, HTML, XML or a URL.
///
/// `<script>` is not found in `&lt;script&gt;`: who rules out a tag is checking that it is escaped.
pub(super) fn mentions(text: &str, part: &str) -> bool {
    if text.contains(part) {
        return true;
    }
    if !has_tag(part) {
        return is_behind_escapes(text, part);
    }
    let text = text.replace("\\u003c", "<").replace("\\u003C", "<");
    finds(&text, part, &[json_escapes])
        || is_behind_escapes(&text.replace('<', OPENS_TAG), &part.replace('<', OPENS_TAG))
}

/// `<b>`, `</b>` or `<img src`, but not `<ann@shop.test>` or `a < b`.
fn has_tag(part: &str) -> bool {
    part.split('<').skip(1).any(|rest| {
        let name = rest.strip_prefix('/').unwrap_or(rest);
        let after = name.trim_start_matches(|c: char| c.is_ascii_alphanumeric());
        name.starts_with(|c: char| c.is_ascii_alphabetic())
            && (after.is_empty() || after.starts_with([' ', '/', '>']))
    })
}

fn is_behind_escapes(text: &str, part: &str) -> bool {
    // A part such as `C:\temp` looks like an escape itself, so one layer too many destroys it.
    let is_fragile = DECODERS.iter().any(|decode| decode(part).is_some_and(|read| read != part));
    finds(text, part, &DECODERS) || is_fragile && finds_in_any_order(text, part, MAX_MIXED_LAYERS)
}

fn finds_in_any_order(text: &str, part: &str, layers: usize) -> bool {
    let mut readings =
        DECODERS.iter().filter_map(|decode| decode(text)).filter(|read| read != text);
    layers > 0
        && readings.any(|read| holds(&read, part) || finds_in_any_order(&read, part, layers - 1))
}

/// Looks for `part` after each layer of escapes that is taken off.
fn finds(text: &str, part: &str, decoders: &[Decoder]) -> bool {
    if holds(text, part) {
        return true;
    }
    let mut text = Cow::Borrowed(text);
    for _ in 0..MAX_LAYERS {
        let mut has_changed = false;
        for decode in decoders {
            let Some(decoded) = decode(&text).filter(|decoded| *decoded != text) else { continue };
            if holds(&decoded, part) {
                return true;
            }
            (text, has_changed) = (Cow::Owned(decoded), true);
        }
        if !has_changed {
            break;
        }
    }
    false
}

/// A form writes a space as `+`, and HTML may write it as `&nbsp;`.
fn holds(text: &str, part: &str) -> bool {
    let with_spaces = |text: &str| text.replace(['+', '\u{a0}'], " ");
    text.contains(part)
        || part.trim().contains(' ') && with_spaces(text).contains(&with_spaces(part))
}

fn json_escapes(text: &str) -> Option<String> {
    text.contains('\\').then(|| decode_json_escapes_once(text))
}

fn entities(text: &str) -> Option<String> {
    text.contains('&').then(|| htmlize::unescape(text).into_owned())
}

fn percent_escapes(text: &str) -> Option<String> {
    if !text.contains('%') {
        return None;
    }
    let bytes: Cow<'_, [u8]> = percent_decode_str(text).into();
    let mut decoded = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        decoded += chunk.valid();
        // Older servers escape Latin-1.
        decoded.extend(chunk.invalid().iter().copied().map(char::from));
    }
    Some(decoded)
}
