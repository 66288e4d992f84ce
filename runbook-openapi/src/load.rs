//! Gathers a document's files. It asks only for files at the origin of the first.

use std::fmt;
use std::path::Path;

use runbook_core::files::read_at_most;
use serde_json::Value;
use url::Url;

use crate::Document;
use crate::files::{File, Files, Place};
use crate::yaml::{self, SyntaxError};

/// The largest document, all its files together.
pub const MAX_BYTES: u64 = 64 << 20;
const MAX_FILES: usize = 10_000;

/// Why a document cannot be read. It names the file, and the line if there is one.
#[derive(Debug, Clone)]
pub struct Error(String);

/// A document whose files are still coming in.
pub struct Loader {
    files: Files,
    /// What the references so far name.
    named: Vec<Url>,
    bytes: u64,
    asked: usize,
}

impl Document {
    /// Reads the file at `path`, and those that it refers to. Messages call it `name`.
    pub fn read(path: &Path, name: &str) -> Result<Self, Error> {
        let url = std::path::absolute(path).ok().and_then(|path| Url::from_file_path(path).ok());
        // Parsing takes `..` out, as it does in a reference that leads back here.
        let url = url.and_then(|url| Url::parse(url.as_str()).ok());
        let url = url.ok_or_else(|| Error(format!("`{name}` is not the path of a file")))?;
        let text = read_at_most(path, MAX_BYTES).map_err(|error| Error(error.to_string()))?;
        let mut loader = Loader::new(url, name, text)?;
        while let Some(url) = loader.next_wanted()? {
            let text = match url.to_file_path() {
                Ok(path) if path.is_file() => {
                    read_at_most(&path, MAX_BYTES).map_err(|error| error.to_string())
                }
                _ => Err("there is no such file".to_owned()),
            };
            loader.add(url, text)?;
        }
        loader.finish()
    }
}

impl Loader {
    /// Starts from the `text` found at `url`. Messages call it `name`.
    pub fn new(url: Url, name: &str, text: String) -> Result<Self, Error> {
        let bytes = text.len() as u64;
        let mut loader = Self { files: Files::default(), named: Vec::new(), bytes, asked: 0 };
        loader.refuse_size(name)?;
        loader.parse(url, name.to_owned(), text).map_err(Error)?;
        Ok(loader)
    }

    /// The next file to [`add`](Self::add). It is never at another origin than the first.
    pub fn next_wanted(&mut self) -> Result<Option<Url>, Error> {
        while let Some(url) = self.named.pop() {
            if self.files.by_url.contains_key(&url) {
                continue;
            }
            let first = &self.files.list[0];
            if !has_same_origin(&url, &first.url) {
                let why = "it is at another origin, from which nothing is fetched; put a copy beside the document";
                self.files.by_url.insert(url, Err(why.into()));
                continue;
            }
            self.asked += 1;
            if self.asked > MAX_FILES {
                let name = &first.name;
                return Err(Error(format!("{name}: it refers to more than {MAX_FILES} files")));
            }
            return Ok(Some(url));
        }
        Ok(None)
    }

    /// Takes a wanted file, or why it cannot be had. That matters only once something needs the
    /// file, since a `$ref` in an example is no reference.
    pub fn add(&mut self, url: Url, text: Result<String, String>) -> Result<(), Error> {
        self.bytes += text.as_ref().map_or(0, String::len) as u64;
        let first = &self.files.list[0];
        self.refuse_size(&first.name)?;
        let relative = first.url.make_relative(&url).unwrap_or_else(|| url.path().into());
        let folder = first.name.rfind('/').map_or("", |slash| &first.name[..=slash]);
        let name = format!("{folder}{relative}");
        if let Err(why) = text.and_then(|text| self.parse(url.clone(), name, text)) {
            self.files.by_url.insert(url, Err(why));
        }
        Ok(())
    }

    /// Lists the operations. No schema is compiled until a value is held against it.
    pub fn finish(self) -> Result<Document, Error> {
        Document::new(self.files).map_err(Error)
    }

    fn refuse_size(&self, name: &str) -> Result<(), Error> {
        if self.bytes > MAX_BYTES {
            return Err(Error(format!("{name}: larger than the limit of {} MiB", MAX_BYTES >> 20)));
        }
        Ok(())
    }

    fn parse(&mut self, url: Url, name: String, mut text: String) -> Result<(), String> {
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        let value = parse_text(&text)
            .map_err(|SyntaxError { line, message }| format!("{name}:{line}: {message}"))?;
        let root = Place { file: self.files.list.len(), pointer: String::new() };
        self.files.by_url.insert(url.clone(), Ok(root.clone()));
        if let Some(own) = value["$self"].as_str().and_then(|own| url.join(own).ok()) {
            self.name_resource(own, root.clone());
        }
        self.scan(&value, &mut Scan { file: root, keys: Vec::new(), url: &url }, &url);
        self.files.list.push(File { url, name, text, value, lines: Default::default() });
        Ok(())
    }

    fn name_resource(&mut self, mut id: Url, place: Place) {
        id.set_fragment(None);
        self.files.ids.insert(place.clone(), id.clone());
        if !matches!(self.files.by_url.get(&id), Some(Ok(_))) {
            self.files.by_url.insert(id, Ok(place));
        }
    }

    /// Notes the files that `value` refers to, and the schemas that it gives a name.
    fn scan<'v>(&mut self, value: &'v Value, scan: &mut Scan<'v>, base: &Url) {
        let id = value["$id"].as_str().filter(|id| !id.starts_with('#'));
        let id = id.and_then(|id| base.join(id).ok());
        if let Some(id) = &id {
            self.name_resource(id.clone(), scan.place());
        }
        let base = id.as_ref().unwrap_or(base);
        for (index, item) in value.as_array().into_iter().flatten().enumerate() {
            if item.is_object() {
                scan.keys.push(Key::Index(index));
                self.scan(item, scan, base);
                scan.keys.pop();
            }
        }
        for (key, value) in value.as_object().into_iter().flatten() {
            match (key.as_str(), value) {
                ("$ref", Value::String(reference)) if !reference.starts_with('#') => {
                    let file = reference.split('#').next().unwrap_or_default();
                    self.named.extend(scan.url.join(file));
                }
                ("$anchor" | "$dynamicAnchor", Value::String(anchor)) => {
                    let mut url = base.clone();
                    url.set_fragment(Some(anchor));
                    self.files.by_url.entry(url).or_insert_with(|| Ok(scan.place()));
                }
                (_, Value::Object(_) | Value::Array(_)) => {
                    scan.keys.push(Key::Name(key));
                    self.scan(value, scan, base);
                    scan.keys.pop();
                }
                _ => {}
            }
        }
    }
}

/// Where the scan of a file is. A pointer is spelled out only where one is needed.
struct Scan<'v> {
    file: Place,
    url: &'v Url,
    keys: Vec<Key<'v>>,
}

enum Key<'v> {
    Name(&'v str),
    Index(usize),
}

impl Scan<'_> {
    fn place(&self) -> Place {
        self.keys.iter().fold(self.file.clone(), |place, key| match key {
            Key::Name(name) => place.join(name),
            Key::Index(index) => place.join(&index.to_string()),
        })
    }
}

fn parse_text(text: &str) -> Result<Value, SyntaxError> {
    if !text.trim_start().starts_with('{') {
        return yaml::parse(text);
    }
    // YAML may start with a brace too.
    serde_json::from_str(text).or_else(|error| {
        let message = error.to_string();
        let message = message.split(" at line ").next().unwrap_or_default().to_owned();
        yaml::parse(text).map_err(|_| SyntaxError { line: error.line(), message })
    })
}

/// Files count as one origin, which `Url::origin` would not say.
fn has_same_origin(url: &Url, first: &Url) -> bool {
    url.scheme() == first.scheme()
        && url.host() == first.host()
        && url.port() == first.port()
        && url.username().is_empty()
        && url.password().is_none()
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}
