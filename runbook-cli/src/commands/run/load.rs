//! Reads the runbooks that `run` is asked for.

use std::sync::Arc;

use runbook_format::{Chosen, Error, Project, RunbookId};
use runbook_runner::LoadedRunbook;

use super::filter::Filter;
use super::waivers::Waivers;
use crate::exit::Result;

#[derive(Default)]
pub(crate) struct Runbooks {
    /// In the order that they run.
    pub(crate) valid: Vec<Arc<LoadedRunbook>>,
    pub(crate) invalid: Vec<(RunbookId, Error)>,
}

/// Reads those of the `chosen` runbooks that `filter` takes.
pub(super) fn load(
    project: &Project,
    chosen: Chosen,
    filter: &Filter,
    waivers: &Waivers,
) -> Result<Runbooks> {
    let Chosen { files, named, misplaced } = chosen;
    let mut runbooks = Runbooks::default();
    for file in misplaced {
        runbooks.invalid.push((file.checked().runbook.id, file.error()));
    }
    for file in files {
        let checked = project.read(&file);
        let module = waivers.module_for(&checked)?;
        let front = &checked.runbook.front;
        // The tags of an invalid runbook are not known, so no filter leaves it out.
        let is_filtered_out = checked.problems.is_empty() && !filter.takes_runbook(front);
        // A capability or a glob leaves out what is deprecated. An id or a path does not.
        if is_filtered_out || !checked.runbook.runs_unasked() && !named.contains(&file.id) {
            continue;
        }
        let first_case = front.cases.iter().find(|case| filter.case.contains(case)).cloned();
        match LoadedRunbook::new(project, checked, module) {
            Ok(mut loaded) => {
                if let Some(case) = first_case {
                    loaded.plan.run_once_in(&case);
                }
                runbooks.valid.push(Arc::new(loaded));
            }
            Err(problems) => runbooks.invalid.push((file.id, problems)),
        }
    }
    runbooks.valid.sort_by_cached_key(|loaded| loaded.run_order());
    Ok(runbooks)
}
