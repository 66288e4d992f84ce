//! XPath 1.0 on XML and HTML.

mod html;
mod tree;
mod xml;

use std::cell::RefCell;

use runbook_core::json::Node;
pub(super) use tree::Prefixes;
use tree::{Handle, Tree, View};
use xpath_eval::{EvaluationContext, Node as _, Value};

use super::unreadable::Unreadable;

/// A body that has been parsed.
pub(super) struct Document(Tree);

impl Document {
    pub(super) fn parse(text: &str, media_type: &str) -> Result<Self, Unreadable> {
        // Any text would pass for HTML, and then nothing would exist in it.
        if Node::parse(text).is_ok() {
            let why = "the body is JSON; write the path with dots, such as `user.name`";
            return Err(Unreadable::NotMarkup(why.into()));
        }
        if !text.contains('<') {
            return Err(Unreadable::NotMarkup("the body has no tags".into()));
        }
        let start = text.trim_start().chars().take(14).collect::<String>().to_ascii_lowercase();
        let looks_like_html = start == "<!doctype html" || start.starts_with("<html");
        let is_html = media_type.contains("html") || looks_like_html && !media_type.contains("xml");
        let tree = if is_html { html::parse(text) } else { xml::parse(text) };
        tree.map(Self).map_err(Unreadable::NotMarkup)
    }

    /// The text of each node that `path` selects, or of the one value that it computes.
    pub(super) fn select(&self, path: &str, prefixes: Prefixes) -> Result<Vec<String>, Unreadable> {
        let refuse =
            |why: String| Unreadable::Expression(format!("this XPath cannot be applied: {why}"));
        let expression = xpath_eval::parse(path).map_err(|error| refuse(error.message))?;
        let view = View::new(&self.0, prefixes);
        let unknown = RefCell::new(None);
        let namespace = |prefix: &str| {
            let uri = self.0.namespaces.get(prefix).cloned();
            if uri.is_none() {
                unknown.replace(Some(prefix.to_owned()));
            }
            uri
        };
        let mut context = EvaluationContext::new(Handle::root(&view));
        context.namespaces = Some(&namespace);
        let value =
            xpath_eval::evaluate(&expression, &context).map_err(|it| refuse(it.to_string()))?;
        if let Some(prefix) = unknown.take() {
            return Err(refuse(format!("the document declares no prefix `{prefix}`")));
        }
        let texts = match value {
            Value::NodeSet(mut nodes) => {
                nodes.sort_by(|one, other| one.document_order(*other));
                nodes.into_iter().map(Handle::string_value).collect()
            }
            other => vec![other.to_xpath_string()],
        };
        if view.is_used_up() {
            let why = "it visits the same nodes too often; narrow it before an axis such as `following-sibling`";
            return Err(refuse(why.into()));
        }
        Ok(texts)
    }
}
