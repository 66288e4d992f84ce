//! `examples/django` against the real Django admin, which its `serve.sh` installs from PyPI.

use runbook_tests::{Run, States, states, workspace, workspace_cargo};

/// `DJANGO_RUNS` sets how many.
#[test]
fn every_cell_ends_in_its_true_state_in_each_run() {
    let expected = std::fs::read_to_string(workspace().join("examples/django/expected.json"));
    let expected: States = serde_json::from_str(&expected.unwrap()).unwrap();
    assert_eq!(expected.len(), 90);
    for _ in 0..std::env::var("DJANGO_RUNS").map_or(1, |runs| runs.parse().unwrap()) {
        let output = workspace_cargo(&["test", "--workspace", "--test", "admin"]).run();
        assert_eq!(states(output.succeeded()), expected);
    }
}
