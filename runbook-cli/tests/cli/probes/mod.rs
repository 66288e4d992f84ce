//! `runbook probe`.

mod wiki;

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};

use runbook_tests::{Folder, Mock, Output, Run, reply, step, token};
use serde_json::{Value, json};
use wiki::Wiki;

use crate::{PROGRAM, run_in, runbook};

fn probe(folder: &Folder, mock: &Mock, arguments: &[&str]) -> Output {
    folder.command(PROGRAM).args(["probe", "--base-url", &mock.url]).args(arguments).run()
}

fn items<'v>(report: &'v Value, key: &str) -> &'v [Value] {
    report[key].as_array().unwrap()
}

fn paste(folder: &Folder, findings: &[Value]) {
    let mut pastes: Vec<_> = findings.iter().flat_map(|it| items(it, "paste")).collect();
    pastes.sort_by_key(|paste| std::cmp::Reverse(paste["line"].as_u64()));
    for paste in pastes {
        let (file, markdown) =
            (paste["file"].as_str().unwrap(), paste["markdown"].as_str().unwrap());
        let text = paste["line"].as_u64().map(|line| {
            let old = folder.read(file);
            let mut lines: Vec<_> = old.split_inclusive('\n').collect();
            lines.insert(line as usize - 1, markdown);
            lines.concat()
        });
        folder.write(file, text.as_deref().unwrap_or(markdown));
    }
}

#[test]
fn a_sound_app_gives_no_finding_keeps_no_data_and_changes_no_cell() {
    let (wiki, folder) = (Wiki::start(""), wiki::project(json!({})));
    let before = folder.read("docs/runbooks/wiki/edit-page.md");
    let mut command = folder.command(PROGRAM);
    command.args(["probe", "--json", "--base-url", &wiki.mock.url]).env("RUNBOOKS_RECORD", "1");
    let report = command.run().succeeded().json();
    assert!(report["probes"].as_u64().unwrap() > 20, "{report}");
    assert_eq!(wiki.live_records(), 0);
    assert!(!wiki.mock.lines().contains(&"POST /logout/".into()));
    assert_eq!(folder.read("docs/runbooks/wiki/edit-page.md"), before);
    assert!(!folder.path(".runbooks/runs").exists() && !folder.path(".runbooks/junit").exists());
}

#[test]
fn each_bug_that_a_run_misses_is_found_and_its_markdown_keeps_it_found() {
    for (bug, kind) in [
        ("writer-deletes", "untested-role"),
        ("refused-delete", "denied-write-took-effect"),
        ("refused-create", "denied-write-took-effect"),
        ("telling-404", "refusal-leaks"),
        ("search", "list-leaks"),
        ("notes-in-list", "list-leaks"),
        ("any-parent", "wrong-parent"),
    ] {
        let (wiki, folder) = (Wiki::start(bug), wiki::project(json!({})));
        run_in(&folder, &Wiki::start(bug).mock, &[]).succeeded();
        let report = probe(&folder, &wiki.mock, &["--json"]).exited(1).json();
        let findings = items(&report, "findings");
        let kinds: BTreeSet<_> = findings.iter().map(|it| it["kind"].as_str().unwrap()).collect();
        assert_eq!(kinds, [kind].into(), "{bug}: {report:#}");
        assert!(items(&report, "notRun").is_empty(), "{bug}: {report:#}");
        assert_eq!(wiki.live_records(), 0, "{bug}: {report:#}");

        paste(&folder, findings);
        let sound = Wiki::start("");
        run_in(&folder, &sound.mock, &[]).succeeded();
        assert_eq!(sound.live_records(), 0, "{bug}");
        run_in(&folder, &wiki.mock, &[]).exited(1).shows("failed");
    }
}

#[test]
fn an_altered_cookie_must_be_refused_and_is_not_shown() {
    let (wiki, folder) = (Wiki::start("signature"), wiki::project(json!({})));
    let output = probe(&folder, &wiki.mock, &[]);
    output.exited(1).shows("admin with altered credentials got 200").hides("beef00");
    output.shows("cookie: sid=<ALTERED_CREDENTIALS>").hides("made-up");
    assert_eq!(wiki.live_records(), 0);
}

#[test]
fn a_missing_role_line_is_found_and_given_back() {
    let (wiki, folder) = (Wiki::start("guest-writes"), wiki::project(json!({})));
    let line = "- guest: denied. 404.\n\n### S04";
    folder.edit("docs/runbooks/wiki/edit-page.md", line, "### S04");
    run_in(&folder, &wiki.mock, &[]).succeeded();
    let report = probe(&folder, &wiki.mock, &["--json"]).exited(1).json();
    assert_eq!(
        report["findings"][0]["paste"][0]["markdown"],
        "\n- guest in joined: denied. 404.\n"
    );
    paste(&folder, items(&report, "findings"));
    run_in(&folder, &Wiki::start("").mock, &[]).succeeded();
    assert_eq!(wiki.live_records(), 0);
}

#[test]
fn a_finding_is_in_junit_and_the_report_until_the_config_accepts_it() {
    let (wiki, folder) = (Wiki::start("writer-deletes"), wiki::project(json!({})));
    run_in(&folder, &wiki.mock, &[]).succeeded();
    probe(&folder, &wiki.mock, &["--junit", "probes.xml"]).exited(1).shows("curl -ig -X DELETE");
    assert!(folder.read("probes.xml").contains("<failure message=\"writer in joined got 204"));
    runbook(&folder, &["report"]).succeeded();
    assert!(folder.read(".runbooks/report.html").contains("pages/&lt;scrap&gt;/`, but roles.json"));

    let mut entry =
        json!({ "kind": "untested-role", "runbook": "wiki.edit-page", "role": "writer" });
    let accepting = |entry: &Value| wiki::project(json!({ "probes": { "accept": [entry] } }));
    probe(&accepting(&entry), &wiki.mock, &[]).exited(2).shows("reason");
    entry["reason"] = json!("drafts are anyone's");
    probe(&accepting(&entry), &wiki.mock, &[]).succeeded().shows("drafts are anyone's");
    entry["role"] = json!("guest");
    probe(&accepting(&entry), &wiki.mock, &[]).exited(1).shows("which no probe found");
}

/// Admin alone has cells, and `roles.json` gives no one anything.
fn shop(steps: &str) -> Folder {
    let folder = Folder::project();
    folder.runbook("shop.flow", "roles: [admin]", steps);
    folder
}

#[test]
fn where_nothing_says_who_may_a_role_that_gets_in_is_unstated() {
    let mock = Mock::new(|seen| reply(if seen.who() == "anonymous" { 401 } else { 200 }, "{}"));
    let output = probe(&shop(&step("S01", "GET /orders", "200.")), &mock, &["--json"]);
    let report = output.succeeded().hides(&token("viewer")).json();
    assert_eq!(
        (items(&report, "unstated").len(), &report["unstated"][0]["role"]),
        (1, &json!("viewer"))
    );
}

#[test]
fn a_refusal_of_a_step_that_works_for_no_one_is_not_clean() {
    let (mock, folder) =
        (Mock::new(|_| reply(404, "{}")), shop(&step("S01", "GET /odrers", "200.")));
    let output = probe(&folder, &mock, &[]);
    output.exited(1).shows("untested-role S01 as viewer").shows("incomplete: 0 probes");
    assert!(
        folder
            .read(".runbooks/probes/shop.flow.xml")
            .contains("<error message=\"status: expected 200")
    );
}

#[test]
fn probes_go_only_to_the_app() {
    let service = Mock::new(|_| reply(200, "{}"));
    let location = format!("Location: {}/elsewhere", service.url);
    let app = Mock::new(move |seen| match seen.who() {
        "admin" => reply(200, "{}"),
        _ => reply(302, "").header(&location),
    });
    let folder =
        shop(&(step("S01", "GET <mail>/inbox", "200.") + &step("S02", "GET /orders", "200.")));
    folder.configure(json!({ "services": { "mail": service.url } }));
    probe(&folder, &app, &[]).succeeded();
    assert!(service.seen().iter().all(|seen| seen.line == "GET /inbox" && seen.who() == "admin"));
    // Refused before anything is looked up or sent.
    let arguments = ["probe", "--base-url", "http://app.invalid", "--allow-host", "other.invalid"];
    runbook(&folder, &arguments).exited(2).shows("--allow-host app.invalid");
}

#[test]
fn the_document_gives_three_more_kinds_and_the_grid_shows_who_was_probed() {
    let mock = Mock::new(|seen| {
        let mut order: Value = serde_json::from_slice(&seen.body).unwrap_or(json!({}));
        order["id"] = json!(7);
        match (seen.line.as_str(), seen.who()) {
            ("GET /health", _) => reply(200, ""),
            (_, who) if seen.header("authorization") != Some(&format!("Bearer {}", token(who))) => {
                reply(401, "")
            }
            (_, "admin") if order["count"].is_string() => reply(500, ""),
            ("POST /orders", "admin") => reply(201, json!({ "data": order }).to_string())
                .header("Content-Type: application/json"),
            ("DELETE /orders/7", "admin" | "viewer") => reply(204, ""),
            (_, "viewer") => reply(403, ""),
            _ => reply(401, ""),
        }
    });
    let schema = json!({ "type": "object", "properties": {
        "count": { "type": "integer" },
        "state": { "type": "string", "enum": ["open", "paid"], "readOnly": true },
    } });
    let content =
        json!({ "description": "", "content": { "application/json": { "schema": schema } } });
    let wrapper = json!({ "type": "object", "properties": { "data": schema } });
    let wrapped =
        json!({ "description": "", "content": { "application/json": { "schema": wrapper } } });
    let any = json!({ "default": { "description": "" } });
    let document = json!({ "openapi": "3.0.3", "info": { "title": "", "version": "1" }, "paths": {
        "/health": { "get": { "security": [], "responses": any } },
        "/orders": { "post": { "requestBody": content, "responses": { "201": wrapped, "default": { "description": "" } } } },
        "/orders/{id}": { "delete": { "responses": any } },
    } });
    let create = step(
        "S01",
        "POST /orders\n\n{ \"count\": 1 }",
        "201.\n\n```json\n{ \"data\": { \"id\": \"<order>\" } }\n```",
    );
    let cleanup = crate::setup_bullet("As admin, remove it:", "DELETE /orders/<order>", "");
    let folder = shop(&format!(
        "## Steps\n\n{create}{}## Cleanup\n\n{cleanup}",
        step("S02", "GET /health", "200.")
    ));
    let roles = json!({ "version": 1, "roles": { "admin": { "permissions": { "shop/*": ["view", "create", "delete"] } }, "viewer": {} } });
    folder
        .write("docs/runbooks/roles.json", roles.to_string())
        .write("openapi.json", document.to_string());
    folder.configure(json!({ "openapi": "openapi.json" }));
    let report = probe(&folder, &mock, &["--json"]).exited(1).json();
    let kinds: Vec<_> =
        items(&report, "findings").iter().map(|it| it["kind"].as_str().unwrap()).collect();
    assert_eq!(kinds, ["other-method", "mass-assignment", "odd-input"], "{report:#}");
    runbook(&folder, &["coverage"]).succeeded().shows("probe got in").shows("probe refused");
    paste(&folder, items(&report, "findings"));
    run_in(&folder, &mock, &[]).exited(1).shows("3 failed").hides("blocked");
}

/// As on a server that refuses a list until another pass shares one of its items with the role.
#[test]
fn access_that_does_not_come_again_with_no_other_pass_running_is_no_finding() {
    for (times_let_in, code) in [(1, 0), (usize::MAX, 1)] {
        let asked = AtomicUsize::new(0);
        let mock = Mock::new(move |seen| match seen.who() {
            who if seen.header("authorization") != Some(&format!("Bearer {}", token(who))) => {
                reply(401, "")
            }
            "viewer" if asked.fetch_add(1, Ordering::SeqCst) >= times_let_in => reply(403, ""),
            _ => reply(200, "[]"),
        });
        let folder = shop(&step("S01", "GET /orders", "200."));
        let admin = json!({ "permissions": { "shop/*": ["view"] } });
        let roles = json!({ "version": 2, "roles": { "admin": admin, "viewer": {} } });
        folder.write("docs/runbooks/roles.json", roles.to_string());
        let report = probe(&folder, &mock, &["--json"]).exited(code).json();
        assert_eq!(items(&report, "findings").len(), code as usize, "{report:#}");
    }
}

#[test]
fn markdown_for_a_finding_captures_what_a_phrase_did() {
    let folder = wiki::project(json!({}));
    let block = "```json\n{ \"data\": { \"slug\": \"<minutes>\" } }\n```";
    let file = "docs/runbooks/wiki/edit-page.md";
    folder.edit(file, block, "`data.slug` is `<minutes>`.");
    let step = "### S06. The minutes go\n\nParents: S03\nRoles: admin\n\nRequest:\n\n```http\nDELETE /spaces/<space>/pages/<minutes>/\n```\n\nExpected: 204.\n\n## Cleanup";
    folder.edit(file, "## Cleanup", step);
    let report = probe(&folder, &Wiki::start("writer-deletes").mock, &["--json"]).exited(1).json();
    paste(&folder, items(&report, "findings"));
    let pasted = folder.read("docs/runbooks/wiki/edit-page-s08.md");
    assert!(pasted.contains("`data.slug` is `<minutes>`."), "{pasted}");
    run_in(&folder, &Wiki::start("").mock, &[]).succeeded();
}

#[test]
fn a_project_with_no_cases_is_told_that_ownership_was_not_probed() {
    let steps = step("S01", "POST /orders", "200. `id` is `<order>`.")
        + &step("S02 Parents: S01", "DELETE /orders/<order>", "200.");
    let folder = shop(&steps);
    folder.write("docs/runbooks/roles.json", r#"{ "version": 2, "roles": { "admin": {} } }"#);
    let mock =
        Mock::new(|seen| reply(if seen.who() == "admin" { 200 } else { 401 }, r#"{"id":7}"#));
    probe(&folder, &mock, &[]).succeeded().shows("skipped: shop.flow: ownership S02: each role");
}

#[test]
fn a_pasted_step_captures_as_the_step_that_it_comes_from() {
    for capture in [
        "The `Location` header is\n`/orders/<order>`.",
        "`$.orders[1].id` is `<order>`.",
        "`orders.1.id` is `<order>`.",
        r#"Some item of `orders` is `{"item": "tea", "id": "<order>"}`."#,
        "`orders` may hold other items.\n\n```json\n{ \"orders\": [{ \"item\": \"tea\", \"id\": \"<order>\" }] }\n```",
    ] {
        let app = |viewer_gets: u16| {
            Mock::new(move |seen| match (seen.line.as_str(), seen.who()) {
                (_, who)
                    if seen.header("authorization") != Some(&format!("Bearer {}", token(who))) =>
                {
                    reply(401, "")
                }
                ("POST /orders", "admin") => {
                    reply(201, r#"{"orders":[{"item":"cake","id":6},{"item":"tea","id":7}]}"#)
                        .header("Location: /orders/7")
                }
                ("DELETE /orders/7", "admin") => reply(204, ""),
                ("DELETE /orders/7", "viewer") => reply(viewer_gets, ""),
                ("POST /orders", "viewer") => reply(403, ""),
                (_, "admin" | "viewer") => reply(404, ""),
                _ => reply(401, ""),
            })
        };
        let denied = "\n\n- viewer: denied. 403.";
        let steps = step("S01", "POST /orders", &format!("201. {capture}{denied}"))
            + &step("S02 Parents: S01", "DELETE /orders/<order>", "204.");
        let folder = Folder::project();
        let roles = json!({ "version": 1, "roles": {
            "admin": { "permissions": { "shop/*": ["view", "create", "delete"] } },
            "viewer": { "permissions": { "shop/*": ["view"] } },
        } });
        folder.write("docs/runbooks/roles.json", roles.to_string());
        folder.runbook("shop.flow", "roles: [admin, viewer]", &steps);
        let report = probe(&folder, &app(204), &["--json"]).exited(1).json();
        paste(&folder, items(&report, "findings"));
        run_in(&folder, &app(403), &[]).succeeded();
        run_in(&folder, &app(204), &[]).exited(1).shows("expected 403, got 204");
    }
}
