//! The frontmatter key `last_run`, and how it is written.

use std::collections::HashMap;
use std::fmt::Write;

use chrono::{DateTime, FixedOffset};
use runbook_core::diagnostic::Diagnostic;
use runbook_core::json;

use crate::yaml::scalar;
use crate::{Cell, PassKey, RunResult, State};

/// The state of each cell, and the run that proved it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct LastRun {
    /// The day of the newest run.
    pub date: Option<String>,
    /// The day of the oldest run.
    pub oldest: Option<String>,
    /// The commit of the newest run.
    pub commit: Option<String>,
    /// What the cells add up to.
    pub result: Option<RunResult>,
    /// The report of the newest run.
    pub report: Option<String>,
    /// Whether the runbook has changed since any cell was recorded.
    pub outdated: bool,
    /// The runs that the cells come from, oldest first. Empty in the plugin's one-line shape.
    pub runs: Vec<Run>,
    /// The recorded cells, grouped by step.
    pub cells: Vec<Proof>,
    /// The parts that could not be read, and that writing it again would lose.
    pub(crate) unread: Vec<Diagnostic>,
}

/// A run from which at least one recorded cell comes.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Run {
    /// The day on which it ran.
    pub date: Option<String>,
    /// The commit that it tested.
    pub commit: Option<String>,
    /// The path of its report, from the runbooks folder.
    pub report: Option<String>,
    /// The digest of the text that ran. The plugin's runs have none.
    pub digest: Option<String>,
    /// When it ended, exactly. The plugin's runs do not say.
    pub ended: Option<DateTime<FixedOffset>>,
    /// Whether its Cleanup failed.
    pub cleanup_failed: bool,
}

/// One cell of [`LastRun`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Proof {
    /// Which cell.
    pub cell: Cell,
    /// How it ended.
    pub state: State,
    /// The index in [`LastRun::runs`].
    pub run: usize,
    /// The runbook has changed since.
    pub outdated: bool,
}

impl LastRun {
    /// The recorded cells, for looking up.
    pub fn by_cell(&self) -> HashMap<&Cell, &Proof> {
        self.cells.iter().map(|proof| (&proof.cell, proof)).collect()
    }

    /// Whether Cleanup failed in a run that a cell comes from.
    pub fn cleanup_failed(&self) -> bool {
        self.runs.iter().any(|run| run.cleanup_failed)
    }

    /// The key and its value, with `\n` between the lines and none at the end.
    pub(crate) fn render(&self) -> String {
        let mut fields = Vec::new();
        push_field(&mut fields, "date", self.date.as_deref());
        push_field(&mut fields, "oldest", self.oldest.as_deref());
        push_field(&mut fields, "commit", self.commit.as_deref());
        push_field(&mut fields, "result", self.result.map(RunResult::as_str));
        push_field(&mut fields, "report", self.report.as_deref());
        if self.runs.len() > 1 {
            fields.push("mixed: true".into());
        }
        if self.outdated {
            fields.push("outdated: true".into());
        }
        if self.runs.is_empty() && self.oldest.is_none() {
            return format!("last_run: {{ {} }}", fields.join(", "));
        }
        let mut text = format!("last_run:\n  {}", fields.join("\n  "));
        if !self.runs.is_empty() {
            text.push_str("\n  runs:");
        }
        for (index, run) in self.runs.iter().enumerate() {
            let mut fields = Vec::new();
            push_field(&mut fields, "date", run.date.as_deref());
            push_field(&mut fields, "commit", run.commit.as_deref());
            push_field(&mut fields, "report", run.report.as_deref());
            push_field(&mut fields, "digest", run.digest.as_deref());
            push_field(&mut fields, "ended", run.ended.map(|time| time.to_rfc3339()).as_deref());
            if run.cleanup_failed {
                fields.push("cleanup: failed".into());
            }
            let _ = write!(text, "\n    r{}: {{ {} }}", index + 1, fields.join(", "));
        }
        if !self.cells.is_empty() {
            text.push_str("\n  cells:");
        }
        for step in self.cells.chunk_by(|a, b| a.cell.step == b.cell.step) {
            let value = match step {
                [only] if only.cell.pass == PassKey::default() => only.value(),
                _ => {
                    let entry = |proof: &Proof| {
                        format!("{}: {}", scalar(&proof.cell.pass.to_string()), proof.value())
                    };
                    format!("{{ {} }}", step.iter().map(entry).collect::<Vec<_>>().join(", "))
                }
            };
            let _ = write!(text, "\n    {}: {value}", step[0].cell.step);
        }
        text
    }
}

/// Hashes and times are always quoted, so that YAML reads neither as a number or a date.
fn push_field(fields: &mut Vec<String>, key: &str, value: Option<&str>) {
    if let Some(value) = value {
        let is_quoted = ["commit", "digest", "ended"].contains(&key);
        let value = if is_quoted { json::quote(value) } else { scalar(value) };
        fields.push(format!("{key}: {value}"));
    }
}

impl Proof {
    fn value(&self) -> String {
        format!("{} r{}{}", self.state, self.run + 1, if self.outdated { " outdated" } else { "" })
    }
}
