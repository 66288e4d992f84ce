use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use chrono::{DateTime, FixedOffset};
use runbook_core::files;
use runbook_format::record::Mode;
use runbook_format::{Error, RunResult};
use runbook_harness::engine::{RunbookResult, Store, record, write_junit};
use serde_json::json;

use crate::{Exit, Global, Result, output};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The shards of one run: folders that hold a .runbooks/runs, or its .jsonl files
    /// [default: this project's newest run]
    #[arg(value_name = "DIR")]
    shards: Vec<PathBuf>,
    /// Keep the old state of each cell that no shard has, instead of making it pending
    #[arg(long, requires = "shards")]
    merge: bool,
}

pub(crate) fn run(global: &Global, arguments: Arguments) -> Result {
    let project = global.project()?;
    let mut parts = Vec::new();
    if arguments.shards.is_empty() {
        let newest = Store::runs(&project).into_iter().next();
        parts = Store::read(
            &newest.ok_or_else(|| Error::new("there is no run in .runbooks/runs to record"))?,
            |_| true,
        )?;
    }
    for shard in &arguments.shards {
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
    let mut texts = BTreeMap::new();
    if let Some(other) =
        parts.iter().find(|part| *texts.entry(&part.id).or_insert(&part.digest) != &part.digest)
        && !arguments.shards.is_empty()
    {
        return Err(Error::new(format!(
            "nothing was recorded: the shards ran different texts of {}",
            other.id
        )));
    }

    let (mut results, missing): (Vec<_>, Vec<_>) =
        RunbookResult::merge(parts).into_values().partition(|result| !result.cells.is_empty());
    let mode =
        if arguments.shards.is_empty() || arguments.merge { Mode::Merge } else { Mode::Replace };
    let recorded = record(&project, &mut results, mode)?;
    write_junit(&project, &results)?;
    missing.iter().for_each(|result| {
        output::warning(format_args!(
            "{} {}, so it was not recorded",
            if result.problems.is_some() {
                "the run could not read"
            } else {
                "no shard has a cell of"
            },
            result.id
        ))
    });
    if global.json {
        output::json(
            &json!({ "runbooks": recorded, "missing": missing.iter().map(|result| &result.id).collect::<Vec<_>>() }),
        );
    } else {
        recorded.iter().for_each(|line| say!("{line}"));
    }
    Ok(Exit::unless(
        missing.is_empty() && recorded.iter().all(|one| one.result == RunResult::Passed),
    ))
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
    let own =
        [path.join(".runbooks/runs"), path.join("runs")].into_iter().find(|runs| runs.is_dir());
    for entry in fs::read_dir(own.as_deref().unwrap_or(path)).map_err(files::at(path))? {
        let inner = entry?.path();
        if inner.extension().is_some_and(|end| end == "jsonl")
            || inner.is_dir() && depth < MAX_DEPTH
        {
            search(&inner, depth + 1, newest)?;
        }
    }
    Ok(())
}
