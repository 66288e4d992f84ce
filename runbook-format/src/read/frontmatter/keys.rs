//! The keys that every runbook may have.

use std::collections::HashSet;

use runbook_core::diagnostic::{Source, Spanned};
use runbook_core::document::Field;
use runbook_core::spelling;

use crate::config::PermissionKey;
use crate::findings::Findings;
use crate::syntax::Frontmatter;
use crate::words::{Keyword, is_kebab_case, suggest};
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

/// Each method reads some keys into `front`. Later ones rely on what earlier ones read.
pub(super) struct FrontmatterReader<'a> {
    pub(super) project: &'a Project,
    pub(super) id: &'a RunbookId,
    pub(super) source: &'a Source,
    pub(super) top: Field<'a>,
    pub(super) found: &'a Findings,
    pub(super) front: Frontmatter,
}

impl<'a> FrontmatterReader<'a> {
    pub(super) fn check_keys(&self) {
        if !self.source.content().starts_with("---") {
            let message = "the runbooks plugin will not find a frontmatter below the first line";
            self.found.warn(
                self.front.spans.open,
                message,
                "remove everything before the first `---`",
            );
        }
        for entry in self.top.entries().iter().filter(|entry| !KEYS.contains(&entry.key())) {
            let (written, span) = (entry.key(), entry.key_span());
            match spelling::near_miss(written, KEYS) {
                Some(key) if key.eq_ignore_ascii_case(written) => {
                    self.found.warn_of_spelling(span, key)
                }
                // These decide which cells there are, so a typo in one would change the run.
                Some(key @ ("roles" | "cases" | "viewports" | "upstream" | "last_run"))
                    if self.top.get(key).entry_span().is_none() && written != "rules" =>
                {
                    let message = format!("`{written}` is not a key of the frontmatter");
                    self.found.problem(span, message, format!("did you mean `{key}`?"));
                }
                _ => {
                    let message = format!("the key `{written}` is not used");
                    self.found.warn(span, message, spelling::suggest(written, KEYS));
                }
            }
        }
    }

    /// Holds `id` and `capability` against the file's path.
    pub(super) fn check_identity(&self) {
        let (id, open) = (self.id, self.front.spans.open);
        let path = &self.source.path[self.project.config.runbooks_folder.len()..];
        let help =
            "a runbook's path is <capability>/<flow>.md, with only a-z, 0-9 and `-` in both names";
        if path.matches('/').count() != 2 {
            return self.found.problem(open, "the file is more than one folder deep", help);
        }
        if !path.strip_suffix(".md").is_some_and(|stem| stem[1..].split('/').all(is_kebab_case)) {
            self.found.problem(open, format!("the path {} is not kebab-case", &path[1..]), help);
        }
        for (key, wanted) in [("id", id.as_str()), ("capability", id.capability())] {
            let help = format!("write `{key}: {wanted}`, or move the file");
            let field = self.top.get(key);
            match field.text() {
                Some(written) if written == wanted => {}
                Some(written) => {
                    let message =
                        format!("{key} is \"{written}\", but the path gives \"{wanted}\"");
                    self.found.problem(field.span(), message, help);
                }
                None => self.found.problem(open, format!("the frontmatter has no `{key}`"), help),
            }
        }
    }

    pub(super) fn labels(&mut self) {
        for (key, help) in
            [("title", "say what the user gets"), ("status", "it is read as `draft`")]
        {
            if !self.top.get(key).is_set() {
                self.found.warn(
                    self.front.spans.open,
                    format!("the frontmatter has no `{key}`"),
                    help,
                );
            }
        }
        self.front.title = self.top.get("title").string().unwrap_or_default();
        self.front.feature = self.top.get("feature").string();
        self.front.status = self.keyword(&self.top.get("status")).unwrap_or(Status::Draft);
        self.front.tags = self.strings(&self.top, "tags");
        self.front.scripts = self.strings(&self.top, "scripts");
        self.front.sources = self.strings(&self.top, "sources");
        // Only the plugin uses the rest, so we read them only to report their problems.
        let covers = self.top.get("covers");
        if covers.is_map() {
            self.strings(&covers, "entries");
            self.strings(&covers, "requirements");
        } else if covers.is_set() {
            let help = "give it the keys `entries` and `requirements`";
            self.found.warn(covers.span(), "covers is not a map, so it covers nothing", help);
        }
    }

    pub(super) fn surface(&mut self) {
        let (stack, field) = (self.project.config.stack, self.top.get("surface"));
        let surface = if field.is_set() { self.keyword(&field) } else { Some(Surface::Ui) };
        let Some(surface) = surface else { return };
        self.front.surface = surface;
        if !stack.allows(surface) {
            let span = if field.is_set() { field.span() } else { self.front.spans.open };
            let message =
                format!("the surface is {surface}, which the {stack} stack does not allow");
            let help = "set `surface` here (a missing one means ui), or `stack` in the config";
            self.found.problem(span, message, help);
        }
    }

    pub(super) fn roles(&mut self) {
        let field = self.top.get("roles");
        let (written, span) = (self.names_or_all(&field), field.key_span());
        let Some(registry) = &self.project.registry else {
            if written.is_none() && field.is_set() {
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

    pub(super) fn cases(&mut self) {
        let key = PermissionKey::new(self.id.capability(), self.front.feature.as_deref());
        let field = self.top.get("cases");
        let span = field.key_span();
        let Some(context) =
            self.project.registry.as_ref().and_then(|registry| registry.context_of(&key))
        else {
            if field.is_set() {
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
        let Some(written) = self.names_or_all(&field) else {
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
            self.front.spans.cases.push(Spanned::new(case.clone(), span));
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

    pub(super) fn keyword<K: Keyword>(&self, field: &Field<'_>) -> Option<K> {
        self.warn_of_capitals(field.text()?, field);
        field.keyword()
    }

    fn warn_of_capitals(&self, word: &str, field: &Field<'_>) {
        if word.contains(|c: char| c.is_ascii_uppercase()) {
            self.found.warn_of_spelling(field.span(), &word.to_ascii_lowercase());
        }
    }

    /// The texts listed under `key`, each once.
    pub(super) fn strings(&self, map: &Field<'_>, key: &str) -> Vec<String> {
        let list = map.get(key);
        if list.as_text().is_some_and(|text| text.contains(',')) {
            let help = "write a list in brackets: [a, b]";
            self.found.warn(list.span(), format!("{key} holds one item"), help);
        }
        let items = list.items();
        let texts = items.iter().filter(|item| item.is_set()).filter_map(Field::text);
        let mut seen = HashSet::new();
        texts.filter(|text| seen.insert(*text)).map(String::from).collect()
    }

    /// A list of roles, cases or viewports.
    pub(super) fn names(&self, list: &Field<'a>) -> Vec<Spanned<&'a str>> {
        let mut names = Vec::new();
        for item in list.items().iter().filter(|item| item.is_set()) {
            if let Some(name) = item.text() {
                self.warn_of_capitals(name, item);
                names.push(Spanned::new(name, item.span()));
            }
        }
        names
    }

    /// `None` for `all`, and for a missing key, which means the same.
    fn names_or_all(&self, list: &Field<'a>) -> Option<Vec<Spanned<&'a str>>> {
        let names = self.names(list);
        let is_all = list.as_text().is_some_and(|text| text.eq_ignore_ascii_case("all"));
        if is_all || !list.is_set() { None } else { Some(names) }
    }
}
