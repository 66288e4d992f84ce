//! What a stretch of a step says, put together from its claims and blocks.

use runbook_core::diagnostic::{Diagnostic, Span, Spanned};

use super::expectation::Draft;
use super::pattern::Modifier;
use super::phrases::Phrase;
use super::template::names;
use super::ui::Sight;
use super::{Covered, Effect, Fault, Pattern, ReadBack, Request, Rule, Subject, Template, Test};
use crate::Surface;
use crate::syntax::Block;
use crate::text::Text;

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

/// Gathers claims in order. A phrase or a block speaks of the nearest response above it.
pub(super) struct Builder {
    pub(super) reading: Reading,
    /// The last read-back: its place among the effects, and what is said of it so far.
    read_back: Option<(usize, Draft)>,
    pub(super) place: Place,
    surface: Surface,
}

impl Builder {
    pub(super) fn new(place: Place, surface: Surface) -> Self {
        Self { reading: Reading::default(), read_back: None, place, surface }
    }

    fn nearest(&mut self) -> &mut Draft {
        self.read_back.as_mut().map_or(&mut self.reading.response, |(_, draft)| draft)
    }

    pub(super) fn close_read_back(&mut self) {
        if let Some((index, draft)) = self.read_back.take()
            && let Effect::ReadBack(read_back) = &mut self.reading.effects[index]
        {
            read_back.checks = draft.finish(&mut self.reading.faults);
        }
    }

    pub(super) fn fault(&mut self, span: Span, message: impl Into<String>, help: &str) {
        self.reading.faults.push(Diagnostic::new(span, message).help(help).into());
    }

    pub(super) fn mention(&mut self, text: &str) {
        self.reading.mentions.extend(names(text).map(String::from));
    }

    pub(super) fn covered(&mut self, mut covered: Covered, values: &[&str], block: Option<&Block>) {
        covered.values = values.iter().map(|value| Template::new(value)).collect();
        if let Some(block) = block {
            self.mention(block.content.as_str());
            covered.block = Some(block.content.as_str().to_owned());
        }
        self.reading.effects.push(Effect::Covered(covered));
    }

    pub(super) fn phrase(
        &mut self,
        phrase: Phrase<'_>,
        text: &Text,
        span: Span,
        block: &mut Option<&Block>,
    ) {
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
                    Ok(pattern) => {
                        let pattern = body.insert(pattern);
                        if exactly {
                            pattern.modify(&Modifier::NoOtherKeys(None));
                        }
                    }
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

    pub(super) fn block(&mut self, block: &Block) {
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
