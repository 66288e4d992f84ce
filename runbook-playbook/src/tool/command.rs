//! An external program as a tool.

use std::path::Path;
use std::pin::pin;
use std::process::Stdio;
use std::time::Duration;

use runbook_core::json::{Json, Shape};
use runbook_core::process::{Watchdog, lead_a_group};
use runbook_core::secrets::Secrets;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::time::timeout;

use crate::{BoxError, Result};

const MAX_OUTPUT_BYTES: u64 = 16 << 20;
const SHOWN_ERROR_BYTES: usize = 2000;
/// How long to go on reading the pipes of a program that has ended.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);
const SHELLS: [&str; 11] =
    ["sh", "bash", "dash", "zsh", "ksh", "ash", "csh", "fish", "cmd", "powershell", "pwsh"];

/// A program and its arguments, which go to it as they are, through no shell.
///
/// `{name}` in an argument is filled from the call's arguments. The result is what the program prints,
/// less the last line break. Any exit code but 0 is an error.
#[derive(Clone)]
#[must_use]
pub struct Command {
    words: Vec<String>,
    input: String,
    timeout: Duration,
}

/// A piece of an argument.
enum Piece<'a> {
    Text(&'a str),
    Name(&'a str),
}

impl Command {
    /// The program, and then each argument. `{{name}}` gives the text `{name}`.
    pub fn new(words: impl IntoIterator<Item: Into<String>>) -> Self {
        let words = words.into_iter().map(Into::into).collect();
        Self { words, input: String::new(), timeout: Duration::from_secs(300) }
    }

    /// What it reads. Nothing is filled into it.
    pub fn stdin(self, input: impl Into<String>) -> Self {
        Self { input: input.into(), ..self }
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
                Some("takes its program from an argument")
            }
            _ if shell[..script_end].iter().any(is_filled) => Some(
                "puts an argument into a shell's script; pass it after the script, and read \"$1\"",
            ),
            _ => None,
        }
    }

    pub(crate) fn fill(&self, arguments: &Json) -> Result<Vec<String>, String> {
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
                            .ok_or_else(|| format!("it needs a text or a number for `{name}`"))?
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
        Ok(filled)
    }

    /// `words` are from [`Command::fill`].
    pub(crate) async fn run(&self, words: &[String], secrets: &Secrets) -> Result<Json> {
        let (program, arguments) = words.split_first().ok_or("it has no program")?;
        let mut command = tokio::process::Command::new(program);
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        lead_a_group(command.kill_on_drop(true).as_std_mut());
        let mut child = command.spawn().map_err(|why| format!("cannot start {program}: {why}"))?;
        let watchdog = child.id().map(|leader| Watchdog::over(leader, None)).transpose()?;
        let (stdin, out_pipe, error_pipe) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let feed = async {
            // A program need not read all of its input.
            if let Some(mut stdin) = stdin {
                let _ = stdin.write_all(self.input.as_bytes()).await;
            }
            Ok(())
        };
        let work = async {
            let mut pipes = pin!(async {
                tokio::try_join!(feed, drain(out_pipe, &mut stdout), drain(error_pipe, &mut stderr))
            });
            tokio::select! {
                drained = &mut pipes => drained.map(drop)?,
                // A service that it has started may hold the pipes open.
                _ = child.wait() => timeout(DRAIN_TIMEOUT, pipes).await.map_or(Ok(()), |drained| drained.map(drop))?,
            }
            Ok::<_, BoxError>(child.wait().await?)
        };
        let too_long = |_| {
            Err(format!("{program} did not end within {:?}, and was killed", self.timeout).into())
        };
        let status = match timeout(self.timeout, work).await.unwrap_or_else(too_long) {
            Ok(status) => status,
            Err(error) => {
                // A rollback must not race with what is left of it.
                let _ = child.kill().await;
                tokio::task::spawn_blocking(|| drop(watchdog)).await?;
                return Err(error);
            }
        };
        if let Some(watchdog) = watchdog {
            watchdog.dismiss();
        }
        if !status.success() {
            let said = String::from_utf8_lossy(if stderr.is_empty() { &stdout } else { &stderr });
            return Err(format!(
                "{program} ended with {status}: {}",
                secrets.excerpt(&secrets.find_and_mask(said.trim()), SHOWN_ERROR_BYTES)
            )
            .into());
        }
        let text = String::from_utf8(stdout)
            .map_err(|_| format!("{program} printed what is not UTF-8"))?;
        Ok(text.strip_suffix('\n').unwrap_or(&text).into())
    }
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

async fn drain(pipe: Option<impl AsyncRead + Unpin>, bytes: &mut Vec<u8>) -> Result {
    let mut pipe = pipe.ok_or("it has no pipe")?.take(MAX_OUTPUT_BYTES + 1);
    while pipe.read_buf(bytes).await? > 0 {}
    if bytes.len() as u64 > MAX_OUTPUT_BYTES {
        return Err(
            format!("it printed more than {} MiB, and was killed", MAX_OUTPUT_BYTES >> 20).into()
        );
    }
    Ok(())
}

/// Braces around anything but a name are text, as in JSON or `${HOME}`.
fn pieces(mut word: &str) -> Vec<Piece<'_>> {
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
