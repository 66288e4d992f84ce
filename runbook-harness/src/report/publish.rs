//! What every run writes when it ends. None of it is tracked by git.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::sync::Arc;

use runbook_core::files::{self, Lock};
use runbook_format::{Error, Project};

use super::{Store, junit};
use crate::process::stress_iteration;
use crate::results::RunbookResult;
use crate::run::Entry;

/// Stores this process's results, and writes JUnit from those of the whole
/// run. Gives the results that the run's other processes had stored for the same runbooks.
pub(super) fn publish(
    project: &Project,
    entries: &[Arc<Entry>],
    results: &mut [RunbookResult],
    junit_file: Option<&Path>,
) -> Result<Vec<RunbookResult>, Error> {
    let scratch = project.scratch()?;
    let _lock = Lock::exclusive(&scratch.join("results.lock"))?;
    let store = Store::open(project)?;
    let time = chrono::Local::now().to_rfc3339();
    for result in results.iter_mut() {
        (result.time, result.invocation) = (time.clone(), store.invocation.clone());
        result.iteration = stress_iteration();
    }
    let own: BTreeMap<&str, &Entry> =
        entries.iter().map(|entry| (entry.runbook.id.as_str(), &**entry)).collect();
    let ids: BTreeSet<&str> = results.iter().map(|result| result.id.as_str()).collect();
    let earlier = store.earlier(|id| junit_file.is_some() || ids.contains(id))?;
    store.append(results)?;

    let shared: BTreeSet<_> = earlier.iter().map(|result| &result.id).collect();
    let later = results.iter().filter(|result| shared.contains(&result.id));
    let mut merged = RunbookResult::merge(earlier.iter().chain(later).cloned());
    for (id, result) in &mut merged {
        own.get(id.as_str()).map(|entry| result.complete(&entry.runbook, &entry.plan));
    }
    let mut all: BTreeMap<_, &RunbookResult> =
        results.iter().map(|result| (&result.id, result)).collect();
    all.extend(&merged);
    // A shard may have no cell of a runbook.
    all.retain(|_, result| !result.cells.is_empty() || result.problems.is_some());
    write_junit(project, results.iter().filter_map(|result| all.get(&result.id).copied()))?;
    if let Some(path) = junit_file {
        path.parent().map_or(Ok(()), fs::create_dir_all).map_err(files::at(path))?;
        junit::check_replaceable(path)?;
        junit::write(path, all.into_values())?;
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
    Ok(results.into_iter().try_for_each(|result| {
        // A pipeline's name is any text.
        let name =
            result.id.as_str().replace(|c: char| !c.is_alphanumeric() && !"._".contains(c), "-");
        junit::write(&folder.join(format!("{name}.xml")), [result])
    })?)
}
