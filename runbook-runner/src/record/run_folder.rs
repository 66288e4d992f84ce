//! Folders in which the processes of one run leave things for each other.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{fs, io};

use runbook_core::files;

/// More than one, since several runs may be going at once.
const KEPT_FOLDERS: usize = 8;

/// The folder of `run` in `parent`. The process that makes it removes those of old runs.
pub(crate) fn run_folder(parent: &Path, run: impl Hash) -> io::Result<PathBuf> {
    let folder = parent.join(hashed(run));
    if !folder.is_dir() {
        for old in newest_first(parent).iter().skip(KEPT_FOLDERS - 1) {
            let _ = fs::remove_dir_all(old);
        }
        fs::create_dir_all(&folder).map_err(files::at(&folder))?;
    }
    Ok(folder)
}

/// What `folder` holds, by the time of the last change.
pub(super) fn newest_first(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries
        .filter_map(|entry| Some((entry.metadata().ok()?.modified().ok()?, entry.path())))
        .collect();
    paths.sort_by(|a, b| b.cmp(a));
    paths.into_iter().map(|(_, path)| path).collect()
}

/// A short name for `value`, which is the same in each process of a run.
pub(crate) fn hashed(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}
