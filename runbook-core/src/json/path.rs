//! Paths into a JSON value, and the one way to walk them.

use std::cmp::Reverse;
use std::fmt;

use super::node::{Node, Shape};

/// A path as someone wrote it, such as `data.*.id`. The empty one is the value itself.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Path(pub Vec<Segment>);

/// One part of a [`Path`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Segment {
    /// An object's key, or an array's index. Several in a row may be one key that holds dots.
    Key(String),
    /// The same, but never a part of a longer key.
    WholeKey(String),
    /// `*`: each item of an array.
    EachItem,
}

/// Where one value stands, such as `data[2].id`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Location(pub Vec<Child>);

/// One part of a [`Location`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Child {
    /// The value under a key.
    Key(String),
    /// The item at an index.
    Item(usize),
}

/// What a [`Path`] leads to.
#[derive(Debug, Default)]
pub struct Selection<'a> {
    /// The values at its end, in the order written.
    pub found: Vec<(Location, Node<'a>)>,
    /// The first place where it could not go on.
    pub dead_end: Option<DeadEnd>,
}

/// Why a [`Path`] could not go on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum DeadEnd {
    /// There is nothing at this location.
    MissingKey(Location),
    /// A `*` met an empty array, or another kind of value.
    NoItems(Location),
    /// The object has this key twice, and clients differ in which of the two they read.
    RepeatedKey(Location),
    /// This key holds a dot, and the path also leads somewhere if it is read as two keys.
    TwoReadings(Location),
}

/// What a key such as `id` does when it meets an array.
#[derive(Clone, Copy, PartialEq)]
enum KeyOnArray {
    IsMissing,
    TriesEachItem,
}

impl Path {
    /// Reads `data.0.id`, `data[0].id`, `data.*.id` or `$.data`.
    pub fn dotted(text: &str) -> Self {
        let text = if text == "$" { "" } else { text.strip_prefix("$.").unwrap_or(text) };
        let mut segments = Vec::new();
        for key in text.split(['.', '[', ']']) {
            match key {
                "" => {}
                "*" => segments.push(Segment::EachItem),
                key => segments.push(Segment::Key(key.to_owned())),
            }
        }
        Self(segments)
    }

    /// Reads a JSON Pointer, such as `/data/0/id`.
    pub fn pointer(text: &str) -> Option<Self> {
        if text.is_empty() {
            return Some(Self::default());
        }
        let keys = text.strip_prefix('/')?.split('/');
        Some(Self(
            keys.map(|key| Segment::WholeKey(key.replace("~1", "/").replace("~0", "~"))).collect(),
        ))
    }

    /// The values at the path.
    pub fn select<'a>(&self, root: Node<'a>) -> Selection<'a> {
        walk(Location::default(), root, &self.0, KeyOnArray::IsMissing)
    }

    /// The first value at the path, unless the path has two readings.
    pub fn first<'a>(&self, root: Node<'a>) -> Option<Node<'a>> {
        let selection = self.select(root);
        let is_clear = !matches!(selection.dead_end, Some(DeadEnd::TwoReadings(_)));
        selection.found.first().map(|(_, node)| *node).filter(|_| is_clear)
    }

    /// The first value in any reading, where `users.hash` also finds `users[3].hash`. For proving
    /// an absence.
    pub fn search<'a>(&self, root: Node<'a>) -> Option<(Location, Node<'a>)> {
        walk(Location::default(), root, &self.0, KeyOnArray::TriesEachItem).found.into_iter().next()
    }
}

impl<'a> Selection<'a> {
    fn ending(dead_end: DeadEnd) -> Self {
        Self { found: Vec::new(), dead_end: Some(dead_end) }
    }

    fn extend(&mut self, other: Self) {
        self.found.extend(other.found);
        self.dead_end = self.dead_end.take().or(other.dead_end);
    }
}

/// Follows `path` from `node`, which stands `at` that location.
fn walk<'a>(at: Location, node: Node<'a>, path: &[Segment], on_array: KeyOnArray) -> Selection<'a> {
    let Some((segment, rest)) = path.split_first() else {
        return Selection { found: vec![(at, node)], dead_end: None };
    };
    let each_item = |items: &[Node<'a>], path, mut selection: Selection<'a>| {
        for (index, item) in items.iter().enumerate() {
            selection.extend(walk(at.join(Child::Item(index)), *item, path, on_array));
        }
        selection
    };
    let shape = node.shape();
    let (Segment::Key(key) | Segment::WholeKey(key)) = segment else {
        return match shape {
            Shape::Array(items) if !items.is_empty() => {
                each_item(&items, rest, Selection::default())
            }
            _ => Selection::ending(DeadEnd::NoItems(at)),
        };
    };
    let here = at.join(Child::Key(key.clone()));
    match (shape, key.parse::<usize>()) {
        (Shape::Object(members), _) => walk_members(&at, &members, path, on_array)
            .unwrap_or_else(|| Selection::ending(DeadEnd::MissingKey(here))),
        (Shape::Array(items), Ok(index)) if index < items.len() => {
            walk(here, items[index], rest, on_array)
        }
        (Shape::Array(items), Err(_)) if on_array == KeyOnArray::TriesEachItem => {
            each_item(&items, path, Selection::ending(DeadEnd::MissingKey(here)))
        }
        _ => Selection::ending(DeadEnd::MissingKey(here)),
    }
}

/// `None` if `path` starts with none of the keys.
fn walk_members<'a>(
    at: &Location,
    members: &[(Node<'a>, Node<'a>)],
    path: &[Segment],
    on_array: KeyOnArray,
) -> Option<Selection<'a>> {
    // For each key that fits: the key, and where it leads.
    let mut readings: Vec<(Location, Selection<'a>)> = Vec::new();
    // Of a key that is repeated, the last value comes first: most clients read that one.
    for (key, value) in members.iter().rev() {
        let key = key.text();
        let Some(rest) = after_key(path, &key) else { continue };
        let here = at.join(Child::Key(key.into_owned()));
        let selection = walk(here.clone(), *value, rest, on_array);
        match readings.iter_mut().find(|(location, _)| *location == here) {
            Some((_, earlier)) => {
                earlier.dead_end = Some(DeadEnd::RepeatedKey(here));
                earlier.extend(selection);
            }
            None => readings.push((here, selection)),
        }
    }
    // Those that lead to a value come first, and among them the longest key.
    readings.sort_by_cached_key(|(at, it)| (it.found.is_empty(), Reverse(at.to_string().len())));
    let mut readings = readings.into_iter();
    let (location, mut selection) = readings.next()?;
    if readings.next().is_some_and(|(_, other)| !other.found.is_empty()) {
        selection.dead_end = Some(DeadEnd::TwoReadings(location));
    }
    Some(selection)
}

/// What is left of `path` after `key`, which takes one more segment for each dot in it.
pub fn after_key<'p>(mut path: &'p [Segment], key: &str) -> Option<&'p [Segment]> {
    if let [Segment::Key(first) | Segment::WholeKey(first), rest @ ..] = path
        && first == key
    {
        return Some(rest);
    }
    for part in key.split('.') {
        match path {
            [Segment::Key(first), rest @ ..] if first == part => path = rest,
            _ => return None,
        }
    }
    Some(path)
}

impl<'a> Node<'a> {
    /// The value at a JSON Pointer, such as `/data/0/id`.
    pub fn pointer(self, pointer: &str) -> Option<Node<'a>> {
        Path::pointer(pointer)?.first(self)
    }
}

impl Location {
    /// The location of a child of this value.
    #[must_use]
    pub fn join(&self, child: Child) -> Self {
        let mut joined = self.clone();
        joined.0.push(child);
        joined
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let keys = self.0.iter().map(|segment| match segment {
            Segment::Key(key) | Segment::WholeKey(key) => key,
            Segment::EachItem => "*",
        });
        f.write_str(&keys.collect::<Vec<_>>().join("."))
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (depth, child) in self.0.iter().enumerate() {
            match child {
                Child::Key(key) if depth == 0 => f.write_str(key)?,
                Child::Key(key) => write!(f, ".{key}")?,
                Child::Item(index) => write!(f, "[{index}]")?,
            }
        }
        Ok(())
    }
}
