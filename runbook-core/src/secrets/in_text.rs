//! Searches text of no known syntax: forms, markup, broken JSON, config files, logs and prose.
//!
//! It jumps from cue to cue, and reads only what stands around each.

use percent_encoding::percent_decode_str;

use super::cues::{self, Cue};
use super::masking::SHORT;
use super::named::{self, Found, SCHEMES};
use super::names::NameKind;
use super::shapes::{self, take_while};
use super::words::{ends_with, is_number, is_one_of, pieces};
use crate::escapes::{decode_entities, decode_json_escapes};

/// How far from `name="token"` its value is looked for. The bounds keep the search linear.
const AHEAD: usize = 4096;
const BEHIND: usize = 512;

/// Quotes as they stand in plain text, in a quoted string, and in HTML.
const QUOTES: [&str; 10] =
    ["\"", "'", "`", "\\\"", "\\\\\\\"", "\\'", "&quot;", "&#34;", "&#39;", "&#x27;"];

/// The value under one of these names another value: `name="token" value="…"`.
pub(super) const LABELS: [&str; 6] = ["name", "key", "field", "param", "header", "variable"];

pub(super) fn search(text: &str, found: Found<'_>) {
    let mut from = 0;
    // Several cues may stand in one name or one key, which is read only once.
    let (mut names_read_to, mut keys_read_to) = (0, 0);
    while let Some((at, cue)) = cues::next(text, from) {
        let rest = &text[at..];
        let may_start_key = at >= keys_read_to && starts_a_word(&text[..at]);
        from = at + 1;
        if cue == Cue::Bearer {
            shapes::bearer_token(rest, found);
        }
        match cue {
            Cue::Name | Cue::Bearer if at >= names_read_to => {
                let start = name_start(&text[..at]);
                let end = at + take_while(rest, is_name_character).len();
                let value_length = search_at_name(text, start, end, found);
                names_read_to = end + value_length;
            }
            Cue::Jwt if may_start_key => keys_read_to = at + shapes::jwt(rest, found),
            Cue::Prefix(length) if may_start_key => {
                keys_read_to = at + shapes::prefixed_key(rest, length, found);
            }
            Cue::Basic => shapes::basic_credentials(rest, found),
            Cue::UrlUser(length) => shapes::url_user(&rest[length..], found),
            Cue::PrivateKey => shapes::private_key(rest, found),
            Cue::Name | Cue::Bearer | Cue::Jwt | Cue::Prefix(_) => {}
        }
    }
}

/// Whether a word can start after `before`, which may end in an escape such as `%20` or `\n`.
fn starts_a_word(before: &str) -> bool {
    matches!(before.as_bytes(), [.., b'%', _, _] | [.., b'\\', _])
        || !before.ends_with(char::is_alphanumeric)
}

/// With brackets and `%`, for the field `user[password]` of a form.
fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_-.[]%".contains(c)
}

/// Where the name starts that `before` ends in. `api key` is one name, in spite of its space.
fn name_start(before: &str) -> usize {
    let outside = before.trim_end_matches(is_name_character);
    for first_word in ["api ", "access ", "private ", "secret "] {
        if ends_with(outside, first_word) {
            return outside.len() - first_word.len();
        }
    }
    outside.len()
}

/// Looks for the value of the name at `start..end`. Gives the number of bytes after the name in
/// which no other name needs to be read.
fn search_at_name(text: &str, start: usize, end: usize, found: Found<'_>) -> usize {
    let (before, after) = (&text[..start], &text[end..]);
    let kind = NameKind::of(&percent_decode_str(&text[start..end]).decode_utf8_lossy());
    if kind == NameKind::Plain {
        return 0;
    }
    if before.ends_with('<') || is_after_namespace(before) {
        search_element(kind, after, found);
        return 0;
    }
    if let Some(length) = search_assignment(kind, after, found) {
        return length;
    }
    if kind >= NameKind::Mention {
        search_beside_label(kind, before, after, found);
    }
    0
}

/// Whether `before` ends like `<wsse:`.
fn is_after_namespace(before: &str) -> bool {
    let Some(before) = before.strip_suffix(':') else { return false };
    before.trim_end_matches(char::is_alphanumeric).ends_with('<')
}

fn quote_at(text: &str) -> Option<&'static str> {
    QUOTES.into_iter().find(|quote| text.starts_with(quote))
}

fn skip_quote(text: &str) -> &str {
    &text[quote_at(text).map_or(0, str::len)..]
}

fn skip_spaces(text: &str) -> &str {
    text.trim_start_matches([' ', '\t'])
}

/// `= value`, `: value`, `=> value` or ``is `value` `` after a name, which may be in quotes.
/// `None` if no such sign follows, and else the length of what turned out to be a secret.
fn search_assignment(kind: NameKind, after_name: &str, found: Found<'_>) -> Option<usize> {
    let unquoted = skip_quote(after_name);
    let name_is_quoted = unquoted.len() < after_name.len();
    let at_sign = skip_spaces(unquoted);
    let sign =
        ["=>", "=&gt;", "=", ":", "is "].into_iter().find(|sign| at_sign.starts_with(sign))?;
    let after_sign = &at_sign[sign.len()..];
    let spaced = skip_spaces(after_sign);
    let has_space_before = at_sign.len() < unquoted.len();
    let has_space_after = spaced.len() < after_sign.len();
    // Python writes the fields of a form as `'password': ['…']`.
    let rest = spaced.strip_prefix('[').filter(|rest| quote_at(rest).is_some()).unwrap_or(spaced);

    let length = if sign == "=" && has_space_after && !has_space_before {
        0
    } else if let Some(quote) = quote_at(rest) {
        search_quoted(kind, quote, rest, found)
    } else if sign == "=" && !has_space_after {
        search_form_value(kind, rest, found)
    } else if sign != "is " && has_space_after {
        search_bare_value(kind, rest, found)
    } else if sign != "is " && name_is_quoted {
        // As in `{'pin_secret':471108,'next':…`, where no space ends the value.
        search_bare_value(kind, take_while(rest, |c| c.is_alphanumeric() || c == '-'), found)
    } else {
        0
    };
    Some(if length == 0 { 0 } else { after_name.len() - rest.len() + length })
}

/// A value that starts with `quote`. One that is cut short runs to the end of its line.
fn search_quoted(kind: NameKind, quote: &str, text: &str, found: Found<'_>) -> usize {
    let inner = &text[quote.len()..];
    let mut end = inner.len();
    let mut is_escaped = false;
    for (at, character) in inner.char_indices() {
        if character == '\n' || !is_escaped && inner[at..].starts_with(quote) {
            end = at;
            break;
        }
        is_escaped = character == '\\' && !is_escaped;
    }
    if search_escaped(kind, &inner[..end], found) { quote.len() + end } else { 0 }
}

/// Reports a secret as it is written, and as JSON, XML and a URL would decode it.
fn search_escaped(kind: NameKind, value: &str, found: Found<'_>) -> bool {
    named::search(kind, value, &mut |secret| {
        found(secret);
        if secret.contains('\\') {
            found(&decode_json_escapes(secret));
        }
        if secret.contains('&') {
            found(&decode_entities(secret));
        }
        named::report_decoded(secret, found);
    })
}

/// The value of `name=value`, in a form, a query or a command line.
fn search_form_value(kind: NameKind, text: &str, found: Found<'_>) -> usize {
    // A value that turns out harmless is searched for names again. Ending it at the next `=` keeps
    // `key=key=key=…` from being read over and over.
    let ends_at_equals = kind < NameKind::Token || kind == NameKind::Cookie;
    let mut value = take_while(text, |c| {
        !(c.is_whitespace() || "&?#\"'`<>;\\".contains(c) || c == '=' && ends_at_equals)
    });
    if value.is_empty() || value.starts_with('=') {
        return 0;
    }
    value = &text[..value.len() + take_while(&text[value.len()..], |c| c == '=').len()];
    // In `(password=abc, …)` the comma is not part of the value, but in a password it may be.
    let whole = trim_punctuation(value);
    let first_part = take_while(whole, |c| !",()".contains(c));
    if (named::PIN_DIGITS..whole.len()).contains(&first_part.len()) {
        search_escaped(kind, first_part, found);
    }
    if search_escaped(kind, whole, found) { value.len() } else { 0 }
}

/// The value of `name: value` or `name = value`, in YAML, a header, a config file or a sentence.
fn search_bare_value(mut kind: NameKind, text: &str, found: Found<'_>) -> usize {
    let is_part = |c: char| !c.is_whitespace() && !"\"`<".contains(c);
    let mut value = take_while(text, is_part);
    if value.starts_with(['{', '[']) {
        return 0;
    }
    if kind == NameKind::Cookie && value.contains('=') {
        let line = take_while(text, |c| !"\r\n\"'".contains(c));
        named::search(kind, line, found);
        return line.len();
    }
    let mut rest = &text[value.len()..];
    if kind >= NameKind::Token && is_one_of(value, SCHEMES) && rest.starts_with(' ') {
        value = take_while(&rest[1..], is_part);
        rest = &rest[1 + value.len()..];
    }
    // In "the secret: practice makes perfect", words are only words.
    let is_in_sentence = value.ends_with('.')
        || rest.strip_prefix(' ').is_some_and(|next| next.starts_with(char::is_alphabetic));
    let value = trim_punctuation(value);
    if is_in_sentence && !is_number(value) {
        kind = kind.min(NameKind::Mention);
    }
    if value.len() >= SHORT && search_escaped(kind, value, found) {
        return text.len() - rest.len();
    }
    0
}

fn trim_punctuation(value: &str) -> &str {
    value.trim_end_matches(['.', ',', ';', ':', '!', '?', ')', ']', '}', '\''])
}

/// The content of an element, given the text after a name in its opening tag.
fn search_element(kind: NameKind, after_name: &str, found: Found<'_>) {
    let attributes = rest_of_tag(after_name);
    let Some(rest) = after_name[attributes.len()..].strip_prefix('>') else { return };
    if let Some(data) = rest.strip_prefix("<![CDATA[") {
        named::search(kind, ahead(data).split("]]>").next().unwrap_or_default(), found);
        return;
    }
    // Without a closing tag, `<token>` is more likely a placeholder in a sentence.
    let content = take_while(rest, |c| c != '<');
    let is_cut_short = content.len() == rest.len()
        && content.starts_with(char::is_alphanumeric)
        && !content.contains(char::is_whitespace);
    if rest[content.len()..].starts_with("</") || is_cut_short {
        search_escaped(kind, content, found);
    }
}

/// The value that belongs to a name which is itself a value, as in `name="token" value="…"`.
fn search_beside_label(kind: NameKind, before: &str, after: &str, found: Found<'_>) {
    let before = behind(before);
    let label = before.trim_end_matches(|c: char| "\"'\\ =:>".contains(c));
    let signs = &before[label.len()..];
    if signs.contains('=') && ends_with(label, "form-data; name") {
        search_multipart_field(kind, after, found);
    } else if signs.contains('=') {
        if LABELS.iter().chain(&["id", "type", "property"]).any(|end| ends_with(label, end)) {
            search_attributes(kind, before, after, found);
        }
    } else if signs.contains([':', '>']) && LABELS.iter().any(|end| ends_with(label, end)) {
        search_next_value(kind, after, found);
    }
}

fn search_multipart_field(kind: NameKind, after_name: &str, found: Found<'_>) {
    let headers = ahead(after_name);
    let Some(end) = headers.find("\r\n\r\n").or_else(|| headers.find("\n\n")) else { return };
    let content = after_name[end..].strip_prefix("\r\n\r\n").unwrap_or(&after_name[end + 2..]);
    named::search(kind, ahead(content).lines().next().unwrap_or_default(), found);
}

/// The `value` or `content` of the tag around a name, on either side of it, or else its text.
fn search_attributes(kind: NameKind, before: &str, after: &str, found: Found<'_>) {
    let mut report_long = |secret: &str| {
        // A checkbox's `value="1"` is no secret.
        if secret.len() >= SHORT {
            found(secret);
        }
    };
    let tag_before = before.rsplit_once('<').map_or("", |(_, tag)| tag);
    for side in [after, tag_before.rsplit('>').next().unwrap_or_default()] {
        let attributes = rest_of_tag(side);
        for attribute in [" value", " content"] {
            if let Some(at) = attributes.find(attribute) {
                search_assignment(kind, &side[at + attribute.len()..], &mut report_long);
                return;
            }
        }
    }
    if !is_one_of(pieces(tag_before).next().unwrap_or("a"), "a button div form input label p span")
    {
        search_element(kind.min(NameKind::Token), after, &mut report_long);
    }
}

/// `value: …` or `<value>…</value>` straight after a name, in YAML, XML or broken JSON.
fn search_next_value(kind: NameKind, after_name: &str, found: Found<'_>) {
    let mut rest = ahead(after_name);
    if rest.starts_with("</") {
        rest = rest.split_once('>').map_or("", |(_, rest)| rest);
    }
    let rest = rest.trim_start_matches(|c: char| c.is_whitespace() || "\"'\\,<".contains(c));
    let word = take_while(rest, char::is_alphabetic);
    if word.eq_ignore_ascii_case("value")
        && search_assignment(kind, &rest[word.len()..], found).is_none()
    {
        search_element(kind, &rest[word.len()..], found);
    }
}

/// The start of `text`, up to a `<` or a `>`. A search for one character is quick in a debug build too.
fn rest_of_tag(text: &str) -> &str {
    let mut tag = ahead(text);
    for bracket in ['>', '<'] {
        tag = &tag[..tag.find(bracket).unwrap_or(tag.len())];
    }
    tag
}

/// The start of `text`, as far as a name's surroundings are searched.
fn ahead(text: &str) -> &str {
    let mut end = text.len().min(AHEAD);
    while !text.is_char_boundary(end) {
        end -= 1;
    }
    &text[..end]
}

/// The end of `text`, likewise.
fn behind(text: &str) -> &str {
    let mut start = text.len().saturating_sub(BEHIND);
    while !text.is_char_boundary(start) {
        start += 1;
    }
    &text[start..]
}
