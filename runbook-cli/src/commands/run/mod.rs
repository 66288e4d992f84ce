//! `run`: runs the runbooks that need no code.

mod connection;
mod filter;
mod load;
mod options;
mod print;
mod refusal;
mod stop;
mod waivers;
mod watch;
mod work;

use std::time::Instant;

pub(crate) use connection::Connection;
use filter::Filter;
use load::Runbooks;
pub(crate) use options::{Options, print_nothing_ran};
pub(crate) use print::conclude;
use print::{Progress, print_end};
pub(crate) use refusal::refuse_arguments;
use runbook_format::Project;
use runbook_runner::{Cancel, Conclusion, Harness, Invocation, Settings};
pub(crate) use stop::cancel_on_signals;
use waivers::Waivers;

use crate::exit::Result;
use crate::global::Global;
use crate::output;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Run each runbook again when it is saved. The app and the browser stay up
    #[arg(long, short, conflicts_with = "shard")]
    watch: bool,
    #[command(flatten)]
    options: Options,
}

/// What a command that is built on `run` changes of its settings.
type Adjust = fn(Settings) -> Settings;

/// All that can refuse a run before it starts.
fn prepare(
    global: &Global,
    options: &Options,
    adjust: Adjust,
    cancel: &Cancel,
) -> Result<Invocation> {
    let settings = adjust(options.settings(global)?);
    let project = global.project()?;
    let work = work::asked_for(&project, options, &settings)?;
    Invocation::new(project, Harness::new(), settings, work, cancel)
}

pub(crate) fn run(global: &Global, Arguments { watch, options }: Arguments) -> Result {
    if watch {
        return watch::run(global, &options);
    }
    let start = Instant::now();
    let conclusion = execute(global, &options, |settings| Settings { mutate: false, ..settings })?;
    if conclusion.results.is_empty() {
        print_nothing_ran(global, &options);
    } else {
        print_end(global, &conclusion, start.elapsed());
    }
    conclude(conclusion)
}

/// Runs the selection, and shows each pass as it ends.
pub(super) fn execute(global: &Global, options: &Options, adjust: Adjust) -> Result<Conclusion> {
    let cancel = Cancel::new();
    let invocation =
        prepare(global, options, adjust, &cancel).inspect_err(|_| options.mark_refused(global))?;
    for warning in invocation.warnings() {
        output::warning(warning);
    }
    cancel_on_signals(&cancel)?;
    let mut progress = Progress::new(!global.json);
    invocation.run(|event| progress.show(event))
}

/// The runbooks that `ids` name, with no filter.
pub(crate) fn load_all(project: &Project, ids: &[String]) -> Result<Runbooks> {
    load::load(project, project.choose(ids)?, &Filter::default(), &Waivers::default())
}
