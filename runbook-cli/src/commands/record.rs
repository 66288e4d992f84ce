use std::collections::BTreeMap;
use std::path::PathBuf;

use runbook_format::record::Mode;
use runbook_format::{Error, RunResult};
use runbook_harness::engine::{RunbookResult, Subject, record, write_junit};
use serde_json::json;

use crate::exit::{Exit, Result};
use crate::global::Global;
use crate::{output, runs};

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
    let (parts, cases): (Vec<_>, Vec<_>) = runs::read(&project, &arguments.shards)?
        .into_iter()
        .partition(|part| part.subject == Subject::Runbook);
    if parts.is_empty() {
        return Err(Error::new("there is no run of a runbook in .runbooks/runs to record"));
    }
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

    let mode =
        if arguments.shards.is_empty() || arguments.merge { Mode::Merge } else { Mode::Replace };
    let is_recorded = |result: &RunbookResult| {
        !result.cells.is_empty() || mode == Mode::Replace && result.problems.is_none()
    };
    let (mut results, missing): (Vec<_>, Vec<_>) =
        RunbookResult::merge(parts).into_values().partition(is_recorded);
    let recorded = record(&project, &mut results, mode)?;
    write_junit(&project, results.iter().chain(RunbookResult::merge(cases).values()))?;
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
    let cleanup_failures: Vec<_> =
        results.iter().flat_map(|result| &result.cleanup_failures).collect();
    cleanup_failures.iter().for_each(output::error);
    Ok(Exit::from_success(
        missing.is_empty()
            && cleanup_failures.is_empty()
            && recorded.iter().all(|one| one.result == RunResult::Passed),
    ))
}
