//! The matcher alone: text from a runbook and a reply go in, and no server is needed.

mod absence;
mod growth;
mod mismatches;
mod predicates;
mod properties;
mod subjects;
mod tables;

use std::path::Path;

use runbook_format::phrases::api::Checks;
use runbook_format::script::{Code, Script};
use runbook_format::{CONFIG_PATH, Plan, Project, RunbookId};
use runbook_runner::check::{Meaning, Names, Reply, Verdict, check};
use runbook_tests::{ROLES, config, runbook, step};

/// The runbook whose one step has this after `Expected:`.
fn source(expected: &str) -> String {
    runbook("shop.flow", "roles: [admin]", &step("S01", "GET /", expected))
}

/// The checks of [`source`], or the first reason why it cannot be checked.
fn read(expected: &str) -> Result<Checks, String> {
    let settings =
        |path: &str| Ok(if path == CONFIG_PATH { config(().into()) } else { ROLES.into() });
    let project = Project::parse(Path::new("/"), settings).unwrap();
    let file = project.file_for(&RunbookId::new("shop.flow"));
    let runbook = project.check(&file, source(expected)).valid().unwrap();
    let script = Script::new(&runbook, &Code::default());
    if let Some(fault) = script.faults(|_| false).first() {
        return Err(fault.diagnostic.message.clone());
    }
    let cell = Plan::new(&project, &runbook).passes[0].cell(0).unwrap();
    Ok(script.steps[0].as_api().unwrap().expected.of(cell).checks.clone())
}

fn ok(body: &str) -> Reply<'_> {
    Reply { status: 200, body: body.as_bytes(), ..Reply::default() }
}

/// Each name that can capture does.
fn ask(checks: &Checks, reply: &Reply<'_>) -> Verdict {
    let names: Names =
        checks.capturable().into_iter().map(|(name, _)| (name, Meaning::Capture)).collect();
    check(checks, reply, &names)
}

/// `passed`, `failed: <each mismatch>` or `blocked: <why>`.
fn outcome(expected: &str, reply: &Reply<'_>) -> String {
    let verdict = match read(expected) {
        Ok(checks) => ask(&checks, reply),
        Err(why) => return format!("blocked: {why}"),
    };
    if let Some(name) = &verdict.unbound {
        return format!("blocked: `<{}>` has no value", name.value);
    }
    let lines: Vec<_> = verdict.mismatches.iter().map(|one| one.describe(str::to_owned)).collect();
    if verdict.passed() { "passed".into() } else { format!("failed: {}", lines.join("\n")) }
}

#[track_caller]
fn assert_outcome(expected: &str, reply: &Reply<'_>, start: &str) {
    let outcome = outcome(expected, reply);
    let body = String::from_utf8_lossy(reply.body);
    assert!(
        outcome.starts_with(start),
        "{expected}\nagainst {body}\nis {outcome:?}, not {start:?}"
    );
}

/// Each row is what follows `Expected: 200.`, the body of the reply, and how the outcome starts.
#[track_caller]
fn assert_rows(rows: &[(impl AsRef<str>, &str, &str)]) {
    for (text, body, start) in rows {
        assert_outcome(&format!("200.\n\n{}", text.as_ref()), &ok(body), start);
    }
}

fn block(json: &str) -> String {
    format!("```json\n{json}\n```\n\n")
}
