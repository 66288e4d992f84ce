//! Runs a program, and tells what became of it.

use std::pin::pin;
use std::process::Stdio;
use std::time::Duration;

use runbook_core::process::{Watchdog, lead_a_group};
use runbook_core::secrets::Secrets;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::time::timeout;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const MAX_OUTPUT_BYTES: u64 = 16 << 20;
const SHOWN_ERROR_BYTES: usize = 2000;
/// How long to go on reading the pipes of a program that has ended.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);

/// How we, and the common clients, say that a request got no answer. Its server may still apply it.
const UNANSWERED: [&str; 13] = [
    "was killed",
    "ended with signal",
    "exit status: 124",
    "exit status: 137",
    "timed out",
    "time out",
    "deadline",
    "connection reset",
    "connection closed",
    "closed the connection",
    "connection to server was lost",
    "lost connection",
    "empty reply",
];

/// Whether a write that failed with this error may have its effect all the same, now or later.
pub(crate) fn is_effect_unknown(error: &str) -> bool {
    let error = error.to_lowercase();
    // With these, a database says that it has cancelled the statement itself.
    let error = error.replace("statement timeout", "").replace("lock timeout", "");
    error.contains("timeout") || UNANSWERED.iter().any(|words| error.contains(words))
}

/// A command with its arguments filled in.
pub(crate) struct Filled {
    pub(crate) words: Vec<String>,
    pub(crate) input: String,
    pub(super) timeout: Duration,
}

/// What a program that succeeded has printed.
pub(crate) struct Finished {
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Filled {
    pub(crate) async fn run(&self, secrets: &Secrets) -> Result<Finished> {
        let (program, arguments) = self.words.split_first().ok_or("it has no program")?;
        let mut command = tokio::process::Command::new(program);
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        lead_a_group(command.kill_on_drop(true).as_std_mut());
        let mut child = command.spawn().map_err(|why| format!("cannot start {program}: {why}"))?;
        let id = child.id();
        let watchdog = id.map(|leader| Watchdog::over(leader, None)).transpose()?;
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
            Result::Ok(child.wait().await?)
        };
        let ended = tokio::select! {
            ended = timeout(self.timeout, work) => ended.unwrap_or_else(|_| {
                Err(format!("{program} did not end within {:?}, and was killed", self.timeout).into())
            }),
            () = wants_a_terminal(id) => Err(format!(
                "{program} wants a terminal, perhaps to ask for a password, and was killed; give \
                 it what it needs in a file or the environment"
            ).into()),
        };
        let status = match ended {
            Ok(status) => status,
            Err(error) => {
                // A rollback must not race with what is left of it.
                if let Some(id) = child.id().filter(|_| cfg!(windows)) {
                    // There the watchdog does nothing.
                    let mut kill_tree = tokio::process::Command::new("taskkill");
                    let _ = kill_tree.args(["/T", "/F", "/PID", &id.to_string()]).output().await;
                }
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
            let said = secrets.excerpt(&secrets.find_and_mask(said.trim()), SHOWN_ERROR_BYTES);
            return Err(format!("{program} ended with {status}: {said}").into());
        }
        let stdout = String::from_utf8(stdout)
            .map_err(|_| format!("{program} printed output that is not UTF-8"))?;
        Ok(Finished { stdout, stderr: String::from_utf8_lossy(&stderr).into_owned() })
    }
}

/// Ends when the program has been stopped for using the terminal, which its process group does not own.
#[cfg(unix)]
async fn wants_a_terminal(id: Option<u32>) {
    use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, waitid};
    let pid = id.and_then(|id| Pid::from_raw(id.try_into().ok()?));
    let options = WaitIdOptions::STOPPED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    loop {
        tokio::time::sleep(Duration::from_millis(100)).await;
        let signal = pid.and_then(|pid| waitid(WaitId::Pid(pid), options).ok()??.stopping_signal());
        if [Signal::TTIN, Signal::TTOU].iter().any(|stop| Some(stop.as_raw()) == signal) {
            return;
        }
    }
}

#[cfg(not(unix))]
async fn wants_a_terminal(_: Option<u32>) {
    std::future::pending().await
}

async fn drain(pipe: Option<impl AsyncRead + Unpin>, bytes: &mut Vec<u8>) -> Result {
    let mut pipe = pipe.ok_or("it has no pipe")?.take(MAX_OUTPUT_BYTES + 1);
    while pipe.read_buf(bytes).await? > 0 {}
    if bytes.len() as u64 > MAX_OUTPUT_BYTES {
        let limit = MAX_OUTPUT_BYTES >> 20;
        return Err(format!("it printed more than {limit} MiB, and was killed").into());
    }
    Ok(())
}
