//! The run's one browser, and the tabs that a pass has in it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use runbook_browser::{Browser, PageOptions};
use runbook_core::{files, lock};
use runbook_format::Role;
use tokio::sync::OnceCell;

use super::Fault;
use super::upstream::Upstream;
use crate::http::normalize;
use crate::process::slug;
use crate::run::{Run, Screen, Session};
use crate::{Error, Result};

const DEFAULT_SIZE: (u32, u32) = (1280, 800);
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

/// Starts with the first pass that needs it.
#[derive(Default)]
pub(crate) struct Chromium(OnceCell<Result<Browser>>);

impl Chromium {
    async fn get(&self, run: &Run) -> Result<&Browser> {
        let launch = async || {
            let program = crate::process::variable("RUNBOOKS_BROWSER").or(run
                .project
                .config
                .harness
                .browser
                .program
                .clone());
            let program = program.map(|name| {
                if name.contains('/') { run.project.root.join(name) } else { PathBuf::from(name) }
            });
            let help =
                "`harness.browser.program` in the config, or RUNBOOKS_BROWSER, names another";
            Browser::launch(program.as_deref())
                .await
                .map_err(|error| Error::blocked(error).help(help))
        };
        self.0.get_or_init(launch).await.as_ref().map_err(Error::clone)
    }

    pub(crate) fn stop(&self) {
        if let Some(Ok(browser)) = self.0.get() {
            browser.stop();
        }
    }
}

/// A helper's tab is apart from the steps' also for the same role, which a step may sign out.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Seat {
    Steps(Role),
    Helper(Role),
}

pub(super) struct Tab {
    pub(super) page: runbook_browser::Page,
    /// The steps that have acted on it, or failed, since it was last opened.
    pub(super) changed_by: Mutex<Vec<usize>>,
    signed_in: OnceCell<Result>,
}

#[derive(Default)]
pub(crate) struct Screens {
    tabs: tokio::sync::Mutex<BTreeMap<Seat, Arc<Tab>>>,
    /// The tab that was asked for last, which is the one that a failure shows.
    front: Mutex<Option<Arc<Tab>>>,
    pub(super) upstream: OnceLock<Upstream>,
}

pub(super) fn timeout(run: &Run) -> Duration {
    run.project.config.harness.browser.timeout.unwrap_or(DEFAULT_TIMEOUT)
}

impl Screens {
    /// Starts the browser and, for a mocked runbook, the mock, whose URL it gives.
    pub(crate) async fn prepare(&self, session: &Arc<Session>) -> Result<Option<String>> {
        session.run.chromium.get(&session.run).await?;
        if !session.entry.is_mocked() {
            return Ok(None);
        }
        let upstream = Upstream::start(session).await?;
        Ok(Some(self.upstream.get_or_init(|| upstream).url.clone()))
    }

    pub(super) async fn tab(&self, session: &Session, seat: Seat) -> Result<Arc<Tab>> {
        let mut tabs = self.tabs.lock().await;
        let tab = match tabs.get(&seat) {
            Some(tab) => tab.clone(),
            None => {
                let browser = session.run.chromium.get(&session.run).await?;
                let page = runbook_browser::Page::new(browser, options(session, &seat)?)
                    .await
                    .map_err(Fault)?;
                let tab = Tab { page, changed_by: Mutex::default(), signed_in: OnceCell::new() };
                tabs.entry(seat.clone()).or_insert(Arc::new(tab)).clone()
            }
        };
        drop(tabs);
        *lock(&self.front) = Some(tab.clone());
        let (Seat::Steps(role) | Seat::Helper(role)) = &seat;
        let signed_in = async || {
            let done = sign_in(session, &tab.page, role).await;
            done.map_err(|error| error.within(format_args!("{role} cannot sign in")).into_blocked())
        };
        tab.signed_in.get_or_init(signed_in).await.clone()?;
        Ok(tab)
    }

    /// Puts the front tab's address, console and screenshot on the session's trail.
    pub(crate) async fn capture(&self, session: &Session) {
        let Some(tab) = lock(&self.front).clone() else { return };
        let url = tab.page.eval("location.href").await.unwrap_or_default();
        let mut screen = Screen { url, console: tab.page.take_console(), screenshot: None };
        if let Ok(image) = tab.page.screenshot(|text| session.run.secrets.mask(text) != text).await
        {
            match save(session, &image) {
                Ok(file) => screen.screenshot = Some(file),
                Err(error) => session.memory().trail.log.push(format!("no screenshot: {error}")),
            }
        }
        session.memory().trail.screen = Some(screen);
    }

    pub(crate) async fn close(&self) {
        lock(&self.front).take();
        for tab in std::mem::take(&mut *self.tabs.lock().await).into_values() {
            tab.page.close().await;
        }
        if let Some(upstream) = self.upstream.get() {
            upstream.stop().await;
        }
    }
}

fn options(session: &Session, seat: &Seat) -> Result<PageOptions> {
    let config = &session.run.project.config;
    let viewport = session.pass().key.viewport.as_ref().filter(|_| matches!(seat, Seat::Steps(_)));
    let size = viewport.and_then(|name| config.viewports.get(name));
    let own = session.ui_url()?.url().origin().ascii_serialization();
    Ok(PageOptions {
        size: size.map_or(DEFAULT_SIZE, |size| (size.width, size.height)),
        timeout: timeout(&session.run),
        origins: [own]
            .into_iter()
            .chain(config.harness.browser.origins.iter().map(|url| normalize(url)))
            .collect(),
        forbidden: session.forbidden_url().into_iter().collect(),
    })
}

async fn sign_in(session: &Session, page: &runbook_browser::Page, role: &Role) -> Result {
    if role.is_anonymous() {
        return Ok(());
    }
    let account = session.run.project.config.accounts.get(role);
    let account =
        account.ok_or_else(|| Error::blocked("`accounts` in the config does not list it"))?;
    let [user, password] = session.run.variables.of_account(account)?;
    session.run.secrets.add(&password);
    let url = session.ui_url()?.join(account.login_path.as_deref().unwrap_or("/"))?;
    open(session, page, url.as_str()).await?;
    let status = page.state().await.map_or(200, |place| place.status);
    // A form may come with a 401, so the status only explains a failure.
    page.sign_in(&user, &password).await.map_err(|error| match status {
        200..400 => Fault(error).into(),
        _ => Error::from(Fault(error))
            .within(format_args!("{} came with status {status}", url.path())),
    })
}

pub(super) async fn open(session: &Session, page: &runbook_browser::Page, url: &str) -> Result {
    let start = &session.run.project.config.ui_start;
    page.open(url).await.map_err(|error| match error {
        runbook_browser::Error::Unreachable(why) if !start.is_empty() => {
            Error::blocked(why).help(format!("start the app with `{}`", start.join(" && ")))
        }
        other => Fault(other).into(),
    })
}

/// Gives the file's path from the project's root. No run overwrites another's.
fn save(session: &Session, image: &[u8]) -> std::io::Result<String> {
    let (project, runbook) = (&session.run.project, &session.entry.runbook);
    let step = session.memory().cell.map(|cell| runbook.steps[cell.step].id.value.as_str());
    let folder = format!("{}/{}", project.config.evidence_folder, runbook.id);
    let pass = slug(&session.pass().key.to_string());
    let file =
        format!("{folder}/{}-{pass}-{}.png", step.unwrap_or("preconditions"), session.unique);
    project.scratch()?;
    let path = project.root.join(&file);
    std::fs::create_dir_all(project.root.join(folder))
        .and_then(|()| std::fs::write(&path, image))
        .map_err(files::at(&path))?;
    Ok(file)
}
