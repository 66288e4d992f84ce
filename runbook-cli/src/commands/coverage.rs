//! `coverage`: which operations of an API are proven for each role.

use std::path::PathBuf;

use runbook_format::Role;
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
    let mut coverage = openapi::empty_coverage(&project, &arguments.openapi)?;
    let standard = if arguments.recorded { Standard::Recorded } else { Standard::Stated };
    for file in project.files()? {
        match project.read_as_of_now(&file).valid() {
            Ok(runbook) => coverage.add(&project, &runbook, standard),
            Err(_) => output::warning(format_args!(
                "{} is invalid, and does not count; see `runbook check`",
                file.id
            )),
        }
    }
    if global.json {
        print_json(&coverage);
    } else {
        print_table(&coverage);
    }
    if let Some(least) = arguments.fail_under
        && coverage.percent() < least
    {
        output::error(format_args!("the coverage is under {least}%"));
        return Ok(Exit::Findings);
    }
    Ok(Exit::Success)
}

fn print_json(coverage: &Coverage) {
    let no_evidence = Evidence::default();
    let mut operations = Vec::new();
    for (operation, by_role) in &coverage.operations {
        let mut roles = Map::new();
        for role in &coverage.roles {
            let evidence = by_role.get(role).unwrap_or(&no_evidence);
            let entry = json!({
                "verdict": evidence.verdict(),
                "allowed": evidence.allowed,
                "denied": evidence.denied,
                "tried": evidence.tried,
            });
            roles.insert(role.to_string(), entry);
        }
        operations
            .push(json!({ "method": operation.method, "path": operation.path, "roles": roles }));
    }
    output::json(&json!({
        "percent": coverage.percent(),
        "roles": coverage.roles,
        "operations": operations,
        "unknown": coverage.unknown,
    }));
}

fn print_table(coverage: &Coverage) {
    let no_evidence = Evidence::default();
    let mut heads = vec!["OPERATION"];
    heads.extend(coverage.roles.iter().map(Role::as_str));
    let mut rows = Vec::new();
    for (operation, by_role) in &coverage.operations {
        let mut row = vec![format!("{} {}", operation.method, operation.path)];
        for role in &coverage.roles {
            row.push(by_role.get(role).unwrap_or(&no_evidence).verdict().into());
        }
        rows.push(row);
    }
    output::table(&heads, &rows);
    say!(
        "\n{:.1}% of {} by {} are proven allowed or denied",
        coverage.shown_percent(),
        count(coverage.operations.len(), "operation"),
        count(coverage.roles.len(), "role")
    );
    for (request, step) in &coverage.unknown {
        output::warning(format_args!("{step} sends {request}, which the document does not have"));
    }
}
