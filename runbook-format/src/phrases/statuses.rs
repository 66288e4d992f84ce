//! The status that a response must have.

use std::fmt;

use http::StatusCode;

use super::cursor::Cursor;

/// One status, or two of one class, as in `200 or 204`. Two of different classes would prove nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Statuses([StatusCode; 2]);

impl Statuses {
    pub(crate) fn one(status: StatusCode) -> Self {
        Self([status; 2])
    }

    /// Reads `404` or `200 or 204`.
    pub(crate) fn read(cursor: &mut Cursor<'_>) -> Option<Self> {
        let first = cursor.attempt(status_code)?;
        let second = cursor.attempt(|cursor| {
            cursor.words("or")?;
            status_code(cursor).filter(|second| first.as_u16() / 100 == second.as_u16() / 100)
        });
        Some(Self([first, second.unwrap_or(first)]))
    }

    /// The status, unless there is a choice.
    pub fn only(self) -> Option<StatusCode> {
        Some(self.0[0]).filter(|first| *first == self.0[1])
    }

    /// Whether `status` is one of them.
    pub fn allows(self, status: u16) -> bool {
        self.0.iter().any(|allowed| allowed.as_u16() == status)
    }

    /// Whether `holds` is true of each.
    pub fn all(self, holds: impl Fn(StatusCode) -> bool) -> bool {
        self.0.into_iter().all(holds)
    }
}

/// `404`, also as in `status 404` and `404 Not Found`.
fn status_code(cursor: &mut Cursor<'_>) -> Option<StatusCode> {
    cursor.any_of(&["status", "HTTP"]);
    let digits = cursor.code().or_else(|| cursor.word())?;
    let status = digits.parse::<StatusCode>().ok().filter(|status| status.as_u16() < 600)?;
    if let Some(reason) = status.canonical_reason() {
        cursor.words(reason);
    }
    Some(status)
}

impl fmt::Display for Statuses {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.map(|status| status.as_u16()) {
            [first, second] if first == second => write!(f, "{first}"),
            [first, second] => write!(f, "{first} or {second}"),
        }
    }
}
