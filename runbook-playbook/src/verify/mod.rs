//! The runbook of a step with `verify`.

use std::path::Path;
use std::sync::Arc;

use runbook_format::script::{Code, Script};
use runbook_format::{Error, Project, RunResult, State};
use runbook_runner::{Cancel, Event, Harness, LoadedRunbook, Module, Runner, Selection, Settings};

use crate::evidence::Cell;
use crate::playbook::Step;

/// It is read once, so the text that runs after the writes is the one that ran before the approval.
pub(crate) struct Runbook {
    project: Project,
    loaded: Arc<LoadedRunbook>,
    writes: Vec<String>,
}

impl Runbook {
    /// Finds it in the project at or above `folder`. The error says why the step cannot run it.
    pub(crate) fn of(step: &Step, folder: &Path) -> Result<Self, String> {
        let id = step.verify.as_deref().unwrap_or_default();
        let runbook = Self::load(id, folder)
            .map_err(|why| format!("the runbook `{id}` cannot run: {why}"))?;
        match runbook.writes.first() {
            Some(write) if !step.runbook_writes => Err(format!(
                "the runbook `{id}` may write, with {write}; use one that only reads, or add `runbook_writes: true`"
            )),
            _ => Ok(runbook),
        }
    }

    fn load(id: &str, folder: &Path) -> Result<Self, Error> {
        let project = Project::load(Project::find_root(folder)?)?;
        let loaded =
            LoadedRunbook::new(&project, project.read(&project.one(id)?), Module::default())?;
        let script = Script::new(&loaded.runbook, &Code::default());
        let faults =
            Vec::from_iter(script.faults(|_| false).iter().map(|fault| fault.diagnostic.clone()));
        if !faults.is_empty() {
            return Err(Error::in_file(&loaded.runbook.source, &faults));
        }
        let mut writes = script.writes(&loaded.runbook);
        let mut logins = project.config.harness.sign_in.values().filter_map(|it| it.as_login());
        if logins.any(|login| login.sign_up.is_some()) {
            writes.push("the `signUp` of its config".into());
        }
        Ok(Self { project, loaded: Arc::new(loaded), writes })
    }

    /// What in it may change something.
    pub(crate) fn writes(&self) -> &[String] {
        &self.writes
    }

    /// Gives its cells, and why it did not pass. It blocks.
    pub(crate) fn run(&self) -> (Vec<Cell>, Option<String>) {
        let (mut results, mut problems) = (Vec::new(), Vec::new());
        let selection = Selection::new(std::slice::from_ref(&self.loaded), |_, _, _| true);
        let runner = Runner::new(
            self.project.clone(),
            Harness::new(),
            Settings::from_env_without_switches(),
        );
        let ran = runner.and_then(|mut runner| {
            runner.run(selection, &Cancel::new(), |event| {
                if let Event::PassFinished(pass) = event {
                    results.extend(pass.cells);
                    problems.extend(pass.cleanup_failures);
                }
            })
        });
        problems.extend(ran.err().map(|error| error.to_string()));
        // Passes end in any order.
        results.sort_by(|a, b| a.test.cmp(&b.test));
        let passed = results.iter().filter(|cell| cell.state == State::Passed).count();
        if passed == 0
            || RunResult::of(results.iter().map(|cell| Some(cell.state))) != RunResult::Passed
        {
            problems.insert(0, format!("{passed} of {} cells passed", results.len()));
        }
        let cells = results.into_iter().map(|it| Cell {
            test: it.test,
            state: it.state.to_string(),
            seen: it.seen,
        });
        (cells.collect(), (!problems.is_empty()).then(|| problems.join("\n")))
    }
}
