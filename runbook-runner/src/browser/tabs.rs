//! The tabs that a pass has in the browser.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use runbook_browser::{Page, PageOptions};
use runbook_core::lock;
use runbook_format::Role;
use tokio::sync::OnceCell;

use super::chromium::{Chromium, browser_error};
use super::upstream::Upstream;
use super::{design, screenshot};
use crate::http::{BaseUrl, normalize};
use crate::pass::{PassState, Screen};
use crate::{Error, Result};

const DEFAULT_SIZE: (u32, u32) = (1280, 800);
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

/// A helper's tab is apart from that of the steps even for the same role, which a step may sign out.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum TabOwner {
    Steps(Role),
    Helper(Role),
}

pub(super) struct Tab {
    pub(super) page: Page,
    /// The steps that have acted on it, or failed, since it was last opened.
    pub(super) changed_by: Mutex<Vec<usize>>,
    pub(super) signed_in: OnceCell<Result>,
}

/// One pass's part of the browser.
pub(crate) struct PassBrowser {
    pub(crate) pass: Arc<PassState>,
    pub(super) chromium: Arc<Chromium>,
    tabs: tokio::sync::Mutex<BTreeMap<TabOwner, Arc<Tab>>>,
    /// The tab that was asked for last, which is the one that a failure shows.
    front: Mutex<Option<Arc<Tab>>>,
    mock: OnceLock<Upstream>,
}

impl PassBrowser {
    pub(crate) fn new(pass: Arc<PassState>, chromium: Arc<Chromium>) -> Self {
        let (tabs, front, mock) = Default::default();
        Self { pass, chromium, tabs, front, mock }
    }

    /// Starts the browser and, for a mocked runbook, the mock, whose URL it gives.
    pub(crate) async fn prepare(&self) -> Result<Option<String>> {
        let context = &self.pass.context;
        self.chromium.get(&context.environment).await?;
        if !context.is_mocked() {
            return Ok(None);
        }
        let mock = Upstream::start(context).await?;
        Ok(Some(self.mock.get_or_init(|| mock).url().to_owned()))
    }

    pub(crate) fn mock(&self) -> Option<&Upstream> {
        self.mock.get()
    }

    /// For one Action or check.
    pub(crate) fn timeout(&self) -> Duration {
        let config = &self.pass.context.environment.project.config;
        if self.pass.context.environment.settings.no_timeouts {
            return crate::environment::MAX_TIMEOUT;
        }
        config.harness.browser.timeout.unwrap_or(DEFAULT_TIMEOUT)
    }

    /// Where the pages are.
    pub(super) fn base_url(&self) -> Result<&BaseUrl> {
        let context = &self.pass.context;
        context.environment.app.ui_url.as_ref().map_or_else(|| context.base_url(), Ok)
    }

    /// It may have yet to sign in.
    pub(super) async fn bring_to_front(&self, owner: &TabOwner) -> Result<Arc<Tab>> {
        let tab = self.find_or_open(owner).await?;
        *lock(&self.front) = Some(tab.clone());
        Ok(tab)
    }

    async fn find_or_open(&self, owner: &TabOwner) -> Result<Arc<Tab>> {
        let mut tabs = self.tabs.lock().await;
        if let Some(tab) = tabs.get(owner) {
            return Ok(tab.clone());
        }
        let page = self.new_page(owner).await?;
        let tab = Arc::new(Tab { page, changed_by: Mutex::default(), signed_in: OnceCell::new() });
        tabs.insert(owner.clone(), tab.clone());
        Ok(tab)
    }

    pub(super) async fn new_page(&self, owner: &TabOwner) -> Result<Page> {
        let browser = self.chromium.get(&self.pass.context.environment).await?;
        Page::new(browser, self.options(owner)?).await.map_err(browser_error)
    }

    fn options(&self, owner: &TabOwner) -> Result<PageOptions> {
        let context = &self.pass.context;
        let config = &context.environment.project.config;
        let viewport = match owner {
            TabOwner::Steps(_) => context.plan.key.viewport.as_ref(),
            TabOwner::Helper(_) => None,
        };
        let size = viewport.and_then(|name| config.viewports.get(name));
        let mut origins = vec![self.base_url()?.url().origin().ascii_serialization()];
        origins.extend(config.harness.browser.origins.iter().map(|url| normalize(url)));
        Ok(PageOptions {
            size: size.map_or(DEFAULT_SIZE, |size| (size.width, size.height)),
            timeout: self.timeout(),
            origins,
            forbidden: Vec::from_iter(context.forbidden_url()),
        })
    }

    pub(super) async fn open(&self, page: &Page, url: &str) -> Result {
        let start = &self.pass.context.environment.project.config.ui_start;
        page.open(url).await.map_err(|error| match error {
            runbook_browser::Error::Unreachable(why) if !start.is_empty() => {
                Error::blocked(why).help(format!("start the app with `{}`", start.join(" && ")))
            }
            other => browser_error(other),
        })
    }

    /// Puts the front tab's address, console and screenshot into the transcript.
    pub(crate) async fn note_screen(&self) {
        let Some(tab) = lock(&self.front).clone() else { return };
        let (context, transcript) = (&self.pass.context, &self.pass.transcript);
        let url = tab.page.eval("location.href").await.unwrap_or_default();
        let console = tab.page.take_console();
        let mut screen = Screen { url, console, screenshot: None, design: None };
        if let Ok(image) = tab.page.screenshot(&context.environment.secrets).await {
            match screenshot::save(context, "", &image) {
                Ok(file) => screen.screenshot = Some(file),
                Err(error) => transcript.log(format!("no screenshot: {error}")),
            }
            screen.design = design::compare(context, &tab.page, &image).await;
        }
        transcript.set_screen(screen);
    }

    pub(crate) async fn close(&self) {
        lock(&self.front).take();
        for tab in std::mem::take(&mut *self.tabs.lock().await).into_values() {
            tab.page.close().await;
        }
        if let Some(mock) = self.mock() {
            mock.stop().await;
        }
    }
}
