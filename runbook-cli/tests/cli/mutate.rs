//! `runbook mutate`.

use runbook_tests::{Folder, Mock, Output, reply, step};

use crate::{block, runbook};

const ORDER: &str = r#"{"id":7,"at":"2026-01-01T00:00:00Z","total":1.5,"paid":true,"lines":[{"n":1},{"n":2}],"tags":[]}"#;

fn mutate(roles: &str, expected: &str, more: &[&str]) -> (Output, Vec<String>) {
    let mock = Mock::new(|seen| match seen.who() {
        "viewer" => reply(200, r#"{"id":7}"#),
        _ if seen.is_made_up() => reply(401, ""),
        _ => reply(200, ORDER),
    });
    let project = Folder::project();
    project.runbook("shop.flow", roles, &step("S01", "GET /order", expected));
    (runbook(&project, &[&["mutate", "--base-url", &mock.url], more].concat()), mock.lines())
}

/// Each as `path: change`.
fn survivors(expected: &str) -> Vec<String> {
    let (output, sent) = mutate("roles: [admin]", expected, &["--json"]);
    assert_eq!(sent.len(), 1 + expected.matches("Read-back").count(), "nothing is sent twice");
    let json = output.exited(0).json();
    let survivors = json["survivors"].as_array().unwrap().iter();
    survivors
        .map(|it| format!("{}: {}", it["path"].as_str().unwrap(), it["change"].as_str().unwrap()))
        .collect()
}

fn with(json: &str, phrases: &str) -> String {
    format!("200.\n\n{}{phrases}", block(json))
}

#[test]
fn it_names_what_is_not_checked_until_it_is() {
    let whole =
        ORDER.replace(":7", r#":"<integer>""#).replace("2026-01-01T00:00:00Z", "<ISO 8601>");
    assert_eq!(survivors(&with(&whole, "")), [""; 0]);
    assert_eq!(
        survivors(&with(&whole.replace("1.5", r#""<number>""#), "")),
        ["total: another value"]
    );
    let without_paid = whole.replace(r#""paid":true,"#, "");
    assert_eq!(survivors(&with(&without_paid, "")), ["paid: another value", "paid: a missing key"]);
    assert_eq!(survivors(&with(&without_paid, "`paid` is true.")), [""; 0]);

    let counted =
        with(&whole.replace(r#""lines":[{"n":1},{"n":2}],"#, ""), "`lines.*.n` is at most 2.");
    assert_eq!(
        survivors(&counted),
        [
            "lines: another order",
            "lines[0]: a lost item",
            "lines[0].n: another value",
            "lines[1]: a lost item"
        ]
    );
    assert_eq!(survivors(&with(&whole, "Read-back: `GET /order` returns 200.")), survivors("200."));
}

#[test]
fn what_a_runbook_leaves_open_on_purpose_is_no_gap() {
    let open =
        r#"{"id":7,"at":"<any>","total":"<any>","paid":"<any>","lines":[{"n":2}],"tags":[]}"#;
    assert_eq!(survivors(&with(open, "`lines` may hold other items.")), [""; 0]);
    assert_eq!(survivors(&with(ORDER, "The order does not matter.")), [""; 0]);
}

#[test]
fn a_partial_role_must_refuse_the_full_reply() {
    let run = |line: &str| {
        let expected = format!("200.\n\n- viewer: partial. {line}");
        mutate("roles: [admin, viewer]", &expected, &[]).0.exited(0).all()
    };
    let gap = "the response of an allowed role (as viewer)";
    assert!(run("`id` is 7.").contains(gap));
    assert!(!run("`total` does not exist.").contains(gap));
}

#[test]
fn the_score_can_fail_the_command() {
    let exits = |expected: &str, code| {
        mutate("roles: [admin]", expected, &["--fail-under", "50"]).0.exited(code).all()
    };
    let bare = exits("200.", 1);
    assert!(bare.contains("shop.flow S01 (docs/runbooks/shop/flow.md:16) would not notice:\n  a missing key (as admin): at, id, lines, paid, tags, total"), "{bare}");
    assert!(bare.contains("score: 0% (0 of 18 changes"), "{bare}");
    assert!(exits(&with(ORDER, ""), 0).contains("score: 100%"));
    assert!(exits("404.", 1).contains("no score"));
}
