//! The approver that asks at the terminal.

use std::io::{self, IsTerminal, Write};

use crate::{Approver, Decision, Request, Result};

/// Asks the person at the terminal, who must type `yes`, and for a destructive playbook each target.
///
/// It refuses unless standard input and standard error are both a terminal, and it drops whatever was
/// typed before the question. No flag or variable changes that. The record names the system's user.
#[derive(Debug, Clone, Copy)]
pub struct Terminal;

impl Terminal {
    /// Ends at the first Ctrl-C, for [`Approved::execute_until`](crate::Approved::execute_until). From
    /// then on, another one ends the program at once.
    ///
    /// Ctrl-C no longer ends the program by itself once this has been polled.
    pub async fn ctrl_c() {
        if tokio::signal::ctrl_c().await.is_err() {
            return std::future::pending().await;
        }
        let _ = writeln!(io::stderr(), "\nPress Ctrl-C again to kill the run instead of waiting.");
        tokio::spawn(async {
            let _ = tokio::signal::ctrl_c().await;
            let what = "a write that was running has an unknown effect, and the evidence names it";
            let _ = writeln!(io::stderr(), "\nThe run is left unfinished: {what}.");
            std::process::exit(130);
        });
    }
}

impl Approver for Terminal {
    async fn decide(&self, request: &Request<'_>) -> Result<Decision> {
        if !io::stdin().is_terminal() || !io::stderr().is_terminal() {
            return Err("there is no terminal at which a person could approve it".into());
        }
        let identifiers = if request.needs_identifiers() { request.targets.len() } else { 0 };
        let shown = request.to_string();
        tokio::task::spawn_blocking(move || ask_person(&shown, identifiers)).await?
    }
}

fn ask_person(request: &str, identifiers: usize) -> Result<Decision> {
    // Held to the end, so that the questions of two plans do not mix.
    let mut input = io::stdin().lock();
    // From the user's id, which unlike `USER` cannot be set at will.
    let user = whoami::username().unwrap_or_else(|_| unnamed_user());
    writeln!(io::stderr(), "{request}\n")?;
    #[cfg(unix)]
    rustix::termios::tcflush(io::stdin(), rustix::termios::QueueSelector::IFlush)?;
    let mut ask = |question: &str| -> io::Result<String> {
        write!(io::stderr(), "{question}")?;
        let mut answer = String::new();
        io::BufRead::read_line(&mut input, &mut answer)?;
        // Input that ends without Enter is no answer.
        Ok(answer.strip_suffix('\n').unwrap_or_default().trim().to_owned())
    };
    if !ask("Type yes to approve: ")?.eq_ignore_ascii_case("yes") {
        return Ok(Decision::refuse(user, "the answer was not yes"));
    }
    let typed = (1..=identifiers).map(|number| {
        ask(&format!("This is destructive. Type target {number} of {identifiers}: "))
    });
    Ok(Decision::approve(user).typed(typed.collect::<io::Result<Vec<_>>>()?))
}

/// The name for a user that the system cannot look up, as is common in a container.
fn unnamed_user() -> String {
    #[cfg(unix)]
    return format!("user {}", rustix::process::getuid().as_raw());
    #[cfg(not(unix))]
    "an unnamed user".to_owned()
}
