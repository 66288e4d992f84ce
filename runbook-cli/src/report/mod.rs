//! The HTML report. It has no script and loads nothing, and `maud` escapes all text.

mod chapter;
mod filter;
mod images;
mod pipeline;
mod state;
mod tree;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

pub(crate) use chapter::Chapter;
use filter::Filter;
use images::Images;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use runbook_format::coverage::{Coverage, Evidence};
use runbook_format::{Project, RunResult, State};
use runbook_harness::engine::RunbookResult;
use state::mark;

use crate::output::count;

const POLICY: &str = "default-src 'none'; img-src data:; style-src 'unsafe-inline'";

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
