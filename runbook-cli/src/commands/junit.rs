//! `junit`: the state of each cell, from any framework's JUnit file.

use std::collections::HashSet;
use std::path::PathBuf;

use runbook_format::{Error, Plan, RunResult, StepId, junit};
use runbook_runner::report::grid;
use runbook_runner::results::{CellResult, RunbookResult};
use serde_json::json;

use super::{cell_json, valid_runbook};
use crate::exit::{Exit, Result};
use crate::global::Global;
use crate::{junit_xml, output};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The runbook's id or path
    id: String,
    /// The JUnit file
    #[arg(long, value_name = "FILE")]
    file: PathBuf,
    /// Steps whose result is ignored
    #[arg(long, value_name = "S03,S04", value_delimiter = ',')]
    waive: Vec<String>,
}

pub(crate) fn run(global: &Global, arguments: Arguments) -> Result {
    let project = global.project()?;
    let Some(runbook) = valid_runbook(&project, &arguments.id)? else { return Ok(Exit::Findings) };
    if let Some(problem) = runbook.nothing_to_run() {
        return Err(Error::in_file(&runbook.source, &[problem]));
    }
    let waived: Vec<_> = arguments.waive.iter().map(|step| StepId::new(step.trim())).collect();
    if let Some(unknown) = waived.iter().find(|step| runbook.step_index(step).is_none()) {
        return Err(Error::new(format!("--waive: {} has no step {unknown}", runbook.id)));
    }
    let ids: HashSet<String> = project.files()?.iter().map(|file| file.id.to_string()).collect();
    let plan = Plan::new(&project, &runbook);
    let tests = junit_xml::read(&arguments.file)?;
    let mapping = junit::map(&runbook, &plan, &tests, &waived, |class| ids.contains(class));
    let result = RunResult::of(mapping.cells.iter().map(|(_, state, _)| Some(*state)));
    if global.json {
        let cells: Vec<_> = mapping
            .cells
            .iter()
            .map(|(cell, state, seen)| cell_json(cell, json!({ "state": state, "seen": seen })))
            .collect();
        let others: Vec<_> = mapping
            .unmatched
            .iter()
            .map(|(name, reason)| json!({ "name": name, "reason": reason }))
            .collect();
        output::json(
            &json!({ "id": runbook.id, "result": result, "cells": cells, "otherTests": others }),
        );
    } else {
        let mut states = RunbookResult::new(&runbook);
        for ((pass, cell), (_, state, _)) in plan.cells().zip(&mapping.cells) {
            states.cells.push(CellResult::new(&runbook.steps[cell.step], &pass.key, *state));
        }
        say!("{}: {result}{}", runbook.id, grid(&runbook, &plan, &states));
        for (cell, state, seen) in &mapping.cells {
            if state.is_bad() {
                say!("{cell}: {state}: {seen}");
            }
        }
        for (name, why) in &mapping.unmatched {
            output::warning(format_args!("the test \"{name}\" fits no cell: {why}"));
        }
    }
    Ok(Exit::from_success(result == RunResult::Passed))
}
