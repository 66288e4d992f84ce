//! `harness.openapi`: each exchange is held against the document.

use runbook_tests::{Folder, Mock, Output, reply, step};
use serde_json::{Value, json};

use crate::{assert_cells, run_in, setup_bullet};

const DOCUMENT: &str = "openapi: 3.0.3
paths:
  /orders:
    post:
      requestBody: { content: { application/json: { schema: { $ref: 'parts/order.yaml' } } } }
      responses: { 201: { description: Made }, 422: { description: Refused } }
  /orders/{id}:
    get:
      responses:
        200: { content: { application/json: { schema: { $ref: 'parts/order.yaml' } } } }
    delete: { responses: { 204: { description: Gone } } }
";
const ORDER: &str = "type: object
properties:
  total: { type: integer }
  token: { type: integer }
  iban: { type: string, writeOnly: true }
";

fn shop() -> Mock {
    Mock::new(|seen| {
        let json =
            |status, body: &str| reply(status, body).header("Content-Type: application/json");
        match seen.line.as_str() {
            "GET /doc/api.yaml" => reply(200, DOCUMENT),
            "GET /doc/parts/order.yaml" => reply(200, ORDER),
            "GET /orders/sound" => json(200, r#"{"total":5}"#),
            "GET /orders/text" => json(200, r#"{"total":"5"}"#),
            "GET /orders/token" => json(200, r#"{"token":"c2VjcmV0LXRva2Vu91"}"#),
            "GET /orders/iban" => json(200, r#"{"iban":"XX00 1234 5678"}"#),
            "GET /orders/html" => reply(200, "<p>").header("Content-Type: text/html"),
            "POST /orders?refuse" => reply(422, ""),
            "POST /orders" => reply(201, ""),
            "DELETE /orders/1" => reply(200, ""),
            _ => reply(404, ""),
        }
    })
}

fn project(openapi: Value, body: &str) -> Folder {
    let folder = Folder::project();
    folder.write("api.yaml", DOCUMENT).write("parts/order.yaml", ORDER);
    folder.configure(json!({ "openapi": openapi })).runbook("shop.flow", "roles: [admin]", body);
    folder
}

fn steps(rows: &[(&str, &str)]) -> String {
    rows.iter().zip(1..).map(|(row, n)| step(&format!("S{n:02}"), row.0, row.1)).collect()
}

fn run(openapi: Value, body: &str, arguments: &[&str]) -> Output {
    run_in(&project(openapi, body), &shop(), arguments)
}

#[test]
fn a_mismatch_fails_its_cell_and_names_both_places() {
    let body = steps(&[
        ("GET /orders/sound", "200."),
        ("GET /orders/text", "200."),
        ("GET /orders/html", "200."),
        ("GET /orders/none", "404."),
        ("GET /elsewhere", "404."),
        ("GET /orders/sound", "200. Read-back: `GET /orders/text` returns 200."),
    ]);
    let text = "failed: the 200 of GET /orders/{id} breaks parts/order.yaml:3: the body's `total`: expected an integer, got \"5\"";
    let output = run(json!("api.yaml"), &body, &["--json"]);
    assert_cells(
        output.exited(1),
        &[
            "passed",
            text,
            "failed: the 200 of GET /orders/{id} breaks api.yaml:10: the content type: expected application/json, got \"text/html\"",
            "failed: the 404 of GET /orders/{id} breaks api.yaml:9: the status: expected 200, got 404",
            "passed",
            text,
        ],
    );
    output.shows("docs/runbooks/shop/flow.md:").shows("parts/order.yaml#/properties/total/type");
}

#[test]
fn only_a_request_that_is_meant_to_succeed_is_checked() {
    let post = |query: &str| format!("POST /orders{query}\n\n{{ \"total\": true }}");
    let body =
        steps(&[(&post(""), "201."), (&post("?refuse"), "422."), (&post("?refuse"), "201.")]);
    let breach = "the request of POST /orders breaks parts/order.yaml:3";
    assert_cells(
        &run(json!("api.yaml"), &body, &["--json"]),
        &[
            &format!("failed: {breach}"),
            "passed",
            &format!("failed: status: expected 201, got 422\n{breach}"),
        ],
    );
}

#[test]
fn a_failure_shows_no_secret_and_no_write_only_value() {
    let body = steps(&[("GET /orders/token", "200."), ("GET /orders/iban", "200.")]);
    let output = run(json!("api.yaml"), &body, &[]);
    output.exited(1).shows("`token`: expected an integer").hides("c2VjcmV0LXRva2Vu91");
    output.shows("`iban`: it is `writeOnly`, and must not come back").hides("1234 5678");
}

#[test]
fn preconditions_and_cleanup_are_checked() {
    let sound = format!("## Steps\n\n{}", steps(&[("GET /orders/sound", "200.")]));
    let before = setup_bullet("An order.", "GET /orders/text", "");
    let output =
        run(json!("api.yaml"), &format!("## Preconditions\n\n{before}{sound}"), &["--json"]);
    assert_cells(output.exited(1), &["blocked: Preconditions: the 200 of GET /orders/{id} breaks"]);

    let after = setup_bullet("Remove it.", "DELETE /orders/1", "");
    run(json!("api.yaml"), &format!("{sound}## Cleanup\n\n{after}"), &[])
        .exited(1)
        .shows("Cleanup: the 200 of DELETE /orders/{id} breaks api.yaml:11");
}

#[test]
fn the_app_serves_the_document_and_its_parts_once() {
    let (mock, body) = (shop(), steps(&[("GET /orders/text", "200.")]));
    let folder = project(json!("/doc/api.yaml"), &body);
    folder.runbook("shop.other", "roles: [admin]", &body);
    run_in(&folder, &mock, &[]).exited(1).shows("breaks /doc/parts/order.yaml:3");
    assert_eq!(mock.lines().iter().filter(|line| line.contains("/doc/")).count(), 2);

    let output = run(json!("/none.yaml"), &body, &["--json"]);
    assert_cells(output.exited(1), &["blocked: `harness.openapi`: GET /none.yaml got 404"]);
}

#[test]
fn nothing_is_fetched_from_another_origin() {
    let other = Mock::new(|_| reply(200, ORDER));
    let document = DOCUMENT.replace("parts/", &format!("{}/", other.url));
    let served = document.clone();
    let app = Mock::new(move |seen| match seen.line.as_str() {
        "GET /api.yaml" => reply(200, served.as_str()),
        _ => reply(200, "{}").header("Content-Type: application/json"),
    });
    for source in ["api.yaml", "/api.yaml"] {
        let folder = project(json!(source), &steps(&[("GET /orders/1", "200.")]));
        folder.write("api.yaml", &document);
        run_in(&folder, &app, &[]).exited(1).shows("it is at another origin");
    }
    assert!(other.lines().is_empty());
}

#[test]
fn a_known_wrong_place_excuses_only_itself() {
    let body = steps(&[
        ("GET /orders/text", "200."),
        ("GET /orders/none", "404."),
        ("GET /orders/token", "200."),
        ("GET /orders/html", "200."),
    ]);
    let known =
        json!({ "parts/order.yaml#/properties/total": "why", "get /orders/{id} 404": "why" });
    let output = run(json!({ "document": "api.yaml", "knownWrong": known }), &body, &["--json"]);
    assert_cells(output.hides("no longer"), &["passed", "passed", "failed", "failed"]);
}

#[test]
fn an_entry_that_no_longer_applies_gets_a_warning() {
    let known = json!({ "GET /orders/{id} 404": "a", "POST /orders request": "b", "#/gone": "c" });
    let body = steps(&[("GET /orders/sound", "200."), ("GET /orders/none", "404.")]);
    let folder = project(json!({ "document": "api.yaml", "knownWrong": known }), &body);
    folder.runbook("shop.other", "roles: [admin]", &body);
    let gone =
        "`#/gone` in `harness.openapi.knownWrong` (c) no longer applies: api.yaml has no such";
    run_in(&folder, &shop(), &[]).succeeded().shows(gone).shows("(b) no longer").hides("(a)");
    // A part of the suite cannot tell what the rest needs.
    for part in [&["shop.flow"][..], &["--step", "S01"]] {
        run_in(&folder, &shop(), part).succeeded().shows(gone).hides("(b)").hides("(a)");
    }
}

#[test]
fn a_run_that_meets_no_operation_does_not_pass() {
    run(json!("api.yaml"), &steps(&[("GET /v2/orders/1", "404.")]), &[])
        .exited(2)
        .shows("no request was an operation of api.yaml");
}

#[test]
fn a_bad_setting_is_refused_before_anything_is_sent() {
    let entry = |known| json!({ "document": "api.yaml", "knownWrong": known });
    for (setting, message) in [
        (json!("none.yaml"), "none.yaml"),
        (json!("parts/order.yaml"), "parts/order.yaml: it has no operation"),
        (json!("http://127.0.0.1/api.yaml"), "or a path on the app"),
        (entry(json!({ "orders": "why" })), "must name a place"),
        (entry(json!({ "GET /orders": " " })), "must give the reason"),
    ] {
        let (mock, body) = (shop(), steps(&[("GET /orders/sound", "200.")]));
        run_in(&project(setting, &body), &mock, &[]).exited(2).shows(message);
        assert!(mock.lines().is_empty());
    }
}
