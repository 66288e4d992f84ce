//! No sentence passes unchecked.

use runbook_tests::{Folder, Mock, reply, step};

use crate::{assert_cells, assert_rows, block, run, run_in, setup_bullet};

#[test]
fn text_is_a_check_a_note_or_a_block() {
    assert_rows(&[
        ("The stock goes down.", "", "blocked: nothing checks this claim: The stock goes down."),
        ("库存减少。", "", "blocked"),
        ("`a` ≠ `b`", "", "blocked"),
        (
            "It is not true that there is no body.",
            "",
            "blocked: nothing checks this claim: It is not true that",
        ),
        ("The credit note: it is sent.", "", "blocked"),
        ("> The stock goes down.", "", "blocked"),
        ("| a | b |\n|---|---|", "", "blocked"),
        ("```text\nhello\n```", "", "blocked: nothing checks this block"),
        ("requirement: none", "", "blocked"),
        ("Requirement: a mail goes out.", "", "blocked"),
        ("Requirement: SHOP-1", "", "passed"),
        ("- roles: admin", "", "blocked"),
        ("- admin: deny. 403.", "", "blocked: this looks like a role line, but is malformed"),
        ("Note: slow.\n- The stock goes down.", "", "blocked"),
        (
            "Note: slow.\nRead-back: `GET /0` returns 404.",
            "",
            "failed: read-back: status: expected 404",
        ),
        ("---\n\nThe stock goes down.", "", "blocked"),
        ("```json\n{ “a”: 1 }\n```", "", "blocked: the `json` block is not JSON"),
        (
            "**Note:** slow,\nand `<odd>`.\n\n<!-- ask\n\n### S99. them -->\nThere is no body. note: fine.",
            "",
            "passed",
        ),
    ]);
}

#[test]
fn a_heading_cannot_cut_text_off_from_its_checks() {
    let mock = Mock::new(|_| reply(200, ""));
    let first = step("S01", "GET /", "200.");
    for stray in [
        format!("{first}## Side effects\n\nA mail goes out."),
        format!("{first}#### Cleanup\n\nA mail goes out."),
        format!(
            "{first}## Not covered\n\n{}",
            step("S02", "GET /", "500.").replace("S02", "Step 2")
        ),
        format!("## Steps\n\n- admin: denied.\n\n{first}"),
        format!("## Set-up\n\n{}## Steps\n\n{first}", setup_bullet("Seed:", "POST /seed", "")),
    ] {
        assert_cells(&run(&stray, &mock), &["blocked: this text is outside any step"]);
    }
    assert_cells(
        &run(
            &format!("## Steps\n\nIn order.\n\n### Reading\n\n{first}## Notes\n\nAny text."),
            &mock,
        ),
        &["passed"],
    );
}

#[test]
fn words_before_a_block_are_checked_like_any_others() {
    let mock =
        Mock::new(|seen| reply(if seen.who() == "admin" { 403 } else { 401 }, r#"{"a":1,"b":2}"#));
    for (line, cell) in [
        ("denied. The reason is given:", "blocked: nothing checks this claim"),
        ("denied. 403 Forbidden with", "passed"),
        ("denied. 403 with this body:", "passed"),
        ("denied. Returns 404 with", "blocked"),
        ("denied with 404:", "blocked"),
        ("denied. It is hidden, and so you see 404 Not Found and this body:", "blocked"),
        ("denied. Every item is refused with 404 inside a 403:", "blocked"),
        ("denied (404) with", "blocked"),
        ("denied. 403 with exactly these keys:", "failed: b: expected no such key"),
        ("denied. It has exactly this:", "blocked"),
        ("denied. `b` is missing:", "blocked"),
        (
            "denied. No mail goes out. The reason:",
            "blocked: nothing checks this claim: No mail goes out.",
        ),
    ] {
        let expected =
            format!("200.\n\n- admin: {line}\n\n  {}", block(r#"{"a": 1}"#).replace('\n', "\n  "));
        assert_cells(&run(&step("S01", "GET /", expected.trim_end()), &mock), &[cell]);
    }
}

#[test]
fn text_after_the_role_lines_is_common_unless_it_is_indented() {
    let mock = Mock::new(|seen| match seen.who() {
        "admin" => reply(200, "x"),
        "viewer" => reply(403, "x"),
        _ => reply(401, ""),
    });
    for (indent, expected) in [("", ["failed", "passed"]), ("  ", ["passed", "failed"])] {
        let text = format!("200.\n\n- viewer: denied.\n\n{indent}There is no body.");
        assert_cells(
            &run_in(
                Folder::project().runbook(
                    "shop.flow",
                    "roles: [admin, viewer]",
                    &step("S01", "GET /", &text),
                ),
                &mock,
                &["--json"],
            ),
            &expected,
        );
    }
}

#[test]
fn a_request_is_never_sent_as_something_else() {
    let mock = Mock::new(|_| reply(200, "{}"));
    let after = |preconditions: &str| {
        format!("## Preconditions\n\n{preconditions}## Steps\n\n{}", step("S01", "GET /", "200."))
    };
    for (body, cell) in [
        (step("S01", "GET /\n\nIf-Match: x", "200."), "blocked: this looks like a header"),
        (step("S01", "GET /\n\nDELETE /a", "200."), "blocked: this looks like a second request"),
        (
            step("S01", "GET http://127.0.0.1:1/", "200."),
            "blocked: the request's path must start with `/`",
        ),
        (step("S01 As: viewer", "GET /", "200."), "blocked: S01 runs as admin, but `As:`"),
        (
            after(&setup_bullet("Seed it, as admin:", "POST /seed", "")),
            "blocked: it is not clear which account",
        ),
        (
            after(&setup_bullet("As the owner, seed it:", "POST /seed", "")),
            "blocked: it is not clear which account",
        ),
        (
            after(&setup_bullet("Seed:", "POST /seed", "").replace("http", "")),
            "blocked: nothing sends this block",
        ),
        (
            after(&format!(
                "{}It answers:\n\n{}",
                setup_bullet("Seed:", "POST /seed", ""),
                block("[]")
            )),
            "blocked: nothing checks this block",
        ),
    ] {
        assert_cells(&run(&body, &mock), &[cell]);
    }
    assert!(mock.lines().is_empty());
}

#[test]
fn a_denial_that_proves_nothing_warns() {
    let folder = Folder::project();
    folder.runbook(
        "shop.flow",
        "roles: [admin, viewer]",
        &step("S01", "GET /", "200.\n- viewer: denied. 404."),
    );
    let warning = "shop.flow::S01: the denial of viewer proves nothing";
    let app = |admin: u16| {
        Mock::new(move |seen| match seen.who() {
            "admin" => reply(admin, ""),
            "viewer" => reply(404, ""),
            _ => reply(401, ""),
        })
    };
    run_in(&folder, &app(404), &[]).exited(1).shows(warning);
    run_in(&folder, &app(404), &["--role", "viewer"]).succeeded().hides(warning);
    run_in(&folder, &app(200), &[]).succeeded().hides(warning);
    folder.edit("docs/runbooks/shop/flow.md", "admin, ", "");
    run_in(&folder, &app(404), &[]).exited(1).shows("nothing shows that / exists");
}
