//! Which item of a reply's array answers which item of the block's.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};

use runbook_core::json::Node;
use runbook_format::script::{Pattern, Shape};

use super::{Judge, Place};

impl Judge<'_, '_> {
    pub(super) fn compare_array(
        &mut self,
        pattern: &Pattern,
        actual: &[Node<'_>],
        place: &Place<'_>,
    ) {
        let Shape::Array { items, any_order, other_items } = &pattern.shape else { return };
        if !other_items && items.len() != actual.len() {
            let noun = if items.len() == 1 { "item" } else { "items" };
            self.differ(pattern.span, |_| {
                format!("{place}: expected {} {noun}, got {}", items.len(), actual.len())
            });
        }
        for (item, index) in items.iter().zip(self.pair(items, actual, *any_order, *other_items)) {
            match index {
                Some(index) => self.compare(item, Some(actual[index]), &Place::Index(place, index)),
                None if *any_order || *other_items => {
                    let elsewhere = actual.iter().any(|node| self.fits(item, *node));
                    let which = match (elsewhere, any_order) {
                        (false, _) => "no item",
                        (true, true) => "no further item",
                        (true, false) => "no item in this order",
                    };
                    self.differ(item.span, |judge| {
                        format!("{place}: {which} matches {}", judge.show(&item.to_string()))
                    });
                }
                None => {}
            }
        }
    }

    /// For each expected item, the place of the one that it is compared with. None serves twice.
    pub(super) fn pair(
        &mut self,
        items: &[Pattern],
        actual: &[Node<'_>],
        any_order: bool,
        other_items: bool,
    ) -> Vec<Option<usize>> {
        if any_order {
            // To try every pair would be quadratic, so the items are first sorted by their plain values.
            let mut sorted: HashMap<Vec<&str>, HashMap<Vec<String>, Vec<usize>>> = HashMap::new();
            let fitting = |item| {
                let (keys, values) = plain_values(item).into_iter().unzip();
                let by_values = sorted.entry(keys).or_insert_with_key(|keys| sort_by(keys, actual));
                let candidates =
                    by_values.get::<Vec<String>>(&values).into_iter().flatten().copied();
                candidates
                    .filter(|&index| self.fits(item, actual[index]))
                    .take(items.len())
                    .collect()
            };
            return assign(&items.iter().map(fitting).collect::<Vec<_>>(), actual.len());
        }
        let mut next = 0;
        let in_order = items.iter().map(|item| {
            let found = (next..actual.len())
                .find(|&index| !other_items || self.fits(item, actual[index]))?;
            next = found + 1;
            Some(found)
        });
        in_order.collect()
    }

    pub(super) fn fits(&mut self, pattern: &Pattern, node: Node<'_>) -> bool {
        self.holds(|judge| judge.compare(pattern, Some(node), &Place::Body))
    }
}

/// Stands for an item itself, among the keys of its plain values.
const ITSELF: &str = "\0";

/// The same for values that are equal. Others may share it.
fn sort_key(text: &str) -> String {
    text.parse::<f64>().map_or_else(|_| text.to_owned(), |number| (number + 0.0).to_string())
}

/// The keys under which an item must have one exact value, with those values.
fn plain_values(item: &Pattern) -> Vec<(&str, String)> {
    let plain = |pattern: &Pattern| match &pattern.shape {
        Shape::Literal(value) => Some(sort_key(&value.text())),
        Shape::Text(text) => text.as_text().map(sort_key),
        _ => None,
    };
    match &item.shape {
        Shape::Object { members, .. } => members
            .iter()
            .filter_map(|(key, value)| key.as_text().filter(|key| *key != ITSELF).zip(plain(value)))
            .collect(),
        _ => plain(item).map(|value| (ITSELF, value)).into_iter().collect(),
    }
}

fn sort_by(keys: &[&str], actual: &[Node<'_>]) -> HashMap<Vec<String>, Vec<usize>> {
    let mut sorted: HashMap<_, Vec<_>> = HashMap::new();
    for (index, item) in actual.iter().enumerate() {
        let value = |key: &&str| {
            Some(sort_key(&if *key == ITSELF { *item } else { item.get(key)? }.text()))
        };
        if let Some(values) = keys.iter().map(value).collect() {
            sorted.entry(values).or_default().push(index);
        }
    }
    sorted
}

/// A largest matching. To take the first fit would fail `["<string>", "a"]` against `["a", "b"]`.
fn assign(fitting: &[Vec<usize>], places: usize) -> Vec<Option<usize>> {
    let mut place_of: Vec<Option<usize>> = vec![None; fitting.len()];
    let mut item_at: Vec<Option<usize>> = vec![None; places];
    for start in 0..fitting.len() {
        // Searches for a free place, through the items that could move aside.
        let mut asked_by = HashMap::new();
        let mut queue = VecDeque::from([start]);
        let mut free = None;
        while let (None, Some(item)) = (free, queue.pop_front()) {
            for &place in &fitting[item] {
                if let Entry::Vacant(entry) = asked_by.entry(place) {
                    entry.insert(item);
                    queue.extend(item_at[place]);
                    free = free.or(item_at[place].is_none().then_some(place));
                }
            }
        }
        while let Some(place) = free {
            let item = asked_by[&place];
            item_at[place] = Some(item);
            free = place_of[item].replace(place);
        }
    }
    place_of
}
