//! Fills in the request of a login or a sign-up, and hides the secrets that go into it.

use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, Url};
use runbook_core::json::{self, Json};
use runbook_core::secrets::{SHORT, Secrets, is_secret_name};
use runbook_format::Role;
use runbook_format::config::{LoginBody, SignInBase, SignInRequest, SignInTarget};
use runbook_format::template::Template;

use super::Account;
use super::form_input::input_value;
use super::from_variables::basic;
use crate::http::{BaseUrl, Services, header_value, percent_encode};
use crate::variables::Variables;
use crate::{Error, Request, Response, Result};

/// What the config spells out under these keys is a word of OAuth2, or the app's address.
const PROTOCOL_KEYS: [&str; 6] =
    ["grant_type", "response_type", "scope", "audience", "resource", "client_id"];

/// Which of the values that the config spells out are masked.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Masking {
    /// A login holds little but its user and its password, under whatever key.
    AllButTheUser,
    /// A sign-up or a header also holds plain data, such as a role's name.
    ByKey,
}

/// Gives the names in one account's [`SignInRequest`] their values.
pub(crate) struct RequestFiller<'a> {
    pub(crate) role: &'a Role,
    pub(crate) unique: &'a str,
    pub(crate) account: &'a Account,
    pub(crate) app: &'a BaseUrl,
    pub(crate) services: &'a Services,
    pub(crate) variables: &'a Variables,
    pub(crate) secrets: &'a Secrets,
    /// The reply to [`RequestFiller::page_request`].
    pub(crate) page: Option<Response>,
}

impl RequestFiller<'_> {
    pub(crate) fn page_request(&self, page: &SignInTarget) -> Result<Request> {
        Ok(Request::new(self.role.clone(), Method::GET, self.url(page)?))
    }

    /// The request, and its body with the names filled in.
    pub(crate) fn request(
        &self,
        written: &SignInRequest,
        masking: Masking,
    ) -> Result<(Request, Option<LoginBody>)> {
        let url = self.url(&written.target)?;
        let mut request = Request::new(self.role.clone(), written.method.clone(), url);
        for (name, value) in &written.headers {
            let value = self.fill(name.as_str(), value, Masking::ByKey)?;
            request.headers.insert(name, header_value(name.as_str(), &value)?);
        }
        if let Some(variables) = &written.basic {
            let client = basic(variables, self.variables)?;
            client.hide_in(self.secrets);
            client.sign(&mut request, |_, _| Ok(None))?;
        }
        let body = written.body.as_ref().map(|body| self.body(body, masking)).transpose()?;
        match &body {
            None => {}
            Some(LoginBody::Json(body)) => request.set_json(body)?,
            Some(LoginBody::Form(fields)) => {
                let encode = |(key, value): &(String, String)| {
                    format!("{}={}", percent_encode(key), percent_encode(value))
                };
                request.set_body(fields.iter().map(encode).collect::<Vec<_>>().join("&"));
                let form = header_value("content-type", "application/x-www-form-urlencoded")?;
                request.headers.entry(CONTENT_TYPE).or_insert(form);
            }
        }
        Ok((request, body))
    }

    fn url(&self, target: &SignInTarget) -> Result<Url> {
        let path = target.path.fill(|name| {
            let value = self.value(name)?;
            if !is_built_in(name) && (is_secret_name(name) || !names_the_user(name)) {
                self.secrets.add(&value);
            }
            Ok::<_, Error>(percent_encode(&value))
        })?;
        match &target.base {
            SignInBase::App => self.app.join(&path),
            SignInBase::Service(name) => self.services.base_url(name)?.join(&path),
            SignInBase::Origin(origin) => BaseUrl::parse(origin)?.join(&path),
        }
    }

    fn body(&self, body: &LoginBody, masking: Masking) -> Result<LoginBody> {
        match body {
            LoginBody::Json(body) => self.json(body, masking).map(LoginBody::Json),
            LoginBody::Form(fields) => {
                let mut filled = Vec::new();
                for (key, value) in fields {
                    filled.push((key.clone(), self.fill(key, &Template::new(value), masking)?));
                }
                Ok(LoginBody::Form(filled))
            }
        }
    }

    fn json(&self, body: &Json, masking: Masking) -> Result<Json> {
        let (written, mut filled, mut key) = (body.node().compact(), String::new(), "");
        let mut parts = json::split_strings(&written).peekable();
        while let Some(part) = parts.next() {
            if parts.peek().is_some_and(|next| next.starts_with(':')) {
                key = part.trim_matches('"');
                filled += part;
            } else if part.starts_with('"') {
                let text = Template::from_json_string(part);
                filled += &json::quote(&self.fill(key, &text, masking)?);
            } else {
                filled += part;
            }
        }
        Ok(Json::parse(&filled)?)
    }

    /// The value of the field `key`. If it may be a secret, it is masked from now on.
    fn fill(&self, key: &str, text: &Template, masking: Masking) -> Result<String> {
        let key = key.trim_end_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
        let is_named_secret = text.names().chain([&*key]).any(is_secret_name);
        // A user's name is often a role's, and masking that would garble the output.
        let may_be_secret = is_named_secret || !names_the_user(&key);
        let filled = text.fill(|name| {
            let value = self.value(name)?;
            if may_be_secret && !is_built_in(name) {
                self.secrets.add(&value);
            }
            Ok::<_, Error>(value)
        })?;
        let is_suspect = match masking {
            Masking::AllButTheUser => may_be_secret && !PROTOCOL_KEYS.contains(&&*key),
            Masking::ByKey => is_named_secret || key.contains("pw") || key.contains("pass"),
        };
        let is_plain_word = text.as_text().is_some()
            && (filled.len() < SHORT || filled == "password")
            || !is_named_secret && text.as_name().is_some_and(is_built_in);
        if is_suspect && !is_plain_word {
            self.secrets.add(&filled);
        }
        Ok(filled)
    }

    fn value(&self, name: &str) -> Result<String> {
        match (name.split_once(' '), &self.page) {
            _ if name == "account" => Ok(self.role.to_string()),
            _ if name == "unique" => Ok(self.unique.to_owned()),
            (Some(("cookie", name)), Some(_)) => {
                let cookie = self.account.cookie(name);
                cookie.ok_or_else(|| Error::blocked(format!("the page set no cookie `{name}`")))
            }
            (Some(("field", name)), Some(page)) => {
                input_value(page.text()?, name).ok_or_else(|| {
                    Error::blocked(format!("the page has no input `{name}` with a value"))
                })
            }
            (Some(("cookie" | "field", _)), None) => {
                Err(Error::blocked(format!("`<{name}>` has no value"))
                    .help("name the page that gives it in `page`"))
            }
            _ => self.variables.require(name),
        }
    }

    /// The value of a name in `send`, but for `<token>` and a cookie.
    pub(super) fn value_to_send(&self, name: &str) -> Result<String> {
        let value = self.value(name)?;
        if !is_built_in(name) {
            self.secrets.add(&value);
        }
        Ok(value)
    }
}

fn is_built_in(name: &str) -> bool {
    matches!(name, "account" | "unique")
}

fn names_the_user(key: &str) -> bool {
    ["user", "email", "login", "name"].iter().any(|word| key.to_lowercase().ends_with(word))
}
