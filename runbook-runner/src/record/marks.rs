//! The lines with which each process of a run marks its start and its end.

use runbook_format::RunbookId;
use serde::{Deserialize, Serialize};

/// Written before a process sends anything. With no [`End`], the process is still running, or was
/// killed, cut short or refused.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Start {
    pub(super) version: u32,
    /// A name that no other process has.
    pub(super) started: String,
    pub(super) time: String,
    pub(super) invocation: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) iteration: Option<String>,
    /// The runbooks and pipelines that it is to run. `None` if it was refused before that was known.
    pub(super) ids: Option<Vec<RunbookId>>,
    /// A hash of the tests that it is to run. `None` if it was refused.
    pub(super) tests: Option<String>,
}

/// Written after all the results of a process.
#[derive(Serialize)]
pub(super) struct End<'a> {
    pub(super) version: u32,
    /// Its [`Start::started`].
    pub(super) ended: &'a str,
}

/// Written once for each test binary under nextest, where a process knows only its own test. It shows
/// which runbooks a lost partition has taken with it.
#[derive(Serialize, Deserialize)]
pub(super) struct Suite {
    pub(super) version: u32,
    pub(super) binary: Vec<RunbookId>,
}

impl Start {
    /// Whether the process may have had results for `id`.
    pub(super) fn concerns(&self, id: &RunbookId) -> bool {
        self.ids.as_ref().is_none_or(|ids| ids.contains(id))
    }

    /// Whether this process is a new try at the work of an `earlier` one that did not end.
    pub(super) fn retries(&self, earlier: &Self) -> bool {
        match earlier.tests {
            Some(_) => self.tests == earlier.tests && self.iteration == earlier.iteration,
            None => {
                self.invocation != earlier.invocation
                    && self.ids.iter().flatten().any(|id| earlier.concerns(id))
            }
        }
    }

    /// Why the run is not whole while this has no end.
    pub(super) fn describe(&self) -> String {
        let what = match self.ids.as_deref() {
            Some([id]) => format!("a run of {id}"),
            _ => "a run".to_owned(),
        };
        match self.tests {
            Some(_) => format!("{what} did not end: it was killed or cut short, or is still going"),
            None => format!("{what} was refused"),
        }
    }
}
