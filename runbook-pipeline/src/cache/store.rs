//! The folder of recordings, as one run uses it.

use std::collections::{HashMap, HashSet};
use std::io;
use std::io::ErrorKind::NotFound;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use runbook_core::files::{self, Lock, Transaction};
use runbook_core::lock;
use runbook_core::stored::Digest;

use super::fresh::FreshKeys;
use super::recording::Recording;
use crate::trajectory::{CallNode, RecordingRef};
use crate::{Cache, Error, ErrorKind, Part};

const MAX_BYTES: u64 = 64 << 20;

pub(crate) struct RecordingStore {
    pub(crate) folder: PathBuf,
    pub(crate) cache: Cache,
    /// Whether the unit of [`Cache::From`] has started.
    reached: AtomicBool,
    /// The keys that this run has recorded. They replay even in a run that records anew.
    fresh: FreshKeys,
    /// The files that this run has written.
    written: Mutex<HashMap<Digest, PathBuf>>,
    /// Those of them that hold a turn behind an error, or behind an output that was refused.
    rejected: Mutex<Vec<PathBuf>>,
    /// The keys of all such turns, replayed ones too.
    refused: Mutex<HashSet<Digest>>,
}

/// Where one recording stands.
#[derive(Clone)]
pub(super) struct RecordingFile {
    /// Its path within the folder.
    pub(super) name: String,
    pub(super) key: Digest,
    pub(super) path: PathBuf,
}

impl RecordingStore {
    pub(crate) fn new(folder: PathBuf, cache: Cache, fresh: FreshKeys) -> Self {
        Self {
            folder,
            cache,
            reached: AtomicBool::new(false),
            fresh,
            written: Mutex::default(),
            rejected: Mutex::default(),
            refused: Mutex::default(),
        }
    }

    pub(super) fn file(&self, unit: &str, turn: Option<&str>, key: Digest) -> RecordingFile {
        let label = turn.map(|label| format!("{label}.")).unwrap_or_default();
        let name = format!("{unit}/{label}{key}.json");
        RecordingFile { key, path: self.folder.join(&name), name }
    }

    pub(super) fn starts_from(&self, unit: &str) -> bool {
        matches!(&self.cache, Cache::From(from) if from == unit)
    }

    pub(super) fn note_start(&self, unit: &str) {
        self.reached.fetch_or(self.starts_from(unit), Ordering::SeqCst);
    }

    pub(super) fn is_fresh(&self, key: Digest) -> bool {
        self.fresh.contains(&self.folder, key)
    }

    pub(super) fn must_record_anew(&self, key: Digest) -> bool {
        self.reached.load(Ordering::SeqCst) && !self.is_fresh(key)
    }

    /// Marks the last `count` turns of `unit` as the cause of its failure. The files stay for now: if
    /// the run still succeeds, its replay needs them to take the same path.
    pub(crate) fn reject_turns(&self, unit: &CallNode, count: usize) {
        let children = unit.children();
        for turn in children.iter().rev().filter(|child| child.part == Part::Turn).take(count) {
            let Some(RecordingRef { key, .. }) = turn.state().recording else { continue };
            lock(&self.refused).insert(key);
            lock(&self.rejected).extend(lock(&self.written).remove(&key));
        }
    }

    pub(super) fn was_refused(&self, key: Digest) -> bool {
        lock(&self.refused).contains(&key)
    }

    /// Deletes the rejected turns after a failed run, or the next run would replay the failure.
    pub(crate) fn drop_rejected(&self) {
        for path in lock(&self.rejected).iter() {
            // The run's own error is the one to report.
            let _ = std::fs::remove_file(path);
        }
    }

    pub(super) fn read(&self, file: &RecordingFile) -> Result<Option<Recording>, Error> {
        let parsed = match files::read_at_most(&file.path, MAX_BYTES) {
            Err(error) if error.kind() == NotFound => return Ok(None),
            Err(error) => Err(format!("cannot read the recording {error}")),
            Ok(text) => Recording::parse(&text, file.key)
                .map_err(|why| format!("the recording {} {why}", file.path.display())),
        };
        parsed.map(Some).map_err(|why| {
            ErrorKind::Recording.because(format_args!(
                "{why}\nhelp: restore the file, or delete it to record it again"
            ))
        })
    }

    /// Held from the last look at a file until it is written.
    pub(super) fn lock(&self) -> Result<Lock, Error> {
        let take = || {
            let ignore = self.folder.join(".gitignore");
            if !ignore.exists() {
                std::fs::create_dir_all(&self.folder)
                    .and_then(|()| std::fs::write(&ignore, ".lock\n.*.tmp\n"))
                    .map_err(files::at(&ignore))?;
            }
            Lock::exclusive(&self.folder.join(".lock"))
        };
        take().map_err(cannot_record)
    }

    pub(super) fn write(&self, file: &RecordingFile, recording: &Recording) -> Result<(), Error> {
        let text = recording.to_text(file.key).map_err(cannot_record)?;
        if text.len() as u64 > MAX_BYTES {
            return Err(cannot_record(format_args!("it is larger than {} MiB", MAX_BYTES >> 20)));
        }
        lock(&self.written).insert(file.key, file.path.clone());
        let mut transaction = Transaction::default();
        transaction.write(&file.path, text);
        transaction.commit().map_err(cannot_record::<io::Error>)
    }

    pub(super) fn note_fresh(&self, key: Digest) -> Result<(), Error> {
        self.fresh.insert(&self.folder, key).map_err(cannot_record)
    }

    /// Some other recordings of the same unit, to tell what has changed.
    pub(super) fn others_of_unit(&self, file: &RecordingFile) -> impl Iterator<Item = Recording> {
        const MOST: usize = 200;
        let read = |path: &Path| serde_json::from_str(&files::read(path).ok()?).ok();
        let entries = file.path.parent().and_then(|folder| folder.read_dir().ok());
        entries
            .into_iter()
            .flatten()
            .flatten()
            .take(MOST)
            .filter_map(move |entry| read(&entry.path()))
    }
}

pub(super) fn cannot_record<Why: std::fmt::Display>(why: Why) -> Error {
    ErrorKind::Recording.because(format_args!("cannot record the call: {why}"))
}
