//! Replaces known secrets in a text, however they are encoded there.

use std::collections::{BTreeSet, HashSet};
use std::ops::{Bound, Range};

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};

use crate::escapes::readings;

/// What stands in a secret's place.
pub const MASK: &str = "***";

/// A shorter secret is masked only as a whole word, or the text around it could not be read.
pub const SHORT: usize = 6;

/// A server may quote only the start of a secret, and end it with one of these.
const ELLIPSES: [&str; 3] = ["...", "…", "**"];

/// Such a start is masked if it has this many bytes.
const SHORTEST_CUT: usize = 8;

/// No escape of one character is longer.
const LONGEST_ESCAPE: usize = 64;

/// Secrets may overlap, so the search goes on inside one. To keep that linear, it goes on only near
/// the end of a secret that is longer than this.
const LONG: usize = 4096;
const NEAR_THE_END: usize = 256;

/// The start of a longer text, or all of it.
#[derive(Clone, Copy)]
pub struct Fragment<'t> {
    /// What there is of the text.
    pub text: &'t str,
    /// Whether more came after it.
    pub is_cut: bool,
    /// The size of the whole.
    pub bytes_in_all: usize,
}

/// The fragment with `secrets` masked, cut after about `limit` bytes.
pub(super) fn excerpt(secrets: &BTreeSet<String>, fragment: Fragment<'_>, limit: usize) -> String {
    let text = fragment.text;
    // The cut may have split a secret, and even one of its escapes.
    let edge = if fragment.is_cut { text.len().saturating_sub(LONGEST_ESCAPE) } else { usize::MAX };
    let may_start = first_bytes(secrets);
    let mut masked = String::new();
    let (mut at, mut hidden_to) = (0, 0);
    while let Some(character) = text[at..].chars().next() {
        if at >= edge || masked.len() >= limit && at >= hidden_to {
            break;
        }
        let is_candidate = may_start[usize::from(text.as_bytes()[at])];
        let end = if is_candidate { longest_secret(secrets, text, at, edge) } else { None };
        if at >= hidden_to {
            match end {
                Some(_) => masked.push_str(MASK),
                None => masked.push(character),
            }
        }
        hidden_to = hidden_to.max(end.unwrap_or(0));
        at += character.len_utf8();
        if hidden_to > at + LONG {
            at = hidden_to - NEAR_THE_END;
            while !text.is_char_boundary(at) {
                at -= 1;
            }
        }
    }
    if at < text.len() || fragment.is_cut {
        masked += &format!("… ({} bytes in all)", fragment.bytes_in_all);
    }
    masked
}

/// Where `text` has secrets, in order. Of two that overlap, only the first counts.
pub(super) fn places(secrets: &BTreeSet<String>, text: &str) -> Vec<Range<usize>> {
    let may_start = first_bytes(secrets);
    let mut places: Vec<Range<usize>> = Vec::new();
    for (at, _) in text.char_indices() {
        if may_start[usize::from(text.as_bytes()[at])]
            && places.last().is_none_or(|last| last.end <= at)
        {
            places.extend(longest_secret(secrets, text, at, usize::MAX).map(|end| at..end));
        }
    }
    places
}

/// The bytes with which a secret can start, escaped or not. Most of a text has none of them.
fn first_bytes(secrets: &BTreeSet<String>) -> [bool; 256] {
    const FEW: usize = 64;
    let mut may_start = [secrets.len() > FEW; 256];
    let escapes = b"%+&\\".iter().copied();
    for byte in secrets.iter().take(FEW).filter_map(|secret| secret.bytes().next()).chain(escapes) {
        may_start[usize::from(byte)] = true;
    }
    may_start
}

/// The base64 characters that the secret alone decides, at each of its three alignments.
pub(super) fn in_base64(secret: &str) -> impl Iterator<Item = String> {
    let forms = (0..3).flat_map(|lead| [(lead, &STANDARD_NO_PAD), (lead, &URL_SAFE_NO_PAD)]);
    forms.filter_map(|(lead, alphabet)| {
        let bytes = [&[0; 2][..lead], secret.as_bytes()].concat();
        let core = alphabet.encode(&bytes)[(lead * 8).div_ceil(6)..bytes.len() * 8 / 6].to_owned();
        (core.len() >= SHORT).then_some(core)
    })
}

/// Where the longest secret ends that starts at `start`. Encoders differ in what they escape, so
/// every reading of the text is followed for as long as some secret begins with it.
/// The start of a secret counts as one if it reaches `edge`.
fn longest_secret(
    secrets: &BTreeSet<String>,
    text: &str,
    start: usize,
    edge: usize,
) -> Option<usize> {
    let after_word = text[..start].ends_with(char::is_alphanumeric);
    let (mut longest, mut read) = (None, String::new());
    let mut tried = HashSet::new();
    // Each reading comes with how much was read before it, and the first secret that starts so.
    let mut open: Vec<_> = readings(&text[start..]).map(|reading| (0, "", reading)).collect();
    while let Some((length, mut next, (character, rest))) = open.pop() {
        read.truncate(length);
        read.push(character);
        if !next[length..].starts_with(character) {
            let from = (Bound::Included(read.as_str()), Bound::Unbounded);
            match secrets.range::<str, _>(from).next() {
                Some(secret) if secret.starts_with(&read) => next = secret,
                _ => continue,
            }
        }
        let end = text.len() - rest.len();
        let in_word = after_word || rest.starts_with(char::is_alphanumeric);
        let is_whole = next.len() == read.len() && (read.len() >= SHORT || !in_word);
        let is_cut = read.len() >= SHORTEST_CUT && ELLIPSES.iter().any(|end| rest.starts_with(end));
        if is_whole || is_cut || end >= edge {
            longest = longest.max(Some(end));
        }
        // A run of backslashes can be read in many ways that end alike. Follow each end once.
        if character != '\\' || tried.insert((next.as_ptr(), read.len(), rest.len())) {
            open.extend(readings(rest).map(|reading| (read.len(), next, reading)));
        }
    }
    longest
}
