//! A server on loopback that answers from fixtures, and remembers what it was sent.

use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::time::UNIX_EPOCH;

use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper::header::{self, HeaderMap, HeaderName, HeaderValue};
use hyper::server::conn::http1;
use hyper::{Method, StatusCode};
use hyper_util::rt::TokioIo;
use percent_encoding::percent_decode_str;
use reqwest::Url;
use runbook_core::json::Json;
use runbook_core::lock;
use runbook_format::StepId;
use runbook_format::fixtures::{Call, Fixture, Fixtures};
use tokio::net::TcpListener;

const MAX_BODY_BYTES: usize = 16 << 20;

type MockResponse = hyper::Response<Full<Bytes>>;

#[derive(Default)]
pub(super) struct MockState {
    pub(super) fixtures: Fixtures,
    pub(super) step: Option<StepId>,
    /// Those of the current step.
    pub(super) calls: Vec<Call>,
    pub(super) unanswered: Vec<String>,
    /// Each status with its time, in Unix milliseconds.
    pub(super) served_errors: Vec<(f64, u16)>,
}

pub(super) async fn serve(listener: TcpListener, state: Arc<Mutex<MockState>>) {
    while let Ok((stream, _)) = listener.accept().await {
        let state = state.clone();
        let service = hyper::service::service_fn(move |request| answer(state.clone(), request));
        // A connection that stayed open would bring the next pass's calls here.
        let mut builder = http1::Builder::new();
        tokio::spawn(builder.keep_alive(false).serve_connection(TokioIo::new(stream), service));
    }
}

pub(super) fn call(method: &Method, url: &Url, body: Option<Json>) -> Call {
    let path = percent_decode_str(url.path()).decode_utf8_lossy().into_owned();
    Call { method: method.to_string(), path, query: url.query_pairs().into_owned().collect(), body }
}

async fn answer(
    state: Arc<Mutex<MockState>>,
    request: hyper::Request<Incoming>,
) -> Result<MockResponse, Infallible> {
    let (head, body) = request.into_parts();
    let mut response = hyper::Response::new(Full::default());
    allow_other_origins(&head.headers, response.headers_mut());
    if head.method == Method::OPTIONS
        && head.headers.contains_key(header::ACCESS_CONTROL_REQUEST_METHOD)
    {
        return Ok(response);
    }
    let call = read_call(&head.method, &head.uri, body).await;
    let mut state = lock(&state);
    let fixture =
        call.as_ref().and_then(|call| state.fixtures.find(state.step.as_ref(), call)).cloned();
    state.calls.extend(call);
    let line = format!("{} {}", head.method, head.uri);
    let Some(fixture) = fixture else {
        state.unanswered.push(line);
        *response.status_mut() = StatusCode::NOT_IMPLEMENTED;
        return Ok(response);
    };
    if fixture.status >= 400 {
        let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64() * 1000.0;
        state.served_errors.push((now, fixture.status));
    }
    if fill_response(&fixture, &mut response).is_none() {
        state.unanswered.push(format!("{line}, as {} has a header that is none", fixture.file));
    }
    Ok(response)
}

/// The page has another origin, so its browser asks for permission first.
fn allow_other_origins(asked: &HeaderMap, granted: &mut HeaderMap) {
    for (question, answer) in [
        (header::ORIGIN, header::ACCESS_CONTROL_ALLOW_ORIGIN),
        (header::ACCESS_CONTROL_REQUEST_METHOD, header::ACCESS_CONTROL_ALLOW_METHODS),
        (header::ACCESS_CONTROL_REQUEST_HEADERS, header::ACCESS_CONTROL_ALLOW_HEADERS),
    ] {
        if let Some(value) = asked.get(question) {
            granted.insert(answer, value.clone());
        }
    }
    granted.insert(header::ACCESS_CONTROL_ALLOW_CREDENTIALS, HeaderValue::from_static("true"));
}

async fn read_call(method: &Method, uri: &hyper::Uri, body: Incoming) -> Option<Call> {
    let bytes = Limited::new(body, MAX_BODY_BYTES).collect().await.ok()?.to_bytes();
    let target = uri.path_and_query().map_or("/", |target| target.as_str());
    let url = Url::parse(&format!("http://mock{target}")).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    let body = (!text.is_empty()).then(|| Json::parse(&text).unwrap_or_else(|_| (*text).into()));
    Some(call(method, &url, body))
}

/// `None` if one of the fixture's headers cannot be sent.
fn fill_response(fixture: &Fixture, response: &mut MockResponse) -> Option<()> {
    *response.status_mut() = StatusCode::from_u16(fixture.status).unwrap_or_default();
    let headers = response.headers_mut();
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
        *response.body_mut() = Full::from(text);
    }
    Some(())
}
