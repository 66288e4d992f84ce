//! Finds the reply that gave a value which a later request sends, so that a name can hand it on.

use std::collections::{HashMap, HashSet};

use runbook_core::json::{Child, Node};
use runbook_core::secrets::is_secret_name;
use runbook_format::varying::{is_id_key, last_word, looks_generated};
use runbook_format::write::{code_span, escape_text};

use super::exchange::{Exchange, header};
use crate::import::leaves::leaves;
use crate::import::text::{encode_path, free_name, singular, words};

/// A shorter text may stand in a page by chance.
const SEARCHED_BYTES: usize = 12;
/// How many replies back a page is searched.
const SEARCHED_REPLIES: usize = 20;

/// Where a reply has a value.
#[derive(Clone, PartialEq)]
pub(super) enum ValueLocation {
    /// In its JSON, under these keys.
    Keys(Vec<String>),
    /// Somewhere else. A sentence captures it: the text before the name, and the text after it.
    Sentence(String, String),
}

#[derive(Clone)]
struct Source {
    step: usize,
    place: ValueLocation,
    /// What it is the value of, in words.
    noun: String,
    key: String,
    /// Its JSON.
    json: String,
    is_in_a_list: bool,
}

/// A value that one step captures.
pub(super) struct Capture {
    pub(super) step: usize,
    pub(super) name: String,
    pub(super) place: ValueLocation,
    pub(super) json: String,
    /// Whether the recording lacks the reply, so that its place is a guess.
    pub(super) is_a_guess: bool,
}

/// What the replies so far have held.
#[derive(Default)]
pub(super) struct Sources<'e> {
    by_value: HashMap<String, Vec<Source>>,
    /// What a request has sent before any reply held it. The client chose that.
    chosen: HashSet<String>,
    /// The replies that are not JSON, each with its step.
    pages: Vec<(usize, &'e str)>,
    lost: Vec<LostReply>,
    pub(super) captures: Vec<Capture>,
}

/// The JSON reply to a `POST`, which a browser drops when the page moves on at once.
struct LostReply {
    step: usize,
    noun: String,
    is_of_a_login: bool,
}

/// The last word of `path` that is no id.
pub(super) fn noun_in(path: &str) -> String {
    let word = path
        .rsplit('/')
        .find(|word| !word.is_empty() && !word.contains(|c: char| c.is_ascii_digit()));
    singular(&words(word.unwrap_or_default(), "record"))
}

impl<'e> Sources<'e> {
    /// Notes the reply of `step`, after its request has been written.
    pub(super) fn add(&mut self, step: usize, exchange: &'e Exchange) {
        let Some(reply) = exchange.reply.as_ref().filter(|reply| reply.status < 400) else {
            return;
        };
        let noun = noun_in(exchange.url.path());
        let text_source =
            |key: &str, noun: String, value: &str, before: String, after: &str| Source {
                step,
                place: ValueLocation::Sentence(before, after.into()),
                noun,
                key: key.into(),
                json: runbook_core::json::quote(value),
                is_in_a_list: false,
            };
        let is_json = header(&reply.headers, "content-type").is_some_and(|it| it.contains("json"));
        match Node::parse(&reply.body) {
            Ok(body) => {
                for leaf in leaves(body) {
                    let Some(place) = place_of(&leaf.path) else { continue };
                    let mut above = leaf.path.iter().rev().skip(1).filter_map(key_of);
                    let holder =
                        above.find(|key| !["data", "items", "results", "result"].contains(key));
                    let noun = holder.map_or(noun.clone(), |key| singular(&words(key, "record")));
                    let is_in_a_list = matches!(place, ValueLocation::Sentence(..));
                    let source = Source {
                        step,
                        place,
                        noun,
                        key: leaf.key,
                        json: leaf.node.raw().into(),
                        is_in_a_list,
                    };
                    self.note(&leaf.node.text(), source);
                }
            }
            Err(_) if reply.body.is_empty() && exchange.method == "POST" && is_json => {
                self.lost.push(LostReply {
                    step,
                    noun: noun.clone(),
                    is_of_a_login: exchange.is_a_login(),
                });
            }
            Err(_) => self.pages.push((step, &reply.body)),
        }
        if let Some(location) =
            header(&reply.headers, "location").filter(|it| it.starts_with('/') && !it.contains('?'))
            && let Some((above, id)) = location.trim_end_matches('/').rsplit_once('/')
            && id.contains(|c: char| c.is_ascii_digit())
            && !above.contains(|c: char| c.is_ascii_digit())
        {
            let (before, slash) = (
                format!("The `Location` header is `{}/", encode_path(above)),
                &location[above.len() + 1 + id.len()..],
            );
            self.note(id, text_source("id", noun_in(above), id, before, &format!("{slash}`.")));
        }
        for (name, value) in &reply.headers {
            let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
            if name == "set-cookie" {
                let (cookie, value) =
                    value.split(';').next().unwrap_or_default().split_once('=').unwrap_or_default();
                self.note(
                    value,
                    text_source(
                        "token",
                        words(cookie, "cookie"),
                        value,
                        format!("The {} cookie is `", code_span(cookie)),
                        "`.",
                    ),
                );
            } else if is_plain && (name == "etag" || is_secret_name(name)) {
                self.note(
                    value,
                    text_source(
                        name,
                        String::new(),
                        value,
                        format!("The `{name}` header is `"),
                        "`.",
                    ),
                );
            }
        }
    }

    fn note(&mut self, value: &str, source: Source) {
        if !value.is_empty() && !self.chosen.contains(value) {
            self.by_value.entry(value.to_owned()).or_default().push(source);
        }
    }

    /// The name for `value`, which a request sends under `key`, if a reply gave it. In a path, `key`
    /// is the segment before it.
    pub(super) fn name_for(&mut self, key: &str, value: &str, is_in_path: bool) -> Option<String> {
        let is_distinct = looks_generated(value) || is_secret_name(key) && value.len() >= 6;
        let wanted = singular(&words(key, "")).trim_end_matches(" id").to_owned();
        let is_handed_on = |source: &&Source| {
            let is_id = is_id_key(&source.key)
                || ["slug", "key", "number", "cursor", "token"]
                    .contains(&last_word(&source.key).as_str());
            is_distinct
                || is_id
                    && (is_in_path
                        || is_id_key(key)
                        || last_word(key) == last_word(&source.key)
                        || wanted == source.noun)
        };
        let sources = self.by_value.get(value).into_iter().flatten().filter(is_handed_on);
        // Small ids of different things are often equal. In a list, an item may move.
        let best = sources.min_by_key(|it| {
            (!is_distinct && it.noun != wanted, it.is_in_a_list, last_word(&it.key) != "id")
        });
        let found = best.cloned().or_else(|| self.in_a_page(key, value).filter(|_| is_distinct));
        let guess = self.in_a_lost_reply(key, &wanted, value).filter(|guess| {
            found.as_ref().is_none_or(|found| found.is_in_a_list && found.step > guess.step)
        });
        let is_a_guess = guess.is_some();
        let Some(source) = guess.or(found) else {
            // A small number says nothing of who chose it.
            if value.parse::<u64>().is_err() && !self.by_value.contains_key(value) {
                self.chosen.insert(value.to_owned());
            }
            return None;
        };
        if let Some(known) =
            self.captures.iter().find(|it| it.step == source.step && it.place == source.place)
        {
            return Some(known.name.clone());
        }
        let key = words(&source.key, "value");
        let wanted = if key.starts_with(&source.noun) || source.noun.ends_with(&key) {
            [key, source.noun].into_iter().max_by_key(String::len)?
        } else {
            format!("{} {key}", source.noun)
        };
        let name = free_name(&wanted, self.captures.iter().map(|it| it.name.as_str()));
        self.captures.push(Capture {
            step: source.step,
            name: name.clone(),
            place: source.place,
            json: source.json,
            is_a_guess,
        });
        Some(name)
    }

    /// The `token` of the last login, or the `id` of the last `noun` that was made.
    fn in_a_lost_reply(&self, key: &str, noun: &str, value: &str) -> Option<Source> {
        let is_id = value.contains(|c: char| c.is_ascii_digit());
        let fits = |lost: &&LostReply| {
            if key == "token" { lost.is_of_a_login } else { is_id && lost.noun == noun }
        };
        let lost = self.lost.iter().rfind(fits).filter(|_| !self.chosen.contains(value))?;
        let key = String::from(if key == "token" { "token" } else { "id" });
        let (place, json) =
            (ValueLocation::Keys(vec![key.clone()]), runbook_core::json::quote(value));
        Some(Source {
            step: lost.step,
            place,
            noun: lost.noun.clone(),
            key,
            json,
            is_in_a_list: false,
        })
    }

    /// As a form's hidden token stands in its page.
    fn in_a_page(&self, key: &str, value: &str) -> Option<Source> {
        let mut pages = self
            .pages
            .iter()
            .rev()
            .take(SEARCHED_REPLIES)
            .filter(|_| value.len() >= SEARCHED_BYTES);
        let (step, (before, after)) =
            pages.find_map(|(step, page)| Some((*step, page.split_once(value)?)))?;
        // The rest of its tag or its line, which is the same each time.
        let start = before.rsplit(['<', '>', '\n', '`', ';', '{', ',']).next()?.trim_start();
        let end = after.chars().next().filter(|c| "\"'<".contains(*c))?;
        let is_telling = (4..100).contains(&start.len())
            && !start.split(['"', '\'']).any(looks_generated)
            && !start.contains(char::is_control);
        let sentence = format!("The text between `{}` and `{end}` is `", escape_text(start));
        let (noun, json) = (words(key, "page"), runbook_core::json::quote(value));
        is_telling.then(|| Source {
            step,
            place: ValueLocation::Sentence(sentence, "`.".into()),
            noun,
            key: "token".into(),
            json,
            is_in_a_list: false,
        })
    }
}

fn key_of(child: &Child) -> Option<&str> {
    if let Child::Key(key) = child { Some(key) } else { None }
}

/// `None` if neither a block nor a dotted path can name it.
fn place_of(path: &[Child]) -> Option<ValueLocation> {
    if let Some(keys) =
        path.iter().map(|child| key_of(child).map(String::from)).collect::<Option<Vec<_>>>()
    {
        return Some(ValueLocation::Keys(keys));
    }
    let mut steps = Vec::new();
    for child in path {
        steps.push(match child {
            Child::Item(index) => index.to_string(),
            Child::Key(key)
                if !key.is_empty()
                    && key.chars().all(|c| c.is_alphanumeric() || "_-".contains(c)) =>
            {
                key.clone()
            }
            Child::Key(_) => return None,
        });
    }
    Some(ValueLocation::Sentence(format!("`{}` is `", steps.join(".")), "`.".into()))
}
