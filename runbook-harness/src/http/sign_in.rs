//! How an account proves who it is.

use std::sync::Mutex;

use base64::Engine;
use reqwest::header::{CONTENT_TYPE, COOKIE, SET_COOKIE};
use runbook_core::json::{self, Node};
use runbook_core::secrets::{SHORT, Secrets, is_sensitive};
use runbook_format::Role;
use runbook_format::config::{Login, LoginBody, SignIn};
use runbook_format::script::{Piece, Template};
use tokio::sync::OnceCell;

use super::cookies::Jar;
use super::request::header_value;
use super::target::percent_encode;
use super::{Request, Response};
use crate::run::{Session, Variables, lock};
use crate::{Error, Result};

/// What is added to each request of an account. It is masked in all output.
#[derive(Clone, Default)]
pub struct Credentials {
    headers: Vec<(String, String)>,
    secrets: Vec<String>,
    /// The arguments that give curl the same from the environment.
    pub(crate) for_curl: Option<String>,
}

impl Credentials {
    /// `Authorization: Bearer <token>`.
    pub fn bearer(token: impl ToString) -> Self {
        let token = token.to_string();
        Self::default().with("authorization", format!("Bearer {token}"), token)
    }

    /// HTTP Basic.
    pub fn basic(user: impl ToString, password: impl ToString) -> Self {
        let password = password.to_string();
        let pair = base64::engine::general_purpose::STANDARD
            .encode(format!("{}:{password}", user.to_string()));
        let mut credentials =
            Self::default().with("authorization", format!("Basic {pair}"), password);
        credentials.secrets.push(pair);
        credentials
    }

    /// A header of your choice, such as an API key.
    pub fn header(name: &str, value: impl ToString) -> Self {
        Self::default().and_header(name, value)
    }

    /// Only the cookies that the account has received, as from a login request.
    pub fn cookies() -> Self {
        Self::default()
    }

    /// One more header.
    #[must_use]
    pub fn and_header(self, name: &str, value: impl ToString) -> Self {
        self.with(name, value.to_string(), value.to_string())
    }

    fn with(mut self, name: &str, value: String, secret: String) -> Self {
        self.headers.push((name.to_owned(), value));
        self.secrets.push(secret);
        self
    }

    pub(crate) fn has_header(&self, name: &str) -> bool {
        self.headers.iter().any(|(own, _)| own.eq_ignore_ascii_case(name))
    }

    pub(crate) fn hide_in(&self, secrets: &Secrets) {
        self.secrets.iter().for_each(|secret| secrets.add(secret));
    }

    /// A header that the request has already stays: a step may try a wrong token. Says whether
    /// there was none such.
    pub(crate) fn sign(&self, request: &mut Request) -> Result<bool> {
        let mut whole = true;
        for (name, value) in &self.headers {
            if request.headers.contains_key(name) {
                whole = false;
            } else {
                request.set_header(name, value).map_err(Error::into_blocked)?;
            }
        }
        Ok(whole)
    }
}

/// One account in one pass.
#[derive(Default)]
pub(crate) struct Account {
    /// A failure is kept too, so that a wrong password is tried once.
    pub(crate) credentials: OnceCell<Result<Credentials>>,
    jar: Mutex<Jar>,
}

impl Account {
    /// Adds the cookies that the request does not set itself.
    pub(crate) fn add_cookies(&self, request: &mut Request) -> Result {
        let jar = lock(&self.jar);
        let stored = jar.for_url(&request.url);
        if stored.is_empty() {
            return Ok(());
        }
        let written = request
            .headers
            .get_all(COOKIE)
            .iter()
            .map(|value| String::from_utf8_lossy(value.as_bytes()));
        let mut pairs: Vec<String> = written
            .flat_map(|all| all.split(';').map(|pair| pair.trim().to_owned()).collect::<Vec<_>>())
            .collect();
        let own = pairs.len();
        for (name, value) in stored {
            if !pairs[..own].iter().any(|pair| pair.split('=').next() == Some(name)) {
                pairs.push(format!("{name}={value}"));
            }
        }
        request.headers.insert(COOKIE, header_value("cookie", &pairs.join("; "))?);
        Ok(())
    }

    pub(crate) fn keep_cookies(&self, request: &Request, response: &Response) {
        for value in response.0.headers.get_all(SET_COOKIE) {
            lock(&self.jar).keep(&String::from_utf8_lossy(value.as_bytes()), &request.url);
        }
    }

    fn has_cookie(&self, name: Option<&str>) -> bool {
        lock(&self.jar).all().any(|(own, _)| name.is_none_or(|name| own == name))
    }

    fn cookie(&self, name: &str) -> Option<String> {
        lock(&self.jar).all().find(|(own, _)| *own == name).map(|(_, value)| value.to_owned())
    }
}

/// The credentials of a sign-in that needs no request.
pub(crate) fn from_variables(
    sign_in: &SignIn,
    variables: &Variables,
) -> Option<Result<Credentials>> {
    let is_plain =
        |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    let with_curl = |credentials: Credentials, names: &[&str], arguments: String| Credentials {
        for_curl: names.iter().all(|name| is_plain(name)).then_some(arguments),
        ..credentials
    };
    Some(match sign_in {
        SignIn::Login(_) => return None,
        SignIn::Bearer { token_env } => variables.require(token_env).map(|token| {
            with_curl(
                Credentials::bearer(token.trim()),
                &[token_env],
                format!("-H \"authorization: Bearer ${token_env}\""),
            )
        }),
        SignIn::Header { name, value_env } => variables.require(value_env).map(|value| {
            let credentials = Credentials::header(name.as_str(), value.trim());
            with_curl(
                credentials,
                &[name.as_str(), value_env],
                format!("-H \"{name}: ${value_env}\""),
            )
        }),
        SignIn::Basic { user_env, password_env } => variables.require(user_env).and_then(|user| {
            let credentials = Credentials::basic(user, variables.require(password_env)?);
            Ok(with_curl(
                credentials,
                &[user_env, password_env],
                format!("-u \"${user_env}:${password_env}\""),
            ))
        }),
    })
}

/// Sends the login request of `role`, whose cookies stay with its account.
pub(crate) async fn log_in(login: &Login, role: &Role, session: &Session) -> Result<Credentials> {
    let mut request =
        Request::new(role.clone(), login.method.clone(), session.base_url()?.join(&login.target)?);
    let page = match &login.page {
        Some(path) => {
            let request =
                Request::new(role.clone(), reqwest::Method::GET, session.base_url()?.join(path)?);
            let page = session.transmit(request, &Credentials::cookies()).await?;
            // Its tokens are under names that mean nothing to us, so no failure shows it.
            session.memory().trail.exchanges.pop();
            Some(page)
        }
        None => None,
    };
    let fill = |key: &str, text: Template| -> Result<String> {
        let pieces = text.pieces().map(|piece| match piece {
            Piece::Text(text) => Ok(text.to_owned()),
            Piece::Name(name) => match (name.split_once(' '), &page) {
                (Some(("cookie", name)), Some(_)) => session
                    .account(role)
                    .cookie(name)
                    .ok_or_else(|| Error::blocked(format!("the page set no cookie `{name}`"))),
                (Some(("field", name)), Some(page)) => {
                    input_value(page.text()?, name).ok_or_else(|| {
                        Error::blocked(format!("the page has no input `{name}` with a value"))
                    })
                }
                _ => session.run.variables.require(name),
            },
        });
        // A user's name is often a role's, and masking that would garble the output.
        let is_user =
            ["user", "email", "login", "name"].iter().any(|word| key.to_lowercase().contains(word));
        let is_secret = !is_user || is_sensitive(key);
        let filled: String = pieces.collect::<Result<_>>()?;
        if is_secret && (text.as_text().is_none() || filled.len() >= SHORT && filled != "password")
        {
            session.run.secrets.add(&filled);
        }
        Ok(filled)
    };
    match &login.body {
        None => {}
        Some(LoginBody::Json(body)) => {
            let (written, mut filled, mut key) = (body.node().compact(), String::new(), "");
            let mut parts = json::split_strings(&written).peekable();
            while let Some(part) = parts.next() {
                if parts.peek().is_some_and(|next| next.starts_with(':')) {
                    key = part;
                } else if part.starts_with('"') {
                    filled += &json::quote(&fill(key, Template::from_json_string(part))?);
                    continue;
                }
                filled += part;
            }
            request.set_json(Node::parse(&filled)?.to_json())?;
        }
        Some(LoginBody::Form(fields)) => {
            let encode = |text: &str| percent_encode(text).collect::<String>();
            let pairs = fields.iter().map(|(key, value)| {
                Ok(format!("{}={}", encode(key), encode(&fill(key, Template::new(value))?)))
            });
            request.set_body(pairs.collect::<Result<Vec<_>>>()?.join("&"));
            request.set_header(CONTENT_TYPE.as_str(), "application/x-www-form-urlencoded")?;
        }
    }
    let response = session.transmit(request, &Credentials::cookies()).await?;
    read_login(login, role, &response, session).map_err(|why| {
        // The reply is about to be shown, and where it holds its token is not known.
        response
            .node()
            .into_iter()
            .filter(|_| response.status() < 300)
            .for_each(|body| session.run.secrets.add_json(body));
        Error::blocked(format!("{} {} {why}", login.method, login.target))
    })
}

/// A token in a form is plain enough that this needs no HTML parser.
fn input_value(page: &str, name: &str) -> Option<String> {
    fn attribute<'t>(tag: &'t str, key: &str) -> Option<&'t str> {
        let (at, _) =
            tag.match_indices(key).find(|(at, _)| tag[..*at].ends_with(char::is_whitespace))?;
        let rest = &tag[at + key.len()..];
        rest.strip_prefix(['"', '\''])
            .map_or(rest.split_whitespace().next(), |quoted| quoted.split(&rest[..1]).next())
    }
    let mut inputs = page.split("<input").skip(1).filter_map(|rest| rest.split('>').next());
    inputs
        .find(|tag| attribute(tag, "name=") == Some(name))
        .and_then(|tag| attribute(tag, "value="))
        .map(String::from)
}

fn read_login(
    login: &Login,
    role: &Role,
    response: &Response,
    session: &Session,
) -> Result<Credentials, String> {
    fn path(target: &str) -> &str {
        target.split('?').next().unwrap_or_default().trim_end_matches('/')
    }
    // A form's login answers with a redirect, and one that failed with a redirect to the form.
    if response.status() >= 400 {
        return Err(format!("returned {}", response.status()));
    }
    if !path(&login.target).is_empty()
        && response.status() >= 300
        && response.header("location").is_ok_and(|to| path(&to).ends_with(path(&login.target)))
    {
        return Err("leads back to itself".into());
    }
    // The page's cookies are no sign that the login worked.
    if login.page.is_some() && login.token.is_none() && response.header("set-cookie").is_err() {
        return Err("set no cookie".into());
    }
    if (login.token.is_none() || login.cookie.is_some())
        && !session.account(role).has_cookie(login.cookie.as_deref())
    {
        return Err(login
            .cookie
            .as_ref()
            .map_or("set no cookie; for a token, name its path in `token`".into(), |name| {
                format!("did not set the cookie `{name}`")
            }));
    }
    let Some(path) = &login.token else { return Ok(Credentials::cookies()) };
    let token = response
        .node()
        .ok()
        .and_then(|body| path.split('.').try_fold(body, Node::get))
        .and_then(Node::as_str);
    let token = token
        .filter(|token| !token.is_empty())
        .ok_or_else(|| format!("gave no token at `{path}`"))?;
    Ok(login.header.as_ref().map_or_else(
        || Credentials::bearer(&token),
        |name| Credentials::header(name.as_str(), &token),
    ))
}
