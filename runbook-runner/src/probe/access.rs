//! Requests that must be refused: as another role, with bad credentials, or with another method.
//! Each refusal is also watched for what it changes, and for what it holds.

use reqwest::Method;
use runbook_core::diagnostic::Spanned;
use runbook_core::secrets::is_secret_name;
use runbook_format::config::ProbeKind;
use runbook_format::request::{self, Body};
use runbook_format::template::Template;
use runbook_format::{Outcome, Role};

use super::attempt::{Attempt, Discovery, Sent, Verdict};
use super::lasting::{self, LastingStep};
use super::model::Rule;
use super::report::Paste;
use super::seats::live_cell;
use super::views::{View, Views};
use super::{blocks, document, leaks, records, route};
use crate::auth::Forgery;
use crate::http::percent_encode;
use crate::pass::{Control, Refusal};
use crate::{Error, Request, Response, Result};

/// A request that is to be refused.
struct Intrusion<'a> {
    kind: ProbeKind,
    /// As a lasting step would have it.
    written: request::Request,
    request: Request,
    rule: &'a Rule,
    forgery: Option<Forgery>,
    /// Who sends it, in words.
    who: String,
}

pub(super) async fn as_role(attempt: &mut Attempt<'_>, rule: &Rule) -> Result<Verdict> {
    attempt.take_role().await?;
    let request = attempt.step_request().await?;
    let (kind, written, who) = (ProbeKind::UntestedRole, attempt.written.clone(), attempt.who());
    intrude(attempt, Intrusion { kind, written, request, rule, forgery: None, who }).await
}

pub(super) async fn with_bad_credentials(
    attempt: &mut Attempt<'_>,
    forgery: Option<Forgery>,
    rule: &Rule,
    may_try_password: bool,
) -> Result<Verdict> {
    let mut request = attempt.step_request().await?;
    if let Some(why) = attempt.objection(&request).await? {
        return Ok(Verdict::Skipped(why));
    }
    let (owner, accounts) = (request.account.clone(), &attempt.pass.accounts);
    let credentials = accounts.credentials(&owner).await?;
    let (who, token) = match forgery {
        None => ("a request with no credentials".into(), ""),
        Some(Forgery::Altered) if credentials.are_basic() && !may_try_password => {
            return Ok(Verdict::Moot);
        }
        // No runbook can derive them, so they are a value of the project's.
        Some(Forgery::Altered) => {
            (format!("{owner} with altered credentials"), "<ALTERED_CREDENTIALS>")
        }
        Some(_) if credentials.are_basic() => {
            ("a request with made-up credentials".into(), "bm9ib2R5Om5vbmU=")
        }
        Some(_) => ("a request with made-up credentials".into(), "made-up"),
    };
    let mut written = attempt.written.clone();
    if forgery.is_none() {
        request.account = Role::anonymous();
    } else {
        let mut headers = credentials.proof_headers(token);
        let cookies = accounts.get(&owner).session_cookies();
        if headers.is_empty() && !cookies.is_empty() {
            let pairs: Vec<_> = cookies.iter().map(|name| format!("{name}={token}")).collect();
            headers.push(("cookie".into(), pairs.join("; ")));
        }
        for (name, value) in headers {
            written
                .headers
                .push((name.parse()?, Spanned::new(Template::new(&value), written.target.span)));
        }
    }
    intrude(
        attempt,
        Intrusion { kind: ProbeKind::BadCredentials, written, request, rule, forgery, who },
    )
    .await
}

pub(super) async fn with_other_method(
    attempt: &mut Attempt<'_>,
    written: &request::Request,
    rule: &Rule,
) -> Result<Verdict> {
    let pass = attempt.pass;
    let mut request = pass.request(written, attempt.probe.role.as_ref())?;
    let Some(body) = document::sample_body(pass, &request) else { return Ok(Verdict::Moot) };
    // `DELETE /orders` would remove what is not ours.
    if request.is_write() && request.method != Method::POST && !records::is_private(written, pass) {
        return Ok(Verdict::Skipped("it could change data that no runbook has made"));
    }
    attempt.take_role().await?;
    let mut written = written.clone();
    if !body.is_null() {
        request.set_json(&body)?;
        let text = blocks::as_written(&body.to_string().replace('<', "\\u003c"), pass);
        written.body = Some(Spanned::new(Body::Written(text), written.target.span));
    }
    let (kind, who) = (ProbeKind::OtherMethod, attempt.who());
    intrude(attempt, Intrusion { kind, written, request, rule, forgery: None, who }).await
}

async fn intrude(attempt: &mut Attempt<'_>, intrusion: Intrusion<'_>) -> Result<Verdict> {
    let Intrusion { written, request, forgery, who, .. } = &intrusion;
    if let Some(why) = attempt.objection(request).await? {
        return Ok(Verdict::Skipped(why));
    }
    if document::is_open(attempt.pass, request) {
        return Ok(Verdict::Moot);
    }
    let mut views = None;
    if request.is_write() {
        let mut opened = open_views(attempt, written).await?;
        opened.settle(attempt.runner).await?;
        views = Some(opened);
    }
    let forged =
        forgery.map(|forgery| (forgery, Role::new(who.trim_start_matches("a request with "))));
    let sent = attempt.send(request.clone(), route::line(written), forged).await?;
    sent.require_an_answer()?;
    let got_in = got_in(attempt, &intrusion, &sent).await?;
    if forgery.is_none() {
        attempt.tried = Some((sent.line.clone(), got_in));
    }
    if got_in {
        let verdict = let_in(attempt, &intrusion, &sent).await?;
        // Another pass may have opened a path that all passes use: some servers refuse a list
        // only until one of its items is shared with the role.
        let is_common = !attempt.is_alone && !records::is_private(written, attempt.pass);
        if matches!(verdict, Verdict::Found(_)) && is_common && attempt.leftovers.is_empty() {
            attempt.tried = None;
            return Ok(Verdict::Suspect);
        }
        return Ok(verdict);
    }

    let mut found = Vec::new();
    if let Some(views) = &mut views
        && let Some(change) = views.change(attempt.runner, request).await?
    {
        attempt.runner.is_spoiled = true;
        let message = format!(
            "{who} got {} from `{}`, but the data changed: {}",
            sent.status(),
            sent.line,
            change.what
        );
        let (read, reader) = (route::line(&change.view.written), &change.view.request.account);
        let check = &change.check;
        let expected = format!("{}.\n\nRead-back: `{read}` as {reader} {check}", sent.status());
        let paste = attempt.paste(LastingStep::new(
            "A refused write changes nothing",
            written.clone(),
            expected,
        ));
        let place = (message, attempt.written.target.span);
        found.push(attempt.discovery(ProbeKind::DeniedWriteTookEffect, &sent, place, paste));
        if request.method == Method::POST {
            views.new_items.iter().try_for_each(|item| attempt.capture_from(item))?;
        }
        if !attempt.is_alone {
            return Ok(Verdict::Suspect);
        }
    }
    found.extend(leak(attempt, &intrusion, &sent, views).await?);
    if !found.is_empty() {
        return Ok(Verdict::Found(found));
    }
    if forgery.is_none() {
        require_signed_in(attempt, &sent).await?;
    }
    Ok(Verdict::Clean)
}

/// The step's read-backs, and the path of `written` with its parents.
pub(super) async fn open_views(
    attempt: &mut Attempt<'_>,
    written: &request::Request,
) -> Result<Views> {
    let (context, expected) = (&attempt.pass.context, &attempt.step.expected);
    let script = &context.script;
    // Where all data is private, only whoever made it can read it.
    let host =
        context.plan.key.role.as_ref().filter(|&host| Some(host) != attempt.probe.role.as_ref());
    let setups = script
        .preconditions
        .iter()
        .filter(|it| it.case.is_none() || it.case == context.plan.data_case);
    let makers = setups
        .chain(script.steps[attempt.probe.step].given_requests())
        .filter_map(|it| it.account.as_ref());
    let mut readers = Vec::new();
    let account = script.steps[attempt.probe.step].account.as_ref();
    for role in account.into_iter().chain(host).chain(&attempt.probe.reader).chain(makers) {
        if !readers.contains(role) {
            readers.push(role.clone());
        }
    }
    let read_backs = expected.common().read_backs().chain(expected.of(attempt.cell()).read_backs());
    let read_backs = read_backs.map(|it| (&it.request, it.account.as_ref())).collect();
    Views::open(attempt.runner, written, read_backs, &readers).await
}

/// Where a refusal is itself a 2xx, only the body tells.
async fn got_in(attempt: &mut Attempt<'_>, intrusion: &Intrusion<'_>, sent: &Sent) -> Result<bool> {
    if !sent.response.is_success() {
        return Ok(false);
    }
    let (cell, expected) = (attempt.cell(), &attempt.step.expected);
    if cell.outcome == Outcome::Denied
        && attempt.runner.checker().would_pass(&expected.of(cell).checks, &sent.response).await?
    {
        return Ok(false);
    }
    let lines = &attempt.pass.context.runbook.steps[cell.step].role_lines;
    let wraps_statuses =
        sent.request.is_write() && lines.iter().any(|line| line.outcome.value == Outcome::Partial);
    if intrusion.kind != ProbeKind::OtherMethod
        && (attempt.catalog.denies_with_success() || wraps_statuses)
    {
        return attempt
            .runner
            .checker()
            .would_pass(&expected.common().checks, &sent.response)
            .await;
    }
    Ok(true)
}

async fn let_in(
    attempt: &mut Attempt<'_>,
    intrusion: &Intrusion<'_>,
    sent: &Sent,
) -> Result<Verdict> {
    let Intrusion { kind, written, rule, who, .. } = intrusion;
    if *kind == ProbeKind::OtherMethod {
        remove_what_was_made(attempt, sent).await;
    } else {
        attempt.capture(sent).await?;
    }
    let got = format!("{who} got {} from `{}`", sent.status(), sent.line);
    let role = attempt.probe.role.clone().unwrap_or_else(Role::anonymous);
    let refusal = attempt.catalog.refusal_of(&role);
    let plan = &attempt.pass.context.plan;
    let own_cell = live_cell(plan, attempt.probe.step)
        .filter(|_| *kind == ProbeKind::UntestedRole && plan.key.role == attempt.probe.role);
    let title = match intrusion.forgery {
        Some(_) => "Bad credentials are refused".into(),
        None => {
            let path = route::path(written).replace('<', "{").replace('>', "}");
            format!("{} {path} is refused for {role}", written.method)
        }
    };
    let paste: Vec<Paste> = match own_cell {
        // A run fails on it already.
        Some(cell) if cell.line.is_some() => Vec::new(),
        Some(_) => lasting::role_line(attempt.pass, attempt.probe.step, &refusal),
        None => attempt.paste(LastingStep::new(&title, written.clone(), format!("{refusal}."))),
    };
    // A link or a token that the app gave out may be all the permission that it asks for.
    let carries_a_grant = own_cell.is_none()
        && (written.target.value.as_name().is_some() && sent.request.url.query().is_some()
            || attempt.written.target.value.names().any(is_secret_name));
    Ok(match rule {
        Rule::Denied(rule) if !carries_a_grant => {
            let place = (format!("{got}, but {}", rule.text), rule.span);
            Verdict::Found(vec![attempt.discovery(*kind, sent, place, paste)])
        }
        _ if intrusion.forgery.is_some() => Verdict::Moot,
        _ => {
            let place = (
                format!("{got}, and no runbook or permission says whether that is allowed"),
                written.target.span,
            );
            Verdict::Unstated(Box::new(attempt.discovery(*kind, sent, place, paste)))
        }
    })
}

/// Cleanup knows nothing of an operation that no step sends.
async fn remove_what_was_made(attempt: &mut Attempt<'_>, sent: &Sent) {
    if sent.request.method != Method::POST {
        return;
    }
    let own = &sent.request.url;
    let id = records::json_of(&sent.response)
        .and_then(|body| records::scalar(body.get("id").or(body.pointer("/data/id"))?));
    let below =
        id.map(|id| format!("{}/{}", own.path().trim_end_matches('/'), percent_encode(&id)));
    let url = sent.response.header("location").ok().or(below).and_then(|link| own.join(&link).ok());
    // Only what lies below the path is surely new.
    let is_new = |url: &reqwest::Url| {
        url.origin() == own.origin()
            && url.path().len() > own.path().len() + 1 - usize::from(own.path().ends_with('/'))
            && url.path().starts_with(own.path())
    };
    if let Some(url) = url.filter(|url| sent.status() == 201 && is_new(url)) {
        for account in attempt.probe.reader.iter().chain([&sent.request.account]) {
            let request = Request::new(account.clone(), Method::DELETE, url.clone());
            if attempt.runner.checker().send(request).await.is_ok_and(|it| it.is_success()) {
                return;
            }
        }
    }
    let why = format!("`{}` got {}, and nothing says how to undo it", sent.line, sent.status());
    attempt.leftovers.push(Error::failed(why));
}

async fn leak(
    attempt: &mut Attempt<'_>,
    intrusion: &Intrusion<'_>,
    sent: &Sent,
    views: Option<Views>,
) -> Result<Option<Discovery>> {
    let (pass, unique) = (attempt.pass, &attempt.pass.context.unique);
    let mut values = records::own_values(pass);
    // An account that has signed up is named by `<unique>`, and may be told its own name.
    values.retain(|value| !pass.accounts.signed_up_with(&sent.request.account, value));
    let mut suspects = leaks::given_away(values, &sent.request, &sent.response, unique);
    if suspects.is_empty() {
        return Ok(None);
    }
    let views = match views {
        Some(views) => views,
        None => open_views(attempt, &intrusion.written).await?,
    };
    let holds = |response: &Response, value: &String| {
        response.is_success()
            && records::values_in(response.bytes()).iter().any(|it| it.contains(value))
    };
    suspects.retain(|value| {
        let is_ours =
            |view: &View| value.contains(unique) || records::is_private(&view.written, pass);
        views.all.iter().any(|view| is_ours(view) && holds(&view.first, value))
    });
    // What the role may read in any case is no secret from it.
    for view in views
        .all
        .iter()
        .filter(|view| intrusion.forgery.is_none() && route::ends_in_a_name(&view.written))
    {
        if sent.request.is_write() && !suspects.is_empty() {
            let read = Request { account: sent.request.account.clone(), ..view.request.clone() };
            let response = attempt.runner.checker().send(read).await?;
            suspects.retain(|value| !holds(&response, value));
        }
    }
    let Some(value) = suspects.first() else { return Ok(None) };
    let message = format!(
        "{} got {} from `{}`, but the refusal holds \"{}\", a value of the record that the request did not",
        intrusion.who,
        sent.status(),
        sent.line,
        blocks::as_written(value, pass),
    );
    let expected = format!("{}. {}", sent.status(), blocks::lacks(value, pass));
    let paste = attempt.paste(LastingStep::new(
        "The refusal gives nothing away",
        intrusion.written.clone(),
        expected,
    ));
    let place = (message, attempt.written.target.span);
    Ok(Some(attempt.discovery(ProbeKind::RefusalLeaks, sent, place, paste)))
}

/// A role with a mistyped token is refused everywhere, which proves nothing.
async fn require_signed_in(attempt: &mut Attempt<'_>, sent: &Sent) -> Result {
    let has_whoami = attempt.pass.context.environment.project.config.harness.whoami.is_some();
    let looks_signed_out = sent.status() == 401 && !attempt.catalog.denies_with_401();
    match Control::of(attempt.pass, &sent.request.account) {
        Some(control) if has_whoami || looks_signed_out => {
            control.require(&Refusal { request: sent.request.clone(), status: sent.status() }).await
        }
        _ => Ok(()),
    }
}
