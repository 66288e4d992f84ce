//! Tells what a person wrote from what a program generated.

/// A longer run of letters is taken for generated.
const LONGEST_WORD: usize = 15;

/// The runs of letters and digits in `text`.
pub(super) fn pieces(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|piece| !piece.is_empty())
}

/// Whether `list`, whose words are separated by single spaces, has `word` in any letter case.
pub(super) fn is_one_of(word: &str, list: &str) -> bool {
    let (word, list) = (word.as_bytes(), list.as_bytes());
    let (mut start, mut end) = (0, 0);
    // Each name in a reply comes here many times, mostly in a debug build, where an iterator is slow.
    while end <= list.len() {
        if end == list.len() || list[end] == b' ' {
            if end - start == word.len() && list[start..end].eq_ignore_ascii_case(word) {
                return true;
            }
            start = end + 1;
        }
        end += 1;
    }
    false
}

/// Whether `text` ends with `end` in any letter case.
pub(super) fn ends_with(text: &str, end: &str) -> bool {
    let start = text.len().saturating_sub(end.len());
    text.as_bytes()[start..].eq_ignore_ascii_case(end.as_bytes())
}

/// `word`, `Word` or `WORD`.
pub(super) fn is_word(text: &str) -> bool {
    let has_one_case =
        !text.chars().skip(1).any(char::is_uppercase) || !text.chars().any(char::is_lowercase);
    text.chars().all(char::is_alphabetic) && text.chars().count() <= LONGEST_WORD && has_one_case
}

/// Digits alone.
pub(super) fn is_number(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Words and numbers with anything between them, as in `ord-1234` and `ann@shop.test`, or a time.
pub(super) fn is_readable(text: &str) -> bool {
    is_time(text) || pieces(text).all(|piece| is_word(piece) || is_number(piece))
}

/// A date in ISO 8601, with or without a time.
pub(super) fn is_time(text: &str) -> bool {
    matches!(text.as_bytes(), [_, _, _, _, b'-', _, _, b'-', _, _, ..])
        && text.bytes().all(|byte| byte.is_ascii_digit() || b"-:.+TZ ".contains(&byte))
}

/// Five groups of hex digits.
pub(super) fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && text.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit())
}

/// Whether `text` looks like a random key, and not like a UUID, a URL or a file's name.
pub(super) fn looks_generated(text: &str) -> bool {
    let has_extension = text.rsplit_once('.').is_some_and(|(_, end)| end.len() <= 4);
    text.len() >= 16
        && !text.contains(char::is_whitespace)
        && !text.contains("://")
        && !has_extension
        && !is_uuid(text)
        && pieces(text).any(is_jumble)
}

/// A long run that keeps changing between digits, small letters and capitals. `billingAddress1`
/// changes too seldom.
fn is_jumble(piece: &str) -> bool {
    let mut changes = 0;
    for pair in piece.as_bytes().windows(2) {
        if pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
            || pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase()
        {
            changes += 1;
        }
    }
    piece.len() >= 12 && changes * 4 >= piece.len()
}
