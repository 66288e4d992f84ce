//! Names whose value the harness makes: `<new uuid>`, `<now>` and `<today - 3 days>`.

use chrono::{DateTime, Datelike, Months, SecondsFormat, TimeDelta, Utc};

/// What such a name asks for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Generated {
    /// `<new uuid for order>`, with what it is for in small letters. That may be empty.
    Uuid(String),
    /// `<now>` or `<today>`, perhaps shifted.
    Time(Time),
}

/// A time, counted from the start of a step.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Time {
    precision: Precision,
    shift: Shift,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Precision {
    Instant,
    Day,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Shift {
    Seconds(i64),
    Months(i64),
}

const DAY: i64 = 24 * 60 * 60;

impl Generated {
    /// `None` for any other name. An error says what to write, where a time is surely meant.
    pub fn parse(name: &str) -> Option<Result<Self, &'static str>> {
        let name = name.to_lowercase();
        match name.split_whitespace().collect::<Vec<_>>()[..] {
            ["new", "uuid"] => return Some(Ok(Self::Uuid(String::new()))),
            ["new", "uuid", "for", ref purpose @ ..] if !purpose.is_empty() => {
                return Some(Ok(Self::Uuid(purpose.join(" "))));
            }
            _ => {}
        }
        let (precision, rest) = match name.strip_prefix("now") {
            Some(rest) => (Precision::Instant, rest.trim()),
            None => (Precision::Day, name.strip_prefix("today")?.trim()),
        };
        let shift = if rest.is_empty() { Ok(Shift::Seconds(0)) } else { shift(rest, precision)? };
        Some(shift.map(|shift| Self::Time(Time { precision, shift })))
    }
}

/// Reads `+ 2 hours`. `None` if no sign and number stand there, as in `<now-playing>`.
fn shift(text: &str, precision: Precision) -> Option<Result<Shift, &'static str>> {
    let number = text.strip_prefix(['+', '-', '−'])?.trim_start();
    let unit = number.trim_start_matches(|c: char| c.is_ascii_digit());
    if unit.len() == number.len() {
        return None;
    }
    let Ok(amount) = number[..number.len() - unit.len()].parse::<u32>() else {
        return Some(Err("write a smaller number"));
    };
    let amount = i64::from(amount) * if text.starts_with('+') { 1 } else { -1 };
    let unit = unit.trim();
    Some(Ok(match (unit.strip_suffix('s').unwrap_or(unit), precision) {
        ("second", Precision::Instant) => Shift::Seconds(amount),
        ("minute", Precision::Instant) => Shift::Seconds(amount * 60),
        ("hour", Precision::Instant) => Shift::Seconds(amount * 60 * 60),
        ("day", _) => Shift::Seconds(amount * DAY),
        ("week", _) => Shift::Seconds(amount * 7 * DAY),
        ("month", _) => Shift::Months(amount),
        ("year", _) => Shift::Months(amount * 12),
        (_, Precision::Instant) => {
            return Some(Err(
                "write a whole number of seconds, minutes, hours, days, weeks, months or years, as in `<now + 2 hours>`",
            ));
        }
        (_, Precision::Day) => {
            return Some(Err(
                "write a whole number of days, weeks, months or years, as in `<today - 3 days>`",
            ));
        }
    }))
}

impl Time {
    /// In ISO 8601. `None` if its year has more than four digits.
    pub fn counted_from(self, start: DateTime<Utc>) -> Option<String> {
        let months = |count: i64| u32::try_from(count.abs()).ok().map(Months::new);
        let time = match self.shift {
            Shift::Seconds(count) => start.checked_add_signed(TimeDelta::try_seconds(count)?)?,
            Shift::Months(count @ ..0) => start.checked_sub_months(months(count)?)?,
            Shift::Months(count) => start.checked_add_months(months(count)?)?,
        };
        (0..=9999).contains(&time.year()).then(|| match self.precision {
            // In whole seconds, what an earlier step wrote could be "after `<now>`".
            Precision::Instant => time.to_rfc3339_opts(SecondsFormat::Millis, true),
            Precision::Day => time.date_naive().to_string(),
        })
    }
}
