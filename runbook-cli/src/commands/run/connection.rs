//! The options of every command that sends requests.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use runbook_core::json::Json;
use runbook_format::Error;
use runbook_runner::Settings;

use crate::exit::Result;

#[derive(clap::Args)]
pub(crate) struct Connection {
    /// Where the app runs. None is started then [default: RUNBOOKS_BASE_URL, else the config]
    #[arg(long, value_name = "URL")]
    pub(super) base_url: Option<String>,
    /// How many passes run at once [default: 32]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// The time for one request [default: 30]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Give `<NAME>` a value: a string with =, JSON with :=
    #[arg(long, value_name = "NAME=VALUE")]
    pub(super) var: Vec<String>,
    /// Also write one JUnit file for all that ran
    #[arg(long, value_name = "FILE")]
    pub(super) junit: Option<PathBuf>,
}

impl Connection {
    /// The environment's settings, and over them these.
    pub(crate) fn settings(&self) -> Result<Settings> {
        let mut settings = Settings::from_env()?;
        if let Some(file) = &self.junit {
            settings.junit_file = Some(std::path::absolute(file)?);
        }
        for text in &self.var {
            settings.values.push(variable(text)?);
        }
        let base_url = self.base_url.clone().or(settings.base_url);
        Ok(Settings { base_url, jobs: self.jobs, timeout: self.timeout, ..settings })
    }
}

fn seconds(text: &str) -> std::result::Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.001..=86_400.0).contains(seconds));
    seconds
        .map(Duration::from_secs_f64)
        .ok_or("it must be a number of seconds, from 0.001 to 86400")
}

/// Not read by clap, whose error would repeat a value that may be a secret.
fn variable(text: &str) -> Result<(String, Json)> {
    let (name, value) = text
        .split_once('=')
        .filter(|(name, _)| !name.trim_end_matches(':').contains(':'))
        .ok_or_else(|| Error::new("--var takes NAME=VALUE"))?;
    Ok(match name.strip_suffix(':') {
        Some(name) => (
            name.into(),
            Json::parse(value)
                .map_err(|error| Error::new(format!("--var {name}: not JSON: {error}")))?,
        ),
        None => (name.into(), value.into()),
    })
}
