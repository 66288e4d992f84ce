//! The one JUnit file of `RUNBOOKS_JUNIT`, which the crates of a workspace write together.
//!
//! Each project keeps its own results. A folder beside the JUnit file lists the projects of the
//! run, and whichever process writes the file reads the results of them all.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use runbook_core::files::{self, Lock};
use runbook_format::{Error, Project, RunbookId};
use serde::{Deserialize, Serialize};

use super::junit_files::remove_junit;
use super::marks::Start;
use super::run_folder::{hashed, run_folder};
use super::store::Store;
use crate::Settings;
use crate::report::junit;
use crate::results::RunbookResult;

/// The file, as one process of a run sees it.
pub(super) struct CombinedJunit<'a> {
    path: PathBuf,
    store: &'a Store,
    /// Whether the run may have found nothing to do.
    is_narrowed: bool,
}

/// A project that takes part in the run.
#[derive(Serialize, Deserialize)]
struct Member {
    root: PathBuf,
    /// Its results file. `None` if a process could not mark its start there.
    results: Option<PathBuf>,
}

/// What one project adds to the file.
struct Part<'r> {
    root: &'r Path,
    results: Vec<&'r RunbookResult>,
    /// Why the results are not all that the project should have given.
    gaps: Vec<String>,
}

impl<'a> CombinedJunit<'a> {
    /// `None` if no such file is asked for.
    pub(super) fn new(store: &'a Store, settings: &Settings) -> Option<Self> {
        let path = store.root.join(settings.junit_file.as_ref()?);
        Some(Self { path, store, is_narrowed: settings.only.is_some() })
    }

    /// Adds the project to the run, and leaves no file that says "passed". What other projects
    /// have reported stays in it, since this process may be the last and never end.
    pub(super) fn start(&self, is_marked: bool) -> io::Result<()> {
        remove_junit(&self.path)?;
        let Some((list, _lock)) = self.lock_list()? else { return Ok(()) };
        let results = is_marked.then(|| self.store.path.clone());
        let member = Member { root: self.store.root.clone(), results };
        let entry = list.join(format!("{}.json", hashed((&member.root, is_marked))));
        if !entry.exists() {
            fs::write(&entry, serde_json::to_vec(&member)?).map_err(files::at(&entry))?;
        }
        // Another process may have written it while this one waited for the lock.
        remove_junit(&self.path)?;
        let members = read_members(&list)?;
        if members.iter().any(|other| other.root != member.root) {
            self.write_with(None, &members)?;
        }
        Ok(())
    }

    /// Writes the file from this project's `results` and `gaps`, and those of the others.
    pub(super) fn write(&self, results: Vec<&RunbookResult>, gaps: Vec<String>) -> io::Result<()> {
        let ours = Part { root: &self.store.root, results, gaps };
        let Some((list, _lock)) = self.lock_list()? else {
            return self.write_with(Some(ours), &[]);
        };
        let mut others = read_members(&list)?;
        others.retain(|member| member.results.as_ref() != Some(&self.store.path));
        self.write_with(Some(ours), &others)
    }

    /// The folder that lists the run's projects. `None` where no other project can write the file.
    fn lock_list(&self) -> io::Result<Option<(PathBuf, Lock)>> {
        let is_stream = self.path.starts_with("/dev") && !self.path.starts_with("/dev/shm")
            || self.path.exists() && !self.path.is_file();
        let (Some(folder), Some(name)) = (self.path.parent(), self.path.file_name()) else {
            return Ok(None);
        };
        if is_stream || !self.store.may_be_shared {
            return Ok(None);
        }
        fs::create_dir_all(folder).map_err(files::at(folder))?;
        // Two crates may spell one file differently, as with `../all.xml`.
        let folder = fs::canonicalize(folder).map_err(files::at(folder))?;
        let lock_in = |parent: &Path| -> io::Result<_> {
            let lists = Project::scratch_in(parent)?.join("projects");
            let list = run_folder(&lists, (self.store.path.file_name(), &folder, name))?;
            let lock = Lock::exclusive(&list.join("lock"))?;
            Ok(Some((list, lock)))
        };
        // The file may be mounted by itself, in a folder that cannot be written.
        lock_in(&folder).or_else(|_| lock_in(&env::temp_dir()))
    }

    fn write_with(&self, ours: Option<Part>, members: &[Member]) -> io::Result<()> {
        let stored: Vec<_> = members.iter().map(Member::read).collect();
        let mut parts = Vec::new();
        for (member, (results, gaps)) in members.iter().zip(&stored) {
            let results = results.iter().collect();
            parts.push(Part { root: &member.root, results, gaps: gaps.clone() });
        }
        parts.extend(ours);
        // A file with no test in it would read as a suite that passed.
        if self.is_narrowed && parts.iter().all(|it| it.results.is_empty() && it.gaps.is_empty()) {
            return remove_junit(&self.path);
        }
        parts.sort_by_key(|part| part.root);
        if let Some(folder) = self.path.parent() {
            fs::create_dir_all(folder).map_err(files::at(&self.path))?;
        }
        junit::check_replaceable(&self.path)?;
        write_parts(&self.path, &parts)
    }
}

impl Member {
    /// The project's results so far, and what they lack.
    fn read(&self) -> (Vec<RunbookResult>, Vec<String>) {
        let stored = match &self.results {
            Some(file) => Store::read(file, |_| true),
            None => Err(Error::new("a run was refused, as its results could not be stored")),
        };
        match stored {
            Ok(run) => {
                let gaps = run.unfinished.iter().map(Start::describe).collect();
                let merged = RunbookResult::merge(run.results).into_values();
                (merged.filter(RunbookResult::has_test_cases).collect(), gaps)
            }
            Err(error) => (Vec::new(), vec![error.to_string()]),
        }
    }
}

fn read_members(list: &Path) -> io::Result<Vec<Member>> {
    let mut members = Vec::new();
    for entry in fs::read_dir(list).map_err(files::at(list))? {
        let path = entry?.path();
        if path.extension().is_some_and(|end| end == "json") {
            let member = serde_json::from_str(&files::read(&path)?);
            members.push(member.map_err(|error| files::at(&path)(error.into()))?);
        }
    }
    Ok(members)
}

fn write_parts(path: &Path, parts: &[Part]) -> io::Result<()> {
    let mut projects_with: HashMap<&RunbookId, usize> = HashMap::new();
    for result in parts.iter().flat_map(|part| &part.results) {
        *projects_with.entry(&result.id).or_default() += 1;
    }
    let (mut results, mut renamed, mut gaps) = (Vec::new(), Vec::new(), Vec::new());
    for part in parts {
        let project = project_name(part.root, parts);
        for &result in &part.results {
            if projects_with[&result.id] == 1 {
                results.push(result);
            } else {
                // Of two test cases with the same names, a CI server may show only one.
                let id = RunbookId::new(&format!("{project}/{}", result.id));
                renamed.push(RunbookResult { id, ..result.clone() });
            }
        }
        for gap in &part.gaps {
            gaps.push(if parts.len() == 1 { gap.clone() } else { format!("{project}: {gap}") });
        }
    }
    results.extend(&renamed);
    junit::write(path, &results, &gaps)
}

/// The path of `root` from the folder that holds all the projects.
fn project_name(root: &Path, parts: &[Part]) -> String {
    let holds_all = |folder: &&Path| parts.iter().all(|part| part.root.starts_with(folder));
    let common = root.ancestors().find(holds_all).unwrap_or(Path::new(""));
    match root.strip_prefix(common) {
        Ok(name) if name != Path::new("") => name.display().to_string(),
        _ => ".".to_owned(),
    }
}
