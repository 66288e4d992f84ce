//! The files that a runbook sends, or compares a reply with.

use std::io;
use std::path::{Path, PathBuf};

use crate::Runbook;

const MAX_BYTES: u64 = 64 << 20;

/// A file that a runbook names.
pub struct Attachment<'r> {
    root: &'r Path,
    /// From the project's root.
    pub path: PathBuf,
}

impl<'r> Attachment<'r> {
    /// `path` starts at the runbook's folder.
    pub fn new(runbook: &'r Runbook, path: &str) -> Self {
        let folder = Path::new(&runbook.source.path).parent().unwrap_or(Path::new(""));
        Self { root: &runbook.project_root, path: folder.join(path) }
    }

    /// `path` starts at `folder`, which starts at the project's root.
    pub fn in_folder(runbook: &'r Runbook, folder: &Path, path: &str) -> Self {
        Self { root: &runbook.project_root, path: folder.join(path) }
    }

    /// Its content.
    pub fn read(&self) -> io::Result<Vec<u8>> {
        std::fs::read(self.locate()?)
    }

    /// Where it is, once links are followed. Fails unless that is a file of the project.
    pub(crate) fn locate(&self) -> io::Result<PathBuf> {
        let file = self.root.join(&self.path).canonicalize()?;
        if !file.starts_with(self.root.canonicalize()?) {
            return Err(io::Error::other("it is outside the project"));
        }
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Err(io::Error::other("it is not a file"));
        }
        if metadata.len() > MAX_BYTES {
            let limit = MAX_BYTES >> 20;
            return Err(io::Error::other(format!("it is larger than the limit of {limit} MiB")));
        }
        Ok(file)
    }
}
