//! What a run leaves in the runbook folder: its report, `last_run` and `status`.

mod last_run;
mod merge;
mod report;

pub use last_run::{LastRun, Proof, Run};
#[cfg(feature = "command")]
pub(crate) use merge::summarize;
pub use merge::{Mode, apply};
pub use report::{Report, Row};
use runbook_core::diagnostic::Span;

use crate::{Error, Runbook};

/// One change to a runbook's text.
pub(crate) type Edit = (Span, String);

/// The edit that puts `entry`, a key with its value, where `old` stands or else at the end.
/// The comments inside the old one move above it.
pub(crate) fn put_entry(runbook: &Runbook, old: Option<Span>, entry: &str) -> Edit {
    let (text, places) = (&runbook.source.text, &runbook.front.places);
    let line_end = if text[..places.close.start].ends_with("\r\n") { "\r\n" } else { "\n" };
    let indent = &text[places.margin.range()];
    let comments = old.into_iter().flat_map(|span| text[span.range()].lines().filter_map(comment));
    let entry = comments.chain([entry]).collect::<Vec<_>>().join("\n");
    let entry = entry.replace('\n', &format!("{line_end}{indent}"));
    match old {
        Some(span) => (span, entry),
        None => (
            Span::new(places.close.start, places.close.start),
            format!("{indent}{entry}{line_end}"),
        ),
    }
}

fn comment(line: &str) -> Option<&str> {
    let is_quoted =
        |before: &str| ['"', '\''].iter().any(|&quote| before.matches(quote).count() % 2 == 1);
    let starts = |before: &str| {
        before.chars().next_back().is_none_or(char::is_whitespace) && !is_quoted(before)
    };
    line.match_indices('#')
        .find(|(at, _)| starts(&line[..*at]))
        .map(|(at, _)| line[at..].trim_end())
}

/// A runbook's `last_run`, unless writing it again would drop something that it holds.
pub(crate) fn whole_last_run(runbook: &Runbook) -> Result<Option<&LastRun>, Error> {
    match &runbook.front.last_run {
        Some(last_run) if !last_run.unread.is_empty() => {
            let problems = Error::in_file(&runbook.source, &last_run.unread);
            Err(Error::new(format!(
                "{problems}\n\nnothing was written: fix `last_run` by hand first"
            )))
        }
        last_run => Ok(last_run.as_ref()),
    }
}
