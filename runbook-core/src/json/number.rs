//! Exact comparison of JSON numbers.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

/// A JSON number, compared by its exact value: `1` equals `1.0` and `10e-1`.
#[derive(Debug, Clone, Copy)]
pub struct Number<'a>(pub(super) &'a str);

/// `sign × 0.digits × 10^exponent`, with no zero at either end of the digits.
#[derive(Hash)]
struct Decimal {
    sign: Ordering,
    exponent: i128,
    digits: String,
}

impl<'a> Number<'a> {
    /// A number as text spells it, such as `-12.50`, `007` or `1e3`.
    pub fn parse(text: &'a str) -> Option<Self> {
        let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|it| it.is_ascii_digit());
        let unsigned = text.strip_prefix('-').unwrap_or(text);
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, "0"));
        let is_number = is_digits(whole) && is_digits(fraction) && exponent.parse::<i64>().is_ok();
        is_number.then_some(Self(text))
    }

    /// Whether the value has no fraction.
    pub fn is_integer(self) -> bool {
        self.decimal().is_some_and(|decimal| decimal.exponent >= decimal.digits.len() as i128)
    }

    /// `None` for an exponent past 64 bits. Such a number equals only its own spelling.
    fn decimal(self) -> Option<Decimal> {
        let (mantissa, exponent) = self.0.split_once(['e', 'E']).unwrap_or((self.0, "0"));
        let unsigned = mantissa.trim_start_matches('-');
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let all = [whole, fraction].concat();
        let significant = all.trim_start_matches('0');
        if significant.is_empty() {
            return Some(Decimal { sign: Ordering::Equal, exponent: 0, digits: String::new() });
        }
        let shift = significant.len() as i128 - fraction.len() as i128;
        Some(Decimal {
            sign: if mantissa.starts_with('-') { Ordering::Less } else { Ordering::Greater },
            exponent: i128::from(exponent.parse::<i64>().ok()?) + shift,
            digits: significant.trim_end_matches('0').to_owned(),
        })
    }
}

impl PartialEq for Number<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

impl Hash for Number<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.decimal().hash(state);
    }
}

impl PartialOrd for Number<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        if self.0 == other.0 {
            return Some(Ordering::Equal);
        }
        let (a, b) = (self.decimal()?, other.decimal()?);
        let size = (a.exponent, &a.digits).cmp(&(b.exponent, &b.digits));
        Some(a.sign.cmp(&b.sign).then(if a.sign.is_lt() { size.reverse() } else { size }))
    }
}
