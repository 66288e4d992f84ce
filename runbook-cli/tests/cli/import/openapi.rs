//! From an OpenAPI document to a green suite.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use runbook_tests::{Folder, Mock, reply};
use serde_json::{Value, json};

use super::NASTY;
use crate::{run_in, runbook};

fn document() -> Value {
    let content = |schema: Value| json!({ "description": "", "content": { "application/json": { "schema": schema } } });
    let record = |required: &[&str], more: Value| {
        let mut properties = json!({ "id": { "type": "integer", "readOnly": true }, "name": { "type": "string", "example": "Acme" }, "note": { "type": "string" } });
        properties.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        content(json!({ "type": "object", "required": required, "properties": properties }))
    };
    let project =
        record(&["name", "code"], json!({ "code": { "type": "string", "pattern": "^[A-Z]{3}$" } }));
    let task = record(
        &["name", "project_id", "due"],
        json!({ "project_id": { "type": "integer" }, "due": { "type": "string", "format": "date" } }),
    );
    let any = json!({ "responses": { "default": { "description": "" } } });
    let create = |body: &Value| json!({ "requestBody": body, "responses": { "201": body, "default": { "description": "" } } });
    let change = json!({ "requestBody": record(&[], json!({})), "responses": any["responses"] });
    json!({ "openapi": "3.0.3", "servers": [{ "url": "https://shop.example/v1" }], "security": [{ "bearer": [] }], "paths": {
        "/projects": { "post": create(&project), "get": any, "delete": any },
        "/projects/{id}": { "get": any, "patch": change, "delete": any },
        "/tasks": { "post": create(&task) },
        "/tasks/{taskId}": { "get": any, "delete": any },
        "/settings": { "put": change },
        "/logout": { "post": any },
    } })
}

type Records = Arc<Mutex<(usize, BTreeMap<String, Value>)>>;

/// Admin may do all, and viewer may read. Names are unique, and a task needs its project.
fn app(records: Records) -> Mock {
    Mock::new(move |seen| {
        let (method, path) = seen.line.split_once(" /v1").unwrap();
        let (last_id, records) = &mut *records.lock().unwrap();
        let mut sent: Value = serde_json::from_slice(&seen.body).unwrap_or_default();
        let (status, body) = match (seen.who(), method) {
            ("admin", _) | ("viewer", "GET") => match (method, records.get(path).cloned()) {
                ("GET", None) if path == "/projects" => {
                    (200, json!(records.values().collect::<Vec<_>>()))
                }
                ("GET", Some(record)) => (200, record),
                ("PATCH", Some(mut record)) => {
                    record["note"] = sent["note"].take();
                    records.insert(path.into(), record.clone());
                    (200, record)
                }
                ("DELETE", Some(_)) => (200, records.remove(path).unwrap()),
                ("POST", _) if records.values().any(|other| other["name"] == sent["name"]) => {
                    (409, json!({}))
                }
                ("POST", _)
                    if sent["code"] == "AAA"
                        || records.contains_key(&format!("/projects/{}", sent["project_id"])) =>
                {
                    *last_id += 1;
                    sent["id"] = json!(last_id);
                    records.insert(format!("{path}/{last_id}"), sent.clone());
                    (201, sent)
                }
                _ => (404, json!({ "error": "gone" })),
            },
            ("viewer", _) => (403, json!({})),
            _ => (401, json!({})),
        };
        reply(status, body.to_string()).header("Content-Type: application/json")
    })
}

#[test]
fn import_run_and_accept_give_a_green_suite_that_leaves_no_data() {
    for tracks_roles in [true, false] {
        let (folder, records) = (Folder::project(), Records::default());
        let mock = app(records.clone());
        folder.write("openapi.json", document().to_string());
        folder.edit(
            "docs/runbooks/runbooks.config.json",
            "\"enabled\": true",
            &format!("\"enabled\": {tracks_roles}"),
        );
        runbook(&folder, &["import", "openapi.json"])
            .succeeded()
            .shows("+Expected: ?")
            .shows("2 drafts to write");
        assert_eq!(folder.files("docs/runbooks").len(), 2);
        let output = runbook(&folder, &["import", "openapi.json", "--write"]);
        output
            .succeeded()
            .shows("left out DELETE /projects:")
            .shows("left out PUT /settings")
            .shows("left out POST /logout");
        runbook(&folder, &["check"]).succeeded().shows("0 warnings");

        run_in(&folder, &mock, &[]).exited(1);
        runbook(&folder, &["accept", "--write"]).succeeded();
        for _ in 0..2 {
            run_in(&folder, &mock, &[]).succeeded();
        }
        assert!(records.lock().unwrap().1.is_empty());
        // All but the three operations that were left out.
        runbook(&folder, &["coverage", "--openapi", "openapi.json"])
            .shows("72.7% of 11 operations");
        let path = "docs/runbooks/projects/manage-projects.md";
        let text = folder.read(path);
        assert_eq!(text.contains("- viewer: denied. 403."), tracks_roles, "{text}");
        runbook(&folder, &["import", "openapi.json", "--write"])
            .succeeded()
            .shows("exists already");
        assert_eq!(folder.read(path), text);
    }
}

#[test]
fn a_record_whose_id_would_come_from_an_example_is_left_out() {
    let schema =
        json!({ "required": ["id"], "properties": { "id": { "type": "integer", "example": 10 } } });
    let post =
        json!({ "requestBody": { "content": { "application/json": { "schema": schema } } } });
    let paths = json!({ "/pets": { "post": post, "get": {} }, "/pets/{id}": { "delete": {} } });
    let folder = Folder::project();
    folder.write("openapi.json", json!({ "openapi": "3.1.0", "paths": paths }).to_string());
    let output = runbook(&folder, &["import", "openapi.json"]);
    output.shows("left out POST /pets").shows("left out DELETE /pets/{id}").shows("+GET /pets");
}

#[test]
fn a_documents_text_stays_text_and_its_secrets_are_not_written() {
    let example = json!({ NASTY: NASTY, "password": "hunter2-secret", "more": { "key": "sk_live_abcdefghijklmnop1234" } });
    let properties = json!({ NASTY: { "type": "string" }, "password": { "type": "string" }, "more": { "type": "object" } });
    let body = json!({ "content": { "application/json": { "schema": { "properties": properties }, "example": example } } });
    let parameter = |place: &str, name: &str| json!({ "name": name, "in": place, "required": true, "schema": { "enum": [NASTY] } });
    let post = json!({ "summary": NASTY, "requestBody": body, "parameters": [parameter("query", NASTY), parameter("header", "X-A")] });
    let paths =
        json!({ "/a b/<role>/:c": { "post": post }, format!("/{NASTY}/{{`}}"): { "get": {} } });
    let folder = Folder::project();
    folder.write("openapi.json", json!({ "openapi": "3.1.0", "paths": paths }).to_string());
    runbook(&folder, &["import", "openapi.json", "--write"]).succeeded();
    let text = folder.read("docs/runbooks/service/other-operations.md");
    assert!(!text.contains("hunter2") && !text.contains("sk_live"), "{text}");

    let mock = Mock::new(|_| reply(200, json!({ NASTY: NASTY }).to_string()));
    run_in(&folder, &mock, &[]).exited(1).shows("3 cells");
    let seen = &mock.seen()[0];
    assert!(seen.line.starts_with("POST /a%20b/%3Crole%3E/%3Ac?a%20%3Crole%3E"), "{}", seen.line);
    assert_eq!(seen.header("x-a"), Some(NASTY.replace('\n', " ").as_str()));
    assert_eq!(serde_json::from_slice::<Value>(&seen.body).unwrap()[NASTY], NASTY);
    runbook(&folder, &["accept", "--write"]).succeeded();
    run_in(&folder, &mock, &[]).succeeded().shows("3 cells");
}

#[test]
fn two_records_that_a_key_names_get_different_keys() {
    let schema = json!({ "required": ["key"], "properties": { "key": { "type": "string" } } });
    let content = json!({ "content": { "application/json": { "schema": schema } } });
    let post = json!({ "requestBody": content, "responses": { "201": content } });
    let paths =
        json!({ "/variables": { "post": post }, "/variables/{key}": { "get": {}, "delete": {} } });
    let folder = Folder::project();
    folder.write("openapi.json", json!({ "openapi": "3.1.0", "paths": paths }).to_string());
    let text = runbook(&folder, &["import", "openapi.json"]).succeeded().stdout.clone();
    let sent = text.lines().filter(|line| line.contains(r#""key": "#) && line.contains("<unique>"));
    let keys: Vec<_> = sent.map(|line| line.trim_start_matches(['+', ' '])).collect();
    assert!(keys.len() == 2 && keys[0] != keys[1], "{text}");
}
