//! Typed fields of a document, and the list of their problems.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use runbook_core::diagnostic::{Diagnostic, Source};
use runbook_core::document::{Dialect, Document, Field, Problems};

runbook_core::keywords! { Mode { Live = "live", Mocked = "mocked", } }

/// Reads a file of sample settings. The JSON parser builds the tree for both dialects.
fn problems(text: &str, dialect: Dialect) -> Vec<Diagnostic> {
    let source = Source::new("app.json", text);
    let document = Document { dialect, ..Document::json(&source).unwrap() };
    let problems = Problems::default();
    let app = Field::top(&document, &problems).require("app").only(&["name", "tags", "mode"]);
    app.require("name").text();
    app.get("tags").strings();
    app.get("mode").keyword::<Mode>();
    problems.into_sorted()
}

fn messages(text: &str, dialect: Dialect) -> String {
    let messages: Vec<_> = problems(text, dialect).into_iter().map(|found| found.message).collect();
    messages.join("; ")
}

#[test]
fn each_slip_is_one_problem_in_the_words_of_its_dialect() {
    for (app, json, yaml) in [
        (r#"{"name": "a", "tags": null, "mode": "LIVE"}"#, "", ""),
        ("null", "the file needs the key `app`", "`app` is empty"),
        ("[]", "app must be an object", "`app` must be a mapping of `key: value` lines"),
        ("{}", "app needs the key `name`", "`app.name` is missing"),
        (r#"{"Name": "a"}"#, "app.Name must be spelled `name`", ""),
        (r#"{"name": "a", "name": "b"}"#, "app.name appears twice", "`app` has `name` twice"),
        (r#"{"name": "a", "tag": []}"#, "app.tag is not a setting", "`app` has no key `tag`"),
        (r#"{"name": "a", "tags": "x"}"#, "app.tags must be a list", ""),
        (r#"{"name": "a", "tags": [null]}"#, "app.tags must be a string", "`app.tags` is empty"),
    ] {
        let text = format!(r#"{{"app": {app}}}"#);
        assert_eq!(messages(&text, Dialect::Json), json, "{app}");
        assert_eq!(messages(&text, Dialect::Yaml), yaml, "{app}");
    }
}

#[test]
fn problems_come_in_file_order_with_their_span_and_a_suggestion() {
    let text = "\u{feff}{\"app\": {\"mode\": \"mokced\",\r\n \"name\": \"é\", \"tag\": 1}}";
    let found = problems(text, Dialect::Json);
    let found: Vec<_> = found
        .iter()
        .map(|problem| (&text[problem.span.range()], problem.help.as_deref()))
        .collect();
    assert_eq!(
        found,
        [
            ("\"mode\": \"mokced\"", Some("did you mean `mocked`?")),
            ("\"tag\": 1", Some("did you mean `tags`?"))
        ]
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 32, ..Default::default() })]

    #[test]
    fn each_wrong_item_is_reported_up_to_the_cap(wrong in prop::collection::vec(any::<bool>(), 0..600)) {
        let items: Vec<_> = wrong.iter().map(|&is_wrong| if is_wrong { "7" } else { "\"a\"" }).collect();
        let text = format!(r#"{{"app": {{"name": "a", "tags": [{}]}}}}"#, items.join(","));
        let found = problems(&text, Dialect::Json);
        prop_assert_eq!(found.len(), text.matches('7').count().min(Problems::MAX_KEPT));
        prop_assert!(found.iter().all(|problem| &text[problem.span.range()] == "7"));
    }
}
