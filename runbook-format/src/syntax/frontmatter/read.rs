//! From the YAML at the top of a runbook to its [`Frontmatter`].

use std::collections::HashSet;

use runbook_core::diagnostic::{Span, Spanned};
use runbook_core::spelling;

use super::{Frontmatter, Places};
use crate::config::PermissionKey;
use crate::record::LastRun;
use crate::syntax::{Findings, Review, Runbook};
use crate::words::{Keyword, is_kebab_case, suggest};
use crate::yaml::{Document, Entry, Node, Value};
use crate::{Case, Project, Role, RunbookId, Status, Surface};

const KEYS: [&str; 18] = [
    "id",
    "title",
    "capability",
    "surface",
    "feature",
    "tags",
    "roles",
    "cases",
    "review",
    "viewports",
    "design",
    "upstream",
    "covers",
    "calls",
    "sources",
    "scripts",
    "status",
    "last_run",
];

impl Frontmatter {
    pub(in crate::syntax) fn read(
        project: &Project,
        runbook: &Runbook,
        document: &Document,
        found: &mut Findings,
    ) -> Self {
        let top = &document.root;
        let line_start =
            runbook.source.text[..top.span.start].rfind('\n').map_or(top.span.start, |at| at + 1);
        let places = Places {
            open: document.open,
            close: document.close,
            margin: Span::new(line_start, top.span.start),
            status: top.get("status").map(|status| status.span),
            status_entry: top.entry("status").map(Entry::span),
            last_run_entry: top.entry("last_run").map(Entry::span),
            cases_entry: top.entry("cases").map(Entry::span),
            cases: Vec::new(),
        };
        let mut reader = Reader { project, top, found, front: Self { places, ..Self::default() } };
        reader.keys(runbook);
        reader.identity(runbook);
        reader.labels();
        reader.surface();
        reader.roles();
        reader.cases(&runbook.id);
        reader.viewports();
        reader.design();
        reader.upstream(&runbook.id);
        let Reader { mut front, found, .. } = reader;
        front.review = Review::read_all(top, project.config.tracks_roles, found);
        front.last_run = top.get("last_run").map(|node| LastRun::read(node, found));
        front
    }
}

pub(super) struct Reader<'a> {
    pub(super) project: &'a Project,
    pub(super) top: &'a Node,
    pub(super) found: &'a mut Findings,
    pub(super) front: Frontmatter,
}

impl<'a> Reader<'a> {
    fn keys(&mut self, runbook: &Runbook) {
        let open = self.front.places.open;
        if !runbook.source.content().starts_with("---") {
            let message = "the runbooks plugin will not find a frontmatter below the first line";
            self.found.warn(open, message, "remove what stands before `---`");
        }
        let entries = self.top.entries().unwrap_or_default();
        for entry in entries.iter().filter(|entry| !KEYS.contains(&entry.key.as_str())) {
            match spelling::near_miss(&entry.key, KEYS) {
                Some(key) if key.eq_ignore_ascii_case(&entry.key) => {
                    self.found.respell(entry.key_span, key)
                }
                // These decide which cells there are, so a typo in one would change the run.
                Some(key @ ("roles" | "cases" | "viewports" | "upstream" | "last_run"))
                    if self.top.entry(key).is_none() && entry.key != "rules" =>
                {
                    let message = format!("`{}` is not a key of the frontmatter", entry.key);
                    self.found.problem(entry.key_span, message, format!("did you mean `{key}`?"));
                }
                _ => {
                    let message = format!("the key `{}` is not used", entry.key);
                    self.found.warn(entry.key_span, message, spelling::suggest(&entry.key, KEYS));
                }
            }
        }
    }

    fn identity(&mut self, runbook: &Runbook) {
        let (id, open) = (&runbook.id, self.front.places.open);
        let path = &runbook.source.path[self.project.config.runbooks_folder.len()..];
        let help =
            "a runbook stands at <capability>/<flow>.md, with only a-z, 0-9 and `-` in both names";
        if path.matches('/').count() != 2 {
            return self.found.problem(open, "the file is more than one folder deep", help);
        }
        if !path.strip_suffix(".md").is_some_and(|stem| stem[1..].split('/').all(is_kebab_case)) {
            self.found.problem(open, format!("the path {} is not kebab-case", &path[1..]), help);
        }
        for (key, wanted) in [("id", id.as_str()), ("capability", id.capability())] {
            let help = format!("write `{key}: {wanted}`, or move the file");
            match self.text(key) {
                Some(written) if written.value == wanted => {}
                Some(Spanned { value, span }) => {
                    let message = format!("{key} is \"{value}\", but the path gives \"{wanted}\"");
                    self.found.problem(span, message, help);
                }
                None => self.found.problem(open, format!("the frontmatter has no `{key}`"), help),
            }
        }
    }

    fn labels(&mut self) {
        for (key, help) in
            [("title", "say what the user gets"), ("status", "it is read as `draft`")]
        {
            if self.top.get(key).is_none() {
                self.found.warn(
                    self.front.places.open,
                    format!("the frontmatter has no `{key}`"),
                    help,
                );
            }
        }
        self.front.title = self.text("title").map(|title| title.value.into()).unwrap_or_default();
        self.front.feature = self.text("feature").map(|feature| feature.value.into());
        self.front.status = self.keyword("status").unwrap_or(Status::Draft);
        self.front.tags = self.strings(self.top, "tags");
        self.front.scripts = self.strings(self.top, "scripts");
        // Only the plugin uses the rest, so they are read for their faults alone.
        self.strings(self.top, "sources");
        if let Some(covers) = self.top.get("covers") {
            if covers.entries().is_none() {
                let help = "give it the keys `entries` and `requirements`";
                self.found.warn(covers.span, "covers is not a map, so it covers nothing", help);
            }
            self.strings(covers, "entries");
            self.strings(covers, "requirements");
        }
    }

    fn surface(&mut self) {
        let (stack, written) = (self.project.config.stack, self.top.get("surface"));
        let surface = if written.is_some() { self.keyword("surface") } else { Some(Surface::Ui) };
        self.front.surface = surface.unwrap_or(Surface::Ui);
        if let Some(surface) = surface.filter(|&surface| !stack.allows(surface)) {
            let span = written.map_or(self.front.places.open, |node| node.span);
            let message =
                format!("the surface is {surface}, which the {stack} stack does not allow");
            let help = "set `surface` here (a missing one means ui), or `stack` in the config";
            self.found.problem(span, message, help);
        }
    }

    fn roles(&mut self) {
        let written = self.names_or_all("roles");
        let span = self.key_span("roles");
        let Some(registry) = &self.project.registry else {
            if written.is_none() && self.top.get("roles").is_some() {
                let help =
                    "list the accounts that the steps use, or set `roles.enabled` in the config";
                self.found.problem(span, "roles: all needs role tracking (roles.enabled)", help);
            }
            self.front.accounts =
                written.iter().flatten().map(|name| Role::new(name.value)).collect();
            return;
        };
        let Some(written) = written else {
            self.front.roles = registry.roles().to_vec();
            return;
        };
        if written.is_empty() {
            self.found.problem(
                span,
                "roles must list at least one role, or be all",
                "write `roles: all`",
            );
        }
        for Spanned { value, span } in written {
            let role = Role::new(value);
            if !registry.roles().contains(&role) {
                let message = format!("role \"{value}\" is not in roles.json");
                self.found.problem(span, message, suggest(&role, registry.roles()));
            } else if !self.front.roles.contains(&role) {
                self.front.roles.push(role);
            }
        }
    }

    fn cases(&mut self, id: &RunbookId) {
        let key = PermissionKey::new(id.capability(), self.front.feature.as_deref());
        let span = self.key_span("cases");
        let Some(context) = self.project.registry.as_ref().and_then(|all| all.context_of(&key))
        else {
            if self.top.get("cases").is_some() {
                let message = match self.project.registry {
                    Some(_) => format!("cases needs a context: {key} belongs to no context"),
                    None => "cases needs role tracking (roles.enabled)".into(),
                };
                self.found.problem(
                    span,
                    message,
                    "remove `cases`, or give it a context in roles.json",
                );
            }
            return;
        };
        self.front.context = Some(context.name.clone());
        let Some(written) = self.names_or_all("cases") else {
            self.front.cases = context.cases.clone();
            return;
        };
        if written.is_empty() {
            self.found.problem(
                span,
                "cases must list at least one case, or be all",
                "write `cases: all`",
            );
        }
        for Spanned { value, span } in written {
            let case = Case::new(value);
            self.front.places.cases.push(Spanned::new(case.clone(), span));
            if !context.cases.contains(&case) {
                let message = format!("case \"{value}\" is not a case of {}", context.name);
                self.found.problem(span, message, suggest(&case, &context.cases));
            } else if self.front.cases.contains(&case) {
                self.found.problem(
                    span,
                    format!("case \"{value}\" appears twice in cases"),
                    "keep one",
                );
            } else {
                self.front.cases.push(case);
            }
        }
    }

    pub(super) fn key_span(&self, key: &str) -> Span {
        self.top.entry(key).map_or(self.front.places.open, |entry| entry.key_span)
    }

    fn text(&mut self, key: &str) -> Option<Spanned<&'a str>> {
        self.scalar(self.top.get(key)?, key)
    }

    fn scalar(&mut self, node: &'a Node, key: &str) -> Option<Spanned<&'a str>> {
        if node.text().is_none() {
            let help = "quote a value that starts with `[` or `{`";
            self.found.problem(node.span, format!("{key} must be text here"), help);
        }
        node.text().map(|text| Spanned::new(text.trim(), node.span))
    }

    pub(super) fn keyword<K: Keyword>(&mut self, key: &str) -> Option<K> {
        let Spanned { value, span } = self.text(key)?;
        self.note_letter_case(value, span);
        let message =
            || format!("{key} is \"{value}\", but must be one of {}", K::WORDS.join(", "));
        value.parse().map_err(|help| self.found.problem(span, message(), help)).ok()
    }

    fn note_letter_case(&mut self, word: &str, span: Span) {
        if word.contains(|c: char| c.is_ascii_uppercase()) {
            self.found.respell(span, &word.to_ascii_lowercase());
        }
    }

    /// A scalar serves as a list of one.
    fn list(&mut self, map: &'a Node, key: &str) -> Vec<Spanned<&'a str>> {
        let items = match map.get(key) {
            Some(Node { value: Value::List(items), .. }) => items.as_slice(),
            Some(one) => std::slice::from_ref(one),
            None => &[],
        };
        items
            .iter()
            .filter(|item| !item.is_null())
            .filter_map(|item| self.scalar(item, key))
            .collect()
    }

    pub(super) fn strings(&mut self, map: &'a Node, key: &str) -> Vec<String> {
        let mut seen = HashSet::new();
        let items = self.list(map, key).into_iter().filter(|item| seen.insert(item.value));
        let strings: Vec<String> = items.map(|item| item.value.into()).collect();
        if let Some(one) = map.get(key).filter(|node| node.text().is_some_and(|t| t.contains(',')))
        {
            self.found.warn(
                one.span,
                format!("{key} holds one item"),
                "a list stands in brackets: [a, b]",
            );
        }
        strings
    }

    pub(super) fn names(&mut self, key: &str) -> Vec<Spanned<&'a str>> {
        let names = self.list(self.top, key);
        names.iter().for_each(|name| self.note_letter_case(name.value, name.span));
        names
    }

    /// `None` for `all`, and for a missing key, which means the same.
    fn names_or_all(&mut self, key: &str) -> Option<Vec<Spanned<&'a str>>> {
        let node = self.top.get(key)?;
        let names = self.names(key);
        (!node.text().is_some_and(|text| text.eq_ignore_ascii_case("all"))).then_some(names)
    }
}
