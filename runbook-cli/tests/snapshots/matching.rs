//! Each way in which a response can differ from what a step expects.

use runbook_tests::{Mock, Snapshot, reply, step};

use crate::{ADMIN, all_formats, json_block, messages, project, run, shop, table};

/// Each row is what follows `Expected: 200.` for the shop's order.
fn against_the_order(rows: &[&str]) -> Snapshot {
    let body = |text: &str| step("S01", "GET /order", &format!("200. {text}"));
    table(shop, &rows.iter().map(|text| (*text, body(text))).collect::<Vec<_>>())
}

/// Each row is a `json` block, and the phrases after it.
fn blocks_against_the_order(rows: &[(&str, &str)]) -> Snapshot {
    let body =
        |json, phrases| step("S01", "GET /order", &format!("200.{}{phrases}", json_block(json)));
    table(
        shop,
        &rows.iter().map(|(json, phrases)| (*json, body(json, phrases))).collect::<Vec<_>>(),
    )
}

/// Each row is the body of a reply, and what follows `Expected: 200.`
fn against_bodies(rows: &[(&'static [u8], &str)]) -> Snapshot {
    let mut snapshot = Snapshot::default();
    for &(body, expected) in rows {
        let mock = Mock::new(move |_| reply(200, body));
        let folder = project(ADMIN, &step("S01", "GET /", &format!("200. {expected}")));
        let title = format!("the body `{}`", String::from_utf8_lossy(body));
        snapshot.section(&title, &messages(&run(&folder, &mock.url, &["--json"])));
    }
    snapshot
}

#[test]
fn a_wrong_status() {
    let steps = [
        step("S01", "POST /500\n\n{ \"sku\": \"tea\" }", "201."),
        step("S02", "GET /404", &format!("200 or 204.{}", json_block(r#"{ "id": 7 }"#))),
    ];
    all_formats(&project(ADMIN, &steps.concat()), &[]).assert("status");
}

#[test]
fn a_wrong_body_and_header() {
    let block = json_block("{\n  \"id\": 8,\n  \"total\": \"<integer>\",\n  \"paid\": true\n}");
    let expected = format!("200.{block}The `ETag` header is `\"v2\"`.");
    all_formats(&project(ADMIN, &step("S01", "GET /order", &expected)), &[]).assert("body");
}

#[test]
fn values_types_and_keys() {
    blocks_against_the_order(&[
        (r#"{ "id": 8 }"#, ""),
        (r#"{ "id": "7" }"#, ""),
        (r#"{ "status": "paid" }"#, ""),
        (r#"{ "status": "by <role>" }"#, ""),
        (r#"{ "status": "<role>" }"#, ""),
        (r#"{ "gift": false, "total": null }"#, ""),
        (r#"{ "buyer": { "name": "Bo" } }"#, ""),
        (r#"{ "buyer": [], "tags": "<object>" }"#, ""),
        ("[]", ""),
        ("7", ""),
        (r#"{ "paid": true }"#, ""),
        (r#"{ "payer": { "name": "<string>", "cards": [1, "a"] } }"#, ""),
        (r#"{ "<role>": "<any>" }"#, ""),
        (r#"{ "status": "<uuid>", "id": "<ISO 8601>", "total": "<integer>" }"#, ""),
        (r#"{ "status": "<number>", "id": "<string>", "gift": "<boolean>" }"#, ""),
        (r#"{ "tags": "<empty>", "gift": "<absent>", "buyer.name": "<absent>" }"#, ""),
        (
            r#"{ "id": 7, "status": "open", "total": 12.5, "buyer": "<object>" }"#,
            "The body has no other keys.",
        ),
    ])
    .assert("values_types_and_keys");
}

#[test]
fn arrays() {
    let (any_order, others) = ("The order does not matter.", "`tags` may hold other items.");
    blocks_against_the_order(&[
        (r#"{ "tags": ["a"] }"#, ""),
        (r#"{ "tags": ["a", "b", "c"] }"#, ""),
        (r#"{ "tags": ["b", "a"] }"#, ""),
        (r#"{ "lines": [{ "sku": "tea" }, { "sku": "pie" }] }"#, ""),
        (r#"{ "tags": ["b", "c"] }"#, any_order),
        (r#"{ "tags": ["a", "a"] }"#, any_order),
        (r#"{ "lines": [{ "sku": "pie" }] }"#, any_order),
        (r#"{ "tags": ["c"] }"#, others),
        (r#"{ "tags": ["b", "a"] }"#, others),
        (
            r#"{ "lines": [{ "sku": "<sku>" }] }"#,
            "The order does not matter. `lines` may hold other items. The body contains `<sku>`.",
        ),
    ])
    .assert("arrays");
}

#[test]
fn phrases_about_headers() {
    against_the_order(&[
        "The `ETag` header is `v1`.",
        "With the header `X-Count: 4`.",
        "The `X-Count` header is `3.0`.",
        "The `ETag` header is `<integer>`.",
        "The `X-Count` header is `<role>`.",
        "The `ETag` header contains `v2`.",
        "The `ETag` header does not contain `v1`.",
        "The `ETag` header starts with `W/`.",
        "The `X-Count` header differs from `3`.",
        "The `X-Count` header is greater than `3`.",
        "The `X-Count` header is less than `3`.",
        "The `ETag` header is less than `3`.",
        "The `Link` header is `next`.",
        "The `Link` header does not contain `next`.",
        "There is no `ETag` header.",
        "The `ETag` header is `<absent>`.",
    ])
    .assert("header_phrases");
}

#[test]
fn phrases_about_paths() {
    against_the_order(&[
        "`id` is `8`.",
        "`status` is \"paid\".",
        "`gift` is true.",
        "`buyer` is `{}`.",
        "`id` is `<string>`.",
        "`lines.*.sku` is `tea`.",
        "`lines[2].sku` is `tea`.",
        "`buyer.age` is `3`.",
        "`buyer.*` is `3`.",
        "`*` is `3`.",
        "`status` contains `paid`.",
        "`tags` contains `c`.",
        "`id` contains `7`.",
        "`status` does not contain `pen`.",
        "`tags` does not contain `a`.",
        "`lines` does not contain `tea`.",
        "`buyer` does not contain `Bo`.",
        "`status` starts with `pen`.",
        "`tags` starts with `a`.",
        "`id` differs from `7`.",
        "`total` is greater than `12.5`.",
        "`total` is less than `12`.",
        "`status` is greater than `1`.",
        "`total` is less than `many`.",
        "`buyer` has no `name` key.",
        "`buyer.name` is `<absent>`.",
        "The body has no `lines.sku` key.",
        "No item of `lines` has a `sku` key.",
        "`tags` has no `a` key.",
        "`tags` has 3 items.",
        "`tags` has no items.",
        "`buyer` has 1 item.",
        "The list has 2 items.",
    ])
    .assert("path_phrases");
}

#[test]
fn phrases_about_the_body() {
    let page = b"<b>1</b><b>two</b>";
    against_bodies(&[
        (b"pong", "The body is `ping`."),
        (b"pong", "The body is `<integer>`."),
        (b"pong", "The body contains `ping`."),
        (b"pong", "The body does not contain `on`."),
        (b"pong", "The body starts with `on`."),
        (b"pong", "The body differs from `pong`."),
        (b"pong", "The body is greater than `1`."),
        (b"3", "The body is less than `1`."),
        (b"pong", "There is no body."),
        (b"a,b\n1,2\n", "The body is:\n\n```csv\na,b\n1,3\n```"),
        (page, "The text between `<b>` and `</b>` is `<integer>`."),
        (page, "The text between `<b>` and `</b>` contains `w`."),
        (page, "The text between `<b>` and `</b>` is greater than `1`."),
        (page, "The text between `<i>` and `</i>` is `1`."),
        (b"pong", "The response arrives within 0 ms."),
    ])
    .assert("body_phrases");
}

#[test]
fn bodies_that_cannot_be_read_as_expected() {
    let block = json_block(r#"{ "id": 7 }"#);
    against_bodies(&[
        (b"<html>", &block),
        (b"", &block),
        (b"{\"id\": 7} x", &block),
        (b"caf\xe9", &block),
        (b"caf\xe9", "The body is `caf`. The body contains `tea`."),
        (b"<html>", "`id` is `7`. `tags` has 2 items. The body has no `id` key."),
        (b"{\"id\":7,\"id\":8}", &block),
        (b"{\"tags\":[]}", "`tags.*` is `1`."),
        (b"[1,[2]]", &json_block("[2, [3]]")),
    ])
    .assert("unreadable_bodies");
}

#[test]
fn more_differences_than_get_a_caret() {
    let members: Vec<_> = (1..=7).map(|n| format!("  \"k{n}\": {n}")).collect();
    let expected = format!("200.{}", json_block(&format!("{{\n{}\n}}", members.join(",\n"))));
    all_formats(&project(ADMIN, &step("S01", "GET /order", &expected)), &[])
        .assert("seven_differences");
}

#[test]
fn more_differences_than_are_kept_and_values_that_are_cut() {
    let mock = Mock::new(|seen| match seen.line.as_str() {
        "GET /many" => reply(200, format!("{:?}", [0; 203])),
        _ => reply(200, "long ".repeat(400)),
    });
    let steps = [
        step("S01", "GET /many", "200. `*` is `1`."),
        step("S02", "GET /long", "200. The body is `short`."),
    ];
    let output = run(&project(ADMIN, &steps.concat()), &mock.url, &[]);
    Snapshot::default().output("runbook run", &output).assert("limits");
}

#[test]
fn read_backs_and_repeats() {
    let read_back = format!(
        "200. Read-back: `GET /order` as viewer returns 200 with{}",
        json_block(r#"{ "status": "paid" }"#)
    );
    let steps = [
        step("S01", "POST /order", &read_back),
        step("S02", "DELETE /order", "200. Read-back: `GET /order` returns 404."),
        step("S03", "GET /order", "200. `status` is `paid`. Repeat the request for up to 50 ms."),
        step(
            "S04",
            "POST /order",
            "200. Read-back: `GET /404` returns 200. Repeat the request for up to 50 ms.",
        ),
    ];
    all_formats(&project(ADMIN, &steps.concat()), &[]).assert("read_backs_and_repeats");
}
