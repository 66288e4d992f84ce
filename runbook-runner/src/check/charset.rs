//! From the bytes of a body to its text.

use std::borrow::Cow;

use super::unreadable::Unreadable;

/// HTML and XML must declare their charset within this many bytes.
const PROLOG_BYTES: usize = 1024;

/// A byte order mark decides, then the `Content-Type`, then the document itself.
pub(super) fn decode<'a>(body: &'a [u8], content_type: &str) -> Result<Cow<'a, str>, Unreadable> {
    match body {
        [] => return Ok("".into()),
        [0xef, 0xbb, 0xbf, rest @ ..] => return utf8(rest),
        [0xff, 0xfe, rest @ ..] => return transcode(rest, "utf-16le"),
        [0xfe, 0xff, rest @ ..] => return transcode(rest, "utf-16be"),
        _ => {}
    }
    let content_type = content_type.to_ascii_lowercase();
    match value_of("charset", &content_type) {
        Some("utf-8" | "utf8") => utf8(body),
        Some(charset) => transcode(body, charset),
        None => utf8(body).or_else(|why| match declared_in_document(body) {
            Some(charset) if charset != "utf-8" => transcode(body, &charset),
            _ => Err(why),
        }),
    }
}

fn utf8(body: &[u8]) -> Result<Cow<'_, str>, Unreadable> {
    // ASCII in UTF-16 is valid UTF-8, with a zero beside each letter.
    if matches!(body, [1..=255, 0, 1..=255, 0, ..] | [0, 1..=255, 0, 1..=255, ..]) {
        return Err(Unreadable::UndeclaredUtf16);
    }
    str::from_utf8(body).map(Cow::Borrowed).map_err(Unreadable::BodyNotUtf8)
}

/// The charsets that servers declare by default. Each agrees with ASCII.
#[cfg(not(feature = "charsets"))]
fn is_western(charset: &str) -> bool {
    ["iso-8859-1", "iso-8859-15", "latin1", "windows-1252", "us-ascii", "ascii"].contains(&charset)
}

/// From `<?xml … encoding="…"?>` or `<meta charset="…">`.
fn declared_in_document(body: &[u8]) -> Option<String> {
    let prolog = String::from_utf8_lossy(&body[..body.len().min(PROLOG_BYTES)]).to_lowercase();
    let charset = match prolog.strip_prefix("<?xml") {
        Some(xml) => value_of("encoding", xml.split_once("?>")?.0),
        None => value_of("charset", prolog.split_once("<meta")?.1),
    };
    charset.map(str::to_owned)
}

/// What follows `name=` in `text`, with or without quotes.
fn value_of<'t>(name: &str, text: &'t str) -> Option<&'t str> {
    text.find('=')?;
    let value = text.split(name).skip(1).find_map(|rest| rest.trim_start().strip_prefix('='))?;
    let value = value.trim_start_matches([' ', '"', '\'']);
    value.split([' ', '"', '\'', ';', ',', '/', '>']).next().filter(|value| !value.is_empty())
}

#[cfg(feature = "charsets")]
fn transcode<'a>(body: &'a [u8], charset: &str) -> Result<Cow<'a, str>, Unreadable> {
    // With no byte order mark, the first letter tells the two orders of UTF-16 apart.
    let label = if charset == "utf-16" && body.starts_with(&[0]) { "utf-16be" } else { charset };
    let encoding = encoding_rs::Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or_else(|| Unreadable::UnknownCharset(charset.to_owned()))?;
    let text = encoding.decode_without_bom_handling_and_without_replacement(body);
    text.ok_or_else(|| Unreadable::BodyNotInCharset(charset.to_owned()))
}

#[cfg(not(feature = "charsets"))]
fn transcode<'a>(body: &'a [u8], charset: &str) -> Result<Cow<'a, str>, Unreadable> {
    if is_western(charset) && body.is_ascii() {
        return utf8(body);
    }
    Err(Unreadable::NeedsFeature { encoding: charset.to_owned(), feature: "charsets" })
}
