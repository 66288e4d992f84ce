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

/// From now on, calls `on_stop` on another thread for Ctrl-C, for the SIGTERM with which nextest
/// and CI services end a test, and for the SIGHUP of a terminal that closes.
pub fn watch(mut on_stop: impl FnMut(StopRequest) + Send + 'static) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let mut signals = runtime.block_on(async { Signals::new() })?;
    std::thread::Builder::new().name("signals".into()).spawn(move || {
        runtime.block_on(signals.next_or_hangup());
        on_stop(StopRequest::First);
        // A terminal that closes may hang up twice, which is no wish to skip Cleanup.
        loop {
            runtime.block_on(signals.next());
            on_stop(StopRequest::Repeated);
        }
    })?;
    Ok(())
}

#[cfg(unix)]
struct Signals {
    stops: [tokio::signal::unix::Signal; 2],
    hangup: Option<tokio::signal::unix::Signal>,
}

#[cfg(unix)]
impl Signals {
    fn new() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        let hangup = if ignores_hangup() { None } else { Some(signal(SignalKind::hangup())?) };
        let stops = [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?];
        Ok(Self { stops, hangup })
    }

    async fn next(&mut self) {
        let [interrupt, terminate] = &mut self.stops;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }

    async fn next_or_hangup(&mut self) {
        let Some(mut hangup) = self.hangup.take() else { return self.next().await };
        tokio::select! {
            () = self.next() => {}
            _ = hangup.recv() => {}
        }
    }
}

/// Whether the process runs under `nohup`, which a handler would undo. Where `/proc` does not tell,
/// the sign is that `nohup` leaves no output on the terminal.
#[cfg(unix)]
fn ignores_hangup() -> bool {
    use std::io::IsTerminal;
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    match mask.and_then(|mask| u128::from_str_radix(mask.trim(), 16).ok()) {
        // SIGHUP is signal 1, and so the lowest bit.
        Some(ignored) => ignored & 1 == 1,
        None => !io::stdout().is_terminal() && !io::stderr().is_terminal(),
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

    async fn next_or_hangup(&mut self) {
        self.next().await;
    }
}
