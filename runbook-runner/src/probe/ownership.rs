//! A run with no finding must not be taken to mean that each user's records are safe from others.

use reqwest::Method;
use runbook_format::request::Request;

use super::rules::Rules;
use super::{records, route};

/// The probe that cannot be made and why, if the step changes a record that its own role has made.
pub(super) fn gap(rules: &Rules<'_>, step: usize, request: &Request) -> Option<(String, String)> {
    let changes_it = matches!(request.method, Method::PUT | Method::PATCH | Method::DELETE);
    if !changes_it || !rules.says_nothing_of_owners() {
        return None;
    }
    let record = route::path_names(request).pop()?;
    let mut of_steps = rules.script.steps.iter().filter_map(route::of_step);
    if !of_steps.any(|(api, sent)| records::makes(sent, &api.expected.common().checks, &record)) {
        return None;
    }
    let why = "each role changes only its own record here, and nothing says whether it may change \
               another user's; declare the cases `own` and `foreign` in roles.json";
    Some((format!("ownership {}", rules.runbook.steps[step].id.value), why.into()))
}
