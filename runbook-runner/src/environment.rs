//! What every pass shares, settled once from the config, the code and the settings.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use runbook_core::json::Json;
use runbook_core::secrets::Secrets;
use runbook_format::{Project, Role};

use crate::app::{App, AppChoice};
use crate::auth::{KnownAccounts, from_variables, refuse_shared_sign_ins};
use crate::contract::Contract;
use crate::given_values::GivenValues;
use crate::http::Services;
use crate::mutation::Tally;
use crate::overload::Overload;
use crate::runtime::Wait;
use crate::variables::Variables;
use crate::{Cancel, Credentials, Result, Settings};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// A longer one would overflow the clock's arithmetic.
pub(crate) const MAX_TIMEOUT: Duration = Duration::from_secs(24 * 60 * 60);

/// What a test's code puts in place of the config.
#[derive(Default)]
pub(crate) struct Overrides {
    pub(crate) app: AppChoice,
    pub(crate) values: Vec<(String, Json)>,
    pub(crate) timeout: Option<Duration>,
}

/// What every pass shares. Only its secrets and what is known of its accounts and its load change
/// while passes run.
pub(crate) struct Environment {
    pub(crate) project: Project,
    pub(crate) settings: Settings,
    pub(crate) app: App,
    pub(crate) services: Services,
    /// `harness.openapi`, if it is set.
    pub(crate) contract: Option<Contract>,
    pub(crate) variables: Variables,
    pub(crate) values: GivenValues,
    /// The sign-ins that need no request, by their key in `harness.signIn`.
    pub(crate) credentials: BTreeMap<Role, Result<Credentials>>,
    /// Of all passes, since a reply to one may show the credentials of another.
    pub(crate) secrets: Arc<Secrets>,
    /// Of an app that the passes share.
    pub(crate) known_accounts: KnownAccounts,
    pub(crate) overload: Overload,
    pub(crate) mutants: Mutex<Tally>,
    pub(crate) request_timeout: Duration,
}

impl Environment {
    pub(crate) fn new(
        project: Project,
        overrides: &Overrides,
        settings: Settings,
    ) -> Result<Self, runbook_format::Error> {
        let config = &project.config.harness;
        let variables = Variables::load(&project)?;
        let timeout = settings.timeout.or(overrides.timeout).or(config.timeout);
        let request_timeout = if settings.no_timeouts {
            MAX_TIMEOUT
        } else {
            timeout.unwrap_or(DEFAULT_TIMEOUT).min(MAX_TIMEOUT)
        };
        let app = App::new(&project, &overrides.app, &settings, request_timeout)
            .map_err(runbook_format::Error::new)?;
        let services = Services::new(&project, &variables, app.base_url().ok(), request_timeout)
            .map_err(runbook_format::Error::new)?;

        let secrets = Arc::new(Secrets::default());
        let values =
            GivenValues::new(config, &variables, &overrides.values, &settings.values, &secrets)?;
        variables.hide_in(&secrets);
        refuse_shared_sign_ins(&project, &variables).map_err(runbook_format::Error::new)?;
        let mut credentials = BTreeMap::new();
        for (role, sign_in) in &config.sign_in {
            let Some(of_role) = from_variables(sign_in, &variables).transpose() else { continue };
            if let Ok(of_role) = &of_role {
                of_role.hide_in(&secrets);
            }
            credentials.insert(role.clone(), of_role);
        }
        Ok(Self {
            contract: Contract::of(&project, &settings)?,
            project,
            settings,
            app,
            services,
            variables,
            values,
            credentials,
            secrets,
            known_accounts: KnownAccounts::default(),
            overload: Overload::default(),
            mutants: Mutex::default(),
            request_timeout,
        })
    }

    /// How to wait for a user's function.
    pub(crate) fn wait(&self, cancel: &Cancel) -> Wait {
        Wait { limit: self.request_timeout * 2, cancel: cancel.clone() }
    }
}
