//! Sends a pass's requests as its accounts, each signed in once.

use std::sync::Arc;
use std::time::Instant;

use runbook_core::text::is_below;
use runbook_format::Role;
use runbook_format::config::SignIn;

use super::Session;
use super::trail::Exchange;
use crate::code::panic_since;
use crate::http::{self, Account};
use crate::{Credentials, Error, Request, Response, Result};

/// A failure shows the step's first exchange, and its last ones.
const KEPT_EXCHANGES: usize = 3;

impl Session {
    pub(crate) fn account(&self, role: &Role) -> Arc<Account> {
        self.memory().accounts.entry(role.clone()).or_default().clone()
    }

    pub(crate) fn needs_sign_in_code(&self, role: &Role) -> bool {
        self.run.harness.sign_in.is_some()
            && !role.is_anonymous()
            && !self.run.project.config.harness.sign_in.contains_key(role)
            && !self.account(role).credentials.initialized()
    }

    /// The end of any sign-in. One that fails blocks: a refusal would then prove nothing.
    pub(crate) fn signed_in(
        &self,
        role: &Role,
        credentials: Result<Credentials>,
    ) -> Result<Credentials> {
        let credentials = credentials
            .map_err(|error| error.within(format_args!("{role} cannot sign in")).into_blocked())?;
        credentials.hide_in(&self.run.secrets);
        Ok(credentials)
    }

    fn no_sign_in(&self, role: &Role) -> Error {
        let is_for_ui = self.run.project.config.accounts.contains_key(role);
        let lead = if is_for_ui { "`accounts` signs in only to the ui; " } else { "" };
        Error::blocked("nothing says how").help(format!("{lead}add `harness.signIn.{role}` to the config, or give the harness a `sign_in` function"))
    }

    /// Signs the request as its account, and sends it.
    pub(crate) async fn send(&self, request: Request) -> Result<Response> {
        let role = request.account.clone();
        let sign_in = async || {
            let credentials = match (
                self.run.credentials.get(&role),
                self.run.project.config.harness.sign_in.get(&role),
            ) {
                _ if role.is_anonymous() => Ok(Credentials::cookies()),
                (Some(credentials), _) => credentials.clone(),
                (None, Some(SignIn::Login(login))) => {
                    let before = self.memory().trail.exchanges.len();
                    // Boxed, so that the future of every other request stays small.
                    let done = Box::pin(super::sign_in::log_in(login, &role, self)).await;
                    done.inspect(|_| self.memory().trail.exchanges.truncate(before))
                }
                (None, _) => Err(self.no_sign_in(&role)),
            };
            self.signed_in(&role, credentials)
        };
        let account = self.account(&role);
        let credentials =
            account.credentials.get_or_init(sign_in).await.as_ref().map_err(Error::clone)?;
        self.transmit(request, credentials).await
    }

    pub(crate) async fn transmit(
        &self,
        mut request: Request,
        credentials: &Credentials,
    ) -> Result<Response> {
        if self.forbidden_url().is_some_and(|live| is_below(request.url.as_str(), &live)) {
            return Err(Error::blocked("a mocked runbook sends nothing to `upstream.baseUrl`"));
        }
        let account = self.account(&request.account);
        let signed = credentials.sign(&mut request)?;
        account.add_cookies(&mut request)?;
        http::find_in_request(&request, &self.run.secrets);
        let start = Instant::now();
        let result = self.run.app.client.send(&request).await;
        let result = result.map_err(|error| match self.server().and_then(|_| panic_since(start)) {
            Some(panic) => error.help(format!("meanwhile, a task {panic}")),
            None => error,
        });
        let mut memory = self.memory();
        if let Ok(response) = &result {
            account.keep_cookies(&request, response);
            if signed {
                account.note_status(response.status());
                memory
                    .unauthorized
                    .extend((response.status() == 401).then(|| request.account.clone()));
            }
            if request.method() == "DELETE" && response.0.status.is_success() {
                memory.deleted.push(request.url.clone());
            }
            http::find_in_response(response, &self.run.secrets);
        }
        let exchanges = &mut memory.trail.exchanges;
        if exchanges.len() == KEPT_EXCHANGES {
            exchanges.remove(1);
        }
        let signed_with = (signed && credentials.for_curl.is_some()).then(|| credentials.clone());
        exchanges.push(Exchange { request, signed_with, response: result.as_ref().ok().cloned() });
        result
    }

    /// A mistyped password gets a 401 too, so one counts only once the account has been let in.
    pub(super) fn check_refusals(&self) -> Result {
        let locked_out = &self.run.project.config.harness.locked_out;
        let memory = self.memory();
        let is_doubtful = |role: &&Role| {
            !role.is_anonymous()
                && !locked_out.contains(role)
                && !memory.accounts[*role].is_recognized()
        };
        let Some(role) = memory.unauthorized.iter().find(is_doubtful) else { return Ok(()) };
        let message =
            format!("{role} got 401 and was never let in, so its credentials may just be wrong");
        Err(Error::blocked(message).help(format!(
            "send a request that {role} may make in Preconditions or, if its credentials are meant to be refused, list it in `harness.lockedOut`"
        )))
    }
}
