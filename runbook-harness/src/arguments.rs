//! Everything that libtest takes on the command line.
//!
//! libtest-mimic refuses `--no-capture` and a second filter, and hangs on `--test-threads=0`. So
//! we select and schedule, and it gets only what concerns printing.

use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;

use clap::Parser;
use runbook_format::{Error, Project, Runbook};
use runbook_runner::LoadedRunbook;
use runbook_runner::settings::variable;

const NO_SHUFFLE: &str = "the steps of a pass run in their runbook's order. To prove that a step \
    needs only its parents, make the runbook `isolated`";
const NO_REPORT_TIME: &str = "the time of each test is in .runbooks/junit, and nextest shows it";
const NO_ENSURE_TIME: &str = "limit each request with `harness.timeoutSeconds` in the config, or each \
    test with nextest's `slow-timeout`";

pub(crate) struct Arguments {
    pub(crate) printing: libtest_mimic::Arguments,
    pub(crate) jobs: Option<NonZeroUsize>,
    /// Whether the output of tests that pass is asked for.
    pub(crate) shows_output: bool,
    /// Whether the first failure stops the run.
    pub(crate) fails_fast: bool,
    filters: Vec<String>,
}

impl Arguments {
    pub(crate) fn parse() -> Result<Self, Error> {
        let mut words = std::env::args_os().map(|word| word.to_string_lossy().into_owned());
        let mut passed: Vec<String> = words.next().into_iter().collect();
        let (mut filters, mut threads) = (Vec::new(), variable("RUST_TEST_THREADS"));
        let (mut shows_output, mut fails_fast) = (false, false);
        while let Some(word) = words.next() {
            let (flag, attached) =
                word.split_once('=').map_or((&*word, None), |(flag, value)| (flag, Some(value)));
            let mut value = || attached.map(String::from).or_else(|| words.next());
            match flag {
                "--" => filters.extend(words.by_ref()),
                "--test-threads" => threads = Some(value().unwrap_or_default()),
                "--no-capture" | "--nocapture" | "--show-output" => shows_output = true,
                "--fail-fast" => fails_fast = true,
                "--shuffle" | "--shuffle-seed" => return Err(unsupported(flag, NO_SHUFFLE)),
                "--report-time" => return Err(unsupported(flag, NO_REPORT_TIME)),
                "--ensure-time" => return Err(unsupported(flag, NO_ENSURE_TIME)),
                // Both hold as it is: no test expects a panic, and none starts a process of its own.
                "--exclude-should-panic" | "--force-run-in-process" => {}
                "--skip" | "--color" | "--format" | "--logfile" | "-Z" => {
                    passed.push(value().map_or(word.clone(), |value| format!("{flag}={value}")));
                }
                _ if word.starts_with('-') => passed.push(word),
                _ => filters.push(word),
            }
        }
        let jobs = threads.map(|count| {
            count
                .trim()
                .parse()
                .map_err(|_| format!("the number of test threads must be above 0, not \"{count}\""))
        });
        if passed.iter().any(|word| word == "--format=junit") {
            return Err(Error::new("for JUnit, set RUNBOOKS_JUNIT=FILE"));
        }
        // `cargo test -q` adds `--quiet`, which libtest lets `--format` override.
        if passed.iter().any(|word| word.starts_with("--format")) {
            passed.retain(|word| word != "--quiet" && word != "-q");
        }
        let printing = match libtest_mimic::Arguments::try_parse_from(passed) {
            Ok(printing) => printing,
            Err(help) if !help.use_stderr() => help.exit(),
            Err(error) => {
                return Err(Error::new(error.to_string().trim_start_matches("error: ").trim_end()));
            }
        };
        Ok(Self {
            printing,
            jobs: jobs.transpose().map_err(Error::new)?,
            shows_output,
            fails_fast,
            filters,
        })
    }

    /// `runbook` is the one that the test is a cell of.
    pub(crate) fn selects(&self, name: &str, runbook: Option<&Runbook>, is_ignored: bool) -> bool {
        let fits = |filter: &String| {
            if self.printing.exact { name == filter } else { name.contains(filter) }
        };
        let takes = |filter: &String| {
            fits(filter) || runbook.is_some_and(|runbook| is_file_of(filter, runbook))
        };
        (self.filters.is_empty() || self.filters.iter().any(takes))
            && !self.printing.skip.iter().any(fits)
            && (is_ignored || !self.printing.ignored)
    }

    /// A tool that asks for a runbook by its file must not be told "0 passed".
    pub(crate) fn check_paths(
        &self,
        project: &Project,
        runbooks: &[Arc<LoadedRunbook>],
    ) -> Result<(), Error> {
        // A path with a typo in it is no file, but still looks like one.
        let is_path = |filter: &&String| {
            let has_extension = Path::new(filter).extension().is_some();
            filter.contains('/')
                && (project.root.join(filter).is_file()
                    || has_extension && !filter.contains([' ', ':']))
        };
        let is_here = |filter: &String| {
            runbooks.iter().map(|loaded| &loaded.runbook).any(|runbook| {
                is_file_of(filter, runbook)
                    || runbook.steps.iter().any(|step| step.title.contains(filter))
            })
        };
        match self.filters.iter().filter(is_path).find(|filter| !is_here(filter)) {
            Some(path) => Err(Error::new(format!(
                "{path} is not a runbook of this test target; check the path, give it a module, \
                 or add it to `runbooks!`"
            ))),
            None => Ok(()),
        }
    }

    /// Whether the filters name tests of other runbooks only.
    pub(crate) fn rules_out(&self, id: &str) -> bool {
        let names_it =
            |filter: &String| filter.strip_prefix(id).is_some_and(|rest| rest.starts_with("::"));
        self.printing.exact && !self.filters.is_empty() && !self.filters.iter().any(names_it)
    }
}

/// Whether the command line asks for a list. This is known even where it is refused.
pub(crate) fn asks_for_list() -> bool {
    std::env::args_os().any(|word| word == "--list" || word == "--bench")
}

fn unsupported(flag: &str, instead: &str) -> Error {
    Error::new(format!("leave out {flag}: {instead}"))
}

/// The plugin selects a runbook's tests by the paths in its `scripts`.
fn is_file_of(filter: &str, runbook: &Runbook) -> bool {
    let path = filter.trim_start_matches("./");
    runbook.source.path == path || runbook.front.scripts.iter().any(|script| script == path)
}
