//! The user's set-up that runs once for a run, and its teardown.

#[cfg(unix)]
mod keeper;
#[cfg(unix)]
mod link;
mod local;
mod run;

use std::sync::Arc;

#[cfg(unix)]
pub(crate) use keeper::keep_set_up;
pub use run::Run;
pub(crate) use run::SetUpFunction;

use crate::environment::Environment;
use crate::runtime::Fixture;
use crate::{Cancel, Result};

/// The set-up, as one process sees it.
#[derive(Default)]
pub(crate) struct SetUp {
    function: Option<Arc<SetUpFunction>>,
    /// `None` until a run has needed it.
    result: Option<Result>,
    /// Where it ran in this process.
    fixture: Option<Fixture>,
    /// Where another process keeps it.
    #[cfg(unix)]
    link: Option<link::Link>,
}

impl SetUp {
    pub(crate) fn new(function: Option<Arc<SetUpFunction>>) -> Self {
        Self { function, ..Self::default() }
    }

    /// Sets up, unless that has been tried, and gives the set-up's names their values.
    pub(crate) async fn ensure(&mut self, environment: &Environment) -> Result {
        let Some(function) = self.function.clone() else { return Ok(()) };
        if let Some(result) = &self.result {
            return result.clone();
        }
        let values = self.start(function, environment).await;
        let result =
            values.map(|values| environment.values.add_set_up(values, &environment.secrets));
        self.result.insert(result.map_err(|error| error.within("the run's set-up"))).clone()
    }

    async fn start(
        &mut self,
        function: Arc<SetUpFunction>,
        environment: &Environment,
    ) -> Result<run::Values> {
        #[cfg(unix)]
        if let Some(nextest) = &environment.settings.nextest {
            return link::join(&mut self.link, nextest, &environment.project).await;
        }
        let (fixture, values) = local::start(function, environment)?;
        self.fixture = Some(fixture);
        values.await
    }

    /// Tears down, unless other processes of the run still need the set-up. Gives the failures, masked.
    pub(crate) async fn finish(
        &mut self,
        environment: &Environment,
        cancel: &Cancel,
    ) -> Vec<String> {
        #[cfg(unix)]
        if let (Some(nextest), Some(_)) = (&environment.settings.nextest, self.function.take()) {
            return link::leave(self.link.take(), nextest, cancel).await;
        }
        let _ = cancel;
        match self.fixture.take() {
            Some(fixture) => local::tear_down(fixture, environment).await,
            None => Vec::new(),
        }
    }
}
