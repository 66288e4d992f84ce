//! Hands each reply that has passed to [`mutation`](crate::mutation), in a run that asks for that.

use runbook_core::diagnostic::Span;
use runbook_core::json::Location;
use runbook_core::lock;
use runbook_format::phrases::api::Checks;
use runbook_format::script::ApiStep;
use runbook_format::{Outcome, PlannedCell, Role};

use super::captures::Prepared;
use super::checker::{Checker, UserThread};
use crate::check::{Names, Reply};
use crate::mutation::{Change, Mutant, accepts, try_mutants};
use crate::{Response, Result};

impl<U: UserThread> Checker<'_, U> {
    pub(crate) fn is_mutating(&self) -> bool {
        self.pass.context.environment.settings.mutate
    }

    /// For the reply to the request at `span`, which has passed `checks`.
    pub(crate) async fn mutate(
        &mut self,
        checks: &Checks,
        response: &Response,
        span: Span,
    ) -> Result {
        let role = self.pass.context.role().cloned();
        self.tally(checks, response, span, role.as_ref(), try_mutants).await
    }

    /// Gives the reply of an allowed role to each `partial` line of the step. Another pass has other
    /// ids, and would refuse it for that alone, so this pass's names are used.
    pub(crate) async fn give_to_partial_roles(
        &mut self,
        step: &ApiStep,
        cell: PlannedCell,
        response: &Response,
        span: Span,
    ) -> Result {
        let context = self.pass.context.clone();
        for (index, line) in context.runbook.steps[cell.step].role_lines.iter().enumerate() {
            let is_of_this_case = line.cases.is_empty()
                || line
                    .cases
                    .iter()
                    .any(|case| Some(&case.value) == context.plan.data_case.as_ref());
            if line.outcome.value == Outcome::Partial && is_of_this_case {
                let checks = &step.expected.of(PlannedCell { line: Some(index), ..cell }).checks;
                self.tally(
                    checks,
                    response,
                    span,
                    Some(&line.role.value),
                    |checks, reply, names| {
                        let survives = accepts(checks, reply, names);
                        vec![Mutant {
                            location: Location::default(),
                            change: Change::FullReply,
                            survives,
                        }]
                    },
                )
                .await?;
            }
        }
        Ok(())
    }

    async fn tally(
        &mut self,
        checks: &Checks,
        response: &Response,
        span: Span,
        role: Option<&Role>,
        mutants_of: fn(&Checks, &Reply<'_>, &Names) -> Vec<Mutant>,
    ) -> Result {
        let (context, names) = (&self.pass.context, &self.pass.names);
        let Some(step) = context.step_index() else { return Ok(()) };
        let names = Prepared::unrestricted(checks, None, names).meanings(names);
        let mutants = if names.has_custom_types() {
            let (checks, response) = (checks.clone(), response.clone());
            self.user.run(move || mutants_of(&checks, &response.as_reply(), &names)).await?
        } else {
            mutants_of(checks, &response.as_reply(), &names)
        };
        lock(&context.environment.mutants).add(
            (&context.runbook, step, span),
            role,
            checks.is_read_by_code,
            mutants,
        );
        Ok(())
    }
}
