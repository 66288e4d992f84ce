//! What the probes ask of the OpenAPI document.

use reqwest::Method;
use runbook_format::config::Message;
use runbook_openapi::{Location, Operation, Parameter, Security, Type};
use serde_json::{Value, json};

use super::model::Oddity;
use crate::pass::PassState;
use crate::{Request, Response};

/// The app may give a property one of them by itself.
const ASSIGNED_VALUES: usize = 2;

fn operation<'p>(pass: &'p PassState, request: &Request) -> Option<Operation<'p>> {
    let document = pass.context.environment.contract.as_ref()?.document()?;
    let base = pass.context.base_url().ok()?.url().path().trim_end_matches('/');
    document.find(request.method(), request.url.path(), base)
}

/// Whether the document says that anyone may send it.
pub(super) fn is_open(pass: &PassState, request: &Request) -> bool {
    let security = operation(pass, request).map(Operation::security);
    matches!(security, Some(Security::Public | Security::Optional))
}

/// A valid JSON body for the operation, or `null` for none. `None` if there is no such operation.
pub(super) fn sample_body(pass: &PassState, request: &Request) -> Option<Value> {
    let operation = operation(pass, request)?;
    let takes_json = operation.body_type().is_some_and(|name| name.contains("json"));
    Some(operation.example_body().filter(|_| takes_json).unwrap_or_default())
}

/// Any text is a string, so only a parameter of another type, or of a format, can be wrong.
fn can_be_wrong(parameter: &Parameter, value: &str) -> bool {
    !parameter.types.is_empty() && !parameter.types.contains(&Type::String)
        || uuid::Uuid::try_parse(value).is_ok()
}

pub(super) fn oddities(pass: &PassState, request: &Request) -> Vec<Oddity> {
    let Some(operation) = operation(pass, request) else { return Vec::new() };
    let (path, parameters, mut oddities) = (request.url.path(), operation.parameters(), Vec::new());
    for value in operation.path_values(path) {
        let is_it = |it: &&Parameter| it.location == Location::Path && it.name == value.name;
        let parameter = parameters.iter().find(is_it);
        // A `PUT` could make a record of that name, which Cleanup would not know.
        let may_make_one = request.method == Method::PUT
            && parameter.is_some_and(|it| it.types.contains(&Type::String));
        if parameter.is_some_and(|it| can_be_wrong(it, &value.value)) && !may_make_one {
            let after = path.get(value.range.end..).unwrap_or_default().split('/').skip(1);
            oddities.push(Oddity::Segment { from_end: after.filter(|it| !it.is_empty()).count() });
        }
    }
    // An app that ignores a filter which it cannot read would write to every record.
    for parameter in parameters.iter().filter(|it| it.location == Location::Query) {
        let sent = request.url.query_pairs().find(|(name, _)| *name == parameter.name);
        let is_harmless = !request.is_write() || request.method == Method::POST && sent.is_some();
        if is_harmless && (sent.is_some() || can_be_wrong(parameter, "")) {
            oddities.push(Oddity::Query { name: parameter.name.clone() });
        }
    }
    let body: Value = serde_json::from_slice(request.body()).unwrap_or_default();
    let properties = operation.body_properties();
    for (key, sent) in body.as_object().into_iter().flatten() {
        let types = properties.iter().find(|it| it.name == *key).map(|it| &it.types[..]);
        let value = if sent.is_string() { json!(12345) } else { json!("not-valid") };
        let is_valid =
            |it: &Type| *it == Type::of(&value) || *it == Type::Number && value.is_number();
        if types.is_some_and(|types| !types.is_empty() && !types.iter().any(is_valid)) {
            oddities.push(Oddity::Field { path: vec![key.clone()], value });
        }
    }
    oddities
}

/// Each `readOnly` property that the request leaves out, with two valid values.
pub(super) fn read_only(pass: &PassState, request: &Request) -> Vec<(Vec<String>, Vec<Value>)> {
    let body = serde_json::from_slice::<Value>(request.body()).ok().filter(Value::is_object);
    let (Some(operation), Some(body)) = (operation(pass, request), body) else { return Vec::new() };
    // A request may wrap its record as the reply does.
    let members = body.as_object().into_iter().flatten();
    let wrapper = members
        .clone()
        .find(|(key, inner)| inner.is_object() && (*key == "data" || members.clone().count() == 1));
    let (wrapper, body) = wrapper.map_or((None, &body), |(key, inner)| (Some(key.clone()), inner));
    let mut found = Vec::new();
    for property in operation.read_only_properties() {
        let mut values = property.valid_values;
        // A small id may be that of a record which is not ours, and the app may overwrite it.
        if property.name.eq_ignore_ascii_case("id") && values.iter().all(Value::is_number) {
            values = vec![json!(1_987_654_321), json!(1_987_654_322)];
        }
        values.dedup();
        values.truncate(ASSIGNED_VALUES);
        if request.is_write()
            && values.len() == ASSIGNED_VALUES
            && body.get(&property.name).is_none()
        {
            found.push((wrapper.iter().cloned().chain([property.name]).collect(), values));
        }
    }
    found
}

/// The first way in which the reply differs from the document, but for `knownWrong`.
pub(super) fn breach(pass: &PassState, request: &Request, response: &Response) -> Option<String> {
    let environment = &pass.context.environment;
    let contract = environment.contract.as_ref()?;
    let breaches = contract.check(pass.context.base_url().ok()?, request, response);
    let breach = breaches.iter().find(|breach| breach.message != Message::Request)?;
    Some(breach.describe(contract.document()?, &environment.secrets))
}
