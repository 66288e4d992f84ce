//! A `json` block against a body.

use runbook_core::json::{self, Node};
use runbook_format::script::{Path, Pattern, Shape, Template, Type};

use super::rules::any_at;
use super::{Judge, Place, types};

impl Judge<'_, '_> {
    /// Takes the value of each pending name whose path exists.
    pub(super) fn capture(&mut self, pattern: &Pattern, node: Node<'_>) {
        match &pattern.shape {
            Shape::Name(name) => self.take(name, node),
            Shape::Object { members, .. } => {
                let json::Shape::Object(actual) = node.shape() else { return };
                // An array that is searched may need the names that stand beside it.
                let is_searched = |pattern: &Pattern| matches!(pattern.shape, Shape::Array { any_order, other_items, .. } if any_order || other_items);
                let (searched, plain): (Vec<_>, Vec<_>) =
                    members.iter().partition(|member| is_searched(&member.1));
                for (key, member) in plain.into_iter().chain(searched) {
                    let mut filled = None;
                    self.holds(|judge| filled = judge.key(key, member));
                    if let Some((_, value)) =
                        actual.iter().rfind(|(own, _)| Some(&*own.text()) == filled.as_deref())
                    {
                        self.capture(member, *value);
                    }
                }
            }
            Shape::Array { items, any_order, other_items } => {
                let json::Shape::Array(actual) = node.shape() else { return };
                if pattern.names().iter().any(|(name, _)| self.is_pending(name)) {
                    let pairs = self.pair(items, &actual, *any_order, *other_items);
                    let mut spare: Vec<_> = actual
                        .iter()
                        .copied()
                        .map(Some)
                        .filter(|_| *any_order && *other_items)
                        .collect();
                    for index in pairs.iter().flatten() {
                        spare.get_mut(*index).map(Option::take);
                    }
                    for (item, index) in items.iter().zip(pairs) {
                        index
                            .into_iter()
                            .for_each(|index| self.capture_item(item, actual[index], &spare));
                    }
                }
            }
            Shape::Literal(_) | Shape::Text(_) | Shape::Type(_) => {}
        }
    }

    /// Where a `spare` item would give other values, the first fit might be anyone's record, which a
    /// later step would then change or delete.
    fn capture_item(&mut self, item: &Pattern, node: Node<'_>, spare: &[Option<Node<'_>>]) {
        let Some(name) =
            item.names().into_iter().map(|own| own.0).find(|name| self.is_pending(name))
        else {
            return;
        };
        let rivals: Vec<_> =
            spare.iter().flatten().filter(|other| self.fits(item, **other)).collect();
        let before = self.captured.len();
        self.capture(item, node);
        if rivals.iter().any(|other| !self.fits(item, **other)) {
            self.captured.truncate(before);
            self.differ(item.span, |_| format!("{} items fit, with different values for `<{name}>`; add a key that tells them apart", rivals.len() + 1));
        }
    }

    /// `node` is `None` where the key is missing.
    pub(super) fn compare(&mut self, pattern: &Pattern, node: Option<Node<'_>>, place: &Place<'_>) {
        let Some(node) = node else {
            if !matches!(pattern.shape, Shape::Type(Type::Absent)) {
                self.differ(pattern.span, |judge| {
                    format!(
                        "{place}: expected {}, but the key is missing",
                        judge.show(&pattern.to_string())
                    )
                });
            }
            return;
        };
        let expected = match &pattern.shape {
            Shape::Literal(value) => (value.node() != node).then(|| pattern.to_string()),
            Shape::Type(kind) => (!types::fits(*kind, node)).then(|| pattern.to_string()),
            Shape::Text(text) => match text.as_text() {
                Some(text) => (node.as_str().as_deref() != Some(text)).then(|| json::quote(text)),
                None => (self.fill(text, false, pattern.span))
                    .filter(|text| node.as_str().as_deref() != Some(text))
                    .map(|text| json::quote(&text)),
            },
            Shape::Name(name) if self.is_pending(name) => None,
            Shape::Name(name) => match self.names.own_type(name) {
                Some(kind) => (!self.ask(kind, node)).then(|| pattern.to_string()),
                None => (self.value(name, pattern.span))
                    .filter(|value| value.node() != node)
                    .map(|value| format!("{value:?} (<{name}>)")),
            },
            Shape::Array { .. } | Shape::Object { .. } => match (&pattern.shape, node.shape()) {
                (Shape::Array { .. }, json::Shape::Array(actual)) => {
                    return self.compare_array(pattern, &actual, place);
                }
                (Shape::Object { .. }, json::Shape::Object(actual)) => {
                    return self.compare_object(pattern, node, &actual, place);
                }
                (Shape::Array { .. }, _) => Some("an array".into()),
                _ => Some("an object".into()),
            },
        };
        if let Some(expected) = expected {
            self.differ(pattern.span, |judge| {
                format!(
                    "{place}: expected {}, got {}",
                    judge.show(&expected),
                    judge.show(&node.compact())
                )
            });
        }
    }

    fn compare_object(
        &mut self,
        pattern: &Pattern,
        node: Node<'_>,
        actual: &[(Node<'_>, Node<'_>)],
        place: &Place<'_>,
    ) {
        let Shape::Object { members, other_keys } = &pattern.shape else { return };
        // Sorted, so that two large objects take no quadratic time.
        let mut by_key: Vec<_> =
            actual.iter().map(|(key, value)| (key.text(), *value, false)).collect();
        by_key.sort_by(|a, b| a.0.cmp(&b.0));
        for (key, member) in members {
            let filled = if key.as_text().is_some() { None } else { self.key(key, member) };
            let Some(key) = key.as_text().or(filled.as_deref()) else { continue };
            let place = Place::Key(place, key);
            let first = by_key.partition_point(|entry| *entry.0 < *key);
            let count = by_key[first..].iter().take_while(|entry| entry.0 == key).count();
            if count == 0 {
                let as_path =
                    matches!(member.shape, Shape::Type(Type::Absent)) && key.contains(['.', '[']);
                self.compare(
                    member,
                    as_path.then(|| any_at(node, &Path::new(key).0)).flatten(),
                    &place,
                );
            }
            // Clients differ in which of two equal keys they read, so each must match.
            for (_, value, expected) in &mut by_key[first..first + count] {
                *expected = true;
                self.compare(member, Some(*value), &place);
            }
        }
        for (key, value, _) in by_key.iter().filter(|(.., expected)| !other_keys && !expected) {
            let place = Place::Key(place, key);
            self.differ(pattern.span, |judge| {
                format!("{place}: expected no such key, got {}", judge.show(&value.compact()))
            });
        }
    }

    /// A key that is one name must have a value: as text it would be `<absent>` from every reply.
    fn key(&mut self, key: &Template, member: &Pattern) -> Option<String> {
        self.fill(key, key.as_name().is_some(), member.span)
    }

    /// What one of the project's own types says of a value. Until it is asked, that is yes.
    pub(super) fn ask(&mut self, kind: usize, node: Node<'_>) -> bool {
        let question = (kind, node.raw().to_owned());
        self.criteria.answers.get(&question).copied().unwrap_or_else(|| {
            self.questions.push(question);
            true
        })
    }
}
