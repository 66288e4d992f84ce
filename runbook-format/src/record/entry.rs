//! Rewrites one key of a runbook's frontmatter, and keeps every other byte.

use runbook_core::diagnostic::Span;

use super::LastRun;
use crate::{Error, Runbook};

/// One change to a runbook's text.
#[cfg_attr(not(feature = "command"), allow(unreachable_pub))]
pub type Edit = (Span, String);

/// The edit that puts `entry`, a key with its value, where `old` stands or else at the end.
/// The comments inside the old one move above it.
pub(crate) fn put_entry(runbook: &Runbook, old: Option<Span>, entry: &str) -> Edit {
    let (text, spans) = (&runbook.source.text, &runbook.front.spans);
    let line_end = if text[..spans.close.start].ends_with("\r\n") { "\r\n" } else { "\n" };
    let indent = &text[spans.margin.range()];
    let old_text = old.map_or("", |span| &text[span.range()]);
    let mut lines: Vec<&str> = old_text.lines().filter_map(comment).collect();
    lines.extend(entry.split('\n'));
    let entry = lines.join(&format!("{line_end}{indent}"));
    match old {
        Some(span) => (span, entry),
        None => {
            (Span::new(spans.close.start, spans.close.start), format!("{indent}{entry}{line_end}"))
        }
    }
}

/// The comment at the end of a line: from a `#` that starts a word outside quotes.
fn comment(line: &str) -> Option<&str> {
    for (at, _) in line.match_indices('#') {
        let before = &line[..at];
        let starts_word = before.is_empty() || before.ends_with(char::is_whitespace);
        let is_quoted = ['"', '\''].iter().any(|&quote| before.matches(quote).count() % 2 == 1);
        if starts_word && !is_quoted {
            return Some(line[at..].trim_end());
        }
    }
    None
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
