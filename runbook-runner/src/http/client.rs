//! Sends each request exactly once, and reads the reply within its limits.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use reqwest::Method;
use runbook_format::config::Wire;
use runbook_format::{Project, Role};

use super::connections::Connections;
use super::download::{Budget, Download, MAX_BODY_BYTES, check_size};
use super::{BaseUrl, Request, Response, codings};
use crate::{Error, Result};

/// The starts of TLS alerts, in small letters and with no spaces.
const REFUSED_CERTIFICATE: [&str; 3] = ["certificate", "badcertificate", "unknownca"];

/// Whom a client sends to.
#[derive(Clone, Copy, PartialEq)]
enum Peer {
    App,
    Service,
}

pub(crate) struct Client {
    peer: Peer,
    connections: Connections,
    timeout: Duration,
    budget: Budget,
    /// A server that was never up blocks a cell. One that went down fails it.
    reached: AtomicBool,
    refused: AtomicBool,
}

impl Client {
    /// For one app that stays up, with no project's settings.
    pub(crate) fn new(base: &BaseUrl, timeout: Duration) -> Result<Self, String> {
        Ok(Self::with(Connections::new(base, Wire::default(), Path::new(""))?, Peer::App, timeout))
    }

    /// For one app that stays up, as the project's config says to reach it.
    pub(crate) fn for_project(
        base: &BaseUrl,
        timeout: Duration,
        project: &Project,
    ) -> Result<Self, String> {
        let wire = project.config.harness.wire.clone();
        Ok(Self::with(Connections::new(base, wire, &project.root)?, Peer::App, timeout))
    }

    /// For a service or a login at another origin. `harness.httpVersion` speaks only of the app.
    pub(super) fn for_service(
        base: &BaseUrl,
        timeout: Duration,
        project: &Project,
    ) -> Result<Self, String> {
        let wire = Wire { http_version: None, ..project.config.harness.wire.clone() };
        Ok(Self::with(Connections::new(base, wire, &project.root)?, Peer::Service, timeout))
    }

    /// For apps that come and go on loopback.
    pub(crate) fn without_pool(timeout: Duration, project: &Project) -> Result<Self, String> {
        let connections = Connections::without_pool(&project.config.harness.wire, &project.root)?;
        Ok(Self::with(connections, Peer::App, timeout))
    }

    fn with(connections: Connections, peer: Peer, timeout: Duration) -> Self {
        Self {
            peer,
            connections,
            timeout,
            budget: Budget::new(),
            reached: AtomicBool::new(false),
            refused: AtomicBool::new(false),
        }
    }

    /// Forgets whether the app was up in an earlier run.
    pub(crate) fn start_run(&self) {
        self.reached.store(false, Ordering::Relaxed);
        self.refused.store(false, Ordering::Relaxed);
    }

    pub(crate) fn was_only_refused(&self) -> bool {
        self.refused.load(Ordering::Relaxed) && !self.reached.load(Ordering::Relaxed)
    }

    /// An unsigned `GET`.
    pub(crate) async fn get(&self, base: &BaseUrl, path: &str) -> Result<Response> {
        let url = base.join(&format!("/{}", path.trim_start_matches('/')))?;
        self.send(&Request::new(Role::anonymous(), Method::GET, url)).await
    }

    pub(crate) async fn send(&self, request: &Request) -> Result<Response> {
        let start = Instant::now();
        let mut download = self.within(self.timeout, request, self.start(request)).await?;
        let mut elapsed = start.elapsed();
        if let Some(bytes) = download.bytes_needed() {
            check_size(bytes)?;
            // This wait is not the server's doing, so the clock stops for it.
            let _share = self.budget.reserve(bytes).await;
            let (resumed, left) = (Instant::now(), self.timeout.saturating_sub(elapsed));
            self.within(left, request, download.read_past(MAX_BODY_BYTES)).await?;
            elapsed += resumed.elapsed();
            check_size(download.body.len())?;
        }
        let headers = std::mem::take(download.incoming.headers_mut());
        let decoded = codings::decode(&headers, download.body)?;
        let url = Some(request.url.clone());
        Ok(Response::received(download.incoming.status(), headers, decoded, elapsed, url))
    }

    /// Gives `work` the time that is `left` of the timeout.
    async fn within<T>(
        &self,
        left: Duration,
        request: &Request,
        work: impl Future<Output = reqwest::Result<T>>,
    ) -> Result<T> {
        let Ok(result) = tokio::time::timeout(left, work).await else {
            let help = "to wait longer, raise `harness.timeoutSeconds` in the config";
            return Err(
                Error::failed(format!("no complete response within {:?}", self.timeout)).help(help)
            );
        };
        result.map_err(|error| self.explain(request, &error))
    }

    async fn start(&self, request: &Request) -> reqwest::Result<Download> {
        let mut outgoing = reqwest::Request::new(request.method.clone(), request.url.clone());
        *outgoing.headers_mut() = request.headers.clone();
        *outgoing.body_mut() = request.body.clone().map(Into::into);
        // Without a length, some servers answer an empty POST with 411.
        if request.body().is_empty() && matches!(request.method(), "POST" | "PUT" | "PATCH") {
            outgoing.headers_mut().insert(reqwest::header::CONTENT_LENGTH, 0.into());
        }
        let incoming = self.connections.client_for(&request.headers).execute(outgoing).await?;
        self.reached.store(true, Ordering::Relaxed);
        Download::start(incoming, request.events_needed).await
    }

    fn explain(&self, request: &Request, error: &reqwest::Error) -> Error {
        let chain =
            std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source());
        let cause = chain.last().map(ToString::to_string).unwrap_or_default();
        if error.is_builder() {
            return Error::blocked(format!("the request cannot be sent: {cause}"));
        }
        let is_alert = |alert: &str| {
            cause.to_lowercase().replace([' ', ':'], "").contains(&format!("alert{alert}"))
        };
        // In TLS 1.3 this comes only after the handshake, so it is no error of connecting.
        if REFUSED_CERTIFICATE.iter().any(|alert| is_alert(alert)) {
            return Error::blocked(format!("the server refuses the client's certificate: {cause}"))
                .help(
                    "set `harness.clientCertificate` in the config to a certificate that the \
                     server accepts",
                );
        }
        if is_alert("noapplicationprotocol") {
            return Error::blocked("the server does not support the requested HTTP version")
                .help("check `harness.httpVersion` in the config");
        }
        if !error.is_connect() {
            self.reached.store(true, Ordering::Relaxed);
            return Error::failed(format!("the response is broken: {cause}"));
        }
        self.refused.store(true, Ordering::Relaxed);
        let message =
            format!("cannot connect to {}: {cause}", request.url.origin().ascii_serialization());
        if self.reached.load(Ordering::Relaxed) {
            let peer = if self.peer == Peer::App { "the app" } else { "it" };
            Error::failed(message)
                .help(format!("{peer} answered earlier in this run, so it may have crashed"))
        } else if cause.to_lowercase().contains("certificate") {
            Error::blocked(message).help(
                "to trust a private certificate authority, set `harness.caFile` in the \
                     config to its PEM file",
            )
        } else if self.peer == Peer::Service {
            Error::blocked(message).help("start that service, or correct its URL in the config")
        } else {
            Error::blocked(message).help("start the app, or set RUNBOOKS_BASE_URL to where it runs")
        }
    }
}
