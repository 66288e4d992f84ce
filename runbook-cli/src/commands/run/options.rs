//! The options of `run`, and of the commands that are built on it.

use std::sync::Arc;

use runbook_format::Error;
use runbook_runner::Settings;
use runbook_runner::record::NotPassed;
use runbook_runner::settings::{Only, Rerun};
use serde_json::json;

use super::connection::Connection;
use super::filter::Filter;
use super::refusal;
use super::waivers::Waiver;
use crate::affected::Affected;
use crate::exit::Result;
use crate::global::Global;
use crate::output;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Ids, globs such as 'billing.*', or paths [default: every draft and active runbook]
    #[arg(value_name = "ID")]
    pub(super) ids: Vec<String>,
    #[command(flatten)]
    connection: Connection,
    /// Keep the exchanges and a screenshot of each cell for `runbook report`, not only of failures
    #[arg(long)]
    evidence: bool,
    /// Write the run reports, last_run and status
    #[arg(long, conflicts_with = "shard")]
    record: bool,
    /// Ignore the result of a step, as in 'shop.pay:S03=the sandbox is down'. The step still runs
    #[arg(long, value_name = "ID:STEP=REASON")]
    pub(super) waive: Vec<Waiver>,
    /// Only the cells that did not pass when they last ran
    #[arg(long, conflicts_with = "affected")]
    failed: bool,
    /// Only the runbooks that changed since a git revision, or whose sources did
    #[arg(long, value_name = "REV")]
    affected: Option<String>,
    #[command(flatten)]
    pub(super) filter: Filter,
}

impl Options {
    /// The environment's settings, and over them those of the command line.
    pub(super) fn settings(&self, global: &Global) -> Result<Settings> {
        let settings = self.connection.settings()?;
        let only = match &self.affected {
            Some(rev) => Some(Only::AffectedSince(rev.clone())),
            None if self.failed => Some(Only::Failed),
            None => settings.only,
        };
        if only == Some(Only::Failed) && self.filter.shard.is_some() {
            return Err(Error::new(
                "leave out --shard: each machine knows only its own failures, and must run them all",
            ));
        }
        Ok(Settings {
            evidence: self.evidence || settings.evidence,
            // A shard has only part of the cells. `runbook record` puts the shards together.
            record: self.record || settings.record && self.filter.shard.is_none(),
            rerun: Some(rerun(global, self)),
            only,
            ..settings
        })
    }

    pub(super) fn mark_refused(&self, global: &Global) {
        refusal::refuse(global, &self.ids, self.connection.junit.clone());
    }
}

/// For a run in which `--failed` or `--affected` left nothing. It has no result, not even `passed`.
pub(crate) fn print_nothing_ran(global: &Global, options: &Options) {
    let why = match &options.affected {
        Some(rev) => format!("nothing was run: {}", Affected::none_since(rev)),
        None => NotPassed::NONE.to_owned(),
    };
    if global.json {
        output::json(&json!({ "result": null, "runbooks": [], "warnings": [why] }));
    } else {
        say!("{why}");
    }
}

fn rerun(global: &Global, options: &Options) -> Rerun {
    let mut same_as_now = Vec::new();
    if let Some(root) = &global.root {
        same_as_now.extend(["--root".into(), root.display().to_string()]);
    }
    if let Some(url) = &options.connection.base_url {
        same_as_now.extend(["--base-url".into(), url.clone()]);
    }
    for text in &options.connection.var {
        // The value may be a secret.
        let name = text.split('=').next().unwrap_or_default();
        same_as_now.extend(["--var".into(), format!("{name}=…")]);
    }
    let waivers = options.waive.clone();
    Arc::new(move |id, step, pass| {
        let mut words = vec!["runbook", "run", id.as_str(), "--step", step.id.value.as_str()];
        if let Some(role) = &pass.role {
            words.extend(["--role", role.as_str()]);
        }
        if let Some(case) = pass.case.as_ref().filter(|case| !case.is_once()) {
            words.extend(["--case", case.as_str()]);
        }
        if let Some(viewport) = &pass.viewport {
            words.extend(["--viewport", viewport.as_str()]);
        }
        // Without them, a waived parent that fails would block the step.
        for waiver in waivers.iter().filter(|waiver| waiver.is_for(id)) {
            words.extend(["--waive", &waiver.written]);
        }
        words.into_iter().map(String::from).chain(same_as_now.clone()).collect()
    })
}
