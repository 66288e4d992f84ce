//! Shows that an account is signed in. Many apps refuse a mistyped token just as they refuse a
//! role that lacks a permission, and then a denial proves nothing.

use runbook_format::Role;
use runbook_format::config::WhoAmI;

use super::history::Refusal;
use super::state::PassState;
use crate::auth::Knowledge;
use crate::{Error, Request, Result};

const HELP: &str = "check its credentials, and set `harness.whoami` to a request that only a signed-in account may \
    make, such as \"GET /me\"; if they are meant to be refused, list it in `harness.lockedOut`";

/// Asks the app about one account of a pass.
pub(crate) struct Control<'a> {
    pass: &'a PassState,
    role: &'a Role,
}

impl<'a> Control<'a> {
    /// `None` if there is nothing to show: the account has no credentials, or they are meant to be
    /// refused, or its login has worked and there is no `whoami` to say more.
    pub(crate) fn of(pass: &'a PassState, role: &'a Role) -> Option<Self> {
        let config = &pass.context.environment.project.config.harness;
        let is_settled = role.is_anonymous()
            || config.locked_out.contains(role)
            || config.whoami.is_none() && pass.accounts.get(role).has_logged_in();
        (!is_settled).then_some(Self { pass, role })
    }

    fn whoami(&self) -> Option<&WhoAmI> {
        self.pass.context.environment.project.config.harness.whoami.as_ref()
    }

    /// Asks `harness.whoami` ahead of any denial, since a step may sign the account out.
    pub(crate) async fn ask_early(&self, is_needed: impl FnOnce() -> bool) {
        let Some(whoami) = self.whoami() else { return };
        if !self.pass.accounts.get(self.role).starts_its_first_step() || !is_needed() {
            return;
        }
        let knowledge = self.pass.accounts.known().of(self.role);
        let mut knowledge = knowledge.lock().await;
        if !knowledge.is_signed_in {
            let before = self.pass.transcript.bookmark();
            knowledge.is_signed_in = self.ask_whoami(whoami, &mut knowledge).await.is_ok();
            self.pass.transcript.go_back_to(&before);
            self.pass.history.take_refusals();
        }
    }

    /// Blocks the cell unless the account is shown to be signed in.
    pub(crate) async fn require(&self, refusal: &Refusal) -> Result {
        self.show_signed_in(Some(refusal)).await
    }

    /// The same, for an account whose request was not refused.
    pub(crate) async fn require_unlike_a_visitor(&self) -> Result {
        self.show_signed_in(None).await
    }

    async fn show_signed_in(&self, refusal: Option<&Refusal>) -> Result {
        let knowledge = self.pass.accounts.known().of(self.role);
        let mut knowledge = knowledge.lock().await;
        if knowledge.is_signed_in {
            return Ok(());
        }
        let (role, before) = (self.role, self.pass.transcript.bookmark());
        if let Some(whoami) = self.whoami() {
            self.ask_whoami(whoami, &mut knowledge).await?;
        } else if let Some(refusal) = refusal {
            self.compare_with_stranger(refusal, &mut knowledge).await?;
        } else if !self.has_a_read_of_its_own(&mut knowledge).await {
            let message = format!(
                "made-up credentials pass this step as {role} does, so nothing shows that {role} is signed in"
            );
            return Err(Error::blocked(message).help(HELP));
        }
        knowledge.is_signed_in = true;
        self.pass.transcript.go_back_to(&before);
        Ok(())
    }

    /// For a denial with a 2xx status, where the body has told the account from a stranger.
    pub(crate) async fn note_signed_in(&self) {
        self.pass.accounts.known().of(self.role).lock().await.is_signed_in = true;
    }

    /// Whether [`Control::require`] would send the refused request again.
    pub(crate) async fn is_open(&self) -> bool {
        self.whoami().is_none() && !self.is_signed_in().await
    }

    /// Whether that has been shown already.
    pub(crate) async fn is_signed_in(&self) -> bool {
        self.pass.accounts.known().of(self.role).lock().await.is_signed_in
    }

    async fn ask_whoami(&self, whoami: &WhoAmI, knowledge: &mut Knowledge) -> Result {
        let (role, line) = (self.role, format!("{} {}", whoami.method, whoami.target));
        let url = self.pass.context.base_url()?.join(&whoami.target)?;
        let request = Request::new(role.clone(), whoami.method.clone(), url);
        let response = self.pass.accounts.send(request.clone()).await;
        let status =
            response.map_err(|error| error.within("`harness.whoami`").into_blocked())?.status();
        if !is_success(status) {
            let message = format!(
                "{role} is not signed in, so its denial proves nothing: `harness.whoami` ({line}) returns {status}"
            );
            return Err(Error::blocked(message)
                .help("check its credentials; if they are meant to be refused, list it in `harness.lockedOut`"));
        }
        match self.as_stranger(&request, knowledge).await {
            Some(status) if is_refusal(status) => Ok(()),
            got => {
                let got = got.map_or("no reply".into(), |status| status.to_string());
                Err(Error::blocked(format!(
                    "`harness.whoami` ({line}) does not refuse made-up credentials: they get {got}"
                ))
                .help("name a request that only a signed-in account may make"))
            }
        }
    }

    async fn compare_with_stranger(&self, refusal: &Refusal, knowledge: &mut Knowledge) -> Result {
        let (role, status) = (self.role, refusal.status);
        let stranger = self.as_stranger(&refusal.request, knowledge).await;
        match stranger {
            Some(other) if is_success(other) && !is_success(status) => {
                return Err(Error::failed(format!(
                    "made-up credentials got {other}, where {role} got {status}"
                )));
            }
            Some(other) if other != status && is_refusal(other) => return Ok(()),
            _ => {}
        }
        if self.has_a_read_of_its_own(knowledge).await {
            return Ok(());
        }
        let stranger = match stranger {
            Some(other) if other == status => "so did made-up credentials".into(),
            Some(other) => format!("made-up credentials got {other}, which is inconclusive"),
            None => "made-up credentials got no response".into(),
        };
        let message = format!(
            "{role} got {status}, and {stranger}, so nothing shows that {role} is signed in"
        );
        Err(Error::blocked(message).help(HELP))
    }

    /// Whether a stranger is refused any `GET` that the account was allowed.
    async fn has_a_read_of_its_own(&self, knowledge: &mut Knowledge) -> bool {
        let before = self.pass.transcript.bookmark();
        for read in self.pass.history.allowed_reads(self.role) {
            if self.tells_them_apart(read, knowledge).await {
                return true;
            }
        }
        self.pass.transcript.go_back_to(&before);
        false
    }

    async fn tells_them_apart(&self, read: Request, knowledge: &mut Knowledge) -> bool {
        match self.as_stranger(&read, knowledge).await {
            // The record may be gone by now, for everyone.
            Some(404 | 410) => {
                self.pass.accounts.send(read).await.is_ok_and(|again| again.is_success())
            }
            got => got.is_some_and(is_refusal),
        }
    }

    /// `None` if no reply came.
    async fn as_stranger(&self, request: &Request, knowledge: &mut Knowledge) -> Option<u16> {
        let key = (request.method.clone(), request.url.clone());
        if let Some(status) = knowledge.stranger_got.get(&key) {
            return Some(*status);
        }
        let status = self.pass.accounts.send_as_stranger(request.clone()).await.ok()?.status();
        if is_refusal(status) || is_success(status) {
            knowledge.stranger_got.insert(key, status);
        }
        Some(status)
    }
}

fn is_success(status: u16) -> bool {
    (200..300).contains(&status)
}

/// A 429 or a 5xx says nothing of who asked.
fn is_refusal(status: u16) -> bool {
    (300..500).contains(&status) && !matches!(status, 304 | 408 | 429)
}
