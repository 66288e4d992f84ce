//! The built-in Actions and checks, with their names filled in, on a page.

use reqwest::Url;
use runbook_browser::{Condition, Control, ControlKind, PageError, PageState, Region};
use runbook_core::lock;
use runbook_format::Outcome;
use runbook_format::script::Template;
use runbook_format::script::ui::{self, Action, Noun, Sight};

use super::{Fault, Page, screens};
use crate::{Error, Result};

impl Page {
    pub(super) fn address(&self, route: &Template) -> Result<Url> {
        let (base, route) = (self.session.ui_url()?, route.to_string());
        let (path, fragment) =
            route.split_once('#').map_or((&*route, None), |(path, own)| (path, Some(own)));
        if !path.starts_with('/') {
            return Err(Error::blocked(format!("{route} is no path: it must start with `/`")));
        }
        let mut url = self.session.names(|names| base.fill(&Template::new(path), names))?;
        url.set_fragment(
            fragment.map(|own| self.text(&Template::new(own))).transpose()?.as_deref(),
        );
        Ok(url)
    }

    pub(super) async fn go_to(&self, url: &Url) -> Result {
        lock(&self.tab.changed_by).clear();
        screens::open(&self.session, &self.tab.page, url.as_str()).await
    }

    pub(super) fn note_change(&self) {
        let step = self.session.memory().cell.map(|cell| cell.step);
        lock(&self.tab.changed_by).extend(step);
    }

    pub(super) async fn act(&self, action: &Action) -> Result {
        let page = &self.tab.page;
        if !matches!(action, Action::Open(_) | Action::Reload | Action::Scroll(_)) {
            self.note_change();
        }
        let done = match action {
            Action::Open(path) => {
                let step =
                    self.session.memory().cell.map(|cell| &self.session.script().steps[cell.step]);
                let path = path.as_ref().or(step.and_then(|step| Some(&step.page.as_ref()?.value)));
                let path = path.ok_or_else(|| Error::blocked("there is no `Page:` to open"))?;
                return self.go_to(&self.address(path)?).await;
            }
            Action::Click(own) => page.click(&self.control(own, ControlKind::Clickable)?).await,
            Action::Type(text, own) => {
                page.type_in(&self.control(own, ControlKind::Textbox)?, &self.text(text)?).await
            }
            Action::Select(text, own) => {
                page.select(&self.control(own, ControlKind::List)?, &self.text(text)?).await
            }
            Action::Tick(own, on) => {
                page.set_checked(&self.control(own, ControlKind::Checkbox)?, *on).await
            }
            Action::Press(key) => page.press(key).await,
            Action::Reload => page.reload().await,
            Action::Scroll(text) => page.scroll_to(&self.text(text)?).await,
        };
        Ok(done.map_err(Fault)?)
    }

    /// Waits until `sight` holds.
    pub(super) async fn see(&self, sight: &Sight) -> Result {
        // An error page never gets better, and says more than a text that is missing from it.
        self.check_status().await?;
        if sight.is_absence() {
            self.tab.page.calm_down().await;
        }
        for condition in self.conditions(sight)? {
            self.tab.page.expect(&condition).await.map_err(Fault)?;
        }
        self.check_loaded(sight).await
    }

    /// Like [`Page::see`], with no wait.
    pub(super) async fn glance(&self, sight: &Sight) -> Result {
        for condition in self.conditions(sight)? {
            self.tab.page.expect_now(&condition).await.map_err(Fault)?;
        }
        self.check_loaded(sight).await
    }

    pub(super) async fn check_status(&self) -> Result<PageState> {
        let place = self.tab.page.state().await.map_err(Fault)?;
        match place.status {
            500.. => Err(Error::failed(format!("the page came with status {}", place.status))),
            _ => Ok(place),
        }
    }

    /// Anything is absent from a page that is broken.
    pub(super) async fn check_loaded(&self, sight: &Sight) -> Result {
        let place = self.check_status().await?;
        if !sight.is_absence() {
            return Ok(());
        }
        let cell = self.session.memory().cell;
        let is_denied = cell.is_some_and(|cell| cell.outcome == Outcome::Denied);
        let page = cell.and_then(|cell| self.session.script().steps[cell.step].page.as_ref());
        let asked_for_login = page
            .and_then(|page| self.address(&page.value).ok())
            .is_some_and(|url| self.is_login(url.as_str()));
        let staged = self
            .session
            .screens
            .upstream
            .get()
            .map_or(Vec::new(), |mock| mock.errors_since(place.since));
        let is_shut_out = cell.is_some_and(|cell| cell.outcome != Outcome::Allowed)
            || self.session.caller().is_anonymous();
        let error = first_unmeant(&place.errors, staged, is_shut_out);
        let why = match error {
            _ if is_denied && (400..500).contains(&place.status) => return Ok(()),
            _ if !(200..400).contains(&place.status) => {
                format!("came with status {}", place.status)
            }
            Some(error) => format!("had an error: {}", error.message),
            None if place.is_blank => "is blank".into(),
            None if !is_denied && !asked_for_login && self.is_login(&place.url) => {
                "is the one to sign in".into()
            }
            None => return Ok(()),
        };
        Err(Error::failed(format!("this absence proves nothing, as the page {why}")))
    }

    pub(super) fn is_login(&self, url: &str) -> bool {
        let path = |url: Url| url.path().trim_end_matches('/').to_owned();
        let logins = self
            .session
            .run
            .project
            .config
            .accounts
            .values()
            .filter_map(|own| own.login_path.as_deref());
        let mut logins = logins
            .filter(|own| *own != "/")
            .filter_map(|own| self.session.ui_url().ok()?.join(own).ok());
        Url::parse(url).map(path).is_ok_and(|own| logins.any(|login| path(login) == own))
    }

    fn conditions(&self, sight: &Sight) -> Result<Vec<Condition>> {
        Ok(vec![match sight {
            Sight::Shows(texts, scopes, is_there) => {
                let condition = if *is_there { Condition::Shows } else { Condition::Lacks };
                return texts
                    .iter()
                    .map(|text| Ok(condition(self.text(text)?, self.scopes(scopes)?)))
                    .collect();
            }
            Sight::Appears(own, true) => Condition::Appears(self.control(own, ControlKind::Any)?),
            Sight::Appears(own, false) => Condition::Missing(self.control(own, ControlKind::Any)?),
            Sight::Heading(text) => Condition::Heading(self.text(text)?),
            Sight::Holds(own, text) => {
                Condition::Holds(self.control(own, ControlKind::Field)?, self.text(text)?)
            }
            Sight::Checked(own, on) => Condition::Checked {
                control: self.control(own, ControlKind::Checkbox)?,
                is_checked: *on,
            },
            Sight::Disabled(own, on) => Condition::Disabled {
                control: self.control(own, ControlKind::Any)?,
                is_disabled: *on,
            },
            Sight::At(path) => Condition::At(self.address(path)?.into()),
            Sight::Sends(..) | Sight::SendsNo(_) => {
                return Err(Error::blocked("only a step's own text can say what the page sends"));
            }
        }])
    }

    /// Every name must have a value: one that stayed text would be absent from any page.
    fn text(&self, template: &Template) -> Result<String> {
        self.session.names(|names| names.fill(template))
    }

    fn control(&self, control: &ui::Control, of_verb: ControlKind) -> Result<Control> {
        let kind = match (control.noun, of_verb) {
            (Some(Noun::Clickable), _) => ControlKind::Clickable,
            (Some(Noun::Checkbox), _) => ControlKind::Checkbox,
            (Some(Noun::Field), ControlKind::Any | ControlKind::Clickable) => ControlKind::Field,
            _ => of_verb,
        };
        let name = control.name.as_ref().map(|name| self.text(name)).transpose()?;
        Ok(Control { name, kind, regions: self.scopes(&control.scopes)? })
    }

    fn scopes(&self, scopes: &[ui::Scope]) -> Result<Vec<Region>> {
        let filled = scopes.iter().map(|scope| match scope {
            ui::Scope::Under(text) => self.text(text).map(Region::Under),
            ui::Scope::Row(text) => self.text(text).map(Region::Row),
            ui::Scope::Dialog => Ok(Region::Dialog),
        });
        filled.collect()
    }
}

/// An error that a fixture states is what the step is about, as is a refusal for a role that is shut out.
fn first_unmeant(
    errors: &[PageError],
    mut staged: Vec<u16>,
    is_shut_out: bool,
) -> Option<&PageError> {
    let mut errors: Vec<_> = errors.iter().collect();
    errors.retain(|error| {
        let own = staged.iter().position(|&status| Some(status) == error.status);
        let is_staged = own.map(|at| staged.swap_remove(at)).is_some();
        !(is_staged || is_shut_out && matches!(error.status, Some(401 | 403)))
    });
    // The app may have passed a fixture's error on under another status.
    errors.into_iter().find(|error| error.status.is_none() || staged.pop().is_none())
}
