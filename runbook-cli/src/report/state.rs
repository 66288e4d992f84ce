//! How the report shows the state of a cell.

use maud::{Markup, html};
use runbook_format::State;

/// Each state has a sign and a word, so that none rests on its colour.
pub(super) fn sign(state: Option<State>) -> (&'static str, &'static str) {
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

pub(super) fn mark(state: Option<State>) -> Markup {
    let (sign, word) = sign(state);
    html! { span class={ "state " (word) } { (sign) " " (word) } }
}
