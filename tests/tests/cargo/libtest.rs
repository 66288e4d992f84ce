//! Listing, filters, the exit code and the order of things.

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use runbook_tests::{Crate, Folder, Mock, Run, reply, states, step, wait_until};
use serde_json::json;

static BUILT: LazyLock<(Crate, PathBuf)> = LazyLock::new(|| {
    let krate = Crate::new("libtest");
    let around = |steps: &str| {
        let block = |line| format!("- Send:\n\n  ```http\n  {line}\n  ```\n\n");
        format!(
            "## Preconditions\n\n{}## Steps\n\n{steps}## Cleanup\n\n{}",
            block("POST /before"),
            block("POST /after")
        )
    };
    let tree = [
        step("S01", "GET /1", "200.\n- viewer: denied."),
        step("S02", "GET /2", "200."),
        step("S03 Parents: S01", "GET /3", "200."),
        step("S04 Parents: S03", "GET /4", "200."),
    ];
    krate
        .configure(json!({ "runbooks": { "shop.serial": { "serial": true } } }))
        .runbook("shop.flow", "roles: [admin, viewer]", &around(&tree.concat()))
        .runbook("shop.isolated", "roles: [admin]", &around(&tree.concat().replace("- viewer: denied.", "")))
        .runbook("shop.serial", "roles: all", &step("S01", "GET /slow", "200."))
        .runbook("shop.wide", "roles: all\nreview: [{ reason: role-created, role: viewer, date: 2026-01-05 }]", &step("S01", "GET /slow", "200."))
        .write("tests/runbooks.rs", "runbook_harness::runbooks!(\"shop.*\");\n#[runbook_harness::runbook(\"shop.isolated\", isolated)]\nmod isolated {}\nrunbook_harness::main!();");
    let program = krate.build();
    (krate, program)
});

/// `broken` answers 500.
pub(crate) fn shop(broken: &'static str) -> Mock {
    Mock::new(move |seen| match (seen.line.as_str(), seen.who()) {
        (line, _) if line == broken => reply(500, "{\"error\":\"down\"}"),
        ("GET /1", "viewer") => reply(403, ""),
        _ if seen.is_made_up() => reply(401, ""),
        ("GET /slow", _) => reply(200, "").after(400),
        _ => reply(200, ""),
    })
}

pub(crate) fn test(folder: &Folder, mock: &Mock, arguments: &[&str]) -> Command {
    let mut command = BUILT.0.run_in(&BUILT.1, folder);
    command.args(arguments).env("RUNBOOKS_BASE_URL", &mock.url);
    command
}

#[test]
fn listing_sends_and_writes_nothing() {
    let (folder, mock) = (Folder::empty(), shop(""));
    let all = test(&folder, &mock, &["--list", "--format", "terse"]).run();
    assert_eq!(
        all.succeeded().shows("shop.flow::S01 Step as admin: test\n").stdout.lines().count(),
        18
    );
    let ignored = test(&folder, &mock, &["--list", "--format=terse", "--ignored"]).run();
    assert_eq!(
        ignored.stdout,
        "shop.flow::S03 Step as viewer: test\nshop.flow::S04 Step as viewer: test\n"
    );
    assert!(mock.lines().is_empty() && folder.files("").is_empty());
}

#[test]
fn every_listed_name_runs_exactly_that_test() {
    let (folder, mock) = (Folder::empty(), shop(""));
    for line in test(&folder, &mock, &["--list", "shop.flow"]).run().stdout.lines() {
        let name = line.strip_suffix(": test").unwrap();
        let output = test(&folder, &mock, &["--exact", name]).run();
        assert_eq!(
            states(output.succeeded().shows("17 filtered out")).into_keys().collect::<Vec<_>>(),
            [name]
        );
    }
}

#[test]
fn all_that_libtest_takes_is_taken() {
    let (folder, mock) = (Folder::empty(), shop(""));
    let flags = [
        "--no-capture",
        "--nocapture",
        "--show-output",
        "--include-ignored",
        "--color",
        "never",
        "--test-threads",
        "2",
    ];
    let output = test(&folder, &mock, &flags)
        .args(["flow::S01", "flow::S02", "--skip", "S02 Step as viewer"])
        .run();
    assert_eq!(states(output.succeeded()).len(), 3);
    test(&folder, &mock, &["--test-threads=0"]).run().exited(101).shows("must be above 0");
    test(&folder, &mock, &["-q", "shop.flow"]).run().succeeded().shows("......ii");
    let json = test(&folder, &shop("GET /2"), &["shop.flow", "--format", "json"]).run();
    assert!(
        json.exited(101)
            .stdout
            .lines()
            .all(|line| serde_json::from_str::<serde_json::Value>(line).is_ok())
    );
}

#[test]
fn a_refused_run_leaves_no_junit_but_a_list_does() {
    let (folder, mock) = (Folder::empty(), shop(""));
    let run = |arguments: &[&str], switch: &str| {
        let mut command = test(&folder, &mock, arguments);
        command.arg("shop.flow").env("RUNBOOKS_JUNIT", "all.xml").env("RUNBOOKS_RECORD", switch);
        let output = command.run();
        (output, folder.files("").iter().filter(|path| path.ends_with(".xml")).count())
    };
    for (arguments, switch, message) in [
        (&["--shuffle"][..], "", "`isolated`"),
        (&["--shuffle-seed", "7"], "", "leave out --shuffle-seed"),
        (&["--report-time"], "", ".runbooks/junit"),
        (&["--ensure-time"], "", "timeoutSeconds"),
        (&["--no-such-flag"], "", "--no-such-flag"),
        (&[], "maybe", "must be 1 or 0"),
    ] {
        run(&[], "").0.succeeded();
        assert_eq!(run(&[arguments, &["--list"]].concat(), switch).1, 2);
        let (output, junit_files) = run(arguments, switch);
        output.exited(101).shows(message);
        assert_eq!(junit_files, 0, "{arguments:?}");
    }
}

#[test]
fn fail_fast_cleans_up_and_passes_nothing_that_did_not_run() {
    let (folder, mock) = (Folder::empty(), shop("GET /2"));
    let output = test(&folder, &mock, &["--fail-fast", "--test-threads=1"]).run();
    output.exited(101).shows("3 passed; 1 failed").shows("not run: --fail-fast");
    assert_eq!((mock.lines().len(), mock.lines().pop().unwrap()), (6, "POST /after".into()));
    assert!(folder.read(".runbooks/junit/shop.wide.xml").contains("<error"));
}

#[test]
fn libtest_does_not_say_ok_after_a_failed_cleanup() {
    let output = test(&Folder::empty(), &shop("POST /after"), &["shop.flow"]).run();
    output.exited(101).shows("the Cleanup after it failed").hides("test result: ok");
}

/// The processes are started as nextest starts them.
#[test]
fn a_killed_test_keeps_its_runbook_red_until_a_retry_ends() {
    let (folder, mock) = (Folder::empty(), shop(""));
    let process = |mock: &Mock, name: &str| {
        let mut command = test(&folder, mock, &["--exact", name]);
        command.env("NEXTEST_RUN_ID", "one").env("RUNBOOKS_JUNIT", "all.xml");
        command
    };
    let errors = || {
        [".runbooks/junit/shop.flow.xml", ".runbooks/junit/shop.isolated.xml", "all.xml"]
            .map(|path| folder.read(path).matches("<error").count())
    };
    let (killed, slow) =
        ("shop.flow::S01 Step as admin", Mock::new(|_| reply(200, "").after(60_000)));
    let mut child = process(&slow, killed).stdout(std::process::Stdio::null()).spawn().unwrap();
    wait_until(|| !slow.lines().is_empty());
    child.kill().and_then(|()| child.wait()).unwrap();
    for name in ["shop.flow::S02 Step as admin", "shop.isolated::S01 Step as admin"] {
        process(&mock, name).run().succeeded();
    }
    assert_eq!(errors(), [1, 0, 1]);
    process(&mock, killed).run().succeeded();
    assert_eq!(errors(), [0, 0, 0]);
}

#[test]
fn a_filter_first_runs_the_earlier_steps_of_the_pass() {
    let mock = shop("GET /2");
    test(&Folder::empty(), &mock, &["flow::S03 Step as admin"])
        .run()
        .succeeded()
        .shows("1 passed; 0 failed");
    assert_eq!(mock.lines(), ["POST /before", "GET /1", "GET /2", "GET /3", "POST /after"]);
}

#[test]
fn an_isolated_step_has_preconditions_of_its_own_and_needs_only_its_ancestors() {
    let mock = shop("");
    test(&Folder::empty(), &mock, &["isolated::S03"]).run().succeeded();
    assert_eq!(
        mock.lines(),
        ["POST /before", "GET /1", "POST /after", "POST /before", "GET /3", "POST /after"]
    );
}

#[test]
fn a_selected_test_fails_with_an_ancestor_that_is_not_selected() {
    let (folder, mock) = (Folder::empty(), shop("GET /1"));
    for arguments in [
        &["flow::S04 Step as admin"][..],
        &["flow::S03 Step as viewer"],
        &["shop.flow", "--skip", "S01"],
        &["--ignored"],
    ] {
        test(&folder, &mock, arguments)
            .run()
            .exited(101)
            .shows("blocked by S01, which is failed")
            .shows("got 500");
    }
}

#[test]
fn a_failure_shows_all_that_it_takes_to_act() {
    let mock = shop("GET /1");
    let output = test(&Folder::empty(), &mock, &["shop.flow"]).run();
    let shown = output.exited(101).stdout.replace(&mock.url, "URL");
    let failure = shown
        .split("---- shop.flow::S01 Step as admin ----\n")
        .nth(1)
        .unwrap()
        .split("\n\n----")
        .next()
        .unwrap();
    let (before, after) = failure.split_once(" in ").unwrap();
    assert_eq!(
        format!("{before}\n{}", after.split_once('\n').unwrap().1),
        r#"status: expected 200, got 500
  --> docs/runbooks/shop/flow.md:29:11
   |
29 | Expected: 200.
   |           ^^^

request  GET URL/1 as admin
response 500 Internal Server Error
         {"error":"down"}
curl     curl -ig URL/1 -H "authorization: Bearer $ADMIN_TOKEN"
blocks   S03, S04
rerun    cargo test -p libtest --test runbooks -- --exact 'shop.flow::S01 Step as admin'"#
    );
    output.shows("ignored (blocked-by-parent: S01 did not pass)").shows(
        "shop.flow: failed
            admin      viewer
  S01 Step  FAILED     FAILED
  S02 Step  ok         ok
  S03 Step  by parent  by parent
  S04 Step  by parent  by parent
",
    );
}

#[test]
fn what_is_missing_blocks_and_fails_the_run() {
    let (folder, mock) = (Folder::empty(), shop(""));
    test(&folder, &mock, &["shop.flow"])
        .env_remove("VIEWER_TOKEN")
        .run()
        .exited(101)
        .shows("the variable VIEWER_TOKEN is not set");
    test(&folder, &mock, &["shop.flow"])
        .env_remove("RUNBOOKS_BASE_URL")
        .run()
        .exited(101)
        .shows("the app has no base URL");
    test(&folder, &mock, &[])
        .env("RUNBOOKS_BASE_URL", "localhost:80")
        .run()
        .exited(101)
        .shows("must look like http://");
    test(&folder, &mock, &[])
        .env("RUNBOOKS_BASE_URL", "https://127.0.0.1:1")
        .run()
        .exited(101)
        .shows("`tls-ring`");
    let blocked = test(&folder, &shop("POST /before"), &["shop.flow"]).run();
    assert!(states(blocked.exited(101)).values().all(|state| state == "blocked"));
}

#[test]
fn junit_that_cannot_be_written_fails_the_run() {
    let (folder, mock) = (Folder::empty(), shop(""));
    test(&folder, &mock, &["shop.flow"]).env("RUNBOOKS_JUNIT", "out/all.xml").run().succeeded();
    let junit = folder.read("out/all.xml");
    assert!(
        junit.contains(r#"<testcase name="S01 Step as viewer" classname="shop.flow""#),
        "{junit}"
    );
    assert_eq!(
        (junit.matches("<testcase").count(), &junit),
        (6, &folder.read(".runbooks/junit/shop.flow.xml"))
    );
    test(&folder, &mock, &["shop.flow"])
        .env("RUNBOOKS_JUNIT", "out")
        .run()
        .exited(101)
        .shows("error: ");
}

#[test]
fn passes_run_side_by_side_unless_told_otherwise() {
    let most = |arguments: &[&str], threads: &str| {
        let mock = shop("");
        test(&Folder::empty(), &mock, arguments)
            .env("RUST_TEST_THREADS", threads)
            .run()
            .succeeded();
        mock.most_at_once()
    };
    assert_eq!(most(&["shop.wide"], ""), 3);
    assert_eq!(most(&["shop.wide", "--test-threads=2"], "1"), 2);
    assert_eq!(most(&["shop.wide"], "1"), 1);
    assert_eq!(most(&["shop.serial", "wide::S01 Step as admin"], ""), 1);
}

#[test]
fn a_serial_pass_runs_alone_among_processes() {
    let (folder, mock) = (Folder::empty(), shop(""));
    let names =
        ["serial::S01 Step as admin", "serial::S01 Step as viewer", "wide::S01 Step as admin"];
    let children = names.map(|name| {
        test(&folder, &mock, &[name]).stdout(std::process::Stdio::null()).spawn().unwrap()
    });
    assert!(children.into_iter().all(|mut child| child.wait().unwrap().success()));
    assert_eq!((mock.lines().len(), mock.most_at_once()), (3, 1));
}

#[test]
fn a_runbook_in_review_warns() {
    test(&Folder::empty(), &shop(""), &["shop.wide"])
        .run()
        .succeeded()
        .shows("warning: shop.wide is in review (role-created)");
}

#[test]
fn a_path_selects_its_runbook() {
    let output = test(&Folder::empty(), &shop(""), &["docs/runbooks/shop/isolated.md"]).run();
    assert!(
        states(output.succeeded().shows("4 passed"))
            .keys()
            .all(|name| name.starts_with("shop.isolated::"))
    );
    test(&Folder::empty(), &shop(""), &["docs/runbooks/shop/isolatde.md"])
        .run()
        .exited(101)
        .shows("is not a runbook of this test target");
}

#[cfg(target_os = "linux")]
#[test]
fn the_binaries_of_one_cargo_test_merge_their_results() {
    let (krate, mock) = (Crate::new("two-binaries"), shop(""));
    krate.add_to_manifest("[[test]]\nname = \"more\"\nharness = false");
    for (target, id) in [("runbooks", "shop.first"), ("more", "shop.second")] {
        krate.runbook(id, "roles: [admin]", &step("S01", "GET /1", "200."));
        krate.write(
            &format!("tests/{target}.rs"),
            format!("runbook_harness::runbooks!({id:?});\nrunbook_harness::main!();"),
        );
    }
    for (arguments, cells, runs) in [(&["test"][..], 2, 1), (&["test", "--test", "more"], 1, 2)] {
        krate
            .cargo(arguments)
            .env("RUNBOOKS_BASE_URL", &mock.url)
            .env("RUNBOOKS_JUNIT", "all.xml")
            .run()
            .succeeded();
        assert_eq!(
            (
                krate.read("all.xml").matches("<testcase").count(),
                krate.files(".runbooks/runs").len()
            ),
            (cells, runs)
        );
    }
}
