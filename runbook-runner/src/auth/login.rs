//! A login of the config: its requests, and the credentials in its reply. The pass sends them.

use reqwest::Method;
use reqwest::header::CONTENT_TYPE;
use runbook_core::escapes::decode_entities;
use runbook_core::json::{self, Json, Node, Path};
use runbook_core::secrets::{SHORT, Secrets, is_secret_name};
use runbook_format::Role;
use runbook_format::config::{Login, LoginBody};
use runbook_format::template::Template;

use super::{Account, Credentials};
use crate::http::{BaseUrl, percent_encode};
use crate::variables::Variables;
use crate::{Error, Request, Response, Result};

/// One account's try at a [`Login`].
pub(crate) struct LoginAttempt<'a> {
    pub(crate) login: &'a Login,
    pub(crate) role: &'a Role,
    pub(crate) account: &'a Account,
    pub(crate) base: &'a BaseUrl,
    pub(crate) variables: &'a Variables,
    pub(crate) secrets: &'a Secrets,
}

impl LoginAttempt<'_> {
    /// The request for the page that comes first, if there is one.
    pub(crate) fn page_request(&self) -> Result<Option<Request>> {
        let Some(path) = &self.login.page else { return Ok(None) };
        Ok(Some(Request::new(self.role.clone(), Method::GET, self.base.join(path)?)))
    }

    /// The login itself. `page` is the reply to [`LoginAttempt::page_request`].
    pub(crate) fn request(&self, page: Option<&Response>) -> Result<Request> {
        let url = self.base.join(&self.login.target)?;
        let mut request = Request::new(self.role.clone(), self.login.method.clone(), url);
        match &self.login.body {
            None => {}
            Some(LoginBody::Json(body)) => request.set_json(self.fill_json(body, page)?)?,
            Some(LoginBody::Form(fields)) => {
                let mut pairs = Vec::new();
                for (key, value) in fields {
                    let value = self.fill(key, &Template::new(value), page)?;
                    pairs.push(format!("{}={}", percent_encode(key), percent_encode(&value)));
                }
                request.set_body(pairs.join("&"));
                request.set_header(CONTENT_TYPE.as_str(), "application/x-www-form-urlencoded")?;
            }
        }
        Ok(request)
    }

    fn fill_json(&self, body: &Json, page: Option<&Response>) -> Result<Json> {
        let (written, mut filled, mut key) = (body.node().compact(), String::new(), "");
        let mut parts = json::split_strings(&written).peekable();
        while let Some(part) = parts.next() {
            if parts.peek().is_some_and(|next| next.starts_with(':')) {
                key = part.trim_matches('"');
                filled += part;
            } else if part.starts_with('"') {
                filled += &json::quote(&self.fill(key, &Template::from_json_string(part), page)?);
            } else {
                filled += part;
            }
        }
        Ok(Json::parse(&filled)?)
    }

    /// The value of the field `key`. It is masked from now on, unless it names the user.
    fn fill(&self, key: &str, text: &Template, page: Option<&Response>) -> Result<String> {
        let filled = text.fill(|name| self.value(name, page))?;
        // A user's name is often a role's, and masking that would garble the output.
        let key = key.trim_end_matches(|c: char| !c.is_alphanumeric());
        let names_the_user = ["user", "email", "login", "name"]
            .iter()
            .any(|word| key.to_lowercase().ends_with(word));
        let is_secret = !names_the_user || text.names().chain([key]).any(is_secret_name);
        // What the config spells out may be a word of the protocol, as in `grant_type=password`.
        let is_plain_word =
            text.as_text().is_some() && (filled.len() < SHORT || filled == "password");
        if is_secret && !is_plain_word {
            self.secrets.add(&filled);
        }
        Ok(filled)
    }

    fn value(&self, name: &str, page: Option<&Response>) -> Result<String> {
        match (name.split_once(' '), page) {
            (Some(("cookie", name)), Some(_)) => {
                let cookie = self.account.cookie(name);
                cookie.ok_or_else(|| Error::blocked(format!("the page set no cookie `{name}`")))
            }
            (Some(("field", name)), Some(page)) => {
                input_value(page.text()?, name).ok_or_else(|| {
                    Error::blocked(format!("the page has no input `{name}` with a value"))
                })
            }
            _ => self.variables.require(name),
        }
    }

    /// The credentials that the login's reply gives.
    pub(crate) fn finish(&self, response: &Response) -> Result<Credentials> {
        let why = match self.credentials(response) {
            Ok(credentials) => return Ok(credentials),
            Err(why) => why,
        };
        // The reply is about to be shown, and we do not know where it holds its token.
        if response.status() < 300
            && let Ok(body) = response.node()
        {
            self.secrets.add_json(body);
        }
        Err(Error::blocked(format!("{} {} {why}", self.login.method, self.login.target)))
    }

    fn credentials(&self, response: &Response) -> Result<Credentials, String> {
        let login = self.login;
        // A form's login answers with a redirect, and one that failed with a redirect to the form.
        if response.status() >= 400 {
            return Err(format!("returned {}", response.status()));
        }
        if leads_back(login, response) {
            return Err("leads back to its form".into());
        }
        // The page's cookies are no sign that the login worked.
        if login.page.is_some() && login.token.is_none() && response.header("set-cookie").is_err() {
            return Err("set no cookie".into());
        }
        match &login.cookie {
            Some(name) if self.account.cookie(name).is_none() => {
                return Err(format!("did not set the cookie `{name}`"));
            }
            None if login.token.is_none() && !self.account.has_cookies() => {
                return Err("set no cookie; for a token, name its path in `token`".into());
            }
            _ => {}
        }
        // A cookie that the config does not name may be a message that the login failed.
        if login.token.is_some() || login.cookie.is_some() {
            self.account.note_login();
        }
        let Some(path) = &login.token else { return Ok(Credentials::cookies()) };
        let token = response.node().ok().and_then(|body| Path::dotted(path).first(body));
        let token = token.and_then(Node::as_str).filter(|token| !token.is_empty());
        let token = token.ok_or_else(|| format!("gave no token at `{path}`"))?;
        Ok(match &login.header {
            Some(name) => Credentials::header(name.as_str(), token),
            None => Credentials::bearer(token),
        })
    }
}

/// A token in a form is plain enough that this needs no HTML parser.
fn input_value(page: &str, name: &str) -> Option<String> {
    let mut inputs = page.split("<input").skip(1).filter_map(|rest| rest.split('>').next());
    let input = inputs.find(|tag| attribute(tag, "name=") == Some(name))?;
    attribute(input, "value=").map(decode_entities)
}

fn attribute<'t>(tag: &'t str, key: &str) -> Option<&'t str> {
    let (at, _) =
        tag.match_indices(key).find(|(at, _)| tag[..*at].ends_with(char::is_whitespace))?;
    let rest = &tag[at + key.len()..];
    match rest.strip_prefix(['"', '\'']) {
        Some(quoted) => quoted.split(&rest[..1]).next(),
        None => rest.split_whitespace().next(),
    }
}

/// Whether the reply redirects to the login, or to its page.
fn leads_back(login: &Login, response: &Response) -> bool {
    let Some(location) = response.header("location").ok().filter(|_| response.status() >= 300)
    else {
        return false;
    };
    let leads_to =
        |form: &str| !path_of(form).is_empty() && path_of(&location).ends_with(path_of(form));
    // A page may show the form only to a stranger, and be where a login that worked leads. A named
    // cookie tells the two apart.
    leads_to(&login.target) || login.cookie.is_none() && login.page.as_deref().is_some_and(leads_to)
}

fn path_of(target: &str) -> &str {
    target.split(['?', '#']).next().unwrap_or_default().trim_end_matches('/')
}
