//! The `main` of a test target: our scheduler runs the passes, and libtest-mimic prints.

mod arguments;
mod feed;
mod registry;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;
use std::sync::{Arc, Mutex};

use arguments::Arguments;
use feed::Feed;
use libtest_mimic::{ColorSetting, Completion, Failed, FormatSetting, Trial};
pub use registry::{File, Glob, PlainTest, Registration, Target};
use runbook_core::lock;
use runbook_format::{Error, State};

use crate::code::on_own_thread;
use crate::process::nextest_run;
use crate::report::{Collector, junit_file, records};
use crate::results::CellResult;
use crate::run::{Job, Options, Rerun, Run, Summary};
use crate::{Harness, pipeline};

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
    run(target, harness).unwrap_or_else(|error| {
        eprintln!("error: {error}");
        FAILURE.into()
    })
}

fn run(target: &'static Target, mut harness: Harness) -> Result<ExitCode, Error> {
    let arguments = Arguments::parse()?;
    let project = target.project()?;
    let entries = registry::entries(&project, |id| !arguments.rules_out(id))?;
    arguments.check_paths(&project, &entries)?;
    let mut plain: Vec<(&str, &PlainTest)> = inventory::iter::<PlainTest>
        .into_iter()
        .map(|test| (test.path.split_once("::").map_or(test.path, |(_crate, name)| name), test))
        .collect();
    let mut cases: Vec<_> = pipeline::cases(std::mem::take(&mut harness.suite))?
        .into_iter()
        .map(|case| (format!("{}::{}", case.group, case.name), case))
        .collect();
    let total = plain.len()
        + cases.len()
        + entries.iter().map(|entry| entry.plan.cells().count()).sum::<usize>();
    if total == 0 && target.files.is_empty() {
        return Err(Error::new(NOTHING_TO_RUN));
    }
    cases.retain(|(name, _)| arguments.selects(name, None, true));
    plain.retain(|(name, _)| arguments.selects(name, None, true));
    plain.sort_by_key(|(name, _)| *name);

    // The name of each selected cell and whether it has a test, in the order of the jobs.
    let mut cells = Vec::new();
    let mut jobs: Vec<Job> = Vec::new();
    for entry in &entries {
        jobs.extend(entry.jobs(|pass, cell| {
            let (name, has_test) = (entry.test_name(pass, cell.step), pass.has_test(cell));
            arguments
                .selects(&name, Some(&entry.runbook), has_test)
                .then(|| cells.push((name, has_test)))
                .is_some()
        }));
    }
    let mut printing = arguments.printing.clone();
    (printing.skip, printing.exact, printing.test_threads) =
        (vec![FILTERED_OUT.into()], true, Some(1));
    let unused = |name: &str| Trial::test(name, || Err("this test is only listed".into()));
    let mut trials: Vec<Trial> =
        (plain.len() + cases.len() + cells.len()..total).map(|_| unused(FILTERED_OUT)).collect();
    if printing.list {
        // A list has no colour, and to strip none takes a debug build as long as all the rest.
        printing.color = Some(ColorSetting::Always);
    }
    if printing.list || printing.bench {
        trials.extend(plain.iter().map(|(name, _)| unused(name)));
        trials.extend(cases.iter().map(|(name, _)| unused(name)));
        trials
            .extend(cells.iter().map(|(name, has_test)| unused(name).with_ignored_flag(!has_test)));
        return Ok(libtest_mimic::run(&printing, trials).exit_code());
    }
    printing.ignored = false;

    let records = records()?;
    let junit_file = junit_file(&project.root);
    let options = Options {
        base_url: None,
        jobs: arguments.jobs,
        timeout: None,
        values: Vec::new(),
        evidence: false,
        rerun: rerun(target),
        package: Some(target.folder()),
    };
    let run = Run::new(project, harness, options)?;
    let collector = Collector::new(&jobs);
    collector
        .entries
        .iter()
        .flat_map(|entry| entry.warnings(&run))
        .for_each(|warning| eprintln!("warning: {warning}"));
    trials.extend(plain.iter().map(|&(name, test)| {
        let run = run.clone();
        Trial::test(name, move || {
            on_own_thread(&run.wait(), test.function)
                .map_err(|error| run.secrets.mask(&error.to_string()).into())
        })
    }));
    let feed = Arc::new(Mutex::new(Feed::new(run.clone(), jobs, collector)));
    trials.extend(cases.into_iter().map(|(name, case)| {
        let (run, feed) = (run.clone(), feed.clone());
        Trial::ignorable_test(name, move || {
            let result = case.run(&run);
            lock(&feed).collector.add_case(&case.group, result.clone());
            completion(result)
        })
    }));
    trials.extend(cells.into_iter().map(|(name, _)| {
        let feed = feed.clone();
        Trial::ignorable_test(name, move || {
            completion(lock(&feed).next_cell().ok_or("the run ended before this test")?)
        })
    }));
    // It panics when no one reads its output any more, as after `| head`. Cleanup must still run.
    let Ok(conclusion) = catch_unwind(AssertUnwindSafe(|| libtest_mimic::run(&printing, trials)))
    else {
        run.interrupt();
        return lock(&feed).finish().map(|_| FAILURE.into());
    };

    let (mut collector, summary) = lock(&feed).finish()?;
    let recorded = collector.finish(&run.project, &summary, junit_file.as_deref(), records);
    epilogue(&collector, &arguments);
    recorded?.iter().for_each(|line| eprintln!("{line}"));
    Ok(match summary {
        Summary { interrupted: true } => INTERRUPTED.into(),
        _ if conclusion.has_failed() || !collector.passed() => FAILURE.into(),
        _ => ExitCode::SUCCESS,
    })
}

fn rerun(target: &'static Target) -> Rerun {
    Box::new(|entry, pass, step| {
        let words = ["cargo", "test", "-p", target.package]
            .into_iter()
            .chain(target.selector.iter().copied());
        words
            .chain(["--", "--exact"])
            .map(String::from)
            .chain([entry.test_name(pass, step)])
            .collect()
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

/// Beside JSON, it goes to standard error.
fn epilogue(collector: &Collector, arguments: &Arguments) {
    let is_json = arguments.printing.format == Some(FormatSetting::Json);
    let drawings = collector.drawings().filter(|_| arguments.shows_output);
    // Under nextest a process has one cell, which makes no grid.
    for text in drawings.chain(collector.grids().filter(|_| nextest_run().is_none())) {
        if is_json { eprintln!("{text}\n") } else { println!("{text}\n") }
    }
    collector.warnings().for_each(|warning| eprintln!("warning: {warning}"));
    collector.cleanup_failures().for_each(|failure| eprintln!("error: {failure}\n"));
}
