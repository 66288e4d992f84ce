//! A paragraph of claims, and which of its bytes are accounted for.

use std::ops::Range;

use crate::phrases::delimited_value;
use crate::text::has_note_label;

pub(super) struct Prose<'t> {
    /// The paragraph up to its `Note:`.
    pub(super) text: &'t str,
    /// Each code span, quotation and `<name>`, with its marks, in order.
    delimited: Vec<Range<usize>>,
    taken: Vec<bool>,
}

impl<'t> Prose<'t> {
    pub(super) fn new(text: &'t str) -> Self {
        let mut delimited = Vec::new();
        let mut at = 0;
        while let Some(first) = text[at..].chars().next() {
            let rest = &text[at..];
            if starts_note(&text[..at], rest) {
                break;
            }
            match delimited_value(rest) {
                Some((_, length)) => {
                    delimited.push(at..at + length);
                    at += length;
                }
                None => at += first.len_utf8(),
            }
        }
        Self { text: &text[..at], delimited, taken: vec![false; at] }
    }

    pub(super) fn take(&mut self, range: Range<usize>) {
        self.taken[range].fill(true);
    }

    pub(super) fn is_free(&self, range: Range<usize>) -> bool {
        !self.taken[range].contains(&true)
    }

    /// The delimited stretch that holds the byte `at`.
    pub(super) fn delimited_at(&self, at: usize) -> Option<Range<usize>> {
        let next = self.delimited.get(self.delimited.partition_point(|range| range.end <= at))?;
        next.contains(&at).then(|| next.clone())
    }

    /// Whether a match may start or end before the byte `at`: outside words and delimited text.
    pub(super) fn is_boundary(&self, at: usize) -> bool {
        // Scripts from U+2E80 on put no spaces between their words.
        let joins = |c: char| c.is_alphanumeric() && c < '\u{2e80}';
        self.text.is_char_boundary(at)
            && !(self.text[..at].ends_with(joins) && self.text[at..].starts_with(joins))
            && self.delimited_at(at).is_none_or(|range| range.start == at)
    }

    /// The places where a match could start.
    pub(super) fn starts_from(&self, from: usize) -> impl Iterator<Item = usize> {
        let bytes = self.text.as_bytes();
        (from..bytes.len())
            .filter(move |&at| !self.taken[at] && bytes[at] != b' ' && self.is_boundary(at))
    }

    /// Whether the character at `at` is one of `marks`, and ends what stands before it.
    fn punctuates(&self, at: usize, marks: &str, wide_marks: &str) -> bool {
        let mut characters = self.text.get(at..).unwrap_or_default().chars();
        let found = characters.next().is_some_and(|mark| {
            wide_marks.contains(mark)
                || marks.contains(mark) && characters.next().is_none_or(|c| c == ' ')
        });
        found && self.delimited_at(at).is_none()
    }

    pub(super) fn ends_sentence(&self, at: usize) -> bool {
        self.punctuates(at, ".!?", "。！？")
    }

    pub(super) fn ends_clause(&self, at: usize) -> bool {
        let rest = self.text.get(at..).unwrap_or_default();
        self.punctuates(at, ".!?,;:", "。！？，、；：()")
            || [" and ", " then ", " ("].iter().any(|joint| rest.starts_with(joint))
    }

    /// What nothing took, a sentence at a time, less what says nothing.
    pub(super) fn leftovers(&self) -> Vec<&'t str> {
        let mut stretches = Vec::new();
        let mut start = 0;
        for (at, character) in self.text.char_indices() {
            let end = at + character.len_utf8();
            if self.taken[at] || self.ends_sentence(at) {
                stretches.push(&self.text[start..if self.taken[at] { at } else { end }]);
                start = end;
            }
        }
        stretches.push(&self.text[start..]);
        stretches
            .into_iter()
            .map(without_lead_in)
            .filter(|stretch| says_something(stretch))
            .collect()
    }
}

/// `Note:` counts only where a sentence may start, so that "the credit note: …" stays a claim.
fn starts_note(before: &str, rest: &str) -> bool {
    let after_word = before.trim_end().ends_with(|c: char| c.is_alphabetic() || c == '-')
        || before.ends_with(char::is_numeric);
    has_note_label(rest) && !after_word
}

fn is_punctuation(character: char) -> bool {
    character.is_whitespace() || ".,;:!()-–—*_|。，、；：（）".contains(character)
}

fn is_joint(word: &str) -> bool {
    word.eq_ignore_ascii_case("and") || word.eq_ignore_ascii_case("then")
}

pub(super) fn says_something(text: &str) -> bool {
    text.split(is_punctuation).any(|word| !word.is_empty() && !is_joint(word))
}

fn without_lead_in(mut text: &str) -> &str {
    loop {
        text = text.trim_start_matches(|c| c != '(' && c != '-' && is_punctuation(c)).trim_end();
        match text.split_once(' ') {
            Some((first, rest)) if is_joint(first) || first == "-" => text = rest,
            _ => return text,
        }
    }
}
