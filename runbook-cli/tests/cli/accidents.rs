//! Nothing is sent or compared by accident, and whatever a 2xx made is cleaned up.

use std::sync::atomic::{AtomicU32, Ordering};

use crate::*;

fn cleanup() -> String {
    format!("## Cleanup\n\n{}", setup_bullet("As admin, remove it:", "DELETE /orders/<id>", ""))
}

#[test]
fn a_name_with_no_value_is_never_sent_but_markup_is() {
    let mock = Mock::new(|_| reply(200, ""));
    for body in
        [r#"{"to": "<existing user>@acme.test"}"#, r#"{"to": "a\n<user>"}"#, "Dear <first name>,"]
    {
        assert_cells(
            &run(&step("S01", &format!("POST /\n\n{body}"), "200."), &mock),
            &["blocked: `<"],
        );
    }
    assert!(mock.lines().is_empty());
    let rows = [
        ("<user><role>x</role><note/><a href=\"/\">y</a></user>", None),
        (r#"{"a": "Vec<String>", "b": "one<br>two <hr> Ann <ann@acme.test>"}"#, None),
        ("\\u003cname> \\u007b\\u007bx}}", Some("<name> {{x}}")),
    ];
    for (written, sent) in rows {
        run(&step("S01", &format!("POST /\n\n{written}"), "200."), &mock).succeeded();
        assert_eq!(mock.seen().pop().unwrap().text(), sent.unwrap_or(written));
    }
}

#[test]
fn a_name_that_was_meant_to_have_a_value_never_captures() {
    let mock = Mock::new(|_| reply(200, r#"{"a":1,"b":2}"#));
    let rows = [
        (
            "TENANT_ID",
            "blocked: Preconditions: GET /: `<TENANT_ID>` has no value, and a name in capitals",
        ),
        (
            "ordr id",
            "blocked: Preconditions: GET /: `<ordr id>` has no value, and looks like a misspelling",
        ),
        ("order id 2", "passed"),
        ("URL of it", "passed"),
    ];
    for (name, start) in rows {
        let capture = |key: &str, name: &str| {
            setup_bullet("Read:", "GET /", &format!(r#"{{"{key}": "<{name}>"}}"#))
        };
        let setup = capture("a", "order id") + &capture("b", name);
        assert_cells(
            &run(
                &format!("## Preconditions\n\n{setup}## Steps\n\n{}", step("S01", "GET /", "200.")),
                &mock,
            ),
            &[start],
        );
    }
}

#[test]
fn a_link_is_resolved_against_the_request_that_gave_it() {
    let rows = [
        ("12", Some("GET /v2/shops/12")),
        ("../jobs/5#top", Some("GET /v2/jobs/5")),
        ("/jobs/5", Some("GET /jobs/5")),
        ("?page=2", Some("GET /v2/shops/orders?page=2")),
        ("//127.0.0.1:1/a", None),
        ("not found", None),
    ];
    for (link, sent) in rows {
        let mock = Mock::new(move |_| reply(200, "").header(&format!("Location: {link}")));
        let steps = step("S01", "POST /shops/orders", "200. The `Location` header is `<link>`.")
            + &step("S02 Parents: S01", "GET <link>", "200.");
        let folder = Folder::project();
        folder.runbook("shop.flow", "roles: [admin]", &steps);
        runbook(&folder, &["run", "--base-url", &format!("{}/v2", mock.url)])
            .exited(i32::from(sent.is_none()));
        assert_eq!(mock.lines().get(1).map(String::as_str), sent, "{link}");
    }
}

#[test]
fn a_write_that_went_through_is_not_repeated_until_it_is_refused() {
    let tries = AtomicU32::new(0);
    let mock = Mock::new(move |_| {
        reply(if tries.fetch_add(1, Ordering::Relaxed) == 0 { 204 } else { 404 }, "")
    });
    let output = run(
        &step("S01", "DELETE /orders/7", "404. Repeat the request for up to 5 seconds."),
        &mock,
    );
    assert_cells(&output, &["failed: the write went through: status: expected 404, got 204"]);
}

#[test]
fn a_repeat_obeys_retry_after() {
    for later in ["3600", "Fri, 31 Dec 2100 23:59:59 GMT"] {
        let mock = Mock::new(move |_| reply(429, "").header(&format!("Retry-After: {later}")));
        let output =
            run(&step("S01", "GET /job", "200. Repeat the request for up to 1 minute."), &mock);
        assert_cells(&output, &["failed: `Retry-After` asks for"]);
        assert_eq!(mock.lines().len(), 1);
    }
}

#[test]
fn what_a_write_made_is_removed_whatever_the_step_expected() {
    let made = |more: &str| format!("201.\n\n{}{more}", block(r#"{"id": "<id>", "ready": true}"#));
    let rows = [
        ("POST /orders", made(""), 200, vec![0]),
        ("POST /orders", made(""), 409, vec![]),
        ("GET /orders", made(""), 200, vec![]),
        ("POST /orders", made("- admin: denied. 403."), 201, vec![0]),
        ("POST /orders", made("Repeat the request for up to 1 minute."), 201, vec![0, 1, 2]),
    ];
    for (request, expected, status, removed) in rows {
        let count = AtomicU32::new(0);
        let mock = Mock::new(move |seen| {
            if seen.line.starts_with("DELETE") {
                return reply(204, "");
            }
            let id = count.fetch_add(1, Ordering::Relaxed);
            reply(status, format!(r#"{{"id":{id},"ready":{}}}"#, id == 2))
        });
        let folder = Folder::project();
        folder.runbook(
            "shop.flow",
            "roles: [admin, viewer]",
            &(step("S01", request, &expected) + &cleanup()),
        );
        run_in(&folder, &mock, &["--role", "admin"]);
        let deletes: Vec<_> =
            mock.lines().into_iter().filter(|line| line.starts_with("DELETE")).collect();
        assert_eq!(
            deletes,
            removed.iter().map(|id| format!("DELETE /orders/{id}")).collect::<Vec<_>>(),
            "{request}: {expected}"
        );
    }
}
