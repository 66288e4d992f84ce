//! What a runbook does that may change the app.

use super::Script;
use crate::{Runbook, Surface};

impl Script {
    /// Each request whose method is not safe, with its line. Any step in a browser may write too.
    pub fn writes(&self, runbook: &Runbook) -> Vec<String> {
        let mut requests = Vec::from_iter(self.preconditions.iter().map(|setup| &setup.request));
        for step in &self.steps {
            requests.extend(step.api_requests());
        }
        requests.extend(self.cleanup.iter().map(|setup| &setup.request));

        let mut writes = Vec::new();
        for request in requests.into_iter().filter(|request| !request.method.is_safe()) {
            let (file, _) = runbook.source.locate(request.target.span);
            let line = runbook.source.line(request.target.span);
            writes.push(format!("{} at {}:{line}", request.method, file.path));
        }
        if runbook.front.surface == Surface::Ui {
            writes.push("its steps in a browser".into());
        }
        writes.dedup();
        writes
    }
}
