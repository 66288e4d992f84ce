//! The code of the two playbooks. The first has Rust functions as its tools, and the second `psql`.

// It works on Unix file modes.
#[cfg(unix)]
pub mod files;
pub mod grants;

use std::process::ExitCode;

use runbook_playbook::prelude::*;

/// Runs a playbook on the targets of the command line. `AGENT` names another `agent.yaml`.
pub async fn run(book: fn(&Agent) -> Result<Book, Error>) -> ExitCode {
    let done = async {
        let agent =
            Agent::load(std::env::var("AGENT").unwrap_or(env!("CARGO_MANIFEST_DIR").into()))?;
        let (book, targets) = (book(&agent)?, std::env::args().skip(1));
        let approved = book.plan(targets).await?.approve(&Terminal).await?;
        let evidence = approved.execute_until(Terminal::ctrl_c()).await?;
        println!("{}", evidence.summary());
        Ok::<_, Error>(ExitCode::SUCCESS)
    };
    done.await.inspect_err(|error| eprintln!("error: {error}")).unwrap_or(ExitCode::FAILURE)
}
