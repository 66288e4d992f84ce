//! `runbooks.config.json` and `roles.json`.

mod harness;
mod json;
mod openapi;
mod probes;
mod roles;
mod sign_in;
mod upstreams;
mod wire;

use std::collections::BTreeMap;

pub use harness::{AppCommand, BrowserSettings, Scheduling, Settings, Value, WhoAmI};
use json::name_of;
pub(crate) use json::read_json;
pub use openapi::{KnownWrong, Message, OpenApi, WrongPlace};
pub use probes::{AcceptedFinding, ProbeKind};
pub use roles::{Context, PermissionKey, Registry};
use runbook_core::diagnostic::Source;
use runbook_core::document::Field;
use runbook_core::spelling::near_miss;
pub use sign_in::{
    Basic, EVERY_ACCOUNT, Login, LoginBody, SignIn, SignInBase, SignInRequest, SignInTarget,
    SignUp, TokenSource,
};
pub use upstreams::NamedUpstream;
pub use wire::{ClientCertificate, HttpVersion, Wire};

use crate::words::suggest;
use crate::{Error, Role, RunbookId, Surface, UpstreamMode, Viewport};

/// The keys of `runbooks.config.json` that we use. Others are ignored.
#[derive(Debug, Clone)]
pub struct Config {
    /// `stack`.
    pub stack: Stack,
    /// `paths.runbooks`, from the project's root.
    pub runbooks_folder: String,
    /// `paths.evidence`.
    pub evidence_folder: String,
    /// `tests.api.baseUrl`.
    pub api_base_url: Option<String>,
    /// `app.baseUrl`.
    pub ui_base_url: Option<String>,
    /// `app.start`: what to run when the ui app is down.
    pub ui_start: Vec<String>,
    /// `accounts`: how each role signs in to the ui.
    pub accounts: BTreeMap<Role, Account>,
    /// `mcp.secretsFile`.
    pub secrets_file: String,
    /// `roles.enabled`.
    pub tracks_roles: bool,
    /// `viewports`.
    pub viewports: BTreeMap<Viewport, Size>,
    /// Whether `design` is set.
    pub has_design: bool,
    /// `upstream`.
    pub upstream: Option<Upstream>,
    /// `staleDays`: after how many days a runbook is due for another run.
    pub stale_days: u32,
    /// Our own settings.
    pub harness: Settings,
}

runbook_core::keywords! {
    /// Which surfaces a project has.
    pub Stack {
        /// Only a ui.
        Frontend = "frontend",
        /// Only an API.
        Backend = "backend",
        /// Both.
        Fullstack = "fullstack",
    }
}

/// How a role signs in to the ui.
#[derive(Debug, Clone)]
pub struct Account {
    /// The variable that holds the email address.
    pub email_env: Option<String>,
    /// The variable that holds the password.
    pub password_env: Option<String>,
    /// The path of the sign-in page.
    pub login_path: Option<String>,
}

/// A viewport's size, in CSS pixels.
#[derive(Debug, Clone, Copy)]
pub struct Size {
    /// The width.
    pub width: u32,
    /// The height.
    pub height: u32,
}

/// The API, in another repository, that the ui calls.
#[derive(Debug, Clone)]
pub struct Upstream {
    /// The mode of a runbook that names none.
    pub mode: UpstreamMode,
    /// Where the real API is.
    pub base_url: Option<String>,
    /// The variable from which the app reads the API's URL.
    pub url_env: Option<String>,
    /// Where the mock listens.
    pub port: u16,
    /// The folder of the fixtures, from the project's root.
    pub fixtures: String,
}

impl Stack {
    /// Whether a runbook of this stack may have `surface`.
    pub fn allows(self, surface: Surface) -> bool {
        !matches!((self, surface), (Self::Frontend, Surface::Api) | (Self::Backend, Surface::Ui))
    }
}

impl Config {
    /// Reads the file. With a `registry`, the accounts must be roles of it.
    pub(crate) fn parse(source: &Source, registry: Option<&Registry>) -> Result<Self, Error> {
        read_json(source, |top| Self::read(top, registry))
    }

    fn read(top: &Field<'_>, registry: Option<&Registry>) -> Self {
        let version = top.require("version");
        if version.json().is_some_and(|number| number != 1) {
            version.problem("must be 1");
        }
        refuse_slips(top);
        let stack = stack(top);
        let (paths, app) = (top.get("paths"), top.get("app"));
        let runbooks_folder = runbooks_folder(&paths.get("runbooks"));
        let accounts = top.get("accounts").entries();
        Self {
            stack,
            upstream: Upstream::read(&top.get("upstream"), stack, &runbooks_folder),
            runbooks_folder,
            evidence_folder: paths.get("evidence").text().unwrap_or(".runbooks/evidence").into(),
            api_base_url: top.get("tests").get("api").get("baseUrl").string(),
            ui_base_url: app.get("baseUrl").string(),
            ui_start: start_commands(&app.get("start")),
            accounts: accounts.iter().map(|entry| account(entry, registry)).collect(),
            secrets_file: top.get("mcp").get("secretsFile").text().unwrap_or(".env.local").into(),
            tracks_roles: top.get("roles").get("enabled").bool().unwrap_or(false),
            viewports: top.get("viewports").entries().iter().filter_map(viewport).collect(),
            has_design: top.get("design").is_set(),
            stale_days: top.get("staleDays").positive().unwrap_or(30),
            harness: Settings::read(&top.get("harness")),
        }
    }
}

/// Other tools keep keys of their own here, so unknown ones are allowed. But these slips would turn a
/// check off, and leave the run green.
fn refuse_slips(top: &Field<'_>) {
    const OF_HARNESS: [&str; 4] = ["openapi", "whoami", "upstreams", "signIn"];
    for key in OF_HARNESS {
        let misplaced = top.get(key);
        if misplaced.is_set() {
            misplaced.problem_with_help("would be ignored here", "move it under `harness`");
        }
    }
    let roles = top.get("roles");
    for (map, keys) in [(top, &["harness", "roles"][..]), (&roles, &["enabled"])] {
        for unknown in map.unknown_entries(keys) {
            if let Some(meant) = near_miss(unknown.key(), keys.iter().copied())
                && !meant.eq_ignore_ascii_case(unknown.key())
                && (meant != "roles" || unknown.is_map() && unknown.get("enabled").is_set())
            {
                unknown.problem_with_help("would be ignored", format!("did you mean `{meant}`?"));
            }
        }
    }
}

fn stack(top: &Field<'_>) -> Stack {
    let field = top.get("stack");
    // A wrong word is read as the widest stack, so that it causes no further problems.
    let fallback = if field.is_set() { Stack::Fullstack } else { Stack::Frontend };
    let stack = field.keyword().unwrap_or(fallback);
    for surface in [Surface::Ui, Surface::Api] {
        let tests = top.get("tests").get(surface.as_str());
        if tests.is_set() && !stack.allows(surface) {
            let help = "set `stack` to frontend for ui, backend for api, or fullstack for both";
            tests.problem_with_help(format_args!("is outside the {stack} stack"), help);
        }
    }
    stack
}

fn runbooks_folder(field: &Field<'_>) -> String {
    let written = field.text().unwrap_or("docs/runbooks").replace('\\', "/");
    match written.trim_start_matches("./").trim_end_matches('/') {
        "" => ".".into(),
        folder => folder.into(),
    }
}

fn start_commands(field: &Field<'_>) -> Vec<String> {
    if let Some(command) = field.as_text() {
        return vec![command.into()];
    }
    let Some(list) = field.json() else { return Vec::new() };
    list.to().unwrap_or_else(|_| {
        field.problem("must be a command, or a list of them");
        Vec::new()
    })
}

fn account(entry: &Field<'_>, registry: Option<&Registry>) -> (Role, Account) {
    let role = Role::new(entry.key());
    if let Some(registry) = registry {
        if role.is_anonymous() {
            entry.problem("is not allowed, since anonymous never signs in; remove it");
        } else if !registry.roles().contains(&role) {
            entry
                .problem_with_help("is not a role of roles.json", suggest(&role, registry.roles()));
        }
    }
    let account = Account {
        email_env: entry.get("emailEnv").string(),
        password_env: entry.get("passwordEnv").string(),
        login_path: entry.get("loginPath").string(),
    };
    (role, account)
}

fn viewport(entry: &Field<'_>) -> Option<(Viewport, Size)> {
    let name = Viewport::new(name_of(entry));
    let (width, height) = (entry.require("width").positive(), entry.require("height").positive());
    Some((name, Size { width: width?, height: height? }))
}

impl Upstream {
    /// The folder of one runbook's fixtures.
    pub(crate) fn fixtures_of(&self, id: &RunbookId) -> String {
        format!("{}/{}", self.fixtures, id.as_str().replace('.', "/"))
    }

    fn read(field: &Field<'_>, stack: Stack, runbooks_folder: &str) -> Option<Self> {
        if !field.is_set() {
            return None;
        }
        if stack == Stack::Backend {
            field.problem(
                "is only for ui runbooks; remove it, or set `stack` to frontend or fullstack",
            );
        }
        let mode = field.get("mode").keyword().unwrap_or(UpstreamMode::Live);
        let url_env = match mode {
            UpstreamMode::Mocked => field.require("urlEnv"),
            UpstreamMode::Live => field.get("urlEnv"),
        };
        let port = upstreams::port_number(&field.get("port")).unwrap_or(4010);
        let fixtures = field.get("fixtures").string();
        Some(Self {
            mode,
            base_url: field.get("baseUrl").string(),
            url_env: url_env.string(),
            port,
            fixtures: fixtures.unwrap_or(format!("{runbooks_folder}/_fixtures")),
        })
    }
}
