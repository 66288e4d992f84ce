//! The bullets of Preconditions and of Cleanup.

use runbook_core::diagnostic::{Span, Spanned};

use super::markdown::{Element, Line, Part};
use crate::Case;
use crate::text::bare;

/// A list item with its code blocks, or a paragraph outside any list.
#[derive(Debug, Clone)]
pub struct Bullet {
    /// For a line under `Cases:`, they start after the case's name.
    pub parts: Vec<Part>,
    /// How many bullets it stands inside.
    pub depth: usize,
    /// Whether this is the `Cases:` line itself.
    pub heads_cases: bool,
    /// The case, if this is its line under `Cases:`.
    pub case: Option<Spanned<Case>>,
    /// From its marker to its last line, less the bullets inside it.
    pub span: Span,
}

pub(super) fn read(content: &[Element<'_>]) -> Vec<Bullet> {
    let mut bullets: Vec<Bullet> = Vec::new();
    // The bullets that a further one may stand inside, each with its indent. A paragraph has none.
    let mut around: Vec<(Option<usize>, bool)> = Vec::new();
    let mut open = false;
    for element in content {
        match element {
            Element::Line(line) => {
                let indent = line.item().map(|_| line.indent());
                let continues = indent.is_none()
                    && (open || line.indent() > 0)
                    && !is_cases_label(line.content());
                match bullets.last_mut().filter(|_| continues) {
                    Some(bullet) => {
                        line.add_to(&mut bullet.parts, line.content(), open);
                        bullet.span = bullet.span.to(line.span());
                    }
                    None => {
                        // Only `Cases:` gathers the list that follows a paragraph.
                        around
                            .retain(|&(outer, heads)| outer < indent && (outer.is_some() || heads));
                        let under_cases = around.last().is_some_and(|outer| outer.1);
                        let bullet = Bullet::new(line, around.len(), under_cases);
                        around.push((indent, bullet.heads_cases));
                        bullets.push(bullet);
                    }
                }
                open = true;
            }
            Element::Block(_, block) => {
                if bullets.is_empty() {
                    let (parts, span) = (Vec::new(), block.fence);
                    bullets.push(Bullet { parts, depth: 0, heads_cases: false, case: None, span });
                }
                if let Some(bullet) = bullets.last_mut() {
                    bullet.span = bullet.span.to(block.whole);
                    bullet.parts.push(Part::Block(block.clone()));
                }
                open = false;
            }
            Element::Break | Element::Heading(..) => open = false,
        }
    }
    bullets
}

fn is_cases_label(text: &str) -> bool {
    text.split_once(':').is_some_and(|(label, _)| bare(label).eq_ignore_ascii_case("cases"))
}

impl Bullet {
    fn new(line: &Line<'_>, depth: usize, under_cases: bool) -> Self {
        let text = line.content();
        let named = text.split_once(':').filter(|_| under_cases);
        let named = named.filter(|(name, _)| !bare(name).eq_ignore_ascii_case("note"));
        let mut parts = Vec::new();
        line.add_to(&mut parts, named.map_or(text, |(_, rest)| rest), false);
        Self {
            parts,
            depth,
            heads_cases: is_cases_label(text),
            case: named
                .map(|(name, _)| Spanned::new(Case::new(bare(name)), line.span_of(bare(name)))),
            span: line.span(),
        }
    }
}
