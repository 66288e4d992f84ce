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

/// How credentials are made up.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Forgery {
    /// Of the same length and alphabet.
    Lookalike,
    /// A word that no app could read as a token.
    Garbage,
    /// The real ones, but for one character.
    Altered,
}

impl Credentials {
    /// Credentials of the same kind that belong to nobody.
    pub(crate) fn forged(&self, forgery: Forgery) -> Self {
        self.with_proofs(|proof| forgery.header(proof))
    }

    /// The headers that say who asks, each with `token` in the place of its own.
    pub(crate) fn proof_headers(&self, token: &str) -> Vec<(String, String)> {
        let shown = self.with_proofs(|proof| match proof.split_once(' ') {
            Some((scheme, _)) => format!("{scheme} {token}"),
            None => token.into(),
        });
        let mut headers = Vec::new();
        for header in shown.headers.iter().filter(|header| self.is_proven_by(&header.name)) {
            let parts = header.parts.iter().map(|part| match part {
                Part::Text(text) | Part::Proof(text) => text,
                Part::Cookie(_) => token,
            });
            headers.push((header.name.clone(), parts.collect()));
        }
        headers
    }

    /// Whether they are a user and a password.
    pub(crate) fn are_basic(&self) -> bool {
        self.proof_headers("").iter().any(|(_, value)| value.eq_ignore_ascii_case("basic "))
    }

    fn with_proofs(&self, replace: impl Fn(&str) -> String) -> Self {
        let mut made_up = self.clone();
        for part in made_up.headers.iter_mut().flat_map(|header| &mut header.parts) {
            if let Part::Proof(proof) = part {
                *proof = replace(proof);
            }
        }
        made_up
    }
}

impl Forgery {
    /// One that guards against CSRF stays, or the stranger would be refused for another reason.
    pub(crate) fn cookie(self, name: &str, value: &str) -> String {
        if is_csrf_cookie(name) { value.into() } else { self.token(value) }
    }

    /// Gives each cookie of the request a made-up value.
    pub(crate) fn replace_cookies(self, request: &mut Request) -> Result {
        let Some(header) = request.headers.get(COOKIE) else { return Ok(()) };
        let mut pairs = Vec::new();
        for pair in String::from_utf8_lossy(header.as_bytes()).split(';') {
            let (name, value) = pair.trim().split_once('=').unwrap_or((pair, ""));
            pairs.push(format!("{name}={}", self.cookie(name, value)));
        }
        request.headers.insert(COOKIE, header_value("cookie", &pairs.join("; "))?);
        Ok(())
    }

    fn header(self, value: &str) -> String {
        match value.split_once(' ') {
            Some((scheme, pair)) if scheme.eq_ignore_ascii_case("basic") => {
                // A wrong password for a real user could lock that user out.
                let mut user = format!("nobody-{}", unique_text());
                if self == Self::Altered {
                    let real = STANDARD.decode(pair).unwrap_or_default();
                    let real = String::from_utf8_lossy(&real);
                    user = real.split(':').next().unwrap_or_default().to_owned();
                }
                format!("{scheme} {}", STANDARD.encode(format!("{user}:{}", unique_text())))
            }
            Some((scheme, token)) => format!("{scheme} {}", self.token(token)),
            None => self.token(value),
        }
    }

    fn token(self, token: &str) -> String {
        match self {
            Self::Lookalike => token_like(token),
            Self::Garbage => format!("made-up-{}", unique_text()),
            Self::Altered => altered(token),
        }
    }
}

/// Changes the middle of the last dot-separated part, since its last character may be padding.
fn altered(token: &str) -> String {
    let start = token.trim_end_matches('.').rfind('.').map_or(0, |dot| dot + 1);
    let is_changeable = |&(at, character): &(usize, char)| {
        let is_escape = token[..at].chars().rev().take(2).any(|before| before == '%');
        at >= start && character.is_ascii_alphanumeric() && !is_escape
    };
    let places: Vec<_> = token.char_indices().filter(is_changeable).collect();
    let Some(&(at, character)) = places.get(places.len().saturating_sub(1) / 2) else {
        return format!("{token}{}", unique_text());
    };
    // Each stays in its alphabet, which may be that of hex digits.
    let other = match character {
        '7' => '3',
        '0'..='9' => '7',
        'e' => 'b',
        'a'..='z' => 'e',
        'E' => 'B',
        _ => 'E',
    };
    format!("{}{other}{}", &token[..at], &token[at + 1..])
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
