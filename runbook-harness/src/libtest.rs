//! The `main` of a test target: the runner runs the passes, and libtest-mimic prints.

use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;
use std::sync::Arc;

use libtest_mimic::{ColorSetting, FormatSetting, Trial};
use runbook_core::lock;
use runbook_format::{Error, Project, RunbookId};
use runbook_runner::probe::Probing;
use runbook_runner::record::{NotPassed, mark_refused};
use runbook_runner::settings::{Only, Rerun};
use runbook_runner::{
    Cancel, Conclusion, Ending, Harness, Invocation, PipelineCase, Settings, Work,
};

use crate::arguments::{self, Arguments};
use crate::feed::{self, Feed};
use crate::output::{run_trials, to_stderr, to_stdout};
use crate::probes::ProbeSession;
use crate::registry::{self, Target};
use crate::selected::{Tests, probes_test_name};
use crate::trials::{INTERRUPTED, Session};

/// What libtest exits with when a test fails.
const FAILURE: u8 = 101;

/// libtest-mimic counts as filtered out only what it filters itself, so it is given this name.
const FILTERED_OUT: &str = "\0";

const NOTHING_TO_RUN: &str = "this target has no test, and there is no \
    docs/runbooks/runbooks.config.json; `runbook init` writes one. For the cases of units, give `runbook-harness` the feature `pipeline`, and name their \
    crate in this file: `use my_crate as _;`";

/// Lists or runs the tests of the binary.
pub fn main(target: &'static Target, harness: impl FnOnce() -> Harness) -> ExitCode {
    // The user's code may panic, as on a variable that is not set. That refuses the run too.
    let harness = panic::catch_unwind(AssertUnwindSafe(harness))
        .map_err(|_| Error::new("the argument of `main!` panicked"));
    list_or_run(target, harness).unwrap_or_else(|error| {
        to_stderr(format_args!("error: {error}"));
        FAILURE.into()
    })
}

/// Not generic, so that it is compiled here and not in each test target.
fn list_or_run(
    target: &'static Target,
    harness: Result<Harness, Error>,
) -> Result<ExitCode, Error> {
    let loaded = harness.and_then(|harness| Loaded::new(target, harness));
    if arguments::asks_for_list() {
        return loaded?.list();
    }
    #[cfg(unix)]
    if Settings::from_env_without_switches().keeper_for.is_some() {
        return loaded?.keep_set_up();
    }
    let started = match loaded {
        Ok(loaded) if loaded.tests.probed.is_some() => return loaded.probe(target),
        loaded => loaded.and_then(|loaded| loaded.start(target)),
    };
    let started = started.inspect_err(|_| {
        mark_refused(&target.root(), &Settings::from_env_without_switches(), None);
    })?;
    started.run()
}

/// The tests that the arguments select. Nothing has been written yet.
struct Loaded {
    arguments: Arguments,
    project: Project,
    harness: Harness,
    tests: Tests,
}

/// A run that has marked its start.
struct Started {
    arguments: Arguments,
    session: Arc<Session>,
    trials: Vec<Trial>,
}

impl Loaded {
    fn new(target: &Target, mut harness: Harness) -> Result<Self, Error> {
        let mut arguments = Arguments::parse()?;
        let (project, is_nextest) = (target.project()?, is_nextest());
        // Nextest starts a process for each test, which need not read every runbook.
        let runbooks = registry::load(&project, |id| !(is_nextest && arguments.rules_out(id)))?;
        arguments.check_paths(&project, &runbooks)?;
        // A switch that is wrong refuses the run, and not the list.
        let settings = Settings::from_env().unwrap_or_default();
        let tests = if settings.probe {
            Tests::select_probes(&arguments, &runbooks)
        } else {
            // Nextest has taken this test from the list, and must not be told that "0 passed".
            let was_listed = is_nextest && arguments.printing.exact && !arguments.printing.list;
            let cases = PipelineCase::take_all(&mut harness)?;
            let stores_results = !runbooks.is_empty() || !cases.is_empty();
            let only = (settings.only == Some(Only::Failed) && stores_results && !was_listed)
                .then(|| NotPassed::load(&project.root, &runbooks, &settings))
                .transpose()?;
            Tests::select(&arguments, &runbooks, cases, only.as_ref())
        };
        if tests.are_none() && target.files.is_empty() {
            return Err(Error::new(NOTHING_TO_RUN));
        }
        let printing = &mut arguments.printing;
        (printing.skip, printing.exact, printing.test_threads) =
            (vec![FILTERED_OUT.into()], true, Some(1));
        Ok(Self { arguments, project, harness, tests })
    }

    fn list(self) -> Result<ExitCode, Error> {
        let (mut printing, tests) = (self.arguments.printing, self.tests);
        if printing.list {
            // A list has no colour, and to strip none takes a debug build as long as all the rest.
            printing.color = Some(ColorSetting::Always);
        }
        let mut trials = filtered_out(&tests);
        trials.extend(tests.plain.iter().map(|(name, _)| only_listed(name)));
        trials.extend(tests.cases.iter().map(|(name, _)| only_listed(name)));
        trials.extend(tests.probed.iter().flatten().map(|it| only_listed(&probes_test_name(it))));
        for cell in &tests.cells {
            trials.push(only_listed(&cell.name).with_ignored_flag(cell.is_ignored));
        }
        Ok(if run_trials(&printing, trials)? { ExitCode::SUCCESS } else { FAILURE.into() })
    }

    /// Under nextest, a test starts the binary once more for this, with no filter.
    #[cfg(unix)]
    fn keep_set_up(self) -> Result<ExitCode, Error> {
        let cells = self.tests.cells.iter().filter(|cell| !cell.is_ignored).count();
        let tests = self.tests.probed.as_ref().map_or(cells, Vec::len);
        let (project, settings) = (self.project, Settings::from_env()?);
        let runner = runbook_runner::Runner::new(project.clone(), self.harness, settings.clone())?;
        let cancel = Cancel::new();
        let on_signal = cancel.clone();
        runbook_runner::signals::watch(move |_| on_signal.cancel())?;
        let failures = runner.keep_set_up(tests, &cancel)?;
        if failures.is_empty() {
            return Ok(ExitCode::SUCCESS);
        }
        runbook_runner::record::publish_late_failures(&project, &settings, &failures)?;
        Err(Error::new(failures.join("\n")))
    }

    fn probe(self, target: &Target) -> Result<ExitCode, Error> {
        let Self { mut arguments, project, harness, tests } = self;
        arguments.printing.ignored = false;
        let (mut trials, mut session) = (filtered_out(&tests), None);
        if let Some(runbooks) = tests.probed.filter(|runbooks| !runbooks.is_empty()) {
            let mut settings = Settings::from_env()?;
            (settings.jobs, settings.package) = (arguments.jobs, Some(target.folder()));
            let probes = ProbeSession::new(Probing::new(project, harness, settings, &runbooks)?);
            trials.extend(runbooks.iter().map(|loaded| probes.trial(loaded)));
            session = Some(probes);
        }
        let none_failed = run_trials(&arguments.printing, trials)?;
        if let Some(session) = session {
            session.print_remarks();
            if session.cancel.is_cancelled() {
                return Ok(INTERRUPTED.into());
            }
        }
        Ok(if none_failed { ExitCode::SUCCESS } else { FAILURE.into() })
    }

    fn start(self, target: &'static Target) -> Result<Started, Error> {
        let Self { mut arguments, project, harness, tests } = self;
        arguments.printing.ignored = false;
        let mut settings = Settings::from_env()?;
        (settings.jobs, settings.package) = (arguments.jobs, Some(target.folder()));
        settings.rerun = Some(rerun(target));

        if settings.only.is_some() && tests.selected() == 0 {
            to_stderr(format_args!("RUNBOOKS_ONLY=failed: {}", NotPassed::NONE));
        }

        let mut trials = filtered_out(&tests);
        let order = tests.selection.jobs().iter().map(feed::key).collect();
        let mut work = Work { selection: tests.selection, ..Work::default() };
        work.other_tests.extend(tests.plain.iter().map(|(name, _)| name.to_string()));
        for (name, case) in &tests.cases {
            work.other_tests.push(name.clone());
            work.pipelines.push(case.group.clone());
        }
        work.pipelines.dedup();
        if settings.nextest.is_some() && settings.only.is_none() {
            work.suite = registry::EMBEDDED.keys().copied().map(RunbookId::new).collect();
        }
        let cancel = Cancel::new();
        let invocation = Invocation::new(project, harness, settings, work, &cancel)?;
        for warning in invocation.warnings() {
            to_stderr(format_args!("warning: {warning}"));
        }
        let feed = Feed::new(invocation, order, arguments.fails_fast.then(|| cancel.clone()));
        let session = Session::new(feed, cancel, arguments.fails_fast);
        trials.extend(session.trials(tests.plain, tests.cases, tests.cells));
        Ok(Started { arguments, session, trials })
    }
}

impl Started {
    fn run(self) -> Result<ExitCode, Error> {
        let Self { arguments, session, trials } = self;
        let printed = run_trials(&arguments.printing, trials);
        if printed.is_err() {
            // No one reads on, but Cleanup must still run.
            session.cancel.cancel();
        }
        let mut feed = lock(&session.feed);
        let conclusion = feed.finish().as_ref().map_err(Error::clone)?;
        let shown = print_conclusion(conclusion, &arguments);
        let none_failed = printed?;
        for recorded in conclusion.written.as_ref().map_err(Error::clone)? {
            to_stderr(recorded);
        }
        shown?;
        Ok(match conclusion.ending() {
            Ending::Cancelled if session.was_signalled() => INTERRUPTED.into(),
            Ending::Passed if none_failed => ExitCode::SUCCESS,
            _ => FAILURE.into(),
        })
    }
}

fn is_nextest() -> bool {
    Settings::from_env_without_switches().nextest.is_some()
}

fn only_listed(name: &str) -> Trial {
    Trial::test(name, || Err("this test is only listed".into()))
}

fn filtered_out(tests: &Tests) -> Vec<Trial> {
    (0..tests.filtered_out).map(|_| only_listed(FILTERED_OUT)).collect()
}

fn rerun(target: &'static Target) -> Rerun {
    Arc::new(|id, step, pass| {
        let name = format!("{id}::{}", pass.test_name(step));
        let words =
            [&["cargo", "test", "-p", target.package], target.selector, &["--", "--exact", &name]];
        words.concat().into_iter().map(String::from).collect()
    })
}

fn print_conclusion(conclusion: &Conclusion, arguments: &Arguments) -> Result<(), Error> {
    let mut texts = if arguments.shows_output { conclusion.drawings() } else { Vec::new() };
    // Under nextest a process has one cell, which makes no grid.
    if !is_nextest() {
        texts.extend(conclusion.grids());
    }
    texts.extend(conclusion.mutation.as_ref().map(ToString::to_string));
    let mut shown = Ok(());
    for text in texts {
        if arguments.printing.format == Some(FormatSetting::Json) {
            to_stderr(format_args!("{text}\n"));
        } else {
            shown = shown.and(to_stdout(format_args!("{text}\n")));
        }
    }
    for warning in conclusion.warnings() {
        to_stderr(format_args!("warning: {warning}"));
    }
    for failure in conclusion.cleanup_failures() {
        to_stderr(format_args!("error: {failure}\n"));
    }
    shown
}
