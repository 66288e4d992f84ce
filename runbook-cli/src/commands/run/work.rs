//! From the options to the cells that run.

use std::collections::BTreeSet;

use runbook_format::{Error, Project, RunbookId};
use runbook_runner::record::NotPassed;
use runbook_runner::settings::Only;
use runbook_runner::{Selection, Settings, Work};

use super::filter::Filter;
use super::load::{Runbooks, load};
use super::options::Options;
use super::waivers::Waivers;
use crate::affected::Affected;
use crate::exit::Result;
use crate::output;

/// What the command line asks for. It is empty only if `settings.only` leaves nothing.
pub(super) fn asked_for(project: &Project, options: &Options, settings: &Settings) -> Result<Work> {
    let filter = &options.filter;
    let mut runbooks = read(project, options, |_| true)?;
    let mut selection = select(&runbooks, filter, None);
    // These are held against all that was asked for, or they would come and go with each change.
    if runbooks.invalid.is_empty() {
        filter.check(selection.jobs())?;
        if selection.jobs().is_empty() {
            let folder = &project.config.runbooks_folder;
            return Err(Error::new(format!("there is nothing to run in {folder}")));
        }
        if selection.jobs().iter().all(|job| job.plan().no_account) {
            return Err(Error::new(
                "nothing would be tested, since no selected role has an account; add each role to `accounts` in the config",
            ));
        }
    }
    for (name, _) in &settings.values {
        let written = format!("<{name}>");
        if !runbooks.valid.iter().any(|loaded| loaded.runbook.source.contains(&written)) {
            output::warning(format_args!("--var: no runbook uses `{written}`; check its spelling"));
        }
    }

    match &settings.only {
        None => {}
        Some(Only::Failed) => {
            let not_passed = NotPassed::load(&project.root, &runbooks.valid, settings)?;
            selection = select(&runbooks, filter, Some(&not_passed));
        }
        Some(Only::AffectedSince(rev)) => {
            let affected = Affected::since(project, rev)?.among(&options.ids)?;
            runbooks.valid.retain(|loaded| affected.contains(&loaded.runbook.id));
            runbooks.invalid.retain(|(id, _)| affected.contains(id));
            selection = select(&runbooks, filter, None);
        }
    }
    if let Some(shard) = filter.shard {
        selection.keep_shard(shard.number, shard.of);
    }
    Ok(with_invalid(selection, runbooks))
}

/// What the command line asks for of the runbooks that were `saved`. It may be empty.
pub(super) fn of_saved(
    project: &Project,
    options: &Options,
    saved: &BTreeSet<RunbookId>,
) -> Result<Work> {
    let runbooks = read(project, options, |id| saved.contains(id))?;
    Ok(with_invalid(select(&runbooks, &options.filter, None), runbooks))
}

pub(super) fn is_empty(work: &Work) -> bool {
    work.selection.runbooks().is_empty() && work.invalid.is_empty()
}

fn read(
    project: &Project,
    options: &Options,
    is_wanted: impl Fn(&RunbookId) -> bool,
) -> Result<Runbooks> {
    project.check_settings()?;
    let mut chosen = project.choose(&options.ids)?;
    let waivers = Waivers::new(&options.waive, &chosen.files)?;
    chosen.files.retain(|file| is_wanted(&file.id));
    chosen.misplaced.retain(|file| is_wanted(&file.checked().runbook.id));
    load(project, chosen, &options.filter, &waivers)
}

fn select(runbooks: &Runbooks, filter: &Filter, only: Option<&NotPassed>) -> Selection {
    Selection::new(&runbooks.valid, |loaded, pass, cell| {
        filter.takes_cell(&loaded.runbook, pass, cell)
            && only.is_none_or(|only| only.has_cell(&loaded.runbook, pass, cell))
    })
}

/// Adds the runbooks that cannot run, and prints why.
fn with_invalid(selection: Selection, runbooks: Runbooks) -> Work {
    for (_, problems) in &runbooks.invalid {
        output::error(format_args!("{problems}\n"));
    }
    Work { selection, invalid: runbooks.invalid, ..Work::default() }
}
