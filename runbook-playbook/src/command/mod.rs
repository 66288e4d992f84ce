//! An external program as a tool.

mod process;

use std::path::Path;
use std::time::Duration;

pub(crate) use process::{Filled, Finished, is_effect_unknown};
use runbook_core::json::{Json, Shape};

const SHELLS: [&str; 11] =
    ["sh", "bash", "dash", "zsh", "ksh", "ash", "csh", "fish", "cmd", "powershell", "pwsh"];

/// A program and its arguments, which go to it as they are, through no shell.
///
/// `{name}` in an argument is filled from the call's arguments. The result is what the program prints,
/// less the last line break unless it is [`Command::exact`]. Any exit code but 0 is an error.
#[derive(Debug, Clone)]
#[must_use]
pub struct Command {
    words: Vec<String>,
    input: String,
    /// The argument that it reads instead.
    pub(crate) input_name: Option<String>,
    pub(crate) is_exact: bool,
    timeout: Duration,
}

/// A piece of an argument.
pub(crate) enum Piece<'a> {
    Text(&'a str),
    Name(&'a str),
}

impl Command {
    /// The program, and then each argument. `{{name}}` gives the text `{name}`.
    pub fn new(words: impl IntoIterator<Item: Into<String>>) -> Self {
        let words = words.into_iter().map(Into::into).collect();
        Self {
            words,
            input: String::new(),
            input_name: None,
            is_exact: false,
            timeout: Duration::from_secs(300),
        }
    }

    /// What it reads. Nothing is filled into it.
    pub fn stdin(self, input: impl Into<String>) -> Self {
        Self { input: input.into(), ..self }
    }

    /// It reads the call's argument of this name, such as the text of a file to restore.
    pub fn stdin_from(self, name: impl Into<String>) -> Self {
        Self { input_name: Some(name.into()), ..self }
    }

    /// Its result keeps the last line break, as one must that is to be written back.
    pub fn exact(self) -> Self {
        Self { is_exact: true, ..self }
    }

    /// When it is killed, with all that it has started: after five minutes unless set. It is also
    /// stopped if your program dies.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Why the command is unsafe, if a filled-in value could be run as code.
    pub(crate) fn fault(&self) -> Option<&'static str> {
        let is_filled =
            |word: &String| pieces(word).iter().any(|piece| matches!(piece, Piece::Name(_)));
        let is_shell = |word: &String| SHELLS.contains(&&*program_name(word));
        let shell = self.words.iter().position(is_shell).map_or(&[][..], |at| &self.words[at..]);
        let (shell, script_end) = match shell.split_first() {
            Some((name, arguments)) => (arguments, script_end(&program_name(name), arguments)),
            None => (shell, 0),
        };
        match self.words.first() {
            None => Some("has no program"),
            Some(program)
                if is_filled(program)
                    || is_shell(program) && shell.first().is_some_and(is_filled) =>
            {
                Some("takes its program from an argument; write the program's name itself")
            }
            _ if shell[..script_end].iter().any(is_filled) => Some(
                "puts an argument into a shell's script; pass it after the script, and read \"$1\"",
            ),
            _ => None,
        }
    }

    pub(crate) fn fill(&self, arguments: &Json) -> Result<Filled, String> {
        let mut filled: Vec<String> = Vec::new();
        for (at, word) in self.words.iter().enumerate() {
            let mut text = String::new();
            for piece in pieces(word) {
                match piece {
                    Piece::Text(literal) => text += literal,
                    Piece::Name(name) => {
                        let value = arguments.node().get(name);
                        let value = value.filter(|value| {
                            matches!(
                                value.shape(),
                                Shape::String(_) | Shape::Number(_) | Shape::Bool(_)
                            )
                        });
                        let value = value
                            .ok_or_else(|| format!("it needs a string or a number for `{name}`"))?
                            .text();
                        // An empty one would make `/srv/{folder}` the whole of `/srv`.
                        if value.is_empty() {
                            return Err(format!("`{name}` is empty"));
                        }
                        if text.is_empty()
                            && value.starts_with('-')
                            && !self.words[..at].iter().any(|word| word == "--")
                        {
                            return Err(format!(
                                "`{name}` starts with `-`, and would be read as an option; put `--` before it"
                            ));
                        }
                        text += &value;
                    }
                }
            }
            filled.push(text);
        }
        let input = match &self.input_name {
            Some(name) => {
                let value = arguments.node().get(name);
                value.ok_or_else(|| format!("it needs a string for `{name}`"))?.text().into_owned()
            }
            None => self.input.clone(),
        };
        Ok(Filled { words: filled, input, timeout: self.timeout })
    }

    /// The parts of it that no call fills in.
    pub(crate) fn unfilled(&self) -> Filled {
        let fixed =
            |word: &String| if names_in(word).is_empty() { word.clone() } else { String::new() };
        Filled {
            words: self.words.iter().map(fixed).collect(),
            input: self.input.clone(),
            timeout: self.timeout,
        }
    }

    /// The names of the arguments that it takes.
    pub(crate) fn names(&self) -> Vec<&str> {
        let in_words = self.words.iter().flat_map(|word| names_in(word));
        in_words.chain(self.input_name.as_deref()).collect()
    }
}

/// Each `{name}` of `text`.
pub(crate) fn names_in(text: &str) -> Vec<&str> {
    let name = |piece| match piece {
        Piece::Name(name) => Some(name),
        Piece::Text(_) => None,
    };
    pieces(text).into_iter().filter_map(name).collect()
}

fn program_name(word: &str) -> String {
    Path::new(word).file_stem().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// How many of a shell's arguments it takes to reach the end of its script.
fn script_end(shell: &str, arguments: &[String]) -> usize {
    let has =
        |switches: &[&str]| arguments.iter().any(|word| switches.contains(&&*word.to_lowercase()));
    // These three join all that follows into the script.
    match shell {
        "cmd" if has(&["/c", "/k"]) => arguments.len(),
        "pwsh" if has(&["-c", "/c", "-command"]) => arguments.len(),
        "powershell" if !has(&["-file"]) => arguments.len(),
        _ => script_in(arguments).map_or(0, |at| at + 1),
    }
}

/// The index of the script among a shell's arguments, if it is given one with `-c` or the like.
fn script_in(arguments: &[String]) -> Option<usize> {
    let is_switch = |word: &String| {
        let word = word.to_lowercase();
        ["/c", "/k", "--command"].contains(&&*word)
            || word
                .strip_prefix('-')
                .is_some_and(|letters| letters.contains('c') && !letters.starts_with('-'))
    };
    let is_option = |at: usize| {
        arguments[at].starts_with(['-', '+'])
            || arguments[at - 1].starts_with(['-', '+']) && arguments[at - 1].ends_with(['o', 'O'])
    };
    (arguments.iter().position(is_switch)? + 1..arguments.len()).find(|&at| !is_option(at))
}

/// Braces around anything but a name are text, as in JSON or `${HOME}`.
pub(crate) fn pieces(mut word: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    while let Some((before, after)) = word.split_once('{') {
        let inner = after.split_once('}').filter(|(name, _)| {
            name.starts_with(|c: char| c.is_ascii_alphabetic())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        });
        let is_doubled = before.is_empty() && matches!(pieces.last(), Some(Piece::Text("{")));
        pieces.push(Piece::Text(before));
        word = match inner {
            Some((name, rest)) if is_doubled && rest.starts_with('}') => {
                pieces.push(Piece::Text(name));
                rest
            }
            Some((name, rest)) if !before.ends_with('$') => {
                pieces.push(Piece::Name(name));
                rest
            }
            _ => {
                pieces.push(Piece::Text("{"));
                after
            }
        };
    }
    pieces.push(Piece::Text(word));
    pieces
}
