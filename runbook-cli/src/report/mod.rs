//! The HTML report. It has no script and loads nothing, and `maud` escapes all text.

mod chapter;
mod images;
mod pipeline;
mod tree;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

pub(crate) use chapter::Chapter;
use images::Images;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use runbook_format::coverage::{Coverage, Evidence};
use runbook_format::{Project, RunResult, State};
use runbook_harness::engine::RunbookResult;

use crate::output::count;

const POLICY: &str = "default-src 'none'; img-src data:; style-src 'unsafe-inline'";

/// A group of radio buttons. Choice `n` hides what lacks the class `<group>-<n>`.
struct Filter<'a> {
    group: &'static str,
    choices: Vec<&'a str>,
}

impl Filter<'_> {
    fn class(&self, choice: &str) -> String {
        let place = self.choices.iter().position(|own| *own == choice);
        place.map(|place| format!("{}-{place}", self.group)).unwrap_or_default()
    }

    fn style(&self, hides: &str) -> String {
        let rule = |place| {
            format!(
                "body:has(#{0}-{place}:checked) {hides}:not(.{0}-{place}){{display:none}}",
                self.group
            )
        };
        (0..self.choices.len()).map(rule).collect()
    }

    fn render(&self) -> Markup {
        html! {
            @if self.choices.len() > 1 {
                fieldset {
                    legend { (self.group) }
                    label { input type="radio" name=(self.group) checked; "all" }
                    @for choice in &self.choices {
                        label { input type="radio" name=(self.group) id=(self.class(choice)); (choice) }
                    }
                }
            }
        }
    }
}

pub(crate) fn page(
    project: &Project,
    shards: &[PathBuf],
    mut chapters: Vec<Chapter>,
    cases: &[RunbookResult],
    coverage: Option<&Coverage>,
) -> String {
    chapters.sort_by_key(|chapter| std::cmp::Reverse(chapter.result));
    fn distinct<'a>(group: &'static str, all: impl Iterator<Item = &'a str>) -> Filter<'a> {
        Filter { group, choices: all.collect::<BTreeSet<_>>().into_iter().collect() }
    }
    let show = Filter { group: "show", choices: vec!["not passed", "stale or outdated"] };
    let surfaces =
        distinct("surface", chapters.iter().map(|own| own.runbook.front.surface.as_str()));
    let capabilities =
        distinct("capability", chapters.iter().map(|own| own.runbook.id.capability()));
    let roles = distinct(
        "role",
        chapters.iter().flat_map(|own| &own.runbook.front.roles).map(AsRef::as_ref),
    );
    let classes = |own: &Chapter| {
        let shown = [
            ("not passed", own.result != Some(RunResult::Passed)),
            ("stale or outdated", own.is_stale || own.outdated() > 0),
        ];
        let shown = shown.into_iter().filter(|choice| choice.1).map(|choice| show.class(choice.0));
        let rest = [
            "runbook".into(),
            surfaces.class(own.runbook.front.surface.as_str()),
            capabilities.class(own.runbook.id.capability()),
        ];
        rest.into_iter().chain(shown).collect::<Vec<String>>().join(" ")
    };
    let case_classes = |own: &RunbookResult| match own.result() {
        RunResult::Passed => "runbook".to_owned(),
        _ => format!("runbook {}", show.class("not passed")),
    };
    let style = [&show, &surfaces, &capabilities].map(|filter| filter.style(".runbook")).concat()
        + &roles.style(".pass");
    // What an earlier run proved must not swell the figures of this one.
    let has_run = !cases.is_empty() || chapters.iter().any(|own| own.has_run);
    let counted = || chapters.iter().filter(|own| own.has_run || !has_run);
    let mut states = BTreeMap::<State, usize>::new();
    counted()
        .flat_map(Chapter::states)
        .flatten()
        .chain(cases.iter().flat_map(|own| &own.cells).map(|case| case.state))
        .for_each(|state| *states.entry(state).or_default() += 1);
    let left_out = chapters.len() - counted().count();
    let pending = counted().flat_map(Chapter::states).filter(Option::is_none).count();
    let images = Images::new(project, shards);
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "Runbook report" }
                style { (PreEscaped(include_str!("style.css"))) (PreEscaped(style)) }
            }
            body {
                header {
                    h1 { "Runbook report" }
                    p.totals {
                        @if cases.is_empty() || !chapters.is_empty() { span { (count(chapters.len(), "runbook")) } }
                        @if !cases.is_empty() { span { (count(cases.iter().map(|own| own.cells.len()).sum(), "pipeline case")) } }
                        @for (state, number) in states { span { (number) " " (mark(Some(state))) } }
                        @if pending > 0 { span { (pending) " " (mark(None)) } }
                        @if left_out > 0 { span { (count(left_out, "runbook")) " not in this run" } }
                    }
                    form { (show.render()) (surfaces.render()) (capabilities.render()) (roles.render()) }
                }
                main {
                    nav aria-label="Runbooks" { ul {
                        @for (place, own) in chapters.iter().enumerate() {
                            li class=(classes(own)) { a href={ "#r" (place) } { (own.runbook.id) } " " (own.badges()) }
                        }
                        @for (place, own) in cases.iter().enumerate() {
                            li class=(case_classes(own)) { a href={ "#p" (place) } { (own.id) } " " (pipeline::badge(own)) }
                        }
                    } }
                    @for (place, own) in chapters.iter().enumerate() {
                        section id={ "r" (place) } class=(classes(own)) { (own.render(place, &roles, &images)) }
                    }
                    @for (place, own) in cases.iter().enumerate() {
                        section id={ "p" (place) } class=(case_classes(own)) { (pipeline::cases(own)) }
                    }
                    @if let Some(coverage) = coverage { (coverage_grid(coverage)) }
                }
            }
        }
    };
    page.into_string()
}

/// Each state has a sign and a word, so that none rests on its colour.
fn sign(state: Option<State>) -> (&'static str, &'static str) {
    let sign = match state {
        Some(State::Passed) => "✓",
        Some(State::Failed) => "✕",
        Some(State::Blocked) => "!",
        Some(State::BlockedByParent) => "↑",
        Some(State::NotApplicable) => "–",
        Some(State::Waived) => "~",
        Some(State::NoAccount) => "∅",
        None => "?",
    };
    (sign, state.map_or("pending", State::as_str))
}

fn mark(state: Option<State>) -> Markup {
    let (sign, word) = sign(state);
    html! { span class={ "state " (word) } { (sign) " " (word) } }
}

fn coverage_grid(coverage: &Coverage) -> Markup {
    let none = Evidence::default();
    html! {
        section {
            h2 { "Coverage" }
            p.about { (coverage.shown_percent()) "% of the pairs of operation and role have a step that says allowed or denied" }
            div.scroll { table {
                tr { th { "Operation" } @for role in &coverage.roles { th scope="col" { (role) } } }
                @for (operation, by_role) in &coverage.operations {
                    tr {
                        th scope="row" { (operation.method) " " (operation.path) }
                        @for role in &coverage.roles { td { (by_role.get(role).unwrap_or(&none).verdict()) } }
                    }
                }
            } }
        }
    }
}
