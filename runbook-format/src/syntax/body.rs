//! Hands each stretch of the body to the section or step that its heading starts.

use runbook_core::diagnostic::{Span, Spanned};
use runbook_core::text::on_one_line;

use super::markdown::{self, Element, Line};
use super::step::{self, Dialect};
use super::{Findings, MAX_STEPS, Runbook, section};
use crate::text::{bare, is_note, strip_any_case};
use crate::{Project, StepId};

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Preconditions,
    Steps,
    Cleanup,
    /// Goal and Not covered, which may show requests that are never sent.
    Prose,
    Unknown,
}

impl Section {
    fn named(title: &str) -> Self {
        let letters: String = title.chars().filter(|c| c.is_alphabetic()).collect();
        match letters.to_lowercase().as_str() {
            "preconditions" | "precondition" => Self::Preconditions,
            "steps" => Self::Steps,
            "cleanup" => Self::Cleanup,
            "goal" | "notcovered" => Self::Prose,
            _ => Self::Unknown,
        }
    }
}

pub(super) fn read(project: &Project, runbook: &mut Runbook, found: &mut Findings) {
    let Runbook { source, front, steps, preconditions, cleanup, strays, .. } = runbook;
    let dialect = Dialect { surface: front.surface, tracks_roles: project.config.tracks_roles };
    let elements = markdown::scan(source, front.places.close.end, found);
    let mut section = Section::Unknown;
    for stretch in elements.chunk_by(|_, next| !matches!(next, Element::Heading(..))) {
        let mut content = stretch;
        let mut under_a_step = false;
        if let [Element::Heading(level, line), rest @ ..] = stretch {
            content = rest;
            let title = line.trimmed()[*level..].trim();
            if let Some((id, title)) = step_heading(*level, line, title, found) {
                if steps.len() == MAX_STEPS {
                    let message =
                        format!("the runbook has more than the limit of {MAX_STEPS} steps");
                    return found.problem(id.span, message, "split it into several flows");
                }
                section = Section::Steps;
                steps.push(step::read(id, title, content, dialect, found));
                continue;
            }
            let after_step = section == Section::Steps && !steps.is_empty();
            let is_notes = strip_any_case(bare(title), "note").is_some();
            match Section::named(title) {
                Section::Unknown if after_step && !is_notes => under_a_step = true,
                _ if after_step && *level > 2 => under_a_step = !is_notes,
                Section::Unknown if *level > 2 => {}
                named => section = named,
            }
        }
        match section {
            Section::Preconditions => preconditions.extend(section::read(content)),
            Section::Cleanup => cleanup.extend(section::read(content)),
            Section::Steps | Section::Unknown | Section::Prose => {}
        }
        strays.extend(stray(content, section, under_a_step));
    }
}

fn step_heading(
    level: usize,
    line: &Line<'_>,
    title: &str,
    found: &mut Findings,
) -> Option<(Spanned<StepId>, String)> {
    let start = title.trim_start_matches(['*', '_', '`']);
    let Some((id, rest)) = StepId::strip(start) else {
        let rest =
            start.strip_prefix(['S', 's']).and_then(|r| r.strip_prefix(|c: char| c.is_numeric()));
        if rest.is_some_and(|rest| rest.starts_with(['.', ':'])) {
            let help = "a step's id is `S` and two or more digits, as in `### S01. <title>`";
            found.problem(line.span(), "this heading is not quite a step's", help);
        }
        return None;
    };
    if rest.starts_with(char::is_alphanumeric) {
        found.problem(
            line.span(),
            "this heading is not quite a step's",
            format!("write `### {id}. <title>`"),
        );
        return None;
    }
    let span = line.span_of(&start[..id.as_str().len()]);
    let clean = format!("### {id}.");
    if level != 3 || !line.trimmed().starts_with(&clean) {
        found.respell(span, &format!("{clean} <title>"));
    }
    let rest = if start.len() == title.len() {
        rest.into()
    } else {
        rest.replacen(&title[..title.len() - start.len()], "", 1)
    };
    let rest = rest.trim_start().trim_start_matches(['.', ':', ')', '-', '–', '—']);
    Some((Spanned::new(id, span), on_one_line(rest)))
}

/// The first thing outside a step that would pass unchecked: a sign of a step whose heading was
/// not understood, or any text that a further heading cut off from the step above.
fn stray(content: &[Element<'_>], section: Section, under_a_step: bool) -> Option<Span> {
    let outside = matches!(section, Section::Steps | Section::Unknown);
    let among_steps = section == Section::Steps;
    let mut in_note = false;
    content.iter().find_map(|element| match element {
        Element::Block(_, block) => (under_a_step
            || outside && (block.language == "http" || among_steps && block.language == "json"))
            .then_some(block.fence),
        Element::Line(line) => {
            let starts = |label| strip_any_case(bare(line.content()), label).is_some();
            in_note = in_note && line.item().is_none() || is_note(line.content());
            let expects = bare(line.trimmed()).starts_with("Expected:");
            let checks = outside && (starts("Read-back:") || step::role_line(line).is_some());
            (expects || checks || under_a_step && !in_note).then(|| line.span())
        }
        Element::Break | Element::Heading(..) => {
            in_note = false;
            None
        }
    })
}
