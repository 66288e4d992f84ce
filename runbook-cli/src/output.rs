//! Printing. Colour goes only to a terminal, and not under `NO_COLOR`.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::{LazyLock, OnceLock};

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use runbook_core::diagnostic::{Diagnostic, Source};
use serde::Serialize;
use serde_json::{Value, json};

/// Like `println!`, but an output that is closed or full is no reason to panic.
macro_rules! say {
    ($($text:tt)*) => {
        $crate::output::line(format!($($text)*))
    };
}

/// The first error in writing to standard output.
static LOSS: OnceLock<io::Error> = OnceLock::new();

pub(crate) const RED: Style = AnsiColor::Red.on_default().bold();
pub(crate) const GREEN: Style = AnsiColor::Green.on_default();
pub(crate) const YELLOW: Style = AnsiColor::Yellow.on_default();
pub(crate) const BOLD: Style = Style::new().bold();

pub(crate) fn line(text: String) {
    // Choosing asks the system and the environment, and a run prints thousands of lines.
    static COLORS: LazyLock<ColorChoice> = LazyLock::new(|| AutoStream::choice(&io::stdout()));
    keep_loss(AutoStream::new(io::stdout(), *COLORS).write_all((text + "\n").as_bytes()));
}

fn keep_loss(written: io::Result<()>) {
    if let Err(error) = written {
        let _ = LOSS.set(error);
    }
}

/// Why some of the standard output was lost, if any was.
pub(crate) fn loss() -> Option<&'static io::Error> {
    LOSS.get()
}

/// A line on standard error that is neither an error nor a warning.
pub(crate) fn note(message: impl Display) {
    let _ = writeln!(anstream::stderr(), "{message}");
}

pub(crate) fn error(message: impl Display) {
    let _ = writeln!(anstream::stderr(), "{RED}error{RED:#}: {message}");
}

pub(crate) fn warning(message: impl Display) {
    let _ = writeln!(anstream::stderr(), "{YELLOW}warning{YELLOW:#}: {message}");
}

pub(crate) fn json(value: &impl Serialize) {
    let mut out = std::io::BufWriter::new(std::io::stdout().lock());
    let written = serde_json::to_writer_pretty(&mut out, value).map_err(io::Error::from);
    keep_loss(written.and_then(|()| writeln!(out)).and_then(|()| out.flush()));
}

/// Each diagnostic as JSON, with its line.
pub(crate) fn diagnostics(source: &Source, all: &[Diagnostic]) -> Vec<Value> {
    let entry = |one: &Diagnostic| {
        let mut entry =
            json!({ "message": one.message, "line": source.line(one.span), "help": one.help });
        let (file, _) = source.locate(one.span);
        if file.path != source.path {
            entry["path"] = json!(file.path);
        }
        entry
    };
    all.iter().map(entry).collect()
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
    if rows.is_empty() {
        return;
    }
    // The index and the width of each column that is shown.
    let mut columns = Vec::new();
    for (column, head) in heads.iter().enumerate() {
        let widest = rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        if widest > 0 {
            columns.push((column, widest.max(head.len())));
        }
    }
    let mut lines = vec![table_line(&columns, heads, |_| BOLD)];
    for row in rows {
        lines.push(table_line(&columns, row, style_of));
    }
    say!("{}", lines.join("\n"));
}

fn table_line(
    columns: &[(usize, usize)],
    cells: &[impl AsRef<str>],
    style: fn(&str) -> Style,
) -> String {
    let mut line = String::new();
    for &(column, width) in columns {
        let text = cells[column].as_ref();
        let (style, padding) = (style(text), " ".repeat(width + 2 - text.chars().count()));
        line += &format!("{style}{text}{style:#}{padding}");
    }
    line.trim_end().to_owned()
}
