//! Which item of a reply's array is compared with which item of a block's array that is searched.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};

use runbook_core::json::Node;
use runbook_format::pattern::{ArrayPattern, Pattern, PatternKind};

use super::item_index::{Fact, ItemIndex, facts_of_pattern};
use super::matcher::Matcher;

/// Whether a value fits a pattern.
pub(super) type Fits = fn(&mut Matcher<'_>, &Pattern, Node<'_>) -> bool;

/// For this few items of a block, to try each item of the reply is quicker than to index them.
const FEW: usize = 4;

/// A block's array beside a reply's.
pub(super) struct Pairing<'a> {
    array: &'a ArrayPattern,
    actual: &'a [Node<'a>],
    fits: Fits,
    index: ItemIndex<'a>,
    classes: Vec<Class<'a>>,
    /// For each item of the block, its place in `classes`.
    pub(super) class_of: Vec<usize>,
}

/// Items of the block that fit the same values, so that one search serves them all.
struct Class<'a> {
    pattern: &'a Pattern,
    facts: Vec<Fact>,
}

impl<'a> Pairing<'a> {
    pub(super) fn new(
        matcher: &mut Matcher<'_>,
        array: &'a ArrayPattern,
        actual: &'a [Node<'a>],
        fits: Fits,
    ) -> Self {
        let (mut classes, mut class_of) = (Vec::new(), Vec::new());
        let mut by_signature = HashMap::new();
        for pattern in &array.items {
            class_of.push(*by_signature.entry(signature(matcher, pattern)).or_insert_with(|| {
                let is_long = array.items.len() > FEW;
                let facts = if is_long { facts_of_pattern(matcher, pattern) } else { Vec::new() };
                classes.push(Class { pattern, facts });
                classes.len() - 1
            }));
        }
        Self { array, actual, fits, index: ItemIndex::new(actual), classes, class_of }
    }

    /// The indexes in the reply's array that may fit the class, in ascending order.
    pub(super) fn candidates(&self, class: usize) -> &[usize] {
        self.index.candidates(&self.classes[class].facts)
    }

    /// The first index that fits the class, from `start` on.
    pub(super) fn first_fit(
        &self,
        matcher: &mut Matcher<'_>,
        class: usize,
        start: usize,
    ) -> Option<usize> {
        let candidates = self.candidates(class);
        let later = &candidates[candidates.partition_point(|&index| index < start)..];
        later.iter().copied().find(|&index| self.fits(matcher, class, index))
    }

    fn fits(&self, matcher: &mut Matcher<'_>, class: usize, index: usize) -> bool {
        (self.fits)(matcher, self.classes[class].pattern, self.actual[index])
    }

    /// For each item of the block, the index of its partner. None is used twice.
    pub(super) fn pairs(&self, matcher: &mut Matcher<'_>) -> Vec<Option<usize>> {
        if self.array.any_order { self.in_any_order(matcher) } else { self.in_order(matcher) }
    }

    fn in_order(&self, matcher: &mut Matcher<'_>) -> Vec<Option<usize>> {
        let mut is_used_up = vec![false; self.classes.len()];
        let mut pairs = Vec::with_capacity(self.class_of.len());
        let mut next = 0;
        for &class in &self.class_of {
            let found = if is_used_up[class] { None } else { self.first_fit(matcher, class, next) };
            match found {
                Some(index) => next = index + 1,
                None => is_used_up[class] = true,
            }
            pairs.push(found);
        }
        pairs
    }

    fn in_any_order(&self, matcher: &mut Matcher<'_>) -> Vec<Option<usize>> {
        let mut fitting: Vec<Vec<usize>> = Vec::with_capacity(self.classes.len());
        for class in 0..self.classes.len() {
            let candidates = self.candidates(class).iter().copied();
            let fits = candidates.filter(|&index| self.fits(matcher, class, index));
            // With as many as the block has items, one is always left.
            fitting.push(fits.take(self.class_of.len()).collect());
        }
        // Those with the least choice go first, so that few have to move aside.
        let mut turns = self.class_of.clone();
        turns.sort_by_key(|&class| fitting[class].len());
        let mut assignment = Assignment::new(fitting, self.actual.len());
        for class in turns {
            assignment.add(class);
        }
        let mut held = vec![VecDeque::new(); self.classes.len()];
        for (index, holder) in assignment.holders.into_iter().enumerate() {
            if let Some(class) = holder {
                held[class].push_back(index);
            }
        }
        self.class_of.iter().map(|&class| held[class].pop_front()).collect()
    }
}

/// A text that two patterns share only if they fit the same values.
fn signature(matcher: &Matcher<'_>, pattern: &Pattern) -> String {
    let mut signature = String::new();
    pattern.walk(&mut |part| {
        signature += &match &part.kind {
            PatternKind::Name(name) if matcher.is_pending(name) => "capture;".to_owned(),
            PatternKind::Array(array) => {
                format!("array {} {} {};", array.items.len(), array.any_order, array.other_items)
            }
            PatternKind::Object(object) => {
                let keys: Vec<_> = object.members.iter().map(|(key, _)| key).collect();
                format!("object {keys:?} {};", object.other_keys)
            }
            plain => format!("{plain:?};"),
        };
    });
    signature
}

/// Pairs as many items as can be. To take the first fit would fail `["<string>", "a"]` against
/// `["a", "b"]`.
struct Assignment {
    /// For each class, the indexes that fit it.
    fitting: Vec<Vec<usize>>,
    /// For each class, how many of those are known to be taken. A taken index is never free again.
    taken: Vec<usize>,
    /// The classes that a search has shown to lead to no free index.
    is_stuck: Vec<bool>,
    /// For each index, the class that has it.
    holders: Vec<Option<usize>>,
}

impl Assignment {
    fn new(fitting: Vec<Vec<usize>>, actual_length: usize) -> Self {
        let (taken, is_stuck) = (vec![0; fitting.len()], vec![false; fitting.len()]);
        Self { fitting, taken, is_stuck, holders: vec![None; actual_length] }
    }

    fn free_index(&mut self, class: usize) -> Option<usize> {
        loop {
            let index = *self.fitting[class].get(self.taken[class])?;
            if self.holders[index].is_none() {
                return Some(index);
            }
            self.taken[class] += 1;
        }
    }

    /// Gives `start` one more index, if need be from a class that can move to another.
    fn add(&mut self, start: usize) {
        // For each class that was reached: the class that wants one of its indexes, and that index.
        let mut wanted_by = HashMap::from([(start, None)]);
        let mut queue = VecDeque::from([start]);
        while let Some(class) = queue.pop_front() {
            if self.is_stuck[class] {
                continue;
            }
            if let Some(free) = self.free_index(class) {
                let mut next_move = Some((class, free));
                while let Some((taker, index)) = next_move {
                    self.holders[index] = Some(taker);
                    next_move = wanted_by[&taker];
                }
                return;
            }
            for &index in &self.fitting[class] {
                if let Some(holder) = self.holders[index]
                    && let Entry::Vacant(entry) = wanted_by.entry(holder)
                {
                    entry.insert(Some((class, index)));
                    queue.push_back(holder);
                }
            }
        }
        for class in wanted_by.into_keys() {
            self.is_stuck[class] = true;
        }
    }
}
