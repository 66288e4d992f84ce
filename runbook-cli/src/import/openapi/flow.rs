//! The steps of one flow, with its Preconditions and its Cleanup.
//!
//! Preconditions build one record, on which every role is tried. So a role that may not create is
//! still tried at the change and the delete.

use runbook_format::config::SignIn;
use runbook_format::varying::is_id_key;
use runbook_format::write::{Draft, Http, Scope, Step, bullet, code_span, fenced, role_line};
use runbook_format::{Outcome, Role};
use runbook_openapi::Security;

use super::api::{Api, Home, Route};
use super::records::Age;
use super::request::{Attempt, Requests, Subject};
use super::sample::Purpose;
use crate::import::Target;
use crate::import::text::{plain_title, singular, words};

/// With no id of ours in its path, a write with such a word may harm the app or end a session.
const HARMFUL_WORDS: &str = "logout signout out revoke reset flush purge shutdown restart stop wipe \
    clear truncate destroy delete remove deactivate disable password restore migrate all bulk cancel \
    settings config configuration sync broadcast";

/// What an operation does in its flow. The steps come in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Create,
    Read,
    Change,
    Act,
    Undo,
    Delete,
    /// Of all records in a list that belongs to one of ours.
    DeleteAll,
}

struct Planned<'r, 'd> {
    route: &'r Route<'d>,
    title: String,
    request: Http,
    /// The index of the step that it follows from.
    parent: Option<usize>,
    /// The index of the record that it makes.
    makes: Option<usize>,
}

struct Flow<'a, 'd> {
    requests: Requests<'a, 'd>,
    resource: Option<usize>,
    noun: String,
    steps: Vec<Planned<'a, 'd>>,
}

/// Fills `draft`, and adds each operation that it cannot have to `left_out`.
pub(super) fn write<'a, 'd>(
    api: &'a Api<'d>,
    target: &'a Target<'a>,
    home: &Home,
    routes: &[&'a Route<'d>],
    draft: &mut Draft,
    left_out: &mut Vec<(String, String)>,
) {
    let (resource, noun) = match home {
        Home::Resource(index) => (Some(*index), api.resources[*index].noun.clone()),
        Home::Path(word) => (None, singular(&words(word, "record"))),
        Home::Other => (None, "record".into()),
    };
    let mut flow = Flow { requests: Requests::new(api, target), resource, noun, steps: Vec::new() };
    let mut routes = routes.to_vec();
    routes.sort_by_key(|route| flow.kind_of(route));
    for route in routes {
        if let Err(why) = flow.add(route) {
            draft.not_covered.push(format!("{}: {why}.", code_span(&route.operation.to_string())));
            left_out.push((route.operation.to_string(), why));
        }
    }
    flow.finish(draft);
}

impl<'a, 'd> Flow<'a, 'd> {
    fn kind_of(&self, route: &Route<'_>) -> Kind {
        let (api, index) = (self.requests.api, route.operation.index());
        let resource = self.resource.map(|resource| &api.resources[resource]);
        let is_item = resource.is_some_and(|it| it.items.contains(&index));
        let creator = resource.and_then(|it| it.create.or(it.put));
        match route.method() {
            _ if creator == Some(index) => Kind::Create,
            "GET" | "HEAD" | "OPTIONS" | "QUERY" | "TRACE" => Kind::Read,
            "DELETE" if is_item => Kind::Delete,
            "DELETE" if creator.is_some_and(|it| api.routes[it].key == route.key) => {
                Kind::DeleteAll
            }
            "DELETE" => Kind::Undo,
            _ if is_item => Kind::Change,
            _ => Kind::Act,
        }
    }

    fn add(&mut self, route: &'a Route<'d>) -> Attempt<()> {
        let (api, kind, noun) = (self.requests.api, self.kind_of(route), self.noun.clone());
        let is_ours = route
            .parameters()
            .any(|(name, collection)| api.resource_of(name, collection).is_some());
        let is_harmful = words(&route.key, "")
            .split(' ')
            .any(|word| HARMFUL_WORDS.split(' ').any(|it| it == word));
        if !is_ours && route.method() == "DELETE" {
            return Err("it would delete data that no step has created".into());
        } else if !is_ours && is_harmful && (kind != Kind::Read || route.key.ends_with("out")) {
            return Err("it may end a session or harm data that no step has created".into());
        }
        let purpose = match route.method() {
            _ if kind == Kind::Change && route.parameters().all(|(name, _)| is_id_key(name)) => {
                Purpose::Rename
            }
            _ if kind == Kind::Change => Purpose::Change,
            "PUT" | "PATCH" if !is_ours && self.is_about_a_fresh_account(route) => {
                Purpose::ChangeAccount
            }
            "PUT" | "PATCH" if !is_ours => {
                return Err("it would change data that no step has created".into());
            }
            _ => Purpose::New,
        };
        let (request, makes) = self.requests.all_or_nothing(|requests| {
            match self.resource.filter(|_| kind == Kind::Create) {
                Some(resource) => {
                    let index = requests.record(resource, Age::New)?;
                    Ok((requests.records.0[index].request.clone(), Some(index)))
                }
                None => Ok((requests.http(route, Subject::new(&noun, purpose))?, None)),
            }
        })?;
        let title = route
            .operation
            .summary()
            .and_then(plain_title)
            .unwrap_or_else(|| self.title(route, kind));
        self.steps.push(Planned { route, title, request, parent: None, makes });
        if let Some(resource) = self.resource.filter(|_| kind == Kind::Delete) {
            self.follow_delete(route, resource);
        }
        Ok(())
    }

    /// Such as `PUT /me`, where each pass signs its accounts up.
    fn is_about_a_fresh_account(&self, route: &Route<'_>) -> bool {
        let sign_ins = &self.requests.target.project.config.harness.sign_in;
        let is_fresh = |it: &SignIn| {
            it.as_login().is_some_and(|login| login.sign_up.is_some() && !login.is_shared)
        };
        let names_the_account = route
            .key
            .split('/')
            .any(|word| ["me", "self", "user", "profile", "account"].contains(&word));
        names_the_account && !sign_ins.is_empty() && sign_ins.values().all(is_fresh)
    }

    /// Reads what is gone, and has each role that could create delete its own record.
    fn follow_delete(&mut self, delete: &'a Route<'d>, resource: usize) {
        let noun = self.noun.clone();
        let subject = Subject::new(&noun, Purpose::New);
        let of_delete = self.steps.len() - 1;
        if let Some(read) = self.requests.api.item_route(resource, "GET") {
            self.follow(of_delete, read, format!("Read the deleted {noun}"), subject);
        }
        let is_done = self
            .steps
            .iter()
            .filter(|step| step.parent.is_some() && step.route.method() == "DELETE")
            .count()
            > 0;
        if let Some(of_create) =
            self.steps.iter().position(|step| step.makes.is_some()).filter(|_| !is_done)
        {
            self.follow(
                of_create,
                delete,
                format!("Delete the new {noun}"),
                Subject { new_of: Some(resource), ..subject },
            );
        }
    }

    fn follow(&mut self, parent: usize, route: &'a Route<'d>, title: String, subject: Subject<'_>) {
        if let Ok(request) = self.requests.all_or_nothing(|requests| requests.http(route, subject))
        {
            self.steps.push(Planned { route, title, request, parent: Some(parent), makes: None });
        }
    }

    fn title(&self, route: &Route<'_>, kind: Kind) -> String {
        let last = route.key.rsplit('/').next().filter(|_| !route.ends_in_a_parameter());
        let subject = last
            .map_or(self.noun.clone(), |last| words(&last.replace(char::is_numeric, ""), "root"));
        match (kind, route.method()) {
            (Kind::Create, _) => format!("Create the {}", self.noun),
            (Kind::Read, "GET") => format!("Read the {subject}"),
            (Kind::Change | Kind::Act, "PUT") => format!("Replace the {subject}"),
            (Kind::Change, _) | (Kind::Act, "PATCH") => format!("Change the {subject}"),
            (_, "DELETE") => format!("Delete the {subject}"),
            (_, method) => {
                format!("Send {} to the {subject}", words(method, "a request").to_uppercase())
            }
        }
    }

    fn finish(mut self, draft: &mut Draft) {
        let (api, target) = (self.requests.api, self.requests.target);
        let by = |verb: &str| match &target.account {
            Some(account) => format!("As {account}, {}", verb.to_lowercase()),
            None => verb.to_owned(),
        };
        for index in (0..self.requests.records.0.len()).rev() {
            let (resource, age) =
                (self.requests.records.0[index].resource, self.requests.records.0[index].age);
            let (noun, which) =
                (&api.resources[resource].noun, if age == Age::New { "new " } else { "" });
            let subject = Subject {
                new_of: (age == Age::New).then_some(resource),
                ..Subject::new(noun, Purpose::New)
            };
            let known = self.requests.records.0.len();
            let request = self.requests.all_or_nothing(|requests| {
                let request =
                    requests.http(api.item_route(resource, "DELETE").ok_or("")?, subject)?;
                // It is not worth making further records only to delete this one.
                if requests.records.0.len() > known { Err(String::new()) } else { Ok(request) }
            });
            draft.cleanup += &match request {
                Ok(request) => {
                    bullet(&format!("{} the {which}{noun}:", by("Delete")), &request.blocks())
                }
                Err(_) => bullet(
                    &format!("Note: the document has no operation that removes the {which}{noun}."),
                    "",
                ),
            };
        }
        if draft.cleanup.is_empty() && self.steps.iter().any(|step| step.route.method() == "POST") {
            draft.cleanup = bullet("Note: nothing removes what the steps may make.", "");
        }
        let records = &self.requests.records.0;
        let block_of = |index: usize| {
            records[index].block().map(|json| fenced("json", &json.to_string())).unwrap_or_default()
        };
        for (index, record) in
            records.iter().enumerate().filter(|(_, record)| record.age == Age::Existing)
        {
            let text = format!("{} the {}:", by("Create"), api.resources[record.resource].noun);
            draft.preconditions += &bullet(&text, &(record.request.blocks() + &block_of(index)));
        }
        if let Some(account) = target.account.as_ref().filter(|_| !target.tracks_roles()) {
            draft.roles = Scope::Only(vec![account.clone()]);
        }
        let mut ids = Vec::new();
        for planned in &self.steps {
            let parents = Vec::from_iter(planned.parent.and_then(|index| ids.get(index)).cloned());
            let block = planned.makes.map(block_of).unwrap_or_default();
            ids.push(add_step(draft, target, planned, parents, &block));
        }
    }
}

/// Gives the step's id. With role tracking off, `anonymous` gets a step of its own before it.
fn add_step(
    draft: &mut Draft,
    target: &Target<'_>,
    planned: &Planned<'_, '_>,
    parents: Vec<String>,
    block: &str,
) -> String {
    let (route, request) = (planned.route, planned.request.blocks());
    let operation = route.operation;
    let is_closed = operation.security() == Security::Required && planned.parent.is_none();
    let step = Step {
        title: planned.title.clone(),
        parents,
        endpoint: endpoint(route),
        ..Step::default()
    };
    let mut expected = format!("?\n\n{block}");
    let account = target.account.clone().filter(|_| !target.tracks_roles());
    if target.tracks_roles() && is_closed {
        expected += &format!("- {}", role_line(&Role::anonymous(), None, Outcome::Denied, "401"));
    } else if account.is_some()
        && (is_closed || route.method() == "GET" && planned.parent.is_none())
    {
        draft.add_step(Step {
            title: format!("{}, with no credentials", planned.title),
            account: Some(Role::anonymous()),
            text: Step::api_text(&request, if is_closed { "401." } else { "?" }),
            ..step.clone()
        });
    }
    draft.add_step(Step { account, text: Step::api_text(&request, &expected), ..step })
}

/// `None` for a path that would not stay text on that line.
fn endpoint(route: &Route<'_>) -> Option<String> {
    let path = route.operation.path();
    let is_plain = path.chars().all(|c| c.is_ascii_alphanumeric() || "/{}-_.".contains(c))
        && !path.ends_with(['.', '_'])
        && !path.contains("__")
        && !route.prefix.contains(|c: char| !c.is_ascii_alphanumeric() && c != '/');
    is_plain.then(|| format!("{} {}{path}", route.method(), route.prefix))
}
