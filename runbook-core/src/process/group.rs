//! A tree of processes on Unix, where a process group holds it.

use std::io;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};

use super::watchdog::{Watchdog, lead_a_group};

/// Stops when it is dropped, and also when we are killed. Ctrl-C does not reach it.
#[derive(Debug)]
pub struct Group {
    child: Child,
    watchdog: Watchdog,
}

impl Group {
    /// Starts `command`. `folder` is removed once it has stopped.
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
