//! What a run does first, so that no file of an earlier run can pass for its own.

use std::hash::Hash;
use std::path::Path;

use runbook_format::{Error, Project, RunbookId};

use super::combined::CombinedJunit;
use super::junit_files::JunitFolder;
use super::marks::Start;
use super::not_passed::NotPassed;
use super::run_folder::hashed;
use super::store::Store;
use crate::Settings;
use crate::results::VERSION;
use crate::unique::unique_text;

/// A process that has marked its start, and still has to mark its end.
pub(crate) struct Started {
    pub(super) store: Store,
    pub(super) mark: Start,
    /// Under nextest: all the runbooks of the test binary.
    pub(crate) suite: Vec<RunbookId>,
}

/// Marks the start of a process that is to run the `tests` of `ids`.
pub(crate) fn mark_start(
    project: &Project,
    settings: &Settings,
    ids: Vec<RunbookId>,
    tests: impl Hash,
) -> Result<Started, Error> {
    let tests = hashed((&ids, tests, package_in(&project.root, settings)));
    let store = Store::new(&project.root, settings);
    let is_first_process = !store.exists();
    let started = mark(store, settings, Some(ids), Some(tests))?;
    if is_first_process {
        JunitFolder::new(&project.root).remove_orphans(project)?;
    }
    Ok(started)
}

/// The crate's folder from the project's `root`, where that is a workspace which may have others.
pub(super) fn package_in(root: &Path, settings: &Settings) -> Option<String> {
    let folder = settings.package.as_ref()?.strip_prefix(root).ok()?;
    (folder != Path::new("")).then(|| folder.display().to_string())
}

/// Marks a run that was refused before it could start. `ids` are the runbooks that it was asked
/// for, or `None` if that is not known.
pub fn mark_refused(root: &Path, settings: &Settings, ids: Option<Vec<RunbookId>>) {
    // The caller reports the refusal itself, which an error here would only hide.
    let _ = mark(Store::new(root, settings), settings, ids, None);
}

fn mark(
    store: Store,
    settings: &Settings,
    ids: Option<Vec<RunbookId>>,
    tests: Option<String>,
) -> Result<Started, Error> {
    let mark = Start {
        version: VERSION,
        started: unique_text(),
        time: chrono::Local::now().to_rfc3339(),
        invocation: store.invocation.clone(),
        iteration: settings.stress_iteration().map(String::from),
        ids,
        tests,
    };
    // Each part is tried, since a full disk that takes no mark still lets a file be removed.
    let lock = store.lock();
    let is_first_process = !store.exists();
    NotPassed::remove_runs(&store.root, &store.expired_runs());
    let marked = store.append_start(&mark);
    let folder = JunitFolder::new(&store.root);
    let cleared = match &mark.ids {
        // Nextest does not say which tests are to follow, and may stop before it has started them.
        Some(_) if settings.nextest.is_some() && is_first_process => folder.remove_all(),
        Some(ids) => folder.remove(ids),
        None => folder.remove_all(),
    };
    if let Some(combined) = CombinedJunit::new(&store, settings) {
        combined.start(marked.is_ok())?;
    }
    lock.and(marked).and(cleared).map_err(|error| {
        Error::new(format!(
            "nothing was run, as its results could not be stored: {error}\n\
            help: make .runbooks in the project's root a folder that can be written; the rest may be read-only"
        ))
    })?;
    Ok(Started { store, mark, suite: Vec::new() })
}
