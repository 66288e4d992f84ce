//! `runbooks.config.json` and `roles.json`.

pub(crate) mod field;
mod harness;
mod roles;

use std::collections::BTreeMap;

use field::Field;
pub use harness::{
    AppCommand, BrowserSettings, Login, LoginBody, Scheduling, Settings, SignIn, Value,
};
pub use roles::{Context, PermissionKey, Registry};
use runbook_core::diagnostic::Source;

use crate::{Error, Role, Surface, UpstreamMode, Viewport};

/// The keys of `runbooks.config.json` that we use. Others are ignored.
#[derive(Debug, Clone)]
pub struct Config {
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
    pub accounts: BTreeMap<Role, Account>,
    /// `mcp.secretsFile`.
    pub secrets_file: String,
    /// `roles.enabled`.
    pub tracks_roles: bool,
    pub viewports: BTreeMap<Viewport, Size>,
    pub has_design: bool,
    pub upstream: Option<Upstream>,
    pub stale_days: u32,
    /// Our own settings.
    pub harness: Settings,
}

runbook_core::keywords! {
    /// Which surfaces a project has.
    pub Stack {
        Frontend = "frontend",
        Backend = "backend",
        Fullstack = "fullstack",
    }
}

/// How a role signs in to the ui.
#[derive(Debug, Clone)]
pub struct Account {
    pub email_env: Option<String>,
    pub password_env: Option<String>,
    pub login_path: Option<String>,
}

/// A viewport's size, in CSS pixels.
#[derive(Debug, Clone, Copy)]
pub struct Size {
    pub width: u32,
    pub height: u32,
}

/// The API, in another repository, that the ui calls.
#[derive(Debug, Clone)]
pub struct Upstream {
    pub mode: UpstreamMode,
    pub base_url: Option<String>,
    pub url_env: Option<String>,
    pub port: u16,
    /// The folder of the fixtures, from the project's root.
    pub fixtures: String,
}

impl Stack {
    pub fn allows(self, surface: Surface) -> bool {
        !matches!((self, surface), (Self::Frontend, Surface::Api) | (Self::Backend, Surface::Ui))
    }
}

impl Config {
    /// Reads the file. With a `registry`, the accounts must be roles of it.
    pub(crate) fn parse(source: &Source, registry: Option<&Registry>) -> Result<Self, Error> {
        field::read(source, |top| Self::read(top, registry))
    }

    fn read(top: &Field<'_>, registry: Option<&Registry>) -> Self {
        if let Some(version) = top.require("version").filter(|version| version.json() != 1) {
            version.problem("must be 1");
        }
        let nested = |outer: &str, inner: &str| top.get(outer)?.get(inner);
        let text = |outer: &str, inner: &str| nested(outer, inner)?.string();
        let stack = top.get("stack").map_or(Some(Stack::Frontend), |stack| stack.keyword());
        for surface in [Surface::Ui, Surface::Api] {
            if let (Some(tests), Some(stack)) = (nested("tests", surface.as_str()), stack)
                && !stack.allows(surface)
            {
                let help = "set `stack` to frontend for ui, backend for api, or fullstack for both";
                tests.problem_with_help(format_args!("is outside the {stack} stack"), help);
            }
        }
        let runbooks_folder = text("paths", "runbooks").map_or("docs/runbooks".into(), |folder| {
            let folder = folder.replace('\\', "/");
            Some(folder.trim_start_matches("./").trim_end_matches('/'))
                .filter(|own| !own.is_empty())
                .unwrap_or(".")
                .to_owned()
        });
        let upstream = top.get("upstream").map(|upstream| {
            if stack == Some(Stack::Backend) {
                upstream.problem("is for a ui, which the backend stack does not have");
            }
            Upstream::read(&upstream, &runbooks_folder)
        });
        Self {
            stack: stack.unwrap_or(Stack::Fullstack),
            runbooks_folder,
            evidence_folder: text("paths", "evidence").unwrap_or(".runbooks/evidence".into()),
            api_base_url: nested("tests", "api").and_then(|api| api.string_of("baseUrl")),
            ui_base_url: text("app", "baseUrl"),
            ui_start: nested("app", "start").map_or(Vec::new(), |start| {
                let commands =
                    start.json().to().or_else(|_| start.json().to().map(|one| vec![one]));
                commands
                    .inspect_err(|_| start.problem("must be a command, or a list of them"))
                    .unwrap_or_default()
            }),
            accounts: top.entries_of("accounts").iter().map(|a| account(a, registry)).collect(),
            secrets_file: text("mcp", "secretsFile").unwrap_or(".env.local".into()),
            tracks_roles: nested("roles", "enabled").and_then(|on| on.bool()).unwrap_or(false),
            viewports: top.entries_of("viewports").iter().filter_map(viewport).collect(),
            has_design: top.get("design").is_some(),
            upstream,
            stale_days: top.get("staleDays").and_then(|days| days.positive()).unwrap_or(30),
            harness: top.get("harness").map(|harness| Settings::read(&harness)).unwrap_or_default(),
        }
    }
}

fn account(field: &Field<'_>, registry: Option<&Registry>) -> (Role, Account) {
    let role = Role::new(field.key());
    match registry {
        Some(_) if role.is_anonymous() => field.problem("cannot be: anonymous never signs in"),
        Some(registry) if !registry.roles().contains(&role) => field.problem_with_help(
            "is not a role of roles.json",
            crate::words::suggest(&role, registry.roles()),
        ),
        _ => {}
    }
    let account = Account {
        email_env: field.string_of("emailEnv"),
        password_env: field.string_of("passwordEnv"),
        login_path: field.string_of("loginPath"),
    };
    (role, account)
}

fn viewport(field: &Field<'_>) -> Option<(Viewport, Size)> {
    let name = Viewport::new(field.name());
    let [width, height] = ["width", "height"].map(|side| field.require(side)?.positive());
    Some((name, Size { width: width?, height: height? }))
}

impl Upstream {
    /// The folder of one runbook's fixtures.
    pub(crate) fn fixtures_of(&self, id: &crate::RunbookId) -> String {
        format!("{}/{}", self.fixtures, id.as_str().replace('.', "/"))
    }

    fn read(field: &Field<'_>, runbooks_folder: &str) -> Self {
        let mode = field.get("mode").and_then(|mode| mode.keyword()).unwrap_or(UpstreamMode::Live);
        let url_env = match mode {
            UpstreamMode::Mocked => field.require("urlEnv"),
            UpstreamMode::Live => field.get("urlEnv"),
        };
        let port = field.get("port").and_then(|port| {
            u16::try_from(port.positive()?).inspect_err(|_| port.problem("is above 65535")).ok()
        });
        Self {
            mode,
            base_url: field.string_of("baseUrl"),
            url_env: url_env.and_then(|name| name.string()),
            port: port.unwrap_or(4010),
            fixtures: field.string_of("fixtures").unwrap_or(format!("{runbooks_folder}/_fixtures")),
        }
    }
}
