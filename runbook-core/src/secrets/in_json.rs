//! Searches JSON in one pass over its text. To open it level by level would read a value once for
//! each level above it.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::Write;

use super::cues;
use super::in_text::{self, LABELS};
use super::masking::SHORT;
use super::named::{self, Found, PIN_DIGITS};
use super::names::NameKind;
use super::words::{ends_with, is_number, is_one_of, is_readable};
use crate::json::{Node, split_strings, unescape};

/// Is called with the path of a value, such as `/login/password`, and a secret in it.
type FoundAt<'f> = &'f mut dyn FnMut(&str, &str);

/// JSON in a string of JSON is opened this many times. Deeper down it is searched as text.
const MAX_QUOTING: usize = 8;

const MAX_REMEMBERED_KEYS: usize = 256;

pub(super) fn search(document: Node<'_>, found: FoundAt<'_>) {
    if cues::any_in(document.raw()) {
        let mut search =
            JsonSearch { path: String::new(), quoting: 0, kinds: BTreeMap::new(), found };
        search.walk(document, NameKind::Plain);
    }
}

pub(super) fn search_json_or_text(text: &str, found: Found<'_>) {
    if !cues::any_in(text) {
        return;
    }
    match Node::parse(text.trim_start_matches('\u{feff}')) {
        Ok(document) => search(document, &mut |_, secret| found(secret)),
        Err(_) => in_text::search(text, found),
    }
}

struct JsonSearch<'f> {
    /// Of the value that is being read.
    path: String,
    /// How many strings the JSON that is being read stands in.
    quoting: usize,
    /// The kinds of keys that have a cue, since a long list repeats the same few.
    kinds: BTreeMap<String, NameKind>,
    found: FoundAt<'f>,
}

/// The name that a value stands under. The items of an array have the array's.
#[derive(Clone)]
struct Key<'j> {
    /// As it is written, with any escapes.
    name: &'j str,
    kind: NameKind,
    /// Whether it is below a key such as `errors`, where sentences are messages in any language.
    is_in_errors: bool,
}

/// An array or an object that has been opened, and not yet closed.
struct Container<'j> {
    is_array: bool,
    key: Key<'j>,
    path_length: usize,
    /// The index of the item that is being read.
    index: usize,
    /// The key of the member that is being read, once it has been seen.
    member: Option<Key<'j>>,
    /// What the `name` of `{"name": …, "value": …}` says, or the first item of `[name, value]`.
    label: NameKind,
    /// The last step of the value's path in such a pair, and the value.
    labelled: Option<(&'j str, Cow<'j, str>)>,
}

impl JsonSearch<'_> {
    fn walk(&mut self, document: Node<'_>, kind: NameKind) {
        let root = Key { name: "", kind, is_in_errors: false };
        let mut open: Vec<Container<'_>> = Vec::new();
        for token in tokens(document.raw()) {
            match (token, open.last_mut()) {
                ("]" | "}", _) => {
                    if let Some(container) = open.pop() {
                        self.close(container);
                    }
                }
                (",", Some(parent)) => {
                    parent.index += 1;
                    parent.member = None;
                }
                (_, Some(parent)) if !parent.is_array && parent.member.is_none() => {
                    self.enter_member(parent, token);
                }
                (_, mut parent) => {
                    let key = match &mut parent {
                        Some(parent) => self.key_of_value(parent),
                        None => root.clone(),
                    };
                    if token == "[" || token == "{" {
                        open.push(Container::new(token == "[", key, self.path.len()));
                    } else if token.starts_with('"') {
                        let text = content(token);
                        self.search_string(&key, &text);
                        if let Some(parent) = parent {
                            parent.note_pair(key.name, text);
                        }
                    } else if is_secret_number(&key, token) {
                        (self.found)(&self.path, token);
                    }
                }
            }
        }
    }

    fn enter_member<'j>(&mut self, object: &mut Container<'j>, quoted_name: &'j str) {
        let name = content(quoted_name);
        self.path.truncate(object.path_length);
        let kind = self.examine_key(&name);
        self.path.push('/');
        self.path.push_str(&name);
        object.member = Some(Key {
            name: quoted_name.trim_matches('"'),
            kind: kind.max(object.key.kind.passed_on(object.key.name, &name)),
            is_in_errors: object.key.is_in_errors || ends_with(&name, "errors"),
        });
    }

    fn examine_key(&mut self, name: &str) -> NameKind {
        if !cues::any_in(name) {
            return NameKind::Plain;
        }
        if let Some(&kind) = self.kinds.get(name) {
            return kind;
        }
        // A key may itself be a secret, such as a token in a map of sessions.
        in_text::search(name, &mut |secret| (self.found)(&self.path, secret));
        let kind = NameKind::of(name);
        if self.kinds.len() < MAX_REMEMBERED_KEYS {
            self.kinds.insert(name.to_owned(), kind);
        }
        kind
    }

    fn key_of_value<'j>(&mut self, parent: &Container<'j>) -> Key<'j> {
        if let Some(member) = &parent.member {
            return member.clone();
        }
        self.path.truncate(parent.path_length);
        // Writing to a string cannot fail.
        let _ = write!(self.path, "/{}", parent.index);
        parent.key.clone()
    }

    fn search_string(&mut self, key: &Key<'_>, text: &str) {
        let has_cue = cues::any_in(text);
        if key.kind == NameKind::Plain && !has_cue {
            return;
        }
        let mut inner = None;
        if text.starts_with(['{', '[']) && self.quoting < MAX_QUOTING {
            inner = Node::parse(text).ok();
        }
        let is_message = key.is_in_errors && named::is_sentence(text);
        if !is_message && (inner.is_none() || key.kind >= NameKind::Token) {
            named::search(key.kind, text, &mut |secret| (self.found)(&self.path, secret));
        }
        if let Some(inner) = inner {
            let path_length = self.path.len();
            self.quoting += 1;
            self.walk(inner, key.kind);
            self.quoting -= 1;
            self.path.truncate(path_length);
        } else if has_cue {
            in_text::search(text, &mut |secret| (self.found)(&self.path, secret));
        }
    }

    /// Only now is a pair complete: its name may come after its value.
    fn close(&mut self, container: Container<'_>) {
        let Some((step, value)) = container.labelled else { return };
        let is_longer_list = container.is_array && container.index > 1;
        if container.label == NameKind::Plain
            || is_longer_list && container.label != NameKind::Authorization
        {
            return;
        }
        self.path.truncate(container.path_length);
        self.path.push('/');
        self.path.push_str(step);
        named::search(container.label, &value, &mut |secret| (self.found)(&self.path, secret));
    }
}

impl<'j> Container<'j> {
    fn new(is_array: bool, key: Key<'j>, path_length: usize) -> Self {
        let label = NameKind::Plain;
        Self { is_array, key, path_length, index: 0, member: None, label, labelled: None }
    }

    /// Keeps a string that may be the name or the value of a pair.
    fn note_pair(&mut self, member: &'j str, text: Cow<'j, str>) {
        if !self.is_array {
            if ends_with(member, "value") {
                self.labelled = Some((member, text));
            } else if LABELS.iter().any(|label| ends_with(member, label)) {
                self.label = self.label.max(NameKind::of(&text));
            }
        } else if self.index == 0 && is_readable(&text) && !text.contains(' ') {
            // `["x-api-key", …]` is a header, but `["password", "email"]` is a list of fields.
            let is_header = text.contains('-') || is_one_of(&text, "authorization cookie");
            let kind = NameKind::of(&text);
            self.label = if is_header { kind } else { kind.min(NameKind::Mention) };
        } else if self.index == 1 {
            self.labelled = Some(("1", text));
        }
    }
}

/// A PIN is a secret. A count, a price and a language model's token are not.
fn is_secret_number(key: &Key<'_>, token: &str) -> bool {
    let fewest_digits = match key.kind {
        NameKind::Password if !ends_with(key.name, "token") => PIN_DIGITS,
        NameKind::Code => PIN_DIGITS,
        NameKind::Password | NameKind::Token => SHORT,
        _ => return false,
    };
    token.len() >= fewest_digits && is_number(token)
}

fn content(quoted: &str) -> Cow<'_, str> {
    let inner = &quoted[1..quoted.len() - 1];
    unescape(inner).unwrap_or(Cow::Borrowed(inner))
}

/// The strings, numbers, words, brackets and commas of valid JSON.
fn tokens(json: &str) -> impl Iterator<Item = &str> {
    let is_mark = |c: char| matches!(c, '[' | ']' | '{' | '}' | ',');
    let is_gap = |c: char| c == ':' || c.is_ascii_whitespace();
    let mut rest = json;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(is_gap);
        let length = match rest.chars().next()? {
            '"' => split_strings(rest).next()?.len(),
            first if is_mark(first) => 1,
            _ => rest.find(|c| is_mark(c) || is_gap(c)).unwrap_or(rest.len()),
        };
        let (token, after) = rest.split_at(length);
        rest = after;
        Some(token)
    })
}
