//! `run`: runs the runbooks that need no code.

mod connection;
mod filter;
mod load;
mod print;
mod refusal;

use std::sync::Arc;
use std::time::Instant;

pub(crate) use connection::Connection;
use filter::Filter;
use load::Runbooks;
use print::{Progress, print_json, print_summary};
pub(crate) use refusal::refuse_arguments;
use runbook_format::{Error, Project};
use runbook_runner::settings::Rerun;
use runbook_runner::signals::{self, StopRequest};
use runbook_runner::{Cancel, Conclusion, Ending, Harness, Invocation, Selection, Settings, Work};

use crate::exit::{Exit, Result};
use crate::global::Global;
use crate::output;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Ids, globs such as 'billing.*', or paths [default: every draft and active runbook]
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    #[command(flatten)]
    connection: Connection,
    /// Keep the exchanges and a screenshot of each cell for `runbook report`, not only of failures
    #[arg(long)]
    evidence: bool,
    /// Write the run reports, last_run and status
    #[arg(long, conflicts_with = "shard")]
    record: bool,
    #[command(flatten)]
    filter: Filter,
}

/// What a command that is built on `run` changes of its settings.
type Adjust = fn(Settings) -> Settings;

/// All that can refuse a run before it starts.
fn prepare(
    global: &Global,
    arguments: &Arguments,
    adjust: Adjust,
    cancel: &Cancel,
) -> Result<Invocation> {
    let settings = adjust(settings(global, arguments)?);
    let project = global.project()?;
    project.check_settings()?;
    let runbooks = load::load(&project, &arguments.ids, &arguments.filter)?;
    for (_, problems) in &runbooks.invalid {
        output::error(format_args!("{problems}\n"));
    }
    let selection = select(&project, &runbooks, &arguments.filter)?;
    for (name, _) in &settings.values {
        let written = format!("<{name}>");
        if !runbooks.valid.iter().any(|loaded| loaded.runbook.source.contains(&written)) {
            output::warning(format_args!("--var: no runbook has `{written}`"));
        }
    }
    let work = Work { selection, invalid: runbooks.invalid, ..Work::default() };
    Invocation::new(project, Harness::new(), settings, work, cancel)
}

pub(crate) fn run(global: &Global, arguments: Arguments) -> Result {
    let start = Instant::now();
    let conclusion =
        execute(global, &arguments, |settings| Settings { mutate: false, ..settings })?;
    if global.json {
        print_json(&conclusion);
    } else {
        print_summary(&conclusion, start.elapsed());
    }
    conclude(conclusion)
}

/// Runs the selection, and shows each pass as it ends.
pub(super) fn execute(
    global: &Global,
    arguments: &Arguments,
    adjust: Adjust,
) -> Result<Conclusion> {
    let cancel = Cancel::new();
    let invocation = prepare(global, arguments, adjust, &cancel).inspect_err(|_| {
        refusal::refuse(global, &arguments.ids, arguments.connection.junit.clone())
    })?;
    for warning in invocation.warnings() {
        output::warning(warning);
    }
    cancel_on_signals(&cancel)?;
    let mut progress = Progress::new(!global.json);
    invocation.run(|event| progress.show(event))
}

/// Prints what went wrong outside the cells, and gives the exit code.
pub(super) fn conclude(conclusion: Conclusion) -> Result {
    for warning in conclusion.warnings() {
        output::warning(warning);
    }
    for failure in conclusion.cleanup_failures() {
        output::error(format_args!("{failure}\n"));
    }
    let ending = conclusion.ending();
    if ending == Ending::Cancelled {
        if let Err(error) = conclusion.written {
            output::error(error);
        }
        return Ok(Exit::Interrupted);
    }
    for recorded in conclusion.written? {
        output::note(recorded);
    }
    Ok(Exit::from_success(ending == Ending::Passed))
}

/// The first Ctrl-C lets Cleanup run, and the second ends the process.
pub(crate) fn cancel_on_signals(cancel: &Cancel) -> Result<()> {
    let cancel = cancel.clone();
    signals::watch(move |request| match request {
        StopRequest::First => {
            cancel.cancel();
            output::note(format_args!("\n{}", signals::CLEANING_UP));
        }
        StopRequest::Repeated => std::process::exit(Exit::Interrupted as i32),
    })?;
    Ok(())
}

/// The runbooks that `ids` name, with no filter.
pub(crate) fn load_all(project: &Project, ids: &[String]) -> Result<Runbooks> {
    load::load(project, ids, &Filter::default())
}

/// The environment's settings, and over them those of the command line.
fn settings(global: &Global, arguments: &Arguments) -> Result<Settings> {
    let settings = arguments.connection.settings()?;
    Ok(Settings {
        evidence: arguments.evidence || settings.evidence,
        // A shard has only part of the cells. `runbook record` puts the shards together.
        record: arguments.record || settings.record && arguments.filter.shard.is_none(),
        rerun: Some(rerun(global, arguments)),
        ..settings
    })
}

fn select(project: &Project, runbooks: &Runbooks, filter: &Filter) -> Result<Selection> {
    let mut selection = Selection::new(&runbooks.valid, |loaded, pass, cell| {
        filter.takes_cell(&loaded.runbook, pass, cell)
    });
    if runbooks.invalid.is_empty() {
        filter.check(selection.jobs())?;
        if selection.jobs().is_empty() {
            let folder = &project.config.runbooks_folder;
            return Err(Error::new(format!("there is nothing to run in {folder}")));
        }
    }
    if let Some(shard) = filter.shard {
        selection.keep_shard(shard.number, shard.of);
    }
    Ok(selection)
}

fn rerun(global: &Global, arguments: &Arguments) -> Rerun {
    let mut same_as_now = Vec::new();
    if let Some(root) = &global.root {
        same_as_now.extend(["--root".into(), root.display().to_string()]);
    }
    if let Some(url) = &arguments.connection.base_url {
        same_as_now.extend(["--base-url".into(), url.clone()]);
    }
    for text in &arguments.connection.var {
        // The value may be a secret.
        let name = text.split('=').next().unwrap_or_default();
        same_as_now.extend(["--var".into(), format!("{name}=…")]);
    }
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
        words.into_iter().map(String::from).chain(same_as_now.clone()).collect()
    })
}
