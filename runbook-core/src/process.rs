//! A child process that takes its own children with it, and does not outlive us.

use std::io;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};

/// Stops when it is dropped. On Unix it also stops when we are killed, and Ctrl-C does not reach it.
#[derive(Debug)]
pub struct Group {
    child: Child,
    watchdog: Option<Child>,
}

impl Group {
    /// Starts `command`. On Unix, `folder` is removed once it has stopped.
    pub fn spawn(mut command: Command, folder: Option<&Path>) -> io::Result<Self> {
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut group = Self { child: command.spawn()?, watchdog: None };
        group.watchdog = watchdog(group.child.id(), folder).transpose()?;
        Ok(group)
    }

    /// How it ended, if it has.
    pub fn ended(&mut self) -> io::Result<Option<ExitStatus>> {
        self.child.try_wait()
    }
}

/// Stops the group when its own input closes, which also happens when we are killed. A process that
/// has ended but was not reaped still counts, so the wait for them all is bounded.
#[cfg(unix)]
fn watchdog(group: u32, folder: Option<&Path>) -> Option<io::Result<Child>> {
    use std::process::Stdio;
    const SCRIPT: &str = r#"read _; [ -n "$1" ] && kill -KILL -$0; kill -TERM -$0; n=0
        while kill -0 -$0 && [ $((n += 1)) -le ${2} ]; do sleep 0.03; done
        kill -0 -$0 && kill -KILL -$0; [ -n "$1" ] && rm -rf "$1""#;
    let mut command = Command::new("sh");
    // What has only a throwaway folder to lose needs no time to shut down.
    command.args(["-c", SCRIPT, &group.to_string()]).arg(folder.unwrap_or(Path::new("")));
    command.arg(if folder.is_some() { "5" } else { "100" });
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    Some(std::os::unix::process::CommandExt::process_group(&mut command, 0).spawn())
}

#[cfg(not(unix))]
fn watchdog(_group: u32, _folder: Option<&Path>) -> Option<io::Result<Child>> {
    None
}

impl Drop for Group {
    fn drop(&mut self) {
        match &mut self.watchdog {
            Some(watchdog) => drop(watchdog.stdin.take()),
            None => drop(self.child.kill()),
        }
        let _ = self.child.wait();
        let _ = self.watchdog.as_mut().map(Child::wait);
    }
}
