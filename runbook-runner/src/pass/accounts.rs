//! Sends a pass's requests as its accounts, each signed in once.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use runbook_core::lock;
use runbook_format::Role;
use runbook_format::config::Login;
use runbook_format::request::Redirects;

use super::account_names::named_accounts;
use super::context::PassContext;
use super::gateway::Gateway;
use super::kept::STRANGER;
use super::login::LoginFlow;
use super::transcript::Transcript;
use crate::auth::{Account, Forgery, KnownAccounts, Profiles, login_fingerprint, same_credentials};
use crate::http::RedirectChain;
use crate::{Credentials, Error, Request, Response, Result};

pub(crate) struct Accounts {
    context: Arc<PassContext>,
    gateway: Gateway,
    transcript: Arc<Transcript>,
    by_role: Mutex<BTreeMap<Role, Arc<Account>>>,
    profiles: Arc<Profiles>,
    /// Of an in-process app, which is this pass's alone.
    known: KnownAccounts,
}

impl Accounts {
    pub(super) fn new(
        gateway: Gateway,
        transcript: Arc<Transcript>,
        profiles: Arc<Profiles>,
    ) -> Self {
        Self {
            context: gateway.context.clone(),
            gateway,
            transcript,
            by_role: Mutex::default(),
            profiles,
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

    /// Whether `value` is one that the sign-up of `role` has sent or kept.
    pub(crate) fn signed_up_with(&self, role: &Role, value: &str) -> bool {
        let profile = self.profiles.get(role);
        profile.is_some_and(|profile| profile.values.values().any(|own| own.text() == value))
    }

    /// Drops the credentials and the cookies of `role`.
    pub(crate) fn forget(&self, role: &Role) {
        lock(&self.by_role).insert(role.clone(), Arc::new(Account::signed_out()));
    }

    /// Whether `role` has yet to sign in, and the config does not say how.
    pub(crate) fn needs_function(&self, role: &Role) -> bool {
        !role.is_anonymous()
            && self.context.environment.project.config.harness.sign_in_of(role).is_none()
            && !self.get(role).has_tried_to_sign_in()
    }

    /// Gives `role` what `sign_in` returns, unless it has signed in already and that still holds.
    /// A sign-in that fails blocks the cell, since a refusal would then prove nothing.
    pub(crate) async fn sign_in_once(
        &self,
        role: &Role,
        sign_in: impl AsyncFnOnce() -> Result<Credentials>,
    ) -> Result<Arc<Credentials>> {
        let account = self.get(role);
        let mut kept = account.credentials.lock().await;
        match &*kept {
            Some(Ok(credentials)) if credentials.have_expired() => {}
            Some(result) => return result.clone(),
            None => {}
        }
        let signed_in = sign_in().await.map_err(|error| error.in_sign_in_of(role));
        let result = signed_in.and_then(|credentials| {
            credentials.hide_in(&self.context.environment.secrets);
            self.refuse_other_owner(role, credentials.fingerprint())?;
            Ok(Arc::new(credentials))
        });
        kept.insert(result).clone()
    }

    fn refuse_other_owner(&self, role: &Role, fingerprint: Option<String>) -> Result {
        // An account that only builds data may well be a role's under another name.
        let front = &self.context.runbook.front;
        if (front.roles.contains(role) || front.accounts.contains(role))
            && let Some(fingerprint) = fingerprint
            && let Some(other) = self.known().other_owner(role, fingerprint)
        {
            let help = "give each role an account of its own";
            return Err(Error::blocked(same_credentials(&other, role)).help(help));
        }
        Ok(())
    }

    /// Signs up the accounts whose values the runbook names, as in `<email of viewer>`.
    pub(crate) async fn sign_up_named(&self) -> Result {
        for account in named_accounts(&self.context) {
            Box::pin(self.credentials(&account)).await?;
        }
        Ok(())
    }

    /// Signs `role` in as the config says, unless it has signed in already.
    pub(crate) async fn credentials(&self, role: &Role) -> Result<Arc<Credentials>> {
        self.sign_in_once(role, async || self.as_configured(role).await).await
    }

    /// Sends the request with made-up credentials and cookies in place of its account's.
    pub(crate) async fn send_as_stranger(&self, request: Request) -> Result<Response> {
        self.send_forged(request, Forgery::Lookalike, Role::new(STRANGER)).await
    }

    /// The same with any forgery. `shown_as` stands for the account in the transcript.
    pub(crate) async fn send_forged(
        &self,
        mut request: Request,
        forgery: Forgery,
        shown_as: Role,
    ) -> Result<Response> {
        let credentials = self.credentials(&request.account).await?;
        credentials.unsign(&mut request);
        let account = self.get(&request.account);
        account.add_cookies(&mut request)?;
        forgery.replace_cookies(&mut request)?;
        credentials.forged(forgery).sign(&mut request, |name, request| {
            let real = account.cookie_to_send(name, &request.url)?;
            Ok(real.map(|value| forgery.cookie(name, &value)))
        })?;
        request.account = shown_as;
        self.gateway.send(request, &Account::default(), None).await
    }

    /// Signs the request as its account, and sends it.
    pub(crate) async fn send(&self, request: Request) -> Result<Response> {
        match request.redirects {
            Redirects::Stop => self.send_once(request).await,
            // Boxed, so that the future of every other request stays small.
            Redirects::Follow => Box::pin(self.follow_redirects(request)).await,
        }
    }

    /// Each hop is signed anew, since the one before it may have set a cookie.
    async fn follow_redirects(&self, mut request: Request) -> Result<Response> {
        request.redirects = Redirects::Stop;
        let mut chain = RedirectChain::default();
        let mut response = self.send_once(request.clone()).await?;
        while let Some(next) = chain.next(&request, &response)? {
            request = next;
            response = self.send_once(request.clone()).await?;
            response.set_redirected(request.clone());
        }
        Ok(response)
    }

    async fn send_once(&self, request: Request) -> Result<Response> {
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
        if let Some((key, sign_in)) = config.harness.sign_in_of(role) {
            if let Some(credentials) = environment.credentials.get(key) {
                return credentials.clone();
            }
            if let Some(login) = sign_in.as_login() {
                // With no `roles.json`, only a run shows which accounts the entry "*" serves.
                if key != role {
                    self.refuse_other_owner(
                        role,
                        login_fingerprint(login, role, &environment.variables),
                    )?;
                }
                // Boxed, so that the future of every other request stays small.
                return Box::pin(self.log_in(login, role)).await;
            }
        }
        let is_for_ui = config.accounts.contains_key(role);
        let lead = if is_for_ui { "`accounts` signs in only to the ui; " } else { "" };
        Err(Error::blocked("nothing says how").help(format!(
            "{lead}add `harness.signIn.{role}` to the config, or give the harness a `sign_in` function"
        )))
    }

    async fn log_in(&self, login: &Login, role: &Role) -> Result<Credentials> {
        let account = self.get(role);
        let flow = LoginFlow {
            login,
            role,
            account: &account,
            profiles: &self.profiles,
            gateway: &self.gateway,
            transcript: &self.transcript,
        };
        if !login.is_shared || account.has_signed_out {
            return flow.run().await;
        }
        flow.run_shared(&mut *self.known().shared_login(role).lock().await).await
    }
}
