//! Where new text goes in a step, with the file's own line ends and indents.

use runbook_core::diagnostic::Span;
use runbook_format::edit::Edit;
use runbook_format::pattern::Pattern;
use runbook_format::syntax::{Block, Part};
use runbook_format::write::role_line;
use runbook_format::{Outcome, Runbook};

use super::evidence::{Evidence, Seen};

/// Puts `text` at `span`. Its further lines get the indent of the line that it starts on.
pub(super) fn edit(runbook: &Runbook, span: Span, text: &str) -> Edit {
    let file = &runbook.source.text;
    let line = &file[file[..span.start].rfind('\n').map_or(0, |end| end + 1)..span.start];
    with_indent(runbook, span, text, &line[..line.len() - line.trim_start().len()])
}

fn with_indent(runbook: &Runbook, span: Span, text: &str, indent: &str) -> Edit {
    let file = &runbook.source.text;
    let above = file[..span.start].rfind('\n').map(|end| &file[..end]);
    let line_end = if above.is_some_and(|above| above.ends_with('\r')) { "\r\n" } else { "\n" };
    let mut written = String::new();
    let mut lines = text.split('\n').peekable();
    while let Some(line) = lines.next() {
        written += line;
        match lines.peek() {
            Some(&"") => written += line_end,
            Some(_) => written += &format!("{line_end}{indent}"),
            None => {}
        }
    }
    (span, written)
}

pub(super) fn at(offset: usize) -> Span {
    Span::new(offset, offset)
}

pub(super) fn span_of(part: &Part) -> Span {
    match part {
        Part::Prose(text) => text.span(),
        Part::Block(block) => block.whole,
    }
}

/// The code block that `pattern` was read from.
pub(super) fn block_of<'a>(evidence: &Evidence<'a>, pattern: &Pattern) -> Option<&'a Block> {
    let of_lines = evidence.step.role_lines.iter().flat_map(|line| &line.parts);
    evidence.step.expected.iter().chain(of_lines).find_map(|part| match part {
        Part::Block(block) if block.whole.range().contains(&pattern.span.start) => Some(block),
        _ => None,
    })
}

/// What some passes got, where that is not what the others did.
pub(super) struct Exception<'a> {
    pub(super) replies: Vec<&'a Seen<'a>>,
    pub(super) outcome: Outcome,
    pub(super) status: u16,
    /// The blocks and sentences under its line.
    pub(super) more: String,
}

/// The edit that adds a line for each role of `exceptions`, with the case where the role's cases differ.
pub(super) fn role_lines(evidence: &Evidence<'_>, exceptions: &[Exception<'_>]) -> Option<Edit> {
    let mut lines = Vec::new();
    for Exception { replies, outcome, status, more } in exceptions {
        for seen in replies {
            let role = seen.pass.key.role.as_ref()?;
            let own = replies.iter().filter(|other| other.pass.key.role.as_ref() == Some(role));
            let case =
                seen.pass.key.case.as_ref().filter(|_| own.count() < evidence.passes_of(role));
            let head = role_line(role, case, *outcome, &status.to_string());
            let line = if more.is_empty() {
                format!("- {head}\n")
            } else {
                runbook_format::write::bullet(&head, more)
            };
            if !lines.contains(&line) {
                lines.push(line);
            }
        }
    }
    let (step, lines) = (evidence.step, Some(lines.concat()).filter(|lines| !lines.is_empty())?);
    if let Some(first) = step.role_lines.first() {
        let file = &evidence.runbook.source.text;
        let start = first.span.lines_in(file).start;
        let indent = &file[start..first.span.start];
        return Some(with_indent(evidence.runbook, at(start), &format!("{indent}{lines}"), indent));
    }
    // The plugin reads no role line after a note.
    let is_note =
        |part: &&Part| matches!(part, Part::Prose(text) if text.as_str().starts_with("Note:"));
    let last = step.expected.iter().rfind(|part| !is_note(part))?;
    let end = line_end(evidence.runbook, span_of(last).end);
    Some(with_indent(evidence.runbook, at(end), &format!("\n\n{}", lines.trim_end()), ""))
}

/// The end of the line that `offset` is on, before any `\r`.
pub(super) fn line_end(runbook: &Runbook, offset: usize) -> usize {
    let rest = &runbook.source.text[offset..];
    offset + rest.find(['\r', '\n']).unwrap_or(rest.len())
}
