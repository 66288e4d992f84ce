//! Keeps the reply on which a cell fails.

use std::collections::BTreeMap;

use runbook_format::phrases::api::Checks;
use runbook_format::request::Request;

use super::state::PassState;
use crate::results::{Observation, ObservedBody};
use crate::{Error, Response};

impl PassState {
    /// `response` answered `request`, which is the step's own or a read-back, and failed `checks`.
    pub(crate) fn observe(
        &self,
        request: &Request,
        checks: &Checks,
        response: &Response,
        error: &Error,
    ) {
        let Some((cell, step)) = self.context.cell().zip(self.context.api_step()) else { return };
        if !error.is_failure() {
            return;
        }
        let bound = self.names.bound();
        let all = bound.iter().map(|(name, _)| name.as_str()).chain(["unique", "role", "base url"]);
        let mut names = BTreeMap::new();
        for name in all.chain(request.names()).chain(checks.names()) {
            if let Some(Ok(binding)) = self.names.find(name) {
                names.insert(name.to_owned(), binding.value.node().raw().to_owned());
            }
        }
        let is_own = |name: &str| {
            name == "unique"
                || name.starts_with("new uuid")
                || self.context.script.names.is_captured(name)
        };
        let is_private = self.context.environment.app.is_in_process()
            || !request.method.is_safe()
            || request.target.value.names().any(is_own);
        let mut read_backs = step.expected.of(cell).read_backs();
        self.transcript.set_observation(Observation {
            read_back: read_backs.position(|it| it.request.target.span == request.target.span),
            status: response.status(),
            is_unstated: checks.open_status.is_some(),
            body: response.text().map_or(ObservedBody::NotKept, ObservedBody::of),
            block_at: checks.body.as_ref().map(|block| block.span.start),
            names,
            is_shared: !is_private,
            failed_at: error.findings.iter().map(|finding| finding.span.start).collect(),
        });
    }
}
