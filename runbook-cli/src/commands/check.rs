use serde_json::json;

use super::has_faults;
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
        invalid += usize::from(!checked.problems.is_empty());
        warnings += checked.warnings.len();
        let lacks_code = checked.problems.is_empty()
            && checked.runbook.runs_unasked()
            && has_faults(&checked.runbook);
        unready.extend(lacks_code.then_some(file.id.as_str()));
        if global.json {
            let [problems, warnings] =
                [&checked.problems, &checked.warnings].map(|all| output::diagnostics(source, all));
            entries.push(json!({ "id": file.id, "path": file.path, "problems": problems, "warnings": warnings, "needsMore": lacks_code }));
        } else {
            checked
                .problems
                .iter()
                .for_each(|one| say!("{RED}error{RED:#}: {}\n", source.render(one)));
            checked
                .warnings
                .iter()
                .for_each(|one| say!("{YELLOW}warning{YELLOW:#}: {}\n", source.render(one)));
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
        if let [first, ..] = unready[..] {
            say!(
                "{} of them cannot run without functions or rewording, as `runbook scaffold {first}` shows",
                unready.len()
            );
        }
    }
    Ok(Exit::from_success(invalid == 0))
}
