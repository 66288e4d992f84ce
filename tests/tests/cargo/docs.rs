//! The docs show no Rust that is not built and run: each block is an excerpt of such a file.

use std::fs;

use runbook_tests::{Folder, workspace};

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn pages() -> Vec<(String, String)> {
    let docs = Folder::empty();
    let names = docs
        .copy(&workspace().join("docs"))
        .files("")
        .into_iter()
        .map(|name| format!("docs/{name}"));
    let pages = names
        .chain(["README.md", "CONTRIBUTING.md", "CHANGELOG.md"].map(String::from))
        .filter(|name| name.ends_with(".md"));
    pages.map(|name| (name.clone(), fs::read_to_string(workspace().join(name)).unwrap())).collect()
}

#[test]
fn each_rust_block_is_an_excerpt_of_tested_code() {
    let tested = [
        "examples/billing/tests/runbooks.rs",
        "examples/django/tests/admin.rs",
        "examples/lock-storage/src/files.rs",
        "examples/lock-storage/src/lib.rs",
        "examples/tracker/tests/runbooks.rs",
        "examples/triage/src/agent.rs",
        "runbook-cli/src/commands/init/templates/actix.rs",
        "runbook-cli/src/commands/init/templates/axum.rs",
        "tests/first-pipeline/src/lib.rs",
        "tests/first-pipeline/tests/cases.rs",
        "tests/first-pipeline/tests/runbooks.rs",
        "tests/lifecycle/tests/runbooks.rs",
        "tests/tests/cargo/shared.rs",
        "tests/newsletter/tests/runbooks.rs",
        "tests/tour/tests/runbooks.rs",
    ];
    let tested = tested.map(|path| squeezed(&fs::read_to_string(workspace().join(path)).unwrap()));
    let mut count = 0;
    // `scripts/check-install.py` follows that one from top to bottom.
    for (name, text) in pages().into_iter().filter(|page| page.0 != "docs/getting-started.md") {
        for block in text.split("```rust\n").skip(1).map(|rest| rest.split("\n```").next().unwrap())
        {
            for excerpt in block.split("// …") {
                assert!(
                    tested.iter().any(|file| file.contains(&squeezed(excerpt))),
                    "{name}:\n{excerpt}"
                );
            }
            count += 1;
        }
    }
    assert!(count > 5);
}

#[test]
fn each_link_leads_to_a_file_and_its_heading() {
    let anchor = |line: &str| {
        line.trim_start_matches('#')
            .trim()
            .to_lowercase()
            .replace(' ', "-")
            .replace(|c: char| !c.is_alphanumeric() && c != '-', "")
    };
    for (name, text) in pages() {
        let targets = text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for target in targets.filter(|target| !target.starts_with("http")) {
            let (file, heading) = target.split_once('#').unwrap_or((target, ""));
            let own = workspace().join(&name);
            let path = if file.is_empty() { own } else { own.parent().unwrap().join(file) };
            let has_heading = || {
                fs::read_to_string(&path)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && anchor(line) == heading)
            };
            assert!(path.exists() && (heading.is_empty() || has_heading()), "{name}: {target}");
        }
    }
}

/// Rustdoc cannot build it, since it needs a runbook.
#[test]
fn the_example_of_the_harness_is_that_of_the_tutorial() {
    let read = |path| fs::read_to_string(workspace().join(path)).unwrap();
    let front_page = read("runbook-harness/src/lib.rs").replace("//!", "");
    let example = front_page.split("```ignore").nth(1).unwrap().split("```").next().unwrap();
    assert!(squeezed(&read("docs/getting-started.md")).contains(&squeezed(example)));
}
