//! The parts of a step that a probe runs by themselves.

use runbook_format::PlannedCell;
use runbook_format::script::ApiStep;

use super::outbound::Outbound;
use super::{PassRunner, api, rows};
use crate::pass::{Captures, Checker};
use crate::user_code::UserCode;
use crate::{Request, Result};

impl PassRunner {
    pub(crate) fn checker(&mut self) -> Checker<'_, UserCode> {
        self.code.checker(&self.pass)
    }

    /// The values of the row at this index, in the current step's table.
    pub(crate) fn row_values(&self, row: usize) -> Result<Captures> {
        match self.pass.context.api_step().and_then(|step| step.rows.as_ref()) {
            Some(table) => rows::values(table, &table.rows[row], &self.pass),
            None => Ok(Vec::new()),
        }
    }

    /// The step's request, as the claims above `Expected:` leave it.
    pub(crate) async fn prepare(&mut self, step: &ApiStep) -> Result<Request> {
        api::prepare(step, &self.pass, &mut self.code).await
    }

    /// Lets the step's stubs answer.
    pub(crate) fn begin_probe(&self, step: &ApiStep, cell: PlannedCell) -> Result {
        Outbound::of(&self.pass).map_or(Ok(()), |outbound| outbound.begin_step(step, cell))
    }

    pub(crate) async fn end_probe(&self) {
        if let Some(outbound) = Outbound::of(&self.pass) {
            outbound.end_probe().await;
        }
    }
}
