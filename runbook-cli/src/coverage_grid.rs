//! The grid of operations by roles: its rows from an OpenAPI document, and how it is printed.

use std::path::Path;
use std::sync::Arc;

use runbook_format::coverage::{Coverage, Evidence, Operation, Standard};
use runbook_format::{Error, Project, Role, Runbook};
use runbook_openapi::Document;
use runbook_runner::{Harness, Runner, Settings, base_path, probe};
use serde_json::{Map, json};

use crate::output::{self, count};

/// The grid of the operations in `file`, or else in `harness.openapi`. It counts no runbook yet.
pub(crate) fn empty(project: &Project, file: Option<&Path>) -> Result<Coverage, Error> {
    let settings = Settings::from_env()?;
    let base_path = base_path(project, &settings);
    let document = match file {
        Some(file) => {
            let read = Document::read(file, &file.display().to_string());
            Arc::new(read.map_err(|error| Error::new(error.to_string()))?)
        }
        None => Runner::new(project.clone(), Harness::new(), settings)?.openapi()?.ok_or_else(|| {
            Error::new("name the OpenAPI document with `--openapi FILE`, or as `harness.openapi` in the config")
        })?,
    };
    let operations = document.operations();
    let operations = operations
        .map(|it| Operation { method: it.method().into(), path: it.path().into() })
        .collect();
    let find = move |method: &str, path: &str| {
        Some(document.find(method, &format!("{base_path}{path}"), &base_path)?.index())
    };
    Ok(Coverage::new(project, operations, Box::new(find)))
}

/// Counts a runbook's steps, and the newest probes of its present text.
pub(crate) fn add(
    coverage: &mut Coverage,
    project: &Project,
    runbook: &Runbook,
    standard: Standard,
) {
    coverage.add(project, runbook, standard);
    for tried in probe::stored(project, runbook).into_iter().flat_map(|report| report.tried) {
        let step = format!("{}::{}", runbook.id, tried.step);
        coverage.add_probe(&tried.request, &tried.role, tried.got_in, &step);
    }
}

pub(crate) fn print_json(coverage: &Coverage) {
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
                "probeRefused": evidence.probe_refused,
                "probeGotIn": evidence.probe_got_in,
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

pub(crate) fn print_table(coverage: &Coverage, standard: Standard) {
    let no_evidence = Evidence::default();
    let mut heads = vec!["OPERATION"];
    heads.extend(coverage.roles.iter().map(Role::as_str));
    let mut rows = Vec::new();
    for (operation, by_role) in &coverage.operations {
        let mut row = vec![format!("{} {}", operation.method, operation.path)];
        for role in &coverage.roles {
            row.push(by_role.get(role).unwrap_or(&no_evidence).with_probes());
        }
        rows.push(row);
    }
    output::table(&heads, &rows);
    let verb = match standard {
        Standard::Stated => "have a step that says",
        Standard::Recorded => "are proven",
    };
    say!(
        "\n{:.1}% of {} by {} {verb} allowed or denied",
        coverage.shown_percent(),
        count(coverage.operations.len(), "operation"),
        count(coverage.roles.len(), "role")
    );
    for (request, step) in &coverage.unknown {
        output::warning(format_args!("{step} sends {request}, which the document does not have"));
    }
}
