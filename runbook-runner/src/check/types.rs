//! The built-in types, such as `<uuid>`.

use chrono::NaiveDate;
use runbook_core::json::{Node, Shape};
use runbook_format::pattern::Type;

pub(super) fn fits(kind: Type, node: Node<'_>) -> bool {
    match (kind, node.shape()) {
        (Type::Any, _)
        | (Type::Number, Shape::Number(_))
        | (Type::String, Shape::String(_))
        | (Type::Array, Shape::Array(_))
        | (Type::Object, Shape::Object(_))
        | (Type::Boolean, Shape::Bool(_)) => true,
        (Type::Integer, Shape::Number(number)) => number.is_integer(),
        (Type::Uuid, Shape::String(text)) => is_uuid(&text),
        (Type::Iso8601, Shape::String(text)) => iso_8601(&text).is_some(),
        (Type::Empty, Shape::String(text)) => text.is_empty(),
        (Type::Empty, Shape::Array(items)) => items.is_empty(),
        (Type::Empty, Shape::Object(members)) => members.is_empty(),
        _ => false,
    }
}

fn is_uuid(text: &str) -> bool {
    let fits = |(at, byte): (usize, u8)| {
        if matches!(at, 8 | 13 | 18 | 23) { byte == b'-' } else { byte.is_ascii_hexdigit() }
    };
    text.len() == 36 && text.bytes().enumerate().all(fits)
}

/// `YYYY-MM-DD`, then perhaps `THH:MM`, seconds, their fraction and a zone.
fn iso_8601(text: &str) -> Option<()> {
    let mut rest = text;
    let year = number(&mut rest, "", 4, 9999)?;
    NaiveDate::from_ymd_opt(
        year.cast_signed(),
        number(&mut rest, "-", 2, 12)?,
        number(&mut rest, "-", 2, 31)?,
    )?;
    if rest.is_empty() {
        return Some(());
    }
    number(&mut rest, "T", 2, 23)?;
    number(&mut rest, ":", 2, 59)?;
    if number(&mut rest, ":", 2, 60).is_some()
        && let Some(fraction) = rest.strip_prefix(['.', ','])
    {
        rest = fraction
            .strip_prefix(|c: char| c.is_ascii_digit())?
            .trim_start_matches(|c: char| c.is_ascii_digit());
    }
    if number(&mut rest, "+", 2, 23).or_else(|| number(&mut rest, "-", 2, 23)).is_some() {
        number(&mut rest, ":", 2, 59).or_else(|| number(&mut rest, "", 2, 59));
    } else {
        rest = rest.strip_prefix('Z').unwrap_or(rest);
    }
    rest.is_empty().then_some(())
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
