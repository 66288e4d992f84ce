//! The ways in which a character can be written in a URL, JSON, XML or a byte string.

/// Each character that `text` could start with, and what follows it.
pub(crate) fn readings(text: &str) -> impl Iterator<Item = (char, &str)> {
    let mut characters = text.chars();
    let first = characters.next();
    let escaped = match first {
        Some('%') => [byte_escapes(text, "%"), byte_escapes(text, "%25")],
        Some('+') => [Some((' ', &text[1..])), None],
        Some('&') => [entity(text), None],
        Some('\\') => [byte_escapes(text, r"\x"), byte_escapes(text, r"\\x")],
        _ => [None, None],
    };
    // JSON quoted inside JSON doubles the backslashes each time.
    let backslashes = text.bytes().take(7).take_while(|&byte| byte == b'\\').count();
    let in_json = (1..=backslashes).filter_map(|count| json_escape(text, &text[..count]));
    let plain = first.map(|first| (first, characters.as_str()));
    plain.into_iter().chain(escaped.into_iter().flatten()).chain(in_json)
}

/// The value of an attribute in HTML or XML, with its entities read.
pub fn decode_entities(text: &str) -> String {
    decode(text, '&', |from| entity(from).unwrap_or(('&', &from[1..])))
}

/// `text` with what looks like an escape of JSON read, however often it was quoted.
pub(crate) fn decode_json_escapes(text: &str) -> String {
    decode(text, '\\', |from| {
        let after = from.trim_start_matches('\\');
        json_escape(from, &from[..from.len() - after.len()]).unwrap_or(('\\', after))
    })
}

/// `text` with one level of JSON's escapes read, so that `\\n` gives a backslash and an `n`.
pub fn decode_json_escapes_once(text: &str) -> String {
    decode(text, '\\', |from| {
        json_escape(from, "\\")
            // Before these, a backslash is text, and an escape of another kind starts.
            .filter(|_| !from[1..].starts_with(['&', '%']))
            .unwrap_or(('\\', &from[1..]))
    })
}

/// `read` gets the text from each `mark` on, and gives the escaped character and what follows it.
fn decode(mut text: &str, mark: char, read: impl Fn(&str) -> (char, &str)) -> String {
    let mut decoded = String::with_capacity(text.len());
    while let Some(at) = text.find(mark) {
        let (character, rest) = read(&text[at..]);
        decoded.push_str(&text[..at]);
        decoded.push(character);
        text = rest;
    }
    decoded + text
}

fn hex(text: &str, digits: usize) -> Option<(u16, &str)> {
    let (number, rest) = text.split_at_checked(digits)?;
    Some((u16::from_str_radix(number, 16).ok()?, rest))
}

/// One character whose UTF-8 bytes are each written as `mark` and two hex digits.
fn byte_escapes<'t>(mut text: &'t str, mark: &str) -> Option<(char, &'t str)> {
    let mut bytes = Vec::new();
    while bytes.len() < 4 {
        let (byte, rest) = hex(text.strip_prefix(mark)?, 2)?;
        bytes.push(u8::try_from(byte).ok()?);
        text = rest;
        if let Ok(character) = str::from_utf8(&bytes) {
            return Some((character.chars().next()?, text));
        }
    }
    None
}

fn json_escape<'t>(text: &'t str, backslashes: &str) -> Option<(char, &'t str)> {
    let unit = |text: &'t str| hex(text.strip_prefix(backslashes)?.strip_prefix('u')?, 4);
    if let Some((first, rest)) = unit(text) {
        return char::from_u32(first.into()).map(|character| (character, rest)).or_else(|| {
            let (second, rest) = unit(rest)?;
            Some((char::decode_utf16([first, second]).next()?.ok()?, rest))
        });
    }
    let mut characters = text[backslashes.len()..].chars();
    let character = match characters.next()? {
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        other => Some(other).filter(char::is_ascii_punctuation)?,
    };
    Some((character, characters.as_str()))
}

fn entity(text: &str) -> Option<(char, &str)> {
    let end = text.bytes().take(10).position(|byte| byte == b';')?;
    let character = match &text[1..end] {
        "amp" => '&',
        "lt" => '<',
        "gt" => '>',
        "quot" => '"',
        "apos" => '\'',
        number => match number.strip_prefix("#x") {
            Some(digits) => char::from_u32(u32::from_str_radix(digits, 16).ok()?)?,
            None => char::from_u32(number.strip_prefix('#')?.parse().ok()?)?,
        },
    };
    Some((character, &text[end + 1..]))
}
