//! Reads HTML as a browser does.

use html5ever::tendril::TendrilSink;
use scraper::{Html, HtmlTreeSink, Node};
use xpath_eval::NodeKind;

use super::tree::{MAX_DEPTH, Name, Tree, too_deep};

/// The parser slows with depth, so that is looked at after each piece of this size.
const PIECE_BYTES: usize = 8192;

pub(super) fn parse(text: &str) -> Result<Tree, String> {
    // With no scripts run, what stands in `<noscript>` is markup.
    let mut options = html5ever::ParseOpts::default();
    options.tree_builder.scripting_enabled = false;
    let mut parser =
        html5ever::parse_document(HtmlTreeSink::new(Html::new_document()), options).from_utf8();
    for piece in text.as_bytes().chunks(PIECE_BYTES) {
        parser.process(piece.into());
        let html = parser.inner_sink.tokenizer.sink.sink.0.borrow();
        if html.tree.nodes().next_back().is_some_and(|last| last.ancestors().count() > MAX_DEPTH) {
            return Err(too_deep());
        }
    }
    let html = parser.finish();

    let mut tree = Tree::new(true);
    let name = |local: &str| Name { uri: None, local: local.into() };
    // `None` stands for the end of an element.
    let mut ahead = vec![Some(html.tree.root())];
    while let Some(next) = ahead.pop() {
        let Some(node) = next else {
            tree.close();
            continue;
        };
        match node.value() {
            Node::Element(element) => {
                tree.open(name(element.name()))?;
                for (attribute, value) in element.attrs() {
                    tree.add(NodeKind::Attribute, name(attribute), value);
                }
                ahead.push(None);
            }
            Node::Text(text) => tree.add(NodeKind::Text, Name::default(), text),
            Node::Comment(text) => tree.add(NodeKind::Comment, Name::default(), text),
            _ => {}
        }
        ahead.extend(node.children().rev().map(Some));
    }
    Ok(tree)
}
