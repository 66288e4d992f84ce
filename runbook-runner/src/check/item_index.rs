//! Finds the few items of a long array that could fit a pattern, so that not all have to be tried.
//!
//! A *fact* is the hash of a place in an item and of what stands there, such as "`user.id` is 7".
//! An item can fit a pattern only if it has each of the pattern's facts.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use runbook_core::json::{Node, Shape};
use runbook_format::pattern::{Pattern, PatternKind};

use super::matcher::{Matcher, UnknownNames};

pub(super) type Fact = u64;

/// This many items are quicker to try than to tell apart.
const FEW: usize = 4;

/// The items of a reply's array, by their facts.
pub(super) struct ItemIndex<'a> {
    items: &'a [Node<'a>],
    facts: OnceCell<Vec<Vec<Fact>>>,
    all: Group,
}

/// Items that share some facts.
#[derive(Default)]
struct Group {
    /// In ascending order.
    indexes: Vec<usize>,
    by_further_fact: OnceCell<HashMap<Fact, Group>>,
}

impl<'a> ItemIndex<'a> {
    pub(super) fn new(items: &'a [Node<'a>]) -> Self {
        let all = Group { indexes: (0..items.len()).collect(), ..Group::default() };
        Self { items, facts: OnceCell::new(), all }
    }

    /// The index of each item that has all of `facts`, and perhaps of others, in ascending order.
    pub(super) fn candidates(&self, facts: &[Fact]) -> &[usize] {
        let mut group = &self.all;
        for fact in facts {
            if group.indexes.len() <= FEW {
                break;
            }
            let Some(part) = group.by_further_fact.get_or_init(|| self.split(group)).get(fact)
            else {
                return &[];
            };
            // A fact that nearly all items have is not worth another split.
            if part.indexes.len() * 4 <= group.indexes.len() * 3 {
                group = part;
            }
        }
        &group.indexes
    }

    fn split(&self, group: &Group) -> HashMap<Fact, Group> {
        let facts = self.facts.get_or_init(|| self.items.iter().map(facts_of_item).collect());
        let mut parts: HashMap<Fact, Group> = HashMap::new();
        for &index in &group.indexes {
            for &fact in &facts[index] {
                let indexes = &mut parts.entry(fact).or_default().indexes;
                if indexes.last() != Some(&index) {
                    indexes.push(index);
                }
            }
        }
        parts
    }
}

/// A hash of the path from an item to one of its values.
#[derive(Clone, Copy)]
struct PathHash {
    /// `None` below an array of a pattern whose items may stand anywhere.
    with_indexes: Option<u64>,
    without_indexes: u64,
}

impl PathHash {
    const ITEM: Self = Self { with_indexes: Some(0), without_indexes: 0 };

    fn then(self, step: impl Hash) -> Self {
        let without_indexes = hash((self.without_indexes, &step));
        Self { with_indexes: self.with_indexes.map(|way| hash((way, &step))), without_indexes }
    }

    fn item(self, index: Option<usize>) -> Self {
        let with_indexes = self.with_indexes.zip(index).map(hash);
        Self { with_indexes, without_indexes: hash(self.without_indexes) }
    }

    /// The more exact of the two.
    fn fact(self) -> Fact {
        self.with_indexes.unwrap_or(self.without_indexes)
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn facts_of_item(item: &Node<'_>) -> Vec<Fact> {
    let mut facts = Vec::new();
    visit_value(*item, PathHash::ITEM, &mut |place| {
        facts.push(place.fact());
        if place.without_indexes != place.fact() {
            facts.push(place.without_indexes);
        }
    });
    facts
}

/// Calls `found` for each key and each plain value.
fn visit_value(value: Node<'_>, place: PathHash, found: &mut dyn FnMut(PathHash)) {
    match value.shape() {
        Shape::Null | Shape::Bool(_) => found(place.then(("word", value.raw()))),
        Shape::Number(number) => found(place.then(number)),
        Shape::String(text) => found(place.then(("text", &*text))),
        Shape::Array(items) => {
            for (index, item) in items.into_iter().enumerate() {
                visit_value(item, place.item(Some(index)), found);
            }
        }
        Shape::Object(members) => {
            for (key, member) in members {
                let place = place.then(&*key.text());
                found(place);
                visit_value(member, place, found);
            }
        }
    }
}

/// The facts that an item needs in order to fit `pattern`.
pub(super) fn facts_of_pattern(matcher: &mut Matcher<'_>, pattern: &Pattern) -> Vec<Fact> {
    let mut facts = Vec::new();
    // Only as a try, since a name that has no value yet is no mismatch here.
    matcher.holds(|matcher| {
        visit_pattern(matcher, pattern, PathHash::ITEM, &mut |place| facts.push(place.fact()));
    });
    facts
}

fn visit_pattern(
    matcher: &mut Matcher<'_>,
    pattern: &Pattern,
    place: PathHash,
    found: &mut dyn FnMut(PathHash),
) {
    match &pattern.kind {
        PatternKind::Type(_) | PatternKind::OneOf(_) => {}
        PatternKind::Literal(value) => visit_value(value.node(), place, found),
        PatternKind::Text(text) => {
            if let Some(text) = matcher.fill(text, UnknownNames::StayText, pattern.span) {
                found(place.then(("text", &*text)));
            }
        }
        PatternKind::Name(name) => {
            if !matcher.is_pending(name)
                && matcher.custom_type(name).is_none()
                && let Some(value) = matcher.value(name, pattern.span)
                && !value.is_untyped()
            {
                visit_value(value.node(), place, found);
            }
        }
        PatternKind::Array(array) => {
            for (index, item) in array.items.iter().enumerate() {
                let index = (!array.is_searched()).then_some(index);
                visit_pattern(matcher, item, place.item(index), found);
            }
        }
        PatternKind::Object(object) => {
            for (key, member) in
                object.members.iter().filter(|(_, member)| !member.allows_absence())
            {
                if let Some(key) = matcher.fill_key(key, member.span) {
                    let place = place.then(&*key);
                    found(place);
                    visit_pattern(matcher, member, place, found);
                }
            }
        }
    }
}
