//! The page as a user's function sees it.

use runbook_format::Role;
use runbook_format::phrases::ui::route;
use runbook_format::script::PagePhrase;
use serde::de::DeserializeOwned;

use super::pass::Pass;
use crate::browser::{PassPage, Patience, browser_error};
use crate::{Error, Result};

/// A tab of the browser, signed in. Each method waits until it can act, as a built-in phrase does.
#[derive(Clone)]
pub struct Page(PassPage);

impl Pass {
    /// The page on which the steps run.
    pub async fn page(&self) -> Result<Page> {
        PassPage::of_steps(&self.parts.browser).await.map(Page)
    }

    /// A further page, signed in as `role`, at the default size. It shares no cookies with the
    /// steps' page, and stays for the rest of the pass.
    pub async fn page_as(&self, role: &str) -> Result<Page> {
        PassPage::of_helper(&self.parts.browser, Role::new(role)).await.map(Page)
    }
}

impl Page {
    /// Goes to a path of the app. `{id}` and `<id>` in it are names.
    pub async fn open(&self, path: &str) -> Result {
        self.0.go_to(&self.0.address(&route(path))?).await?;
        self.0.settle().await
    }

    /// Clicks the one button or link of this name.
    pub async fn click(&self, name: &str) -> Result {
        self.0.click(name).await
    }

    /// Replaces what the one field of this name holds.
    pub async fn type_in(&self, field: &str, text: &str) -> Result {
        self.0.type_in(field, text).await
    }

    /// Runs built-in Actions and checks, written as in a runbook. Any other text is an error.
    pub async fn perform(&self, phrases: &str) -> Result {
        for phrase in PagePhrase::parse_all(phrases).map_err(Error::blocked)? {
            match phrase {
                PagePhrase::Action(action) => self.0.act(&action).await?,
                PagePhrase::Check(check) => self.0.check(&check, Patience::Wait, false).await?,
            }
        }
        self.0.settle().await
    }

    /// The address.
    pub async fn url(&self) -> Result<String> {
        self.0.url().await
    }

    /// The value of a JavaScript expression. A promise is waited for.
    pub async fn eval<T: DeserializeOwned>(&self, expression: &str) -> Result<T> {
        self.0.driver().eval(expression).await.map_err(browser_error)
    }

    /// Waits until a JavaScript expression is true, and fails if it never is.
    pub async fn wait_for(&self, expression: &str) -> Result {
        self.0.driver().wait_for(expression).await.map_err(browser_error)
    }
}
