//! What every run writes when it ends. None of it is tracked by git.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use runbook_format::{Error, Project, RunbookId};

use super::combined::CombinedJunit;
use super::junit_files::JunitFolder;
use super::start::{Started, mark_start, package_in};
use super::store::Store;
use crate::results::{RunbookResult, Subject};
use crate::{LoadedRunbook, Settings};

/// Stores this process's results and its end, and writes JUnit from those of the whole run. Gives
/// the results that the run's other processes had stored for the same runbooks.
pub(crate) fn publish(
    Started { store, mark, suite }: &Started,
    settings: &Settings,
    runbooks: &[Arc<LoadedRunbook>],
    results: &mut [RunbookResult],
) -> Result<Vec<RunbookResult>, Error> {
    let _lock = store.lock()?;
    let time = chrono::Local::now().to_rfc3339();
    for result in results.iter_mut() {
        (result.time, result.invocation) = (time.clone(), store.invocation.clone());
        result.iteration = settings.stress_iteration().map(String::from);
        result.package = package_in(&store.root, settings);
    }
    let ids: BTreeSet<&str> = results.iter().map(|result| result.id.as_str()).collect();
    let stored = store.earlier(|id| settings.junit_file.is_some() || ids.contains(id))?;
    let (mut ended, mut unfinished, mut is_before_ours) = (vec![mark], Vec::new(), true);
    for other in &stored.unfinished {
        if other.started == mark.started {
            is_before_ours = false;
        } else if is_before_ours && mark.retries(other) {
            ended.push(other);
        } else {
            unfinished.push(other);
        }
    }
    if !suite.iter().all(|id| stored.suite.contains(id)) {
        store.append_suite(suite)?;
    }
    store.append_end(results, &ended)?;

    let earlier = &stored.results;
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
    all.retain(|_, result| result.has_test_cases());
    let own = results.iter().filter_map(|result| all.get(&result.id).copied());

    // A process that is still going will write these files again when it ends.
    let gaps = |id: &RunbookId| {
        let concerned = unfinished.iter().filter(|other| other.concerns(id));
        concerned.map(|other| other.describe()).collect()
    };
    let folder = JunitFolder::new(&store.root);
    let written = folder.write(own, gaps).and_then(|()| {
        let Some(combined) = CombinedJunit::new(store, settings) else { return Ok(()) };
        let gaps = unfinished.iter().map(|other| other.describe()).collect();
        combined.write(all.values().copied().collect(), gaps)
    });
    if written.is_err() {
        // Some of the files must not pass for all of them.
        let _ = folder.remove(mark.ids.as_deref().unwrap_or_default());
    }
    written?;
    Ok(stored.results)
}

/// Adds the failures of a teardown that came after the run's last test. They count as the last
/// runbook's, so its JUnit gets an `<error>`, and it is not recorded as passed.
pub fn publish_late_failures(
    project: &Project,
    settings: &Settings,
    failures: &[String],
) -> Result<(), Error> {
    let stored = Store::new(&project.root, settings).earlier(|_| true)?;
    let Some(last) = stored.results.into_iter().rfind(|it| it.subject == Subject::Runbook) else {
        return Ok(());
    };
    let started = mark_start(project, settings, vec![last.id.clone()], "teardown")?;
    let (cells, failed_ancestors) = Default::default();
    let late =
        RunbookResult { cells, failed_ancestors, cleanup_failures: failures.to_vec(), ..last };
    publish(&started, settings, &[], &mut [late]).map(drop)
}
