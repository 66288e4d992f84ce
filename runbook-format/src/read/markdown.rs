//! Cuts a runbook's body into lines, headings and code blocks.
//!
//! The format is defined by lines, not by CommonMark's tree: a role line may have any indent, and
//! a field is a line in the middle of a paragraph. A Markdown parser would read both otherwise.

use std::borrow::Cow;

use runbook_core::diagnostic::{Source, Span};

use crate::findings::Findings;
use crate::syntax::{Block, Part};
use crate::text::{Text, code_span};

pub(super) enum Element<'s> {
    /// An empty line, or `---`.
    Break,
    Heading {
        level: usize,
        line: Line<'s>,
    },
    Line(Line<'s>),
    Block {
        indent: usize,
        block: Block,
    },
}

/// A line of text, with its HTML comments replaced by spaces.
pub(super) struct Line<'s> {
    text: Cow<'s, str>,
    start: usize,
}

impl Line<'_> {
    pub(super) fn indent(&self) -> usize {
        indent(&self.text)
    }

    pub(super) fn trimmed(&self) -> &str {
        self.text.trim()
    }

    /// What follows the marker, if the line starts a list item.
    pub(super) fn item(&self) -> Option<&str> {
        let text = self.trimmed();
        let after_number = text.trim_start_matches(|c: char| c.is_ascii_digit());
        let rest = match text.len() - after_number.len() {
            0 => text.strip_prefix(['-', '*', '+', '•', '–'])?,
            // Three digits and a full stop are a status on a line of its own.
            1 | 2 => after_number.strip_prefix(['.', ')'])?,
            _ => return None,
        };
        rest.starts_with(char::is_whitespace).then(|| rest.trim_start())
    }

    /// The text less any list or quote marker.
    pub(super) fn content(&self) -> &str {
        let text = self.trimmed();
        // Most lines start with a word, and so with no marker.
        if text.starts_with(char::is_alphabetic) {
            return text;
        }
        self.item().or(text.strip_prefix("> ")).unwrap_or(text)
    }

    /// Where a slice of this line stands in the file.
    pub(super) fn span_of(&self, part: &str) -> Span {
        let within = Span::of(part, &self.text);
        Span::new(self.start + within.start, self.start + within.end)
    }

    pub(super) fn span(&self) -> Span {
        self.span_of(self.trimmed())
    }

    /// The line as two, of which the second is `rest`, a slice that runs to the end.
    pub(super) fn split_before(&self, rest: &str) -> (Line<'_>, Line<'_>) {
        let at = Span::of(rest, &self.text).start;
        let (first, second) = self.text.split_at(at);
        (
            Line { text: first.into(), start: self.start },
            Line { text: second.into(), start: self.start + at },
        )
    }

    /// Adds a slice of this line to `parts`: to the last paragraph if it `continues` that, else as
    /// a new one.
    pub(super) fn add_to(&self, parts: &mut Vec<Part>, part: &str, continues: bool) {
        if !(continues && matches!(parts.last(), Some(Part::Prose(_)))) {
            parts.push(Part::Prose(Text::default()));
        }
        if let Some(Part::Prose(prose)) = parts.last_mut() {
            prose.push_prose(part, self.span_of(part).start);
        }
    }
}

fn indent(line: &str) -> usize {
    line.chars().take_while(|c| c.is_whitespace()).map(|c| if c == '\t' { 4 } else { 1 }).sum()
}

/// The elements of `source` from the byte `from` on.
pub(super) fn scan<'s>(source: &'s Source, from: usize, found: &Findings) -> Vec<Element<'s>> {
    let mut elements = Vec::new();
    let mut comment = None;
    let mut lines = source.text[from..].lines();
    while let Some(raw) = lines.next() {
        if comment.is_none()
            && let Some(fence) = fence(raw)
        {
            let block = block(source, raw, fence, &mut lines, found);
            elements.push(Element::Block { indent: indent(raw), block });
            continue;
        }
        let start = source.span(raw).start;
        let line = Line { text: without_comments(raw, start, &mut comment), start };
        let text = line.trimmed();
        let level = text.bytes().take_while(|&byte| byte == b'#').count();
        let is_rule = |mark| text.len() >= 3 && text.chars().all(|c| c == mark || c == ' ');
        elements.push(if text.is_empty() || ['-', '*', '_'].into_iter().any(is_rule) {
            Element::Break
        } else if level > 1 || level == 1 && text[1..].starts_with(char::is_whitespace) {
            Element::Heading { level, line }
        } else {
            Element::Line(line)
        });
    }
    if let Some(start) = comment {
        found.problem(
            Span::new(start, start + 4),
            "this comment is never closed",
            "close it with `-->`",
        );
    }
    elements
}

/// The run of backticks or tildes that opens or closes a block.
fn fence(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let mark = line.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
    let info = line.trim_start_matches(mark);
    Some(&line[..line.len() - info.len()]).filter(|run| run.len() >= 3 && !info.contains('`'))
}

fn block<'s>(
    source: &'s Source,
    opening: &'s str,
    marks: &str,
    lines: &mut impl Iterator<Item = &'s str>,
    found: &Findings,
) -> Block {
    let margin = opening.chars().take_while(|c| c.is_whitespace()).count();
    let info = opening.trim()[marks.len()..].trim_start();
    let (language, words) = info.split_once(char::is_whitespace).unwrap_or((info, ""));
    let is_caption = words.split_whitespace().count() > 1 && !words.contains(['=', '{']);
    let mut block = Block {
        language: language.to_lowercase(),
        content: Text::default(),
        caption: is_caption.then(|| source.span(words)),
        fence: source.span(opening.trim()),
        whole: source.span(opening.trim()),
    };
    let mut previous_end = None;
    for line in lines {
        block.whole = block.whole.to(source.span(line));
        match fence(line).filter(|other| other.starts_with(marks)) {
            Some(closing) if closing == line.trim() => return block,
            // Another block opens here, so this one was never closed. Stop before it swallows steps.
            Some(_) => break,
            None => {}
        }
        let cut =
            line.chars().take(margin).take_while(|c| c.is_whitespace()).map(char::len_utf8).sum();
        let span = source.span(line);
        if let Some(end) = previous_end.replace(span.end) {
            block.content.push("\n", end);
        }
        block.content.push(&line[cut..], span.start + cut);
    }
    found.problem(
        block.fence,
        "this code block is never closed",
        format!("close it with a line of {marks}"),
    );
    block
}

/// Replaces HTML comments by spaces. `open` is the start of a comment that has not ended yet.
fn without_comments<'s>(line: &'s str, start: usize, open: &mut Option<usize>) -> Cow<'s, str> {
    if open.is_none() && !(line.contains('<') && line.contains("<!--")) {
        return line.into();
    }
    let mut kept = String::with_capacity(line.len());
    while let Some(first) = line[kept.len()..].chars().next() {
        let rest = &line[kept.len()..];
        if open.is_some() || rest.starts_with("<!--") {
            let end = rest.find("-->");
            if end.is_some() {
                *open = None;
            } else if open.is_none() {
                *open = Some(start + kept.len());
            }
            kept.push_str(&" ".repeat(end.map_or(rest.len(), |end| end + 3)));
        } else {
            let length =
                code_span(rest).map_or(first.len_utf8(), |(_, end)| rest.len() - end.len());
            kept.push_str(&rest[..length]);
        }
    }
    kept.into()
}
