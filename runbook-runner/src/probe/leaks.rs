//! `refusal-leaks` and `list-leaks`: replies that hold what their role may not see.

use std::collections::BTreeSet;

use percent_encoding::percent_decode;
use runbook_format::config::ProbeKind;
use runbook_format::request;
use serde_json::Value;

use super::attempt::{Attempt, Verdict};
use super::lasting::LastingStep;
use super::model::Statement;
use super::{blocks, document, records, route};
use crate::http::Values;
use crate::pass::PassState;
use crate::{Request, Response, Result};

/// A value this long is no word or number that a text could hold by chance.
const UNMISTAKABLE: usize = 16;

/// Those of `values` that the reply holds, and the request did not. The most telling come first.
pub(super) fn given_away(
    values: BTreeSet<String>,
    request: &Request,
    response: &Response,
    unique: &str,
) -> Vec<String> {
    let mut sent = format!("{} ", request.url).replace('+', " ").into_bytes();
    sent.extend(request.headers.values().flat_map(|value| value.as_bytes()));
    sent.extend(request.body());
    let sent = percent_decode(&sent).decode_utf8_lossy().into_owned();
    let sent_values = records::values_in(request.body());
    let (text, scalars) =
        (String::from_utf8_lossy(response.bytes()), records::values_in(response.bytes()));
    let is_given_away = |value: &String| {
        let is_unmistakable = value.contains(unique) || value.len() >= UNMISTAKABLE;
        let is_inside = || text.contains(value) || scalars.iter().any(|it| it.contains(value));
        !sent.contains(value)
            && !request.url.as_str().contains(value)
            && !sent_values.iter().any(|it| it.contains(value))
            && (scalars.contains(value) || is_unmistakable && is_inside())
    };
    let mut found: Vec<_> = values.into_iter().filter(is_given_away).collect();
    found.sort_by_key(|value| (!value.contains(unique), std::cmp::Reverse(value.len())));
    found
}

/// The values by which a reply can be seen to hold the record `name`, or with `None` any of ours.
fn marks(name: Option<&str>, pass: &PassState) -> BTreeSet<String> {
    let (script, unique) = (&pass.context.script, &pass.context.unique);
    let makers = name.map(|name| records::makers(script, name)).unwrap_or_default();
    let mut marks = BTreeSet::new();
    if makers.is_empty() {
        marks = records::own_values(pass);
    }
    for (written, _) in &makers {
        marks.extend(
            pass.request(written, None).iter().flat_map(|it| records::values_in(it.body())),
        );
    }
    // What another record of the pass holds too, such as its parent's slug, is no sign of this one.
    let others = pass.names.bound().into_iter().filter(|(other, _)| Some(other.as_str()) != name);
    let others: Vec<_> = others.map(|(_, value)| value.text().into_owned()).collect();
    let written: Vec<_> =
        pass.history.written().iter().map(|body| records::values_in(body)).collect();
    let is_shared = |value: &String| {
        let holders = written.iter().filter(|body| body.iter().any(|it| it.contains(value)));
        others.contains(value) || holders.count() > 1
    };
    marks.retain(|value| value.contains(unique) && (name.is_none() || !is_shared(value)));
    let id = name.filter(|name| *name != "unique").and_then(|name| pass.names.scalar(name).ok());
    marks.extend(id.filter(|id| id.contains(unique) || id.len() >= UNMISTAKABLE));
    marks
}

/// The first of `keys` that has a value in an item of the pass's own.
fn shown_key<'k>(
    keys: &'k [String],
    body: &Value,
    is_ours: impl Fn(&str, &str) -> bool,
) -> Option<&'k String> {
    let mut shown = None;
    records::walk(body, &mut |item| {
        let Value::Object(members) = item else { return };
        if members
            .iter()
            .any(|(key, value)| records::scalar(value).is_some_and(|it| is_ours(key, &it)))
        {
            records::walk(item, &mut |inner| {
                shown = shown
                    .or(keys.iter().find(|key| inner.get(key).is_some_and(|it| !it.is_null())));
            });
        }
    });
    shown
}

pub(super) async fn list(
    attempt: &mut Attempt<'_>,
    written: &request::Request,
    name: Option<&str>,
    hidden_keys: &[String],
    rule: &Statement,
) -> Result<Verdict> {
    let pass = attempt.pass;
    let marks = marks(name, pass);
    attempt.take_role().await?;
    // Another runbook's list may need names that this pass does not have.
    let Ok(request) = pass.request(written, None) else { return Ok(Verdict::Moot) };
    if attempt.objection(&request).await?.is_some() || document::is_open(pass, &request) {
        return Ok(Verdict::Moot);
    }
    // An id is short, and says which record it is only in the list that the record belongs to.
    let (of_step, of_list) = (route::segments(attempt.written), route::segments(written));
    let is_its_list = match (of_step.strip_prefix(&of_list[..]), name) {
        (Some([next, ..]), Some(name)) => *next == format!("<{name}>"),
        (rest, _) => name.is_none() && rest.is_some_and(<[_]>::is_empty),
    };
    let mut ids = records::own_ids(pass);
    let id = name.and_then(|name| pass.names.scalar(name).ok());
    ids.retain(|(_, value)| is_its_list && id.as_ref().is_none_or(|id| id == value));
    if ids.is_empty() && is_its_list {
        ids.extend(id.map(|id| ("id".to_owned(), id)));
    }
    if marks.is_empty() && ids.is_empty() {
        return Ok(Verdict::Moot);
    }
    let sent = attempt.send(request, route::line(written), None).await?;
    sent.require_an_answer()?;
    if !sent.response.is_success() {
        return Ok(Verdict::Clean);
    }
    let body = records::json_of(&sent.response).unwrap_or_default();
    let is_id = |key: &str, value: &str| ids.iter().any(|id| id.0 == key && id.1 == value);
    let (what, check) = if hidden_keys.is_empty() {
        let leaked = given_away(marks.clone(), &sent.request, &sent.response, &pass.context.unique);
        let keys: Vec<_> = ids.iter().map(|id| id.0.clone()).collect();
        let by_id = || item_with_id(&body, &keys, &is_id).filter(|_| marks.is_empty());
        match (leaked.first(), by_id(), name) {
            (Some(value), ..) => {
                (format!("\"{}\"", blocks::as_written(value, pass)), blocks::lacks(value, pass))
            }
            (None, Some(key), Some(name)) => (
                format!("`<{name}>`"),
                format!("The body does not contain `{{ \"{key}\": \"<{name}>\" }}`."),
            ),
            _ => return Ok(Verdict::Clean),
        }
    } else {
        let is_ours = |key: &str, value: &str| marks.contains(value) || is_id(key, value);
        let Some(key) = shown_key(hidden_keys, &body, is_ours) else { return Ok(Verdict::Clean) };
        (format!("the record's `{key}`"), format!("The body has no `{key}` key."))
    };
    let message = format!("{} got {what} from `{}`, but {}", attempt.who(), sent.line, rule.text);
    let expected = format!("{}. {check}", sent.status());
    let paste =
        attempt.paste(LastingStep::new("The list keeps it back", written.clone(), expected));
    Ok(Verdict::Found(vec![attempt.discovery(
        ProbeKind::ListLeaks,
        &sent,
        (message, rule.span),
        paste,
    )]))
}

/// The key under which an item of a list has one of our ids.
fn item_with_id(
    body: &Value,
    keys: &[String],
    is_id: &impl Fn(&str, &str) -> bool,
) -> Option<String> {
    let mut lists = vec![body];
    lists.extend(body.as_object().into_iter().flat_map(|members| members.values()));
    let items = lists.into_iter().filter_map(Value::as_array).flatten();
    let has = |item: &Value, key: &String| {
        item.get(key).and_then(records::scalar).is_some_and(|it| is_id(key, &it))
    };
    items.into_iter().find_map(|item| keys.iter().find(|key| has(item, key))).cloned()
}
