//! The captures of a recording, by step and by value, so that a long recording takes no search.

use std::collections::HashMap;

use aho_corasick::AhoCorasick;
use runbook_core::json::{Node, split_strings};
use runbook_core::secrets::Secrets;

use super::sources::Capture;
use crate::describe::Values;

pub(super) struct Captures<'a> {
    all: &'a [Capture],
    secrets: &'a Secrets,
    by_step: HashMap<usize, Vec<&'a Capture>>,
    /// Finds the text of each of `all`.
    finder: Option<AhoCorasick>,
}

impl<'a> Captures<'a> {
    pub(super) fn new(all: &'a [Capture], secrets: &'a Secrets) -> Self {
        let mut by_step: HashMap<_, Vec<_>> = HashMap::new();
        for capture in all {
            by_step.entry(capture.step).or_default().push(capture);
        }
        let finder = AhoCorasick::new(all.iter().map(|capture| text_of(&capture.json))).ok();
        Self { all, secrets, by_step, finder }
    }

    pub(super) fn of_step(&self, step: usize) -> &[&'a Capture] {
        self.by_step.get(&step).map_or(&[], Vec::as_slice)
    }

    /// The names that have a value by the end of `step`, and whose value the JSON `body` holds.
    pub(super) fn shown_in(&self, body: &str, step: usize) -> Values {
        let mut names = Values::new();
        let Some(finder) = &self.finder else { return names };
        for piece in split_strings(body) {
            for found in finder.find_overlapping_iter(&text_of(piece)) {
                let capture = &self.all[found.pattern()];
                if capture.step <= step && !names.contains_key(&capture.name) {
                    names.insert(capture.name.clone(), self.secrets.mask(&capture.json));
                }
            }
        }
        names
    }
}

/// A JSON string's content. Anything else stays as it is.
fn text_of(json: &str) -> String {
    Node::parse(json).ok().and_then(Node::as_str).unwrap_or(json.into()).into_owned()
}
