//! The strings in JSON text.

use std::borrow::Cow;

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
