//! Under nextest each test is a process, and none lasts for the whole run. So the first starts the
//! test binary once more, as a *keeper*, which sets up, and tears down when the run is over.

use std::collections::HashSet;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::time::Duration;

use runbook_format::Error;
use rustix::process::{Pid, test_kill_process};
use tokio::net::UnixListener;
use tokio::task::JoinSet;

use super::link::{FromKeeper, Leaving, Link, socket_path};
use super::local;
use super::run::SetUpFunction;
use crate::Cancel;
use crate::environment::Environment;

/// How often the keeper looks whether nextest is still there.
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// Keeps the set-up until all of the binary's `tests` have left, or nextest has ended. Gives the
/// failures of a teardown that no test was there to report.
pub(crate) async fn keep_set_up(
    function: Arc<SetUpFunction>,
    environment: &Environment,
    tests: usize,
    cancel: &Cancel,
) -> Result<Vec<String>, Error> {
    let settings = &environment.settings;
    let (Some(nextest), Some(nextest_process)) = (&settings.nextest, settings.keeper_for) else {
        return Err(Error::new("only a test under nextest starts a keeper"));
    };
    let socket = socket_path(nextest)?;
    let listener = std::io::stdin().as_fd().try_clone_to_owned()?;
    let listener = std::os::unix::net::UnixListener::from(listener);
    listener.set_nonblocking(true)?;
    let listener = UnixListener::from_std(listener)?;

    let (fixture, values) =
        local::start(function, environment).map_err(|error| Error::new(error.to_string()))?;
    let ready = FromKeeper::Ready(match values.await {
        Ok(values) => {
            let texts = values.iter().map(|(name, json)| (name.clone(), json.node().compact()));
            let texts = texts.collect();
            environment.values.add_set_up(values, &environment.secrets);
            Ok(texts)
        }
        Err(error) => Err(local::masked(&error, environment)),
    });
    let last_test = tokio::select! {
        last_test = serve(&listener, Arc::new(ready), tests, nextest_process) => last_test,
        () = cancel.cancelled() => None,
    };
    // A retry that comes now starts a keeper of its own.
    let _ = std::fs::remove_file(socket);
    let failures = local::tear_down(fixture, environment).await;
    let Some(mut link) = last_test else { return Ok(failures) };
    link.send(&FromKeeper::Farewell(failures)).await;
    Ok(Vec::new())
}

/// Returns when the run is over, with the link of the last test if that waits for the teardown.
async fn serve(
    listener: &UnixListener,
    ready: Arc<FromKeeper>,
    tests: usize,
    nextest_process: u32,
) -> Option<Link> {
    let (mut present, mut have_left) = (JoinSet::new(), HashSet::new());
    loop {
        tokio::select! {
            biased;
            Ok((stream, _)) = listener.accept() => {
                present.spawn(attend(Link::new(stream), ready.clone()));
            }
            Some(left) = present.join_next() => {
                // A test that was killed says nothing.
                let Ok(Some((leaving, mut link))) = left else { continue };
                have_left.insert(leaving.test);
                if present.is_empty() && (leaving.was_cancelled || have_left.len() >= tests) {
                    return Some(link);
                }
                link.send(&FromKeeper::Farewell(Vec::new())).await;
            }
            // With a filter, or after a failure, no test can know that it is the last.
            () = tokio::time::sleep(POLL_INTERVAL), if present.is_empty() => {
                if !is_running(nextest_process) {
                    return None;
                }
            }
        }
    }
}

async fn attend(mut link: Link, ready: Arc<FromKeeper>) -> Option<(Leaving, Link)> {
    link.send(&*ready).await;
    Some((link.receive().await?, link))
}

fn is_running(process: u32) -> bool {
    let pid = i32::try_from(process).ok().and_then(Pid::from_raw);
    pid.is_some_and(|pid| test_kill_process(pid).is_ok())
}
