//! Which data is a pass's own: what it has written, and the ids that it was given.

use std::collections::BTreeSet;

use runbook_format::pattern::{Pattern, PatternKind};
use runbook_format::phrases::api::{Check, Checks, Predicate};
use runbook_format::request::Request;
use runbook_format::script::Script;
use serde_json::Value;

use super::route;
use crate::Response;
use crate::http::Values;
use crate::pass::PassState;

/// A shorter value may stand anywhere by chance.
pub(super) const SHORTEST_VALUE: usize = 6;

/// Each request of Preconditions, of a `Given:` and of a step, with its checks.
fn exchanges(script: &Script) -> impl Iterator<Item = (&Request, &Checks)> {
    let given = script.steps.iter().flat_map(|step| step.given_requests());
    let setup =
        script.preconditions.iter().chain(given).map(|setup| (&setup.request, &setup.checks));
    let steps = script.steps.iter().filter_map(route::of_step);
    setup.chain(steps.map(|(api, request)| (request, &api.expected.common().checks)))
}

/// The writes that may give `name` its value.
pub(super) fn makers<'s>(script: &'s Script, name: &str) -> Vec<(&'s Request, &'s Checks)> {
    exchanges(script).filter(|(request, checks)| makes(request, checks, name)).collect()
}

/// Whether this is a write whose reply may give `name` its value, since it does not send it itself.
pub(super) fn makes(request: &Request, checks: &Checks, name: &str) -> bool {
    !request.method.is_safe()
        && !request.names().contains(&name)
        && checks.capturable().iter().any(|(captured, _)| *captured == name)
}

/// Each key of a `json` block whose value is one name, and that name.
pub(super) fn keyed_names(checks: &Checks) -> Vec<(String, String)> {
    let mut pairs = Vec::new();
    each_member(checks, |key, value| {
        if let PatternKind::Name(name) = &value.kind {
            pairs.push((key, name.clone()));
        }
    });
    pairs
}

/// The keys that the checks rule out.
pub(super) fn absent_keys(checks: &Checks) -> Vec<String> {
    let mut keys = Vec::new();
    each_member(checks, |key, value| keys.extend(value.is_absent().then_some(key)));
    for phrase in &checks.phrases {
        if let Check::Value(_, Predicate::HasNoKey(key)) = &phrase.value {
            keys.extend(
                key.name.as_text().and_then(|path| path.rsplit('.').next()).map(String::from),
            );
        }
    }
    keys
}

fn each_member(checks: &Checks, mut visit: impl FnMut(String, &Pattern)) {
    let Some(block) = &checks.body else { return };
    block.walk(&mut |pattern| {
        if let PatternKind::Object(object) = &pattern.kind {
            for (key, value) in &object.members {
                visit(key.to_string(), value);
            }
        }
    });
}

pub(super) fn json_of(response: &Response) -> Option<Value> {
    serde_json::from_str(response.text().ok()?).ok()
}

/// A string's content, or the JSON of a number.
pub(super) fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

/// Calls `visit` with the value, and with each one inside it.
pub(super) fn walk<'v>(value: &'v Value, visit: &mut impl FnMut(&'v Value)) {
    visit(value);
    match value {
        Value::Array(items) => items.iter().for_each(|item| walk(item, visit)),
        Value::Object(members) => members.values().for_each(|member| walk(member, visit)),
        _ => {}
    }
}

/// The strings and numbers of a JSON body, or the values of a form.
pub(super) fn values_in(body: &[u8]) -> BTreeSet<String> {
    let mut values = BTreeSet::new();
    match serde_json::from_slice::<Value>(body) {
        Ok(json) => walk(&json, &mut |value| values.extend(scalar(value))),
        Err(_) => values.extend(form_urlencoded::parse(body).map(|(_, value)| value.into_owned())),
    }
    values
}

/// All that the pass has written or captured.
pub(super) fn own_values(pass: &PassState) -> BTreeSet<String> {
    let mut values: BTreeSet<_> =
        pass.history.written().iter().flat_map(|body| values_in(body)).collect();
    for (_, value) in pass.names.bound() {
        values.extend(values_in(value.node().raw().as_bytes()));
    }
    // A refusal may well say who asked, and who would be allowed.
    let accounts = &pass.context.runbook.project_accounts;
    values.retain(|value| {
        value.chars().count() >= SHORTEST_VALUE
            && !accounts.iter().any(|it| it.as_str().eq_ignore_ascii_case(value))
    });
    values
}

/// The ids that writes have given this pass, each with its key.
pub(super) fn own_ids(pass: &PassState) -> Vec<(String, String)> {
    let (bound, mut ids) = (pass.names.bound(), Vec::new());
    for (_, checks) in exchanges(&pass.context.script).filter(|(it, _)| !it.method.is_safe()) {
        for (key, name) in keyed_names(checks) {
            let value = bound.iter().find(|(other, _)| *other == name);
            ids.extend(value.map(|(_, value)| (key, value.text().into_owned())));
        }
    }
    ids
}

/// Whether the path of `request` names something that no other pass knows of.
pub(super) fn is_private(request: &Request, pass: &PassState) -> bool {
    let is_made_here = |name: &String| {
        !makers(&pass.context.script, name).is_empty()
            || name.starts_with("new uuid")
            || pass.names.scalar(name).is_ok_and(|value| value.contains(&pass.context.unique))
    };
    pass.context.environment.app.is_in_process()
        || route::path_names(request).iter().any(is_made_here)
}
