//! Which names may capture a value. If any could, a typo would match anything and stay green.

use std::collections::BTreeSet;
use std::sync::Arc;

use reqwest::Url;
use runbook_core::keywords::Keyword;
use runbook_core::spelling::near_miss;
use runbook_format::pattern::{Type, is_built_in};
use runbook_format::phrases::api::Checks;
use runbook_format::{PlannedCell, is_variable_name};

use super::context::PassContext;
use super::files;
use super::names::PassNames;
use crate::check::{Meaning, Names};
use crate::{Error, Request, Result};

/// What people write for a type, and the type that they mean.
const SHORT_TYPES: [(&str, &str); 3] = [("int", "integer"), ("bool", "boolean"), ("str", "string")];

/// A name of these words alone describes a type, and names nothing.
const TYPE_WORDS: &str = "a an any some non not no nonempty empty blank null nullable optional or of \
    valid positive negative string strings integer integers int number numbers float decimal boolean \
    bool array object objects uuid uuids iso 8601 iso8601 rfc 3339 rfc3339";

/// Each of these is a fair name for a value, and also what people write for a type.
const TYPES_OR_NAMES: &str =
    "email url uri date time datetime date-time timestamp token jwt hash text";

/// [`Checks`] whose captures are all allowed.
pub(crate) struct Prepared<'c> {
    pub(super) checks: &'c Checks,
    to_capture: BTreeSet<&'c str>,
    /// Of the request, if there is something to capture. A link in the reply is relative to it.
    pub(super) url: Option<Arc<Url>>,
    pub(super) is_write: bool,
}

impl<'c> Prepared<'c> {
    /// Fails on a name that has no value and may not take one, before anything is sent.
    pub(crate) fn new(
        checks: &'c Checks,
        request: Option<&Request>,
        names: &PassNames,
    ) -> Result<Self> {
        files::read_expected(&names.context, checks)?;
        let mut to_capture = BTreeSet::new();
        for (name, span) in checks.capturable() {
            if is_free(name, names) {
                refuse_mistakes(name, names)
                    .and_then(|()| require_reader(name, names))
                    .map_err(|error| error.at(span))?;
                to_capture.insert(name);
            }
        }
        // A replaced block checks nothing, so its captures need no reader.
        for (name, _) in checks.replaced_body.iter().flat_map(|block| block.capturable()) {
            if is_free(name, names) && refuse_mistakes(name, names).is_ok() {
                to_capture.insert(name);
            }
        }
        Ok(Self::capturing(to_capture, checks, request))
    }

    /// For checks whose result is not the cell's. Any name with no value may capture.
    pub(super) fn unrestricted(
        checks: &'c Checks,
        request: Option<&Request>,
        names: &PassNames,
    ) -> Self {
        let capturable = checks.capturable().into_iter().map(|(name, _)| name);
        let free =
            capturable.filter(|name| is_free(name, names) && refuse_mistakes(name, names).is_ok());
        Self::capturing(free.collect(), checks, request)
    }

    fn capturing(
        to_capture: BTreeSet<&'c str>,
        checks: &'c Checks,
        request: Option<&Request>,
    ) -> Self {
        let url =
            request.filter(|_| !to_capture.is_empty()).map(|request| Arc::new(request.url.clone()));
        Self { checks, to_capture, url, is_write: request.is_some_and(Request::is_write) }
    }

    /// The names that the response is to give a value.
    pub(super) fn to_capture(&self) -> impl Iterator<Item = &str> {
        self.to_capture.iter().copied()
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
            None if self.to_capture.contains(name) => Some(Meaning::Capture),
            None => names.is_meant_as_name(name).then_some(Meaning::Missing),
        }
    }
}

fn is_free(name: &str, names: &PassNames) -> bool {
    names.context.custom_type(name).is_none() && names.find(name).is_none()
}

/// Refuses a name that was surely meant to have a value already, or to be a type.
fn refuse_mistakes(name: &str, names: &PassNames) -> Result {
    let context = &names.context;
    if let Some(meant) = nearest_type(name, context) {
        let message = format!(
            "`<{name}>` looks like a misspelled type, so it is not captured; did you mean \
                 `<{meant}>`?"
        );
        return Err(Error::blocked(message).help("spell the type exactly, or choose another name"));
    }
    if name.split([' ', '-', '_']).all(|word| is_among(word, TYPE_WORDS)) && name.len() > 3 {
        let message = format!("`<{name}>` is not a type, and as a name it would match anything");
        return Err(Error::blocked(message).help(format!(
            "write one of <{}>, or add the type with `#[placeholder]`",
            Type::WORDS.join(">, <")
        )));
    }
    if is_built_in(name) || names.earlier_captor(name).is_some() {
        return Err(names.unbound(name));
    }
    if is_variable_name(name) {
        let message = format!("`<{name}>` has no value, and a name in capitals never captures one");
        let file = &context.environment.project.config.secrets_file;
        let help = format!(
            "set {name} in {file} or in `harness.values`; to capture, write the name in lowercase"
        );
        return Err(Error::blocked(message).help(help));
    }
    if let Some(meant) = names.likely_meant(name) {
        let message =
            format!("`<{name}>` has no value, and looks like a misspelling of `<{meant}>`");
        return Err(Error::blocked(message).help(format!(
            "write `<{meant}>` to compare with it, or choose a name that differs more"
        )));
    }
    Ok(())
}

fn require_reader(name: &str, names: &PassNames) -> Result {
    let context = &names.context;
    let is_fine = match context.cell() {
        Some(cell) => is_read_again(name, cell, context),
        None => !is_among(name, TYPES_OR_NAMES) || may_be_read_anywhere(name, context),
    };
    if is_fine {
        return Ok(());
    }
    if let Some(cell) = context.cell().filter(|_| !context.is_isolated)
        && let Some(&user) =
            context.script.names.mentioned_by(name).iter().find(|&&it| it > cell.step)
        && !context.script.names.captured_by(name).contains(&user)
    {
        let [own, user] = [cell.step, user].map(|step| &context.runbook.steps[step].id.value);
        let message =
            format!("{user} uses `<{name}>`, but does not depend on {own}, which captures it");
        return Err(Error::blocked(message)
            .help(format!("write `Parents: {own}` under the heading of {user}")));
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
    let step = &script.steps[cell.step];
    // A `Given:` runs for every role, so its capture may serve the request, or another role's line.
    let serves_the_step = step.is_captured_by_given(name)
        && (step.times_mentioned_at_all(name) > 1 || script.names.may_be_read_by_code());
    step.times_mentioned(cell, name) > 1
        || serves_the_step
        || script.names.is_read_in_cleanup(name)
        || !context.is_isolated && script.names.mentioned_by(name).iter().any(is_descendant)
}

fn may_be_read_anywhere(name: &str, context: &PassContext) -> bool {
    let written = format!("<{name}>");
    context.script.names.may_be_read_by_code()
        || context.runbook.source.texts().flat_map(|text| text.matches(&written)).count() > 1
}

fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|known| known.eq_ignore_ascii_case(word))
}
