//! A test's side of the talk with the process that keeps the set-up under nextest.
//!
//! Each side writes JSON lines to a Unix socket. The keeper greets a test with [`FromKeeper::Ready`].
//! The test says [`Leaving`] when it is done, and gets [`FromKeeper::Farewell`].

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::Command;

use runbook_core::files::{self, Lock};
use runbook_core::json::Json;
use runbook_core::process::lead_a_group;
use runbook_format::Project;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::net::UnixStream;

use super::run::Values;
use crate::settings::{KEEPER_VARIABLE, Nextest};
use crate::{Cancel, Error, Result};

/// What the keeper prints, in the project's scratch folder.
const LOG_FILE: &str = "set-up.log";

#[derive(Serialize, Deserialize)]
pub(super) enum FromKeeper {
    /// The set-up's names with their JSON, or why it failed.
    Ready(Result<Vec<(String, String)>, String>),
    /// The failures of the teardown, if this test was the last.
    Farewell(Vec<String>),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Leaving {
    /// Its arguments, which a retry repeats.
    pub(super) test: Vec<String>,
    pub(super) was_cancelled: bool,
}

pub(super) struct Link(Lines<BufReader<UnixStream>>);

impl Link {
    pub(super) fn new(stream: UnixStream) -> Self {
        Self(BufReader::new(stream).lines())
    }

    /// If the other side has gone, the next [`Link::receive`] shows it.
    pub(super) async fn send(&mut self, message: &impl Serialize) {
        let line = serde_json::to_string(message).unwrap_or_default() + "\n";
        let _ = self.0.get_mut().write_all(line.as_bytes()).await;
    }

    /// `None` if the other side has gone.
    pub(super) async fn receive<T: DeserializeOwned>(&mut self) -> Option<T> {
        serde_json::from_str(&self.0.next_line().await.ok()??).ok()
    }
}

/// Waits for the set-up, and starts its keeper if there is none. It lasts while `link` is open.
pub(super) async fn join(
    link: &mut Option<Link>,
    nextest: &Nextest,
    project: &Project,
) -> Result<Values> {
    let scratch = project.scratch()?;
    // A keeper that is just ending takes no one in, and the next try starts another.
    for _ in 0..2 {
        let stream = connect_or_start(&socket_path(nextest)?, &scratch).await?;
        if let Some(FromKeeper::Ready(values)) = link.insert(Link::new(stream)).receive().await {
            let values = values.map_err(Error::blocked)?;
            return values.into_iter().map(|(name, json)| Ok((name, parse(&json)?))).collect();
        }
    }
    *link = None;
    Err(Error::blocked("its process ended").help(format!("see .runbooks/{LOG_FILE}")))
}

fn parse(json: &str) -> Result<Json> {
    Json::parse(json).map_err(|_| Error::blocked("one of its values is not JSON"))
}

/// Tells the keeper that this test is done. The last one waits for the teardown, and gets its failures.
pub(super) async fn leave(link: Option<Link>, nextest: &Nextest, cancel: &Cancel) -> Vec<String> {
    let had_joined = link.is_some();
    // A test that ran no pass of its own still counts towards the end.
    let connect =
        async { Some(Link::new(UnixStream::connect(socket_path(nextest).ok()?).await.ok()?)) };
    let link = if had_joined { link } else { connect.await };
    let Some(mut link) = link else { return Vec::new() };
    let test = std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
    link.send(&Leaving { test, was_cancelled: cancel.is_cancelled() }).await;
    loop {
        match link.receive().await {
            Some(FromKeeper::Farewell(failures)) => return failures,
            Some(FromKeeper::Ready(_)) => {}
            None if had_joined => {
                return vec!["the process of the run's set-up ended before its teardown".into()];
            }
            None => return Vec::new(),
        }
    }
}

/// One for each test binary of a run. It is not in the project, since such a path must be short.
pub(super) fn socket_path(nextest: &Nextest) -> io::Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    (&nextest.run_id, &nextest.stress_iteration, std::env::current_exe()?).hash(&mut hasher);
    Ok(std::env::temp_dir().join(format!("runbook-{:x}.socket", hasher.finish())))
}

async fn connect_or_start(socket: &Path, scratch: &Path) -> io::Result<UnixStream> {
    let _lock = Lock::exclusive(&scratch.join("set-up.lock"))?;
    if let Ok(stream) = UnixStream::connect(socket).await {
        return Ok(stream);
    }
    // A keeper that was killed has left its file.
    let _ = fs::remove_file(socket);
    // We listen and hand the socket over, so that no one has to wait for the keeper to come up.
    let listener = std::os::unix::net::UnixListener::bind(socket).map_err(files::at(socket))?;
    let log = File::create(scratch.join(LOG_FILE))?;
    let mut keeper = Command::new(std::env::current_exe()?);
    keeper.env(KEEPER_VARIABLE, std::os::unix::process::parent_id().to_string());
    keeper.stdin(OwnedFd::from(listener)).stdout(log.try_clone()?).stderr(log);
    // It outlives this test, and nextest's signals to the test's group must not reach it.
    lead_a_group(&mut keeper).spawn()?;
    UnixStream::connect(socket).await
}
