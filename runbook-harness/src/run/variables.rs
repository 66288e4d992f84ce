//! The environment, and the dotenv file behind it.

use std::collections::BTreeMap;
use std::io::ErrorKind;

use percent_encoding::percent_decode_str;
use runbook_core::files;
use runbook_core::secrets::Secrets;
use runbook_format::Project;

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
        let text = text.trim_start_matches('\u{feff}');
        let entries = dotenvy::from_read_iter(text.as_bytes()).map(|entry| {
            // The parser's own message quotes the line, secret and all.
            entry.map_err(|error| {
                let at = match &error {
                    dotenvy::Error::LineParse(part, _) => text.find(part.trim()),
                    _ => None,
                };
                let line =
                    at.map(|at| format!(":{}", text[..at].split('\n').count())).unwrap_or_default();
                runbook_format::Error::new(format!(
                    "{file}{line}: write NAME=value, with quotes around a value that has spaces"
                ))
            })
        });
        Ok(Self { in_file: entries.collect::<Result<_, _>>()?, file })
    }

    /// An empty value is what an unset secret of a CI service gives, so it counts as unset.
    pub(crate) fn require(&self, name: &str) -> Result<String> {
        let is_set = |value: &String| !value.trim().is_empty();
        let value = std::env::var(name)
            .ok()
            .filter(is_set)
            .or_else(|| self.in_file.get(name).cloned().filter(is_set));
        value.ok_or_else(|| {
            Error::blocked(format!("the variable {name} is not set"))
                .help(format!("set it in the environment, or in {}", self.file))
        })
    }

    /// Hides what looks like a secret in the dotenv file, whether or not a runbook reads it.
    pub(super) fn hide_in(&self, secrets: &Secrets) {
        for (name, value) in &self.in_file {
            let is_named =
                ["KEY", "PASS", "PWD"].iter().any(|end| name.to_uppercase().ends_with(end));
            match reqwest::Url::parse(value).ok().filter(|url| url.has_host()) {
                Some(url) => secrets.add(
                    &percent_decode_str(url.password().unwrap_or_default()).decode_utf8_lossy(),
                ),
                None if is_named || value.len() >= 12 => secrets.add(value),
                None => {}
            }
        }
    }

    /// The names that the dotenv file has.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.in_file.keys().map(String::as_str)
    }
}
