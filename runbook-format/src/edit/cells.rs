//! Edits of `last_run` alone.

use std::collections::HashSet;

use super::{Change, editable};
use crate::record::{Edit, LastRun, put_entry, whole_last_run};
use crate::text::splice;
use crate::words::is_kebab_case;
use crate::{Error, PassKey, Project, Role, Runbook, RunbookFile};

/// Says of each runbook that it has changed since it ran. One that never ran stays as it is.
pub fn mark_outdated(project: &Project, files: &[RunbookFile]) -> Result<Change, Error> {
    let mut change = Change::default();
    for file in files {
        let checked = project.read(file);
        let runbook = if checked.runbook.was_read() { checked.runbook } else { checked.valid()? };
        let Some(before) = whole_last_run(&runbook)? else {
            change.notes.push(format!("{} has never run, so nothing is outdated", runbook.id));
            continue;
        };
        let mut last_run = LastRun { outdated: true, ..before.clone() };
        last_run.cells.iter_mut().for_each(|proof| proof.outdated = true);
        let edit = (last_run != *before).then(|| put_last_run(&runbook, &last_run));
        change.edit(
            &file.path,
            &runbook.source.text,
            splice(&runbook.source.text, edit.into_iter().collect()),
        );
    }
    Ok(change)
}

/// Moves the cells of one role to another name, in every runbook.
pub fn rename_role_cells(project: &Project, from: &Role, to: &Role) -> Result<Change, Error> {
    check_name(to.as_str())?;
    let mut change = Change::default();
    for runbook in editable(project, from.as_str(), |_| true)? {
        let edit = rename(&runbook, |pass| {
            pass.role.iter_mut().filter(|role| *role == from).for_each(|role| *role = to.clone())
        })?;
        let source = &runbook.source;
        change.edit(&source.path, &source.text, splice(&source.text, edit.into_iter().collect()));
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
    put_entry(runbook, runbook.front.places.last_run_entry, &last_run.render())
}

/// The edit that gives cells other passes. Refuses to make one of two.
pub(super) fn rename(
    runbook: &Runbook,
    rename: impl Fn(&mut PassKey),
) -> Result<Option<Edit>, Error> {
    let Some(before) = &runbook.front.last_run else { return Ok(None) };
    let mut last_run = before.clone();
    last_run.cells.iter_mut().for_each(|proof| rename(&mut proof.cell.pass));
    let mut seen = HashSet::new();
    if let Some(twice) = last_run.cells.iter().find(|proof| !seen.insert(&proof.cell)) {
        let (path, cell) = (&runbook.source.path, &twice.cell);
        return Err(Error::new(format!(
            "nothing was written: {path} has the cell {cell} already, and one of the two would be lost"
        )));
    }
    Ok((last_run != *before).then(|| put_last_run(runbook, &last_run)))
}
