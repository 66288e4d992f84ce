//! `Wait`, `Within` and `is unchanged`.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::*;

/// Answers each `GET` with the next of `bodies`, and then with the last.
fn in_turn(bodies: &[&'static str]) -> Mock {
    let (bodies, reads) = (bodies.to_vec(), AtomicUsize::new(0));
    Mock::new(move |seen| {
        if !seen.line.starts_with("GET") {
            return reply(200, "");
        }
        let body = bodies[reads.fetch_add(1, Ordering::Relaxed).min(bodies.len() - 1)];
        reply(if body == "gone" { 404 } else { 200 }, body)
    })
}

#[test]
fn within_repeats_only_the_read_back() {
    for within in ["Within 60 seconds, Read-back:", "within 1 minute,\n**Read-back:**"] {
        let mock = in_turn(&["gone", r#"{"done":false}"#, r#"{"done":true}"#]);
        let expected =
            format!("200.\n\nWait 1 ms. {within} `GET /job` returns 200. `done` is true.");
        assert_cells(&run(&step("S01 Wait for 1 ms.", "POST /a", &expected), &mock), &["passed"]);
        assert_eq!(mock.lines(), ["POST /a", "GET /job", "GET /job", "GET /job"]);
    }
    let never = step("S01", "POST /a", "200. Within 50 ms, Read-back: `GET /job` returns 200.");
    assert_cells(&run(&never, &in_turn(&["gone"])), &["failed: read-back: after 50ms"]);
}

#[test]
fn unchanged_compares_json_by_value_and_names_what_changed() {
    for (before, after, cell) in [
        (r#"{"a":1,"b":[2]}"#, r#"{ "b": [2.0], "a": 1 }"#, "passed"),
        ("plain", "plain", "passed"),
        ("plain", "plane", "failed: read-back: the body has changed"),
        (
            r#"{"a":[{"n":1}]}"#,
            r#"{"a":[{"n":2}]}"#,
            "failed: read-back: the body's `a.0.n` has changed: it was 1, and is 2",
        ),
        (
            r#"{"a":null}"#,
            "{}",
            "failed: read-back: the body's `a` has changed: it was null, and is absent",
        ),
        (r#"{"a":1}"#, r#"{"a":2,"a":1}"#, "failed: read-back: the body has a key twice"),
        ("gone", "gone", "failed: read-back, before the request: status"),
        ("plain", "gone", "failed: read-back: status"),
    ] {
        let body = step("S01", "POST /a", "200. Read-back: `GET /a` as viewer is unchanged.");
        assert_cells(&run(&body, &in_turn(&[before, after])), &[cell]);
    }
}

#[test]
fn unchanged_works_on_a_role_line_and_with_further_checks() {
    let mock = Mock::new(|seen| match (seen.line.as_str(), seen.who()) {
        _ if seen.is_made_up() => reply(401, ""),
        ("POST /a", "viewer") => reply(403, ""),
        _ => reply(200, r#"{"n":1}"#),
    });
    let folder = Folder::project();
    for (value, cell) in [(1, "passed"), (2, "failed")] {
        let expected = format!(
            "200.\n\n- viewer: denied. Read-back: `GET /a` as admin is unchanged. `n` is `{value}`."
        );
        folder.runbook("shop.flow", "roles: [admin, viewer]", &step("S01", "POST /a", &expected));
        assert_cells(&run_in(&folder, &mock, &["--json"]), &["passed", cell]);
    }
    assert_eq!(mock.lines().iter().filter(|line| *line == "GET /a").count(), 4);
}

#[test]
fn a_phrase_that_would_do_nothing_is_refused() {
    assert_rows(&[
        ("Wait 1 second.", "{}", "blocked: nothing follows this wait"),
        ("Within 1 second, `a` is `1`.", "{}", "blocked: there is nothing here to retry"),
        ("Within 1 second, a bell rings.", "{}", "blocked: nothing checks this claim"),
        ("Read-back: `POST /0` is unchanged.", "{}", "blocked: only a `GET`"),
        ("Note: Wait 1 second.", "{}", "blocked: this wait is inside a note"),
        (
            "Note: Within 1 second, Read-back: `GET /0` is unchanged.",
            "{}",
            "blocked: this check is inside a note",
        ),
        ("Note: Include `_shared/a.md`.", "{}", "blocked: this `Include` is inside a note"),
        ("Note: editor, viewer: denied. 403.", "{}", "blocked: this role line is inside a note"),
        ("Note: clients wait 2 seconds for this.", "{}", "passed"),
    ]);
    let body = format!(
        "## Preconditions\n\n- Wait 2 seconds.\n\n## Steps\n\n{}",
        step("S01", "GET /", "200.")
    );
    assert_cells(&run(&body, &in_turn(&["{}"])), &["blocked: nothing checks this"]);
}
