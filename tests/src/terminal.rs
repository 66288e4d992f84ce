//! A program at a real pseudo-terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::process::{Child, Command};

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::pty::{self, OpenptFlags};

use crate::Run;

/// The person's end, and the program's.
pub fn open_terminal() -> (File, File) {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY;
    // macOS has no such flag, so there it is set afterwards.
    #[cfg(target_os = "linux")]
    let flags = flags | OpenptFlags::CLOEXEC;
    let keys = pty::openpt(flags).unwrap();
    fcntl_setfd(&keys, FdFlags::CLOEXEC).unwrap();
    pty::grantpt(&keys).and_then(|()| pty::unlockpt(&keys)).unwrap();
    let name = pty::ptsname(&keys, []).unwrap();
    (keys.into(), File::options().read(true).write(true).open(name.to_str().unwrap()).unwrap())
}

pub struct Session {
    keys: File,
    child: Child,
    /// All that has been waited for.
    pub screen: String,
}

impl Session {
    /// Waits for a playbook's question. `early` is typed before the program starts.
    pub fn start(program: Command, early: &str) -> Self {
        let mut session = Self::open(program, early);
        session.wait_for("Type yes to approve: ");
        session
    }

    pub fn open(mut program: Command, early: &str) -> Self {
        let (mut keys, own) = open_terminal();
        keys.write_all(early.as_bytes()).unwrap();
        let copy = || own.try_clone().unwrap();
        let child = program.stdin(copy()).stdout(copy()).stderr(copy()).spawn().unwrap();
        Self { keys, child, screen: String::new() }
    }

    #[track_caller]
    pub fn wait_for(&mut self, text: &str) -> &mut Self {
        let mut bytes = Vec::new();
        while !bytes.ends_with(text.as_bytes()) {
            let mut byte = [0];
            let read = self.keys.read_exact(&mut byte);
            assert!(read.is_ok(), "{text:?} is not in:\n{}", String::from_utf8_lossy(&bytes));
            bytes.extend(byte);
        }
        self.screen += &String::from_utf8_lossy(&bytes);
        self
    }

    #[track_caller]
    pub fn shows(&mut self, text: &str) -> &mut Self {
        assert!(
            self.screen.replace('\r', "").contains(text),
            "{text:?} is not in:\n{}",
            self.screen
        );
        self
    }

    pub fn type_in(&mut self, keys: &str) -> &mut Self {
        self.keys.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Sends a signal, such as `INT` or `KILL`.
    pub fn signal(&mut self, name: &str) -> &mut Self {
        Command::new("sh")
            .args(["-c", &format!("kill -{name} {}", self.child.id())])
            .run()
            .succeeded();
        self
    }

    /// Waits for `text`, and gives the exit code.
    #[track_caller]
    pub fn ends(&mut self, text: &str) -> Option<i32> {
        self.wait_for(text).child.wait().unwrap().code()
    }
}
