//! Preconditions and Cleanup.

use crate::*;

fn block(request: &str) -> String {
    format!("\n\n  ```http\n  {request}\n  ```\n\n")
}

#[test]
fn prose_that_reads_as_a_request_or_a_check_is_not_passed_over() {
    let mock = Mock::new(|_| reply(200, "fine"));
    let get = step("S01", "GET /", "200.");
    let before = |bullet: String| format!("## Preconditions\n\n- {bullet}\n\n## Steps\n\n{get}");
    let cases = [
        (
            format!("{get}## Cleanup\n\n- As admin, `DELETE /shops/1`."),
            "nothing sends this request",
        ),
        (before("A shop exists, from `POST /shops`.".into()), "nothing sends this request"),
        (
            before(format!("A shop:{}  It returns 204.", block("POST /shops"))),
            "nothing checks this",
        ),
        (
            before(format!("A shop:{}  The body contains `id`. We keep it.", block("POST /shops"))),
            "nothing checks this",
        ),
        (
            before(format!("Signed in as viewer, a shop:{}", block("POST /shops"))),
            "not clear which account",
        ),
        (
            step("S01", "GET /", "200. Note: it is plain text.\nThe body contains `NOPE`."),
            "is inside a note",
        ),
        (step("S01", "GET /", "200. Note: The body contains `NOPE`."), "is inside a note"),
        (step("S01", "GET /books?by={{author}}", "200."), "would be sent literally"),
    ];
    for (body, why) in cases {
        run(&body, &mock).exited(1).shows(why);
    }
    assert!(mock.lines().is_empty());
    run(&before("Note: the seed has sent `POST /shops`. `GET /` is public.".into()), &mock)
        .succeeded();
    run(&step("S01", "GET /", "200. Note: the text is for people."), &mock).succeeded();
}

#[test]
fn cleanup_may_find_gone_only_what_the_pass_deleted_or_never_made() {
    let run = |preconditions: &str, step_request: &str| {
        let mock = Mock::new(|seen| {
            reply(
                if seen.line.contains("/no") || seen.header("x-cleanup").is_some() {
                    404
                } else {
                    200
                },
                "",
            )
        });
        let (steps, cleanup) =
            (step("S01", step_request, "200."), block("DELETE /shops/1\n  X-Cleanup: yes"));
        run(
            &format!(
                "## Preconditions\n\n- A shop:{}## Steps\n\n{steps}## Cleanup\n\n- Remove it:{cleanup}",
                block(preconditions)
            ),
            &mock,
        )
    };
    run("POST /shops", "DELETE /shops/1").succeeded();
    run("POST /shops", "DELETE /shops/2").exited(1).shows("Cleanup: DELETE /shops/1");
    run("POST /no", "GET /").exited(1).hides("Cleanup: ");
}

#[test]
fn a_section_that_nothing_carries_out_warns_and_a_failed_cleanup_keeps_a_draft() {
    let (mock, get) = (
        Mock::new(|seen| reply(if seen.line == "GET /" { 200 } else { 500 }, "")),
        step("S01", "GET /", "200."),
    );
    run(&format!("{get}## Cleanup\n\nDelete the books."), &mock)
        .succeeded()
        .shows("Cleanup has only prose");
    run(&format!("{get}## Cleanup\n\nNothing to undo."), &mock).succeeded().hides("has only prose");
    let folder = Folder::project();
    folder.runbook(
        "shop.flow",
        "roles: [admin]",
        &format!("{get}## Cleanup\n\n- Remove it:{}", block("DELETE /1")),
    );
    run_in(&folder, &mock, &["--record"]).exited(1).shows("recorded shop.flow").hides("now active");
}

#[test]
fn a_login_that_gets_404_is_not_taken_for_a_record_that_is_gone() {
    let mock = Mock::new(|seen| reply(if seen.line == "POST /seed" { 500 } else { 404 }, ""));
    let body = format!(
        "## Preconditions\n\n{}## Steps\n\n{}## Cleanup\n\n{}",
        setup_bullet("Seed:", "POST /seed", ""),
        step("S01", "GET /", "200."),
        setup_bullet("As builder, wipe:", "DELETE /seed", ""),
    );
    let folder = Folder::project();
    let builder = serde_json::json!({ "login": "POST /login", "token": "token" });
    let accounts =
        serde_json::json!({ "admin": { "bearerEnv": "ADMIN_TOKEN" }, "builder": builder });
    folder.configure(serde_json::json!({ "signIn": accounts })).runbook(
        "shop.flow",
        "roles: [admin]",
        &body,
    );
    run_in(&folder, &mock, &[]).exited(1).shows("Cleanup: DELETE /seed: builder cannot sign in");
    assert_eq!(mock.lines(), ["POST /seed", "POST /login"]);
}

#[test]
fn a_role_that_preconditions_refuse_gets_no_second_error_from_cleanup() {
    let body = format!(
        "## Preconditions\n\n{}## Steps\n\n{}## Cleanup\n\n{}",
        setup_bullet("A shop:", "PUT /shops/s-<unique>", ""),
        step("S01", "GET /shops", "200."),
        setup_bullet("Remove it:", "DELETE /shops/s-<unique>", ""),
    );
    let folder = Folder::project();
    folder.runbook("shop.flow", "roles: [admin]", &body);
    let refusing = Mock::new(|_| reply(403, ""));
    run_in(&folder, &refusing, &[]).exited(1).shows("Preconditions: PUT").hides("Cleanup");
    let keeping =
        Mock::new(|seen| reply(if seen.line.starts_with("DELETE") { 403 } else { 200 }, ""));
    run_in(&folder, &keeping, &[]).exited(1).shows("Cleanup: DELETE");
}

#[test]
fn a_failure_says_when_cleanup_cannot_remove_what_was_made() {
    let cleanup = setup_bullet("Remove it:", "DELETE /orders/<order>", "");
    let create = step("S01", "POST /orders", "201. `id` is `<order>`. `paid` is `true`.");
    let run = |status, body: &'static str| {
        run(&format!("{create}## Cleanup\n\n{cleanup}"), &Mock::new(move |_| reply(status, body)))
    };
    run(201, r#"{"key":7}"#).exited(1).shows("Cleanup needs `<order>`");
    run(201, r#"{"id":7}"#).exited(1).hides("Cleanup needs");
    run(422, r#"{"key":7}"#).exited(1).hides("Cleanup needs");
}
