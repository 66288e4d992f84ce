//! `harness.jobs`, and the hint that names it.

use runbook_tests::{Folder, Mock, reply, step};
use serde_json::json;

use crate::run_in;

fn six_passes(expected: &str) -> Folder {
    let folder = Folder::project();
    for name in ["a", "b", "c"] {
        let text = step("S01", "GET /", expected);
        folder.runbook(&format!("shop.{name}"), "roles: [admin, viewer]", &text);
    }
    folder
}

#[test]
fn the_config_limits_the_passes_unless_an_argument_does() {
    let folder = six_passes("200.");
    folder.configure(json!({ "jobs": 1 }));
    let mock = Mock::new(|_| reply(200, "").after(100));
    run_in(&folder, &mock, &[]).succeeded();
    assert_eq!(mock.most_at_once(), 1);
    run_in(&folder, &mock, &["--jobs", "6"]).succeeded();
    assert!(mock.most_at_once() > 1);
    run_in(folder.configure(json!({ "jobs": 0 })), &mock, &[]).exited(2).shows("harness.jobs");
}

#[test]
fn only_a_failure_that_looks_like_overload_names_the_setting() {
    let (folder, busy) = (six_passes("200."), Mock::new(|_| reply(503, "")));
    run_in(&folder, &busy, &[]).exited(1).shows("got 503 while 6 passes").shows("`harness.jobs`");
    run_in(&folder, &Mock::new(|_| reply(429, "")), &[]).shows("`harness.jobs`");
    run_in(&folder, &busy, &["--jobs", "1"]).exited(1).hides("harness.jobs");
    run_in(&folder, &Mock::new(|_| reply(404, "")), &[]).exited(1).hides("harness.jobs");
    run_in(&six_passes("503."), &busy, &[]).succeeded().hides("harness.jobs");
}
