//! Where JUnit files stand, and when they go.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use runbook_core::files;
use runbook_format::{Project, RunbookId};

use crate::Settings;
use crate::report::junit;
use crate::results::RunbookResult;

/// `.runbooks/junit`, which has a file for each runbook and each pipeline.
pub struct JunitFolder {
    root: PathBuf,
    path: PathBuf,
}

impl JunitFolder {
    /// That of the project at `root`.
    pub fn new(root: &Path) -> Self {
        Self { root: root.to_owned(), path: root.join(".runbooks/junit") }
    }

    fn file(&self, id: &RunbookId) -> PathBuf {
        // A pipeline's name is any text.
        let name = id.as_str().replace(|c: char| !c.is_alphanumeric() && !"._".contains(c), "-");
        self.path.join(format!("{name}.xml"))
    }

    fn files(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(&self.path).into_iter().flatten().flatten();
        let paths = entries.map(|entry| entry.path());
        paths.filter(|path| path.extension().is_some_and(|end| end == "xml")).collect()
    }

    /// Writes a file for each result. `gaps` says what a result lacks, if anything.
    pub fn write<'r>(
        &self,
        results: impl IntoIterator<Item = &'r RunbookResult>,
        gaps: impl Fn(&RunbookId) -> Vec<String>,
    ) -> io::Result<()> {
        Project::scratch_in(&self.root)?;
        fs::create_dir_all(&self.path).map_err(files::at(&self.path))?;
        for result in results {
            junit::write(&self.file(&result.id), &[result], &gaps(&result.id))?;
        }
        Ok(())
    }

    pub(super) fn remove(&self, ids: &[RunbookId]) -> io::Result<()> {
        ids.iter().try_for_each(|id| remove_file(&self.file(id)))
    }

    /// Removes every file.
    pub fn remove_all(&self) -> io::Result<()> {
        self.files().iter().try_for_each(|path| remove_file(path))
    }

    /// Removes the files of runbooks that were renamed or deleted.
    pub fn remove_orphans(&self, project: &Project) -> io::Result<()> {
        let mut orphans: HashSet<_> = self.files().into_iter().collect();
        orphans.retain(|path| {
            let name = path.file_stem().unwrap_or_default().to_string_lossy();
            name.contains('.') && !name.starts_with("pipeline--")
        });
        if orphans.is_empty() {
            return Ok(());
        }
        // A test binary may run where the runbooks are not, and then cannot tell.
        let Ok(runbooks) = project.files() else { return Ok(()) };
        for runbook in runbooks {
            orphans.remove(&self.file(&runbook.id));
        }
        orphans.iter().try_for_each(|path| remove_file(path))
    }
}

/// Removes the one file for all that ran, if one is asked for.
pub fn remove_combined(root: &Path, settings: &Settings) -> io::Result<()> {
    settings.junit_file.as_ref().map_or(Ok(()), |file| remove_junit(&root.join(file)))
}

/// Removes a JUnit file whose path the user chose.
pub fn remove_junit(path: &Path) -> io::Result<()> {
    junit::check_replaceable(path)?;
    match fs::symlink_metadata(path) {
        // Emptying serves for a file that is mounted by itself.
        Ok(found) if found.is_file() => remove_file(path).or_else(|_| empty_file(path)),
        // A link stays, since it may be one like `/dev/stdout`.
        Ok(_) if path.is_file() && !path.starts_with("/dev") => empty_file(path),
        _ => Ok(()),
    }
}

fn empty_file(path: &Path) -> io::Result<()> {
    fs::write(path, "").map_err(files::at(path))
}

fn remove_file(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(files::at(path)(error)),
        _ => Ok(()),
    }
}
