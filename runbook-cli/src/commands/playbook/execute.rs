//! `playbook run` and `playbook rollback`. Only a person at the terminal can approve.

use std::cell::Cell;

use runbook_playbook::evidence::Outcome;
use runbook_playbook::{Agent, Error, Evidence, Plan, Terminal};

use crate::exit::Exit;
use crate::global::Global;
use crate::output;

pub(super) fn run(
    global: &Global,
    agent: &Agent,
    id: &str,
    targets: &[String],
) -> Result<Exit, Error> {
    let book = agent.playbook(id)?.build()?;
    carry_out(global, book.plan(targets))
}

pub(super) fn roll_back(global: &Global, agent: &Agent, run: &Evidence) -> Result<Exit, Error> {
    let book = agent.playbook(&run.header.playbook_id)?.build()?;
    carry_out(global, book.plan_rollback(run))
}

fn carry_out(
    global: &Global,
    plan: impl Future<Output = Result<Plan, Error>>,
) -> Result<Exit, Error> {
    let was_interrupted = Cell::new(false);
    let stop = async {
        Terminal::ctrl_c().await;
        was_interrupted.set(true);
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let done =
        runtime.block_on(async { plan.await?.approve(&Terminal).await?.execute_until(stop).await });
    let (evidence, exit) = match done {
        Ok(evidence) => (evidence, Exit::Success),
        Err(Error::Unsuccessful(evidence)) if was_interrupted.get() => {
            (*evidence, Exit::Interrupted)
        }
        Err(Error::Unsuccessful(evidence)) => (*evidence, Exit::Findings),
        Err(error) => return Err(error),
    };
    if global.json {
        output::json(&evidence);
        return Ok(exit);
    }
    // A playbook that only reads has shown no one what it found.
    if let (None, Some(state), Exit::Success) = (&evidence.approval, &evidence.before_state, exit) {
        say!("{state}\n");
    }
    say!("{}", evidence.summary());
    if evidence.outcome == Outcome::Failed && !evidence.remaining_writes().is_empty() {
        let run = evidence.header.undoes.as_ref().unwrap_or(&evidence.header.run);
        say!("To run its rollback steps: runbook playbook rollback {run}");
    }
    Ok(exit)
}
