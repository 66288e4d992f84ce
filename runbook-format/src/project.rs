//! A folder with a config and, with role tracking, `roles.json`.

use std::path::{Path, PathBuf};
use std::{fs, io};

use runbook_core::diagnostic::Source;
use runbook_core::files::{self, Lock};

use crate::config::{Config, Registry};
use crate::{Error, RunbookId};

/// Where the config stands, from the project's root.
pub const CONFIG_PATH: &str = "docs/runbooks/runbooks.config.json";

const MINIMAL_ROLES: &str = r#"{ "version": 2, "roles": { "admin": {}, "viewer": {} } }"#;

/// The config and the roles, which every runbook is read against.
#[derive(Debug, Clone)]
pub struct Project {
    /// The folder that all paths start from.
    pub root: PathBuf,
    /// `runbooks.config.json`.
    pub config: Config,
    /// Present when role tracking is on.
    pub registry: Option<Registry>,
}

/// A Markdown file that stands where a runbook does.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct RunbookFile {
    /// The id that its path gives.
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
                    "`roles.enabled` needs roles.json: {error}\nhelp: the least is {MINIMAL_ROLES}"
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

    /// The folder `.runbooks`, for what a run leaves behind. It keeps itself out of git.
    pub fn scratch(&self) -> io::Result<PathBuf> {
        Self::scratch_in(&self.root)
    }

    /// [`Project::scratch`] of a project whose config may not be readable.
    pub fn scratch_in(root: &Path) -> io::Result<PathBuf> {
        let folder = root.join(".runbooks");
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
