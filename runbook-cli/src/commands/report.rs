//! `report`: writes the newest run as one HTML file.

use std::path::{Path, PathBuf};

use runbook_core::files;
use runbook_format::coverage::{Coverage, Standard};
use runbook_format::{CONFIG_PATH, Error, Project, RunbookId};
use runbook_runner::probe;
use runbook_runner::results::{RunbookResult, Subject};
use serde_json::json;

use crate::exit::{Exit, Result};
use crate::global::Global;
use crate::report::{self, Chapter};
use crate::workspace::{Member, Workspace};
use crate::{coverage_grid, output, runs};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The shards of one run, as for `record` [default: this project's newest run]
    #[arg(value_name = "DIR")]
    shards: Vec<PathBuf>,
    /// The file to write [default: .runbooks/report.html]
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Add the coverage grid of this OpenAPI document [default: the file in `harness.openapi`]
    #[arg(long, value_name = "FILE")]
    openapi: Option<PathBuf>,
}

pub(crate) fn run(global: &Global, arguments: Arguments) -> Result {
    let workspace = open_workspace(global)?;
    let out = match &arguments.out {
        Some(out) => out.clone(),
        None => Project::without_runbooks(&workspace.root)?.scratch()?.join("report.html"),
    };
    // A mistyped `--out` must not overwrite a runbook.
    if out.exists() && !out.extension().is_some_and(|end| end == "html" || end == "htm") {
        return Err(Error::new(format!(
            "{} exists and is not an HTML file, so it was not overwritten; choose another path",
            out.display()
        )));
    }
    let mut content = Content::default();
    match (workspace.only_project(), &arguments.openapi) {
        (Some(project), Some(file)) => {
            content.coverage = Some(coverage_grid::empty(project, Some(file))?);
        }
        // A report is also written when the app is down, so it asks the app for no document.
        (Some(project), None) => {
            let named = project.config.harness.openapi.as_ref();
            let file = named.map(|it| project.root.join(&it.document)).filter(|it| it.is_file());
            if let Some(file) = file {
                content.coverage = Some(coverage_grid::empty(project, Some(&file))?);
            }
        }
        (None, None) if arguments.shards.is_empty() => {}
        (None, _) => {
            return Err(Error::new(
                "shards and `--openapi` apply to a single project; choose one with `--root`",
            ));
        }
    }
    for member in &workspace.members {
        if let Err(error) = content.add(member, &arguments.shards) {
            // The page of an earlier run must not be taken for this one's.
            let _ = std::fs::remove_file(&out);
            return Err(member.blame(error));
        }
    }

    let Content { chapters, cases, probed, coverage } = content;
    let page = report::page(&arguments.shards, chapters, &cases, &probed, coverage.as_ref());
    if let Some(folder) = out.parent() {
        std::fs::create_dir_all(folder).map_err(files::at(&out))?;
    }
    std::fs::write(&out, page).map_err(files::at(&out))?;
    if global.json {
        output::json(&json!({ "report": out }));
    } else {
        say!("{}", out.display());
    }
    Ok(Exit::Success)
}

/// What the page shows.
#[derive(Default)]
struct Content {
    chapters: Vec<Chapter>,
    /// The results of units and pipelines.
    cases: Vec<RunbookResult>,
    probed: Vec<probe::Report>,
    coverage: Option<Coverage>,
}

impl Content {
    fn add(&mut self, member: &Member, shards: &[PathBuf]) -> Result<()> {
        let project = &member.project;
        let has_runbooks = project.root.join(CONFIG_PATH).exists();
        let files = if has_runbooks { project.files()? } else { Vec::new() };
        let mut results = RunbookResult::merge(runs::read(project, shards)?);
        for file in files {
            let checked = project.read_as_of_now(&file);
            if let Some(coverage) = &mut self.coverage
                && checked.problems.is_empty()
            {
                coverage_grid::add(coverage, project, &checked.runbook, Standard::Stated);
            }
            if let Some(report) = probe::stored(project, &checked.runbook) {
                let id = RunbookId::new(&member.shown_id(&file.id));
                self.probed.push(probe::Report { id, ..report });
            }
            let chapter = Chapter::new(project, checked, results.remove(&file.id));
            self.chapters.push(chapter.shown_as(&member.shown_id(&file.id)));
        }
        for mut result in results.into_values() {
            result.id = RunbookId::new(&member.shown_id(&result.id));
            if result.subject == Subject::Cases {
                self.cases.push(result);
            } else {
                output::warning(format_args!(
                    "the run has {}, which is no longer a runbook of the project",
                    result.id
                ));
            }
        }
        Ok(())
    }
}

/// A crate with only pipelines has runs, but no config.
fn open_workspace(global: &Global) -> Result<Workspace> {
    let start = std::path::absolute(global.root.as_deref().unwrap_or(".".as_ref()))?;
    let is_root = |folder: &&Path| {
        [CONFIG_PATH, ".runbooks/runs"].iter().any(|marker| folder.join(marker).exists())
    };
    if let Some(root) = start.ancestors().find(is_root)
        && !root.join(CONFIG_PATH).exists()
    {
        return Ok(Workspace::of(Project::without_runbooks(root)?, &[]));
    }
    Workspace::open(global, &[])
}
