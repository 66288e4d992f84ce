//! A `json` block and the phrases against a body.

use std::time::Duration;

use runbook_runner::check::Reply;

use crate::{assert_outcome, assert_rows, block, ok};

#[test]
fn values_compare_exactly_and_every_difference_is_named() {
    assert_rows(&[
        (block(r#"{"a": 1, "b": 100}"#), r#"{"b":1e2,"a":1.0,"c":0}"#, "passed"),
        (
            block("[123456789012345678901]"),
            "[123456789012345678902]",
            "failed: [0]: expected 123456789012345678901, got 123456789012345678902",
        ),
        (block("0.1"), "0.10000000000000001", "failed: the body: expected 0.1"),
        (
            block(r#"{"a": {"b": [1, "x"]}, "c": true}"#),
            r#"{"a":{"b":["1","y"]},"c":1}"#,
            "failed: a.b[0]: expected 1, got \"1\"\na.b[1]: expected \"x\", got \"y\"\nc: expected true, got 1",
        ),
        (block(r#"{"a": null}"#), "{}", "failed: a: expected null, but the key is missing"),
        (block(r#"{"a": "<object>"}"#), r#"{"a":[]}"#, "failed: a: expected <object>, got []"),
        (block("[1]"), "[1,2]", "failed: the body: expected 1 item, got 2"),
        (block(r#"{"a": 1}"#), r#"{"a":2,"a":1}"#, "failed: a: the response has this key twice"),
        (block(r#"{"é": "\u00e9"}"#), "\u{feff}{\"\\u00e9\":\"é\"}", "passed"),
        (block("[]"), "{} x", "failed: the body is not JSON"),
        (block("[]"), "", "failed: the body is empty"),
    ]);
}

#[test]
fn types_fit_only_their_own() {
    let rows = [
        (
            "<uuid>",
            r#""3F2B8C1E-7a4d-4e59-9b10-6c5d2e8f0a17""#,
            r#""3f2b8c1e7a4d4e599b106c5d2e8f0a17""#,
        ),
        ("<ISO 8601>", r#""2024-02-29""#, r#""2026-02-29""#),
        ("<ISO 8601>", r#""2026-10-16T14:32:05.123456789+05:30""#, r#""2026-10-16T24:61""#),
        ("<ISO 8601>", r#""2026-10-16T14:32""#, r#""2026-10-16 14:32:05""#),
        ("<ISO 8601>", r#""2026-10-16T14:32:05-0300""#, r#""2026-10-16T14:32:05Zulu""#),
        ("<integer>", "1e30", "1e-1"),
        ("<number>", "-0.5", r#""1""#),
        ("<string>", r#""""#, "null"),
        ("<boolean>", "false", "0"),
        ("<empty>", "{ }", "null"),
        ("<empty>", "[]", r#"" ""#),
    ];
    let pattern = |kind| block(&format!("\"{kind}\""));
    assert_rows(
        &rows
            .iter()
            .flat_map(|(kind, good, bad)| {
                [(pattern(kind), *good, "passed"), (pattern(kind), *bad, "failed")]
            })
            .collect::<Vec<_>>(),
    );
}

#[test]
fn absence_cannot_pass_by_a_slip_of_the_path() {
    let items = r#"{"items":[{"cost":1}],"user":{"hash":"x"}}"#;
    assert_rows(&[
        (block(r#"{"user.hash": "<absent>"}"#), items, "failed: user.hash: expected <absent>"),
        (block(r#"{"user": {"hash": "<absent>"}}"#), r#"{"user":{"hash":null}}"#, "failed"),
        ("The body has no `items.*.cost` key.".into(), items, "failed"),
        ("The body has no `items[0].cost` key.".into(), items, "failed"),
        ("The body has no `items.cost` key.".into(), items, "failed"),
        ("`usr` has no `hash` key.".into(), items, "failed: usr: the key is missing"),
        ("`items` has no `cost` key.".into(), items, "failed: items: expected an object"),
        (
            "No item of `items` has a `cost` key.".into(),
            r#"{"items":[]}"#,
            "failed: items: expected an array with items",
        ),
        ("`user` has no `<field>` key.".into(), items, "blocked: `<field>` has no value"),
        ("`user.card` is `<absent>`.".into(), items, "passed"),
        ("`user.hash` is `<absent>`.".into(), items, "failed"),
    ]);
}

#[test]
fn loose_arrays_use_each_item_once() {
    let any_order = |json| block(json) + "The order does not matter.";
    let others = |json| block(json) + "The list may hold other items.";
    assert_rows(&[
        (any_order(r#"["<string>", "a"]"#), r#"["a","b"]"#, "passed"),
        (
            any_order(r#"[0, {"a": 1e2}, "x", null]"#),
            r#"["\u0078",null,{"a":100.0},-0.0]"#,
            "passed",
        ),
        (any_order(r#"["1"]"#), "[1]", "failed"),
        (any_order("[1, 1]"), "[1,2]", "failed: the body: no further item matches 1"),
        (any_order("[[1, 2], [3]]"), "[[3],[2,1]]", "failed"),
        (
            any_order(r#"[{"n": 2, "id": "<two>"}, {"n": 1}]"#) + " `0.id` is `<two>`.",
            r#"[{"n":2,"id":"b"},{"n":1,"id":"a"}]"#,
            "passed",
        ),
        (others("[1, 3]"), "[1,2,3]", "passed"),
        (others("[3, 1]"), "[1,2,3]", "failed: the body: no item in this order matches 1"),
        (others("[3, 1]") + " The order does not matter.", "[1,2,3]", "passed"),
        (
            block(r#"{"a": 1, "b": 2}"#) + "The body has exactly these two keys.",
            r#"{"a":1,"b":2}"#,
            "passed",
        ),
        (
            block(r#"{"a": 1}"#) + "The body has exactly these two keys.",
            r#"{"a":1}"#,
            "blocked: the `json` block does not have 2 keys",
        ),
        (others("[1, 1]"), "[1,2]", "failed"),
        (
            block(r#"{"a": [1]}"#) + "The order of `b` does not matter.",
            "{}",
            "blocked: the `json` block has no array at `b`",
        ),
        (
            block(r#"{"a": [{"b": 1}]}"#) + "The body has no other keys.",
            r#"{"a":[{"b":1,"c":2}]}"#,
            "failed: a[0].c: expected no such key",
        ),
    ]);
}

#[test]
fn phrases_compare_values() {
    assert_rows(&[
        ("`a` is `{}`.", r#"{"a":{"b":1}}"#, "failed"),
        ("`a` is `3`.", r#"{"a":"3"}"#, "failed"),
        ("`a.*` is `x`.", r#"{"a":["x","y"]}"#, "failed: a[1]"),
        ("`a` differs from `\"x\"`.", r#"{"a":"x"}"#, "failed"),
        ("`a` differs from `1`.", r#"{"a":1.0}"#, "failed"),
        ("`a` differs from `x`.", "{}", "failed: a: the key is missing"),
        ("`a` contains `2`.", r#"{"a":[1,2]}"#, "passed"),
        ("`a` contains `2`.", r#"{"a":[12]}"#, "failed"),
        ("`a` contains `b`.", r#"{"a":{"b":1}}"#, "failed"),
        ("`a` is greater than `9007199254740992`.", r#"{"a":9007199254740993}"#, "passed"),
        ("`a` is less than `5`.", r#"{"a":"1"}"#, "passed"),
        ("`a` is less than `5`.", r#"{"a":"1 EUR"}"#, "failed"),
        ("The body is `pong`.", "pong\n", "failed"),
        ("The body is:\n\n```csv\na,b\n1,2\n```", "a,b\r\n1,2\r\n", "passed"),
        ("The body is:\n\n```csv\na,b\n1,2\n```", "a,b\n1,3", "failed"),
        ("THE BODY\nis **`pong`**", "pong", "passed"),
    ]);
}

#[test]
fn a_count_and_a_bare_value_can_fail() {
    let body = r#"{"items":[1,2],"to":null,"flag":"true"}"#;
    assert_rows(&[
        ("`items` has 1 item.", body, "failed: items: expected a length of 1, got 2"),
        ("`to` has no items.", body, "failed: to: expected an array"),
        ("`flag` is true.", body, "failed: flag: expected true"),
        (r#"`to` is "null"."#, body, r#"failed: to: expected "null", got null"#),
    ]);
}

#[test]
fn text_that_json_has_escaped_is_not_missing() {
    let body = r#"{"users":[{"name":"Jos\u00e9","home":"\/a\/7"}]}"#;
    assert_rows(&[
        ("`users` does not contain `José`.", body, "failed"),
        ("The body does not contain `/a/7`.", body, "failed"),
        ("The body does not contain `José`.", r#"5" {"p":"\"Jos\\u00e9\" \ud83d"}"#, "failed"),
        ("The body does not contain `Josè`.", body, "passed"),
        ("The body does not contain `\\u003cb>`.", "&lt;b&gt;", "passed"),
    ]);
}

#[test]
fn a_key_that_the_reply_has_twice_fails_what_reads_it() {
    let body = r#"{"user":{"role":"admin","\u0072ole":"viewer","id":1}}"#;
    let twice = "failed: user.role: the response has this key twice";
    assert_rows(&[
        ("`user.role` is `viewer`.".into(), body, twice),
        ("`user.role` differs from `x`.".into(), body, twice),
        ("`user.role` does not contain `admin`.".into(), body, twice),
        ("`user.role` is `<role name>`.".into(), body, twice),
        ("`user` is `<user>`.".into(), body, twice),
        (r#"`user` differs from `{"role":"admin","id":1}`."#.into(), body, twice),
        (block(r#"{"user": {"role": "<string>"}}"#), body, twice),
        (r#"The body does not contain `{"role": "admin"}`."#.into(), body, "failed"),
        ("`user.id` is `1`.".into(), body, "passed"),
    ]);
}

#[test]
fn a_name_does_not_capture_null() {
    let refusal = "`<id>` cannot capture null; write `null` to expect it, or `<any>` to allow it";
    let (of_key, of_item) =
        (format!("failed: id: {refusal}"), format!("failed: [0].id: {refusal}"));
    let searched = block(r#"[{"id": "<id>"}]"#) + "The list may hold other items.";
    assert_rows(&[
        (block(r#"{"id": "<id>"}"#), r#"{"id":null}"#, &*of_key),
        ("`id` is `<id>`.".into(), r#"{"id":null}"#, &of_key),
        (searched.clone(), r#"[{"id":null}]"#, &of_item),
        (searched, r#"[{"id":null},{"id":1}]"#, "passed"),
        (block(r#"{"id": "<id>"}"#), r#"{"id":"null"}"#, "passed"),
    ]);
}

#[test]
fn a_message_names_a_wrong_type_and_tells_a_key_from_the_status() {
    let body = r#"{"id":7,"to":null,"status":"7"}"#;
    assert_rows(&[
        (
            "`id` contains `7`.",
            body,
            "failed: id: expected a string or an array, but it is a number: 7",
        ),
        ("`to` starts with `n`.", body, "failed: to: expected a string, but it is null"),
        (
            "`status` is before `2027-01-01`.",
            body,
            "failed: the body's `status`: expected a date or a time, but it is a string: \"7\"",
        ),
    ]);
}

#[test]
fn a_status_may_be_either_of_two_of_one_class() {
    let rows = [
        (200, "200 or 204.", "passed"),
        (204, "200 OK or 204 No Content.", "passed"),
        (404, "200.\n- admin: denied. 403 or 404.", "passed"),
        (201, "200 or 204.", "failed: status: expected 200 or 204, got 201"),
        (200, "200 or 403.", "blocked: nothing checks this claim: or 403."),
    ];
    for (status, expected, start) in rows {
        assert_outcome(expected, &Reply { status, ..ok("") }, start);
    }
}

#[test]
fn time_is_held_against_the_limit() {
    let expected = "200. The response arrives within 0.1 seconds.";
    let after = |ms| Reply { elapsed: Duration::from_millis(ms), ..ok("") };
    assert_outcome(expected, &after(100), "passed");
    assert_outcome(
        expected,
        &after(101),
        "failed: expected the response within 100ms, but it took 101 ms",
    );
}

#[test]
fn a_header_is_text_that_may_read_as_a_number() {
    let headers = vec![("X-N", &b"3"[..]), ("Vary", b"a"), ("Vary", b"b")];
    let reply = Reply { headers, ..ok(r#"{"n":3}"#) };
    let rows = [
        ("The `x-n` header is `<integer>`. The `X-N` header is less than `4`.", "passed"),
        ("`n` is `<n>`. The `X-N` header is `<n>`.", "passed"),
        ("The `X-N` header is `3.0`.", "failed"),
        ("The `Vary` header is `a`.", "failed"),
        ("The `Vary` header is `a, b`.", "passed"),
        ("The `X-M` header differs from `3`.", "failed: there is no `x-m` header"),
    ];
    for (claims, start) in rows {
        assert_outcome(&format!("200. {claims}"), &reply, start);
    }
}

#[test]
fn the_body_is_leaves_no_room_for_other_keys() {
    for lead_in in ["The body is:", "The body is exactly:"] {
        let text = format!("{lead_in}\n\n{}", block(r#"{"a": 1}"#));
        assert_rows(&[(&text, r#"{"a":1}"#, "passed"), (&text, r#"{"a":1,"b":2}"#, "failed: b")]);
    }
}

#[test]
fn a_path_may_have_an_article() {
    let text = "The `name` is `Ann`.";
    assert_rows(&[
        (text, r#"{"name":"Ann"}"#, "passed"),
        (text, r#"{"name":"Bo"}"#, "failed: name"),
    ]);
}
