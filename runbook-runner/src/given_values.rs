//! The values of `<names>` that come from outside the runbooks.

use std::collections::BTreeMap;

use runbook_core::json::Json;
use runbook_core::secrets::{Secrets, is_secret_name};
use runbook_format::config::{self, SignIn, Value};
use runbook_format::pattern::is_built_in;

use crate::Result;
use crate::variables::Variables;

/// The values of the dotenv file, the config, the code and the command line. A later one wins.
pub(crate) struct GivenValues(BTreeMap<String, GivenValue>);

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
                let message = format!("{}: `<{name}>`: that name is built in", given.source);
                return Err(runbook_format::Error::new(message));
            }
            let Ok(value) = &given.value else { continue };
            if matches!(config.values.get(name), Some(Value::Env(_))) {
                secrets.add(&value.text());
            } else {
                secrets.find_in_variable(name, &value.text());
            }
        }
        Ok(Self(values))
    }

    pub(crate) fn get(&self, name: &str) -> Option<&GivenValue> {
        self.0.get(name)
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }
}

fn is_basic_user(config: &config::Settings, variable: &str) -> bool {
    let mut sign_ins = config.sign_in.values();
    sign_ins
        .any(|sign_in| matches!(sign_in, SignIn::Basic { user_env, .. } if user_env == variable))
}
