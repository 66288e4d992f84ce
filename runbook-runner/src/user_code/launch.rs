//! What the function that starts an in-process app is given.

use std::cell::OnceCell;
use std::net::Ipv4Addr;
use std::rc::Rc;
use std::sync::Arc;

use runbook_core::json::Json;
use serde::Serialize;

use crate::http::Values;
use crate::mock::PassUpstreams;
use crate::pass::PassState;
use crate::runtime::{Log, Teardowns};
use crate::{Error, Result};

/// The start of one pass's app. See [`Harness::app`](crate::Harness::app).
pub struct Launch {
    pub(super) pass: Arc<PassState>,
    pub(super) teardowns: Teardowns,
    /// Of the first listener that was handed out.
    pub(super) port: Rc<OnceCell<u16>>,
    /// Of a ui runbook with a mocked upstream.
    pub(super) mock_url: Option<String>,
}

impl Launch {
    /// A listener on a free port of loopback, where the pass's requests will go.
    pub fn listener(&self) -> Result<tokio::net::TcpListener> {
        Ok(tokio::net::TcpListener::from_std(self.std_listener()?)?)
    }

    /// The same as a listener of `std`, which actix-web takes.
    pub fn std_listener(&self) -> Result<std::net::TcpListener> {
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let port = listener.local_addr()?.port();
        self.port.get_or_init(|| port);
        Ok(listener)
    }

    /// The URL of this pass's mock for `harness.upstreams.<name>`, with no slash at the end.
    pub fn upstream_url(&self, name: &str) -> Result<String> {
        let upstreams = self.pass.context.upstreams.get();
        PassUpstreams::url_for_code(upstreams.map(|upstreams| &**upstreams), name).map(String::from)
    }

    /// The pass's `<unique>`: letters, digits and `-`. It makes a good name for a database.
    pub fn unique(&self) -> &str {
        &self.pass.context.unique
    }

    /// The value of `<name>`, such as one that the run's set-up has bound.
    pub fn value(&self, name: &str) -> Result<Json> {
        self.pass.names.value(name)
    }

    /// Gives `<name>` a value for the pass.
    pub fn bind(&self, name: &str, value: impl Serialize) -> Result {
        self.pass.names.bind(name, Json::of(value).map_err(Error::from)?)
    }

    /// Awaits `teardown` after the pass's Cleanup, while the app still runs. The last one given goes
    /// first. It also runs if the start fails, and after Ctrl-C. Its failure fails the run.
    pub fn teardown(&self, teardown: impl AsyncFnOnce() -> Result + 'static) {
        self.teardowns.push_async(teardown);
    }

    /// For an app that starts threads of its own, as actix-web does.
    pub fn logs(&self) -> Logs {
        Logs(self.pass.context.app_log.clone())
    }
}

/// Where the panics and `tracing` events of one pass's app go.
#[derive(Clone)]
pub struct Logs(Arc<Log>);

impl Logs {
    /// Tells that this thread works for that pass alone, so that no other's failure shows its lines.
    pub fn capture_this_thread(&self) {
        crate::runtime::capture_this_thread(&self.0);
    }
}
