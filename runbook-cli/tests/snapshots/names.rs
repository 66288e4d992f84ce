//! Names that have no value or may not take one, and values that cannot go into a request.

use runbook_tests::{Mock, Snapshot, reply, step};
use serde_json::json;

use crate::{ADMIN, all_formats, all_formats_of, bullet, json_block, project, run, shop, table};

fn expects(head: &str, json: &str) -> String {
    step(head, "GET /order", &format!("200.{}", json_block(json)))
}

#[test]
fn a_name_with_no_value() {
    let steps = expects("S01", r#"{ "id": "<order id>" }"#)
        + &step("S02 Parents: S01", "GET /order/<order id>/<order idd>", "200.");
    all_formats(&project(ADMIN, &steps), &[]).assert("unbound");
}

#[test]
fn where_each_value_came_from() {
    let body = format!(
        "## Preconditions\n\n{}## Steps\n\n{}{}",
        bullet("A buyer:", "POST /order", &json_block(r#"{ "buyer": { "name": "<buyer>" } }"#)),
        expects("S01", r#"{ "id": "<order>" }"#),
        step(
            "S02 Parents: S01",
            "PUT /500/<order>?by=<role>&tag=u-<unique>\nX-Tenant: <tenant>\n\n[\"<buyer>\", \"<count>\", \"<REGION>\", \"<base url>\"]",
            "200.",
        ),
    );
    let folder = project(ADMIN, &body);
    folder
        .configure(json!({ "values": { "tenant": "acme" } }))
        .write(".env.local", "REGION=north-1\n");
    all_formats(&folder, &["--var", "count:=3"]).assert("origins");
}

#[test]
fn names_that_cannot_be_read_or_captured() {
    let get = |head: &str, target: &str| step(head, &format!("GET {target}"), "200.");
    let captures = expects("S01", r#"{ "id": "<order>" }"#);
    let read_by_child = get("S02 Parents: S01", "/order/<order>");
    table(
        shop,
        &[
            ("in a target", get("S01", "/order/<order>")),
            ("in a header", get("S01", "/order\nIf-Match: <version>")),
            ("in a body", get("S01", "/order\n\n{ \"id\": \"<order>\" }")),
            (
                "in a form",
                get("S01", "/order\nContent-Type: application/x-www-form-urlencoded\n\nid=<order>"),
            ),
            ("in a phrase", step("S01", "GET /order", "200. `id` differs from `<order>`.")),
            ("in a key", expects("S01", r#"{ "<field>": "<absent>" }"#)),
            (
                "in a read-back",
                step("S01", "GET /order", "200. Read-back: `GET /order/<order>` returns 200."),
            ),
            ("a near miss of a built-in name", get("S01", "/order/<uniqe>")),
            ("a near miss inside a text", expects("S01", r#"{ "status": "by <uniqe>" }"#)),
            ("a case where there are none", get("S01", "/order/<case>")),
            ("a capture that nothing reads", captures.clone()),
            (
                "a capture that is read under another spelling",
                captures.clone() + &get("S02 Parents: S01", "/<ordre>"),
            ),
            ("a near miss of a type", expects("S01", r#"{ "id": "<interger>" }"#)),
            ("a short name of a type", expects("S01", r#"{ "id": "<int>" }"#)),
            (
                "captured by a step that is no parent",
                [captures.as_str(), &read_by_child, &get("S03", "/<order>")].concat(),
            ),
            (
                "captured twice",
                [captures.as_str(), &read_by_child, &expects("S03", r#"{ "id": "<order>" }"#)]
                    .concat(),
            ),
            (
                "the parent's reply lacks it",
                expects("S01", r#"{ "number": "<order>" }"#) + &read_by_child,
            ),
            (
                "read before the place that lacks it",
                expects("S01", r#"{ "status": "no. <order>", "number": "<order>" }"#),
            ),
            (
                "the parent's role line did not capture it",
                step(
                    "S01",
                    "GET /order",
                    &format!(
                        "200.{}- admin: partial.{}",
                        json_block(r#"{ "number": "<order>" }"#),
                        json_block(r#"{ "id": 7 }"#).replace('\n', "\n  ")
                    ),
                ) + &read_by_child,
            ),
            (
                "another value than was captured",
                captures.clone() + &expects("S02 Parents: S01", r#"{ "total": "<order>" }"#),
            ),
        ],
    )
    .assert("refusals");
}

#[test]
fn values_that_cannot_be_sent() {
    let sends = |key: &str, request: &str| {
        step("S01", "GET /", &format!("200. `{key}` is `<value>`."))
            + &step("S02 Parents: S01", request, "200.")
    };
    let upload = |field: &str| {
        step("S01", &format!("POST /\nContent-Type: multipart/form-data\n\n{field}"), "200.")
    };
    table(
        |_| {
            reply(
                200,
                r#"{"list":[1],"dots":"..","lines":"a\nb","word":"https://other.example/next"}"#,
            )
        },
        &[
            ("an array in a target", sends("list", "GET /<value>")),
            ("dots in a target", sends("dots", "GET /order/<value>")),
            ("a line break in a header", sends("lines", "GET /\nX-Note: <value>")),
            ("a link that is no URL of the app", sends("word", "GET <value>")),
            ("written dots", step("S01", "GET /a/../b", "200.")),
            ("a written fragment", step("S01", "GET /a#b", "200.")),
            ("a written backslash", step("S01", "GET /a\\b", "200.")),
            ("a written tab", step("S01", "GET /a\tb", "200.")),
            ("a line that is no field", upload("scan")),
            ("an unknown option of a file", upload("scan=@a.pdf;size=3")),
            ("a missing file", upload("scan=@a.pdf")),
        ],
    )
    .assert("unsendable");
}

#[test]
fn secrets_are_masked() {
    let mock = Mock::new(|seen| match seen.line.as_str() {
        "POST /keys" => {
            reply(200, r#"{"token":"tok-5ecret-1"}"#).header("Set-Cookie: sid=c00kie-value")
        }
        _ => reply(500, r#"{"said":"admin-k3y-9f2c tok-5ecret-1 hunter2-pass c00kie-value"}"#),
    });
    let steps = [
        step("S01", "POST /keys", "200. `token` is `<token>`."),
        step(
            "S02 Parents: S01",
            "POST /use?api_key=query-5ecret\nX-Token: <token>\n\n{ \"password\": \"hunter2-pass\", \"note\": \"it's\" }",
            "200. The body contains `is hunter2-pass`.",
        ),
    ];
    let folder = project(ADMIN, &steps.concat());
    all_formats_of(&folder, |format| run(&folder, &mock.url, format)).assert("masking");
}

#[test]
fn the_curl_line_of_each_kind_of_request() {
    let steps = [
        step("S01", "HEAD /500", "200."),
        step("S02", "POST /500\nContent-Type: text/csv\n\na,b\n1,2", "200."),
        step("S03", "POST /500\nContent-Type: multipart/form-data\n\ntitle=Q3", "200."),
        step("S04", "POST /500\n```\n\n```graphql\n{ order { id } }", "200."),
    ];
    let output = run(&project(ADMIN, &steps.concat()), &Mock::new(shop).url, &[]);
    Snapshot::default().output("runbook run", &output).assert("curl");
}
