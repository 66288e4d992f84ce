//! The environment, and the dotenv file behind it.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use runbook_core::files;
use runbook_core::secrets::Secrets;
use runbook_format::{Project, is_variable_name};

use crate::dotenv::{self, Entry};
use crate::settings::variable;
use crate::{Error, Result};

/// Nothing is put into the environment: an in-process app would see it.
pub(crate) struct Variables {
    file: String,
    in_file: BTreeMap<String, Entry>,
}

impl Variables {
    pub(crate) fn load(project: &Project) -> Result<Self, runbook_format::Error> {
        let file = project.config.secrets_file.clone();
        let text = read(&project.root.join(&file))?;
        Ok(Self { file, in_file: dotenv::parse(&text, |name| variable(name).is_some()) })
    }

    /// An empty value is what an unset secret of a CI service gives, so it counts as unset.
    pub(crate) fn require(&self, name: &str) -> Result<String> {
        if let Some(value) = variable(name) {
            return Ok(value);
        }
        let file = &self.file;
        match self.in_file.get(name) {
            Some(Entry { line, problem: Some(problem), .. }) => {
                Err(Error::blocked(format!("{file}:{line}: {name} {}", problem.description()))
                    .help(format!("write {name}='the value itself', or set it in the environment")))
            }
            Some(entry) if !entry.value.trim().is_empty() => Ok(entry.value.clone()),
            _ => Err(Error::blocked(format!("the variable {name} is not set"))
                .help(format!("set it in the environment, or in {file}"))),
        }
    }

    /// The same for a variable that holds a secret. People put the secret itself in the place of its
    /// name, so only what is spelled like a variable is shown.
    pub(crate) fn require_secret(&self, name: &str, setting: &str) -> Result<String> {
        let is_in_snake_case = name.contains('_')
            && name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
        let is_in_capitals =
            is_variable_name(name) && (name.contains('_') || !name.contains(char::is_numeric));
        self.require(name).map_err(|error| {
            if is_in_capitals || is_in_snake_case || self.in_file.contains_key(name) {
                return error;
            }
            Error::blocked(format!("the variable that `{setting}` names is not set")).help(format!(
                "`{setting}` takes a variable's name, such as ADMIN_SECRET; put the value in the environment, or in {}",
                self.file
            ))
        })
    }

    /// The user name and the password with which an account signs in to the ui.
    #[cfg(feature = "ui")]
    pub(crate) fn of_account(
        &self,
        account: &runbook_format::config::Account,
    ) -> Result<[String; 2]> {
        let names = account.email_env.as_ref().zip(account.password_env.as_ref());
        let (user, password) = names
            .ok_or_else(|| Error::blocked("its account needs `emailEnv` and `passwordEnv`"))?;
        Ok([self.require(user)?, self.require_secret(password, "passwordEnv")?])
    }

    /// Hides what looks like a secret in the dotenv file, whether or not a runbook reads it.
    pub(crate) fn hide_in(&self, secrets: &Secrets) {
        for (name, entry) in &self.in_file {
            secrets.find_in_variable(name, &entry.value);
        }
    }

    /// The names that the dotenv file has.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.in_file.keys().map(String::as_str)
    }
}

/// A line in another encoding, such as a comment in Latin-1, does not spoil the others.
fn read(path: &Path) -> io::Result<String> {
    let error = match files::read(path) {
        Ok(text) => return Ok(text),
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(String::new()),
        Err(error) => error,
    };
    let is_small =
        path.metadata().is_ok_and(|it| it.is_file() && it.len() <= files::MAX_TEXT_BYTES);
    // In UTF-16, which the zero bytes show, no line can be read.
    if is_small
        && let Ok(bytes) = fs::read(path)
        && !bytes.contains(&0)
    {
        return Ok(String::from_utf8_lossy(&bytes).into_owned());
    }
    Err(error)
}
