//! `wrong-parent`: a record of another pass, under a parent that the role may reach.

use reqwest::Method;
use runbook_format::config::ProbeKind;

use super::attempt::{Attempt, Verdict};
use super::lasting::LastingStep;
use super::views::Views;
use super::visit::{Visit, cell_at};
use super::{document, records, route};
use crate::Result;
use crate::http::Values;
use crate::pass::{Origin, Phase};

/// `donor` is a pass of another case, which has come as far as the step.
pub(super) async fn run(
    attempt: &mut Attempt<'_>,
    donor: &mut Visit,
    parent: &str,
    child: &str,
) -> Result<Verdict> {
    let (pass, other) = (attempt.pass, donor.runner.pass.clone());
    other.enter(Phase::Step(cell_at(&other.context.plan, attempt.probe.step)));
    donor.runner.given(attempt.probe.step).await?;
    let value = other.names.value(child)?;
    if pass.names.value(parent)? == other.names.value(parent)? || pass.names.value(child)? == value
    {
        return Ok(Verdict::Moot);
    }
    let shadowed = pass.names.shadow(vec![(child.to_owned(), value.clone())], Origin::Code);
    let request = attempt.step_request().await;
    pass.names.restore(shadowed);
    let request = request?;
    if attempt.objection(&request).await?.is_some() || document::is_open(pass, &request) {
        return Ok(Verdict::Moot);
    }
    let setups =
        other.context.script.preconditions.iter().filter_map(|setup| setup.account.clone());
    let mut readers: Vec<_> = attempt
        .probe
        .reader
        .iter()
        .cloned()
        .chain(setups)
        .chain(other.context.plan.key.role.clone())
        .collect();
    readers.dedup();
    let mut views = Views::open(&mut donor.runner, attempt.written, Vec::new(), &readers).await?;
    views.all.retain(|view| records::is_private(&view.written, &other));
    views.settle(&mut donor.runner).await?;

    let sent = attempt.send(request, route::line(attempt.written), None).await?;
    donor.runner.is_spoiled |= attempt.runner.is_spoiled;
    sent.require_an_answer()?;
    if !sent.response.is_success() {
        return Ok(Verdict::Clean);
    }
    attempt.capture(&sent).await?;
    // A 2xx may also be an empty list, a `PUT` that made a record, or a `DELETE` of nothing.
    let reached_it = if sent.request.is_write() {
        views.change(&mut donor.runner, &sent.request).await?.is_some()
            || views.all.is_empty() && ![Method::PUT, Method::DELETE].contains(&sent.request.method)
    } else {
        let values = records::values_in(sent.response.bytes());
        let is_the_same =
            views.all.first().is_some_and(|view| view.first.bytes() == sent.response.bytes());
        values
            .iter()
            .any(|it| it.contains(&other.context.unique) && !sent.request.url().contains(it))
            || !values.is_empty() && is_the_same && route::ends_in_a_name(attempt.written)
            || values.contains(&*value.text())
    };
    if !reached_it {
        return Ok(Verdict::Clean);
    }
    let case = other.context.plan.data_case.as_ref().map(ToString::to_string).unwrap_or_default();
    let message = format!(
        "{} got {} from `{}` with the `<{child}>` of another `<{parent}>`, which is of the case {case}",
        attempt.who(),
        sent.status(),
        sent.line,
    );
    let mut step = LastingStep::new(
        "A record is not reached under another parent",
        attempt.written.clone(),
        "403 or 404.".into(),
    );
    step.donor = Some((&other.context.plan, child));
    let paste = attempt.paste(step);
    let place = (message, attempt.written.target.span);
    Ok(Verdict::Found(vec![attempt.discovery(ProbeKind::WrongParent, &sent, place, paste)]))
}
