//! A document and its operations.

use std::fmt;
use std::sync::{Arc, OnceLock};

use serde_json::Value;

use crate::files::{Files, Flaw, Node, Place};
use crate::messages::Messages;
use crate::routes::{PathValue, Route, Routes, Template};
use crate::schema::Schemas;
use crate::servers;

const METHODS: [&str; 9] =
    ["get", "head", "query", "post", "put", "patch", "delete", "options", "trace"];

/// An OpenAPI document, with all its files.
pub struct Document {
    pub(crate) files: Arc<Files>,
    pub(crate) schemas: Arc<Schemas>,
    routes: Routes,
    /// In the order of the routes.
    entries: Vec<Entry>,
}

struct Entry {
    place: Place,
    /// The `parameters` of its path.
    shared_parameters: Place,
    messages: OnceLock<Messages>,
}

/// One method on one path of a [`Document`]. It shows as `GET /orders/{id}`.
#[derive(Clone, Copy)]
pub struct Operation<'d> {
    pub(crate) document: &'d Document,
    index: usize,
}

/// What `security` says of an operation, there or at the top of the document.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Security {
    /// `security: []`: it takes no credentials.
    Public,
    /// One of its choices is `{}`: it works with or without credentials.
    Optional,
    /// It needs credentials.
    Required,
    /// The document does not say.
    Unstated,
}

impl Document {
    pub(crate) fn new(files: Files) -> Result<Self, String> {
        let files = Arc::new(files);
        let schemas = Schemas::new(files.clone());
        let mut document =
            Self { files: files.clone(), schemas, routes: Routes::default(), entries: Vec::new() };
        let root = files.root();
        let prefixes = servers::paths_of(&root.value["servers"])
            .unwrap_or_else(|| root.text("basePath").map(servers::path_of).into_iter().collect());
        let describe =
            |flaw: Flaw| format!("{}: {}", files.file_and_line(&flaw.place), flaw.message);
        let mut paths = root.get("paths").resolved().map_err(describe)?.entries();
        // Another crate may turn on the feature of serde_json that keeps the order of keys.
        paths.sort_by_key(|(path, _)| *path);
        for (path, item) in paths.iter().filter(|(path, _)| path.starts_with('/')) {
            document.add_path(path, item, &prefixes).map_err(describe)?;
        }
        if document.entries.is_empty() {
            return Err(format!("{}: it has no operation under `paths`", document.name()));
        }
        Ok(document)
    }

    fn add_path(&mut self, path: &str, item: &Node<'_>, prefixes: &[String]) -> Result<(), Flaw> {
        let target = item.resolved()?;
        let get = |key| if item.value.get(key).is_some() { item.get(key) } else { target.get(key) };
        let mut operations = Vec::from(METHODS.map(|method| (method, get(method))));
        operations.extend(get("additionalOperations").entries());
        for (method, operation) in operations.into_iter().filter(|(_, node)| node.exists()) {
            let operation = operation.resolved()?;
            let prefixes = servers::paths_of(&operation.value["servers"])
                .or_else(|| servers::paths_of(get("servers").value))
                .unwrap_or_else(|| prefixes.to_vec());
            let (method, template) = (method.to_uppercase(), Template::new(path));
            self.routes.add(Route { method, path: path.to_owned(), template, prefixes });
            self.entries.push(Entry {
                place: operation.place,
                shared_parameters: get("parameters").place,
                messages: OnceLock::new(),
            });
        }
        Ok(())
    }

    /// What messages call its first file.
    pub fn name(&self) -> &str {
        &self.files.list[0].name
    }

    /// All of them, by path.
    pub fn operations(&self) -> impl Iterator<Item = Operation<'_>> {
        (0..self.entries.len()).map(|index| Operation { document: self, index })
    }

    /// The operation of a request. `path` is the whole path of its URL, and `base_path` that of the
    /// app's base URL. As in OpenAPI, `/orders/latest` wins over `/orders/{id}`.
    pub fn find(&self, method: &str, path: &str, base_path: &str) -> Option<Operation<'_>> {
        Some(Operation { document: self, index: self.routes.find(method, path, base_path)? })
    }

    /// The place that a `$ref` in the first file would name, if anything is there.
    pub fn place(&self, reference: &str) -> Option<Place> {
        self.files.follow(&self.files.root().place, reference).ok().map(|node| node.place)
    }

    /// The reverse of [`place`](Self::place).
    pub fn reference_to(&self, place: &Place) -> String {
        let [first, own] = [0, place.file].map(|file| &self.files.list[file].url);
        let file = if place.file == 0 { None } else { first.make_relative(own) };
        format!("{}#{}", file.unwrap_or_default(), place.pointer.replace('%', "%25"))
    }

    /// Such as `openapi.yaml:12`. The first call for a file reads that file again.
    pub fn file_and_line(&self, place: &Place) -> String {
        self.files.file_and_line(place)
    }
}

impl<'d> Operation<'d> {
    /// Its index among [`Document::operations`].
    pub fn index(self) -> usize {
        self.index
    }

    /// In capitals.
    pub fn method(self) -> &'d str {
        &self.document.routes.list[self.index].method
    }

    /// Such as `/orders/{id}`.
    pub fn path(self) -> &'d str {
        &self.document.routes.list[self.index].path
    }

    /// The path of its first server, such as `/api/v1`, which stands before its own.
    pub fn server_path(self) -> &'d str {
        self.document.routes.list[self.index].prefixes.first().map_or("", String::as_str)
    }

    /// Its `summary`, or else its `description`.
    pub fn summary(self) -> Option<&'d str> {
        self.node().text("summary").or_else(|| self.node().text("description"))
    }

    /// Whether `status` itself is among its responses.
    pub fn lists_status(self, status: u16) -> bool {
        self.messages().responses.iter().any(|(key, _)| *key == status.to_string())
    }

    /// The operations that have its path, itself among them.
    pub fn on_same_path(self) -> impl Iterator<Item = Self> {
        self.document.operations().filter(move |other| other.path() == self.path())
    }

    /// What the whole `path` of a request's URL gives its `{parameters}`, from left to right.
    pub fn path_values(self, path: &str) -> Vec<PathValue> {
        self.document.routes.list[self.index].template.values(path)
    }

    /// Whether it needs credentials.
    pub fn security(self) -> Security {
        let own = self.node().value["security"].as_array();
        let is_empty = |choice: &Value| choice.as_object().is_some_and(|map| map.is_empty());
        match own.or(self.document.files.root().value["security"].as_array()) {
            None => Security::Unstated,
            Some(choices) if choices.is_empty() => Security::Public,
            Some(choices) if choices.iter().any(is_empty) => Security::Optional,
            Some(_) => Security::Required,
        }
    }

    pub(crate) fn node(self) -> Node<'d> {
        self.document.files.at(self.document.entries[self.index].place.clone())
    }

    pub(crate) fn messages(self) -> &'d Messages {
        let entry = &self.document.entries[self.index];
        entry.messages.get_or_init(|| {
            let shared = self.document.files.at(entry.shared_parameters.clone());
            Messages::read(&self.node(), &shared, &self.document.schemas)
        })
    }
}

impl fmt::Display for Operation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.method(), self.path())
    }
}
