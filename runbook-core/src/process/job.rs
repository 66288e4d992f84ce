//! A tree of processes on Windows, where a job object holds it.

use std::io;
use std::path::Path;
use std::process::{Command, ExitStatus};

use process_wrap::std::{ChildWrapper, CommandWrap, CreationFlags, JobObject, KillOnDrop};

/// Ctrl-C does not reach a process that starts with this flag, so the app stays up for Cleanup.
const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;

/// Stops when it is dropped, and also when we are killed. Ctrl-C does not reach it.
#[derive(Debug)]
pub struct Group {
    job: Box<dyn ChildWrapper>,
}

impl Group {
    /// Starts `command`. Only on Unix is the folder removed once it has stopped.
    pub fn spawn(command: Command, _folder: Option<&Path>) -> io::Result<Self> {
        let mut command = CommandWrap::from(command);
        // With `KillOnDrop`, Windows ends the job when our handle closes, as it does when we die.
        command.wrap(CreationFlags(CREATE_NEW_PROCESS_GROUP)).wrap(KillOnDrop).wrap(JobObject);
        Ok(Self { job: command.spawn()? })
    }

    /// How the process that we started has ended, if it has.
    pub fn ended(&mut self) -> io::Result<Option<ExitStatus>> {
        self.job.inner_mut().try_wait()
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // This waits for the whole job, so that its ports and files are free afterwards.
        let _ = self.job.kill();
    }
}
