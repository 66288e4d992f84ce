//! `pipeline`: shows and compares the stored runs of cases, and prunes recordings.

mod diff;
mod prune;
mod stored;

use runbook_core::diagnostic::printable;
use runbook_format::Error;
use serde_json::json;
use stored::{CaseRun, PipelineRun, Runs, money};

use crate::exit::{Exit, Result};
use crate::global::Global;
use crate::output;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the runs that had cases, newest first
    List,
    /// Draw the calls of each case of a run
    Show {
        /// Its number in `list`, or the path of its results
        #[arg(default_value = "1")]
        run: String,
        /// Only the cases with this in their name, each with its input and output
        #[arg(long, value_name = "TEXT")]
        case: Option<String>,
    },
    /// Compare two runs by case: the state, the output and the cost
    Diff {
        /// A number in `list`, or the path of a run's results
        #[arg(default_value = "2")]
        old: String,
        /// The same for the run to compare it with
        #[arg(default_value = "1")]
        new: String,
    },
    /// List the recordings that the newest run did not use
    Prune(prune::Arguments),
}

pub(crate) fn run(global: &Global, arguments: Arguments) -> Result {
    let runs = Runs::find(global)?;
    match arguments.command {
        Command::List => Ok(list(global, &runs.all)),
        Command::Show { run, case } => show(global, &runs.get(&run)?, case.as_deref()),
        Command::Diff { old, new } => Ok(diff::run(global, &runs.get(&old)?, &runs.get(&new)?)),
        Command::Prune(arguments) => prune::run(global, &runs, &arguments),
    }
}

fn list(global: &Global, runs: &[PipelineRun]) -> Exit {
    let (mut rows, mut entries) = (Vec::new(), Vec::new());
    for (run, number) in runs.iter().zip(1_usize..) {
        let passed = run.cases.iter().filter(|case| case.state == "passed").count();
        let (cost, spent) = (run.total(|case| case.cost), run.total(|case| case.spent));
        let note = if run.why_unfinished.is_some() { "unfinished" } else { "" };
        entries.push(json!({
            "run": number, "time": run.time, "path": run.path, "cases": run.cases.len(),
            "passed": passed, "cost": cost, "spent": spent, "finished": note.is_empty(),
        }));
        let passed = format!("{passed} of {}", run.cases.len());
        rows.push(vec![
            number.to_string(),
            run.time.clone(),
            passed,
            money(cost),
            money(spent),
            note.into(),
        ]);
    }
    if global.json {
        output::json(&json!({ "runs": entries }));
    } else if rows.is_empty() {
        say!("No case of a pipeline has run; `cargo test` runs them.");
    } else {
        output::table(&["run", "time", "passed", "cost", "spent", ""], &rows);
    }
    Exit::Success
}

fn show(global: &Global, run: &PipelineRun, filter: Option<&str>) -> Result {
    let is_wanted = |case: &&CaseRun| filter.is_none_or(|text| case.name.contains(text));
    let cases: Vec<_> = run.cases.iter().filter(is_wanted).collect();
    if cases.is_empty() {
        return Err(Error::new(
            "no case of that run has this text in its name; leave out the filter to see all cases",
        ));
    }
    if global.json {
        output::json(&json!({ "time": run.time, "cases": cases }));
        return Ok(Exit::Success);
    }
    for CaseRun { name, state, trajectory, .. } in cases {
        say!("{} {state}", printable(name));
        let Some(call) = trajectory else { continue };
        say!("{call}");
        for (what, json) in [("input", &call.input), ("output", &call.output)] {
            if let (Some(json), Some(_)) = (json, filter) {
                say!("{what} {}", printable(json));
            }
        }
        say!("");
    }
    Ok(Exit::Success)
}
