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
    /// message that the login failed, and one that its `page` sets too is given to any visitor. That
    /// one counts only with a redirect to another page.
    pub(crate) fn proves_a_session(&self, page: Option<&Response>) -> bool {
        let Some(name) = self.login.cookie.as_ref().filter(|_| self.login.token.is_none()) else {
            return self.login.token.is_some();
        };
        let sets_it = |response: &Response| {
            let cookies = response.headers().get_all(SET_COOKIE);
            cookies.iter().any(|it| it.as_bytes().starts_with(format!("{name}=").as_bytes()))
        };
        let page_path = self.login.request.page.as_ref().map(|page| &page.path);
        let leads_on = self.location().is_some() && !page_path.is_some_and(|it| self.leads_to(it));
        sets_it(self.response)
            && !self.shows_form_again()
            && (leads_on || !page.is_some_and(sets_it))
    }

    fn shows_form_again(&self) -> bool {
        match (&self.login.request.body, self.response.text()) {
            (Some(LoginBody::Form(fields)), Ok(page)) => is_the_form(page, fields),
            _ => false,
        }
    }

    /// Whether the reply redirects to the login, or to its page.
    fn leads_back(&self) -> bool {
        // A page may show the form only to a stranger, and be where a login that worked leads. With a
        // named cookie, a control tells the two apart.
        let request = &self.login.request;
        let page = request.page.as_ref().filter(|_| self.login.cookie.is_none());
        self.leads_to(&request.target.path) || page.is_some_and(|page| self.leads_to(&page.path))
    }

    fn leads_to(&self, form: &Template) -> bool {
        let form = form.to_string();
        let form = path_of(&form);
        !form.is_empty()
            && self.location().is_some_and(|location| path_of(&location).ends_with(form))
    }

    fn location(&self) -> Option<String> {
        self.response.header("location").ok().filter(|_| self.response.status() >= 300)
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
