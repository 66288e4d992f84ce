//! A project at a revision and now, and all that differs.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};

use runbook_format::config::Registry;
use runbook_format::{CONFIG_PATH, Checked, Error, Project, Role, RunbookId};
use serde::Serialize;

use super::access::StepAccess;
use super::changes::{self, ChangedStep};
use super::permissions::{self, PermissionChange};
use crate::exit::Result;
use crate::git::Revision;

/// What one version of a project says.
#[derive(Default)]
pub(super) struct Version {
    /// The draft and active ones. The others never run, and so prove nothing.
    runbooks: BTreeMap<RunbookId, Vec<StepAccess>>,
    pub(super) invalid: BTreeMap<RunbookId, Error>,
    registry: Registry,
}

impl Version {
    pub(super) fn now(project: &Project) -> Result<Self> {
        let mut version = Self::of(project);
        for file in project.files()? {
            version.add(project, &file.id, Ok(project.read(&file)));
        }
        Ok(version)
    }

    /// Empty if the revision has no config. `now` says where the project is.
    pub(super) fn at(revision: &Revision, now: &Project) -> Result<Self> {
        if revision.read(CONFIG_PATH).is_err_and(|error| error.kind() == ErrorKind::NotFound) {
            return Ok(Self::default());
        }
        let project = Project::parse(&now.root, |path| revision.read(path))?;
        let mut version = Self::of(&project);
        for file in revision.runbook_files(&project)? {
            version.add(&project, &file.id, revision.check(&project, &file));
        }
        Ok(version)
    }

    fn of(project: &Project) -> Self {
        Self { registry: project.registry.clone().unwrap_or_default(), ..Self::default() }
    }

    fn add(&mut self, project: &Project, id: &RunbookId, checked: io::Result<Checked>) {
        if checked.as_ref().is_ok_and(|checked| !checked.runbook.runs_unasked()) {
            return;
        }
        match checked.map_err(Error::from).and_then(Checked::valid) {
            Ok(runbook) => {
                _ = self.runbooks.insert(id.clone(), StepAccess::all_of(project, &runbook))
            }
            Err(problems) => _ = self.invalid.insert(id.clone(), problems),
        }
    }

    fn ids(&self) -> BTreeSet<&RunbookId> {
        self.runbooks.keys().chain(self.invalid.keys()).collect()
    }

    fn steps(&self, id: &RunbookId) -> &[StepAccess] {
        self.runbooks.get(id).map_or(&[], Vec::as_slice)
    }
}

pub(super) struct Comparison<'a> {
    pub(super) steps: Vec<ChangedStep<'a>>,
    pub(super) permissions: Vec<PermissionChange>,
    pub(super) runbooks: Members<&'a RunbookId>,
    pub(super) roles: Members<&'a Role>,
    /// Nothing is known of what these say now.
    pub(super) invalid_now: Vec<&'a RunbookId>,
    /// All their steps count as new.
    pub(super) invalid_before: Vec<&'a RunbookId>,
}

/// What has come and gone.
#[derive(Serialize)]
pub(super) struct Members<T> {
    pub(super) new: BTreeSet<T>,
    pub(super) removed: BTreeSet<T>,
}

impl<T: Ord + Clone> Members<T> {
    fn between(old: BTreeSet<T>, new: BTreeSet<T>) -> Self {
        Self { new: &new - &old, removed: &old - &new }
    }
}

impl<'a> Comparison<'a> {
    pub(super) fn new(old: &'a Version, new: &'a Version) -> Self {
        let mut steps = Vec::new();
        for id in &old.ids() | &new.ids() {
            if !new.invalid.contains_key(id) {
                steps.extend(changes::compare(id, old.steps(id), new.steps(id)));
            }
        }
        let roles = |version: &'a Version| version.registry.roles().iter().collect();
        Self {
            steps,
            permissions: permissions::compare(&old.registry, &new.registry),
            runbooks: Members::between(old.ids(), new.ids()),
            roles: Members::between(roles(old), roles(new)),
            invalid_now: new.invalid.keys().collect(),
            invalid_before: old.invalid.keys().filter(|id| !new.invalid.contains_key(id)).collect(),
        }
    }
}
