//! An external program as a tool.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use runbook_core::json::{Json, Shape};
use runbook_core::secrets::Secrets;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};

use crate::Result;

const MAX_OUTPUT_BYTES: u64 = 16 << 20;
const SHOWN_ERROR_BYTES: usize = 2000;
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

    /// When it is killed, with all that it has started: after five minutes unless set.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Why a value could come to be read as code.
    pub(crate) fn fault(&self) -> Option<&'static str> {
        let is_filled =
            |word: &String| pieces(word).iter().any(|piece| matches!(piece, Piece::Name(_)));
        let is_shell = |word: &String| {
            let name =
                Path::new(word).file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
            SHELLS.contains(&&*name)
        };
        // The first word after a shell's options is its script, or the name of one.
        let shell =
            self.words.iter().position(is_shell).map_or(&[][..], |at| &self.words[at + 1..]);
        let is_option = |word: &&String| {
            word.starts_with(['-', '+']) || word.eq_ignore_ascii_case("/c") || *word == "pipefail"
        };
        let up_to_script = shell.iter().take(shell.iter().take_while(is_option).count() + 1);
        match self.words.first() {
            None => Some("has no program"),
            Some(program) if is_filled(program) => Some("takes its program from an argument"),
            _ if up_to_script.into_iter().any(is_filled) => Some(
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
                    Piece::Text(own) => text += own,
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
        command
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        #[cfg(unix)]
        command.process_group(0);
        let mut child = command.spawn().map_err(|why| format!("cannot start {program}: {why}"))?;
        let mut group = Group(child.id());
        let (stdin, stdout, stderr) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let feed = async {
            // A program need not read all of its input.
            if let Some(mut stdin) = stdin {
                let _ = stdin.write_all(self.input.as_bytes()).await;
            }
            Ok(())
        };
        let work = async {
            tokio::try_join!(feed, drain(stdout), drain(stderr), async { Ok(child.wait().await?) })
        };
        let ended = tokio::time::timeout(self.timeout, work).await;
        let ended = ended.unwrap_or_else(|_| {
            Err(format!("{program} did not end within {:?}, and was killed", self.timeout).into())
        });
        let ((), stdout, stderr, status) = match ended {
            Ok(ended) => ended,
            Err(error) => {
                // A rollback must not race with what is left of it.
                drop(group);
                child.kill().await?;
                return Err(error);
            }
        };
        group.0 = None;
        if !status.success() {
            let said = String::from_utf8_lossy(if stderr.is_empty() { &stdout } else { &stderr });
            return Err(format!(
                "{program} ended with {status}: {}",
                secrets.excerpt(&secrets.scrub(said.trim()), SHOWN_ERROR_BYTES)
            )
            .into());
        }
        let text = String::from_utf8(stdout)
            .map_err(|_| format!("{program} printed what is not UTF-8"))?;
        Ok(text.strip_suffix('\n').unwrap_or(&text).into())
    }
}

/// Kills a program that has not ended by itself, with its children.
struct Group(Option<u32>);

impl Drop for Group {
    fn drop(&mut self) {
        #[cfg(unix)]
        if let Some(leader) =
            self.0.and_then(|id| rustix::process::Pid::from_raw(id.try_into().ok()?))
        {
            let _ = rustix::process::kill_process_group(leader, rustix::process::Signal::KILL);
        }
    }
}

async fn drain(pipe: Option<impl AsyncRead + Unpin>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    pipe.ok_or("it has no pipe")?.take(MAX_OUTPUT_BYTES + 1).read_to_end(&mut bytes).await?;
    if bytes.len() as u64 > MAX_OUTPUT_BYTES {
        return Err(
            format!("it printed more than {} MiB, and was killed", MAX_OUTPUT_BYTES >> 20).into()
        );
    }
    Ok(bytes)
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
