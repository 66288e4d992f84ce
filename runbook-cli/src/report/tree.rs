//! The steps as a drawing, with parents to the left of their children.

use maud::{Markup, html};
use runbook_format::{Runbook, State};

use super::state::sign;

const WIDTH: usize = 72;
const HEIGHT: usize = 26;
const COLUMN: usize = WIDTH + 36;
const ROW: usize = HEIGHT + 8;

pub(super) fn draw(runbook: &Runbook, state_of: impl Fn(usize) -> Option<State>) -> Markup {
    let tree = &runbook.tree;
    let (mut positions, mut next_rows) =
        (vec![(0, 0); runbook.steps.len()], vec![0; runbook.steps.len()]);
    for &step in tree.order() {
        let parents = || tree.parents(step).iter().map(|&parent| positions[parent]);
        let column = parents().map(|(column, _)| column + 1).max().unwrap_or(0);
        let row = parents().map(|(_, row)| row).min().unwrap_or(0).max(next_rows[column]);
        (positions[step], next_rows[column]) = ((column, row), row + 1);
    }
    let corner = |step: usize| (positions[step].0 * COLUMN + 2, positions[step].1 * ROW + 2);
    let (width, height) = (0..positions.len())
        .map(corner)
        .fold((0, 0), |most, (x, y)| (most.0.max(x), most.1.max(y)));
    let edge = |parent: usize, child: usize| {
        let ((x, y), (to_x, to_y)) = (corner(parent), corner(child));
        let (x, y, to_y) = (x + WIDTH, y + HEIGHT / 2, to_y + HEIGHT / 2);
        // One that skips a column runs between the rows, where no step hides it.
        let lane = if to_x - x > COLUMN { y + ROW / 2 } else { y };
        let bend =
            if lane == y { String::new() } else { format!("L{} {lane}H{}", x + 12, to_x - 30) };
        format!("M{x} {y}{bend}C{0} {lane} {0} {to_y} {to_x} {to_y}", to_x - 18)
    };
    html! {
        svg.tree width=(width + WIDTH + 2) height=(height + HEIGHT + 2) role="group" aria-label="The tree of steps" {
            @for child in 0..positions.len() {
                @for &parent in tree.parents(child) { path d=(edge(parent, child)) {} }
            }
            @for (index, step) in runbook.steps.iter().enumerate() {
                @let ((x, y), (sign, word)) = (corner(index), sign(state_of(index)));
                g class=(word) {
                    title { (step.id.value) " " (step.title) ": " (word) }
                    rect x=(x) y=(y) width=(WIDTH) height=(HEIGHT) rx="6" {}
                    text x=(x + WIDTH / 2) y=(y + 18) { (sign) " " (step.id.value) }
                }
            }
        }
    }
}
