//! Text gathered from several lines, which still knows where each byte came from.

use std::ops::Range;

use runbook_core::diagnostic::Span;

/// A paragraph on one line, or a code block less its indent.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Text {
    text: String,
    stretches: Vec<Stretch>,
    /// Where each line of a paragraph starts in `text`, but for the first.
    line_starts: Vec<usize>,
}

/// Where a piece starts that was copied from the file without a gap.
#[derive(Debug, Clone, PartialEq, Eq)]
struct Stretch {
    in_text: usize,
    in_file: usize,
}

impl Stretch {
    fn offset_in_file(&self, offset_in_text: usize) -> usize {
        self.in_file + offset_in_text - self.in_text
    }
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
            let started = self.stretches.partition_point(|stretch| stretch.in_text <= at);
            self.stretches[..started].last().map_or(0, |stretch| stretch.offset_in_file(at))
        };
        let is_boundary = |at: &usize| self.text.is_char_boundary(*at);
        let range = (0..=range.start).rfind(is_boundary).unwrap_or(0)
            ..(range.end..self.text.len()).find(is_boundary).unwrap_or(self.text.len());
        let start = in_file(range.start);
        Span::new(start, if range.is_empty() { start } else { in_file(range.end - 1) + 1 })
    }

    /// Whether a line of the file, other than the first, starts at this byte of a paragraph.
    pub(crate) fn starts_line(&self, at: usize) -> bool {
        self.line_starts.binary_search(&at).is_ok()
    }

    /// The lines of a paragraph.
    pub(crate) fn lines(&self) -> Vec<&str> {
        let starts = [0].into_iter().chain(self.line_starts.iter().copied());
        let ends = self.line_starts.iter().copied().chain([self.text.len()]);
        starts
            .zip(ends)
            .filter_map(|(start, end)| Some(self.text.get(start..end)?.trim()))
            .collect()
    }

    /// `rest`, a slice that runs to the end, as a text of its own.
    pub(crate) fn tail(&self, rest: &str) -> Self {
        let cut = self.text.len() - rest.len();
        let mut stretches = vec![Stretch { in_text: 0, in_file: self.span_of(rest).start }];
        for stretch in self.stretches.iter().filter(|stretch| stretch.in_text > cut) {
            stretches.push(Stretch { in_text: stretch.in_text - cut, in_file: stretch.in_file });
        }
        let line_starts = self.line_starts.iter().filter(|&&at| at > cut).map(|at| at - cut);
        Self { text: rest.to_owned(), stretches, line_starts: line_starts.collect() }
    }

    /// Appends `part`, which starts at the byte `at` of the file.
    pub(crate) fn push(&mut self, part: &str, at: usize) {
        let end = self.text.len();
        if self.stretches.last().is_none_or(|stretch| stretch.offset_in_file(end) != at) {
            self.stretches.push(Stretch { in_text: end, in_file: at });
        }
        self.text.push_str(part);
    }

    /// Appends a line of prose. Outside backticks, spacing is evened out and bold marks drop out.
    pub(crate) fn push_prose(&mut self, line: &str, at: usize) {
        if !self.text.is_empty() {
            self.line_starts.push(self.text.len() + " ".len());
        }
        let mut needs_space = true;
        let mut rest = line;
        while let Some(first) = rest.chars().next() {
            let length = if first.is_whitespace() {
                needs_space = true;
                first.len_utf8()
            } else if rest.starts_with("**") {
                2
            } else {
                let here = at + line.len() - rest.len();
                if needs_space && !self.text.is_empty() {
                    self.push(" ", here.saturating_sub(1));
                }
                needs_space = false;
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
    // Nobody opens a span with more backticks, and looking for each end would be quadratic.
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

/// Like [`is_note`], but `text` must start with the word itself, not with an emphasis mark.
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
