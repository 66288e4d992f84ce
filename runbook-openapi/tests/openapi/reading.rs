//! Files, references, and which operation a request is.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use runbook_openapi::Request;
use serde_json::{Value, json};

use crate::{JSON, check_json, document, first, in_words, load, with_schemas};

#[test]
fn references_lead_across_files_and_a_problem_has_its_line() {
    let root = "\u{feff}openapi: 3.1.0\r\npaths: { /a: { $ref: 'paths/a.yaml' } }\r\nId: { type: integer }";
    let path = "get: { responses: { 200: { content: { '*/*': { schema: { $ref: '../a%20b.json#/A' } } } } } }";
    let schema = "{\"A\": {\n\t\"required\": [\"id\"],\n\t\"properties\": {\n\t\t\"id\": {\"$ref\": \"api.yaml#/Id\"}}}}";
    let document =
        load(&[("api.yaml", root), ("paths/a.yaml", path), ("a b.json", schema)]).unwrap();
    for (body, line) in [("{}", "a%20b.json:4"), (r#"{"id":""}"#, "api.yaml:3")] {
        let place = check_json(&document, body).remove(0).place;
        assert_eq!(document.file_and_line(&place), line);
        assert_eq!(document.place(&document.reference_to(&place)), Some(place));
    }
}

#[test]
fn a_served_document_reaches_no_file_and_no_other_origin() {
    for reference in
        ["file:///a.yaml", "//127.0.0.1:1/a", "https://127.0.0.1/a", "http://u@127.0.0.1/a"]
    {
        let document = document(&with_schemas("3.1.0", &format!("A: {{ $ref: '{reference}' }}")));
        assert!(in_words(check_json(&document, "1")).contains("another origin"), "{reference}");
    }
}

#[test]
fn yaml_has_merge_keys_and_what_json_lacks() {
    let odd = "x: { null: 1, a: .inf, a: -9223372036854776000, [1]: 2 }";
    let schemas =
        format!("{odd}, B: &b {{ type: string, maximum: 0x10 }}, A: {{ type: integer, <<: *b }}");
    let document = document(&with_schemas("3.0.0", &schemas));
    assert_eq!(in_words(check_json(&document, "17")), "the body: expected at most 16, got 17");
}

#[test]
fn what_cannot_be_read_is_refused_with_its_line() {
    let doubling = (1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1));
    let bomb = format!("a0: &a0 {}\n{}", "x".repeat(100_000), doubling.collect::<String>());
    for (text, message) in [
        ("a: 1\nb: 'c", "api.yaml:2: "),
        ("{\n\"a\": [1,\n}", "api.yaml:3: expected value"),
        (&bomb, "aliases expand past"),
        (&"- ".repeat(200), "nested deeper"),
        ("a: &a [*a]", "inside its own anchor"),
        ("paths:\n  /a: { $ref: '#/paths/~1a' }", "api.yaml:2: its references form a cycle"),
        ("", "no operation"),
    ] {
        let error = load(&[("api.yaml", text)]).err().unwrap().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn a_request_finds_the_operation_that_fits_best() {
    let document = document(
        "servers: [{ url: 'https://a.test/{v}', variables: { v: { default: v1, enum: [v2] } } }]
paths:
  /: { get: {} }
  /a/{id}: { get: {} }
  /a/{id}.{type}: { get: {} }
  /a/new: { get: {} }
  /b: { servers: [{ url: old }], get: {} }
  /{x}/{y}/{z}: { get: {} }",
    );
    for (path, base, expected) in [
        ("/v1", "", Some("/")),
        ("/v2/a/1", "", Some("/a/{id}")),
        ("/api/a/new", "/api", Some("/a/new")),
        ("/api/v1/a/1.diff", "/api/", Some("/a/{id}.{type}")),
        ("/old/b", "", Some("/b")),
        ("/v1/b", "", None),
        ("/v1a", "", None),
    ] {
        assert_eq!(document.find("GET", path, base).map(|it| it.path()), expected, "{path}");
    }
}

fn schema() -> impl Strategy<Value = Value> {
    let keys =
        "type|items|properties|required|allOf|oneOf|not|enum|nullable|writeOnly|minimum|a|\\$ref";
    let leaf = prop_oneof![
        "object|string|a|#/s/A|#/s/A/items".prop_map(Value::from),
        any::<bool>().prop_map(Value::from),
        (0..3).prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 24, 3, move |inner| {
        prop_oneof![
            1 => prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            3 => prop::collection::btree_map(keys, inner, 0..4).prop_map(|map| json!(map)),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn each_path_value_is_found_where_it_stands(id in "[a-zé0-9-]{1,5}", kind in "[a-zé.]{1,5}") {
        let document = document("paths: { '/a/{id}.{kind}/b': { get: {} } }");
        let path = format!("/v1/a/{id}.{kind}/b");
        let values = document.find("GET", &path, "/v1").unwrap().path_values(&path);
        let found: Vec<_> = values.iter().map(|it| &path[it.range.clone()]).collect();
        prop_assert_eq!(found, [id, kind]);
    }

    #[test]
    fn an_example_body_is_valid_whatever_the_schema(schema in schema(), body in schema()) {
        let content = json!({ "content": { "application/json": { "schema": { "$ref": "#/s/A" } } } });
        let post = json!({ "requestBody": content, "responses": { "200": content } });
        let text = json!({ "openapi": "3.1.0", "paths": { "/a": { "post": post } }, "s": { "A": schema } });
        let document = document(&text.to_string());
        for problem in check_json(&document, &body.to_string()) {
            prop_assert_eq!(document.file_and_line(&problem.place), "api.yaml:1");
        }
        if let Some(example) = first(&document).example_body().map(|it| it.to_string()) {
            let request = Request { headers: &[JSON], body: example.as_bytes(), ..Request::default() };
            prop_assert_eq!(in_words(first(&document).check_request(&request)), "");
        }
    }
}
