//! The reader of dotenv files.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use runbook_runner::dotenv::{Problem, parse};

fn token_in(text: &str) -> Result<String, Problem> {
    let entry = parse(text, |name| ["HOME", "_"].contains(&name)).remove("TOKEN").unwrap();
    entry.problem.map_or(Ok(entry.value), Err)
}

#[test]
fn values() {
    for (text, value) in [
        ("TOKEN=a\t# mine", "a"),
        ("TOKEN= # none", ""),
        ("TOKEN=a#b: c", "a#b: c"),
        ("  export\tTOKEN = \"a\\n\\\"b\" # c", "a\n\"b"),
        ("TOKEN=pa$sword$_$", "pa$sword$_$"),
        ("TOKEN=\"pa$sword\"", "pa$sword"),
        ("TOKEN=a`b${", "a`b${"),
        ("TOKEN='${HOME} \\$ `a`'", "${HOME} \\$ `a`"),
        ("TOKEN=${HOME}\nTOKEN=b", "b"),
        ("TOKEN=a\nKEY=`\nTOKEN=b\n`", "a"),
    ] {
        assert_eq!(token_in(text).as_deref(), Ok(value), "{text}");
    }
}

#[test]
fn values_that_the_app_may_read_differently() {
    for (text, problem) in [
        ("TOKEN=${BASE}", Problem::Expansion),
        ("TOKEN=\"a${BASE:-b}\"", Problem::Expansion),
        ("TOKEN=$BASE/a\nBASE=b", Problem::Expansion),
        ("TOKEN=$HOME", Problem::Expansion),
        ("TOKEN=$(cat key)", Problem::Expansion),
        ("TOKEN=`a`", Problem::Backticks),
        ("TOKEN=a\\$b", Problem::Escape),
        ("TOKEN=\"a\\\\nb\"", Problem::Escape),
        ("TOKEN=\"a\\\"", Problem::Quotes),
        ("TOKEN=a\nTOKEN='b'c", Problem::Quotes),
        ("TOKEN: a=b", Problem::Colon),
        ("TOKEN='caf\u{fffd}'", Problem::Encoding),
    ] {
        assert_eq!(token_in(text), Err(problem), "{text}");
    }
}

const LINES_OF_THE_APP: &[&str] = &[
    "",
    "# it's \"a\" comment",
    "DEBUG",
    "[section]",
    "A=\"{\"a\":\"b\"}\"",
    "A={\"a\":\n1}",
    "A='open",
    "A=\"open",
    "A=`open",
    "A=\"one\ntwo\"",
    "A=${B}",
    "A: b",
];

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_value_is_read_whatever_lines_surround_it(
        before in prop::collection::vec(select(LINES_OF_THE_APP), 0..5),
        after in prop::collection::vec(select(LINES_OF_THE_APP), 0..5),
        value in "[a-z][a-z$#=: é]{0,8}[a-z]",
        quote in select(&["", "'", "\""][..]),
        line_end in select(&["\n", "\r\n", "\r"][..]),
    ) {
        prop_assume!(!quote.is_empty() || !value.contains(" #"));
        let before: String = before.iter().map(|line| format!("{line}\n")).collect();
        let text = format!("{before}TOKEN={quote}{value}{quote}\n{}", after.join("\n"));
        let entry = parse(&text.replace('\n', line_end), |_| false).remove("TOKEN").unwrap();
        prop_assert_eq!((entry.value, entry.problem), (value, None));
        prop_assert_eq!(entry.line, before.lines().count() + 1);
    }

    #[test]
    fn each_entry_of_any_text_points_at_its_name(text in "[AB=:'\"`$#{}\\\\é\u{a0} \t\n]{0,40}") {
        for (name, entry) in parse(&text, |_| false) {
            prop_assert!(text.lines().nth(entry.line - 1).unwrap().contains(&name));
        }
    }
}
