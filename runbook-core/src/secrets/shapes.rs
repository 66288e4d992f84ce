//! Secrets that are known by their shape, under any name or none.
//!
//! Each function gets the text from a cue on.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use super::cues::{BASIC, PRIVATE_KEY, authority};
use super::masking::SHORT;
use super::named::{Found, report_decoded};
use super::words::{is_readable, is_word, looks_generated, pieces};

/// The longest start of `text` whose characters all `belong`.
pub(super) fn take_while(text: &str, belongs: impl Fn(char) -> bool) -> &str {
    &text[..text.find(|c| !belongs(c)).unwrap_or(text.len())]
}

fn is_base64url(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '-' || c == '_'
}

/// Three parts with dots between them. Gives the number of bytes read.
pub(super) fn jwt(text: &str, found: Found<'_>) -> usize {
    let run = take_while(text, |c| is_base64url(c) || c == '.');
    let token = run.trim_end_matches('.');
    if token.len() >= 20 && run.matches('.').count() >= 2 {
        found(token);
    }
    run.len()
}

/// `sk_live_…`, unless words follow the prefix, as in `npm_config_cache`. Gives the number of
/// bytes read.
pub(super) fn prefixed_key(text: &str, prefix_length: usize, found: Found<'_>) -> usize {
    let key = take_while(text, is_base64url);
    let rest = &key[prefix_length..];
    if rest.len() >= 8 && pieces(rest).any(|piece| piece.len() >= SHORT && !is_word(piece)) {
        found(key);
    }
    key.len()
}

/// `Bearer …`, unless it is "the bearer of bad news" or the challenge `Bearer realm="shop"`.
pub(super) fn bearer_token(text: &str, found: Found<'_>) {
    let after = &text["bearer".len()..];
    let rest = after.trim_start();
    if rest.len() == after.len() {
        return;
    }
    let word = take_while(rest, |c| !c.is_whitespace() && !"\"'`<>,;()\\&".contains(c));
    let token = word.trim_end_matches(['.', '?', '!', ':']);
    let has_letter_and_digit =
        token.contains(char::is_alphabetic) && token.contains(|c: char| c.is_ascii_digit());
    let is_random = token.len() >= 16 || token.len() >= SHORT && has_letter_and_digit;
    let is_parameter = token.ends_with('=') && is_readable(token);
    if is_random && !is_parameter {
        found(token);
    }
}

/// `Basic …`, where that is the base64 of a user, a colon and a password.
pub(super) fn basic_credentials(text: &str, found: Found<'_>) {
    let rest = &text[BASIC.len()..];
    let encoded = take_while(rest, |c| c.is_ascii_alphanumeric() || "+/=".contains(c));
    let bytes = STANDARD_NO_PAD.decode(encoded.trim_end_matches('=')).unwrap_or_default();
    let decoded = String::from_utf8(bytes).unwrap_or_default();
    if decoded.contains(':') && !decoded.contains(char::is_control) && !is_word(encoded) {
        found(encoded);
    }
}

/// The password in `://user:password@host`, and the user if that is a key. `text` starts after `://`.
pub(super) fn url_user(text: &str, found: Found<'_>) {
    let authority = &text[..authority(text.as_bytes()).len()];
    let Some((user_info, _host)) = authority.rsplit_once('@') else { return };
    let (user, password) = user_info.split_once(':').unwrap_or((user_info, ""));
    if !password.is_empty() {
        found(password);
        report_decoded(password, found);
    }
    if looks_generated(user) {
        found(user);
    }
}

/// What stands between `-----BEGIN PRIVATE KEY-----` and the next dashes.
pub(super) fn private_key(text: &str, found: Found<'_>) {
    let body = take_while(&text[PRIVATE_KEY.len()..], |c| {
        c.is_ascii_alphanumeric() || c.is_ascii_whitespace() || "+/=\\".contains(c)
    });
    if pieces(body).any(looks_generated) {
        found(body.trim());
    }
}
