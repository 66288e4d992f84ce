//! Stops a Unix process group, even after we have been killed.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

/// Starts the program in a new process group, which a [`Watchdog`] can stop as a whole.
pub fn lead_a_group(command: &mut Command) -> &mut Command {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    command
}

/// On Unix, stops a group of processes when it is dropped, and also when we are killed.
#[derive(Debug)]
pub struct Watchdog(pub(super) Option<Child>);

impl Watchdog {
    /// `folder` is removed once the group has stopped.
    pub fn over(leader: u32, folder: Option<&Path>) -> io::Result<Self> {
        // The script stops the group when its input closes, as it does when we die. Its wait for
        // the group is bounded, because `kill -0` also finds processes that were never reaped.
        const SCRIPT: &str = r#"read _ && exit; [ -n "$1" ] && kill -KILL -$0; kill -TERM -$0; n=0
            while kill -0 -$0 && [ $((n += 1)) -le ${2} ]; do sleep 0.03; done
            kill -0 -$0 && kill -KILL -$0; [ -n "$1" ] && rm -rf "$1""#;
        let mut command = Command::new("sh");
        command.args(["-c", SCRIPT, &leader.to_string()]).arg(folder.unwrap_or(Path::new("")));
        // A program whose folder is thrown away has nothing to save, so it gets less time to stop.
        command.arg(if folder.is_some() { "5" } else { "100" });
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        if !cfg!(unix) {
            return Ok(Self(None));
        }
        Ok(Self(Some(lead_a_group(&mut command).spawn()?)))
    }

    /// Leaves the group alone from now on.
    pub fn dismiss(mut self) {
        if let Some(Child { stdin: Some(input), .. }) = &mut self.0 {
            // A line of input makes the script exit. If the write fails, it has ended already.
            let _ = input.write_all(b"\n");
        }
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        if let Some(script) = &mut self.0 {
            // `wait` first closes the script's input, which makes it stop the group.
            let _ = script.wait();
        }
    }
}
