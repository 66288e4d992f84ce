//! The strings in JSON text.

use std::borrow::Cow;

use serde::de::IgnoredAny;

/// `text` as a JSON string, with its quotes.
pub fn quote(text: &str) -> String {
    serde_json::to_string(text).expect("every string has a JSON form")
}

/// The content of a JSON string, given without its quotes.
pub fn unescape(inner: &str) -> Option<Cow<'_, str>> {
    if inner.contains('\\') {
        serde_json::from_str::<String>(&format!("\"{inner}\"")).ok().map(Cow::Owned)
    } else {
        Some(Cow::Borrowed(inner))
    }
}

/// `json` without the white space between its tokens.
pub fn compact(json: &str) -> String {
    let mut text = String::with_capacity(json.len());
    for piece in split_strings(json) {
        if piece.starts_with('"') {
            text.push_str(piece);
        } else {
            text.extend(piece.split_ascii_whitespace());
        }
    }
    text
}

/// `text` on one line, if it is JSON that has been cut short.
pub fn compact_start(text: &str) -> Option<String> {
    let error = serde_json::from_str::<IgnoredAny>(text).err()?;
    error.is_eof().then(|| compact(text))
}

/// Cuts JSON text into strings, with their quotes, and what stands between them.
///
/// The text need not be valid: a string left open runs to the end.
pub fn split_strings(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let bytes = text.as_bytes();
        let end = if *bytes.first()? == b'"' {
            let mut at = 1;
            while at < bytes.len() && bytes[at] != b'"' {
                at += if bytes[at] == b'\\' { 2 } else { 1 };
            }
            bytes.len().min(at + 1)
        } else {
            text.find('"').unwrap_or(text.len())
        };
        let (piece, rest) = text.split_at(end);
        text = rest;
        Some(piece)
    })
}
