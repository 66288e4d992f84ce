//! Keeps secrets out of what is printed and written.

pub(crate) mod names;

use std::collections::{BTreeSet, HashSet};
use std::ops::Bound;
use std::sync::{Mutex, MutexGuard};

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
pub use names::{is_sensitive, names_a_secret};

use crate::escapes::readings;
use crate::json::{Node, Shape};
use crate::lock;

/// What stands in a secret's place.
pub const MASK: &str = "***";

/// A shorter secret is masked only as a whole word, or the text around it could not be read.
pub const SHORT: usize = 6;

/// The secrets seen so far, each also in base64. Threads may share it.
#[derive(Default)]
pub struct Secrets(Mutex<BTreeSet<String>>);

impl Secrets {
    fn all(&self) -> MutexGuard<'_, BTreeSet<String>> {
        lock(&self.0)
    }

    /// Hides `secret` from now on.
    pub fn add(&self, secret: &str) {
        let (secret, mut all) = (secret.trim(), self.all());
        // `"token": "<string>"` only stands for one.
        let is_name = secret.starts_with('<')
            && secret.ends_with('>')
            && secret[1..].chars().all(|c| c.is_alphanumeric() || " _->".contains(c));
        if !secret.is_empty() && secret != MASK && !is_name && !all.contains(secret) {
            all.extend(in_base64(secret).chain([secret.to_owned()]));
        }
    }

    /// Hides every string in `value`, and every number as long as a PIN.
    pub fn add_json(&self, value: Node<'_>) {
        match value.shape() {
            Shape::String(text) => self.add(&text),
            Shape::Number(_) if value.raw().len() >= 4 => self.add(value.raw()),
            Shape::Array(items) => items.into_iter().for_each(|item| self.add_json(item)),
            Shape::Object(members) => members.into_iter().for_each(|m| self.add_json(m.1)),
            Shape::Null | Shape::Bool(_) | Shape::Number(_) => {}
        }
    }

    /// Hides what `document` holds under a sensitive key: at any depth, and in JSON inside strings.
    pub fn find_in(&self, document: Node<'_>) {
        if !is_sensitive(document.raw()) {
            return;
        }
        match document.shape() {
            Shape::Array(items) => items.into_iter().for_each(|item| self.find_in(item)),
            Shape::String(text) => {
                Node::parse(&text).into_iter().for_each(|inner| self.find_in(inner))
            }
            Shape::Object(members) => {
                for (key, value) in members {
                    let is_count = key.text().to_ascii_lowercase().ends_with("tokens")
                        && matches!(value.shape(), Shape::Number(_));
                    if is_sensitive(&key.text()) && !is_count {
                        self.add_json(value);
                    } else {
                        self.find_in(value);
                    }
                }
            }
            _ => {}
        }
    }

    /// `text` with every secret masked: raw, escaped for JSON, a URL or XML, or in base64.
    pub fn mask(&self, text: &str) -> String {
        self.excerpt(text, usize::MAX)
    }

    /// Like [`Secrets::mask`], but cut after about `limit` bytes, and never inside a secret.
    pub fn excerpt(&self, text: &str, limit: usize) -> String {
        let all = self.all();
        let mut masked = String::new();
        let (mut hidden_to, firsts) = (0, first_bytes(&all));
        for (at, character) in text.char_indices() {
            if masked.len() >= limit && at >= hidden_to {
                return format!("{masked}… ({} bytes in all)", text.len());
            }
            let may_start = firsts[usize::from(text.as_bytes()[at])];
            let end = if may_start { longest_secret(&all, text, at) } else { None };
            if at >= hidden_to {
                match end {
                    Some(_) => masked.push_str(MASK),
                    None => masked.push(character),
                }
            }
            // Secrets may overlap, so the search goes on inside one.
            hidden_to = hidden_to.max(end.unwrap_or(0));
        }
        masked
    }
}

/// The bytes with which a secret can start, escaped or not. Most of a text has none of them.
fn first_bytes(all: &BTreeSet<String>) -> [bool; 256] {
    const FEW: usize = 64;
    let mut firsts = [all.len() > FEW; 256];
    let escapes = b"%+&\\".iter().copied();
    for byte in all.iter().take(FEW).filter_map(|secret| secret.bytes().next()).chain(escapes) {
        firsts[usize::from(byte)] = true;
    }
    firsts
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

/// Where the longest secret ends that starts at `start`. Encoders differ in what they escape, so
/// every reading of the text is followed for as long as some secret begins with it.
fn longest_secret(all: &BTreeSet<String>, text: &str, start: usize) -> Option<usize> {
    let after_word = text[..start].ends_with(char::is_alphanumeric);
    let (mut longest, mut read) = (None, String::new());
    let mut tried = HashSet::new();
    let mut open: Vec<_> = readings(&text[start..]).map(|reading| (0, reading)).collect();
    while let Some((length, (character, rest))) = open.pop() {
        read.truncate(length);
        read.push(character);
        let next = all.range::<str, _>((Bound::Included(read.as_str()), Bound::Unbounded)).next();
        let Some(next) = next.filter(|next| next.starts_with(&read)) else { continue };
        let in_word = after_word || rest.starts_with(char::is_alphanumeric);
        if next.len() == read.len() && (read.len() >= SHORT || !in_word) {
            longest = longest.max(Some(text.len() - rest.len()));
        }
        // A run of backslashes has many readings that come to the same.
        if character != '\\' || tried.insert((next.as_ptr(), read.len(), rest.len())) {
            open.extend(readings(rest).map(|reading| (read.len(), reading)));
        }
    }
    longest
}
