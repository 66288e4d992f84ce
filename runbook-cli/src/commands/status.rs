//! `status`: what `last_run` says of each runbook.

use chrono::Local;
use runbook_format::record::LastRun;
use runbook_format::{Plan, RunResult};
use runbook_runner::report::grid;
use runbook_runner::results::{CellResult, RunbookResult};
use serde_json::json;

use super::{cell_json, status_of, text_or_empty};
use crate::exit::{Exit, Result};
use crate::global::Global;
use crate::output;
use crate::workspace::Workspace;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Ids, globs or paths. Their grids are shown too [default: all]
    #[arg(value_name = "ID")]
    ids: Vec<String>,
}

pub(crate) fn run(global: &Global, arguments: Arguments) -> Result {
    let (workspace, today) = (Workspace::open(global, &arguments.ids)?, Local::now().date_naive());
    let mut files = Vec::new();
    for member in &workspace.members {
        let selected = member.project.select(&member.ids).map_err(|error| member.blame(error))?;
        files.extend(selected.into_iter().map(|file| (member, file)));
    }
    let (mut entries, mut rows, mut grids) = (Vec::new(), Vec::new(), Vec::new());
    let mut ok = true;
    for (member, file) in files {
        let (project, id) = (&member.project, member.shown_id(&file.id));
        let checked = project.read_as_of_now(&file);
        let (runbook, status) = (&checked.runbook, status_of(&checked));
        let is_valid = checked.problems.is_empty();
        let plan = if is_valid { Plan::new(project, runbook) } else { Plan { passes: Vec::new() } };
        let last_run = runbook.front.last_run.as_ref().filter(|_| is_valid);
        let proofs = last_run.map(LastRun::by_cell).unwrap_or_default();
        let mut recorded = RunbookResult::new(runbook);
        let (mut cells, mut outdated) = (Vec::new(), 0);
        for (pass, cell) in plan.cells() {
            let key = pass.cell_key(runbook, cell.step);
            let proof = proofs.get(&key);
            let state = proof.map(|proof| proof.state);
            let is_outdated = proof.is_some_and(|proof| proof.outdated);
            if let Some(state) = state {
                recorded.cells.push(CellResult::new(&runbook.steps[cell.step], &pass.key, state));
            }
            if is_outdated {
                outdated += 1;
            }
            cells.push(cell_json(&key, json!({ "state": state, "outdated": is_outdated })));
        }
        let pending = cells.len() - recorded.cells.len();
        let result = last_run.and_then(|last| last.result);
        let date = last_run.and_then(|last| last.date.as_ref());
        let stale = is_valid && runbook.is_stale(project, today);
        let cleanup_failed = last_run.is_some_and(LastRun::cleanup_failed);
        if !is_valid || (runbook.runs_unasked() && result >= Some(RunResult::Blocked)) {
            ok = false;
        }
        entries.push(json!({
            "id": id, "status": status, "result": result, "date": date, "stale": stale,
            "pending": pending, "outdated": outdated, "cleanupFailed": cleanup_failed,
            "cells": cells,
        }));
        rows.push(vec![
            id.clone(),
            status.into(),
            text_or_empty(result),
            text_or_empty(date),
            empty_if_zero(cells.len()),
            empty_if_zero(pending),
            empty_if_zero(outdated),
            if stale { "stale".into() } else { String::new() },
            if cleanup_failed { "Cleanup failed".into() } else { String::new() },
        ]);
        if !arguments.ids.is_empty() && !recorded.cells.is_empty() {
            grids.push(format!("{id}{}", grid(runbook, &plan, &recorded)));
        }
    }
    if global.json {
        output::json(&json!({ "runbooks": entries }));
    } else {
        output::table(
            &["ID", "STATUS", "RESULT", "DATE", "CELLS", "PENDING", "OUTDATED", "", ""],
            &rows,
        );
        for grid in grids {
            say!("\n{grid}");
        }
    }
    Ok(Exit::from_success(ok))
}

fn empty_if_zero(number: usize) -> String {
    if number == 0 { String::new() } else { number.to_string() }
}
