//! One `http` block of Preconditions or Cleanup.

use reqwest::Method;
use runbook_format::script::SetupRequest;

use crate::Result;
use crate::error::ErrorKind;
use crate::pass::PassState;
use crate::user_code::UserCode;

/// When a `DELETE` may find its record gone. If it always could, a mistyped URL would leave data
/// behind in every run.
#[derive(Clone, Copy)]
pub(super) enum MayBeGone {
    Never,
    IfDeletedOrNeverMade,
    /// Preconditions failed, so the record may never have been made.
    Always,
    /// The same, and any other request may find nothing to undo.
    OrNeverDone,
}

/// Sends the request, if it is for the case of this pass.
pub(super) async fn send(
    setup: &SetupRequest,
    may_be_gone: MayBeGone,
    pass: &PassState,
    code: &mut UserCode,
) -> Result {
    if setup.case.is_some() && setup.case != pass.context.plan.data_case {
        return Ok(());
    }
    pass.transcript.start_anew();
    let request = code.checker(pass).request(&setup.request, setup.account.as_ref()).await?;
    let line = format!("{} {}", request.method, request.url.path());
    let may_be_undone =
        matches!(may_be_gone, MayBeGone::OrNeverDone) && request.method != Method::DELETE;
    // A role that Preconditions refused is refused here too, and has left nothing behind.
    let was_never_made =
        matches!(may_be_gone, MayBeGone::Always) && pass.history.was_never_made(&request.url);
    let may_be_gone = request.method == Method::DELETE
        && match may_be_gone {
            MayBeGone::Never => false,
            MayBeGone::IfDeletedOrNeverMade => {
                pass.history.has_deleted(&request.url) || pass.was_kept_from_making(&request.url)
            }
            MayBeGone::Always | MayBeGone::OrNeverDone => true,
        };
    // Some apps refuse a record that is gone, so as not to tell which ones exist.
    let is_surely_gone = may_be_gone
        && pass.history.has_deleted(&request.url)
        && !pass.history.has_seen_exist(&request.url);
    let mut checker = code.checker(pass);
    let exchange = async {
        // Cleanup passes over a missing name. That is right only before it has sent anything, and
        // only for a name that some other pass gives a value.
        let checks =
            checker.prepare(&setup.checks, Some(&request)).map_err(|error| match &error.kind {
                ErrorKind::Unbound(name) if !pass.context.script.names.gets_a_value(name) => {
                    error.into_blocked()
                }
                _ => error,
            })?;
        let response = checker.send(request).await?;
        let status = response.status();
        if may_be_gone && matches!(status, 404 | 410)
            || is_surely_gone && status == 403
            || was_never_made && matches!(status, 401 | 403)
            || may_be_undone && matches!(status, 404 | 409 | 410)
        {
            return Ok(());
        }
        let checked = checker.check(&checks, &response).await;
        let checked =
            checked.map_err(|error| if error.is_unbound() { error.into_blocked() } else { error });
        if matches!(status, 401 | 403) && setup.account.is_none() {
            let help = "this was sent as the role under test; to send it as another, start with `As admin,`";
            return checked.map_err(|error| error.help(help));
        }
        checked
    };
    let span = setup.request.target.span;
    let result = exchange.await.map_err(|error| error.within(line).at(span));
    pass.breaches.add_to(result, span)
}
