//! The passes and cells that are to run.

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use runbook_format::script::Script;
use runbook_format::{PlannedCell, PlannedPass, Project, Surface};

use super::loaded::LoadedRunbook;

/// What a run is to do.
#[derive(Clone, Default)]
pub struct Selection {
    runbooks: Vec<Arc<LoadedRunbook>>,
    pub(crate) jobs: Vec<Job>,
}

/// One pass to run.
#[derive(Clone)]
pub struct Job {
    /// The runbook that it is a pass of.
    pub loaded: Arc<LoadedRunbook>,
    /// Its index among the plan's passes.
    pub index: usize,
    /// The cells to report, in run order. The steps that they need run too.
    pub selected: Vec<PlannedCell>,
    /// Whether each cell is shown by itself, so that none can leave its cause to another.
    pub(crate) has_separate_cells: bool,
    /// The jobs of a runbook share it, so it is read for the first and freed with the last.
    script: Arc<OnceLock<Arc<Script>>>,
}

impl Selection {
    /// The cells of `runbooks` that `selects` takes. It is asked about each, in run order.
    pub fn new(
        runbooks: &[Arc<LoadedRunbook>],
        mut selects: impl FnMut(&LoadedRunbook, &PlannedPass, PlannedCell) -> bool,
    ) -> Self {
        let mut selection = Self::default();
        for loaded in runbooks {
            let (script, earlier) = (Arc::new(OnceLock::new()), selection.jobs.len());
            for (index, pass) in loaded.plan.passes.iter().enumerate() {
                let cells = pass.in_run_order(&loaded.runbook);
                let selected: Vec<_> = cells.filter(|&cell| selects(loaded, pass, cell)).collect();
                if !selected.is_empty() {
                    let (loaded, script) = (loaded.clone(), script.clone());
                    let job = Job { loaded, index, selected, has_separate_cells: false, script };
                    selection.jobs.push(job);
                }
            }
            if selection.jobs.len() > earlier {
                selection.runbooks.push(loaded.clone());
            }
        }
        selection
    }

    /// The `cells` of the pass of `job`, each with the result that it would have if selected alone.
    pub(crate) fn of_separate_cells(job: &Job, cells: Vec<PlannedCell>) -> Self {
        let job = Job { selected: cells, has_separate_cells: true, ..job.clone() };
        Self { runbooks: vec![job.loaded.clone()], jobs: vec![job] }
    }

    /// Keeps every `of`-th pass, from the `number`-th on, counting from 1.
    pub fn keep_shard(&mut self, number: usize, of: usize) {
        let jobs = std::mem::take(&mut self.jobs).into_iter();
        self.jobs = jobs.skip(number.saturating_sub(1)).step_by(of.max(1)).collect();
    }

    /// Whether it has every test of every api runbook that runs unasked.
    pub(crate) fn is_whole(&self, project: &Project) -> bool {
        let tests = |pass: &PlannedPass| pass.cells().filter(|&cell| pass.has_test(cell)).count();
        let all: usize = self.runbooks.iter().flat_map(|it| &it.plan.passes).map(tests).sum();
        let of_job = |job: &Job| job.selected.iter().filter(|&&it| job.plan().has_test(it)).count();
        if self.jobs.iter().map(of_job).sum::<usize>() < all {
            return false;
        }
        let selected: HashSet<_> = self.runbooks.iter().map(|loaded| &loaded.runbook.id).collect();
        project.files().is_ok_and(|files| {
            let left_out = files.iter().filter(|file| !selected.contains(&file.id));
            let mut left_out = left_out.map(|file| project.read(file).runbook);
            !left_out.any(|it| it.runs_unasked() && it.front.surface == Surface::Api)
        })
    }

    /// The passes, in the order that they start.
    pub fn jobs(&self) -> &[Job] {
        &self.jobs
    }

    /// Those with a selected cell, in any shard. So a runbook whose shard is missing can be told
    /// from one that was not selected.
    pub fn runbooks(&self) -> &[Arc<LoadedRunbook>] {
        &self.runbooks
    }
}

impl Job {
    /// The pass, as planned.
    pub fn plan(&self) -> &PlannedPass {
        &self.loaded.plan.passes[self.index]
    }

    pub(crate) fn script(&self) -> Arc<Script> {
        self.script.get_or_init(|| Arc::new(self.loaded.read_script())).clone()
    }
}
