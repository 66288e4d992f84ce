//! A long array is not searched by trying each pair of items.

use std::cell::Cell;

use runbook_core::json::Json;
use runbook_runner::check::{Meaning, Names, check};
use serde_json::{Value, json};

use crate::{block, ok, read};

const LENGTH: usize = 300;

thread_local! {
    static TRIES: Cell<usize> = const { Cell::new(0) };
}

/// A type that fits anything, and counts how often it is asked.
fn counted(_: Option<&str>, _: &Json) -> bool {
    TRIES.set(TRIES.get() + 1);
    true
}

#[test]
fn each_item_is_tried_a_few_times() {
    type Item = fn(usize) -> Value;
    let rows: [(Item, Item, bool); 7] = [
        (|n| json!({ "node": { "id": n } }), |n| json!({ "node": { "id": n } }), true),
        (|n| json!([n / 20, n % 20]), |n| json!([n / 20, n % 20]), true),
        (|n| json!(format!("1{n:020}")), |n| json!(format!("1{n:020}")), true),
        (|n| json!(format!("<shop>-{n}")), |n| json!(format!("acme-{n}")), true),
        (|_| json!("<integer>"), |n| json!(n), true),
        (|_| json!("<string>"), |n| json!(n), false),
        (|n| json!(n), |n| json!(n + LENGTH), false),
    ];
    let names = Names::from_iter([
        ("counted", Meaning::Type(counted)),
        ("shop", Meaning::Value("acme".into())),
    ]);
    for phrase in ["The order does not matter.", "The list may hold other items."] {
        for (expected, actual, passes) in rows {
            let list =
                |item: Item| Value::from_iter((0..LENGTH).map(|n| json!(["<counted>", item(n)])));
            let checks = read(&format!("200.\n\n{}{phrase}", block(&list(expected).to_string())));
            TRIES.set(0);
            let verdict = check(&checks.unwrap(), &ok(&list(actual).to_string()), &names);
            assert_eq!(verdict.passed(), passes, "{}", expected(1));
            assert!(TRIES.get() <= 6 * LENGTH, "{} tries for {}", TRIES.get(), expected(1));
        }
    }
}
