//! A verdict is data: where each mismatch is in the runbook and in the reply, and what was captured.

use runbook_core::json::{Child, Json, Location};
use runbook_runner::check::{
    MAX_MISMATCHES, Meaning, MismatchKind, Names, Reply, ReplyPart, check,
};

use crate::{ask, block, ok, read, source};

fn json(text: &str) -> Json {
    Json::parse(text).unwrap()
}

#[test]
fn a_mismatch_has_all_that_is_needed_to_rewrite_the_runbook() {
    let expected = format!("200.\n\n{}", block(r#"{ "lines": [{ "item": "tea" }] }"#));
    let reply = ok(r#"{"lines":[{"item":"cake"}]}"#);
    let [mismatch] = &ask(&read(&expected).unwrap(), &reply).mismatches[..] else { panic!() };
    let location = [Child::Key("lines".into()), Child::Item(0), Child::Key("item".into())];
    assert_eq!(mismatch.path.part, ReplyPart::Body);
    assert_eq!(mismatch.path.location, Location(location.into()));
    assert_eq!(mismatch.kind, MismatchKind::WrongValue);
    assert_eq!(mismatch.expected.as_deref(), Some(r#""tea""#));

    let mut text = source(&expected);
    text.replace_range(mismatch.span.range(), mismatch.actual.as_ref().unwrap().node().raw());
    assert_eq!(text, source(&expected.replace("tea", "cake")));
}

#[test]
fn each_kind_of_difference_has_its_own_kind() {
    use MismatchKind::*;
    let loose = |json| block(json) + "The list may hold other items.";
    let rows = [
        (block("[1]"), "[1, 2]", WrongLength),
        (block(r#"{"a": 1}"#), r#"{"b":1}"#, MissingKey),
        (block(r#"{"a": 1}"#) + "The body has no other keys.", r#"{"a":1,"b":1}"#, ExtraKey),
        ("The body has no `b` key.".into(), r#"{"b":1}"#, UnwantedKey),
        ("There is no body.".into(), "x", Unwanted),
        (loose("[3]"), "[1, 2]", NoItemFits),
        (loose("[2, 1]"), "[1, 2]", NoItemFitsInOrder),
        (block("[1, 1]") + "The order does not matter.", "[1, 2]", NoFurtherItemFits),
        ("`*` is `1`.".into(), "[]", NoItems),
        ("The text between `a` and `b` is `c`.".into(), "xyz", NoStretch),
        ("The body starts with `a`.".into(), "b", Predicate { relation: "to start with" }),
        (
            loose(r#"["<id>"]"#) + " The order does not matter.",
            "[1, 2]",
            AmbiguousCapture { name: "id".into(), items: 2 },
        ),
    ];
    for (text, body, kind) in rows {
        let verdict = ask(&read(&format!("200.\n\n{text}")).unwrap(), &ok(body));
        let kinds: Vec<_> = verdict.mismatches.into_iter().map(|mismatch| mismatch.kind).collect();
        assert_eq!(kinds, [kind], "{text}");
    }
}

#[test]
fn a_name_means_what_the_caller_says() {
    let checks = read(&format!("200.\n\n{}", block(r#"{"a": "<x>", "b": "to <x>"}"#))).unwrap();
    let with = |meaning, body| check(&checks, &ok(body), &Names::from_iter([("x", meaning)]));

    let captured = with(Meaning::Capture, r#"{"a":7,"b":"to 7"}"#);
    assert!(captured.passed());
    assert_eq!(captured.captures, [("x".to_owned(), json("7"))]);
    assert!(!with(Meaning::Capture, r#"{"a":7,"b":"to 8"}"#).passed());

    let bound = with(Meaning::Value(json("8")), r#"{"a":7,"b":"to 8"}"#);
    assert_eq!((bound.mismatch_count, bound.captures.len()), (1, 0));
    assert_eq!(bound.names_read, ["x"]);

    let missing = with(Meaning::Missing, r#"{"a":"<x>","b":"to <x>"}"#);
    assert!(!missing.passed());
    assert_eq!(missing.unbound.unwrap().value, "x");
}

#[test]
fn a_replaced_block_passes_over_null() {
    let common = block(r#"[{"id": "<id>", "owner": "<owner>"}]"#);
    let mut checks = read(&format!("200.\n\n{common}The list may hold other items.")).unwrap();
    checks.replaced_body = checks.body.take();
    let names = Names::from_iter([("id", Meaning::Capture), ("owner", Meaning::Capture)]);
    let verdict = check(&checks, &ok(r#"[{"id":7,"owner":null}]"#), &names);
    assert!(verdict.passed());
    assert_eq!(verdict.captures, [("id".to_owned(), json("7"))]);
}

#[test]
fn a_projects_own_type_is_asked_about_the_value() {
    let checks = read("200. `*` is `<short>`.").unwrap();
    let is_short = Meaning::Type(|text, _| text.is_some_and(|text| text.len() < 3));
    let verdict =
        check(&checks, &ok(r#"["ab", "abc", 1]"#), &Names::from_iter([("short", is_short)]));
    let paths: Vec<_> = verdict.mismatches.iter().map(|one| one.path.to_string()).collect();
    assert_eq!(paths, ["[1]", "[2]"]);
}

#[test]
fn the_verdict_says_whether_the_reply_is_about_something_else() {
    let checks = read(&format!("201.\n\n{}", block(r#"{"id": "<id>"}"#))).unwrap();
    let verdict = ask(&checks, &Reply { status: 500, ..ok("<html>") });
    assert!(!verdict.status_holds);
    let parts: Vec<_> = verdict.mismatches.into_iter().map(|one| one.path.part).collect();
    assert_eq!(parts, [ReplyPart::Status]);
}

#[test]
fn mismatches_past_the_limit_are_counted() {
    let body = format!("{:?}", vec![0; MAX_MISMATCHES + 5]);
    let verdict = ask(&read("200. `*` is `1`.").unwrap(), &ok(&body));
    assert_eq!(
        (verdict.mismatches.len(), verdict.mismatch_count),
        (MAX_MISMATCHES, MAX_MISMATCHES + 5)
    );
}
