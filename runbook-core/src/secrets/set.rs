//! The secrets that a run has seen.

use std::collections::BTreeSet;
use std::sync::Mutex;

use super::masking::Fragment;
use super::{in_json, masking, named, variables};
use crate::json::{Node, Shape};
use crate::lock;

/// The secrets seen so far, each also in base64. Threads may share it.
#[derive(Default)]
pub struct Secrets(Mutex<BTreeSet<String>>);

impl Secrets {
    /// Hides `secret` from now on.
    pub fn add(&self, secret: &str) {
        let secret = secret.trim();
        let mut known = lock(&self.0);
        if !named::is_placeholder(secret) && !known.contains(secret) {
            known.extend(masking::in_base64(secret));
            known.insert(secret.to_owned());
        }
    }

    /// Hides every string in `value`, and every number as long as a PIN.
    pub fn add_json(&self, value: Node<'_>) {
        match value.shape() {
            Shape::String(text) => self.add(&text),
            Shape::Number(_) if value.raw().len() >= named::PIN_DIGITS => self.add(value.raw()),
            Shape::Array(items) => {
                for item in items {
                    self.add_json(item);
                }
            }
            Shape::Object(members) => {
                for (_, member) in members {
                    self.add_json(member);
                }
            }
            Shape::Null | Shape::Bool(_) | Shape::Number(_) => {}
        }
    }

    /// Hides the secrets of a JSON value: at any depth, and in the text or JSON of its strings.
    pub fn find_in_json(&self, document: Node<'_>) {
        in_json::search(document, &mut |_, secret| self.add(secret));
    }

    /// Hides the secrets of any text: JSON, whole or not, a form, a query, markup, multipart or prose.
    pub fn find_in_text(&self, text: &str) {
        in_json::search_json_or_text(text, &mut |secret| self.add(secret));
    }

    /// Hides the secrets of an HTTP header, such as its cookies or its credentials.
    pub fn find_in_header(&self, name: &str, value: &str) {
        named::search_header(name, value, &mut |secret| self.add(secret));
        self.find_in_text(value);
    }

    /// Hides the secrets of a value that the user has set: in a dotenv file, the environment, the
    /// config or an argument. A long value that does not read as words is one under any name.
    pub fn find_in_variable(&self, name: &str, value: &str) {
        variables::search(name, value, &mut |secret| self.add(secret));
        variables::search_opaque(name, value, &mut |secret| self.add(secret));
    }

    /// `text` with every secret masked: raw, escaped for JSON, a URL or XML, or in base64.
    pub fn mask(&self, text: &str) -> String {
        self.excerpt(text, usize::MAX)
    }

    /// Like [`Secrets::mask`], but cut after about `limit` bytes, and never inside a secret.
    pub fn excerpt(&self, text: &str, limit: usize) -> String {
        self.excerpt_of(Fragment { text, is_cut: false, bytes_in_all: text.len() }, limit)
    }

    /// Like [`Secrets::excerpt`], for a text of which only the start may have been kept.
    pub fn excerpt_of(&self, fragment: Fragment<'_>, limit: usize) -> String {
        masking::excerpt(&lock(&self.0), fragment, limit)
    }

    /// Those of the `pieces` of one text that hold a secret, or a part of one that spans several.
    pub fn pieces_with_secrets<'t>(&self, pieces: &'t [String]) -> Vec<&'t str> {
        let in_whole = masking::places(&lock(&self.0), &pieces.concat());
        let (mut found, mut start) = (Vec::new(), 0);
        for piece in pieces {
            let end = start + piece.len();
            let next = in_whole.get(in_whole.partition_point(|place| place.end <= start));
            // A short secret must be a whole word, which it may be only in its own piece.
            if next.is_some_and(|place| place.start < end) || self.mask(piece) != *piece {
                found.push(piece.as_str());
            }
            start = end;
        }
        found
    }

    /// [`Secrets::find_in_text`] and then [`Secrets::mask`], for a new text such as an error's.
    pub fn find_and_mask(&self, text: &str) -> String {
        self.find_in_text(text);
        self.mask(text)
    }
}
