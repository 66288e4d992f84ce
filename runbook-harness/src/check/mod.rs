//! Holds a response against what a runbook expects. Nothing here waits or calls a user's code.

mod arrays;
mod body;
mod place;
mod rules;
mod types;

use std::collections::HashMap;

use place::Place;
use runbook_core::diagnostic::{Diagnostic, Span};
use runbook_core::json::Node;
use runbook_core::secrets::is_secret_name;
use runbook_format::script::{Checks, Pattern, Piece, Template};

use crate::error::Kind;
use crate::run::Names;
use crate::{Error, Json, Response, Result};

const MAX_DIFFERENCES: usize = 200;
const SHOWN_BYTES: usize = 300;

/// One of the project's own types, by its place among them, and the JSON to try it on.
pub(crate) type Question = (usize, String);

/// What a response must be, and what may be taken from it.
pub(crate) struct Criteria<'a> {
    pub(crate) checks: &'a Checks,
    /// A block that only captures.
    pub(crate) replaced: Option<&'a Pattern>,
    /// The names that have no value yet.
    pub(crate) to_capture: Vec<&'a str>,
    /// What the project's own types said of the values asked so far.
    pub(crate) answers: HashMap<Question, bool>,
}

pub(crate) enum Judgement {
    /// To be judged again, once these have their answers.
    Ask(Vec<Question>),
    Done {
        /// Empty where the status is wrong: that reply is about something else.
        captured: Vec<(String, Json)>,
        verdict: Result,
    },
}

struct Judge<'a, 'n> {
    criteria: &'a Criteria<'a>,
    names: &'a mut Names<'n>,
    captured: Vec<(String, Json)>,
    questions: Vec<Question>,
    differences: Vec<Diagnostic>,
    /// Also those that are not kept: past the limit, or found while only trying a fit.
    count: usize,
    trying: bool,
    /// The first name that has no value.
    unbound: Option<Error>,
}

pub(crate) fn judge(
    criteria: &Criteria<'_>,
    response: &Response,
    names: &mut Names<'_>,
) -> Judgement {
    let mut judge = Judge {
        criteria,
        names,
        captured: Vec::new(),
        questions: Vec::new(),
        differences: Vec::new(),
        count: 0,
        trying: false,
        unbound: None,
    };
    let checks = criteria.checks;
    let needs_json =
        checks.body.is_some() || criteria.replaced.is_some() || rules::need_json(checks);
    let body = needs_json.then(|| response.node());
    let node = body.as_ref().and_then(|body| body.as_ref().ok().copied());

    // All captures come first, so that a name may be read above the place that gives it.
    if !criteria.to_capture.is_empty() {
        checks.body.iter().zip(node).for_each(|(pattern, node)| judge.capture(pattern, node));
        judge.capture_by_rules(response, node);
        criteria.replaced.iter().zip(node).for_each(|(pattern, node)| judge.capture(pattern, node));
    }

    let (got, wanted) = (response.0.status, checks.status);
    let status_holds = wanted.map_or(got.is_success(), |wanted| wanted.value.allows(got));
    if !status_holds {
        let expected = wanted.map_or("2xx".into(), |wanted| wanted.value.to_string());
        let span = wanted.map(|wanted| wanted.span).unwrap_or_default();
        judge.differ(span, |_| format!("status: expected {expected}, got {}", got.as_u16()));
    }
    match (&checks.body, &body) {
        (Some(pattern), Some(Ok(node))) => judge.compare(pattern, Some(*node), &Place::Body),
        (Some(pattern), Some(Err(error))) if status_holds => {
            judge.differ(pattern.span, |_| error.to_string())
        }
        _ => {}
    }
    checks.rules.iter().for_each(|rule| judge.rule(rule, response, body.as_ref()));
    judge.finish(status_holds)
}

impl Judge<'_, '_> {
    fn finish(mut self, status_holds: bool) -> Judgement {
        if !self.questions.is_empty() {
            return Judgement::Ask(self.questions);
        }
        if self.count > MAX_DIFFERENCES {
            let more = format!("and {} more differences", self.count - MAX_DIFFERENCES);
            self.differences.push(Diagnostic::new(Span::default(), more));
        }
        let verdict = match self.unbound {
            Some(error) if status_holds => Err(error),
            _ if self.count == 0 => Ok(()),
            _ => Err(Error { kind: Kind::Failed, findings: self.differences }),
        };
        Judgement::Done { captured: if status_holds { self.captured } else { Vec::new() }, verdict }
    }

    fn differ(&mut self, span: Span, message: impl FnOnce(&Self) -> String) {
        self.count += 1;
        if !self.trying && self.count <= MAX_DIFFERENCES {
            self.differences.push(Diagnostic::new(span, message(self)));
        }
    }

    /// Whether `check` finds no difference. None is kept.
    fn holds(&mut self, check: impl FnOnce(&mut Self)) -> bool {
        let before = (self.count, std::mem::replace(&mut self.trying, true));
        check(self);
        let holds = self.count == before.0;
        (self.count, self.trying) = before;
        holds
    }

    fn captured(&self, name: &str) -> Option<&Json> {
        self.captured.iter().find(|(own, _)| own == name).map(|(_, value)| value)
    }

    fn is_pending(&self, name: &str) -> bool {
        self.criteria.to_capture.contains(&name) && self.captured(name).is_none()
    }

    fn take(&mut self, name: &str, value: Node<'_>) {
        if self.is_pending(name) {
            if is_secret_name(name) {
                self.names.secrets().add_json(value);
            }
            self.captured.push((name.to_owned(), value.to_json()));
        }
    }

    fn value(&mut self, name: &str, span: Span) -> Option<Json> {
        let value = self.captured(name).cloned().map_or_else(|| self.names.value(name), Ok);
        value.map_err(|error| self.unbound.get_or_insert(error.at(span))).ok()
    }

    /// `None` while a name has no value. With `strict`, none stays as text.
    fn fill(&mut self, template: &Template, strict: bool, span: Span) -> Option<String> {
        let mut text = String::new();
        for piece in template.pieces() {
            match piece {
                Piece::Text(piece) => text.push_str(piece),
                // A difference at the place that should have given it says what is wrong.
                Piece::Name(name) if self.is_pending(name) => {
                    if !self.trying && self.count == 0 {
                        self.differ(span, |_| {
                            format!("the response gives no value for `<{name}>`")
                        });
                    }
                    return None;
                }
                Piece::Name(name) if strict || self.captured(name).is_some() => {
                    text += &self.value(name, span)?.text()
                }
                Piece::Name(name) => {
                    let value = self
                        .names
                        .within_text(name)
                        .map_err(|error| self.unbound.get_or_insert(error.at(span)));
                    text += &value.ok()?.unwrap_or_else(|| format!("<{name}>"));
                }
            }
        }
        Some(text)
    }

    /// A value as a message shows it: masked first, so that no cut leaves part of a secret.
    fn show(&self, json: &str) -> String {
        self.names.excerpt(json, SHOWN_BYTES)
    }
}
