//! The parts of one pass, put together.

use std::sync::Arc;

use reqwest::Url;
use runbook_core::lock;
use runbook_format::{Role, request};

use super::accounts::Accounts;
use super::breaches::Breaches;
use super::context::{PassContext, Phase};
use super::earlier_replies::EarlierReplies;
use super::gateway::Gateway;
use super::generated::GeneratedValues;
use super::history::History;
use super::names::PassNames;
use super::observer::Observer;
use super::transcript::Transcript;
use crate::auth::Profiles;
use crate::http::fill_request;
use crate::{Error, Request, Result};

pub(crate) struct PassState {
    pub(crate) context: Arc<PassContext>,
    pub(crate) names: PassNames,
    pub(crate) accounts: Accounts,
    pub(crate) history: Arc<History>,
    pub(crate) transcript: Arc<Transcript>,
    pub(crate) breaches: Arc<Breaches>,
    pub(crate) earlier_replies: EarlierReplies,
    generated: Arc<GeneratedValues>,
}

impl PassState {
    pub(crate) fn new(context: PassContext) -> Self {
        let context = Arc::new(context);
        let transcript = Arc::<Transcript>::default();
        let (generated, profiles) = (Arc::new(GeneratedValues::new()), Arc::<Profiles>::default());
        let is_probing = context.environment.settings.probe;
        let history = Arc::new(History::new(context.unique.clone(), generated.clone(), is_probing));
        let breaches = Arc::new(Breaches::new(context.clone()));
        let observers: Vec<Arc<dyn Observer>> = vec![
            context.environment.secrets.clone(),
            transcript.clone(),
            history.clone(),
            breaches.clone(),
        ];
        let gateway = Gateway { context: context.clone(), observers };
        Self {
            names: PassNames::new(
                context.clone(),
                transcript.clone(),
                generated.clone(),
                profiles.clone(),
            ),
            accounts: Accounts::new(gateway, transcript.clone(), profiles),
            generated,
            context,
            history,
            transcript,
            breaches,
            earlier_replies: EarlierReplies::default(),
        }
    }

    pub(crate) fn enter(&self, phase: Phase) {
        *lock(&self.context.phase) = phase;
        self.generated.start_step();
        self.transcript.start_anew();
        self.history.take_refusals();
        self.breaches.forget();
    }

    /// `written` with its names filled in. With no `account`, it is from the step's caller.
    pub(crate) fn request(
        &self,
        written: &request::Request,
        account: Option<&Role>,
    ) -> Result<Request> {
        let account = account.cloned().unwrap_or_else(|| self.context.caller());
        let services = &self.context.environment.services;
        fill_request(written, account, self.context.base_url()?, services, &self.names)
    }

    /// Whether `url` names something that only a step could have made which this pass is kept from.
    pub(crate) fn was_kept_from_making(&self, url: &Url) -> bool {
        let (plan, steps) = (&self.context.plan, &self.context.script.steps);
        let is_write = |step: usize| {
            let request = steps[step].as_api().and_then(|step| step.request.as_ref());
            let given = steps[step].given_requests().map(|setup| &setup.request);
            given.chain(request).any(|request| !request.method.is_safe())
        };
        let is_let_in = |step| {
            plan.cells().any(|cell| {
                cell.step == step && plan.has_test(cell) && !cell.outcome.closes_branch()
            })
        };
        let current = self.context.step_index();
        self.history.was_never_made(url)
            && (0..steps.len())
                .any(|step| Some(step) != current && is_write(step) && !is_let_in(step))
    }

    /// The current step's `http` block.
    pub(crate) fn step_request(&self) -> Result<Request> {
        match self.context.api_step().and_then(|step| step.request.as_ref()) {
            Some(written) => self.request(written, None),
            None => Err(Error::blocked("there is no `http` block here that can be sent")),
        }
    }
}
