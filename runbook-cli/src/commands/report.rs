//! `report`: writes the newest run as one HTML file.

use std::path::{Path, PathBuf};

use runbook_core::files;
use runbook_format::coverage::Standard;
use runbook_format::{CONFIG_PATH, Error, Project, RunbookFile};
use runbook_runner::results::{RunbookResult, Subject};
use serde_json::json;

use crate::exit::{Exit, Result};
use crate::global::Global;
use crate::report::{self, Chapter};
use crate::{openapi, output, runs};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The shards of one run, as for `record` [default: this project's newest run]
    #[arg(value_name = "DIR")]
    shards: Vec<PathBuf>,
    /// The file to write [default: .runbooks/report.html]
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Add the coverage grid of this OpenAPI document
    #[arg(long, value_name = "FILE")]
    openapi: Option<PathBuf>,
}

pub(crate) fn run(global: &Global, arguments: Arguments) -> Result {
    let (project, files) = load_project(global)?;
    let out = match arguments.out {
        Some(out) => out,
        None => project.scratch()?.join("report.html"),
    };
    // A mistyped `--out` must not overwrite a runbook.
    if out.exists() && !out.extension().is_some_and(|end| end == "html" || end == "htm") {
        return Err(Error::new(format!(
            "{} is no HTML file, so it was left as it is",
            out.display()
        )));
    }
    let parts = runs::read(&project, &arguments.shards).inspect_err(|_| {
        // The page of an earlier run must not be taken for this one's.
        let _ = std::fs::remove_file(&out);
    })?;
    let mut results = RunbookResult::merge(parts);
    let mut coverage = match &arguments.openapi {
        Some(file) => Some(openapi::empty_coverage(&project, file)?),
        None => None,
    };
    let mut chapters = Vec::new();
    for file in files {
        let checked = project.read_as_of_now(&file);
        if let Some(coverage) = &mut coverage
            && checked.problems.is_empty()
        {
            coverage.add(&project, &checked.runbook, Standard::Stated);
        }
        chapters.push(Chapter::new(&project, checked, results.remove(&file.id)));
    }
    let (cases, strays): (Vec<_>, Vec<_>) =
        results.into_values().partition(|result| result.subject == Subject::Cases);
    for stray in strays {
        output::warning(format_args!("the run has {}, which is no runbook now", stray.id));
    }

    let page = report::page(&project, &arguments.shards, chapters, &cases, coverage.as_ref());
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

/// A crate with only pipelines has runs, but no config.
fn load_project(global: &Global) -> Result<(Project, Vec<RunbookFile>)> {
    let start = std::path::absolute(global.root.as_deref().unwrap_or(".".as_ref()))?;
    let is_root = |folder: &&Path| {
        [CONFIG_PATH, ".runbooks/runs"].iter().any(|marker| folder.join(marker).exists())
    };
    if let Some(root) = start.ancestors().find(is_root)
        && !root.join(CONFIG_PATH).exists()
    {
        return Ok((Project::without_runbooks(root)?, Vec::new()));
    }
    let project = global.project()?;
    let files = project.files()?;
    Ok((project, files))
}
