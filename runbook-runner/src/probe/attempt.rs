//! One probe in an open pass: how it sends its request, and what it comes to.

use std::sync::Arc;

use reqwest::header::{AUTHORIZATION, COOKIE};
use runbook_core::diagnostic::Span;
use runbook_core::lock;
use runbook_format::config::ProbeKind;
use runbook_format::request::{self, Redirects};
use runbook_format::script::ApiStep;
use runbook_format::{PlannedCell, Role};

use super::catalog::Catalog;
use super::lasting::{self, LastingStep};
use super::model::{Moment, Probe};
use super::report::Paste;
use super::visit::cell_at;
use super::{records, route};
use crate::auth::Forgery;
use crate::explain::Failure;
use crate::pass::{
    Captures, Evidence, KeptExchange, Origin, PassState, Phase, Shadowed, UserThread,
};
use crate::steps::PassRunner;
use crate::{Error, Request, Response, Result};

pub(super) struct Attempt<'a> {
    pub(super) runner: &'a mut PassRunner,
    pub(super) pass: &'a PassState,
    pub(super) probe: &'a Probe,
    pub(super) catalog: &'a Catalog,
    pub(super) step: &'a ApiStep,
    /// The step's request as written.
    pub(super) written: &'a request::Request,
    /// Whether no other pass can change the data meanwhile.
    pub(super) is_alone: bool,
    /// The values of the row that is sent, in a step with a table.
    pub(super) row: Captures,
    shadowed: Option<Shadowed>,
    /// What may have been made that Cleanup does not know.
    pub(super) leftovers: Vec<Error>,
    /// The request, and whether its role got in.
    pub(super) tried: Option<(String, bool)>,
}

pub(super) enum Verdict {
    Clean,
    /// There was nothing to send.
    Moot,
    Skipped(&'static str),
    Found(Vec<Discovery>),
    Unstated(Box<Discovery>),
    /// Another pass may have changed the data, or let the role in. It must be tried with nothing
    /// beside it.
    Suspect,
    /// These probes take its place.
    Replaced(Vec<Probe>),
}

/// A finding before it is masked.
pub(super) struct Discovery {
    pub(super) kind: ProbeKind,
    pub(super) request: String,
    pub(super) failure: Failure,
    pub(super) paste: Vec<Paste>,
}

/// A probe's request, and its reply.
pub(super) struct Sent {
    /// Not signed.
    pub(super) request: Request,
    pub(super) response: Response,
    /// The method and the target, as written.
    pub(super) line: String,
    exchange: Option<Arc<KeptExchange>>,
}

impl<'a> Attempt<'a> {
    /// `None` if the step has no request to the app.
    pub(super) fn new(
        runner: &'a mut PassRunner,
        pass: &'a PassState,
        probe: &'a Probe,
        catalog: &'a Catalog,
        is_alone: bool,
    ) -> Option<Self> {
        let (step, written) = route::of_step(&pass.context.script.steps[probe.step])?;
        let is_alone = is_alone || pass.context.environment.app.is_in_process();
        let (row, shadowed, leftovers, tried) = Default::default();
        Some(Self {
            runner,
            pass,
            probe,
            catalog,
            step,
            written,
            is_alone,
            row,
            shadowed,
            leftovers,
            tried,
        })
    }

    pub(super) fn cell(&self) -> PlannedCell {
        cell_at(&self.pass.context.plan, self.probe.step)
    }

    /// Runs the step's `Given:`, and gives the columns of its table their values.
    pub(super) async fn begin(&mut self) -> Result {
        if self.probe.moment == Moment::AfterCleanup {
            self.pass.transcript.start_anew();
            return Ok(());
        }
        self.pass.enter(Phase::Step(self.cell()));
        if self.probe.moment == Moment::BeforeTheStep {
            self.runner.given(self.probe.step).await?;
            self.row = self.runner.row_values(route::successful_row(self.step).unwrap_or(0))?;
            self.shadowed = Some(self.pass.names.shadow(self.row.clone(), Origin::Row));
        }
        Ok(())
    }

    /// Leaves the pass as its own steps expect it, or if it is spoiled, as Cleanup needs it.
    pub(super) fn end(&mut self) {
        self.stand_in(None);
        if !self.runner.is_spoiled {
            if let Some(shadowed) = self.shadowed.take() {
                self.pass.names.restore(shadowed);
            }
            return;
        }
        // A role that should not have made a record may be unable to remove it.
        let context = &self.pass.context;
        let is_kept_out = self.cell().outcome.closes_branch() || self.cell().closed_by.is_some();
        if is_kept_out
            && context.script.preconditions.iter().all(|setup| setup.account.is_some())
            && self.written.method == "POST"
        {
            self.stand_in(self.probe.reader.as_ref());
        }
    }

    fn stand_in(&self, role: Option<&Role>) {
        let context = &self.pass.context;
        let registry = context.environment.project.registry.as_ref();
        let index = registry.and_then(|it| it.roles().iter().position(|other| Some(other) == role));
        *lock(&context.stand_in) = index;
    }

    /// From here on, `<role>` and the sender are the probe's role.
    pub(super) async fn take_role(&mut self) -> Result {
        self.stand_in(self.probe.role.as_ref());
        let caller = self.pass.context.caller();
        self.runner.checker().user.sign_in(&caller).await?;
        self.pass.accounts.credentials(&caller).await.map(drop)
    }

    /// The step's request, as whoever is the caller now.
    pub(super) async fn step_request(&mut self) -> Result<Request> {
        self.runner.prepare(self.step).await
    }

    /// Why `request` is none that a probe may send, if that is so.
    pub(super) async fn objection(&mut self, request: &Request) -> Result<Option<&'static str>> {
        if !self.pass.context.base_url()?.is_ours(&request.url) {
            return Ok(Some("its request does not go to the app"));
        }
        self.runner.checker().user.sign_in(&request.account).await?;
        let own = self.pass.accounts.credentials(&request.account).await?;
        let others = self.pass.context.environment.credentials.values().flatten();
        let says_who = |name: &reqwest::header::HeaderName| {
            [AUTHORIZATION, COOKIE].contains(name)
                || own.has_header(name.as_str())
                || others.clone().any(|other| other.is_proven_by(name.as_str()))
        };
        Ok(request.headers.keys().any(says_who).then_some("its request has credentials of its own"))
    }

    /// Sends the request as its account, or with credentials that are forged from that one's.
    pub(super) async fn send(
        &mut self,
        mut request: Request,
        line: String,
        forgery: Option<(Forgery, Role)>,
    ) -> Result<Sent> {
        if !self.pass.context.base_url()?.is_ours(&request.url) {
            return Err(Error::blocked("a probe goes only to the app"));
        }
        // A redirect may lead to a page that anyone can read, or to another origin.
        request.redirects = Redirects::Stop;
        request.events_needed = Some(0);
        self.runner.checker().user.sign_in(&request.account).await?;
        self.pass.accounts.credentials(&request.account).await?;
        let has_stubs = self.probe.moment == Moment::BeforeTheStep;
        if has_stubs {
            self.runner.begin_probe(self.step, self.cell())?;
        }
        self.pass.transcript.start_anew();
        // With no reply, or a 5xx, nothing says that the write did not happen.
        let was_spoiled = self.runner.is_spoiled;
        self.runner.is_spoiled |= request.is_write();
        let response = match forgery {
            Some((forgery, shown_as)) => {
                self.pass.accounts.send_forged(request.clone(), forgery, shown_as).await
            }
            None => self.pass.accounts.send(request.clone()).await,
        };
        if self.probe.moment != Moment::AfterCleanup {
            self.runner.end_probe().await;
        }
        let response = response?;
        if (400..500).contains(&response.status()) || self.is_known_redirect(&response) {
            self.runner.is_spoiled = was_spoiled;
        }
        let evidence = self.pass.transcript.take();
        let exchange = evidence.exchanges.last().cloned();
        self.pass.transcript.put_back(evidence);
        Ok(Sent { request, response, line, exchange })
    }

    /// Whether it is a redirect, where the step's own success is none.
    fn is_known_redirect(&self, response: &Response) -> bool {
        (300..400).contains(&response.status())
            && self.written.redirects == Redirects::Stop
            && route::successful_row(self.step).is_some()
    }

    /// Binds the names of what the step's request has made, so that Cleanup removes it.
    pub(super) async fn capture(&mut self, sent: &Sent) -> Result {
        if !sent.request.is_write() || !sent.response.is_success() {
            return Ok(());
        }
        let checks = &self.step.expected.common().checks;
        self.runner.checker().only_capture(checks, &sent.request, &sent.response).await
    }

    /// The same for a record that only a list shows.
    pub(super) fn capture_from(&self, item: &serde_json::Value) -> Result {
        for (key, name) in records::keyed_names(&self.step.expected.common().checks) {
            if let Some(value) = item.get(&key).filter(|_| !self.pass.names.is_bound(&name)) {
                self.pass.names.bind(&name, runbook_core::json::Json::of(value)?)?;
            }
        }
        Ok(())
    }

    /// Who sends the probe, and in which case.
    pub(super) fn who(&self) -> String {
        let role = self.probe.role.clone().unwrap_or_else(|| self.pass.context.caller());
        format!("{role}{}", super::model::in_case(self.pass.context.plan.data_case.as_ref()))
    }

    pub(super) fn discovery(
        &self,
        kind: ProbeKind,
        sent: &Sent,
        (message, span): (String, Span),
        paste: Vec<Paste>,
    ) -> Discovery {
        let mut evidence = Evidence::default();
        evidence.exchanges.extend(sent.exchange.clone());
        let failure = Failure::of(Error::failed(message).at(span), evidence);
        Discovery { kind, request: sent.line.clone(), failure, paste }
    }

    pub(super) fn paste(&self, step: LastingStep<'_>) -> Vec<Paste> {
        lasting::paste(self.pass, self.probe, &self.row, &step)
    }
}

impl Sent {
    pub(super) fn status(&self) -> u16 {
        self.response.status()
    }

    /// Fails on a reply that says nothing of who may do what.
    pub(super) fn require_an_answer(&self) -> Result {
        match self.status() {
            status @ (408 | 429 | 500..) => Err(Error::blocked(format!(
                "`{}` got {status}, which is neither a refusal nor a success",
                self.line
            ))),
            _ => Ok(()),
        }
    }
}
