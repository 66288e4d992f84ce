//! The YAML subset of a frontmatter.
//!
//! It is not YAML: `calls: [GET /a/{id}]`, the format's own example, is an error to YAML parsers.

use runbook_core::diagnostic::{Diagnostic, Source, Span};
use runbook_core::document::{Dialect, Document, Entry, Node, Value};
use runbook_core::json;

const MAX_DEPTH: usize = 16;

/// A file's frontmatter, parsed.
pub(crate) struct Header<'s> {
    /// Its `opening` is the first `---`.
    pub(crate) document: Document<'s>,
    /// The line of the closing `---`, with its line end.
    pub(crate) close: Span,
}

type Parsed<T> = Result<T, Diagnostic>;

/// Finds the frontmatter at the top of `source`, and reads it.
pub(crate) fn frontmatter(source: &Source) -> Parsed<Header<'_>> {
    let mut lines = source.content().trim_start().split_inclusive('\n');
    let first = lines.next().unwrap_or_default();
    let open = source.span(first.trim_end());
    if first.trim_end().contains('\r') {
        let message = "the lines end in a lone carriage return";
        let start = Span::new(open.start, open.start);
        return Err(Diagnostic::new(start, message).help("save the file with LF or CRLF line ends"));
    }
    if first.trim_end() != "---" {
        let help = "start the file with a `---` line, keys such as `id:`, and another `---` line; if it \
             is not a runbook, start its name with `_`, as in `_README.md`";
        return Err(Diagnostic::new(open, "there is no frontmatter").help(help));
    }
    let Some(close) = lines.find(|line| line.trim_end() == "---").map(|line| source.span(line))
    else {
        let help = "add a `---` line after its last key";
        return Err(Diagnostic::new(open, "the frontmatter is never closed").help(help));
    };
    let mut parser = YamlParser { text: &source.text[..close.start], at: source.span(first).end };
    let root = match parser.next_line() {
        Some(indent) => parser.map(indent, 0)?,
        None => Node { value: Value::Map(Vec::new()), span: open },
    };
    if parser.next_line().is_some() {
        return Err(parser.error("this line is indented less than the first key"));
    }
    Ok(Header { document: Document { source, dialect: Dialect::Yaml, root, opening: open }, close })
}

/// `text` as a value that reads back the same, also inside `[…]` or `{…}`.
pub fn scalar(text: &str) -> String {
    let plain = text.chars().all(|c| c.is_alphanumeric() || " _-./*@:+".contains(c))
        && text.starts_with(|c: char| c.is_alphanumeric() || c == '_')
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && text.parse::<f64>().is_err()
        && !["null", "true", "false"].iter().any(|word| text.eq_ignore_ascii_case(word));
    if plain { text.to_owned() } else { json::quote(text) }
}

struct YamlParser<'s> {
    text: &'s str,
    at: usize,
}

/// What ends an unquoted value.
#[derive(Clone, Copy, PartialEq)]
enum ValueEnd {
    Line,
    CommaOrBracket,
}

impl<'s> YamlParser<'s> {
    fn rest(&self) -> &'s str {
        &self.text[self.at..]
    }

    fn rest_of_line(&self) -> &'s str {
        self.rest().lines().next().unwrap_or_default()
    }

    fn error(&self, message: &str) -> Diagnostic {
        let span = Span::of(self.rest_of_line().trim(), self.text);
        let span = if span.range().is_empty() { Span::new(self.at, self.at) } else { span };
        Diagnostic::new(span, format!("frontmatter: {message}"))
    }

    fn skip_spaces(&mut self) {
        let rest = self.rest().trim_start_matches(|c: char| c.is_whitespace() && c != '\n');
        self.at = self.text.len() - rest.len();
    }

    fn at_line_end(&mut self) -> bool {
        self.skip_spaces();
        self.rest().is_empty() || self.rest().starts_with(['\n', '#'])
    }

    /// Moves to the next thing that is no blank or comment.
    fn skip_blanks(&mut self) {
        while self.at_line_end() && !self.rest().is_empty() {
            self.at += self.rest().find('\n').map_or(self.rest().len(), |end| end + 1);
        }
    }

    /// Moves to the content of the next line, and gives its indent.
    fn next_line(&mut self) -> Option<usize> {
        self.skip_blanks();
        let before = self.text[..self.at].rsplit('\n').next().unwrap_or_default();
        (!self.rest().is_empty()).then(|| before.chars().count())
    }

    fn at_item(&self) -> bool {
        self.rest().strip_prefix('-').is_some_and(|rest| rest.starts_with(char::is_whitespace))
    }

    fn eat(&mut self, mark: char) -> bool {
        let found = self.rest().starts_with(mark);
        if found {
            self.at += 1;
        }
        found
    }

    fn check_depth(&self, depth: usize) -> Parsed<()> {
        if depth > MAX_DEPTH {
            return Err(self.error(&format!("nested deeper than the limit of {MAX_DEPTH} levels")));
        }
        Ok(())
    }

    fn map(&mut self, indent: usize, depth: usize) -> Parsed<Node> {
        self.check_depth(depth)?;
        let mut entries = Vec::new();
        let mut span = Span::new(self.at, self.at);
        while let Some(found) = self.next_line().filter(|&found| found >= indent) {
            if found > indent {
                let help = "keys of one map start in one column, and a value stays on its line";
                return Err(self.error("this line is indented too far").help(help));
            }
            let (key, key_span) = self.key()?;
            let nothing = Node { value: Value::Null, span: Span::new(self.at, self.at) };
            let node = if self.at_line_end() {
                match self.next_line() {
                    Some(next) if next >= indent && self.at_item() => self.list(next, depth + 1)?,
                    Some(next) if next > indent && self.rest().starts_with(['[', '{']) => {
                        self.line_value(depth + 1)?
                    }
                    Some(next) if next > indent => self.map(next, depth + 1)?,
                    _ => nothing,
                }
            } else {
                self.line_value(depth + 1)?
            };
            span = span.to(node.span);
            entries.push(Entry::new(key, key_span, node));
        }
        map_without_repeats(entries, span)
    }

    fn list(&mut self, indent: usize, depth: usize) -> Parsed<Node> {
        let mut items = Vec::new();
        let mut span = Span::new(self.at, self.at);
        while self.next_line() == Some(indent) && self.at_item() {
            self.at += 1;
            span.end = self.at;
            if !self.at_line_end() {
                let item = self.line_value(depth + 1)?;
                span = span.to(item.span);
                items.push(item);
            }
        }
        Ok(Node { value: Value::List(items), span })
    }

    fn key(&mut self) -> Parsed<(String, Span)> {
        let start = self.at;
        let key = if self.rest().starts_with(['"', '\'']) {
            self.quoted()?
        } else {
            let end = self.rest().find([':', '\n', ',', '}']).unwrap_or(0);
            let key = self.rest()[..end].trim_end();
            self.at += key.len();
            key.to_owned()
        };
        let span = Span::new(start, self.at);
        self.skip_spaces();
        if key.is_empty() || !self.eat(':') {
            self.at = start;
            let help = "write `key: value`, and end the frontmatter with a `---` line";
            return Err(self.error("expected a key and a colon").help(help));
        }
        Ok((key, span))
    }

    fn line_value(&mut self, depth: usize) -> Parsed<Node> {
        if matches!(self.rest_of_line().trim_end(), "|" | ">" | "|-" | ">-") {
            return Err(self.error("a value cannot span lines").help("write it after its key"));
        }
        let node = self.value(ValueEnd::Line, depth)?;
        if !self.at_line_end() {
            let help = "put the whole value in double quotes";
            return Err(self.error("there is text after the end of the value").help(help));
        }
        Ok(node)
    }

    fn value(&mut self, value_end: ValueEnd, depth: usize) -> Parsed<Node> {
        self.check_depth(depth)?;
        let start = self.at;
        let value = match self.rest().chars().next() {
            Some('[') => Value::List(
                self.bracketed(']', |parser| parser.value(ValueEnd::CommaOrBracket, depth + 1))?,
            ),
            Some('{') => {
                let entries = self.bracketed('}', |parser| {
                    let (key, key_span) = parser.key()?;
                    parser.skip_blanks();
                    Ok(Entry::new(
                        key,
                        key_span,
                        parser.value(ValueEnd::CommaOrBracket, depth + 1)?,
                    ))
                })?;
                return map_without_repeats(entries, Span::new(start, self.at));
            }
            Some('"' | '\'') => Value::Text(self.quoted()?),
            _ => match self.plain(value_end) {
                "" | "~" | "null" | "Null" | "NULL" => Value::Null,
                text => Value::Text(text.to_owned()),
            },
        };
        Ok(Node { value, span: Span::new(start, self.at) })
    }

    fn bracketed<T>(
        &mut self,
        close: char,
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let start = self.at;
        self.at += 1;
        let mut items = Vec::new();
        loop {
            self.skip_blanks();
            if self.eat(close) {
                return Ok(items);
            }
            items.push(item(self)?);
            self.skip_blanks();
            if !self.eat(',') && !self.rest().starts_with(close) {
                self.at = start;
                let help = format!("put a comma between the items, and `{close}` after the last");
                return Err(self.error("this bracket is never closed").help(help));
            }
        }
    }

    /// Brackets that open inside the text are part of it, as in `/deliveries/[id]`.
    fn plain(&mut self, value_end: ValueEnd) -> &'s str {
        let mut open_brackets = 0_usize;
        let mut previous = ' ';
        let mut text = self.rest();
        for (at, c) in text.char_indices() {
            let ends = match c {
                '\n' => true,
                '#' => previous.is_whitespace(),
                ',' | ']' | '}' => value_end == ValueEnd::CommaOrBracket && open_brackets == 0,
                _ => false,
            };
            if ends {
                text = &text[..at];
                break;
            }
            match c {
                '[' | '{' => open_brackets += 1,
                ']' | '}' => open_brackets = open_brackets.saturating_sub(1),
                _ => {}
            }
            previous = c;
        }
        let text = text.trim_end();
        self.at += text.len();
        text
    }

    fn quoted(&mut self) -> Parsed<String> {
        let rest = self.rest().as_bytes();
        let quote = rest[0];
        let mut end = 1;
        loop {
            end += match (rest.get(end), rest.get(end + 1)) {
                (None | Some(b'\n'), _) => {
                    let help = "close it on the same line";
                    return Err(self.error("this quote is never closed").help(help));
                }
                (Some(b'\\'), Some(b'"' | b'\\')) if quote == b'"' => 2,
                (Some(b'\''), Some(b'\'')) if quote == b'\'' => 2,
                (Some(&byte), _) if byte == quote => break,
                _ => 1,
            };
        }
        let inner = &self.rest()[1..end];
        self.at += end + 1;
        Ok(match quote {
            b'"' => json::unescape(inner).unwrap_or(inner.into()).into_owned(),
            _ => inner.replace("''", "'"),
        })
    }
}

fn map_without_repeats(entries: Vec<Entry>, span: Span) -> Parsed<Node> {
    let value = Value::map(entries, Dialect::Yaml);
    if let Value::Map(entries) = &value
        && let Some(repeat) = entries.iter().find(|entry| entry.is_repeat)
    {
        let message = format!("frontmatter: the key `{}` appears twice", repeat.key);
        return Err(Diagnostic::new(repeat.key_span, message).help("keep one of the two"));
    }
    Ok(Node { value, span })
}
