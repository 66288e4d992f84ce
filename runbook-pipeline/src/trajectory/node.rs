//! A call while the run goes on. Tasks on several threads may add to it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use runbook_core::json::Json;
use runbook_core::lock;
use runbook_core::secrets::Secrets;
use runbook_core::stored::Digest;
use serde::{Deserialize, Serialize};

use super::secret_mark::SecretMark;
use crate::identity::UnitInfo;
use crate::{Call, Check, Kind, Part, Status, Telemetry};

const SHOWN_BYTES: usize = 2000;

pub(crate) struct CallNode {
    pub(crate) name: String,
    pub(crate) part: Part,
    /// The names from the root down to here.
    pub(crate) path: String,
    pub(crate) depth: usize,
    pub(crate) is_in_turn: bool,
    started: Instant,
    state: Mutex<CallState>,
}

/// Which recording a call has made or replayed.
#[derive(Clone, Copy)]
pub(crate) struct RecordingRef {
    pub(crate) key: Digest,
    /// The digest of what the recording held then.
    pub(crate) outcome: Digest,
}

/// One of the equal turns of a run.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Sample {
    /// The key of the first.
    pub(crate) of: Digest,
    pub(crate) number: usize,
}

impl Sample {
    pub(crate) fn key(self) -> Digest {
        if self.number == 0 {
            self.of
        } else {
            Digest::of([format!("{} {}", self.of, self.number)])
        }
    }
}

pub(crate) struct CallState {
    pub(crate) status: Status,
    pub(crate) children: Vec<Arc<CallNode>>,
    /// `None` for a pipeline's own closure.
    pub(crate) unit_info: Option<Arc<UnitInfo>>,
    pub(crate) input: Option<Json>,
    pub(crate) output: Option<Json>,
    pub(crate) checks: Vec<Check>,
    pub(crate) telemetry: Telemetry,
    /// The labels that its turns have used.
    pub(crate) labels: HashSet<String>,
    pub(crate) recording: Option<RecordingRef>,
    /// The file that it has read or written, within the folder of the recordings.
    pub(crate) file: Option<String>,
    pub(crate) sample: Option<Sample>,
    pub(crate) declared: BTreeSet<SecretMark>,
    pub(crate) is_volatile: bool,
    /// Why a secret keeps its output from being replayed.
    pub(crate) why_never_replayed: Option<String>,
    cache_hit: bool,
    elapsed: Option<Duration>,
    error: Option<String>,
}

impl CallNode {
    pub(crate) fn root(name: &str, part: Part) -> Arc<Self> {
        Self::new(name, part, name.to_owned(), None)
    }

    /// A node with the same path as `other`, which is not part of the tree.
    pub(crate) fn detached(other: &Self) -> Arc<Self> {
        Self::new(&other.name, other.part, other.path.clone(), None)
    }

    fn new(name: &str, part: Part, path: String, parent: Option<&Self>) -> Arc<Self> {
        let depth = parent.map_or(0, |parent| parent.depth + 1);
        let is_in_turn =
            parent.is_some_and(|parent| parent.is_in_turn || parent.part == Part::Turn);
        let state = Mutex::new(CallState {
            status: Status::Unfinished,
            children: Vec::new(),
            unit_info: None,
            input: None,
            output: None,
            checks: Vec::new(),
            telemetry: Telemetry::default(),
            labels: HashSet::new(),
            recording: None,
            file: None,
            sample: None,
            declared: BTreeSet::new(),
            is_volatile: false,
            why_never_replayed: None,
            cache_hit: false,
            elapsed: None,
            error: None,
        });
        Arc::new(Self {
            name: name.to_owned(),
            part,
            path,
            depth,
            is_in_turn,
            started: Instant::now(),
            state,
        })
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, CallState> {
        lock(&self.state)
    }

    pub(crate) fn add_child(&self, name: &str, part: Part) -> Arc<Self> {
        let child = Self::new(name, part, format!("{} > {name}", self.path), Some(self));
        self.state().children.push(child.clone());
        child
    }

    pub(crate) fn mark_replayed(&self, telemetry: &Telemetry, recording: Option<RecordingRef>) {
        let mut state = self.state();
        state.cache_hit = true;
        state.telemetry = telemetry.clone();
        state.recording = recording;
    }

    pub(crate) fn end(&self, status: Status, error: Option<String>) {
        let mut state = self.state();
        state.status = status;
        state.error = error;
        state.elapsed = Some(self.started.elapsed());
    }

    /// Visits this call, and all below it.
    pub(crate) fn for_each(&self, visit: &mut dyn FnMut(&CallState)) {
        visit(&self.state());
        for child in self.children() {
            child.for_each(visit);
        }
    }

    /// Whether every call below has passed.
    pub(crate) fn all_calls_passed(&self) -> bool {
        self.children().iter().all(|child| {
            let status = child.state().status;
            status == Status::Passed && child.all_calls_passed()
        })
    }

    /// Whether a call below it must always run. Those inside a turn do not count: the turn replays them.
    pub(crate) fn has_volatile_call(&self) -> bool {
        self.children().iter().any(|child| {
            let is_volatile = child.state().is_volatile;
            is_volatile || child.part != Part::Turn && child.has_volatile_call()
        })
    }

    /// Whether a turn or a model's unit stands below it.
    pub(crate) fn has_turn_or_llm_call(&self) -> bool {
        self.children().iter().any(|child| {
            matches!(child.part, Part::Turn | Part::Unit(Kind::Llm)) || child.has_turn_or_llm_call()
        })
    }

    pub(crate) fn children(&self) -> Vec<Arc<Self>> {
        self.state().children.clone()
    }

    pub(crate) fn telemetry(&self, secrets: &Secrets) -> Telemetry {
        let state = self.state();
        let mut telemetry = state.telemetry.clone();
        telemetry.latency.get_or_insert(state.elapsed.unwrap_or_else(|| self.started.elapsed()));
        for text in telemetry.model.iter_mut().chain(&mut telemetry.model_hash) {
            *text = secrets.mask(text);
        }
        telemetry
    }

    /// Made when the run ends and all of its secrets are known.
    pub(crate) fn to_call(&self, secrets: &Secrets) -> Call {
        let mut calls: Vec<Call> =
            self.children().iter().map(|child| child.to_call(secrets)).collect();
        let mut by_name: HashMap<String, Vec<&mut Call>> = HashMap::new();
        for call in &mut calls {
            by_name.entry(call.name.clone()).or_default().push(call);
        }
        for repeated in by_name.into_values().filter(|calls| calls.len() > 1) {
            for (number, call) in repeated.into_iter().enumerate() {
                call.number = Some(number);
            }
        }
        let (telemetry, state) = (self.telemetry(secrets), self.state());
        let show = |json: &Json| secrets.excerpt(&json.node().compact(), SHOWN_BYTES);
        let output = state.output.as_ref().map(|json| json.node().compact());
        let long_output = output.filter(|text| text.len() > SHOWN_BYTES);
        let why_never_replayed = state.why_never_replayed.as_deref();
        Call {
            name: secrets.mask(&self.name),
            number: None,
            part: self.part,
            status: state.status,
            cache_hit: state.cache_hit,
            telemetry,
            checks: state.checks.iter().map(|check| check.masked(secrets)).collect(),
            input: state.input.as_ref().map(show),
            output: state.output.as_ref().map(show),
            output_digest: long_output.map(|text| Digest::of([secrets.mask(&text)]).to_string()),
            recording: state.file.clone(),
            remark: state.error.as_deref().or(why_never_replayed).map(|text| secrets.mask(text)),
            calls,
        }
    }
}
