//! Text gathered from several lines, which still knows where each byte came from.

use std::ops::Range;

use runbook_core::diagnostic::Span;

/// A paragraph on one line, or a code block less its indent.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Text {
    text: String,
    /// Where each unbroken run starts: in `text`, and in the file.
    runs: Vec<(usize, usize)>,
}

impl Text {
    /// The text itself.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Where the whole text stands in its file.
    pub fn span(&self) -> Span {
        self.span_at(0..self.text.len())
    }

    /// Where a slice of [`Text::as_str`] stands in the file.
    pub fn span_of(&self, part: &str) -> Span {
        self.span_at(Span::of(part, &self.text).range())
    }

    pub(crate) fn span_at(&self, range: Range<usize>) -> Span {
        let in_file = |at: usize| {
            let run = self.runs.partition_point(|run| run.0 <= at).checked_sub(1);
            run.map_or(0, |run| self.runs[run].1 + at - self.runs[run].0)
        };
        let is_boundary = |at: &usize| self.text.is_char_boundary(*at);
        let range = (0..=range.start).rfind(is_boundary).unwrap_or(0)
            ..(range.end..self.text.len()).find(is_boundary).unwrap_or(self.text.len());
        let start = in_file(range.start);
        Span::new(start, if range.is_empty() { start } else { in_file(range.end - 1) + 1 })
    }

    /// Appends `part`, which starts at the byte `at` of the file.
    pub(crate) fn push(&mut self, part: &str, at: usize) {
        if self.runs.last().is_none_or(|run| run.1 + self.text.len() - run.0 != at) {
            self.runs.push((self.text.len(), at));
        }
        self.text.push_str(part);
    }

    /// Appends a line of prose. Outside backticks, spacing is evened out and bold marks drop out.
    pub(crate) fn push_prose(&mut self, line: &str, at: usize) {
        let mut space = true;
        let mut rest = line;
        while let Some(first) = rest.chars().next() {
            let length = if first.is_whitespace() {
                space = true;
                first.len_utf8()
            } else if rest.starts_with("**") {
                2
            } else {
                let here = at + line.len() - rest.len();
                if std::mem::take(&mut space) && !self.text.is_empty() {
                    self.push(" ", here.saturating_sub(1));
                }
                let length = match first {
                    '`' => {
                        code_span(rest).map_or(backticks(rest), |(_, end)| rest.len() - end.len())
                    }
                    '*' => 1,
                    _ => rest
                        .find(|c: char| c.is_whitespace() || c == '`' || c == '*')
                        .unwrap_or(rest.len()),
                };
                self.push(&rest[..length], here);
                length
            };
            rest = &rest[length..];
        }
    }
}

fn backticks(text: &str) -> usize {
    text.bytes().take_while(|&byte| byte == b'`').count()
}

/// The content of the code span that `text` starts with, and what follows it.
pub(crate) fn code_span(text: &str) -> Option<(&str, &str)> {
    let width = backticks(text);
    // Longer marks are not used in earnest, and looking for the end of each would be quadratic.
    if !(1..=3).contains(&width) {
        return None;
    }
    let mut at = width;
    loop {
        at += text[at..].find('`')?;
        let found = backticks(&text[at..]);
        if found == width {
            let inner = &text[width..at];
            let padded = inner.strip_prefix(' ').and_then(|inner| inner.strip_suffix(' '));
            return Some((padded.unwrap_or(inner), &text[at + width..]));
        }
        at += found;
    }
}

/// What follows `prefix`, if `text` starts with it in any letter case.
pub(crate) fn strip_any_case<'t>(text: &'t str, prefix: &str) -> Option<&'t str> {
    let (head, rest) = text.split_at_checked(prefix.len())?;
    head.eq_ignore_ascii_case(prefix).then_some(rest)
}

/// Whether `text` starts with `Note:`, in bold or not.
pub(crate) fn is_note(text: &str) -> bool {
    has_note_label(bare(text))
}

/// The same where no mark may stand before the word.
pub(crate) fn has_note_label(text: &str) -> bool {
    strip_any_case(text, "note")
        .is_some_and(|rest| rest.trim_start_matches(['*', '_']).starts_with(':'))
}

/// `text` less spaces, backticks and emphasis marks at its ends.
pub(crate) fn bare(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '`' | '*' | '_'))
}

/// `text` with each span replaced. The spans must not overlap.
pub(crate) fn splice(text: &str, mut edits: Vec<(Span, String)>) -> String {
    edits.sort_by_key(|edit| edit.0);
    let mut edited = String::with_capacity(text.len());
    let mut done = 0;
    for (span, new) in edits {
        edited.push_str(&text[done..span.start]);
        edited.push_str(&new);
        done = span.end;
    }
    edited + &text[done..]
}
