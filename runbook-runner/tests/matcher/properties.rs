//! What holds of the matcher for any value.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use runbook_core::json::Json;
use runbook_runner::check::{Reply, Verdict};
use serde_json::{Value, json};

use crate::{ask, block, ok, read};

fn values() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        (-3..3_i64).prop_map(Value::from),
        "[ab1é\"\\\\ ]{0,3}".prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 20, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::btree_map("[a-d]", inner, 1..4).prop_map(|members| json!(members)),
        ]
    })
}

/// `pattern` as a `json` block with `phrases` after it, against `body`.
fn verdict(pattern: &Value, phrases: &str, body: &Value) -> Verdict {
    let checks = read(&format!("200.\n\n{}{phrases}", block(&pattern.to_string()))).unwrap();
    ask(&checks, &ok(&body.to_string()))
}

/// The JSON Pointer of each value that holds no other.
fn leaves(value: &Value, pointer: String) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Array(items) => {
            items.iter().enumerate().map(|(n, item)| (n.to_string(), item)).collect()
        }
        Value::Object(members) => members.iter().map(|(key, value)| (key.clone(), value)).collect(),
        _ => Vec::new(),
    };
    if children.is_empty() {
        return vec![pointer];
    }
    children
        .into_iter()
        .flat_map(|(key, child)| leaves(child, format!("{pointer}/{key}")))
        .collect()
}

/// Whether each pattern can have an item of its own, found by trying every way. `*` is any letter.
fn can_be_paired(patterns: &[&str], items: &[&str]) -> bool {
    let [pattern, rest @ ..] = patterns else { return true };
    (0..items.len()).any(|at| {
        let others = [&items[..at], &items[at + 1..]].concat();
        let mut letters = pattern.chars().zip(items[at].chars());
        (*pattern == "<string>" || letters.all(|(wanted, is)| wanted == '*' || wanted == is))
            && can_be_paired(rest, &others)
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn an_exact_block_passes_only_for_an_equal_value(pattern in values(), other in values(), same: bool) {
        let body = if same { pattern.clone() } else { other };
        let verdict = verdict(&json!({ "v": pattern }), "The body has no other keys.", &json!({ "v": body }));
        prop_assert_eq!(verdict.passed(), pattern == body);
    }

    #[test]
    fn one_changed_value_is_one_mismatch_at_its_place(pattern in values(), which: prop::sample::Index) {
        let pointer = which.get(&leaves(&pattern, String::new())).clone();
        let mut body = pattern.clone();
        *body.pointer_mut(&pointer).unwrap() = json!("changed");
        let mismatches = verdict(&pattern, "", &body).mismatches;
        prop_assert_eq!(mismatches.len(), 1);
        let shown = mismatches[0].path.location.to_string().replace(']', "").replace(['.', '['], "/");
        prop_assert_eq!(shown.trim_start_matches('/'), pointer.trim_start_matches('/'));
        prop_assert_eq!(&mismatches[0].actual, &Some(Json::from("changed")));
    }

    #[test]
    fn a_name_captures_the_value_at_its_place(body in values(), which: prop::sample::Index) {
        let pointer = which.get(&leaves(&body, String::new())).clone();
        let mut pattern = body.clone();
        let value = std::mem::replace(pattern.pointer_mut(&pointer).unwrap(), json!("<it>"));
        prop_assume!(!value.is_null());
        let verdict = verdict(&pattern, "", &body);
        prop_assert!(verdict.passed());
        prop_assert_eq!(verdict.captures, [("it".to_owned(), Json::of(value).unwrap())]);
    }

    #[test]
    fn any_order_passes_for_each_shuffle((items, shuffled) in prop::collection::vec(values(), 0..6)
        .prop_flat_map(|items| (Just(items.clone()), Just(items).prop_shuffle())))
    {
        prop_assert!(verdict(&json!(items), "The order does not matter.", &json!(shuffled)).passed());
    }

    #[test]
    fn a_loose_array_passes_exactly_when_its_items_can_be_paired(
        patterns in prop::collection::vec(prop::sample::select(&["a", "b", "<string>"][..]), 1..5),
        items in prop::collection::vec(prop::sample::select(&["a", "b", "c"][..]), 0..6),
    ) {
        let phrases = "The order does not matter. The list may hold other items.";
        prop_assert_eq!(verdict(&json!(patterns), phrases, &json!(items)).passed(), can_be_paired(&patterns, &items));
    }

    #[test]
    fn long_arrays_of_pairs_pass_exactly_when_their_items_can_be_paired(
        patterns in prop::collection::vec(prop::sample::select(&["aa", "ab", "a*", "*a", "*b", "b*", "**"][..]), 5..8),
        items in prop::collection::vec(prop::sample::select(&["aa", "ab", "ba", "bb"][..]), 5..9),
    ) {
        let as_json = |words: &[&str]| -> Value {
            let letter = |c| if c == '*' { "<string>".to_owned() } else { String::from(c) };
            words.iter().map(|word| json!({ "v": Vec::from_iter(word.chars().map(letter)) })).collect()
        };
        let phrases = "The order does not matter. The list may hold other items.";
        let verdict = verdict(&as_json(&patterns), phrases, &as_json(&items));
        prop_assert_eq!(verdict.passed(), can_be_paired(&patterns, &items));
    }

    #[test]
    fn no_stack_of_escapes_hides_a_text(part in "[a-zé&'\"/\\\\ ]{0,6}", layers in prop::collection::vec(0..3, 0..4)) {
        let part = format!("q{part}q");
        let mut body = part.clone();
        for layer in layers {
            body = match layer {
                0 => json!(body).to_string().replace('é', "\\u00e9"),
                1 => body.replace('&', "&amp;").replace('é', "&eacute;").replace('"', "&#34;"),
                _ => body.bytes().map(|byte| format!("%{byte:02X}")).collect(),
            };
        }
        let checks = read(&format!("200. The body does not contain `{part}`.")).unwrap();
        prop_assert!(!ask(&checks, &ok(&body)).passed(), "{}", body);
    }

    #[test]
    fn a_text_either_contains_a_part_or_does_not(text in "[ab]{0,6}", part in "[ab]{1,3}") {
        let passes = |words: &str| ask(&read(&format!("200. The body {words} `{part}`.")).unwrap(), &ok(&text)).passed();
        prop_assert_eq!((passes("contains"), passes("does not contain")), (text.contains(&part), !text.contains(&part)));
    }

    #[test]
    fn any_bytes_get_a_verdict_and_the_same_one_again(body in prop::collection::vec(any::<u8>(), 0..40)) {
        let phrases = "`a.*` has 1 item. The body does not contain `x`. The text between `a` and `b` is `<n>`.";
        let checks = read(&format!("200.\n\n{}{phrases}", block(r#"{"a": ["<id>"]}"#))).unwrap();
        let reply = Reply { status: 200, body: &body, ..Reply::default() };
        prop_assert!(!ask(&checks, &reply).passed());
        prop_assert_eq!(ask(&checks, &reply), ask(&checks, &reply));
    }
}
