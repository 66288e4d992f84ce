//! `junit`: the state of each cell, from any framework's JUnit file.

use std::collections::HashSet;
use std::path::PathBuf;

use runbook_core::diagnostic::printable;
use runbook_core::secrets::Secrets;
use runbook_format::junit::{self, Mapping, Verdict};
use runbook_format::{Error, Plan, RunResult, Runbook, StepId};
use runbook_runner::report::grid;
use runbook_runner::results::{CellResult, RunbookResult};
use serde_json::json;

use super::{cell_json, valid_runbook};
use crate::exit::{Exit, Result};
use crate::global::Global;
use crate::{junit_xml, output};

/// A failure may hold a whole reply or a long stack trace.
const MAX_SHOWN_BYTES: usize = 4000;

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
    if global.json {
        print_json(&runbook, &mapping);
    } else {
        print_text(&runbook, &plan, &mapping);
    }
    for test in &mapping.failures {
        let message = shown(&test.message);
        output::error(format_args!("\"{}\" failed outside any cell: {message}", shown(&test.name)));
    }
    Ok(Exit::from_success(mapping.result() == RunResult::Passed))
}

fn print_json(runbook: &Runbook, mapping: &Mapping<'_>) {
    let mut cells = Vec::new();
    for mapped in &mapping.cells {
        let (seen, detail) = (shown(&mapped.seen), shown(mapped.detail));
        let fields = json!({ "state": mapped.state, "seen": seen, "detail": detail });
        cells.push(cell_json(&mapped.cell, fields));
    }
    let mut others = Vec::new();
    for (test, reason) in &mapping.unmatched {
        let has_failed = test.verdict == Verdict::Failed;
        others.push(json!({ "name": test.name, "reason": reason, "failed": has_failed }));
    }
    output::json(
        &json!({ "id": runbook.id, "result": mapping.result(), "cells": cells, "otherTests": others }),
    );
}

fn print_text(runbook: &Runbook, plan: &Plan, mapping: &Mapping<'_>) {
    let mut states = RunbookResult::new(runbook);
    for ((pass, cell), mapped) in plan.cells().zip(&mapping.cells) {
        states.cells.push(CellResult::new(&runbook.steps[cell.step], &pass.key, mapped.state));
    }
    say!("{}: {}{}", runbook.id, mapping.result(), grid(runbook, plan, &states));
    for mapped in mapping.cells.iter().filter(|mapped| mapped.state.is_bad()) {
        let seen = shown(&mapped.seen);
        say!("{}: {}: {seen}", mapped.cell, mapped.state);
        for line in shown(mapped.detail).lines().skip_while(|line| *line == seen) {
            say!("{}", format!("    {line}").trim_end());
        }
    }
    for (test, why) in &mapping.unmatched {
        let kind = if test.verdict == Verdict::Failed { "failed test" } else { "test" };
        output::warning(format_args!(
            "the {kind} \"{}\" matches no step of the runbook: {why}",
            shown(&test.name)
        ));
    }
}

/// Another tool has masked nothing of what it wrote.
fn shown(text: &str) -> String {
    let secrets = Secrets::default();
    secrets.find_in_text(text);
    printable(&secrets.excerpt(text, MAX_SHOWN_BYTES))
}
