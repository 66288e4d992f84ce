//! A whole runbook.

use std::hash::Hasher;
use std::path::PathBuf;

use chrono::NaiveDate;
use runbook_core::diagnostic::{Diagnostic, Source, Span};
use runbook_core::graph::Graph;

use super::{Bullet, Frontmatter, Reach, Step};
use crate::config::PermissionKey;
use crate::{Error, Project, Role, RunResult, RunbookFile, RunbookId, Status, StepId, Text};

/// The most steps that one runbook may have.
pub const MAX_STEPS: usize = 1000;

/// A runbook. Only one that came from [`Checked::valid`] is sure to make sense.
#[derive(Debug, Clone)]
pub struct Runbook {
    /// The id that its path gives.
    pub id: RunbookId,
    /// The file's path and text, and the files that it includes.
    pub source: Source,
    /// The keys at the top.
    pub front: Frontmatter,
    /// The bullets under `## Preconditions`.
    pub preconditions: Vec<Bullet>,
    /// The steps, in file order.
    pub steps: Vec<Step>,
    /// The bullets under `## Cleanup`.
    pub cleanup: Vec<Bullet>,
    /// The parents of each step, by index in `steps`.
    pub tree: Graph,
    /// Text that reads like part of a step, but stands in none.
    pub strays: Vec<Span>,
    /// The paragraphs outside the steps, Preconditions, Cleanup, Goal, Not covered and Notes.
    pub other_prose: Vec<Text>,
    /// Which of the text some cell runs.
    pub reach: Reach,
    /// The keys of `harness.upstreams`, which its sentences may name.
    pub upstreams: Vec<String>,
    /// The keys of `harness.services`, which its targets may start with.
    pub services: Vec<String>,
    /// The folder that the files which it names must stay in.
    pub project_root: PathBuf,
    /// The roles and accounts of the whole project.
    pub project_accounts: Vec<Role>,
}

/// A runbook as far as it could be read, and what is wrong with it.
#[derive(Debug, Clone)]
pub struct Checked {
    /// What could be read.
    pub runbook: Runbook,
    /// What makes it invalid.
    pub problems: Vec<Diagnostic>,
    /// What is likely a mistake, but leaves it valid.
    pub warnings: Vec<Diagnostic>,
}

impl Checked {
    /// The runbook, unless it has problems.
    pub fn valid(self) -> Result<Runbook, Error> {
        if self.problems.is_empty() {
            Ok(self.runbook)
        } else {
            Err(Error::in_file(&self.runbook.source, &self.problems))
        }
    }
}

impl Runbook {
    /// The link or file of a step's design: the one for this viewport, else the general one.
    pub fn design(&self, step: usize, viewport: Option<&str>) -> Option<&str> {
        let name = &self.steps[step].design.as_ref()?.value;
        let find = |wanted: &str| {
            let (_, reference) = self.front.design.iter().find(|(key, _)| key == wanted)?;
            Some(reference.as_str())
        };
        viewport.and_then(|viewport| find(&format!("{name}.{viewport}"))).or_else(|| find(name))
    }

    /// A runbook of which nothing has been read yet.
    pub(crate) fn empty(file: &RunbookFile, text: String) -> Self {
        Self {
            id: file.id.clone(),
            source: Source::new(&file.path, text),
            front: Frontmatter::default(),
            preconditions: Vec::new(),
            steps: Vec::new(),
            cleanup: Vec::new(),
            tree: Graph::default(),
            strays: Vec::new(),
            other_prose: Vec::new(),
            reach: Reach::default(),
            upstreams: Vec::new(),
            services: Vec::new(),
            project_root: PathBuf::new(),
            project_accounts: Vec::new(),
        }
    }

    /// Whether the frontmatter could be read, and with it the rest.
    #[cfg(feature = "command")]
    pub(crate) fn was_read(&self) -> bool {
        self.front.spans.close != Span::default()
    }

    /// The index of the step `id`.
    pub fn step_index(&self, id: &StepId) -> Option<usize> {
        self.steps.iter().position(|step| step.id.value == *id)
    }

    /// Its key in `roles.json`.
    pub fn permission_key(&self) -> PermissionKey {
        PermissionKey::new(self.id.capability(), self.front.feature.as_deref())
    }

    /// Whether the runbook runs without being named: under a glob, or in a run of everything.
    pub fn runs_unasked(&self) -> bool {
        matches!(self.front.status, Status::Draft | Status::Active)
    }

    /// Why there is nothing to run, if that is so.
    pub fn nothing_to_run(&self) -> Option<Diagnostic> {
        let span = self.front.spans.status.unwrap_or(self.front.spans.open);
        if self.front.status == Status::Placeholder {
            let help = "write its steps, and set `status: draft`";
            Some(
                Diagnostic::new(span, "a runbook with `status: placeholder` is never run")
                    .help(help),
            )
        } else if self.steps.is_empty() {
            let help = "add `### S01. <what it proves>` under `## Steps`";
            Some(Diagnostic::new(span, "the runbook has no steps").help(help))
        } else {
            None
        }
    }

    /// Whether the runbook is due for another run.
    pub fn is_stale(&self, project: &Project, today: NaiveDate) -> bool {
        if !self.runs_unasked() {
            return false;
        }
        let Some(last_run) = &self.front.last_run else { return true };
        let date = last_run.oldest.as_deref().or(last_run.date.as_deref()).unwrap_or_default();
        let Ok((date, _)) = NaiveDate::parse_and_remainder(date, "%F") else { return true };
        last_run.result == Some(RunResult::Incomplete)
            || (today - date).num_days() > project.config.stale_days.into()
    }

    /// A hash of the text that a run proves. It ignores line ends, `status`, `last_run` and the
    /// frontmatter's comment lines, so recording a run does not change it. Included files count.
    pub fn digest(&self) -> String {
        let spans = &self.front.spans;
        let mut hasher = fnv::FnvHasher::default();
        for line in self.source.content().lines() {
            let at = self.source.span(line);
            let is_in = |entry: Span| at.start < entry.end && entry.start < at.end;
            let is_recorded =
                spans.status_entry.is_some_and(is_in) || spans.last_run_entry.is_some_and(is_in);
            let is_comment = at.start < spans.close.start && line.trim_start().starts_with('#');
            if !is_recorded && !is_comment {
                hasher.write(line.as_bytes());
                hasher.write_u8(b'\n');
            }
        }
        for line in self.source.included().iter().flat_map(|file| file.content().lines()) {
            hasher.write(line.as_bytes());
            hasher.write_u8(b'\n');
        }
        format!("{:016x}", hasher.finish())
    }
}
