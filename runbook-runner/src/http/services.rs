//! The servers beside the app that the config names. A request goes to no other.

use std::collections::BTreeMap;
use std::time::Duration;

use reqwest::Url;
use runbook_format::Project;
use runbook_format::config::{SignIn, SignInBase, Value};
use runbook_format::template::Template;

use super::{BaseUrl, Client, Values};
use crate::variables::Variables;
use crate::{Error, Result};

#[derive(Default)]
pub(crate) struct Services {
    /// A variable that is not set blocks only the cells that need it.
    by_name: BTreeMap<String, Result<BaseUrl>>,
    /// One for each origin of a service or a login, since proxies and TLS depend on it.
    clients: Vec<(BaseUrl, Client)>,
}

impl Services {
    /// `app` has a client already.
    pub(crate) fn new(
        project: &Project,
        variables: &Variables,
        app: Option<&BaseUrl>,
        timeout: Duration,
    ) -> Result<Self, String> {
        let config = &project.config.harness;
        let (mut services, mut origins) = (Self::default(), Vec::new());
        for (name, value) in &config.services {
            let url = match value {
                Value::Plain(url) => Ok(url.text().into_owned()),
                Value::Env(variable) => variables.require(variable),
            };
            let base = match url {
                Ok(url) => Ok(parse(&url, &format!("harness.services.{name}"))?),
                Err(unset) => Err(unset),
            };
            origins.extend(base.clone().ok());
            services.by_name.insert(name.clone(), base);
        }
        let logins = config.sign_in.values().filter_map(SignIn::as_login);
        for target in logins.flat_map(|login| login.targets()) {
            if let SignInBase::Origin(origin) = &target.base {
                origins.push(parse(origin, "harness.signIn")?);
            }
        }
        for base in origins {
            let has_client = app.is_some_and(|app| app.is_ours(base.url()))
                || services.client_for(base.url()).is_some();
            if !has_client {
                let client = Client::for_service(&base, timeout, project)?;
                services.clients.push((base, client));
            }
        }
        Ok(services)
    }

    pub(crate) fn base_url(&self, name: &str) -> Result<&BaseUrl> {
        match self.by_name.get(name) {
            Some(base) => base.as_ref().map_err(Error::clone),
            None => Err(Error::blocked(format!("`<{name}>` is not a configured service"))
                .help(format!("give `harness.services.{name}` its base URL in the config"))),
        }
    }

    /// `None` for a URL of the app.
    pub(crate) fn client_for(&self, url: &Url) -> Option<&Client> {
        self.clients.iter().find(|(base, _)| base.is_ours(url)).map(|(_, client)| client)
    }

    /// For a target that is one `<link>`, and leads to a service.
    pub(super) fn link(&self, target: &Template, values: &dyn Values) -> Option<Url> {
        let name = target.as_name()?;
        // A path that no reply gave is the app's, also where the app refuses it.
        if values.source_url(name).is_none() && values.scalar(name).ok()?.starts_with('/') {
            return None;
        }
        self.by_name.values().flatten().find_map(|base| base.fill(target, values).ok())
    }

    pub(crate) fn start_run(&self) {
        for (_, client) in &self.clients {
            client.start_run();
        }
    }
}

fn parse(url: &str, setting: &str) -> Result<BaseUrl, String> {
    BaseUrl::parse(url).map_err(|why| format!("{setting}: {why}"))
}
