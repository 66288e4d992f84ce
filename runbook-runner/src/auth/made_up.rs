//! Made-up credentials, to learn what the app answers to someone it does not know.
//!
//! They keep the form of the real ones. An app may answer a malformed token otherwise than an
//! unknown one, and a mistyped token would then look as if it were known.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::header::COOKIE;

use super::Credentials;
use super::credentials::{Part, is_csrf_cookie};
use crate::http::header_value;
use crate::unique::unique_text;
use crate::{Request, Result};

impl Credentials {
    /// Credentials of the same kind that belong to nobody.
    pub(crate) fn made_up(&self) -> Self {
        let mut made_up = self.clone();
        for part in made_up.headers.iter_mut().flat_map(|header| &mut header.parts) {
            if let Part::Proof(proof) = part {
                *proof = header_like(proof);
            }
        }
        made_up
    }
}

/// One that guards against CSRF stays, or the stranger would be refused for another reason.
pub(crate) fn made_up_cookie(name: &str, value: &str) -> String {
    if is_csrf_cookie(name) { value.into() } else { token_like(value) }
}

/// Gives each cookie of the request a made-up value.
pub(crate) fn make_up_cookies(request: &mut Request) -> Result {
    let Some(header) = request.headers.get(COOKIE) else { return Ok(()) };
    let mut pairs = Vec::new();
    for pair in String::from_utf8_lossy(header.as_bytes()).split(';') {
        let (name, value) = pair.trim().split_once('=').unwrap_or((pair, ""));
        pairs.push(format!("{name}={}", made_up_cookie(name, value)));
    }
    request.headers.insert(COOKIE, header_value("cookie", &pairs.join("; "))?);
    Ok(())
}

fn header_like(value: &str) -> String {
    match value.split_once(' ') {
        // A wrong password for a real user could lock that user out.
        Some((scheme, _)) if scheme.eq_ignore_ascii_case("basic") => {
            format!(
                "{scheme} {}",
                STANDARD.encode(format!("nobody-{}:{}", unique_text(), unique_text()))
            )
        }
        Some((scheme, token)) => format!("{scheme} {}", token_like(token)),
        None => token_like(value),
    }
}

/// Another token of the same length and alphabet. A JWT keeps all but its signature, and a key
/// keeps a prefix such as `sk_live_`.
fn token_like(token: &str) -> String {
    const LONGEST_PREFIX: usize = 8;
    let kept = match token.rfind('.') {
        Some(dot) if token.starts_with("eyJ") => dot + 1,
        _ => token
            .bytes()
            .take(LONGEST_PREFIX)
            .collect::<Vec<_>>()
            .iter()
            .rposition(|&byte| byte == b'_')
            .map_or(0, |at| at + 1),
    };
    let (prefix, rest) = token.split_at(kept);
    let is_hex = rest.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    let letters = if is_hex { 6 } else { 26 };
    let mut random = std::iter::repeat_with(|| unique_text().into_bytes()).flatten();
    let mut made_up = prefix.to_owned();
    for (at, character) in rest.char_indices() {
        let is_escape = rest[..at].chars().rev().take(2).any(|before| before == '%');
        // The last character of base64 has bits that must be zero.
        let is_last = at > 0 && rest[at + character.len_utf8()..].trim_end_matches('=').is_empty();
        let (first, choices) = match character {
            _ if is_escape || is_last => (0, 0),
            '0'..='9' => (b'0', 10),
            'a'..='z' => (b'a', letters),
            'A'..='Z' => (b'A', letters),
            _ => (0, 0),
        };
        if choices == 0 {
            made_up.push(character);
        } else {
            // A step of at least one, so that no character stays.
            let step = 1 + random.next().unwrap_or_default() % (choices - 1);
            made_up.push(char::from(first + (character as u8 - first + step) % choices));
        }
    }
    if made_up == token { made_up + &unique_text() } else { made_up }
}
