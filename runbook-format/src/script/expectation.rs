//! What one role must get from an api step.

use std::time::Duration;

use runbook_core::diagnostic::{Span, Spanned};

use super::claims::{Covered, ReadBack};
use super::outbound::CallClaim;
use crate::phrases::api::Checks;

/// Everything that is checked in one cell of an api step.
#[derive(Debug, Clone)]
pub struct Expectation {
    /// What the response must be.
    pub checks: Checks,
    /// What runs after the response has passed, in order.
    pub follow_ups: Vec<FollowUp>,
    /// The column that gives the status. `ApiStep::for_row` puts each row's own into `checks`.
    pub(super) status_column: Option<usize>,
}

/// A claim about something other than the response.
#[derive(Debug, Clone)]
pub enum FollowUp {
    /// A further request.
    ReadBack(Box<ReadBack>),
    /// What the app sends to an upstream.
    Call(Box<CallClaim>),
    /// A function.
    Covered(Covered),
    /// A pause before the next one.
    Wait(Spanned<Duration>),
}

impl From<ReadBack> for FollowUp {
    fn from(read_back: ReadBack) -> Self {
        Self::ReadBack(Box::new(read_back))
    }
}

impl FollowUp {
    pub(super) fn span(&self) -> Span {
        match self {
            Self::ReadBack(read_back) => read_back.request.target.span,
            Self::Call(claim) => claim.span,
            Self::Covered(claim) => claim.span,
            Self::Wait(time) => time.span,
        }
    }

    pub(super) fn as_call(&self) -> Option<&CallClaim> {
        match self {
            Self::Call(claim) => Some(claim),
            Self::ReadBack(_) | Self::Covered(_) | Self::Wait(_) => None,
        }
    }
}

impl Expectation {
    /// The read-backs among the follow-ups.
    pub fn read_backs(&self) -> impl Iterator<Item = &ReadBack> {
        self.follow_ups.iter().filter_map(|follow_up| match follow_up {
            FollowUp::ReadBack(read_back) => Some(&**read_back),
            FollowUp::Call(_) | FollowUp::Covered(_) | FollowUp::Wait(_) => None,
        })
    }

    /// The `The app sends …` among the follow-ups.
    pub fn calls(&self) -> impl Iterator<Item = &CallClaim> {
        self.follow_ups.iter().filter_map(FollowUp::as_call)
    }
}
