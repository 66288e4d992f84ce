//! `mutate`: runs once, and lists the changes of a reply that no check would notice.

use runbook_runner::{MutationReport, Settings};
use serde_json::json;

use super::run;
use crate::exit::{Exit, Result};
use crate::global::Global;
use crate::output;

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Arguments {
    #[command(flatten)]
    run: run::Options,
    /// Exit with 1 if the checks notice less than this share of the changes
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    fail_under: Option<f64>,
}

fn percent(text: &str) -> std::result::Result<f64, &'static str> {
    let percent = text.trim_end_matches('%').parse().ok().filter(|it| (0.0..=100.0).contains(it));
    percent.ok_or("it must be a number from 0 to 100")
}

pub(crate) fn run(global: &Global, arguments: Arguments) -> Result {
    let mut conclusion =
        run::execute(global, &arguments.run, |settings| Settings { mutate: true, ..settings })?;
    if conclusion.results.is_empty() {
        run::print_nothing_ran(global, &arguments.run);
        return run::conclude(conclusion);
    }
    let report = conclusion.mutation.take().unwrap_or_default();
    if global.json {
        print_json(&report, conclusion.result().as_str());
    } else {
        say!("\n{report}");
    }
    match run::conclude(conclusion)? {
        Exit::Success => {}
        exit => {
            output::note("the run did not pass, so the score counts only the cells that passed");
            return Ok(exit);
        }
    }
    let Some(least) = arguments.fail_under else { return Ok(Exit::Success) };
    let is_enough = report.score().unwrap_or_default() >= least;
    if !is_enough {
        output::error(format_args!("the score is under {least}%"));
    }
    Ok(Exit::from_success(is_enough))
}

fn print_json(report: &MutationReport, result: &str) {
    let mut survivors = Vec::new();
    for survivor in &report.survivors {
        survivors.push(json!({
            "runbook": survivor.runbook,
            "step": survivor.step,
            "role": survivor.role,
            "path": survivor.path,
            "change": survivor.change.to_string(),
            "request": survivor.place,
            "hasFunction": survivor.has_function,
        }));
    }
    output::json(
        &json!({ "score": report.score(), "tried": report.tried, "survivors": survivors, "result": result }),
    );
}
