//! Sends the requests of a login in the config: any sign-up, any page, and the login itself.

use std::sync::Arc;
use std::time::{Duration, Instant};

use reqwest::header::{RETRY_AFTER, SET_COOKIE};
use runbook_format::Role;
use runbook_format::config::{Login, LoginBody, SignInRequest, SignUp};

use super::gateway::Gateway;
use super::polling::retry_after;
use super::transcript::Transcript;
use crate::auth::{
    Account, LoginReply, Masking, Profile, Profiles, RequestFiller, Session, SharedLogin, sign_up,
};
use crate::{Credentials, Error, Request, Response, Result};

/// `Retry-After: 0` must not make a busy loop.
const SHORTEST_PAUSE: Duration = Duration::from_millis(250);

/// One account's login in one pass.
pub(super) struct LoginFlow<'a> {
    pub(super) login: &'a Login,
    pub(super) role: &'a Role,
    pub(super) account: &'a Account,
    pub(super) profiles: &'a Profiles,
    pub(super) gateway: &'a Gateway,
    pub(super) transcript: &'a Transcript,
}

impl LoginFlow<'_> {
    pub(super) async fn run(&self) -> Result<Credentials> {
        Ok(self.new_session().await?.credentials)
    }

    /// Takes the session that another pass has made, unless there is none or it has ended.
    pub(super) async fn run_shared(&self, shared: &mut SharedLogin) -> Result<Credentials> {
        if let Some(profile) = &shared.profile {
            self.profiles.insert(self.role, profile.clone());
        }
        match &shared.session {
            Some(Err(error)) => return Err(error.clone()),
            Some(Ok(session)) if !session.credentials.have_expired() => {
                for (from, set_cookie) in &session.cookies {
                    self.account.keep_cookie(set_cookie, from);
                }
                self.note_login(session);
                return Ok(session.credentials.clone());
            }
            _ => {}
        }
        let session = self.new_session().await;
        (shared.session, shared.profile) = (Some(session.clone()), self.profiles.get(self.role));
        Ok(session?.credentials)
    }

    async fn new_session(&self) -> Result<Session> {
        let (context, profile) = (&self.gateway.context, self.profiles.get(self.role));
        let environment = &context.environment;
        let mut filler = RequestFiller {
            role: self.role,
            unique: profile.as_ref().map_or(&context.unique, |profile| &profile.unique),
            account: self.account,
            app: context.base_url()?,
            services: &environment.services,
            variables: &environment.variables,
            secrets: &environment.secrets,
            page: None,
        };
        let (mut session, before) = (Session::default(), self.transcript.bookmark());
        if let Some(sign_up) = self.login.sign_up.as_ref().filter(|_| profile.is_none()) {
            let signed_up = self.sign_up(sign_up, &mut filler, &mut session).await;
            signed_up.map_err(|error| error.within("its sign-up"))?;
            self.transcript.go_back_to(&before);
        }

        let request = &self.login.request;
        let (response, _) =
            self.exchange(request, Masking::AllButTheUser, &mut filler, &mut session).await?;
        let reply = LoginReply { login: self.login, response: &response };
        let token =
            reply.token(self.account).map_err(|why| self.failed(request, &response, &why))?;
        self.transcript.go_back_to(&before);
        session.credentials = reply.credentials(token.as_deref(), &filler)?;
        session.is_proven = reply.proves_a_session(filler.page.as_ref());
        self.note_login(&session);
        Ok(session)
    }

    fn note_login(&self, session: &Session) {
        let config = &self.gateway.context.environment.project.config.harness;
        if session.is_proven && !config.sends_token_like_no_other(self.role) {
            self.account.note_login();
        }
    }

    async fn sign_up(
        &self,
        written: &SignUp,
        filler: &mut RequestFiller<'_>,
        session: &mut Session,
    ) -> Result {
        let request = &written.request;
        let (response, sent) = self.exchange(request, Masking::ByKey, filler, session).await?;
        let values = sign_up::values(written, sent.as_ref(), &response, filler.secrets)
            .map_err(|why| self.failed(request, &response, &why))?;
        let profile = Profile { unique: filler.unique.to_owned(), values };
        self.profiles.insert(self.role, Arc::new(profile));
        Ok(())
    }

    /// Gets the request's page, and sends the request. Also gives the body that was sent.
    async fn exchange(
        &self,
        written: &SignInRequest,
        masking: Masking,
        filler: &mut RequestFiller<'_>,
        session: &mut Session,
    ) -> Result<(Response, Option<LoginBody>)> {
        filler.page = None;
        if let Some(page) = &written.page {
            let before = self.transcript.bookmark();
            filler.page = Some(self.send(filler.page_request(page)?, session).await?);
            // Its tokens are under names that mean nothing to us, so no failure may show it.
            self.transcript.go_back_to(&before);
        }
        let (request, body) = filler.request(written, masking)?;
        Ok((self.send(request, session).await?, body))
    }

    /// Sends the request again after a 429, if its `Retry-After` is within the timeout.
    async fn send(&self, request: Request, session: &mut Session) -> Result<Response> {
        let deadline = Instant::now() + self.gateway.context.environment.request_timeout;
        let before = self.transcript.bookmark();
        loop {
            let response = self.gateway.send(request.clone(), self.account, None).await?;
            for value in response.headers().get_all(SET_COOKIE) {
                let set_cookie = String::from_utf8_lossy(value.as_bytes()).into_owned();
                session.cookies.push((request.url.clone(), set_cookie));
            }
            let pause = retry_after(&response).unwrap_or_default().max(SHORTEST_PAUSE);
            let is_told_to_wait =
                response.status() == 429 && response.headers().contains_key(RETRY_AFTER);
            if !is_told_to_wait || pause > deadline.saturating_duration_since(Instant::now()) {
                return Ok(response);
            }
            tokio::time::sleep(pause).await;
            self.transcript.go_back_to(&before);
        }
    }

    fn failed(&self, request: &SignInRequest, response: &Response, why: &str) -> Error {
        // The reply is about to be shown, and we do not know where it holds its token.
        if response.status() < 300
            && let Ok(body) = response.node()
        {
            self.gateway.context.environment.secrets.add_json(body);
        }
        let error = Error::blocked(format!("{request} {why}"));
        if response.status() != 429 {
            return error;
        }
        error.help(
            "a login waits only for a `Retry-After` that is within the timeout; with `\"shared\": true`, an account signs in once for the run",
        )
    }
}
