//! `coverage`: which operations of an API the runbooks test for each role.

use std::path::PathBuf;

use runbook_format::coverage::Standard;

use crate::exit::{Exit, Result};
use crate::global::Global;
use crate::{coverage_grid, output};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The API's OpenAPI document, in JSON or YAML [default: `harness.openapi`]
    #[arg(long, value_name = "FILE")]
    openapi: Option<PathBuf>,
    /// Exit with 1 if fewer of the operation and role pairs are allowed or denied
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    fail_under: Option<f64>,
    /// Count only the cells that last_run has as passed, and not outdated
    #[arg(long)]
    recorded: bool,
}

fn parse_percent(text: &str) -> std::result::Result<f64, &'static str> {
    text.trim_end_matches('%')
        .parse()
        .ok()
        .filter(|percent| (0.0..=100.0).contains(percent))
        .ok_or("it must be from 0 to 100")
}

pub(crate) fn run(global: &Global, arguments: Arguments) -> Result {
    let project = global.project()?;
    let mut coverage = coverage_grid::empty(&project, arguments.openapi.as_deref())?;
    let standard = if arguments.recorded { Standard::Recorded } else { Standard::Stated };
    for file in project.files()? {
        match project.read_as_of_now(&file).valid() {
            Ok(runbook) => coverage_grid::add(&mut coverage, &project, &runbook, standard),
            Err(_) => output::warning(format_args!(
                "{} is invalid, and does not count; see `runbook check`",
                file.id
            )),
        }
    }
    if global.json {
        coverage_grid::print_json(&coverage);
    } else {
        coverage_grid::print_table(&coverage, standard);
    }
    if let Some(least) = arguments.fail_under
        && coverage.percent() < least
    {
        output::error(format_args!("the coverage is under {least}%"));
        return Ok(Exit::Findings);
    }
    Ok(Exit::Success)
}
