//! The status that a response must have.

use std::fmt;

use http::StatusCode;

use super::cursor::Cursor;

/// One status or several of one class: `200, 201 or 204`, or `2xx`. Two of different classes would
/// prove nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Statuses {
    /// Such as 200 or 400.
    class: u16,
    /// Bit `n` stands for the status `class + n`.
    members: u128,
}

const WHOLE_CLASS: u128 = (1 << 100) - 1;

impl Statuses {
    pub(crate) fn one(status: StatusCode) -> Self {
        let status = status.as_u16();
        Self { class: status - status % 100, members: 1 << (status % 100) }
    }

    /// Reads `404`, `200, 201 or 204`, or `2xx`.
    pub(crate) fn read(cursor: &mut Cursor<'_>) -> Option<Self> {
        if let Some(class) = cursor.attempt(class) {
            return Some(Self { class, members: WHOLE_CLASS });
        }
        let first = Self::one({ *cursor }.attempt(status_code)?);
        let of_class = |cursor: &mut Cursor<'_>| {
            Some(Self::one(status_code(cursor)?)).filter(|other| other.class == first.class)
        };
        let mut all = first;
        for other in cursor.choices(of_class)? {
            all.members |= other.members;
        }
        Some(all)
    }

    fn iter(self) -> impl Iterator<Item = StatusCode> {
        let numbers = (self.class..self.class + 100).filter(move |&status| self.allows(status));
        numbers.filter_map(|status| StatusCode::from_u16(status).ok())
    }

    /// The status, unless there is a choice.
    pub fn only(self) -> Option<StatusCode> {
        self.iter().next().filter(|_| self.members.is_power_of_two())
    }

    /// Whether `status` is one of them.
    pub fn allows(self, status: u16) -> bool {
        status - status % 100 == self.class && self.members & (1 << (status % 100)) != 0
    }

    /// Whether `status` is written out, and not only part of a class.
    pub(crate) fn names(self, status: u16) -> bool {
        self.members != WHOLE_CLASS && self.allows(status)
    }

    /// Whether `holds` is true of each.
    pub fn all(self, holds: impl Fn(StatusCode) -> bool) -> bool {
        self.iter().all(holds)
    }
}

/// `2xx`, which gives 200.
fn class(cursor: &mut Cursor<'_>) -> Option<u16> {
    cursor.any_of(&["status", "HTTP"]);
    let word = cursor.code().or_else(|| cursor.word())?.to_ascii_lowercase();
    let digit: u16 = word.strip_suffix("xx")?.parse().ok()?;
    (2..=5).contains(&digit).then(|| digit * 100)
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
        if self.members == WHOLE_CLASS {
            return write!(f, "{}xx", self.class / 100);
        }
        let statuses: Vec<String> = self.iter().map(|status| status.as_u16().to_string()).collect();
        match statuses.split_last() {
            Some((last, others @ [_, ..])) => write!(f, "{} or {last}", others.join(", ")),
            _ => f.write_str(&statuses.concat()),
        }
    }
}
