//! What one role must get from a step: the common text and its role line, put together.

use std::time::Duration;

use http::{HeaderName, StatusCode};
use runbook_core::diagnostic::{Diagnostic, Span, Spanned};

use super::pattern::Modifier;
use super::reading::Reading;
use super::ui::{Action, Sight};
use super::{Fault, Path, Pattern, Request, Shape, Statuses, Template};
use crate::syntax::RoleLine;
use crate::{Outcome, Role};

/// Everything that is checked in one cell.
#[derive(Debug, Clone)]
pub struct Expectation {
    pub checks: Checks,
    /// The common block, where the role's own replaces it. Its captures still bind.
    pub replaced: Option<Pattern>,
    /// What runs after the response has passed, in order.
    pub effects: Vec<Effect>,
    pub(super) faults: Vec<Fault>,
    /// Each `<name>`, as often as it stands.
    mentions: Vec<String>,
}

/// What one response must be.
#[derive(Debug, Clone, Default)]
pub struct Checks {
    /// With none, any 2xx.
    pub status: Option<Spanned<Statuses>>,
    pub body: Option<Pattern>,
    pub rules: Vec<Spanned<Rule>>,
    /// For how long the request is sent again while a check fails.
    pub repeat: Option<Duration>,
}

/// A built-in phrase that checks a response.
#[derive(Debug, Clone)]
pub enum Rule {
    Compare(Subject, Test),
    NoHeader(HeaderName),
    NoKey(Path, Template),
    /// The number of items in an array.
    Count(Path, usize),
    NoBody,
    Within(Duration),
}

/// The part of a response that a phrase is about.
#[derive(Debug, Clone)]
pub enum Subject {
    Header(HeaderName),
    /// The body as text, byte for byte.
    Body,
    /// The body as a code block can show it: with `\n` between its lines and none after the last.
    BodyLines,
    /// Each stretch of the body between these two texts.
    Between(String, String),
    Path(Path),
}

/// What a phrase says of its [`Subject`].
#[derive(Debug, Clone)]
pub enum Test {
    Is(Pattern),
    Contains(Template),
    Lacks(Template),
    StartsWith(Template),
    DiffersFrom(Template),
    GreaterThan(Template),
    LessThan(Template),
}

/// A claim about something other than the response.
#[derive(Debug, Clone)]
pub enum Effect {
    ReadBack(Box<ReadBack>),
    Covered(Covered),
    Action(Spanned<Action>),
    Sight(Spanned<Sight>),
}

/// A further request, and what it must get.
#[derive(Debug, Clone)]
pub struct ReadBack {
    pub request: Request,
    /// With none, whoever signed the step's request.
    pub account: Option<Role>,
    pub checks: Checks,
}

/// A claim that a function checks.
#[derive(Debug, Clone)]
pub struct Covered {
    /// The function's place in [`super::Code::covers`].
    pub function: usize,
    /// One for each `{param}`.
    pub values: Vec<Template>,
    pub block: Option<String>,
    pub span: Span,
}

/// [`Checks`] before the phrases that change how the block matches are worked in.
#[derive(Clone, Default)]
pub(super) struct Draft {
    pub(super) checks: Checks,
    pub(super) modifiers: Vec<Spanned<Modifier>>,
    /// Also when the block is not JSON.
    pub(super) has_block: bool,
}

impl Draft {
    pub(super) fn finish(mut self, faults: &mut Vec<Fault>) -> Checks {
        for Spanned { value: modifier, span } in &self.modifiers {
            let message = match (
                self.checks.body.as_mut().map(|body| body.modify(modifier)),
                modifier,
            ) {
                (None, _) if !self.has_block => {
                    "this speaks of a `json` block, but there is none".into()
                }
                (Some(false), Modifier::AnyOrder(path) | Modifier::OtherItems(path)) => {
                    match path {
                        Some(path) => format!("the `json` block has no array at `{path}`"),
                        None => "the `json` block has no array".into(),
                    }
                }
                (Some(_), Modifier::NoOtherKeys(Some(count))) if !matches!(&self.checks.body, Some(Pattern { shape: Shape::Object { members, .. }, .. }) if members.len() == *count) =>
                {
                    format!("the `json` block does not have {count} keys")
                }
                _ => continue,
            };
            let help = "a phrase speaks of the nearest response above it";
            faults.push(Diagnostic::new(*span, message).help(help).into());
        }
        self.checks
    }

    fn states_body(&self) -> bool {
        use Subject::{Body, BodyLines};
        let whole = |rule: &Rule| {
            matches!(rule, Rule::NoBody | Rule::Compare(Body | BodyLines, Test::Is(_)))
        };
        self.has_block || self.checks.rules.iter().any(|rule| whole(&rule.value))
    }
}

impl Checks {
    /// Each whole `<name>` that could be captured from the response.
    pub fn names(&self) -> Vec<(&str, Span)> {
        let of_rules = self.rules.iter().filter_map(|rule| match &rule.value {
            Rule::Compare(_, Test::Is(pattern)) => Some(pattern),
            _ => None,
        });
        self.body.iter().chain(of_rules).flat_map(Pattern::names).collect()
    }
}

impl Expectation {
    pub(super) fn common(reading: Reading, before: &Reading) -> Self {
        let Reading { response, effects, mut faults, mut mentions, body_mentions, .. } = reading;
        let mut checks = response.finish(&mut faults);
        checks.repeat = checks.repeat.or(before.response.checks.repeat);
        mentions.extend(body_mentions);
        Self { checks, replaced: None, effects, faults, mentions }
    }

    pub(super) fn of_role(
        line: &RoleLine,
        mut own: Reading,
        common: &Reading,
        before: &Reading,
    ) -> Self {
        let checks = &mut own.response.checks;
        if line.outcome.value.closes_branch() {
            let usual = match line.outcome.value {
                Outcome::Denied if line.role.value.is_anonymous() => StatusCode::UNAUTHORIZED,
                _ => StatusCode::FORBIDDEN,
            };
            checks.status.get_or_insert(Spanned::new(Statuses::one(usual), line.outcome.span));
            return Self::common(own, before);
        }
        let mut faults = common.faults.clone();
        let shared = common.response.clone().finish(&mut faults);
        checks.status = checks.status.or(shared.status);
        checks.repeat = checks.repeat.or(shared.repeat);
        let mut replaced = None;
        if own.response.states_body() {
            // The common phrases apply to the role's block too, where it has what they name.
            for modifier in &common.response.modifiers {
                own.response.checks.body.as_mut().map(|body| body.modify(&modifier.value));
            }
            replaced = shared.body;
        } else {
            own.response.checks.body = shared.body;
            own.response.has_block = common.response.has_block;
            own.body_mentions.clone_from(&common.body_mentions);
        }
        own.response.checks.rules.splice(..0, shared.rules);
        own.effects.splice(..0, common.effects.iter().cloned());
        own.mentions.extend_from_slice(&common.mentions);
        own.faults.extend(faults);
        Self { replaced, ..Self::common(own, before) }
    }

    /// What is wrong with the blocks and phrases.
    pub fn faults(&self) -> impl Iterator<Item = &Fault> {
        self.faults.iter()
    }

    /// How often `name` stands in what this cell checks.
    pub fn mentions(&self, name: &str) -> usize {
        self.mentions.iter().filter(|mention| *mention == name).count()
    }

    pub(super) fn capturable(&self) -> impl Iterator<Item = &str> {
        let of_effects = self.effects.iter().flat_map(|effect| match effect {
            Effect::ReadBack(read_back) => read_back.checks.names(),
            Effect::Sight(Spanned { value: Sight::Sends(_, Some(body)), .. }) => body.names(),
            _ => Vec::new(),
        });
        of_effects.chain(self.checks.names()).map(|(name, _)| name)
    }
}
