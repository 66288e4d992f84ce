//! `.runbooks/probes`, which has the newest report of each runbook, as JSON and as JUnit.

use std::path::{Path, PathBuf};
use std::{fs, io, slice};

use runbook_core::files;
use runbook_format::{Project, Runbook, RunbookId};

use super::junit;
use super::report::{Report, VERSION};

fn folder(root: &Path) -> PathBuf {
    root.join(".runbooks/probes")
}

fn file(root: &Path, id: &RunbookId, extension: &str) -> PathBuf {
    folder(root).join(format!("{id}.{extension}"))
}

/// The newest report on `runbook`, unless its text has changed since.
pub fn stored(project: &Project, runbook: &Runbook) -> Option<Report> {
    let text = files::read(&file(&project.root, &runbook.id, "json")).ok()?;
    let report: Report = serde_json::from_str(&text).ok()?;
    (report.version == VERSION && report.digest == runbook.digest()).then_some(report)
}

/// Removes the reports on these runbooks, or with `None` on all, so that none is taken for that of
/// a run which did not end.
pub fn forget(root: &Path, ids: Option<&[RunbookId]>) -> io::Result<()> {
    let removals = match ids {
        None => vec![fs::remove_dir_all(folder(root))],
        Some(ids) => (ids.iter())
            .flat_map(|id| ["json", "xml"].map(|end| fs::remove_file(file(root, id, end))))
            .collect(),
    };
    let mut errors = removals.into_iter().filter_map(Result::err);
    match errors.find(|error| error.kind() != io::ErrorKind::NotFound) {
        Some(error) => Err(files::at(&folder(root))(error)),
        None => Ok(()),
    }
}

pub(super) fn write(root: &Path, report: &Report) -> io::Result<()> {
    Project::scratch_in(root)?;
    fs::create_dir_all(folder(root)).map_err(files::at(&folder(root)))?;
    let path = file(root, &report.id, "json");
    fs::write(&path, serde_json::to_vec(report)?).map_err(files::at(&path))?;
    junit::write(&file(root, &report.id, "xml"), slice::from_ref(report))
}
