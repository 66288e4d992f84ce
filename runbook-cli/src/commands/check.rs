//! `check`: the problems of runbooks, without running them.

use serde_json::json;

use super::needs_code;
use crate::exit::{Exit, Result};
use crate::global::Global;
use crate::output::{self, RED, YELLOW, count};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Ids, globs such as 'billing.*', or paths [default: all]
    #[arg(value_name = "ID")]
    ids: Vec<String>,
}

pub(crate) fn run(global: &Global, arguments: Arguments) -> Result {
    let project = global.project()?;
    project.check_settings()?;
    let files = project.select(&arguments.ids)?;
    let (mut entries, mut invalid, mut warnings) = (Vec::new(), 0, 0);
    let mut unready = Vec::new();
    for file in &files {
        let checked = project.read(file);
        let source = &checked.runbook.source;
        if !checked.problems.is_empty() {
            invalid += 1;
        }
        warnings += checked.warnings.len();
        let lacks_code = checked.problems.is_empty()
            && checked.runbook.runs_unasked()
            && needs_code(&checked.runbook);
        if lacks_code {
            unready.push(file.id.as_str());
        }
        if global.json {
            let problems = output::diagnostics(source, &checked.problems);
            let warnings = output::diagnostics(source, &checked.warnings);
            entries.push(json!({ "id": file.id, "path": file.path, "problems": problems, "warnings": warnings, "needsMore": lacks_code }));
        } else {
            for problem in &checked.problems {
                say!("{RED}error{RED:#}: {}\n", source.render(problem));
            }
            for warning in &checked.warnings {
                say!("{YELLOW}warning{YELLOW:#}: {}\n", source.render(warning));
            }
        }
    }
    if global.json {
        output::json(&json!({ "runbooks": entries }));
    } else {
        say!(
            "{}: {invalid} invalid, {}",
            count(files.len(), "runbook"),
            count(warnings, "warning")
        );
        if let Some(first) = unready.first() {
            say!(
                "{} of them cannot run without functions or rewording, as `runbook scaffold {first}` shows",
                unready.len()
            );
        }
    }
    Ok(Exit::from_success(invalid == 0))
}
