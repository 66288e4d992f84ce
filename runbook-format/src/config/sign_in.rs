//! `harness.signIn`: how each account proves who it is.

use http::header::AUTHORIZATION;
use http::{HeaderName, Method};
use runbook_core::document::Field;
use runbook_core::json::Json;

use crate::Role;
use crate::template::{Template, strip_service};

/// The key of the entry that serves every account which has none.
pub const EVERY_ACCOUNT: &str = "*";

/// How an account proves who it is.
#[derive(Debug, Clone)]
pub enum SignIn {
    /// `Authorization: Bearer`.
    Bearer {
        /// The variable that holds the token.
        token_env: String,
    },
    /// `Authorization: Basic`.
    Basic(Basic),
    /// Any other header, such as an API key.
    Header {
        /// The header's name.
        name: HeaderName,
        /// The variable that holds its value.
        value_env: String,
    },
    /// A request that is sent first.
    Login(Box<Login>),
}

/// The variables for HTTP Basic.
#[derive(Debug, Clone)]
pub struct Basic {
    /// The variable that holds the user name.
    pub user_env: String,
    /// The variable that holds the password.
    pub password_env: String,
}

/// A request whose reply holds a token or sets a cookie.
#[derive(Debug, Clone)]
pub struct Login {
    /// Makes the account, before its first login.
    pub sign_up: Option<SignUp>,
    /// The login itself.
    pub request: SignInRequest,
    /// With none, the cookies are the session.
    pub token: Option<TokenSource>,
    /// The cookie that a login which worked sets.
    pub cookie: Option<String>,
    /// The headers of each request of the account. They may hold `<token>` and `<cookie NAME>`.
    pub send: Vec<(HeaderName, Template)>,
    /// Whether one login serves all the passes of a run.
    pub is_shared: bool,
}

/// `signUp`.
#[derive(Debug, Clone)]
pub struct SignUp {
    /// The request that makes the account.
    pub request: SignInRequest,
    /// The status that it must get. With none, any below 400.
    pub status: Option<u32>,
    /// Names for values of its reply, each with its dotted path.
    pub keep: Vec<(String, String)>,
}

/// The request of a [`Login`] or a [`SignUp`]. A `<NAME>` in it is a variable.
#[derive(Debug, Clone)]
pub struct SignInRequest {
    /// The request's method.
    pub method: Method,
    /// Where it goes.
    pub target: SignInTarget,
    /// A page to get first, for its cookies and its hidden fields.
    pub page: Option<SignInTarget>,
    /// `basic`, such as an OAuth2 client's id and secret.
    pub basic: Option<Basic>,
    /// `headers`.
    pub headers: Vec<(HeaderName, Template)>,
    /// `json` or `form`.
    pub body: Option<LoginBody>,
}

/// Where a [`SignInRequest`] goes.
#[derive(Debug, Clone)]
pub struct SignInTarget {
    /// What `path` is appended to.
    pub base: SignInBase,
    /// The path and the query.
    pub path: Template,
}

/// The server of a [`SignInTarget`].
#[derive(Debug, Clone)]
pub enum SignInBase {
    /// The app.
    App,
    /// This key of `harness.services`.
    Service(String),
    /// The scheme, host and port of a full URL.
    Origin(String),
}

/// What a [`SignInRequest`] sends.
#[derive(Debug, Clone)]
pub enum LoginBody {
    /// A JSON body.
    Json(Json),
    /// The names and values of a form.
    Form(Vec<(String, String)>),
}

/// Where a login's reply has the token.
#[derive(Debug, Clone)]
pub enum TokenSource {
    /// At this dotted path of the body.
    Body(String),
    /// In this header.
    Header(HeaderName),
}

impl SignIn {
    /// The header that carries a login's token or a key, in lower case: `x-key: <token>`.
    pub(super) fn token_header(&self) -> Option<String> {
        match self {
            Self::Login(login) => {
                let mut send = login.send.iter();
                let (name, value) = send.find(|it| it.1.names().any(|name| name == "token"))?;
                Some(format!("{name}: {value}").to_lowercase())
            }
            Self::Header { name, .. } => Some(format!("{name}: <token>")),
            Self::Bearer { .. } | Self::Basic(_) => None,
        }
    }

    /// `None` if it needs no request.
    pub fn as_login(&self) -> Option<&Login> {
        if let Self::Login(login) = self { Some(login) } else { None }
    }
}

impl Login {
    /// Those of the sign-up and of the login, with their pages.
    pub fn targets(&self) -> impl Iterator<Item = &SignInTarget> {
        let requests = self.sign_up.iter().map(|sign_up| &sign_up.request).chain([&self.request]);
        requests.flat_map(|request| request.page.iter().chain([&request.target]))
    }
}

impl std::fmt::Display for SignInRequest {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (method, path) = (&self.method, &self.target.path);
        match &self.target.base {
            SignInBase::App => write!(f, "{method} {path}"),
            SignInBase::Service(name) => write!(f, "{method} <{name}>{path}"),
            SignInBase::Origin(origin) => write!(f, "{method} {origin}{path}"),
        }
    }
}

/// One entry. `services` are the keys of `harness.services`.
pub(super) fn read(field: &Field<'_>, services: &[&str]) -> Option<SignIn> {
    let has = |key| field.get(key).is_set();
    let required = |key| field.require(key).string();
    if Role::new(field.key()).is_anonymous() {
        field.problem("is not allowed, since anonymous never signs in; remove it");
        None
    } else if has("login") {
        login(field, services).map(|login| SignIn::Login(Box::new(login)))
    } else if has("signUp") {
        let help = "add `login`; if the sign-up itself gives the token, write it as the `login`";
        field.problem_with_help("has `signUp`, but no `login`", help);
        None
    } else if has("bearerEnv") {
        field.only(&["bearerEnv"]);
        Some(SignIn::Bearer { token_env: required("bearerEnv")? })
    } else if has("userEnv") || has("passwordEnv") {
        basic(field).map(SignIn::Basic)
    } else if has("header") || has("valueEnv") {
        field.only(&["header", "valueEnv"]);
        let name = header_name(&field.require("header"))?;
        Some(SignIn::Header { name, value_env: required("valueEnv")? })
    } else {
        let help =
            "give it `bearerEnv`, `userEnv` and `passwordEnv`, `header` and `valueEnv`, or `login`";
        field.problem_with_help("does not say how to sign in", help);
        None
    }
}

fn basic(field: &Field<'_>) -> Option<Basic> {
    if !field.is_set() {
        return None;
    }
    field.only(&["userEnv", "passwordEnv"]);
    Some(Basic {
        user_env: field.require("userEnv").string()?,
        password_env: field.require("passwordEnv").string()?,
    })
}

fn header_name(field: &Field<'_>) -> Option<HeaderName> {
    parse_header_name(field.text()?, field)
}

fn parse_header_name(text: &str, field: &Field<'_>) -> Option<HeaderName> {
    let name = text.trim().parse();
    if name.is_err() {
        field.problem("is not a valid header name");
    }
    name.ok()
}

fn headers(field: &Field<'_>) -> Vec<(HeaderName, Template)> {
    let header = |entry: &Field<'_>| {
        Some((parse_header_name(entry.key(), entry)?, Template::new(entry.text()?.trim())))
    };
    field.entries().iter().filter_map(header).collect()
}

const REQUEST_KEYS: [&str; 5] = ["page", "basic", "headers", "json", "form"];

fn login(field: &Field<'_>, services: &[&str]) -> Option<Login> {
    let own = ["login", "signUp", "token", "tokenHeader", "header", "send", "cookie", "shared"];
    field.only(&[&own[..], &REQUEST_KEYS].concat());
    let token = token_source(field);
    Some(Login {
        sign_up: sign_up(&field.get("signUp"), services),
        request: request(field, "login", services)?,
        send: send(field, token.as_ref()),
        token,
        cookie: field.get("cookie").string(),
        is_shared: field.get("shared").bool().unwrap_or(false),
    })
}

fn sign_up(field: &Field<'_>, services: &[&str]) -> Option<SignUp> {
    if !field.is_set() {
        return None;
    }
    field.only(&[&["request", "status", "keep"][..], &REQUEST_KEYS].concat());
    let status = field.get("status").positive();
    Some(SignUp {
        request: request(field, "request", services)?,
        status,
        keep: pairs(&field.get("keep")),
    })
}

fn token_source(login: &Field<'_>) -> Option<TokenSource> {
    let header = login.get("tokenHeader");
    if header.is_set() {
        if login.get("token").is_set() {
            header.problem("cannot be used together with `token`; keep one of the two");
        }
        return header_name(&header).map(TokenSource::Header);
    }
    let is_needed = login.get("header").is_set();
    let path = if is_needed { login.require("token") } else { login.get("token") };
    path.string().map(TokenSource::Body)
}

fn send(login: &Field<'_>, token: Option<&TokenSource>) -> Vec<(HeaderName, Template)> {
    let (send, header) = (login.get("send"), login.get("header"));
    if !send.is_set() {
        return match header_name(&header) {
            Some(name) => vec![(name, Template::new("<token>"))],
            None if token.is_some() => vec![(AUTHORIZATION, Template::new("Bearer <token>"))],
            None => Vec::new(),
        };
    }
    if header.is_set() {
        header.problem("cannot be used together with `send`; keep one of the two");
    }
    let headers = headers(&send);
    let sends_token = headers.iter().any(|(_, value)| value.names().any(|name| name == "token"));
    // The login would count as proof that the account is signed in, and its requests go unsigned.
    if token.is_some() && !sends_token {
        let help = r#"it replaces the default header, so add "Authorization": "Bearer <token>""#;
        send.problem_with_help("does not send `<token>`", help);
    } else if token.is_none() && sends_token {
        let help = "say where the login's response has the token, with `token` or `tokenHeader`";
        send.problem_with_help("sends `<token>`, which has no value", help);
    }
    headers
}

/// The request whose method and target stand under `key`.
fn request(field: &Field<'_>, key: &str, services: &[&str]) -> Option<SignInRequest> {
    let (line, page) = (field.require(key), field.get("page"));
    let parts = line.text()?.trim().split_once(' ');
    let Some((Ok(method), written)) =
        parts.map(|(method, target)| (method.to_uppercase().parse(), target))
    else {
        line.problem("must be a method and a path or URL, such as `POST /sessions`");
        return None;
    };
    Some(SignInRequest {
        method,
        target: target(written, &line, services)?,
        page: page.text().and_then(|written| target(written, &page, services)),
        basic: basic(&field.get("basic")),
        headers: headers(&field.get("headers")),
        body: body(field),
    })
}

fn target(written: &str, field: &Field<'_>, services: &[&str]) -> Option<SignInTarget> {
    let written = written.trim();
    let at = |base, path: &str| Some(SignInTarget { base, path: Template::new(path) });
    if written.starts_with('/') {
        return at(SignInBase::App, written);
    }
    if let Some((name, path)) = strip_service(written)
        && services.contains(&name)
    {
        return at(SignInBase::Service(name.into()), path);
    }
    if let Some((scheme, rest)) = written.split_once("://")
        && ["http", "https"].iter().any(|known| known.eq_ignore_ascii_case(scheme))
    {
        let (host, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        if !host.is_empty() && !host.contains(['<', '@']) {
            return at(SignInBase::Origin(format!("{scheme}://{host}")), path);
        }
    }
    let help = "write `/sessions`, a URL such as `https://id.example.test/token` with no user or `<name>` before its path, or `<id>/token` with `harness.services.id`";
    field.problem_with_help("does not say where the request goes", help);
    None
}

fn body(request: &Field<'_>) -> Option<LoginBody> {
    let (json, form) = (request.get("json"), request.get("form"));
    if !form.is_set() {
        return json.json().map(LoginBody::Json);
    }
    if json.is_set() {
        form.problem("cannot be used together with `json`; keep one of the two");
        return None;
    }
    Some(LoginBody::Form(pairs(&form)))
}

fn pairs(field: &Field<'_>) -> Vec<(String, String)> {
    let pair = |entry: &Field<'_>| Some((entry.key().to_owned(), entry.string()?));
    field.entries().iter().filter_map(pair).collect()
}
