//! `pipeline prune`: finds the recordings that the newest run did not use.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use runbook_core::files;
use runbook_format::{Error, Project};
use runbook_pipeline::Call;
use runbook_runner::settings::variable;
use serde_json::json;

use super::stored::Runs;
use crate::exit::{Exit, Result};
use crate::global::Global;
use crate::output::{self, count};

/// In `.runbooks`.
const PRUNED: &str = "pruned";

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The folder of the recordings [default: RUNBOOKS_RECORDINGS, or recordings]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    /// Delete them, and keep copies in .runbooks/pruned
    #[arg(long)]
    delete: bool,
    /// Go on although an earlier run had a case that the newest lacks
    #[arg(long)]
    cases_removed: bool,
}

pub(super) fn run(global: &Global, runs: &Runs, arguments: &Arguments) -> Result {
    let used = used_recordings(runs, arguments)?;
    let default = variable("RUNBOOKS_RECORDINGS").unwrap_or("recordings".into());
    let folder = arguments.folder.clone().unwrap_or_else(|| runs.root.join(default));
    let (kept, unused): (Vec<_>, Vec<_>) =
        recordings(&folder)?.into_iter().partition(|name| used.contains(name));
    if kept.is_empty() {
        return Err(Error::new(format!(
            "the newest run used no recording of {}; name the folder that it used, and run with the cache on",
            folder.display()
        )));
    }
    if arguments.delete && !unused.is_empty() {
        let copies = Project::scratch_in(&runs.root)?.join(PRUNED);
        for name in &unused {
            put_aside(&folder.join(name), &copies.join(name))?;
        }
    }
    if global.json {
        output::json(&json!({ "unused": unused, "kept": kept.len(), "deleted": arguments.delete }));
        return Ok(Exit::Success);
    }
    for name in &unused {
        say!("{}", folder.join(name).display());
    }
    let (number, kept) = (count(unused.len(), "unused recording"), kept.len());
    if arguments.delete {
        say!("Deleted {number}, and kept {kept}. Copies are in .runbooks/{PRUNED}.");
    } else {
        say!("{number}, and {kept} in use. `--delete` deletes those that are listed.");
    }
    Ok(Exit::Success)
}

/// A program may use a recording that no test does, and it may have cost money.
fn put_aside(recording: &Path, copy: &Path) -> Result<()> {
    fs::create_dir_all(copy.parent().unwrap_or(copy)).map_err(files::at(copy))?;
    fs::copy(recording, copy).map_err(files::at(copy))?;
    Ok(fs::remove_file(recording).map_err(files::at(recording))?)
}

/// Only a whole run that passed shows all that is needed.
fn used_recordings(runs: &Runs, arguments: &Arguments) -> Result<HashSet<String>> {
    let newest = runs.get("1")?;
    if let Some(why) = &newest.why_unfinished {
        return Err(Error::new(format!("{why}; run all the cases again")));
    }
    if !newest.has_passed {
        return Err(Error::new(
            "the newest run did not pass, so it may not have reached all of its recordings",
        ));
    }
    let names = newest.by_name();
    let mut earlier = runs.all.iter().flat_map(|run| &run.cases);
    if let Some(case) = earlier.find(|case| !names.contains_key(&*case.name))
        && !arguments.cases_removed
    {
        return Err(Error::new(format!(
            "the newest run lacks the case {:?}; run all the cases, or pass --cases-removed if it is gone",
            case.name
        )));
    }
    let calls = newest.cases.iter().flat_map(|case| &case.trajectory).flat_map(Call::all);
    Ok(calls.filter_map(|call| call.recording.clone()).collect())
}

/// Each `<unit>/[<turn>.]<key>.json`, and no other file.
fn recordings(folder: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for unit in fs::read_dir(folder).map_err(files::at(folder))? {
        let unit = unit?;
        if !unit.file_type()?.is_dir() {
            continue;
        }
        for file in fs::read_dir(unit.path()).map_err(files::at(&unit.path()))? {
            let name = file?.file_name().to_string_lossy().into_owned();
            let key = name.strip_suffix(".json").and_then(|stem| stem.rsplit('.').next());
            if key.is_some_and(|key| key.len() == 32 && key.chars().all(|c| c.is_ascii_hexdigit()))
            {
                names.push(format!("{}/{name}", unit.file_name().display()));
            }
        }
    }
    names.sort();
    Ok(names)
}
