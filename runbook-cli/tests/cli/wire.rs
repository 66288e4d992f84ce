//! What goes out, and replies that are slow, packed or broken.

use std::io::Write;
use std::net::TcpListener;

use flate2::Compression;
use flate2::write::GzEncoder;
use runbook_tests::{Folder, Mock, Reply, Run, reply, step};
use serde_json::json;

use crate::{PROGRAM, assert_cells, block, run, run_in, runbook, setup_bullet};

pub(crate) fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn a_reply_counts_only_when_it_is_whole_and_within_the_limits() {
    let mock = Mock::new(|seen| match seen.line.as_str() {
        "GET /0" => reply(200, gzip(b"[1]")).header("Content-Encoding: GZIP"),
        "GET /1" => reply(200, &gzip(b"[1]")[..15]).header("Content-Encoding: gzip"),
        "GET /2" => reply(200, gzip(&[b' '; 1 << 20]).repeat(65)).header("Content-Encoding: gzip"),
        "GET /3" => Reply::raw("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n[1]"),
        "GET /4" => Reply::raw(""),
        "GET /5" => reply(200, b"[\"\xe9\"]"),
        "GET /6" => reply(200, "[".repeat(500) + &"]".repeat(500)),
        _ => reply(302, "").header("Location: /0"),
    });
    let steps: String = (0..8)
        .map(|n| {
            step(&format!("S0{n}"), &format!("GET /{n}"), &format!("200.\n\n{}", block("[1]")))
        })
        .collect();
    let expected = [
        "passed",
        "failed: the body is not valid gzip",
        "failed: the body is larger than the limit of 64 MiB",
        "failed: the response is broken",
        "failed: the response is broken",
        "failed: the body is not UTF-8",
        "failed: the body is not JSON: nested deeper than the limit of 128",
        "failed: status: expected 200, got 302",
    ];
    assert_cells(&run(&steps, &mock), &expected);
    assert_eq!(mock.lines().len(), 8);
}

#[test]
fn a_silent_server_fails_and_a_missing_one_blocks() {
    let folder = Folder::project();
    folder.runbook("shop.flow", "roles: [admin]", &step("S01", "GET /", "200."));
    let silent = Mock::new(|_| reply(200, "").after(30_000));
    assert_cells(
        &run_in(&folder, &silent, &["--json", "--timeout", "0.2"]),
        &["failed: no complete response within 200ms"],
    );
    let closed =
        format!("http://{}", TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
    assert_cells(
        &runbook(&folder, &["run", "--json", "--base-url", &closed]),
        &["blocked: cannot connect"],
    );
}

#[test]
fn a_base_url_keeps_its_path_and_loopback_skips_the_proxy() {
    let (mock, proxy) = (
        Mock::new(|_| reply(200, "").header("Location: /v1/orders/7")),
        Mock::new(|_| reply(200, "")),
    );
    let folder = Folder::project();
    let steps = step("S01", "POST /orders", "200. The `Location` header is `<link>`.")
        + &step("S02 Parents: S01", "GET <link>", "200.");
    folder.runbook("shop.flow", "roles: [admin]", &steps);
    folder
        .command(PROGRAM)
        .arg("run")
        .env("RUNBOOKS_BASE_URL", format!("{}/v1/", mock.url))
        .env("HTTP_PROXY", &proxy.url)
        .run()
        .succeeded();
    assert_eq!(
        (mock.lines(), proxy.lines().len()),
        (vec!["POST /v1/orders".into(), "GET /v1/orders/7".into()], 0)
    );
    assert_eq!(mock.seen()[0].header("content-length"), Some("0"));
    runbook(&folder, &["run", "--base-url", &mock.url.replace("//", "//ann:hunter2@")])
        .exited(2)
        .hides("hunter2");
}

#[test]
fn uploads_and_graphql() {
    let (folder, mock) = (Folder::project(), Mock::new(|_| reply(200, "")));
    let upload = |fields: &str| format!("POST /\nContent-Type: multipart/form-data\n\n{fields}");
    let graphql = "```\n\n```graphql\nquery($n: Int) { a(n: $n, s: \"<v>\") }\n```\n\n```json\n{\"n\": \"<role>\"}\n```";
    let steps = [
        step("S01", &upload("title=<v>\nscan=@_files/a.bin;type=image/png"), "200."),
        step("S02", "POST /\nContent-Type: multipart/mixed; boundary=B\n\n--B\n\nx\n--B--", "200."),
        step("S03", "POST /graphql", "200.").replace("\n```\n", &format!("\n{graphql}\n")),
        step("S04", &upload(&format!("scan=@{PROGRAM}")), "200."),
    ];
    folder.write("docs/runbooks/shop/_files/a.bin", b"\xff\x00").runbook(
        "shop.flow",
        "roles: [admin]",
        &steps.concat(),
    );
    assert_cells(
        &run_in(&folder, &mock, &["--json", "--var", "v=@\"x"]),
        &["passed", "passed", "passed", "blocked: cannot upload"],
    );
    let seen = mock.seen();
    let boundary = seen[0]
        .header("content-type")
        .unwrap()
        .strip_prefix("multipart/form-data; boundary=")
        .unwrap();
    let head = format!("--{boundary}\r\nContent-Disposition: form-data; name=");
    let before = format!(
        "{head}\"title\"\r\n\r\n@\"x\r\n{head}\"scan\"; filename=\"a.bin\"\r\nContent-Type: image/png\r\n\r\n"
    );
    assert_eq!(
        seen[0].body,
        [before.as_bytes(), b"\xff\x00", format!("\r\n--{boundary}--\r\n").as_bytes()].concat()
    );
    assert_eq!(seen[1].text(), "--B\r\n\r\nx\r\n--B--");
    let query = json!({ "query": "query($n: Int) { a(n: $n, s: \"@\\\"x\") }", "variables": { "n": "admin" } });
    assert_eq!(
        (serde_json::from_slice(&seen[2].body).ok(), seen[2].header("content-type")),
        (Some(query), Some("application/json"))
    );
}

#[test]
fn a_login_gives_a_token_or_a_cookie() {
    let mock = Mock::new(|seen| match (seen.line.as_str(), seen.text()) {
        ("POST /sessions", r#"{"pass":"a\"b c","user":"admin"}"#) => {
            reply(201, r#"{"data":{"jwt":"admin-jwt-5f1d"}}"#)
        }
        ("POST /login", "pass=a%22b%20c") => {
            reply(302, "").header("Set-Cookie: sid=c00kie-8d3e; Path=/; HttpOnly; Secure")
        }
        ("GET /me", _) => {
            reply(200, format!("{:?}", seen.headers)).header("Set-Cookie: sid=; Max-Age=0; Path=/")
        }
        _ => reply(401, ""),
    });
    let folder = Folder::project();
    let sign_in = json!({
        "admin": { "login": "POST /sessions", "json": { "user": "admin", "pass": "<PASS>" }, "token": "data.jwt" },
        "viewer": { "login": "POST /login", "form": { "pass": "<PASS>" } },
    });
    let steps = step("S01", "GET /me", "200. There is no body.") + &step("S02", "GET /me", "200.");
    folder.configure(json!({ "signIn": sign_in })).runbook(
        "shop.flow",
        "roles: [admin, viewer]",
        &steps,
    );
    let with_password = |password| {
        folder
            .command(PROGRAM)
            .args(["run", "-j1", "--base-url", &mock.url])
            .env("PASS", password)
            .run()
    };
    with_password("a\"b c").exited(1).hides("5f1d").hides("c00kie");
    let seen = mock.seen();
    let signed: Vec<_> =
        seen.iter().map(|seen| seen.header("authorization").or(seen.header("cookie"))).collect();
    assert_eq!(
        signed,
        [
            None,
            Some("Bearer admin-jwt-5f1d"),
            Some("Bearer admin-jwt-5f1d"),
            None,
            Some("sid=c00kie-8d3e"),
            None
        ]
    );
    with_password("wr0ng-one")
        .exited(1)
        .shows("admin cannot sign in: POST /sessions returned 401")
        .shows("4 blocked")
        .hides("wr0ng");
    assert_eq!(mock.lines().len(), 8);
}

#[test]
fn a_login_that_failed_politely_blocks_and_shows_no_credentials() {
    let mock = Mock::new(|seen| match seen.line.as_str() {
        "POST /back" => {
            reply(302, "").header("Location: /back?failed").header("Set-Cookie: flash=1")
        }
        "POST /sessions" => {
            reply(302, "").header("Location: /form#wrong").header("Set-Cookie: flash=1")
        }
        "POST /login" => reply(200, r#"{"key":"zq9-live"}"#).header("Set-Cookie: flash=1"),
        _ => reply(401, ""),
    });
    for (login, why) in [
        (json!({ "login": "POST /back" }), "leads back to its form"),
        (json!({ "login": "POST /sessions", "page": "/form" }), "leads back to its form"),
        (
            json!({ "login": "POST /no", "form": { "user_pass": "zq9-plain", "loginpwd": "zq9-other" } }),
            "returned 401",
        ),
        (json!({ "login": "POST /sessions" }), "nothing shows that admin is signed in"),
        (json!({ "login": "POST /login", "cookie": "sid" }), "did not set the cookie `sid`"),
        (
            json!({ "login": "POST /login", "json": { "pw": "zq9-plain" }, "token": "jwt" }),
            "gave no token at `jwt`",
        ),
    ] {
        let folder = Folder::project();
        folder.configure(json!({ "signIn": { "admin": login } })).runbook(
            "shop.flow",
            "roles: [admin]",
            &step("S01", "GET /", "401."),
        );
        run_in(&folder, &mock, &[]).exited(1).shows(why).hides("zq9");
    }
}

#[test]
fn a_cookie_is_sent_where_and_while_a_browser_would_send_it() {
    let set = [
        "plain=1",
        "root=old; Path=/",
        " root = new ; path = /",
        "deep=1; Path=/shop/cart",
        "prefix=1; Path=/sho",
        "own=1; Domain=127.0.0.1; Path=/",
        "foreign=1; Domain=example.test; Path=/",
        "gone=1; Path=/; Expires=Thu, 01 Jan 1970 00:00:00 GMT",
        "dashes=1; Path=/; expires=Thursday, 01-Jan-98 00:00:01 GMT",
        "asctime=1; Path=/; Expires=Sun Nov  6 08:49:37 1994",
        "utc=1; Path=/; Expires=Thu, 01 Jan 1970 00:00:00 UTC",
        "offset=1; Path=/; Expires=Thu, 1 Jan 1970 00:00:00 -0000",
        "later=1; Path=/; Expires=Fri, 31 Dec 9999 23:59:59 GMT",
        "aged=1; Path=/; Max-Age=-1; Expires=Fri, 31 Dec 9999 23:59:59 GMT",
        "young=1; Path=/; Expires=Thu, 01 Jan 1970 00:00:00 GMT; Max-Age=99999999999999999999",
        "undated=1; Path=/; Expires=soon; Max-Age=x",
        "no value",
    ];
    let mock = Mock::new(move |seen| {
        let set = set.iter().filter(|_| seen.line == "GET /shop/enter");
        set.fold(reply(200, ""), |reply, cookie| reply.header(&format!("Set-Cookie: {cookie}")))
    });
    let steps = step("S01", "GET /shop/enter", "200.")
        + &step("S02", "GET /shop/cart/7", "200.")
        + &step("S03", "GET /shopping", "200.");
    let folder = Folder::project();
    folder.runbook("shop.flow", "roles: [admin]", &steps);
    run_in(&folder, &mock, &[]).succeeded();
    let everywhere = "root=new; own=1; later=1; young=1; undated=1";
    let seen = mock.seen();
    assert_eq!(seen[1].header("cookie"), Some(&*format!("deep=1; plain=1; {everywhere}")));
    assert_eq!(seen[2].header("cookie"), Some(everywhere));
}

#[test]
fn a_login_takes_its_token_from_the_page_of_the_form() {
    let mock = Mock::new(|seen| match (seen.line.as_str(), seen.text(), seen.header("cookie")) {
        ("GET /login", ..) => reply(
            200,
            "<input data-name='csrf' value=no><input value='zq9&#45;f&#x69;eld' name=csrf>",
        )
        .header("Set-Cookie: xsrf=zq9-cookie"),
        ("POST /login", "a=zq9-cookie&b=zq9-field", Some("xsrf=zq9-cookie")) => {
            reply(302, "").header("Set-Cookie: sid=zq9-session")
        }
        ("POST /login", ..) => reply(200, "Try again"),
        (.., cookies) => {
            reply(if cookies.is_some_and(|all| all.contains("sid=")) { 200 } else { 401 }, "")
        }
    });
    let run = |second: &str| {
        let form = json!({ "a": "<cookie xsrf>", "b": second });
        let folder = Folder::project();
        folder.configure(json!({ "signIn": { "admin": { "login": "POST /login", "page": "/login", "form": form } } }));
        run_in(
            folder.runbook("shop.flow", "roles: [admin]", &step("S01", "GET /", "200.")),
            &mock,
            &[],
        )
    };
    run("<field csrf>").succeeded();
    run("<field other>").exited(1).shows("the page has no input `other`");
    run("wrong").exited(1).shows("admin cannot sign in").hides("zq9");
}

#[test]
fn a_reply_may_have_hundreds_of_headers_and_a_private_key_in_it_is_masked() {
    let mock = Mock::new(|_| {
        (0..300).fold(reply(200, r#"{"private_key":"zq9-key-1"}"#), |all, n| {
            all.header(&format!("X-{n}: 1"))
        })
    });
    run(&step("S01", "GET /", "201. The `X-299` header is `1`."), &mock)
        .exited(1)
        .shows("got 200")
        .hides("zq9")
        .hides("X-299` header:");
    run(&step("S01", &format!("GET /{}", "a".repeat(70_000)), "200."), &mock)
        .exited(1)
        .shows("the request cannot be sent");
}

#[test]
fn roles_cannot_all_get_in_with_one_fixed_token() {
    let mock = Mock::new(|seen| reply(if seen.who() == "wrong" { 401 } else { 200 }, ""));
    let run = |token: &str, status: &str| {
        let steps = step("S01", &format!("GET /\nAuthorization: Bearer {token}"), status);
        run_in(Folder::project().runbook("shop.flow", "", &steps), &mock, &[])
    };
    run("admin-1", "200.").exited(1).shows("every role would send these credentials");
    run("wrong-1", "401.").succeeded();
}

#[test]
fn a_401_proves_nothing_for_an_account_that_was_never_let_in() {
    // This app gives 401 both for a wrong token and for what an account may not do.
    let mock = Mock::new(|seen| match (seen.line.as_str(), seen.who()) {
        ("GET /me", "viewer") => reply(200, ""),
        ("GET /home", _) => reply(302, ""),
        ("POST /sessions", _) => {
            reply(302, "").header("Location: /home").header("Set-Cookie: sid=1")
        }
        _ => reply(401, ""),
    });
    let run = |harness, before: &str, token: &str| {
        let steps = step("S01", "DELETE /all", "204.\n- viewer: denied. 401.");
        let folder = Folder::project();
        folder.configure(harness).runbook(
            "shop.flow",
            "roles: [viewer]",
            &format!("{before}{steps}"),
        );
        folder
            .command(PROGRAM)
            .args(["run", "--json", "--base-url", &mock.url])
            .env("VIEWER_TOKEN", token)
            .run()
    };
    let let_in = format!("## Preconditions\n\n{}## Steps\n\n", setup_bullet("Ask:", "GET /me", ""));
    assert_cells(
        &run(json!({}), "", "wrong-1"),
        &["blocked: viewer got 401, and so did made-up credentials"],
    );
    assert_cells(&run(json!({}), &let_in, "wrong-1"), &["blocked: Preconditions: GET /me"]);
    assert_cells(&run(json!({}), &let_in, "viewer-1"), &["passed"]);
    let sent_away = step("S00", "GET /home", "302.");
    assert_cells(&run(json!({}), &sent_away, "wrong-1"), &["passed", "blocked: viewer got 401"]);
    let login = json!({ "login": "POST /sessions", "page": "/home", "cookie": "sid" });
    assert_cells(&run(json!({ "signIn": { "viewer": login } }), "", ""), &["passed"]);
    assert_cells(&run(json!({ "lockedOut": ["viewer"] }), "", "wrong-1"), &["passed"]);
}

#[test]
fn a_link_to_the_base_path_is_not_doubled() {
    let mock = Mock::new(|_| reply(200, "").header("Location: /v1"));
    let steps = step("S01", "GET /orders", "200. The `Location` header is `<link>`.")
        + &step("S02 Parents: S01", "GET <link>", "200.");
    let folder = Folder::project();
    folder.runbook("shop.flow", "roles: [admin]", &steps);
    runbook(&folder, &["run", "--base-url", &format!("{}/v1", mock.url)]).succeeded();
    assert_eq!(mock.lines(), ["GET /v1/orders", "GET /v1"]);
}
