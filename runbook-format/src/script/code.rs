//! What the functions and the attribute of a runbook's module say about it.

use std::cmp::Reverse;
use std::ops::Range;

use super::prose::Prose;
use super::quote::Quote;
use crate::StepId;

/// What the functions and the attribute of a runbook's module say. The default is no code.
#[derive(Debug, Clone, Default)]
pub struct Code {
    /// One for each `#[covers]` function.
    pub covers: Vec<Covers>,
    /// Text that is no claim.
    pub notes: Vec<Quote>,
    /// The steps that a `#[step]` function runs.
    pub by_hand: Vec<StepId>,
    /// Whether there is a `#[preconditions]` function.
    pub has_preconditions: bool,
    /// Whether there is a `#[cleanup]` function.
    pub has_cleanup: bool,
}

/// The text that one function checks.
#[derive(Debug, Clone)]
pub struct Covers {
    /// The text, with its `{param}`s.
    pub quote: Quote,
    /// How the function takes the code block that follows the text, if it does.
    pub block: Option<BlockAs>,
    /// Whether it serves the whole target. Any quote of the runbook's own module wins over it.
    pub is_shared: bool,
}

/// The form in which a function takes a code block.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BlockAs {
    /// `block: &str`.
    Text,
    /// `block: Block`, to hold a value against.
    Pattern,
}

/// Who quotes a text, by their index in the [`Code`].
#[derive(Clone, Copy)]
pub(super) enum QuotedBy {
    Function { index: usize, block: Option<BlockAs> },
    Note { index: usize },
}

/// A stretch of a paragraph that the module quotes.
pub(super) struct Quoted<'t> {
    pub(super) range: Range<usize>,
    pub(super) by: QuotedBy,
    /// One for each `{param}`.
    pub(super) values: Vec<&'t str>,
}

#[derive(Clone)]
struct Wanted<'c> {
    quote: &'c Quote,
    by: QuotedBy,
    is_shared: bool,
    was_found: bool,
}

/// Looks for a module's quotes in paragraphs, and remembers which it has found.
pub(super) struct QuoteFinder<'c>(Vec<Wanted<'c>>);

impl<'c> QuoteFinder<'c> {
    pub(super) fn new(code: &'c Code) -> Self {
        let mut wanted = Vec::new();
        for (index, Covers { quote, block, is_shared }) in code.covers.iter().enumerate() {
            let by = QuotedBy::Function { index, block: *block };
            wanted.push(Wanted { quote, by, is_shared: *is_shared, was_found: false });
        }
        for (index, quote) in code.notes.iter().enumerate() {
            let by = QuotedBy::Note { index };
            wanted.push(Wanted { quote, by, is_shared: false, was_found: false });
        }
        wanted.sort_by_key(|wanted| (wanted.is_shared, Reverse(wanted.quote.weight())));
        Self(wanted)
    }

    /// For a ui step that a `#[step]` runs, in which no `#[covers]` function is called.
    pub(super) fn notes_only(&self) -> Self {
        let notes = self.0.iter().filter(|wanted| matches!(wanted.by, QuotedBy::Note { .. }));
        Self(notes.cloned().collect())
    }

    /// Takes every quote out of `prose`.
    pub(super) fn take_from<'t>(&mut self, prose: &mut Prose<'t>) -> Vec<Quoted<'t>> {
        let mut all = Vec::new();
        for wanted in &mut self.0 {
            let mut from = 0;
            while let Some(found) = wanted.quote.find(prose, from) {
                from = found.range.end;
                wanted.was_found = true;
                prose.take(found.range.clone());
                all.push(Quoted { range: found.range, by: wanted.by, values: found.values });
            }
        }
        all
    }

    /// The quotes that stood in no paragraph so far.
    pub(super) fn never_found(&self) -> impl Iterator<Item = QuotedBy> {
        self.0.iter().filter(|wanted| !wanted.was_found).map(|wanted| wanted.by)
    }
}
