//! Under cargo-nextest, where each test is a process.

use std::sync::atomic::{AtomicBool, Ordering};

use runbook_tests::{
    Crate, Mock, Run, command_program, from_junit, from_last_run, reply, same_everywhere, step,
};
use serde_json::json;

#[test]
fn billing_has_the_same_states_however_it_is_run() {
    let krate = Crate::billing("nextest-billing");
    assert_eq!(same_everywhere(&krate, &[]).len(), 57);
    krate.edit(
        "src/api.rs",
        "if invoice.owner == user.name { Role::Clerk } else { Role::Admin }",
        "Role::Clerk",
    );
    krate.edit(
        "docs/runbooks/billing/list-invoices.md",
        "/<id for Acme>/issue",
        "/<id for Acme>/nothing",
    );
    let states = same_everywhere(&krate, &[]);
    assert!(
        ["failed", "blocked", "blocked-by-parent"]
            .iter()
            .all(|bad| states.values().any(|state| state == bad))
    );
}

fn shop(name: &str) -> Crate {
    let krate = Crate::new(name);
    let steps = step("S01", "GET /1", "200.\n- viewer: denied.")
        + &step("S02 Parents: S01", "GET /2", "200.");
    krate.runbook("shop.flow", "roles: [admin, viewer]", &steps);
    krate.write(
        "tests/runbooks.rs",
        "runbook_harness::runbooks!(\"*\");\nrunbook_harness::main!();",
    );
    krate
}

#[test]
fn a_retry_replaces_its_cell_and_the_last_test_records() {
    let (krate, failed) = (shop("nextest-retries"), AtomicBool::new(false));
    let mock = Mock::new(move |seen| match (seen.line.as_str(), seen.who()) {
        ("GET /2", _) if !failed.swap(true, Ordering::Relaxed) => reply(500, ""),
        (_, "viewer") => reply(403, ""),
        _ if seen.is_made_up() => reply(401, ""),
        _ => reply(200, ""),
    });
    let mut command = krate.cargo(&["nextest", "run", "--retries", "1"]);
    command
        .env("RUNBOOKS_BASE_URL", &mock.url)
        .env("RUNBOOKS_RECORD", "1")
        .run()
        .succeeded()
        .shows("1 flaky");
    let program = command_program();
    let states = from_last_run(&krate, &program);
    assert_eq!(
        states.values().collect::<Vec<_>>(),
        ["passed", "passed", "passed", "not-applicable"]
    );
    assert_eq!(from_junit(&krate, &program, ".runbooks/junit/{id}.xml"), states);
    assert!(krate.read("docs/runbooks/shop/flow.md").contains("status: active"));
}

#[test]
fn a_test_that_times_out_leaves_no_green_junit() {
    let krate = shop("nextest-timeout");
    let mock = Mock::new(|seen| match (seen.line.as_str(), seen.who()) {
        ("GET /2", _) => reply(200, "").after(60_000),
        (_, "viewer") => reply(403, ""),
        _ => reply(200, ""),
    });
    // With no time of grace, nextest sends SIGKILL at once.
    for grace in ["10s", "0s"] {
        krate.write(
            ".config/nextest.toml",
            format!("[profile.default]\nslow-timeout = {{ period = \"3s\", terminate-after = 1, grace-period = \"{grace}\" }}"),
        );
        let mut command = krate.cargo(&["nextest", "run", "--no-fail-fast"]);
        command.env("RUNBOOKS_BASE_URL", &mock.url).env("RUNBOOKS_JUNIT", "all.xml");
        command.run().exited(100).shows("timed out");
        for file in [".runbooks/junit/shop.flow.xml", "all.xml"] {
            assert!(!krate.path(file).exists() || krate.read(file).contains("<error"), "{file}");
        }
        krate.command(command_program()).arg("record").run().exited(2).shows("run it again");
    }
}

#[test]
fn a_filter_selects_and_a_blocked_child_fails() {
    let (krate, mock) = (shop("nextest-filter"), Mock::new(|_| reply(500, "")));
    let output = krate
        .cargo(&["nextest", "run", "-E", "test(S02)"])
        .env("RUNBOOKS_BASE_URL", &mock.url)
        .run();
    output
        .exited(100)
        .shows("1 test run: 0 passed, 1 failed")
        .shows("blocked by S01, which is failed");
}

#[test]
fn only_what_failed_is_listed_and_run() {
    let krate = shop("nextest-only-failed");
    let run = |broken: &'static str, only| {
        let mock = Mock::new(move |seen| match (seen.line.as_str(), seen.who()) {
            (_, "viewer") => reply(403, ""),
            _ if seen.is_made_up() => reply(401, ""),
            (line, _) => reply(if line == broken { 500 } else { 200 }, ""),
        });
        let mut command = krate.cargo(&["nextest", "run", "--no-fail-fast"]);
        command.env("RUNBOOKS_BASE_URL", &mock.url).env("RUNBOOKS_ONLY", only).run()
    };
    run("GET /1", "").exited(100).shows("3 tests run: 1 passed, 2 failed");
    run("GET /2", "failed").exited(100).shows("2 tests run: 1 passed, 1 failed");
    run("", "failed").succeeded().shows("1 test run: 1 passed");
    run("", "failed").shows("0 tests run");
}

#[test]
fn serial_holds_across_processes() {
    let (krate, mock) = (
        shop("nextest-serial"),
        Mock::new(|seen| {
            let status = match seen.who() {
                "admin" => 200,
                "viewer" => 403,
                _ => 401,
            };
            reply(status, "").after(200)
        }),
    );
    krate.configure(json!({ "runbooks": { "shop.flow": { "serial": true } } }));
    krate
        .cargo(&["nextest", "run", "-j", "4"])
        .env("RUNBOOKS_BASE_URL", &mock.url)
        .run()
        .succeeded();
    assert_eq!(mock.most_at_once(), 1);
    // The test that starts first runs alone, and which one that is decides whether a step runs twice.
    assert!((4..=6).contains(&mock.lines().len()), "{:?}", mock.lines());
}

#[test]
fn a_pass_starts_the_app_once_and_sends_each_request_once() {
    let (krate, mock) = (shop("nextest-linear"), Mock::new(|_| reply(200, "")));
    let steps: String = (1..=6).map(|n| step(&format!("S0{n}"), "GET /", "200.")).collect();
    for id in ["shop.flow", "shop.second", "shop.third"] {
        krate.runbook(id, "roles: [admin]", &steps);
    }
    krate.write(
        "tests/runbooks.rs",
        r#"use runbook_harness::prelude::*;
        runbooks!("*");
        fn count(name: &str) {
            let file = std::fs::File::options().create(true).append(true).open(name);
            std::io::Write::write_all(&mut file.unwrap(), b".").unwrap();
        }
        runbook_harness::main!(Harness::new().in_process(async |listener: TcpListener| {
            count("starts");
            let app = axum::Router::new().fallback(async || count("requests"));
            Ok(Server::new(axum::serve(listener, app)))
        }));"#,
    );
    krate.cargo(&["nextest", "run", "-j", "1"]).run().succeeded().shows("18 passed");
    // The run's first test runs alone.
    assert_eq!((krate.read("starts").len(), krate.read("requests").len()), (3 + 1, 18 + 1));

    let run = |arguments: &[&str]| {
        let before = mock.lines().len();
        krate.cargo(arguments).env("RUNBOOKS_BASE_URL", &mock.url).run().succeeded();
        mock.lines().len() - before
    };
    assert_eq!(run(&["nextest", "run", "-E", "test(S01)"]), 3);
    // Whichever of a pass's tests comes first runs alone.
    assert!(run(&["nextest", "run", "-j", "6", "shop.flow"]) < 2 * 6);
}

#[test]
fn each_case_of_a_pipeline_is_a_test_and_they_share_one_junit_file() {
    let krate = Crate::first_pipeline("nextest-pipeline");
    krate.edit("src/lib.rs", ".kind(Kind::Parse)", r#".case("blank", " ".into())"#);
    let output =
        krate.cargo(&["nextest", "run", "--test", "cases", "--no-fail-fast"]).env("CI", "").run();
    output.exited(100).shows("3 tests run: 2 passed, 1 failed").shows("\"non-empty\" failed");
    assert!(krate.read(".runbooks/junit/pipeline--parse.xml").contains(r#"tests="2""#));
}

#[test]
fn a_failure_in_one_round_of_a_stress_run_stays() {
    let krate = Crate::new("nextest-stress");
    krate.write(
        "tests/runbooks.rs",
        "runbook_harness::runbooks!(\"*\");\nrunbook_harness::main!();",
    );
    krate.runbook("shop.flow", "roles: [admin]", &runbook_tests::step("S01", "GET /", "200."));
    let asked = std::sync::atomic::AtomicBool::new(false);
    let mock = Mock::new(move |_| {
        reply(if asked.swap(true, std::sync::atomic::Ordering::SeqCst) { 200 } else { 500 }, "")
    });
    let output = krate
        .cargo(&["nextest", "run", "--stress-count", "3", "--no-fail-fast"])
        .env("RUNBOOKS_BASE_URL", &mock.url)
        .run();
    assert_eq!(mock.lines().len(), 3, "{}", output.all());
    assert!(krate.read(".runbooks/junit/shop.flow.xml").contains("<failure"));
}

#[test]
fn accept_fills_in_what_cargo_test_and_nextest_have_seen() {
    let krate = shop("nextest-accept");
    let mock = Mock::new(|seen| match seen.who() {
        "viewer" => reply(403, ""),
        _ if seen.is_made_up() => reply(401, ""),
        _ => reply(200, r#"{ "state": "open" }"#),
    });
    let program = command_program();
    for runner in [&["test"][..], &["nextest", "run", "--no-fail-fast"]] {
        let steps = step("S01", "GET /1", "?") + &step("S02 Parents: S01", "GET /2", "?");
        krate.runbook("shop.flow", "roles: [admin, viewer]", &steps);
        let test = || krate.cargo(runner).env("RUNBOOKS_BASE_URL", &mock.url).run();
        assert_ne!(test().code, Some(0));
        krate.command(&program).args(["accept", "--write"]).run().shows("changed 2 steps");
        test().succeeded();
    }
}

#[test]
fn a_runbook_that_never_started_is_not_taken_to_have_passed() {
    let (krate, program) = (shop("nextest-not-started"), command_program());
    for id in ["shop.flow", "shop.second"] {
        krate.runbook(id, "roles: [admin]", &step("S01", "GET /", "200."));
    }
    let run = |status, arguments: &[&str]| {
        let mock = Mock::new(move |_| reply(status, ""));
        let mut command = krate.cargo(&["nextest", "run", "-j", "1"]);
        command.args(arguments).env("RUNBOOKS_BASE_URL", &mock.url).run()
    };
    run(200, &[]).succeeded();
    krate.command(&program).args(["record", ".runbooks"]).run().succeeded();
    run(500, &[]).exited(100).shows("1/2 tests run");
    assert_eq!(krate.files(".runbooks/junit"), ["shop.flow.xml"]);

    // The second partition is lost.
    run(200, &["--partition", "count:1/2"]).succeeded();
    let record =
        |more: &[&str]| krate.command(&program).args(["record", ".runbooks"]).args(more).run();
    record(&[]).exited(1).shows("no shard has a cell of shop.second");
    assert!(krate.read(".runbooks/junit/shop.second.xml").contains("<error"));
    record(&["--merge"]).succeeded();
}
