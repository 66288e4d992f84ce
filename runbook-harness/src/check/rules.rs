//! The built-in phrases against a response.

use std::cmp::Ordering;

use runbook_core::diagnostic::{Span, Spanned};
use runbook_core::escapes::decode_json_escapes;
use runbook_core::json::{self, Node};
use runbook_format::script::{Checks, Key, Path, Pattern, Rule, Shape, Subject, Test, Type};

use super::{Judge, Place};
use crate::{Error, Json, Response, Result};

pub(super) fn need_json(checks: &Checks) -> bool {
    checks.rules.iter().any(|rule| {
        matches!(rule.value, Rule::NoKey(..) | Rule::Count(..) | Rule::Compare(Subject::Path(_), _))
    })
}

/// A value that a phrase is about, and the name that a message gives it.
struct Found {
    place: String,
    value: Json,
}

impl Judge<'_, '_> {
    pub(super) fn capture_by_rules(&mut self, response: &Response, body: Option<Node<'_>>) {
        for rule in &self.criteria.checks.rules {
            if let Rule::Compare(subject, Test::Is(pattern)) = &rule.value
                && let Ok(found) = find(subject, response, body.map(Ok).as_ref())
            {
                found.iter().for_each(|found| self.capture(pattern, found.value.node()));
            }
        }
    }

    pub(super) fn rule(
        &mut self,
        rule: &Spanned<Rule>,
        response: &Response,
        body: Option<&Result<Node<'_>>>,
    ) {
        let span = rule.span;
        let checked = match &rule.value {
            Rule::NoHeader(name) => match response.0.headers.get(name) {
                Some(value) => {
                    let value = self.show(&String::from_utf8_lossy(value.as_bytes()));
                    Err(format!("expected no `{name}` header, got {value}").into())
                }
                None => Ok(()),
            },
            Rule::Compare(subject, test) => find(subject, response, body).map(|found| {
                found.iter().for_each(|found| {
                    self.test(found, !matches!(subject, Subject::Path(_)), test, span)
                });
            }),
            Rule::NoKey(path, key) => at(path, body).map(|found| {
                let Some(key) = self.fill(key, true, span) else { return };
                found.iter().for_each(|found| self.no_key(found, &key, span));
            }),
            Rule::Count(path, count) => at(path, body).and_then(|found| {
                found.iter().try_for_each(|Found { place, value }| match value.node().shape() {
                    json::Shape::Array(items) if items.len() == *count => Ok(()),
                    json::Shape::Array(items) => {
                        Err(format!("{place}: expected a length of {count}, got {}", items.len())
                            .into())
                    }
                    _ => Err(format!(
                        "{place}: expected an array, got {}",
                        self.show(&value.node().compact())
                    )
                    .into()),
                })
            }),
            Rule::NoBody if !response.bytes().is_empty() => Err(format!(
                "expected no body, got {}",
                self.show(&String::from_utf8_lossy(response.bytes()))
            )
            .into()),
            Rule::Within(limit) if response.elapsed() > *limit => Err(format!(
                "expected the response within {limit:?}, but it took {} ms",
                response.elapsed().as_millis()
            )
            .into()),
            Rule::NoBody | Rule::Within(_) => Ok(()),
        };
        if let Err(error) = checked {
            self.differ(span, |_| error.to_string());
        }
    }

    fn no_key(&mut self, Found { place, value }: &Found, key: &str, span: Span) {
        let node = value.node();
        if !node.raw().starts_with('{') {
            self.differ(span, |judge| {
                format!("{place}: expected an object, got {}", judge.show(&node.compact()))
            });
        } else if let Some(got) = node.get(key).or_else(|| any_at(node, &Path::new(key).0)) {
            self.differ(span, |judge| {
                format!("{place}: expected no `{key}` key, got {}", judge.show(&got.compact()))
            });
        }
    }

    /// Whether the text of a header or a body stands for the number or the boolean that is wanted.
    fn fits_as_json(
        &mut self,
        pattern: &Pattern,
        text: &str,
        as_json: Node<'_>,
        place: &Place<'_>,
        span: Span,
    ) -> bool {
        match &pattern.shape {
            // `1.0` is not the text of 1, nor `"a"` that of a.
            Shape::Name(name) if self.names.own_type(name).is_none() && !self.is_pending(name) => {
                self.value(name, span).is_some_and(|bound| bound.text() == text)
            }
            Shape::Type(Type::Integer | Type::Number | Type::Boolean) => {
                self.holds(|judge| judge.compare(pattern, Some(as_json), place))
            }
            _ => false,
        }
    }

    /// `is_text` is for a header or a whole body, where `3` is as much a number as it can be.
    fn test(&mut self, Found { place, value }: &Found, is_text: bool, test: &Test, span: Span) {
        let (node, text) = (value.node(), value.text());
        let as_json = if is_text { Node::parse(&text).unwrap_or(node) } else { node };
        let (template, relation) = match test {
            Test::Is(pattern) => {
                let place = Place::Named(place);
                if !(is_text && self.fits_as_json(pattern, &text, as_json, &place, span)) {
                    self.compare(pattern, Some(node), &place);
                }
                return;
            }
            Test::Contains(template) => (template, "to contain"),
            Test::Lacks(template) => (template, "not to contain"),
            Test::StartsWith(template) => (template, "to start with"),
            Test::DiffersFrom(template) => (template, "to differ from"),
            Test::GreaterThan(template) => (template, "to be greater than"),
            Test::LessThan(template) => (template, "to be less than"),
        };
        // A name that was left as text would be missing from every reply.
        let strict = template.as_name().is_some()
            || !matches!(test, Test::Contains(_) | Test::StartsWith(_));
        let Some(other) = self.fill(template, strict, span) else { return };
        let other_json = Node::parse(&other).ok();
        let is_other = |node: Node<'_>| node.text() == other || Some(node) == other_json;
        let order = match (as_json.shape(), other_json.map(Node::shape)) {
            (json::Shape::Number(a), Some(json::Shape::Number(b))) => a.partial_cmp(&b),
            _ => None,
        };
        let holds = match (test, node.shape()) {
            (Test::Contains(_), json::Shape::String(text)) => {
                !other.is_empty() && text.contains(&other)
            }
            (Test::Contains(_), json::Shape::Array(items)) => items.into_iter().any(is_other),
            (Test::Lacks(_), json::Shape::String(text)) => !mentions(&text, &other),
            (Test::Lacks(_), json::Shape::Array(items)) => !items.into_iter().any(|item| {
                is_other(item) || item.raw().starts_with(['{', '[']) && mentions(item.raw(), &other)
            }),
            (Test::StartsWith(_), json::Shape::String(text)) => {
                !other.is_empty() && text.starts_with(&other)
            }
            (Test::DiffersFrom(_), _) => !is_other(node),
            (Test::GreaterThan(_), _) => order == Some(Ordering::Greater),
            (Test::LessThan(_), _) => order == Some(Ordering::Less),
            _ => false,
        };
        if !holds {
            self.differ(span, |judge| {
                format!(
                    "{place}: expected it {relation} `{}`, got {}",
                    judge.show(&other),
                    judge.show(&node.compact())
                )
            });
        }
    }
}

/// Also where JSON has escaped it: Python writes `é` as `\u00e9`, and PHP `/` as `\/`.
fn mentions(text: &str, wanted: &str) -> bool {
    text.contains(wanted) || text.contains('\\') && decode_json_escapes(text).contains(wanted)
}

fn find(
    subject: &Subject,
    response: &Response,
    body: Option<&Result<Node<'_>>>,
) -> Result<Vec<Found>> {
    let one = |place: String, text: &str| Ok(vec![Found { place, value: text.into() }]);
    match subject {
        Subject::Header(name) => {
            one(format!("the `{name}` header"), &response.header(name.as_str())?)
        }
        Subject::Body => one(Place::Body.to_string(), response.text()?),
        Subject::BodyLines => {
            one(Place::Body.to_string(), &response.text()?.lines().collect::<Vec<_>>().join("\n"))
        }
        Subject::Between(start, end) => {
            let place = format!("the text between `{start}` and `{end}`");
            let stretches =
                response.text()?.split(start).skip(1).filter_map(|rest| rest.split_once(end));
            let found: Vec<_> = stretches
                .map(|(text, _)| Found { place: place.clone(), value: text.into() })
                .collect();
            if found.is_empty() {
                Err(format!("{place}: the body has none").into())
            } else {
                Ok(found)
            }
        }
        Subject::Path(path) => at(path, body),
    }
}

/// The values at a path, which must exist. With `*`, there must be an item to speak of.
fn at(path: &Path, body: Option<&Result<Node<'_>>>) -> Result<Vec<Found>> {
    let body = body.cloned().unwrap_or_else(|| Err(Error::failed("the body is not JSON")))?;
    let mut found = vec![(String::new(), body)];
    for key in &path.0 {
        let mut below = Vec::new();
        for (place, node) in found {
            let dot = if place.is_empty() { "" } else { "." };
            match (key, node.shape()) {
                (Key::Named(key), _) => {
                    let place = format!("{place}{dot}{key}");
                    let node =
                        node.get(key).ok_or_else(|| format!("{place}: the key is missing"))?;
                    below.push((place, node));
                }
                (Key::Each, json::Shape::Array(items)) if !items.is_empty() => {
                    below.extend(
                        items
                            .into_iter()
                            .enumerate()
                            .map(|(index, item)| (format!("{place}[{index}]"), item)),
                    );
                }
                (Key::Each, _) => {
                    return Err(format!("{}: expected an array with items", or_body(place)).into());
                }
            }
        }
        found = below;
    }
    Ok(found
        .into_iter()
        .map(|(place, node)| Found { place: or_body(place), value: node.to_json() })
        .collect())
}

/// A key with a dot may be meant as a path, and as a key would be missing from every reply.
pub(super) fn any_at<'n>(node: Node<'n>, path: &[Key]) -> Option<Node<'n>> {
    match (path, node.shape()) {
        ([], _) => Some(node),
        ([Key::Named(key), ..], json::Shape::Array(items)) if key.parse::<usize>().is_err() => {
            items.into_iter().find_map(|item| any_at(item, path))
        }
        ([Key::Named(key), rest @ ..], _) => any_at(node.get(key)?, rest),
        ([Key::Each, rest @ ..], json::Shape::Array(items)) => {
            items.into_iter().find_map(|item| any_at(item, rest))
        }
        _ => None,
    }
}

fn or_body(place: String) -> String {
    if place.is_empty() { Place::Body.to_string() } else { place }
}
