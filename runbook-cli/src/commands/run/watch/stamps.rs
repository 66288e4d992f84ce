//! Tells whether files have been written since they were last looked at.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// On some file systems, two writes within this time get the same time stamp.
const COARSEST_CLOCK: Duration = Duration::from_secs(2);
const MAX_COMPARED_BYTES: u64 = 1 << 20;
/// It also ends a loop of symlinks.
const MAX_DEPTH: usize = 6;

/// Files and folders as they were, by their path from the project's root. They need not exist.
#[derive(Default)]
pub(super) struct Stamps(BTreeMap<String, Vec<Stamp>>);

struct Stamp {
    file: FileState,
    /// Of a file that is so new that its time may not show the next write.
    content: Option<Vec<u8>>,
}

#[derive(PartialEq)]
struct FileState {
    path: PathBuf,
    modified: Option<SystemTime>,
    bytes: u64,
    /// A save by rename gives the path another file.
    #[cfg(unix)]
    inode: u64,
}

impl Stamps {
    /// Call this before the file is read, or a write in between would be lost.
    pub(super) fn add(&mut self, root: &Path, path: &str) {
        let stamps = || files_at(root.join(path), 0).into_iter().map(Stamp::new).collect();
        self.0.entry(path.to_owned()).or_insert_with(stamps);
    }

    /// The first path at which a file was written, made or removed.
    pub(super) fn changed(&self, root: &Path) -> Option<&str> {
        let (path, _) = self.0.iter().find(|(path, stamps)| {
            let now = files_at(root.join(path), 0);
            now.len() != stamps.len() || !stamps.iter().zip(&now).all(|(old, new)| old.fits(new))
        })?;
        Some(path)
    }
}

impl Stamp {
    fn new(file: FileState) -> Self {
        let age = file.modified.and_then(|time| time.elapsed().ok()).unwrap_or_default();
        let is_compared = age < COARSEST_CLOCK && file.bytes <= MAX_COMPARED_BYTES;
        Self { content: is_compared.then(|| fs::read(&file.path).ok()).flatten(), file }
    }

    fn fits(&self, now: &FileState) -> bool {
        self.file == *now
            && self
                .content
                .as_ref()
                .is_none_or(|old| fs::read(&now.path).is_ok_and(|it| it == *old))
    }
}

/// The file at `path`, or those in the folder there.
fn files_at(path: PathBuf, depth: usize) -> Vec<FileState> {
    let Ok(metadata) = fs::metadata(&path) else { return Vec::new() };
    if metadata.is_file() {
        return vec![FileState {
            path,
            modified: metadata.modified().ok(),
            bytes: metadata.len(),
            #[cfg(unix)]
            inode: std::os::unix::fs::MetadataExt::ino(&metadata),
        }];
    }
    if depth == MAX_DEPTH {
        return Vec::new();
    }
    let mut inner = Vec::new();
    for entry in fs::read_dir(path).into_iter().flatten().flatten() {
        // A run writes to these, and would set off the next one.
        let name = entry.file_name().to_string_lossy().into_owned();
        if !name.starts_with('.') && !name.ends_with(".md") {
            inner.push(entry.path());
        }
    }
    inner.sort();
    inner.into_iter().flat_map(|path| files_at(path, depth + 1)).collect()
}
