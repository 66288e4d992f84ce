//! Edits of `last_run` alone.

use std::collections::HashSet;

use super::change::{Change, editable};
use crate::record::{Edit, LastRun, put_entry, whole_last_run};
use crate::words::is_kebab_case;
use crate::{Error, PassKey, Project, Role, Runbook, RunbookFile};

/// Marks the recorded results of each runbook `outdated`. One that never ran stays as it is.
pub fn mark_outdated(project: &Project, files: &[RunbookFile]) -> Result<Change, Error> {
    let mut change = Change::default();
    for file in files {
        let checked = project.read(file);
        let runbook = if checked.runbook.was_read() { checked.runbook } else { checked.valid()? };
        change.edit_runbook(&runbook, Vec::from_iter(outdating(&runbook)?));
        if runbook.front.last_run.is_none() {
            change.notes.push(format!("{} has never run, so nothing is outdated", runbook.id));
        }
    }
    Ok(change)
}

/// The edit that marks the runbook's recorded results `outdated`, unless there is nothing to mark.
pub fn outdating(runbook: &Runbook) -> Result<Option<Edit>, Error> {
    let Some(before) = whole_last_run(runbook)? else { return Ok(None) };
    let mut last_run = LastRun { outdated: true, ..before.clone() };
    for proof in &mut last_run.cells {
        proof.outdated = true;
    }
    Ok((last_run != *before).then(|| put_last_run(runbook, &last_run)))
}

/// Moves the cells of one role to another name, in every runbook.
pub fn rename_role_cells(project: &Project, from: &Role, to: &Role) -> Result<Change, Error> {
    check_name(to.as_str())?;
    let mut change = Change::default();
    for runbook in editable(project, from.as_str(), |_| true)? {
        let edit = rename_passes(&runbook, |pass| {
            if pass.role.as_ref() == Some(from) {
                pass.role = Some(to.clone());
            }
        })?;
        if let Some(edit) = edit {
            change.edit_runbook(&runbook, vec![edit]);
        }
    }
    Ok(change)
}

pub(super) fn check_name(name: &str) -> Result<(), Error> {
    if is_kebab_case(name) {
        Ok(())
    } else {
        Err(Error::new(format!("\"{name}\" is not a valid name: use only a-z, 0-9 and `-`")))
    }
}

pub(super) fn put_last_run(runbook: &Runbook, last_run: &LastRun) -> Edit {
    put_entry(runbook, runbook.front.spans.last_run_entry, &last_run.render())
}

/// The edit that renames the passes in `last_run`, if any changes. Refuses to merge two cells.
pub(super) fn rename_passes(
    runbook: &Runbook,
    rename: impl Fn(&mut PassKey),
) -> Result<Option<Edit>, Error> {
    let Some(before) = &runbook.front.last_run else { return Ok(None) };
    let mut last_run = before.clone();
    for proof in &mut last_run.cells {
        rename(&mut proof.cell.pass);
    }
    let mut seen = HashSet::new();
    if let Some(twice) = last_run.cells.iter().find(|proof| !seen.insert(&proof.cell)) {
        let (path, cell) = (&runbook.source.path, &twice.cell);
        return Err(Error::new(format!(
            "nothing was written: {path} has the cell {cell} already, and one of the two would be lost"
        )));
    }
    Ok((last_run != *before).then(|| put_last_run(runbook, &last_run)))
}
