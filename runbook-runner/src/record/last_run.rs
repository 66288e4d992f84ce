//! Recording: the run report, `last_run` and `status`. Only this changes tracked files.

use std::collections::HashMap;
use std::fmt;
use std::process::Command;

use chrono::{DateTime, FixedOffset, Local};
use runbook_core::files::Transaction;
use runbook_format::record::{self, Extent, Mode, Report, Row};
use runbook_format::{Error, Plan, Project, RunResult, RunbookId, State, Status};
use serde::Serialize;

use crate::results::RunbookResult;

/// A runbook after it was recorded.
#[derive(Serialize)]
pub struct Recorded {
    /// The runbook.
    pub id: RunbookId,
    /// Of its whole `last_run`.
    pub result: RunResult,
    /// Whether this made a draft active.
    pub promoted: bool,
    /// Whether the run lacks cells that it was meant to have.
    #[serde(skip)]
    pub is_incomplete: bool,
    /// From the project's root. `None` if a run without its functions would have undone what one with
    /// them proved.
    pub report: Option<String>,
}

impl fmt::Display for Recorded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { id, result, promoted, report, .. } = self;
        let Some(report) = report else {
            return write!(
                f,
                "did not record {id}: it needs functions that this run lacked, so its `last_run` stays"
            );
        };
        write!(
            f,
            "recorded {id}: {result}{} ({report})",
            if *promoted { ", now active" } else { "" }
        )
    }
}

/// Records all the results, or none. `partial` is for one that does not have every cell.
pub fn record(
    project: &Project,
    results: &mut [RunbookResult],
    partial: Mode,
) -> Result<Vec<Recorded>, Error> {
    let mut recorder = Recorder {
        project,
        partial,
        branch: git(project, &["branch", "--show-current"]),
        commits: HashMap::new(),
        transaction: Transaction::default(),
    };
    let _lock = project.lock()?;
    let mut recorded = Vec::new();
    for result in results {
        recorded.push(recorder.add(result)?);
    }
    recorder.transaction.commit()?;
    Ok(recorded)
}

struct Recorder<'a> {
    project: &'a Project,
    partial: Mode,
    branch: Option<String>,
    /// By Unix time, since to ask git is slow.
    commits: HashMap<i64, Option<String>>,
    transaction: Transaction,
}

impl Recorder<'_> {
    fn add(&mut self, result: &mut RunbookResult) -> Result<Recorded, Error> {
        let (project, id) = (self.project, result.id.clone());
        let refuse = |why: &str| Error::new(format!("nothing was recorded: {id} {why}"));
        // The file as it is now, since another process may have recorded into it.
        let file = project.file(&id)?;
        let runbook = project.read(&file).valid();
        let runbook = runbook.map_err(|problems| refuse(&format!("is invalid\n\n{problems}")))?;
        if runbook.digest() != result.digest {
            return Err(refuse("has changed since it ran; run it again"));
        }
        if result.interrupted {
            return Err(refuse("was interrupted; run it again"));
        }
        let plan = Plan::new(project, &runbook);
        // Of two results for one cell, the later counts.
        result.cells.splice(..0, std::mem::take(&mut result.failed_ancestors));
        let (extent, mode) = match (result.complete(&runbook, &plan), self.partial) {
            (true, _) => (Extent::Full, Mode::Replace),
            (false, Mode::Merge) => (Extent::Partial, Mode::Merge),
            (false, Mode::Replace) => (Extent::Incomplete, Mode::Replace),
        };
        let is_incomplete = extent == Extent::Incomplete;
        let mut proofs = runbook.front.last_run.iter().flat_map(|last| &last.cells);
        if result.lacks_code && proofs.any(|proof| proof.state == State::Passed) {
            let result = result.result();
            return Ok(Recorded { id, result, promoted: false, is_incomplete, report: None });
        }
        let time = DateTime::parse_from_rfc3339(&result.time).unwrap_or(Local::now().into());
        let mut report = self.report(result, time, extent);
        let report_text = report.name_and_render(project, &runbook, &plan, time.naive_local())?;
        let text = record::apply(project, &runbook, &plan, &report, mode)?;
        let after = project.check(&file, text.as_str()).valid()?.front;
        let path = Report::path(project, &report.name);
        // The report comes first, so that no crash leaves a `last_run` that cites a missing one.
        self.transaction.write(project.root.join(&path), report_text);
        self.transaction.write(project.root.join(&file.path), text);
        Ok(Recorded {
            id,
            result: after.last_run.and_then(|last| last.result).unwrap_or(RunResult::Incomplete),
            promoted: runbook.front.status == Status::Draft && after.status == Status::Active,
            is_incomplete,
            report: Some(path),
        })
    }

    /// It has no name yet.
    fn report(
        &mut self,
        result: &RunbookResult,
        time: DateTime<FixedOffset>,
        extent: Extent,
    ) -> Report {
        let rows = result.cells.iter().map(|cell| Row {
            cell: cell.cell(),
            state: cell.state,
            seen: cell.seen.clone(),
            detail: cell.detail.clone(),
            evidence: Vec::from_iter(cell.screenshot.clone()),
        });
        let commit = self.commits.entry(time.timestamp());
        let notes = result.cleanup_failures.iter().filter_map(|failure| failure.lines().next());
        Report {
            name: String::new(),
            date: time.format("%Y-%m-%d %H:%M").to_string(),
            commit: commit.or_insert_with_key(|&time| commit_at(self.project, time)).clone(),
            branch: self.branch.clone(),
            extent,
            digest: Some(result.digest.clone()),
            ended: Some(time),
            rows: rows.collect(),
            cleanup_failed: !result.cleanup_failures.is_empty(),
            assumed: result.assumed.clone(),
            notes: notes.map(String::from).collect(),
        }
    }
}

/// What was checked out at a Unix time, so that a run recorded later cites the commit that it
/// tested. A clone made since then has only its own `HEAD`.
fn commit_at(project: &Project, time: i64) -> Option<String> {
    git(project, &["rev-parse", "--short", &format!("HEAD@{{{time}}}")])
        .or_else(|| git(project, &["rev-parse", "--short", "HEAD"]))
}

/// `None` outside a repository, and before its first commit.
fn git(project: &Project, arguments: &[&str]) -> Option<String> {
    let output = Command::new("git").args(arguments).current_dir(&project.root).output().ok()?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
        .filter(|text| output.status.success() && !text.is_empty())
}
