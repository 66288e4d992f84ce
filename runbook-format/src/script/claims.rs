//! Accounts for every word and block of a step: as a check, as a note, or as a fault.

use std::cmp::Reverse;
use std::ops::Range;

use runbook_core::diagnostic::{Diagnostic, Span, Spanned};

use super::expectation::Draft;
use super::pattern::Modifier;
use super::phrases::{Cursor, Phrase};
use super::prose::Prose;
use super::template::names;
use super::ui::Sight;
use super::{
    Code, Covered, Effect, Fault, Pattern, Quote, ReadBack, Request, Rule, Subject, Template, Test,
};
use crate::Surface;
use crate::runbook::{Block, Part};
use crate::text::{Text, strip_any_case};

/// Matching quotes against a paragraph takes more than linear time.
const MAX_PARAGRAPH_BYTES: usize = 4000;

/// Where in a step some text stands.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Before,
    Expected,
    RoleLine,
}

/// What the text at one [`Place`] says.
#[derive(Default)]
pub(super) struct Reading {
    pub(super) request: Option<Request>,
    pub(super) has_request_block: bool,
    /// About the response to the step's own request.
    pub(super) response: Draft,
    pub(super) effects: Vec<Effect>,
    pub(super) faults: Vec<Fault>,
    /// Each `<name>`, as often as it stands, but for those of `body_mentions`.
    pub(super) mentions: Vec<String>,
    /// The names in the response's block, which a role's own block may replace.
    pub(super) body_mentions: Vec<String>,
}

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
        let mut builder =
            Builder { reading: Reading::default(), read_back: None, place, surface: self.surface };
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

/// `denied with 404:` and `exactly these items:` say more than their block does.
fn is_caption(sentence: &str) -> bool {
    let sentence = sentence.trim_end();
    let words: Vec<&str> =
        sentence.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let is_status = |word: &str| {
        word.len() == 3 && word.starts_with(['2', '3', '4', '5']) && word.parse::<u16>().is_ok()
    };
    // The status that leads the line is checked. In a long sentence, another is that of an item.
    let later = words
        .iter()
        .enumerate()
        .filter(|(at, word)| is_status(word) && (*at > 0 || sentence.starts_with('(')));
    let states_status =
        later.map(|(at, _)| (&words[..at], &words[at + 1..])).any(|(before, after)| {
            let is_verb = |word: &&str| {
                ["returns", "gets", "answers", "responds"].contains(&&*word.to_lowercase())
            };
            before.len() < 4 && after.is_empty()
                || before.iter().rev().take(2).any(is_verb) && before.len() < 4
                || after
                    .first()
                    .is_some_and(|next| *next == "with" || next.starts_with(char::is_uppercase))
        });
    (sentence.ends_with(':') || sentence.rsplit(' ').next() == Some("with"))
        && !sentence.contains(['`', '"', '“', '”'])
        && !states_status
        && !words.contains(&"exactly")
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

/// Gathers claims in order. A phrase or a block speaks of the nearest response above it.
struct Builder {
    reading: Reading,
    /// The last read-back: its place among the effects, and what is said of it so far.
    read_back: Option<(usize, Draft)>,
    place: Place,
    surface: Surface,
}

impl Builder {
    fn nearest(&mut self) -> &mut Draft {
        self.read_back.as_mut().map_or(&mut self.reading.response, |(_, draft)| draft)
    }

    fn close_read_back(&mut self) {
        if let Some((index, draft)) = self.read_back.take()
            && let Effect::ReadBack(read_back) = &mut self.reading.effects[index]
        {
            read_back.checks = draft.finish(&mut self.reading.faults);
        }
    }

    fn fault(&mut self, span: Span, message: impl Into<String>, help: &str) {
        self.reading.faults.push(Diagnostic::new(span, message).help(help).into());
    }

    fn mention(&mut self, text: &str) {
        self.reading.mentions.extend(names(text).map(String::from));
    }

    fn covered(&mut self, mut covered: Covered, values: &[&str], block: Option<&Block>) {
        covered.values = values.iter().map(|value| Template::new(value)).collect();
        if let Some(block) = block {
            self.mention(block.content.as_str());
            covered.block = Some(block.content.as_str().to_owned());
        }
        self.reading.effects.push(Effect::Covered(covered));
    }

    fn phrase(&mut self, phrase: Phrase<'_>, text: &Text, span: Span, block: &mut Option<&Block>) {
        match phrase {
            Phrase::Rule(rule) => self.nearest().checks.rules.push(Spanned::new(rule, span)),
            Phrase::Modifier(modifier) => {
                self.nearest().modifiers.push(Spanned::new(modifier, span))
            }
            Phrase::Action(action) => {
                self.reading.effects.push(Effect::Action(Spanned::new(action, span)))
            }
            Phrase::Sight(sight) => {
                self.close_read_back();
                self.reading.effects.push(Effect::Sight(Spanned::new(sight, span)));
            }
            Phrase::With { exactly } if self.surface == Surface::Ui && self.read_back.is_none() => {
                let Some(Effect::Sight(Spanned { value: Sight::Sends(_, body @ None), .. })) =
                    self.reading.effects.last_mut()
                else {
                    return;
                };
                let Some(block) = block.take() else { return };
                match Pattern::from_block(block) {
                    Ok(pattern) => drop(
                        exactly
                            .then_some(body.insert(pattern))
                            .map(|own| own.modify(&Modifier::NoOtherKeys(None))),
                    ),
                    Err(problem) => self.reading.faults.push(problem.into()),
                }
                self.mention(block.content.as_str());
            }
            Phrase::Repeat(limit) => self.nearest().checks.repeat = Some(limit),
            Phrase::With { exactly } => {
                self.nearest()
                    .modifiers
                    .extend(exactly.then(|| Spanned::new(Modifier::NoOtherKeys(None), span)));
            }
            // A `json` block is matched as JSON, here as anywhere.
            Phrase::BodyIsBlock => {
                let Some(Block { content, .. }) = block.take_if(|block| block.language != "json")
                else {
                    return;
                };
                let pattern =
                    Pattern::from_template(Template::new(content.as_str()), content.span());
                let rule = Rule::Compare(Subject::BodyLines, Test::Is(pattern));
                self.nearest().checks.rules.push(Spanned::new(rule, span));
                self.mention(content.as_str());
            }
            Phrase::ReadBack { line, account, status } => {
                match Request::from_line(line, text.span_of(line)) {
                    Ok(request) => {
                        self.close_read_back();
                        let mut draft = Draft::default();
                        draft.checks.status = Some(Spanned::new(status, span));
                        let read_back = ReadBack { request, account, checks: draft.checks.clone() };
                        self.read_back = Some((self.reading.effects.len(), draft));
                        self.reading.effects.push(Effect::ReadBack(Box::new(read_back)));
                    }
                    Err(problem) => self.reading.faults.push(problem.into()),
                }
            }
        }
    }

    fn block(&mut self, block: &Block) {
        // A ui step has no response of its own, and no request.
        let is_api = self.surface == Surface::Api;
        let is_body = (is_api || self.read_back.is_some())
            && self.place != Place::Before
            && block.language == "json"
            && !self.nearest().has_block;
        let mentions = match self.read_back {
            None if is_body => &mut self.reading.body_mentions,
            _ => &mut self.reading.mentions,
        };
        mentions.extend(names(block.content.as_str()).map(String::from));
        let used = match (self.place, &mut self.reading.request) {
            _ if is_body => {
                self.nearest().has_block = true;
                Pattern::from_block(block)
                    .map(|body| self.nearest().checks.body.replace(body).is_none())
            }
            (Place::Before, Some(request)) => request.extend(block),
            (Place::Before, None) if is_api && block.language == "http" => {
                self.reading.has_request_block = true;
                Request::from_block(block)
                    .map(|request| self.reading.request.replace(request).is_none())
            }
            _ => Ok(false),
        };
        match used {
            Ok(true) => {}
            Ok(false) if self.place == Place::Before => {
                let help = "a step sends one block marked `http`, which also holds the body";
                self.fault(block.fence, "nothing sends this block", help);
            }
            Ok(false) => {
                let help = "a response has one block marked `json`; a `#[covers]` function for \
                            the text above can take another as `block: &str`";
                self.fault(block.fence, "nothing checks this block", help);
            }
            Err(problem) => self.reading.faults.push(problem.into()),
        }
    }
}
