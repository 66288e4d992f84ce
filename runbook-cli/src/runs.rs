//! The stored results of a run, from this project or from shards.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use chrono::{DateTime, FixedOffset};
use runbook_core::files;
use runbook_format::{Error, Project};
use runbook_runner::record::Store;
use runbook_runner::results::RunbookResult;

use crate::exit::Result;

/// Oldest first. With no shards, those of the project's newest run, if there is one.
pub(crate) fn read(project: &Project, shards: &[PathBuf]) -> Result<Vec<RunbookResult>> {
    let mut parts = match Store::runs(project).first().filter(|_| shards.is_empty()) {
        Some(newest) => Store::read(newest, |_| true)?,
        None => Vec::new(),
    };
    for shard in shards {
        let mut by_folder = BTreeMap::new();
        search(shard, 0, &mut by_folder)?;
        if by_folder.is_empty() {
            return Err(Error::new(format!(
                "{} holds no results; they stand in .runbooks/runs",
                shard.display()
            )));
        }
        parts.extend(by_folder.into_values().flatten());
    }
    parts.sort_by_key(time);
    Ok(parts)
}

fn time(result: &RunbookResult) -> Option<DateTime<FixedOffset>> {
    DateTime::parse_from_rfc3339(&result.time).ok()
}

/// Keeps the newest run of each folder: an older one could stand in for a shard that is missing.
/// A copy does not keep a file's time, so the results' own counts.
fn search(
    path: &Path,
    depth: usize,
    newest: &mut BTreeMap<PathBuf, Vec<RunbookResult>>,
) -> Result<()> {
    const MAX_DEPTH: usize = 6;
    if path.metadata().map_err(files::at(path))?.is_file() {
        let results = Store::read(path, |_| true)?;
        let kept = newest.entry(path.parent().unwrap_or(path).to_owned()).or_default();
        if results.iter().map(time).max() >= kept.iter().map(time).max() {
            *kept = results;
        }
        return Ok(());
    }
    // A whole checkout may hold other `.jsonl` files, and a large `target`.
    let runs_folder =
        [path.join(".runbooks/runs"), path.join("runs")].into_iter().find(|runs| runs.is_dir());
    for entry in fs::read_dir(runs_folder.as_deref().unwrap_or(path)).map_err(files::at(path))? {
        let inner = entry?.path();
        if inner.extension().is_some_and(|end| end == "jsonl")
            || inner.is_dir() && depth < MAX_DEPTH
        {
            search(&inner, depth + 1, newest)?;
        }
    }
    Ok(())
}
