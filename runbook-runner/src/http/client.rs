//! Sends each request exactly once, and reads the reply within its limits.

use std::io::Read;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use bytes::Bytes;
use reqwest::header::{CONTENT_ENCODING, HeaderMap};
use reqwest::{ClientBuilder, Method, redirect, retry};
use runbook_core::diagnostic::with_causes;
use runbook_format::{Project, Role};

use super::{BaseUrl, Request, Response};
use crate::{Error, Result};

const MAX_BODY_BYTES: usize = 64 << 20;
const MAX_HEADERS: usize = 1000;

/// Shorter than servers keep a connection. One that is closed as we send would fail a healthy app.
const KEEP_IDLE: Duration = Duration::from_millis(900);

/// reqwest panics then, with advice for the app and not for its tests.
const NO_PROVIDER: &str = "your crate gives reqwest the feature `rustls-no-provider`, so runbook-harness needs `tls-ring` or `tls-aws-lc`";

pub(crate) struct Client {
    inner: reqwest::Client,
    timeout: Duration,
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
        tokio::time::timeout(self.timeout, self.exchange(request)).await.unwrap_or_else(|_| {
            let help = "`harness.timeoutSeconds` in the config sets the limit";
            Err(Error::failed(format!("no whole reply within {:?}", self.timeout)).help(help))
        })
    }

    async fn exchange(&self, request: &Request) -> Result<Response> {
        let mut outgoing = reqwest::Request::new(request.method.clone(), request.url.clone());
        *outgoing.headers_mut() = request.headers.clone();
        *outgoing.body_mut() = request.body.clone().map(Into::into);
        // Without a length, some servers answer an empty POST with 411.
        if request.body().is_empty() && matches!(request.method(), "POST" | "PUT" | "PATCH") {
            outgoing.headers_mut().insert(reqwest::header::CONTENT_LENGTH, 0.into());
        }
        let start = Instant::now();
        let mut incoming =
            self.inner.execute(outgoing).await.map_err(|error| self.explain(request, &error))?;
        self.reached.store(true, Ordering::Relaxed);
        let mut body = Vec::new();
        while let Some(chunk) =
            incoming.chunk().await.map_err(|error| self.explain(request, &error))?
        {
            body.extend_from_slice(&chunk);
            check_size(&body)?;
        }
        let elapsed = start.elapsed();
        let headers = std::mem::take(incoming.headers_mut());
        let body = decode(&headers, body)?;
        Ok(Response::new(incoming.status(), headers, body, elapsed))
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

fn check_size(body: &[u8]) -> Result {
    if body.len() > MAX_BODY_BYTES {
        return Err(Error::failed(format!(
            "the body is larger than the limit of {} MiB",
            MAX_BODY_BYTES >> 20
        )));
    }
    Ok(())
}

fn decode(headers: &HeaderMap, body: Vec<u8>) -> Result<Bytes> {
    let Some(encoding) = headers.get(CONTENT_ENCODING).filter(|_| !body.is_empty()) else {
        return Ok(body.into());
    };
    let encoding = String::from_utf8_lossy(encoding.as_bytes()).to_ascii_lowercase();
    let decoder: Box<dyn Read> = match encoding.trim() {
        "gzip" | "x-gzip" => Box::new(flate2::bufread::MultiGzDecoder::new(&*body)),
        "deflate" => Box::new(flate2::bufread::ZlibDecoder::new(&*body)),
        // A check of such a body fails as it should, and one of its status or headers still works.
        _ => return Ok(body.into()),
    };
    let mut decoded = Vec::new();
    let read = decoder.take(MAX_BODY_BYTES as u64 + 1).read_to_end(&mut decoded);
    read.map_err(|error| Error::failed(format!("the body is not whole {encoding}: {error}")))?;
    check_size(&decoded)?;
    Ok(decoded.into())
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
