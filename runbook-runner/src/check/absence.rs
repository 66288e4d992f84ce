//! The searches behind "does not contain" and "has no key". What they do not find is absent.

use runbook_core::diagnostic::Span;
use runbook_core::json::{self, Json, Location, Node, Path, Shape};
use runbook_format::pattern::{Pattern, PatternKind};
use runbook_format::phrases::api::KeyDepth;
use runbook_format::template::{Template, quote_bare_names};

use super::matcher::{Matcher, UnknownNames};
use super::mentions::mentions;
use super::pattern;
use super::source::Found;

/// JSON in a string of JSON is opened this many times.
const MAX_QUOTING: usize = 8;

/// What "does not contain" rules out.
pub(super) struct Unwanted {
    /// With its names filled in, unless it holds a type.
    pub(super) text: String,
    /// If it is a JSON object or array, or members of an object.
    block: Option<Pattern>,
}

impl Unwanted {
    /// `None` while one of its names has no value.
    pub(super) fn new(matcher: &mut Matcher<'_>, operand: &Template, span: Span) -> Option<Self> {
        let written = operand.to_string();
        if operand.as_text().is_none()
            && let Some(block) = as_block(&quote_bare_names(&written), span)
        {
            let names = block.names();
            for name in &names {
                if matcher.custom_type(name).is_none() {
                    matcher.value(name, span)?;
                }
            }
            let has_types = names.len() < operand.names().count()
                || names.iter().any(|name| matcher.custom_type(name).is_some());
            let text = if has_types {
                written
            } else {
                matcher.fill(operand, UnknownNames::NeedAValue, span)?
            };
            return Some(Self { text, block: Some(block) });
        }
        let text = matcher.fill(operand, UnknownNames::NeedAValue, span)?;
        // Any `<` that is left is text.
        let block = as_block(&text.replace('<', "\\u003c"), span);
        Some(Self { text, block })
    }

    /// Whether a string or an array holds it.
    pub(super) fn is_in(&self, matcher: &mut Matcher<'_>, found: &Found) -> bool {
        let value = found.value.node();
        let is_mentioned = match value.shape() {
            Shape::Array(items) => items.into_iter().any(|item| self.is_in_item(item)),
            _ if found.value.is_untyped() => self.is_in_text(&value.text()),
            _ => self.is_in_string(&value.text()),
        };
        let Some(block) = self.block.as_ref().filter(|_| !is_mentioned) else {
            return is_mentioned;
        };
        let mut look = |node: Node<'_>, _: &Shape<'_>| {
            let fits = |matcher: &mut Matcher<'_>| pattern::may_fit(matcher, block, node);
            (node.is_container() && matcher.comparing_names_as_text(fits)).then_some(())
        };
        find_anywhere(value, &mut look, MAX_QUOTING).is_some()
    }

    fn is_in_text(&self, text: &str) -> bool {
        let is_piece_of_json = self.block.is_none()
            && self.text.starts_with(['"', '{', '['])
            && self.text.contains('"');
        mentions(text, &self.text)
            || is_piece_of_json
                && Node::parse(text)
                    .is_ok_and(|it| it.compact().contains(&json::compact(&self.text)))
    }

    /// Of a JSON string, `"denied"` means what it does after "is": the quotes are not part of it.
    fn is_in_string(&self, text: &str) -> bool {
        let holds_json = Node::parse(text).is_ok_and(Node::is_container);
        self.is_in_text(text)
            || !holds_json && self.unquoted().is_some_and(|part| mentions(text, part))
    }

    fn unquoted(&self) -> Option<&str> {
        let within = |quote: char| self.text.strip_prefix(quote)?.strip_suffix(quote);
        within('"').or_else(|| within('\'')).filter(|inner| !inner.is_empty())
    }

    /// A number is a whole: `[17]` does not contain 7.
    fn is_in_item(&self, item: Node<'_>) -> bool {
        let has_text = item.is_container() || item.as_str().is_some();
        equals(item, &self.text)
            || self.unquoted() == Some(&item.text())
            || has_text && self.is_in_text(&item.text())
    }
}

/// Whether the value is `other`, as text or as JSON.
pub(super) fn equals(value: Node<'_>, other: &str) -> bool {
    value.text() == other || Node::parse(other).is_ok_and(|other| value == other)
}

fn as_block(text: &str, span: Span) -> Option<Pattern> {
    let in_braces = format!("{{{}}}", text.trim_end().trim_end_matches(','));
    let is_members = text.starts_with('"') && Node::parse(&in_braces).is_ok();
    let text = if is_members { &in_braces } else { text };
    let node = Node::parse(text).ok().filter(|node| node.is_container())?;
    let mut block = Pattern::from_json(node, span)?;
    // With room for other keys, `{}` would be found in every object.
    if let PatternKind::Object(object) = &mut block.kind {
        object.other_keys = !object.members.is_empty();
    }
    Some(block)
}

/// The object in `value` that has `key`, and what it has there.
pub(super) fn find_key(value: Node<'_>, key: &str, depth: KeyDepth) -> Option<(Location, Json)> {
    // A key with a dot may be meant as a path. As a key, it would be missing from any reply.
    let path = Path::dotted(key);
    let is_path = path.to_string() != key || path.0.len() > 1;
    let mut look = |node: Node<'_>, shape: &Shape<'_>| {
        if let Shape::Object(members) = shape
            && let Some((_, found)) = members.iter().find(|(name, _)| name.text() == key)
        {
            return Some(found.to_json());
        }
        if is_path && node.is_container() {
            path.search(node).map(|(_, it)| it.to_json())
        } else {
            None
        }
    };
    let starts_at_the_root = key.starts_with("$.") && !key.starts_with("$..");
    if depth == KeyDepth::Direct || starts_at_the_root {
        return look(value, &value.shape()).map(|found| (Location::default(), found));
    }
    find_anywhere(value, &mut look, MAX_QUOTING)
}

/// Like [`Node::find_map`], but it also opens a string that holds JSON, `quoting` times at most.
fn find_anywhere<T>(
    value: Node<'_>,
    look: &mut dyn FnMut(Node<'_>, &Shape<'_>) -> Option<T>,
    quoting: usize,
) -> Option<(Location, T)> {
    value.find_map(&mut |node, shape| match shape {
        Shape::String(text) if quoting > 0 && text.trim_start().starts_with(['{', '[']) => {
            let (_, answer) = find_anywhere(Node::parse(text).ok()?, look, quoting - 1)?;
            Some(answer)
        }
        _ => look(node, shape),
    })
}
