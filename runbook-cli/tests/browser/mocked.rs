//! `upstream: mocked`, with an app that runs already.

use std::net::TcpListener;

use runbook_tests::{Mock, reply};
use serde_json::json;

use crate::{assert_cells, command, html, project, site, step};

#[test]
fn fixtures_answer_and_the_live_api_is_never_reached() {
    let live = Mock::new(|_| reply(200, "{}"));
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let (mock, live_url) = (format!("http://127.0.0.1:{port}"), live.url.clone());
    let page = format!(
        r#"<script>const go = (url) => fetch(url, {{ method: "POST", headers: {{ "content-type": "application/json" }}, body: '{{"n":1}}' }})
            .then((reply) => reply.json()).then((body) => document.body.append(" " + body.say))</script>
        <button onclick="go('{mock}/orders?a=1')">Order</button> <button onclick="go('{mock}/other')">Other</button>
        <button onclick="go('{live_url}/orders')">Live</button>"#
    );
    let shop = site(move |_, _| html(200, &page));
    let sends = |body| format!("the page sends `POST /orders?a=1` with:\n\n```json\n{body}\n```");
    let steps = [
        ("Order", "the page shows \"for admin\".".into(), "passed"),
        ("Order", "the page shows \"for S01\".".into(), "passed"),
        ("Order", sends(r#"{ "n": 1 }"#), "passed"),
        ("Order", sends(r#"{ "n": 2 }"#), "failed: what the page sent: "),
        ("Order", "the page sends `DELETE /orders`.".into(), "failed: the page sent POST /orders"),
        ("Order", "the page sends no request.".into(), "failed: the page sent POST /orders"),
        ("Other", "\"Order\" appears.".into(), "blocked: no fixture answers POST /other"),
        ("Live", "\"Order\" appears.".into(), "failed: the page tried to reach"),
    ];
    let text = steps
        .iter()
        .enumerate()
        .map(|(n, row)| step(&format!("S0{n}"), "/", &[&format!("Click \"{}\".", row.0)], &row.1));
    let upstream = json!({ "mode": "mocked", "urlEnv": "API_URL", "port": port, "baseUrl": live.url.to_uppercase(), "fixtures": "fixtures" });
    let folder =
        project("roles: [admin]", &text.collect::<String>(), json!({ "upstream": upstream }));
    for (place, say) in [(".", "for all"), ("@admin", "for admin"), ("S01", "for S01")] {
        let fixture = json!({ "request": { "method": "POST", "path": "/orders" }, "response": { "status": 201, "body": { "say": say } } });
        folder.write(&format!("fixtures/shop/flow/{place}/order.json"), fixture.to_string());
    }

    assert_cells(
        command(&folder, &shop).env("API_URL", &live.url),
        &["blocked: the app is already running"; 8],
    );
    assert_eq!(shop.lines(), [""; 0]);
    assert_cells(command(&folder, &shop).env("API_URL", &mock), &steps.each_ref().map(|row| row.2));
    assert_eq!(live.lines(), [""; 0]);
}

#[test]
fn an_error_in_a_fixture_excuses_no_other() {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let mock = format!("http://127.0.0.1:{port}");
    let page = format!("<a href=/me>Next</a> <script>fetch('{mock}/orders')</script>");
    let shop = site(move |path, _| match path {
        "/?filter[state]=open" => html(200, &page),
        "/me" => html(200, "Me <script>fetch('/api/me')</script>"),
        "/throws" => html(200, "Me <script>throw Error('x returned null')</script>"),
        _ => reply(500, ""),
    });
    let steps = ["/?filter[state]=open", "/me", "/throws"]
        .iter()
        .zip(1..)
        .map(|(page, n)| step(&format!("S0{n}"), page, &[], "the page does not show \"Delete\"."));
    let onwards = step(
        "S04",
        "/?filter[state]=open",
        &["Click \"Next\"."],
        "the page does not show \"Delete\".",
    );
    let steps = steps.chain([onwards]);
    let upstream =
        json!({ "mode": "mocked", "urlEnv": "API_URL", "port": port, "fixtures": "fixtures" });
    let folder =
        project("roles: [admin]", &steps.collect::<String>(), json!({ "upstream": upstream }));
    let fixture =
        json!({ "request": { "method": "GET", "path": "/orders" }, "response": { "status": 404 } });
    folder.write("fixtures/shop/flow/orders.json", fixture.to_string());
    let broken = "failed: this absence proves nothing";
    assert_cells(
        command(&folder, &shop).env("API_URL", &mock),
        &["passed", broken, broken, broken],
    );
}
