//! What the current step has sent and seen, for a failure to show. No check reads it.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use runbook_core::json::Json;
use runbook_core::lock;

use super::kept::KeptExchange;
use super::observer::{Exchange, Observer};
use crate::mock::OutboundCall;
use crate::results::{DesignFinding, Observation, Trace, Trajectory};

/// A failure shows the step's first exchange, and its last ones.
const KEPT_EXCHANGES: usize = 3;
/// It shows the first calls that the app made.
const KEPT_CALLS: usize = 10;

/// Gathers the [`Evidence`] of the current step.
#[derive(Default)]
pub(crate) struct Transcript(Mutex<Evidence>);

/// What one step did. Nothing in it is masked yet.
#[derive(Default)]
pub(crate) struct Evidence {
    pub(crate) exchanges: Vec<Arc<KeptExchange>>,
    pub(crate) outbound_calls: Vec<OutboundCall>,
    pub(crate) names: Vec<UsedName>,
    /// Those that `names` has already.
    listed_names: BTreeSet<String>,
    pub(crate) screen: Option<Screen>,
    pub(crate) trace: Option<Trace>,
    pub(crate) observation: Option<Box<Observation>>,
    pub(crate) log: Vec<String>,
    /// What the pass's own app said during a step that failed.
    pub(crate) app_lines: Vec<String>,
    /// What an app said meanwhile that may be about any pass.
    pub(crate) shared_lines: Vec<String>,
    pub(crate) trajectories: Vec<Trajectory>,
}

/// A name that the step read.
pub(crate) struct UsedName {
    pub(crate) name: String,
    pub(crate) value: Json,
    pub(crate) origin: Origin,
}

/// Where a name got its value.
#[derive(Clone, Copy)]
pub(crate) enum Origin {
    BuiltIn,
    /// Outside the runbook, as in "the config".
    Given(&'static str),
    Code,
    Preconditions,
    Step(usize),
    /// A row of a table, or its reply.
    Row,
    /// A try of a repeated write that did not pass.
    FailedTry,
    Cleanup,
}

/// A page as a step left it.
#[cfg_attr(not(feature = "ui"), allow(dead_code))]
pub(crate) struct Screen {
    pub(crate) url: String,
    pub(crate) console: Vec<String>,
    /// From the project's root.
    pub(crate) screenshot: Option<String>,
    pub(crate) design: Option<DesignFinding>,
}

/// The exchanges as they were at some moment, to go back to.
pub(super) struct Bookmark(Vec<Arc<KeptExchange>>);

impl Evidence {
    pub(crate) fn screenshot(&self) -> Option<String> {
        self.screen.as_ref()?.screenshot.clone()
    }
}

impl Transcript {
    pub(crate) fn log(&self, line: String) {
        lock(&self.0).log.push(line);
    }

    #[cfg(feature = "pipeline")]
    pub(crate) fn add_trajectory(&self, trajectory: Trajectory) {
        lock(&self.0).trajectories.push(trajectory);
    }

    #[cfg(feature = "ui")]
    pub(crate) fn set_screen(&self, screen: Screen) {
        lock(&self.0).screen = Some(screen);
    }

    #[cfg(feature = "ui")]
    pub(crate) fn set_trace(&self, trace: Trace) {
        lock(&self.0).trace = Some(trace);
    }

    pub(super) fn set_observation(&self, observation: Observation) {
        lock(&self.0).observation = Some(Box::new(observation));
    }

    pub(crate) fn add_outbound_calls(&self, calls: Vec<OutboundCall>) {
        let kept = &mut lock(&self.0).outbound_calls;
        kept.extend(calls);
        kept.truncate(KEPT_CALLS);
    }

    pub(super) fn note_name(&self, name: &str, value: &Json, origin: Origin) {
        let mut evidence = lock(&self.0);
        if evidence.listed_names.insert(name.to_owned()) {
            evidence.names.push(UsedName { name: name.to_owned(), value: value.clone(), origin });
        }
    }

    pub(crate) fn has_exchanges_or_screen(&self) -> bool {
        let evidence = lock(&self.0);
        !evidence.exchanges.is_empty() || evidence.screen.is_some()
    }

    pub(super) fn bookmark(&self) -> Bookmark {
        Bookmark(lock(&self.0).exchanges.clone())
    }

    /// Forgets the exchanges since `bookmark`, such as those of a login that worked.
    pub(super) fn go_back_to(&self, bookmark: &Bookmark) {
        lock(&self.0).exchanges.clone_from(&bookmark.0);
    }

    /// For the next step or set-up request. The log and the trajectories stay until a cell takes them.
    pub(crate) fn start_anew(&self) {
        let mut evidence = lock(&self.0);
        evidence.exchanges.clear();
        evidence.outbound_calls.clear();
        evidence.names.clear();
        evidence.listed_names.clear();
        evidence.screen = None;
        evidence.observation = None;
    }

    /// Goes back to `earlier`, which was taken. What was logged since is kept.
    pub(crate) fn put_back(&self, mut earlier: Evidence) {
        let mut evidence = lock(&self.0);
        earlier.trace = evidence.trace.take().or(earlier.trace);
        earlier.log.append(&mut evidence.log);
        earlier.trajectories.append(&mut evidence.trajectories);
        *evidence = earlier;
    }

    pub(crate) fn take(&self) -> Evidence {
        std::mem::take(&mut lock(&self.0))
    }
}

impl Observer for Transcript {
    fn exchanged(&self, exchange: &Arc<Exchange>) {
        let kept = Arc::new(KeptExchange::new(exchange));
        let exchanges = &mut lock(&self.0).exchanges;
        if exchanges.len() == KEPT_EXCHANGES {
            exchanges.remove(1);
        }
        exchanges.push(kept);
    }
}
