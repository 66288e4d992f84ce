//! What a step sent and saw, as labelled rows.

use runbook_core::diagnostic::printable;
use runbook_core::json::{Node, compact_start};
use runbook_core::secrets::{Fragment, Secrets};
use runbook_format::Runbook;

use super::app_log;
use super::shell::curl;
use crate::mock::OutboundCall;
use crate::pass::{Evidence, KeptBody, Origin, UsedName};

const BODY_BYTES: usize = 1500;
const VALUE_BYTES: usize = 200;

/// Each row stands after a line break. `more` are rows for the end, which hold no secret.
pub(crate) fn describe_evidence(
    evidence: &Evidence,
    runbook: &Runbook,
    secrets: &Secrets,
    more: &[(&str, String)],
) -> String {
    let mut rows = Vec::new();
    for exchange in &evidence.exchanges {
        let request = &exchange.request;
        let line = secrets.mask(&format!("{} {}", request.method, request.url));
        let sent = body(&exchange.sent, secrets);
        rows.push(("request", format!("{line} as {}\n{sent}", request.account)));
        if let Some(response) = &exchange.response {
            let (status, took) = (response.status, response.elapsed);
            let received = body(&response.body, secrets);
            rows.push(("response", format!("{status} in {took:.0?}\n{received}")));
        }
    }
    for OutboundCall { upstream, call, got, .. } in &evidence.outbound_calls {
        let (line, sent) = (
            secrets.excerpt(&call.line(), BODY_BYTES),
            body(&KeptBody::of_bytes(call.bytes()), secrets),
        );
        rows.push(("outbound", format!("{line} to {upstream}, which gave {got}\n{sent}")));
    }
    let names: Vec<_> = evidence.names.iter().map(|used| name(used, runbook, secrets)).collect();
    rows.push(("names", names.join("\n")));
    if let Some(screen) = &evidence.screen {
        rows.push(("page", secrets.mask(&screen.url)));
        rows.push(("console", secrets.excerpt(&screen.console.join("\n"), BODY_BYTES)));
        rows.push(("picture", screen.screenshot.clone().unwrap_or_default()));
        rows.extend(screen.design.as_ref().map(|design| ("design", design.finding.clone())));
    }
    for trajectory in &evidence.trajectories {
        rows.push(("calls", secrets.mask(&trajectory.drawing)));
    }
    rows.push(("app", app_log::excerpt(&evidence.app_lines, secrets)));
    rows.push(("output", app_log::excerpt(&evidence.shared_lines, secrets)));
    rows.push(("log", secrets.mask(&evidence.log.join("\n"))));
    if let Some(last) = evidence.exchanges.iter().rfind(|exchange| !exchange.is_a_strangers()) {
        rows.push(("curl", curl(last, secrets)));
    }
    let mut text = String::new();
    for (label, value) in rows.iter().chain(more).filter(|(_, value)| !value.is_empty()) {
        text += &format!("\n{label:<9}{}", value.trim_end().replace('\n', "\n         "));
    }
    printable(&text)
}

fn name(used: &UsedName, runbook: &Runbook, secrets: &Secrets) -> String {
    let origin = match used.origin {
        Origin::BuiltIn => "built in".into(),
        Origin::Given(source) => source.into(),
        Origin::Code => "bound by code".into(),
        Origin::Preconditions => "captured in Preconditions".into(),
        Origin::Step(step) => format!("captured by {}", runbook.steps[step].id.value),
        Origin::Row => "of a row".into(),
        Origin::FailedTry => "captured by a try that failed".into(),
        Origin::Cleanup => "captured in Cleanup".into(),
    };
    let value = secrets.excerpt(&used.value.node().compact(), VALUE_BYTES);
    format!("<{}> = {value} ({origin})", used.name)
}

fn body(body: &KeptBody, secrets: &Secrets) -> String {
    let KeptBody { is_cut, bytes_in_all, .. } = *body;
    let Some(text) = &body.text else {
        return format!("({bytes_in_all} bytes that cannot be read as text)");
    };
    let compact =
        if is_cut { compact_start(text) } else { Node::parse(text).ok().map(Node::compact) };
    let text = compact.as_ref().unwrap_or(text);
    secrets.excerpt_of(Fragment { text, is_cut, bytes_in_all }, BODY_BYTES)
}
