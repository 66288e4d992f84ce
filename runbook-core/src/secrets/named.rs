//! Whether a value is a secret, given what its name says.

use percent_encoding::percent_decode_str;

use super::masking::{MASK, SHORT};
use super::names::NameKind;
use super::words::{
    ends_with, is_number, is_one_of, is_readable, is_time, is_word, looks_generated, pieces,
};

/// Is called with each secret that a search finds.
pub(super) type Found<'f> = &'f mut dyn FnMut(&str);

/// A shorter number is no password.
pub(super) const PIN_DIGITS: usize = 4;

/// The schemes of an `Authorization` header that are known wherever they stand.
pub(super) const SCHEMES: &str = "bearer basic token apikey";

/// What stands under a secret's name when there is no secret.
const NON_VALUES: &str = "true false null none nil undefined string deleted redacted filtered \
    required missing invalid incorrect expired blank";

/// What a list of grants has under a table named `secrets`. Only in capitals.
const PRIVILEGES: [&str; 8] =
    ["SELECT", "INSERT", "UPDATE", "DELETE", "TRUNCATE", "REFERENCES", "TRIGGER", "MAINTAIN"];

/// A sentence with one of these is a validation message, and no passphrase.
const MESSAGE_WORDS: &str = "must should cannot not too required missing invalid incorrect expired \
    blank empty least match matches needs";

/// Whether `value` only stands for a secret: it is empty, a mask, or a name such as `<string>`.
pub(super) fn is_placeholder(value: &str) -> bool {
    let name = value.strip_prefix('<').and_then(|rest| rest.strip_suffix('>'));
    let is_name =
        name.is_some_and(|name| name.chars().all(|c| c.is_alphanumeric() || " _->".contains(c)));
    value.is_empty() || value == MASK || is_name
}

/// Whether `value` is a word such as `false` or `required`.
pub(super) fn is_non_value(value: &str) -> bool {
    is_placeholder(value) || is_one_of(value, NON_VALUES) || PRIVILEGES.contains(&value)
}

/// Reports the secrets of a value whose name is of this kind, and says whether it had any.
pub(super) fn search(kind: NameKind, value: &str, found: Found<'_>) -> bool {
    let value = value.trim();
    if kind == NameKind::Cookie && value.contains('=') {
        return search_cookies(value, found);
    }
    if !is_secret(kind, value) {
        return false;
    }
    found(without_scheme(kind, value));
    true
}

pub(super) fn search_header(name: &str, value: &str, found: Found<'_>) {
    match NameKind::of(name) {
        NameKind::Authorization => found(without_scheme(NameKind::Authorization, value.trim())),
        // What follows the first pair of a `Set-Cookie` are its attributes.
        NameKind::Cookie if ends_with(name, "set-cookie") => {
            search(NameKind::Cookie, value.split(';').next().unwrap_or(value), found);
        }
        kind => {
            search(kind, value, found);
        }
    }
}

/// Reports what a value of a URL, a form or a cookie decodes to, where that is another text.
pub(super) fn report_decoded(value: &str, found: Found<'_>) {
    if value.contains('%') {
        found(&percent_decode_str(value).decode_utf8_lossy());
    }
    if value.contains('+') {
        found(&percent_decode_str(&value.replace('+', " ")).decode_utf8_lossy());
    }
}

/// The weaker the name's claim, the more the value must look like a secret.
fn is_secret(kind: NameKind, value: &str) -> bool {
    match kind {
        NameKind::Plain => false,
        NameKind::Description | NameKind::Key => looks_generated(value),
        NameKind::Mention => value.len() >= SHORT && !is_readable(value),
        NameKind::Code if is_number(value) => value.len() >= PIN_DIGITS,
        NameKind::Token | NameKind::Code | NameKind::Cookie => {
            !is_one_word_or_count(value) && !is_time(value) && !is_message(value)
        }
        NameKind::Password | NameKind::Authorization => !is_non_value(value) && !is_message(value),
    }
}

/// Such as the token `Hello` of a language model, or `"pass": "12"` in a test report.
fn is_one_word_or_count(value: &str) -> bool {
    if value.len() < SHORT {
        return is_readable(value);
    }
    let mut pieces = pieces(value);
    pieces.next().is_none_or(is_word) && pieces.next().is_none()
}

fn is_message(value: &str) -> bool {
    is_sentence(value) && pieces(value).any(|word| is_one_of(word, MESSAGE_WORDS))
}

/// Several words, with nothing generated among them.
pub(super) fn is_sentence(value: &str) -> bool {
    value.contains(' ') && is_readable(value)
}

/// The credentials of `Bearer abc`. The scheme is no secret, and a server may echo the rest alone.
pub(super) fn without_scheme(kind: NameKind, value: &str) -> &str {
    match value.split_once(' ') {
        Some((scheme, rest)) if kind == NameKind::Authorization || is_one_of(scheme, SCHEMES) => {
            rest.trim_start()
        }
        _ => value,
    }
}

/// A cookie is a secret unless it is short or made of words, such as `lang=en-GB`.
fn search_cookies(cookies: &str, found: Found<'_>) -> bool {
    let mut has_secret = false;
    for cookie in cookies.split(';') {
        let Some((name, value)) = cookie.split_once('=') else { continue };
        let (name, value) = (name.trim(), value.trim().trim_matches('"'));
        if is_one_of(name, "expires max-age domain path samesite") {
            continue;
        }
        let is_secret = if NameKind::of(name) >= NameKind::Token {
            let is_switch = is_number(value) && value.len() < PIN_DIGITS;
            !is_switch && !is_non_value(value)
        } else {
            value.len() >= SHORT && !pieces(value).all(is_word)
        };
        if is_secret {
            found(value);
            report_decoded(value, found);
            has_secret = true;
        }
    }
    has_secret
}
