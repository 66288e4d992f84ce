use chrono::Local;
use runbook_format::record::LastRun;
use runbook_format::{Plan, RunResult};
use runbook_harness::engine::{CellResult, RunbookResult, grid};
use serde_json::json;

use super::{cell_json, or_empty, status_of};
use crate::exit::{Exit, Result};
use crate::global::Global;
use crate::output;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Ids, globs or paths. Their grids are shown too [default: all]
    #[arg(value_name = "ID")]
    ids: Vec<String>,
}

pub(crate) fn run(global: &Global, arguments: Arguments) -> Result {
    let (project, today) = (global.project()?, Local::now().date_naive());
    let (mut entries, mut rows, mut grids, mut fine) = (Vec::new(), Vec::new(), Vec::new(), true);
    for file in project.select(&arguments.ids)? {
        let checked = project.read_as_of_now(&file);
        let (runbook, status) = (&checked.runbook, status_of(&checked));
        let plan = if checked.problems.is_empty() {
            Plan::new(&project, runbook)
        } else {
            Plan { passes: Vec::new() }
        };
        let last_run = runbook.front.last_run.as_ref().filter(|_| checked.problems.is_empty());
        let proofs = last_run.map(LastRun::by_cell).unwrap_or_default();
        let mut recorded = RunbookResult::new(runbook);
        let (mut cells, mut outdated) = (Vec::new(), 0);
        for (pass, cell) in plan.cells() {
            let key = pass.cell_key(runbook, cell.step);
            let (state, is_outdated) =
                proofs.get(&key).map_or((None, false), |proof| (Some(proof.state), proof.outdated));
            recorded.cells.extend(
                state.map(|state| CellResult::new(&runbook.steps[cell.step], &pass.key, state)),
            );
            cells.push(cell_json(&key, json!({ "state": state, "outdated": is_outdated })));

            outdated += usize::from(is_outdated);
        }
        let pending = cells.len() - recorded.cells.len();
        let result = last_run.and_then(|last| last.result);
        let (date, stale) = (
            last_run.and_then(|last| last.date.as_ref()),
            checked.problems.is_empty() && runbook.is_stale(&project, today),
        );
        fine &= checked.problems.is_empty()
            && !(runbook.runs_unasked() && result >= Some(RunResult::Blocked));
        entries.push(json!({
            "id": file.id, "status": status, "result": result, "date": date, "stale": stale,
            "pending": pending, "outdated": outdated, "cells": cells,
        }));
        let unless_zero = |number: usize| or_empty((number > 0).then_some(number));
        let (counts, stale) =
            ([cells.len(), pending, outdated].map(unless_zero), or_empty(stale.then_some("stale")));
        rows.push(
            [
                [file.id.to_string(), status.into(), or_empty(result), or_empty(date)].as_slice(),
                &counts,
                &[stale],
            ]
            .concat(),
        );
        grids.extend(
            (!arguments.ids.is_empty() && !recorded.cells.is_empty())
                .then(|| format!("{}{}", file.id, grid(runbook, &plan, &recorded))),
        );
    }
    if global.json {
        output::json(&json!({ "runbooks": entries }));
    } else {
        output::table(
            &["ID", "STATUS", "RESULT", "DATE", "CELLS", "PENDING", "OUTDATED", ""],
            &rows,
        );
        grids.iter().for_each(|grid| say!("\n{grid}"));
    }
    Ok(Exit::from_success(fine))
}
