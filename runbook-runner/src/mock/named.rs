//! The mocks of `harness.upstreams` for one app, and which pass each call belongs to.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use runbook_core::files::Lock;
use runbook_core::lock;

use super::call::Call;
use super::server::{Answer, MockServer, Responder};
use crate::{Error, Result};

/// How many passes, and how many calls that belong to none, a message names.
const SHOWN: usize = 5;

/// Where one mock is to listen.
pub(crate) struct MockSetting<'a> {
    pub(crate) name: &'a str,
    pub(crate) port: Option<u16>,
    /// What the user must do for the app to call the mock. `None` if it surely does.
    pub(crate) how_to_tell: Option<String>,
}

/// A pass that takes calls.
pub(super) trait Recipient: Send + Sync {
    fn title(&self) -> &str;

    fn receive(&self, upstream: &str, call: Call) -> Answer;
}

/// The mocks that one app calls: those of one pass, or those that all passes share.
pub(crate) struct Upstreams {
    pub(super) mocks: BTreeMap<String, NamedMock>,
    passes: Arc<Mutex<Passes>>,
    /// Keeps other processes from the fixed ports until the mocks have stopped.
    turn: Mutex<Option<Lock>>,
}

pub(super) struct NamedMock {
    pub(super) server: MockServer,
    pub(super) how_to_tell: Option<String>,
}

#[derive(Default)]
struct Passes {
    running: Vec<Arc<dyn Recipient>>,
    /// Until the first pass, the app is starting, and its calls are no runbook's business.
    have_begun: bool,
    /// The calls that came while no pass ran alone, in words.
    strays: Vec<String>,
}

struct Dispatcher {
    upstream: String,
    passes: Arc<Mutex<Passes>>,
}

impl Upstreams {
    pub(crate) async fn start(settings: Vec<MockSetting<'_>>) -> Result<Self> {
        let mut upstreams =
            Self { mocks: BTreeMap::new(), passes: Arc::default(), turn: Mutex::default() };
        for MockSetting { name, port, how_to_tell } in settings {
            let dispatcher = Dispatcher { upstream: name.into(), passes: upstreams.passes.clone() };
            let server = MockServer::start(port.unwrap_or(0), Arc::new(dispatcher)).await;
            let server = server.map_err(|error| error.within(name))?;
            upstreams.mocks.insert(name.into(), NamedMock { server, how_to_tell });
        }
        Ok(upstreams)
    }

    pub(crate) fn holding(self, turn: Lock) -> Self {
        Self { turn: Mutex::new(Some(turn)), ..self }
    }

    /// Lets the next process have the fixed ports, once the runtime of the mocks has ended.
    pub(crate) fn end_turn(&self) {
        lock(&self.turn).take();
    }

    /// With no slash at the end.
    pub(crate) fn url(&self, name: &str) -> Option<&str> {
        Some(self.mocks.get(name)?.server.base.as_str())
    }

    pub(crate) async fn stop(&self) {
        for mock in self.mocks.values() {
            mock.server.stop().await;
        }
    }

    pub(super) fn join(&self, pass: Arc<dyn Recipient>) {
        let mut passes = lock(&self.passes);
        passes.running.push(pass);
        passes.have_begun = true;
    }

    /// Fails with the calls that belong to no one pass, unless another has reported them.
    pub(super) fn leave(&self, pass: &dyn Recipient) -> Result {
        let mut passes = lock(&self.passes);
        passes.running.retain(|other| !std::ptr::addr_eq(Arc::as_ptr(other), pass));
        if passes.strays.is_empty() {
            return Ok(());
        }
        let help = "passes that share an app cannot be told apart; to find the step, run one at a time with `--jobs 1`, or `--test-threads 1` under `cargo test`";
        Err(Error::failed(std::mem::take(&mut passes.strays).join("\n")).help(help))
    }
}

impl Responder for Dispatcher {
    fn respond(&self, call: Call) -> Answer {
        let mut passes = lock(&self.passes);
        if let [only] = &passes.running[..] {
            return only.receive(&self.upstream, call);
        }
        if passes.have_begun && passes.strays.len() < SHOWN {
            let titles: Vec<_> = passes.running.iter().map(|pass| pass.title()).collect();
            let when = match titles.len() {
                0 => "between two passes".into(),
                1..=SHOWN => format!("during one of these passes: {}", titles.join("; ")),
                count => format!("during one of {count} passes"),
            };
            // The query is left out, as nothing has looked for secrets in it.
            let (method, path, upstream) = (&call.method, call.url.path(), &self.upstream);
            passes.strays.push(format!(
                "the app sent {method} {path} to {upstream}, which nothing expects, {when}"
            ));
        }
        Answer::not_implemented()
    }
}
