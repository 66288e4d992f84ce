//! The files of a document, places in them, and how a `$ref` leads from one place to another.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::OnceLock;

use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

use crate::lines::Lines;

/// More references than this in a row are taken for a circle.
const MAX_HOPS: usize = 32;

/// A place in one of a document's files.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Place {
    pub(crate) file: usize,
    /// A JSON Pointer.
    pub(crate) pointer: String,
}

/// A place where the document cannot be used, such as a reference that leads nowhere.
#[derive(Debug, Clone)]
pub(crate) struct Flaw {
    pub(crate) place: Place,
    pub(crate) message: String,
}

pub(crate) struct File {
    pub(crate) url: Url,
    /// As messages show it.
    pub(crate) name: String,
    pub(crate) text: String,
    pub(crate) value: Value,
    pub(crate) lines: OnceLock<Lines>,
}

/// The first file is the one that the user named.
#[derive(Default)]
pub(crate) struct Files {
    pub(crate) list: Vec<File>,
    /// What each URL names: a file, or a schema with that `$id` or `$anchor`. Else why it is not here.
    pub(crate) by_url: HashMap<Url, Result<Place, String>>,
    /// The schemas with an `$id`, to which the references inside them are relative.
    pub(crate) ids: HashMap<Place, Url>,
}

/// A value of the document, which knows its place. It is null where there is none.
#[derive(Clone)]
pub(crate) struct Node<'f> {
    files: &'f Files,
    pub(crate) place: Place,
    pub(crate) value: &'f Value,
}

impl Place {
    pub(crate) fn join(&self, key: &str) -> Self {
        if key.contains(['~', '/']) {
            let key = key.replace('~', "~0").replace('/', "~1");
            return Self { file: self.file, pointer: format!("{}/{key}", self.pointer) };
        }
        Self { file: self.file, pointer: [&self.pointer, "/", key].concat() }
    }

    /// Whether this is `other`, or lies inside it.
    pub fn is_within(&self, other: &Self) -> bool {
        let rest = self.pointer.strip_prefix(&other.pointer);
        self.file == other.file && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }
}

/// The keys of a JSON Pointer.
pub(crate) fn keys_of(pointer: &str) -> impl Iterator<Item = Cow<'_, str>> {
    pointer.split('/').skip(1).map(|key| {
        if key.contains('~') {
            key.replace("~1", "/").replace("~0", "~").into()
        } else {
            key.into()
        }
    })
}

/// Null if there is none.
fn child_of<'v>(value: &'v Value, key: &str) -> &'v Value {
    match value {
        Value::Array(_) => key.parse().map_or(&Value::Null, |index: usize| &value[index]),
        _ => &value[key],
    }
}

impl Files {
    pub(crate) fn root(&self) -> Node<'_> {
        self.at(Place { file: 0, pointer: String::new() })
    }

    pub(crate) fn at(&self, place: Place) -> Node<'_> {
        let mut value = &self.list[place.file].value;
        for key in keys_of(&place.pointer) {
            value = child_of(value, &key);
        }
        Node { files: self, place, value }
    }

    /// Such as `openapi.yaml:12`.
    pub(crate) fn file_and_line(&self, place: &Place) -> String {
        let file = &self.list[place.file];
        let lines = file.lines.get_or_init(|| Lines::of(&file.text));
        format!("{}:{}", file.name, lines.find(keys_of(&place.pointer).map(String::from)))
    }

    /// Whether schemas are plain JSON Schema, as they are from 3.1 on.
    pub(crate) fn is_json_schema(&self) -> bool {
        let version = &self.list[0].value["openapi"];
        let version = version.as_str().map_or_else(|| version.to_string(), String::from);
        version.starts_with("3.") && !version.starts_with("3.0")
    }

    /// The innermost schema with an `$id` around `place`.
    fn enclosing_id(&self, place: &Place) -> Option<&Url> {
        if self.ids.is_empty() {
            return None;
        }
        let mut place = place.clone();
        loop {
            if let Some(id) = self.ids.get(&place) {
                return Some(id);
            }
            place.pointer.truncate(place.pointer.rfind('/')?);
        }
    }

    /// What `reference` names, as seen from `from`.
    pub(crate) fn follow(&self, from: &Place, reference: &str) -> Result<Node<'_>, String> {
        let by_id = self.enclosing_id(from).and_then(|id| self.look_up(id, reference).ok());
        by_id.map_or_else(|| self.look_up(&self.list[from.file].url, reference), Ok)
    }

    fn look_up(&self, base: &Url, reference: &str) -> Result<Node<'_>, String> {
        let nothing = || "the document has nothing at that location".to_owned();
        let (file, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        // Not even an empty path can be joined to a URN.
        let joined = if file.is_empty() { Ok(base.clone()) } else { base.join(file) };
        let mut url = joined.map_err(|error| error.to_string())?;
        let mut pointer = percent_decode_str(fragment).decode_utf8_lossy();
        if let Some(Err(why)) = self.by_url.get(&url) {
            return Err(why.clone());
        }
        if !pointer.is_empty() && !pointer.starts_with('/') {
            url.set_fragment(Some(fragment));
            pointer = "".into();
        }
        let mut place = self.by_url.get(&url).ok_or_else(nothing)?.clone()?;
        place.pointer += &pointer;
        Some(self.at(place)).filter(Node::exists).ok_or_else(nothing)
    }
}

impl<'f> Node<'f> {
    pub(crate) fn files(&self) -> &'f Files {
        self.files
    }

    pub(crate) fn exists(&self) -> bool {
        !self.value.is_null()
    }

    fn child(&self, key: &str, value: &'f Value) -> Self {
        Self { files: self.files, place: self.place.join(key), value }
    }

    /// The value under a key, or at an index.
    pub(crate) fn get(&self, key: &str) -> Self {
        self.child(key, child_of(self.value, key))
    }

    pub(crate) fn text(&self, key: &str) -> Option<&'f str> {
        self.value[key].as_str()
    }

    pub(crate) fn is_true(&self, key: &str) -> bool {
        self.value[key] == true
    }

    pub(crate) fn entries(&self) -> Vec<(&'f str, Self)> {
        let entries = self.value.as_object().into_iter().flatten();
        entries.map(|(key, value)| (key.as_str(), self.child(key, value))).collect()
    }

    pub(crate) fn items(&self) -> Vec<Self> {
        let items = self.value.as_array().into_iter().flatten().enumerate();
        items.map(|(index, value)| self.child(&index.to_string(), value)).collect()
    }

    /// What its `$ref` names, if it has one. A `$dynamicRef` is taken as a plain one.
    pub(crate) fn target(&self) -> Result<Option<Self>, Flaw> {
        let Some(reference) = self.text("$ref").or(self.text("$dynamicRef")) else {
            return Ok(None);
        };
        let target = self.files.follow(&self.place, reference);
        target
            .map(Some)
            .map_err(|why| self.flaw(format!("`{reference}` cannot be followed: {why}")))
    }

    /// Itself, or what its references lead to in the end.
    pub(crate) fn resolved(&self) -> Result<Self, Flaw> {
        let mut node = self.clone();
        for _ in 0..MAX_HOPS {
            let Some(target) = node.target()? else { return Ok(node) };
            node = target;
        }
        Err(self.flaw("its references form a cycle".into()))
    }

    pub(crate) fn flaw(&self, message: String) -> Flaw {
        Flaw { place: self.place.clone(), message }
    }
}
