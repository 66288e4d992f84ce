//! A denial counts only with a control: the account is signed in, and the thing exists.

use runbook_tests::{Reply, Seen, token};
use serde_json::{Value, json};

use crate::*;

const DELETE: &str = "204.\n\n- viewer: denied. 403.";

fn is_stranger(seen: &Seen) -> bool {
    ![token("admin"), token("viewer")]
        .iter()
        .any(|token| seen.header("authorization") == Some(&format!("Bearer {token}")))
}

/// Admin may do anything, and viewer may read. A stranger gets `stranger`, but for `/public`.
fn app(stranger: u16) -> Mock {
    Mock::new(move |seen| match seen.line.as_str() {
        "GET /public" => reply(200, ""),
        _ if is_stranger(seen) => reply(stranger, ""),
        line if line.starts_with("GET") => reply(200, ""),
        _ => reply(if seen.who() == "admin" { 204 } else { 403 }, ""),
    })
}

fn run_with(harness: Value, viewer_token: &str, body: &str, mock: &Mock) -> Output {
    let folder = Folder::project();
    folder.configure(harness).runbook("shop.flow", "roles: [admin, viewer]", body);
    folder
        .command(PROGRAM)
        .args(["run", "--json", "--base-url", &mock.url])
        .env("VIEWER_TOKEN", viewer_token)
        .run()
}

/// How viewer's last cell ends.
fn viewer_gets(harness: Value, viewer_token: &str, body: &str, mock: &Mock) -> String {
    cells(&run_with(harness, viewer_token, body, mock)).pop().unwrap()
}

#[test]
fn a_denial_passes_only_if_the_app_tells_the_account_from_a_stranger() {
    let delete = step("S02", "DELETE /orders/7", DELETE);
    let after = |read: &str| step("S01", read, "200.") + &delete;
    let (real, mistyped) = (token("viewer"), "mistyped-0000");
    let unproven = "blocked: viewer got 403, and so did made-up credentials";
    let rows = [
        (&*real, delete.clone(), 401, "passed"),
        (&real, delete.clone(), 302, "passed"),
        (&real, delete.clone(), 403, unproven),
        (mistyped, delete.clone(), 403, unproven),
        (&real, delete.clone(), 429, "blocked: viewer got 403, and made-up credentials got 429"),
        (&real, delete.clone(), 500, "blocked: viewer got 403, and made-up credentials got 500"),
        (&real, delete.clone(), 204, "failed: made-up credentials got 204, where viewer got 403"),
        (&real, after("GET /me"), 403, "passed"),
        (&real, after("GET /public"), 403, unproven),
        (mistyped, after("GET /public"), 403, unproven),
    ];
    for (viewer_token, body, stranger, start) in rows {
        let cell = viewer_gets(json!({}), viewer_token, &body, &app(stranger));
        assert!(cell.starts_with(start), "{stranger} for a stranger: {cell}\n{body}");
    }
    let locked_out = json!({ "lockedOut": ["viewer"] });
    assert_eq!(viewer_gets(locked_out, mistyped, &delete, &app(403)), "passed: ");
}

#[test]
fn whoami_must_know_the_account_and_refuse_a_stranger() {
    let delete = step("S01", "DELETE /orders/7", DELETE);
    let rows = [
        ("GET /me", token("viewer"), "passed"),
        ("GET /me", "mistyped-0000".into(), "blocked: viewer is not signed in"),
        ("GET /public", token("viewer"), "blocked: `harness.whoami` (GET /public) does not refuse"),
    ];
    for (whoami, viewer_token, start) in rows {
        let mock = app(403);
        let cell = viewer_gets(json!({ "whoami": whoami }), &viewer_token, &delete, &mock);
        assert!(cell.starts_with(start), "{whoami}: {cell}");
        let writes = mock.lines().iter().filter(|line| line.starts_with("DELETE")).count();
        assert_eq!(writes, 2, "with whoami, no write is sent again");
    }
}

#[test]
fn whoami_is_asked_before_a_step_signs_the_account_out() {
    let signed_out = std::sync::Mutex::new(Vec::new());
    let mock = Mock::new(move |seen| {
        let mut signed_out = signed_out.lock().unwrap();
        let is_in = !is_stranger(seen) && !signed_out.contains(&seen.who().to_owned());
        if seen.line == "POST /logout" {
            signed_out.push(seen.who().to_owned());
        }
        reply(if is_in { 200 } else { 401 }, "")
    });
    let steps = step("S01", "POST /logout", "200.") + &step("S02 Parents: S01", "GET /me", "401.");
    run_with(json!({ "whoami": "GET /me" }), &token("viewer"), &steps, &mock).succeeded();
}

#[test]
fn made_up_credentials_go_out_once_and_look_like_the_real_ones() {
    let mock = app(401);
    let steps: String =
        (1..4).map(|n| step(&format!("S0{n}"), &format!("DELETE /orders/{n}"), DELETE)).collect();
    run_with(json!({}), &token("viewer"), &steps, &mock).succeeded();
    let strangers: Vec<_> = mock.seen().into_iter().filter(is_stranger).collect();
    assert_eq!(strangers.len(), 1);
    assert_eq!(
        strangers[0].header("authorization").unwrap().len(),
        "Bearer ".len() + token("viewer").len()
    );
}

#[test]
fn a_session_cookie_is_made_up_too() {
    let mock = Mock::new(|seen| match (seen.line.as_str(), seen.header("cookie")) {
        (login, _) if login.starts_with("POST") => {
            reply(200, "").header("Set-Cookie: sid=a81f3c9d27e4")
        }
        (_, Some("sid=a81f3c9d27e4")) => reply(if seen.line == "GET /me" { 200 } else { 403 }, ""),
        _ => reply(403, ""),
    });
    let sign_in = json!({ "signIn": { "viewer": { "login": "POST /login" } } });
    let denied = step("S02 Roles: viewer", "DELETE /orders/7", DELETE);
    assert!(viewer_gets(sign_in.clone(), "", &denied, &mock).starts_with("blocked"));
    let after_a_read = step("S01 Roles: viewer", "GET /me", "200.") + &denied;
    assert_eq!(viewer_gets(sign_in, "", &after_a_read, &mock), "passed: ");
}

#[test]
fn a_denial_inside_a_200_is_told_from_a_strangers_by_its_body() {
    let mock = Mock::new(|seen| {
        reply(200, if is_stranger(seen) { r#""sign in""# } else { r#""forbidden""# })
    });
    let denied = |text| {
        step(
            "S01 Roles: viewer",
            "POST /graphql",
            &format!("200.\n\n- viewer: denied. 200. The body contains `{text}`."),
        )
    };
    assert_eq!(viewer_gets(json!({}), &token("viewer"), &denied("forbidden"), &mock), "passed: ");
    assert!(
        viewer_gets(json!({}), "mistyped-0000", &denied("sign in"), &mock).starts_with("blocked")
    );
}

#[test]
fn a_404_is_a_denial_only_of_what_exists() {
    let mock = Mock::new(|seen| match seen.who() {
        _ if is_stranger(seen) => reply(401, ""),
        "admin" if seen.line.ends_with("/orders/7") => reply(200, ""),
        _ => reply(404, ""),
    });
    let denied = |path: &str, more: &str| {
        step(
            "S01 Roles: viewer",
            &format!("GET {path}"),
            &format!("200.\n\n- viewer: denied. 404. {more}"),
        )
    };
    let read = "Read-back: `GET /orders/7` as admin returns 200.";
    let rows = [
        (denied("/orders/7", ""), "blocked: nothing shows that /orders/7 exists"),
        (denied("/orders/7", read), "passed"),
        (denied("/ordrs/7", read), "blocked: nothing shows that /ordrs/7 exists"),
        (step("S01", "GET /orders/7", "200.\n\n- viewer: denied. 404."), "passed"),
        (step("S01", "GET /ordrs/7", "403.\n\n- viewer: denied. 404."), "blocked: nothing shows"),
    ];
    for (body, start) in rows {
        let cell = viewer_gets(json!({}), &token("viewer"), &body, &mock);
        assert!(cell.starts_with(start), "{cell}\n{body}");
    }
}

#[test]
fn a_refusal_must_not_hold_the_record() {
    let record = r#"{"name":"Ann","salary":9}"#;
    let rows = [
        (
            record,
            r#"{"error":"no","name":"Ann","salary":9}"#,
            "failed: the refusal contains the data",
        ),
        (
            record,
            r#"{"error":"no","tried":[{"name":"Ann","salary":9}]}"#,
            "failed: the refusal contains the data",
        ),
        (record, r#"{"name":"Forbidden","salary":9}"#, "passed"),
        (r#"{"name":"<string>"}"#, r#"{"name":"Forbidden"}"#, "passed"),
    ];
    for (common, refusal, start) in rows {
        let mock = Mock::new(move |seen| -> Reply {
            reply(if is_stranger(seen) { 401 } else { 403 }, refusal)
        });
        let body = step(
            "S01",
            "GET /staff/1",
            &format!("200.\n\n{}- viewer: denied. 403.", block(common)),
        );
        let cell = viewer_gets(json!({}), &token("viewer"), &body, &mock);
        assert!(cell.starts_with(start), "{refusal}: {cell}");
    }
}

#[test]
fn no_role_goes_out_with_anothers_credentials() {
    let (mock, get) = (app(401), step("S01", "GET /a", "200."));
    run_with(json!({}), &token("admin"), &get, &mock)
        .exited(2)
        .shows("admin and viewer sign in with the same credentials");
    let login =
        json!({ "login": "POST /login", "json": { "user": "<ADMIN_TOKEN>" }, "token": "token" });
    run_with(json!({ "signIn": { "admin": login, "viewer": login } }), "", &get, &mock)
        .exited(2)
        .shows("the same credentials");

    let by_key = |variable| json!({ "header": "X-Api-Key", "valueEnv": variable });
    let keys =
        json!({ "signIn": { "admin": by_key("ADMIN_TOKEN"), "viewer": by_key("VIEWER_TOKEN") } });
    for (harness, header) in
        [(json!({}), "Authorization: Bearer fixed-1234"), (keys, "X-Api-Key: fixed-1234")]
    {
        let body = step("S01", &format!("GET /a\n{header}"), "200.\n\n- viewer: allowed.");
        let cell = viewer_gets(harness, &token("viewer"), &body, &mock);
        assert!(cell.starts_with("blocked: every role would send these credentials"), "{cell}");
    }
    assert!(mock.lines().is_empty());
    let revoked = step("S01", "GET /a\nAuthorization: Bearer revoked-1234", "401.");
    run_with(json!({}), &token("viewer"), &revoked, &mock).succeeded();
}

#[test]
fn any_expected_403_needs_the_account_to_be_signed_in() {
    let read_back = "200. Read-back: `GET /orders` as viewer returns 403.";
    for body in [
        step("S01 Roles: viewer", "GET /orders", "403."),
        step("S01 Roles: admin", "GET /public", read_back),
    ] {
        let mock = Mock::new(|seen| match seen.line.as_str() {
            "GET /public" => reply(200, ""),
            "GET /me" if !is_stranger(seen) => reply(200, ""),
            _ => reply(403, ""),
        });
        let whoami = json!({ "whoami": "GET /me" });
        assert_eq!(viewer_gets(whoami.clone(), &token("viewer"), &body, &mock), "passed: ");
        let mistyped = viewer_gets(whoami, "mistyped-0000", &body, &mock);
        assert!(mistyped.starts_with("blocked: viewer is not signed in"), "{mistyped}");
    }
}

#[test]
fn whoami_is_asked_even_after_a_login() {
    let mock = Mock::new(|seen| match (seen.line.as_str(), seen.who()) {
        ("POST /login", _) => reply(200, r#"{"access":"viewer-a1","refresh":"other-r1"}"#),
        ("GET /me", "viewer") => reply(200, ""),
        (_, "admin") => reply(204, ""),
        _ => reply(403, ""),
    });
    for (path, start) in [("access", "passed"), ("refresh", "blocked: viewer is not signed in")] {
        let sign_in = json!({ "admin": { "bearerEnv": "ADMIN_TOKEN" }, "viewer": { "login": "POST /login", "token": path } });
        let harness = json!({ "whoami": "GET /me", "signIn": sign_in });
        let got = viewer_gets(harness, "", &step("S01", "DELETE /orders/7", DELETE), &mock);
        assert!(got.starts_with(start), "{got}");
    }
}

/// It lets any account read whatever has been put.
fn open_store() -> Mock {
    let paths = std::sync::Mutex::new(std::collections::HashSet::new());
    Mock::new(move |seen| {
        let (method, path) = seen.line.split_once(' ').unwrap();
        let mut paths = paths.lock().unwrap();
        match method {
            _ if is_stranger(seen) => reply(401, ""),
            "PUT" if seen.who() == "viewer" => reply(403, ""),
            "PUT" if paths.insert(path.to_owned()) => reply(201, ""),
            "GET" if paths.contains(path) => reply(200, ""),
            "DELETE" if paths.remove(path) => reply(204, ""),
            _ => reply(404, ""),
        }
    })
}

#[test]
fn what_only_another_roles_pass_has_made_does_not_exist() {
    let read = step("S02", "GET /docs/d-<unique>", "200.\n- viewer: denied. 404.");
    for put in [
        step("S01 Roles: admin", "PUT /docs/d-<unique>", "201."),
        step("S01", "PUT /docs/d-<unique>", "201.\n- viewer: denied."),
    ] {
        let got = viewer_gets(json!({}), &token("viewer"), &(put + &read), &open_store());
        assert!(got.starts_with("blocked: nothing shows that /docs/d-"), "{got}");
    }
}

#[test]
fn cleanup_may_miss_what_a_denied_role_never_made_but_not_a_mistyped_path() {
    for (path, code) in [("docs", 0), ("dcos", 1)] {
        let cleanup =
            setup_bullet("As admin, remove it:", &format!("DELETE /{path}/d-<unique>"), "");
        let body = step("S01", "PUT /docs/d-<unique>", "201.\n- viewer: denied.")
            + "## Cleanup\n\n"
            + &cleanup;
        run_with(json!({}), &token("viewer"), &body, &open_store()).exited(code);
    }
}

#[test]
fn a_token_that_one_account_fetched_is_not_sent_for_every_role() {
    let mock = Mock::new(|_| reply(200, r#"{"token":"t0k3n-of-someone"}"#));
    for (request, start) in
        [("POST /tokens", "blocked: every role would send"), ("POST /tokens/<role>", "passed")]
    {
        let mint = setup_bullet("As admin, get one:", request, r#"{"token": "<token>"}"#);
        let steps = step("S01", "GET /orders\nAuthorization: Bearer <token>", "200.");
        let body = format!("## Preconditions\n\n{mint}## Steps\n\n{steps}");
        let got = viewer_gets(json!({}), &token("viewer"), &body, &mock);
        assert!(got.starts_with(start), "{got}");
    }
}

#[test]
fn a_403_with_no_account_is_not_taken_for_that_of_a_listed_one() {
    let folder = Folder::empty();
    folder.write("docs/runbooks/runbooks.config.json", r#"{ "version": 1, "stack": "backend" }"#);
    for (head, start) in [("S01", "blocked: S01 has no `As:`"), ("S01 As: anonymous", "passed")] {
        folder.runbook("shop.flow", "roles: [viewer]", &step(head, "DELETE /orders/7", "403."));
        assert_cells(&run_in(&folder, &Mock::new(|_| reply(403, "")), &["--json"]), &[start]);
    }
}

#[test]
fn preconditions_that_are_refused_say_how_to_pick_the_account() {
    let bullet = crate::setup_bullet("An order exists:", "POST /orders", "");
    let body = format!("## Preconditions\n\n{bullet}## Steps\n\n{}", step("S01", "GET /", "200."));
    crate::run(&body, &Mock::new(|_| reply(403, ""))).exited(1).shows("start with `As admin,`");
}

#[test]
fn a_partial_role_that_gets_a_visitors_response_must_be_shown_to_be_signed_in() {
    // The app takes a token that it does not know for none, but on `/private`.
    let mock = Mock::new(|seen| match (seen.line.as_str(), is_stranger(seen)) {
        ("GET /private", true) => reply(401, ""),
        _ if seen.who() == "admin" => reply(200, r#"{"cost":8}"#),
        _ => reply(200, r#"{"item":"tea"}"#),
    });
    let partial =
        |line| step("S02", line, "200.\n\n- viewer: partial. 200. `cost` does not exist.");
    let (public, whoami) = (partial("GET /public"), json!({ "whoami": "GET /private" }));
    let (real, mistyped) = (token("viewer"), "mistyped-0000");
    for (harness, viewer_token, body, expected) in [
        (
            json!({}),
            mistyped,
            &public,
            "blocked: made-up credentials pass this step as viewer does",
        ),
        (whoami.clone(), mistyped, &public, "blocked: viewer is not signed in"),
        (whoami, &real, &public, "passed"),
        (json!({}), &real, &partial("GET /private"), "passed"),
        (json!({}), &real, &(step("S01", "GET /private", "200.") + &public), "passed"),
    ] {
        let cell = viewer_gets(harness, viewer_token, body, &mock);
        assert!(cell.starts_with(expected), "{cell}");
    }
}

#[test]
fn the_data_is_found_in_a_large_refusal_too() {
    let body = format!(r#"{{"trace":"{}","order":{{"cost":800}}}}"#, "x".repeat(2 << 20));
    let mock =
        Mock::new(move |seen| reply(if seen.who() == "admin" { 200 } else { 403 }, body.as_str()));
    let expected = format!("200.\n\n{}- viewer: denied. 403.", block(r#"{ "cost": 800 }"#));
    let cell =
        viewer_gets(json!({}), &token("viewer"), &step("S01", "GET /orders/7", &expected), &mock);
    assert!(cell.starts_with("failed: the refusal contains the data"), "{cell}");
}

#[test]
fn a_login_that_failed_with_a_200_and_a_session_cookie_proves_nothing() {
    let form = r#"<form><input name="user"><input type="password" name="pw"></form>"#;
    let unproven = "blocked: viewer got 403, and so did made-up credentials";
    for (of_page, answer, cookie, expected) in [
        ("csrf=1", form, "sid=anyone1", unproven),
        ("sid=anyone0", "Non", "flash=no", unproven),
        ("sid=anyone0", "Non", "sid=anyone1", unproven),
        ("csrf=1", "Bonjour", "sid=viewer1", "passed"),
    ] {
        let mock = Mock::new(move |seen| match seen.line.as_str() {
            "GET /login" => reply(200, form).header(&format!("Set-Cookie: {of_page}")),
            "POST /login" => reply(200, answer).header(&format!("Set-Cookie: {cookie}")),
            _ => reply(403, ""),
        });
        let login = json!({ "page": "/login", "login": "POST /login", "form": { "user": "<account>", "pw": "wrong-1" }, "cookie": "sid" });
        let folder = Folder::project();
        let steps = step("S01", "GET /orders", "200.\n\n- viewer: denied. 403.");
        folder.configure(json!({ "signIn": { "viewer": login } })).runbook(
            "shop.flow",
            "roles: [viewer]",
            &steps,
        );
        assert_cells(&run_in(&folder, &mock, &["--json"]), &[expected]);
    }
}

#[test]
fn a_login_proves_nothing_of_a_header_that_no_other_account_sends() {
    let app = |stranger: u16| {
        Mock::new(move |seen| match (seen.line.split_once(" /login/"), seen.header("x-key")) {
            (Some((_, role)), _) => reply(200, json!({ "token": token(role) }).to_string()),
            (_, Some(key)) if key == token("admin") => reply(204, ""),
            (_, Some(key)) if key == token("viewer") => reply(403, ""),
            _ => reply(stranger, ""),
        })
    };
    let viewer_with = |header: &str, stranger| {
        let login = |header| json!({ "login": "POST /login/<account>", "token": "token", "header": header });
        let harness = json!({ "signIn": { "admin": login("X-Key"), "viewer": login(header) } });
        viewer_gets(harness, "", &step("S01", "DELETE /orders/7", DELETE), &app(stranger))
    };
    assert!(viewer_with("X-Kye", 403).contains("nothing shows that viewer is signed in"));
    assert!(viewer_with("x-key", 403).starts_with("passed"));
    let for_all = json!({ "login": "POST /login/<account>", "token": "token", "header": "X-Key" });
    let harness = json!({ "signIn": { "*": for_all, "robot": { "bearerEnv": "ROBOT" } } });
    let delete = step("S01", "DELETE /orders/7", DELETE);
    assert!(viewer_gets(harness, "", &delete, &app(403)).starts_with("passed"));
}

#[test]
fn a_denial_with_no_allowed_role_is_warned_of_unless_its_path_is_shown_to_exist() {
    let denied = |more: &str| step("S01", "DELETE /orders/7", &format!("{DELETE} {more}"));
    let after = |requests: &[&str]| {
        let bullets: String = requests.iter().map(|it| setup_bullet("As admin:", it, "")).collect();
        format!("## Preconditions\n\n{bullets}## Steps\n\n{}", denied(""))
    };
    for (body, warnings) in [
        (denied(""), 1),
        (after(&["GET /orders/8"]), 1),
        (after(&["GET /orders/7"]), 0),
        (after(&["POST /orders/7"]), 1),
        (after(&["GET /orders/7", "DELETE /orders/7"]), 1),
        (denied("Read-back: `GET /orders/7` as admin is unchanged."), 0),
    ] {
        let folder = Folder::project();
        folder.runbook("shop.flow", "roles: [viewer]", &body);
        let run = run_in(&folder, &app(401), &["--json"]).succeeded().json();
        assert_eq!(run["warnings"].as_array().unwrap().len(), warnings, "{body}");
    }
}
