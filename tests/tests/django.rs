//! `examples/django` against the real Django admin, which its `serve.sh` installs from PyPI.

use std::process::Command;

use runbook_tests::{Run, States, states, workspace};

/// `DJANGO_RUNS` sets how many.
#[test]
fn every_cell_ends_in_its_true_state_in_each_run() {
    let expected = std::fs::read_to_string(workspace().join("examples/django/expected.json"));
    let expected: States = serde_json::from_str(&expected.unwrap()).unwrap();
    assert_eq!(expected.len(), 90);
    for _ in 0..std::env::var("DJANGO_RUNS").map_or(1, |runs| runs.parse().unwrap()) {
        let mut cargo = Command::new(env!("CARGO"));
        let output =
            cargo.args(["test", "--workspace", "--test", "admin"]).current_dir(workspace()).run();
        assert_eq!(states(output.succeeded()), expected);
    }
}
