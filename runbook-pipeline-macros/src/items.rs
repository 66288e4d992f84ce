//! The items of some source files, by name.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::files::SourceFile;
use crate::tokens::{Kind, Token, each, find, has_word, is_at};

const KEYWORDS: [&str; 12] = [
    "fn",
    "struct",
    "enum",
    "union",
    "type",
    "trait",
    "impl",
    "mod",
    "use",
    "macro_rules",
    "static",
    "const",
];

pub(crate) struct Item<'t> {
    /// Its index among the files.
    pub(crate) file: usize,
    pub(crate) name: &'t str,
    pub(crate) tokens: &'t [Token],
    pub(crate) role: Role<'t>,
}

pub(crate) enum Role<'t> {
    Free,
    /// A member of the `impl` block with this head.
    Member {
        head: &'t [Token],
    },
    /// A whole `impl Trait for Type`, which runs without being named, as `Display` does.
    TraitImpl {
        head: &'t [Token],
    },
    /// One name of a `use`, with its path.
    Import(Vec<&'t str>),
}

pub(crate) struct Items<'t> {
    pub(crate) files: &'t [Arc<SourceFile>],
    pub(crate) all: Vec<Item<'t>>,
    by_name: BTreeMap<&'t str, Vec<usize>>,
}

impl<'t> Items<'t> {
    pub(crate) fn of(files: &'t [Arc<SourceFile>]) -> Self {
        let mut items = Self { files, all: Vec::new(), by_name: BTreeMap::new() };
        for (index, file) in files.iter().enumerate() {
            items.add_all(index, &file.tokens, None);
        }
        items
    }

    pub(crate) fn named(&self, name: &str) -> &[usize] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }

    fn add(&mut self, item: Item<'t>) {
        self.by_name.entry(item.name).or_default().push(self.all.len());
        self.all.push(item);
    }

    fn add_all(&mut self, file: usize, mut rest: &'t [Token], head: Option<&'t [Token]>) {
        while !rest.is_empty() {
            let mut end = find(rest, 0, &[";", "{"]);
            let mut keyword = find(&rest[..end], 0, &KEYWORDS);
            if is_at(rest, keyword, "const") && !is_at(rest, keyword + 2, ":") {
                keyword = find(&rest[..end], keyword, &["fn"]);
            }
            if ["const", "static", "use", "type"].iter().any(|it| is_at(rest, keyword, it)) {
                end = find(rest, keyword, &[";"]);
            }
            let tokens;
            (tokens, rest) = rest.split_at(rest.len().min(end + 1));
            self.add_one(file, tokens, keyword, head);
        }
    }

    fn add_one(
        &mut self,
        file: usize,
        tokens: &'t [Token],
        keyword: usize,
        head: Option<&'t [Token]>,
    ) {
        let Some((last, before)) = tokens.split_last() else { return };
        let after = before.get(keyword + 1..).unwrap_or_default();
        let name = after.iter().find(|token| token.kind == Kind::Word && !token.is("mut"));
        match (before.get(keyword).map(|token| &*token.text), name) {
            (Some("use"), _) => self.add_imports(file, after, Vec::new()),
            (Some("mod"), _) => self.add_all(file, &last.inner, None),
            (Some("impl"), _) if after.iter().any(|token| token.is("for")) => {
                self.add(Item { file, name: "", tokens, role: Role::TraitImpl { head: after } });
            }
            (Some("impl"), _) => self.add_all(file, &last.inner, Some(after)),
            (Some(_), Some(name)) => {
                let role = head.map_or(Role::Free, |head| Role::Member { head });
                self.add(Item { file, name: &name.text, tokens, role });
                if is_at(before, keyword, "fn") {
                    self.add_inner(file, &last.inner);
                }
            }
            // A macro such as `thread_local!`, which may define anything that follows a keyword.
            _ => each(tokens, &mut |list, index| {
                let defines = KEYWORDS.contains(&&*list[index].text) || list[index].is("ref");
                if let Some(name) = list.get(index + 1).filter(|_| defines) {
                    self.add(Item { file, name: &name.text, tokens, role: Role::Free });
                }
            }),
        }
    }

    /// The items among the statements of a function.
    fn add_inner(&mut self, file: usize, body: &'t [Token]) {
        let mut start = 0;
        while start < body.len() {
            let mut end = find(body, start, &[";", "{"]);
            let first = body[start..end].iter().find(|it| it.kind == Kind::Word && !it.is("async"));
            if let Some(keyword) = first.filter(|first| KEYWORDS.contains(&&*first.text)) {
                if ["const", "static", "use"].contains(&&*keyword.text) {
                    end = find(body, start, &[";"]);
                }
                self.add_all(file, &body[start..body.len().min(end + 1)], None);
            }
            start = end + 1;
        }
    }

    fn add_imports(&mut self, file: usize, tree: &'t [Token], prefix: Vec<&'t str>) {
        for branch in tree.split(|token| token.is(",")) {
            let words =
                branch[..find(branch, 0, &["as"])].iter().filter(|it| it.kind == Kind::Word);
            let mut path = prefix.clone();
            path.extend(words.map(|word| &*word.text).filter(|word| *word != "self"));
            match branch.last() {
                Some(last) if last.is("{") => self.add_imports(file, &last.inner, path),
                Some(last) if last.kind == Kind::Word => {
                    let name =
                        if last.is("self") { path.last().copied() } else { Some(&*last.text) };
                    let name = name.unwrap_or_default();
                    self.add(Item { file, name, tokens: &[], role: Role::Import(path) });
                }
                _ => {}
            }
        }
    }

    /// The innermost item of the first file that holds the token at this offset.
    pub(crate) fn holding(&self, at: usize) -> Option<&Item<'t>> {
        self.all.iter().rfind(|item| item.file == 0 && holds(item.tokens, at))
    }

    /// Each type that holds a field which serde skips, however deep, and that field's name.
    pub(crate) fn with_skipped_fields(&self) -> BTreeSet<(&'t str, &'t str)> {
        let is_type =
            |item: &&Item<'_>| item.tokens.iter().any(|it| it.is("struct") || it.is("enum"));
        let types: Vec<_> = self.all.iter().filter(is_type).collect();
        let mut found = BTreeSet::new();
        for item in &types {
            each(item.tokens, &mut |list, index| {
                let attribute = &list[index].inner;
                let skips = ["skip", "skip_serializing", "skip_deserializing"];
                if !is_at(attribute, 0, "serde") || !skips.iter().any(|it| has_word(attribute, it))
                {
                    return;
                }
                let field = &list[index + 1..find(list, index, &[","])];
                let name = field.iter().find(|it| it.kind == Kind::Word && !it.is("pub"));
                if let Some(name) = name.filter(|_| !has_word(field, "PhantomData")) {
                    found.insert((item.name, &*name.text));
                }
            });
        }
        let mut unseen = Vec::from_iter(found.clone());
        while let Some((inner, field)) = unseen.pop() {
            for outer in types.iter().filter(|item| has_word(item.tokens, inner)) {
                if found.insert((outer.name, field)) {
                    unseen.push((outer.name, field));
                }
            }
        }
        found
    }
}

/// Whether the token at this offset stands in `tokens`, at any depth.
pub(crate) fn holds(tokens: &[Token], at: usize) -> bool {
    let candidate = tokens.iter().rfind(|token| token.at <= at);
    candidate.is_some_and(|token| token.at == at || holds(&token.inner, at))
}
