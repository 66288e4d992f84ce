//! The changes of one reply, and which of them its checks notice.

use std::fmt;

use runbook_core::json::{Child, Location, Node, Shape};
use runbook_format::pattern::{Pattern, PatternKind, Type};
use runbook_format::phrases::api::Checks;

use super::rewrite::{self, other_value, replace};
use crate::check::{Names, Reply, check};

/// Each try reads the whole body again, so a larger one is changed only as a whole.
const LARGEST_BODY: usize = 256 << 10;

/// Of one reply.
const MOST_MUTANTS: usize = 500;

/// The items of a list are mostly alike, so only this many at its start, and its last, are changed.
const FIRST_ITEMS: usize = 2;

/// How a reply was changed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    /// A value became another.
    Value,
    /// An object lost a key.
    MissingKey,
    /// A list lost an item.
    LostItem,
    /// Two items of a list changed places.
    Reordered,
    /// A `partial` role got the reply of a role that is allowed.
    FullReply,
}

/// One changed reply.
pub(crate) struct Mutant {
    pub(crate) location: Location,
    pub(crate) change: Change,
    pub(crate) survives: bool,
}

pub(crate) fn accepts(checks: &Checks, reply: &Reply<'_>, names: &Names) -> bool {
    check(checks, reply, names).passed()
}

/// `reply` has passed `checks`, and each name that it gave has its value in `names`.
pub(crate) fn try_mutants(checks: &Checks, reply: &Reply<'_>, names: &Names) -> Vec<Mutant> {
    let Ok(text) = reply.text() else { return Vec::new() };
    // The changed text is UTF-8, whatever charset the reply had.
    let content_type = reply.header("content-type").unwrap_or_default();
    let in_utf8 = format!("{}; charset=utf-8", content_type.split(';').next().unwrap_or_default());
    let mut reply = reply.clone();
    if reply.body != text.as_bytes() {
        reply.headers.retain(|(name, _)| !name.eq_ignore_ascii_case("content-type"));
        reply.headers.push(("content-type", in_utf8.as_bytes()));
    }
    let mut trial = Trial { checks, reply, names, body: &text, mutants: Vec::new() };
    match Node::parse(&text) {
        _ if text.is_empty() => {}
        Ok(body) if text.len() <= LARGEST_BODY => {
            let is_read = !body.raw().starts_with('{') || !trial.survives("{}");
            trial.value(body, &Location::default(), checks.body.as_ref(), is_read);
        }
        _ => {
            trial.add(&Location::default(), Change::Value, true, || "x".into());
        }
    }
    trial.mutants
}

struct Trial<'a> {
    checks: &'a Checks,
    reply: Reply<'a>,
    names: &'a Names,
    body: &'a str,
    mutants: Vec<Mutant>,
}

impl Trial<'_> {
    fn survives(&self, body: &str) -> bool {
        accepts(self.checks, &Reply { body: body.as_bytes(), ..self.reply.clone() }, self.names)
    }

    /// Says whether the mutant survives. Inside a part that no check reads, each does.
    fn add(
        &mut self,
        at: &Location,
        change: Change,
        is_read: bool,
        body: impl FnOnce() -> String,
    ) -> bool {
        if self.mutants.len() == MOST_MUTANTS {
            return true;
        }
        let survives = !is_read || self.survives(&body());
        self.mutants.push(Mutant { location: at.clone(), change, survives });
        survives
    }

    /// `pattern` is what the `json` block has there. What that leaves open on purpose is no gap.
    fn value(&mut self, node: Node<'_>, at: &Location, pattern: Option<&Pattern>, is_read: bool) {
        if self.mutants.len() == MOST_MUTANTS
            || matches!(pattern.map(|it| &it.kind), Some(PatternKind::Type(Type::Any)))
        {
            return;
        }
        let body = self.body;
        match node.shape() {
            Shape::Object(members) if !members.is_empty() => {
                for (index, (key, value)) in members.iter().enumerate() {
                    let (key, others) =
                        (key.text(), members[..index].iter().chain(&members[index + 1..]));
                    let (at, pattern) =
                        (at.join(Child::Key(key.to_string())), member(pattern, &key));
                    let is_optional = pattern.is_some_and(Pattern::allows_absence);
                    let is_read = is_optional
                        || !self.add(&at, Change::MissingKey, is_read, || {
                            replace(body, node, &rewrite::object(others))
                        });
                    self.value(*value, &at, pattern, is_read);
                }
            }
            Shape::Array(items) if !items.is_empty() => {
                self.items(node, &items, at, pattern, is_read)
            }
            _ => {
                let key = if let Some(Child::Key(key)) = at.0.last() { key } else { "" };
                self.add(at, Change::Value, is_read, || {
                    replace(body, node, &other_value(node, key))
                });
            }
        }
    }

    fn items(
        &mut self,
        node: Node<'_>,
        items: &[Node<'_>],
        at: &Location,
        pattern: Option<&Pattern>,
        is_read: bool,
    ) {
        let body = self.body;
        let array = if let Some(PatternKind::Array(array)) = pattern.map(|it| &it.kind) {
            Some(array)
        } else {
            None
        };
        let without = |index| {
            replace(body, node, &rewrite::array(items[..index].iter().chain(&items[index + 1..])))
        };
        let mut chosen: Vec<usize> = (0..items.len()).collect();
        if array.is_some_and(|array| array.other_items) {
            // The others belong to someone else.
            chosen.truncate(MOST_MUTANTS);
            chosen.retain(|&index| !self.survives(&without(index)));
        }
        if chosen.len() > FIRST_ITEMS {
            chosen.drain(FIRST_ITEMS..chosen.len() - 1);
        }
        if let [first, .., last] = chosen[..]
            && items[first] != items[last]
            && !array.is_some_and(|array| array.any_order)
        {
            let mut swapped = items.to_vec();
            swapped.swap(first, last);
            self.add(at, Change::Reordered, is_read, || {
                replace(body, node, &rewrite::array(swapped.iter()))
            });
        }
        for index in chosen {
            let at = at.join(Child::Item(index));
            self.add(&at, Change::LostItem, is_read, || without(index));
            // In a list that is searched, the block's items are taken to be alike.
            let pattern = array
                .and_then(|array| array.items.get(if array.is_searched() { 0 } else { index }));
            self.value(items[index], &at, pattern, is_read);
        }
    }
}

fn member<'p>(pattern: Option<&'p Pattern>, key: &str) -> Option<&'p Pattern> {
    let PatternKind::Object(object) = &pattern?.kind else { return None };
    object.members.iter().find(|(name, _)| name.as_text() == Some(key)).map(|(_, value)| value)
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Value => "another value",
            Self::MissingKey => "a missing key",
            Self::LostItem => "a lost item",
            Self::Reordered => "another order",
            Self::FullReply => "the response of an allowed role",
        })
    }
}
