//! One `RUNBOOKS_JUNIT` for the crates of a workspace.

use std::process::{Command, Stdio};

use runbook_tests::{Folder, Mock, Run, reply, wait_until};

use crate::libtest::{shop, test};

/// Two projects side by side, whose processes belong to one run.
struct Workspace {
    root: Folder,
    one: Folder,
    two: Folder,
}

impl Workspace {
    fn new() -> Self {
        let root = Folder::empty();
        Self { one: Folder::at(root.path("one")), two: Folder::at(root.path("two")), root }
    }

    fn junit(&self) -> String {
        self.root.read("all.xml")
    }
}

fn process(project: &Folder, mock: &Mock, filter: &str) -> Command {
    let mut command = test(project, mock, &[filter]);
    command.env("NEXTEST_RUN_ID", "one").env("RUNBOOKS_JUNIT", "../all.xml");
    command
}

const FIRST: &str = "shop.flow::S01 Step as admin";

#[test]
fn it_holds_each_crate_until_the_next_run() {
    let workspace = Workspace::new();
    process(&workspace.one, &shop("GET /1"), FIRST).run().exited(101);
    process(&workspace.two, &shop(""), FIRST).run().succeeded();
    process(&workspace.two, &shop(""), "shop.isolated::S01").run().succeeded();
    let junit = workspace.junit();
    for text in [r#""one/shop.flow""#, r#""two/shop.flow""#, r#""shop.isolated""#, "<failure"] {
        assert!(junit.contains(text), "{text} in {junit}");
    }
    assert!(!junit.contains("<error"));

    process(&workspace.two, &shop(""), FIRST).env("NEXTEST_RUN_ID", "next").run().succeeded();
    let junit = workspace.junit();
    assert_eq!(junit.matches("<testcase").count(), 1);
    assert!(junit.contains(r#"classname="shop.flow""#) && !junit.contains("<failure"));
}

#[test]
fn a_crate_that_is_killed_or_refused_is_an_error_beside_the_others() {
    let kill = |project: &Folder| {
        let slow = Mock::new(|_| reply(200, "").after(60_000));
        let mut child = process(project, &slow, FIRST).stdout(Stdio::null()).spawn().unwrap();
        wait_until(|| !slow.lines().is_empty());
        child.kill().and_then(|()| child.wait()).unwrap();
    };
    let refuse = |project: &Folder| {
        process(project, &shop(""), "--shuffle").run().exited(101);
    };
    let cannot_store = |project: &Folder| {
        project.write(".runbooks", "");
        process(project, &shop(""), FIRST).run().exited(101);
    };
    type Mishap<'a> = &'a dyn Fn(&Folder);
    let mishaps: [(Mishap<'_>, &str); 3] = [
        (&kill, "two: a run of shop.flow did not end"),
        (&refuse, "two: a run was refused"),
        (&cannot_store, "two: a run was refused, as its results could not be stored"),
    ];
    for (mishap, reason) in mishaps {
        for is_last in [false, true] {
            let workspace = Workspace::new();
            if !is_last {
                mishap(&workspace.two);
            }
            process(&workspace.one, &shop(""), FIRST).run().succeeded();
            if is_last {
                mishap(&workspace.two);
            }
            let junit = workspace.junit();
            for text in ["<error", reason, "S01 Step as admin"] {
                assert!(junit.contains(text), "{text} in {junit}");
            }
        }
    }
}

/// The crates share the workspace's runbooks, and so one results file.
#[cfg(target_os = "linux")]
#[test]
fn a_crate_that_passes_does_not_hide_one_that_failed_the_same_cell() {
    let (krate, mock) = (runbook_tests::Crate::new("two-crates"), shop(""));
    krate.runbook("shop.flow", "roles: [admin]", &runbook_tests::step("S01", "GET /1", "200."));
    let manifest = krate.read("Cargo.toml");
    for (name, url) in [("a-fails", &shop("GET /1").url), ("b-passes", &mock.url)] {
        let main = format!("main!(runbook_harness::Harness::new().base_url({url:?}))");
        krate.write(
            &format!("{name}/tests/runbooks.rs"),
            format!("runbook_harness::runbooks!(\"*\");\nrunbook_harness::{main};"),
        );
        let member = manifest.replace("[workspace]\n\n[profile.dev]\ndebug = false\n", "");
        krate.write(&format!("{name}/Cargo.toml"), member.replace("two-crates", name));
    }
    krate.write(
        "Cargo.toml",
        "[workspace]\nresolver = \"3\"\nmembers = [\"a-fails\", \"b-passes\"]\n[profile.dev]\ndebug = false",
    );
    let output = krate.cargo(&["test", "--no-fail-fast"]).env("RUNBOOKS_JUNIT", "all.xml").run();
    output.exited(101).shows("1 passed; 0 failed").shows("0 passed; 1 failed");
    assert!(krate.read("all.xml").contains("<failure"));
}
