//! What a run prints as it goes, and at its end.

use std::collections::{BTreeMap, HashSet};
use std::io::{IsTerminal, Write};
use std::time::Duration;

use runbook_format::{RunResult, RunbookId, State};
use runbook_harness::engine::{self, Collector, PassResult};
use serde::Serialize;
use serde_json::json;

use crate::output::{self, BOLD, count, style_of};

pub(super) struct Progress {
    done: usize,
    all: usize,
    /// Whether a count stays on the last line of the terminal.
    live: bool,
    /// Whether each pass gets a line as it ends.
    lines: bool,
    /// What has blocked a cell of each runbook. An app that is down would else fill the screen.
    causes: HashSet<(RunbookId, String)>,
}

impl Progress {
    pub(super) fn new(all: usize, lines: bool) -> Self {
        Self { done: 0, all, live: std::io::stderr().is_terminal(), lines, causes: HashSet::new() }
    }

    pub(super) fn show(&mut self, pass: &PassResult) {
        self.done += pass.cells.len();
        self.clear();
        if self.lines {
            let result = RunResult::of(pass.cells.iter().map(|cell| Some(cell.state)));
            let (style, id) = (style_of(result.as_str()), &pass.job.entry.runbook.id);
            say!("{style}{result:<8}{style:#}{id}{}", pass.job.plan().key.suffix());
            // When Preconditions fail, every cell of the pass says the same.
            let explained =
                pass.cells.iter().filter(|cell| cell.state.is_bad() && !cell.detail.is_empty());
            for cell in explained
                .enumerate()
                .filter(|(index, cell)| *index == 0 || !cell.pass_blocked)
                .map(|(_, cell)| cell)
            {
                if cell.state == State::Blocked
                    && !self.causes.insert((id.clone(), cell.seen.clone()))
                {
                    say!(
                        "  {}: blocked as above: {}",
                        cell.test,
                        cell.seen.lines().next().unwrap_or_default()
                    );
                } else {
                    say!("\n{BOLD}{id}::{}: {}{BOLD:#}\n{}\n", cell.test, cell.state, cell.detail);
                }
            }
        }
        if self.live {
            let _ = write!(std::io::stderr(), "{} of {} cells", self.done, self.all);
        }
    }

    pub(super) fn clear(&self) {
        if self.live {
            let _ = write!(std::io::stderr(), "\r{:40}\r", "");
        }
    }
}

pub(super) fn print_summary(collector: &Collector, result: RunResult, took: Duration) {
    let mut states = BTreeMap::<State, usize>::new();
    collector
        .results
        .iter()
        .flat_map(|result| &result.cells)
        .for_each(|cell| *states.entry(cell.state).or_default() += 1);
    let mut parts: Vec<String> =
        states.iter().map(|(state, number)| format!("{number} {state}")).collect();
    let invalid = collector.results.iter().filter(|own| own.problems.is_some()).count();
    parts.extend((invalid > 0).then(|| count(invalid, "invalid runbook")));
    parts.extend(collector.cleanup_failures().next().map(|_| "Cleanup failed".into()));
    parts.extend(parts.is_empty().then(|| "this shard has none".into()));
    let (style, cells) = (style_of(result.as_str()), count(states.values().sum(), "cell"));
    say!(
        "\n{style}{result}{style:#}: {cells} in {:.2} s ({})",
        took.as_secs_f64(),
        parts.join(", ")
    );
}

pub(super) fn print_json(collector: &Collector, result: RunResult) {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Ran<'a> {
        id: &'a RunbookId,
        result: RunResult,
        cells: &'a [engine::CellResult],
        cleanup_failures: &'a [String],
    }
    let ran = collector.results.iter().filter(|own| !own.cells.is_empty());
    let ran = ran.map(|own| {
        json!(Ran {
            id: &own.id,
            result: own.result(),
            cells: &own.cells,
            cleanup_failures: &own.cleanup_failures
        })
    });
    let invalid = collector.results.iter().filter(|own| own.problems.is_some());
    let invalid = invalid.map(
        |own| json!({ "id": own.id, "result": "invalid", "cells": [], "problems": own.problems }),
    );
    let warnings: Vec<_> = collector.warnings().collect();
    output::json(
        &json!({ "result": result, "runbooks": ran.chain(invalid).collect::<Vec<_>>(), "warnings": warnings }),
    );
}
