//! The built-in Actions on one tab.

use std::path::Path;

use runbook_browser::ControlKind::{Any, Checkbox, Clickable, Field, File, List, Textbox, Thing};
use runbook_core::secrets::is_secret_name;
use runbook_format::phrases::ui::Action;
use runbook_format::{Attachment, CONFIG_PATH};

use super::chromium::browser_error;
use super::conditions;
use super::page::PassPage;
use crate::http::Values;
use crate::{Error, Result};

impl PassPage {
    /// It does not wait for the requests that the Action sets off, so a check can see them under way.
    pub(crate) async fn act(&self, action: &Action) -> Result {
        let (page, names) = (self.driver(), &self.browser.pass.names);
        let control = |written, kind| conditions::control(written, kind, names);
        if !action.loads_a_page() && !matches!(action, Action::Scroll(_) | Action::Stay) {
            self.note_change();
        }
        // The trace repeats each sentence, also of a step that passes.
        if let Action::Type { text, field } | Action::Set { value: text, field } = action
            && let Some(name) =
                field.name.as_ref().map(ToString::to_string).filter(|it| is_secret_name(it))
        {
            self.context().environment.secrets.find_in_variable(&name, &names.fill(text)?);
        }
        let done = match action {
            Action::Open(route) => {
                let route = route.as_ref().or(self.step_route());
                let route = route.ok_or_else(|| Error::blocked("there is no `Page:` to open"))?;
                return self.go_to(&self.address(route)?).await;
            }
            Action::Click(target) => page.click(&control(target, Clickable)?).await,
            Action::DoubleClick(target) => page.double_click(&control(target, Thing)?).await,
            Action::Hover(target) => page.hover(&control(target, Thing)?).await,
            Action::Drag { source, target } => {
                page.drag(&control(source, Thing)?, &control(target, Thing)?).await
            }
            Action::Type { text, field } => {
                page.type_in(&control(field, Textbox)?, &names.fill(text)?).await
            }
            Action::Select { option, list } => {
                page.select(&control(list, List)?, &names.fill(option)?).await
            }
            Action::Set { field, value } => {
                page.set(&control(field, Field)?, &names.fill(value)?).await
            }
            Action::Replace { old, new, field } => {
                page.replace(&control(field, Field)?, &names.fill(old)?, &names.fill(new)?).await
            }
            Action::Choose(option) => page.choose(&control(option, Any)?).await,
            Action::Tick(target) => page.set_checked(&control(target, Checkbox)?, true).await,
            Action::Untick(target) => page.set_checked(&control(target, Checkbox)?, false).await,
            Action::Upload { file, field } => {
                let path = names.fill(file)?;
                let name = Path::new(&path).file_name().unwrap_or_default().to_string_lossy();
                page.upload(&control(field, File)?, &name, &self.read_upload(&path)?).await
            }
            Action::Press(keys) => page.press(keys).await,
            Action::Reload => page.reload().await,
            Action::Scroll(text) => page.scroll_to(&names.fill(text)?).await,
            Action::PlanDismissal => {
                page.dismiss_next_dialog();
                Ok(())
            }
            Action::Dismiss => page.expect_dismissal().await,
            // It has had its effect when the step began.
            Action::Stay => Ok(()),
        };
        done.map_err(browser_error)
    }

    /// From the runbook's folder, as in an api step, or else from `docs/runbooks`.
    fn read_upload(&self, path: &str) -> Result<Vec<u8>> {
        let runbook = &self.context().runbook;
        let top = Path::new(CONFIG_PATH).parent().unwrap_or(Path::new(""));
        let shared = Attachment::in_folder(runbook, top, path);
        Attachment::new(runbook, path).read().or_else(|_| shared.read()).map_err(|error| {
            Error::blocked(format!("cannot upload {}: {error}", shared.path.display()))
        })
    }
}
