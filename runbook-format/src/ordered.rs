//! The values that have an order: numbers, and dates and times.

use std::cmp::Ordering;

use chrono::{DateTime, NaiveDate, Utc};
use runbook_core::json::Number;

/// A number of any size, or a point in time. The two kinds have no order between them.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Ordered<'a> {
    /// Compared exactly.
    Number(Number<'a>),
    /// In UTC, also if it was written with no zone.
    Time(DateTime<Utc>),
}

impl<'a> Ordered<'a> {
    /// Reads `9.50`, ISO 8601 (also with a space for its `T`), or a date as HTTP headers write it.
    pub fn parse(text: &'a str) -> Option<Self> {
        if let Some(number) = Number::parse(text) {
            return Some(Self::Number(number));
        }
        let time = iso_8601(&text.replacen(' ', "T", 1));
        time.or_else(|| Some(DateTime::parse_from_rfc2822(text).ok()?.to_utc())).map(Self::Time)
    }

    /// `a number` or `a date or a time`.
    pub fn kind(self) -> &'static str {
        match self {
            Self::Number(_) => "a number",
            Self::Time(_) => "a date or a time",
        }
    }
}

impl PartialOrd for Ordered<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Number(one), Self::Number(other)) => one.partial_cmp(other),
            (Self::Time(one), Self::Time(other)) => one.partial_cmp(other),
            _ => None,
        }
    }
}

/// `YYYY-MM-DD`, then perhaps `THH:MM`, seconds, their fraction and a zone.
pub fn iso_8601(text: &str) -> Option<DateTime<Utc>> {
    let mut rest = text;
    let year = number(&mut rest, "", 4, 9999)?.cast_signed();
    let (month, day) = (number(&mut rest, "-", 2, 12)?, number(&mut rest, "-", 2, 31)?);
    let midnight = NaiveDate::from_ymd_opt(year, month, day)?.and_hms_opt(0, 0, 0)?.and_utc();
    if rest.is_empty() {
        return Some(midnight);
    }
    let mut seconds = number(&mut rest, "T", 2, 23)? * 3600 + number(&mut rest, ":", 2, 59)? * 60;
    let mut nanoseconds = 0;
    if let Some(more) = number(&mut rest, ":", 2, 60) {
        seconds += more;
        if let Some(fraction) = rest.strip_prefix(['.', ',']) {
            rest = fraction.trim_start_matches(|c: char| c.is_ascii_digit());
            let digits =
                Some(&fraction[..fraction.len() - rest.len()]).filter(|it| !it.is_empty())?;
            nanoseconds = format!("{digits:0<9.9}").parse().ok()?;
        }
    }
    let ahead_of_utc = zone(&mut rest);
    let timestamp = midnight.timestamp() + i64::from(seconds) - ahead_of_utc;
    DateTime::from_timestamp(timestamp, nanoseconds).filter(|_| rest.is_empty())
}

/// Reads `Z`, `+05:30`, `-0500`, `+01` or nothing, in seconds.
fn zone(rest: &mut &str) -> i64 {
    for (mark, sign) in [("+", 1), ("-", -1)] {
        if let Some(hours) = number(rest, mark, 2, 23) {
            let minutes = number(rest, ":", 2, 59).or_else(|| number(rest, "", 2, 59));
            return sign * i64::from(hours * 3600 + minutes.unwrap_or(0) * 60);
        }
    }
    *rest = rest.strip_prefix('Z').unwrap_or(rest);
    0
}

/// Reads `mark` and then exactly `digits` digits, if they are there and at most `most`.
fn number(rest: &mut &str, mark: &str, digits: usize, most: u32) -> Option<u32> {
    let (number, after) = rest.strip_prefix(mark)?.split_at_checked(digits)?;
    let mut value = 0;
    for digit in number.chars() {
        value = value * 10 + digit.to_digit(10)?;
    }
    if value > most {
        return None;
    }
    *rest = after;
    Some(value)
}
