//! Reading with a limit, locking, and writing that never leaves half a file.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

/// The largest text file that [`read`] accepts.
pub const MAX_TEXT_BYTES: u64 = 4 << 20;

/// Puts the path into an error's message, which the standard library leaves out.
pub fn at(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

/// Reads a UTF-8 file of at most [`MAX_TEXT_BYTES`].
pub fn read(path: &Path) -> io::Result<String> {
    read_at_most(path, MAX_TEXT_BYTES)
}

/// Reads a UTF-8 file of at most `limit` bytes.
pub fn read_at_most(path: &Path, limit: u64) -> io::Result<String> {
    let mut bytes = Vec::with_capacity(8 << 10);
    File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .map_err(at(path))?;
    let refuse = |why: String| at(path)(io::Error::new(io::ErrorKind::InvalidData, why));
    if bytes.len() as u64 > limit {
        return Err(refuse(format!("larger than the limit of {} MiB", limit >> 20)));
    }
    bytes.shrink_to_fit();
    String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = valid.split(|&byte| byte == b'\n').count();
        refuse(format!("line {line} is not UTF-8; save the file as UTF-8"))
    })
}

/// A lock between processes, held until it is dropped or the process ends.
#[derive(Debug)]
pub struct Lock {
    _file: File,
}

impl Lock {
    /// Waits until no one else holds the lock.
    pub fn exclusive(path: &Path) -> io::Result<Self> {
        Self::take(path, File::lock)
    }

    /// Waits until no one holds the lock exclusively.
    pub fn shared(path: &Path) -> io::Result<Self> {
        Self::take(path, File::lock_shared)
    }

    fn take(path: &Path, lock: fn(&File) -> io::Result<()>) -> io::Result<Self> {
        let file = File::options().create(true).append(true).read(true).open(path);
        file.and_then(|file| lock(&file).map(|()| Self { _file: file })).map_err(at(path))
    }
}

/// Changes to several files, made all together or not at all.
///
/// Each new text is first written and synced beside its file, and only then are they renamed into
/// place. So a crash leaves each file old or new, and an error puts the old ones back. The caller
/// holds a [`Lock`] from before it reads the files.
#[derive(Debug, Default)]
pub struct Transaction {
    writes: Vec<(PathBuf, String)>,
    moves: Vec<(PathBuf, PathBuf)>,
}

impl Transaction {
    /// Creates or replaces a file. Its permissions stay, and so does a symlink that leads to it.
    pub fn write(&mut self, path: impl Into<PathBuf>, text: impl Into<String>) {
        self.writes.push((path.into(), text.into()));
    }

    /// Moves a file or a folder to a place where nothing stands.
    pub fn rename(&mut self, from: impl Into<PathBuf>, to: impl Into<PathBuf>) {
        self.moves.push((from.into(), to.into()));
    }

    /// Makes the writes in the order given, and then the moves.
    pub fn commit(self) -> io::Result<()> {
        let staged = self.writes.iter().map(|(path, text)| StagedFile::new(path, text.as_bytes()));
        let staged = staged.collect::<io::Result<Vec<_>>>()?;
        let (mut written, mut moved) = (0, 0);
        let mut change = || {
            for file in &staged {
                file.put_in_place()?;
                written += 1;
            }
            for (from, to) in &self.moves {
                if to.exists() {
                    return Err(at(to)(io::ErrorKind::AlreadyExists.into()));
                }
                fs::rename(from, to).map_err(at(from))?;
                moved += 1;
            }
            Ok(())
        };
        change().inspect_err(|_| {
            for (from, to) in self.moves[..moved].iter().rev() {
                let _ = fs::rename(to, from);
            }
            for file in staged[..written].iter().rev() {
                file.undo();
            }
        })
    }
}

/// A file's new text, written beside it and not yet renamed into place.
struct StagedFile {
    target: PathBuf,
    temporary: PathBuf,
    before: Option<Vec<u8>>,
}

impl StagedFile {
    fn new(path: &Path, bytes: &[u8]) -> io::Result<Self> {
        let (target, before) = match fs::canonicalize(path) {
            Ok(target) => (target, Some(fs::read(path).map_err(at(path))?)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => (path.to_owned(), None),
            Err(error) => return Err(at(path)(error)),
        };
        let staged = Self { temporary: temporary_path(&target), target, before };
        staged.fill(bytes).map_err(at(path))?;
        Ok(staged)
    }

    fn fill(&self, bytes: &[u8]) -> io::Result<()> {
        if let Some(folder) = self.target.parent() {
            fs::create_dir_all(folder)?;
        }
        let mut file = File::create(&self.temporary)?;
        if self.before.is_some() {
            file.set_permissions(fs::metadata(&self.target)?.permissions())?;
        }
        file.write_all(bytes)?;
        file.sync_all()
    }

    fn put_in_place(&self) -> io::Result<()> {
        fs::rename(&self.temporary, &self.target).map_err(at(&self.target))
    }

    /// Errors are ignored: the caller reports the one that made it undo.
    fn undo(&self) {
        let _ = match &self.before {
            Some(before) => self.fill(before).and_then(|()| self.put_in_place()),
            None => fs::remove_file(&self.target),
        };
    }
}

impl Drop for StagedFile {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.temporary);
    }
}

/// The name is fixed, so the next write replaces a temporary file that a crash left behind.
fn temporary_path(path: &Path) -> PathBuf {
    path.with_file_name(format!(".{}.tmp", path.file_name().unwrap_or_default().display()))
}
