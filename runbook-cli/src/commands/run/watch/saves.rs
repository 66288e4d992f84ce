//! Which runbooks were saved since the last look.

use std::collections::{BTreeMap, BTreeSet};

use runbook_format::{Checked, Project, RunbookId};

use super::stamps::Stamps;
use crate::exit::Result;

/// The runbooks of a project, as they were at the last look.
#[derive(Default)]
pub(super) struct Seen(BTreeMap<RunbookId, SeenRunbook>);

#[derive(Default)]
pub(super) struct Changes {
    /// With the new ones, and those that use a file that was saved.
    pub(super) saved: BTreeSet<RunbookId>,
    pub(super) removed: Vec<RunbookId>,
}

struct SeenRunbook {
    own_file: Stamps,
    used_files: Stamps,
    /// The report of its newest recorded run. Such a name starts with the time.
    report: Option<String>,
    meaning: Meaning,
}

/// What a run depends on. Recording one changes none of it.
#[derive(PartialEq)]
struct Meaning {
    digest: String,
    runs_unasked: bool,
    problems: Vec<String>,
}

impl Seen {
    pub(super) fn look(&mut self, project: &Project) -> Result<Changes> {
        let listing = project.listing()?;
        let (mut before, mut changes) = (std::mem::take(&mut self.0), Changes::default());
        let mut look_at = |id: &RunbookId, path: &str, read: &dyn Fn() -> Checked| {
            let (seen, was_saved) = SeenRunbook::update(before.remove(id), project, path, read);
            self.0.insert(id.clone(), seen);
            if was_saved {
                changes.saved.insert(id.clone());
            }
        };
        for file in &listing.files {
            look_at(&file.id, &file.path, &|| project.read(file));
        }
        for file in listing.misplaced(project) {
            let runbook = file.checked().runbook;
            look_at(&runbook.id, &runbook.source.path, &|| file.checked());
        }
        changes.removed = before.into_keys().collect();
        Ok(changes)
    }

    /// Takes note that we have just recorded into a runbook, so that this is not taken for a save.
    pub(super) fn note_recording(&mut self, project: &Project, id: &RunbookId) {
        let (Some(old), Ok(file)) = (self.0.get_mut(id), project.file(id)) else { return };
        let new = SeenRunbook::new(project, &file.path, &|| project.read(&file));
        if new.meaning == old.meaning {
            (old.own_file, old.report) = (new.own_file, new.report);
        }
    }
}

impl SeenRunbook {
    /// Gives the runbook as it is now, and whether it is to run.
    fn update(
        old: Option<Self>,
        project: &Project,
        path: &str,
        read: &dyn Fn() -> Checked,
    ) -> (Self, bool) {
        let Some(old) = old else { return (Self::new(project, path, read), true) };
        let was_written = old.own_file.changed(&project.root).is_some();
        let uses_saved_file = old.used_files.changed(&project.root).is_some();
        // An invalid one is always read again, since a file that it lacks may have come.
        if !was_written && !uses_saved_file && old.meaning.problems.is_empty() {
            return (old, false);
        }
        let new = Self::new(project, path, read);
        // To save the same text is how to ask for another run, but `runbook record` asks for none.
        let was_saved = was_written && new.report <= old.report;
        if was_saved || uses_saved_file || new.meaning != old.meaning {
            (new, true)
        } else if was_written {
            (Self { used_files: old.used_files, ..new }, false)
        } else {
            (old, false)
        }
    }

    fn new(project: &Project, path: &str, read: &dyn Fn() -> Checked) -> Self {
        let (mut own_file, mut used_files) = (Stamps::default(), Stamps::default());
        own_file.add(&project.root, path);
        let checked = read();
        for path in project.files_used_by(&checked) {
            used_files.add(&project.root, &path);
        }
        let Checked { runbook, problems, .. } = checked;
        let meaning = Meaning {
            digest: runbook.digest(),
            runs_unasked: runbook.runs_unasked(),
            problems: problems.into_iter().map(|problem| problem.message).collect(),
        };
        let report = runbook.front.last_run.and_then(|last_run| last_run.report);
        Self { own_file, used_files, report, meaning }
    }
}
