//! The named upstreams as one pass has them: their URLs, its stubs, and the calls that it got.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard};

use runbook_core::lock;
use runbook_core::secrets::Secrets;
use runbook_core::spelling::suggest;

use super::call::Call;
use super::journal::Journal;
use super::named::{Recipient, Upstreams};
use super::server::Answer;
use super::stubs::Stubs;
use crate::http::find_secrets;
use crate::{Error, Result};

/// A call of the app to a named upstream, and what came of it.
#[derive(Clone)]
pub(crate) struct OutboundCall {
    pub(crate) upstream: String,
    pub(crate) call: Arc<Call>,
    /// What it got: a status, or `no answer`.
    pub(crate) got: String,
    /// Whether it is expected with no `The app sends …`.
    pub(crate) is_allowed: bool,
    /// Whether a `The app sends …` has counted it.
    pub(crate) is_counted: bool,
}

/// The named upstreams as one pass has them.
pub(crate) struct PassUpstreams {
    title: String,
    upstreams: Arc<Upstreams>,
    secrets: Arc<Secrets>,
    /// Those whose URL the pass's code or text has asked for.
    asked_for: Mutex<BTreeSet<String>>,
    stubs: Mutex<Stubs>,
    journal: Mutex<Journal<OutboundCall>>,
}

impl PassUpstreams {
    /// The pass takes calls from now until it [leaves](Self::leave).
    pub(crate) fn join(
        upstreams: Arc<Upstreams>,
        title: String,
        secrets: Arc<Secrets>,
    ) -> Arc<Self> {
        let (asked_for, stubs, journal) = Default::default();
        let pass = Arc::new(Self { title, upstreams, secrets, asked_for, stubs, journal });
        pass.upstreams.join(pass.clone());
        pass
    }

    /// Fails with the calls that came while several passes ran.
    pub(crate) fn leave(&self) -> Result {
        self.upstreams.leave(self)
    }

    pub(crate) fn mocks(&self) -> &Upstreams {
        &self.upstreams
    }

    /// Whoever asks is taken to pass the URL on to the app.
    pub(crate) fn url(&self, name: &str) -> Option<&str> {
        let url = self.upstreams.url(name)?;
        lock(&self.asked_for).insert(name.to_owned());
        Some(url)
    }

    /// The same for a user's function. `upstreams` is `None` in a project that has none.
    pub(crate) fn url_for_code<'a>(upstreams: Option<&'a Self>, name: &str) -> Result<&'a str> {
        upstreams.and_then(|upstreams| upstreams.url(name)).ok_or_else(|| {
            let names = upstreams.iter().flat_map(|it| it.upstreams.mocks.keys());
            Error::blocked(format!("`harness.upstreams` in the config has no \"{name}\""))
                .help(suggest(name, names.map(String::as_str)))
        })
    }

    /// Blocks unless the app can know the mock. Else it would call the real service, unseen.
    pub(crate) fn require_told(&self, name: &str) -> Result {
        match self.upstreams.mocks.get(name).and_then(|mock| mock.how_to_tell.as_ref()) {
            Some(help) if !lock(&self.asked_for).contains(name) => {
                Err(Error::blocked(format!("nothing tells the app where the mock of {name} is"))
                    .help(help))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn stubs(&self) -> MutexGuard<'_, Stubs> {
        lock(&self.stubs)
    }

    pub(crate) fn journal(&self) -> MutexGuard<'_, Journal<OutboundCall>> {
        lock(&self.journal)
    }
}

impl Recipient for PassUpstreams {
    fn title(&self) -> &str {
        &self.title
    }

    fn receive(&self, upstream: &str, call: Call) -> Answer {
        self.secrets.find_in_text(call.url.as_str());
        find_secrets(&self.secrets, &call.headers, call.bytes());
        let is_allowed = self.stubs().allow(upstream, &call);
        let answer = self.stubs().answer(upstream, &call);
        let got = match &answer {
            Answer::Reply(reply) => {
                find_secrets(&self.secrets, reply.headers(), reply.body());
                reply.status().as_u16().to_string()
            }
            Answer::Silence | Answer::HangUp => "no answer".into(),
        };
        let (upstream, bytes, call) = (upstream.to_owned(), call.bytes().len(), Arc::new(call));
        self.journal()
            .add(OutboundCall { upstream, call, got, is_allowed, is_counted: false }, bytes);
        answer
    }
}
