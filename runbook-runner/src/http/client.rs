//! Sends each request exactly once, and reads the reply within its limits.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use reqwest::{ClientBuilder, Method, redirect, retry};
use runbook_core::diagnostic::with_causes;
use runbook_format::{Project, Role};

use super::download::{Budget, Download, MAX_BODY_BYTES, check_size};
use super::{BaseUrl, Request, Response, codings};
use crate::{Error, Result};

const MAX_HEADERS: usize = 1000;

/// Shorter than servers keep a connection. One that is closed as we send would fail a healthy app.
const KEEP_IDLE: Duration = Duration::from_millis(900);

/// reqwest panics then, with advice for the app and not for its tests.
const NO_PROVIDER: &str = "your crate gives reqwest the feature `rustls-no-provider`, so runbook-harness needs `tls-ring` or `tls-aws-lc`";

pub(crate) struct Client {
    inner: reqwest::Client,
    timeout: Duration,
    budget: Budget,
    /// A server that was never up blocks a cell. One that went down fails it.
    reached: AtomicBool,
    refused: AtomicBool,
}

impl Client {
    /// For one app that stays up.
    pub(crate) fn new(
        base: &BaseUrl,
        timeout: Duration,
        ca_file: Option<&Path>,
    ) -> Result<Self, String> {
        let builder =
            if base.is_loopback() { ClientBuilder::new().no_proxy() } else { ClientBuilder::new() };
        Self::build(tls(builder, base.url().scheme() == "https", ca_file)?, timeout)
    }

    /// The same, trusting the authorities that the project's config names.
    pub(crate) fn for_project(
        base: &BaseUrl,
        timeout: Duration,
        project: &Project,
    ) -> Result<Self, String> {
        let ca_file = project.config.harness.ca_file.as_ref().map(|file| project.root.join(file));
        Self::new(base, timeout, ca_file.as_deref())
    }

    /// For apps that come and go on loopback. A kept connection could outlive its app, and carry
    /// the request of a later pass that was given the same port.
    pub(crate) fn without_pool(timeout: Duration) -> Result<Self, String> {
        Self::build(
            tls(ClientBuilder::new().no_proxy().pool_max_idle_per_host(0), false, None)?,
            timeout,
        )
    }

    fn build(builder: ClientBuilder, timeout: Duration) -> Result<Self, String> {
        let builder =
            builder.redirect(redirect::Policy::none()).retry(retry::never()).no_decompression();
        let builder = builder.user_agent(concat!("runbook/", env!("CARGO_PKG_VERSION")));
        let builder = builder.pool_idle_timeout(KEEP_IDLE).http1_max_headers(MAX_HEADERS);
        let built = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| builder.build()));
        let inner = built.map_err(|_| NO_PROVIDER)?.map_err(|error| with_causes(&error))?;
        Ok(Self {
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
        Download::start(incoming, request.events_needed).await
    }

    fn explain(&self, request: &Request, error: &reqwest::Error) -> Error {
        let chain =
            std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source());
        let cause = chain.last().map(ToString::to_string).unwrap_or_default();
        if error.is_builder() {
            return Error::blocked(format!("the request cannot be sent: {cause}"));
        }
        if !error.is_connect() {
            self.reached.store(true, Ordering::Relaxed);
            return Error::failed(format!("the reply is broken: {cause}"));
        }
        self.refused.store(true, Ordering::Relaxed);
        let message =
            format!("cannot connect to {}: {cause}", request.url.origin().ascii_serialization());
        if self.reached.load(Ordering::Relaxed) {
            Error::failed(message)
                .help("the app answered earlier in this run, so it may have crashed")
        } else if cause.to_lowercase().contains("certificate") {
            Error::blocked(message)
                .help("`harness.caFile` in the config names the authorities to trust")
        } else {
            Error::blocked(message).help("start the app, or set RUNBOOKS_BASE_URL to where it runs")
        }
    }
}

#[cfg(any(feature = "tls-aws-lc", feature = "tls-ring", feature = "native-tls"))]
fn tls(
    builder: ClientBuilder,
    https: bool,
    ca_file: Option<&Path>,
) -> Result<ClientBuilder, String> {
    // This fails only where the program has chosen a provider already, which then serves.
    #[cfg(all(feature = "tls-ring", not(feature = "tls-aws-lc")))]
    #[allow(deprecated, reason = "for lacking post-quantum keys, which whoever picks ring accepts")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    match ca_file {
        // Reading the system's authorities takes longer than a short run does.
        _ if !https => Ok(builder.tls_certs_only([])),
        None => Ok(builder),
        Some(path) => {
            let refuse = |why: String| format!("harness.caFile: {}: {why}", path.display());
            let pem = std::fs::read(path).map_err(|error| refuse(error.to_string()))?;
            match reqwest::Certificate::from_pem_bundle(&pem) {
                Ok(authorities) if !authorities.is_empty() => {
                    Ok(builder.tls_certs_merge(authorities))
                }
                _ => Err(refuse("it holds no PEM certificate".into())),
            }
        }
    }
}

#[cfg(not(any(feature = "tls-aws-lc", feature = "tls-ring", feature = "native-tls")))]
fn tls(
    builder: ClientBuilder,
    https: bool,
    _ca_file: Option<&Path>,
) -> Result<ClientBuilder, String> {
    if https {
        return Err("an https URL needs one of these features of runbook-harness: \
                    `tls-aws-lc`, `tls-ring` or `native-tls`; take the one that your app uses"
            .into());
    }
    Ok(builder)
}
