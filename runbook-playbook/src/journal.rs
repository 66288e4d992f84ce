//! `evidence/<run>.jsonl`: one event on each line, on disk before the run goes on.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use runbook_core::secrets::MASK;
use runbook_core::{files, lock};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::Error;
use crate::evidence::{
    Approval, Call, Ending, Evidence, Header, Outcome, Phase, State, StepRecord, Verification,
};
use crate::playbook::Access;

const VERSION: u32 = 2;

#[derive(Serialize, Deserialize)]
struct Line<E> {
    version: u32,
    at: String,
    event: E,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Event {
    Started(Header),
    StepStarted {
        phase: Phase,
        step: String,
    },
    /// The tool is called only once this is on disk.
    Call {
        call: usize,
        phase: Phase,
        step: String,
        tool: String,
        access: Access,
        arguments: Box<RawValue>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        command: Vec<String>,
        #[serde(default, skip_serializing_if = "String::is_empty")]
        stdin: String,
    },
    Returned {
        call: usize,
        ending: Ending,
    },
    /// What a call gave. It waits for the end of its step, which may still declare it a secret.
    Output {
        call: usize,
        ending: Ending,
        #[serde(default, skip_serializing_if = "String::is_empty")]
        stderr: String,
    },
    Verified(Verification),
    /// The rollback `by` of the write `step` has succeeded.
    Undone {
        step: String,
        by: String,
    },
    Refused {
        step: String,
        tool: String,
        why: String,
    },
    StepEnded {
        phase: Phase,
        step: String,
        ending: Ending,
    },
    BeforeState {
        state: State,
    },
    Decided {
        approval: Approval,
    },
    AfterState {
        state: State,
    },
    Ended {
        outcome: Outcome,
        why: Option<String>,
    },
}

pub(crate) struct Journal {
    path: PathBuf,
    writer: Mutex<Writer>,
}

struct Writer {
    file: File,
    /// The first error. It may have left half a line, so nothing is written after it.
    broken: Option<String>,
    calls: usize,
}

impl Writer {
    fn append(&mut self, event: Event) -> io::Result<()> {
        if let Some(why) = &self.broken {
            return Err(io::Error::other(why.clone()));
        }
        // A sync is slow, and also covers the lines before it, so only these events wait for one.
        let needs_sync = matches!(
            event,
            Event::Started(_)
                | Event::Call { access: Access::Write, .. }
                | Event::Decided { .. }
                | Event::Ended { .. }
        );
        let mut line = serde_json::to_vec(&Line { version: VERSION, at: now(), event })?;
        line.push(b'\n');
        self.file.write_all(&line)?;
        if needs_sync { self.file.sync_data() } else { Ok(()) }
    }
}

impl Journal {
    /// The file gets its name only when it has its first line, so every journal says what it is of.
    pub(crate) fn create(home: &Path, header: Header) -> io::Result<Self> {
        let folder = home.join("evidence");
        let path = folder.join(format!("{}.jsonl", header.run));
        let unnamed = path.with_extension("tmp");
        let mut options = File::options();
        options.append(true).create_new(true);
        // Only its owner may read it, since it can show where a system is weak.
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file = fs::create_dir_all(&folder)
            .and_then(|()| options.open(&unnamed))
            .map_err(files::at(&folder))?;
        let journal = Self { path, writer: Mutex::new(Writer { file, broken: None, calls: 0 }) };
        journal.write(Event::Started(header))?;
        fs::rename(&unnamed, &journal.path).map_err(files::at(&unnamed))?;
        // So that a power cut does not lose the name.
        #[cfg(unix)]
        for folder in [&folder, home] {
            File::open(folder).and_then(|opened| opened.sync_all()).map_err(files::at(folder))?;
        }
        Ok(journal)
    }

    pub(crate) fn write(&self, event: Event) -> io::Result<()> {
        self.append(&mut lock(&self.writer), event)
    }

    /// Writes the event for the next call, and gives that call's number.
    pub(crate) fn begin_call(&self, event: impl FnOnce(usize) -> Event) -> io::Result<usize> {
        let mut writer = lock(&self.writer);
        let call = writer.calls;
        writer.calls += 1;
        self.append(&mut writer, event(call)).map(|()| call)
    }

    fn append(&self, writer: &mut Writer, event: Event) -> io::Result<()> {
        let result = writer.append(event);
        if let Err(error) = &result {
            writer.broken = Some(error.to_string());
        }
        result.map_err(files::at(&self.path))
    }

    pub(crate) fn evidence(&self) -> Result<Evidence, Error> {
        Evidence::read(&self.path)
    }
}

/// The journals under `home`, oldest first.
pub(crate) fn list(home: &Path) -> io::Result<Vec<PathBuf>> {
    let folder = home.join("evidence");
    let entries = match folder.read_dir() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.map_err(files::at(&folder))?,
    };
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|end| end == "jsonl"));
    paths.sort();
    Ok(paths)
}

impl Evidence {
    /// Reads a journal. A last line that was cut short is left out: what it announced did not start.
    pub fn read(journal: impl AsRef<Path>) -> Result<Self, Error> {
        let path = journal.as_ref();
        let bytes = fs::read(path).map_err(files::at(path))?;
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let mut evidence: Option<Self> = None;
        let lines = bytes.split_inclusive(|&byte| byte == b'\n').zip(1..);
        for (line, number) in lines.filter(|(line, _)| !line.trim_ascii().is_empty()) {
            let refuse = |why: &str| {
                Error::Io(io::Error::other(format!("{}:{number}: {why}", path.display())))
            };
            let Line { at, event, version } =
                match serde_json::from_slice::<Line<&RawValue>>(line) {
                    Ok(line) if line.version > VERSION => {
                        return Err(refuse(
                            "a newer version of runbook-playbook wrote this; upgrade to read it",
                        ));
                    }
                    Err(_) if !line.ends_with(b"\n") && evidence.is_some() => break,
                    parsed => parsed
                        .map_err(|why| refuse(&format!("this is not a journal entry: {why}")))?,
                };
            let mut event = serde_json::from_str(event.get())
                .map_err(|why| refuse(&format!("this entry is damaged: {why}")))?;
            if version == 1 {
                mark_masked(&mut event);
            }
            match (&mut evidence, event) {
                (None, Event::Started(header)) => evidence = Some(Self::new(path, header, at)),
                (Some(evidence), event) => evidence
                    .apply(at, event)
                    .ok_or_else(|| refuse("an entry before this one is missing"))?,
                (None, _) => return Err(refuse("the start of the journal is missing")),
            }
        }
        evidence.ok_or_else(|| Error::Io(files::at(path)(io::Error::other("it is empty"))))
    }

    fn new(journal: &Path, header: Header, started_at: String) -> Self {
        Self {
            journal: journal.to_owned(),
            header,
            started_at,
            ended_at: None,
            outcome: Outcome::Unfinished,
            why: None,
            approval: None,
            before_state: None,
            after_state: None,
            steps: Vec::new(),
            calls: Vec::new(),
            refusals: Vec::new(),
            verifications: Vec::new(),
            undone: Vec::new(),
        }
    }

    /// Adds an event. `None` if it cannot follow those so far.
    fn apply(&mut self, at: String, event: Event) -> Option<()> {
        let is_recorded = |phase| matches!(phase, Phase::Plan | Phase::Execute);
        match event {
            Event::Started(_) => return None,
            Event::StepStarted { phase, step } if is_recorded(phase) => {
                self.steps.push(StepRecord { step_id: step, ending: None })
            }
            Event::StepEnded { phase, step, ending } if is_recorded(phase) => {
                match self
                    .steps
                    .iter_mut()
                    .rfind(|record| record.step_id == step && record.ending.is_none())
                {
                    Some(record) => record.ending = Some(ending),
                    None => self.steps.push(StepRecord { step_id: step, ending: Some(ending) }),
                }
            }
            Event::StepStarted { .. } | Event::StepEnded { .. } => {}
            Event::Call { call, .. } if call != self.calls.len() => return None,
            Event::Call { phase, step, tool, access, arguments, command, stdin, .. } => {
                self.calls.push(Call {
                    at,
                    phase,
                    step,
                    tool,
                    access,
                    arguments,
                    command,
                    stdin,
                    stderr: String::new(),
                    ending: None,
                });
            }
            Event::Returned { call, ending } => self.calls.get_mut(call)?.ending = Some(ending),
            Event::Output { call, ending, stderr } => {
                let call = self.calls.get_mut(call)?;
                (call.ending, call.stderr) = (Some(ending), stderr);
            }
            Event::Verified(verification) => self.verifications.push(verification),
            Event::Undone { step, by } => self.undone.extend([step, by]),
            Event::Refused { step, why, .. } => self.refusals.push(format!("{step}: {why}")),
            Event::BeforeState { state } => self.before_state = Some(state),
            Event::Decided { approval } => self.approval = Some(approval),
            Event::AfterState { state } => self.after_state = Some(state),
            Event::Ended { outcome, why } => {
                (self.outcome, self.why, self.ended_at) = (outcome, why, Some(at))
            }
        }
        Some(())
    }
}

/// Version 1 did not say which outputs had lost a secret, so each with a mask counts as one.
fn mark_masked(event: &mut Event) {
    let endings = match event {
        Event::StepEnded { ending, .. } | Event::Returned { ending, .. } => vec![ending],
        Event::BeforeState { state } | Event::AfterState { state } => {
            state.0.iter_mut().map(|reading| &mut reading.ending).collect()
        }
        _ => Vec::new(),
    };
    for ending in endings {
        ending.masked = ending.output.as_ref().is_some_and(|output| output.get().contains(MASK));
    }
}

pub(crate) fn now() -> String {
    chrono::Utc::now().to_rfc3339_opts(chrono::SecondsFormat::Millis, true)
}
