//! Captures, typos and filling in.

use runbook_tests::{Folder, Mock, reply, step};
use serde_json::json;

use crate::{assert_cells, assert_rows, block, run, run_in, setup_bullet};

#[test]
fn a_name_is_never_a_wildcard() {
    assert_rows(&[
        (block(r#""<id>""#), "1", "blocked: `<id>` has no value, and nothing reads it again"),
        (block(r#""<seen once>""#) + "Note: `<seen once>` is fine.", "1", "blocked"),
        (
            block(r#"["<UUID>", "<UUID>"]"#),
            "[1,1]",
            "blocked: `<UUID>` looks like a misspelled type, so it is not captured; did you mean `<uuid>`?",
        ),
        (block(r#"["<intger>", "<intger>"]"#), "[1,1]", "blocked"),
        (block(r#"{"url": "/a/<key>", "key": "<key>"}"#), r#"{"url":"/a/7","key":7}"#, "passed"),
        (
            block(r#"{"url": "/a/<n>", "key": "<n>"}"#),
            r#"{"url":"/a/8","key":7}"#,
            "failed: url: expected \"/a/7\"",
        ),
        (block(r#"{"url": "/a/<m>", "key": "<m>"}"#), r#"{"url":"/a/<m>"}"#, "failed"),
        (
            block(r#"["<key>", "<key>"]"#),
            "[1,1]",
            "blocked: `<key>` is captured by S04, which is not a parent of this step",
        ),
        (
            block(r#"["<role>", "<case>"]"#),
            r#"["admin",1]"#,
            "blocked: `<case>` has no value: the runbook has no cases",
        ),
        (
            block(r#"["\u003cb>", "<b>x</b>", "<a@b.test>"]"#),
            r#"["<b>","<b>x</b>","<a@b.test>"]"#,
            "passed",
        ),
    ]);
}

fn with_value(value: serde_json::Value, request: &str) -> (Vec<String>, Vec<runbook_tests::Seen>) {
    let mock = Mock::new(|_| reply(200, ""));
    let folder = Folder::project();
    folder.configure(json!({ "values": { "v": value } })).runbook(
        "shop.flow",
        "roles: [admin]",
        &step("S01", request, "200."),
    );
    (crate::cells(&run_in(&folder, &mock, &["--json"])), mock.seen())
}

#[test]
fn a_value_is_escaped_for_its_place() {
    let sent = |request: &str| with_value(json!("a/b &\"<é"), request).1.remove(0);
    assert_eq!(
        sent("GET /<v>?q=<v>").line,
        "GET /a%2Fb%20%26%22%3C%C3%A9?q=a%2Fb%20%26%22%3C%C3%A9"
    );
    assert_eq!(sent("GET /\nX-V: (<v>)").header("x-v"), Some("(a/b &\"<é)"));
    for (kind, written, filled) in [
        (
            "application/json",
            r#"{"<v>": ["<v>", "x<v>", <v>]}"#,
            r#"{"a/b &\"<é": ["a/b &\"<é", "xa/b &\"<é", "a/b &\"<é"]}"#,
        ),
        ("application/x-www-form-urlencoded", "a=<v>&b=1+2", "a=a%2Fb%20%26%22%3C%C3%A9&b=1+2"),
        ("text/xml", "<a><v></a>", "<a>a/b &amp;&quot;&lt;é</a>"),
        ("text/plain", "<p> <v>", "<p> a/b &\"<é"),
    ] {
        assert_eq!(sent(&format!("POST /\nContent-Type: {kind}\n\n{written}")).text(), filled);
    }
}

#[test]
fn a_value_never_changes_where_a_request_goes() {
    for (value, request) in [
        (json!(""), "DELETE /orders/<v>"),
        (json!(".."), "DELETE /orders/<v>"),
        (json!("."), "DELETE /orders/.<v>"),
        (json!(null), "GET /orders/<v>"),
        (json!([1]), "GET /orders?id=<v>"),
        (json!("a\r\nX-Admin: 1"), "GET /\nX-V: <v>"),
        (json!("//127.0.0.1:1/x"), "GET <v>"),
        (json!("http://127.0.0.1:1/x"), "GET <v>"),
        (json!("/a/%2e%2E/b"), "GET <v>"),
        (json!(1), "GET /a/../b"),
        (json!(1), "GET /a#b"),
        (json!(1), "POST /\nContent-Type: application/x-www-form-urlencoded\n\na=<unset>&b=1"),
        (json!(1), "GET /a\\b"),
    ] {
        let (cells, seen) = with_value(value, request);
        assert!(!cells[0].starts_with("passed") && seen.is_empty(), "{request}: {cells:?}");
    }
}

#[test]
fn cleanup_gets_what_a_failed_step_made_but_not_what_a_refusal_names() {
    let body =
        step("S01", "POST /a", &format!("201.\n\n{}", block(r#"{"id": "<order>", "total": 1}"#)))
            + "## Cleanup\n\n"
            + &setup_bullet("Remove:", "DELETE /a/<order>", "");
    for (status, sent) in [(201, &["POST /a", "DELETE /a/7"][..]), (409, &["POST /a"])] {
        let mock = Mock::new(move |_| reply(status, r#"{"id":7,"total":2}"#));
        run(&body, &mock).exited(1);
        assert_eq!(mock.lines(), sent);
    }
}

#[test]
fn a_mistyped_name_in_cleanup_is_not_skipped_in_silence() {
    let mock = Mock::new(|_| reply(200, r#"{"id":7}"#));
    let body = |name: &str| {
        let (before, after) = (
            setup_bullet("Make:", "POST /a", r#"{"id": "<order id>"}"#),
            setup_bullet("Remove:", &format!("DELETE /a/<{name}>"), ""),
        );
        format!(
            "## Preconditions\n\n{before}## Steps\n\n{}## Cleanup\n\n{after}",
            step("S01", "GET /", "200.")
        )
    };
    run(&body("ordr id"), &mock).exited(1).shows("did you mean `<order id>`?");
    run(&body("id of the order"), &mock).shows("nothing gives `<id of the order>` a value");
}

#[test]
fn values_come_from_the_dotenv_file_the_config_and_the_command_line() {
    let (folder, mock) = (Folder::project(), Mock::new(|_| reply(200, "")));
    let values = json!({ "b": 2, "c": "config", "key": { "env": "ADMIN_TOKEN" } });
    let request = "POST /\n\n[\"<A>\", \"<b>\", \"<c>\", \"<d>\", \"<key>\"]";
    folder
        .write(".env.local", "\u{feff}A='one two'\r\nc=file\r\n")
        .configure(json!({ "values": values }));
    folder.runbook("shop.flow", "roles: [admin]", &step("S01", request, "200."));
    run_in(&folder, &mock, &["--var", "c=a=b", "--var", "d:=[true]"]).succeeded();
    assert_eq!(mock.seen()[0].text(), r#"["one two", 2, "a=b", [true], "admin-k3y-9f2c"]"#);
    for (line, value) in [
        ("A=pa$sword it's", "pa$sword it's"),
        ("# a\rexport A = \"x\\\"#y\" # z", "x\"#y"),
        ("B='1\n2'\nA=C:\\new # z", "C:\\new"),
    ] {
        run_in(folder.write(".env.local", line), &mock, &["--var", "d=1", "--var", "unused=1"])
            .succeeded()
            .shows("no runbook uses `<unused>`");
        assert_eq!(
            serde_json::from_slice::<serde_json::Value>(&mock.seen().pop().unwrap().body).unwrap()
                [0],
            value
        );
    }
    folder.write(".env.local", "B=1\nA='hunter two\n");
    run_in(&folder, &mock, &["--var", "d=1"]).exited(1).shows(".env.local:2").hides("hunter");
}

#[test]
fn a_case_has_blocks_of_its_own_also_in_cleanup() {
    let nested = |text: &str, request| {
        format!("  {}", setup_bullet(text, request, "").replace('\n', "\n  ").trim_end()) + "\n\n"
    };
    let before = format!(
        "- Cases:\n{}  - foreign: Note: the seed has it.\n\n",
        nested("own: As admin, make it:", "POST /<case>")
    );
    let after = format!("- Cases:\n{}", nested("foreign: reset it:", "DELETE /<case>"));
    let body = format!(
        "## Preconditions\n\n{before}## Steps\n\n{}## Cleanup\n\n{after}",
        step("S01 Cases: own, foreign", "GET /", "200.")
    );
    let (folder, mock) = (Folder::project(), Mock::new(|_| reply(200, "")));
    assert_cells(
        &run_in(
            folder.runbook("shop.flow", "feature: owned\nroles: [viewer]", &body),
            &mock,
            &["--json", "-j1"],
        ),
        &["passed", "passed"],
    );
    let sent: Vec<_> =
        mock.seen().iter().map(|seen| format!("{} {}", seen.who(), seen.line)).collect();
    assert_eq!(sent, ["admin POST /own", "viewer GET /", "viewer GET /", "viewer DELETE /foreign"]);
}

#[test]
fn isolated_steps_share_no_names() {
    let (folder, mock) = (Folder::project(), Mock::new(|_| reply(200, "[1,1]")));
    let steps = step("S01", "GET /", &format!("200.\n\n{}", block(r#"["<n>", "<n>"]"#)))
        + &step("S02 Parents: S01", "GET /<n>", "200.");
    folder.configure(json!({ "runbooks": { "shop.flow": { "isolated": true } } })).runbook(
        "shop.flow",
        "roles: [admin]",
        &steps,
    );
    assert_cells(&run_in(&folder, &mock, &["--json"]), &["passed", "blocked: `<n>` has no value"]);
}

#[test]
fn a_capture_that_could_take_either_of_two_records_takes_none() {
    let mock = Mock::new(|_| {
        reply(200, r#"[{"id":1,"name":"tea"},{"id":2,"name":"cake"},{"id":3,"name":"tea"}]"#)
    });
    let flow = |name: &str| {
        let block = format!(
            "200.\n\n```json\n[{{ \"id\": \"<id>\", \"name\": \"{name}\" }}]\n```\n\nThe order does not matter. The list may hold other items."
        );
        step("S01", "GET /items", &block)
            + "## Cleanup\n\n- Remove it:\n\n  ```http\n  DELETE /items/<id>\n  ```\n"
    };
    run(&flow("tea"), &mock).exited(1).shows("2 items fit, with different values for `<id>`");
    run(&flow("cake"), &mock).succeeded();
    assert_eq!(mock.lines(), ["GET /items", "GET /items", "DELETE /items/2"]);
}

#[test]
fn a_name_is_captured_from_xml_and_a_tag_can_be_written_as_text() {
    let mock = Mock::new(|_| reply(200, "<response><href>/a/7/</href><n>1</n><n>2</n></response>"));
    let capture = r"200. The text between `<href>/a/` and `/</href>` is `<id>`. The body contains `\u003cresponse>`.";
    run(
        &(step("S01", "GET /", capture)
            + &step("S02 Parents: S01", "COPY /<id>\nDestination: <base url>/b", "200.")),
        &mock,
    )
    .succeeded();
    let copy = &mock.seen()[1];
    assert_eq!(
        (copy.line.as_str(), copy.header("destination")),
        ("COPY /7", Some(&*format!("{}/b", mock.url)))
    );
    for (claim, why) in [
        ("The text between `<n>` and `</n>` is `1`.", r#"expected \"1\", got \"2\""#),
        ("The text between `<m>` and `</m>` is `1`.", "not found in the body"),
        ("The body does not contain `/a/7`.", "expected it not to contain"),
        ("The body does not contain `/a/<typo>`.", "`<typo>` has no value"),
        ("`n` has 1 item.", "not JSON"),
        ("The body starts with `href`.", "expected it to start with"),
    ] {
        run(&step("S01", "GET /", &format!("200. {claim}")), &mock).exited(1).shows(why);
    }
}

#[test]
fn a_step_that_uses_a_name_without_its_parent_is_named() {
    let mock = Mock::new(|_| reply(200, r#"{"id":1}"#));
    let steps = step("S01", "POST /orders", "200. `id` is `<order>`.")
        + &step("S02", "GET /orders/<order>", "200.");
    run(&steps, &mock).exited(1).shows("write `Parents: S01` under the heading of S02");
}
