//! Runs the set-up and its teardown in this process.

use std::rc::Rc;
use std::sync::Arc;

use super::run::{Run, SetUpFunction, Values};
use crate::environment::Environment;
use crate::runtime::Fixture;
use crate::unique::unique_text;
use crate::{Cancel, Error, Result};

pub(super) fn start(
    function: Arc<SetUpFunction>,
    environment: &Environment,
) -> Result<(Fixture, impl Future<Output = Result<Values>> + use<>)> {
    let mut wait = environment.wait(&Cancel::new());
    // It may start a container, so it has as long as an app's command.
    wait.limit = wait.limit.max(crate::app::DEFAULT_START_TIMEOUT);
    Fixture::start(&wait, move |teardowns, wait| {
        let values = Rc::default();
        let run =
            Run { unique: unique_text(), values: Rc::clone(&values), teardowns: teardowns.clone() };
        wait.block_on(function(run))?;
        Ok(values.take())
    })
}

/// Gives the failures, masked.
pub(super) async fn tear_down(fixture: Fixture, environment: &Environment) -> Vec<String> {
    let failures = fixture.tear_down().await;
    failures.iter().map(|error| format!("the run's {}", masked(error, environment))).collect()
}

/// The error may quote a database's URL, which no request has shown to the secret detector.
pub(super) fn masked(error: &Error, environment: &Environment) -> String {
    let text = error.to_string();
    environment.secrets.find_in_text(&text);
    environment.secrets.mask(&text)
}
