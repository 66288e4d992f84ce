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
/// character may be escaped or not, and every reading is followed.
fn strip_secret<'t>(text: &'t str, secret: &str) -> Option<&'t str> {
    if !text.starts_with(['%', '\\']) && text.as_bytes().first() != secret.as_bytes().first() {
        return None;
    }
    let mut rests = vec![text];
    for wanted in secret.chars() {
        rests = rests.iter().flat_map(|rest| after_character(rest, wanted)).collect();
        rests.sort_by_key(|rest| rest.len());
        rests.dedup_by_key(|rest| rest.len());
        rests.first()?;
    }
    rests.first().copied()
}

/// What follows `wanted`, for each way in which `text` may start with it.
fn after_character(text: &str, wanted: char) -> impl Iterator<Item = &str> {
    let percent = |mark: &str| {
        let bytes = wanted.to_string().into_bytes();
        bytes
            .iter()
            .try_fold(text, |text, &byte| strip_hex(text.strip_prefix(mark)?, byte.into(), 2))
    };
    let letter = match wanted {
        '\n' => 'n',
        '\r' => 'r',
        '\t' => 't',
        other => other,
    };
    // JSON quoted inside JSON doubles the backslashes each time.
    let backslashes = text.bytes().take(7).take_while(|&byte| byte == b'\\').count();
    let in_json = (1..=backslashes).flat_map(move |count| {
        let by_number = wanted.encode_utf16(&mut [0; 2]).iter().try_fold(text, |rest, &unit| {
            strip_hex(rest.strip_prefix(&text[..count])?.strip_prefix('u')?, unit, 4)
        });
        [by_number, text[count..].strip_prefix(letter)]
    });
    let encoded = if text.starts_with('%') { [percent("%"), percent("%25")] } else { [None, None] };
    let plain = [text.strip_prefix(wanted), text.strip_prefix('+').filter(|_| wanted == ' ')];
    plain.into_iter().chain(encoded).chain(in_json).flatten()
}

fn strip_hex(text: &str, value: u16, digits: usize) -> Option<&str> {
    let (hex, rest) = text.split_at_checked(digits)?;
    (u16::from_str_radix(hex, 16) == Ok(value)).then_some(rest)
}
