//! JSONPath, XPath, cookies, links, and bodies that are no single JSON value.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use runbook_runner::check::{Meaning, Names, Reply, check};
use serde_json::json;

use crate::{assert_outcome, assert_rows, block, ok, read};

/// Each row is a sentence, one header of the reply, its body, and how the outcome starts.
#[track_caller]
fn assert_with_header(rows: &[(&str, &str, &str, &str)]) {
    let url = "http://shop.test/a/b".parse().unwrap();
    for (text, header, body, start) in rows {
        let headers = header
            .lines()
            .filter_map(|it| it.split_once(": "))
            .map(|(name, value)| (name, value.as_bytes()));
        let reply = Reply { headers: headers.collect(), url: Some(&url), ..ok(body) };
        assert_outcome(&format!("200.\n\n{text}"), &reply, start);
    }
}

#[test]
fn a_dotted_path_reaches_a_key_with_a_dot() {
    assert_rows(&[
        ("`a.b.c` is 1.", r#"{"a.b":{"c":1},"a":{"b":{}}}"#, "passed"),
        (
            "`a.b.c` is 1.",
            r#"{"a.b":{"c":1},"a":{"b.c":1}}"#,
            "failed: a.b: the response has this as one key",
        ),
        ("`id` is `<id>`. `by.<id>` is 1.", r#"{"id":"x.y","by":{"x.y":1}}"#, "passed"),
        ("`$ref` is 1.", r#"{"$ref":1}"#, "passed"),
    ]);
}

#[cfg(all(feature = "jsonpath", feature = "regex", feature = "xpath"))]
mod paths {
    use super::*;

    #[test]
    fn jsonpath() {
        let ids = r#"[{"id":9007199254740993},{"id":0.1},{"id":1e999}]"#;
        assert_rows(&[
            ("`$[0].id` is `9007199254740993`.", ids, "passed"),
            ("`$[?@.id == 9007199254740992]` does not exist.", ids, "passed"),
            ("`$[?@.id == 0.10000000000000000001]` exists.", ids, "failed: a filter cannot tell"),
            ("`$..nothing` exists.", ids, "failed: `$..nothing` selects nothing"),
            (
                "`$..a` does not exist.",
                r#"{"b":{"a":1},"b":{}}"#,
                "failed: b: the response has this key twice",
            ),
            ("`$.*` is at most 2.", r#"{"a":1,"b":3}"#, "failed: b: expected it to be at most"),
            ("`$[?@.n <9 && @.n >1].n` is 2.", r#"[{"n":2},{"n":9}]"#, "passed"),
            ("The list of `$[?@ > 1]` has 2 items.", "[1,2,3]", "passed"),
            ("The list of `$[?@ > 3]` is sorted.", "[1,2,3]", "failed"),
            ("`$.a.0` is 1.", "{}", "blocked: `$.a.0` is not a usable JSONPath"),
        ]);
    }

    #[test]
    fn xpath() {
        let (xml, html) = ("Content-Type: text/xml", "Content-Type: text/html");
        let soap = r#"<s:E xmlns:s="u:s" xmlns="u:d"><s:Fault n="2"> 5.0 </s:Fault><a>1</a><a>&#50;</a></s:E>"#;
        let wide = format!("<r>{}<b/></r>", "<a/>".repeat(5000));
        let (deep, bomb) = ("<div>".repeat(100_000), r#"<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>"#);
        assert_with_header(&[
            ("`/s:E/a[2]` is 2. `count(//a)` is 2. `//@n` is an integer.", xml, soap, "passed"),
            ("`//a` has 2 items. `//a` is sorted. Some item of `//a` is 1.", xml, soap, "passed"),
            ("`//s:Fault` is at least 5.", xml, soap, "passed"),
            ("`//s:Fault` is not 5.", xml, soap, "failed"),
            ("`//Fault` does not exist.", xml, soap, "failed"),
            ("`//soap:Fault` does not exist.", xml, soap, "failed: this XPath cannot be applied"),
            ("`//a` exists.", xml, bomb, "failed: an XPath needs XML or HTML"),
            ("`//a` does not exist.", xml, &deep, "failed: an XPath needs XML or HTML"),
            ("`//a` does not exist.", html, &deep, "failed: an XPath needs XML or HTML"),
            ("`/user/hash` does not exist.", html, r#"{"user":{"hash":"<"}}"#, "failed"),
            ("`//BUTTON` does not exist.", html, "<noscript><button>", "failed"),
            ("`//p` is `a & b`.", html, "<p>a &amp; <b>b", "passed"),
            ("`count(//b)` exists.", xml, soap, "blocked: an XPath function always gives"),
            ("`(//a)[2]` exists.", xml, soap, "passed"),
            (
                "`//a/following-sibling::b` does not exist.",
                xml,
                &wide,
                "failed: this XPath cannot be applied: it visits",
            ),
            ("`//a[1]/following-sibling::a` has 4999 items.", xml, &wide, "passed"),
            ("`//a[` exists.", xml, soap, "blocked: `//a[` is not a usable XPath"),
        ]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn the_value_of_a_name_stays_data(value in "[a'\"\\\\\\] .*)é]{1,5}") {
            let names = Names::from_iter([("it", Meaning::Value(value.as_str().into()))]);
            let as_json = json!([{ "k": value, "n": 1 }, { "k": "aaaaaa", "n": 2 }]).to_string();
            let as_xml = format!("<r><i n='1'>{value}</i><i n='2'>aaaaaa</i></r>");
            for (text, body) in [
                ("`$[?@.k == <it>].n` is 1. `$[?@.k == '<it>'].n` is 1.", &as_json),
                ("`0.k` matches `^<it>$`. `1.k` does not match `^<it>$`.", &as_json),
                ("`//i[. = <it>]/@n` is 1. `//i[. = \"<it>\"]/@n` is 1.", &as_xml),
            ] {
                let verdict = check(&read(&format!("200. {text}")).unwrap(), &ok(body), &names);
                prop_assert!(verdict.passed(), "{text}: {verdict:?}");
            }
        }

        #[test]
        fn no_path_or_markup_makes_it_panic(path in "[a/@\\[\\]()'=<>*.:$?1 -]{0,12}", body in "[a<>/&;=\"' !\\[?-]{0,24}") {
            for subject in [format!("/{path}"), format!("$.{path}")] {
                for content_type in ["text/xml", "text/html"] {
                    let reply = Reply { headers: vec![("content-type", content_type.as_bytes())], ..ok(&body) };
                    let holds = |words: &str| crate::outcome(&format!("200. `{subject}` {words}."), &reply) == "passed";
                    prop_assert!(!(holds("exists") && holds("does not exist")));
                }
            }
        }
    }
}

#[test]
fn cookies_and_links() {
    let twice =
        "Set-Cookie: a=; Max-Age=0\nSet-Cookie: a=\"x%20y\"; domain=.Shop.test\nSet-Cookie: a=z";
    assert_with_header(&[
        ("The `a` cookie is one of `x y` or `z`.", twice, "", "passed"),
        ("The `a` cookie is `x%20y`.", "Set-Cookie: a=x%20y", "", "passed"),
        (
            "The `a` cookie has `Domain=shop.test`.",
            twice,
            "",
            "failed: the `a` cookie: expected it to have",
        ),
        (
            "The `a` cookie exists.",
            "Set-Cookie: a=; Max-Age=-1",
            "",
            "failed: this response sets no `a` cookie",
        ),
        ("The `a` cookie does not have `Secure`.", "", "", "failed: this response sets no"),
        ("The `a` cookie does not have `Secur`.", "", "", "blocked"),
        ("The `a` cookie has 1 character.", "Set-Cookie: a=z", "", "passed"),
        ("There is no `a=z` cookie.", "Set-Cookie: a=z", "", "blocked"),
        (
            "The `next` link is `http://shop.test/a/c;1`.",
            r#"Link: <x>; title="a\", <y>; rel=next", <c;1>; REL="Next""#,
            "",
            "passed",
        ),
        (
            "The `next` link is `http://shop.test/a/b?page=<page>`. `n` is `<page>`.",
            "Link: <?page=2>; rel=next",
            r#"{"n":2}"#,
            "passed",
        ),
        ("The `next` link is `/a/c?p=2`.", "Link: <c?p=2>; rel=next", "", "passed"),
        (
            "The `next` link is `/a/<n>`. `n` is `<n>`.",
            "Link: <2>; rel=next",
            r#"{"n":2}"#,
            "passed",
        ),
        ("The `next` link starts with `/a/`.", "Link: <c>; rel=next", "", "passed"),
        ("The `next` link is not `/c`.", "Link: </c>; rel=next", "", "failed"),
        ("The `next` link is not one of `/b` or `/c`.", "Link: </c>; rel=next", "", "failed"),
        ("The `next` link is `/c`.", "Link: <http://other.test/c>; rel=next", "", "failed"),
        ("The `next` link is not `?page=2`.", "Link: <?page=2>; rel=next", "", "blocked"),
        ("There is no `next` link.", "Link: /b; rel=next", "", "failed: the `link` header is not"),
        ("The `Vary` header has 2 items.", "Vary: a, b", "", "blocked: this check is for an array"),
    ]);
}

#[test]
fn text_has_no_type_and_is_unescaped() {
    let html = "Content-Type: text/html";
    assert_with_header(&[
        ("The `N` header is 5. The `N` header is a number.", "N: 5.0", "", "passed"),
        ("The `N` header is `5`.", "N: 5.0", "", "failed"),
        (
            "The `N` header is `<n>`. `a` is `[\"<n>\", \"<n>\"]`.",
            "N: 41",
            r#"{"a":[41,"41"]}"#,
            "passed",
        ),
        ("The text between `[` and `]` is `a&b?c&copy=1`.", html, "[a&amp;b?c&copy=1]", "passed"),
        ("The text between `[` and `]` is `&lt;b&gt;`.", html, "[&lt;b&gt;]", "passed"),
        ("The text between `[` and `]` is `&lt;b&gt;`.", html, "[<b>]", "failed"),
    ]);
}

#[test]
fn bytes_lines_and_events() {
    let png = Reply { status: 200, body: b"\x89PNG\r\n\xff", ..Reply::default() };
    assert_outcome(
        "200. The body starts with `\\x89PNG`. The body has at most 7 bytes. The body is not empty.",
        &png,
        "passed",
    );
    assert_outcome(
        "200. The body ends with `PNG`.",
        &png,
        r#"failed: the body: expected it to end with `PNG`, got "7 bytes"#,
    );
    assert_outcome("200. The body does not match `GIF`.", &png, "failed: the body is not UTF-8");

    let (lines, stream) = ("Content-Type: application/jsonl", "Content-Type: text/event-stream");
    let first =
        format!("The first event is:\n\n{}", block(r#"[{ "id": "4", "data": { "n": 1 } }]"#));
    assert_with_header(&[
        ("The list is sorted.", lines, "1\r\n\r\n2\r\n", "passed"),
        ("The list is sorted.", lines, "1\n2,3", "failed: line 2 of the body is not JSON"),
        (&first, stream, "id: 4\rdata: {\"n\":1}\r\rdata: 2\r\r", "passed"),
        (&first, stream, "id: 4\ndata: {\"n\":1}\n", "failed: the body: expected 1 item, got 0"),
        (
            &first,
            "",
            r#"[{"id":"4","data":{"n":1}}]"#,
            "failed: expected the content type `text/event-stream`, but there is none",
        ),
    ]);
}
