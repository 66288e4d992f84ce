//! One draft from requests that were sent: a HAR file, or curl commands.

mod captures;
mod curl;
mod exchange;
mod har;
mod request;
mod secrets;
mod shell;
mod sources;

use std::collections::{BTreeMap, HashSet};

use captures::Captures;
use exchange::{Exchange, header};
use request::Writer;
use runbook_core::json::Node;
use runbook_core::secrets::Secrets;
use runbook_core::stored::mask_json;
use runbook_format::request::Body;
use runbook_format::syntax::MAX_STEPS;
use runbook_format::template::Template;
use runbook_format::write::{Draft, Http, Json, Scope, Step, bullet, code_span, fenced};
use runbook_format::{Project, Role, RunbookId};
use runbook_runner::dotenv;
use runbook_runner::results::ObservedBody;
use secrets::RecordedSecrets;
use sources::{Capture, Sources, ValueLocation};
use url::Url;

use super::text::{slug, words};
use super::{Imported, Target};
use crate::describe::{Beside, Describer, Sample, Trust, Values};

/// What a file of requests is.
#[derive(Clone, Copy)]
pub(crate) enum Format {
    Har,
    Curl,
}

impl Format {
    /// `None` if `text` is neither.
    pub(crate) fn of(text: &str) -> Option<Self> {
        let is_har = text
            .trim_start()
            .strip_prefix('{')
            .is_some_and(|it| it.trim_start().starts_with("\"log\""));
        // The description in a document may show a curl command too.
        let is_document = text.trim_start().starts_with('{')
            || text.lines().any(|line| {
                ["openapi:", "swagger:", "paths:"].iter().any(|key| line.starts_with(key))
            });
        if is_har {
            Some(Self::Har)
        } else {
            (!is_document && curl::has_a_command(text)).then_some(Self::Curl)
        }
    }
}

/// Messages call the text `name`. With no `id`, the draft gets one from its first write.
pub(crate) fn import(
    text: &str,
    name: &str,
    format: Format,
    id: Option<RunbookId>,
    target: &Target<'_>,
) -> Result<Imported, String> {
    let all = match format {
        Format::Har => har::read(text, name)?,
        Format::Curl => curl::read(text, name)?,
    };
    let secrets = RecordedSecrets::of(&all);
    let mut imported = Imported::default();
    let exchanges = to_the_app(&all, target, &mut imported);
    if exchanges.len() > MAX_STEPS {
        return Err(format!(
            "{name}: it has {} requests to the app, and a runbook may have {MAX_STEPS} steps; record less at a time",
            exchanges.len()
        ));
    }

    let mut writer = Writer {
        sources: Sources::default(),
        secrets: &secrets,
        known_variables: variables_by_value(target.project),
        new_variables: BTreeMap::new(),
        needs_an_account: target.is_account_chosen || starts_signed_in(&exchanges),
        signing_headers: target.signing_headers(),
    };
    let mut steps = Vec::new();
    for (exchange, path) in exchanges {
        if is_the_login(target, exchange, path) {
            writer.needs_an_account = true;
            continue;
        }
        match writer.http(exchange, path) {
            Ok(request) => {
                writer.sources.add(steps.len(), exchange);
                steps.push((exchange, request));
            }
            Err(why) => imported.left_out.push((exchange.line(), why.into())),
        }
    }
    for (request, _) in &mut imported.left_out {
        *request = secrets.found.mask(request);
    }
    if steps.is_empty() {
        let why = imported
            .left_out
            .first()
            .map(|(request, why)| format!("; {request} is left out, as {why}"));
        return Err(format!(
            "{name}: it has no request that can be a step{}",
            why.unwrap_or_default()
        ));
    }

    let mut draft = start_draft(id, &steps);
    let account = account(target, writer.needs_an_account, &mut draft, &mut imported.notes);
    add_steps(&mut draft, &steps, &writer, account);
    draft.not_covered.extend(
        imported
            .left_out
            .iter()
            .take(20)
            .map(|(request, why)| format!("{}: {why}.", code_span(request))),
    );
    imported.notes.extend(notes(&writer, &steps, target.project));
    imported.drafts.push(draft);
    Ok(imported)
}

/// What the user has to do or to check.
fn notes(writer: &Writer<'_>, steps: &[(&Exchange, Http)], project: &Project) -> Vec<String> {
    let mut notes = Vec::new();
    for variable in writer.new_variables.keys() {
        notes.push(format!("give {variable} its value in {}", project.config.secrets_file));
    }
    for capture in writer.sources.captures.iter().filter(|capture| capture.is_a_guess) {
        let (step, name) = (capture.step + 1, &capture.name);
        notes.push(format!(
            "the recording lacks the response of S{step:02}, so the key that gives `<{name}>` is \
             a guess"
        ));
    }
    let is_signed = |exchange: &Exchange| {
        ["authorization", "cookie"].iter().any(|name| header(&exchange.headers, name).is_some())
    };
    let is_from_a_browser = steps.iter().any(|(exchange, _)| exchange.reply.is_some());
    if is_from_a_browser
        && !writer.needs_an_account
        && !steps.iter().any(|(exchange, _)| is_signed(exchange))
    {
        notes.push("no request has credentials; if the browser left them out of the file, name an account with --as".into());
    }
    notes
}

/// Those that go to the app, each with its path below the base URL. The app is at the config's
/// origin or, as a recording may be of another instance, at the one that got most writes and JSON.
fn to_the_app<'e>(
    all: &'e [Exchange],
    target: &Target<'_>,
    imported: &mut Imported,
) -> Vec<(&'e Exchange, &'e str)> {
    let configured =
        target.project.config.api_base_url.as_ref().and_then(|url| Url::parse(url).ok());
    let mut weights = BTreeMap::<_, usize>::new();
    for exchange in all {
        let content_type =
            exchange.reply.as_ref().and_then(|reply| header(&reply.headers, "content-type"));
        let weight = match exchange.url.origin() {
            origin if configured.as_ref().is_some_and(|url| url.origin() == origin) => {
                all.len() * 10
            }
            _ if content_type.is_some_and(|it| it.contains("json") || it.contains("html")) => 5,
            _ => 1,
        };
        *weights.entry(exchange.url.origin().ascii_serialization()).or_default() += weight;
    }
    let origin = weights
        .iter()
        .max_by_key(|(_, weight)| **weight)
        .map(|(origin, _)| origin.clone())
        .unwrap_or_default();
    for other in
        weights.keys().filter(|other| **other != origin && !other.contains(curl::BASE_URL_HOST))
    {
        imported
            .left_out
            .push((other.clone(), "it goes to a different origin than the app's".into()));
    }
    let mut kept: Vec<(&Exchange, &str)> = Vec::new();
    for exchange in all {
        let path = match exchange.url.host_str() {
            Some(curl::BASE_URL_HOST) => {
                target.below_base(exchange.url.path()).or(Some(exchange.url.path()))
            }
            _ if exchange.url.origin().ascii_serialization() == origin => {
                target.below_base(exchange.url.path())
            }
            _ => continue,
        };
        // A page that polls sends the same request again and again.
        let repeats = |(last, _): &(&Exchange, _)| {
            exchange.reply.is_some()
                && exchange.method == "GET"
                && last.method == "GET"
                && last.url == exchange.url
        };
        match path {
            Some(_) if kept.last().is_some_and(repeats) => {}
            Some(path) => kept.push((exchange, path)),
            None => {
                imported.left_out.push((exchange.line(), "it is not below the base URL".into()))
            }
        }
    }
    kept
}

/// Whether a request sends a secret cookie that no reply before it has set.
fn starts_signed_in(exchanges: &[(&Exchange, &str)]) -> bool {
    let mut set = HashSet::new();
    for (exchange, _) in exchanges {
        for cookie in header(&exchange.headers, "cookie").unwrap_or_default().split(';') {
            let name = cookie.split('=').next().unwrap_or_default().trim();
            let is_session = ["sess", "sid", "auth", "token", "jwt"]
                .iter()
                .any(|word| name.to_lowercase().contains(word));
            if is_session && !name.to_lowercase().contains("srf") && !set.contains(name) {
                return true;
            }
        }
        let cookies = exchange
            .reply
            .iter()
            .flat_map(|reply| &reply.headers)
            .filter(|(name, _)| name == "set-cookie");
        set.extend(
            cookies.flat_map(|(_, value)| value.lines()).filter_map(|line| line.split('=').next()),
        );
    }
    false
}

/// The config's own login signs the account in, so no step has to.
fn is_the_login(target: &Target<'_>, exchange: &Exchange, path: &str) -> bool {
    let sign_in =
        target.account.as_ref().and_then(|it| target.project.config.harness.sign_in_of(it));
    let has_worked = exchange.reply.as_ref().is_some_and(|reply| reply.status < 400);
    has_worked
        && sign_in
            .and_then(|it| it.1.as_login())
            .is_some_and(|login| login.request.to_string() == format!("{} {path}", exchange.method))
}

fn variables_by_value(project: &Project) -> BTreeMap<String, String> {
    let text = runbook_core::files::read(&project.root.join(&project.config.secrets_file))
        .unwrap_or_default();
    dotenv::parse(&text, |_| false).into_iter().map(|(name, entry)| (entry.value, name)).collect()
}

/// The words of a request's path that are no names.
fn path_words(request: &Http) -> Vec<&str> {
    let path = request.target.split('?').next().unwrap_or_default();
    path.split('/')
        .filter(|word| {
            !["", "api"].contains(word)
                && !word.contains(|c: char| c == '<' || c == '%' || c.is_ascii_digit())
        })
        .collect()
}

fn start_draft(id: Option<RunbookId>, steps: &[(&Exchange, Http)]) -> Draft {
    let main = steps.iter().rfind(|(_, request)| request.method != "GET").unwrap_or(&steps[0]);
    let first_word = path_words(&main.1).first().map(|word| slug(word)).filter(|it| !it.is_empty());
    let id = id.unwrap_or_else(|| {
        RunbookId::new(&format!("{}.recorded-flow", first_word.as_deref().unwrap_or("service")))
    });
    let title = crate::draft::title_from(&id);
    Draft::new(id, &title)
}

/// Sets the draft's roles. Gives the account for `As:`, if the steps need that.
fn account(
    target: &Target<'_>,
    is_needed: bool,
    draft: &mut Draft,
    notes: &mut Vec<String>,
) -> Option<Role> {
    let account = if is_needed {
        target.account.clone().unwrap_or(Role::new("user"))
    } else {
        Role::anonymous()
    };
    if is_needed {
        let signs_in = target.project.config.harness.sign_in_of(&account).is_some();
        notes.push(match signs_in {
            true => format!("the requests were signed in, so the steps run as {account}; choose another account with --as"),
            false => format!("the requests were signed in: say how {account} signs in, in `harness.signIn`"),
        });
    }
    if is_needed || target.tracks_roles() {
        draft.roles = Scope::Only(vec![account.clone()]);
    }
    Some(account).filter(|_| is_needed && !target.tracks_roles())
}

fn add_steps(
    draft: &mut Draft,
    steps: &[(&Exchange, Http)],
    writer: &Writer<'_>,
    account: Option<Role>,
) {
    let bodies = steps.iter().filter_map(|(_, request)| match &request.body {
        Some(Body::Written(text)) => Some(text.as_str()),
        _ => None,
    });
    let sent = bodies.collect::<Vec<_>>().join("\n");
    let all_captures = Captures::new(&writer.sources.captures, &writer.secrets.found);
    let mut parents = Vec::new();
    for (index, (exchange, request)) in steps.iter().enumerate() {
        let captures = all_captures.of_step(index);
        let body = exchange.reply.as_ref().map_or("", |reply| &reply.body);
        let names = all_captures.shown_in(body, index);
        let (target, mut blocks) = (Template::new(&request.target), request.blocks());
        let is_own = request.method != "GET" || target.names().next().is_some();
        let subject = target.names().last().filter(|_| request.target.ends_with('>'));
        let describer =
            Describer::new(if is_own { Trust::Own } else { Trust::Shared }, &sent, subject);
        if exchange.follows_redirects {
            blocks += "Follow redirects.\n\n";
        }
        let text = Step::api_text(
            &blocks,
            &expected(exchange, captures, describer, &names, &writer.secrets.found),
        );
        let title =
            format!("{} {}", request.method, words(&path_words(request).join(" "), "the root"));
        parents = vec![draft.add_step(Step {
            title,
            parents,
            account: account.clone(),
            text,
            ..Step::default()
        })];
    }
    if steps.iter().any(|(_, request)| request.method == "POST") {
        draft.cleanup = bullet("Note: nothing removes what the steps make.", "");
    }
}

/// What follows `Expected:`. An error of the server, or a reply from the cache, is no expectation.
fn expected(
    exchange: &Exchange,
    captures: &[&Capture],
    mut describer: Describer<'_>,
    names: &Values,
    secrets: &Secrets,
) -> String {
    let Some(reply) =
        exchange.reply.as_ref().filter(|reply| !matches!(reply.status, 304 | 408 | 429 | 500..))
    else {
        return "?".into();
    };
    let (mut in_block, mut sentences) = (Vec::new(), Vec::new());
    for capture in captures {
        match &capture.place {
            ValueLocation::Keys(keys) => in_block.push((keys.as_slice(), capture.name.as_str())),
            ValueLocation::Sentence(before, after) => {
                sentences.push(format!("{before}<{}>{after}", capture.name))
            }
        }
    }
    let mut block = Json::capturing(in_block.into_iter());
    if let Some(body) = ObservedBody::of(&reply.body).node() {
        let (body, kept) = (mask_json(body, secrets), block.as_ref().map(Json::on_one_line));
        let kept = kept.as_deref().and_then(|text| Node::parse(text).ok());
        block = Some(describer.describe(
            "",
            &[Sample { node: body.node(), names }],
            Beside { kept, full: None },
        ));
        sentences.splice(..0, describer.sentences);
    }
    let block = block.map(|json| fenced("json", &json.to_string())).unwrap_or_default();
    format!("{}.\n\n{block}{}", reply.status, sentences.join("\n"))
}
