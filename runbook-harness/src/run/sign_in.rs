//! The sign-ins of the config: from variables, or by a login request.

use reqwest::header::CONTENT_TYPE;
use runbook_core::escapes::decode_entities;
use runbook_core::json::{self, Node};
use runbook_core::secrets::{SHORT, is_secret_name};
use runbook_format::Role;
use runbook_format::config::{Login, LoginBody, SignIn};
use runbook_format::script::Template;

use super::{Session, Variables};
use crate::http::percent_encode;
use crate::{Credentials, Error, Request, Response, Result};

/// The credentials of a sign-in that needs no request.
pub(super) fn from_variables(
    sign_in: &SignIn,
    variables: &Variables,
) -> Option<Result<Credentials>> {
    let is_plain =
        |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    let with_curl = |credentials: Credentials, names: &[&str], arguments: String| {
        credentials.with_curl(names.iter().all(|name| is_plain(name)).then_some(arguments))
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
pub(super) async fn log_in(login: &Login, role: &Role, session: &Session) -> Result<Credentials> {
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
        let filled = text.fill(|name| match (name.split_once(' '), &page) {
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
        })?;
        // A user's name is often a role's, and masking that would garble the output.
        let key = key.trim_end_matches(|c: char| !c.is_alphanumeric());
        let is_user = ["user", "email", "login", "name"]
            .iter()
            .any(|word| key.to_lowercase().ends_with(word));
        let is_secret = !is_user || text.names().chain([key]).any(is_secret_name);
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
        .map(decode_entities)
}

fn leads_back(login: &Login, response: &Response) -> bool {
    fn path(target: &str) -> &str {
        target.split(['?', '#']).next().unwrap_or_default().trim_end_matches('/')
    }
    let Some(to) = response.header("location").ok().filter(|_| response.status() >= 300) else {
        return false;
    };
    // A page may show the form only to a stranger, and be where a login that worked leads.
    let page = login.page.iter().filter(|_| login.cookie.is_none());
    page.chain([&login.target])
        .map(|form| path(form))
        .any(|form| !form.is_empty() && path(&to).ends_with(form))
}

fn read_login(
    login: &Login,
    role: &Role,
    response: &Response,
    session: &Session,
) -> Result<Credentials, String> {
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
    // Any other cookie may be a message that the login failed.
    if login.token.is_some() || login.cookie.is_some() {
        session.account(role).recognize();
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
