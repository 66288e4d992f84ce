//! Works a run report into `last_run`, and promotes a draft.

use std::collections::{BTreeMap, HashMap};

use super::entry::{put_entry, whole_last_run};
use super::{LastRun, Proof, Report, Run};
use crate::text::splice;
use crate::{Cell, Error, Plan, Project, RunResult, Runbook, State, Status};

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
    let old = whole_last_run(runbook)?.cloned().unwrap_or_default();
    if report.partial && mode == Mode::Replace {
        let name = &report.name;
        return Err(Error::new(format!(
            "{name} is a partial run, so it can only be merged (--merge)"
        )));
    }
    let digest = runbook.digest();
    if is_of_another_text(Some(report), &digest) {
        return Err(Error::new(format!(
            "{} has changed since the run {}; run it again",
            runbook.id, report.name
        )));
    }
    // What an earlier run proved of another text must not promote this one.
    let old_reports: Vec<_> =
        old.runs.iter().map(|run| Report::of_run(project, &runbook.id, run)).collect();
    let changed: Vec<bool> =
        old_reports.iter().map(|report| is_of_another_text(report.as_ref(), &digest)).collect();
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
        let old_end = old_reports[proof.run].as_ref().and_then(|report| report.ended);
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

    let this_run = report.run();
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
            let outdated = proof.outdated || changed[proof.run];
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
    let mut cleanup_failed = report.cleanup_failed;
    for (run, old_report) in old.runs.iter().zip(&old_reports) {
        if last_run.runs.contains(run)
            && let Some(old_report) = old_report
        {
            cleanup_failed |= old_report.cleanup_failed;
        }
    }
    if runbook.front.status == Status::Draft && promotes(&last_run) && !cleanup_failed {
        edits.push(match spans.status {
            Some(value) => (value, Status::Active.to_string()),
            None => put_entry(runbook, spans.status_entry, "status: active"),
        });
    }
    edits.push(put_entry(runbook, spans.last_run_entry, &last_run.render()));
    Ok(splice(&runbook.source.text, edits))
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
        let changed: Vec<bool> = last_run
            .runs
            .iter()
            .map(|run| is_of_another_text(Report::of_run(self, id, run).as_ref(), &digest))
            .collect();
        for proof in &mut last_run.cells {
            proof.outdated |= changed[proof.run];
            last_run.outdated |= proof.outdated;
        }
        // The plugin's one-line shape has a result, and no cells.
        if checked.problems.is_empty() && !last_run.cells.is_empty() {
            let (proofs, cells) =
                (last_run.by_cell(), in_written_order(runbook, &Plan::new(self, runbook)));
            last_run.result = Some(RunResult::of(
                cells.iter().map(|cell| proofs.get(cell).map(|proof| proof.state)),
            ));
        }
        runbook.front.last_run = Some(last_run);
        checked
    }
}

fn is_of_another_text(report: Option<&Report>, digest: &str) -> bool {
    report.and_then(|report| report.digest.as_ref()).is_some_and(|ran| ran != digest)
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
    let Run { date, commit, report } = runs.last().cloned().unwrap_or_default();
    let result = RunResult::of_some(cells.iter().map(|proof| proof.state), planned);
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
