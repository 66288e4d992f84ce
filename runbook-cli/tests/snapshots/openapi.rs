//! Exchanges that differ from the OpenAPI document.

use runbook_tests::step;
use serde_json::json;

use crate::{ADMIN, all_formats, project};

const DOCUMENT: &str = "openapi: 3.1.0
paths:
  /{name}:
    get:
      parameters: [{ name: page, in: query, schema: { type: integer } }]
      responses:
        200:
          headers:
            X-Count: { schema: { maximum: 2 } }
";

#[test]
fn a_request_a_header_and_a_status() {
    let steps = step("S01", "GET /order?page=last", "200.")
        + &step("S02", "GET /other", "200. Read-back: `GET /409` returns 409.");
    let folder = project(ADMIN, &steps);
    let known = json!({ "PUT /order": "Not described yet" });
    folder.configure(json!({ "openapi": { "document": "api.yaml", "knownWrong": known } }));
    all_formats(folder.write("api.yaml", DOCUMENT), &[]).assert("mismatches");
}
