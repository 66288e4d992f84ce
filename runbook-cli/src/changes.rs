//! Shows what a command does to files.

use runbook_core::diagnostic::printable;
use runbook_format::edit::{Change, FileChange};
use serde_json::{Value, json};

use crate::output::{BOLD, GREEN, RED};

fn unified_diff(file: &FileChange) -> String {
    let diff = similar::TextDiff::from_lines(&file.before, &file.after);
    diff.unified_diff().header(&file.path, &file.path).to_string()
}

pub(crate) fn print_diff(file: &FileChange) {
    for (index, line) in unified_diff(file).lines().enumerate() {
        let style = match line.chars().next() {
            // The two lines that name the file.
            _ if index < 2 => BOLD,
            Some('+') => GREEN,
            Some('-') => RED,
            _ => anstyle::Style::new(),
        };
        say!("{style}{}{style:#}", printable(line));
    }
}

/// `{path, diff}` for each file.
pub(crate) fn files_as_json(change: &Change) -> Vec<Value> {
    change
        .files
        .iter()
        .map(|file| json!({ "path": file.path, "diff": unified_diff(file) }))
        .collect()
}
