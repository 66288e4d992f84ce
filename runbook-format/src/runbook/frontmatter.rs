//! The keys at the top of a runbook.

use std::collections::HashSet;

use runbook_core::diagnostic::{Span, Spanned};
use runbook_core::spelling;

use super::{Findings, Reason, Review, Runbook};
use crate::config::PermissionKey;
use crate::record::LastRun;
use crate::words::{Keyword, is_kebab_case, suggest};
use crate::yaml::{Document, Entry, Node, Value};
use crate::{Case, Project, Role, RunbookId, Status, Surface, UpstreamMode, Viewport};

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

/// A runbook's frontmatter, with `all` and the defaults worked out.
#[derive(Debug, Clone)]
pub struct Frontmatter {
    pub title: String,
    pub surface: Surface,
    pub feature: Option<String>,
    pub tags: Vec<String>,
    /// The roles that run the runbook. Empty with role tracking off.
    pub roles: Vec<Role>,
    /// With role tracking off: the accounts that the steps sign in as.
    pub accounts: Vec<Role>,
    /// The name of the runbook's context.
    pub context: Option<String>,
    pub cases: Vec<Case>,
    pub review: Vec<Review>,
    pub viewports: Vec<Viewport>,
    /// A screen's name, or `<name>.<viewport>`, and its design.
    pub design: Vec<(String, String)>,
    pub upstream: UpstreamMode,
    pub entries: Vec<String>,
    pub requirements: Vec<String>,
    pub calls: Vec<String>,
    pub sources: Vec<String>,
    pub scripts: Vec<String>,
    pub status: Status,
    pub last_run: Option<LastRun>,
    pub(crate) places: Places,
}

/// Where the things stand that we edit or point at.
#[derive(Debug, Clone, Default)]
pub(crate) struct Places {
    pub(crate) open: Span,
    pub(crate) close: Span,
    /// The spaces before the first key.
    pub(crate) margin: Span,
    pub(crate) status: Option<Span>,
    pub(crate) status_entry: Option<Span>,
    pub(crate) last_run_entry: Option<Span>,
    pub(crate) cases_entry: Option<Span>,
    /// The cases as listed. Empty for `all`.
    pub(crate) cases: Vec<Spanned<Case>>,
}

impl Default for Frontmatter {
    fn default() -> Self {
        Self {
            title: String::new(),
            surface: Surface::Ui,
            feature: None,
            tags: Vec::new(),
            roles: Vec::new(),
            accounts: Vec::new(),
            context: None,
            cases: Vec::new(),
            review: Vec::new(),
            viewports: Vec::new(),
            design: Vec::new(),
            upstream: UpstreamMode::Live,
            entries: Vec::new(),
            requirements: Vec::new(),
            calls: Vec::new(),
            sources: Vec::new(),
            scripts: Vec::new(),
            status: Status::Draft,
            last_run: None,
            places: Places::default(),
        }
    }
}

impl Frontmatter {
    pub fn has_tag(&self, tag: &str) -> bool {
        self.tags.iter().any(|own| own.eq_ignore_ascii_case(tag))
    }

    /// Whether `As:` still stands in for role lines.
    pub fn is_migrating(&self) -> bool {
        self.review.iter().any(|mark| mark.reason == Reason::RolesEnabled)
    }

    pub(super) fn read(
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

struct Reader<'a> {
    project: &'a Project,
    top: &'a Node,
    found: &'a mut Findings,
    front: Frontmatter,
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
        self.front.sources = self.strings(self.top, "sources");
        self.front.scripts = self.strings(self.top, "scripts");
        if let Some(covers) = self.top.get("covers") {
            if covers.entries().is_none() {
                let help = "give it the keys `entries` and `requirements`";
                self.found.warn(covers.span, "covers is not a map, so it covers nothing", help);
            }
            self.front.entries = self.strings(covers, "entries");
            self.front.requirements = self.strings(covers, "requirements");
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

    fn viewports(&mut self) {
        let known = &self.project.config.viewports;
        if self.ui_only("viewports").is_none() {
            return;
        }
        for Spanned { value, span } in self.names("viewports") {
            let viewport = Viewport::new(value);
            if !known.contains_key(&viewport) {
                let message = format!("viewport \"{value}\" is not in the config's viewports");
                self.found.problem(span, message, suggest(&viewport, known.keys()));
            } else if !self.front.viewports.contains(&viewport) {
                self.front.viewports.push(viewport);
            }
        }
    }

    fn design(&mut self) {
        let Some(node) = self.ui_only("design") else { return };
        let span = self.key_span("design");
        if !self.project.config.has_design {
            self.found.problem(
                span,
                "design needs `design` in the config",
                "add it there, or remove it here",
            );
        }
        let help = "write one `<screen>: <link or file>` on each line under `design:`";
        let Some(entries) = node.entries() else {
            return self.found.problem(node.span, "design must be a map", help);
        };
        for Entry { key, key_span, node } in entries {
            let (name, viewport) =
                key.split_once('.').map_or((&**key, None), |(n, v)| (n, Some(v)));
            if !is_kebab_case(name) {
                let message = format!("design: the name \"{key}\" is not kebab-case");
                self.found.problem(*key_span, message, "use only a-z, 0-9 and `-`");
            } else if let Some(viewport) = viewport.map(Viewport::new)
                && !self.front.viewports.contains(&viewport)
            {
                let message =
                    format!("design: \"{key}\" names a viewport that the runbook does not run");
                self.found.problem(*key_span, message, suggest(&viewport, &self.front.viewports));
            }
            match node.text() {
                Some(reference) => self.front.design.push((key.clone(), reference.into())),
                None => self.found.problem(
                    *key_span,
                    format!("design: \"{key}\" has no reference"),
                    help,
                ),
            }
        }
    }

    fn upstream(&mut self, id: &RunbookId) {
        let upstream = self.project.config.upstream.as_ref();
        if self.ui_only("calls").is_some() {
            if upstream.is_none() {
                let help = "add it there, or list the endpoints under `covers.entries`";
                self.found.problem(
                    self.key_span("calls"),
                    "calls needs `upstream` in the config",
                    help,
                );
            }
            self.front.calls = self.strings(self.top, "calls");
        }
        let written = self.ui_only("upstream").and_then(|_| self.keyword("upstream"));
        let usual =
            upstream.filter(|_| self.front.surface == Surface::Ui).map(|config| config.mode);
        self.front.upstream = written.or(usual).unwrap_or(UpstreamMode::Live);
        if self.front.upstream == UpstreamMode::Live {
            return;
        }
        let span = self.key_span("upstream");
        match upstream.filter(|upstream| upstream.url_env.is_some()) {
            Some(upstream) => {
                let folder = format!("{}/{}", upstream.fixtures, id.as_str().replace('.', "/"));
                if !self.project.root.join(&folder).is_dir() {
                    let help = format!("put one JSON file for each call in {folder}");
                    self.found.warn(span, "the runbook is mocked, but has no fixtures", help);
                }
            }
            None => {
                let help = "name there the variable from which the app reads the API's URL";
                self.found.problem(
                    span,
                    "a mocked runbook needs `upstream.urlEnv` in the config",
                    help,
                );
            }
        }
    }

    fn key_span(&self, key: &str) -> Span {
        self.top.entry(key).map_or(self.front.places.open, |entry| entry.key_span)
    }

    /// The value of a key that only a ui runbook may fill.
    fn ui_only(&mut self, key: &str) -> Option<&'a Node> {
        let node = self.top.get(key).filter(|node| match &node.value {
            Value::List(items) => !items.is_empty(),
            Value::Map(entries) => !entries.is_empty(),
            _ => true,
        })?;
        if self.front.surface == Surface::Api {
            let message = format!("{key} is for ui runbooks only");
            self.found.problem(self.key_span(key), message, "remove it");
            return None;
        }
        Some(node)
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

    fn keyword<K: Keyword>(&mut self, key: &str) -> Option<K> {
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

    fn strings(&mut self, map: &'a Node, key: &str) -> Vec<String> {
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

    fn names(&mut self, key: &str) -> Vec<Spanned<&'a str>> {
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
