use std::path::{Path, PathBuf};

use runbook_core::files;
use runbook_format::coverage::{Coverage, Standard};
use runbook_format::{CONFIG_PATH, Error, Project, RunbookFile};
use runbook_harness::engine::{RunbookResult, Subject};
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
    let (project, files) = project(global)?;
    let mut results = RunbookResult::merge(runs::read(&project, &arguments.shards)?);
    let mut coverage = match &arguments.openapi {
        Some(file) => Some(
            openapi::read(file)
                .map(|(operations, prefixes)| Coverage::new(&project, operations, prefixes))?,
        ),
        None => None,
    };
    let mut chapters = Vec::new();
    for file in files {
        let checked = project.read_as_of_now(&file);
        if let Some(coverage) = coverage.as_mut().filter(|_| checked.problems.is_empty()) {
            coverage.add(&project, &checked.runbook, Standard::Stated);
        }
        chapters.push(Chapter::new(&project, checked, results.remove(&file.id)));
    }
    let (cases, strays): (Vec<_>, Vec<_>) =
        results.into_values().partition(|result| result.subject == Subject::Cases);
    for stray in strays {
        output::warning(format_args!("the run has {}, which is no runbook now", stray.id));
    }

    let out = match arguments.out {
        Some(out) => out,
        None => project.scratch()?.join("report.html"),
    };
    // One slip of the shell's completion must not cost a runbook.
    if out.exists() && !out.extension().is_some_and(|end| end == "html" || end == "htm") {
        return Err(Error::new(format!(
            "{} is no HTML file, so it was left as it is",
            out.display()
        )));
    }
    let page = report::page(&project, &arguments.shards, chapters, &cases, coverage.as_ref());
    out.parent()
        .map_or(Ok(()), std::fs::create_dir_all)
        .and_then(|()| std::fs::write(&out, page))
        .map_err(files::at(&out))?;
    if global.json {
        output::json(&json!({ "report": out }));
    } else {
        say!("{}", out.display());
    }
    Ok(Exit::Success)
}

/// A crate with only pipelines has runs, but no config.
fn project(global: &Global) -> Result<(Project, Vec<RunbookFile>)> {
    let start = std::path::absolute(global.root.as_deref().unwrap_or(".".as_ref()))?;
    let is_root = |folder: &&Path| {
        [CONFIG_PATH, ".runbooks/runs"].iter().any(|own| folder.join(own).exists())
    };
    match start.ancestors().find(is_root).filter(|root| !root.join(CONFIG_PATH).exists()) {
        Some(root) => Ok((Project::without_runbooks(root)?, Vec::new())),
        None => global.project().and_then(|project| project.files().map(|files| (project, files))),
    }
}
