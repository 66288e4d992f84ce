//! The keys that have been recorded anew.

use std::collections::HashSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};

use runbook_core::lock;
use runbook_core::stored::Digest;

/// Under [`Cache::From`](crate::Cache::From) several runs share them. Else the second case would
/// replace an answer from which the first has gone on.
#[derive(Clone, Default)]
pub(crate) struct FreshKeys {
    keys: Arc<Mutex<HashSet<PathBuf>>>,
    /// Where nextest runs each case in a process of its own, the id of that run.
    nextest_run: Option<String>,
}

impl FreshKeys {
    /// Those of all the runs that take their mode from the environment.
    pub(crate) fn of_process() -> Self {
        static SHARED: LazyLock<FreshKeys> = LazyLock::new(FreshKeys::default);
        Self { nextest_run: std::env::var("NEXTEST_RUN_ID").ok(), ..SHARED.clone() }
    }

    pub(super) fn contains(&self, folder: &Path, key: Digest) -> bool {
        let is_listed = |run| {
            let list = std::fs::read_to_string(folder.join(".fresh.tmp")).unwrap_or_default();
            list.contains(&format!("{run} {key}\n"))
        };
        lock(&self.keys).contains(&folder.join(key.to_string()))
            || self.nextest_run.as_ref().is_some_and(is_listed)
    }

    /// The caller holds the folder's lock.
    pub(super) fn insert(&self, folder: &Path, key: Digest) -> std::io::Result<()> {
        lock(&self.keys).insert(folder.join(key.to_string()));
        let Some(run) = &self.nextest_run else { return Ok(()) };
        let path = folder.join(".fresh.tmp");
        if !std::fs::read_to_string(&path).is_ok_and(|list| list.starts_with(run)) {
            std::fs::write(&path, "")?;
        }
        std::fs::File::options()
            .append(true)
            .open(path)?
            .write_all(format!("{run} {key}\n").as_bytes())
    }
}
