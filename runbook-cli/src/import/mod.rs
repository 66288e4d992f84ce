//! Makes draft runbooks from what describes an API, or from requests that were sent to it.

mod leaves;
pub(crate) mod openapi;
pub(crate) mod recorded;
mod text;

use runbook_format::config::{EVERY_ACCOUNT, SignIn};
use runbook_format::write::Draft;
use runbook_format::{Error, Project, Role};

use crate::exit::Result;

/// What an import comes to.
#[derive(Default)]
pub(crate) struct Imported {
    pub(crate) drafts: Vec<Draft>,
    /// Each request or operation that no step sends, with why.
    pub(crate) left_out: Vec<(String, String)>,
    /// What the user has to do before the drafts can pass.
    pub(crate) notes: Vec<String>,
}

/// The project that the drafts are for.
pub(crate) struct Target<'a> {
    pub(crate) project: &'a Project,
    /// The path of the app's base URL, which no request repeats.
    pub(crate) base_path: String,
    /// Who builds the data. `None` if the project has no account.
    pub(crate) account: Option<Role>,
    /// Whether the user named it.
    is_account_chosen: bool,
}

impl<'a> Target<'a> {
    /// With no `wanted` account, it takes the one that is likely to be allowed most.
    pub(crate) fn new(
        project: &'a Project,
        base_path: String,
        wanted: Option<Role>,
    ) -> Result<Self> {
        let mut accounts: Vec<Role> = match &project.registry {
            Some(registry) => registry.roles().to_vec(),
            None => project.config.harness.sign_in.keys().cloned().collect(),
        };
        accounts.retain(|account| !account.is_anonymous());
        let serves_all = accounts.iter().any(|account| account.as_str() == EVERY_ACCOUNT);
        if let Some(wanted) = &wanted
            && !(accounts.contains(wanted)
                || serves_all && text::slug(wanted.as_str()) == wanted.as_str())
        {
            let place = if project.registry.is_some() {
                "role in roles.json"
            } else {
                "account in `harness.signIn`"
            };
            return Err(Error::new(format!("--as {wanted}: there is no such {place}")));
        }
        accounts.retain(|account| account.as_str() != EVERY_ACCOUNT);
        let is_powerful = |account: &&Role| {
            ["admin", "owner", "root", "super"].iter().any(|it| account.as_str().contains(it))
        };
        let likely = accounts.iter().find(is_powerful).or(accounts.first()).cloned();
        let is_account_chosen = wanted.is_some();
        let account = wanted.or(likely).or(serves_all.then(|| Role::new("user")));
        Ok(Self { project, base_path, account, is_account_chosen })
    }

    /// The headers that the project's sign-in adds, in small letters. A step that had one would
    /// take its place.
    fn signing_headers(&self) -> Vec<String> {
        let mut names = Vec::new();
        for sign_in in self.project.config.harness.sign_in.values() {
            match sign_in {
                SignIn::Header { name, .. } => names.push(name.to_string()),
                SignIn::Login(login) => {
                    names.extend(login.send.iter().map(|(name, _)| name.to_string()))
                }
                SignIn::Bearer { .. } | SignIn::Basic(_) => {}
            }
        }
        names
    }

    fn tracks_roles(&self) -> bool {
        self.project.registry.is_some()
    }

    /// `path` as a step writes it, if it is below the base URL.
    fn below_base<'p>(&self, path: &'p str) -> Option<&'p str> {
        match path.strip_prefix(&self.base_path)? {
            "" => Some("/"),
            rest => rest.starts_with('/').then_some(rest),
        }
    }
}
