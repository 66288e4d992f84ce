//! `check`: the problems of runbooks and of their tests, without compiling or running them.

use std::collections::BTreeSet;

use runbook_core::diagnostic::{Diagnostic, Source, Span};
use runbook_format::{Checked, Chosen, Misplaced, RunbookId};
use serde_json::json;

use super::blockers_of;
use crate::cargo;
use crate::exit::{Exit, Result};
use crate::global::Global;
use crate::output::{self, RED, YELLOW, count};
use crate::test_code::{Standing, TestCode};
use crate::workspace::{Member, Workspace, shown_path};

/// A runbook that was written for functions may have hundreds.
const SHOWN_BLOCKERS: usize = 5;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Ids, globs such as 'billing.*', or paths [default: all]
    #[arg(value_name = "ID")]
    ids: Vec<String>,
}

/// What was found in one file.
struct Entry {
    id: String,
    source: Source,
    problems: Vec<Diagnostic>,
    warnings: Vec<Diagnostic>,
    /// What blocks cells under `runbook run`, in a runbook that no test takes.
    blockers: Vec<Diagnostic>,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// A runbook with no problem.
    Fine,
    /// A runbook that breaks the format.
    Invalid,
    /// A valid runbook on which the build of its test would fail.
    FailsTheBuild,
    /// A valid runbook that no test takes, and that `runbook run` cannot check in full.
    NeedsCode,
    /// A Rust file with problems.
    TestFile,
}

pub(crate) fn run(global: &Global, arguments: Arguments) -> Result {
    let mut workspace = Workspace::open(global, &arguments.ids)?;
    if let Some(project) = workspace.only_project() {
        match cargo::packages_around(&project.root) {
            Ok(packages) => workspace.packages = packages,
            Err(error) => output::warning(format_args!("no test was read, since {error}")),
        }
    }
    let (mut summary, mut entries) = (Summary::default(), Vec::new());
    for member in &workspace.members {
        let tests = TestCode::read(&member.project, &workspace.packages);
        let checked = check_project(member, &tests, |entry| {
            summary.add(&entry);
            if global.json { entries.push(entry.to_json()) } else { entry.print() }
        });
        checked.map_err(|error| member.blame(error))?;
    }
    if global.json {
        output::json(&json!({ "runbooks": entries }));
    } else {
        summary.print();
    }
    Ok(Exit::from_success(summary.invalid == 0 && summary.build_errors == 0))
}

fn check_project(member: &Member, tests: &TestCode, mut report: impl FnMut(Entry)) -> Result<()> {
    let project = &member.project;
    project.check_settings()?;
    let Chosen { files, misplaced, .. } = project.choose(&member.ids)?;
    let read = files.iter().map(|file| project.read(file));
    for checked in read.chain(misplaced.iter().map(Misplaced::checked)) {
        report(runbook_entry(member, checked, tests));
    }

    let chosen: BTreeSet<&RunbookId> = files.iter().map(|file| &file.id).collect();
    let real_root = project.root.canonicalize()?;
    for (file, errors) in &tests.errors {
        let mut problems = Vec::new();
        for error in errors {
            let is_chosen = error.runbook.as_ref().is_some_and(|id| chosen.contains(id));
            if member.ids.is_empty() || is_chosen {
                problems.push(error.diagnostic.clone());
            }
        }
        if problems.is_empty() {
            continue;
        }
        problems.sort_by_key(|problem| problem.span);
        let path = member.shown_path(&shown_path(&file.canonicalize()?, &real_root));
        let text = std::fs::read_to_string(file)?;
        let source = Source::new(&path, text.trim_start_matches('\u{feff}'));
        let (warnings, blockers) = (Vec::new(), Vec::new());
        report(Entry { id: path, source, problems, warnings, blockers, kind: Kind::TestFile });
    }
    Ok(())
}

fn runbook_entry(member: &Member, checked: Checked, tests: &TestCode) -> Entry {
    let Checked { runbook, mut problems, mut warnings } = checked;
    let (mut kind, mut blockers) = (Kind::Fine, Vec::new());
    match tests.standing(&runbook.id) {
        _ if !problems.is_empty() => kind = Kind::Invalid,
        Standing::Taken([]) | Standing::Unknown => {}
        Standing::Taken(faults) => (problems, kind) = (faults.to_vec(), Kind::FailsTheBuild),
        _ if !runbook.runs_unasked() => {}
        standing => {
            if matches!(standing, Standing::NotTaken) {
                warnings.push(not_taken(&runbook.id));
            }
            blockers = blockers_of(&runbook);
            if !blockers.is_empty() {
                kind = Kind::NeedsCode;
            }
        }
    }
    let mut source = Source::new(member.shown_path(&runbook.source.path), &runbook.source.text);
    for file in runbook.source.included() {
        source.include(member.shown_path(&file.path), &file.text);
    }
    Entry { id: member.shown_id(&runbook.id), source, problems, warnings, blockers, kind }
}

fn not_taken(id: &RunbookId) -> Diagnostic {
    Diagnostic::new(
        Span::default(),
        format!("no test target includes {id}, so `cargo test` never runs it"),
    )
    .help(format!("add it to `runbooks!(…)`, or give it a module: #[runbook(\"{id}\")]"))
}

impl Entry {
    fn to_json(&self) -> serde_json::Value {
        json!({
            "id": self.id,
            "path": self.source.path,
            "problems": output::diagnostics(&self.source, &self.problems),
            "warnings": output::diagnostics(&self.source, &self.warnings),
            "blockers": output::diagnostics(&self.source, &self.blockers),
            "needsMore": matches!(self.kind, Kind::FailsTheBuild | Kind::NeedsCode),
        })
    }

    fn print(&self) {
        for problem in &self.problems {
            say!("{RED}error{RED:#}: {}\n", self.source.render(problem));
        }
        for warning in &self.warnings {
            say!("{YELLOW}warning{YELLOW:#}: {}\n", self.source.render(warning));
        }
        for blocker in self.blockers.iter().take(SHOWN_BLOCKERS) {
            say!("{YELLOW}cannot run{YELLOW:#}: {}\n", self.source.render(blocker));
        }
        if self.blockers.len() > SHOWN_BLOCKERS {
            say!("and {} more in {}\n", self.blockers.len() - SHOWN_BLOCKERS, self.id);
        }
    }
}

#[derive(Default)]
struct Summary {
    runbooks: usize,
    invalid: usize,
    warnings: usize,
    /// But for those of invalid runbooks.
    build_errors: usize,
    need_code: Vec<String>,
}

impl Summary {
    fn add(&mut self, entry: &Entry) {
        if entry.kind != Kind::TestFile {
            self.runbooks += 1;
        }
        self.warnings += entry.warnings.len();
        match entry.kind {
            Kind::Fine => {}
            Kind::Invalid => self.invalid += 1,
            Kind::FailsTheBuild | Kind::TestFile => self.build_errors += entry.problems.len(),
            Kind::NeedsCode => self.need_code.push(entry.id.clone()),
        }
    }

    fn print(&self) {
        let (runbooks, warnings) =
            (count(self.runbooks, "runbook"), count(self.warnings, "warning"));
        let build =
            format!("{} would fail the build of the tests", count(self.build_errors, "problem"));
        match (self.invalid, self.build_errors) {
            (invalid, 0) => say!("{runbooks}: {invalid} invalid, {warnings}"),
            (0, _) => say!("{runbooks}: {build}, {warnings}"),
            (invalid, _) => say!("{runbooks}: {invalid} invalid, {build}, {warnings}"),
        }
        if let Some(first) = self.need_code.first() {
            let arguments = match first.rsplit_once(':') {
                Some((folder, id)) => format!("{id} --root {folder}"),
                None => first.clone(),
            };
            say!(
                "{} of them cannot run without functions or rewording, as `runbook scaffold {arguments}` shows",
                self.need_code.len()
            );
        }
    }
}
