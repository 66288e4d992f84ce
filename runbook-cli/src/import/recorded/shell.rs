//! Cuts shell text into commands and words.
//!
//! The crates for this know neither `$'…'`, in which browsers copy a request as curl, nor which `$`
//! was quoted. Nothing is ever run or expanded.

use std::iter::Peekable;
use std::str::Chars;

use super::exchange::VARIABLE_MARK;

/// The words of one command, and the line on which it starts.
pub(super) struct Command {
    pub(super) line: usize,
    pub(super) words: Vec<String>,
}

struct WordSplitter<'t> {
    chars: Peekable<Chars<'t>>,
    line: usize,
}

/// Fails with the line and the reason.
pub(super) fn commands(text: &str) -> Result<Vec<Command>, (usize, &'static str)> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut reader = WordSplitter { chars: text.chars().peekable(), line: 1 };
    let (mut all, mut words, mut word, mut start) = (Vec::new(), Vec::new(), None::<String>, 1);
    loop {
        if words.is_empty() && word.is_none() {
            start = reader.line;
        }
        let next = reader.next();
        match next {
            None | Some('\n' | ';' | '|' | '>' | ' ' | '\t' | '\u{a0}') => {
                words.extend(word.take())
            }
            Some('&') if word.is_none() => {}
            Some('#') if word.is_none() => while reader.chars.next_if(|c| *c != '\n').is_some() {},
            Some('\\') => reader.escape(&mut word),
            Some(c) => reader.part(c, word.get_or_insert_default()).map_err(|why| (start, why))?,
        }
        let ends = matches!(next, None | Some('\n' | ';' | '|' | '>'))
            || next == Some('&') && word.is_none();
        if ends && !words.is_empty() {
            all.push(Command { line: start, words: std::mem::take(&mut words) });
        }
        if next.is_none() {
            return Ok(all);
        }
    }
}

impl WordSplitter<'_> {
    fn next(&mut self) -> Option<char> {
        let next = self.chars.next();
        self.line += usize::from(next == Some('\n'));
        next
    }

    fn next_in_quotes(&mut self) -> Result<char, &'static str> {
        self.next().ok_or("a quote is never closed")
    }

    /// After a backslash outside quotes. Blanks that trail it at the end of a line are a slip.
    fn escape(&mut self, word: &mut Option<String>) {
        if self.chars.clone().find(|c| *c != ' ' && *c != '\t') == Some('\n') {
            while self.next() != Some('\n') {}
        } else {
            word.get_or_insert_default().extend(self.next());
        }
    }

    /// Adds the character `first`, or the quoted text that it opens.
    fn part(&mut self, first: char, word: &mut String) -> Result<(), &'static str> {
        match first {
            '\'' => loop {
                match self.next_in_quotes()? {
                    '\'' => return Ok(()),
                    c => word.push(c),
                }
            },
            '"' => loop {
                match self.next_in_quotes()? {
                    '"' => return Ok(()),
                    '\\' => match self.next_in_quotes()? {
                        '\n' => {}
                        c @ ('"' | '\\' | '$' | '`') => word.push(c),
                        c => word.extend(['\\', c]),
                    },
                    c @ ('$' | '`') => self.expansion(c, word)?,
                    c => word.push(c),
                }
            },
            '$' if self.chars.next_if_eq(&'\'').is_some() => loop {
                match self.next_in_quotes()? {
                    '\'' => return Ok(()),
                    '\\' => word.push(self.c_escape()?),
                    c => word.push(c),
                }
            },
            '$' | '`' => self.expansion(first, word),
            '^' if matches!(self.chars.peek(), Some('\n' | '"')) => {
                Err("this is for Windows' cmd; copy the request as cURL for bash")
            }
            '‘' | '“' => Err("this quote is a typographic one; write ' or \""),
            c => {
                word.push(c);
                Ok(())
            }
        }
    }

    fn expansion(&mut self, first: char, word: &mut String) -> Result<(), &'static str> {
        if first == '`' || self.chars.peek() == Some(&'(') {
            return Err(
                "a command inside a word is not run; put a variable such as $TOKEN in its place",
            );
        }
        let has_braces = self.chars.next_if_eq(&'{').is_some();
        let name: String =
            std::iter::from_fn(|| self.chars.next_if(|c| c.is_ascii_alphanumeric() || *c == '_'))
                .collect();
        if has_braces && self.next() != Some('}') {
            return Err("only a plain variable, such as ${TOKEN}, is understood");
        }
        *word += &if name.is_empty() {
            "$".into()
        } else {
            format!("{VARIABLE_MARK}{name}{VARIABLE_MARK}")
        };
        Ok(())
    }

    /// After a backslash inside `$'…'`.
    fn c_escape(&mut self) -> Result<char, &'static str> {
        let digits = match self.next_in_quotes()? {
            'n' => return Ok('\n'),
            'r' => return Ok('\r'),
            't' => return Ok('\t'),
            'x' => 2,
            'u' => 4,
            'U' => 8,
            c => return Ok(c),
        };
        let hex: String = std::iter::from_fn(|| self.chars.next_if(char::is_ascii_hexdigit))
            .take(digits)
            .collect();
        u32::from_str_radix(&hex, 16)
            .ok()
            .and_then(char::from_u32)
            .ok_or("an escape in $'…' is not a valid character")
    }
}
