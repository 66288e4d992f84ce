//! The `runbook` command: arguments and printing.

#[macro_use]
mod output;
mod accept;
mod affected;
mod cargo;
mod changes;
mod commands;
mod coverage_grid;
mod describe;
mod draft;
mod exit;
mod git;
mod global;
mod help;
mod import;
mod junit_xml;
mod report;
mod runs;
mod test_code;
mod workspace;

use std::io::ErrorKind;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use commands::{
    check, coverage, edit, init, junit, list, mutate, new, passes, phrases, playbook, probe,
    record, run, scaffold, status,
};
use exit::{Exit, Result};
use global::Global;

/// A run is mostly small allocations, which take a sixth of its CPU with the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Checks, runs and records Markdown runbooks.
#[derive(Parser)]
#[command(
    name = "runbook",
    version,
    after_help = "`runbook COMMAND --help` shows the options of a command.\n\
        Exit codes: 0 success, 1 something is invalid, failed or blocked, 2 the command could not do its job."
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

/// The headings of `--help`, each with the first of its commands below.
const GROUPS: [(&str, &str); 7] = [
    ("Write runbooks", "init"),
    ("Check and run them", "check"),
    ("Find gaps and access bugs", "probe"),
    ("Read and record results", "status"),
    ("Edit runbooks and their recorded results", "last-run"),
    ("Pipelines and playbooks", "pipeline"),
    ("Set up your shell", "completions"),
];

#[derive(Subcommand)]
enum Command {
    /// Set up a project: the config, a first runbook and, in a crate, its test target
    Init(init::Arguments),
    /// Write a new draft runbook
    New(new::Arguments),
    /// Write draft runbooks from an OpenAPI document, a HAR file or curl commands
    Import(commands::import::Arguments),
    /// Print Rust stubs for the sentences of a runbook that are not built-in phrases
    Scaffold(scaffold::Arguments),
    /// Update the failed steps of the last run to expect the responses that they got
    Accept(commands::accept::Arguments),
    /// List the built-in phrases of an api step, with examples
    Phrases(phrases::Arguments),
    /// Find mistakes in runbooks and their Rust tests, without running or compiling
    Check(check::Arguments),
    /// Run the runbooks that need no Rust code
    Run(run::Arguments),
    /// List runbooks
    List(list::Arguments),
    /// List the tests of a runbook: one for each step, role and case
    Passes(passes::Arguments),
    /// Look for access bugs that no step checks, with requests derived from the runbooks
    Probe(probe::Arguments),
    /// Run once, and list the changes to a response that no check would notice
    Mutate(mutate::Arguments),
    /// Show which operations of an API the runbooks test for each role
    Coverage(coverage::Arguments),
    /// Show what changed in who may do what since a git revision, as Markdown for a pull request
    Diff(commands::diff::Arguments),
    /// Show each runbook's recorded result, from its `last_run`
    Status(status::Arguments),
    /// Write the last run as one HTML file
    Report(commands::report::Arguments),
    /// Save the last run, or the merged results of shards, in the runbooks
    Record(record::Arguments),
    /// Read a runbook's results from any test framework's JUnit file
    Junit(junit::Arguments),
    #[command(flatten)]
    Edit(edit::Command),
    /// Show and compare the runs of pipelines, and prune their recordings
    Pipeline(commands::pipeline::Arguments),
    /// Write, validate, run and roll back playbooks, and show the evidence of their runs
    Playbook(playbook::Arguments),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

fn main() -> ExitCode {
    let matches = help::grouped(Arguments::command(), &GROUPS).try_get_matches();
    let arguments = matches.and_then(|found| Arguments::from_arg_matches(&found));
    let arguments = arguments.unwrap_or_else(|error| {
        let lenient = Arguments::command().ignore_errors(true).try_get_matches();
        if error.use_stderr() && lenient.is_ok_and(|found| found.subcommand_name() == Some("run")) {
            run::refuse_arguments();
        }
        error.exit()
    });
    match dispatch(arguments).and_then(unless_output_was_lost) {
        Ok(exit) => ExitCode::from(exit as u8),
        Err(error) => {
            output::error(error);
            ExitCode::from(2)
        }
    }
}

fn unless_output_was_lost(exit: Exit) -> Result {
    match output::loss() {
        None => Ok(exit),
        Some(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(runbook_format::Error::new(format!("the output could not be written: {error}")))
        }
        Some(_) if exit == Exit::Success => Ok(Exit::OutputClosed),
        Some(_) => Ok(exit),
    }
}

fn dispatch(Arguments { command, global }: Arguments) -> Result {
    match command {
        Command::Init(arguments) => init::run(&global, arguments),
        Command::New(arguments) => new::run(&global, arguments),
        Command::Import(arguments) => commands::import::run(&global, arguments),
        Command::Scaffold(arguments) => scaffold::run(&global, arguments),
        Command::Check(arguments) => check::run(&global, arguments),
        Command::Run(arguments) => run::run(&global, arguments),
        Command::Accept(arguments) => commands::accept::run(&global, arguments),
        Command::Probe(arguments) => probe::run(&global, arguments),
        Command::Coverage(arguments) => coverage::run(&global, arguments),
        Command::Mutate(arguments) => mutate::run(&global, arguments),
        Command::List(arguments) => list::run(&global, arguments),
        Command::Passes(arguments) => passes::run(&global, arguments),
        Command::Diff(arguments) => commands::diff::run(&global, arguments),
        Command::Phrases(arguments) => phrases::run(&global, arguments),
        Command::Status(arguments) => status::run(&global, arguments),
        Command::Junit(arguments) => junit::run(&global, arguments),
        Command::Record(arguments) => record::run(&global, arguments),
        Command::Report(arguments) => commands::report::run(&global, arguments),
        Command::Pipeline(arguments) => commands::pipeline::run(&global, arguments),
        Command::Playbook(arguments) => playbook::run(&global, arguments),
        Command::Edit(command) => edit::run(&global, command),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "runbook", &mut script);
            say!("{}", String::from_utf8_lossy(&script));
            Ok(Exit::Success)
        }
    }
}
