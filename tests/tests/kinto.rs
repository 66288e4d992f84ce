//! `examples/kinto` against the real server, which its `serve.sh` installs from PyPI.

use std::collections::BTreeMap;

use runbook_tests::{Crate, Run, states, workspace};

fn kinto(name: &str) -> (Crate, BTreeMap<String, String>) {
    let krate = Crate::new(name);
    let manifest = krate.read("Cargo.toml");
    krate.copy(&workspace().join("examples/kinto")).write("Cargo.toml", manifest);
    let expected: BTreeMap<_, _> = serde_json::from_str(&krate.read("expected.json")).unwrap();
    assert_eq!(expected.len(), 192);
    (krate, expected)
}

#[test]
fn every_cell_ends_in_its_true_state_three_times_in_a_row() {
    let (krate, expected) = kinto("kinto-states");
    let retire = krate.read("docs/runbooks/articles/retire-article.md");
    let line = 1 + retire.lines().position(|line| line == "Expected: 204.").unwrap();
    for arguments in [&["test"][..], &["test", "--", "--test-threads=1"]] {
        for _ in 0..3 {
            let output = krate.cargo(arguments).run();
            assert_eq!(states(output.exited(101)), expected);
            output
                .shows("status: expected 204, got 200")
                .shows(&format!("retire-article.md:{line}:11"))
                .hides("Cleanup");
        }
    }
}
