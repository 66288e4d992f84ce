//! A server on loopback that hands each call to a [`Responder`].

use std::io;
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::Incoming;
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::server::conn::http1;
use hyper::{Method, StatusCode};
use hyper_util::rt::TokioIo;
use reqwest::Url;
use runbook_core::lock;
use tokio::net::TcpListener;
use tokio::task::{JoinHandle, JoinSet};

use super::call::Call;
use crate::http::BaseUrl;
use crate::{Error, Result};

const MAX_BODY_BYTES: usize = 16 << 20;

/// Decides what each call gets, and remembers it.
pub(crate) trait Responder: Send + Sync {
    fn respond(&self, call: Call) -> Answer;
}

/// What a call gets.
pub(crate) enum Answer {
    Reply(hyper::Response<Bytes>),
    /// The connection stays open until the caller gives up.
    Silence,
    HangUp,
}

impl Answer {
    pub(crate) fn new(status: StatusCode, json: Option<Bytes>) -> Self {
        let mut reply = hyper::Response::new(Bytes::new());
        *reply.status_mut() = status;
        if let Some(json) = json {
            *reply.body_mut() = json;
            let content_type = HeaderValue::from_static("application/json");
            reply.headers_mut().insert(header::CONTENT_TYPE, content_type);
        }
        Self::Reply(reply)
    }

    /// For a call that nothing was prepared for.
    pub(crate) fn not_implemented() -> Self {
        Self::new(StatusCode::NOT_IMPLEMENTED, None)
    }
}

/// It stops, with all its connections, when it is dropped.
pub(crate) struct MockServer {
    pub(crate) base: BaseUrl,
    task: Mutex<Option<JoinHandle<()>>>,
}

impl MockServer {
    /// Port 0 is a free one.
    pub(crate) async fn start(port: u16, responder: Arc<dyn Responder>) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(|error| {
            Error::blocked(format!("the mock cannot listen on port {port}: {error}"))
        })?;
        let base = BaseUrl::local(listener.local_addr()?.port())?;
        Ok(Self { base, task: Mutex::new(Some(tokio::spawn(serve(listener, responder)))) })
    }

    /// Returns once the port is free.
    pub(crate) async fn stop(&self) {
        let Some(task) = lock(&self.task).take() else { return };
        task.abort();
        let _ = task.await;
    }
}

impl Drop for MockServer {
    fn drop(&mut self) {
        if let Some(task) = lock(&self.task).take() {
            task.abort();
        }
    }
}

async fn serve(listener: TcpListener, responder: Arc<dyn Responder>) {
    let mut connections = JoinSet::new();
    loop {
        // A mock that gave up would see no more calls, and `sends nothing` would hold.
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(Duration::from_millis(10)).await;
            continue;
        };
        while connections.try_join_next().is_some() {}
        let responder = responder.clone();
        let service = hyper::service::service_fn(move |request| answer(responder.clone(), request));
        // A connection that stayed open would bring the next pass's calls here.
        let mut builder = http1::Builder::new();
        connections
            .spawn(builder.keep_alive(false).serve_connection(TokioIo::new(stream), service));
    }
}

/// An error closes the connection with no reply.
async fn answer(
    responder: Arc<dyn Responder>,
    request: hyper::Request<Incoming>,
) -> io::Result<hyper::Response<Full<Bytes>>> {
    let (head, body) = request.into_parts();
    let is_preflight = head.method == Method::OPTIONS
        && head.headers.contains_key(header::ACCESS_CONTROL_REQUEST_METHOD);
    let answer = if is_preflight {
        Answer::new(StatusCode::OK, None)
    } else {
        let target = head.uri.path_and_query().map_or("", |target| target.as_str());
        let target = target.strip_prefix('/').unwrap_or(target);
        let url = Url::parse(&format!("http://mock/{target}")).map_err(io::Error::other)?;
        let body = read_body(body).await;
        responder.respond(Call { method: head.method, url, headers: head.headers.clone(), body })
    };
    match answer {
        Answer::Reply(mut reply) => {
            allow_other_origins(&head.headers, reply.headers_mut());
            Ok(reply.map(Full::new))
        }
        Answer::Silence => std::future::pending().await,
        Answer::HangUp => Err(io::ErrorKind::ConnectionAborted.into()),
    }
}

async fn read_body(body: Incoming) -> Result<Bytes, String> {
    match Limited::new(body, MAX_BODY_BYTES).collect().await {
        Ok(collected) => Ok(collected.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => {
            Err(format!("its body is over the limit of {} MiB", MAX_BODY_BYTES >> 20))
        }
        Err(_) => Err("its body was truncated".into()),
    }
}

/// A page has another origin, so its browser asks for permission first.
fn allow_other_origins(asked: &HeaderMap, granted: &mut HeaderMap) {
    for (question, answer) in [
        (header::ORIGIN, header::ACCESS_CONTROL_ALLOW_ORIGIN),
        (header::ACCESS_CONTROL_REQUEST_METHOD, header::ACCESS_CONTROL_ALLOW_METHODS),
        (header::ACCESS_CONTROL_REQUEST_HEADERS, header::ACCESS_CONTROL_ALLOW_HEADERS),
    ] {
        if let Some(value) = asked.get(question) {
            granted.entry(answer).or_insert(value.clone());
        }
    }
    let credentials = granted.entry(header::ACCESS_CONTROL_ALLOW_CREDENTIALS);
    credentials.or_insert(HeaderValue::from_static("true"));
}
