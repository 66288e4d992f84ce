//! The status that a response must have.

use std::fmt;

use http::StatusCode;

/// One status, or two of one class, as in `200 or 204`. Two of different classes would prove nothing.
#[derive(Debug, Clone, Copy)]
pub struct Statuses([StatusCode; 2]);

impl Statuses {
    pub(super) fn one(status: StatusCode) -> Self {
        Self([status; 2])
    }

    pub(super) fn either(first: StatusCode, second: StatusCode) -> Option<Self> {
        (first.as_u16() / 100 == second.as_u16() / 100).then_some(Self([first, second]))
    }

    /// The status, unless there is a choice.
    pub fn only(self) -> Option<StatusCode> {
        Some(self.0[0]).filter(|first| *first == self.0[1])
    }

    pub fn allows(self, status: StatusCode) -> bool {
        self.0.contains(&status)
    }

    pub fn all(self, holds: impl Fn(StatusCode) -> bool) -> bool {
        self.0.into_iter().all(holds)
    }
}

impl fmt::Display for Statuses {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.map(|status| status.as_u16()) {
            [first, second] if first == second => write!(f, "{first}"),
            [first, second] => write!(f, "{first} or {second}"),
        }
    }
}
