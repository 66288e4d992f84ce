//! The stored results of a run, from this project or from shards.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use chrono::{DateTime, FixedOffset};
use runbook_core::files;
use runbook_format::{Error, Project, RunbookId};
use runbook_runner::record::{Store, StoredRun};
use runbook_runner::results::RunbookResult;

use crate::exit::Result;

/// Oldest first. With no shards, those of the project's newest run, if there is one. Refuses a run
/// that did not reach its end.
pub(crate) fn read(project: &Project, shards: &[PathBuf]) -> Result<Vec<RunbookResult>> {
    Ok(read_with_suite(project, shards)?.0)
}

/// Also gives the runbooks that nextest's test binaries had, whether or not they ran.
pub(crate) fn read_with_suite(
    project: &Project,
    shards: &[PathBuf],
) -> Result<(Vec<RunbookResult>, BTreeSet<RunbookId>)> {
    let mut runs = Vec::new();
    if shards.is_empty()
        && let Some(newest) = Store::runs(&project.root).into_iter().next()
    {
        runs.push(RunFile::read(&newest)?);
    }
    for shard in shards {
        let mut by_folder = BTreeMap::new();
        search(shard, 0, &mut by_folder)?;
        if by_folder.is_empty() {
            return Err(Error::new(format!(
                "{} holds no results; name the `.runbooks` folder that a run wrote",
                shard.display()
            )));
        }
        runs.extend(by_folder.into_values());
    }
    let (mut parts, mut suite) = (Vec::new(), BTreeSet::new());
    for RunFile { path, run } in runs {
        if let Some(why) = run.why_unfinished() {
            let path = path.strip_prefix(&project.root).unwrap_or(&path).display();
            return Err(Error::new(format!("{path}: {why}; run it again")));
        }
        parts.extend(run.results);
        suite.extend(run.suite);
    }
    parts.sort_by_key(|result| parse_time(&result.time));
    Ok((parts, suite))
}

struct RunFile {
    path: PathBuf,
    run: StoredRun,
}

impl RunFile {
    fn read(path: &Path) -> Result<Self> {
        Ok(Self { path: path.to_owned(), run: Store::read(path, |_| true)? })
    }

    fn time(&self) -> Option<DateTime<FixedOffset>> {
        self.run.times().filter_map(|time| parse_time(time)).max()
    }
}

fn parse_time(time: &str) -> Option<DateTime<FixedOffset>> {
    DateTime::parse_from_rfc3339(time).ok()
}

/// Keeps the newest run of each folder: an older one could stand in for a shard that is missing.
/// A copy does not keep a file's time, so the results' own counts.
fn search(path: &Path, depth: usize, newest: &mut BTreeMap<PathBuf, RunFile>) -> Result<()> {
    const MAX_DEPTH: usize = 6;
    if path.metadata().map_err(files::at(path))?.is_file() {
        let (file, folder) = (RunFile::read(path)?, path.parent().unwrap_or(path));
        if newest.get(folder).is_none_or(|kept| file.time() >= kept.time()) {
            newest.insert(folder.to_owned(), file);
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
