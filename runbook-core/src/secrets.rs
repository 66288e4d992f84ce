//! Keeps secrets out of what is printed and written.

use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};

use crate::json::{Node, Shape};

/// What stands in a secret's place.
pub const MASK: &str = "***";

/// A shorter secret is masked only as a whole word, or the text around it could not be read.
pub const SHORT: usize = 6;

/// Whether a name, key or header says that its value is a secret.
pub fn is_sensitive(name: &str) -> bool {
    const WORDS: [&str; 7] =
        ["token", "secret", "password", "authorization", "apikey", "api_key", "api-key"];
    let name = name.to_ascii_lowercase();
    WORDS.iter().any(|word| name.contains(word))
}

/// The secrets seen so far.
#[derive(Default, Clone)]
pub struct Secrets(BTreeSet<String>);

impl Secrets {
    /// Hides `secret` from now on.
    pub fn add(&mut self, secret: &str) {
        let secret = secret.trim();
        if !secret.is_empty() && secret != MASK {
            self.0.insert(secret.to_owned());
        }
    }

    /// Hides every string in `value`, and every number too long to be a count.
    pub fn add_json(&mut self, value: Node<'_>) {
        match value.shape() {
            Shape::String(text) => self.add(&text),
            Shape::Number(_) if value.raw().len() >= SHORT => self.add(value.raw()),
            Shape::Array(items) => items.into_iter().for_each(|item| self.add_json(item)),
            Shape::Object(members) => members.into_iter().for_each(|m| self.add_json(m.1)),
            Shape::Null | Shape::Bool(_) | Shape::Number(_) => {}
        }
    }

    /// Hides what `document` holds under a sensitive key, at any depth.
    pub fn find_in(&mut self, document: Node<'_>) {
        if !is_sensitive(document.raw()) {
            return;
        }
        match document.shape() {
            Shape::Array(items) => items.into_iter().for_each(|item| self.find_in(item)),
            Shape::Object(members) => {
                for (key, value) in members {
                    if is_sensitive(&key.text()) {
                        self.add_json(value);
                    } else {
                        self.find_in(value);
                    }
                }
            }
            _ => {}
        }
    }

    /// Takes in the secrets of `other`.
    pub fn extend(&mut self, other: &Secrets) {
        self.0.extend(other.0.iter().cloned());
    }

    /// `text` with every secret masked: raw, JSON-escaped, percent-encoded or in base64.
    pub fn mask(&self, text: &str) -> String {
        self.excerpt(text, usize::MAX)
    }

    /// Like [`Secrets::mask`], but cut after about `limit` bytes, and never inside a secret.
    pub fn excerpt(&self, text: &str, limit: usize) -> String {
        let encoded: Vec<String> = self.0.iter().flat_map(|secret| in_base64(secret)).collect();
        let mut masked = String::new();
        let mut hidden_to = 0;
        let mut previous = ' ';
        for (at, character) in text.char_indices() {
            if masked.len() >= limit && at >= hidden_to {
                return format!("{masked}… ({} bytes in all)", text.len());
            }
            let longest = self.0.iter().chain(&encoded).filter_map(|secret| {
                let rest = strip_secret(&text[at..], secret)?;
                let in_word = previous.is_alphanumeric() || rest.starts_with(char::is_alphanumeric);
                (secret.len() >= SHORT || !in_word).then_some(text.len() - rest.len())
            });
            let end = longest.max();
            if at >= hidden_to {
                match end {
                    Some(_) => masked.push_str(MASK),
                    None => masked.push(character),
                }
            }
            // Secrets may overlap, so the search goes on inside one.
            hidden_to = hidden_to.max(end.unwrap_or(0));
            previous = character;
        }
        masked
    }
}

/// The base64 characters that the secret alone decides, at each of its three alignments.
fn in_base64(secret: &str) -> impl Iterator<Item = String> {
    let forms = (0..3).flat_map(|lead| [(lead, &STANDARD_NO_PAD), (lead, &URL_SAFE_NO_PAD)]);
    forms.filter_map(|(lead, alphabet)| {
        let bytes = [&[0; 2][..lead], secret.as_bytes()].concat();
        let core = alphabet.encode(&bytes)[(lead * 8).div_ceil(6)..bytes.len() * 8 / 6].to_owned();
        (core.len() >= SHORT).then_some(core)
    })
}

/// What follows `secret`, if `text` starts with it. Encoders differ in what they escape, so each
/// character may be escaped or not.
fn strip_secret<'t>(text: &'t str, secret: &str) -> Option<&'t str> {
    let raw = text.strip_prefix(secret);
    raw.or_else(|| secret.chars().try_fold(text, strip_character))
}

fn strip_character(text: &str, wanted: char) -> Option<&str> {
    let escaped = match text.as_bytes().first()? {
        b'%' => wanted.encode_utf8(&mut [0; 4]).bytes().try_fold(text, |text, byte| {
            let twice = text.strip_prefix("%25").and_then(|rest| strip_hex(rest, byte.into(), 2));
            twice.or_else(|| strip_hex(text.strip_prefix('%')?, byte.into(), 2))
        }),
        b'\\' => strip_json_escape(text, wanted),
        b'+' if wanted == ' ' => Some(&text[1..]),
        _ => None,
    };
    escaped.or_else(|| text.strip_prefix(wanted))
}

fn strip_json_escape(text: &str, wanted: char) -> Option<&str> {
    // JSON quoted inside JSON doubles the backslashes each time.
    fn after_backslashes(text: &str) -> Option<&str> {
        let count = text.bytes().take(8).take_while(|&byte| byte == b'\\').count();
        (count > 0).then(|| &text[count..])
    }
    let letter = match wanted {
        '\\' => return text.strip_prefix("\\\\\\\\").or_else(|| text.strip_prefix("\\\\")),
        '\n' => 'n',
        '\r' => 'r',
        '\t' => 't',
        other => other,
    };
    let by_number = wanted.encode_utf16(&mut [0; 2]).iter().try_fold(text, |text, &unit| {
        strip_hex(after_backslashes(text)?.strip_prefix('u')?, unit, 4)
    });
    by_number.or_else(|| after_backslashes(text)?.strip_prefix(letter))
}

fn strip_hex(text: &str, value: u16, digits: usize) -> Option<&str> {
    let (hex, rest) = text.split_at_checked(digits)?;
    (u16::from_str_radix(hex, 16) == Ok(value)).then_some(rest)
}
