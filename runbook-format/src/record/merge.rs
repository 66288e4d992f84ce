//! Works a run report into `last_run`, and promotes a draft.

use std::collections::{BTreeMap, HashMap};

use runbook_core::files::MAX_TEXT_BYTES;

use super::entry::{put_entry, whole_last_run};
use super::report::refuse_larger;
use super::{Extent, LastRun, Proof, Report, Run};
use crate::text::splice;
use crate::{Cell, Error, Plan, Project, RunResult, Runbook, RunbookId, State, Status};

/// What becomes of the cells that a report does not hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// They are pending.
    Replace,
    /// They keep their state.
    Merge,
}

/// The runbook's text with the report recorded. Only `last_run` and `status` change.
pub fn apply(
    project: &Project,
    runbook: &Runbook,
    plan: &Plan,
    report: &Report,
    mode: Mode,
) -> Result<String, Error> {
    let mut old = whole_last_run(runbook)?.cloned().unwrap_or_default();
    fill_from_reports(project, &runbook.id, &mut old);
    if report.extent == Extent::Partial && mode == Mode::Replace {
        let name = &report.name;
        return Err(Error::new(format!(
            "{name} is a partial run, so it can only be merged (--merge)"
        )));
    }
    let digest = runbook.digest();
    let this_run = report.run();
    if is_of_another_text(&this_run, &digest) {
        return Err(Error::new(format!(
            "{} has changed since the run {}; run it again",
            runbook.id, report.name
        )));
    }
    let cells = in_written_order(runbook, plan);
    let rows: HashMap<&Cell, State> =
        report.rows.iter().map(|row| (&row.cell, row.state)).collect();
    // Our own report is empty if its shards held no cell of the runbook. All are then pending.
    let is_empty_run = rows.is_empty() && report.digest.is_some() && mode == Mode::Replace;
    if !is_empty_run && !cells.iter().any(|cell| rows.contains_key(cell)) {
        return Err(Error::new(format!("no row of {} is a cell of {}", report.name, runbook.id)));
    }

    // An older report must not erase a newer failure, or a newer `outdated` mark.
    for proof in &old.cells {
        let old_end = old.runs[proof.run].ended;
        let (Some(old_end), Some(new_end)) = (old_end, report.ended) else { continue };
        let is_newer =
            proof.state.is_bad() && old_end > new_end || proof.outdated && old_end >= new_end;
        let would_erase = match rows.get(&proof.cell) {
            Some(state) => !state.is_bad(),
            None => mode == Mode::Replace,
        };
        if is_newer && would_erase {
            let state = if proof.outdated { "outdated" } else { proof.state.as_str() };
            return Err(Error::new(format!(
                "{}::{} has become {state} since this run; run it again",
                runbook.id, proof.cell
            )));
        }
    }

    let old_proofs = old.by_cell();
    let mut proofs: Vec<(Proof, &Run)> = Vec::new();
    for cell in &cells {
        let (old_proof, new_state) = (old_proofs.get(cell).copied(), rows.get(cell).copied());
        let ran_before = old_proof.is_some_and(|proof| proof.state != State::NoAccount);
        let keeps_old = match new_state {
            Some(state) => state == State::NoAccount && ran_before,
            None => mode == Mode::Merge,
        };
        if keeps_old && let Some(proof) = old_proof {
            // What an earlier run proved of another text must not promote this one.
            let outdated = proof.outdated || is_of_another_text(&old.runs[proof.run], &digest);
            proofs.push((Proof { outdated, ..proof.clone() }, &old.runs[proof.run]));
        } else if let Some(state) = new_state {
            proofs.push((Proof { cell: cell.clone(), state, run: 0, outdated: false }, &this_run));
        }
    }
    let mut last_run = summarize(proofs, cells.len());
    if last_run.runs.is_empty() {
        last_run.date = this_run.date;
        last_run.commit = this_run.commit;
        last_run.report = this_run.report;
    }

    let spans = &runbook.front.spans;
    let mut edits = Vec::new();
    if runbook.front.status == Status::Draft && promotes(&last_run) && !report.cleanup_failed {
        edits.push(match spans.status {
            Some(value) => (value, Status::Active.to_string()),
            None => put_entry(runbook, spans.status_entry, "status: active"),
        });
    }
    edits.push(put_entry(runbook, spans.last_run_entry, &last_run.render()));
    let text = splice(&runbook.source.text, edits);
    refuse_larger(&text, MAX_TEXT_BYTES, &format!("with `last_run`, {}", runbook.source.path))?;
    Ok(text)
}

impl Project {
    /// Like [`Project::read`], but marks as outdated the cells that ran on an earlier text, and
    /// counts new cells as pending. The result is for showing, not for writing back.
    #[cfg(feature = "command")]
    pub fn read_as_of_now(&self, file: &crate::RunbookFile) -> crate::Checked {
        let mut checked = self.read(file);
        let runbook = &mut checked.runbook;
        let (digest, id) = (runbook.digest(), &runbook.id);
        let Some(mut last_run) = runbook.front.last_run.take() else { return checked };
        fill_from_reports(self, id, &mut last_run);
        for proof in &mut last_run.cells {
            proof.outdated |= is_of_another_text(&last_run.runs[proof.run], &digest);
            last_run.outdated |= proof.outdated;
        }
        // The plugin's one-line shape has a result, and no cells.
        if checked.problems.is_empty() && !last_run.cells.is_empty() {
            let (proofs, cells) =
                (last_run.by_cell(), in_written_order(runbook, &Plan::new(self, runbook)));
            let states = cells.iter().map(|cell| proofs.get(cell).map(|proof| proof.state));
            last_run.result = Some(RunResult::of(states).with_cleanup(last_run.cleanup_failed()));
        }
        runbook.front.last_run = Some(last_run);
        checked
    }
}

/// Version 1 of `last_run` left these facts to the reports.
fn fill_from_reports(project: &Project, id: &RunbookId, last_run: &mut LastRun) {
    for run in last_run.runs.iter_mut().filter(|run| run.digest.is_none()) {
        if let Some(report) = Report::of_run(project, id, run) {
            (run.digest, run.ended) = (report.digest, report.ended);
            run.cleanup_failed |= report.cleanup_failed;
        }
    }
}

fn is_of_another_text(run: &Run, digest: &str) -> bool {
    run.digest.as_ref().is_some_and(|ran| ran != digest)
}

/// By step in file order, then by pass.
fn in_written_order(runbook: &Runbook, plan: &Plan) -> Vec<Cell> {
    let mut cells = Vec::new();
    for step in 0..runbook.steps.len() {
        for pass in plan.passes.iter().filter(|pass| pass.cell(step).is_some()) {
            cells.push(pass.cell_key(runbook, step));
        }
    }
    cells
}

/// The `last_run` that holds `proofs`, out of `planned` cells.
pub(crate) fn summarize(proofs: Vec<(Proof, &Run)>, planned: usize) -> LastRun {
    let by_name: BTreeMap<_, &Run> =
        proofs.iter().map(|(_, run)| ((&run.report, &run.date), *run)).collect();
    let numbers: HashMap<_, usize> = by_name.keys().copied().zip(0..).collect();
    let number = |(proof, run): &(Proof, &Run)| Proof {
        run: numbers[&(&run.report, &run.date)],
        ..proof.clone()
    };
    let cells: Vec<Proof> = proofs.iter().map(number).collect();
    let runs: Vec<Run> = by_name.into_values().cloned().collect();
    let Run { date, commit, report, .. } = runs.last().cloned().unwrap_or_default();
    let result = RunResult::of_some(cells.iter().map(|proof| proof.state), planned)
        .with_cleanup(runs.iter().any(|run| run.cleanup_failed));
    LastRun {
        date,
        oldest: runs.first().and_then(|run| run.date.clone()),
        commit,
        result: Some(result),
        report,
        outdated: cells.iter().any(|proof| proof.outdated),
        runs,
        cells,
        unread: Vec::new(),
    }
}

fn promotes(last_run: &LastRun) -> bool {
    last_run.result == Some(RunResult::Passed)
        && !last_run.outdated
        && last_run.cells.iter().any(|proof| proof.state == State::Passed)
}
