//! The environment, and the dotenv file behind it.

use std::collections::BTreeMap;
use std::io::ErrorKind;

use runbook_core::secrets::Secrets;
use runbook_core::{files, json};
use runbook_format::Project;
use runbook_format::config::Account;

use crate::settings::variable;
use crate::{Error, Result};

/// Nothing is put into the environment: an in-process app would see it.
pub(crate) struct Variables {
    file: String,
    in_file: BTreeMap<String, String>,
}

impl Variables {
    pub(crate) fn load(project: &Project) -> Result<Self, runbook_format::Error> {
        let file = project.config.secrets_file.clone();
        let text = match files::read(&project.root.join(&file)) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            read => read?,
        };
        let in_file = dotenv(&text).map_err(|line| {
            // The line itself may hold a secret.
            runbook_format::Error::new(format!(
                "{file}:{line}: write NAME=value, and close any quote"
            ))
        })?;
        Ok(Self { file, in_file })
    }

    /// An empty value is what an unset secret of a CI service gives, so it counts as unset.
    pub(crate) fn require(&self, name: &str) -> Result<String> {
        let in_file = || self.in_file.get(name).filter(|value| !value.trim().is_empty()).cloned();
        let value = variable(name).or_else(in_file);
        value.ok_or_else(|| {
            Error::blocked(format!("the variable {name} is not set"))
                .help(format!("set it in the environment, or in {}", self.file))
        })
    }

    /// The user name and the password with which an account signs in to the ui.
    pub(crate) fn of_account(&self, account: &Account) -> Result<[String; 2]> {
        let names = account.email_env.as_ref().zip(account.password_env.as_ref());
        let (user, password) = names
            .ok_or_else(|| Error::blocked("its account needs `emailEnv` and `passwordEnv`"))?;
        Ok([self.require(user)?, self.require(password)?])
    }

    /// Hides what looks like a secret in the dotenv file, whether or not a runbook reads it.
    pub(crate) fn hide_in(&self, secrets: &Secrets) {
        for (name, value) in &self.in_file {
            secrets.find_in_variable(name, value);
        }
    }

    /// The names that the dotenv file has.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.in_file.keys().map(String::as_str)
    }
}

/// The entries of a dotenv file, or the line that is none. A value is taken as it stands: the
/// dotenv crates expand `$`, which cuts a password short in silence.
fn dotenv(text: &str) -> Result<BTreeMap<String, String>, usize> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let (mut entries, mut rest) = (BTreeMap::new(), text.trim_start());
    while let Some(line) = rest.lines().next() {
        let here = || text[..text.len() - rest.len()].split('\n').count();
        let mut after = &rest[line.len()..];
        if !line.starts_with('#') {
            let (name, value) = line.split_once('=').ok_or_else(here)?;
            let value = match value.trim_start().chars().next() {
                Some(quote @ ('"' | '\'')) => {
                    let quoted = &rest[line.len() - value.trim_start().len()..];
                    let end = match quote {
                        '"' => json::split_strings(quoted)
                            .next()
                            .map(str::len)
                            .filter(|&end| end > 1 && quoted[..end].ends_with('"')),
                        _ => quoted[1..].find(quote).map(|at| at + 2),
                    };
                    let (inner, tail) = quoted.split_at(end.ok_or_else(here)?);
                    let (comment, next) = tail.split_once('\n').unwrap_or((tail, ""));
                    if !comment.trim().is_empty() && !comment.trim().starts_with('#') {
                        return Err(here());
                    }
                    after = next;
                    let inner = &inner[1..inner.len() - 1];
                    if quote == '"' {
                        inner.replace("\\n", "\n").replace("\\\"", "\"")
                    } else {
                        inner.to_owned()
                    }
                }
                _ => value.split(" #").next().unwrap_or(value).trim().to_owned(),
            };
            entries.insert(name.trim_start_matches("export ").trim().to_owned(), value);
        }
        rest = after.trim_start();
    }
    Ok(entries)
}
