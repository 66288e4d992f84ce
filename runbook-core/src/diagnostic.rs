//! Messages that point into a file.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

/// A range of bytes in a [`Source`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    /// The first byte.
    pub start: usize,
    /// One past the last byte.
    pub end: usize,
}

impl Span {
    /// The bytes from `start` up to `end`.
    pub fn new(start: usize, end: usize) -> Self {
        Self { start, end }
    }

    /// Where `part` stands in `whole`, of which it is a slice.
    pub fn of(part: &str, whole: &str) -> Self {
        let start = part.as_ptr().addr().saturating_sub(whole.as_ptr().addr()).min(whole.len());
        Self::new(start, (start + part.len()).min(whole.len()))
    }

    /// From the start of this span to the end of `last`.
    pub fn to(self, last: Span) -> Self {
        Self::new(self.start, last.end)
    }

    /// The whole lines of `text` that it touches, without the last `\n`.
    pub fn lines_in(self, text: &str) -> Self {
        let start = text[..self.start].rfind('\n').map_or(0, |at| at + 1);
        Self::new(start, text[self.end..].find('\n').map_or(text.len(), |at| self.end + at))
    }

    /// The same bytes, for slicing.
    pub fn range(self) -> Range<usize> {
        self.start..self.end
    }
}

/// A value and the place that it was read from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Spanned<T> {
    /// What was read.
    pub value: T,
    /// Where it stands.
    pub span: Span,
}

impl<T> Spanned<T> {
    /// Pairs a value with its place.
    pub fn new(value: T, span: Span) -> Self {
        Self { value, span }
    }
}

/// Something to say about one place in a file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Diagnostic {
    /// What is wrong.
    pub message: String,
    /// Where.
    pub span: Span,
    /// The likely fix.
    pub help: Option<String>,
}

impl Diagnostic {
    /// A message with no help.
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Self { message: message.into(), span, help: None }
    }

    /// Adds the likely fix.
    #[must_use]
    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

/// A file's text, under the path that messages show.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Source {
    /// The path as shown to the user.
    pub path: String,
    /// Every byte of the file, its byte order mark and line ends included.
    pub text: String,
    /// Where its spans start. Those of an included file follow those of the file before it.
    offset: usize,
    included: Vec<Source>,
}

impl Source {
    /// Names a text.
    pub fn new(path: impl Into<String>, text: impl Into<String>) -> Self {
        Self { path: path.into(), text: text.into(), offset: 0, included: Vec::new() }
    }

    /// Adds a file that this one includes. The spans that it gives can be rendered through this one.
    pub fn include(&mut self, path: impl Into<String>, text: impl Into<String>) -> &Self {
        let last = self.included.last().unwrap_or(self);
        let offset = last.offset + last.text.len() + 1;
        self.included.push(Self { offset, ..Self::new(path, text) });
        &self.included[self.included.len() - 1]
    }

    /// The files that it includes, at any depth.
    pub fn included(&self) -> &[Self] {
        &self.included
    }

    /// Its own text, and that of each file that it includes.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        [self].into_iter().chain(&self.included).map(|file| file.text.as_str())
    }

    /// Whether `part` stands in any of [`Source::texts`].
    pub fn contains(&self, part: &str) -> bool {
        self.texts().any(|text| text.contains(part))
    }

    /// The file that `span` points into, and the same bytes as a range of that file's text.
    pub fn locate(&self, span: Span) -> (&Self, Span) {
        match self.included.iter().rfind(|file| file.offset <= span.start) {
            Some(file) => (file, Span::new(span.start - file.offset, span.end - file.offset)),
            None => (self, span),
        }
    }

    /// The text without its byte order mark.
    pub fn content(&self) -> &str {
        self.text.strip_prefix('\u{feff}').unwrap_or(&self.text)
    }

    /// Where a slice of the text stands.
    pub fn span(&self, part: &str) -> Span {
        let Span { start, end } = Span::of(part, &self.text);
        Span::new(self.offset + start, self.offset + end)
    }

    /// The line, from 1, on which `span` starts.
    pub fn line(&self, span: Span) -> usize {
        let (file, span) = self.locate(span);
        crate::text::line_at(&file.text, span.start)
    }

    /// The message, then the line that it points at with a caret, then the help.
    pub fn render(&self, diagnostic: &Diagnostic) -> String {
        let (file, span) = self.locate(diagnostic.span);
        let text = file.text.as_str();
        let first = text.len() - file.content().len();
        let boundary = |at: usize| {
            (first..=at.min(text.len()))
                .rev()
                .find(|&at| text.is_char_boundary(at))
                .unwrap_or(first)
        };
        let start = boundary(span.start);
        let end = boundary(span.end).max(start);
        // Only the lines in question go to the renderer, whose work grows with what it is given.
        let from = text[..start].rfind('\n').map_or(first, |at| at + 1);
        let to = text[end..].find(['\r', '\n']).map_or(text.len(), |at| end + at);
        let snippet = Snippet::source(&text[from..to])
            .path(file.path.as_str())
            .line_start(self.line(diagnostic.span))
            .annotation(AnnotationKind::Primary.span(start - from..end - from));
        let group = Level::ERROR
            .no_name()
            .primary_title(diagnostic.message.as_str())
            .element(snippet)
            .elements(diagnostic.help.as_deref().map(|help| Level::HELP.message(help)));
        Renderer::plain().render(&[group])
    }
}

/// `text` with its control characters escaped, so that it cannot steer a terminal or break XML.
pub fn printable(text: &str) -> String {
    let is_unsafe = |c: char| {
        c.is_control() && !matches!(c, '\n' | '\t')
            || matches!(c, '\u{fffe}' | '\u{ffff}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    let mut escaped = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        if is_unsafe(c) { escaped.extend(c.escape_default()) } else { escaped.push(c) }
    }
    escaped
}

/// An error's message, and then that of each of its causes.
pub fn with_causes(error: &dyn std::error::Error) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
