//! Reads a dotenv file.
//!
//! The file also belongs to the app, whose library may read more than we do. So a line that we
//! cannot read, or might read differently, spoils only its own variable.

use std::collections::BTreeMap;

const QUOTES: [char; 3] = ['"', '\'', '`'];

/// What a file says of one variable.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    /// The line on which it starts, from 1.
    pub line: usize,
    /// With a problem, this is only good for masking.
    pub value: String,
    /// Why the value must not be used.
    pub problem: Option<Problem>,
}

/// Why the app may have another value than we have.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Problem {
    /// `NAME: value`.
    Colon,
    /// A quote is never closed, or text follows the one that closes it.
    Quotes,
    /// The value stands in backticks, which are quotes to some libraries and a command to others.
    Backticks,
    /// `${NAME}`, `$(command)`, or `$NAME` where that variable exists.
    Expansion,
    /// An escape that only some libraries know, such as `\$`.
    Escape,
    /// The value has bytes that were not UTF-8.
    Encoding,
}

impl Problem {
    /// What follows the variable's name in a message. It never quotes the value, a likely secret.
    pub(crate) fn description(self) -> &'static str {
        match self {
            Self::Colon => "has `:` in place of `=`",
            Self::Quotes => "has a quote that does not close at the end of its value",
            Self::Backticks => "is in backticks, which dotenv libraries read differently",
            Self::Expansion => "refers to a variable or a command, which is not expanded here",
            Self::Escape => "has a backslash escape that dotenv libraries read differently",
            Self::Encoding => "is not saved as UTF-8",
        }
    }
}

/// The variables of a file. Of two lines for one name, the later counts.
///
/// `is_in_environment` tells a reference such as `$HOME` from the `$` of a password.
pub fn parse(text: &str, is_in_environment: impl Fn(&str) -> bool) -> BTreeMap<String, Entry> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let mut assignments = BTreeMap::new();
    let (mut rest, mut line) = (text.as_str(), 1);
    while !rest.is_empty() {
        let mut lines_read = 1;
        if let Some((name, value)) = assignment(rest) {
            lines_read += value.written.matches('\n').count();
            assignments.insert(name, (line, value));
        }
        for _ in 0..lines_read {
            rest = rest.split_once('\n').map_or("", |(_, after)| after);
        }
        line += lines_read;
    }

    let exists = |name: &str| assignments.contains_key(name) || is_in_environment(name);
    let mut entries = BTreeMap::new();
    for (name, (line, value)) in &assignments {
        let entry = Entry { line: *line, value: value.decoded(), problem: value.problem(exists) };
        entries.insert((*name).to_owned(), entry);
    }
    entries
}

struct Value<'t> {
    /// Without its quotes and its comment.
    written: &'t str,
    form: Form,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Bare,
    SingleQuoted,
    DoubleQuoted,
    Unreadable(Problem),
}

/// The name and the value that start on the first line of `text`, if any do.
fn assignment(text: &str) -> Option<(&str, Value<'_>)> {
    let line = first_line(text);
    if line.trim_start().starts_with('#') {
        return None;
    }
    if let Some((before, after)) = line.split_once(": ")
        && let name = without_export(before)
        && name.chars().all(is_name_character)
    {
        let value = Value { written: after.trim(), form: Form::Unreadable(Problem::Colon) };
        return Some((name, value));
    }
    let (before, after) = line.split_once('=')?;
    let unindented = after.trim_start();
    let value = match unindented.chars().next() {
        Some(quote) if QUOTES.contains(&quote) => {
            quoted(&text[line.len() - unindented.len() + 1..], quote)
        }
        _ => Value { written: without_comment(after).trim(), form: Form::Bare },
    };
    Some((without_export(before), value))
}

fn without_export(text: &str) -> &str {
    match text.trim().split_once(char::is_whitespace) {
        Some(("export", name)) => name.trim_start(),
        _ => text.trim(),
    }
}

/// `text` is the rest of the file after the opening quote.
fn quoted(text: &str, quote: char) -> Value<'_> {
    if let Some(end) = closing_quote(text, quote) {
        let after = first_line(&text[end + 1..]).trim();
        if after.is_empty() || after.starts_with('#') {
            let form = match quote {
                '"' => Form::DoubleQuoted,
                '\'' => Form::SingleQuoted,
                _ => Form::Unreadable(Problem::Backticks),
            };
            return Value { written: &text[..end], form };
        }
    }
    // It takes only its own line, so that the next variable is not lost with it.
    let written = without_comment(first_line(text)).trim().trim_end_matches(quote);
    Value { written, form: Form::Unreadable(Problem::Quotes) }
}

fn closing_quote(text: &str, quote: char) -> Option<usize> {
    let mut characters = text.char_indices();
    while let Some((at, character)) = characters.next() {
        if character == quote {
            return Some(at);
        }
        if character == '\\' && quote == '"' {
            characters.next();
        }
    }
    None
}

impl Value<'_> {
    fn decoded(&self) -> String {
        if self.form == Form::DoubleQuoted {
            self.written.replace("\\n", "\n").replace("\\r", "\r").replace("\\\"", "\"")
        } else {
            self.written.to_owned()
        }
    }

    fn problem(&self, exists: impl Fn(&str) -> bool) -> Option<Problem> {
        let disputed_escapes = match self.form {
            Form::Unreadable(problem) => return Some(problem),
            _ if self.written.contains(char::REPLACEMENT_CHARACTER) => {
                return Some(Problem::Encoding);
            }
            Form::SingleQuoted => return None,
            Form::DoubleQuoted => "$\\'`abftv",
            Form::Bare => "$",
        };
        for escaped in disputed_escapes.chars() {
            if self.written.contains(&format!("\\{escaped}")) {
                return Some(Problem::Escape);
            }
        }
        has_expansion(self.written, exists).then_some(Problem::Expansion)
    }
}

fn has_expansion(text: &str, exists: impl Fn(&str) -> bool) -> bool {
    for (open, close) in [("${", '}'), ("$(", ')')] {
        if text.split_once(open).is_some_and(|(_, after)| after.contains(close)) {
            return true;
        }
    }
    for after in text.split('$').skip(1) {
        let name = after.split(|c| !is_name_character(c)).next().unwrap_or_default();
        // Shells set `_`, which must not turn the password `a$_` into a reference.
        if name.contains(char::is_alphabetic) && exists(name) {
            return true;
        }
    }
    false
}

fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

fn first_line(text: &str) -> &str {
    text.split_once('\n').map_or(text, |(line, _)| line)
}

/// A `#` starts a comment only after a space or a tab, since a password may have one.
fn without_comment(text: &str) -> &str {
    for (at, _) in text.match_indices('#') {
        if text[..at].ends_with([' ', '\t']) {
            return &text[..at];
        }
    }
    text
}
