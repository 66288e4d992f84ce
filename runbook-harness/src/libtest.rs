//! The `main` of a test target: the runner runs the passes, and libtest-mimic prints.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;
use std::sync::{Arc, Mutex};

use libtest_mimic::{ColorSetting, Completion, Failed, FormatSetting, Trial};
use runbook_core::lock;
use runbook_format::{Error, State};
use runbook_runner::results::CellResult;
use runbook_runner::settings::Rerun;
use runbook_runner::signals::{self, StopRequest};
use runbook_runner::{Cancel, Conclusion, Ending, Harness, Invocation, PipelineCase, Settings};

use crate::arguments::Arguments;
use crate::feed::{self, Feed};
use crate::registry::{self, PlainTest, Target};
use crate::selected::Tests;

/// What libtest exits with when a test fails.
const FAILURE: u8 = 101;
const INTERRUPTED: u8 = 130;

/// libtest-mimic counts as filtered out only what it filters itself, so it is given this name.
const FILTERED_OUT: &str = "\0";

const NOTHING_TO_RUN: &str = "this target has no test, and there is no \
    docs/runbooks/runbooks.config.json; `runbook init` writes one. For the cases of units, give `runbook-harness` the feature `pipeline`, and name their \
    crate in this file: `use my_crate as _;`";

/// Lists or runs the tests of the binary.
pub fn main(target: &'static Target, harness: Harness) -> ExitCode {
    list_or_run(target, harness).unwrap_or_else(|error| {
        eprintln!("error: {error}");
        FAILURE.into()
    })
}

fn list_or_run(target: &'static Target, mut harness: Harness) -> Result<ExitCode, Error> {
    let arguments = Arguments::parse()?;
    let mut settings = Settings::from_env()?;
    let is_nextest = settings.nextest.is_some();
    let project = target.project()?;
    // Nextest starts a process for each test, which need not read every runbook.
    let runbooks = registry::load(&project, |id| !(is_nextest && arguments.rules_out(id)))?;
    arguments.check_paths(&project, &runbooks)?;
    let tests = Tests::select(&arguments, &runbooks, &mut harness)?;
    if tests.are_none() && target.files.is_empty() {
        return Err(Error::new(NOTHING_TO_RUN));
    }
    let mut printing = arguments.printing.clone();
    (printing.skip, printing.exact, printing.test_threads) =
        (vec![FILTERED_OUT.into()], true, Some(1));
    let mut trials: Vec<_> = (0..tests.filtered_out).map(|_| only_listed(FILTERED_OUT)).collect();
    if printing.list || printing.bench {
        return Ok(list(printing, trials, &tests));
    }
    printing.ignored = false;

    (settings.jobs, settings.package) = (arguments.jobs, Some(target.folder()));
    settings.rerun = Some(rerun(target));
    let cancel = Cancel::new();
    let order = tests.selection.jobs().iter().map(feed::key).collect();
    let invocation = Invocation::new(project, harness, settings, tests.selection, &cancel)?;
    for warning in invocation.warnings() {
        eprintln!("warning: {warning}");
    }
    let feed = Arc::new(Mutex::new(Feed::new(invocation, order)));
    trials.extend(tests.plain.into_iter().map(|(name, test)| plain_trial(name, test, &feed)));
    trials.extend(tests.cases.into_iter().map(|(name, case)| case_trial(name, case, &feed)));
    trials.extend(tests.cells.into_iter().map(|cell| cell_trial(cell.name, &feed, &cancel)));
    // It panics when no one reads its output any more, as after `| head`. Cleanup must still run.
    let Ok(printed) = catch_unwind(AssertUnwindSafe(|| libtest_mimic::run(&printing, trials)))
    else {
        cancel.cancel();
        return lock(&feed).finish().map(|_| FAILURE.into());
    };

    let conclusion = lock(&feed).finish()?;
    print_conclusion(&conclusion, &arguments, is_nextest);
    let ending = conclusion.ending();
    for recorded in conclusion.written? {
        eprintln!("{recorded}");
    }
    Ok(match ending {
        Ending::Cancelled => INTERRUPTED.into(),
        Ending::Passed if !printed.has_failed() => ExitCode::SUCCESS,
        Ending::Passed | Ending::NotPassed => FAILURE.into(),
    })
}

fn only_listed(name: &str) -> Trial {
    Trial::test(name, || Err("this test is only listed".into()))
}

fn list(mut printing: libtest_mimic::Arguments, mut trials: Vec<Trial>, tests: &Tests) -> ExitCode {
    if printing.list {
        // A list has no colour, and to strip none takes a debug build as long as all the rest.
        printing.color = Some(ColorSetting::Always);
    }
    trials.extend(tests.plain.iter().map(|(name, _)| only_listed(name)));
    trials.extend(tests.cases.iter().map(|(name, _)| only_listed(name)));
    for cell in &tests.cells {
        trials.push(only_listed(&cell.name).with_ignored_flag(cell.is_ignored));
    }
    libtest_mimic::run(&printing, trials).exit_code()
}

const TOO_LATE: &str = "the run has started before this test";

fn plain_trial(name: &str, test: &'static PlainTest, feed: &Arc<Mutex<Feed>>) -> Trial {
    let feed = feed.clone();
    Trial::test(name, move || {
        Ok(lock(&feed).waiting.as_ref().ok_or(TOO_LATE)?.run_plain_test(test.function)?)
    })
}

fn case_trial(name: String, case: PipelineCase, feed: &Arc<Mutex<Feed>>) -> Trial {
    let feed = feed.clone();
    Trial::ignorable_test(name, move || {
        completion(lock(&feed).waiting.as_mut().ok_or(TOO_LATE)?.run_case(&case))
    })
}

fn cell_trial(name: String, feed: &Arc<Mutex<Feed>>, cancel: &Cancel) -> Trial {
    let (feed, cancel) = (feed.clone(), cancel.clone());
    Trial::ignorable_test(name, move || {
        let cell = lock(&feed).next_cell(|| cancel_on_signals(cancel));
        completion(cell.ok_or("the run ended before this test")?)
    })
}

/// Until passes run there is nothing to clean up, and a signal ends the process as usual.
fn cancel_on_signals(cancel: Cancel) {
    let watching = signals::watch(move |request| match request {
        StopRequest::First => {
            cancel.cancel();
            eprintln!("\n{}", signals::CLEANING_UP);
        }
        StopRequest::Repeated => std::process::exit(INTERRUPTED.into()),
    });
    if let Err(error) = watching {
        eprintln!("warning: Ctrl-C would skip Cleanup: {error}");
    }
}

fn rerun(target: &'static Target) -> Rerun {
    Arc::new(|id, step, pass| {
        let name = format!("{id}::{}", pass.test_name(step));
        let words =
            [&["cargo", "test", "-p", target.package], target.selector, &["--", "--exact", &name]];
        words.concat().into_iter().map(String::from).collect()
    })
}

fn completion(cell: CellResult) -> Result<Completion, Failed> {
    match cell.state {
        State::Passed => Ok(Completion::Completed),
        State::Failed => Err(cell.detail.into()),
        State::Blocked => Err(format!("blocked: {}", cell.detail).into()),
        // No other test shows the parent's failure, so this one must.
        State::BlockedByParent if !cell.detail.is_empty() => Err(cell.detail.into()),
        state => Ok(Completion::ignored_with(format_args!("{state}: {}", cell.seen))),
    }
}

fn print_conclusion(conclusion: &Conclusion, arguments: &Arguments, is_nextest: bool) {
    let mut texts = if arguments.shows_output { conclusion.drawings() } else { Vec::new() };
    // Under nextest a process has one cell, which makes no grid.
    if !is_nextest {
        texts.extend(conclusion.grids());
    }
    for text in texts {
        if arguments.printing.format == Some(FormatSetting::Json) {
            eprintln!("{text}\n");
        } else {
            println!("{text}\n");
        }
    }
    for warning in conclusion.warnings() {
        eprintln!("warning: {warning}");
    }
    for failure in conclusion.cleanup_failures() {
        eprintln!("error: {failure}\n");
    }
}
