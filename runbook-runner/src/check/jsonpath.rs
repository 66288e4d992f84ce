//! JSONPath (RFC 9535) on exact JSON.
//!
//! The engine walks a `serde_json::Value`, which rounds. So it only picks places, and the values
//! there are taken from the reply's own text.

use std::collections::{HashMap, HashSet};

use jsonpath_rfc9535::JsonPath;
use runbook_core::json::{Child, DeadEnd, Location, Node, Number, Selection, Shape};
use serde_json::Value;

use super::unreadable::Unreadable;

/// A number with at most this many digits survives as a float.
const EXACT_DIGITS: usize = 15;

/// A body in both forms.
pub(super) struct Tree<'a> {
    exact: Node<'a>,
    rounded: Value,
    numbers: Vec<&'a str>,
    repeated_key: Option<Location>,
}

impl<'a> Tree<'a> {
    pub(super) fn new(exact: Node<'a>) -> Self {
        let mut numbers = Vec::new();
        let rounded = to_value(exact, &mut numbers);
        Self { exact, rounded, numbers, repeated_key: exact.repeated_key() }
    }

    /// What any of `paths` selects, in the order of the reply.
    pub(super) fn select(&self, paths: &[String]) -> Result<Selection<'a>, Unreadable> {
        let mut selected = HashSet::new();
        for path in paths {
            let query = JsonPath::parse(path).map_err(|error| {
                Unreadable::Expression(format!(
                    "with its names filled in, this is not a valid JSONPath: {error}"
                ))
            })?;
            if path.contains('?') {
                self.refuse_rounding(path)?;
            }
            selected.extend(query.query_values(&self.rounded).into_iter().map(std::ptr::from_ref));
        }
        let mut selection = Selection {
            found: Vec::new(),
            dead_end: self.repeated_key.clone().map(DeadEnd::RepeatedKey),
        };
        if selection.dead_end.is_none() && !selected.is_empty() {
            collect(self.exact, &self.rounded, &mut Location::default(), &selected, &mut selection);
        }
        Ok(selection)
    }

    /// A filter compares integers of 64 bits exactly, and other numbers as floats.
    fn refuse_rounding(&self, path: &str) -> Result<(), Unreadable> {
        let in_path = path.split(|c: char| !c.is_ascii_alphanumeric() && !"-+.".contains(c));
        let numbers = || {
            self.numbers
                .iter()
                .copied()
                .chain(in_path.clone().filter(|it| Number::parse(it).is_some()))
        };
        if numbers().all(|number| number.len() <= EXACT_DIGITS && !number.contains(['e', 'E'])) {
            return Ok(());
        }
        let is_integer =
            |number: &str| number.parse::<i64>().is_ok() || number.parse::<u64>().is_ok();
        // For each float: the first number that gives it, or the first that is no such integer.
        let mut by_float: HashMap<u64, &str> = HashMap::new();
        let float = |number: &str| number.parse::<f64>().unwrap_or_default().to_bits();
        for number in numbers().filter(|number| !is_integer(number)) {
            by_float.entry(float(number)).or_insert(number);
        }
        for number in numbers() {
            if let Some(other) = by_float.get(&float(number))
                && Number::parse(number) != Number::parse(other)
            {
                return Err(Unreadable::Expression(format!(
                    "a filter cannot tell {number} from {other}; write \"Some item of\" or \"No item of\", which are exact"
                )));
            }
        }
        Ok(())
    }
}

fn to_value<'a>(node: Node<'a>, numbers: &mut Vec<&'a str>) -> Value {
    match node.shape() {
        Shape::Null => Value::Null,
        Shape::Bool(value) => value.into(),
        Shape::String(text) => text.into(),
        Shape::Number(_) => {
            let text = node.raw();
            numbers.push(text);
            let float = || text.parse::<f64>().unwrap_or_default().clamp(f64::MIN, f64::MAX).into();
            let integer = text
                .parse::<i64>()
                .map(Value::from)
                .or_else(|_| text.parse::<u64>().map(Value::from));
            integer.unwrap_or_else(|_| float())
        }
        Shape::Array(items) => items.into_iter().map(|item| to_value(item, numbers)).collect(),
        Shape::Object(members) => {
            members.into_iter().map(|(key, value)| (key.text(), to_value(value, numbers))).collect()
        }
    }
}

/// Walks both forms side by side, and keeps each exact value whose twin was selected.
fn collect<'a>(
    exact: Node<'a>,
    rounded: &Value,
    at: &mut Location,
    selected: &HashSet<*const Value>,
    selection: &mut Selection<'a>,
) {
    if selected.contains(&std::ptr::from_ref(rounded)) {
        selection.found.push((at.clone(), exact));
    }
    if !exact.is_container() || selection.found.len() == selected.len() {
        return;
    }
    let mut descend = |child, exact, rounded| {
        at.0.push(child);
        collect(exact, rounded, at, selected, selection);
        at.0.pop();
    };
    match exact.shape() {
        Shape::Array(items) => {
            for (index, item) in items.into_iter().enumerate() {
                descend(Child::Item(index), item, &rounded[index]);
            }
        }
        Shape::Object(members) => {
            for (key, value) in members {
                descend(Child::Key(key.text().into()), value, &rounded[&*key.text()]);
            }
        }
        _ => {}
    }
}
