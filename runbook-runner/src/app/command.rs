//! An app that runs as a command, and does not outlive us.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use runbook_core::lock;
use runbook_core::process::Group;
use runbook_format::Project;
use runbook_format::config::AppCommand;
use tokio::net::TcpStream;

use crate::http::{BaseUrl, Client};
use crate::{Error, Result};

const DEFAULT_START_TIMEOUT: Duration = Duration::from_secs(120);
const KEPT_LINES: usize = 20;

pub(crate) struct AppProcess {
    group: Group,
    /// The last lines that it printed.
    output: Arc<Mutex<VecDeque<String>>>,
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
                "something already listens at {}, where `{line}` should",
                base.as_str()
            ))
            .help("stop it, or set RUNBOOKS_BASE_URL to test it as it is"));
        }
        let port = base.url().port_or_known_default().unwrap_or_default().to_string();
        let mut process = Self::spawn(&app.command, &port, project, variables)
            .map_err(|error| Error::blocked(format!("cannot start `{line}`: {error}")))?;
        let limit = app.timeout.unwrap_or(DEFAULT_START_TIMEOUT);
        let client = Client::for_project(base, Duration::from_secs(5), project)?;
        let start = Instant::now();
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
        let output: String = lock(&process.output).iter().map(|line| format!("\n{line}")).collect();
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
        let mut command = Command::new(if program.contains('/') {
            project.root.join(program)
        } else {
            program.into()
        });
        command.args(words).env("PORT", port).envs(variables).current_dir(&project.root);
        command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        let process = Self { group: Group::spawn(command, None)?, output: Arc::default() };

        let output = process.output.clone();
        std::thread::spawn(move || {
            for line in BufReader::new(reader).split(b'\n').map_while(io::Result::ok) {
                let mut output = lock(&output);
                if output.len() == KEPT_LINES {
                    output.pop_front();
                }
                output.push_back(String::from_utf8_lossy(&line).trim_end().to_owned());
            }
        });
        Ok(process)
    }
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

async fn accepts_connections(base: &BaseUrl) -> bool {
    let addresses = base.url().socket_addrs(|| None).unwrap_or_default();
    let attempt = tokio::time::timeout(Duration::from_secs(2), TcpStream::connect(&*addresses));
    attempt.await.is_ok_and(|connected| connected.is_ok())
}
