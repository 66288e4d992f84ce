//! A folder with a config, and the runbook files in it.

use std::path::{Path, PathBuf};
use std::{fs, io};

use runbook_core::diagnostic::Source;
use runbook_core::files::{self, Lock};

use crate::config::{Config, Registry};
use crate::words::suggest;
use crate::{Checked, Error, Runbook, RunbookId};

/// Where the config stands, from the project's root.
pub const CONFIG_PATH: &str = "docs/runbooks/runbooks.config.json";

const LEAST_ROLES: &str = r#"{ "version": 2, "roles": { "admin": {}, "viewer": {} } }"#;

/// Folders below this depth are not searched, which also ends a loop of symlinks.
const MAX_DEPTH: usize = 8;

/// The config and the roles, which every runbook is read against.
#[derive(Debug, Clone)]
pub struct Project {
    pub root: PathBuf,
    pub config: Config,
    /// Present when role tracking is on.
    pub registry: Option<Registry>,
}

/// A Markdown file that stands where a runbook does.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct RunbookFile {
    pub id: RunbookId,
    /// From the project's root, with forward slashes.
    pub path: String,
}

impl Project {
    /// The nearest folder, from `start` upward, that has a config.
    pub fn find_root(start: &Path) -> Result<&Path, Error> {
        start.ancestors().find(|folder| folder.join(CONFIG_PATH).is_file()).ok_or_else(|| {
            let start = start.display();
            Error::new(format!(
                "there is no {CONFIG_PATH} in {start} or above it; `runbook init` writes one"
            ))
        })
    }

    /// Reads the config and the roles under `root`.
    pub fn load(root: &Path) -> Result<Self, Error> {
        Self::parse(root, |path| files::read(&root.join(path)))
    }

    /// A folder with no config, as one that has only pipelines.
    pub fn without_runbooks(root: &Path) -> Result<Self, Error> {
        Self::parse(root, |_| Ok(r#"{ "version": 1, "stack": "backend" }"#.into()))
    }

    /// Like [`Project::load`], with `read` giving the text at a path from the root.
    pub fn parse(root: &Path, read: impl Fn(&str) -> io::Result<String>) -> Result<Self, Error> {
        let source = Source::new(CONFIG_PATH, read(CONFIG_PATH)?);
        let mut project =
            Self { root: root.to_owned(), config: Config::parse(&source, None)?, registry: None };
        if let Some(path) = project.registry_path() {
            let text = read(&path).map_err(|error| {
                Error::new(format!(
                    "`roles.enabled` needs roles.json: {error}\nhelp: the least is {LEAST_ROLES}"
                ))
            })?;
            let registry = Registry::parse(&Source::new(path, text))?;
            project.config = Config::parse(&source, Some(&registry))?;
            project.registry = Some(registry);
        }
        Ok(project)
    }

    /// Where `roles.json` stands, when role tracking is on.
    pub fn registry_path(&self) -> Option<String> {
        self.config.tracks_roles.then(|| format!("{}/roles.json", self.config.runbooks_folder))
    }

    /// Every runbook file, by id.
    pub fn files(&self) -> Result<Vec<RunbookFile>, Error> {
        let mut found = Vec::new();
        self.search(&self.config.runbooks_folder, 0, &mut found)?;
        found.sort();
        match found.windows(2).find(|pair| pair[0].id == pair[1].id) {
            Some([a, b]) => Err(Error::new(format!("{} and {} have the same id", a.path, b.path))),
            _ => Ok(found),
        }
    }

    fn search(&self, folder: &str, depth: usize, found: &mut Vec<RunbookFile>) -> io::Result<()> {
        let on_disk = self.root.join(folder);
        for entry in fs::read_dir(&on_disk).map_err(files::at(&on_disk))? {
            let entry = entry?;
            let name = entry.file_name();
            let name = name.to_string_lossy();
            if name.starts_with(['_', '.']) {
                continue;
            }
            let path = format!("{folder}/{name}");
            let kind = entry.file_type()?;
            if kind.is_dir() || kind.is_symlink() && entry.path().is_dir() {
                if depth < MAX_DEPTH {
                    self.search(&path, depth + 1, found)?;
                }
            } else if depth > 0 && name.to_ascii_lowercase().ends_with(".md") {
                let stem = &path[self.config.runbooks_folder.len() + 1..path.len() - ".md".len()];
                found.push(RunbookFile { id: RunbookId::new(&stem.replace('/', ".")), path });
            }
        }
        Ok(())
    }

    /// Where the runbook `id` stands, whether or not it exists.
    pub fn file_for(&self, id: &RunbookId) -> RunbookFile {
        let path = format!("{}/{}.md", self.config.runbooks_folder, id.as_str().replace('.', "/"));
        RunbookFile { id: id.clone(), path }
    }

    /// The file of the runbook `id`.
    pub fn file(&self, id: &RunbookId) -> Result<RunbookFile, Error> {
        let usual = self.file_for(id);
        if id.is_well_formed() && self.root.join(&usual.path).is_file() {
            return Ok(usual);
        }
        let files = self.files()?;
        files.iter().find(|file| file.id == *id).cloned().ok_or_else(|| self.unknown(id, &files))
    }

    /// The file that an id or a path names.
    pub fn one(&self, id_or_path: &str) -> Result<RunbookFile, Error> {
        let by_path = |error| {
            self.files()?.into_iter().find(|file| self.is_at(file, id_or_path)).ok_or(error)
        };
        self.file(&RunbookId::new(id_or_path)).or_else(by_path)
    }

    /// The files that the ids or globs name, or all of them when there are none.
    pub fn select(&self, globs: &[impl AsRef<str>]) -> Result<Vec<RunbookFile>, Error> {
        let mut files = self.files()?;
        let fits = |file: &RunbookFile, glob: &str| file.id.matches(glob) || self.is_at(file, glob);
        let mut unused = globs.iter().map(AsRef::as_ref);
        if let Some(glob) = unused.find(|glob| !files.iter().any(|file| fits(file, glob))) {
            return Err(self.unknown(&RunbookId::new(glob), &files));
        }
        files.retain(|file| globs.is_empty() || globs.iter().any(|glob| fits(file, glob.as_ref())));
        Ok(files)
    }

    /// Shells complete paths, not ids. The path starts at the root or at the current folder.
    fn is_at(&self, file: &RunbookFile, path: &str) -> bool {
        let same_name = file.path.rsplit('/').next() == path.rsplit(['/', '\\']).next();
        let is_it = |path| fs::canonicalize(self.root.join(&file.path)).ok() == Some(path);
        file.path == path || same_name && fs::canonicalize(path).is_ok_and(is_it)
    }

    fn unknown(&self, id: &RunbookId, files: &[RunbookFile]) -> Error {
        let help = suggest(id, files.iter().map(|file| &file.id));
        Error::new(format!("there is no runbook `{id}` in {}; {help}", self.config.runbooks_folder))
    }

    /// Refuses settings for a runbook that does not exist: a typo would drop them in silence.
    pub fn check_settings(&self) -> Result<(), Error> {
        let mut ids = self.config.harness.runbooks.keys();
        ids.try_for_each(|id| self.file(id).map(drop))
            .map_err(|error| Error::new(format!("{CONFIG_PATH}: harness.runbooks: {error}")))
    }

    /// Reads and checks a runbook. A file that cannot be read has that as its problem.
    pub fn read(&self, file: &RunbookFile) -> Checked {
        match files::read(&self.root.join(&file.path)) {
            Ok(text) => self.check(file, text),
            Err(error) => Checked::unreadable(file, &error),
        }
    }

    /// Checks `text` as the content of `file`.
    pub fn check(&self, file: &RunbookFile, text: impl Into<String>) -> Checked {
        Runbook::parse(self, file, text.into())
    }

    /// The folder `.runbooks`, for what a run leaves behind. It keeps itself out of git.
    pub fn scratch(&self) -> io::Result<PathBuf> {
        let folder = self.root.join(".runbooks");
        let ignore = folder.join(".gitignore");
        if !ignore.exists() {
            fs::create_dir_all(&folder)
                .and_then(|()| fs::write(&ignore, "*\n"))
                .map_err(files::at(&ignore))?;
        }
        Ok(folder)
    }

    /// The lock that every edit of a runbook holds, from before it reads the file.
    pub fn lock(&self) -> io::Result<Lock> {
        Lock::exclusive(&self.scratch()?.join("edit.lock"))
    }
}
