use std::path::PathBuf;

use runbook_format::coverage::{Coverage, Evidence, Standard};
use serde_json::{Map, json};

use crate::exit::{Exit, Result};
use crate::global::Global;
use crate::openapi;
use crate::output::{self, count};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The API's OpenAPI document, in JSON or YAML
    #[arg(long, value_name = "FILE")]
    openapi: PathBuf,
    /// Exit with 1 if fewer of the operation and role pairs are proven allowed or denied
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    fail_under: Option<f64>,
    /// Count only the cells that last_run has as passed, and not outdated
    #[arg(long)]
    recorded: bool,
}

fn percent(text: &str) -> std::result::Result<f64, &'static str> {
    text.trim_end_matches('%')
        .parse()
        .ok()
        .filter(|percent| (0.0..=100.0).contains(percent))
        .ok_or("it must be from 0 to 100")
}

pub(crate) fn run(global: &Global, arguments: Arguments) -> Result {
    let project = global.project()?;
    let (operations, prefixes) = openapi::read(&arguments.openapi)?;
    let mut coverage = Coverage::new(&project, operations, prefixes);
    for file in project.files()? {
        match project.read_as_of_now(&file).valid() {
            Ok(runbook) => coverage.add(
                &project,
                &runbook,
                if arguments.recorded { Standard::Recorded } else { Standard::Stated },
            ),
            Err(_) => output::warning(format_args!(
                "{} is invalid, and does not count; see `runbook check`",
                file.id
            )),
        }
    }
    let (none, percent) = (Evidence::default(), coverage.percent());
    let rows = coverage.operations.iter().map(|(operation, by_role)| {
        (operation, coverage.roles.iter().map(|role| (role, by_role.get(role).unwrap_or(&none))))
    });
    if global.json {
        let operations = rows.map(|(operation, roles)| {
            let entry = |own: &Evidence| json!({ "verdict": own.verdict(), "allowed": own.allowed, "denied": own.denied, "tried": own.tried });
            let roles: Map<_, _> = roles.map(|(role, own)| (role.to_string(), entry(own))).collect();
            json!({ "method": operation.method, "path": operation.path, "roles": roles })
        });
        output::json(
            &json!({ "percent": percent, "roles": coverage.roles, "operations": operations.collect::<Vec<_>>(), "unknown": coverage.unknown }),
        );
    } else {
        let heads: Vec<&str> =
            ["OPERATION"].into_iter().chain(coverage.roles.iter().map(AsRef::as_ref)).collect();
        let rows = rows.map(|(operation, roles)| {
            [format!("{} {}", operation.method, operation.path)]
                .into_iter()
                .chain(roles.map(|(_, own)| own.verdict().into()))
                .collect()
        });
        output::table(&heads, &rows.collect::<Vec<_>>());
        let (operations, roles) =
            (count(coverage.operations.len(), "operation"), count(coverage.roles.len(), "role"));
        say!(
            "\n{:.1}% of {operations} by {roles} are proven allowed or denied",
            coverage.shown_percent()
        );
        coverage.unknown.iter().for_each(|(request, step)| {
            output::warning(format_args!(
                "{step} sends {request}, which the document does not have"
            ))
        });
    }
    let missed = arguments.fail_under.filter(|&least| percent < least);
    missed.inspect(|least| output::error(format_args!("the coverage is under {least}%")));
    Ok(Exit::from_success(missed.is_none()))
}
