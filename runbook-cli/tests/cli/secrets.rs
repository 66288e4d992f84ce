//! Nothing that a run prints or writes holds a secret.

use runbook_tests::{Folder, Mock, reply, step};

use crate::{block, run_in};

/// Every secret holds `zq9`, so that any part of one is found.
#[track_caller]
fn assert_masked(request: &str, expected: &str, headers: &'static [&str], body: &str) {
    let body = body.to_owned();
    let mock = Mock::new(move |seen| {
        let echoed =
            body.replace("ECHO", &format!("{} {}", seen.line, seen.text()).replace('"', "'"));
        headers.iter().fold(reply(200, echoed), |reply, header| reply.header(header))
    });
    let folder = Folder::project();
    folder.write(
        ".env.local",
        "DB_PASS='p&zq9<9'\nDATABASE_URL=postgres://app:zq9hunter@db/app\nSIGNING=zq9-0123456789\n",
    );
    folder.runbook("shop.flow", "roles: [admin]", &step("S01", request, expected));
    for format in ["--json", "-j1"] {
        run_in(
            &folder,
            &mock,
            &[
                format,
                "--record",
                "--junit",
                ".runbooks/all.xml",
                "--var",
                "api key=zq9-from-var",
                "--var",
                "stripe_key=zq9-lower",
            ],
        )
        .exited(1)
        .shows("***")
        .hides("zq9");
    }
    for place in [".runbooks", "docs/runbooks/_runs"] {
        for file in folder.files(place) {
            assert!(!folder.read(&format!("{place}/{file}")).contains("zq9"), "{file}");
        }
    }
}

#[test]
fn in_a_phrase_where_a_part_of_it_is_known_already() {
    let expected = "200. The body contains `password=written-zq9`.";
    assert_masked("GET /", expected, &[], r#"{"password":"written"}"#);
}

#[test]
fn in_a_reply() {
    let long =
        format!(r#"{{"pad":"{}","accessToken":"zq9{}"}}"#, "x".repeat(1470), "y".repeat(100));
    for body in [
        r#"{"user":{"refresh_token":"zq9-abcdef"},"echo":"again zq9-abcdef"}"#,
        r#"{"secrets":[{"value":"zq9-abcdef"}]}"#,
        r#"{"payload":"{\"token\":\"zq9-abcdef\"}"}"#,
        r#"{"next":"/page?access_token=zq9%2Babc&n=2"}"#,
        r#"{"password": "zq9-abcdef", "cut"#,
        "<session><token>zq9-abcdef</token></session>",
        "access_token=zq9-abcdef&token_type=Bearer",
        "token: zq9-abcdef",
        "refused zq9-lower",
        r#"<input name="csrf_token" value="zq9-abcdef">"#,
        "cannot reach postgres://app:zq9hunter@db/app with zq9-0123456789",
        &long,
    ] {
        assert_masked("GET /", "500.", &[], body);
    }
    assert_masked(
        "GET /",
        "200. The `X-Auth-Token` header is `x`.",
        &["X-Auth-Token: zq9-abcdef"],
        "",
    );
    assert_masked(
        "GET /",
        "200. There is no `Set-Cookie` header.",
        &["Set-Cookie: sid=zq9-abcdef; Path=/"],
        "zq9-abcdef",
    );
    assert_masked(
        "GET /",
        &format!("201.\n\n{}", block(r#"{"a": "<the token>", "b": "<the token>"}"#)),
        &[],
        r#"{"a":"zq9-abcdef"}"#,
    );
}

#[test]
fn in_a_request() {
    for request in [
        "POST /\n\n{\"password\": \"zq9-it's\"}",
        "GET /?api_key=zq9-abcdef",
        "POST /\n```\n\n```graphql\nmutation { login(password: \"zq9-abcdef\") }",
        "GET /<api key>",
        "GET /\nAuthorization: Token zq9-abcdef",
        "POST /\nContent-Type: application/x-www-form-urlencoded\n\npw=<DB_PASS>",
        "POST /\nContent-Type: text/xml\n\n<pw><DB_PASS></pw>",
        "POST /\nContent-Type: multipart/form-data\n\npassword=zq9-abcdef",
    ] {
        assert_masked(request, "500.", &[], if request.contains("graphql") { "" } else { "ECHO" });
    }
    assert_masked(
        "POST /\n\n{\"password\": \"zq9-abcdef\", \"id\": \"<nothing>\"}",
        "200.",
        &[],
        "",
    );
}

#[test]
fn a_server_cannot_steer_the_terminal() {
    let (folder, mock) =
        (Folder::project(), Mock::new(|_| reply(500, "\u{1b}]0;title\u{7}]]>\u{ffff}")));
    folder.runbook("shop.flow", "roles: [admin]", &step("S01", "GET /", "200."));
    run_in(&folder, &mock, &["--junit", "out.xml"]).exited(1).shows(r"\u{1b}]0;title\u{7}");
    crate::runbook(&folder, &["junit", "shop.flow", "--file", "out.xml"])
        .exited(1)
        .shows("shop.flow: failed");
}
