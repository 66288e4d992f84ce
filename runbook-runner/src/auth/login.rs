//! The credentials in the reply to a login.

use std::time::{Duration, Instant};

use reqwest::header::SET_COOKIE;
use runbook_core::json::{Node, Path};
use runbook_core::secrets::is_secret_name;
use runbook_format::config::{Login, LoginBody, TokenSource};
use runbook_format::template::{Piece, Template};

use super::credentials::{Header, Part};
use super::form_input::is_the_form;
use super::request::RequestFiller;
use super::{Account, Credentials};
use crate::{Response, Result};

/// A token is renewed a tenth of its life early, and at most this, so that it does not end on the way.
const LONGEST_MARGIN: Duration = Duration::from_secs(5);

/// The reply to a [`Login`].
pub(crate) struct LoginReply<'a> {
    pub(crate) login: &'a Login,
    pub(crate) response: &'a Response,
}

impl LoginReply<'_> {
    /// The token, if the login is to give one. An error says why the login has failed.
    pub(crate) fn token(&self, account: &Account) -> Result<Option<String>, String> {
        let Self { login, response } = *self;
        // A form's login answers with a redirect, and one that failed with a redirect to the form.
        if response.status() >= 400 {
            return Err(format!("returned {}", response.status()));
        }
        if self.leads_back() {
            return Err("leads back to its form".into());
        }
        if self.shows_form_again() {
            return Err("shows its form again".into());
        }
        // The cookies of the page, or of the sign-up, are no sign that the login worked.
        let has_others = login.request.page.is_some() || login.sign_up.is_some();
        if has_others && login.token.is_none() && response.header("set-cookie").is_err() {
            return Err("set no cookie".into());
        }
        match &login.cookie {
            Some(name) if account.cookie(name).is_none() => {
                return Err(format!("did not set the cookie `{name}`"));
            }
            None if login.token.is_none() && !account.has_cookies() => {
                return Err("set no cookie; for a token, name its path in `token`".into());
            }
            _ => {}
        }
        let (token, place) = match &login.token {
            None => return Ok(None),
            Some(TokenSource::Header(name)) => {
                (response.header(name.as_str()).ok(), format!("in the `{name}` header"))
            }
            Some(TokenSource::Body(path)) => {
                let token = self.value_at(path).and_then(Node::as_str);
                (token.map(String::from), format!("at `{path}`"))
            }
        };
        let token = token.filter(|token| !token.trim().is_empty());
        token.map(Some).ok_or_else(|| format!("gave no token {place}"))
    }

    /// The headers of `send`, with `token` in them.
    pub(crate) fn credentials(
        &self,
        token: Option<&str>,
        filler: &RequestFiller<'_>,
    ) -> Result<Credentials> {
        if let Some(token) = token {
            filler.secrets.add(without_bearer(token));
        }
        let mut credentials = Credentials::default();
        for (name, value) in &self.login.send {
            if let Some(text) = value.as_text().filter(|_| is_secret_name(name.as_str())) {
                filler.secrets.add(text);
            }
            let parts = parts(value, token.unwrap_or_default(), filler)?;
            credentials.headers.push(Header { name: name.to_string(), parts });
        }
        credentials.renew_at = self.lifetime().and_then(|life| {
            let left = life.saturating_sub(self.response.elapsed() + LONGEST_MARGIN.min(life / 10));
            Instant::now().checked_add(left)
        });
        Ok(credentials)
    }

    /// `expires_in`, beside the token or at the top. Some servers write it as a string, and some
    /// write 0 for a token that never ends.
    fn lifetime(&self) -> Option<Duration> {
        let beside_token = match &self.login.token {
            Some(TokenSource::Body(path)) => path.rsplit_once('.').map(|(parent, _)| parent),
            Some(TokenSource::Header(_)) | None => None,
        };
        let seconds = ["expires_in", "expiresIn"].into_iter().find_map(|key| {
            let nested = beside_token.and_then(|parent| self.value_at(&format!("{parent}.{key}")));
            nested.or_else(|| self.value_at(key))
        })?;
        let life = Duration::try_from_secs_f64(seconds.text().trim().parse().ok()?).ok();
        life.filter(|life| !life.is_zero())
    }

    fn value_at(&self, path: &str) -> Option<Node<'_>> {
        Path::dotted(path).first(self.response.node().ok()?)
    }

    /// Whether the app has surely let the account in. A cookie that the config does not name may be a
    /// message that the login failed, and one that the page has set is a visitor's too.
    pub(crate) fn proves_a_session(&self) -> bool {
        let sets = |name: &String| {
            let cookies = self.response.headers().get_all(SET_COOKIE);
            cookies.iter().any(|it| it.as_bytes().starts_with(format!("{name}=").as_bytes()))
        };
        self.login.token.is_some() || self.login.cookie.as_ref().is_some_and(sets)
    }

    fn shows_form_again(&self) -> bool {
        match (&self.login.request.body, self.response.text()) {
            (Some(LoginBody::Form(fields)), Ok(page)) => is_the_form(page, fields),
            _ => false,
        }
    }

    /// Whether the reply redirects to the login, or to its page.
    fn leads_back(&self) -> bool {
        let Self { login, response } = *self;
        let Some(location) = response.header("location").ok().filter(|_| response.status() >= 300)
        else {
            return false;
        };
        let leads_to = |form: &Template| {
            let form = form.to_string();
            !path_of(&form).is_empty() && path_of(&location).ends_with(path_of(&form))
        };
        // A page may show the form only to a stranger, and be where a login that worked leads. A named
        // cookie tells the two apart.
        let page = login.request.page.as_ref().filter(|_| login.cookie.is_none());
        leads_to(&login.request.target.path) || page.is_some_and(|page| leads_to(&page.path))
    }
}

fn parts(value: &Template, token: &str, filler: &RequestFiller<'_>) -> Result<Vec<Part>> {
    let mut parts = Vec::new();
    for piece in value.pieces() {
        parts.push(match piece {
            Piece::Text(text) => Part::Text(text.to_owned()),
            // A token from an `Authorization` header comes with its scheme.
            Piece::Name("token") if !parts.is_empty() => Part::Proof(without_bearer(token).into()),
            Piece::Name("token") => Part::Proof(token.to_owned()),
            Piece::Name(name) => match name.strip_prefix("cookie ") {
                Some(cookie) => Part::Cookie(cookie.trim().to_owned()),
                None => Part::Text(filler.value_to_send(name)?),
            },
        });
    }
    Ok(parts)
}

fn without_bearer(token: &str) -> &str {
    let parts = token.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    parts.map_or(token, |(_, token)| token.trim())
}

fn path_of(target: &str) -> &str {
    target.split(['?', '#']).next().unwrap_or_default().trim_end_matches('/')
}
