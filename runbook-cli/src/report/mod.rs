//! The HTML report. It has no script and loads nothing, and `maud` escapes all text.

mod chapter;
mod filter;
mod images;
mod pipeline;
mod probes;
mod state;
mod trace;
mod tree;

use std::collections::BTreeMap;
use std::path::PathBuf;

pub(crate) use chapter::Chapter;
use filter::Filter;
use images::Images;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use runbook_format::coverage::{Coverage, Evidence};
use runbook_format::{RunResult, State};
use runbook_runner::probe::Report;
use runbook_runner::results::RunbookResult;
use state::mark;

use crate::output::count;

const POLICY: &str = "default-src 'none'; img-src data:; style-src 'unsafe-inline'";

/// The whole report. `cases` are the results of units and pipelines.
pub(crate) fn page(
    shards: &[PathBuf],
    mut chapters: Vec<Chapter>,
    cases: &[RunbookResult],
    probed: &[Report],
    coverage: Option<&Coverage>,
) -> String {
    chapters.sort_by_key(|chapter| std::cmp::Reverse(chapter.result));
    let show = Filter { group: "show", choices: vec!["not passed", "stale or outdated"] };
    let surfaces = Filter::of_values(
        "surface",
        chapters.iter().map(|chapter| chapter.runbook.front.surface.as_str()),
    );
    let capabilities = Filter::of_values(
        "capability",
        chapters.iter().map(|chapter| chapter.runbook.id.capability()),
    );
    let roles = Filter::of_values(
        "role",
        chapters.iter().flat_map(|chapter| &chapter.runbook.front.roles).map(AsRef::as_ref),
    );
    let classes = |chapter: &Chapter| {
        let mut classes = vec![
            "runbook".into(),
            surfaces.class(chapter.runbook.front.surface.as_str()),
            capabilities.class(chapter.runbook.id.capability()),
        ];
        if chapter.result != Some(RunResult::Passed) {
            classes.push(show.class("not passed"));
        }
        if chapter.is_folded() {
            classes.push("folded".into());
        }
        if chapter.is_stale || chapter.outdated() > 0 {
            classes.push(show.class("stale or outdated"));
        }
        classes.join(" ")
    };
    let case_classes = |group: &RunbookResult| match group.result() {
        RunResult::Passed => "runbook".to_owned(),
        _ => format!("runbook {}", show.class("not passed")),
    };
    let style = [&show, &surfaces, &capabilities].map(|filter| filter.style(".runbook")).concat()
        + &roles.style(".pass");
    // What an earlier run proved must not swell the figures of this one.
    let has_run = !cases.is_empty() || chapters.iter().any(|chapter| chapter.has_run);
    let mut states = BTreeMap::<State, usize>::new();
    let (mut left_out, mut pending) = (0, 0);
    for chapter in &chapters {
        if has_run && !chapter.has_run {
            left_out += 1;
            continue;
        }
        for state in chapter.states() {
            match state {
                Some(state) => *states.entry(state).or_default() += 1,
                None => pending += 1,
            }
        }
    }
    for case in cases.iter().flat_map(|group| &group.cells) {
        *states.entry(case.state).or_default() += 1;
    }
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
                        @if !cases.is_empty() { span { (count(cases.iter().map(|group| group.cells.len()).sum(), "pipeline case")) } }
                        @for (state, number) in states { span { (number) " " (mark(Some(state))) } }
                        @if pending > 0 { span { (pending) " " (mark(None)) } }
                        @if left_out > 0 { span { (count(left_out, "runbook")) " not in this run" } }
                        @if !probed.is_empty() { span { a href="#probes" { (probes::totals(probed)) } } }
                    }
                    form { (show.render()) (surfaces.render()) (capabilities.render()) (roles.render()) }
                }
                main {
                    nav aria-label="Runbooks" { ul {
                        @for (number, chapter) in chapters.iter().enumerate() {
                            li class=(classes(chapter)) { a href={ "#r" (number) } { (chapter.runbook.id) } " " (chapter.badges()) }
                        }
                        @for (number, group) in cases.iter().enumerate() {
                            li class=(case_classes(group)) { a href={ "#p" (number) } { (group.id) } " " (pipeline::badge(group)) }
                        }
                    } }
                    @for (number, chapter) in chapters.iter().enumerate() {
                        section id={ "r" (number) } class=(classes(chapter)) { (chapter.render(number, &roles, &Images::new(&chapter.root, shards))) }
                    }
                    @for (number, group) in cases.iter().enumerate() {
                        section id={ "p" (number) } class=(case_classes(group)) { (pipeline::cases(group)) }
                    }
                    @if !probed.is_empty() { (probes::section(probed)) }
                    @if let Some(coverage) = coverage { (coverage_grid(coverage)) }
                }
            }
        }
    };
    page.into_string()
}

fn coverage_grid(coverage: &Coverage) -> Markup {
    let no_evidence = Evidence::default();
    html! {
        section {
            h2 { "Coverage" }
            p.about { (coverage.shown_percent()) "% of the pairs of operation and role have a step that says allowed or denied" }
            div.scroll { table {
                tr { th { "Operation" } @for role in &coverage.roles { th scope="col" { (role) } } }
                @for (operation, by_role) in &coverage.operations {
                    tr {
                        th scope="row" { (operation.method) " " (operation.path) }
                        @for role in &coverage.roles { td { (by_role.get(role).unwrap_or(&no_evidence).with_probes()) } }
                    }
                }
            } }
        }
    }
}
