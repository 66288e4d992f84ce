//! What every pass of a run shares, settled once from the config, the code and the environment.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use runbook_core::secrets::{Secrets, is_secret_name};
use runbook_format::config::{SignIn, Value};
use runbook_format::{PlannedPass, Project, Role};
use tokio::sync::watch;

use super::app::App;
use super::sign_in::from_variables;
use super::{Entry, Variables, names};
use crate::code::Wait;
use crate::process::{slug, switch, unique_text, variable};
use crate::{Credentials, Harness, Json, Result};

const DEFAULT_JOBS: usize = 32;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// The clock's arithmetic has an end.
const MAX_TIMEOUT: Duration = Duration::from_secs(24 * 60 * 60);

/// The command that runs one cell again, given its step's place.
pub type Rerun = Box<dyn Fn(&Entry, &PlannedPass, usize) -> Vec<String> + Send + Sync>;

/// What the command line says. It wins over the environment, the code and the config.
pub struct Options {
    pub base_url: Option<String>,
    pub jobs: Option<NonZeroUsize>,
    pub timeout: Option<Duration>,
    pub values: Vec<(String, Json)>,
    /// Whether the cells that pass keep their exchanges and screenshots too.
    pub evidence: bool,
    pub rerun: Rerun,
    pub package: Option<PathBuf>,
}

/// A run that is ready to start.
pub struct Run {
    pub project: Project,
    pub(crate) harness: Harness,
    pub(crate) jobs: usize,
    pub(crate) timeout: Duration,
    pub(crate) rerun: Rerun,
    pub(crate) app: App,
    pub(crate) chromium: crate::ui::Chromium,
    pub(super) evidence: bool,
    pub(crate) variables: Variables,
    /// The values from outside the runbooks.
    pub(super) values: BTreeMap<String, Outside>,
    /// The sign-ins that need no request.
    pub(super) credentials: BTreeMap<Role, Result<Credentials>>,
    /// Of all passes, since a reply to one may show the credentials of another.
    pub(crate) secrets: Arc<Secrets>,
    /// The folder of the package under test.
    #[cfg_attr(not(feature = "pipeline"), allow(dead_code))]
    pub(crate) package: Option<PathBuf>,
    interrupted: watch::Sender<bool>,
    run_id: Option<String>,
}

pub(super) struct Outside {
    pub(super) value: Result<Json>,
    pub(super) origin: &'static str,
    /// Whether it is masked from when it is first read. To mask all of a dotenv file from the
    /// start would hide every `3000` and `true`.
    pub(super) secret: bool,
}

impl Run {
    pub fn new(
        project: Project,
        harness: Harness,
        options: Options,
    ) -> Result<Arc<Self>, runbook_format::Error> {
        let settings = &project.config.harness;
        let variables = Variables::load(&project)?;
        let timeout = options
            .timeout
            .or(harness.timeout)
            .or(settings.timeout)
            .unwrap_or(DEFAULT_TIMEOUT)
            .min(MAX_TIMEOUT);
        let base_url = options.base_url.or_else(|| variable("RUNBOOKS_BASE_URL"));
        let app =
            App::new(&project, &harness, base_url, timeout).map_err(runbook_format::Error::new)?;

        // To mask a user's name would garble each URL that has it.
        let is_user = |name: &str| {
            settings
                .sign_in
                .values()
                .any(|own| matches!(own, SignIn::Basic { user_env, .. } if user_env == name))
        };
        let from_variable = |name: &str, origin| Outside {
            value: variables.require(name).map(|text| text.as_str().into()),
            origin,
            secret: !is_user(name) || is_secret_name(name),
        };
        let plain =
            |value: &Json, origin| Outside { value: Ok(value.clone()), origin, secret: false };
        let mut values: BTreeMap<String, Outside> = BTreeMap::new();
        values.extend(
            variables.names().map(|name| (name.to_owned(), from_variable(name, "the dotenv file"))),
        );
        values.retain(|name, _| names::reserved(name).is_ok());
        values.extend(settings.values.iter().map(|(name, value)| match value {
            Value::Plain(value) => (name.clone(), plain(value, "the config")),
            Value::Env(variable) => (name.clone(), from_variable(variable, "the environment")),
        }));
        values.extend(
            harness.values.iter().map(|(name, value)| (name.clone(), plain(value, "the harness"))),
        );
        values.extend(
            options.values.iter().map(|(name, value)| (name.clone(), plain(value, "--var"))),
        );

        let secrets = Secrets::default();
        for (name, outside) in &values {
            names::reserved(name).map_err(|error| {
                runbook_format::Error::new(format!("{}: `<{name}>`: {error}", outside.origin))
            })?;
            if let Ok(value) = &outside.value {
                secrets.find_in_variable(name, &value.text());
                if matches!(settings.values.get(name), Some(Value::Env(_))) {
                    secrets.add(&value.text());
                }
            }
        }
        variables.hide_in(&secrets);
        let sign_ins = settings.sign_in.iter();
        let credentials: BTreeMap<_, _> = sign_ins
            .filter_map(|(role, sign_in)| {
                Some((role.clone(), from_variables(sign_in, &variables)?))
            })
            .collect();
        credentials.values().flatten().for_each(|credentials| credentials.hide_in(&secrets));

        Ok(Arc::new(Self {
            jobs: options.jobs.map_or(DEFAULT_JOBS, NonZeroUsize::get),
            rerun: options.rerun,
            chromium: Default::default(),
            evidence: options.evidence || switch("RUNBOOKS_EVIDENCE")?,
            interrupted: watch::Sender::new(false),
            run_id: variable("RUNBOOKS_RUN_ID").map(|id| slug(&id)),
            project,
            harness,
            timeout,
            app,
            variables,
            values,
            credentials,
            secrets: Arc::new(secrets),
            package: options.package,
        }))
    }

    pub(super) fn next_unique(&self) -> String {
        match &self.run_id {
            Some(id) => format!("{}-{id}", unique_text()),
            None => unique_text(),
        }
    }

    /// The port for the mock of one pass. Refuses where the app might call the live API instead.
    #[cfg(feature = "ui")]
    pub(crate) fn mock_port(&self) -> Result<u16> {
        use super::app::Place;
        let upstream = self.project.config.upstream.as_ref();
        let settings = upstream.and_then(|own| Some((own.url_env.as_deref()?, own.port)));
        let (name, port) = settings.ok_or_else(|| {
            crate::Error::blocked("a mocked runbook needs `upstream.urlEnv` in the config")
        })?;
        let is_mock = |url: String| {
            crate::http::BaseUrl::parse(&url)
                .is_ok_and(|url| url.is_loopback() && url.url().port() == Some(port))
        };
        match (&self.app.place, &self.app.ui_url) {
            (Place::InProcess, None) => Ok(0),
            (Place::Command(..), None) => Ok(port),
            _ if self.variables.require(name).is_ok_and(is_mock) => Ok(port),
            _ => {
                Err(crate::Error::blocked("the app runs already, and may be calling the live API")
                    .help(format!(
                        "set {name}=http://127.0.0.1:{port} for both the app and this run"
                    )))
            }
        }
    }

    pub(crate) fn interrupt(&self) {
        self.interrupted.send_replace(true);
    }

    pub(crate) fn is_interrupted(&self) -> bool {
        *self.interrupted.borrow()
    }

    /// `work`, unless Ctrl-C comes first.
    pub(super) async fn unless_interrupted<T>(
        &self,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let mut flag = self.interrupted.subscribe();
        tokio::select! {
            biased;
            _ = flag.wait_for(|&interrupted| interrupted) => Err(crate::Error::blocked(super::INTERRUPTED)),
            done = work => done,
        }
    }

    /// How to wait for a user's function.
    pub(crate) fn wait(&self) -> Wait {
        Wait { limit: self.timeout * 2, interrupted: Some(self.interrupted.subscribe()) }
    }
}
