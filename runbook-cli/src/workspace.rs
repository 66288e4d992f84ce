//! The projects that a command covers: one, or those of a Cargo workspace that has no config itself.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use runbook_format::{CONFIG_PATH, Error, Project};

use crate::cargo::{self, MANIFEST, Package};
use crate::exit::Result;
use crate::global::Global;

pub(crate) struct Workspace {
    /// The folder that the paths in the output start from.
    pub(crate) root: PathBuf,
    pub(crate) members: Vec<Member>,
    /// Empty unless they were needed to find the members.
    pub(crate) packages: Vec<Package>,
}

/// One project of a [`Workspace`].
pub(crate) struct Member {
    pub(crate) project: Project,
    /// From the workspace's root. `None` if the command covers this project alone.
    folder: Option<String>,
    /// The ids, globs and paths that ask for its runbooks. With none, all are meant.
    pub(crate) ids: Vec<String>,
}

impl Workspace {
    /// Leaves out the members of which `ids` ask for nothing.
    pub(crate) fn open(global: &Global, ids: &[String]) -> Result<Self> {
        let start = global.root().or_else(|_| std::env::current_dir())?;
        if start.join(CONFIG_PATH).exists() || !start.join(MANIFEST).is_file() {
            return Ok(Self::of(global.project()?, ids));
        }
        let (root, packages) = (start.canonicalize()?, cargo::packages(&start)?);
        let roots: BTreeSet<_> = packages.iter().filter_map(Package::project_root).collect();
        let mut members = Vec::new();
        for project_root in roots.iter().filter(|found| found.starts_with(&root)) {
            let folder = shown_path(project_root, &root);
            let project = Project::load(project_root).map_err(|error| within(&folder, error))?;
            members.push(Member { project, folder: Some(folder), ids: Vec::new() });
        }
        if members.is_empty() {
            // This fails, and says what is missing.
            return Ok(Self::of(global.project()?, ids));
        }
        for id in ids {
            hand_out(id, &mut members)?;
        }
        members.retain(|member| ids.is_empty() || !member.ids.is_empty());
        Ok(Self { root, members, packages })
    }

    /// Of one project alone.
    pub(crate) fn of(project: Project, ids: &[String]) -> Self {
        let root = project.root.clone();
        let members = vec![Member { project, folder: None, ids: ids.to_vec() }];
        Self { root, members, packages: Vec::new() }
    }

    /// The project, unless the command runs at the root of a Cargo workspace.
    pub(crate) fn only_project(&self) -> Option<&Project> {
        let first = self.members.first()?;
        first.folder.is_none().then_some(&first.project)
    }
}

impl Member {
    /// `billing.draft`, or in a workspace `crates/api:billing.draft`.
    pub(crate) fn shown_id(&self, id: impl Display) -> String {
        match &self.folder {
            Some(folder) => format!("{folder}:{id}"),
            None => id.to_string(),
        }
    }

    /// A path from the project's root, as one from the workspace's.
    pub(crate) fn shown_path(&self, path: &str) -> String {
        match &self.folder {
            Some(folder) => format!("{folder}/{path}"),
            None => path.to_owned(),
        }
    }

    /// In a workspace, says which project the error is of.
    pub(crate) fn blame(&self, error: Error) -> Error {
        match &self.folder {
            Some(folder) => within(folder, error),
            None => error,
        }
    }
}

/// Gives `id` to the member that it names in front, or else to each that has such a runbook.
fn hand_out(id: &str, members: &mut [Member]) -> Result<()> {
    for member in members.iter_mut() {
        if let Some(rest) = id.strip_prefix(&member.shown_id("")) {
            member.ids.push(rest.to_owned());
            return Ok(());
        }
    }
    let (total, mut errors) = (members.len(), Vec::new());
    for member in members {
        match member.project.select(&[id]) {
            Ok(_) => member.ids.push(id.to_owned()),
            // A project that cannot be searched may well have it.
            Err(error) if member.project.files().is_err() => return Err(member.blame(error)),
            Err(error) => errors.push(member.blame(error).to_string()),
        }
    }
    if errors.len() == total { Err(Error::new(errors.join("\n"))) } else { Ok(()) }
}

fn within(folder: &str, error: Error) -> Error {
    Error::new(format!("in {folder}: {error}"))
}

/// `path` from `root` if it lies there, with forward slashes.
pub(crate) fn shown_path(path: &Path, root: &Path) -> String {
    let relative = path.strip_prefix(root).unwrap_or(path);
    relative.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}
