//! What the text says of one response, while it is still being read.

use runbook_core::diagnostic::{Diagnostic, Span, Spanned};

use super::fault::Fault;
use crate::pattern::{Modifier, Pattern, PatternKind};
use crate::phrases::LeadIn;
use crate::phrases::api::{ApiPhrase, Check, Checks, Predicate, Query};
use crate::syntax::Block;
use crate::template::Template;

/// [`Checks`] before the phrases that change how the block matches are worked in.
#[derive(Clone, Default)]
pub(super) struct ResponseDraft {
    pub(super) checks: Checks,
    pub(super) modifiers: Vec<Spanned<Modifier>>,
    /// Also true when the block is not JSON.
    pub(super) has_block: bool,
}

impl ResponseDraft {
    /// Whether `block` can be this response's `json` block.
    pub(super) fn wants(&self, block: &Block) -> bool {
        block.language == "json" && !self.has_block
    }

    pub(super) fn add_block(&mut self, block: &Block) -> Result<(), Diagnostic> {
        self.has_block = true;
        self.checks.body = Some(Pattern::from_block(block)?);
        Ok(())
    }

    /// A read-back or a lead-in says nothing of this response by itself, and is left to the caller.
    pub(super) fn add_phrase(&mut self, phrase: ApiPhrase, span: Span) {
        match phrase {
            ApiPhrase::Check(check) => self.checks.phrases.push(Spanned::new(check, span)),
            ApiPhrase::Modifier(modifier) => self.modifiers.push(Spanned::new(modifier, span)),
            ApiPhrase::Repeat(limit) => self.checks.repeat = Some(limit),
            ApiPhrase::ReadBack(_) | ApiPhrase::LeadIn(_) => {}
        }
    }

    /// Gives the block if the lead-in has used it up. A `json` block is left for
    /// [`ResponseDraft::add_block`], as it is matched as JSON wherever it stands.
    pub(super) fn add_lead_in<'b>(
        &mut self,
        lead_in: LeadIn,
        span: Span,
        next_block: &mut Option<&'b Block>,
    ) -> Option<&'b Block> {
        match lead_in {
            LeadIn::With => None,
            LeadIn::BodyIs if next_block.is_some_and(|block| block.language != "json") => {
                let block = next_block.take()?;
                let text = Template::with_escapes(block.content.as_str());
                let pattern = Pattern::from_template(text, block.content.span());
                let check = Check::Value(Query::BodyLines, Predicate::Is(pattern));
                self.checks.phrases.push(Spanned::new(check, span));
                Some(block)
            }
            LeadIn::WithExactly | LeadIn::BodyIs => {
                self.modifiers.push(Spanned::new(Modifier::NoOtherKeys(None), span));
                None
            }
        }
    }

    /// Whether it says what the whole body is.
    pub(super) fn states_body(&self) -> bool {
        let is_whole = |check: &Check| match check {
            Check::NoBody | Check::BodyIsFile(_) => true,
            Check::Value(query, Predicate::Is(_)) => {
                matches!(query, Query::Body | Query::BodyLines)
            }
            _ => false,
        };
        self.has_block || self.checks.phrases.iter().any(|phrase| is_whole(&phrase.value))
    }

    pub(super) fn finish(self, faults: &mut Vec<Fault>) -> Checks {
        let checks = self.with_modifiers(faults);
        faults.extend(checks.mistakes().into_iter().map(Fault::from));
        if let Some(Err(problem)) = checks.body.as_ref().map(Pattern::refuse_empty_objects) {
            faults.push(problem.into());
        }
        checks
    }

    pub(super) fn with_modifiers(mut self, faults: &mut Vec<Fault>) -> Checks {
        for modifier in &self.modifiers {
            let applied = match &mut self.checks.body {
                Some(body) => apply(&modifier.value, body),
                // The block is not JSON, which is a fault already.
                None if self.has_block => Ok(()),
                None => {
                    Err("this sentence is about a `json` block, but the response has none".into())
                }
            };
            if let Err(message) = applied {
                let help = "a phrase applies to the nearest response above it; move the phrase, or \
                     correct that response's `json` block";
                faults.push(Diagnostic::new(modifier.span, message).help(help).into());
            } else if let Some(body) = &self.checks.body
                && let Err(problem) = refuse_too_loose(modifier, body)
            {
                faults.push(problem.into());
            }
        }
        self.checks
    }
}

fn apply(modifier: &Modifier, body: &mut Pattern) -> Result<(), String> {
    let changed = body.modify(modifier);
    match modifier {
        Modifier::AnyOrder(path) | Modifier::OtherItems(path) if !changed => match path {
            Some(path) => Err(format!("the `json` block has no array at `{path}`")),
            None => Err("the `json` block has no array".into()),
        },
        Modifier::NoOtherKeys(Some(count)) => match &body.kind {
            PatternKind::Object(object) if object.members.len() == *count => Ok(()),
            _ => Err(format!("the `json` block does not have {count} keys")),
        },
        _ => Ok(()),
    }
}

/// Refuses a "may hold other items" that has loosened more of `body` than it can have meant.
fn refuse_too_loose(modifier: &Spanned<Modifier>, body: &Pattern) -> Result<(), Diagnostic> {
    let Modifier::OtherItems(path) = &modifier.value else { return Ok(()) };
    let refuse =
        |message: &str, help: &str| Err(Diagnostic::new(modifier.span, message).help(help));
    if path.is_none() && body.outermost_arrays() > 1 {
        refuse(
            "the `json` block has several lists",
            "say which, as in \"`items` may hold other items.\"",
        )
    } else if body.has_open_empty_array() {
        refuse(
            "a `[]` that may hold other items fits any list",
            "list an item that must be there, or write \"<array>\"; for an empty list, remove this sentence",
        )
    } else {
        Ok(())
    }
}
