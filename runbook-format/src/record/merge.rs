//! Works a run report into `last_run`, and promotes a draft.

use std::collections::{BTreeMap, HashMap};

use super::{LastRun, Proof, Report, Run, put_entry, whole_last_run};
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
    let earlier: Vec<_> =
        old.runs.iter().map(|run| Report::of(project, &runbook.id, run)).collect();
    let changed: Vec<bool> =
        earlier.iter().map(|own| is_of_another_text(own.as_ref(), &digest)).collect();
    let cells = in_written_order(runbook, plan);
    let rows: HashMap<&Cell, State> =
        report.rows.iter().map(|row| (&row.cell, row.state)).collect();
    // Shards that have no cell of the runbook leave all of them pending.
    let is_missed = rows.is_empty() && report.digest.is_some() && mode == Mode::Replace;
    if !is_missed && !cells.iter().any(|cell| rows.contains_key(cell)) {
        return Err(Error::new(format!("no row of {} is a cell of {}", report.name, runbook.id)));
    }

    // A failure, or a mark that asks for another run, gives way only to a later run.
    let is_undone = |proof: &&Proof| {
        let ended = earlier[proof.run].as_ref().and_then(|own| own.ended).zip(report.ended);
        let replaced = rows.get(&proof.cell).map_or(mode == Mode::Replace, |state| !state.is_bad());
        replaced
            && ended.is_some_and(|(own, new)| {
                own > new && proof.state.is_bad() || own >= new && proof.outdated
            })
    };
    if let Some(proof) = old.cells.iter().find(is_undone) {
        let state = if proof.outdated { "outdated" } else { proof.state.as_str() };
        return Err(Error::new(format!(
            "{}::{} has become {state} since this run; run it again",
            runbook.id, proof.cell
        )));
    }

    let this_run = report.run();
    let before = old.by_cell();
    let proofs: Vec<(Proof, &Run)> = (cells.iter())
        .filter_map(|cell| {
            let kept = before.get(cell).map(|&proof| {
                (
                    Proof { outdated: proof.outdated || changed[proof.run], ..proof.clone() },
                    &old.runs[proof.run],
                )
            });
            let ran_before =
                kept.as_ref().is_some_and(|(proof, _)| proof.state != State::NoAccount);
            match rows.get(cell) {
                Some(State::NoAccount) if ran_before => kept,
                Some(&state) => {
                    Some((Proof { cell: cell.clone(), state, run: 0, outdated: false }, &this_run))
                }
                None => kept.filter(|_| mode == Mode::Merge),
            }
        })
        .collect();
    let mut last_run = summarize(proofs, cells.len());
    if last_run.runs.is_empty() {
        Run { date: last_run.date, commit: last_run.commit, report: last_run.report } = this_run;
    }

    let places = &runbook.front.places;
    let mut edits = Vec::new();
    let kept = old.runs.iter().zip(&earlier).filter(|(run, _)| last_run.runs.contains(run));
    let cleanup_failed =
        kept.flat_map(|(_, own)| own).chain([report]).any(|own| own.cleanup_failed);
    if runbook.front.status == Status::Draft && promotes(&last_run) && !cleanup_failed {
        edits.push(match places.status {
            Some(value) => (value, Status::Active.to_string()),
            None => put_entry(runbook, places.status_entry, "status: active"),
        });
    }
    edits.push(put_entry(runbook, places.last_run_entry, &last_run.render()));
    Ok(splice(&runbook.source.text, edits))
}

impl Project {
    /// Like [`Project::read`], with `last_run` as it holds for today's text. It is not for writing back.
    #[cfg(feature = "command")]
    pub fn read_as_of_now(&self, file: &crate::RunbookFile) -> crate::Checked {
        let mut checked = self.read(file);
        let runbook = &mut checked.runbook;
        let (digest, id) = (runbook.digest(), &runbook.id);
        let Some(mut last_run) = runbook.front.last_run.take() else { return checked };
        let changed: Vec<bool> = last_run
            .runs
            .iter()
            .map(|run| is_of_another_text(Report::of(self, id, run).as_ref(), &digest))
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
    report.and_then(|own| own.digest.as_ref()).is_some_and(|own| own != digest)
}

/// By step in file order, then by pass.
fn in_written_order(runbook: &Runbook, plan: &Plan) -> Vec<Cell> {
    let of_step = |step| {
        let passes = plan.passes.iter().filter(move |pass| pass.cell(step).is_some());
        passes.map(move |pass| pass.cell_key(runbook, step))
    };
    (0..runbook.steps.len()).flat_map(of_step).collect()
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
    let pending = (cells.len() < planned).then_some(None);
    LastRun {
        date,
        oldest: runs.first().and_then(|run| run.date.clone()),
        commit,
        result: Some(RunResult::of(cells.iter().map(|proof| Some(proof.state)).chain(pending))),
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
