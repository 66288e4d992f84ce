//! A runbook's steps by its passes, with the state of each cell.

use std::collections::HashMap;

use runbook_format::syntax::Step;
use runbook_format::{Plan, Runbook, State};

use crate::results::{CellResult, RunbookResult};

/// Wider grids are cut into several.
const WIDTH: usize = 120;
const TITLE_CHARACTERS: usize = 44;

/// The steps by the passes that ran, with each cell's state. A line break stands before each line.
pub fn grid(runbook: &Runbook, plan: &Plan, result: &RunbookResult) -> String {
    let cells: HashMap<_, _> = result.cells.iter().map(|cell| (cell.cell(), word(cell))).collect();
    let titles = column(String::new(), runbook.steps.iter().map(title));
    let mut text = String::new();
    let mut lines = titles.clone();
    for pass in &plan.passes {
        let word_at = |step| cells.get(&pass.cell_key(runbook, step)).copied().unwrap_or("");
        let words: Vec<_> = (0..runbook.steps.len()).map(word_at).collect();
        if words.iter().all(|word| word.is_empty()) {
            continue;
        }
        let cells = column(pass.key.label(), words.into_iter().map(String::from));
        if lines != titles && lines[0].chars().count() + cells[0].chars().count() > WIDTH {
            append(&mut text, &lines);
            lines.clone_from(&titles);
        }
        for (line, cell) in lines.iter_mut().zip(cells) {
            *line += &cell;
        }
    }
    append(&mut text, &lines);
    text
}

fn word(cell: &CellResult) -> &'static str {
    match cell.state {
        State::Passed => "ok",
        State::Failed if cell.unstated_status().is_some() => "?",
        State::Failed => "FAILED",
        State::Blocked => "BLOCKED",
        State::BlockedByParent => "by parent",
        State::NotApplicable => "n/a",
        State::Waived | State::NoAccount => cell.state.as_str(),
    }
}

fn title(step: &Step) -> String {
    if step.title.chars().count() <= TITLE_CHARACTERS {
        return format!("{} {}", step.id.value, step.title);
    }
    let start: String = step.title.chars().take(TITLE_CHARACTERS - 1).collect();
    format!("{} {start}…", step.id.value)
}

/// The head and the cells, all padded to one width.
fn column(head: String, cells: impl Iterator<Item = String>) -> Vec<String> {
    let lines: Vec<_> = [head].into_iter().chain(cells).collect();
    let width = lines.iter().map(|line| line.chars().count()).max().unwrap_or(0) + 2;
    lines.iter().map(|line| format!("{line:width$}")).collect()
}

fn append(text: &mut String, lines: &[String]) {
    for line in lines.iter().filter(|line| !line.trim().is_empty()) {
        *text += "\n  ";
        *text += line.trim_end();
    }
}
