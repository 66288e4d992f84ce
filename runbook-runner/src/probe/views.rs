//! Reads the data around a request as an allowed role, to see whether the request changed it.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, NaiveDateTime};
use reqwest::Method;
use runbook_format::{Role, request};
use serde_json::Value;

use super::{blocks, records, route};
use crate::pass::PassState;
use crate::steps::PassRunner;
use crate::{Error, Request, Response, Result};

/// The seconds from 1970 to 2001. A smaller number is no time.
const FIRST_EPOCH_TIME: f64 = 1e9;

/// How much of a reply is this pass's business. Other passes write to the same lists.
#[derive(Clone, Copy, PartialEq)]
enum Share {
    Whole,
    /// All but the items of its lists that are not ours.
    Record,
    OwnItems,
}

/// One `GET` that an allowed role may make.
pub(super) struct View {
    pub(super) written: request::Request,
    pub(super) request: Request,
    pub(super) first: Response,
    share: Share,
    /// The value at each place, at the last read.
    leaves: BTreeMap<String, String>,
    /// The places that change by themselves.
    restless: BTreeSet<String>,
}

pub(super) struct Change<'v> {
    pub(super) view: &'v View,
    pub(super) what: String,
    /// The end of a read-back that would notice it, and nothing that changes by itself.
    pub(super) check: String,
}

/// What tells this pass's records from those of others.
struct Marks {
    unique: String,
    ids: Vec<(String, String)>,
}

pub(super) struct Views {
    pub(super) all: Vec<View>,
    marks: Marks,
    /// Our records that were not there at first.
    pub(super) new_items: Vec<Value>,
}

/// `written` as a `GET`, and then each of its parents.
fn own_and_parents(written: &request::Request) -> Vec<request::Request> {
    let (path, mut reads) = (route::path(written), Vec::new());
    let slash = if path.ends_with('/') { "/" } else { "" };
    let mut rest = path.trim_end_matches('/');
    while !rest.is_empty() {
        let read = request::Request::from_line(&format!("GET {rest}{slash}"), written.target.span);
        reads.extend(read.ok());
        rest = rest.rsplit_once('/').map_or("", |(parent, _)| parent);
    }
    reads
}

impl Views {
    /// Reads each of `read_backs`, the path of `written` and its parents once, as the first of
    /// `readers` that may.
    pub(super) async fn open(
        runner: &mut PassRunner,
        written: &request::Request,
        read_backs: Vec<(&request::Request, Option<&Role>)>,
        readers: &[Role],
    ) -> Result<Self> {
        let pass = runner.pass.clone();
        let marks = Marks { unique: pass.context.unique.clone(), ids: records::own_ids(&pass) };
        let mut views = Self { all: Vec::new(), marks, new_items: Vec::new() };
        let around = own_and_parents(written);
        let mut seen = BTreeSet::new();
        for (read, account) in read_backs.into_iter().chain(around.iter().map(|read| (read, None)))
        {
            if read.method != Method::GET
                || read.service.is_some()
                || !seen.insert(route::line(read))
            {
                continue;
            }
            let is_the_target =
                route::path(read) == route::path(written) && written.method != Method::POST;
            let share = match records::is_private(read, &pass) {
                true => Share::Whole,
                false if is_the_target => Share::Record,
                false => Share::OwnItems,
            };
            for reader in account.into_iter().chain(readers) {
                // A read-back may need a name that only the step's success gives.
                let Ok(mut request) = runner.checker().request(read, Some(reader)).await else {
                    continue;
                };
                if !pass.context.base_url()?.is_ours(&request.url) {
                    break;
                }
                request.events_needed = Some(0);
                let first = runner.checker().send(request.clone()).await?;
                if first.is_success() {
                    let (leaves, restless) = (views.marks.leaves(&first, share), BTreeSet::new());
                    views.all.push(View {
                        written: read.clone(),
                        request,
                        first,
                        share,
                        leaves,
                        restless,
                    });
                    break;
                }
                if first.status() == 405 {
                    break;
                }
            }
        }
        Ok(views)
    }

    /// Reads them again, to learn what changes by itself.
    pub(super) async fn settle(&mut self, runner: &mut PassRunner) -> Result {
        for view in &mut self.all {
            let again = runner.checker().send(view.request.clone()).await?;
            let leaves = self.marks.leaves(&again, view.share);
            view.restless = differing(&view.leaves, &leaves).cloned().collect();
            view.leaves = leaves;
        }
        Ok(())
    }

    /// The first change since then. `write` is the request that may have made it.
    pub(super) async fn change(
        &mut self,
        runner: &mut PassRunner,
        write: &Request,
    ) -> Result<Option<Change<'_>>> {
        let (sent, mut change) = (records::values_in(write.body()), None);
        for view in &self.all {
            let now = runner.checker().send(view.request.clone()).await?;
            let line = route::line(&view.written);
            if matches!(now.status(), 408 | 429 | 500..) {
                return Err(Error::blocked(format!(
                    "`{line}` got {}, so nothing shows the data",
                    now.status()
                )));
            }
            let leaves = self.marks.leaves(&now, view.share);
            let is_change = |place: &&String| {
                let (old, new) = (view.leaves.get(*place), leaves.get(*place));
                let is_a_later_time = old.zip(new).is_some_and(|(old, new)| {
                    is_time(old) && is_time(new) && !sent.contains(new.trim_matches('"'))
                });
                !view.restless.contains(*place) && !is_a_later_time
            };
            let mut check = format!("returns {}.", view.first.status());
            let what = if now.is_success() {
                let Some(place) = differing(&view.leaves, &leaves).find(is_change) else {
                    continue;
                };
                let [old, new] = [&view.leaves, &leaves]
                    .map(|it| it.get(place).map_or("absent", String::as_str));
                check = read_back(view, place, &sent, &runner.pass)
                    .map_or("is unchanged.".into(), |it| format!("{check} {it}"));
                let secrets = &runner.pass.context.environment.secrets;
                let place = if place.is_empty() { "the body".into() } else { format!("`{place}`") };
                format!(
                    "in `{line}`, {place} was {}, and is {}",
                    secrets.excerpt(old, 100),
                    secrets.excerpt(new, 100)
                )
            } else {
                format!("`{line}` gave {}, and now gives {}", view.first.status(), now.status())
            };
            let before = self.marks.items(&view.first);
            self.new_items
                .extend(self.marks.items(&now).into_iter().filter(|item| !before.contains(item)));
            change.get_or_insert(Change { view, what, check });
        }
        Ok(change)
    }
}

/// The sentence that `place` is still as it was. `sent` are the values of the write.
fn read_back(
    view: &View,
    place: &str,
    sent: &BTreeSet<String>,
    pass: &PassState,
) -> Option<String> {
    let before = records::values_in(view.first.bytes());
    let is_new = |it: &&String| {
        it.contains(&pass.context.unique) && !before.iter().any(|old| old.contains(*it))
    };
    if let Some(mark) = sent.iter().find(is_new) {
        return Some(blocks::lacks(mark, pass));
    }
    let body =
        records::json_of(&view.first).filter(|_| !place.is_empty() && !place.contains('`'))?;
    let old = view.leaves.get(place);
    // In a list that others write to, an item has no fixed place.
    if view.share != Share::Whole && place.split('.').any(|key| key.parse::<usize>().is_ok()) {
        let mark = before.iter().find(|it| it.contains(&pass.context.unique))?;
        return Some(blocks::lacks(mark, pass).replace("does not contain", "contains"));
    }
    match old {
        Some(old) if old.contains('`') || !body.is_object() && !body.is_array() => None,
        Some(old) => Some(format!("`{place}` is `{}`.", blocks::as_written(old, pass))),
        None => Some(format!("`{place}` does not exist.")),
    }
}

fn differing<'m>(
    old: &'m BTreeMap<String, String>,
    new: &'m BTreeMap<String, String>,
) -> impl Iterator<Item = &'m String> {
    old.keys().chain(new.keys()).filter(|place| old.get(*place) != new.get(*place))
}

fn is_time(json: &str) -> bool {
    let text = json.trim_matches('"');
    text.parse::<f64>().is_ok_and(|number| number >= FIRST_EPOCH_TIME)
        || DateTime::parse_from_rfc2822(text).is_ok()
        || NaiveDateTime::parse_and_remainder(&text.replacen(' ', "T", 1), "%FT%R").is_ok()
}

impl Marks {
    fn is_ours(&self, value: &Value) -> bool {
        let is_mark = |(key, member): (&String, &Value)| {
            records::scalar(member).is_some_and(|text| {
                text.contains(&self.unique)
                    || self.ids.iter().any(|id| id.0 == *key && id.1 == text)
            })
        };
        match value {
            Value::Object(members) => members.iter().any(is_mark),
            _ => value.as_str().is_some_and(|text| text.contains(&self.unique)),
        }
    }

    fn is_in(&self, value: &Value) -> bool {
        let mut is_in = false;
        records::walk(value, &mut |inner| is_in |= self.is_ours(inner));
        is_in
    }

    /// The objects that hold `<unique>`, also deep inside, from the innermost out.
    fn items(&self, response: &Response) -> Vec<Value> {
        let mut items = Vec::new();
        if let Some(json) = &records::json_of(response) {
            records::walk(json, &mut |value| {
                let is_item = value.is_object() && value.to_string().contains(&self.unique);
                items.extend(is_item.then(|| value.clone()));
            });
        }
        items.reverse();
        items
    }

    fn leaves(&self, response: &Response, share: Share) -> BTreeMap<String, String> {
        let mut leaves = BTreeMap::new();
        let text = String::from_utf8_lossy(response.bytes());
        match records::json_of(response) {
            Some(json) => self.flatten(&json, String::new(), share, &mut leaves),
            None if share == Share::OwnItems => {
                leaves.insert(
                    String::new(),
                    format!("{} times <unique>", text.matches(&self.unique).count()),
                );
            }
            // By line, so that a page's own token hides no change beside it.
            None => leaves.extend(
                text.lines()
                    .enumerate()
                    .map(|(at, line)| (format!("line {}", at + 1), line.into())),
            ),
        }
        leaves
    }

    fn flatten(
        &self,
        value: &Value,
        place: String,
        share: Share,
        leaves: &mut BTreeMap<String, String>,
    ) {
        let below = |child: &str| {
            if place.is_empty() { child.to_owned() } else { format!("{place}.{child}") }
        };
        let share = if self.is_ours(value) { Share::Whole } else { share };
        match value {
            Value::Array(items) => {
                let counts = |item: &&Value| {
                    share == Share::Whole
                        || share == Share::Record && !item.is_object()
                        || self.is_in(item)
                };
                for (index, item) in items.iter().filter(counts).enumerate() {
                    self.flatten(item, below(&index.to_string()), share, leaves);
                }
            }
            Value::Object(members) => {
                for (key, member) in members {
                    self.flatten(member, below(key), share, leaves);
                }
            }
            _ if share == Share::OwnItems => {}
            _ => drop(leaves.insert(place, value.to_string())),
        }
    }
}
