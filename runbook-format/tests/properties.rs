//! Seeded properties of the parsers, the parent rules and `last_run`.

use std::collections::HashMap;
use std::path::Path;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use runbook_core::diagnostic::Source;
use runbook_core::keywords::Keyword;
use runbook_format::junit::{self, Test, Verdict};
use runbook_format::record::{self, Mode, Report, Row};
use runbook_format::script::{Code, Covers, Quote, Remedy, Script};
use runbook_format::{
    CONFIG_PATH, Checked, Plan, Project, RunResult, RunbookId, State, Status, yaml_scalar,
};

const CONFIG: &str = r#"{ "version": 1, "stack": "fullstack", "roles": { "enabled": true } }"#;
const ROLES: &str = r#"{ "version": 2, "roles": { "admin": {} }, "contexts": { "c": { "keys": ["shop/*"], "cases": { "a": "", "b": "" } } } }"#;
const HEAD: &str = "---\nid: shop.flow\ntitle: T\ncapability: shop\nsurface: api\nstatus: draft\n---\n## Preconditions\n- Cases:\n  - a: Note: x\n  - b: Note: x\n## Steps\n";

#[rustfmt::skip]
const FRAGMENTS: &[&str] = &[
    "\n", "\n\n", "\r\n", " ", "  ", "\t", "- ", "---", "### S01. ", "### S02", "## Cleanup", "#", "```", "```json\n", "```http\n", "`", "``", "\"", "“", "'", "<", ">",
    "<!--", "-->", "**", ":", ",", ".", "[", "]", "{", "}", "\\", "é", "字", "\u{feff}", "\u{a0}", "Parents: ", "Cases:", "Roles: ", "Expected: ", "Request:", "As ",
    "admin", " in a", ": denied", "200", " with", "Note:", "GET /", "Read-back: `GET /a` returns 200", "The `A` header is ", "last_run:", "cells:", "passed r1", "review: ",
];

fn seeded() -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        cases: 400,
        ..ProptestConfig::default()
    }
}

fn check(text: &str) -> (Project, Checked) {
    let project = Project::parse(Path::new("none"), |path| {
        Ok(if path == CONFIG_PATH { CONFIG } else { ROLES }.into())
    })
    .unwrap();
    let checked = project.check(&project.file_for(&RunbookId::new("shop.flow")), text);
    (project, checked)
}

/// A runbook whose parents may stand anywhere in the file, with some roles denied.
fn trees() -> impl Strategy<Value = String> {
    let step = (
        prop::collection::vec(any::<Index>(), 0..3),
        select(&["", "", "- admin in a: denied.", "- anonymous: denied.", "Cases: b"][..]),
    );
    let steps = prop::collection::vec(step, 1..7).prop_map(|steps| {
        let step = |(own, (parents, line)): (usize, &(Vec<Index>, &str))| {
            let parents: Vec<_> = parents
                .iter()
                .filter(|_| own > 0)
                .map(|parent| format!("S{:02}", parent.index(own)))
                .collect();
            format!(
                "### S{own:02}. Runs as it should\nParents: {}\nExpected: 200.\n{line}\n\n",
                parents.join(", ")
            )
        };
        steps.iter().enumerate().map(step).collect::<Vec<_>>()
    });
    steps.prop_shuffle().prop_map(|steps| HEAD.to_owned() + &steps.concat())
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_text_makes_a_parser_panic(pieces in prop::collection::vec(select(FRAGMENTS), 0..60), place in 0..3) {
        let noise = pieces.concat();
        let (project, checked) = check(&match place {
            0 => HEAD.replace("status", &format!("{noise}\nstatus")),
            1 => HEAD.replace("## Steps", &noise),
            _ => format!("{HEAD}### S00. A\nExpected: {noise}"),
        });
        let runbook = &checked.runbook;
        let code = Code { notes: vec![Quote::new("{a} with …").unwrap()], ..Code::default() };
        let script = Script::new(runbook, &code);
        for one in checked.problems.iter().chain(&checked.warnings).chain(script.faults(|_| false).iter().map(|fault| &fault.diagnostic)) {
            prop_assert!(runbook.source.text.get(one.span.range()).is_some(), "{one:?}");
        }
        Plan::new(&project, runbook);
    }

    #[test]
    fn any_title_reads_back(title in "[ -~é]{1,20}") {
        let (_, checked) = check(&HEAD.replace("title: T", &format!("title: {}\ntags: [{0}]", yaml_scalar(&title))));
        prop_assert_eq!((&*checked.runbook.front.title, &*checked.runbook.front.tags[0]), (title.trim(), title.trim()));
    }

    #[test]
    fn the_function_to_paste_covers_its_claim(words in prop::collection::vec(select(&["the", "Stock", "and", "a.b", "`x. y`", "\"q\"", "<n>", "{b}", "3", "é", "-", "(c)", "d,", "e.", "f:"][..]), 1..9)) {
        let (_, checked) = check(&format!("{HEAD}### S01. A\nRequest:\n```http\nGET /\n```\nExpected: 200. Then it {}", words.join(" ")));
        let claims = |code: &Code| -> Vec<String> {
            let script = Script::new(&checked.runbook, code);
            script.faults(|_| false).iter().filter_map(|fault| match &fault.remedy { Some(Remedy::Covers(claim)) => Some(claim.clone()), _ => None }).collect()
        };
        let quotes = claims(&Code::default()).into_iter().map(|claim| Quote::new(&claim.replace('{', "{{").replace('}', "}}")).unwrap());
        let code = Code { covers: quotes.map(|quote| Covers { quote, block: None, is_shared: false }).collect(), ..Code::default() };
        prop_assert!(!code.covers.is_empty());
        prop_assert_eq!(claims(&code), Vec::<String>::new());
    }

    #[test]
    fn a_cell_passes_only_if_its_test_and_its_parents_did(text in trees(), verdicts in prop::collection::vec(0..8_u8, 40)) {
        let (project, checked) = check(&text);
        let runbook = checked.valid().unwrap();
        let plan = Plan::new(&project, &runbook);
        let verdict_of = |index: usize| [Verdict::Failed, Verdict::Skipped].get(verdicts[index] as usize).copied().unwrap_or(Verdict::Passed);
        let tests: Vec<_> = plan.cells().enumerate().map(|(index, (pass, cell))| Test {
            name: pass.key.test_name(&runbook.steps[cell.step]), verdict: verdict_of(index), ..Test::default()
        }).collect();
        let mapping = junit::map(&runbook, &plan, &tests, &[], |_| false);
        prop_assert!(mapping.unmatched.is_empty());
        let states: HashMap<_, _> = mapping.cells.iter().map(|mapped| (&mapped.cell, mapped.state)).collect();
        for (index, (pass, cell)) in plan.cells().enumerate() {
            let parents = runbook.tree.parents(cell.step).iter().filter_map(|&parent| pass.cell(parent));
            let parents: Vec<_> = parents.map(|parent| (states[&pass.cell_key(&runbook, parent.step)], parent.outcome)).collect();
            let expected = if parents.iter().any(|(state, _)| state.is_bad()) {
                State::BlockedByParent
            } else if parents.iter().any(|(state, outcome)| *state == State::NotApplicable || outcome.closes_branch()) {
                State::NotApplicable
            } else {
                match verdict_of(index) { Verdict::Passed => State::Passed, Verdict::Failed => State::Failed, Verdict::Skipped => State::Blocked }
            };
            prop_assert_eq!(states[&pass.cell_key(&runbook, cell.step)], expected);
        }
    }

    #[test]
    fn merged_runs_read_back_and_change_nothing_else(mut text in trees(), runs in prop::collection::vec(prop::collection::vec(0..14_usize, 40), 1..4), seen in "[ -~\n]{0,12}") {
        let (project, first) = check(&text);
        let (original, mut newest) = (first.valid().unwrap(), HashMap::new());
        let plan = Plan::new(&project, &original);
        for (number, picks) in runs.iter().enumerate() {
            let state = |pick: usize| match pick { 0..5 => State::WORDS[pick].parse().ok(), 5 => None, _ => Some(State::Passed) };
            let rows: Vec<_> = plan.cells().zip(picks).filter_map(|((pass, cell), &pick)| {
                Some(Row { cell: pass.cell_key(&original, cell.step), state: state(pick)?, seen: seen.clone(), detail: seen.clone(), evidence: Vec::new() })
            }).collect();
            prop_assume!(!rows.is_empty());
            let name = format!("2026-01-0{}-0900-shop.flow", number + 1);
            newest.extend(rows.iter().map(|row| (row.cell.clone(), (row.state, format!("_runs/{name}.md")))));
            let report = Report { date: name[..10].into(), name, commit: Some("0123".into()), branch: None, digest: None, ended: None, extent: record::Extent::Partial, rows, cleanup_failed: false, assumed: Vec::new(), notes: Vec::new() };
            let report = Report::parse(&Source::new("report", report.render(&original, &plan)), &report.name, &original.id).unwrap();
            text = record::apply(&project, &check(&text).1.valid().unwrap(), &plan, &report, Mode::Merge).unwrap();
        }
        let runbook = check(&text).1.valid().unwrap();
        let last_run = runbook.front.last_run.as_ref().unwrap();
        let read: HashMap<_, _> = last_run.cells.iter().map(|proof| (proof.cell.clone(), (proof.state, last_run.runs[proof.run].report.clone().unwrap()))).collect();
        prop_assert_eq!(&read, &newest);
        let result = RunResult::of(plan.cells().map(|(pass, cell)| Some(newest.get(&pass.cell_key(&original, cell.step))?.0)));
        prop_assert_eq!((last_run.result, runbook.digest()), (Some(result), original.digest()));
        let proves = result == RunResult::Passed && newest.values().any(|(state, _)| *state == State::Passed);
        prop_assert!(runs.len() > 1 || (runbook.front.status == Status::Active) == proves);
    }
}
