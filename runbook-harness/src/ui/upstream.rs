//! The server that answers for the upstream API in a mocked pass, and what it was sent.

use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, UNIX_EPOCH};

use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper::header::{self, HeaderMap, HeaderName, HeaderValue};
use hyper::server::conn::http1;
use hyper::{Method, StatusCode};
use percent_encoding::percent_decode_str;
use reqwest::Url;
use runbook_core::lock;
use runbook_format::StepId;
use runbook_format::fixtures::{Call, Fixtures};
use runbook_format::script::{self, Checks, Pattern};
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

use crate::check::Criteria;
use crate::http::{BaseUrl, Reply};
use crate::run::{Host, Scope, Session};
use crate::{Error, Json, Response, Result};

const MAX_BODY_BYTES: usize = 16 << 20;

pub(super) struct Upstream {
    pub(super) url: String,
    stage: Arc<Mutex<Stage>>,
    task: Mutex<Option<JoinHandle<()>>>,
}

#[derive(Default)]
struct Stage {
    fixtures: Fixtures,
    step: Option<StepId>,
    /// Those of the current step.
    calls: Vec<Call>,
    unanswered: Vec<String>,
    /// Each with its time, in Unix milliseconds.
    served_errors: Vec<(f64, u16)>,
}

impl Upstream {
    pub(super) async fn start(session: &Session) -> Result<Self> {
        let run = &session.run;
        let fixtures = Fixtures::load(&run.project, &session.entry.runbook, session.pass())
            .map_err(Error::blocked)?;
        let port = run.mock_port()?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
        let listener = listener.map_err(|error| {
            Error::blocked(format!("the mock cannot listen on port {port}: {error}"))
        })?;
        let url = BaseUrl::local(listener.local_addr()?.port())?.as_str().to_owned();
        let stage = Arc::new(Mutex::new(Stage { fixtures, ..Stage::default() }));
        let shared = stage.clone();
        let task = tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let stage = shared.clone();
                let service =
                    hyper::service::service_fn(move |request| answer(stage.clone(), request));
                // A connection that stayed open would bring the next pass's calls here.
                tokio::spawn(
                    http1::Builder::new()
                        .keep_alive(false)
                        .serve_connection(hyper_util::rt::TokioIo::new(stream), service),
                );
            }
        });
        Ok(Self { url, stage, task: Mutex::new(Some(task)) })
    }

    /// Returns once the port is free.
    pub(super) async fn stop(&self) {
        let Some(task) = lock(&self.task).take() else { return };
        task.abort();
        let _ = task.await;
    }

    pub(super) fn begin(&self, step: &StepId) {
        let mut stage = lock(&self.stage);
        stage.step = Some(step.clone());
        stage.calls.clear();
    }

    pub(super) fn errors_since(&self, time: f64) -> Vec<u16> {
        lock(&self.stage)
            .served_errors
            .iter()
            .filter(|(at, _)| *at >= time)
            .map(|(_, status)| *status)
            .collect()
    }

    pub(super) fn check_answered(&self) -> Result {
        match std::mem::take(&mut lock(&self.stage).unanswered).as_slice() {
            [] => Ok(()),
            calls => Err(Error::blocked(format!("no fixture answers {}", calls.join(", ")))
                .help("add one to the runbook's folder below `upstream.fixtures`")),
        }
    }

    /// Waits for a call of this step that fits.
    pub(super) async fn expect(
        &self,
        scope: &mut Scope,
        request: &script::Request,
        body: Option<&Pattern>,
        limit: Duration,
    ) -> Result {
        let (session, start) = (scope.session.clone(), Instant::now());
        let checks = Checks { body: body.cloned(), ..Checks::default() };
        let mut criteria: Criteria<'_> = session.criteria(&checks, None)?;
        loop {
            let mut difference = None;
            for call in self.calls(&session, Some(request))? {
                let body = call.body.map(|body| body.node().compact()).unwrap_or_default().into();
                let sent = Reply {
                    status: StatusCode::OK,
                    headers: HeaderMap::new(),
                    body,
                    elapsed: Duration::ZERO,
                };
                match scope.judge(&mut criteria, &Response(Arc::new(sent))).await? {
                    (captured, Ok(())) => return session.keep(captured),
                    (_, Err(error)) => difference = Some(error.within("what the page sent")),
                }
            }
            if start.elapsed() >= limit {
                let sent = listed(&self.calls(&session, None)?);
                return Err(
                    difference.unwrap_or_else(|| Error::failed(format!("the page sent {sent}")))
                );
            }
            tokio::time::sleep(Duration::from_millis(30)).await;
        }
    }

    pub(super) fn expect_none(
        &self,
        session: &Session,
        request: Option<&script::Request>,
    ) -> Result {
        match self.calls(session, request)?.as_slice() {
            [] => Ok(()),
            calls => Err(Error::failed(format!("the page sent {}", listed(calls)))),
        }
    }

    /// Those with the method, the path and at least the query of `request`.
    fn calls(&self, session: &Session, request: Option<&script::Request>) -> Result<Vec<Call>> {
        let mut calls = lock(&self.stage).calls.clone();
        if let Some(request) = request {
            let base = BaseUrl::parse(&self.url)?;
            let url = session.names(|names| base.fill(&request.target.value, names))?;
            let wanted = call(&request.method, &url, None);
            calls.retain(|own| {
                (&own.method, &own.path) == (&wanted.method, &wanted.path)
                    && wanted.query.iter().all(|pair| own.query.contains(pair))
            });
        }
        Ok(calls)
    }
}

fn call(method: &Method, url: &Url, body: Option<Json>) -> Call {
    let path = percent_decode_str(url.path()).decode_utf8_lossy().into_owned();
    Call { method: method.to_string(), path, query: url.query_pairs().into_owned().collect(), body }
}

fn listed(calls: &[Call]) -> String {
    let lines: Vec<_> = calls.iter().map(|call| format!("{} {}", call.method, call.path)).collect();
    if lines.is_empty() { "no request".into() } else { lines.join(", ") }
}

async fn answer(
    stage: Arc<Mutex<Stage>>,
    request: hyper::Request<Incoming>,
) -> Result<hyper::Response<Full<Bytes>>, Infallible> {
    let (head, body) = request.into_parts();
    let mut response = hyper::Response::new(Full::default());
    // The page has another origin, so its browser asks for leave first.
    for (asked, granted) in [
        (header::ORIGIN, header::ACCESS_CONTROL_ALLOW_ORIGIN),
        (header::ACCESS_CONTROL_REQUEST_METHOD, header::ACCESS_CONTROL_ALLOW_METHODS),
        (header::ACCESS_CONTROL_REQUEST_HEADERS, header::ACCESS_CONTROL_ALLOW_HEADERS),
    ] {
        response
            .headers_mut()
            .extend(head.headers.get(asked).map(|value| (granted, value.clone())));
    }
    response
        .headers_mut()
        .insert(header::ACCESS_CONTROL_ALLOW_CREDENTIALS, HeaderValue::from_static("true"));
    if head.method == Method::OPTIONS
        && head.headers.contains_key(header::ACCESS_CONTROL_REQUEST_METHOD)
    {
        return Ok(response);
    }
    let body = Limited::new(body, MAX_BODY_BYTES).collect().await.map(|all| all.to_bytes());
    let url = Url::parse(&format!(
        "http://mock{}",
        head.uri.path_and_query().map_or("/", |own| own.as_str())
    ));
    let call = body.ok().zip(url.ok()).map(|(body, url)| {
        let text = String::from_utf8_lossy(&body);
        call(
            &head.method,
            &url,
            (!text.is_empty()).then(|| Json::parse(&text).unwrap_or_else(|_| (*text).into())),
        )
    });
    let mut stage = lock(&stage);
    let fixture =
        call.as_ref().and_then(|call| stage.fixtures.find(stage.step.as_ref(), call)).cloned();
    stage.calls.extend(call);
    let Some(fixture) = fixture else {
        stage.unanswered.push(format!("{} {}", head.method, head.uri));
        *response.status_mut() = StatusCode::NOT_IMPLEMENTED;
        return Ok(response);
    };
    if fixture.status >= 400 {
        let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64() * 1000.0;
        stage.served_errors.push((now, fixture.status));
    }
    *response.status_mut() = StatusCode::from_u16(fixture.status).unwrap_or_default();
    let headers = response.headers_mut();
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    for (name, value) in &fixture.headers {
        match (HeaderName::try_from(name), HeaderValue::try_from(value)) {
            (Ok(name), Ok(value)) => {
                headers.append(header::ACCESS_CONTROL_EXPOSE_HEADERS, name.clone().into());
                headers.insert(name, value);
            }
            _ => stage.unanswered.push(format!(
                "{} {}, as {} has a header that is none",
                head.method, head.uri, fixture.file
            )),
        }
    }
    let is_json = headers
        .get(header::CONTENT_TYPE)
        .and_then(|own| own.to_str().ok())
        .is_some_and(|own| own.contains("json"));
    let body = fixture
        .body
        .map(|body| if is_json { body.node().compact() } else { body.text().into_owned() });
    Ok(response.map(|_| Full::from(body.unwrap_or_default())))
}
