//! What the build of a project's tests would say of its runbooks, found without compiling.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use runbook_core::diagnostic::{Diagnostic, Span};
use runbook_format::script::Covers;
use runbook_format::{Project, RunbookId};
use runbook_source::{Glob, MacroUse, RunbookModule, SharedModule, Target, Verdict};

use crate::cargo::Package;

/// The test targets of one project.
#[derive(Default)]
pub(crate) struct TestCode {
    /// Each runbook that a test takes, with what in its file would fail the build.
    taken: BTreeMap<RunbookId, Vec<Diagnostic>>,
    /// Whether any target uses our macros.
    has_tests: bool,
    /// Whether a target may take runbooks in a way that cannot be followed.
    has_unseen_code: bool,
    /// What is wrong in the Rust, by file.
    pub(crate) errors: BTreeMap<PathBuf, Vec<CodeError>>,
}

pub(crate) struct CodeError {
    /// Its span counts from after any byte order mark.
    pub(crate) diagnostic: Diagnostic,
    /// The runbook of the module in which it stands.
    pub(crate) runbook: Option<RunbookId>,
}

/// How the tests stand to one runbook.
pub(crate) enum Standing<'a> {
    /// The project has no tests in Rust.
    NoTests,
    /// With what would fail the build.
    Taken(&'a [Diagnostic]),
    NotTaken,
    /// Code that cannot be followed may take it.
    Unknown,
}

impl TestCode {
    /// Reads the targets of those `packages` that belong to `project`.
    pub(crate) fn read(project: &Project, packages: &[Package]) -> Self {
        let root = project.root.canonicalize().ok();
        let ours = packages.iter().filter(|package| package.project_root() == root);
        let files: BTreeSet<&Path> = ours.flat_map(Package::test_files).collect();
        let mut code = Self::default();
        for file in files.into_iter().filter(|file| may_test_runbooks(file)) {
            code.read_target(project, &Target::read(file));
        }
        code
    }

    pub(crate) fn standing(&self, id: &RunbookId) -> Standing<'_> {
        match self.taken.get(id) {
            Some(problems) => Standing::Taken(problems),
            None if self.has_unseen_code => Standing::Unknown,
            None if self.has_tests => Standing::NotTaken,
            None => Standing::NoTests,
        }
    }

    fn read_target(&mut self, project: &Project, target: &Target) {
        self.has_tests |= !target.modules.is_empty() || !target.globs.is_empty();
        // The compiler reports a module that is not valid Rust. What it would cover is unknown.
        let is_broken = |found: &MacroUse| found.items().is_none();
        if target.modules.iter().chain(&target.shared).any(is_broken) {
            self.has_unseen_code = true;
            return;
        }
        self.has_unseen_code |= target.has_unseen_code;
        self.read_shared(project, target);
        let shared = target.shared_quotes();
        let with_module = self.read_modules(project, target, &shared);
        for found in &target.globs {
            let glob = Glob::parse(found.arguments.clone());
            match glob.and_then(|glob| glob.verdicts(project, &shared)) {
                Ok(verdicts) => {
                    for verdict in verdicts.iter().filter(|it| !with_module.contains(&it.file.id)) {
                        // What cannot be followed may hold a module for this runbook.
                        self.take(verdict, !found.is_conditional && !target.has_unseen_code);
                    }
                }
                Err(error) => self.add_errors(found, vec![error], None),
            }
        }
    }

    fn read_shared(&mut self, project: &Project, target: &Target) {
        for found in &target.shared {
            let mut module = SharedModule::read(&mut found.items().unwrap_or_default());
            module.check_used(project);
            if target.shared.len() > 1 {
                module.errors.push(syn::Error::new(found.span, SharedModule::ONLY_ONE));
            }
            self.add_errors(found, module.errors, None);
        }
    }

    /// Gives the runbooks that have a module.
    fn read_modules(
        &mut self,
        project: &Project,
        target: &Target,
        shared: &[Covers],
    ) -> HashSet<RunbookId> {
        let (mut with_module, mut surely_built) = (HashSet::new(), HashSet::new());
        for found in &target.modules {
            let (arguments, mut items) =
                (found.arguments.clone(), found.items().unwrap_or_default());
            let mut module = RunbookModule::read(Ok(project), arguments, &mut items, shared);
            let id = module.attached.as_ref().map(|attached| &attached.verdict.file.id);
            if let Some((id, attached)) = id.zip(module.attached.as_ref()) {
                self.take(&attached.verdict, !found.is_conditional);
                with_module.insert(id.clone());
                if !found.is_conditional && !surely_built.insert(id.clone()) {
                    let message = format!("{id} has a module in this target already");
                    module.errors.push(syn::Error::new(found.span, message));
                }
            }
            self.add_errors(found, module.errors, id);
        }
        with_module
    }

    /// `is_certain` says whether the build surely comes to this verdict.
    fn take(&mut self, verdict: &Verdict, is_certain: bool) {
        let problems = self.taken.entry(verdict.file.id.clone()).or_default();
        if !is_certain {
            return;
        }
        let known: BTreeSet<Span> = problems.iter().map(|problem| problem.span).collect();
        for fault in verdict.faults.iter().filter(|fault| !known.contains(&fault.diagnostic.span)) {
            problems.push(fault.diagnostic.clone());
        }
    }

    fn add_errors(&mut self, found: &MacroUse, errors: Vec<syn::Error>, id: Option<&RunbookId>) {
        if found.is_conditional {
            return;
        }
        for error in errors {
            // An error about missing tokens has no place of its own.
            let mut range = error.span().byte_range();
            if range.is_empty() {
                range = found.span.byte_range();
            }
            let diagnostic = Diagnostic::new(Span::new(range.start, range.end), error.to_string());
            let in_file = self.errors.entry(found.file.clone()).or_default();
            // Two targets may have the same file.
            if in_file.iter().all(|other| other.diagnostic != diagnostic) {
                in_file.push(CodeError { diagnostic, runbook: id.cloned() });
            }
        }
    }
}

/// A target that runs runbooks has `runbook_harness::main!` in its root file, or else is likely to
/// be named for them.
fn may_test_runbooks(root_file: &Path) -> bool {
    let is_named_so =
        root_file.iter().rev().take(2).any(|part| part.to_string_lossy().contains("runbook"));
    is_named_so || std::fs::read_to_string(root_file).is_ok_and(|text| text.contains("runbook"))
}
