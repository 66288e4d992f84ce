//! An app that runs as a command, and does not outlive us.

use std::io::{self, BufRead, BufReader, Read};
use std::path::{self, Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use runbook_core::process::Group;
use runbook_format::Project;
use runbook_format::config::AppCommand;
use tokio::net::TcpStream;

use crate::http::{BaseUrl, Client};
use crate::runtime::{LINE_BYTES, LineKind, Log};
use crate::{Error, Result};

pub(crate) const DEFAULT_START_TIMEOUT: Duration = Duration::from_secs(120);

/// Of the output of an app that did not start.
const SHOWN_LINES: usize = 20;

pub(crate) struct AppProcess {
    group: Group,
}

impl AppProcess {
    /// `variables` are set for it, beside our own.
    pub(super) async fn start(
        app: &AppCommand,
        base: &BaseUrl,
        project: &Project,
        variables: Vec<(&str, String)>,
    ) -> Result<Self> {
        let line = app.command.join(" ");
        if accepts_connections(base).await {
            return Err(Error::blocked(format!(
                "something already listens at {}, so `{line}` was not started",
                base.as_str()
            ))
            .help("stop it, or set RUNBOOKS_BASE_URL to test it as it is"));
        }
        let start = Instant::now();
        let port = base.url().port_or_known_default().unwrap_or_default().to_string();
        let mut process = Self::spawn(&app.command, &port, project, variables)
            .map_err(|error| Error::blocked(format!("cannot start `{line}`: {error}")).help("check `harness.app.command` in the config: the program first, then each argument as a string of its own"))?;
        let limit = app.timeout.unwrap_or(DEFAULT_START_TIMEOUT);
        let client = Client::for_project(base, Duration::from_secs(5), project)?;
        let why = loop {
            let readiness = readiness(app, base, &client).await;
            if let Some(status) = process.group.ended()? {
                break format!("ended before it was ready ({status})");
            }
            let Err(detail) = readiness else { return Ok(process) };
            if start.elapsed() > limit {
                break format!("was not ready at {} within {limit:?}{detail}", base.as_str());
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        };
        // Its last words may still be in the pipe.
        tokio::time::sleep(Duration::from_millis(50)).await;
        let lines = Log::shared().lines_since(start);
        let last_lines = &lines[lines.len().saturating_sub(SHOWN_LINES)..];
        let output: String = last_lines.iter().map(|line| format!("\n{line}")).collect();
        Err(Error::blocked(format!("`{line}` {why}{output}")))
    }

    pub(crate) fn is_running(&mut self) -> bool {
        matches!(self.group.ended(), Ok(None))
    }

    fn spawn(
        words: &[String],
        port: &str,
        project: &Project,
        variables: Vec<(&str, String)>,
    ) -> io::Result<Self> {
        let mut words = words.iter().map(|word| word.replace("{port}", port));
        let program = words.next().unwrap_or_default();
        let (reader, writer) = io::pipe()?;
        let mut command = Command::new(find_program(&program, &project.root));
        command.args(words).env("PORT", port).envs(variables).current_dir(&project.root);
        command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        let group = Group::spawn(command, None)?;
        std::thread::spawn(move || log_output(BufReader::new(reader)));
        Ok(Self { group })
    }
}

/// A path starts at `root`, and a bare name is looked for on `PATH`.
fn find_program(program: &str, root: &Path) -> PathBuf {
    let path =
        if program.contains(path::is_separator) { root.join(program) } else { program.into() };
    // `Command` only tries `.exe`, but `npm` is `npm.cmd`. This tries each extension of `PATHEXT`.
    #[cfg(windows)]
    if let Ok(found) = which::which(&path) {
        return found;
    }
    path
}

fn log_output(mut output: impl BufRead) -> io::Result<()> {
    let mut line = Vec::new();
    while output.by_ref().take(LINE_BYTES as u64).read_until(b'\n', &mut line)? > 0 {
        Log::shared().write(LineKind::Output, &line);
        if !line.ends_with(b"\n") {
            output.skip_until(b'\n')?;
        }
        line.clear();
    }
    Ok(())
}

/// If the app is not ready, the error has any detail to add to the message.
async fn readiness(app: &AppCommand, base: &BaseUrl, client: &Client) -> Result<(), String> {
    let Some(path) = &app.ready else {
        return if accepts_connections(base).await { Ok(()) } else { Err(String::new()) };
    };
    match client.get(base, path).await {
        Ok(response) if response.is_success() => Ok(()),
        Ok(response) => Err(format!(": {path} returns {}", response.status())),
        Err(_) => Err(String::new()),
    }
}

pub(crate) async fn accepts_connections(base: &BaseUrl) -> bool {
    let addresses = base.url().socket_addrs(|| None).unwrap_or_default();
    let attempt = tokio::time::timeout(Duration::from_secs(2), TcpStream::connect(&*addresses));
    attempt.await.is_ok_and(|connected| connected.is_ok())
}
