//! `RUNBOOKS_ONLY=failed`.

use runbook_tests::{Folder, Output, Run, states};

use crate::libtest::{shop, test};

const FAILING: [&str; 2] = ["shop.flow::S03 Step as admin", "shop.flow::S04 Step as admin"];

fn only_failed(folder: &Folder, arguments: &[&str], variables: &[(&str, &str)]) -> Output {
    let mut command = test(folder, &shop(""), arguments);
    command.env("RUNBOOKS_ONLY", "failed").envs(variables.iter().copied()).run()
}

fn after_a_failure() -> Folder {
    let folder = Folder::empty();
    test(&folder, &shop("GET /3"), &["shop.flow"]).run().exited(101);
    folder
}

#[test]
fn only_what_did_not_pass_runs_and_then_nothing_is_green() {
    let (folder, junit) = (after_a_failure(), [("RUNBOOKS_JUNIT", "all.xml")]);
    let output = only_failed(&folder, &[], &junit);
    assert_eq!(states(output.succeeded()).into_keys().collect::<Vec<_>>(), FAILING);
    assert!(folder.path("all.xml").exists());
    only_failed(&folder, &[], &junit).succeeded().shows("nothing was run").shows("0 passed");
    assert!(!folder.path("all.xml").exists());
}

#[test]
fn it_needs_an_earlier_run_and_the_right_word() {
    let folder = Folder::empty();
    only_failed(&folder, &["--list"], &[]).exited(101).shows("there is no earlier run");
    assert!(folder.files("").is_empty());
    only_failed(&folder, &[], &[]).exited(101).shows("there is no earlier run");
    only_failed(&folder, &[], &[("RUNBOOKS_ONLY", "faild")]).exited(101).shows("must be `failed`");
}

#[test]
fn the_processes_of_nextest_agree_with_its_list() {
    let (folder, nextest) = (after_a_failure(), [("NEXTEST_RUN_ID", "one")]);
    let list = || only_failed(&folder, &["--list", "--format=terse"], &nextest).stdout;
    assert_eq!(list(), FAILING.map(|name| format!("{name}: test\n")).concat());
    only_failed(&folder, &["--exact", FAILING[0]], &nextest).succeeded().shows("1 passed");
    assert_eq!(list().lines().count(), 2);
    // Another run gets there first.
    test(&folder, &shop(""), &["shop.flow"]).run().succeeded();
    only_failed(&folder, &["--exact", FAILING[1]], &nextest).succeeded().shows("1 passed");
}
