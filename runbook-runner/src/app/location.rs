//! Where the requests go.

use std::net::{Ipv4Addr, TcpListener};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use runbook_format::config::AppCommand;
use runbook_format::{Project, UpstreamMode};

use super::command::AppProcess;
use super::upstreams;
use crate::given_values::GivenValues;
use crate::http::{BaseUrl, Client};
use crate::mock::Upstreams;
use crate::variables::Variables;
use crate::{Error, Result, Settings};

/// What the test's code says about the app. It wins over the config.
#[derive(Default)]
pub(crate) struct AppChoice {
    pub(crate) base_url: Option<String>,
    pub(crate) command: Option<AppCommand>,
    pub(crate) is_in_process: bool,
}

pub(crate) struct App {
    location: AppLocation,
    pub(crate) client: Client,
    /// Where the pages are, if that is not where the requests go.
    pub(crate) ui_url: Option<BaseUrl>,
    /// The mocks of `harness.upstreams`, where all passes share the app.
    pub(crate) shared_upstreams: OnceLock<Arc<Upstreams>>,
}

enum AppLocation {
    /// Only a runbook that sends nothing can run.
    Unknown,
    Url(BaseUrl),
    Command(AppCommand, BaseUrl),
    InProcess,
}

impl App {
    pub(crate) fn new(
        project: &Project,
        choice: &AppChoice,
        settings: &Settings,
        timeout: Duration,
    ) -> Result<Self, String> {
        let ui_url = separate_ui_url(project, settings).map(BaseUrl::parse).transpose()?;
        let mut location = AppLocation::new(project, choice, settings)?;
        if let AppLocation::Command(command, _) = &mut location
            && settings.no_timeouts
        {
            command.timeout = Some(timeout);
        }
        let client = match &location {
            AppLocation::Url(base) | AppLocation::Command(_, base) => {
                Client::for_project(base, timeout, project)?
            }
            AppLocation::InProcess | AppLocation::Unknown => {
                Client::without_pool(timeout, project)?
            }
        };
        Ok(Self { location, client, ui_url, shared_upstreams: OnceLock::new() })
    }

    /// The base URL of an app that all passes share.
    pub(crate) fn base_url(&self) -> Result<&BaseUrl> {
        match &self.location {
            AppLocation::Url(base) | AppLocation::Command(_, base) => Ok(base),
            AppLocation::InProcess | AppLocation::Unknown => {
                let help = "set `tests.api.baseUrl` or `app.baseUrl` in the config, or RUNBOOKS_BASE_URL; only `cargo test` starts an in-process app";
                Err(Error::blocked("the app has no base URL").help(help))
            }
        }
    }

    pub(crate) fn is_in_process(&self) -> bool {
        matches!(self.location, AppLocation::InProcess)
    }

    pub(crate) fn is_command(&self) -> bool {
        matches!(self.location, AppLocation::Command(..))
    }

    /// Whether we start what serves the pages, and so can tell it where its API is.
    #[cfg(feature = "ui")]
    pub(crate) fn is_ui_our_command(&self) -> bool {
        matches!(self.location, AppLocation::Command(..)) && self.ui_url.is_none()
    }

    /// Whether each mocked pass has a mock of its own. Passes that share an app share its mock.
    pub(crate) fn has_mock_for_each_pass(&self) -> bool {
        self.is_in_process() && self.ui_url.is_none()
    }

    /// Whether every request so far was refused, so that there is nothing to clean up.
    pub(crate) fn was_never_up(&self) -> bool {
        matches!(self.location, AppLocation::Unknown) || self.client.was_only_refused()
    }

    /// The mocks that the app of a new pass calls. `None` in a project with no upstreams.
    pub(crate) async fn upstreams_for_pass(
        &self,
        project: &Project,
    ) -> Result<Option<Arc<Upstreams>>> {
        if self.is_in_process() && !project.config.harness.upstreams.is_empty() {
            return Ok(Some(Arc::new(upstreams::for_one_pass(project).await?)));
        }
        Ok(self.shared_upstreams.get().cloned())
    }

    async fn start_shared_upstreams(&self, project: &Project, variables: &Variables) -> Result {
        if project.config.harness.upstreams.is_empty() || self.shared_upstreams.get().is_some() {
            return Ok(());
        }
        let mocks = match self.location {
            AppLocation::Command(..) => upstreams::for_command(project).await?,
            AppLocation::Url(_) | AppLocation::Unknown => {
                upstreams::for_running_app(project, variables).await?
            }
            AppLocation::InProcess => return Ok(()),
        };
        self.shared_upstreams.get_or_init(|| Arc::new(mocks));
        Ok(())
    }

    /// Starts the app, if it is a command. It stops when the process is dropped.
    pub(crate) async fn start(
        &self,
        project: &Project,
        variables: &Variables,
        given_values: &GivenValues,
        mode: UpstreamMode,
    ) -> Result<Option<AppProcess>> {
        self.start_shared_upstreams(project, variables).await?;
        let AppLocation::Command(command, base) = &self.location else { return Ok(None) };
        let mut given = Vec::new();
        for name in &command.env {
            let value = match given_values.of_set_up(name) {
                Some(bound) => bound.value.clone()?.text().to_string(),
                None => variables.require(name)?,
            };
            given.push((name.as_str(), value));
        }
        given.extend(upstream_variable(project, mode));
        if let Some(mocks) = self.shared_upstreams.get() {
            given.extend(upstreams::variables(project, mocks));
        }
        AppProcess::start(command, base, project, given).await.map(Some)
    }
}

impl AppLocation {
    fn new(project: &Project, choice: &AppChoice, settings: &Settings) -> Result<Self, String> {
        if let Some(url) = &settings.base_url {
            return Ok(Self::Url(BaseUrl::parse(url)?));
        }
        if choice.is_in_process {
            return Ok(Self::InProcess);
        }
        let config = &project.config;
        let url = choice.base_url.as_ref().or(config.api_base_url.as_ref());
        let url = url.or(config.ui_base_url.as_ref()).map(|url| BaseUrl::parse(url)).transpose()?;
        // A URL in the code replaces the config's command.
        let configured = config.harness.app.as_ref().filter(|_| choice.base_url.is_none());
        Ok(match (choice.command.as_ref().or(configured), url) {
            (Some(command), url) => Self::Command(command.clone(), address_of(command, url)?),
            (None, Some(url)) => Self::Url(url),
            (None, None) => Self::Unknown,
        })
    }
}

/// The path of the app's base URL, with no slash at its end. Empty if it has none.
pub fn base_path(project: &Project, settings: &Settings) -> String {
    let config = &project.config;
    let url = settings.base_url.as_ref().or(config.api_base_url.as_ref());
    let base = url.or(config.ui_base_url.as_ref()).and_then(|url| BaseUrl::parse(url).ok());
    base.map(|base| base.url().path().trim_end_matches('/').to_owned()).unwrap_or_default()
}

fn separate_ui_url<'a>(project: &'a Project, settings: &'a Settings) -> Option<&'a str> {
    if let Some(url) = &settings.ui_url {
        return Some(url);
    }
    let (api, ui) = (project.config.api_base_url.as_ref()?, project.config.ui_base_url.as_ref()?);
    (api.trim_end_matches('/') != ui.trim_end_matches('/')).then_some(ui)
}

/// The variable that tells the app where its API is, and its value.
fn upstream_variable(project: &Project, mode: UpstreamMode) -> Option<(&str, String)> {
    let upstream = project.config.upstream.as_ref()?;
    let url = match mode {
        UpstreamMode::Mocked => format!("http://127.0.0.1:{}", upstream.port),
        UpstreamMode::Live => upstream.base_url.clone()?,
    };
    Some((upstream.url_env.as_deref()?, url))
}

/// The configured URL, on a free port if the command takes one.
fn address_of(command: &AppCommand, configured: Option<BaseUrl>) -> Result<BaseUrl, String> {
    let takes_port = command.command.iter().any(|argument| argument.contains("{port}"));
    match configured {
        Some(base) if !takes_port => Ok(base),
        Some(base) if base.is_loopback() => {
            let mut url = base.url().clone();
            url.set_port(Some(free_port()?)).map_err(|()| "the base URL cannot have a port")?;
            BaseUrl::parse(url.as_str())
        }
        _ => BaseUrl::local(free_port()?),
    }
}

fn free_port() -> Result<u16, String> {
    let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|free| free.local_addr());
    address.map(|address| address.port()).map_err(|error| error.to_string())
}
