//! A Markdown table, as GitHub reads one.

use runbook_core::diagnostic::Diagnostic;

use crate::text::Text;

/// Each cell is a slice of the paragraph, in which `\|` still stands for `|`.
pub(super) struct Table<'t> {
    pub(super) head: Vec<&'t str>,
    /// Each line, and its cells.
    pub(super) rows: Vec<(&'t str, Vec<&'t str>)>,
}

impl<'t> Table<'t> {
    /// `lines` are those of `text`. `None` if they do not start as a table does.
    pub(super) fn read(text: &Text, lines: &[&'t str]) -> Option<Result<Self, Diagnostic>> {
        let [first, rule, lines @ ..] = lines else { return None };
        let is_dashes = |cell: &&str| cell.contains('-') && cell.chars().all(|c| "-:".contains(c));
        if !rule.contains('|') || !cells(rule).iter().all(is_dashes) {
            return None;
        }
        let mut table = Self { head: cells(first), rows: Vec::new() };
        for line in lines {
            let refuse = |message: String, help: &str| {
                Some(Err(Diagnostic::new(text.span_of(line), message).help(help)))
            };
            if !line.contains('|') {
                return refuse(
                    "this is not a row of the table".into(),
                    "put an empty line before it",
                );
            }
            let (row, wanted) = (cells(line), table.head.len());
            if row.len() != wanted {
                let message =
                    format!("this row has {} cells, but the header has {wanted}", row.len());
                return refuse(
                    message,
                    "give it a cell for each column; write a `|` in a value as `\\|`, also in backticks",
                );
            }
            table.rows.push((line, row));
        }
        Some(Ok(table))
    }
}

fn cells(line: &str) -> Vec<&str> {
    let line = line.strip_prefix('|').unwrap_or(line);
    let (mut cells, mut start) = (Vec::new(), 0);
    for (at, _) in line.match_indices('|').filter(|(at, _)| !line[..*at].ends_with('\\')) {
        cells.push(line[start..at].trim());
        start = at + 1;
    }
    if start < line.len() || cells.is_empty() {
        cells.push(line[start..].trim());
    }
    cells
}
