//! The crate's side: the dependency, the test target and its file.

use std::path::Path;

use runbook_core::files;
use runbook_format::edit::Change;
use runbook_format::{Error, Project, RunbookFile, Surface};
use toml_edit::{DocumentMut, InlineTable, Item, Table, value};

use crate::commands::has_faults;
use crate::exit::Result;

const TEST_FILE: &str = "tests/runbooks.rs";

/// A test file that builds: it leaves out, each with its reason, the runbooks that cannot run yet.
pub(super) fn tests(project: &Project, runbooks: &[RunbookFile]) -> String {
    let left_out = runbooks.iter().filter_map(|file| {
        let (checked, id) = (project.read(file), &file.id);
        let why = match &checked.runbook {
            _ if !checked.problems.is_empty() => format!("is invalid: `runbook check {id}`"),
            own if !own.runs_unasked() => return None,
            own if own.nothing_to_run().is_some() => "has no steps".into(),
            own if own.front.surface == Surface::Ui => {
                "needs the feature `ui` of runbook-harness".into()
            }
            own if has_faults(own) => {
                format!("needs the module that `runbook scaffold {id}` prints")
            }
            _ => return None,
        };
        crate::output::warning(format_args!("{TEST_FILE} leaves out {id}, which {why}"));
        Some(format!("    // It {why}.\n    \"!{id}\",\n"))
    });
    let left_out: String = left_out.collect();
    let globs =
        if left_out.is_empty() { "\"*\"".into() } else { format!("\n    \"*\",\n{left_out}") };
    format!(
        "use runbook_harness::prelude::*;

// A runbook that needs code gets a module, which `runbook scaffold <id>` prints.
runbooks!({globs});

runbook_harness::main!();
"
    )
}

pub(super) fn dependency(source: Option<&str>, https: bool) -> Result<InlineTable> {
    let beside_us = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("runbook-harness");
    let source = source
        .map(String::from)
        .or_else(installed_from_git)
        .or_else(|| beside_us.is_dir().then(|| beside_us.display().to_string()));
    let source = source.unwrap_or(env!("CARGO_PKG_VERSION").into());
    let mut dependency = InlineTable::new();
    if source.contains("://") {
        dependency.insert("git", source.into());
    } else if Path::new(&source).is_dir() {
        let folder = std::path::absolute(&source)?;
        let inner = Some(folder.join("runbook-harness")).filter(|inner| inner.is_dir());
        dependency.insert("path", inner.unwrap_or(folder).display().to_string().into());
    } else if source.starts_with(|c: char| c.is_ascii_digit()) {
        dependency.insert("version", source.into());
    } else {
        return Err(Error::new(format!("--harness: {source} is no folder, git URL or version")));
    }
    if https {
        dependency.insert("features", toml_edit::Array::from_iter(["tls-aws-lc"]).into());
    }
    Ok(dependency)
}

/// The URL that `cargo install --git` noted, in the folder above the program's.
fn installed_from_git() -> Option<String> {
    let notes = std::env::current_exe().ok()?.parent()?.with_file_name(".crates.toml");
    let notes = files::read(&notes).ok()?;
    let line =
        notes.lines().find(|line| line.starts_with(concat!("\"", env!("CARGO_PKG_NAME"), " ")))?;
    Some(line.split_once("(git+")?.1.split(['?', '#', ')']).next()?.to_owned())
}

/// `root` is the crate's, which may be below the project's.
pub(super) fn add_test_target(
    project: &Project,
    root: &Path,
    manifest: &str,
    dependency: InlineTable,
    tests: impl FnOnce() -> String,
    change: &mut Change,
) -> Result<()> {
    let path = |file: &str| {
        root.strip_prefix(&project.root).unwrap_or(root).join(file).display().to_string()
    };
    let refuse = |why: &dyn std::fmt::Display| Error::new(format!("Cargo.toml: {why}"));
    let mut document: DocumentMut = manifest.parse().map_err(|error| refuse(&error))?;
    if !document.contains_key("package") {
        return Err(refuse(
            &"it has no [package]; run this in the crate that is to hold the tests",
        ));
    }
    let dependencies =
        document.entry("dev-dependencies").or_insert(toml_edit::table()).as_table_like_mut();
    dependencies
        .ok_or_else(|| refuse(&"dev-dependencies is not a table"))?
        .entry("runbook-harness")
        .or_insert(value(dependency));
    let targets = document.entry("test").or_insert(toml_edit::array()).as_array_of_tables_mut();
    let targets = targets.ok_or_else(|| refuse(&"write its tests as [[test]] tables"))?;
    let has_file = root.join(TEST_FILE).exists();
    if has_file && !files::read(&root.join(TEST_FILE))?.contains("runbook_harness") {
        return Err(Error::new(format!(
            "{TEST_FILE} holds other tests, which `harness = false` would switch off; rename it"
        )));
    }
    if !targets.iter().any(|target| target.get("name").and_then(Item::as_str) == Some("runbooks")) {
        targets.push(Table::from_iter([("name", value("runbooks")), ("harness", value(false))]));
        if !has_file {
            change.edit(&path(TEST_FILE), "", tests());
        }
    }
    let edited = document.to_string();
    change.edit(
        &path("Cargo.toml"),
        manifest,
        if manifest.contains("\r\n") {
            edited.replace("\r\n", "\n").replace('\n', "\r\n")
        } else {
            edited
        },
    );
    Ok(())
}
