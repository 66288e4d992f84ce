//! One runbook file as a model, with the place of everything in it.

mod body;
mod frontmatter;
mod markdown;
mod review;
mod section;
mod step;
mod validate;

use std::hash::Hasher;
use std::io;

use chrono::NaiveDate;
pub use frontmatter::Frontmatter;
pub use markdown::{Block, Part};
pub use review::{Reason, Review};
use runbook_core::diagnostic::{Diagnostic, Source, Span};
use runbook_core::graph::Graph;
pub use section::Bullet;
pub use step::{RoleLine, Step};

use crate::config::PermissionKey;
use crate::{Error, Project, RunResult, RunbookFile, RunbookId, Status, StepId, yaml};

/// The most steps that one runbook may have.
pub const MAX_STEPS: usize = 1000;

/// A runbook. Only one that came from [`Checked::valid`] is sure to make sense.
#[derive(Debug, Clone)]
pub struct Runbook {
    pub id: RunbookId,
    pub source: Source,
    pub front: Frontmatter,
    pub preconditions: Vec<Bullet>,
    pub steps: Vec<Step>,
    pub cleanup: Vec<Bullet>,
    /// The steps by their place in the file, with their parents.
    pub tree: Graph,
    /// Text that reads like part of a step, but stands in none.
    pub strays: Vec<Span>,
}

/// A runbook as far as it could be read, and what is wrong with it.
#[derive(Debug, Clone)]
pub struct Checked {
    pub runbook: Runbook,
    /// What makes it invalid.
    pub problems: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
}

#[derive(Default)]
pub(crate) struct Findings {
    problems: Vec<Diagnostic>,
    warnings: Vec<Diagnostic>,
}

impl Findings {
    /// Past this, a file is no runbook at all, and to word each problem would only take time.
    const MOST: usize = 200;

    pub(crate) fn is_full(&self) -> bool {
        self.problems.len() >= Self::MOST
    }

    pub(crate) fn problem(
        &mut self,
        span: Span,
        message: impl Into<String>,
        help: impl Into<String>,
    ) {
        if !self.is_full() {
            self.problems.push(Diagnostic::new(span, message).help(help));
        }
    }

    pub(crate) fn warn(&mut self, span: Span, message: impl Into<String>, help: impl Into<String>) {
        if self.warnings.len() < Self::MOST {
            self.warnings.push(Diagnostic::new(span, message).help(help));
        }
    }

    /// For a spelling that we read as it was meant.
    pub(crate) fn respell(&mut self, span: Span, clean: &str) {
        self.warn(
            span,
            "the runbooks plugin will not read this spelling",
            format!("write `{clean}`"),
        );
    }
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

    pub(crate) fn unreadable(file: &RunbookFile, error: &io::Error) -> Self {
        let problems = vec![Diagnostic::new(Span::default(), error.to_string())];
        Self { runbook: Runbook::empty(file, String::new()), problems, warnings: Vec::new() }
    }
}

impl Runbook {
    fn empty(file: &RunbookFile, text: String) -> Self {
        Self {
            id: file.id.clone(),
            source: Source::new(&file.path, text),
            front: Frontmatter::default(),
            preconditions: Vec::new(),
            steps: Vec::new(),
            cleanup: Vec::new(),
            tree: Graph::default(),
            strays: Vec::new(),
        }
    }

    pub(crate) fn parse(project: &Project, file: &RunbookFile, text: String) -> Checked {
        let mut runbook = Self::empty(file, text);
        let mut found = Findings::default();
        match yaml::frontmatter(&runbook.source) {
            Ok(document) => {
                runbook.front = Frontmatter::read(project, &runbook, &document, &mut found);
                body::read(project, &mut runbook, &mut found);
                runbook.tree = validate::check(project, &runbook, &mut found);
                validate::unreached_role_lines(project, &runbook, &mut found);
            }
            Err(problem) => found.problems.push(problem),
        }
        let Findings { mut problems, mut warnings } = found;
        problems.sort_by_key(|problem| problem.span.start);
        warnings.sort_by_key(|warning| warning.span.start);
        Checked { runbook, problems, warnings }
    }

    /// Whether the frontmatter could be read, and with it the rest.
    #[cfg(feature = "command")]
    pub(crate) fn was_read(&self) -> bool {
        self.front.places.close != Span::default()
    }

    /// The place in the file of the step `id`.
    pub fn step_index(&self, id: &StepId) -> Option<usize> {
        self.steps.iter().position(|step| step.id.value == *id)
    }

    pub fn permission_key(&self) -> PermissionKey {
        PermissionKey::new(self.id.capability(), self.front.feature.as_deref())
    }

    /// Whether a glob, or a run of everything, takes the runbook.
    pub fn runs_unasked(&self) -> bool {
        matches!(self.front.status, Status::Draft | Status::Active)
    }

    /// Why there is nothing to run, if that is so.
    pub fn nothing_to_run(&self) -> Option<Diagnostic> {
        let span = self.front.places.status.unwrap_or(self.front.places.open);
        let problem = |message: &str, help| Some(Diagnostic::new(span, message).help(help));
        match self.front.status {
            Status::Placeholder => {
                problem("a placeholder is never run", "write its steps, and set `status: draft`")
            }
            _ if self.steps.is_empty() => problem(
                "the runbook has no steps",
                "add `### S01. <what it proves>` under `## Steps`",
            ),
            _ => None,
        }
    }

    /// Whether the runbook is due for another run.
    pub fn is_stale(&self, project: &Project, today: NaiveDate) -> bool {
        let fresh = self.front.last_run.as_ref().is_some_and(|last| {
            let date = last.oldest.as_ref().or(last.date.as_ref());
            let date = date.and_then(|date| NaiveDate::parse_and_remainder(date, "%F").ok());
            let young =
                |date: NaiveDate| (today - date).num_days() <= project.config.stale_days.into();
            last.result != Some(RunResult::Incomplete) && date.is_some_and(|date| young(date.0))
        });
        self.runs_unasked() && !fresh
    }

    /// A hash of what a run proves: the text, less its line ends and what recording writes or moves.
    pub fn digest(&self) -> String {
        let places = &self.front.places;
        let mut hasher = fnv::FnvHasher::default();
        for line in self.source.content().lines() {
            let at = self.source.span(line);
            let recorded = [places.status_entry, places.last_run_entry].into_iter().flatten();
            let is_comment = at.start < places.close.start && line.trim_start().starts_with('#');
            if !is_comment
                && !recorded.into_iter().any(|entry| at.start < entry.end && entry.start < at.end)
            {
                hasher.write(line.as_bytes());
                hasher.write_u8(b'\n');
            }
        }
        format!("{:016x}", hasher.finish())
    }
}
