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
    let pages = names.chain(["README.md".into()]).filter(|name| name.ends_with(".md"));
    pages.map(|name| (name.clone(), fs::read_to_string(workspace().join(name)).unwrap())).collect()
}

#[test]
fn each_rust_block_is_an_excerpt_of_tested_code() {
    let tested = [
        "examples/billing/tests/runbooks.rs",
        "examples/django/tests/admin.rs",
        "examples/kinto/tests/runbooks.rs",
        "examples/lock-storage/src/files.rs",
        "examples/lock-storage/src/lib.rs",
        "examples/triage/src/agent.rs",
        "tests/first-pipeline/src/lib.rs",
        "tests/first-pipeline/tests/cases.rs",
        "tests/first-pipeline/tests/runbooks.rs",
        "tests/tour/tests/runbooks.rs",
    ];
    let tested = tested.map(|path| squeezed(&fs::read_to_string(workspace().join(path)).unwrap()));
    let mut count = 0;
    for (name, text) in pages() {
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
fn each_link_leads_to_a_file() {
    for (name, text) in pages() {
        let targets = text.split("](").skip(1).map(|rest| rest.split([')', '#']).next().unwrap());
        for target in targets.filter(|target| !target.starts_with("http")) {
            assert!(
                workspace().join(&name).parent().unwrap().join(target).exists(),
                "{name}: {target}"
            );
        }
    }
}
