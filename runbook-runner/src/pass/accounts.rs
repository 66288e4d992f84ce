//! Sends a pass's requests as its accounts, each signed in once.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use runbook_core::lock;
use runbook_format::Role;
use runbook_format::config::{Login, SignIn};

use super::context::PassContext;
use super::gateway::Gateway;
use super::kept::STRANGER;
use super::transcript::Transcript;
use crate::auth::{Account, KnownAccounts, LoginAttempt, make_up_cookies, same_credentials};
use crate::{Credentials, Error, Request, Response, Result};

pub(crate) struct Accounts {
    context: Arc<PassContext>,
    gateway: Gateway,
    transcript: Arc<Transcript>,
    by_role: Mutex<BTreeMap<Role, Arc<Account>>>,
    /// Of an in-process app, which is this pass's alone.
    known: KnownAccounts,
}

impl Accounts {
    pub(super) fn new(gateway: Gateway, transcript: Arc<Transcript>) -> Self {
        Self {
            context: gateway.context.clone(),
            gateway,
            transcript,
            by_role: Mutex::default(),
            known: KnownAccounts::default(),
        }
    }

    pub(super) fn known(&self) -> &KnownAccounts {
        let environment = &self.context.environment;
        if environment.app.is_in_process() { &self.known } else { &environment.known_accounts }
    }

    pub(crate) fn get(&self, role: &Role) -> Arc<Account> {
        lock(&self.by_role).entry(role.clone()).or_default().clone()
    }

    /// Drops the credentials and the cookies of `role`.
    pub(crate) fn forget(&self, role: &Role) {
        lock(&self.by_role).remove(role);
    }

    /// Whether `role` has yet to sign in, and the config does not say how.
    pub(crate) fn needs_function(&self, role: &Role) -> bool {
        !role.is_anonymous()
            && !self.context.environment.project.config.harness.sign_in.contains_key(role)
            && !self.get(role).credentials.initialized()
    }

    /// Gives `role` what `sign_in` returns, unless it has signed in already. A sign-in that fails
    /// blocks the cell, since a refusal would then prove nothing.
    pub(crate) async fn sign_in_once(
        &self,
        role: &Role,
        sign_in: impl AsyncFnOnce() -> Result<Credentials>,
    ) -> Result<Arc<Credentials>> {
        let first_time = async || {
            let credentials = sign_in().await.map_err(|error| error.in_sign_in_of(role))?;
            credentials.hide_in(&self.context.environment.secrets);
            // An account that only builds data may well be a role's under another name.
            let front = &self.context.runbook.front;
            if (front.roles.contains(role) || front.accounts.contains(role))
                && let Some(other) = self.known().other_owner(role, &credentials)
            {
                let help = "give each role an account of its own";
                return Err(Error::blocked(same_credentials(&other, role)).help(help));
            }
            Ok(Arc::new(credentials))
        };
        self.get(role).credentials.get_or_init(first_time).await.clone()
    }

    /// Signs `role` in as the config says, unless it has signed in already.
    pub(crate) async fn credentials(&self, role: &Role) -> Result<Arc<Credentials>> {
        self.sign_in_once(role, async || self.as_configured(role).await).await
    }

    /// Sends the request with made-up credentials and cookies in place of its account's.
    pub(crate) async fn send_as_stranger(&self, mut request: Request) -> Result<Response> {
        let credentials = self.credentials(&request.account).await?;
        credentials.unsign(&mut request);
        self.get(&request.account).add_cookies(&mut request)?;
        make_up_cookies(&mut request)?;
        credentials.made_up().sign(&mut request)?;
        request.account = Role::new(STRANGER);
        self.gateway.send(request, &Account::default(), None).await
    }

    /// Signs the request as its account, and sends it.
    pub(crate) async fn send(&self, request: Request) -> Result<Response> {
        let credentials = self.credentials(&request.account).await?;
        let account = self.get(&request.account);
        self.gateway.send(request, &account, Some(credentials)).await
    }

    /// Sends the request with only the cookies of its account, which is signing in.
    pub(crate) async fn send_unsigned(&self, request: Request) -> Result<Response> {
        let account = self.get(&request.account);
        self.gateway.send(request, &account, None).await
    }

    async fn as_configured(&self, role: &Role) -> Result<Credentials> {
        let environment = &self.context.environment;
        let config = &environment.project.config;
        if role.is_anonymous() {
            return Ok(Credentials::cookies());
        }
        if let Some(credentials) = environment.credentials.get(role) {
            return credentials.clone();
        }
        if let Some(SignIn::Login(login)) = config.harness.sign_in.get(role) {
            // Boxed, so that the future of every other request stays small.
            return Box::pin(self.log_in(login, role)).await;
        }
        let is_for_ui = config.accounts.contains_key(role);
        let lead = if is_for_ui { "`accounts` signs in only to the ui; " } else { "" };
        Err(Error::blocked("nothing says how").help(format!(
            "{lead}add `harness.signIn.{role}` to the config, or give the harness a `sign_in` function"
        )))
    }

    async fn log_in(&self, login: &Login, role: &Role) -> Result<Credentials> {
        let environment = &self.context.environment;
        let attempt = LoginAttempt {
            login,
            role,
            account: &self.get(role),
            base: self.context.base_url()?,
            variables: &environment.variables,
            secrets: &environment.secrets,
        };
        let before = self.transcript.bookmark();
        let mut page = None;
        if let Some(request) = attempt.page_request()? {
            page = Some(self.send_unsigned(request).await?);
            // Its tokens are under names that mean nothing to us, so no failure may show it.
            self.transcript.go_back_to(&before);
        }
        let response = self.send_unsigned(attempt.request(page.as_ref())?).await?;
        let credentials = attempt.finish(&response)?;
        self.transcript.go_back_to(&before);
        Ok(credentials)
    }
}
