//! Cuts a runbook's body into lines, headings and code blocks.
//!
//! The format is defined by lines, not by CommonMark's tree: a role line may have any indent, and
//! a field is a line in the middle of a paragraph. A Markdown parser would read both otherwise.

use std::borrow::Cow;

use runbook_core::diagnostic::{Source, Span};

use super::Findings;
use crate::text::{Text, code_span};

/// A piece of a step or of a bullet.
#[derive(Debug, Clone)]
pub enum Part {
    /// A paragraph or a list item.
    Prose(Text),
    Block(Block),
}

/// A fenced code block.
#[derive(Debug, Clone)]
pub struct Block {
    /// The word after the fence, in lower case.
    pub language: String,
    /// The lines less the fence's indent, joined by `\n`, with none at the end.
    pub content: Text,
    /// The opening fence.
    pub fence: Span,
    /// From the opening fence to the closing one.
    pub whole: Span,
}

pub(super) enum Element<'s> {
    /// An empty line, or `---`.
    Break,
    Heading(usize, Line<'s>),
    Line(Line<'s>),
    /// With its indent.
    Block(usize, Block),
}

/// A line of text, in which spaces stand where its comments did.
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
        self.item().or(self.trimmed().strip_prefix("> ")).unwrap_or(self.trimmed())
    }

    /// Where a slice of this line stands in the file.
    pub(super) fn span_of(&self, part: &str) -> Span {
        let within = Span::of(part, &self.text);
        Span::new(self.start + within.start, self.start + within.end)
    }

    pub(super) fn span(&self) -> Span {
        self.span_of(self.trimmed())
    }

    /// Adds a slice of this line to the last of `parts` if that is `open`, else as a new paragraph.
    pub(super) fn add_to(&self, parts: &mut Vec<Part>, part: &str, open: bool) {
        if !(open && matches!(parts.last(), Some(Part::Prose(_)))) {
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
pub(super) fn scan<'s>(source: &'s Source, from: usize, found: &mut Findings) -> Vec<Element<'s>> {
    let mut elements = Vec::new();
    let mut comment = None;
    let mut lines = source.text[from..].lines();
    while let Some(raw) = lines.next() {
        if let Some(fence) = fence(raw).filter(|_| comment.is_none()) {
            elements
                .push(Element::Block(indent(raw), block(source, raw, fence, &mut lines, found)));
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
            Element::Heading(level, line)
        } else {
            Element::Line(line)
        });
    }
    if let Some(start) = comment {
        found.problem(
            Span::new(start, start + 4),
            "this comment never ends",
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
    run: &str,
    lines: &mut impl Iterator<Item = &'s str>,
    found: &mut Findings,
) -> Block {
    let margin = opening.chars().take_while(|c| c.is_whitespace()).count();
    let language = opening.trim()[run.len()..].split_whitespace().next().unwrap_or_default();
    let mut block = Block {
        language: language.to_lowercase(),
        content: Text::default(),
        fence: source.span(opening.trim()),
        whole: source.span(opening.trim()),
    };
    let mut previous_end = None;
    for line in lines {
        block.whole = block.whole.to(source.span(line));
        match fence(line).filter(|other| other.starts_with(run)) {
            Some(closing) if closing == line.trim() => return block,
            // The next block opens here: read on, and whole steps would vanish into this one.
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
        "this code block never ends",
        format!("close it with a line of {run}"),
    );
    block
}

/// `open` is where the comment started that runs on from an earlier line.
fn without_comments<'s>(line: &'s str, start: usize, open: &mut Option<usize>) -> Cow<'s, str> {
    if open.is_none() && !line.contains("<!--") {
        return line.into();
    }
    let mut kept = String::with_capacity(line.len());
    while let Some(first) = line[kept.len()..].chars().next() {
        let rest = &line[kept.len()..];
        if open.is_some() || rest.starts_with("<!--") {
            let end = rest.find("-->");
            *open = end.is_none().then(|| open.unwrap_or(start + kept.len()));
            kept.push_str(&" ".repeat(end.map_or(rest.len(), |end| end + 3)));
        } else {
            let length =
                code_span(rest).map_or(first.len_utf8(), |(_, end)| rest.len() - end.len());
            kept.push_str(&rest[..length]);
        }
    }
    kept.into()
}
