//! `Given:` with an `http` block.

use crate::*;

fn given(text: &str, request: &str, json: &str) -> String {
    let json = if json.is_empty() { String::new() } else { block(json) };
    format!("Given: {text}\n\n```http\n{request}\n```\n\n{json}")
}

fn server() -> Mock {
    Mock::new(|seen| reply(if seen.line.contains("/full") { 409 } else { 200 }, r#"{"id":4}"#))
}

#[test]
fn each_request_is_sent_by_its_actor_and_cleanup_sees_the_captures() {
    let team = given("As viewer, a team exists:", "POST /teams", r#"{ "id": "<team>" }"#);
    let cart = given("The cart is filled:", "PUT /cart/<team>", "").replace("Given:", "**given:**");
    let body = [
        step(&format!("S01 {team}{cart}"), "GET /a", "200."),
        step("S02 Parents: S01", "GET /teams/<team>", "200."),
        format!("## Cleanup\n\n{}", setup_bullet("Remove it:", "DELETE /teams/<team>", "")),
    ]
    .concat();
    for body in [body.replace('\n', "\r\n"), body] {
        let mock = server();
        assert_cells(run(&body, &mock).succeeded(), &["passed", "passed"]);
        let sent: Vec<_> =
            mock.seen().iter().map(|it| format!("{} {}", it.who(), it.line)).collect();
        let later =
            ["admin PUT /cart/4", "admin GET /a", "admin GET /teams/4", "admin DELETE /teams/4"];
        assert_eq!(
            (sent[0].as_str(), &sent[1..]),
            ("viewer POST /teams", &later.map(String::from)[..])
        );
    }
}

#[test]
fn a_failure_blocks_the_cell_and_what_was_made_is_removed() {
    let made = given("A team:", "POST /teams", r#"{ "id": "<team>" }"#);
    let body =
        step(&format!("S01 {made}{}", given("A seat:", "POST /full", "")), "GET /never", "200.");
    let cleanup = setup_bullet("Remove it:", "DELETE /teams/<team>", "");
    let mock = server();
    let output = run(&format!("{body}## Cleanup\n\n{cleanup}"), &mock);
    assert_cells(&output, &["blocked: Given: POST /full: status: expected 2xx, got 409"]);
    assert_eq!(mock.lines(), ["POST /teams", "POST /full", "DELETE /teams/4"]);
}

#[test]
fn nothing_in_it_is_passed_over() {
    let mock = server();
    for (before, why) in [
        ("Given: A team exists.".into(), "nothing checks this claim: A team exists."),
        (given("A team, which returns 201:", "POST /teams", ""), "nothing checks this"),
        (given("A team. Wait 2 seconds.", "POST /teams", ""), "nothing checks this"),
        (given("A team, after `PUT /mall`:", "POST /teams", ""), "nothing sends this request"),
        (given("A team, made as viewer:", "POST /teams", ""), "not clear which account"),
        (given("A team. Note: `id` is `4`.", "POST /teams", ""), "is inside a note"),
        (given("A team:", "POST /teams", "{}"), "{}"),
        (given("A team:", "POST /teams", r#"{ "id": "<team>" }"#), "nothing reads it again"),
        (format!("Given: A bell rings.\n{}", given("A team:", "POST /teams", "")), "A bell rings."),
    ] {
        let output = run(&step(&format!("S01 {before}"), "GET /a", "200."), &mock);
        assert_cells(output.shows(why), &["blocked"]);
    }
    assert!(mock.lines().is_empty());
}

#[test]
fn checks_below_the_request_capture_from_its_headers_and_lists() {
    let server = || {
        Mock::new(|_| {
            reply(200, r#"{"id":4,"seats":[{"row":"a","id":8},{"row":"b","id":9}]}"#)
                .header("Location: /teams/31")
        })
    };
    let checks = "The `Location` header is `/teams/<team>`. Some item of `seats`\n\
        is `{\"row\": \"b\", \"id\": \"<seat>\"}`.\n\n";
    let json = block(r#"{ "id": "<club>" }"#);
    let request = "GET /<club>/<team>/<seat>";
    for below in [format!("{checks}{json}"), format!("{json}{checks}")] {
        let in_step = format!("S01 {}{below}", given("A team:", "POST /teams", ""));
        let bullet =
            setup_bullet("A team:", "POST /teams", "") + "  " + &below.replace('\n', "\n  ");
        let steps = step("S01", request, "200.");
        for body in [
            step(&in_step, request, "200."),
            format!("## Preconditions\n\n{bullet}\n## Steps\n\n{steps}"),
        ] {
            for body in [body.replace('\n', "\r\n"), body] {
                let mock = server();
                assert_cells(run(&body, &mock).succeeded(), &["passed"]);
                assert_eq!(mock.lines(), ["POST /teams", "GET /4/31/9"]);
            }
        }
    }
}

#[test]
fn a_check_below_the_request_can_fail_and_shares_its_paragraph_with_nothing() {
    let mock = server();
    for (below, why) in [
        ("`id` is `5`.", "POST /teams: id: expected 5, got 4"),
        ("`name` exists.", "POST /teams: name"),
        ("The `ETag` header exists.", "POST /teams: there is no `etag` header"),
        ("`id` is `4`. A bell rings.", "nothing checks this"),
        ("`id` is `4`. Note: `id` is `5`.", "is inside a note"),
        ("`id` is `4`. Read-back: `GET /teams` returns 200.", "nothing checks this"),
        ("The `a` header has 2 items.", "its subject is text"),
    ] {
        let in_step = format!("S01 {}{below}\n\n", given("A team:", "POST /teams", ""));
        let bullet = format!("{}  {below}\n\n", setup_bullet("A team:", "POST /teams", ""));
        let steps = step("S01", "GET /never", "200.");
        for body in [
            step(&in_step, "GET /never", "200."),
            format!("## Preconditions\n\n{bullet}## Steps\n\n{steps}"),
        ] {
            assert_cells(run(&body, &mock).shows(why), &["blocked"]);
        }
    }
    assert!(!mock.lines().contains(&"GET /never".into()));
}

#[test]
fn a_check_below_a_nested_bullet_is_not_taken_for_that_bullets() {
    let inner = setup_bullet("A seat:", "POST /seats", "").replace('\n', "\n  ");
    let bullets = format!("{}  {}", setup_bullet("A team:", "POST /teams", ""), inner.trim_end());
    let with_indent = |indent: &str| {
        let steps = step("S01", "GET /a", "200.");
        let body =
            format!("## Preconditions\n\n{bullets}\n\n{indent}`id` is `4`.\n\n## Steps\n\n{steps}");
        run(&body, &server())
    };
    assert_cells(&with_indent("  "), &["blocked: it is not clear which request this checks"]);
    assert_cells(&with_indent("    "), &["passed"]);
}

#[test]
fn cleanup_has_such_checks_too() {
    let cleanup = |check: &str| {
        let bullet = setup_bullet("Remove it:", "DELETE /teams", "");
        let steps = step("S01", "GET /teams", "200. `id` is `<team>`.");
        run(&format!("{steps}## Cleanup\n\n{bullet}  {check}\n"), &server())
    };
    cleanup("`id` is `<team>`.").succeeded();
    for check in ["`id` is `5`. `id` is not `<nope>`.", "`id` is `<TENANT>`."] {
        cleanup(check).exited(1).shows("has no value");
    }
    cleanup("`id` is not `<team>`.").exited(1).shows("Cleanup: DELETE /teams");
}
