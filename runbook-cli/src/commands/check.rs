//! `check`: the problems of runbooks, without running them.

use runbook_format::{Chosen, Misplaced};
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
    let Chosen { files, misplaced, .. } = project.choose(&arguments.ids)?;
    let (mut entries, mut invalid, mut warnings) = (Vec::new(), 0, 0);
    let mut unready = Vec::new();
    let read = files.iter().map(|file| project.read(file));
    for checked in read.chain(misplaced.iter().map(Misplaced::checked)) {
        let (id, source) = (&checked.runbook.id, &checked.runbook.source);
        if !checked.problems.is_empty() {
            invalid += 1;
        }
        warnings += checked.warnings.len();
        let lacks_code = checked.problems.is_empty()
            && checked.runbook.runs_unasked()
            && needs_code(&checked.runbook);
        if lacks_code {
            unready.push(id.clone());
        }
        if global.json {
            let problems = output::diagnostics(source, &checked.problems);
            let warnings = output::diagnostics(source, &checked.warnings);
            entries.push(json!({ "id": id, "path": source.path, "problems": problems, "warnings": warnings, "needsMore": lacks_code }));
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
            count(files.len() + misplaced.len(), "runbook"),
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
