//! A step's title and fields check nothing. So they may neither contradict it nor hold a claim.

use http::StatusCode;
use runbook_core::diagnostic::{Diagnostic, Spanned};

use super::api::ApiStep;
use super::endpoint::Endpoint;
use super::fault::Fault;
use super::given::Preparation;
use super::unread::stated_statuses;
use crate::syntax::Step;
use crate::text::strip_any_case;
use crate::{Role, Runbook};

/// A field is an id or a name. With more plain words than this, it is a sentence.
const MAX_WORDS: usize = 2;

pub(super) fn faults(runbook: &Runbook, step: &Step, api: Option<&ApiStep>) -> Vec<Fault> {
    let mut problems = Vec::from_iter(account_against_roles(runbook, step));
    for (label, field) in [("Requirement", &step.requirement), ("Design", &step.design)] {
        if let Some(field) = field {
            problems.extend(sentence_in(label, field, &field.value));
        }
    }
    if let Some(field) = &step.endpoint {
        let named = Endpoint::at_start(&field.value);
        let after = named.as_ref().map_or(0, |named| named.written.len());
        problems.extend(sentence_in("Endpoint", field, &field.value[after..]));
        if let Some(status) = api.and_then(|api| unexpected_status(&field.value[after..], api)) {
            let message =
                format!("`Endpoint:` says {status}, which no role and no read-back expects");
            problems.push(
                Diagnostic::new(field.span, message).help("keep only the method and the path"),
            );
        }
        if let (Some(named), Some(request)) = (named, api.and_then(|api| api.request.as_ref()))
            && !named.fits(request)
        {
            let message =
                format!("`Endpoint:` does not match the request that {} sends", step.id.value);
            let help = format!(
                "the step sends `{} {}`; correct the one or the other",
                request.method, request.target.value
            );
            problems.push(Diagnostic::new(field.span, message).help(help));
        }
    }
    problems.extend(api.and_then(|api| title_against_statuses(step, api)));
    problems.extend(api.and_then(|api| refusal_of_no_account(runbook, step, api)));
    problems.into_iter().map(Fault::from).collect()
}

fn sentence_in(label: &str, field: &Spanned<String>, text: &str) -> Option<Diagnostic> {
    let is_plain_word = |word: &&str| {
        word.contains(char::is_alphabetic)
            && !word.contains(|c: char| c.is_ascii_digit() || "/#".contains(c))
    };
    let is_sentence =
        |item: &str| item.split_whitespace().filter(is_plain_word).count() > MAX_WORDS;
    text.split(',').any(is_sentence).then(|| {
        Diagnostic::new(field.span, format!("nothing checks the words after `{label}:`"))
            .help("the field takes only an id; put a claim under `Expected:`, and a comment after `Note:`")
    })
}

/// A status that `label` states, and that the step does not expect.
fn unexpected_status(label: &str, api: &ApiStep) -> Option<u16> {
    let mut expected = Vec::new();
    for expectation in api.expected.iter() {
        expected.extend(expectation.checks.status.map(|status| status.value));
        if let Some((rows, column)) = api.rows.as_ref().zip(expectation.status_column) {
            expected.extend(rows.rows.iter().filter_map(|row| row.cells[column].status));
        }
        expected.extend(
            expectation.read_backs().filter_map(|read_back| Some(read_back.checks.status?.value)),
        );
    }
    // With no status at all, the step has a fault already, and with `?` it cannot pass.
    let is_known = !expected.is_empty() && api.expected.common.checks.open_status.is_none();
    let is_unexpected = |status| is_known && !expected.iter().any(|it| it.allows(status));
    let mut stated: Vec<u16> = stated_statuses(label).iter().map(|(status, _)| *status).collect();
    // In "Retries after a failure (503)", the status is an upstream's.
    if api.stubs.is_empty() {
        stated.extend(opening_status(label));
        stated.extend(closing_status(label));
    }
    stated.into_iter().find(|status| is_unexpected(*status))
}

/// That of "404 for a missing order", but not of "500 orders are listed".
fn opening_status(label: &str) -> Option<u16> {
    const NEXT_WORDS: [&str; 8] = ["for", "when", "if", "on", "without", "unless", "after", "with"];
    let (digits, rest) = label.trim_start().split_at_checked(3)?;
    let status = known_status(digits)?;
    let next_word = rest.strip_prefix(' ').and_then(|rest| rest.split(' ').next());
    let stands_alone = rest.is_empty()
        || rest.starts_with(": ")
        || next_word.is_some_and(|word| NEXT_WORDS.contains(&word))
        || strip_any_case(rest.trim_start(), status.canonical_reason()?).is_some();
    stands_alone.then_some(status.as_u16())
}

/// That of "Missing order (404)" and of "Missing order → 404".
fn closing_status(label: &str) -> Option<u16> {
    let label = label.trim_end_matches([')', '.', '`']);
    let (before, digits) = label.split_at_checked(label.len().checked_sub(3)?)?;
    let status = known_status(digits)?.as_u16();
    let before = before.trim_end_matches([' ', '`']).to_ascii_lowercase();
    let ends_in = |marks: &[&str]| marks.iter().any(|mark| before.ends_with(mark));
    // "Page size (100)" gives an amount.
    let may_be_amount = [100, 101, 102, 200, 300, 500].contains(&status);
    let is_status =
        ends_in(&["→", "->", "=>"]) || !may_be_amount && ends_in(&["(", ":", " -", "–", "—"]);
    is_status.then_some(status)
}

fn known_status(digits: &str) -> Option<StatusCode> {
    digits.parse::<StatusCode>().ok().filter(|status| status.canonical_reason().is_some())
}

fn title_against_statuses(step: &Step, api: &ApiStep) -> Option<Diagnostic> {
    let status = unexpected_status(&step.title, api)?;
    let message = format!(
        "the title of {} says {status}, which no role and no read-back expects",
        step.id.value
    );
    Some(
        Diagnostic::new(step.id.span, message)
            .help("correct the title, or the status after `Expected:`"),
    )
}

/// Refuses an `As:` that would sign one role in as another.
fn account_against_roles(runbook: &Runbook, step: &Step) -> Option<Diagnostic> {
    if runbook.front.is_migrating() {
        return None;
    }
    let Spanned { value: account, span } = step.account.as_ref()?;
    let runs = |role: &&Role| step.roles.is_empty() || step.roles.iter().any(|r| r.value == **role);
    let other = runbook.front.roles.iter().filter(runs).find(|role| *role != account)?;
    let message =
        format!("{} runs as {other}, but `As:` would sign it in as {account}", step.id.value);
    let help = format!("replace it with `Roles: {account}`, or with role lines");
    Some(Diagnostic::new(*span, message).help(help))
}

/// With no `As:`, a step is anonymous. Its 403 would read as that of an account which the runbook lists.
fn refusal_of_no_account(runbook: &Runbook, step: &Step, api: &ApiStep) -> Option<Diagnostic> {
    let listed = runbook.front.accounts.iter().find(|account| !account.is_anonymous())?;
    let status = api.expected.common.checks.status.filter(|it| it.value.names(403))?;
    let is_unsigned = step.account.is_none()
        && api.before.iter().all(|it| matches!(it, Preparation::Wait(_)))
        && api.request.as_ref()?.headers.iter().all(|(_, value)| value.value.as_text().is_some());
    is_unsigned.then(|| {
        let message = format!(
            "{} has no `As:`, so it is sent without credentials, and its 403 says nothing about \
             {listed}",
            step.id.value
        );
        Diagnostic::new(status.span, message)
            .help(format!("write `As: {listed}`, or `As: anonymous`"))
    })
}
