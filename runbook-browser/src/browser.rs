//! Starting and stopping Chromium.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use chromiumoxide::error::CdpError;
use chromiumoxide::handler::HandlerConfig;
use futures_util::StreamExt;
use runbook_core::lock;
use runbook_core::process::Group;
use tempfile::TempDir;

use crate::programs;
use crate::{Error, Result};

const FLAGS: [&str; 20] = [
    "--headless",
    "--remote-debugging-port=0",
    "--no-first-run",
    "--no-startup-window",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-extensions",
    "--password-store=basic",
    "--use-mock-keychain",
    // Chromium should send requests to the app alone.
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--disable-crash-reporter",
    "--disable-features=Translate,OptimizationHints,MediaRouter,AutofillServerCommunication,PasswordLeakDetection,NetworkTimeServiceQuerying,SpareRendererForSitePerProcess,IsolateSandboxedIframes,OriginKeyedProcessesByDefault,RenderDocument,PaintHolding,WebUIOmniboxPopup,WebUIOmniboxAimPopup,PreloadTopChromeWebUI,InitialWebUI,LocalNetworkAccessChecks",
    // chromiumoxide waits for every frame, and a lazy one might never load. The rest is a mouse,
    // which pages would not find on a machine that has none.
    "--blink-settings=lazyLoadEnabled=false,primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4",
    // A frame in a process of its own would be out of the driver's reach.
    "--disable-site-isolation-trials",
    // This cache would keep a process for each page that was left.
    "--disable-back-forward-cache",
    // Many pages run at once, and none is in front.
    "--disable-background-timer-throttling",
    "--disable-renderer-backgrounding",
];

const START_TIMEOUT: Duration = Duration::from_secs(60);

/// chromiumoxide gives up on any call after this, whatever it is told.
const LONGEST_CALL: Duration = Duration::from_secs(30);

/// A running Chromium with a fresh profile. Its clones share it.
#[derive(Clone)]
pub struct Browser(Arc<Connection>);

struct Connection {
    inner: chromiumoxide::Browser,
    /// The process stops before its profile is removed.
    process: Mutex<Option<(Group, TempDir)>>,
    gone: Arc<AtomicBool>,
    hung: AtomicBool,
    profile: PathBuf,
    folders: AtomicUsize,
}

impl Browser {
    /// Starts `program`, or the first of the machine's Chromiums that does start.
    pub async fn launch(program: Option<&Path>) -> Result<Self> {
        let mut failures = Vec::new();
        for program in programs::find(program)? {
            match Self::start(&program).await {
                Ok(browser) => return Ok(browser),
                Err(error) => failures.push(error.to_string()),
            }
        }
        Err(Error::Browser(failures.join("\n")))
    }

    async fn start(program: &Path) -> Result<Self> {
        let cannot_start = |why: &dyn std::fmt::Display| {
            Error::Browser(format!("cannot start {}: {why}", program.display()))
        };
        let profile = programs::new_profile(program).map_err(|error| cannot_start(&error))?;
        let mut process = spawn(program, profile.path()).map_err(|error| cannot_start(&error))?;
        let address = websocket_address(&mut process, profile.path())
            .await
            .map_err(|why| cannot_start(&why))?;
        // Each call has a limit of its own, so the handler's only needs to be longer.
        let config = HandlerConfig {
            ignore_https_errors: false,
            request_timeout: START_TIMEOUT,
            ..HandlerConfig::default()
        };
        let (inner, mut handler) = chromiumoxide::Browser::connect_with_config(address, config)
            .await
            .map_err(|error| cannot_start(&error))?;
        let gone = Arc::new(AtomicBool::new(false));
        let gone_in_task = gone.clone();
        tokio::spawn(async move {
            while let Some(Ok(())) = handler.next().await {}
            gone_in_task.store(true, Ordering::Relaxed);
        });
        Ok(Self(Arc::new(Connection {
            inner,
            profile: profile.path().to_owned(),
            folders: AtomicUsize::new(0),
            process: Mutex::new(Some((process, profile))),
            gone,
            hung: AtomicBool::new(false),
        })))
    }

    /// Ends every process of the browser, and removes its profile.
    pub fn stop(&self) {
        lock(&self.0.process).take();
    }

    /// A path in the profile that nothing else has.
    pub(crate) fn new_folder(&self) -> PathBuf {
        self.0.profile.join(format!("page-{}", self.0.folders.fetch_add(1, Ordering::Relaxed)))
    }

    pub(crate) fn inner(&self) -> &chromiumoxide::Browser {
        &self.0.inner
    }

    /// Awaits `call` for at most `limit`. The outer error is a timeout or a dead browser, and the
    /// inner one is the call's.
    pub(crate) async fn call<T>(
        &self,
        limit: Duration,
        call: impl Future<Output = chromiumoxide::Result<T>>,
    ) -> Result<chromiumoxide::Result<T>> {
        self.check_alive()?;
        let limit = limit.min(LONGEST_CALL);
        match tokio::time::timeout(limit, call).await {
            Ok(Err(CdpError::Timeout)) | Err(_) => {
                let answers = tokio::time::timeout(limit, self.0.inner.version()).await.is_ok();
                self.0.hung.fetch_or(!answers, Ordering::Relaxed);
                self.check_alive()?;
                Err(Error::Page(format!("the page did not answer within {limit:?}")))
            }
            Ok(done) => {
                if done.is_err() {
                    self.check_alive()?;
                }
                Ok(done)
            }
        }
    }

    fn check_alive(&self) -> Result {
        if self.0.gone.load(Ordering::Relaxed) {
            Err(Error::Browser("the browser has crashed or was killed".into()))
        } else if self.0.hung.load(Ordering::Relaxed) {
            Err(Error::Browser("the browser has stopped answering".into()))
        } else {
            Ok(())
        }
    }
}

fn spawn(program: &Path, profile: &Path) -> std::io::Result<Group> {
    let mut command = Command::new(program);
    command.args(FLAGS).arg(format!("--user-data-dir={}", profile.display()));
    // As root, Chromium starts only without its sandbox. The new folder's owner is our user.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&profile.metadata()?) == 0 {
        command.arg("--no-sandbox");
    }
    // Its other files go into the profile too, so that they are removed with it.
    if programs::is_short(profile) {
        command.env("TMPDIR", profile);
    } else {
        command.env_remove("TMPDIR");
    }
    command.envs(["XDG_CONFIG_HOME", "XDG_CACHE_HOME"].map(|name| (name, profile)));
    command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(File::create(profile.join("stderr"))?);
    Group::spawn(command, Some(profile))
}

/// Chromium writes the port and the path of its WebSocket into the profile once it listens.
async fn websocket_address(
    process: &mut Group,
    profile: &Path,
) -> std::result::Result<String, String> {
    let start = Instant::now();
    loop {
        let written = fs::read_to_string(profile.join("DevToolsActivePort")).unwrap_or_default();
        if let Some((port, path)) =
            written.split_once('\n').filter(|(_, path)| path.len() > "/devtools/browser/".len())
        {
            return Ok(format!("ws://127.0.0.1:{port}{}", path.trim()));
        }
        let said = || {
            cause(&String::from_utf8_lossy(&fs::read(profile.join("stderr")).unwrap_or_default()))
        };
        if let Some(status) = process.ended().map_err(|error| error.to_string())? {
            return Err(format!("it ended ({status}): {}", said()));
        }
        if start.elapsed() > START_TIMEOUT {
            return Err(format!("it was not ready within {START_TIMEOUT:?}: {}", said()));
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

/// The lines that say why Chromium did not start. A stack trace and other noise follow them.
fn cause(stderr: &str) -> String {
    const NOISE: [&str; 4] = ["dbus", "crashpad", "cpufreq", "[end of stack trace]"];
    let lines = stderr.lines().map(str::trim).filter(|line| !line.is_empty());
    if let Some(fatal) = lines.clone().find(|line| line.contains("FATAL")) {
        return fatal.to_owned();
    }
    let telling = lines
        .filter(|line| !line.starts_with('#') && !NOISE.iter().any(|noise| line.contains(noise)));
    telling.take(5).collect::<Vec<_>>().join("; ")
}
