//! Starts the mocks of `harness.upstreams` where each kind of app can find them.

use runbook_core::files::Lock;
use runbook_format::Project;
use runbook_format::config::NamedUpstream;

use crate::Result;
use crate::http::BaseUrl;
use crate::mock::{MockSetting, Upstreams};
use crate::variables::Variables;

/// For one pass of an in-process app.
pub(super) async fn for_one_pass(project: &Project) -> Result<Upstreams> {
    let mut settings = Vec::new();
    for name in project.config.harness.upstreams.keys() {
        let help =
            format!("start it with `Harness::app`, and give it `launch.upstream_url({name:?})?`");
        settings.push(MockSetting { name, port: None, how_to_tell: Some(help) });
    }
    Upstreams::start(settings).await
}

/// For an app that we start, and give the [`variables`].
pub(super) async fn for_command(project: &Project) -> Result<Upstreams> {
    let mut settings = Vec::new();
    for (name, NamedUpstream { url_env, port }) in &project.config.harness.upstreams {
        let help = format!("name the variable that it reads in `harness.upstreams.{name}.urlEnv`");
        let how_to_tell = url_env.is_none().then_some(help);
        settings.push(MockSetting { name, port: *port, how_to_tell });
    }
    start_in_turn(settings, project).await
}

pub(super) fn variables<'p>(project: &'p Project, mocks: &Upstreams) -> Vec<(&'p str, String)> {
    let mut variables = Vec::new();
    for (name, upstream) in &project.config.harness.upstreams {
        if let Some((variable, url)) = upstream.url_env.as_deref().zip(mocks.url(name)) {
            variables.push((variable, url.to_owned()));
        }
    }
    variables
}

/// For an app that runs already. Only the run's own variable shows that it calls the mock.
pub(super) async fn for_running_app(project: &Project, variables: &Variables) -> Result<Upstreams> {
    let mut settings = Vec::new();
    for (name, NamedUpstream { url_env, port }) in &project.config.harness.upstreams {
        let how_to_tell = match url_env.as_deref().zip(*port) {
            Some((variable, port)) => require_mock_in(variable, port, variables).err(),
            None => Some(format!(
                "the app is already running, so give `harness.upstreams.{name}` a `port` and a \
                 `urlEnv`"
            )),
        };
        let port = port.filter(|_| how_to_tell.is_none());
        settings.push(MockSetting { name, port, how_to_tell });
    }
    start_in_turn(settings, project).await
}

/// Fails with what to do, unless `variable` holds the URL of a mock on `port`.
pub(crate) fn require_mock_in(
    variable: &str,
    port: u16,
    variables: &Variables,
) -> Result<(), String> {
    let url = variables.require(variable).ok().and_then(|url| BaseUrl::parse(&url).ok());
    if url.is_some_and(|url| url.is_loopback() && url.url().port() == Some(port)) {
        return Ok(());
    }
    Err(format!("set {variable}=http://127.0.0.1:{port} for both the app and this run"))
}

/// Only one process can listen on a fixed port, so it waits for any other to end its run.
async fn start_in_turn(settings: Vec<MockSetting<'_>>, project: &Project) -> Result<Upstreams> {
    if settings.iter().all(|setting| setting.port.is_none()) {
        return Upstreams::start(settings).await;
    }
    let file = project.scratch()?.join("upstreams.lock");
    let turn = tokio::task::spawn_blocking(move || Lock::exclusive(&file)).await??;
    Ok(Upstreams::start(settings).await?.holding(turn))
}
