//! Which operation makes the records that the others name.

use std::collections::HashMap;

use runbook_format::varying::is_id_key;
use runbook_openapi::{Document, Member, Operation, Outline, Type};

use crate::import::Target;
use crate::import::text::{singular, words};

/// Stands for any parameter in a [`Route::key`].
const ANY: &str = "{}";

/// The keys that stand for a record in a path, where its `id` does not.
const NAMING_KEYS: [&str; 6] = ["uuid", "slug", "key", "login", "username", "name"];

/// A parameter or a property that names a record.
#[derive(Clone, Copy)]
pub(super) struct Parameter<'a> {
    pub(super) name: &'a str,
    pub(super) is_text: bool,
}

impl<'a> Parameter<'a> {
    pub(super) fn of_any_type(name: &'a str) -> Self {
        Self { name, is_text: false }
    }
}

pub(super) struct IdPlace {
    pub(super) keys: Vec<String>,
    /// Whether the document does not show it.
    pub(super) is_a_guess: bool,
}

pub(super) struct Api<'d> {
    pub(super) routes: Vec<Route<'d>>,
    pub(super) resources: Vec<Resource>,
    by_key: HashMap<(&'d str, String), usize>,
    by_collection: HashMap<String, usize>,
    by_noun: HashMap<String, usize>,
    /// By a telling property of its record, such as `username`.
    by_property: HashMap<String, usize>,
}

/// An operation, with its path cut at its parameters.
pub(super) struct Route<'d> {
    pub(super) operation: Operation<'d>,
    /// What stands before the document's path in a step.
    pub(super) prefix: String,
    pub(super) parts: Vec<Part<'d>>,
    /// The path with no parameter's name, and no slash at its end.
    pub(super) key: String,
}

pub(super) enum Part<'d> {
    Text(&'d str),
    /// Its name, and the key of the path before it.
    Parameter {
        name: &'d str,
        collection: String,
    },
}

/// A kind of record that the API can make.
pub(super) struct Resource {
    /// As its path has it.
    pub(super) plural: String,
    /// In words.
    pub(super) noun: String,
    /// The index of the route that makes one, and gives it its id.
    pub(super) create: Option<usize>,
    /// That of the `PUT` which makes one under an id of the caller's choice.
    pub(super) put: Option<usize>,
    /// The indexes of the routes whose path ends in such a record.
    pub(super) items: Vec<usize>,
    /// Whether any path names such a record. If not, its `POST` is only an action.
    is_named: bool,
}

/// The flow that an operation belongs to.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Home {
    Resource(usize),
    /// By the first word of its path.
    Path(String),
    /// For those that would each be a flow of one step.
    Other,
}

/// Only letters and digits, so that `user_id` equals `userId`.
pub(super) fn bare(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_lowercase()
}

impl<'d> Route<'d> {
    fn new(operation: Operation<'d>, target: &Target<'_>) -> Self {
        let (mut parts, mut key, mut rest) = (Vec::new(), String::new(), operation.path());
        while let Some((text, inside)) = rest.split_once('{')
            && let Some((name, after)) = inside.split_once('}')
        {
            key += text;
            parts.extend([
                Part::Text(text),
                Part::Parameter { name, collection: key.trim_end_matches('/').into() },
            ]);
            key += ANY;
            rest = after;
        }
        parts.push(Part::Text(rest));
        key = (key + rest).trim_end_matches('/').into();
        // A base URL with a path of its own says where the API is, whatever the document's server.
        let prefix = target
            .below_base(operation.server_path())
            .unwrap_or_default()
            .trim_end_matches('/')
            .to_owned();
        if let Some(Part::Text(first)) =
            parts.first_mut().filter(|_| operation.server_path().is_empty())
        {
            *first = target.below_base(first).unwrap_or(first);
        }
        Self { operation, prefix, parts, key }
    }

    pub(super) fn method(&self) -> &'d str {
        self.operation.method()
    }

    pub(super) fn parameters(&self) -> impl DoubleEndedIterator<Item = (&'d str, &str)> {
        self.parts.iter().filter_map(|part| match part {
            Part::Parameter { name, collection } => Some((*name, collection.as_str())),
            Part::Text(_) => None,
        })
    }

    pub(super) fn ends_in_a_parameter(&self) -> bool {
        self.key.ends_with(ANY)
    }

    /// Less any `/api/v1`.
    pub(super) fn first_word(&self) -> &str {
        let is_version = |word: &str| {
            word.strip_prefix('v').is_some_and(|it| it.starts_with(|c: char| c.is_ascii_digit()))
        };
        self.key
            .split('/')
            .find(|word| !["", "api", "apis", "rest", ANY].contains(word) && !is_version(word))
            .unwrap_or_default()
    }
}

fn last_word(key: &str) -> &str {
    key.rsplit('/').find(|word| *word != ANY).unwrap_or_default()
}

impl<'d> Api<'d> {
    pub(super) fn new(document: &'d Document, target: &Target<'_>) -> Self {
        let routes: Vec<_> = document.operations().map(|it| Route::new(it, target)).collect();
        let by_key =
            routes.iter().map(|route| (route.method(), route.key.clone())).zip(0..).collect();
        let (by_collection, by_noun, by_property) = Default::default();
        let mut api =
            Self { routes, resources: Vec::new(), by_key, by_collection, by_noun, by_property };
        // Where several make the same thing, the one that needs least is the best.
        let mut order: Vec<_> = (0..api.routes.len()).collect();
        order.sort_by_key(|&index| api.routes[index].key.matches('/').count());
        for index in order {
            api.add_creator(index);
        }
        for index in 0..api.routes.len() {
            let route = &api.routes[index];
            let named: Vec<_> = route
                .parameters()
                .map(|(name, collection)| api.own_resource(name, collection))
                .collect();
            if let Some(&Some(last)) = named.last().filter(|_| route.ends_in_a_parameter()) {
                api.resources[last].items.push(index);
            }
            for resource in named.into_iter().flatten() {
                api.resources[resource].is_named = true;
            }
        }
        api
    }

    fn add_creator(&mut self, index: usize) {
        let route = &self.routes[index];
        let (operation, is_item) = (route.operation, route.ends_in_a_parameter());
        let collection = if is_item {
            route.key.trim_end_matches(ANY).trim_end_matches('/')
        } else {
            &route.key
        };
        let plural = last_word(collection).to_owned();
        let noun = singular(&words(&plural, "record"));
        let makes_a_record = match route.method() {
            "POST" => !is_item,
            "PUT" if is_item => operation.lists_status(201),
            // Some APIs add to a list with `PUT`.
            "PUT" => {
                noun != words(&plural, "")
                    && !self.by_key.contains_key(&("POST", route.key.clone()))
            }
            _ => false,
        };
        if !makes_a_record {
            return;
        }
        let resource =
            *self.by_collection.entry(collection.to_owned()).or_insert(self.resources.len());
        if resource == self.resources.len() {
            self.by_noun.entry(bare(&noun)).or_insert(resource);
            self.resources.push(Resource {
                plural,
                noun,
                create: None,
                put: None,
                items: Vec::new(),
                is_named: false,
            });
        }
        let slot = &mut self.resources[resource];
        *(if is_item { &mut slot.put } else { &mut slot.create }) = Some(index);
        if !is_item && route.parameters().next().is_none() {
            for (_, member) in record_members(operation.reply_body(), &slot.noun) {
                // `name` or `id` could be that of anything.
                if bare(member.name).starts_with(&bare(&slot.noun)) {
                    self.by_property.entry(bare(member.name)).or_insert(resource);
                }
            }
        }
    }

    /// The resource whose collection, or whose name, the path gives.
    fn own_resource(&self, parameter: &str, collection: &str) -> Option<usize> {
        let of_path = || {
            self.by_noun
                .get(&bare(&singular(&words(last_word(collection), ""))))
                .filter(|_| !collection.ends_with(ANY))
        };
        self.by_collection
            .get(collection)
            .or_else(of_path)
            .copied()
            .or_else(|| self.referred_to_by(parameter))
    }

    /// The resource of which a path's parameter names one record.
    pub(super) fn resource_of(&self, parameter: &str, collection: &str) -> Option<usize> {
        self.own_resource(parameter, collection)
            .or_else(|| self.by_property.get(&bare(parameter)).copied())
    }

    /// The same for a key such as `project_id` or `project`.
    pub(super) fn referred_to_by(&self, key: &str) -> Option<usize> {
        let mut noun = words(key, "");
        if is_id_key(key) {
            noun.truncate(noun.rfind(' ')?);
        }
        // `from_account_id` is that of an account.
        let last = noun.rsplit(' ').next().filter(|_| is_id_key(key)).unwrap_or_default();
        self.by_noun.get(&bare(&noun)).or_else(|| self.by_noun.get(last)).copied()
    }

    pub(super) fn home_of(&self, route: &Route<'_>) -> Home {
        let mut path = route.key.as_str();
        // Such as `/orders` itself, or `/orders/latest`.
        while !path.ends_with(ANY) {
            match (self.by_collection.get(path), path.rsplit_once('/')) {
                (Some(&index), _) if self.resources[index].is_named => {
                    return Home::Resource(index);
                }
                (_, Some((above, _))) => path = above,
                (_, None) => break,
            }
        }
        let mut named = route
            .parameters()
            .rev()
            .filter_map(|(name, collection)| self.own_resource(name, collection));
        named.next().map_or_else(|| Home::Path(route.first_word().to_owned()), Home::Resource)
    }

    /// The route that sends `method` to one record of `resource`.
    pub(super) fn item_route(&self, resource: usize, method: &str) -> Option<&Route<'d>> {
        let routes = self.resources[resource].items.iter().map(|&index| &self.routes[index]);
        routes.filter(|route| route.method() == method).min_by_key(|route| route.key.len())
    }

    /// Where the reply that makes a record has the value for `parameter`. `None` if it has none.
    pub(super) fn id_place(&self, resource: usize, parameter: Parameter<'_>) -> Option<IdPlace> {
        let Resource { noun, create, .. } = &self.resources[resource];
        let reply = || self.routes[(*create)?].operation.reply_body();
        let (name, bare_noun) = (bare(parameter.name), bare(noun));
        let is_generic = is_id_key(parameter.name) || name == bare_noun;
        let mut wanted = vec![name.clone(), name.trim_start_matches(&bare_noun).to_owned()];
        match name.as_str() {
            "index" => wanted.push("number".into()),
            "username" => wanted.push("login".into()),
            _ if is_generic => wanted.extend(
                ["id".into(), format!("{bare_noun}id")]
                    .into_iter()
                    .chain(NAMING_KEYS.map(String::from)),
            ),
            _ => {}
        }
        let members = record_members(reply(), noun);
        // `{project}` as a string is the project's name, although the project has a number too.
        let has_its_type = |member: &Member<'_>| {
            !parameter.is_text
                || is_id_key(parameter.name)
                || member.outline.main_type() != Some(Type::Integer)
        };
        let mut fitting = Vec::new();
        for wanted in &wanted {
            fitting.extend(members.iter().filter(|(_, member)| bare(member.name) == *wanted));
        }
        if let Some((wrapper, member)) =
            fitting.iter().find(|(_, it)| has_its_type(it)).or(fitting.first())
        {
            let mut keys =
                Vec::from_iter(wrapper.iter().chain([&member.name]).map(|key| key.to_string()));
            // Such as the `owner` of `/repos/{owner}/{repo}`.
            let inner = member.outline.members();
            let mut naming = NAMING_KEYS.into_iter().chain(["id"]);
            keys.extend(
                naming.find(|key| inner.iter().any(|it| it.name == *key)).map(String::from),
            );
            return Some(IdPlace { keys, is_a_guess: false });
        }
        // Many documents say little or nothing of a reply.
        let operation = self.routes[(*create)?].operation;
        let may_have_it = match reply() {
            Some(reply) => is_generic && reply.main_type() != Some(Type::Array),
            None => !operation.lists_status(204),
        };
        let wrapper = reply().and_then(|reply| Some(wrapper(&reply.members(), noun)?.name));
        let keys = wrapper.into_iter().chain([if is_generic { "id" } else { parameter.name }]);
        may_have_it.then(|| IdPlace { keys: keys.map(String::from).collect(), is_a_guess: true })
    }
}

/// The member that holds the record, as in `{ "data": … }`.
pub(super) fn wrapper<'m, 'd>(members: &'m [Member<'d>], noun: &str) -> Option<&'m Member<'d>> {
    let is_wrapper = |member: &&Member<'_>| {
        members.len() == 1 || ["data", "result", &bare(noun)].contains(&bare(member.name).as_str())
    };
    members
        .iter()
        .filter(|member| member.outline.main_type() == Some(Type::Object))
        .find(is_wrapper)
}

/// The members of the record in a reply, each with the key of its wrapper.
fn record_members<'d>(
    reply: Option<Outline<'d>>,
    noun: &str,
) -> Vec<(Option<&'d str>, Member<'d>)> {
    let top = reply.map(|reply| reply.members()).unwrap_or_default();
    let mut members = Vec::new();
    if let Some(wrapper) = wrapper(&top, noun) {
        members.extend(
            wrapper.outline.members().into_iter().map(|member| (Some(wrapper.name), member)),
        );
    }
    // A record with an id at its top has no wrapper, whatever objects it holds.
    let place = if top.iter().any(|member| member.name == "id") { 0 } else { members.len() };
    members.splice(place..place, top.into_iter().map(|member| (None, member)));
    members.retain(|(_, member)| !matches!(member.outline.main_type(), Some(Type::Array)));
    members
}
