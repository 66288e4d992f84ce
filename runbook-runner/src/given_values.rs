//! The values of `<names>` that come from outside the runbooks.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use runbook_core::json::Json;
use runbook_core::secrets::{Secrets, is_secret_name};
use runbook_format::config::{self, SignIn, Value};
use runbook_format::pattern::is_built_in;

use crate::Result;
use crate::variables::Variables;

/// The values of the dotenv file, the config, the code and the command line. A later one wins.
pub(crate) struct GivenValues {
    from_settings: BTreeMap<String, GivenValue>,
    /// These come last, once the run's set-up has ended.
    from_set_up: OnceLock<BTreeMap<String, GivenValue>>,
}

pub(crate) struct GivenValue {
    /// An error if its variable is not set.
    pub(crate) value: Result<Json>,
    pub(crate) source: &'static str,
    /// To mask all of a dotenv file from the start would hide every `3000` and `true`.
    pub(crate) is_secret_once_read: bool,
}

impl GivenValues {
    pub(crate) fn new(
        config: &config::Settings,
        variables: &Variables,
        from_code: &[(String, Json)],
        from_command_line: &[(String, Json)],
        secrets: &Secrets,
    ) -> Result<Self, runbook_format::Error> {
        let from_variable = |name: &str, source| GivenValue {
            value: variables.require(name).map(|text| text.as_str().into()),
            source,
            // To mask a user's name would garble each URL that has it.
            is_secret_once_read: !is_basic_user(config, name) || is_secret_name(name),
        };
        let plain = |value: &Json, source| GivenValue {
            value: Ok(value.clone()),
            source,
            is_secret_once_read: false,
        };
        let mut values = BTreeMap::new();
        for name in variables.names().filter(|name| !is_built_in(name)) {
            values.insert(name.to_owned(), from_variable(name, "the dotenv file"));
        }
        for (name, value) in &config.values {
            let given = match value {
                Value::Plain(value) => plain(value, "the config"),
                Value::Env(variable) => from_variable(variable, "the environment"),
            };
            values.insert(name.clone(), given);
        }
        for (source, given) in [("the harness", from_code), ("--var", from_command_line)] {
            for (name, value) in given {
                values.insert(name.clone(), plain(value, source));
            }
        }

        for (name, given) in &values {
            if is_built_in(name) {
                let message =
                    format!("{}: `<{name}>`: that name is built in; choose another", given.source);
                return Err(runbook_format::Error::new(message));
            }
            let Ok(value) = &given.value else { continue };
            if matches!(config.values.get(name), Some(Value::Env(_))) {
                secrets.add(&value.text());
            } else {
                secrets.find_in_variable(name, &value.text());
            }
        }
        Ok(Self { from_settings: values, from_set_up: OnceLock::new() })
    }

    pub(crate) fn add_set_up(&self, values: Vec<(String, Json)>, secrets: &Secrets) {
        let mut given = BTreeMap::new();
        for (name, value) in values {
            secrets.find_in_variable(&name, &value.text());
            let source = "the run's set-up";
            given.insert(name, GivenValue { value: Ok(value), source, is_secret_once_read: false });
        }
        self.from_set_up.get_or_init(|| given);
    }

    pub(crate) fn of_set_up(&self, name: &str) -> Option<&GivenValue> {
        self.from_set_up.get()?.get(name)
    }

    pub(crate) fn get(&self, name: &str) -> Option<&GivenValue> {
        self.of_set_up(name).or_else(|| self.from_settings.get(name))
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        let of_set_up = self.from_set_up.get().into_iter().flat_map(BTreeMap::keys);
        self.from_settings.keys().chain(of_set_up).map(String::as_str)
    }
}

fn is_basic_user(config: &config::Settings, variable: &str) -> bool {
    let mut sign_ins = config.sign_in.values();
    sign_ins.any(|sign_in| matches!(sign_in, SignIn::Basic(basic) if basic.user_env == variable))
}
