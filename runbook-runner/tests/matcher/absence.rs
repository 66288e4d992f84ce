//! An absence check searches what a person would.

use runbook_runner::check::Reply;

use crate::{assert_outcome, assert_rows, ok};

fn lacks(part: &str) -> String {
    format!("The body does not contain `{part}`.")
}

#[test]
fn escapes_hide_nothing() {
    assert_rows(&[
        (lacks("O'Brien & Sons"), "O&#39;Brien &amp; Sons", "failed"),
        (lacks("José Ann"), "Jos&eacute;&nbsp;Ann", "failed"),
        (lacks("ann@shop.test"), r#"{"next":"\/?to=ann%2540shop.test"}"#, "failed"),
        (lacks("José Lee"), "?q=Jos%E9+Lee", "failed"),
        (lacks(r"C:\temp"), r#"{"path":"C:\\temp"}"#, "failed"),
        (lacks("Ann <ann@shop.test>"), "Ann &lt;ann@shop.test&gt;", "failed"),
        (lacks("a&b"), "100% &c. %zz &#xZ; a &amp; b", "passed"),
        (lacks("&amp;amp;"), "a &amp; b", "passed"),
    ]);
}

#[test]
fn an_escaped_tag_is_no_tag() {
    let tag = lacks(r"\u003cb>O'Hara");
    assert_rows(&[
        (&tag, "&lt;b&gt;O'Hara %3Cb%3EO'Hara", "passed"),
        (&tag, "<b>O&#39;Hara", "failed"),
        (&tag, r#""\u003cb\u003eO\u0027Hara""#, "failed"),
    ]);
}

#[test]
fn a_list_is_searched_inside_its_items() {
    let body = r#"{"ids":[17],"notes":["to ann@shop.test"],"users":[{"id":2,"team":{"role":"admin","n":1}}]}"#;
    assert_rows(&[
        ("`notes` does not contain `ann@shop.test`.", body, "failed"),
        ("`ids` does not contain `7`.", body, "passed"),
        ("`ids` does not contain `17`.", body, "failed"),
        (r#"`users` does not contain `{ "id": 2.0 }`."#, body, "failed"),
        (r#"`users` does not contain `{"role": "admin"}`."#, body, "failed"),
        (r#"`users` does not contain `{"id": "<integer>"}`."#, body, "failed"),
        (r#"`users` does not contain `{"id": "<string>"}`."#, body, "passed"),
        (r#"`users` does not contain `{"id": "<nobody>"}`."#, body, "blocked"),
        (r#"`users` does not contain `{"id": 2, "role": "admin"}`."#, body, "passed"),
        (r#"`ids.0` is `<n>`. `users` does not contain `{"id": "<n>"}`."#, body, "passed"),
        (r#"`users.0.id` is `<n>`. `users` does not contain `{"id": "<n>"}`."#, body, "failed"),
        (r#"`users.0.id` is `<n>`. `users` does not contain `{"id": <n>}`."#, body, "failed"),
        (r#"The body does not contain `{"n": 1}`."#, body, "failed"),
        ("The body does not contain `{}`.", body, "passed"),
    ]);
}

#[test]
fn only_the_body_has_no_key_at_every_depth() {
    let body = r#"{"kind":"salt","user":{"keys":[{"hash":1}]},"event":"{\"pin\":1}"}"#;
    assert_rows(&[
        (
            "The body has no `hash` key.",
            body,
            "failed: user.keys[0]: expected no `hash` key, got 1",
        ),
        ("The body has no `keys.hash` key.", body, "failed"),
        ("The body has no `$.hash` key.", body, "passed"),
        ("The body has no `pin` key.", body, "failed: event"),
        ("The body has no `salt` key.", body, "passed"),
        ("The body has no `hash` key.", r#"[{"hash":null}]"#, "failed: [0]"),
        ("The body has no `hash` key.", r#"[{"id":1}]"#, "passed"),
        ("The body has no `hash` key.", "7", "failed: the body: expected an object or an array"),
        ("`hash` is `<absent>`.", body, "passed"),
        ("`user` has no `hash` key.", body, "passed"),
    ]);
}

#[test]
fn what_is_not_text_shows_no_absence() {
    let rows: [(&[u8], &str); 4] = [
        (b"h\0a\0s\0h\0", "failed: the body looks like UTF-16"),
        (b"PK\x03\x04\0\0", "failed: the body is not text"),
        (b"Jos\xe9", "failed: the body is not UTF-8"),
        (b"\x1b[1mlog\r\n\t", "passed"),
    ];
    for (body, start) in rows {
        assert_outcome(&format!("200. {}", lacks("hash")), &Reply { body, ..ok("") }, start);
    }
}

#[test]
fn the_spelling_of_json_hides_nothing() {
    let body = r#"{"new":"ab","text":"7","m":"access denied","items":[{"id":"ab"},{"id":7,"role":"admin"}]}"#;
    assert_rows(&[
        (r#"`new` is `<id>`. `items` does not contain `{"id": <id>}`."#, body, "failed"),
        (r#"`text` is `<id>`. `items` does not contain `{"id": "<id>"}`."#, body, "failed"),
        (r#"`m` is `<id>`. `items` does not contain `{"id": <id>}`."#, body, "passed"),
        (r#"`new` is `<id>`. The body does not contain `"id": <id>`."#, body, "failed"),
        (r#"The body does not contain `"role": "admin"`."#, body, "failed"),
        (r#"The body does not contain `"role": "adm`."#, body, "failed"),
        (r#"The body does not contain `"role":"admin"`."#, "{\n \"role\" : \"admin\"\n}", "failed"),
        (r#"The body does not contain `"id": 7`."#, r#"{"id":77}"#, "passed"),
        (r#"`m` does not contain `"denied"`."#, body, "failed"),
        (r#"The body does not contain `"denied"`."#, body, "passed"),
        ("`token` differs from `old`.", r#"{"token":null}"#, "failed: token: expected a value"),
    ]);
}
