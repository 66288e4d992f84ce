//! The cases of pipelines in the stored results.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use runbook_format::Error;
use runbook_pipeline::{Call, Part, Status};
use runbook_runner::record::Store;
use runbook_runner::results::Subject;
use serde::{Deserialize, Serialize};

use crate::exit::Result;
use crate::global::Global;
use crate::output::count;

pub(super) struct Runs {
    pub(super) root: PathBuf,
    /// Those that had a case, newest first.
    pub(super) all: Vec<PipelineRun>,
}

#[derive(Clone)]
pub(super) struct PipelineRun {
    pub(super) path: PathBuf,
    pub(super) time: String,
    pub(super) why_unfinished: Option<String>,
    /// Whether each of its tests passed. A file of cases may, although some of them fail.
    pub(super) has_passed: bool,
    /// By name.
    pub(super) cases: Vec<CaseRun>,
}

/// One case, one line of a file of cases, or one call from a runbook.
#[derive(Clone, Serialize)]
pub(super) struct CaseRun {
    pub(super) name: String,
    pub(super) state: &'static str,
    pub(super) cost: f64,
    pub(super) spent: f64,
    pub(super) trajectory: Option<Call>,
}

impl Runs {
    /// A crate with only pipelines has no config, so the nearest folder with results is the root.
    pub(super) fn find(global: &Global) -> Result<Self> {
        let here = std::env::current_dir()?;
        let nearest = here.ancestors().find(|folder| folder.join(".runbooks/runs").is_dir());
        let root = global.root.clone().unwrap_or_else(|| nearest.unwrap_or(&here).to_owned());
        let mut all = Vec::new();
        for path in Store::runs(&root) {
            all.push(PipelineRun::read(&path)?);
        }
        all.retain(|run| !run.cases.is_empty());
        Ok(Self { root, all })
    }

    pub(super) fn get(&self, run: &str) -> Result<PipelineRun> {
        let Ok(number) = run.parse::<usize>() else { return PipelineRun::read(Path::new(run)) };
        number.checked_sub(1).and_then(|index| self.all.get(index)).cloned().ok_or_else(|| {
            let kept = count(self.all.len(), "run");
            Error::new(format!("there is no run {number}: `runbook pipeline list` has {kept}"))
        })
    }
}

impl PipelineRun {
    fn read(path: &Path) -> Result<Self> {
        let stored = Store::read(path, |_| true)?;
        // A retry replaces the try before it.
        let mut tests = BTreeMap::new();
        for result in &stored.results {
            let owner = result.id.as_str().trim_start_matches("pipeline::");
            for cell in &result.cells {
                if result.subject == Subject::Cases || !cell.trajectories.is_empty() {
                    tests.insert(format!("{owner}::{}", cell.test), cell);
                }
            }
        }
        let mut cases = Vec::new();
        for (name, cell) in &tests {
            if cell.trajectories.is_empty() {
                cases.push(CaseRun::new(name.clone(), cell.state.as_str(), None));
            }
            for (index, trajectory) in cell.trajectories.iter().enumerate() {
                let root = Call::deserialize(&trajectory.root)
                    .map_err(|why| Error::new(format!("{}: {why}", path.display())))?;
                // Only a file of cases has calls but no input of its own.
                if root.part == Part::Pipeline && root.input.is_none() && !root.calls.is_empty() {
                    for row in root.calls {
                        let state = if row.status == Status::Passed { "passed" } else { "failed" };
                        cases.push(CaseRun::new(format!("{name}::{}", row.name), state, Some(row)));
                    }
                } else {
                    let name = if index == 0 { name.clone() } else { format!("{name}#{index}") };
                    cases.push(CaseRun::new(name, cell.state.as_str(), Some(root)));
                }
            }
        }
        Ok(Self {
            path: path.to_owned(),
            time: stored.times().max().cloned().unwrap_or_default(),
            why_unfinished: stored.why_unfinished(),
            has_passed: tests.values().all(|cell| cell.state.as_str() == "passed"),
            cases,
        })
    }

    pub(super) fn total(&self, amount: fn(&CaseRun) -> f64) -> f64 {
        self.cases.iter().map(amount).fold(0.0, |sum, amount| sum + amount)
    }

    pub(super) fn by_name(&self) -> BTreeMap<&str, &CaseRun> {
        self.cases.iter().map(|case| (case.name.as_str(), case)).collect()
    }
}

impl CaseRun {
    fn new(name: String, state: &'static str, trajectory: Option<Call>) -> Self {
        let totals = trajectory.as_ref().map(Call::totals).unwrap_or_default();
        Self { name, state, cost: totals.cost, spent: totals.spent, trajectory }
    }
}

/// With at most six decimals.
pub(super) fn money(amount: f64) -> String {
    format!("{amount:.6}").trim_end_matches('0').trim_end_matches('.').to_owned()
}
