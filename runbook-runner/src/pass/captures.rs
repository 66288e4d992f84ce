//! Which names may capture a value. If any could, a typo would match anything and stay green.

use runbook_core::keywords::Keyword;
use runbook_core::spelling::near_miss;
use runbook_format::PlannedCell;
use runbook_format::pattern::{Type, is_built_in};
use runbook_format::phrases::api::Checks;

use super::context::PassContext;
use super::names::PassNames;
use crate::check::{Meaning, Names};
use crate::{Error, Result};

/// What people write for a type, and the type that they mean.
const SHORT_TYPES: [(&str, &str); 3] = [("int", "integer"), ("bool", "boolean"), ("str", "string")];

/// [`Checks`] whose captures are all allowed.
pub(crate) struct Prepared<'c> {
    pub(super) checks: &'c Checks,
    to_capture: Vec<&'c str>,
}

impl<'c> Prepared<'c> {
    /// Fails on a name that has no value and may not take one, before anything is sent.
    pub(crate) fn new(checks: &'c Checks, names: &PassNames) -> Result<Self> {
        let is_free =
            |name| names.context.custom_type(name).is_none() && names.find(name).is_none();
        let mut to_capture = Vec::new();
        for (name, span) in checks.capturable() {
            if is_free(name) {
                may_capture(name, names).map_err(|error| error.at(span))?;
                to_capture.push(name);
            }
        }
        // A replaced block checks nothing, so its captures need no reader.
        for (name, _) in checks.replaced_body.iter().flat_map(|block| block.capturable()) {
            if is_free(name) && !is_built_in(name) && names.earlier_captor(name).is_none() {
                to_capture.push(name);
            }
        }
        Ok(Self { checks, to_capture })
    }

    /// What each name of the checks means now.
    pub(super) fn meanings(&self, names: &PassNames) -> Names {
        let mut meanings = Names::default();
        for name in self.checks.names() {
            if meanings.get(name).is_none()
                && let Some(meaning) = self.meaning(name, names)
            {
                meanings.insert(name, meaning);
            }
        }
        meanings
    }

    fn meaning(&self, name: &str, names: &PassNames) -> Option<Meaning> {
        if let Some(fits) = names.context.custom_type(name) {
            return Some(Meaning::Type(fits));
        }
        match names.find(name) {
            Some(Ok(binding)) => Some(Meaning::Value(binding.value)),
            Some(Err(_)) => Some(Meaning::Missing),
            None if self.to_capture.contains(&name) => Some(Meaning::Capture),
            None => names.is_meant_as_name(name).then_some(Meaning::Missing),
        }
    }
}

fn may_capture(name: &str, names: &PassNames) -> Result {
    let context = &names.context;
    if let Some(meant) = nearest_type(name, context) {
        let message =
            format!("`<{name}>` is too close to a type to be captured; did you mean `<{meant}>`?");
        return Err(Error::blocked(message).help("spell the type exactly, or choose another name"));
    }
    if is_built_in(name) || names.earlier_captor(name).is_some() {
        return Err(names.unbound(name));
    }
    if context.cell().is_none_or(|cell| is_read_again(name, cell, context)) {
        return Ok(());
    }
    let message =
        format!("`<{name}>` has no value, and nothing reads it again, so it would match anything");
    Err(Error::blocked(message + &names.did_you_mean(name))
        .help("write `<any>` or another type, or read the name in a child step or in Cleanup"))
}

fn nearest_type(name: &str, context: &PassContext) -> Option<&'static str> {
    if let Some((_, meant)) = SHORT_TYPES.into_iter().find(|(short, _)| *short == name) {
        return Some(meant);
    }
    let custom = context.custom_types.iter().map(|(name, _)| *name);
    near_miss(name, Type::WORDS.iter().copied().chain(custom))
}

/// By the same step, by Cleanup or by a descendant.
fn is_read_again(name: &str, cell: PlannedCell, context: &PassContext) -> bool {
    let script = &context.script;
    let is_descendant = |&step: &usize| context.runbook.tree.descends(step, cell.step);
    script.steps[cell.step].times_mentioned(cell, name) > 1
        || script.names.is_read_in_cleanup(name)
        || !context.is_isolated && script.names.mentioned_by(name).iter().any(is_descendant)
}
