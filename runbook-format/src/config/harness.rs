//! Our own settings, under `harness` in the config. A key that we do not know is an error here.

use std::collections::BTreeMap;
use std::time::Duration;

use http::{HeaderName, Method};
use runbook_core::document::Field;
use runbook_core::json::Json;

use super::upstreams::{self, NamedUpstream};
use crate::{Role, RunbookId};

/// `harness` in the config.
#[derive(Debug, Clone, Default)]
pub struct Settings {
    /// How each account signs in to the API.
    pub sign_in: BTreeMap<Role, SignIn>,
    /// Accounts whose credentials the app is meant to refuse.
    pub locked_out: Vec<Role>,
    /// A request that only a signed-in account may make.
    pub whoami: Option<WhoAmI>,
    /// Names that every pass can read.
    pub values: BTreeMap<String, Value>,
    /// The app to start before the run.
    pub app: Option<AppCommand>,
    /// The services that the app calls, by name.
    pub upstreams: BTreeMap<String, NamedUpstream>,
    /// The time limit of one request, and of one function.
    pub timeout: Option<Duration>,
    /// A PEM file of certificate authorities to trust, from the project's root.
    pub ca_file: Option<String>,
    /// The runbooks that are scheduled differently.
    pub runbooks: BTreeMap<RunbookId, Scheduling>,
    /// For ui runbooks.
    pub browser: BrowserSettings,
}

/// `harness.whoami`.
#[derive(Debug, Clone)]
pub struct WhoAmI {
    /// The request's method.
    pub method: Method,
    /// Its path and query.
    pub target: String,
}

/// `harness.browser`.
#[derive(Debug, Clone, Default)]
pub struct BrowserSettings {
    /// The browser to start, instead of searching for one.
    pub program: Option<String>,
    /// The time limit of one Action or check.
    pub timeout: Option<Duration>,
    /// Further origins that the browser may go to, such as that of a sign-in service.
    pub origins: Vec<String>,
}

/// How an account proves who it is.
#[derive(Debug, Clone)]
pub enum SignIn {
    /// `Authorization: Bearer`.
    Bearer {
        /// The variable that holds the token.
        token_env: String,
    },
    /// `Authorization: Basic`.
    Basic {
        /// The variable that holds the user name.
        user_env: String,
        /// The variable that holds the password.
        password_env: String,
    },
    /// Any other header, such as an API key.
    Header {
        /// The header's name.
        name: HeaderName,
        /// The variable that holds its value.
        value_env: String,
    },
    /// A request that is sent first.
    Login(Login),
}

/// A request whose reply holds a token or sets a cookie.
#[derive(Debug, Clone)]
pub struct Login {
    /// The request's method.
    pub method: Method,
    /// Its path and query.
    pub target: String,
    /// A page to get first, for its cookies and its hidden fields.
    pub page: Option<String>,
    /// A `<NAME>` in one of its strings is a variable.
    pub body: Option<LoginBody>,
    /// The dotted path of the token in the reply. With none, the cookies are the session.
    pub token: Option<String>,
    /// The cookie that a login which worked sets.
    pub cookie: Option<String>,
    /// The header that carries the token as it is. With none, it is a bearer token.
    pub header: Option<HeaderName>,
}

/// What a [`Login`] sends.
#[derive(Debug, Clone)]
pub enum LoginBody {
    /// A JSON body.
    Json(Json),
    /// The names and values of a form.
    Form(Vec<(String, String)>),
}

/// An entry of `harness.values`.
#[derive(Debug, Clone)]
pub enum Value {
    /// A value that the config states.
    Plain(Json),
    /// A secret, read from this variable.
    Env(String),
}

/// An app that the harness starts and stops.
#[derive(Debug, Clone)]
pub struct AppCommand {
    /// The program and its arguments, in which `{port}` is a free port.
    pub command: Vec<String>,
    /// A path that answers 2xx once the app is up. With none, an open port is enough.
    pub ready: Option<String>,
    /// The variables of the dotenv file that it is given.
    pub env: Vec<String>,
    /// How long it may take to become ready.
    pub timeout: Option<Duration>,
}

/// An entry of `harness.runbooks`.
#[derive(Debug, Clone, Copy, Default)]
pub struct Scheduling {
    /// Nothing runs beside its passes.
    pub serial: bool,
    /// Every step gets Preconditions and Cleanup of its own.
    pub isolated: bool,
}

impl Settings {
    /// How the runbook `id` is scheduled.
    pub fn scheduling(&self, id: &RunbookId) -> Scheduling {
        self.runbooks.get(id).copied().unwrap_or_default()
    }

    pub(super) fn read(field: &Field<'_>) -> Self {
        field.only(&[
            "signIn",
            "lockedOut",
            "whoami",
            "values",
            "app",
            "upstreams",
            "timeoutSeconds",
            "caFile",
            "runbooks",
            "browser",
        ]);
        let locked_out = field.get("lockedOut").strings();
        let mut settings = Self {
            locked_out: locked_out.iter().map(|name| Role::new(name)).collect(),
            whoami: whoami(&field.get("whoami")),
            app: app_command(&field.get("app")),
            upstreams: upstreams::read(&field.get("upstreams")),
            timeout: timeout(field),
            ca_file: field.get("caFile").string(),
            browser: browser(&field.get("browser")),
            ..Self::default()
        };
        for entry in field.get("signIn").entries() {
            if let Some(sign_in) = sign_in(&entry) {
                settings.sign_in.insert(Role::new(entry.key()), sign_in);
            }
        }
        for entry in field.get("values").entries() {
            if let Some(value) = value(&entry) {
                settings.values.insert(entry.key().into(), value);
            }
        }
        for entry in field.get("runbooks").entries() {
            settings.runbooks.insert(RunbookId::new(entry.key()), scheduling(&entry));
        }
        settings
    }
}

fn whoami(field: &Field<'_>) -> Option<WhoAmI> {
    let request = method_and_path(field.text()?);
    if request.is_none() {
        field.problem("must be a method and a path, such as `GET /me`");
    }
    request.map(|(method, target)| WhoAmI { method, target })
}

fn timeout(field: &Field<'_>) -> Option<Duration> {
    Some(Duration::from_secs(field.get("timeoutSeconds").positive()?.into()))
}

fn browser(field: &Field<'_>) -> BrowserSettings {
    field.only(&["program", "timeoutSeconds", "origins"]);
    BrowserSettings {
        program: field.get("program").string(),
        timeout: timeout(field),
        origins: field.get("origins").strings(),
    }
}

fn scheduling(field: &Field<'_>) -> Scheduling {
    field.only(&["serial", "isolated"]);
    Scheduling {
        serial: field.get("serial").bool().unwrap_or(false),
        isolated: field.get("isolated").bool().unwrap_or(false),
    }
}

/// A command with one of these means something else to a shell, and must be written as a list.
const SHELL_SIGNS: [char; 13] = ['"', '\'', '\\', '$', '`', '&', '|', ';', '<', '>', '*', '~', '#'];

fn app_command(field: &Field<'_>) -> Option<AppCommand> {
    if !field.is_set() {
        return None;
    }
    field.only(&["command", "ready", "env", "timeoutSeconds"]);
    Some(AppCommand {
        command: command_words(&field.require("command")),
        ready: field.get("ready").string(),
        env: field.get("env").strings(),
        timeout: timeout(field),
    })
}

fn command_words(field: &Field<'_>) -> Vec<String> {
    if let Some(line) = field.as_text()
        && !line.contains(SHELL_SIGNS)
        && !line.trim().is_empty()
    {
        return line.split_whitespace().map(String::from).collect();
    }
    if field.is_list() && field.items().is_empty() {
        field.problem("must hold the program, then its arguments");
    }
    field.strings()
}

fn value(field: &Field<'_>) -> Option<Value> {
    if field.is_map() {
        field.only(&["env"]).require("env").string().map(Value::Env)
    } else {
        field.json().map(Value::Plain)
    }
}

fn sign_in(field: &Field<'_>) -> Option<SignIn> {
    let has = |key| field.get(key).is_set();
    let required = |key| field.require(key).string();
    if Role::new(field.key()).is_anonymous() {
        field.problem("cannot be: anonymous never signs in");
        None
    } else if has("login") {
        login(field).map(SignIn::Login)
    } else if has("bearerEnv") {
        field.only(&["bearerEnv"]);
        Some(SignIn::Bearer { token_env: required("bearerEnv")? })
    } else if has("userEnv") || has("passwordEnv") {
        field.only(&["userEnv", "passwordEnv"]);
        Some(SignIn::Basic {
            user_env: required("userEnv")?,
            password_env: required("passwordEnv")?,
        })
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

fn header_name(field: &Field<'_>) -> Option<HeaderName> {
    let name = field.text()?.parse();
    if name.is_err() {
        field.problem("is not a header's name");
    }
    name.ok()
}

fn login(field: &Field<'_>) -> Option<Login> {
    field.only(&["login", "page", "json", "form", "token", "header", "cookie"]);
    let request = field.get("login");
    let Some((method, target)) = method_and_path(request.text()?) else {
        request.problem("must be a method and a path, such as `POST /sessions`");
        return None;
    };
    let header = field.get("header");
    let token = if header.is_set() { field.require("token") } else { field.get("token") };
    Some(Login {
        method,
        target,
        page: field.get("page").string(),
        body: login_body(field),
        token: token.string(),
        cookie: field.get("cookie").string(),
        header: header_name(&header),
    })
}

fn method_and_path(line: &str) -> Option<(Method, String)> {
    let (method, path) = line.trim().split_once(' ')?;
    let (method, path) = (method.to_uppercase().parse().ok()?, path.trim());
    path.starts_with('/').then(|| (method, path.into()))
}

fn login_body(login: &Field<'_>) -> Option<LoginBody> {
    let (json, form) = (login.get("json"), login.get("form"));
    if !form.is_set() {
        return json.json().map(LoginBody::Json);
    }
    if json.is_set() {
        form.problem("cannot stand beside `json`");
        return None;
    }
    let pair = |entry: &Field<'_>| Some((entry.key().to_owned(), entry.string()?));
    Some(LoginBody::Form(form.entries().iter().filter_map(pair).collect()))
}
