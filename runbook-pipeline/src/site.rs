//! What the macro has learnt about a `unit!`, and what it may be called.

use std::path::{Path, PathBuf};

use runbook_core::stored::Digest;

/// The name and the code of one `unit!` in the program.
#[derive(Clone, Copy)]
pub struct Site {
    pub(crate) name: &'static str,
    /// The digest of its runner, and of all that this reaches.
    pub(crate) code: &'static str,
    /// The same for its turns alone, if they depend on nothing else of the unit.
    pub(crate) turn_code: Option<&'static str>,
    /// The digest of its file, and of its line and column, which keyed version 1 of the recordings.
    pub(crate) file_digest: &'static str,
    /// The strings of its code that may name a file which it reads. `None` if it reads none.
    pub(crate) paths: Option<&'static [&'static str]>,
    /// The strings of its code that may name an environment variable which it reads.
    pub(crate) variables: &'static [&'static str],
    /// The program's types that lose a field in JSON, each with that field.
    skipped: &'static [(&'static str, &'static str)],
}

impl Site {
    /// It is called in a constant, so a bad name fails the build.
    pub const fn new(
        name: &'static str,
        code: &'static str,
        turn_code: Option<&'static str>,
        file_digest: &'static str,
        paths: Option<&'static [&'static str]>,
        variables: &'static [&'static str],
        skipped: &'static [(&'static str, &'static str)],
    ) -> Self {
        assert!(
            is_file_name(name),
            "a name must have 1 to 64 letters, digits, `-`, `_` and inner `.`"
        );
        Self { name, code, turn_code, file_digest, paths, variables, skipped }
    }

    /// The digest of its code and of the files that this reads, as they are now.
    pub(crate) fn source(&self) -> String {
        self.with_files(self.code)
    }

    /// The same for its turns.
    pub(crate) fn turn_source(&self) -> String {
        self.with_files(self.turn_code.unwrap_or(self.code))
    }

    fn with_files(&self, code: &str) -> String {
        let mut parts = vec![code.to_owned()];
        for file in self.paths.unwrap_or_default().iter().flat_map(|path| files_named(path)) {
            parts.extend(digest_of_file(&file).map(|digest| digest.to_string()));
        }
        if parts.len() == 1 { code.to_owned() } else { Digest::of(parts).to_string() }
    }

    /// The fields that the JSON of a `T` leaves out, each with its type.
    pub(crate) fn skipped_in<T>(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let words = || std::any::type_name::<T>().split(|c: char| !c.is_alphanumeric() && c != '_');
        self.skipped.iter().copied().filter(move |(name, _)| words().any(|word| word == *name))
    }
}

/// `None` unless it is a plain file that can be read. The line ends of a text do not count.
pub(crate) fn digest_of_file(path: &Path) -> Option<Digest> {
    let bytes = path.is_file().then(|| std::fs::read(path).ok())??;
    Some(match String::from_utf8(bytes) {
        Ok(text) => Digest::of_text(&text),
        Err(binary) => Digest::of([binary.as_bytes()]),
    })
}

/// The file at `text`, from the current folder or the package's. For `prompts/{name}.txt`, each
/// that fits.
fn files_named(text: &str) -> Vec<PathBuf> {
    let package = PathBuf::from(std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default());
    let places = |text: &str| [PathBuf::from(text), package.join(text.trim_start_matches('/'))];
    let (Some((start, _)), Some((_, end))) = (text.split_once('{'), text.rsplit_once('}')) else {
        return Vec::from_iter(places(text).into_iter().find(|path| path.is_file()));
    };
    let Some((folder, start)) = start.rsplit_once('/').filter(|split| !split.0.is_empty()) else {
        return Vec::new();
    };
    let fits = |path: &Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        path.is_file() && name.starts_with(start) && name.ends_with(end)
    };
    let entries = places(folder).into_iter().find_map(|folder| folder.read_dir().ok());
    let mut files: Vec<_> =
        entries.into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    files.retain(|path| fits(path));
    files.sort();
    files
}

/// Whether `name` is safe as the name of a file or a folder.
pub(crate) const fn is_file_name(name: &str) -> bool {
    let (bytes, mut at) = (name.as_bytes(), 0);
    while at < bytes.len() {
        let is_inner = at > 0 && at + 1 < bytes.len();
        if !(bytes[at].is_ascii_alphanumeric()
            || matches!(bytes[at], b'-' | b'_')
            || bytes[at] == b'.' && is_inner)
        {
            return false;
        }
        at += 1;
    }
    matches!(bytes.len(), 1..=64)
}
