//! What a schema accepts, in each version.

use crate::{check_json, document, in_words, with_schemas};

/// Each row is a body and a part of its problem, which is empty if it has none.
#[track_caller]
fn assert_bodies(version: &str, schemas: &str, rows: &[(&str, &str)]) {
    let document = document(&with_schemas(version, schemas));
    for (body, expected) in rows {
        let seen = in_words(check_json(&document, body));
        assert!(
            seen.contains(expected) && seen.is_empty() == expected.is_empty(),
            "{body}: {seen}"
        );
    }
}

#[test]
fn null_needs_a_word_of_its_version() {
    let rows = [("null", ""), ("1", ""), ("\"1\"", "expected")];
    assert_bodies("3.0.3", "A: { type: integer, nullable: true, enum: [1] }", &rows);
    assert_bodies(
        "3.0.3",
        "A: { nullable: true, allOf: [$ref: '#/s/B'] }, B: { type: integer }",
        &rows,
    );
    assert_bodies("3.1.0", "A: { type: [integer, 'null'] }", &rows);
    assert_bodies("3.0.3", "A: { type: integer }", &[("null", "expected an integer, got null")]);
}

#[test]
fn keywords_mean_what_their_version_says() {
    let schemas = "A: { $ref: '#/s/B', maximum: 5 }, B: { minimum: 1, exclusiveMinimum: true }";
    assert_bodies("3.0.3", schemas, &[("6", ""), ("1", "more than 1")]);
    assert_bodies("3.1.0", schemas, &[("6", "at most 5")]);
    let closed = "A: { allOf: [$ref: '#/s/B'], unevaluatedProperties: false }, B: { properties: { a: { $ref: '#/s/C' } } }, C: {}";
    assert_bodies("3.2.0", closed, &[(r#"{"a":1}"#, ""), (r#"{"b":1}"#, "does not allow `b`")]);
}

#[test]
fn a_keyword_that_makes_no_sense_hides_no_other() {
    let schemas =
        "A: { properties: { a: { type: string, required: true, maxLength: .inf, enum: [1, b] } } }";
    assert_bodies("3.0.3", schemas, &[(r#"{"a":"1"}"#, ""), (r#"{"a":1}"#, "expected a string")]);
    assert_bodies("3.0.3", "A: { pattern: '(' }", &[("\"a\"", "cannot be checked")]);
    assert_bodies("3.0.3", "A: { pattern: '^(?!a)' }", &[("\"b\"", ""), ("\"a\"", "a match of")]);
}

#[test]
fn some_formats_are_checked() {
    let rows = [("\"2020-01-02T03:04:05Z\"", ""), ("\"today\"", "the format `date-time`")];
    assert_bodies("3.0.3", "A: { format: date-time }", &rows);
    assert_bodies("3.0.3", "A: { format: duration }", &[("\"5s\"", "")]);
}

#[test]
fn a_write_only_key_is_not_required_and_must_not_come_back() {
    let schemas =
        "A: { items: { anyOf: [{ type: 'null' }, { required: [pin], allOf: [$ref: '#/s/B'] }] } },
      B: { properties: { pin: { $ref: '#/s/C' } } }, C: { writeOnly: true }";
    assert_bodies(
        "3.1.0",
        schemas,
        &[("[{}, null]", ""), (r#"[{}, {"pin":1}]"#, "`[1].pin`: it is `writeOnly`")],
    );
}

#[test]
fn a_discriminator_picks_the_choice() {
    let pets = "oneOf: [$ref: '#/s/Cat', $ref: '#/s/Dog'], discriminator: { propertyName: is, mapping: { cat: '#/s/Cat' } }";
    let kinds = "Cat: { allOf: [$ref: '#/s/Pet'], properties: { lives: { type: integer } } }, Dog: { allOf: [$ref: '#/s/Pet'] }";
    for start in ["Pet", "Cat"] {
        assert_bodies(
            "3.0.3",
            &format!("A: {{ $ref: '#/s/{start}' }}, Pet: {{ {pets} }}, {kinds}"),
            &[
                (r#"{"is":"cat","lives":9}"#, ""),
                (r#"{"is":"Dog"}"#, ""),
                (r#"{"is":"cat","lives":"9"}"#, "`lives`: expected an integer"),
            ],
        );
    }
    assert_bodies("3.0.3", "A: { oneOf: [{}, {}] }", &[("1", "several choices")]);
}

#[test]
fn a_schema_is_found_by_its_id_or_its_anchor() {
    let schemas = "A: { properties: { a: { $ref: 'urn:b' }, c: { $ref: '#c' } } },
      B: { $id: 'urn:b', $ref: '#/$defs/n', $defs: { n: { type: integer } } }, C: { $anchor: c, const: 2 }";
    let rows =
        [(r#"{"a":1,"c":2}"#, ""), (r#"{"a":""}"#, "an integer"), (r#"{"c":1}"#, "expected 2")];
    assert_bodies("3.1.0", schemas, &rows);
}

#[test]
fn a_broken_reference_fails_only_what_reaches_it() {
    let schemas = "A: { properties: { a: { $ref: '#/none' } } }";
    assert_bodies("3.1.0", schemas, &[("{}", ""), (r#"{"a":1}"#, "`#/none` cannot be followed")]);
}

#[test]
fn a_long_list_with_one_fault_has_one_problem() {
    let document = document(&with_schemas("3.1.0", "A: { items: { required: [a] } }"));
    let body = format!("[{}{{}}]", "{},".repeat(1000));
    assert_eq!(
        in_words(check_json(&document, &body)),
        "the body's `[0]`: the required key `a` is missing"
    );
}

/// It would not end if each choice went through the nested value anew.
#[test]
fn a_deep_value_of_a_recursive_choice_is_checked() {
    let choice = |tag| {
        format!(
            "{{ type: object, properties: {{ a: {{ $ref: '#/s/A' }}, z: {{ const: {tag} }} }} }}"
        )
    };
    let schemas = format!("A: {{ oneOf: [{}, {}, {{ type: integer }}] }}", choice(1), choice(2));
    let nested = |leaf| format!("{}{leaf}{}", r#"{"a":"#.repeat(120), r#","z":2}"#.repeat(120));
    assert_bodies("3.1.0", &schemas, &[(&nested("1"), ""), (&nested("true"), "got true")]);
}
