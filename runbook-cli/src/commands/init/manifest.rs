//! What `init` adds to a crate: the dependency, the test target and its file.

use std::path::Path;

use runbook_core::files;
use runbook_format::edit::Change;
use runbook_format::{Error, Project, RunbookFile, Surface};
use toml_edit::{DocumentMut, InlineTable, Item, Table, value};

use super::framework::Framework;
use crate::commands::blockers_of;
use crate::exit::Result;
use crate::output;

const TEST_FILE: &str = "tests/runbooks.rs";

/// What a crate is to get.
pub(super) struct TestTarget<'a> {
    /// The entry for runbook-harness, unless the crate has one.
    pub(super) dependency: InlineTable,
    /// That of an app which is to start in process.
    pub(super) framework: Option<Framework>,
    pub(super) runbooks: &'a [RunbookFile],
}

/// A test file that builds: it leaves out, each with its reason, the runbooks that cannot run yet.
/// `app` is the code that starts the app in process.
fn test_file(project: &Project, runbooks: &[RunbookFile], app: Option<&str>) -> String {
    let mut left_out = String::new();
    for file in runbooks {
        if let Some(why) = why_left_out(project, file) {
            output::warning(format_args!("{TEST_FILE} leaves out {}, which {why}", file.id));
            left_out += &format!("    // It {why}.\n    \"!{}\",\n", file.id);
        }
    }
    let globs =
        if left_out.is_empty() { "\"*\"".into() } else { format!("\n    \"*\",\n{left_out}") };
    let (top, harness) = match app {
        Some(code) => (code, "Harness::new().app(start)"),
        None => ("use runbook_harness::prelude::*;\n", ""),
    };
    format!(
        "{top}
// A runbook that needs code gets a module, which `runbook scaffold <id>` prints.
runbooks!({globs});

runbook_harness::main!({harness});
"
    )
}

/// Why a runbook would keep the test file from building, as the end of a sentence about it.
fn why_left_out(project: &Project, file: &RunbookFile) -> Option<String> {
    let (checked, id) = (project.read(file), &file.id);
    let runbook = &checked.runbook;
    if !checked.problems.is_empty() {
        Some(format!("is invalid: `runbook check {id}`"))
    } else if !runbook.runs_unasked() {
        None
    } else if runbook.nothing_to_run().is_some() {
        Some("has no steps".into())
    } else if runbook.front.surface == Surface::Ui {
        Some("needs the feature `ui` of runbook-harness".into())
    } else if !blockers_of(runbook).is_empty() {
        Some(format!("needs the module that `runbook scaffold {id}` prints"))
    } else {
        None
    }
}

/// The entry for runbook-harness. `source` is a folder, a git URL or a version.
pub(super) fn dependency(source: Option<&str>, https: bool) -> Result<InlineTable> {
    let source = source.map_or_else(default_source, String::from);
    let mut dependency = InlineTable::new();
    if source.contains("://") {
        dependency.insert("git", source.into());
    } else if Path::new(&source).is_dir() {
        let folder = std::path::absolute(&source)?;
        let inner = folder.join("runbook-harness");
        let path = if inner.is_dir() { inner } else { folder };
        dependency.insert("path", path.display().to_string().into());
    } else if source.starts_with(|c: char| c.is_ascii_digit()) {
        dependency.insert("version", source.into());
    } else {
        return Err(Error::new(format!(
            "--harness: {source} is not a folder, a git URL or a version"
        )));
    }
    if https {
        dependency.insert("features", toml_edit::Array::from_iter(["tls-aws-lc"]).into());
    }
    Ok(dependency)
}

/// Where this program came from.
fn default_source() -> String {
    if let Some(url) = installed_from_git() {
        return url;
    }
    let beside_us = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("runbook-harness");
    if beside_us.is_dir() {
        beside_us.display().to_string()
    } else {
        env!("CARGO_PKG_VERSION").into()
    }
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
    target: TestTarget,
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
    let TestTarget { dependency, framework, runbooks } = target;
    let mut app = None;
    if let Some(framework) = framework {
        let package = framework.package();
        let Some(version) = required_version(&document, package) else {
            return Err(refuse(&format!(
                "the test file needs {package}; run this in the app's crate, or `cargo add --dev {package}`"
            )));
        };
        app = Some(framework.template(version));
    }
    let dependencies =
        document.entry("dev-dependencies").or_insert(toml_edit::table()).as_table_like_mut();
    let harness = dependencies
        .ok_or_else(|| refuse(&"dev-dependencies is not a table"))?
        .entry("runbook-harness")
        .or_insert(value(dependency));
    if framework.is_some() {
        add_feature(harness, "tracing")
            .ok_or_else(|| refuse(&"cannot add the feature `tracing` to runbook-harness"))?;
    }
    let targets = document.entry("test").or_insert(toml_edit::array()).as_array_of_tables_mut();
    let targets = targets.ok_or_else(|| refuse(&"write its tests as [[test]] tables"))?;
    let has_file = root.join(TEST_FILE).exists();
    if has_file && !files::read(&root.join(TEST_FILE))?.contains("runbook_harness") {
        return Err(Error::new(format!(
            "{TEST_FILE} holds other tests, which `harness = false` would switch off; rename it"
        )));
    }
    if has_file && framework.is_some() && !starts_an_app(&files::read(&root.join(TEST_FILE))?) {
        return Err(Error::new(format!(
            "{TEST_FILE} exists, and starts no app; move it away, and copy its modules into the new one"
        )));
    }
    let is_ours = |target: &Table| target.get("name").and_then(Item::as_str) == Some("runbooks");
    if !targets.iter().any(is_ours) {
        targets.push(Table::from_iter([("name", value("runbooks")), ("harness", value(false))]));
    }
    // A target with a `path` has its file elsewhere.
    let is_elsewhere = targets.iter().any(|target| is_ours(target) && target.contains_key("path"));
    if !has_file && !is_elsewhere {
        change.edit(&path(TEST_FILE), "", test_file(project, runbooks, app));
    }
    let mut edited = document.to_string();
    if manifest.contains("\r\n") {
        edited = edited.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    change.edit(&path("Cargo.toml"), manifest, edited);
    Ok(())
}

/// `None` if the crate does not depend on `package`. It is empty if the entry names no version.
fn required_version<'m>(manifest: &'m DocumentMut, package: &str) -> Option<&'m str> {
    let entry_in = |table| manifest.get(table)?.get(package);
    let entry = entry_in("dependencies").or_else(|| entry_in("dev-dependencies"))?;
    Some(entry.get("version").unwrap_or(entry).as_str().unwrap_or_default())
}

fn starts_an_app(test_file: &str) -> bool {
    test_file.contains(".app(") || test_file.contains(".in_process(")
}

/// `None` if the entry has no form that Cargo knows.
fn add_feature(dependency: &mut Item, feature: &str) -> Option<()> {
    if let Some(version) = dependency.as_str() {
        *dependency = value(InlineTable::from_iter([("version", version)]));
    }
    let features = dependency.as_table_like_mut()?.entry("features");
    let features = features.or_insert(value(toml_edit::Array::new())).as_array_mut()?;
    if !features.iter().any(|listed| listed.as_str() == Some(feature)) {
        features.push(feature);
        if let Some(table) = dependency.as_inline_table_mut() {
            table.fmt();
        }
    }
    Some(())
}
