//! A ui cell in the report: its sentences, its pictures, its requests and its console.

use maud::{Markup, html};
use runbook_runner::results::{CellResult, Trace, TracedRequest};

use super::images::Images;

/// `design` is the link or file of the step's design.
pub(super) fn render(cell: &CellResult, design: Option<&str>, images: &Images<'_>) -> Markup {
    // The screenshot is the picture of the sentence that failed.
    let last = cell.trace.as_ref().and_then(|trace| trace.sentences.last());
    let has_film = last.is_some_and(|sentence| sentence.failed) && cell.screenshot.is_some();
    html! {
        @if let Some(trace) = &cell.trace {
            (sentences(trace, cell.screenshot.as_deref(), images))
            @if !trace.requests.is_empty() {
                h4 { "Requests of the page" }
                div.scroll tabindex="0" { table.requests {
                    @for request in &trace.requests {
                        tr {
                            td.time { (format!("{:.2} s", request.at)) }
                            td { (outcome(request)) }
                            td { code { (request.line) } }
                            td.time { @if let Some(seconds) = request.seconds { (milliseconds(seconds)) } }
                        }
                    }
                } }
            }
            @if !trace.console.is_empty() { h4 { "Console" } pre tabindex="0" { (trace.console.join("\n")) } }
        }
        @if let Some(compared) = &cell.design { p { span.badge.aged { "finding" } " " (compared.finding) } }
        div.pictures {
            @if let Some(file) = cell.screenshot.as_ref().filter(|_| !has_film || design.is_some()) { (images.figure("Screenshot", file)) }
            @if let Some(reference) = design { (images.figure("Design", reference)) }
            @if let Some(file) = cell.design.as_ref().and_then(|compared| compared.picture.as_ref()) { (images.figure("Difference", file)) }
        }
    }
}

fn sentences(trace: &Trace, screenshot: Option<&str>, images: &Images<'_>) -> Markup {
    let sentences = &trace.sentences;
    html! {
        ol.trace {
            @for (index, sentence) in sentences.iter().enumerate() {
                @let is_end = sentence.failed && index + 1 == sentences.len();
                li {
                    p {
                        @if sentence.failed { span.state.failed { "✕" } } @else { span.state.passed { "✓" } }
                        " " (sentence.text) " "
                        span.time { (format!("at {:.2} s, took ", sentence.at)) (milliseconds(sentence.seconds)) }
                    }
                    @if let Some(file) = screenshot.filter(|_| is_end) {
                        (images.figure("When it failed", file))
                    } @else if let Some(file) = &sentence.picture {
                        @if index > 0 && sentences[index - 1].picture == sentence.picture {
                            p.time { "The page is as before." }
                        } @else {
                            (images.figure("After it", file))
                        }
                    }
                }
            }
        }
    }
}

fn outcome(request: &TracedRequest) -> Markup {
    html! {
        @match (request.status, &request.failure) {
            (Some(status @ 400..), _) => span.state.failed { (status) },
            (Some(status), _) => (status),
            (None, Some(failure)) => span.state.failed { (failure) },
            (None, None) => span.state.blocked { "still open" },
        }
    }
}

fn milliseconds(seconds: f64) -> String {
    format!("{:.0} ms", seconds * 1000.0)
}
