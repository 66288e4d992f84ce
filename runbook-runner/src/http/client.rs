//! Sends each request exactly once, and reads the reply within its limits.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use reqwest::{ClientBuilder, Method, redirect};
use runbook_core::diagnostic::with_causes;
use runbook_format::config::{HttpVersion, Wire};
use runbook_format::{Project, Role};

use super::download::{Budget, Download, MAX_BODY_BYTES, check_size};
use super::{BaseUrl, Request, Response, codings, tls};
use crate::{Error, Result};

const MAX_HEADERS: usize = 1000;

/// The default of 16 KiB would refuse a reply that HTTP/1.1 takes.
#[cfg(feature = "http2")]
const MAX_HEADER_BYTES: u32 = 400 << 10;

/// Shorter than servers keep a connection. One that is closed as we send would fail a healthy app.
const KEEP_IDLE: Duration = Duration::from_millis(900);

/// reqwest panics then, with advice for the app and not for its tests.
const NO_PROVIDER: &str = "your crate gives reqwest the feature `rustls-no-provider`, so runbook-harness needs `tls-ring` or `tls-aws-lc`";

const KEY_MISMATCH: &str = "harness.clientCertificate: the key belongs to another certificate";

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
    inner: reqwest::Client,
    timeout: Duration,
    budget: Budget,
    /// A server that was never up blocks a cell. One that went down fails it.
    reached: AtomicBool,
    refused: AtomicBool,
}

impl Client {
    /// For one app that stays up, with no project's settings.
    pub(crate) fn new(base: &BaseUrl, timeout: Duration) -> Result<Self, String> {
        Self::build(builder_for(base, &Wire::default(), Path::new(""))?, timeout)
    }

    /// For one app that stays up, as the project's config says to reach it.
    pub(crate) fn for_project(
        base: &BaseUrl,
        timeout: Duration,
        project: &Project,
    ) -> Result<Self, String> {
        let wire = &project.config.harness.wire;
        let builder = builder_for(base, wire, &project.root)?;
        Self::build(with_version(builder, wire.http_version)?, timeout)
    }

    /// For a service or a login at another origin. `harness.httpVersion` speaks only of the app.
    pub(super) fn for_service(
        base: &BaseUrl,
        timeout: Duration,
        project: &Project,
    ) -> Result<Self, String> {
        let builder = builder_for(base, &project.config.harness.wire, &project.root)?;
        Ok(Self { peer: Peer::Service, ..Self::build(with_version(builder, None)?, timeout)? })
    }

    /// For apps that come and go on loopback. A kept connection could outlive its app, and carry
    /// the request of a later pass that was given the same port.
    pub(crate) fn without_pool(timeout: Duration, project: &Project) -> Result<Self, String> {
        let wire = &project.config.harness.wire;
        let builder = ClientBuilder::new().no_proxy().pool_max_idle_per_host(0);
        let builder = tls::configure(builder, None, wire, &project.root)?;
        Self::build(with_version(builder, wire.http_version)?, timeout)
    }

    fn build(builder: ClientBuilder, timeout: Duration) -> Result<Self, String> {
        // reqwest's own retries stay. They are only for a request that an HTTP/2 server says it has
        // not processed, as when nginx retires a connection (RFC 9113, 8.7).
        let builder = builder.redirect(redirect::Policy::none()).no_decompression();
        let builder = builder.user_agent(concat!("runbook/", env!("CARGO_PKG_VERSION")));
        let builder = builder.pool_idle_timeout(KEEP_IDLE).http1_max_headers(MAX_HEADERS);
        let built = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| builder.build()));
        let inner = built.map_err(|_| NO_PROVIDER)?.map_err(|error| {
            let why = with_causes(&error);
            if why.contains("KeyMismatch") { KEY_MISMATCH.into() } else { why }
        })?;
        Ok(Self {
            peer: Peer::App,
            inner,
            timeout,
            budget: Budget::new(),
            reached: AtomicBool::new(false),
            refused: AtomicBool::new(false),
        })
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
        Ok(Response::received(download.incoming.status(), headers, decoded, elapsed))
    }

    /// Gives `work` the time that is `left` of the timeout.
    async fn within<T>(
        &self,
        left: Duration,
        request: &Request,
        work: impl Future<Output = reqwest::Result<T>>,
    ) -> Result<T> {
        let Ok(result) = tokio::time::timeout(left, work).await else {
            let help = "`harness.timeoutSeconds` in the config sets the limit";
            return Err(
                Error::failed(format!("no whole reply within {:?}", self.timeout)).help(help)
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
        let incoming = self.inner.execute(outgoing).await?;
        self.reached.store(true, Ordering::Relaxed);
        Download::start(incoming).await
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
                .help("`harness.clientCertificate` in the config names the one to show");
        }
        if is_alert("noapplicationprotocol") {
            return Error::blocked(
                "the server does not speak the version of HTTP that is asked for",
            )
            .help("check `harness.httpVersion` in the config");
        }
        if !error.is_connect() {
            self.reached.store(true, Ordering::Relaxed);
            return Error::failed(format!("the reply is broken: {cause}"));
        }
        self.refused.store(true, Ordering::Relaxed);
        let message =
            format!("cannot connect to {}: {cause}", request.url.origin().ascii_serialization());
        if self.reached.load(Ordering::Relaxed) {
            let peer = if self.peer == Peer::App { "the app" } else { "it" };
            Error::failed(message)
                .help(format!("{peer} answered earlier in this run, so it may have crashed"))
        } else if cause.to_lowercase().contains("certificate") {
            Error::blocked(message)
                .help("`harness.caFile` in the config names the authorities to trust")
        } else if self.peer == Peer::Service {
            Error::blocked(message).help("start that service, or correct its URL in the config")
        } else {
            Error::blocked(message).help("start the app, or set RUNBOOKS_BASE_URL to where it runs")
        }
    }
}

fn builder_for(base: &BaseUrl, wire: &Wire, root: &Path) -> Result<ClientBuilder, String> {
    let builder =
        if base.is_loopback() { ClientBuilder::new().no_proxy() } else { ClientBuilder::new() };
    tls::configure(builder, Some(base), wire, root)
}

/// With `Http2`, a server that does not speak it is an error.
fn with_version(
    builder: ClientBuilder,
    version: Option<HttpVersion>,
) -> Result<ClientBuilder, String> {
    #[cfg(feature = "http2")]
    let builder = builder.http2_max_header_list_size(MAX_HEADER_BYTES);
    match version {
        None => Ok(builder),
        Some(HttpVersion::Http1) => Ok(builder.http1_only()),
        #[cfg(feature = "http2")]
        Some(HttpVersion::Http2) => Ok(builder.http2_prior_knowledge()),
        #[cfg(not(feature = "http2"))]
        Some(HttpVersion::Http2) => {
            Err("`harness.httpVersion` \"2\" needs the feature `http2` of runbook-harness".into())
        }
    }
}
