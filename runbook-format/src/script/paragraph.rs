//! Accounts for every word and block of a step: as a phrase, a function's claim, a note or a fault.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use runbook_core::diagnostic::{Diagnostic, Span, Spanned};

use super::claims::{Covered, CoveredBlock, Remarks};
use super::code::{BlockAs, QuoteFinder, QuotedBy};
use super::fault::{Fault, Zone};
use super::prose::Prose;
use super::unread::find_check;
use crate::Surface;
use crate::foreign_syntax::{refuse_double_braces, refuse_in_path};
use crate::pattern::Pattern;
use crate::phrases::api::Checks;
use crate::phrases::{Cursor, Statuses, flow};
use crate::ruled_out::{RuledOut, braced_names, refuse_in_key, refuse_near_json};
use crate::syntax::{Block, Part};
use crate::template::Template;
use crate::text::{Text, strip_any_case};

/// Matching quotes against a paragraph takes more than linear time.
pub(super) const MAX_PARAGRAPH_BYTES: usize = 4000;

/// Gathers what one [`Zone`] of a step says. It decides which phrases make sense there.
pub(super) trait Collector {
    type Phrase;
    const SURFACE: Surface;

    fn zone(&self) -> Zone;

    /// The upstreams of which the zone may speak.
    fn upstreams(&self) -> &[String] {
        &[]
    }

    fn remarks(&mut self) -> &mut Remarks;

    /// Where the status goes, if the zone may start with one.
    fn status(&mut self) -> Option<&mut Option<Spanned<Statuses>>> {
        None
    }

    /// Where the place of a `?` goes, if the zone may leave its status open.
    fn open_status(&mut self) -> Option<&mut Option<Span>> {
        None
    }

    /// The status at the cursor.
    fn read_status(&mut self, cursor: &mut Cursor<'_>) -> Option<Statuses> {
        Statuses::read(cursor)
    }

    /// The phrase at the cursor. `next_block` follows the paragraph.
    fn read_phrase(
        &self,
        cursor: &mut Cursor<'_>,
        next_block: Option<&Block>,
    ) -> Option<Self::Phrase>;

    /// Takes `next_block` out if the phrase uses it up.
    fn add_phrase(&mut self, phrase: Self::Phrase, span: Span, next_block: &mut Option<&Block>);

    fn add_covered(&mut self, covered: Covered);

    /// A block that no phrase or function has taken.
    fn add_block(&mut self, block: &Block);
}

enum Claim<'t, P> {
    Phrase(P),
    Covered {
        function: usize,
        block_as: Option<BlockAs>,
        values: Vec<&'t str>,
        within: Option<Duration>,
    },
}

/// Hands each claim and block of `parts` to the collector, in order.
pub(super) fn read<C: Collector>(parts: &[Part], quotes: &mut QuoteFinder<'_>, collector: &mut C) {
    let mut parts = parts.iter().peekable();
    let mut is_first = true;
    for part in parts.clone() {
        if let Part::Block(Block { caption: Some(span), .. }) = part {
            let help = "only the language may follow the opening backticks; put a claim on a line of \
                 its own";
            collector.remarks().fault(*span, "nothing checks these words", help);
        }
    }
    while let Some(part) = parts.next() {
        let text = match part {
            Part::Prose(text) => text,
            Part::Block(block) => {
                collector.add_block(block);
                continue;
            }
        };
        let mut next_block = None;
        if let Some(Part::Block(block)) = parts.next_if(|part| matches!(part, Part::Block(_))) {
            next_block = Some(block);
        }
        paragraph(text, is_first, &mut next_block, quotes, collector);
        if let Some(block) = next_block {
            collector.add_block(block);
        }
        is_first &= text.as_str().is_empty();
    }
}

fn paragraph<C: Collector>(
    text: &Text,
    is_first: bool,
    next_block: &mut Option<&Block>,
    quotes: &mut QuoteFinder<'_>,
    collector: &mut C,
) {
    if text.as_str().len() > MAX_PARAGRAPH_BYTES {
        let message =
            format!("this paragraph is longer than the limit of {MAX_PARAGRAPH_BYTES} bytes");
        return collector.remarks().fault(text.span_at(0..0), message, "split it with empty lines");
    }
    let mut prose = Prose::new(text.as_str());
    // A name in a note is read by nothing, so it does not count as mentioned.
    let mut without_notes = prose.text.to_owned();
    let mut claims = Vec::new();
    for quoted in quotes.take_from(&mut prose) {
        match quoted.by {
            QuotedBy::Function { index, block: block_as } => {
                let within = take_within(&mut prose, quoted.range.start, collector.zone());
                let claim =
                    Claim::Covered { function: index, block_as, values: quoted.values, within };
                claims.push((quoted.range, claim));
            }
            QuotedBy::Note { .. } => blank(&mut without_notes, quoted.range),
        }
    }
    take_opening(text, &mut prose, is_first, collector);
    for (range, phrase) in take_phrases(text, &mut prose, *next_block, collector) {
        if C::SURFACE == Surface::Api {
            let written = &prose.text[range.clone()];
            collector.remarks().fault_if(refuse_double_braces(written, |part| text.span_of(part)));
        }
        claims.push((range, Claim::Phrase(phrase)));
    }
    claims.sort_by_key(|(range, _)| range.start);

    let note = prose.text.len()..text.as_str().len();
    let buried = refuse_in_note(text, note, C::SURFACE, collector.upstreams());
    let (zone, remarks) = (collector.zone(), collector.remarks());
    for leftover in prose.leftovers() {
        let span = text.span_of(leftover);
        let is_caption = next_block.is_some() && zone != Zone::Before && leftover.ends_with(':');
        remarks.faults.push(if is_caption {
            Fault::caption(leftover, span, zone)
        } else {
            Fault::unchecked(leftover, span, zone, C::SURFACE)
        });
    }
    remarks.fault_if(buried);
    remarks.mention(&without_notes);
    add_claims(text, claims, next_block, collector);
}

/// Refuses anything in the `note` of a paragraph that reads as if it ran.
pub(super) fn refuse_in_note(
    text: &Text,
    note: Range<usize>,
    surface: Surface,
    upstreams: &[String],
) -> Result<(), Diagnostic> {
    let Some(found) = find_check(text, note, surface, upstreams) else { return Ok(()) };
    let message = format!("this {} is inside a note, where it would not run", found.kind);
    let help = "a note runs to the end of its paragraph; put an empty line before this, or reword it if it only comments";
    Err(Diagnostic::new(text.span_at(found.range), message).help(help))
}

/// Takes the `Within 5 seconds,` before the claim that starts at the byte `claim`.
fn take_within(prose: &mut Prose<'_>, claim: usize, zone: Zone) -> Option<Duration> {
    let (limit, start) = flow::ends_in_within(&prose.text[..claim])?;
    if zone == Zone::Before || !prose.is_free(start..claim) || !prose.is_boundary(start) {
        return None;
    }
    prose.take(start..claim);
    Some(limit)
}

/// Takes the status or the `Given:` with which a paragraph starts.
fn take_opening(
    text: &Text,
    prose: &mut Prose<'_>,
    is_first: bool,
    collector: &mut impl Collector,
) {
    let mut cursor = Cursor::new(text, prose.text);
    if is_first
        && let Some(status) = collector.read_status(&mut cursor)
        && let Some(slot) = collector.status()
    {
        let range = 0..prose.text.len() - cursor.rest.len();
        *slot = Some(Spanned::new(status, text.span_at(range.clone())));
        prose.take(range);
    } else if is_first
        && let Some(mark) =
            ["?.", "?", "`?`.", "`?`"].into_iter().find(|it| prose.text.starts_with(it))
        && let Some(slot) = collector.open_status()
    {
        *slot = Some(text.span_at(0..mark.len()));
        prose.take(0..mark.len());
    } else if let Some(rest) = strip_any_case(prose.text, "Given:") {
        prose.take(0..prose.text.len() - rest.len());
    }
}

fn take_phrases<C: Collector>(
    text: &Text,
    prose: &mut Prose<'_>,
    next_block: Option<&Block>,
    collector: &mut C,
) -> Vec<(Range<usize>, C::Phrase)> {
    let mut phrases = Vec::new();
    let mut from = 0;
    loop {
        let found = prose.starts_from(from).find_map(|start| {
            // Nearly every paragraph ends in a full stop, and no phrase starts with one.
            let rest = Some(&prose.text[start..]).filter(|rest| !rest.starts_with('.'))?;
            let mut cursor = Cursor::new(text, rest);
            let phrase = collector.read_phrase(&mut cursor, next_block)?;
            let range = start..prose.text.len() - cursor.rest.len();
            prose.is_free(range.clone()).then_some((range, phrase, cursor))
        });
        let Some((range, phrase, cursor)) = found else { return phrases };
        for path in cursor.paths.into_iter().flatten() {
            collector.remarks().fault_if(refuse_in_path(path, text.span_of(path)));
        }
        if let Some(ruled_out) = cursor.ruled_out {
            examine(ruled_out, text, collector.remarks());
        }
        from = range.end;
        prose.take(range.clone());
        phrases.push((range, phrase));
    }
}

fn examine(ruled_out: RuledOut<'_>, text: &Text, remarks: &mut Remarks) {
    match ruled_out {
        RuledOut::Key(key) => remarks.fault_if(refuse_in_key(key, text.span_of(key))),
        RuledOut::Value(value) => {
            remarks.fault_if(refuse_near_json(value, text.span_of(value)));
            for name in braced_names(value) {
                remarks.braced.push(Spanned::new(name.to_owned(), text.span_of(name)));
            }
        }
    }
}

fn add_claims<C: Collector>(
    text: &Text,
    claims: Vec<(Range<usize>, Claim<'_, C::Phrase>)>,
    next_block: &mut Option<&Block>,
    collector: &mut C,
) {
    let last = claims.len().saturating_sub(1);
    for (index, (range, claim)) in claims.into_iter().enumerate() {
        let span = text.span_at(range);
        match claim {
            Claim::Phrase(phrase) => collector.add_phrase(phrase, span, next_block),
            Claim::Covered { function, block_as, values, within } => {
                let mut block = None;
                if let Some(block_as) = block_as {
                    let written = next_block.take_if(|_| index == last);
                    match read_block(written, block_as, span, collector.remarks()) {
                        Ok(read) => block = Some(read),
                        Err(problem) => collector.remarks().faults.push(problem.into()),
                    }
                }
                let values = values.into_iter().map(Template::new).collect();
                collector.add_covered(Covered { function, values, block, within, span });
            }
        }
    }
}

/// The block that the function for the claim at `span` takes.
fn read_block(
    block: Option<&Block>,
    block_as: BlockAs,
    span: Span,
    remarks: &mut Remarks,
) -> Result<CoveredBlock, Diagnostic> {
    let Some(block) = block else {
        return Err(Diagnostic::new(span, "the function for this claim takes a code block")
            .help("put one right after it, or remove the parameter `block`"));
    };
    let (text, is_json) = (block.content.as_str(), block.language == "json");
    remarks.mention(text);
    match block_as {
        BlockAs::Text if is_json => Ok(CoveredBlock::JsonText(text.to_owned())),
        BlockAs::Text => Ok(CoveredBlock::Text(text.to_owned())),
        BlockAs::Pattern if is_json => {
            let pattern = Pattern::from_block(block)?;
            pattern.refuse_empty_objects()?;
            Ok(CoveredBlock::Pattern(Arc::new(Checks { body: Some(pattern), ..Checks::default() })))
        }
        BlockAs::Pattern => {
            Err(Diagnostic::new(block.fence, "the function for this claim takes a `json` block")
                .help("mark the block `json`, or take it as `block: &str`"))
        }
    }
}

fn blank(text: &mut String, range: Range<usize>) {
    text.replace_range(range.clone(), &" ".repeat(range.len()));
}
