//! Where each `<name>` of a runbook is captured and read.

use std::collections::BTreeMap;

use super::code::Code;
use super::setup::SetupRequest;
use super::step::StepScript;
use crate::Runbook;
use crate::request::without_comments;
use crate::syntax::{Bullet, Part};
use crate::template::names;

/// Where each `<name>` of a runbook is captured and read. Steps are given by their index.
#[derive(Debug, Clone, Default)]
pub struct NameUses {
    by_name: BTreeMap<String, Uses>,
    has_functions: bool,
}

#[derive(Debug, Clone, Default)]
struct Uses {
    mentioned_by: Vec<usize>,
    captured_by: Vec<usize>,
    /// By a block of Preconditions or Cleanup.
    is_captured_in_setup: bool,
    is_read_in_cleanup: bool,
    is_column: bool,
}

impl NameUses {
    pub(super) fn new(
        runbook: &Runbook,
        code: &Code,
        steps: &[StepScript],
        preconditions: &[SetupRequest],
        cleanup: &[SetupRequest],
    ) -> Self {
        let has_functions = code.has_preconditions
            || code.has_cleanup
            || !code.covers.is_empty()
            || !code.by_hand.is_empty();
        let mut all = Self { by_name: BTreeMap::new(), has_functions };
        for (index, step) in steps.iter().enumerate() {
            for name in step.all_remarks().flat_map(|remarks| &remarks.mentions) {
                push_once(&mut all.entry(name).mentioned_by, index);
            }
            for column in step.rows().iter().flat_map(|rows| &rows.columns) {
                all.entry(&column.value).is_column = true;
            }
            for (name, _) in step.capturable() {
                push_once(&mut all.entry(name).captured_by, index);
            }
        }
        for (name, _) in preconditions.iter().chain(cleanup).flat_map(|it| it.checks.capturable()) {
            all.entry(name).is_captured_in_setup = true;
        }
        for name in cleanup.iter().flat_map(|it| it.checks.names()) {
            all.entry(name).is_read_in_cleanup = true;
        }
        for bullet in &runbook.cleanup {
            for name in read_by_cleanup(bullet, code.has_cleanup) {
                all.entry(name).is_read_in_cleanup = true;
            }
        }
        all
    }

    fn entry(&mut self, name: &str) -> &mut Uses {
        self.by_name.entry(name.to_owned()).or_default()
    }

    /// Every name that a step or Cleanup mentions, or that a block captures.
    pub fn all(&self) -> impl Iterator<Item = &str> {
        self.by_name.keys().map(String::as_str)
    }

    /// The steps that could capture `name`, in file order.
    pub fn captured_by(&self, name: &str) -> &[usize] {
        self.by_name.get(name).map_or(&[], |uses| &uses.captured_by)
    }

    /// The steps that mention `name` outside a note, in file order.
    pub fn mentioned_by(&self, name: &str) -> &[usize] {
        self.by_name.get(name).map_or(&[], |uses| &uses.mentioned_by)
    }

    /// Whether some block captures `name`, in one pass or another.
    pub fn is_captured(&self, name: &str) -> bool {
        self.by_name
            .get(name)
            .is_some_and(|uses| uses.is_captured_in_setup || !uses.captured_by.is_empty())
    }

    /// Whether a block or a table gives `name` a value, in one pass or another.
    pub fn gets_a_value(&self, name: &str) -> bool {
        self.is_captured(name) || self.by_name.get(name).is_some_and(|uses| uses.is_column)
    }

    /// Whether the runbook has a function, which may read any name.
    pub fn may_be_read_by_code(&self) -> bool {
        self.has_functions
    }

    /// Whether Cleanup reads `name`.
    pub fn is_read_in_cleanup(&self, name: &str) -> bool {
        self.by_name.get(name).is_some_and(|uses| uses.is_read_in_cleanup)
    }
}

fn push_once(steps: &mut Vec<usize>, step: usize) {
    if steps.last() != Some(&step) {
        steps.push(step);
    }
}

/// The names in the bullet's blocks, if it sends a request. A function reads its prose too.
fn read_by_cleanup(bullet: &Bullet, has_function: bool) -> Vec<&str> {
    let is_request = |part: &Part| matches!(part, Part::Block(block) if block.language == "http");
    let sends = bullet.parts.iter().any(is_request);
    let mut read = Vec::new();
    for part in &bullet.parts {
        match part {
            Part::Block(block) if sends || has_function => {
                read.extend(names(without_comments(block.content.as_str())));
            }
            Part::Prose(text) if has_function => read.extend(names(text.as_str())),
            _ => {}
        }
    }
    read
}
