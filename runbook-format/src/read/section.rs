//! The bullets of Preconditions and of Cleanup.

use runbook_core::diagnostic::Spanned;

use super::markdown::{Element, Line};
use crate::Case;
use crate::syntax::{Bullet, Part};
use crate::text::bare;

/// A bullet that later ones may be nested in.
struct Outer {
    /// `None` for a paragraph.
    indent: Option<usize>,
    heads_cases: bool,
}

pub(super) fn read(content: &[Element<'_>]) -> Vec<Bullet> {
    let mut bullets: Vec<Bullet> = Vec::new();
    let mut outers: Vec<Outer> = Vec::new();
    let mut in_paragraph = false;
    for element in content {
        match element {
            Element::Line(line) => {
                let indent = line.item().map(|_| line.indent());
                let continues = indent.is_none()
                    && (in_paragraph || line.indent() > 0)
                    && !is_cases_label(line.content());
                if continues && let Some(bullet) = bullets.last_mut() {
                    line.add_to(&mut bullet.parts, line.content(), in_paragraph);
                    bullet.span = bullet.span.to(line.span());
                } else {
                    // A list is nested in a paragraph only if that is `Cases:`.
                    outers.retain(|outer| {
                        outer.indent < indent && (outer.indent.is_some() || outer.heads_cases)
                    });
                    let under_cases = outers.last().is_some_and(|outer| outer.heads_cases);
                    let bullet = start_bullet(line, outers.len(), under_cases);
                    outers.push(Outer { indent, heads_cases: bullet.heads_cases });
                    bullets.push(bullet);
                }
                in_paragraph = true;
            }
            Element::Block { block, .. } => {
                if bullets.is_empty() {
                    let (parts, span) = (Vec::new(), block.fence);
                    bullets.push(Bullet {
                        parts,
                        depth: 0,
                        is_item: false,
                        heads_cases: false,
                        is_include: false,
                        case: None,
                        span,
                    });
                }
                if let Some(bullet) = bullets.last_mut() {
                    bullet.span = bullet.span.to(block.whole);
                    bullet.parts.push(Part::Block(block.clone()));
                }
                in_paragraph = false;
            }
            Element::Break | Element::Heading { .. } => in_paragraph = false,
        }
    }
    bullets
}

fn is_cases_label(text: &str) -> bool {
    text.split_once(':').is_some_and(|(label, _)| bare(label).eq_ignore_ascii_case("cases"))
}

fn start_bullet(line: &Line<'_>, depth: usize, under_cases: bool) -> Bullet {
    let mut text = line.content();
    let heads_cases = is_cases_label(text);
    let mut case = None;
    if under_cases
        && let Some((name, rest)) = text.split_once(':')
        && !bare(name).eq_ignore_ascii_case("note")
    {
        case = Some(Spanned::new(Case::new(bare(name)), line.span_of(bare(name))));
        text = rest;
    }
    let mut parts = Vec::new();
    line.add_to(&mut parts, text, false);
    Bullet {
        parts,
        depth,
        is_item: line.item().is_some(),
        heads_cases,
        is_include: false,
        case,
        span: line.span(),
    }
}
