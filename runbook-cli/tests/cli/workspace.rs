//! `check`, `status` and `report` at the root of a Cargo workspace.

use runbook_tests::{Folder, Mock, Output, reply, step};

use crate::{run_in, runbook};

/// Two members have a runbook `shop.flow`, one has no project, and one project is no member.
fn two_projects() -> Folder {
    let root = Folder::empty();
    root.write("Cargo.toml", "[workspace]\nresolver = \"3\"\nmembers = [\"crates/*\"]");
    for name in ["one", "two", "bare"] {
        let manifest = format!("[package]\nname = \"{name}\"\nedition = \"2024\"");
        root.write(&format!("crates/{name}/Cargo.toml"), manifest);
        root.write(&format!("crates/{name}/src/lib.rs"), "");
    }
    for (folder, path) in [("crates/one", "/one"), ("crates/two", "/two"), ("fixture", "/other")] {
        let project = Folder::project();
        project.runbook(
            "shop.flow",
            "roles: [admin]",
            &step("S01", &format!("GET {path}"), "200."),
        );
        for file in project.files("") {
            root.write(&format!("{folder}/{file}"), project.read(&file));
        }
    }
    root
}

fn ids(output: &Output) -> Vec<String> {
    let json = output.json();
    let runbooks = json["runbooks"].as_array().unwrap().iter();
    runbooks.map(|runbook| runbook["id"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn an_id_has_its_project_in_front() {
    let root = two_projects();
    let (one, two) = ("crates/one:shop.flow", "crates/two:shop.flow");
    for command in ["check", "status"] {
        let listed =
            |more: &[&str]| ids(runbook(&root, &[&[command, "--json"], more].concat()).succeeded());
        assert_eq!(listed(&[]), [one, two]);
        assert_eq!(listed(&["shop.*"]), [one, two]);
        assert_eq!(listed(&[two]), [two]);
        assert_eq!(listed(&["crates/one/docs/runbooks/shop/flow.md"]), [one]);
        assert_eq!(listed(&["--root", "crates/one"]), ["shop.flow"]);
        runbook(&root, &[command, "shop.flwo"])
            .exited(2)
            .shows("in crates/one: there is no runbook");
    }
}

#[test]
fn a_problem_has_its_path_from_the_root() {
    let root = two_projects();
    root.write("crates/two/tests/runbooks.rs", "runbooks!(\"*\");\nrunbooks!(\"gone.*\");");
    root.edit("crates/two/docs/runbooks/shop/flow.md", "200.", "200. A bell rings.");
    let output = runbook(&root, &["check"]);
    output.exited(1).shows("--> crates/two/docs/runbooks/shop/flow.md:").hides("crates/one");
    output.shows("--> crates/two/tests/runbooks.rs:2:");
    root.write("crates/one/docs/runbooks/runbooks.config.json", "{");
    runbook(&root, &["check"]).exited(2).shows("in crates/one: ");
}

#[test]
fn one_report_has_the_newest_run_of_each_project() {
    let root = two_projects();
    let mock = Mock::new(|seen| reply(if seen.line == "GET /one" { 200 } else { 500 }, ""));
    run_in(&root, &mock, &["--root", "crates/one"]).succeeded();
    run_in(&root, &mock, &["--root", "crates/two"]).exited(1);
    runbook(&root, &["report"]).succeeded();
    let page = root.read(".runbooks/report.html");
    for text in
        ["2 runbooks", "crates/one:shop.flow", "crates/two:shop.flow", "expected 200, got 500"]
    {
        assert!(page.contains(text), "{text}");
    }
    assert!(!page.contains("not in this run"));
    runbook(&root, &["report", "crates/one"]).exited(2).shows("choose one with `--root`");
}
