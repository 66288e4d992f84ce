//! ``Read-back: `GET …` is unchanged``: one read before the step's request, and one after it.

use std::collections::{BTreeMap, BTreeSet};

use runbook_core::json::{Node, Shape};
use runbook_format::phrases::api::Checks;
use runbook_format::script::ReadBack;

use super::checker::{Checker, SHOWN_BYTES, UserThread};
use super::polling::retry;
use crate::{Error, Request, Response, Result};

/// How many changes a failure names.
const SHOWN_CHANGES: usize = 10;

impl<U: UserThread> Checker<'_, U> {
    /// Sends those of `read_backs` that must be unchanged, unless this step or row has done so.
    pub(crate) async fn read_before(
        &mut self,
        read_backs: impl Iterator<Item = &ReadBack>,
    ) -> Result {
        let mut earlier = self.pass.earlier_replies.0.lock().await;
        if earlier.is_some() {
            return Ok(());
        }
        let mut replies = BTreeMap::new();
        for read_back in read_backs.filter(|read_back| read_back.must_be_unchanged) {
            let span = read_back.request.target.span;
            let response = Box::pin(self.read_with_success(read_back)).await;
            let response =
                response.map_err(|error| error.within("read-back, before the request").at(span))?;
            replies.insert(span, response);
        }
        *earlier = Some(replies);
        Ok(())
    }

    async fn read_with_success(&mut self, read_back: &ReadBack) -> Result<Response> {
        let request = self.request(&read_back.request, read_back.account.as_ref()).await?;
        let answer = self.exchange(request, &Checks::default()).await?;
        answer.result.map(|()| answer.response)
    }

    pub(super) async fn expect_unchanged(
        &mut self,
        read_back: &ReadBack,
        request: Request,
    ) -> Result {
        let (pass, span) = (self.pass, read_back.request.target.span);
        let earlier =
            pass.earlier_replies.0.lock().await.as_ref().and_then(|all| all.get(&span).cloned());
        let Some(before) = earlier else {
            return Err(Error::blocked("nothing was read before the request")
                .help("a `#[step]` function must send the request with `pass.send()`"));
        };
        let checks = self.prepare(&read_back.checks, Some(&request))?;
        let show = |value: &str| pass.context.environment.secrets.excerpt(value, SHOWN_BYTES);
        let attempt = async || {
            let after = self.send(request.clone()).await?;
            let matched = self.ask_matcher(&checks, &after).await?;
            matched.result.clone()?;
            refuse_changes(&before, &after, &show)?;
            self.keep(&checks, matched)
        };
        retry(read_back.checks.repeat, &pass.transcript, attempt).await
    }
}

/// JSON is compared by value, and any other body byte for byte.
fn refuse_changes(before: &Response, after: &Response, show: &dyn Fn(&str) -> String) -> Result {
    if before.bytes() == after.bytes() {
        return Ok(());
    }
    let (Ok(old), Ok(new)) = (before.node(), after.node()) else {
        let (old, new) = (before.bytes().len(), after.bytes().len());
        return Err(Error::failed(format!(
            "the body has changed: it had {old} bytes, and has {new}"
        )));
    };
    let mut changes = Changes { show, found: Vec::new() };
    changes.compare("", Some(old), Some(new));
    let mut errors = changes.found.into_iter().map(Error::failed);
    let Some(mut first) = errors.next() else { return Ok(()) };
    first.findings.extend(errors.flat_map(|error| error.findings));
    Err(first)
}

struct Changes<'a> {
    show: &'a dyn Fn(&str) -> String,
    found: Vec<String>,
}

impl Changes<'_> {
    fn compare(&mut self, path: &str, old: Option<Node<'_>>, new: Option<Node<'_>>) {
        if self.found.len() >= SHOWN_CHANGES || old.map(Node::raw) == new.map(Node::raw) {
            return;
        }
        let below = |child: &str| {
            if path.is_empty() { child.to_owned() } else { format!("{path}.{child}") }
        };
        let place =
            if path.is_empty() { "the body".into() } else { format!("the body's `{path}`") };
        match (old.map(Node::shape), new.map(Node::shape)) {
            (Some(Shape::Array(old)), Some(Shape::Array(new))) => {
                for index in 0..old.len().max(new.len()) {
                    self.compare(
                        &below(&index.to_string()),
                        old.get(index).copied(),
                        new.get(index).copied(),
                    );
                }
            }
            (Some(Shape::Object(old)), Some(Shape::Object(new))) => {
                let (Some(old), Some(new)) = (by_key(&old), by_key(&new)) else {
                    return self.found.push(format!("{place} has a key twice"));
                };
                for key in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
                    self.compare(&below(key), old.get(key).copied(), new.get(key).copied());
                }
            }
            _ if old == new => {}
            _ => {
                let [old, new] = [old, new]
                    .map(|it| it.map_or("absent".into(), |it| (self.show)(&it.compact())));
                self.found.push(format!("{place} has changed: it was {old}, and is {new}"));
            }
        }
    }
}

/// `None` if a key stands twice, since a change of the one could hide behind the other.
fn by_key<'a>(members: &[(Node<'a>, Node<'a>)]) -> Option<BTreeMap<String, Node<'a>>> {
    let map: BTreeMap<_, _> =
        members.iter().map(|(key, value)| (key.text().into_owned(), *value)).collect();
    (map.len() == members.len()).then_some(map)
}
