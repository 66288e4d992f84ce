//! Which tests did not pass when they last ran, however many runs ago that was.
//!
//! The stored runs say so. Before one is removed, what it says goes into `.runbooks/not-passed.json`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use runbook_core::files::{self, Transaction};
use runbook_format::{Error, PlannedCell, PlannedPass, Runbook, RunbookId};
use serde::{Deserialize, Serialize};

use super::store::{Store, StoredRun};
use crate::results::{CellResult, RunbookResult, Subject};
use crate::{LoadedRunbook, Settings};

const FILE: &str = ".runbooks/not-passed.json";
const FILE_VERSION: u32 = 1;
const MAX_FILE_BYTES: u64 = 256 << 20;

/// The cells, and the cases of pipelines, that did not pass when they last ran.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NotPassed {
    version: u32,
    /// Whether any run has started a test.
    has_run: bool,
    runbooks: BTreeMap<RunbookId, Standing>,
}

/// Of one runbook or pipeline.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Standing {
    /// Of the text that last ran.
    digest: String,
    /// Whether the tests that `tests` lacks count as not passed, as after a run that was killed.
    all: bool,
    /// Whether each test passed. Unless `all` is set, those that did are left out.
    tests: BTreeMap<String, bool>,
}

impl NotPassed {
    /// What to tell the user when none of the selected tests is among them.
    pub const NONE: &str =
        "nothing was run: no selected cell is left that did not pass when it last ran";

    /// Reads the runs of the project at `root`, and fails if there are none. `runbooks` are those
    /// that will be asked about.
    ///
    /// The run that this process belongs to is left out, so all its processes get the same answer.
    pub fn load(
        root: &Path,
        runbooks: &[Arc<LoadedRunbook>],
        settings: &Settings,
    ) -> Result<Self, Error> {
        let store = Store::new(root, settings);
        // A run that starts meanwhile may remove a file. A mere list must not make the folder.
        let _lock = root.join(".runbooks").is_dir().then(|| store.lock()).transpose()?;
        let mut known = Self::of_removed_runs(root)?;
        for path in Store::runs(root).iter().rev() {
            let mut run = Store::read(path, |_| true)?;
            run.results.retain(|result| result.invocation != store.invocation);
            run.unfinished.retain(|start| start.invocation != store.invocation);
            known.add_run(run);
        }
        if !known.has_run {
            return Err(Error::new(
                "there is no earlier run in .runbooks, so nothing is known to have failed\n\
                help: run once without --failed and RUNBOOKS_ONLY",
            ));
        }
        for loaded in runbooks {
            if let Some(standing) = known.runbooks.get_mut(&loaded.runbook.id) {
                standing.set_digest(loaded.runbook.digest());
            }
        }
        Ok(known)
    }

    /// Whether this cell is to run again.
    pub fn has_cell(&self, runbook: &Runbook, pass: &PlannedPass, cell: PlannedCell) -> bool {
        let Some(standing) = self.runbooks.get(&runbook.id) else { return false };
        let has = |cell: PlannedCell| standing.has(&pass.cell_key(runbook, cell.step).to_string());
        // A cell with nothing to run only comes along with others, or a run could pass on it alone.
        has(cell) && (pass.has_test(cell) || pass.cells().any(|it| pass.has_test(it) && has(it)))
    }

    /// Whether this case of a unit or a pipeline is to run again.
    pub fn has_case(&self, group: &RunbookId, name: &str) -> bool {
        self.runbooks.get(group).is_some_and(|standing| standing.has(name))
    }

    /// Removes the files of `runs`, which come oldest first, and keeps what they say. If that cannot
    /// be kept, they stay. The caller holds the store's lock.
    pub(super) fn remove_runs(root: &Path, runs: &[PathBuf]) {
        if !runs.is_empty() && Self::keep(root, runs).is_ok() {
            for path in runs {
                let _ = fs::remove_file(path);
            }
        }
    }

    fn keep(root: &Path, runs: &[PathBuf]) -> Result<(), Error> {
        let before = Self::of_removed_runs(root)?;
        let mut after = before.clone();
        for run in runs.iter().filter_map(|path| Store::read(path, |_| true).ok()) {
            after.add_run(run);
        }
        if after != before {
            let mut transaction = Transaction::default();
            let text = serde_json::to_string(&after).map_err(io::Error::from)?;
            transaction.write(root.join(FILE), text);
            transaction.commit()?;
        }
        Ok(())
    }

    fn of_removed_runs(root: &Path) -> Result<Self, Error> {
        let text = match files::read_at_most(&root.join(FILE), MAX_FILE_BYTES) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                let runbooks = BTreeMap::new();
                return Ok(Self { version: FILE_VERSION, has_run: false, runbooks });
            }
            text => text?,
        };
        let known = serde_json::from_str::<Self>(&text).ok();
        known.filter(|known| known.version <= FILE_VERSION).ok_or_else(|| {
            Error::new(format!(
                "{FILE} is damaged, or a newer version of Runbook wrote it\n\
                help: remove it, and run everything once"
            ))
        })
    }

    /// With `RUNBOOKS_RUN_ID`, one file holds several commands, which count one after the other.
    fn add_run(&mut self, run: StoredRun) {
        let mut commands: BTreeMap<String, StoredRun> = BTreeMap::new();
        for start in run.unfinished {
            commands.entry(start.invocation.clone()).or_default().unfinished.push(start);
        }
        for result in run.results {
            commands.entry(result.invocation.clone()).or_default().results.push(result);
        }
        let mut commands: Vec<_> = commands.into_values().collect();
        commands.sort_by_cached_key(|command| {
            let times = command.times().chain(command.unfinished.iter().map(|start| &start.time));
            times.filter_map(|time| chrono::DateTime::parse_from_rfc3339(time).ok()).max()
        });
        for command in commands {
            // A run that was refused has sent nothing, and so has changed nothing.
            let killed = command.unfinished.into_iter().filter(|start| start.tests.is_some());
            for id in killed.flat_map(|start| start.ids).flatten() {
                self.has_run = true;
                self.runbooks.entry(id).or_default().doubt_all();
            }
            for (id, result) in RunbookResult::merge(command.results) {
                self.has_run = true;
                self.runbooks.entry(id).or_default().add(&result);
            }
        }
        self.runbooks.retain(|_, standing| standing.all || !standing.tests.is_empty());
    }
}

impl Standing {
    fn has(&self, test: &str) -> bool {
        self.tests.get(test).map_or(self.all, |passed| !passed)
    }

    fn doubt_all(&mut self) {
        self.all = true;
        self.tests.clear();
    }

    /// After an edit, a step that failed may have another id, or be two steps.
    fn set_digest(&mut self, digest: String) {
        if self.digest != digest && self.tests.values().any(|passed| !passed) {
            self.doubt_all();
        }
        self.digest = digest;
    }

    fn add(&mut self, result: &RunbookResult) {
        if result.problems.is_some() {
            return self.doubt_all();
        }
        self.set_digest(result.digest.clone());
        // The results do not say after which pass a Cleanup failed.
        let ended_well = !result.interrupted && result.cleanup_failures.is_empty();
        let name = |cell: &CellResult| match result.subject {
            Subject::Runbook => cell.cell().to_string(),
            Subject::Cases => cell.test.clone(),
        };
        for cell in result.failed_ancestors.iter().chain(&result.cells) {
            let passed = ended_well && !cell.state.is_bad();
            if passed && !self.all {
                self.tests.remove(&name(cell));
            } else {
                self.tests.insert(name(cell), passed);
            }
        }
    }
}
