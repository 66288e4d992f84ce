//! Operations by roles.

use runbook_tests::{Folder, Mock, Run, reply, step};
use serde_json::json;

use crate::{PROGRAM, run_in, runbook};

const OPENAPI: &str = "openapi: 3.1.0
servers: [{ url: 'https://{host}/v1/', variables: { host: { default: a.test } } }]
components: { pathItems: { gone: { delete: {} } } }
paths:
  /orders: { post: { responses: { 201: {} } }, parameters: [] }
  /orders/{id}: { get: {}, $ref: '#/components/pathItems/gone' }
  /orders/latest: { get: {} }
  /reports/{day}.csv: { get: {} }
";

#[test]
fn only_what_a_runbook_proves_counts() {
    let folder = Folder::project();
    let created = "201. Read-back: `GET /v1/orders/<unique>?full` as viewer returns 200.\n- viewer: denied.\n- anonymous: denied.";
    let steps = [
        step("S01", "POST /v1/orders", created),
        step("S02 Parents: S01", "GET /orders/latest", "404."),
        step("S03 Roles: viewer", "GET /reports/today.csv", "200.\n- viewer: denied."),
        step("S04 Roles: admin", "GET /unknown/<role>", "200."),
    ];
    folder.write("api.yaml", OPENAPI).runbook("shop.flow", "", &steps.concat());
    let coverage =
        |more: &[&str]| runbook(&folder, &[&["coverage", "--openapi", "api.yaml"], more].concat());
    let table = "\
OPERATION               admin    viewer   anonymous
POST /orders            allowed  denied   denied
GET /orders/latest      tried    never    never
GET /orders/{id}        never    allowed  never
DELETE /orders/{id}     never    never    never
GET /reports/{day}.csv  never    tried    never

26.6% of 5 operations by 3 roles have a step that says allowed or denied
";
    assert_eq!(
        coverage(&["--fail-under", "26"])
            .succeeded()
            .shows("shop.flow::S04 sends GET /unknown/{}")
            .stdout,
        table
    );
    coverage(&["--fail-under", "27"]).exited(1);
    assert_eq!(coverage(&["--recorded", "--json"]).json()["percent"], 0.0);

    run_in(
        &folder,
        &Mock::new(|seen| reply(if seen.who() == "viewer" { 403 } else { 500 }, "")),
        &["--record"],
    )
    .exited(1);
    assert_eq!(coverage(&["--json"]).json()["percent"], 0.0);
    runbook(
        folder.write("api.yaml", "paths: { /a: { $ref: other.yaml } }"),
        &["coverage", "--openapi", "api.yaml"],
    )
    .exited(2)
    .shows("api.yaml:1: `other.yaml` cannot be followed: there is no such file");
}

#[test]
fn the_document_of_the_config_is_matched_below_the_base_url() {
    let document = "openapi: 3.2.0\npaths: { /api/a: { get: {} }, /api/b: { get: {} } }";
    let mock = Mock::new(move |_| reply(200, document));
    let folder = Folder::project();
    let steps = step("S01", "GET /a", "200.")
        + &step("S02", "GET /b\nAuthorization: Bearer abcdef123456", "200.");
    folder.runbook("shop.flow", "roles: [anonymous]", &steps);
    runbook(&folder, &["coverage"]).exited(2).shows("`--openapi FILE`");

    folder.configure(json!({ "openapi": "/openapi.yaml" }));
    let mut command = folder.command(PROGRAM);
    let output =
        command.arg("coverage").env("RUNBOOKS_BASE_URL", format!("{}/api", mock.url)).run();
    output.succeeded().shows("GET /api/a  never  never   allowed");
    output.shows("GET /api/b  never  never   tried");
    assert_eq!(mock.lines(), ["GET /api/openapi.yaml"]);
}
