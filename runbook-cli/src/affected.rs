//! Which runbooks the changes since a git revision affect, and why.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::fmt;

use runbook_core::diagnostic::printable;
use runbook_format::{Checked, Project, Runbook, RunbookFile, RunbookId, normalize_path};
use serde::Serialize;

use crate::exit::Result;
use crate::git::Revision;
use crate::output;
use crate::workspace::shown_path;

pub(crate) struct Affected<'p> {
    project: &'p Project,
    revision: Revision,
    /// From the repository's top, less what recording a run writes.
    changed: BTreeSet<String>,
    /// The runbooks that the revision has.
    old_files: BTreeSet<RunbookFile>,
    /// Those that hold for every runbook.
    common: Vec<Reason>,
    /// The files of each `diff <base>...<sha>` so far, since many runbooks may come from one.
    diffs: RefCell<HashMap<String, BTreeSet<String>>>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) struct Reason {
    kind: Kind,
    /// The file that changed, from the project's root.
    path: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    New,
    Edited,
    Uses,
    Source,
    Settings,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            Kind::New => f.write_str("new"),
            Kind::Edited => f.write_str("edited"),
            Kind::Uses => write!(f, "uses {}", self.path),
            Kind::Source => write!(f, "source {}", self.path),
            Kind::Settings => write!(f, "settings in {}", self.path),
        }
    }
}

impl<'p> Affected<'p> {
    pub(crate) fn since(project: &'p Project, rev: &str) -> Result<Self> {
        let revision = Revision::find(&project.root, rev)?;
        let (changed, old_files) = (revision.changed_files()?, revision.runbook_files(project)?);
        let (common, diffs) = Default::default();
        let mut affected = Self { project, revision, changed, old_files, common, diffs };
        affected.forget_recordings()?;
        for path in project.settings_files() {
            affected.common.extend(affected.reasons_at(Kind::Settings, &path));
        }
        Ok(affected)
    }

    /// What to say when no runbook is affected.
    pub(crate) fn none_since(rev: &str) -> String {
        format!(
            "no selected runbook has changed since {rev}, nor a file that it uses or has in `sources`"
        )
    }

    /// Those that are affected of the runbooks that `ids` name.
    pub(crate) fn among(&self, ids: &[String]) -> Result<BTreeSet<RunbookId>> {
        let chosen = self.project.choose(ids)?;
        let misplaced = chosen.misplaced.iter().map(|file| file.checked());
        let mut affected = BTreeSet::new();
        for checked in chosen.files.iter().map(|file| self.project.read(file)).chain(misplaced) {
            if !self.reasons(&checked).is_empty() {
                affected.insert(checked.runbook.id);
            }
        }
        Ok(affected)
    }

    /// Why a runbook is affected. Empty if it is not.
    pub(crate) fn reasons(&self, checked: &Checked) -> Vec<Reason> {
        let runbook = &checked.runbook;
        if !runbook.runs_unasked() {
            return Vec::new();
        }
        let file = RunbookFile { id: runbook.id.clone(), path: runbook.source.path.clone() };
        let mut reasons = BTreeSet::from_iter(self.common.clone());
        let mut used = self.project.files_used_by(checked);
        if !self.old_files.contains(&file) {
            reasons.insert(Reason { kind: Kind::New, path: file.path.clone() });
        } else if !self.changes_at(&file.path).is_empty() {
            reasons.insert(Reason { kind: Kind::Edited, path: file.path.clone() });
        } else if !checked.problems.is_empty()
            && let Ok(old) = self.revision.check(self.project, &file)
        {
            // It may be invalid because a file that it included is gone.
            used.extend(self.project.files_used_by(&old));
        }
        for path in used {
            reasons.extend(self.reasons_at(Kind::Uses, &path));
        }
        for source in &runbook.front.sources {
            for path in self.paths_of_source(runbook, source) {
                reasons.extend(self.reasons_at(Kind::Source, &path));
            }
        }
        Vec::from_iter(reasons)
    }

    /// Takes the run reports out of the changes, and the runbooks that differ only in what a run records.
    fn forget_recordings(&mut self) -> Result<()> {
        let project = self.project;
        let mut recorded = self.changes_at(&format!("{}/_runs", project.config.runbooks_folder));
        for file in project.files()? {
            let changes = self.changes_at(&file.path);
            if changes.is_empty() {
                continue;
            }
            // Both get today's included files, which are a reason of their own.
            let Ok(old_text) = self.revision.read(&file.path) else { continue };
            let (old, new) = (project.check(&file, old_text), project.read(&file));
            if old.runbook.digest() == new.runbook.digest()
                && old.problems.is_empty() == new.problems.is_empty()
            {
                recorded.extend(changes);
            }
        }
        for path in recorded {
            self.changed.remove(&path);
        }
        Ok(())
    }

    fn reasons_at(&self, kind: Kind, path: &str) -> Vec<Reason> {
        let changes = self.changes_at(path).into_iter();
        changes.map(|path| Reason { kind, path: self.revision.path_in_project(&path) }).collect()
    }

    /// The changes of a file, or of those in a folder. `path` starts at the project's root.
    fn changes_at(&self, path: &str) -> BTreeSet<String> {
        let real = self.project.root.join(path).canonicalize().ok();
        let behind_link = real.map(|real| shown_path(&real, &self.revision.top));
        let mut changes = BTreeSet::new();
        for path in [self.revision.path_in_repository(path)].into_iter().chain(behind_link) {
            let inside = if path.is_empty() { String::new() } else { format!("{path}/") };
            let later = self.changed.range(inside.clone()..);
            changes.extend(later.take_while(|other| other.starts_with(&inside)).cloned());
            // Git lists a submodule as one file.
            let ends = path.match_indices('/').map(|(at, _)| at).chain([path.len()]);
            changes.extend(ends.filter_map(|end| self.changed.get(&path[..end])).cloned());
        }
        changes
    }

    /// The files and folders that an entry of `sources` stands for, from the project's root.
    fn paths_of_source(&self, runbook: &Runbook, source: &str) -> Vec<String> {
        let warn = |why: &str| {
            let (id, source) = (&runbook.id, printable(source));
            output::warning(format_args!("{id}: `{source}` in `sources` is left out: {why}"));
        };
        let source = source.trim();
        let (word, rest) = source.split_once(char::is_whitespace).unwrap_or((source, ""));
        match (word.to_lowercase().as_str(), rest.trim()) {
            ("file" | "dir", path) if !path.is_empty() => {
                let found = self.locate(path);
                if found.is_none() {
                    warn("there is no such path");
                }
                Vec::from_iter(found)
            }
            ("diff", range) if !range.is_empty() => {
                let mut diffs = self.diffs.borrow_mut();
                let files = diffs.entry(range.to_owned()).or_insert_with(|| {
                    let ends = range.split_once("...").or(range.split_once(".."));
                    let files = ends.map(|(base, head)| self.revision.files_of_diff(base, head));
                    files.and_then(|files| files.ok()).unwrap_or_else(|| {
                        warn("git does not have those commits");
                        BTreeSet::new()
                    })
                });
                let changed = files.intersection(&self.changed);
                changed.map(|path| self.revision.path_in_project(path)).collect()
            }
            ("route" | "map", rest) if !rest.is_empty() => Vec::new(),
            // The path of a spec or a test. A ticket's id or a link is none that exists.
            _ => Vec::from_iter(self.locate(source)),
        }
    }

    /// A path that exists or has just been removed, read from the project's root or else from the
    /// repository's top. It may end in a place, as `spec.md#orders` and `api.rs:12` do.
    fn locate(&self, written: &str) -> Option<String> {
        let without_place = written.split(['#', ':']).next().unwrap_or_default();
        // A glob stands for the folder that it starts in.
        let folder_of_glob = written
            .split_once('*')
            .map(|(start, _)| start.rsplit_once('/').map_or(".", |(folder, _)| folder));
        let readings = [written, without_place].into_iter().chain(folder_of_glob);
        let readings = readings.filter(|path| !path.is_empty()).map(normalize_path);
        let mut paths =
            readings.flat_map(|path| [path.clone(), self.revision.path_in_project(&path)]);
        paths
            .find(|path| self.project.root.join(path).exists() || !self.changes_at(path).is_empty())
    }
}
