//! What a call to a named upstream gets, and whether a stub is enough to make it expected.

use std::time::Instant;

use bytes::Bytes;
use reqwest::StatusCode;
use runbook_core::diagnostic::Span;
use runbook_format::phrases::Reaction;

use super::call::Call;
use super::route::Route;
use super::server::Answer;

/// A stub with its names filled in.
pub(crate) struct FilledStub {
    pub(crate) route: Route,
    pub(crate) reaction: Reaction,
    pub(crate) body: Option<Bytes>,
    pub(crate) at_any_time: bool,
    pub(crate) span: Span,
    pub(crate) was_used: bool,
}

/// What the pass is doing, which decides the calls that need no `The app sends …`.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Stage {
    /// The app's start, Preconditions, sign-in or Cleanup: those that the pass's stubs answer.
    #[default]
    Setup,
    /// The step of a role that is let in: those that the step's stubs answer.
    LetIn,
    /// The step of a role that is kept out, or the time after a step: none.
    Closed,
    /// A denial's control, which may send the request again: those that the cell has claimed.
    Control,
}

/// All that decides about a call now.
#[derive(Default)]
pub(crate) struct Stubs {
    pub(crate) stage: Stage,
    pub(crate) of_pass: Vec<FilledStub>,
    pub(crate) of_step: Vec<FilledStub>,
    /// The calls that a `The app sends …` may come to mean.
    pub(crate) claimed: Vec<Route>,
    /// When the last step ended that says `The app sends nothing`.
    pub(crate) silent_since: Option<Instant>,
}

impl Stubs {
    pub(super) fn allow(&self, upstream: &str, call: &Call) -> bool {
        let allows = |stubs: &[FilledStub], stage| {
            let mut fitting = stubs.iter().filter(|stub| stub.route.fits(upstream, call));
            fitting.any(|stub| stub.at_any_time || self.stage == stage)
        };
        allows(&self.of_pass, Stage::Setup)
            || allows(&self.of_step, Stage::LetIn)
            || self.stage == Stage::Control && self.is_claimed(upstream, call)
    }

    pub(super) fn answer(&mut self, upstream: &str, call: &Call) -> Answer {
        let fits = |stub: &FilledStub| stub.route.fits(upstream, call);
        if let Some(last) = self.of_step.iter().rposition(fits) {
            // Stubs for the same calls take turns, and the last one stays.
            let route = &self.of_step[last].route;
            let next = self.of_step.iter().position(|stub| !stub.was_used && stub.route == *route);
            self.of_step[next.unwrap_or(last)].answer()
        } else if let Some(last) = self.of_pass.iter().rposition(fits) {
            self.of_pass[last].answer()
        } else if self.is_claimed(upstream, call) {
            Answer::new(StatusCode::OK, Some(Bytes::from_static(b"{}")))
        } else {
            Answer::not_implemented()
        }
    }

    fn is_claimed(&self, upstream: &str, call: &Call) -> bool {
        self.claimed.iter().any(|route| route.fits(upstream, call))
    }
}

impl FilledStub {
    fn answer(&mut self) -> Answer {
        self.was_used = true;
        match self.reaction {
            Reaction::Answers(status) => Answer::new(status, self.body.clone()),
            Reaction::StaysSilent => Answer::Silence,
            Reaction::HangsUp => Answer::HangUp,
        }
    }
}
