//! `.runbooks/passes/<run>/<pass>`: where the processes of one pass meet under nextest.

use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{env, io, thread};

use runbook_core::files::Lock;
use serde::{Deserialize, Serialize};

use crate::environment::Environment;
use crate::record::{hashed, run_folder};
use crate::results::CellResult;
use crate::{Cancel, Job};

/// How soon a process that waits for the lock notices that it was cancelled.
const CANCEL_CHECK: Duration = Duration::from_millis(50);

/// The files of one pass. All but [`PassFolder::is_first_try`] need its lock.
pub(super) struct PassFolder {
    of_run: PathBuf,
    path: PathBuf,
}

/// Written after the cells, so they count only once this can be read.
#[derive(Serialize, Deserialize)]
pub(super) struct StoredPass {
    /// The test whose process ran the pass.
    pub(super) ran_by: String,
    /// The steps that failed or were blocked, in file order.
    pub(super) bad_steps: Vec<usize>,
    pub(super) cleanup_failures: Vec<String>,
}

impl PassFolder {
    pub(super) fn open(environment: &Environment, run_id: &str, job: &Job) -> io::Result<Self> {
        let (settings, runbook) = (&environment.settings, &job.loaded.runbook);
        let of_run = run_folder(&environment.project.scratch()?.join("passes"), run_id)?;
        let pass = (env::current_exe()?, &runbook.id, runbook.digest(), job.index);
        // Nextest's set-up scripts can give each test variables of its own.
        let variables = (&settings.base_url, &settings.ui_url, settings.evidence);
        let path = of_run.join(hashed((pass, settings.stress_iteration(), variables)));
        fs::create_dir_all(&path)?;
        Ok(Self { of_run, path })
    }

    /// Says yes once for each step.
    pub(super) fn is_first_try(&self, step: usize) -> io::Result<bool> {
        self.mark(&format!("{step}.tried"))
    }

    /// Notes that a test of this pass has come. Says whether any pass of the run has had two.
    pub(super) fn run_has_two_tests_of_a_pass(&self) -> io::Result<bool> {
        let sign = self.of_run.join("two-tests-of-a-pass");
        if !self.mark("has-a-test")? {
            File::create(&sign)?;
        }
        Ok(sign.exists())
    }

    /// Says yes to one process, which is then to run the whole pass.
    pub(super) fn claim(&self) -> io::Result<bool> {
        self.mark("claimed")
    }

    /// Makes an empty file, and says whether it is new.
    fn mark(&self, name: &str) -> io::Result<bool> {
        match File::create_new(self.path.join(name)) {
            Ok(_) => Ok(true),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// Waits until no other process runs the pass, or until the run is cancelled.
    pub(super) fn lock(&self, cancel: &Cancel) -> io::Result<Lock> {
        let (file, (sender, taken)) = (self.path.join("lock"), mpsc::channel());
        thread::Builder::new().spawn(move || sender.send(Lock::exclusive(&file)))?;
        loop {
            match taken.recv_timeout(CANCEL_CHECK) {
                Ok(lock) if !cancel.is_cancelled() => return lock,
                Err(RecvTimeoutError::Timeout) if !cancel.is_cancelled() => {}
                _ => return Err(io::ErrorKind::Interrupted.into()),
            }
        }
    }

    /// Each cell has a file of its own, so that a test of a long pass need not read them all.
    pub(super) fn store<'c>(
        &self,
        pass: &StoredPass,
        cells: impl Iterator<Item = (usize, &'c CellResult)>,
    ) -> io::Result<()> {
        for (step, cell) in cells {
            fs::write(self.path.join(format!("{step}.json")), serde_json::to_vec(cell)?)?;
        }
        fs::write(self.path.join("pass.json"), serde_json::to_vec(pass)?)
    }

    /// `None` if no process has stored the pass, or one was killed while it did.
    pub(super) fn stored(&self) -> Option<StoredPass> {
        serde_json::from_slice(&fs::read(self.path.join("pass.json")).ok()?).ok()
    }

    pub(super) fn cell(&self, step: usize) -> Option<CellResult> {
        serde_json::from_slice(&fs::read(self.path.join(format!("{step}.json"))).ok()?).ok()
    }
}
