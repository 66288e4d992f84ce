use std::path::Path;

use runbook_core::{files, json};
use runbook_format::edit::Change;
use runbook_format::{CONFIG_PATH, Error, Project, RunbookId, Surface};
use runbook_harness::engine::probe;
use toml_edit::{DocumentMut, InlineTable, Item, Table, value};

use super::new::{Draft, created};
use crate::{Exit, Global, Result, output};

const TEST_FILE: &str = "tests/runbooks.rs";
const TESTS: &str = "use runbook_harness::prelude::*;

// A runbook that needs code gets a module, which `runbook scaffold <id>` prints.
runbooks!(\"*\");

runbook_harness::main!();
";

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Where the app runs. The first runbook expects the status that it gives now
    /// [default: RUNBOOKS_BASE_URL, else http://127.0.0.1:8080 and 200]
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// What the first runbook asks for [default: /health if that answers, else /]
    #[arg(long)]
    path: Option<String>,
    /// Where the crate gets runbook-harness: a folder, a git URL or a version
    /// [default: where this command came from]
    #[arg(long, value_name = "SOURCE")]
    harness: Option<String>,
}

/// Adds only what is missing, so it also serves a folder that has runbooks already.
pub(crate) fn run(global: &Global, arguments: Arguments) -> Result {
    let root = std::path::absolute(global.root.as_deref().unwrap_or(Path::new(".")))?;
    let mut change = Change::default();
    let base_url = arguments
        .base_url
        .clone()
        .or_else(|| std::env::var("RUNBOOKS_BASE_URL").ok().filter(|url| !url.is_empty()));
    let manifest = root
        .join("Cargo.toml")
        .is_file()
        .then(|| files::read(&root.join("Cargo.toml")))
        .transpose()?;
    // A crate of a workspace shares the project above it, as the macro does.
    let above = Project::find_root(&root).ok();
    let project = if let Some(above) = above {
        let project = Project::load(above)?;
        if arguments.base_url.is_some() && arguments.base_url != project.config.api_base_url {
            output::warning(format_args!(
                "{CONFIG_PATH} is left as it is; set `tests.api.baseUrl` there"
            ));
        }
        project
    } else {
        let config =
            config(base_url.as_deref().unwrap_or("http://127.0.0.1:8080"), manifest.is_some());
        change.edit(CONFIG_PATH, "", config.clone());
        Project::parse(&root, |_| Ok(config.clone()))?
    };
    if !project.root.join(&project.config.runbooks_folder).exists() || project.files()?.is_empty() {
        let (path, status) = first_request(base_url.as_deref(), arguments.path)?;
        let step = format!(
            "Endpoint: GET {path}\nRequest:\n\n```http\nGET {path}\n```\n\nExpected: {status}."
        );
        let (id, step) =
            (RunbookId::new("service.answers"), ("The service answers", step.as_str()));
        Draft { id: &id, title: "The service is up", feature: None, surface: Surface::Api, step }
            .add_to(&project, &mut change)?;
    }
    if let Some(manifest) = &manifest {
        let first = change.files.len();
        let https = base_url
            .or(project.config.api_base_url.clone())
            .is_some_and(|url| url.starts_with("https"));
        add_test_target(
            &root,
            manifest,
            dependency(arguments.harness.as_deref(), https)?,
            &mut change,
        )?;
        let below = root.strip_prefix(&project.root).unwrap_or(&root);
        change.files[first..]
            .iter_mut()
            .for_each(|file| file.path = below.join(&file.path).display().to_string());
    }
    let _lock = project.lock()?;
    change.write(&project)?;
    created(global, &change);
    if !global.json {
        say!(
            "next: {}",
            if manifest.is_some() { "cargo test --test runbooks" } else { "runbook run" }
        );
    }
    Ok(Exit::Fine)
}

fn config(base_url: &str, in_crate: bool) -> String {
    let command = if in_crate {
        "RUNBOOKS_JUNIT={junit} cargo test --test runbooks -- {files}"
    } else {
        "runbook run {files} --junit {junit}"
    };
    let base_url = json::quote(base_url);
    format!(
        r#"{{
  "version": 1,
  "stack": "backend",
  "tests": {{
    "api": {{
      "tech": "rust",
      "framework": "runbook",
      "dir": "tests",
      "command": "{command}",
      "baseUrl": {base_url}
    }}
  }}
}}
"#
    )
}

/// Nothing is sent to an address that the user did not give.
fn first_request(base_url: Option<&str>, path: Option<String>) -> Result<(String, u16)> {
    let path = path.map(|path| format!("/{}", path.trim().trim_start_matches('/')));
    let fallback = path.clone().unwrap_or("/".into());
    let Some(base_url) = base_url else { return Ok((fallback, 200)) };
    if path.is_none()
        && let Ok(status @ 200..300) = probe(base_url, "/health")?
    {
        return Ok(("/health".into(), status));
    }
    let why = match probe(base_url, &fallback)? {
        Ok(status @ ..500) => return Ok((fallback, status)),
        Ok(status) => format!("GET {fallback} returned {status}"),
        Err(error) => error.to_string(),
    };
    output::warning(format_args!("{why}; the first runbook expects 200"));
    Ok((fallback, 200))
}

fn dependency(source: Option<&str>, https: bool) -> Result<InlineTable> {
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

fn add_test_target(
    root: &Path,
    manifest: &str,
    dependency: InlineTable,
    change: &mut Change,
) -> Result<()> {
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
            change.edit(TEST_FILE, "", TESTS.into());
        }
    }
    let edited = document.to_string();
    change.edit(
        "Cargo.toml",
        manifest,
        if manifest.contains("\r\n") {
            edited.replace("\r\n", "\n").replace('\n', "\r\n")
        } else {
            edited
        },
    );
    Ok(())
}
