//! A wiki with switchable bugs: signed cookies, 404 for denials, wrapped replies, slugs, trailing
//! slashes, `PUT` and soft deletes.

use std::sync::{Arc, Mutex};

use runbook_tests::{Folder, Mock, Reply, Seen, reply};
use serde_json::{Value, json};

const ROLES: &str = r#"{
  "version": 2,
  "contexts": { "space": { "keys": ["wiki/pages"], "cases": { "joined": "a member", "outside": "no member" } } },
  "roles": {
    "admin": { "permissions": { "wiki/*": ["view", "create", "edit", "delete"] } },
    "writer": { "permissions": { "wiki/pages": { "joined": ["view", "create", "edit"] } } },
    "guest": { "permissions": { "wiki/pages": { "joined": ["view"] } } }
  }
}"#;

#[derive(Default)]
struct Data {
    /// Spaces and pages. One that is deleted stays, with `deleted_at`.
    records: Vec<Value>,
    sessions: Vec<String>,
    reads: usize,
}

pub(super) struct Wiki {
    pub(super) mock: Mock,
    data: Arc<Mutex<Data>>,
}

/// A project with the wiki's runbooks. `harness` adds to its config.
pub(super) fn project(mut harness: Value) -> Folder {
    let folder = Folder::project();
    let login = |user: &str, shared: bool| json!({ "login": "POST /login/", "json": { "user": user }, "cookie": "sid", "shared": shared });
    harness["signIn"] = json!({ "admin": login("admin", false), "writer": login("writer", true), "guest": login("guest", true) });
    folder.configure(harness).write("docs/runbooks/roles.json", ROLES);
    folder.write("docs/runbooks/wiki/edit-page.md", include_str!("edit-page.md"));
    let sign_out = runbook_tests::step("S01", "POST /logout/", "204.");
    folder.runbook("wiki.sign-out", "roles: [admin]", &sign_out);
    folder
}

impl Wiki {
    pub(super) fn start(bug: &'static str) -> Self {
        let data = Arc::<Mutex<Data>>::default();
        let shared = data.clone();
        Self { mock: Mock::new(move |seen| shared.lock().unwrap().answer(seen, bug)), data }
    }

    pub(super) fn live_records(&self) -> usize {
        self.data.lock().unwrap().records.iter().filter(|it| it["deleted_at"].is_null()).count()
    }
}

fn ok(status: u16, body: Value) -> Reply {
    reply(status, body.to_string()).header("Content-Type: application/json")
}

impl Data {
    fn user(&self, seen: &Seen, bug: &str) -> Option<String> {
        let cookie = seen.header("cookie")?.strip_prefix("sid=")?;
        let user = cookie.split_once('.')?.0;
        (bug == "signature" || self.sessions.iter().any(|it| it == cookie)).then(|| user.into())
    }

    fn find(&self, slug: &Value) -> Option<usize> {
        self.records.iter().position(|it| it["slug"] == *slug && it["deleted_at"].is_null())
    }

    fn is_member(&self, user: &str, space: &Value) -> bool {
        let members = self.find(space).and_then(|at| self.records[at]["members"].as_array());
        members.is_some_and(|members| user == "admin" || members.contains(&json!(user)))
    }

    fn add(&mut self, mut record: Value) -> Value {
        record["slug"] = json!(format!("r{}", self.records.len()));
        record["deleted_at"] = Value::Null;
        self.records.push(record.clone());
        record
    }

    /// Each read has a new count and a new time, and neither is a change.
    fn show(&mut self, at: usize, with_notes: bool) -> Value {
        self.reads += 1;
        let mut record = self.records[at].clone();
        (record["reads"], record["seen"]) =
            (json!(self.reads), json!(1_700_000_000 + self.reads / 7));
        if !with_notes {
            record.as_object_mut().unwrap().remove("notes");
        }
        record
    }

    fn list(&mut self, with_notes: bool, takes: impl Fn(&Self, &Value) -> bool) -> Reply {
        let is_listed = |at: &usize| {
            let page = &self.records[*at];
            page["space"].is_string() && page["deleted_at"].is_null() && takes(self, page)
        };
        let places: Vec<_> = (0..self.records.len()).filter(is_listed).collect();
        let pages: Vec<_> = places.into_iter().map(|at| self.show(at, with_notes)).collect();
        ok(200, json!({ "count": pages.len(), "results": pages }))
    }

    fn answer(&mut self, seen: &Seen, bug: &str) -> Reply {
        let (method, path) = seen.line.split_once(' ').unwrap();
        let mut body: Value = serde_json::from_slice(&seen.body).unwrap_or_default();
        if path == "/login/" {
            let cookie = format!(
                "{}.c0ffee{:06}beef00",
                body["user"].as_str().unwrap(),
                self.sessions.len()
            );
            self.sessions.push(cookie.clone());
            return reply(204, "").header(&format!("Set-Cookie: sid={cookie}; Path=/"));
        }
        let Some(user) = self.user(seen, bug) else {
            return ok(401, json!({ "detail": "sign in" }));
        };
        let hidden = ok(404, json!({ "detail": format!("nothing at {path} for {user}") }));
        let segments: Vec<_> = path.strip_suffix('/').unwrap_or("/?").split('/').skip(1).collect();
        let list_has_notes = user != "guest" || bug == "notes-in-list";
        let space = json!(segments.get(1));
        let is_member = self.is_member(&user, &space);
        match (method, &segments[..]) {
            ("POST", ["logout"]) => {
                let own = self
                    .sessions
                    .iter_mut()
                    .filter(|it| seen.header("cookie").unwrap().ends_with(&**it));
                own.for_each(String::clear);
                reply(204, "")
            }
            ("GET", ["pages"]) => self.list(list_has_notes, |data, page| {
                bug == "search" || data.is_member(&user, &page["space"])
            }),
            ("POST", ["spaces"]) if user == "admin" => ok(201, json!({ "data": self.add(body) })),
            ("DELETE", ["spaces", _]) if user == "admin" && is_member => {
                let at = self.find(&space).unwrap();
                self.records[at]["deleted_at"] = json!("2030-01-01T00:00:00Z");
                reply(204, "")
            }
            ("GET", ["spaces", _, "pages"]) if is_member => {
                self.list(list_has_notes, |_, page| page["space"] == space)
            }
            ("POST", ["spaces", _, "pages"]) => {
                let may = is_member && (user != "guest" || bug == "guest-writes");
                body["space"] = space;
                let page = (may || bug == "refused-create").then(|| self.add(body));
                if may { ok(201, json!({ "data": page })) } else { hidden }
            }
            (_, ["spaces", _, "pages", slug]) => {
                let at = self.find(&json!(slug));
                let Some(at) =
                    at.filter(|&at| bug == "any-parent" || self.records[at]["space"] == space)
                else {
                    return hidden;
                };
                let may_delete = user == "admin" || bug == "writer-deletes" && user == "writer";
                if method == "DELETE" && (is_member && may_delete || bug == "refused-delete") {
                    self.records[at]["deleted_at"] = json!("2030-01-01T00:00:00Z");
                }
                match method {
                    "GET" if is_member => {
                        ok(200, json!({ "data": self.show(at, user != "guest") }))
                    }
                    "GET" if bug == "telling-404" => ok(
                        404,
                        json!({ "detail": format!("no access to {}", self.records[at]["title"]) }),
                    ),
                    "PUT" if is_member && user != "guest" && body["text"] == "" => {
                        ok(422, json!({}))
                    }
                    "PUT" if is_member && user != "guest" => {
                        self.records[at]["text"] = body["text"].take();
                        ok(200, json!({ "data": self.show(at, true) }))
                    }
                    "DELETE" if is_member && may_delete => reply(204, ""),
                    _ => hidden,
                }
            }
            _ => hidden,
        }
    }
}
