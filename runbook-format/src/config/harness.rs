//! Our own settings, under `harness` in the config. A key that we do not know is an error here.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::time::Duration;

use http::Method;
use runbook_core::document::Field;
use runbook_core::json::Json;

use super::openapi::{self, OpenApi};
use super::probes::{self, AcceptedFinding};
use super::sign_in::{self, EVERY_ACCOUNT, SignIn};
use super::upstreams::{self, NamedUpstream};
use super::wire::Wire;
use crate::words::is_kebab_case;
use crate::{Role, RunbookId};

/// `harness` in the config.
#[derive(Debug, Clone, Default)]
pub struct Settings {
    /// How each account signs in to the API. One key may be [`EVERY_ACCOUNT`].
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
    /// The document that each exchange with the app is held against.
    pub openapi: Option<OpenApi>,
    /// The time limit of one request, and of one function.
    pub timeout: Option<Duration>,
    /// The base URLs of further services that a request may go to, by name.
    pub services: BTreeMap<String, Value>,
    /// TLS, and the version of HTTP.
    pub wire: Wire,
    /// `probes.accept`.
    pub accepted_findings: Vec<AcceptedFinding>,
    /// How many passes run at once.
    pub jobs: Option<NonZeroUsize>,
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
    /// A text that the page shows only after a sign-in has worked.
    pub signed_in_text: Option<String>,
}

/// An entry of `harness.values` or `harness.services`.
#[derive(Debug, Clone)]
pub enum Value {
    /// A value that the config states.
    Plain(Json),
    /// The value of this variable.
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

    /// The entry of `signIn` that serves `account`, with its key.
    pub fn sign_in_of(&self, account: &Role) -> Option<(&Role, &SignIn)> {
        if account.is_anonymous() {
            return None;
        }
        let own = self.sign_in.get_key_value(account);
        own.or_else(|| self.sign_in.get_key_value(&Role::new(EVERY_ACCOUNT)))
    }

    /// Whether the account has a login of its own, which sends its token as no other entry does. The
    /// app would ignore a mistyped header, so that login does not show that its requests are signed.
    pub fn sends_token_like_no_other(&self, account: &Role) -> bool {
        let Some(own) = self.sign_in.get(account).and_then(SignIn::token_header) else {
            return false;
        };
        let mut others = self.sign_in.iter().filter(|(key, _)| *key != account).peekable();
        own != "authorization: bearer <token>"
            && others.peek().is_some()
            && others.all(|(_, other)| other.token_header().as_ref() != Some(&own))
    }

    pub(super) fn read(field: &Field<'_>) -> Self {
        field.only(&[
            "signIn",
            "lockedOut",
            "whoami",
            "values",
            "app",
            "upstreams",
            "openapi",
            "timeoutSeconds",
            "services",
            "caFile",
            "clientCertificate",
            "httpVersion",
            "probes",
            "jobs",
            "runbooks",
            "browser",
        ]);
        let locked_out = field.get("lockedOut").strings();
        let mut settings = Self {
            locked_out: locked_out.iter().map(|name| Role::new(name)).collect(),
            whoami: whoami(&field.get("whoami")),
            app: app_command(&field.get("app")),
            upstreams: upstreams::read(&field.get("upstreams")),
            openapi: openapi::read(&field.get("openapi")),
            timeout: timeout(field),
            services: services(&field.get("services")),
            wire: Wire::read(field),
            accepted_findings: probes::read(&field.get("probes")),
            jobs: field.get("jobs").positive().and_then(|jobs| NonZeroUsize::new(jobs as usize)),
            browser: browser(&field.get("browser")),
            ..Self::default()
        };
        let services: Vec<_> = settings.services.keys().map(String::as_str).collect();
        for entry in field.get("signIn").entries() {
            if let Some(sign_in) = sign_in::read(&entry, &services) {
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

fn services(field: &Field<'_>) -> BTreeMap<String, Value> {
    let mut services = BTreeMap::new();
    for entry in field.entries() {
        if !is_kebab_case(entry.key()) {
            entry.problem("must be named in lowercase letters, digits and `-`");
        }
        services.extend(value(&entry).map(|url| (entry.key().to_owned(), url)));
    }
    services
}

fn timeout(field: &Field<'_>) -> Option<Duration> {
    Some(Duration::from_secs(field.get("timeoutSeconds").positive()?.into()))
}

fn browser(field: &Field<'_>) -> BrowserSettings {
    field.only(&["program", "timeoutSeconds", "origins", "signedInText"]);
    BrowserSettings {
        program: field.get("program").string(),
        timeout: timeout(field),
        origins: field.get("origins").strings(),
        signed_in_text: field.get("signedInText").string(),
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
        field.problem("must list the program, then its arguments, as in [\"npm\", \"start\"]");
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

fn method_and_path(line: &str) -> Option<(Method, String)> {
    let (method, path) = line.trim().split_once(' ')?;
    let (method, path) = (method.to_uppercase().parse().ok()?, path.trim());
    path.starts_with('/').then(|| (method, path.into()))
}
