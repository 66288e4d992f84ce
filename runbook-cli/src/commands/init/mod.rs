//! `init`: sets a project up.

mod agents;
mod config;
mod framework;
mod manifest;

use std::path::Path;
use std::process::Command;

use runbook_core::files;
use runbook_format::edit::Change;
use runbook_format::write::{Draft, Http, Step};
use runbook_format::{CONFIG_PATH, Error, Project, RunbookId};
use runbook_runner::{Settings, check_base_url, status_of};

use self::framework::Framework;
use crate::draft::{add_draft, print_written};
use crate::exit::{Exit, Result};
use crate::global::Global;
use crate::output;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Where the app runs. The first runbook expects the status that it gives now
    /// [default: RUNBOOKS_BASE_URL, else http://127.0.0.1:8080 and 200]
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// What the first runbook asks for [default: /health if that answers, else /]
    #[arg(long)]
    path: Option<String>,
    /// Start the app in the test's process, afresh for each pass
    #[arg(long, value_name = "FRAMEWORK", conflicts_with_all = ["base_url", "path"])]
    in_process: Option<Framework>,
    /// Where the crate gets runbook-harness: a folder, a git URL or a version
    /// [default: where this command came from]
    #[arg(long, value_name = "SOURCE")]
    harness: Option<String>,
    /// Also add instructions for coding agents to AGENTS.md
    #[arg(long)]
    agents: bool,
}

/// Adds only what is missing, so it also serves a folder that has runbooks already.
pub(crate) fn run(global: &Global, arguments: Arguments) -> Result {
    let root = std::path::absolute(global.root.as_deref().unwrap_or(Path::new(".")))?;
    let mut change = Change::default();
    let framework = arguments.in_process;
    let (base_url, first_path) = match framework {
        Some(_) => (None, Some("/health".into())),
        None => (arguments.base_url.clone().or(Settings::from_env()?.base_url), arguments.path),
    };
    if let Some(url) = &base_url {
        check_base_url(url)?;
    }
    let manifest_path = root.join("Cargo.toml");
    let manifest = if manifest_path.is_file() { Some(files::read(&manifest_path)?) } else { None };
    if framework.is_some() && manifest.is_none() {
        return Err(Error::new("--in-process needs a Cargo.toml; run this in the app's crate"));
    }
    // A crate of a workspace shares the project above it, as the macro does.
    let above = Project::find_root(&root).ok();
    let before = above.map(|root| files::read(&root.join(CONFIG_PATH))).transpose()?;
    let text = match (&before, &arguments.base_url) {
        (None, _) if framework.is_some() => config::new_text(None, true),
        (None, _) => config::new_text(
            Some(base_url.as_deref().unwrap_or("http://127.0.0.1:8080")),
            manifest.is_some(),
        ),
        (Some(before), Some(url)) => config::with_base_url(before, url, manifest.is_some()),
        (Some(before), None) => before.clone(),
    };
    change.edit(CONFIG_PATH, before.as_deref().unwrap_or_default(), text.clone());
    let project_root = above.unwrap_or(&root);
    let read = |path: &str| {
        if path == CONFIG_PATH { Ok(text.clone()) } else { files::read(&project_root.join(path)) }
    };
    let project = Project::parse(project_root, read)?;
    let runbooks = if project.root.join(&project.config.runbooks_folder).exists() {
        project.files()?
    } else {
        Vec::new()
    };
    if runbooks.is_empty() {
        let (path, status) = first_request(base_url.as_deref(), first_path)?;
        let request = Http { method: "GET".into(), target: path.clone(), ..Http::default() };
        let mut draft = Draft::new(RunbookId::new("service.answers"), "The service is up");
        draft.add_step(Step {
            title: "The service answers".into(),
            endpoint: Some(format!("GET {path}")),
            text: Step::api_text(&request.blocks(), &format!("{status}.")),
            ..Step::default()
        });
        add_draft(&project, draft, &mut change)?;
    }
    if let Some(manifest) = &manifest {
        let url = base_url.or(project.config.api_base_url.clone());
        let https = framework.is_none() && url.is_some_and(|url| url.starts_with("https"));
        let dependency = manifest::dependency(arguments.harness.as_deref(), https)?;
        let target = manifest::TestTarget { dependency, framework, runbooks: &runbooks };
        manifest::add_test_target(&project, &root, manifest, target, &mut change)?;
    }
    if arguments.agents {
        agents::add_instructions(&project, manifest.is_some(), &mut change)?;
    }
    ignore_secrets(&project, &mut change)?;
    let _lock = project.lock()?;
    change.write(&project)?;
    print_written(global, &change);
    if !global.json {
        say!(
            "next: {}",
            if manifest.is_some() { "cargo test --test runbooks" } else { "runbook run" }
        );
        if root.ancestors().any(|folder| folder.join("Cargo.lock").exists()) && manifest.is_some() {
            say!(
                "If Cargo then fails to select a version, your Cargo.lock is too old: run `cargo update`."
            );
        }
    }
    Ok(Exit::Success)
}

/// Nothing is sent to an address that the user did not give.
fn first_request(base_url: Option<&str>, path: Option<String>) -> Result<(String, u16)> {
    let path = path.map(|path| format!("/{}", path.trim().trim_start_matches('/')));
    let fallback = path.clone().unwrap_or("/".into());
    let Some(base_url) = base_url else { return Ok((fallback, 200)) };
    if path.is_none()
        && let Ok(status @ 200..300) = status_of(base_url, "/health")?
    {
        return Ok(("/health".into(), status));
    }
    let why = match status_of(base_url, &fallback)? {
        Ok(status @ ..500) => return Ok((fallback, status)),
        Ok(status) => format!("GET {fallback} returned {status}"),
        Err(error) => error.to_string(),
    };
    output::warning(format_args!("{why}; the first runbook expects 200"));
    Ok((fallback, 200))
}

/// The docs send passwords to this file, so git must not take it.
fn ignore_secrets(project: &Project, change: &mut Change) -> Result<()> {
    let (file, gitignore) = (&project.config.secrets_file, project.root.join(".gitignore"));
    let check_ignore = Command::new("git")
        .args(["check-ignore", "-q", "--", file])
        .current_dir(&project.root)
        .output();
    // A folder that is no repository yet may become one after the file is written.
    if !check_ignore.is_ok_and(|output| output.status.success()) {
        let before = if gitignore.exists() { files::read(&gitignore)? } else { String::new() };
        let mut after = before.clone();
        if !before.lines().any(|line| line.trim_start_matches('/') == file) {
            if !after.is_empty() && !after.ends_with('\n') {
                after.push('\n');
            }
            after += &format!("/{file}\n");
        }
        change.edit(".gitignore", &before, after);
    }
    Ok(())
}
