//! The strings and numbers in a JSON value, with their places.

use runbook_core::json::{Child, Node, Shape};

pub(super) struct Leaf<'a> {
    pub(super) path: Vec<Child>,
    /// The nearest key above it.
    pub(super) key: String,
    pub(super) node: Node<'a>,
}

/// In the order written.
pub(super) fn leaves(node: Node<'_>) -> Vec<Leaf<'_>> {
    let mut all = Vec::new();
    gather(node, &mut Vec::new(), "", &mut all);
    all
}

fn gather<'a>(node: Node<'a>, path: &mut Vec<Child>, key: &str, all: &mut Vec<Leaf<'a>>) {
    match node.shape() {
        Shape::Object(members) => {
            for (key, value) in members {
                path.push(Child::Key(key.text().into_owned()));
                gather(value, path, &key.text(), all);
                path.pop();
            }
        }
        Shape::Array(items) => {
            for (index, item) in items.into_iter().enumerate() {
                path.push(Child::Item(index));
                gather(item, path, key, all);
                path.pop();
            }
        }
        Shape::String(_) | Shape::Number(_) => {
            all.push(Leaf { path: path.clone(), key: key.to_owned(), node })
        }
        Shape::Null | Shape::Bool(_) => {}
    }
}
