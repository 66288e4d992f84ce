//! Printing. Colour goes only to a terminal, and not under `NO_COLOR`.

use std::fmt::Display;
use std::io::Write;

use anstyle::{AnsiColor, Style};
use runbook_core::diagnostic::{Diagnostic, Source};
use serde::Serialize;
use serde_json::{Value, json};

/// Like `println!`, but a reader that has gone, as `head` does, is no reason to panic.
macro_rules! say {
    ($($text:tt)*) => {{
        let _ = std::io::Write::write_all(&mut anstream::stdout(), (format!($($text)*) + "\n").as_bytes());
    }};
}

pub(crate) const RED: Style = AnsiColor::Red.on_default().bold();
pub(crate) const GREEN: Style = AnsiColor::Green.on_default();
pub(crate) const YELLOW: Style = AnsiColor::Yellow.on_default();
pub(crate) const BOLD: Style = Style::new().bold();

pub(crate) fn error(message: impl Display) {
    let _ = writeln!(anstream::stderr(), "{RED}error{RED:#}: {message}");
}

pub(crate) fn warning(message: impl Display) {
    let _ = writeln!(anstream::stderr(), "{YELLOW}warning{YELLOW:#}: {message}");
}

pub(crate) fn json(value: &impl Serialize) {
    let mut out = std::io::BufWriter::new(std::io::stdout().lock());
    let _ = serde_json::to_writer_pretty(&mut out, value).map(|()| writeln!(out));
}

pub(crate) fn diagnostics(source: &Source, all: &[Diagnostic]) -> Vec<Value> {
    all.iter().map(|one| json!({ "message": one.message, "line": source.line(one.span), "help": one.help })).collect()
}

/// The colour of a state, a result or a status.
pub(crate) fn style_of(word: &str) -> Style {
    match word {
        "passed" | "succeeded" | "active" | "allowed" => GREEN,
        "failed" | "invalid" => RED,
        "blocked" | "blocked-by-parent" | "incomplete" | "tried" | "unfinished" | "rolled back" => {
            YELLOW
        }
        _ => Style::new(),
    }
}

/// `1 runbook`, `2 runbooks`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Prints rows under their heads, less the columns that are empty throughout.
pub(crate) fn table(heads: &[&str], rows: &[Vec<String>]) {
    let widest =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let used =
        (0..heads.len()).map(|column| (column, widest(column))).filter(|(_, width)| *width > 0);
    let used: Vec<_> =
        used.map(|(column, width)| (column, width.max(heads[column].len()))).collect();
    let line = |cell: &dyn Fn(usize) -> (String, Style)| {
        let cells = used.iter().map(|&(column, width)| {
            let (text, style) = cell(column);
            format!("{style}{text}{style:#}{}", " ".repeat(width + 2 - text.chars().count()))
        });
        cells.collect::<String>().trim_end().to_owned()
    };
    let mut lines = vec![line(&|column| (heads[column].to_owned(), BOLD))];
    lines.extend(
        rows.iter().map(|row| line(&|column| (row[column].clone(), style_of(&row[column])))),
    );
    if !rows.is_empty() {
        say!("{}", lines.join("\n"));
    }
}
