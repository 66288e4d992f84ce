//! How connections to one origin are made: the proxy, the pool and the version of HTTP.

use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use reqwest::header::{CONNECTION, HOST, HeaderMap, UPGRADE};
use reqwest::{ClientBuilder, redirect};
use runbook_core::diagnostic::with_causes;
use runbook_format::config::{HttpVersion, Wire};

use super::{BaseUrl, tls};

const MAX_HEADERS: usize = 1000;

/// The default of 16 KiB would refuse a reply that HTTP/1.1 takes.
#[cfg(feature = "http2")]
const MAX_HEADER_BYTES: u32 = 400 << 10;

/// Shorter than servers keep a connection. One that is closed as we send would fail a healthy app.
const KEEP_IDLE: Duration = Duration::from_millis(900);

/// reqwest panics then, with advice for the app and not for its tests.
const NO_PROVIDER: &str = "your crate gives reqwest the feature `rustls-no-provider`, so runbook-harness needs `tls-ring` or `tls-aws-lc`";

const KEY_MISMATCH: &str = "harness.clientCertificate: the key belongs to another certificate";

type LazyClient =
    LazyLock<Option<reqwest::Client>, Box<dyn FnOnce() -> Option<reqwest::Client> + Send>>;

pub(super) struct Connections {
    usual: reqwest::Client,
    /// Present where TLS may negotiate HTTP/2. Few runs need it, and it takes a while to build.
    http1: Option<LazyClient>,
}

impl Connections {
    /// The paths in `wire` start at `root`.
    pub(super) fn new(base: &BaseUrl, wire: Wire, root: &Path) -> Result<Self, String> {
        let may_negotiate = base.is_https() && wire.http_version.is_none();
        let (base, root, version) = (base.clone(), root.to_owned(), wire.http_version);
        let client = move |version| {
            let builder = ClientBuilder::new();
            let builder = if base.is_loopback() { builder.no_proxy() } else { builder };
            build(tls::configure(builder, Some(&base), &wire, &root)?, version)
        };
        let usual = client(version)?;
        let http1 = LazyClient::new(Box::new(move || client(Some(HttpVersion::Http1)).ok()));
        Ok(Self { usual, http1: may_negotiate.then_some(http1) })
    }

    /// For apps that come and go on loopback. A kept connection could outlive its app, and carry
    /// the request of a later pass that was given the same port.
    pub(super) fn without_pool(wire: &Wire, root: &Path) -> Result<Self, String> {
        let builder = ClientBuilder::new().no_proxy().pool_max_idle_per_host(0);
        let usual = build(tls::configure(builder, None, wire, root)?, wire.http_version)?;
        Ok(Self { usual, http1: None })
    }

    /// HTTP/2 would drop or overrule some headers, so a request that has one keeps to HTTP/1.1.
    pub(super) fn client_for(&self, headers: &HeaderMap) -> &reqwest::Client {
        match &self.http1 {
            Some(http1)
                if [HOST, CONNECTION, UPGRADE].iter().any(|it| headers.contains_key(it)) =>
            {
                http1.as_ref().unwrap_or(&self.usual)
            }
            _ => &self.usual,
        }
    }
}

fn build(builder: ClientBuilder, version: Option<HttpVersion>) -> Result<reqwest::Client, String> {
    // reqwest's own retries stay. They are only for a request that an HTTP/2 server says it has
    // not processed, as when nginx retires a connection (RFC 9113, 8.7).
    let builder = builder.redirect(redirect::Policy::none()).no_decompression();
    let builder = builder.user_agent(concat!("runbook/", env!("CARGO_PKG_VERSION")));
    let builder = builder.pool_idle_timeout(KEEP_IDLE).http1_max_headers(MAX_HEADERS);
    #[cfg(feature = "http2")]
    let builder = builder.http2_max_header_list_size(MAX_HEADER_BYTES);
    let builder = match version {
        None => builder,
        Some(HttpVersion::Http1) => builder.http1_only(),
        #[cfg(feature = "http2")]
        Some(HttpVersion::Http2) => builder.http2_prior_knowledge(),
        #[cfg(not(feature = "http2"))]
        Some(HttpVersion::Http2) => {
            return Err(
                "harness.httpVersion: 2 needs the feature `http2` of runbook-harness".into()
            );
        }
    };
    let built = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| builder.build()));
    built.map_err(|_| NO_PROVIDER)?.map_err(|error| {
        let why = with_causes(&error);
        if why.contains("KeyMismatch") { KEY_MISMATCH.into() } else { why }
    })
}
