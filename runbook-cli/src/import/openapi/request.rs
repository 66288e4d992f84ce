//! The `http` block for an operation. The records that it names are built as it goes.

use runbook_core::json::Node;
use runbook_core::secrets::{Secrets, is_secret_name};
use runbook_format::config::{Login, LoginBody};
use runbook_format::request::Body;
use runbook_format::template::Template;
use runbook_format::write::{Http, Json, code_span, escape_in_header};
use runbook_openapi::{Location, Outline, Type};

use super::api::{Api, IdPlace, Parameter, Part, Route};
use super::records::{Age, Record, Records};
use super::sample::{Purpose, Sampler};
use crate::import::Target;
use crate::import::leaves::leaves;
use crate::import::text::{encode_path, encode_value};

/// How many records one may rest on, each on the next.
const MAX_CHAIN: usize = 8;

const FORM: &str = "application/x-www-form-urlencoded";

/// What was wanted, or why no draft can have it.
pub(super) type Attempt<T> = Result<T, String>;

#[derive(Clone)]
pub(super) struct Requests<'a, 'd> {
    pub(super) api: &'a Api<'d>,
    pub(super) target: &'a Target<'a>,
    pub(super) records: Records,
    /// The resources whose record is being worked out.
    under_way: Vec<usize>,
}

/// What a request is about.
#[derive(Clone, Copy)]
pub(super) struct Subject<'a> {
    pub(super) noun: &'a str,
    pub(super) purpose: Purpose,
    /// The resource whose new record the path names, and not its existing one.
    pub(super) new_of: Option<usize>,
    /// The id that the path ends in, where the request chooses it.
    pub(super) chosen_id: Option<&'a Template>,
}

impl<'a> Subject<'a> {
    pub(super) fn new(noun: &'a str, purpose: Purpose) -> Self {
        Self { noun, purpose, new_of: None, chosen_id: None }
    }
}

impl<'a, 'd> Requests<'a, 'd> {
    pub(super) fn new(api: &'a Api<'d>, target: &'a Target<'a>) -> Self {
        Self { api, target, records: Records::default(), under_way: Vec::new() }
    }

    /// If `work` fails, the records that it has added are dropped again.
    pub(super) fn all_or_nothing<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Attempt<T>,
    ) -> Attempt<T> {
        let before = (self.records.clone(), self.under_way.len());
        work(self).inspect_err(|_| {
            self.records = before.0;
            self.under_way.truncate(before.1);
        })
    }

    /// The index of the record, which is added if the flow lacks it.
    pub(super) fn record(&mut self, resource: usize, age: Age) -> Attempt<usize> {
        if let Some(index) = self.records.find(resource, age) {
            return Ok(index);
        }
        let (api, noun) = (self.api, &self.api.resources[resource].noun);
        if self.under_way.contains(&resource) || self.under_way.len() == MAX_CHAIN {
            return Err(format!("each {noun} needs another record first"));
        }
        let purpose = if age == Age::New { Purpose::New } else { Purpose::Existing };
        let (create, put) = (api.resources[resource].create, api.resources[resource].put);
        // An id of our own choice is surer than a guess at where the reply has it.
        let is_a_guess = age == Age::Existing
            && api.id_place(resource, Parameter::of_any_type("id")).is_none_or(|it| it.is_a_guess);
        let put = put.map(|index| &api.routes[index]).filter(|_| create.is_none() || is_a_guess);
        let chosen_id = put.and_then(|route| chosen_id(route, noun, purpose));
        let route = put.filter(|_| chosen_id.is_some()).or(create.map(|index| &api.routes[index]));
        let route = route.ok_or_else(|| format!("no operation makes the {noun} that it needs"))?;
        self.under_way.push(resource);
        let request = self
            .http(route, Subject { chosen_id: chosen_id.as_ref(), ..Subject::new(noun, purpose) });
        let request = request?;
        refuse_fixed_id(&request, "id")?;
        self.under_way.pop();
        self.records.0.push(Record::new(resource, age, request, chosen_id));
        Ok(self.records.0.len() - 1)
    }

    fn id(&mut self, resource: usize, age: Age, parameter: Parameter<'_>) -> Attempt<Template> {
        let index = self.record(resource, age)?;
        if let Some(id) = &self.records.0[index].chosen_id {
            return Ok(id.clone());
        }
        let IdPlace { keys, .. } =
            self.api.id_place(resource, parameter).ok_or_else(|| no_value(parameter.name))?;
        refuse_fixed_id(&self.records.0[index].request, keys.last().map_or("", String::as_str))?;
        Ok(self.records.capture(index, &self.api.resources[resource].noun, keys))
    }

    pub(super) fn http(&mut self, route: &Route<'d>, subject: Subject<'_>) -> Attempt<Http> {
        let operation = route.operation;
        let mut request = Http {
            method: route.method().into(),
            target: self.path(route, subject)?,
            ..Http::default()
        };
        if operation
            .parameters_in(Location::Form)
            .iter()
            .any(|field| field.outline.main_type().is_none())
        {
            return Err("it uploads a file, for which there is no sample".into());
        }
        let (login, signing_headers) = (self.login_at(&request), self.target.signing_headers());
        let api = self.api;
        let mut refer = |key: &str| {
            self.all_or_nothing(|it| {
                it.id(
                    api.referred_to_by(key).ok_or("")?,
                    Age::Existing,
                    Parameter::of_any_type(key),
                )
            })
            .ok()
        };
        let mut sampler = Sampler::new(subject.noun, subject.purpose, &mut refer);
        let mut required = |location| {
            let members = operation.parameters_in(location).into_iter().filter(|it| it.is_required);
            members
                .map(|it| (it.name.to_owned(), as_text(&sampler.value(it.name, &it.outline))))
                .collect::<Vec<_>>()
        };
        let (query, headers, form) =
            (required(Location::Query), required(Location::Header), required(Location::Form));
        if !query.is_empty() {
            request.target += &format!("?{}", form_text(&query));
        }
        let is_ours_to_send = |name: &str| {
            name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
                && !signing_headers.contains(&name.to_lowercase())
        };
        for (name, value) in headers.iter().filter(|(name, _)| is_ours_to_send(name)) {
            request.headers.push((
                name.clone(),
                value.written(|text| escape_in_header(&text.replace(char::is_control, " "))),
            ));
        }

        let content_type = operation.body_type().unwrap_or(if form.is_empty() { "" } else { FORM });
        let is_json = content_type.ends_with("json");
        let body = operation.request_body().filter(|_| !["GET", "HEAD"].contains(&route.method()));
        let text = match (login, body) {
            (Some(LoginText::Json(json)), _) => Some(json.to_string()),
            (Some(LoginText::Form(fields)), _) => return Ok(with_form(request, &fields)),
            (None, Some(body)) if is_json => Some(sampler.value("", &body).to_string()),
            (None, Some(body)) if content_type == FORM => {
                let Json::Object(members) = sampler.value("", &body) else {
                    return Err("its form has no fields".into());
                };
                request = with_form(
                    request,
                    &members
                        .iter()
                        .map(|(key, value)| (key.to_string(), as_text(value)))
                        .collect::<Vec<_>>(),
                );
                None
            }
            (None, Some(_)) => {
                return Err(format!(
                    "its body is {}, for which there is no sample",
                    code_span(content_type)
                ));
            }
            (None, None) if !form.is_empty() => {
                request = with_form(request, &form);
                None
            }
            (None, None) => None,
        };
        if sampler.has_credentials && subject.purpose == Purpose::ChangeAccount {
            return Err("it would change the credentials of the account that sends it".into());
        }
        if let Some(text) = text {
            if is_json && content_type != "application/json" {
                request.headers.push((
                    "Content-Type".into(),
                    escape_in_header(&content_type.replace(char::is_control, " ")),
                ));
            }
            request.body = Some(Body::Written(text));
        }
        Ok(request)
    }

    fn path(&mut self, route: &Route<'d>, subject: Subject<'_>) -> Attempt<String> {
        let mut path = encode_path(&route.prefix);
        let mut left = route.parameters().count();
        for part in &route.parts {
            let (name, collection) = match part {
                Part::Text(text) => {
                    path += &encode_path(text);
                    continue;
                }
                Part::Parameter { name, collection } => (*name, collection),
            };
            left -= 1;
            let value = match (
                subject.chosen_id.filter(|_| left == 0),
                self.api.resource_of(name, collection),
            ) {
                (Some(id), _) => id.clone(),
                (None, Some(resource)) => {
                    let is_new = subject.new_of == Some(resource);
                    let is_text =
                        in_path(route, name).is_some_and(|it| it.main_type() == Some(Type::String));
                    self.id(
                        resource,
                        if is_new { Age::New } else { Age::Existing },
                        Parameter { name, is_text },
                    )?
                }
                (None, None) => listed_value(route, name)?,
            };
            path += &value.written(encode_value);
        }
        Ok(path)
    }

    /// The body of the config's login, if `request` is that login.
    fn login_at(&self, request: &Http) -> Option<LoginText> {
        let account = self.target.account.as_ref()?;
        let login = self.target.project.config.harness.sign_in_of(account)?.1.as_login()?;
        if login.request.to_string() != format!("{} {}", request.method, request.target) {
            return None;
        }
        let field = |key: &str, written: &str| login_value(login, account.as_str(), key, written);
        Some(match login.request.body.as_ref()? {
            LoginBody::Json(json) => LoginText::Json(Json::of(json.node(), &mut |key, value| {
                Some(Json::template(&field(key, &value.as_str()?)))
            })),
            LoginBody::Form(fields) => LoginText::Form(
                fields.iter().map(|(key, value)| (key.clone(), field(key, value))).collect(),
            ),
        })
    }
}

enum LoginText {
    Json(Json),
    Form(Vec<(String, Template)>),
}

/// What the account has signed up with, or else what the config sends. A password stays in the config.
fn login_value(login: &Login, account: &str, key: &str, written: &str) -> Template {
    let signed_up_as =
        match login.sign_up.as_ref().and_then(|sign_up| sign_up.request.body.as_ref()) {
            Some(LoginBody::Json(json)) => {
                let mut leaves = leaves(json.node()).into_iter();
                leaves.find(|leaf| leaf.node.text() == written).map(|leaf| leaf.key)
            }
            Some(LoginBody::Form(fields)) => {
                fields.iter().find(|field| field.1 == written).map(|field| field.0.clone())
            }
            None => None,
        };
    let template = Template::new(&written.replace("<account>", account));
    match signed_up_as {
        Some(name) => Template::new(&format!("<{name} of {account}>")),
        None if template.as_text().is_some() && is_secret_name(key) => Template::new("<PASSWORD>"),
        None => template,
    }
}

/// An id from an example may be that of a real record, which a draft would then replace and delete.
fn refuse_fixed_id(create: &Http, key: &str) -> Attempt<()> {
    let Some(Body::Written(text)) = &create.body else { return Ok(()) };
    let mut all = Node::parse(text).map(leaves).unwrap_or_default().into_iter();
    match all.any(|leaf| leaf.key == key && leaf.path.len() <= 2 && !leaf.node.raw().contains('<'))
    {
        true => Err(format!(
            "it needs a record whose {} the client chooses, so it could overwrite an existing one",
            code_span(key)
        )),
        false => Ok(()),
    }
}

fn in_path<'d>(route: &Route<'d>, name: &str) -> Option<Outline<'d>> {
    let mut parameters = route.operation.parameters_in(Location::Path).into_iter();
    parameters.find(|it| it.name == name).map(|it| it.outline)
}

/// An id for the `PUT` that makes a record. `None` if it must be a number, which might be anyone's.
fn chosen_id(route: &Route<'_>, noun: &str, purpose: Purpose) -> Option<Template> {
    let (name, _) = route.parameters().next_back()?;
    let outline = in_path(route, name)?;
    if outline.main_type().is_some_and(|kind| kind != Type::String) {
        return None;
    }
    Some(as_text(&Sampler::new(noun, purpose, &mut |_| None).value("id", &outline)))
        .filter(|id| id.as_text().is_none())
}

/// The document's own value for a parameter that names no record of ours. It is only read.
fn listed_value(route: &Route<'_>, name: &str) -> Attempt<Template> {
    let value = in_path(route, name).and_then(|it| match route.method() {
        _ if it.is_choice() => it.valid_values().into_iter().next(),
        "GET" | "HEAD" => it.example().cloned(),
        _ => None,
    });
    let text = value.map(|value| value.as_str().map_or(value.to_string(), String::from));
    let text = text.filter(|text| {
        !text.trim_matches('.').is_empty()
            && Secrets::default().find_and_mask(&format!("{name}={text}")).ends_with(text)
    });
    text.map(|text| Template::literal(&text)).ok_or_else(|| no_value(name))
}

fn no_value(parameter: &str) -> String {
    format!("no operation gives {} a value", code_span(&format!("{{{parameter}}}")))
}

/// For a query, a header or a form. Of a list, that is its first item.
fn as_text(value: &Json) -> Template {
    match value {
        Json::Written(text) if text.starts_with('"') && Node::parse(text).is_ok() => {
            Template::from_json_string(text)
        }
        Json::Array(items) if !items.is_empty() => as_text(&items[0]),
        _ => Template::new(&value.on_one_line()),
    }
}

fn form_text(fields: &[(String, Template)]) -> String {
    let pairs = fields
        .iter()
        .map(|(name, value)| format!("{}={}", encode_value(name), value.written(encode_value)));
    pairs.collect::<Vec<_>>().join("&")
}

fn with_form(mut request: Http, fields: &[(String, Template)]) -> Http {
    request.headers.push(("Content-Type".into(), FORM.into()));
    request.body = Some(Body::Written(form_text(fields)));
    request
}
