//! The predicates of order, lists and existence, and the types.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::{assert_rows, block, ok, outcome};

#[test]
fn existence_and_emptiness() {
    assert_rows(&[
        ("`a` exists.", r#"{"a":null}"#, "passed"),
        ("`a` exists.", r#"{"b":1}"#, "failed: a: the key is missing"),
        ("`a.b` does not exist.", r#"{"a":{}}"#, "passed"),
        ("`a.b` does not exist.", r#"{"c":{}}"#, "failed: a: the key is missing"),
        ("`a.b` does not exist.", r#"{"a":null}"#, "failed: a: expected an object"),
        ("`a.b` does not exist.", r#"{"a":{},"a.b":1}"#, "failed: the body: expected no `a.b` key"),
        ("`a.b` does not exist.", r#"{"a":[{"b":1}]}"#, "failed"),
        ("`a.1` does not exist.", r#"{"a":[1]}"#, "passed"),
        ("`a.0` does not exist.", r#"{"a":[1]}"#, "failed"),
        ("`a` is empty.", r#"{"a":null}"#, "failed: a: expected a string, an array or an object"),
        ("`a` is not empty.", r#"{"a":0}"#, "failed: a: expected a string, an array or an object"),
        ("The body is not empty.", "[]", "failed"),
        ("The body is not empty.", "", "failed"),
        ("The body is not empty.", "[0]", "passed"),
        ("The body is an array.", "[]", "passed"),
        ("The body is a string.", "text", "failed: the body is not JSON"),
        ("`a` is not 5.", r#"{"a":5.0}"#, "failed"),
        ("`a` is not `x`.", r#"{"a":null}"#, "failed"),
        ("`a` is 5 or 6.", r#"{"a":5}"#, "blocked"),
        ("`a` is 1,000.", r#"{"a":1}"#, "blocked"),
        ("`a` is one of 1, 2 or `<uuid>`.", r#"{"a":2.0}"#, "passed"),
        ("`a` is one of `<new>` or `b`.", r#"{"a":"x"}"#, "blocked: `<new>` has no value"),
        ("`a` is not one of `x` or `y`.", r#"{"a":"y"}"#, "failed"),
    ]);
}

#[test]
fn a_type_may_have_alternatives() {
    let text = block(r#"{ "a": "<uuid or null>", "b": "<absent or null>", "c": "<not empty>" }"#);
    assert_rows(&[
        (&text, r#"{"a":null,"c":"x"}"#, "passed"),
        (&text, r#"{"a":null,"b":null,"c":[0]}"#, "passed"),
        (&text, r#"{"a":"x","c":"x"}"#, "failed: a: expected <uuid> or null"),
        (&text, r#"{"c":"x"}"#, "failed: a"),
        (&text, r#"{"a":null,"b":1,"c":"x"}"#, "failed: b"),
        (&block(r#"{ "a": "<money or null>" }"#), r#"{"a":1}"#, "blocked: `<money>` has no value"),
    ]);
}

#[test]
fn order_is_exact_and_times_are_instants() {
    assert_rows(&[
        ("`a` is at least 5.", r#"{"a":4.99999999999999999999}"#, "failed"),
        ("`a` is at most `9007199254740992`.", r#"{"a":"9007199254740993"}"#, "failed"),
        ("`a` is greater than `8`.", r#"{"a":"009"}"#, "passed"),
        ("`a` is after `2026-01-01`.", r#"{"a":"2026-01-01T00:00:00.000000001"}"#, "passed"),
        ("`a` is after `2026-01-01`.", r#"{"a":"2026-01-01T01:00+0100"}"#, "failed"),
        ("`a` is after `2026-01-01`.", r#"{"a":"Thu, 01 Jan 2026 00:00:01 GMT"}"#, "passed"),
        (
            "`a` is after `2026-01-01`.",
            r#"{"a":1800000000}"#,
            "failed: a: expected a date or a time",
        ),
        ("`a` is within 1 hour of `2026-01-01`.", r#"{"a":"2025-12-31 23:00:00"}"#, "passed"),
        ("`a` is within 1 hour of `2026-01-01`.", r#"{"a":"2026-01-01T01:00:01Z"}"#, "failed"),
        ("`a` is within 1 hour of `5`.", "{}", "blocked"),
        ("`a` is between `9` and `1`.", "{}", "blocked: no value can be between"),
        ("`a` is at least `many`.", "{}", "blocked: `many` is not a number"),
    ]);
}

#[cfg(feature = "regex")]
#[test]
fn regular_expressions() {
    assert_rows(&[
        ("`a` matches `^(?<year>\\d{4})-<b>$`.", r#"{"a":"2026-<b>"}"#, "passed"),
        ("`id` is `<id>`. `a` matches `^/<id>$`.", r#"{"id":"a.b","a":"/a.b"}"#, "passed"),
        ("`id` is `<id>`. `a` matches `^/<id>$`.", r#"{"id":"a.b","a":"/axb"}"#, "failed"),
        ("`a` matches `1`.", r#"{"a":1}"#, "failed: a: expected a string"),
        ("`a` does not match `^x`.", r#"{"a":"xy"}"#, "failed"),
        (
            "`a` matches `(x`.",
            "{}",
            "blocked: `(x` is not a usable regular expression: unclosed group",
        ),
        (
            "`a` matches `\\d*`.",
            "{}",
            "blocked: `\\d*` is not a usable regular expression: it matches any",
        ),
        ("`a` does not match `/^x/`.", "{}", "blocked: these slashes"),
        ("`a` matches `(a{1000}){1000}`.", "{}", "blocked"),
    ]);
}

#[test]
fn lists() {
    assert_rows(&[
        ("`a` is sorted.", r#"{"a":["10","9","x"]}"#, "passed"),
        (
            "`a` is sorted.",
            r#"{"a":["10","9"]}"#,
            r#"failed: a[1]: expected it to be in order, and so at least "10""#,
        ),
        ("`a` is sorted.", r#"{"a":[{"n":1}]}"#, "failed: a[0]: expected a string"),
        ("`a` is sorted.", r#"{"a":[1,null]}"#, "failed"),
        (
            "The list is sorted by `b.n` in descending order.",
            r#"[{"b":{"n":2}},{"b":{"n":1}}]"#,
            "passed",
        ),
        (
            "The body is sorted by `n`.",
            r#"[{"n":1,"n":0}]"#,
            "failed: [0]: expected it to have one `n`",
        ),
        ("The list has no duplicates.", r#"[1,"1",[1]]"#, "passed"),
        (
            "The list has no duplicate `n`.",
            r#"[{"n":1},{"n":1e0}]"#,
            "failed: [1].n: expected it to differ from [0].n",
        ),
        (
            "The list has more than one item.",
            "[1]",
            "failed: the body: expected a length of at least 2",
        ),
        ("Some item of the list starts with `b`.", r#"["a","b"]"#, "passed"),
        ("Some item of the list starts with `b`.", r#"["a",1]"#, "failed"),
        (
            r#"Some item of the list is `{"id": "<id>"}`."#,
            r#"[{"id":1},{"id":2}]"#,
            "failed: 2 items fit",
        ),
        ("Every item of the list is at least 1.", "[1,0]", "failed: [1]"),
        (
            r#"Every item of the list is `{"id": "<id>"}`."#,
            r#"[{"id":1}]"#,
            "blocked: `<id>` has no value",
        ),
        (
            "No item of the list is `admin`.",
            r#"[{"role":"admin"}]"#,
            "failed: [0]: expected a plain value",
        ),
        (
            r#"No item of the list is `{"role": "admin"}`."#,
            r#"["admin"]"#,
            "failed: [0]: expected an object",
        ),
        ("No item of the list is `{role: admin}`.", "[]", "blocked: this looks like JSON"),
        ("No item of the list is `9`.", r#"["9"]"#, "failed"),
        (r#"No item of the list is `{"id": 9}`."#, r#"[{"id":"9"}]"#, "failed"),
        (
            "`roles` is not `admin`.",
            r#"{"roles":["admin"]}"#,
            "failed: roles: expected a plain value",
        ),
        (r#"`roles` is not `["a"]`."#, r#"{"roles":["admin"]}"#, "passed"),
        ("No item of the list is null.", "[1,null]", "failed"),
        ("No item of the list is empty.", r#"["a",null]"#, "passed"),
        (
            r#"`me` is `<me>`. No item of `a` is `{"id": <me>}`."#,
            r#"{"me":"7","a":[{"id":7}]}"#,
            "failed",
        ),
        ("Some item of the list is `{}`.", "[]", "blocked"),
    ]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn list_predicates_agree_with_rust(items in prop::collection::vec(-3..12_i32, 0..5), bound in -3..12_i32, as_text: bool) {
        let body = if as_text { json!(Vec::from_iter(items.iter().map(i32::to_string))) } else { json!(items) };
        let passes = |text: &str| outcome(&format!("200. {text}"), &ok(&body.to_string())) == "passed";
        let distinct = std::collections::BTreeSet::from_iter(&items).len() == items.len();
        let reaching = items.iter().filter(|item| **item >= bound).count();
        prop_assert_eq!(passes("The list is sorted."), items.is_sorted());
        prop_assert_eq!(passes("The list is sorted, descending."), items.iter().rev().is_sorted());
        prop_assert_eq!(passes("The list has no duplicates."), distinct);
        let of_items = |which: &str| passes(&format!("{which} item of the list is at least {bound}."));
        prop_assert_eq!(of_items("Some"), reaching > 0);
        prop_assert_eq!(of_items("No"), reaching == 0);
        prop_assert_eq!(of_items("Every"), reaching > 0 && reaching == items.len());
    }
}
