//! Tells a front end when the process is asked to stop. The runner itself never calls this.

use std::io;

/// What to tell the user after the first request.
pub const CLEANING_UP: &str = "interrupted: running Cleanup; press Ctrl-C again to skip it";

/// Which request to stop this is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StopRequest {
    /// There is time to clean up.
    First,
    /// The user does not want to wait.
    Repeated,
}

/// From now on, calls `on_stop` on another thread for Ctrl-C, and for the SIGTERM with which
/// nextest and CI services end a test.
pub fn watch(mut on_stop: impl FnMut(StopRequest) + Send + 'static) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let mut signals = runtime.block_on(async { Signals::new() })?;
    std::thread::Builder::new().name("signals".into()).spawn(move || {
        let mut request = StopRequest::First;
        loop {
            runtime.block_on(signals.next());
            on_stop(request);
            request = StopRequest::Repeated;
        }
    })?;
    Ok(())
}

#[cfg(unix)]
struct Signals([tokio::signal::unix::Signal; 2]);

#[cfg(unix)]
impl Signals {
    fn new() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    async fn next(&mut self) {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
}

#[cfg(windows)]
struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    fn new() -> io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    async fn next(&mut self) {
        self.0.recv().await;
    }
}
