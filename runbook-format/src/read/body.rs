//! Hands each stretch of the body to the section or step that its heading starts.

use runbook_core::diagnostic::{Source, Span, Spanned};
use runbook_core::text::on_one_line;

use super::markdown::{self, Element, Line};
use super::step::{self, LabelRules};
use super::{role_line, section};
use crate::findings::Findings;
use crate::syntax::{Bullet, MAX_STEPS, Part, Runbook};
use crate::text::{bare, is_note, strip_any_case};
use crate::{Project, StepId};

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Preconditions,
    Steps,
    Cleanup,
    /// Goal, Not covered and Notes, which may show requests that are never sent.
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

pub(super) fn read(project: &Project, runbook: &mut Runbook, found: &Findings) {
    let Runbook { source, front, steps, preconditions, cleanup, strays, other_prose, .. } = runbook;
    let rules = LabelRules {
        roles: &front.roles,
        surface: front.surface,
        tracks_roles: project.config.tracks_roles,
    };
    let elements = markdown::scan(source, front.spans.close.end, found);
    let mut section = Section::Unknown;
    for stretch in elements.chunk_by(|_, next| !matches!(next, Element::Heading { .. })) {
        let mut content = stretch;
        let mut under_a_step = false;
        if let [Element::Heading { level, line }, rest @ ..] = stretch {
            content = rest;
            let title = line.trimmed()[*level..].trim();
            if let Some((id, title)) = step_heading(*level, line, title, found) {
                if steps.len() == MAX_STEPS {
                    let message =
                        format!("the runbook has more than the limit of {MAX_STEPS} steps");
                    return found.problem(id.span, message, "split it into several flows");
                }
                section = Section::Steps;
                steps.push(step::read(id, title, content, rules, found));
                continue;
            }
            let after_step = section == Section::Steps && !steps.is_empty();
            let first_word =
                bare(title).split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
            let is_notes = matches!(&*first_word.to_lowercase(), "note" | "notes");
            let named = Section::named(title);
            let is_subheading = *level > 2;
            if after_step && (is_subheading || named == Section::Unknown && !is_notes) {
                under_a_step = !is_notes;
                // A heading inside a step is one of its sentences.
                if under_a_step
                    && *level > 3
                    && content.iter().all(|it| matches!(it, Element::Break))
                {
                    strays.push(line.span());
                }
            } else if is_notes && !is_subheading {
                section = Section::Prose;
            } else if !is_notes && (named != Section::Unknown || !is_subheading) {
                section = named;
            }
        }
        match section {
            Section::Preconditions => preconditions.extend(section::read(content)),
            Section::Cleanup => cleanup.extend(section::read(content)),
            Section::Steps | Section::Unknown | Section::Prose => {}
        }
        let stray = first_stray(content, section, under_a_step);
        if stray.is_none() && matches!(section, Section::Steps | Section::Unknown) {
            for part in section::read(content).into_iter().flat_map(|bullet| bullet.parts) {
                if let Part::Prose(text) = part {
                    other_prose.push(text);
                }
            }
        }
        strays.extend(stray);
    }
    // A run keeps every runbook in memory.
    steps.shrink_to_fit();
}

/// The bullets of an included file, and any text in it that reads like part of a step.
pub(super) fn read_included(file: &Source, found: &Findings) -> (Vec<Bullet>, Option<Span>) {
    let elements = markdown::scan(file, file.text.len() - file.content().len(), found);
    for element in &elements {
        if let Element::Heading { level, line } = element {
            let title = line.trimmed()[*level..].trim();
            if Section::named(title) != Section::Unknown || StepId::strip(bare(title)).is_some() {
                let help = "all of its bullets are inserted at the `Include`; give each section a file \
                     of its own, with no such heading";
                found.problem(line.span(), "an included file cannot have sections or steps", help);
                break;
            }
        }
    }
    (section::read(&elements), first_stray(&elements, Section::Preconditions, false))
}

fn step_heading(
    level: usize,
    line: &Line<'_>,
    title: &str,
    found: &Findings,
) -> Option<(Spanned<StepId>, String)> {
    let start = title.trim_start_matches(['*', '_', '`']);
    let Some((id, rest)) = StepId::strip(start) else {
        let rest =
            start.strip_prefix(['S', 's']).and_then(|r| r.strip_prefix(|c: char| c.is_numeric()));
        if rest.is_some_and(|rest| rest.starts_with(['.', ':'])) {
            let help = "a step's id is `S` and two or more digits, as in `### S01. <title>`";
            found.problem(line.span(), "this looks like a step's heading, but is malformed", help);
        }
        return None;
    };
    if rest.starts_with(char::is_alphanumeric) {
        found.problem(
            line.span(),
            "this looks like a step's heading, but is malformed",
            format!("write `### {id}. <title>`"),
        );
        return None;
    }
    let span = line.span_of(&start[..id.as_str().len()]);
    let clean = format!("### {id}.");
    if level != 3 || !line.trimmed().starts_with(&clean) {
        found.warn_of_spelling(span, &format!("{clean} <title>"));
    }
    // In `### **S01. Title**`, drop the marks that close those before the id.
    let opening_marks = &title[..title.len() - start.len()];
    let rest = rest.replacen(opening_marks, "", 1);
    let rest = rest.trim_start().trim_start_matches(['.', ':', ')', '-', '–', '—']);
    Some((Spanned::new(id, span), on_one_line(rest)))
}

/// The first text outside a step that would pass unchecked. That is a request or an expectation
/// whose step heading was not understood, or any text that a heading cut off from the step above.
fn first_stray(content: &[Element<'_>], section: Section, under_a_step: bool) -> Option<Span> {
    let may_hold_steps = matches!(section, Section::Steps | Section::Unknown);
    let mut in_note = false;
    for element in content {
        match element {
            Element::Block { block, .. } => {
                let is_request = may_hold_steps && block.language == "http";
                let is_body = section == Section::Steps && block.language == "json";
                if under_a_step || is_request || is_body {
                    return Some(block.fence);
                }
            }
            Element::Line(line) => {
                in_note = in_note && line.item().is_none() || is_note(line.content());
                let expects = bare(line.trimmed()).starts_with("Expected:");
                let checks = may_hold_steps
                    && (strip_any_case(bare(line.content()), "Read-back:").is_some()
                        || role_line::read(line).is_some());
                if expects || checks || under_a_step && !in_note {
                    return Some(line.span());
                }
            }
            Element::Break | Element::Heading { .. } => in_note = false,
        }
    }
    None
}
