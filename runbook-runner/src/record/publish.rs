//! What every run writes when it ends. None of it is tracked by git.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::sync::Arc;

use runbook_core::files::{self, Lock};
use runbook_format::{Error, Project};

use super::store::Store;
use crate::report::junit;
use crate::results::RunbookResult;
use crate::{LoadedRunbook, Settings};

/// Stores this process's results, and writes JUnit from those of the whole run. Gives the results
/// that the run's other processes had stored for the same runbooks.
pub(crate) fn publish(
    project: &Project,
    settings: &Settings,
    runbooks: &[Arc<LoadedRunbook>],
    results: &mut [RunbookResult],
) -> Result<Vec<RunbookResult>, Error> {
    let _lock = Lock::exclusive(&project.scratch()?.join("results.lock"))?;
    let store = Store::open(project, settings)?;
    let time = chrono::Local::now().to_rfc3339();
    for result in results.iter_mut() {
        (result.time, result.invocation) = (time.clone(), store.invocation.clone());
        result.iteration = settings.stress_iteration().map(String::from);
    }
    let ids: BTreeSet<&str> = results.iter().map(|result| result.id.as_str()).collect();
    let earlier = store.earlier(|id| settings.junit_file.is_some() || ids.contains(id))?;
    store.append(results)?;

    let shared: BTreeSet<_> = earlier.iter().map(|result| &result.id).collect();
    let later = results.iter().filter(|result| shared.contains(&result.id));
    let mut merged = RunbookResult::merge(earlier.iter().chain(later).cloned());
    for loaded in runbooks {
        if let Some(result) = merged.get_mut(&loaded.runbook.id) {
            result.complete(&loaded.runbook, &loaded.plan);
        }
    }
    let mut all: BTreeMap<_, &RunbookResult> =
        results.iter().map(|result| (&result.id, result)).collect();
    all.extend(&merged);
    // A shard may have no cell of a runbook.
    all.retain(|_, result| !result.cells.is_empty() || result.problems.is_some());
    write_junit(project, results.iter().filter_map(|result| all.get(&result.id).copied()))?;
    if let Some(file) = &settings.junit_file {
        let path = project.root.join(file);
        path.parent().map_or(Ok(()), fs::create_dir_all).map_err(files::at(&path))?;
        junit::check_replaceable(&path)?;
        junit::write(&path, all.into_values())?;
    }
    Ok(earlier)
}

/// Writes `.runbooks/junit/<runbook id>.xml` for each result.
pub fn write_junit<'r>(
    project: &Project,
    results: impl IntoIterator<Item = &'r RunbookResult>,
) -> Result<(), Error> {
    let folder = project.scratch()?.join("junit");
    fs::create_dir_all(&folder).map_err(files::at(&folder))?;
    for result in results {
        // A pipeline's name is any text.
        let name =
            result.id.as_str().replace(|c: char| !c.is_alphanumeric() && !"._".contains(c), "-");
        junit::write(&folder.join(format!("{name}.xml")), [result])?;
    }
    Ok(())
}
