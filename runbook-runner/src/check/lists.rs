//! Whether a list is sorted, and whether it has an item twice.

use std::collections::HashMap;

use runbook_core::diagnostic::Span;
use runbook_core::json::{Location, Node, Path, Shape};
use runbook_format::ordered::Ordered;
use runbook_format::phrases::api::{Direction, Order};

use super::mismatch::{Mismatch, MismatchKind, ReplyPath};
use super::source::Found;

type Held = Result<(), Box<Mismatch>>;

/// The items of an array, and where it stands.
struct List<'a> {
    found: &'a Found,
    span: Span,
    /// Of each item, its value at the key.
    values: Vec<(Location, Node<'a>)>,
}

impl<'a> List<'a> {
    /// Each item must have one value at `key`.
    fn new(found: &'a Found, key: &Path, span: Span) -> Result<Self, Box<Mismatch>> {
        let mut list = Self { found, span, values: Vec::new() };
        let Shape::Array(items) = found.value.node().shape() else { return Ok(list) };
        for (index, item) in items.into_iter().enumerate() {
            let mut selection = key.select(item);
            let mut path = found.path.item(index);
            match selection.found.pop() {
                Some((at, value))
                    if selection.dead_end.is_none()
                        && selection.found.is_empty()
                        && value.repeated_key().is_none() =>
                {
                    path.location.0.extend(at.0);
                    list.values.push((path.location, value));
                }
                _ => {
                    let expected = if key.0.is_empty() {
                        "to have no key twice".into()
                    } else {
                        format!("to have one `{key}`")
                    };
                    let mismatch = Mismatch::new(span, path, MismatchKind::Statement);
                    return Err(mismatch.expected(expected).actual(item.to_json()).into());
                }
            }
        }
        Ok(list)
    }

    fn mismatch(&self, index: usize, kind: MismatchKind, expected: String) -> Held {
        let (location, value) = self.values[index].clone();
        let path = ReplyPath { part: self.found.path.part.clone(), location };
        Err(Mismatch::new(self.span, path, kind).expected(expected).actual(value.to_json()).into())
    }
}

/// By value if all are numbers, by instant if all are times, and else as strings by code point.
pub(super) fn sorted(found: &Found, order: &Order, span: Span) -> Held {
    let list = List::new(found, &order.key, span)?;
    let texts: Vec<_> = list.values.iter().map(|(_, value)| value.text()).collect();
    let ordered: Option<Vec<_>> = texts.iter().map(|text| Ordered::parse(text)).collect();
    let ordered = ordered.filter(|all| all.windows(2).all(|pair| pair[0].kind() == pair[1].kind()));
    if ordered.is_none()
        && let Some(index) = list.values.iter().position(|(_, value)| value.as_str().is_none())
    {
        let expected =
            "a string, or a number among numbers; for objects, say what they are sorted `by`";
        return list.mismatch(index, MismatchKind::WrongType, expected.into());
    }
    for index in 1..texts.len() {
        let step = match &ordered {
            Some(ordered) => ordered[index - 1].partial_cmp(&ordered[index]),
            None => Some(texts[index - 1].cmp(&texts[index])),
        };
        let (holds, bound) = match order.direction {
            Direction::Ascending => (step.is_some_and(|it| it.is_le()), "least"),
            Direction::Descending => (step.is_some_and(|it| it.is_ge()), "most"),
        };
        if !holds {
            let before = list.values[index - 1].1.compact();
            let expected = format!("to be in order, and so at {bound} {before}");
            return list.mismatch(index, MismatchKind::Statement, expected);
        }
    }
    Ok(())
}

pub(super) fn distinct(found: &Found, key: &Path, span: Span) -> Held {
    let list = List::new(found, key, span)?;
    let mut seen = HashMap::with_capacity(list.values.len());
    for (index, (location, value)) in list.values.iter().enumerate() {
        if let Some(first) = seen.insert(*value, location) {
            return list.mismatch(
                index,
                MismatchKind::Statement,
                format!("to differ from {first}"),
            );
        }
    }
    Ok(())
}
