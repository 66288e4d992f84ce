//! `runbook accept`.

use std::sync::{Arc, Mutex};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use runbook_tests::{Folder, Mock, reply, step, token};
use serde_json::{Value, json};

use crate::{PROGRAM, block, run_in, runbook};

const PATH: &str = "docs/runbooks/shop/flow.md";

fn shop(keys: &str, steps: &str) -> Folder {
    let folder = Folder::project();
    folder.runbook("shop.flow", keys, steps);
    folder
}

/// Answers each signed-in role as `answer` says, and anyone else with 401.
fn app(answer: impl Fn(&str, &str) -> (u16, Value) + Send + Sync + 'static) -> Mock {
    Mock::new(move |seen| match seen.who() {
        who @ ("admin" | "viewer") => {
            let (status, body) = answer(who, &seen.line);
            reply(status, if body.is_null() { String::new() } else { body.to_string() })
        }
        _ => reply(401, "{}"),
    })
}

/// Runs, accepts, and gives the text, which must then pass.
#[track_caller]
fn accepted(folder: &Folder, mock: &Mock) -> String {
    run_in(folder, mock, &[]).exited(1);
    runbook(folder, &["accept", "--write"]).succeeded();
    run_in(folder, mock, &[]).succeeded();
    folder.read(PATH)
}

#[test]
fn one_run_fills_in_a_whole_flow_with_types_names_and_role_lines() {
    let mock = app(|who, line| {
        let mut order = json!({ "id": 7, "at": "2027-01-31T09:30:00Z", "state": "open", "cost": 5, "access_token": "s3cr3t-t0ken-value" });
        match (who, line) {
            ("viewer", "DELETE /orders/7") => return (403, json!({})),
            (_, "DELETE /orders/7") => return (204, Value::Null),
            ("viewer", "GET /orders/7") => drop(order.as_object_mut().unwrap().remove("cost")),
            _ => {}
        }
        (if line == "POST /orders" { 201 } else { 200 }, order)
    });
    let steps = step("S01", "POST /orders", &format!("?\n\n{}", block(r#"{ "id": "<order>" }"#)))
        + &step("S02 Parents: S01", "GET /orders/<order>", "?")
        + &step("S03 Parents: S02", "DELETE /orders/<order>", "?");
    let folder = shop("", &steps);
    let before = folder.read(PATH);
    run_in(&folder, &mock, &[]).exited(1).shows("runbook accept");
    runbook(&folder, &["accept"]).succeeded().shows("+Expected: 201.").shows("3 steps to change");
    assert_eq!(folder.read(PATH), before);

    let text = accepted(&folder, &mock);
    for part in [
        r#""at": "<ISO 8601>""#,
        r#""id": "<order>""#,
        r#""state": "open""#,
        r#""cost": "<absent>""#,
        "- anonymous: denied. 401.",
        "- viewer: partial. 200.",
        "Expected: 204.\n\n- viewer: denied. 403.",
    ] {
        assert!(text.contains(part), "{part} is not in:\n{text}");
    }
    for file in folder.files("") {
        assert!(
            !folder.read(&file).contains("s3cr3t") && !folder.read(&file).contains(&token("admin")),
            "{file}"
        );
    }
}

#[test]
fn a_change_touches_only_its_own_bytes_and_outdates_the_recorded_cells() {
    let body = Arc::new(Mutex::new(
        json!({ "total": 5, "client_name": "Acme", "lines": [{ "sku": "a" }, { "sku": "b" }] }),
    ));
    let mock = app({
        let body = body.clone();
        move |_, _| (200, body.lock().unwrap().clone())
    });
    let json = r#"{"total":5,   "client_name" : "Acme", "lines": [{ "sku": "b" }]}"#;
    let expected = format!(
        "200.\n\n{}`lines` may hold other items.\n\nRead-back: `GET /b` returns 200 with\n\n{}",
        block(json),
        block(r#"{ "total": 5 }"#)
    );
    let folder = shop("roles: [admin]", &step("S01", "GET /a", &expected));
    run_in(&folder, &mock, &["--record"]).succeeded();
    *body.lock().unwrap() = json!({ "total": 6, "client": "Acme", "lines": [{ "sku": "b" }] });
    // The read-back is sent only once the step's own reply passes.
    run_in(&folder, &mock, &[]).exited(1);
    runbook(&folder, &["accept", "--write"]).succeeded();
    runbook(&folder, &["accept"]).exited(1).shows("has changed since it ran");
    let text = accepted(&folder, &mock);
    assert!(
        text.contains(r#"{"total":6,   "client" : "Acme", "lines": [{ "sku": "b" }]}"#),
        "{text}"
    );
    assert!(text.contains(r#"{ "total": 6 }"#) && text.contains("outdated: true"), "{text}");
}

#[test]
fn a_role_that_lost_access_gets_a_line_and_a_denial_may_change_its_status() {
    let mock = app(|who, line| match (who, line) {
        ("viewer", "GET /a") => (403, json!({})),
        ("viewer", _) => (404, json!({})),
        _ => (200, json!({})),
    });
    let steps = step("S01", "GET /a", "200.") + &step("S02", "GET /b", "200.\n\n- viewer: denied.");
    let text = accepted(&shop("roles: [admin, viewer]", &steps), &mock);
    assert!(
        text.contains("200.\n\n- viewer: denied. 403.\n")
            && text.contains("- viewer: denied. 404.\n"),
        "{text}"
    );
}

#[test]
fn access_an_error_of_the_server_a_name_and_a_phrase_are_never_accepted() {
    let all = || json!({ "id": 1, "salary": 9, "items": [1], "role": "admin" });
    let with = |json: &str| format!("200.\n\n{}", block(json));
    let partial = |json: &str| {
        format!("{}- viewer: partial.\n\n  ```json\n  {json}\n  ```", with(r#"{ "salary": 9 }"#))
    };
    for (expected, status, body, why) in [
        (
            "200.\n\n- viewer: denied. 403.".to_owned(),
            200,
            all(),
            "A denial is never turned into access",
        ),
        (
            "200.\n\n- viewer: denied. 403.".into(),
            422,
            all(),
            "expects 403, but the app answered 422",
        ),
        ("?\n\n- viewer: denied. 404.".into(), 302, all(), "A denial is never turned into access"),
        (
            "200.\n\n- viewer: denied. 403. Read-back: `GET /b` as admin returns 404.".into(),
            403,
            json!({}),
            "may have had an effect",
        ),
        ("403.".into(), 200, all(), "A denial is never turned into access"),
        ("400.".into(), 200, all(), "A denial is never turned into access"),
        ("200.".into(), 500, all(), "500, which is never accepted"),
        ("?".into(), 409, all(), "put `<unique>` into it"),
        ("?".into(), 503, all(), "503, which is never accepted"),
        (partial(r#"{ "salary": "<absent>" }"#), 200, all(), "may be a leak"),
        (partial(r#"{ "salary": null }"#), 200, all(), "says what that role may not see"),
        (with(r#"{ "items": [] }"#), 200, all(), "may be a leak"),
        (with(r#"{ "salary": "[REDACTED]" }"#), 200, all(), "may be a leak"),
        (with(r#"{ "role": "viewer" }"#), 200, json!({ "role": "admin" }), "may mean more access"),
        (with(r#"{ "id": "a" }"#), 200, json!({ "id": "pg://a:hunter2x@db" }), "holds a secret"),
        (with(r#"{ "errors": ["forbidden"] }"#), 200, all(), "a refusal may have become a success"),
        (with(r#"{ "salary": 9 }"#), 200, json!({ "salary": 10 }), "for other roles it has not"),
        (with(r#"{ "id": "<unique>" }"#), 200, all(), "names are never rewritten"),
        ("200. `id` is 2.".into(), 200, all(), "phrases and names are never rewritten"),
    ] {
        let mock =
            app(move |who, _| if who == "viewer" { (status, body.clone()) } else { (200, all()) });
        let folder = shop("roles: [admin, viewer]", &step("S01", "PUT /a", &expected));
        let before = folder.read(PATH);
        run_in(&folder, &mock, &[]).exited(1);
        runbook(&folder, &["accept", "--write"]).exited(1).shows("not accepted").shows(why);
        assert_eq!(folder.read(PATH), before, "{expected}");
    }
}

#[test]
fn what_follows_a_denied_write_that_went_through_is_not_accepted() {
    let mock = app(|_, _| (200, json!({ "total": 6 })));
    let steps = step("S01", "PUT /a", "403.")
        + &step("S02", "GET /a", &format!("200.\n\n{}", block(r#"{ "total": 5 }"#)));
    let folder = shop("roles: [viewer]", &steps);
    run_in(&folder, &mock, &[]).exited(1);
    let report = runbook(&folder, &["accept", "--json"]).exited(1).json();
    assert_eq!((&report["files"], &report["refused"][1]["step"]), (&json!([]), &json!("S02")));
}

#[test]
fn a_read_after_a_refused_write_is_not_accepted() {
    let mock = app(|_, line| (if line == "PUT /a" { 403 } else { 200 }, json!({ "total": 6 })));
    let old = block(r#"{ "total": 5 }"#);
    for steps in [
        step("S01", "PUT /a", &format!("403.\n\nRead-back: `GET /a` returns 200 with\n\n{old}")),
        step("S01", "PUT /a", "403.") + &step("S02", "GET /a", &format!("200.\n\n{old}")),
    ] {
        let folder = shop("roles: [viewer]", &steps);
        run_in(&folder, &mock, &[]).exited(1);
        runbook(&folder, &["accept"])
            .exited(1)
            .shows("the refused request of S01 may have had an effect");
    }
}

#[test]
fn a_run_of_some_roles_changes_nothing_for_the_others() {
    let mock = app(|_, _| (201, Value::Null));
    for expected in ["?", "200."] {
        let folder = shop("roles: [admin, viewer]", &step("S01", "POST /a", expected));
        run_in(&folder, &mock, &["--role", "admin"]).exited(1);
        runbook(&folder, &["accept"]).exited(1).shows("did not run").shows("nothing to accept");
    }
}

#[test]
fn the_status_of_a_read_back_is_changed_within_its_sentence() {
    let mock = app(|_, line| (if line == "GET /200" { 203 } else { 200 }, json!({})));
    let folder = shop(
        "roles: [admin]",
        &step("S01", "PUT /a", "200. Read-back: `GET /200` as admin returns 200 OK."),
    );
    assert!(
        accepted(&folder, &mock).contains("200. Read-back: `GET /200` as admin returns 203.\n")
    );
}

#[cfg(unix)]
#[test]
fn a_terminal_asks_about_each_change() {
    let mock = app(|_, _| (201, Value::Null));
    let steps: String =
        ["S01", "S02", "S03"].iter().map(|id| step(id, "POST /a", "200.")).collect();
    let folder = shop("roles: [admin]", &steps);
    run_in(&folder, &mock, &[]).exited(1);
    let mut command = folder.command(PROGRAM);
    command.arg("accept");
    let mut session = runbook_tests::Session::open(command, "");
    for answer in ["what\n", "n\n", "y\n", "q\n"] {
        session.wait_for("[q]uit: ").type_in(answer);
    }
    assert_eq!(session.ends("changed 1 step"), Some(0));
    let text = folder.read(PATH);
    let statuses: Vec<_> =
        text.lines().filter_map(|line| line.strip_prefix("Expected: ")).collect();
    assert_eq!(statuses, ["200.", "201.", "200."]);
}

#[test]
fn with_no_run_there_is_nothing_to_accept() {
    runbook(&shop("", &step("S01", "GET /a", "?")), &["accept"]).exited(2).shows("there is no run");
}

/// Any text at all, which must stay text.
fn scalar() -> impl Strategy<Value = Value> {
    let nasty = prop::sample::select(vec![
        "<uuid>",
        "<role>",
        "{{x}}",
        "```",
        "a\nb",
        "\"",
        "### S09. x",
        "<!--",
        "é\u{2028}",
        "\\",
    ]);
    prop_oneof![
        any::<bool>().prop_map(Value::from),
        (-99..99).prop_map(Value::from),
        Just(Value::Null),
        "[a-z ]{0,5}".prop_map(Value::from),
        nasty.prop_map(Value::from)
    ]
}

fn value() -> impl Strategy<Value = Value> {
    scalar().prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 1..4).prop_map(Value::from),
            prop::collection::btree_map("[b-e]", inner, 1..4).prop_map(|members| json!(members)),
        ]
    })
}

#[test]
fn after_any_change_of_a_reply_it_passes_and_no_other_byte_differs() {
    let replies = Arc::new(Mutex::new(Vec::<(u16, Value)>::new()));
    let mock = app({
        let replies = replies.clone();
        move |_, line| replies.lock().unwrap()[line[5..].parse::<usize>().unwrap()].clone()
    });
    let one_step = (value(), prop::option::weighted(0.9, value()), any::<bool>(), 200..202_u16);
    let files = (prop::collection::vec(one_step, 10), any::<bool>(), any::<bool>());
    let config = Config {
        cases: 16,
        max_shrink_iters: 50,
        rng_seed: RngSeed::Fixed(21),
        failure_persistence: None,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&files, |(steps, has_crlf, has_bom)| {
        // Each step's text around its status and its changed value.
        let (mut text, mut around) = (String::new(), Vec::new());
        let mut replies_now = Vec::new();
        for (index, (old, new, is_pretty, status)) in steps.iter().enumerate() {
            let old = if *is_pretty { format!("{old:#}") } else { old.to_string() };
            let old = old.replace('<', "\\u003c").replace("{{x", "\\u007b{x");
            let head = format!(
                "### S{index:02}. Step\n\nRequest:\n\n```http\nGET /{index}\n```\n\n**Expected:**  "
            );
            let parts = [
                head,
                ".\n\n```json\n{ \"same\" :1.0,\n  \"x\": ".into(),
                " }\n```\n\nNote: é stays.  \n\n".to_owned(),
            ];
            text += &format!("{}200{}{old}{}", parts[0], parts[1], parts[2]);
            around.extend(parts);
            replies_now.push((
                *status,
                new.as_ref().map_or(json!({ "same": 1 }), |new| json!({ "same": 1, "x": new })),
            ));
        }
        *replies.lock().unwrap() = replies_now;
        let save = |text: &str| if has_crlf { text.replace('\n', "\r\n") } else { text.to_owned() };
        let top = runbook_tests::runbook("shop.flow", "roles: [admin]", "");
        around[0].insert_str(0, &format!("{}{top}", if has_bom { "\u{feff}" } else { "" }));
        let folder = Folder::project();
        folder.write(PATH, save(&format!("{}{top}{text}", if has_bom { "\u{feff}" } else { "" })));

        let after = accepted(&folder, &mock);
        prop_assert_eq!(
            after.matches("\r\n").count(),
            if has_crlf { after.matches('\n').count() } else { 0 }
        );
        let mut rest = after.as_str();
        for (index, part) in around.iter().map(|part| save(part)).enumerate() {
            let (between, behind) =
                rest.split_once(&part).unwrap_or_else(|| panic!("{part:?} is not in {rest:?}"));
            match index % 3 {
                0 => prop_assert_eq!(between, ""),
                1 => prop_assert_eq!(between, steps[index / 3].3.to_string()),
                _ => prop_assert!(serde_json::from_str::<Value>(between).is_ok(), "{between}"),
            }
            rest = behind;
        }
        prop_assert_eq!(rest, "");
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn a_404_is_no_denial_where_no_role_gets_in() {
    let mock = app(|who, _| (if who == "admin" { 404 } else { 403 }, Value::Null));
    let text = accepted(&shop("", &step("S01", "GET /orders/7", "?")), &mock);
    assert!(text.contains("Expected: 404.") && !text.contains("denied. 404"), "{text}");
}
