//! What a front end decides about a run. This is the one place that reads `RUNBOOKS_*`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use runbook_core::json::Json;
use runbook_format::syntax::Step;
use runbook_format::{Error, PassKey, RunbookId};

/// Only we set it. See [`Settings::keeper_for`].
pub(crate) const KEEPER_VARIABLE: &str = "RUNBOOKS_KEEPER_FOR";

/// Gives the words of the command that runs one cell again.
pub type Rerun = Arc<dyn Fn(&RunbookId, &Step, &PassKey) -> Vec<String> + Send + Sync>;

/// What the environment and the command line say. It wins over the code and the config.
#[derive(Clone, Default)]
pub struct Settings {
    /// `RUNBOOKS_BASE_URL`: where the app runs already.
    pub base_url: Option<String>,
    /// `RUNBOOKS_UI_URL`: where its pages are.
    pub ui_url: Option<String>,
    /// `RUNBOOKS_BROWSER`: the browser's program.
    pub browser: Option<String>,
    /// `RUNBOOKS_EVIDENCE`: whether cells that pass keep their exchanges and screenshots too.
    pub evidence: bool,
    /// `RUNBOOKS_RECORD`: whether the run is recorded into the runbooks.
    pub record: bool,
    /// `RUNBOOKS_MUTATE`: whether each reply is changed offline, to see what its checks notice.
    pub mutate: bool,
    /// `RUNBOOKS_PROBE`: whether probes run in place of the cells.
    pub probe: bool,
    /// `RUNBOOKS_ONLY`: which part of the selection runs. It may be none of it.
    pub only: Option<Only>,
    /// `RUNBOOKS_ALLOW_HOST`: the hosts beside loopback that probes may go to.
    pub allowed_hosts: Vec<String>,
    /// `RUNBOOKS_JUNIT`: one JUnit file for all that ran. Cargo runs a test in its package's
    /// folder, which is not where the user typed the path, so a relative one starts at the
    /// project's root.
    pub junit_file: Option<PathBuf>,
    /// `RUNBOOKS_RUN_ID`: processes that share it merge their results.
    pub run_id: Option<String>,
    /// `RUNBOOKS_NO_TIMEOUTS`: whether requests, functions and pages may take any time.
    pub no_timeouts: bool,
    /// Present if this process is to keep the run's set-up: the id of nextest's process.
    pub keeper_for: Option<u32>,
    /// Present if nextest started this process.
    pub nextest: Option<Nextest>,
    /// How many passes run at once.
    pub jobs: Option<NonZeroUsize>,
    /// The time for one request.
    pub timeout: Option<Duration>,
    /// Values for `<names>`.
    pub values: Vec<(String, Json)>,
    /// The folder of the package under test.
    pub package: Option<PathBuf>,
    /// With none, a failure does not say how to run it again.
    pub rerun: Option<Rerun>,
}

/// The part of a selection that a front end runs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Only {
    /// What did not pass when it last ran. See [`NotPassed`](crate::record::NotPassed).
    Failed,
    /// The runbooks that the changes since this git revision affect. Only `runbook run` has it.
    AffectedSince(String),
}

/// Nextest starts a process for each test.
#[derive(Clone)]
pub struct Nextest {
    /// The same for all processes of one run.
    pub run_id: String,
    /// Which round of `--stress-count` this process belongs to.
    pub stress_iteration: Option<String>,
}

impl Settings {
    /// Reads the environment. Fails on a switch that is neither on nor off.
    pub fn from_env() -> Result<Self, Error> {
        Ok(Self {
            evidence: switch("RUNBOOKS_EVIDENCE")?,
            record: switch("RUNBOOKS_RECORD")?,
            mutate: switch("RUNBOOKS_MUTATE")?,
            probe: switch("RUNBOOKS_PROBE")?,
            no_timeouts: switch("RUNBOOKS_NO_TIMEOUTS")?,
            only: only()?,
            ..Self::from_env_without_switches()
        })
    }

    /// The part of the environment that cannot be wrong. It says where a refused run is marked.
    pub fn from_env_without_switches() -> Self {
        let nextest = variable("NEXTEST_RUN_ID").map(|run_id| Nextest {
            run_id,
            stress_iteration: variable("NEXTEST_STRESS_CURRENT").filter(|round| round != "none"),
        });
        let hosts = variable("RUNBOOKS_ALLOW_HOST").unwrap_or_default();
        Self {
            allowed_hosts: hosts.split(',').map(|host| host.trim().to_owned()).collect(),
            base_url: variable("RUNBOOKS_BASE_URL"),
            ui_url: variable("RUNBOOKS_UI_URL"),
            browser: variable("RUNBOOKS_BROWSER"),
            junit_file: variable("RUNBOOKS_JUNIT").map(PathBuf::from),
            run_id: variable("RUNBOOKS_RUN_ID"),
            keeper_for: variable(KEEPER_VARIABLE).and_then(|process| process.parse().ok()),
            nextest,
            ..Self::default()
        }
    }

    pub(crate) fn stress_iteration(&self) -> Option<&str> {
        self.nextest.as_ref()?.stress_iteration.as_deref()
    }
}

/// An environment variable. An empty one counts as unset.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

fn only() -> Result<Option<Only>, Error> {
    match variable("RUNBOOKS_ONLY").map(|value| value.trim().to_lowercase()).as_deref() {
        None => Ok(None),
        Some("failed") => Ok(Some(Only::Failed)),
        Some(other) => {
            Err(Error::new(format!("RUNBOOKS_ONLY must be `failed` or empty, not \"{other}\"")))
        }
    }
}

fn switch(name: &str) -> Result<bool, Error> {
    match variable(name).map(|value| value.trim().to_lowercase()).as_deref() {
        None | Some("0" | "false" | "no") => Ok(false),
        Some("1" | "true" | "yes") => Ok(true),
        Some(other) => Err(Error::new(format!("{name} must be 1 or 0, not \"{other}\""))),
    }
}
