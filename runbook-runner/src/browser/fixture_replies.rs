//! Answers the calls of a mocked ui runbook from its fixtures.

use std::sync::Mutex;
use std::time::UNIX_EPOCH;

use bytes::Bytes;
use hyper::header::{self, HeaderName, HeaderValue};
use hyper::{Method, StatusCode};
use percent_encoding::percent_decode_str;
use reqwest::Url;
use runbook_core::json::Json;
use runbook_core::lock;
use runbook_format::StepId;
use runbook_format::fixtures::{Call, Fixture, Fixtures};

use crate::mock::{self, Answer, Journal, Responder};

#[derive(Default)]
pub(super) struct MockState {
    pub(super) fixtures: Fixtures,
    pub(super) step: Option<StepId>,
    /// The calls of the current step.
    pub(super) journal: Journal<Call>,
    pub(super) unanswered: Vec<String>,
    /// Each status with its time, in Unix milliseconds.
    pub(super) served_errors: Vec<(f64, u16)>,
}

/// The form in which fixtures are matched.
pub(super) fn call(method: &Method, url: &Url, body: Option<Json>) -> Call {
    let path = percent_decode_str(url.path()).decode_utf8_lossy().into_owned();
    Call { method: method.to_string(), path, query: url.query_pairs().into_owned().collect(), body }
}

impl Responder for Mutex<MockState> {
    fn respond(&self, received: mock::Call) -> Answer {
        let mut state = lock(self);
        let mut fixture = None;
        if let Ok(bytes) = &received.body {
            let text = String::from_utf8_lossy(bytes);
            let body =
                (!text.is_empty()).then(|| Json::parse(&text).unwrap_or_else(|_| (*text).into()));
            let call = call(&received.method, &received.url, body);
            fixture = state.fixtures.find(state.step.as_ref(), &call).cloned();
            state.journal.add(call, bytes.len());
        }
        let line = received.line();
        let Some(fixture) = fixture else {
            state.unanswered.push(line);
            return Answer::not_implemented();
        };
        if fixture.status >= 400 {
            let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64() * 1000.0;
            state.served_errors.push((now, fixture.status));
        }
        let mut reply = hyper::Response::default();
        if fill_reply(&fixture, &mut reply).is_none() {
            state.unanswered.push(format!("{line}, as {} has an invalid header", fixture.file));
        }
        Answer::Reply(reply)
    }
}

/// `None` if one of the fixture's headers cannot be sent.
fn fill_reply(fixture: &Fixture, reply: &mut hyper::Response<Bytes>) -> Option<()> {
    *reply.status_mut() = StatusCode::from_u16(fixture.status).unwrap_or_default();
    let headers = reply.headers_mut();
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    for (name, value) in &fixture.headers {
        let name = HeaderName::try_from(name).ok()?;
        headers.append(header::ACCESS_CONTROL_EXPOSE_HEADERS, name.clone().into());
        headers.insert(name, HeaderValue::try_from(value).ok()?);
    }
    let is_json = headers[header::CONTENT_TYPE].to_str().is_ok_and(|kind| kind.contains("json"));
    if let Some(body) = &fixture.body {
        let text = if is_json { body.node().compact() } else { body.text().into_owned() };
        *reply.body_mut() = text.into();
    }
    Some(())
}
