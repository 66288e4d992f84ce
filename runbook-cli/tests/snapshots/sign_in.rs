//! Accounts that cannot sign in, or that the app never lets in.

use runbook_tests::{Mock, Reply, Seen, Snapshot, reply, step};
use serde_json::{Value, json};

use crate::{ADMIN, all_formats, project, run, shop};

fn app(seen: &Seen) -> Reply {
    match seen.line.as_str() {
        "GET /form" => reply(200, "<input name=csrf value=f0rm-t0ken>"),
        "POST /back" => reply(303, "").header("Location: /back?error=1"),
        "POST /cookie" => reply(200, "").header("Set-Cookie: sid=c00kie-value"),
        "POST /token" => reply(200, r#"{"data":{"key":"l0gin-t0ken"}}"#),
        _ => shop(seen),
    }
}

/// The terminal output for each way to sign admin in, with a step that sends `request`.
fn sign_ins(request: &str, rows: &[(&str, Value)]) -> Snapshot {
    let (mock, mut snapshot) = (Mock::new(app), Snapshot::default());
    for (title, sign_in) in rows {
        let folder = project(ADMIN, &step("S01", request, "200."));
        let accounts = if sign_in.is_null() { json!({}) } else { json!({ "admin": sign_in }) };
        folder
            .configure(json!({ "signIn": accounts }))
            .write(".env.local", "SHOP_USER=ann\nSHOP_PASSWORD=hunter2-pass\n");
        snapshot.output(title, &run(&folder, &mock.url, &[]));
    }
    snapshot
}

#[test]
fn a_login_that_is_refused() {
    let folder =
        project(ADMIN, &(step("S01", "GET /order", "200.") + &step("S02", "GET /order", "200.")));
    let login =
        json!({ "login": "POST /403", "json": { "user": "ann", "password": "<ADMIN_TOKEN>" } });
    folder.configure(json!({ "signIn": { "admin": login } }));
    all_formats(&folder, &[]).assert("refused_login");
}

#[test]
fn a_401_for_an_account_that_was_never_let_in() {
    all_formats(&project(ADMIN, &step("S01", "GET /401", "401.")), &[]).assert("never_let_in");
}

#[test]
fn each_way_to_fail() {
    let with_page =
        |value: &str| json!({ "login": "POST /order", "page": "/form", "form": { "csrf": value } });
    sign_ins(
        "GET /order",
        &[
            ("no sign-in", Value::Null),
            ("an unset token", json!({ "bearerEnv": "SHOP_UNSET" })),
            (
                "an unset variable in a login",
                json!({ "login": "POST /token", "form": { "password": "<SHOP_UNSET>" } }),
            ),
            (
                "a redirect to the form",
                json!({ "login": "POST /back", "form": { "password": "<SHOP_PASSWORD>" } }),
            ),
            ("no cookie", json!({ "login": "POST /token" })),
            ("another cookie", json!({ "login": "POST /cookie", "cookie": "session" })),
            ("no token", json!({ "login": "POST /token", "token": "data.token" })),
            ("no cookie after a page", with_page("<field csrf>")),
            ("no such field on the page", with_page("<field nonce>")),
            ("no such cookie from the page", with_page("<cookie csrf>")),
        ],
    )
    .assert("failures");
}

#[test]
fn the_curl_line_for_each_way_to_sign_in() {
    sign_ins(
        "GET /500",
        &[
            ("basic", json!({ "userEnv": "SHOP_USER", "passwordEnv": "SHOP_PASSWORD" })),
            ("a header", json!({ "header": "X-Api-Key", "valueEnv": "SHOP_PASSWORD" })),
            ("a login with a token", json!({ "login": "POST /token", "token": "data.key" })),
            ("a login with a cookie", json!({ "login": "POST /cookie" })),
        ],
    )
    .assert("curl");
}
