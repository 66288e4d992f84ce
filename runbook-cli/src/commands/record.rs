//! `record`: writes a stored run, or the shards of one, into the runbooks.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use runbook_format::record::Mode;
use runbook_format::{Error, Plan, Project, RunResult, RunbookId};
use runbook_runner::record::{JunitFolder, record, remove_junit};
use runbook_runner::report::junit;
use runbook_runner::results::{RunbookResult, Subject};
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
    /// Also write the results of all runbooks into this one JUnit file
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

pub(crate) fn run(global: &Global, arguments: Arguments) -> Result {
    // A refusal must not leave the file of an earlier run.
    if let Some(file) = &arguments.junit {
        remove_junit(file)?;
    }
    let recorded = global.project().and_then(|project| record_run(global, &project, &arguments));
    // A run here has seen to its own JUnit files. For shards, what stands here is of an earlier one.
    if recorded.is_err()
        && !arguments.shards.is_empty()
        && let Ok(root) = global.root()
    {
        let _ = JunitFolder::new(&root).remove_all();
    }
    recorded
}

fn record_run(global: &Global, project: &Project, arguments: &Arguments) -> Result {
    let (parts, suite) = runs::read_with_suite(project, &arguments.shards)?;
    let (parts, cases): (Vec<_>, Vec<_>) =
        parts.into_iter().partition(|part| part.subject == Subject::Runbook);
    if parts.is_empty() {
        return Err(Error::new(
            "there is no run of a runbook in .runbooks/runs to record; start one with `runbook \
             run` or `cargo test`",
        ));
    }
    if !arguments.shards.is_empty() {
        refuse_different_texts(&parts)?;
    }

    let mode =
        if arguments.shards.is_empty() || arguments.merge { Mode::Merge } else { Mode::Replace };
    let is_recorded = |result: &RunbookResult| {
        !result.cells.is_empty() || mode == Mode::Replace && result.problems.is_none()
    };
    let merged = RunbookResult::merge(parts);
    let mut lost = Vec::new();
    if mode == Mode::Replace {
        lost = with_tests(project, suite.iter().filter(|id| !merged.contains_key(id)).collect())?;
    }
    let (mut results, mut missing): (Vec<_>, Vec<_>) = merged.into_values().partition(is_recorded);
    missing.extend(lost);
    let recorded = record(project, &mut results, mode)?;
    let incomplete: HashSet<_> =
        recorded.iter().filter(|one| one.is_incomplete).map(|one| &one.id).collect();
    let without_cells: HashSet<_> = missing
        .iter()
        .filter(|result| result.problems.is_none())
        .map(|result| &result.id)
        .collect();
    let gaps = |id: &RunbookId| {
        if incomplete.contains(id) {
            vec![format!("{id}: some cells are in no shard")]
        } else if without_cells.contains(id) {
            vec![format!("{id}: no shard has a cell of it")]
        } else {
            Vec::new()
        }
    };
    let (folder, cases) = (JunitFolder::new(&project.root), RunbookResult::merge(cases));
    folder.remove_orphans(project)?;
    let all: Vec<_> = results.iter().chain(&missing).chain(cases.values()).collect();
    folder.write(all.iter().copied(), gaps)?;
    if let Some(file) = &arguments.junit {
        let all_gaps: Vec<_> = all.iter().flat_map(|result| gaps(&result.id)).collect();
        std::fs::create_dir_all(file.parent().unwrap_or(file))?;
        junit::write(file, &all, &all_gaps)?;
    }
    for result in &missing {
        let is_invalid = result.problems.is_some();
        let why = if is_invalid { "the run could not read" } else { "no shard has a cell of" };
        output::warning(format_args!("{why} {}, so it was not recorded", result.id));
    }
    if global.json {
        output::json(
            &json!({ "runbooks": recorded, "missing": missing.iter().map(|result| &result.id).collect::<Vec<_>>() }),
        );
    } else {
        for line in &recorded {
            say!("{line}");
        }
    }
    let cleanup_failures: Vec<_> =
        results.iter().flat_map(|result| &result.cleanup_failures).collect();
    for failure in &cleanup_failures {
        output::error(failure);
    }
    Ok(Exit::from_success(
        missing.is_empty()
            && cleanup_failures.is_empty()
            && recorded.iter().all(|one| one.result == RunResult::Passed),
    ))
}

/// An empty result for each of the runbooks `ids` of which nextest would start a test.
fn with_tests(project: &Project, ids: HashSet<&RunbookId>) -> Result<Vec<RunbookResult>> {
    let mut results = Vec::new();
    for file in project.files()?.iter().filter(|file| ids.contains(&file.id)) {
        let Ok(runbook) = project.read(file).valid() else { continue };
        if Plan::new(project, &runbook).cells().any(|(pass, cell)| pass.has_test(cell)) {
            results.push(RunbookResult::new(&runbook));
        }
    }
    Ok(results)
}

fn refuse_different_texts(parts: &[RunbookResult]) -> Result<()> {
    let mut digests = BTreeMap::new();
    for part in parts {
        if *digests.entry(&part.id).or_insert(&part.digest) != &part.digest {
            let why = format!(
                "nothing was recorded: the shards ran different versions of {}; run all \
                     shards on the same commit",
                part.id
            );
            return Err(Error::new(why));
        }
    }
    Ok(())
}
