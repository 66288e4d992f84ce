//! A child process that takes its own children with it, and does not outlive us.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};

/// Stops when it is dropped. On Unix it also stops when we are killed, and Ctrl-C does not reach it.
#[derive(Debug)]
pub struct Group {
    child: Child,
    watchdog: Watchdog,
}

impl Group {
    /// Starts `command`. On Unix, `folder` is removed once it has stopped.
    pub fn spawn(mut command: Command, folder: Option<&Path>) -> io::Result<Self> {
        lead_a_group(&mut command);
        let mut group = Self { child: command.spawn()?, watchdog: Watchdog(None) };
        group.watchdog = Watchdog::over(group.child.id(), folder)?;
        Ok(group)
    }

    /// How it ended, if it has.
    pub fn ended(&mut self) -> io::Result<Option<ExitStatus>> {
        self.child.try_wait()
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        match &mut self.watchdog.0 {
            Some(watchdog) => drop(watchdog.stdin.take()),
            None => drop(self.child.kill()),
        }
        let _ = self.child.wait();
    }
}

/// Makes the program the leader of a group of its own, for a [`Watchdog`].
pub fn lead_a_group(command: &mut Command) -> &mut Command {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    command
}

/// On Unix, stops a group of processes when it is dropped, and also when we are killed.
#[derive(Debug)]
pub struct Watchdog(Option<Child>);

impl Watchdog {
    /// `folder` is removed once the group has stopped.
    pub fn over(leader: u32, folder: Option<&Path>) -> io::Result<Self> {
        // It acts when its input closes. A process that has ended but was not reaped still counts, so
        // the wait for them all is bounded.
        const SCRIPT: &str = r#"read _ && exit; [ -n "$1" ] && kill -KILL -$0; kill -TERM -$0; n=0
            while kill -0 -$0 && [ $((n += 1)) -le ${2} ]; do sleep 0.03; done
            kill -0 -$0 && kill -KILL -$0; [ -n "$1" ] && rm -rf "$1""#;
        let mut command = Command::new("sh");
        command.args(["-c", SCRIPT, &leader.to_string()]).arg(folder.unwrap_or(Path::new("")));
        // What has only a throwaway folder to lose needs no time to shut down.
        command.arg(if folder.is_some() { "5" } else { "100" });
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        cfg!(unix).then(|| lead_a_group(&mut command).spawn()).transpose().map(Self)
    }

    /// Leaves the group alone from now on.
    pub fn dismiss(mut self) {
        let _ =
            self.0.as_mut().and_then(|own| own.stdin.as_mut()).map(|input| input.write_all(b"\n"));
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        // This closes its input first.
        let _ = self.0.as_mut().map(Child::wait);
    }
}
