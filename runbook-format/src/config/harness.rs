//! Our own settings, under `harness` in the config. A key that we do not know is an error here.

use std::collections::BTreeMap;
use std::time::Duration;

use http::{HeaderName, Method};
use runbook_core::json::Json;

use super::field::Field;
use crate::{Role, RunbookId};

/// `harness` in the config.
#[derive(Debug, Clone, Default)]
pub struct Settings {
    pub sign_in: BTreeMap<Role, SignIn>,
    /// Accounts whose credentials the app is meant to refuse.
    pub locked_out: Vec<Role>,
    /// Names that every pass can read.
    pub values: BTreeMap<String, Value>,
    pub app: Option<AppCommand>,
    /// For one request, and for one function.
    pub timeout: Option<Duration>,
    /// A PEM file of certificate authorities to trust, from the project's root.
    pub ca_file: Option<String>,
    pub runbooks: BTreeMap<RunbookId, Scheduling>,
    pub browser: BrowserSettings,
}

/// `harness.browser`.
#[derive(Debug, Clone, Default)]
pub struct BrowserSettings {
    pub program: Option<String>,
    /// For one Action or check.
    pub timeout: Option<Duration>,
    /// Further origins that the browser may go to, such as that of a sign-in service.
    pub origins: Vec<String>,
}

/// How an account proves who it is. The strings named `…_env` are names of variables.
#[derive(Debug, Clone)]
pub enum SignIn {
    Bearer { token_env: String },
    Basic { user_env: String, password_env: String },
    Header { name: HeaderName, value_env: String },
    Login(Login),
}

/// A request whose reply holds a token or sets a cookie.
#[derive(Debug, Clone)]
pub struct Login {
    pub method: Method,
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
    Json(Json),
    Form(Vec<(String, String)>),
}

/// An entry of `harness.values`.
#[derive(Debug, Clone)]
pub enum Value {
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
    pub fn scheduling(&self, id: &RunbookId) -> Scheduling {
        self.runbooks.get(id).copied().unwrap_or_default()
    }

    pub(super) fn read(field: &Field<'_>) -> Self {
        field.only(&[
            "signIn",
            "lockedOut",
            "values",
            "app",
            "timeoutSeconds",
            "caFile",
            "runbooks",
            "browser",
        ]);
        let (accounts, values) = (field.entries_of("signIn"), field.entries_of("values"));
        let runbooks = field.entries_of("runbooks");
        Self {
            sign_in: accounts
                .iter()
                .filter_map(|a| Some((Role::new(a.key()), sign_in(a)?)))
                .collect(),
            locked_out: field
                .items_of("lockedOut")
                .iter()
                .filter_map(Field::string)
                .map(|name| Role::new(&name))
                .collect(),
            values: values.iter().filter_map(|v| Some((v.key().to_owned(), value(v)?))).collect(),
            app: field.get("app").map(|app| app_command(&app)),
            timeout: timeout(field),
            ca_file: field.string_of("caFile"),
            browser: field.get("browser").map(|own| browser(&own)).unwrap_or_default(),
            runbooks: runbooks.iter().map(|r| (RunbookId::new(r.key()), scheduling(r))).collect(),
        }
    }
}

fn timeout(field: &Field<'_>) -> Option<Duration> {
    Some(Duration::from_secs(field.get("timeoutSeconds")?.positive()?.into()))
}

fn browser(field: &Field<'_>) -> BrowserSettings {
    field.only(&["program", "timeoutSeconds", "origins"]);
    let origins = field.items_of("origins").iter().filter_map(Field::string).collect();
    BrowserSettings { program: field.string_of("program"), timeout: timeout(field), origins }
}

fn scheduling(field: &Field<'_>) -> Scheduling {
    field.only(&["serial", "isolated"]);
    let flag = |key| field.get(key).and_then(|flag| flag.bool()).unwrap_or(false);
    Scheduling { serial: flag("serial"), isolated: flag("isolated") }
}

/// A command with one of these means something else to a shell, and must be written as a list.
const SHELL_SIGNS: [char; 13] = ['"', '\'', '\\', '$', '`', '&', '|', ';', '<', '>', '*', '~', '#'];

fn app_command(field: &Field<'_>) -> AppCommand {
    field.only(&["command", "ready", "env", "timeoutSeconds"]);
    let command = field.require("command").map_or(Vec::new(), |command| {
        if let Some(line) = command
            .json()
            .node()
            .as_str()
            .filter(|line| !line.contains(SHELL_SIGNS) && !line.trim().is_empty())
        {
            return line.split_whitespace().map(String::from).collect();
        }
        if command.json().node().raw().starts_with('[') && command.items().is_empty() {
            command.problem("must hold the program, then its arguments");
        }
        command.items().iter().filter_map(Field::string).collect()
    });
    let env = field.items_of("env").iter().filter_map(Field::string).collect();
    AppCommand { command, env, ready: field.string_of("ready"), timeout: timeout(field) }
}

fn value(field: &Field<'_>) -> Option<Value> {
    if !field.is_object() {
        return Some(Value::Plain(field.json()));
    }
    field.only(&["env"]);
    field.require("env")?.string().map(Value::Env)
}

fn sign_in(field: &Field<'_>) -> Option<SignIn> {
    let has = |key| field.get(key).is_some();
    let required = |key| field.require(key)?.string();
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
        let name = header_name(&field.require("header")?)?;
        Some(SignIn::Header { name, value_env: required("valueEnv")? })
    } else {
        let help =
            "give it `bearerEnv`, `userEnv` and `passwordEnv`, `header` and `valueEnv`, or `login`";
        field.problem_with_help("does not say how to sign in", help);
        None
    }
}

fn header_name(field: &Field<'_>) -> Option<HeaderName> {
    field.string()?.parse().inspect_err(|_| field.problem("is not a header's name")).ok()
}

fn login(field: &Field<'_>) -> Option<Login> {
    field.only(&["login", "page", "json", "form", "token", "header", "cookie"]);
    let request = field.get("login")?;
    let line = request.string()?;
    let parts = line.trim().split_once(' ').filter(|(_, target)| target.trim().starts_with('/'));
    let Some((Ok(method), target)) = parts.map(|(m, target)| (m.to_uppercase().parse(), target))
    else {
        request.problem("must be a method and a path, such as `POST /sessions`");
        return None;
    };
    let body = match (field.get("json"), field.get("form")) {
        (Some(_), Some(form)) => {
            form.problem("cannot stand beside `json`");
            None
        }
        (Some(json), None) => Some(LoginBody::Json(json.json())),
        (None, Some(form)) => {
            let pair = |entry: &Field<'_>| Some((entry.key().to_owned(), entry.string()?));
            Some(LoginBody::Form(form.entries().iter().filter_map(pair).collect()))
        }
        (None, None) => None,
    };
    let header = field.get("header").and_then(|header| {
        field.require("token");
        header_name(&header)
    });
    Some(Login {
        method,
        target: target.trim().into(),
        page: field.string_of("page"),
        body,
        token: field.string_of("token"),
        cookie: field.string_of("cookie"),
        header,
    })
}
