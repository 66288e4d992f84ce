//! Accounts for every word and block of a step: as a check, as a note, or as a fault.

use std::cmp::Reverse;
use std::ops::Range;

use runbook_core::diagnostic::{Span, Spanned};

use super::phrases::{Cursor, Phrase};
use super::prose::{Prose, is_caption};
use super::reading::{Builder, Place, Reading};
use super::{Code, Covered, Fault, Quote};
use crate::Surface;
use crate::syntax::{Block, Part};
use crate::text::{Text, strip_any_case};

/// Matching quotes against a paragraph takes more than linear time.
const MAX_PARAGRAPH_BYTES: usize = 4000;

#[derive(Clone, Copy)]
enum Purpose {
    Function(usize),
    Note(usize),
}

/// Reads text against the quotes of one module, and keeps track of which were found.
pub(super) struct Reader<'c> {
    code: &'c Code,
    surface: Surface,
    quotes: Vec<(&'c Quote, Purpose, bool)>,
}

enum Claim<'t> {
    Covered(usize, Vec<&'t str>),
    Phrase(Phrase<'t>),
}

impl<'c> Reader<'c> {
    pub(super) fn new(code: &'c Code, surface: Surface) -> Self {
        let covers =
            code.covers.iter().enumerate().map(|(n, c)| (&c.quote, Purpose::Function(n), false));
        let notes =
            code.notes.iter().enumerate().map(|(n, quote)| (quote, Purpose::Note(n), false));
        let mut quotes: Vec<_> = covers.chain(notes).collect();
        quotes.sort_by_key(|(quote, ..)| Reverse(quote.weight()));
        Self { code, surface, quotes }
    }

    /// For a step written by hand, in which no `#[covers]` function is called.
    pub(super) fn with_notes_only(&self) -> Self {
        let notes = self.quotes.iter().filter(|quote| matches!(quote.1, Purpose::Note(_)));
        Self { code: self.code, surface: self.surface, quotes: notes.copied().collect() }
    }

    /// The places of the functions, and of the notes, whose text was never found.
    pub(super) fn unmatched(&self) -> (Vec<usize>, Vec<usize>) {
        let (mut functions, mut notes) = (Vec::new(), Vec::new());
        for (_, purpose, _) in self.quotes.iter().filter(|(.., found)| !found) {
            match *purpose {
                Purpose::Function(index) => functions.push(index),
                Purpose::Note(index) => notes.push(index),
            }
        }
        (functions, notes)
    }

    pub(super) fn read(&mut self, parts: &[Part], place: Place) -> Reading {
        let mut builder = Builder::new(place, self.surface);
        let mut parts = parts.iter().peekable();
        let mut first = true;
        while let Some(part) = parts.next() {
            match part {
                Part::Block(block) => builder.block(block),
                Part::Prose(text) => {
                    let next = parts.peek().and_then(|part| match part {
                        Part::Block(block) => Some(block),
                        Part::Prose(_) => None,
                    });
                    let mut block = next;
                    self.paragraph(text, first, &mut block, &mut builder);
                    parts.next_if(|_| next.is_some() && block.is_none());
                    first &= text.as_str().is_empty();
                }
            }
        }
        builder.close_read_back();
        builder.reading
    }

    /// `block` is the one that follows. It is taken out if a claim of the paragraph uses it.
    fn paragraph(
        &mut self,
        text: &Text,
        first: bool,
        block: &mut Option<&Block>,
        builder: &mut Builder,
    ) {
        if text.as_str().len() > MAX_PARAGRAPH_BYTES {
            let message =
                format!("this paragraph is longer than the limit of {MAX_PARAGRAPH_BYTES} bytes");
            return builder.fault(text.span_at(0..0), message, "split it with empty lines");
        }
        let mut prose = Prose::new(text.as_str());
        let mut mentioned = prose.text.to_owned();
        let mut claims = self.quoted(&mut prose, &mut mentioned);
        let length = |rest: &str| prose.text.len() - rest.len();

        let mut cursor = Cursor::new(text, prose.text);
        if let Some(status) = cursor
            .status()
            .filter(|_| first && builder.place != Place::Before && self.surface == Surface::Api)
        {
            let range = 0..length(cursor.rest);
            builder.reading.response.checks.status =
                Some(Spanned::new(status, text.span_at(range.clone())));
            prose.take(range);
        } else if let Some(rest) = strip_any_case(prose.text, "Given:") {
            prose.take(0..length(rest));
        }
        claims.extend(phrases(text, &mut prose, self.surface, builder.place, *block));
        claims.sort_by_key(|(range, _)| range.start);

        let caption = prose.last_sentence()..prose.text.len();
        if self.surface == Surface::Api
            && builder.place == Place::RoleLine
            && block.is_some()
            && is_caption(&prose.text[caption.clone()])
        {
            let left = prose.leftovers().into_iter().map(|left| Span::of(left, prose.text).range());
            left.filter(|left| left.start >= caption.start)
                .for_each(|left| blank(&mut mentioned, left));
            prose.take(caption);
        }
        let left = prose.leftovers().into_iter();
        builder
            .reading
            .faults
            .extend(left.map(|claim| Fault::unchecked(claim, text.span_of(claim), builder.place)));
        if self.surface == Surface::Api
            && let Some(check) =
                check_within(text, prose.text.len()).filter(|_| builder.place != Place::Before)
        {
            let help = "a note runs to the end of its paragraph; put an empty line or another `Note:` before this";
            builder.fault(
                text.span_of(check),
                "this check stands inside a note, where it would not run",
                help,
            );
        }
        builder.mention(&mentioned);

        let last = claims.len().saturating_sub(1);
        for (index, (range, claim)) in claims.into_iter().enumerate() {
            let span = text.span_at(range);
            match claim {
                Claim::Phrase(phrase) => builder.phrase(phrase, text, span, block),
                Claim::Covered(function, values) => {
                    let takes_block = self.code.covers[function].takes_block;
                    let block = block.take_if(|_| takes_block && index == last);
                    if takes_block && block.is_none() {
                        let help = "put one right after it, or remove the parameter `block`";
                        builder.fault(span, "the function for this claim takes a code block", help);
                    }
                    builder.covered(
                        Covered { function, values: Vec::new(), block: None, span },
                        &values,
                        block,
                    );
                }
            }
        }
    }

    /// Takes what the module quotes. The notes among that are blanked in `mentioned`.
    fn quoted<'t>(
        &mut self,
        prose: &mut Prose<'t>,
        mentioned: &mut String,
    ) -> Vec<(Range<usize>, Claim<'t>)> {
        let mut claims = Vec::new();
        for (quote, purpose, found) in &mut self.quotes {
            let mut from = 0;
            while let Some(matched) = quote.find(prose, from) {
                (from, *found) = (matched.range.end, true);
                prose.take(matched.range.clone());
                match *purpose {
                    Purpose::Function(index) => {
                        claims.push((matched.range, Claim::Covered(index, matched.values)))
                    }
                    Purpose::Note(_) => blank(mentioned, matched.range),
                }
            }
        }
        claims
    }
}

fn blank(text: &mut String, range: Range<usize>) {
    text.replace_range(range.clone(), &" ".repeat(range.len()));
}

/// A sentence that is wholly a built-in check, after the first that starts at the byte `from`.
fn check_within(text: &Text, from: usize) -> Option<&str> {
    let rest = &text.as_str()[from..];
    rest.match_indices(". ").find_map(|(at, mark)| {
        let sentence = &rest[at + mark.len()..];
        let mut cursor = Cursor::new(text, sentence);
        let is_check = matches!(cursor.phrase(Surface::Api)?, Phrase::Rule(_))
            && (cursor.rest.is_empty() || cursor.rest.starts_with('.'));
        is_check.then(|| &sentence[..sentence.len() - cursor.rest.len()])
    })
}

/// Takes the built-in phrases that make sense at this place.
fn phrases<'t>(
    text: &'t Text,
    prose: &mut Prose<'t>,
    surface: Surface,
    place: Place,
    block: Option<&Block>,
) -> Vec<(Range<usize>, Claim<'t>)> {
    let mut claims = Vec::new();
    let mut from = 0;
    loop {
        let found = prose.starts_from(from).find_map(|start| {
            let mut cursor = Cursor::new(text, &prose.text[start..]);
            let phrase = cursor.phrase(surface).filter(|phrase| match phrase {
                Phrase::Repeat(_) | Phrase::Action(_) | Phrase::Sight(_) => true,
                _ if place == Place::Before => false,
                Phrase::With { .. } => block.is_some_and(|block| block.language == "json"),
                Phrase::BodyIsBlock => block.is_some(),
                _ => true,
            })?;
            let range = start..prose.text.len() - cursor.rest.len();
            prose.is_free(range.clone()).then_some((range, phrase))
        });
        let Some((range, phrase)) = found else { return claims };
        from = range.end;
        prose.take(range.clone());
        claims.push((range, Claim::Phrase(phrase)));
    }
}
