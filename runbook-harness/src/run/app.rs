//! Where the requests go: to a URL, to a command that we start, or to a server in this process.

use std::net::Ipv4Addr;
use std::time::Duration;

use runbook_format::config::AppCommand;
use runbook_format::{Project, UpstreamMode};

use super::Variables;
use super::command::Process;
use crate::http::{BaseUrl, Client};
use crate::{Error, Harness, Result};

pub(crate) struct App {
    pub(super) place: Place,
    pub(super) client: Client,
    /// Where the pages are, if that is not where the requests go.
    pub(super) ui_url: Option<BaseUrl>,
}

pub(super) enum Place {
    /// Only a runbook that sends nothing can run.
    Unknown,
    Url(BaseUrl),
    Command(AppCommand, BaseUrl),
    InProcess,
}

impl App {
    /// With `given`, the app is taken to run there already.
    pub(super) fn new(
        project: &Project,
        harness: &Harness,
        given: Option<String>,
        timeout: Duration,
    ) -> Result<Self, String> {
        let config = &project.config;
        let (api, ui) = (config.api_base_url.as_ref(), config.ui_base_url.as_ref());
        let configured = harness.base_url.as_ref().or(api).or(ui);
        let apart =
            api.zip(ui).filter(|(api, ui)| api.trim_end_matches('/') != ui.trim_end_matches('/'));
        let ui_url =
            crate::process::variable("RUNBOOKS_UI_URL").or(apart.map(|(_, ui)| ui.clone()));
        let ui_url = ui_url.map(|url| BaseUrl::parse(&url)).transpose()?;
        let command = harness.command.as_ref().or(config
            .harness
            .app
            .as_ref()
            .filter(|_| harness.base_url.is_none()));
        let place = match (given, command, configured) {
            (Some(url), ..) => Place::Url(BaseUrl::parse(&url)?),
            _ if harness.start.is_some() => Place::InProcess,
            (_, Some(command), _) => {
                let base = configured.map(|url| BaseUrl::parse(url)).transpose()?;
                Place::Command(command.clone(), address_of(command, base)?)
            }
            (_, None, Some(url)) => Place::Url(BaseUrl::parse(url)?),
            (_, None, None) => Place::Unknown,
        };
        let client = match &place {
            Place::Url(base) | Place::Command(_, base) => {
                let ca_file = config.harness.ca_file.as_ref().map(|file| project.root.join(file));
                Client::new(base, timeout, ca_file.as_deref())?
            }
            Place::InProcess | Place::Unknown => Client::without_pool(timeout)?,
        };
        Ok(Self { place, client, ui_url })
    }

    /// The base URL of an app that all passes share.
    pub(super) fn base_url(&self) -> Result<&BaseUrl> {
        match &self.place {
            Place::Url(base) | Place::Command(_, base) => Ok(base),
            Place::InProcess | Place::Unknown => Err(Error::blocked("the app has no base URL")
                .help(
                    "set `tests.api.baseUrl` or `app.baseUrl` in the config, or RUNBOOKS_BASE_URL; only `cargo test` starts an in-process app",
                )),
        }
    }

    /// Whether every request so far was refused, so that there is nothing to clean up.
    pub(super) fn was_never_up(&self) -> bool {
        matches!(self.place, Place::Unknown) || self.client.was_only_refused()
    }

    /// Starts the app, if it is a command. It stops when the process is dropped.
    pub(super) async fn start(
        &self,
        project: &Project,
        variables: &Variables,
        mode: UpstreamMode,
    ) -> Result<Option<Process>> {
        let Place::Command(command, base) = &self.place else { return Ok(None) };
        let upstream = project.config.upstream.as_ref().and_then(|upstream| {
            let url = match mode {
                UpstreamMode::Mocked => format!("http://127.0.0.1:{}", upstream.port),
                UpstreamMode::Live => upstream.base_url.clone()?,
            };
            Some((upstream.url_env.as_deref()?, url))
        });
        let given = command.env.iter().map(|name| Ok((name.as_str(), variables.require(name)?)));
        let variables = given.chain(upstream.map(Ok)).collect::<Result<_>>()?;
        Process::start(command, base, project, variables).await.map(Some)
    }
}

/// The configured URL, on a free port if the command takes one.
fn address_of(command: &AppCommand, configured: Option<BaseUrl>) -> Result<BaseUrl, String> {
    let takes_port = command.command.iter().any(|argument| argument.contains("{port}"));
    let free_port = || {
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0));
        listener
            .and_then(|listener| listener.local_addr())
            .map(|address| address.port())
            .map_err(|error| error.to_string())
    };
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

/// Refuses a base URL that no run would take, such as one with a password in it.
pub fn check_base_url(url: &str) -> Result<(), runbook_format::Error> {
    BaseUrl::parse(url).map(drop).map_err(runbook_format::Error::new)
}

/// The status that an app gives to one `GET`, or why it gives none. Fails for a URL that is no use.
pub fn probe(base_url: &str, path: &str) -> Result<Result<u16>, runbook_format::Error> {
    let base = BaseUrl::parse(base_url).map_err(runbook_format::Error::new)?;
    let client =
        Client::new(&base, Duration::from_secs(5), None).map_err(runbook_format::Error::new)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    Ok(runtime.block_on(async { Ok(client.get(&base, path).await?.status()) }))
}
