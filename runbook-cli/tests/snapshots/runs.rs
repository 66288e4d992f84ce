//! Whole runs: green ones, the states that a parent or a role gives, warnings and refusals.

use runbook_tests::{Folder, Mock, Snapshot, step};

use crate::{ADMIN, BOTH, all_formats, bullet, project, run, shop};

fn tree() -> Folder {
    let steps = [
        step("S01", "GET /order", "201.\n- viewer: allowed. 200."),
        step("S02 Parents: S01", "GET /403", "403.\n- viewer: denied."),
        step("S03 Parents: S02", "GET /order", "200."),
        step("S04 Roles: admin", "GET /order", "200."),
    ];
    project(BOTH, &steps.concat())
}

#[test]
fn a_green_run() {
    let folder = project(BOTH, &step("S01", "GET /order", "200. `id` is `7`."));
    folder.runbook(
        "shop.urgent",
        "roles: [admin]\ntags: [critical]",
        &step("S01", "GET /order", "200."),
    );
    all_formats(&folder, &[]).assert("green");
}

#[test]
fn evidence_of_a_cell_that_passes() {
    let steps = step(
        "S01",
        "POST /order\n\n{ \"by\": \"<role>\" }",
        "200. Read-back: `GET /404` returns 404.",
    );
    all_formats(&project(ADMIN, &steps), &["--evidence"]).assert("evidence");
}

#[test]
fn cells_that_are_blocked_by_a_parent_or_not_applicable() {
    all_formats(&tree(), &[]).assert("failed_parent");
}

#[test]
fn a_filter_that_leaves_out_the_failed_parent() {
    all_formats(&tree(), &["--step", "S03", "--role", "admin"])
        .assert("failed_parent_filtered_out");
}

#[test]
fn cases() {
    let body = format!(
        "## Preconditions\n\n- Cases:\n  - own: Note: seeded.\n  - foreign: Note: seeded.\n\n## Steps\n\n{}{}",
        step("S01", "GET /order/<case>", "200.\n- admin in foreign: denied."),
        step("S02 Cases: own", "GET /order", "200."),
    );
    let folder = project("roles: [admin]\nfeature: owned\ncases: [own, foreign]", &body);
    all_formats(&folder, &[]).assert("cases");
}

#[test]
fn warnings() {
    let body = format!(
        "## Preconditions\n\n- A shop exists.\n\n## Steps\n\n{}## Cleanup\n\n{}",
        step("S01", "GET /403", "200.\n- viewer: denied. 403."),
        bullet("Remove it:", "DELETE /order/<shelf>", ""),
    );
    let keys =
        "roles: [viewer]\ntag: [smoke]\nreview:\n  - { reason: roles-enabled, date: 2026-01-05 }";
    all_formats(&project(keys, &body), &["--var", "unused=1"]).assert("warnings");
}

#[test]
fn runs_that_cannot_start() {
    let (mock, mut snapshot) = (Mock::new(shop), Snapshot::default());
    let folder = project(ADMIN, &step("S01", "GET /order", "200."));
    folder.write("notes.txt", "Keep this.");
    for arguments in [
        &["shop.flwo"][..],
        &["--role", "viewer"],
        &["--step", "S01,S02"],
        &["--tag", "smoke"],
        &["--case", "own"],
        &["--viewport", "mobile"],
        &["--surface", "ui"],
        &["--var", "count"],
        &["--var", "count:=x"],
        &["--var", "role=x"],
        &["--junit", "notes.txt"],
    ] {
        snapshot.output(&arguments.join(" "), &run(&folder, &mock.url, arguments));
    }
    for (title, url) in [
        ("a base URL with no scheme", mock.url.replace("http://", "")),
        ("a base URL with credentials", mock.url.replace("//", "//ann:hunter2@")),
        ("a base URL with a query", format!("{}/?v=1", mock.url)),
    ] {
        snapshot.output(title, &run(&folder, &url, &[]));
    }
    folder.write(".env.local", b"\xff\xfeA\0=\x001\0");
    snapshot.output("a broken dotenv file", &run(&folder, &mock.url, &[])).assert("refusals");
}
