//! `mass-assignment` and `odd-input`: a step's request with one value that the document rules out.

use runbook_core::diagnostic::Spanned;
use runbook_format::config::ProbeKind;
use runbook_format::request::{self, Body};
use runbook_format::template::{Template, quote_bare_names};
use serde_json::Value;

use super::attempt::{Attempt, Sent, Verdict};
use super::lasting::LastingStep;
use super::model::{Aim, Oddity, Probe};
use super::{blocks, document, records, route};
use crate::{Request, Result};

/// What stands in a path or a query for a number, a date or an id of some format.
const ODD_TEXT: &str = "not-valid";

/// One probe for each value that the document lets us get wrong.
pub(super) async fn expand(attempt: &mut Attempt<'_>) -> Result<Verdict> {
    let request = attempt.step_request().await?;
    if attempt.objection(&request).await?.is_some() || document::is_open(attempt.pass, &request) {
        return Ok(Verdict::Moot);
    }
    let oddities = document::oddities(attempt.pass, &request).into_iter().map(Aim::OddInput);
    let read_only = document::read_only(attempt.pass, &request).into_iter();
    let aims = oddities.chain(read_only.map(|(path, values)| Aim::MassAssignment { path, values }));
    Ok(Verdict::Replaced(aims.map(|aim| Probe { aim, ..attempt.probe.clone() }).collect()))
}

fn set(body: &mut Value, path: &[String], value: &Value) -> Option<()> {
    let (last, parents) = path.split_last()?;
    let parent = parents.iter().try_fold(body, |inner, key| inner.get_mut(key))?;
    parent.as_object_mut()?.insert(last.clone(), value.clone());
    Some(())
}

/// Gives a field of the JSON body a value, both as it is sent and as it is written.
fn set_field(
    request: &mut Request,
    written: &mut request::Request,
    path: &[String],
    value: &Value,
) -> Option<()> {
    let mut body = serde_json::from_slice(request.body()).ok()?;
    set(&mut body, path, value)?;
    request.set_body(body.to_string());
    if let Some(Spanned { value: Body::Written(text), .. }) = &mut written.body
        && let Ok(mut with_names) = serde_json::from_str::<Value>(&quote_bare_names(text))
    {
        set(&mut with_names, path, value);
        *text = with_names.to_string();
    }
    Some(())
}

/// The app may give the property one of the values by itself, but not each of two.
pub(super) async fn assign(
    attempt: &mut Attempt<'_>,
    path: &[String],
    values: &[Value],
) -> Result<Verdict> {
    let (Some((value, others)), Some(key)) = (values.split_first(), path.last()) else {
        return Ok(Verdict::Moot);
    };
    let (mut request, mut written) = (attempt.step_request().await?, attempt.written.clone());
    if set_field(&mut request, &mut written, path, value).is_none() {
        return Ok(Verdict::Moot);
    }
    let sent = attempt.send(request, route::line(&written), None).await?;
    attempt.capture(&sent).await?;
    let body =
        records::json_of(&sent.response).filter(|_| sent.response.is_success()).unwrap_or_default();
    // The reply may wrap the record, where the request does not.
    let wrappers = body
        .as_object()
        .into_iter()
        .flatten()
        .filter(|_| path.len() == 1 && body.get(key).is_none());
    let mut places: Vec<Vec<&String>> = vec![path.iter().collect()];
    places.extend(wrappers.map(|(wrapper, _)| vec![wrapper, key]));
    let holds_it = |place: &&Vec<&String>| {
        place.iter().try_fold(&body, |inner, key| inner.get(key)) == Some(value)
    };
    let Some(place) = places.iter().find(holds_it) else {
        sent.require_an_answer()?;
        return Ok(Verdict::Clean);
    };
    if !others.is_empty() {
        let aim = Aim::MassAssignment { path: path.to_vec(), values: others.to_vec() };
        return Ok(Verdict::Replaced(vec![Probe { aim, ..attempt.probe.clone() }]));
    }
    let place = place.iter().map(|key| key.as_str()).collect::<Vec<_>>().join(".");
    let message = format!(
        "{} set `{place}` to {value} with `{}`, but the OpenAPI document marks it `readOnly`",
        attempt.who(),
        sent.line,
    );
    let expected = format!("{}. `{place}` is not `{value}`.", sent.status());
    let mut step = LastingStep::new("A read-only field cannot be set", written, expected);
    step.succeeds = true;
    let (paste, place) = (attempt.paste(step), (message, attempt.written.target.span));
    Ok(Verdict::Found(vec![attempt.discovery(ProbeKind::MassAssignment, &sent, place, paste)]))
}

/// `path` with [`ODD_TEXT`] for the segment that has so many others after it.
fn with_odd_segment(path: &str, from_end: usize) -> Option<String> {
    let mut segments: Vec<_> = path.split('/').collect();
    *segments.iter_mut().rev().filter(|segment| !segment.is_empty()).nth(from_end)? = ODD_TEXT;
    Some(segments.join("/"))
}

fn with_odd_value(query: &str, name: &str) -> String {
    let name = crate::http::percent_encode(name);
    let others =
        query.split('&').filter(|pair| !pair.is_empty() && pair.split('=').next() != Some(&name));
    others.map(String::from).chain([format!("{name}={ODD_TEXT}")]).collect::<Vec<_>>().join("&")
}

pub(super) async fn odd_input(attempt: &mut Attempt<'_>, oddity: &Oddity) -> Result<Verdict> {
    let (mut request, mut written) = (attempt.step_request().await?, attempt.written.clone());
    let target = written.target.value.to_string();
    let (path, query) = target.split_once('?').unwrap_or((&target, ""));
    let mut is_of_the_step = true;
    let what = match oddity {
        Oddity::Segment { from_end } => {
            let both = with_odd_segment(request.url.path(), *from_end)
                .zip(with_odd_segment(path, *from_end));
            let Some((sent, shown)) = both.filter(|_| written.target.value.as_name().is_none())
            else {
                return Ok(Verdict::Moot);
            };
            request.url.set_path(&sent);
            written.target.value = Template::new(&target.replacen(path, &shown, 1));
            "a path value of the wrong type".to_owned()
        }
        Oddity::Query { .. } if written.target.value.as_name().is_some() => {
            return Ok(Verdict::Moot);
        }
        Oddity::Query { name } => {
            is_of_the_step = request.url.query_pairs().any(|(other, _)| other == *name);
            let sent = with_odd_value(request.url.query().unwrap_or_default(), name);
            request.url.set_query(Some(&sent));
            written.target.value =
                Template::new(&format!("{path}?{}", with_odd_value(query, name)));
            format!("a `{name}` of the wrong type")
        }
        Oddity::Field { path, value } => {
            if set_field(&mut request, &mut written, path, value).is_none() {
                return Ok(Verdict::Moot);
            }
            format!("`{}` set to {value}", path.join("."))
        }
    };
    let sent = attempt.send(request, route::line(&written), None).await?;
    attempt.capture(&sent).await?;
    judge(attempt, &sent, written, &format!("with {what}"), is_of_the_step).await
}

pub(super) async fn read_what_is_gone(attempt: &mut Attempt<'_>) -> Result<Verdict> {
    let account = attempt.pass.context.script.steps[attempt.probe.step].account.as_ref();
    let Ok(request) = attempt.pass.request(attempt.written, account) else {
        return Ok(Verdict::Moot);
    };
    if attempt.objection(&request).await?.is_some() || document::is_open(attempt.pass, &request) {
        return Ok(Verdict::Moot);
    }
    let sent = attempt.send(request, route::line(attempt.written), None).await?;
    // No step can follow Cleanup, so the lasting one asks for a record that never was.
    let mut written = attempt.written.clone();
    if let Some(name) = route::path_names(&written).pop() {
        let value = crate::http::Values::scalar(&attempt.pass.names, &name).unwrap_or_default();
        let unknown = match () {
            () if value.parse::<u64>().is_ok() => "2000000000",
            () if uuid::Uuid::try_parse(&value).is_ok() => "<new uuid>",
            () => "gone-<unique>",
        };
        let target = written.target.value.to_string().replace(&format!("<{name}>"), unknown);
        written.target.value = Template::new(&blocks::as_written(&target, attempt.pass));
    }
    judge(attempt, &sent, written, "after Cleanup", true).await
}

/// A value that only the document knows may need others beside it, so only a 5xx counts there.
async fn judge(
    attempt: &mut Attempt<'_>,
    sent: &Sent,
    written: request::Request,
    how: &str,
    is_of_the_step: bool,
) -> Result<Verdict> {
    let mut fault = None;
    if sent.status() >= 500 {
        fault = Some("and bad input must not end in a 5xx".to_owned());
    } else {
        sent.require_an_answer()?;
        if is_of_the_step {
            let breach = document::breach(attempt.pass, &sent.request, &sent.response);
            fault = breach.map(|breach| format!("but {breach}"));
        }
    }
    let Some(fault) = fault else { return Ok(Verdict::Clean) };
    let message =
        format!("{} got {} from `{}` {how}, {fault}", attempt.who(), sent.status(), sent.line);
    // A run holds the reply against the document too.
    let expected = if sent.response.is_success() { "2xx." } else { "4xx." };
    let paste = attempt.paste(LastingStep::new(
        "Odd input gets a documented response",
        written,
        expected.into(),
    ));
    let place = (message, attempt.written.target.span);
    Ok(Verdict::Found(vec![attempt.discovery(ProbeKind::OddInput, sent, place, paste)]))
}
