//! From a HAR file or curl commands to a runbook.

use runbook_tests::{Folder, Mock, reply};
use serde_json::{Value, json};

use super::NASTY;
use crate::{run_in, runbook};

const PATH: &str = "docs/runbooks/shop/flow.md";

fn entry(
    line: &str,
    headers: &[(&str, &str)],
    sent: &str,
    (status, content_type, body): (u16, &str, &str),
) -> Value {
    let (method, path) = line.split_once(' ').unwrap();
    let url = if path.starts_with('/') { format!("http://127.0.0.1:1{path}") } else { path.into() };
    let headers: Vec<_> =
        headers.iter().map(|(name, value)| json!({ "name": name, "value": value })).collect();
    let sent_type = if sent.starts_with('{') {
        "application/json"
    } else {
        "application/x-www-form-urlencoded"
    };
    json!({
        "request": { "method": method, "url": url, "headers": headers, "postData": { "mimeType": sent_type, "text": sent } },
        "response": { "status": status, "content": { "mimeType": content_type, "text": body } },
    })
}

#[test]
fn a_recording_hands_on_its_token_and_ids_and_passes_with_other_ones() {
    const JSON: &str = "application/json";
    let signed = [
        ("Authorization", "Bearer old7Token9Of2The4Recording"),
        ("Cookie", "theme=dark"),
        ("User-Agent", "A browser"),
    ];
    let order = |id: usize| {
        json!({ "id": id, "note": NASTY, "at": format!("2027-01-{id}T09:30:00Z") }).to_string()
    };
    let page = |token: &str| {
        format!(
            "<form><input name=\"csrf\" value=\"{token}\"><input type=password name=word></form>"
        )
    };
    // A browser drops a reply when the page moves on at once.
    for has_lost_replies in [false, true] {
        let kept = |body: String| if has_lost_replies { String::new() } else { body };
        let session = kept(json!({ "token": "old7Token9Of2The4Recording" }).to_string());
        let entries = [
            entry("GET /login", &[], "", (200, "text/html", &page("old1Csrf2Of3The4Page5x"))),
            entry("GET /app.js", &[], "", (200, "text/javascript", "")),
            entry("POST https://tracker.invalid/hit", &[], "a=1", (200, "", "")),
            entry(
                "POST /sessions",
                &[],
                "csrf=old1Csrf2Of3The4Page5x&word=hunter2-secret",
                (200, JSON, &session),
            ),
            entry(
                "POST /orders",
                &signed,
                &json!({ "note": NASTY }).to_string(),
                (201, JSON, &kept(order(17))),
            ),
            entry("GET /orders", &signed, "", (200, JSON, &format!("[{}]", order(17)))),
            entry("GET /orders/17", &signed, "", (200, JSON, &order(17))),
        ];
        let folder = Folder::project();
        folder.write(
            "shop.har",
            format!("\u{feff}{:#}", json!({ "log": { "entries": entries } })).replace('\n', "\r\n"),
        );
        let output = runbook(&folder, &["import", "shop.har", "--id", "shop.flow", "--write"]);
        output.succeeded().shows("give WORD its value").shows("left out https://tracker.invalid");
        assert_eq!(output.stderr.contains("is a guess"), has_lost_replies);
        let text = folder.read(PATH);
        for unwanted in ["old7", "old1", "hunter2", "theme", "A browser", "app.js", "17"] {
            assert!(!text.contains(unwanted), "{unwanted} is in:\n{text}");
        }

        let mock =
            Mock::new(move |seen| match (seen.line.as_str(), seen.header("authorization")) {
                ("GET /login", _) => reply(200, page("new-csrf")),
                ("POST /sessions", _) if seen.text() == "csrf=new-csrf&word=other-secret" => {
                    reply(200, r#"{ "token": "new-token" }"#)
                }
                (_, sent) if sent != Some("Bearer new-token") => reply(401, ""),
                ("POST /orders", _)
                    if serde_json::from_slice::<Value>(&seen.body).unwrap()["note"] == NASTY =>
                {
                    reply(201, order(23))
                }
                ("GET /orders", _) => reply(200, format!("[{}, {}]", order(22), order(23))),
                ("GET /orders/23", _) => reply(200, order(23)),
                _ => reply(404, ""),
            });
        folder.write(".env.local", "WORD=other-secret");
        run_in(&folder, &mock, &[]).succeeded().shows("5 passed");
        runbook(&folder, &["import", "shop.har", "--id", "shop.flow", "--write"])
            .exited(2)
            .shows("exists already");
        assert_eq!(folder.read(PATH), text);
    }
}

#[test]
fn curl_commands_are_sent_as_curl_would_but_by_an_account() {
    let commands = r#"# Copied from a browser.
$ curl 'http://127.0.0.1:1/a?q=b+c&api_key=sk_live_abcdefghijklmnop1234' \
  -H 'Authorization: Bearer eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.abcdefghij' -H "X-Tenant: $TENANT" -b 'sid=abc123def456' \
  -H 'content-type: application/json' --data-raw $'{"name":"O\'Neil \u00e9","n":12345678901234567890}' | jq .
curl -sSXPUT "$BASE/b" -d a=1 --data-urlencode 'b=<c> &' -u ann:hunter2-secret
curl -G 127.0.0.1:1/c -d a=1 -H 'X-Pin: 482913' 2>/dev/null
"#;
    let folder = Folder::project();
    folder
        .write("calls.sh", commands.replace('\n', "\r\n"))
        .write(".env.local", "SHOP_KEY=sk_live_abcdefghijklmnop1234\nTENANT=acme\nX_PIN=482913");
    runbook(&folder, &["import", "calls.sh", "--id", "shop.flow", "--as", "viewer", "--write"])
        .succeeded();
    let text = folder.read(PATH);
    for unwanted in ["sk_live", "eyJ", "abc123", "hunter2", "482913"] {
        assert!(!text.contains(unwanted), "{unwanted} is in:\n{text}");
    }
    let mock = Mock::new(|_| reply(200, ""));
    run_in(&folder, &mock, &[]).exited(1);
    assert_eq!(
        mock.lines(),
        ["POST /a?q=b%20c&api_key=sk_live_abcdefghijklmnop1234", "PUT /b", "GET /c?a=1"]
    );
    let seen = mock.seen();
    assert_eq!((seen[0].who(), seen[0].header("x-tenant")), ("viewer", Some("acme")));
    assert_eq!(seen[0].text(), r#"{ "name": "O'Neil é", "n": 12345678901234567890 }"#);
    assert_eq!(seen[1].text(), "a=1&b=%3Cc%3E%20%26");
}
