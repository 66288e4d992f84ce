//! Statuses, headers, content types and parameters.

use runbook_openapi::{Reply, Request};

use crate::{JSON, document, first, in_words};

const V3: &str = "openapi: 3.2.0
paths:
  /a/{id}:
    parameters: [{ name: id, in: path, schema: { type: integer } }]
    post:
      parameters:
        - { name: n, in: query, required: true, schema: { type: integer, maximum: 9 } }
        - { name: ids, in: query, explode: false, schema: { type: array, items: { type: integer } } }
      requestBody:
        required: true
        content:
          application/json: &body
            schema:
              required: [id, n]
              properties: { id: { readOnly: true }, n: { type: integer }, pin: { writeOnly: true } }
          application/x-www-form-urlencoded: *body
      responses:
        200:
          headers: { X-Left: { required: true, schema: { type: integer } } }
          content:
            application/json: { schema: { type: object } }
            application/jsonl: { itemSchema: { type: integer } }
            image/*: {}
        4xx: { description: Refused }
";

const V2: &str = "swagger: '2.0'
produces: [application/json]
paths:
  /a/{id}:
    post:
      consumes: [application/json]
      parameters:
        - { name: id, in: path, type: integer }
        - { name: n, in: query, required: true, type: integer, maximum: 9 }
        - { name: ids, in: query, type: array, items: { type: integer } }
        - name: body
          in: body
          required: true
          schema:
            required: [id, n]
            properties: { id: { readOnly: true }, n: { type: integer }, pin: { writeOnly: true } }
      responses:
        200: { headers: { X-Left: { type: integer } }, schema: { type: object } }
        404: { description: Refused }
";

#[track_caller]
fn assert_shows(seen: String, expected: &str) {
    assert!(
        seen.contains(expected) && seen.is_empty() == expected.is_empty(),
        "{seen:?}, not {expected:?}"
    );
}

fn reply(text: &str, status: u16, content_type: &str, left: &str, body: &str) -> String {
    let mut headers = vec![("content-type", content_type.as_bytes()), ("x-left", left.as_bytes())];
    headers.retain(|header| !header.1.is_empty());
    let reply = Reply { status, headers: &headers, body: body.as_bytes() };
    in_words(first(&document(text)).check_reply(&reply))
}

#[test]
fn a_reply_is_checked_alike_in_both_versions() {
    let json = "Application/JSON";
    for text in [V2, V3] {
        for (status, content_type, left, body, expected) in [
            (200, json, "1", "\u{feff}{}", ""),
            (404, "text/html", "", "<p>", ""),
            (500, json, "1", "{}", "the status: expected 200 or 4"),
            (200, json, "few", "{}", "the header `X-Left`: expected an integer"),
            (200, "text/plain", "1", "{}", "the content type: expected application/json"),
            (200, "", "1", "{}", "the content type"),
            (200, json, "1", "", "the body: expected application/json"),
            (200, json, "1", "{", "cannot be read as JSON"),
            (200, json, "1", "[]", "expected an object"),
            (200, json, "1", r#"{"pin":1}"#, "`pin`: it is `writeOnly`"),
        ] {
            assert_shows(reply(text, status, content_type, left, body), expected);
        }
    }
    assert_shows(reply(V3, 200, "image/png", "", "x"), "`X-Left`: it is required");
    assert_shows(reply(V3, 200, "image/png", "1", "x"), "");
    assert_shows(reply(V3, 200, "application/jsonl", "1", "1\r\n\"2\"\r\n"), "line 2: expected");
}

#[test]
fn a_request_is_checked_alike_in_both_versions() {
    let sound =
        Request { path: "/v1/a/1", query: "n=1&ids=1,2&x", headers: &[JSON], body: br#"{"n":1}"# };
    let check = |text, request| in_words(first(&document(text)).check_request(&request));
    for text in [V2, V3] {
        for (request, expected) in [
            (sound, ""),
            (Request { path: "/a/x", ..sound }, "the path value `id`: expected an integer"),
            (Request { query: "", ..sound }, "`n`: it is required"),
            (Request { query: "n=10", ..sound }, "at most 9"),
            (Request { query: "n=1&ids=1,x", ..sound }, "`ids`'s `[1]`"),
            (Request { body: b"{}", ..sound }, "the required key `n`"),
            (Request { body: b"", headers: &[], ..sound }, "got none"),
            (Request { headers: &[("content-type", b"text/csv")], ..sound }, "the content type"),
        ] {
            assert_shows(check(text, request), expected);
        }
    }
    let form =
        Request { headers: &[("content-type", b"application/x-www-form-urlencoded")], ..sound };
    assert_shows(check(V3, Request { body: b"n=1", ..form }), "");
    assert_shows(
        check(V3, Request { body: b"n=x", ..form }),
        "the form's `n`: expected an integer",
    );
}
