//! One tree for XML and HTML, as the XPath engine wants to see it.

use std::cell::Cell;
use std::cmp::Ordering;
use std::collections::HashMap;

use xpath_eval::{ExpandedName, Node, NodeKind};

/// Browsers stop at this depth too.
pub(super) const MAX_DEPTH: usize = 512;

/// How many nodes one XPath may visit in any document, and how many more for each of its nodes.
const FREE_VISITS: usize = 10_000_000;
const VISITS_PER_NODE: usize = 100;

/// The nodes in document order: an element, its attributes, then its children.
pub(super) struct Tree {
    nodes: Vec<Entry>,
    /// The elements that are not closed yet, after the root.
    open: Vec<usize>,
    /// Each prefix that the document declares, and its first URI.
    pub(super) namespaces: HashMap<String, String>,
    /// In HTML, letter case does not matter in a name.
    ignores_case: bool,
}

struct Entry {
    kind: NodeKind,
    parent: usize,
    /// The index after its last descendant.
    end: usize,
    name: Name,
    text: String,
}

/// A default namespace is left out, so that a path needs no prefix for it.
#[derive(Default)]
pub(super) struct Name {
    pub(super) uri: Option<String>,
    pub(super) local: String,
}

impl Tree {
    pub(super) fn new(ignores_case: bool) -> Self {
        let root = Entry {
            kind: NodeKind::Root,
            parent: 0,
            end: 1,
            name: Name::default(),
            text: String::new(),
        };
        Self { nodes: vec![root], open: vec![0], namespaces: HashMap::new(), ignores_case }
    }

    /// How many elements are open.
    pub(super) fn depth(&self) -> usize {
        self.open.len() - 1
    }

    /// Adds a node to the innermost open element.
    pub(super) fn add(&mut self, kind: NodeKind, name: Name, text: &str) {
        let parent = self.open[self.depth()];
        match self.nodes.last_mut() {
            // Text, an entity and CDATA in a row are one node.
            Some(last) if kind == NodeKind::Text && last.kind == kind && last.parent == parent => {
                last.text += text
            }
            _ => self.nodes.push(Entry {
                kind,
                parent,
                end: self.nodes.len() + 1,
                name,
                text: text.into(),
            }),
        }
        self.nodes[0].end = self.nodes.len();
    }

    pub(super) fn open(&mut self, name: Name) -> Result<(), String> {
        if self.depth() == MAX_DEPTH {
            return Err(too_deep());
        }
        self.add(NodeKind::Element, name, "");
        self.open.push(self.nodes.len() - 1);
        Ok(())
    }

    pub(super) fn close(&mut self) {
        if self.depth() > 0
            && let Some(element) = self.open.pop()
        {
            self.nodes[element].end = self.nodes.len();
        }
    }
}

pub(super) fn too_deep() -> String {
    format!("the body is nested deeper than the limit of {MAX_DEPTH} levels")
}

/// Whether `//Fault` also finds `<soap:Fault>`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Prefixes {
    /// It does not, as in any XPath.
    Needed,
    /// It does, so that an absence does not hold for want of a prefix.
    Optional,
}

pub(super) struct View<'a> {
    tree: &'a Tree,
    prefixes: Prefixes,
    /// The engine walks all siblings for each step along them, so a path can cost the square of the size.
    visits_left: Cell<usize>,
}

impl<'a> View<'a> {
    pub(super) fn new(tree: &'a Tree, prefixes: Prefixes) -> Self {
        let visits_left = Cell::new(FREE_VISITS + VISITS_PER_NODE * tree.nodes.len());
        Self { tree, prefixes, visits_left }
    }

    /// Once it is, the tree looks empty, and what the engine gives means nothing.
    pub(super) fn is_used_up(&self) -> bool {
        self.visits_left.get() == 0
    }

    fn may_visit(&self, nodes: usize) -> bool {
        self.visits_left.set(self.visits_left.get().saturating_sub(nodes));
        !self.is_used_up()
    }
}

#[derive(Clone, Copy)]
pub(super) struct Handle<'a> {
    view: &'a View<'a>,
    index: usize,
}

impl<'a> Handle<'a> {
    pub(super) fn root(view: &'a View<'a>) -> Self {
        Self { view, index: 0 }
    }

    fn entry(self) -> &'a Entry {
        &self.view.tree.nodes[self.index]
    }

    /// Its attributes, then its children.
    fn below(self) -> impl Iterator<Item = Self> + 'a {
        let at = move |index| {
            (index < self.entry().end && self.view.may_visit(1)).then_some(Self { index, ..self })
        };
        std::iter::successors(at(self.index + 1), move |node| at(node.entry().end))
    }
}

impl PartialEq for Handle<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index
    }
}

impl Eq for Handle<'_> {}

impl<'a> Node<'a> for Handle<'a> {
    fn kind(self) -> NodeKind {
        self.entry().kind
    }

    fn parent(self) -> Option<Self> {
        (self.index > 0).then(|| Self { index: self.entry().parent, ..self })
    }

    fn children(self) -> impl Iterator<Item = Self> + 'a {
        self.below().skip_while(|node| node.kind() == NodeKind::Attribute)
    }

    fn attributes(self) -> impl Iterator<Item = Self> + 'a {
        self.below().take_while(|node| node.kind() == NodeKind::Attribute)
    }

    fn namespaces(self) -> impl Iterator<Item = Self> + 'a {
        std::iter::empty()
    }

    fn expanded_name(self) -> Option<ExpandedName> {
        let Name { uri, local } = &self.entry().name;
        (!local.is_empty())
            .then(|| ExpandedName { namespace_uri: uri.clone(), local_name: local.clone() })
    }

    fn has_expanded_name(self, uri: Option<&str>, local: &str) -> bool {
        let name = &self.entry().name;
        (name.local == local
            || self.view.tree.ignores_case && name.local.eq_ignore_ascii_case(local))
            && (name.uri.as_deref() == uri
                || uri.is_none() && self.view.prefixes == Prefixes::Optional)
    }

    fn string_value(self) -> String {
        if !matches!(self.kind(), NodeKind::Root | NodeKind::Element) {
            return self.entry().text.clone();
        }
        let inside = &self.view.tree.nodes[self.index..self.entry().end];
        if !self.view.may_visit(inside.len()) {
            return String::new();
        }
        inside
            .iter()
            .filter(|node| node.kind == NodeKind::Text)
            .map(|node| node.text.as_str())
            .collect()
    }

    fn document_order(self, other: Self) -> Ordering {
        self.index.cmp(&other.index)
    }
}
