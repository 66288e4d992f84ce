//! What a run prints as it goes, and at its end.

use std::collections::{BTreeMap, HashSet};
use std::io::{IsTerminal, Write};
use std::time::Duration;

use runbook_format::{RunResult, RunbookId, State};
use runbook_runner::{Conclusion, Ending, Event, PassResult};
use serde_json::{Value, json};

use crate::exit::{Exit, Result};
use crate::global::Global;
use crate::output::{self, BOLD, count, style_of};

pub(super) struct Progress {
    done: usize,
    all: usize,
    /// Whether a count stays on the last line of the terminal.
    shows_count: bool,
    /// Whether each pass gets a line as it ends.
    shows_passes: bool,
    /// What has blocked a cell of each runbook. An app that is down would else fill the screen.
    causes: HashSet<(RunbookId, String)>,
}

impl Progress {
    pub(super) fn new(shows_passes: bool) -> Self {
        let shows_count = std::io::stderr().is_terminal();
        Self { done: 0, all: 0, shows_count, shows_passes, causes: HashSet::new() }
    }

    pub(super) fn show(&mut self, event: &Event) {
        match event {
            Event::RunStarted { cells, .. } => self.all = *cells,
            Event::PassFinished(pass) => {
                self.done += pass.cells.len();
                self.clear_count();
                if self.shows_passes {
                    self.print_pass(pass);
                }
                if self.shows_count {
                    let _ = write!(std::io::stderr(), "{} of {} cells", self.done, self.all);
                }
            }
            Event::RunFinished { .. } => self.clear_count(),
            Event::AppStarted { .. } | Event::PassStarted(_) => {}
        }
    }

    fn print_pass(&mut self, pass: &PassResult) {
        let result = RunResult::of(pass.cells.iter().map(|cell| Some(cell.state)))
            .with_cleanup(!pass.cleanup_failures.is_empty());
        let (style, id) = (style_of(result.as_str()), &pass.job.loaded.runbook.id);
        let plan = pass.job.plan();
        if plan.no_account {
            return say!("skipped {id}{}, who has no account", plan.key.suffix());
        }
        say!("{style}{result:<8}{style:#}{id}{}", plan.key.suffix());
        let explained =
            pass.cells.iter().filter(|cell| cell.state.is_bad() && !cell.detail.is_empty());
        for (index, cell) in explained.enumerate() {
            // When Preconditions fail, every cell of the pass says the same.
            if index > 0 && cell.pass_blocked {
                continue;
            }
            // A draft has many of these, and `accept` shows each reply.
            if let Some(status) = cell.unstated_status() {
                say!("  {}: got {status}; the step still says `Expected: ?`", cell.test);
            } else if cell.state == State::Blocked
                && !self.causes.insert((id.clone(), cell.seen.clone()))
            {
                let cause = cell.seen.lines().next().unwrap_or_default();
                say!("  {}: blocked as above: {cause}", cell.test);
            } else {
                say!("\n{BOLD}{id}::{}: {}{BOLD:#}\n{}\n", cell.test, cell.state, cell.detail);
            }
        }
    }

    fn clear_count(&self) {
        if self.shows_count {
            let _ = write!(std::io::stderr(), "\r{:40}\r", "");
        }
    }
}

/// What a run of something prints at its end.
pub(super) fn print_end(global: &Global, conclusion: &Conclusion, took: Duration) {
    if global.json { print_json(conclusion) } else { print_summary(conclusion, took) }
}

fn print_summary(conclusion: &Conclusion, took: Duration) {
    for grid in conclusion.grids() {
        say!("\n{grid}");
    }
    let mut states = BTreeMap::<State, usize>::new();
    for cell in conclusion.results.iter().flat_map(|result| &result.cells) {
        *states.entry(cell.state).or_default() += 1;
    }
    let mut parts: Vec<_> =
        states.iter().map(|(state, number)| format!("{number} {state}")).collect();
    let invalid = conclusion.results.iter().filter(|result| result.problems.is_some()).count();
    if invalid > 0 {
        parts.push(count(invalid, "invalid runbook"));
    }
    if conclusion.cleanup_failures().next().is_some() {
        parts.push("Cleanup failed".into());
    }
    if parts.is_empty() {
        parts.push("nothing falls in this shard".into());
    }
    let (result, seconds) = (conclusion.result(), took.as_secs_f64());
    let (style, cells) = (style_of(result.as_str()), count(states.values().sum(), "cell"));
    say!("\n{style}{result}{style:#}: {cells} in {seconds:.2} s ({})", parts.join(", "));
    let mut cells = conclusion.results.iter().flat_map(|result| &result.cells);
    if cells.any(|cell| cell.observation.as_ref().is_some_and(|it| it.is_unstated)) {
        say!("next: `runbook accept` fills in each `Expected: ?`");
    }
}

fn print_json(conclusion: &Conclusion) {
    let mut runbooks = Vec::new();
    for result in &conclusion.results {
        let id = &result.id;
        if let Some(problems) = &result.problems {
            runbooks
                .push(json!({ "id": id, "result": "invalid", "cells": [], "problems": problems }));
        } else if !result.cells.is_empty() {
            let mut cells = json!(result.cells);
            // The stored reply is for `accept`, and no part of this format.
            for cell in cells.as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut)
            {
                cell.remove("observation");
            }
            runbooks.push(json!({
                "id": id,
                "result": result.result(),
                "cells": cells,
                "cleanupFailures": result.cleanup_failures,
            }));
        }
    }
    let (result, warnings) = (conclusion.result(), conclusion.warnings());
    output::json(&json!({ "result": result, "runbooks": runbooks, "warnings": warnings }));
}

/// Prints what went wrong outside the cells, and gives the exit code.
pub(crate) fn conclude(conclusion: Conclusion) -> Result {
    for warning in conclusion.warnings() {
        output::warning(warning);
    }
    for failure in conclusion.cleanup_failures() {
        output::error(format_args!("{failure}\n"));
    }
    let ending = conclusion.ending();
    if ending == Ending::Cancelled {
        if let Err(error) = conclusion.written {
            output::error(error);
        }
        return Ok(Exit::Interrupted);
    }
    for recorded in conclusion.written? {
        output::note(recorded);
    }
    Ok(Exit::from_success(ending == Ending::Passed))
}
