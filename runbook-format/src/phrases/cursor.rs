//! Reads a paragraph word by word.

use std::time::Duration;

use runbook_core::diagnostic::Span;
use runbook_core::json::{Node, Number, Path};

use crate::ruled_out::RuledOut;
use crate::template::strip_name;
use crate::text::{Text, code_span, strip_any_case};

/// A longer wait is surely a typo, and would overflow the clock's arithmetic.
const MAX_WAIT: Duration = Duration::from_secs(24 * 60 * 60);

/// A place in a paragraph. Each method reads one thing and moves past it, or gives `None`.
#[derive(Clone, Copy)]
pub(crate) struct Cursor<'t> {
    /// What has not been read yet.
    pub(crate) rest: &'t str,
    /// The paths and keys that were read, as written. No phrase has more than two.
    pub(crate) paths: [Option<&'t str>; 2],
    /// What stood in the last backticks that were read.
    pub(crate) last_code: Option<&'t str>,
    /// What the phrase says a reply must not have, as written.
    pub(crate) ruled_out: Option<RuledOut<'t>>,
    paragraph: &'t Text,
}

impl<'t> Cursor<'t> {
    /// `rest` is a slice of the paragraph.
    pub(crate) fn new(paragraph: &'t Text, rest: &'t str) -> Self {
        Self { rest, paths: [None; 2], last_code: None, ruled_out: None, paragraph }
    }

    /// What stands before this place in the paragraph.
    pub(crate) fn before(&self) -> &'t str {
        let all = self.paragraph.as_str();
        let at = (self.rest.as_ptr() as usize).wrapping_sub(all.as_ptr() as usize);
        all.get(..at).unwrap_or_default()
    }

    /// Moves on only if `parser` gives something.
    pub(crate) fn attempt<T>(&mut self, parser: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut trial = *self;
        let found = parser(&mut trial)?;
        *self = trial;
        Some(found)
    }

    /// These words, in any letter case.
    pub(crate) fn words(&mut self, words: &str) -> Option<()> {
        let rest = strip_any_case(self.rest.trim_start(), words)?;
        if rest.starts_with(char::is_alphanumeric) {
            return None;
        }
        self.rest = rest;
        Some(())
    }

    /// The first of `choices` that stands here.
    pub(crate) fn any_of(&mut self, choices: &[&str]) -> Option<()> {
        choices.iter().find_map(|words| self.words(words))
    }

    /// Any one word.
    pub(crate) fn word(&mut self) -> Option<&'t str> {
        let text = self.rest.trim_start();
        self.rest = text.trim_start_matches(|c: char| c.is_alphanumeric() || c == '-');
        Some(&text[..text.len() - self.rest.len()]).filter(|word| !word.is_empty())
    }

    /// What stands in backticks.
    pub(crate) fn code(&mut self) -> Option<&'t str> {
        let (inner, rest) = code_span(self.rest.trim_start())?;
        (self.rest, self.last_code) = (rest, Some(inner));
        Some(inner)
    }

    /// What stands in double quotes or backticks.
    pub(crate) fn quoted(&mut self) -> Option<&'t str> {
        let text = self.rest.trim_start();
        if text.starts_with('<') {
            return None;
        }
        let (inner, length) = delimited_value(text)?;
        self.rest = &text[length..];
        Some(inner)
    }

    /// `5` or `-1.5`, in no backticks.
    pub(crate) fn number(&mut self) -> Option<&'t str> {
        let text = self.rest.trim_start();
        let rest = text.trim_start_matches(|c: char| c.is_alphanumeric() || "-+.".contains(c));
        // A full stop after it ends the sentence.
        let number = text[..text.len() - rest.len()].trim_end_matches('.');
        Number::parse(number).and(Node::parse(number).ok())?;
        self.rest = &text[number.len()..];
        Some(number)
    }

    /// A JSON string, a number, `true`, `false` or `null` that stands in no backticks.
    pub(crate) fn literal(&mut self) -> Option<&'t str> {
        let text = self.rest.trim_start();
        if text.starts_with('"') {
            self.quoted()?;
        } else if self.number().is_none() {
            self.word().filter(|word| ["true", "false", "null"].contains(word))?;
        }
        Some(&text[..text.len() - self.rest.len()])
    }

    /// `` `data.0.id` ``.
    pub(crate) fn path(&mut self) -> Option<Path> {
        self.key().map(Path::dotted)
    }

    /// `` `hash` ``, which may also be meant as a path.
    pub(crate) fn key(&mut self) -> Option<&'t str> {
        let key = self.code()?;
        self.paths = [self.paths[1], Some(key)];
        Some(key)
    }

    /// One of the marks, such as a comma.
    pub(crate) fn mark(&mut self, marks: &[char]) -> Option<()> {
        self.rest = self.rest.trim_start().strip_prefix(marks)?;
        Some(())
    }

    /// `a, b or c`, or `a` alone, where `item` reads each.
    pub(crate) fn choices<T>(&mut self, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut choices = vec![self.attempt(&item)?];
        while let Some(next) = self.attempt(|cursor| {
            let comma = cursor.mark(&[',']);
            cursor.words("or").or(comma)?;
            item(cursor)
        }) {
            choices.push(next);
        }
        Some(choices)
    }

    /// `` `ETag` header``.
    pub(crate) fn header(&mut self) -> Option<http::HeaderName> {
        let name = self.code()?.trim().parse().ok()?;
        self.words("header")?;
        Some(name)
    }

    /// A time to wait: `500 ms`, `2 seconds` or `1.5 minutes`.
    pub(crate) fn duration(&mut self) -> Option<Duration> {
        self.length_of_time().filter(|&wait| wait <= MAX_WAIT)
    }

    /// The same, or in hours or days, and with no limit.
    pub(crate) fn length_of_time(&mut self) -> Option<Duration> {
        let text = self.rest.trim_start();
        self.rest = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let amount: f64 = text[..text.len() - self.rest.len()].parse().ok()?;
        let seconds = match self.word()?.to_ascii_lowercase().as_str() {
            "ms" | "millisecond" | "milliseconds" => amount / 1000.0,
            "s" | "second" | "seconds" => amount,
            "minute" | "minutes" => amount * 60.0,
            "hour" | "hours" => amount * 3600.0,
            "day" | "days" => amount * 86400.0,
            _ => return None,
        };
        Duration::try_from_secs_f64(seconds).ok()
    }

    /// Where a slice of the paragraph stands in its file.
    pub(crate) fn span_of(&self, part: &str) -> Span {
        self.paragraph.span_of(part)
    }
}

/// The content and the length of the code span, quotation or `<name>` that `text` starts with.
/// A name keeps its brackets.
pub(crate) fn delimited_value(text: &str) -> Option<(&str, usize)> {
    let (inner, rest) = match text.chars().next()? {
        '`' => code_span(text)?,
        '"' => text[1..].split_once('"')?,
        '“' => text['“'.len_utf8()..].split_once('”')?,
        '<' => strip_name(text).map(|(name, rest)| (&text[..name.len() + 2], rest))?,
        _ => return None,
    };
    Some((inner, text.len() - rest.len()))
}
