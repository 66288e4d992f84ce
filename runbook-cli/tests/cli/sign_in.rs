//! A login of the config: what it sends, what the account sends after it, and when it is sent again.

use std::sync::atomic::{AtomicUsize, Ordering};

use runbook_tests::{Folder, Mock, Output, reply, step};
use serde_json::{Value, json};

use crate::{assert_cells, run_in};

pub(crate) fn run_with(sign_in: Value, roles: &str, text: &str, mock: &Mock) -> Output {
    let folder = Folder::project();
    folder.write(".env.local", "CLIENT_ID=shop\nCLIENT_SECRET=zq9-secret\nPIN=zq9pin\n");
    folder.configure(json!({ "signIn": sign_in }));
    run_in(folder.runbook("shop.flow", &format!("roles: [{roles}]"), text), mock, &["--json"])
}

fn count(mock: &Mock, line: &str) -> usize {
    mock.lines().iter().filter(|seen| *seen == line).count()
}

#[test]
fn a_client_signs_in_at_another_origin_and_no_secret_is_shown() {
    let identity = Mock::new(|seen| match seen.line.as_str() {
        "POST /token/admin" => reply(200, r#"{"t":"zq9-live"}"#),
        _ => reply(401, format!("{seen:?}")),
    });
    let app = Mock::new(|seen| reply(500, format!("{:?}", seen.headers)));
    let sign_in = json!({ "*": {
        "login": format!("POST {}/token/<account>", identity.url),
        "basic": { "userEnv": "CLIENT_ID", "passwordEnv": "CLIENT_SECRET" },
        "headers": { "X-Tenant": "acme-ltd", "X-Gate": "<PIN>" },
        "form": { "grant_type": "client_credentials" },
        "token": "t",
        "send": { "X-Ticket": "v1 t=<token>", "X-Who": "<account>" },
    } });
    let output = run_with(sign_in, "admin, viewer", &step("S01", "GET /", "200."), &app);
    assert_cells(&output, &["failed", "blocked: viewer cannot sign in: POST http"]);
    output.hides("zq9").hides("c2hvcDp6cTktc2VjcmV0").shows("client_credentials").shows("acme-ltd");
    let (login, sent) = (&identity.seen()[0], &app.seen()[0]);
    assert_eq!(login.header("authorization"), Some("Basic c2hvcDp6cTktc2VjcmV0"));
    assert_eq!(
        (login.header("x-gate"), login.text()),
        (Some("zq9pin"), "grant_type=client_credentials")
    );
    assert_eq!(
        (sent.header("x-ticket"), sent.header("x-who")),
        (Some("v1 t=zq9-live"), Some("admin"))
    );
    assert_eq!((sent.header("authorization"), sent.header("x-tenant")), (None, None));
}

#[test]
fn a_token_from_a_header_gets_one_scheme() {
    let mock = Mock::new(|_| reply(200, "").header("Authorization: Bearer zq9-live"));
    for send in [Value::Null, json!({ "Authorization": "<token>" })] {
        let login = json!({ "login": "POST /login", "tokenHeader": "Authorization", "send": send });
        run_with(json!({ "admin": login }), "admin", &step("S01", "GET /", "200."), &mock)
            .succeeded();
        assert_eq!(mock.seen().last().unwrap().header("authorization"), Some("Bearer zq9-live"));
    }
}

#[test]
fn a_stranger_gets_a_made_up_session_and_the_same_csrf_token() {
    let mock = Mock::new(|seen| match (seen.line.as_str(), seen.header("x-xsrf-token")) {
        ("POST /login", _) => reply(200, "")
            .header("Set-Cookie: sid=zq9-session")
            .header("Set-Cookie: XSRF-TOKEN=zq9%2Bguard"),
        (_, Some("zq9+guard")) => reply(403, ""),
        _ => reply(419, ""),
    });
    let with = |cookie: &str| {
        let login = json!({ "login": "POST /login", "send": { "X-XSRF-TOKEN": cookie } });
        run_with(json!({ "viewer": login }), "viewer", &step("S01", "PUT /", "403."), &mock)
    };
    assert_cells(
        with("<cookie XSRF-TOKEN>").hides("zq9"),
        &["blocked: viewer got 403, and so did"],
    );
    assert!(!mock.seen()[2].header("cookie").unwrap().contains("zq9-session"));
    assert_cells(&with("<cookie XSRF>"), &["blocked: `send` reads the cookie `XSRF`"]);
}

#[test]
fn made_up_credentials_keep_the_form_of_send() {
    let mock = Mock::new(|seen| match seen.header("authorization") {
        None => reply(200, r#"{"t":"abc123"}"#),
        Some(r#"Token token="abc123""#) if seen.line == "GET /me" => reply(200, ""),
        Some(r#"Token token="abc123""#) => reply(403, ""),
        Some(_) => reply(401, ""),
    });
    let send = json!({ "Authorization": "Token token=\"<token>\"", "X-Api-Key": "zq9-app" });
    let login = json!({ "login": "POST /login", "token": "t", "send": send });
    let folder = Folder::project();
    folder.configure(json!({ "whoami": "GET /me", "signIn": { "viewer": login } }));
    folder.runbook("shop.flow", "roles: [viewer]", &step("S01", "GET /", "403."));
    run_in(&folder, &mock, &[]).succeeded();
    let stranger = &mock.seen()[2];
    let made_up = stranger.header("authorization").unwrap();
    assert!(made_up.starts_with("Token token=\"") && !made_up.contains("abc123"), "{made_up}");
    assert_eq!(stranger.header("x-api-key"), Some("zq9-app"));
}

#[test]
fn a_token_is_renewed_once_it_has_ended_and_the_sign_up_is_not() {
    let logins = AtomicUsize::new(0);
    let mock = Mock::new(move |seen| {
        if seen.line != "POST /login" {
            return reply(200, "");
        }
        let number = logins.fetch_add(1, Ordering::Relaxed);
        let life = if number == 0 { "0.000001" } else { "3600" };
        reply(
            200,
            json!({ "data": { "t": format!("zq9-{number}"), "expires_in": life } }).to_string(),
        )
    });
    let login = json!({ "signUp": { "request": "POST /users" }, "login": "POST /login", "token": "data.t" });
    let text: String = ["S01", "S02", "S03"].map(|id| step(id, "GET /", "200.")).concat();
    run_with(json!({ "admin": login }), "admin", &text, &mock).succeeded();
    assert_eq!((count(&mock, "POST /users"), count(&mock, "POST /login")), (1, 2));
    assert_eq!(mock.seen().last().unwrap().header("authorization"), Some("Bearer zq9-1"));
}

#[test]
fn a_login_waits_only_as_retry_after_and_the_timeout_allow() {
    for (header, cell, logins) in [
        ("Retry-After: 0", "passed", 2),
        ("Retry-After: 99999", "blocked: admin cannot sign in: POST /login returned 429", 1),
        ("Other: 0", "blocked", 1),
    ] {
        let requests = AtomicUsize::new(0);
        let mock = Mock::new(move |_| match requests.fetch_add(1, Ordering::Relaxed) {
            0 => reply(429, "").header(header),
            _ => reply(200, r#"{"t":"zq9-live"}"#),
        });
        let sign_in = json!({ "admin": { "login": "POST /login", "token": "t" } });
        assert_cells(&run_with(sign_in, "admin", &step("S01", "GET /", "200."), &mock), &[cell]);
        assert_eq!(count(&mock, "POST /login"), logins);
    }
}

#[test]
fn a_shared_login_gives_each_pass_its_session_and_a_jar_of_its_own() {
    let mock = Mock::new(|seen| match (seen.line.as_str(), seen.header("cookie")) {
        ("POST /users", _) => reply(201, ""),
        ("POST /login", _) => reply(200, "").header("Set-Cookie: sid=zq9-live"),
        (_, Some("sid=zq9-live")) => reply(200, "").header("Set-Cookie: cart=1"),
        _ => reply(401, ""),
    });
    let sign_up = json!({ "request": "POST /users", "form": { "user[name]": "u-<unique>" } });
    let login =
        json!({ "signUp": sign_up, "login": "POST /login", "cookie": "sid", "shared": true });
    let folder = Folder::project();
    for id in ["shop.a", "shop.b", "shop.c"] {
        folder.runbook(id, "roles: [admin]", &step("S01", "GET /<my name>", "200."));
    }
    run_in(folder.configure(json!({ "signIn": { "admin": login } })), &mock, &["--jobs", "2"])
        .succeeded();
    let name = mock.seen()[0].text().split_once('=').unwrap().1.to_owned();
    assert_eq!((mock.lines().len(), count(&mock, &format!("GET /{name}"))), (5, 3));
}

#[test]
fn a_config_that_would_sign_in_wrongly_stops_the_run() {
    let mock = Mock::new(|_| reply(200, ""));
    for (entry, message) in [
        (json!({ "login": "POST /in", "json": { "user": "u-<unique>" } }), "put `<account>` into"),
        (json!({ "bearerEnv": "ADMIN_TOKEN" }), "the same credentials"),
        (
            json!({ "login": "POST /in", "token": "t", "send": { "A": "b" } }),
            "does not send `<token>`",
        ),
        (json!({ "login": "POST /in", "send": { "A": "<token>" } }), "which has no value"),
        (
            json!({ "login": "POST /in", "token": "t", "tokenHeader": "T" }),
            "cannot be used together with",
        ),
        (json!({ "login": "POST <id>/token" }), "does not say where"),
        (json!({ "signUp": { "request": "POST /users" } }), "but no `login`"),
    ] {
        run_with(json!({ "*": entry }), "admin", &step("S01", "GET /", "200."), &mock)
            .exited(2)
            .shows(message);
    }
    assert!(mock.lines().is_empty());
}
