//! Paths into a JSON value, and the one way to walk them.

use std::fmt;

use super::node::{Node, Shape};

/// A path as someone wrote it, such as `data.*.id`. The empty one is the value itself.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Path(pub Vec<Segment>);

/// One part of a [`Path`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Segment {
    /// An object's key, or an array's index.
    Key(String),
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
            keys.map(|key| Segment::Key(key.replace("~1", "/").replace("~0", "~"))).collect(),
        ))
    }

    /// The values at the path.
    pub fn select<'a>(&self, root: Node<'a>) -> Selection<'a> {
        self.walk(root, KeyOnArray::IsMissing)
    }

    /// The first value at the path.
    pub fn first<'a>(&self, root: Node<'a>) -> Option<Node<'a>> {
        self.select(root).found.first().map(|(_, node)| *node)
    }

    /// Like [`Path::first`], but `users.hash` also finds `users[3].hash`. For proving an absence.
    pub fn search<'a>(&self, root: Node<'a>) -> Option<Node<'a>> {
        self.walk(root, KeyOnArray::TriesEachItem).found.first().map(|(_, node)| *node)
    }

    fn walk<'a>(&self, root: Node<'a>, on_array: KeyOnArray) -> Selection<'a> {
        let mut selection = Selection { found: vec![(Location::default(), root)], dead_end: None };
        for segment in &self.0 {
            for (location, node) in std::mem::take(&mut selection.found) {
                selection.descend(location, node, segment, on_array);
            }
        }
        selection
    }
}

impl<'a> Selection<'a> {
    fn descend(&mut self, at: Location, node: Node<'a>, segment: &Segment, on_array: KeyOnArray) {
        let Segment::Key(key) = segment else {
            let items = items_of(node);
            if items.is_empty() {
                self.dead_end.get_or_insert(DeadEnd::NoItems(at.clone()));
            }
            for (index, item) in items.into_iter().enumerate() {
                self.found.push((at.join(Child::Item(index)), item));
            }
            return;
        };
        let (location, values) = (at.join(Child::Key(key.clone())), values_under(node, key));
        if values.len() > 1 {
            self.dead_end.get_or_insert(DeadEnd::RepeatedKey(location.clone()));
        }
        if !values.is_empty() {
            self.found.extend(values.into_iter().map(|value| (location.clone(), value)));
            return;
        }
        self.dead_end.get_or_insert(DeadEnd::MissingKey(location));
        if on_array == KeyOnArray::TriesEachItem && key.parse::<usize>().is_err() {
            for (index, item) in items_of(node).into_iter().enumerate() {
                self.descend(at.join(Child::Item(index)), item, segment, on_array);
            }
        }
    }
}

/// Of a key that is repeated, the last value comes first: most clients read that one.
fn values_under<'a>(node: Node<'a>, key: &str) -> Vec<Node<'a>> {
    let Shape::Object(members) = node.shape() else { return Vec::from_iter(node.get(key)) };
    let named = members.into_iter().rev().filter(|(name, _)| name.text() == key);
    named.map(|(_, value)| value).collect()
}

fn items_of(node: Node<'_>) -> Vec<Node<'_>> {
    match node.shape() {
        Shape::Array(items) => items,
        _ => Vec::new(),
    }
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
            Segment::Key(key) => key,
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
