//! Which item of a reply's array is compared with which item of the block's.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};

use runbook_core::json::Node;
use runbook_format::pattern::{ArrayPattern, Pattern, PatternKind};

/// For each item of the block, the index of its partner in `actual`. None is used twice.
pub(super) fn pair(
    array: &ArrayPattern,
    actual: &[Node<'_>],
    mut fits: impl FnMut(&Pattern, Node<'_>) -> bool,
) -> Vec<Option<usize>> {
    if array.any_order {
        return assign(&candidates(&array.items, actual, fits), actual.len());
    }
    let mut pairs = Vec::with_capacity(array.items.len());
    let mut next = 0;
    for item in &array.items {
        let found = (next..actual.len()).find(|&at| !array.other_items || fits(item, actual[at]));
        if let Some(index) = found {
            next = index + 1;
        }
        pairs.push(found);
    }
    pairs
}

/// For each item of the block, the indexes in `actual` that fit it.
fn candidates(
    items: &[Pattern],
    actual: &[Node<'_>],
    mut fits: impl FnMut(&Pattern, Node<'_>) -> bool,
) -> Vec<Vec<usize>> {
    // To try every pair would be quadratic, so the items are first grouped by their plain values.
    let mut groups_by_keys = HashMap::new();
    let mut all = Vec::with_capacity(items.len());
    for item in items {
        let (keys, values): (Vec<_>, Vec<_>) = plain_values(item).into_iter().unzip();
        let groups = groups_by_keys.entry(keys).or_insert_with_key(|keys| group_by(keys, actual));
        let group = groups.get(&values).into_iter().flatten().copied();
        all.push(group.filter(|&index| fits(item, actual[index])).take(items.len()).collect());
    }
    all
}

/// The same for values that are equal. Others may share it.
fn group_key(text: &str) -> String {
    // Adding zero turns -0 into 0.
    text.parse::<f64>().map_or_else(|_| text.to_owned(), |number| (number + 0.0).to_string())
}

/// The keys under which an item must have one exact value, with those values. `None` stands for
/// the item itself.
fn plain_values(item: &Pattern) -> Vec<(Option<&str>, String)> {
    let plain = |pattern: &Pattern| match &pattern.kind {
        PatternKind::Literal(value) => Some(group_key(&value.text())),
        PatternKind::Text(text) => text.as_text().map(group_key),
        _ => None,
    };
    let mut values = Vec::new();
    if let PatternKind::Object(object) = &item.kind {
        for (key, value) in &object.members {
            if let (Some(key), Some(value)) = (key.as_text(), plain(value)) {
                values.push((Some(key), value));
            }
        }
    } else if let Some(value) = plain(item) {
        values.push((None, value));
    }
    values
}

fn group_by(keys: &[Option<&str>], actual: &[Node<'_>]) -> HashMap<Vec<String>, Vec<usize>> {
    let mut groups: HashMap<_, Vec<_>> = HashMap::new();
    for (index, item) in actual.iter().enumerate() {
        let value_at = |key: &Option<&str>| {
            let value = key.map_or(Some(*item), |key| item.get(key))?;
            Some(group_key(&value.text()))
        };
        if let Some(values) = keys.iter().map(value_at).collect() {
            groups.entry(values).or_default().push(index);
        }
    }
    groups
}

/// Pairs as many items as can be. To take the first fit would fail `["<string>", "a"]` against
/// `["a", "b"]`.
fn assign(candidates: &[Vec<usize>], actual_length: usize) -> Vec<Option<usize>> {
    let mut index_of: Vec<Option<usize>> = vec![None; candidates.len()];
    let mut item_at: Vec<Option<usize>> = vec![None; actual_length];
    for start in 0..candidates.len() {
        // Searches for a free index, through the items that could move aside.
        let mut wanted_by = HashMap::new();
        let mut queue = VecDeque::from([start]);
        let mut free = None;
        while let (None, Some(item)) = (free, queue.pop_front()) {
            for &index in &candidates[item] {
                let Entry::Vacant(entry) = wanted_by.entry(index) else { continue };
                entry.insert(item);
                match item_at[index] {
                    Some(holder) => queue.push_back(holder),
                    None => {
                        free = Some(index);
                        break;
                    }
                }
            }
        }
        while let Some(index) = free {
            let item = wanted_by[&index];
            item_at[index] = Some(item);
            free = index_of[item].replace(index);
        }
    }
    index_of
}
