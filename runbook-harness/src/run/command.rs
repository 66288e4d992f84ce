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

pub(super) struct Process {
    group: Group,
    /// The last lines that it printed.
    output: Arc<Mutex<VecDeque<String>>>,
}

impl Process {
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
        let ca_file = project.config.harness.ca_file.as_ref().map(|file| project.root.join(file));
        let probe = Client::new(base, Duration::from_secs(5), ca_file.as_deref())?;
        let start = Instant::now();
        let why = loop {
            let unready = match &app.ready {
                Some(path) => match probe.get(base, path).await {
                    Ok(reply) => (!reply.0.status.is_success())
                        .then(|| format!(": {path} returns {}", reply.status())),
                    Err(_) => Some(String::new()),
                },
                None => (!accepts_connections(base).await).then(String::new),
            };
            match process.group.ended()? {
                Some(status) => break format!("ended before it was ready ({status})"),
                None if unready.is_none() => return Ok(process),
                None if start.elapsed() > limit => {
                    break format!(
                        "was not ready at {} within {limit:?}{}",
                        base.as_str(),
                        unready.unwrap_or_default()
                    );
                }
                None => tokio::time::sleep(Duration::from_millis(20)).await,
            }
        };
        // Its last words may still be in the pipe.
        tokio::time::sleep(Duration::from_millis(50)).await;
        let output: String = lock(&process.output).iter().map(|line| format!("\n{line}")).collect();
        Err(Error::blocked(format!("`{line}` {why}{output}")))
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

async fn accepts_connections(base: &BaseUrl) -> bool {
    let addresses = base.url().socket_addrs(|| None).unwrap_or_default();
    let attempt = tokio::time::timeout(Duration::from_secs(2), TcpStream::connect(&*addresses));
    attempt.await.is_ok_and(|connected| connected.is_ok())
}
