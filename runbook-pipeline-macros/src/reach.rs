//! All the code and the included files that some tokens lead to.
//!
//! Names are followed without types, so a name that may mean several items leads to all of them.

use std::collections::BTreeSet;
use std::path::PathBuf;

use runbook_core::secrets::is_secret_name;
use runbook_core::stored::Digest;

use crate::items::{Item, Items, Role};
use crate::tokens::{Kind, Token, each, find, has_word, is_at, normal_form};

pub(crate) struct Reach<'t> {
    items: &'t Items<'t>,
    taken: BTreeSet<usize>,
    /// The items whose values the code may meet without naming them.
    nearby: BTreeSet<usize>,
    words: BTreeSet<&'t str>,
    strings: BTreeSet<&'t str>,
    /// The functions that make other units. Each such call has a key of its own.
    units: BTreeSet<usize>,
    texts: BTreeSet<String>,
}

impl<'t> Reach<'t> {
    /// Each of `starts` comes with the index of its file.
    pub(crate) fn from(items: &'t Items<'t>, starts: &[(usize, &'t [Token])]) -> Self {
        Self::among(items, starts, BTreeSet::new())
    }

    /// For a part of this code, which may use the methods of any type that the whole has.
    pub(crate) fn part(&self, starts: &[(usize, &'t [Token])]) -> Self {
        Self::among(self.items, starts, self.taken.clone())
    }

    fn among(
        items: &'t Items<'t>,
        starts: &[(usize, &'t [Token])],
        nearby: BTreeSet<usize>,
    ) -> Self {
        let (taken, words, strings, units, texts) = Default::default();
        let mut reach = Self { items, taken, nearby, words, strings, units, texts };
        for &(file, tokens) in starts {
            reach.read(file, tokens);
        }
        loop {
            let unseen = (0..items.all.len()).filter(|index| !reach.taken.contains(index));
            let implied: Vec<_> = unseen.filter(|&index| reach.implies(index)).collect();
            if implied.is_empty() {
                return reach;
            }
            for index in implied {
                reach.take(index);
            }
        }
    }

    pub(crate) fn digest(&self) -> Digest {
        Digest::of(&self.texts)
    }

    /// The tokens of each item that was reached, with its file.
    pub(crate) fn items(&self) -> impl Iterator<Item = &'t Item<'t>> {
        self.taken.iter().map(|&index| &self.items.all[index])
    }

    /// The strings that may name a file which the code reads as it runs. `None` if it reads none.
    pub(crate) fn paths(&self) -> Option<Vec<String>> {
        let has = |word| self.words.contains(word);
        let reads = has("read_to_string") || has("fs") && has("read") || has("File") && has("open");
        let is_path = |text: &&str| {
            text.contains(char::is_alphanumeric)
                && !text.contains(['\\', '\n', ':'])
                && text.len() < 256
        };
        reads.then(|| self.strings.iter().copied().filter(is_path).map(String::from).collect())
    }

    /// The strings that may name an environment variable which the code reads as it runs.
    pub(crate) fn variables(&self) -> Vec<String> {
        let has = |word| self.words.contains(word);
        if !((has("env") || has("dotenvy") || has("dotenv")) && (has("var") || has("var_os"))) {
            return Vec::new();
        }
        let is_name = |text: &&str| {
            text.starts_with(|c: char| c.is_ascii_uppercase())
                && text.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
        };
        self.strings.iter().copied().filter(is_name).map(String::from).collect()
    }

    /// Whether an item is reached although no path names it.
    fn implies(&self, index: usize) -> bool {
        let item = &self.items.all[index];
        let names_a_reached_type = |head: &[Token]| {
            let mut found = false;
            each(head, &mut |list, at| {
                let mut named = self.items.named(&list[at].text).iter();
                found |= named.any(|other| {
                    (self.taken.contains(other) || self.nearby.contains(other))
                        && matches!(self.items.all[*other].role, Role::Free)
                });
            });
            found
        };
        match item.role {
            Role::Member { head } => self.words.contains(item.name) && names_a_reached_type(head),
            Role::TraitImpl { head } => names_a_reached_type(head),
            // Only a `use` need name the trait of a method.
            Role::Free if item.tokens.iter().any(|token| token.is("trait")) => {
                let body = item.tokens.last().map_or(&[][..], |body| &body.inner);
                body.windows(2).any(|pair| pair[0].is("fn") && self.words.contains(&*pair[1].text))
            }
            // `Unit::run` makes no call that a recording could list.
            _ => self.units.contains(&index) && self.words.contains("run"),
        }
    }

    fn take(&mut self, index: usize) {
        if !self.taken.insert(index) {
            return;
        }
        let item = &self.items.all[index];
        match &item.role {
            Role::Import(path) => {
                self.texts.insert(format!("{} as {}", path.join("::"), item.name));
                self.words.extend(path);
                if let [.., module, name] = path[..] {
                    self.follow(item.file, Some(module), name);
                    // As for the variant of an enum.
                    if module.starts_with(char::is_uppercase) {
                        self.follow(item.file, None, module);
                    }
                }
            }
            Role::Member { head } => {
                self.texts.insert(normal_form(head) + &normal_form(item.tokens));
                self.read(item.file, item.tokens);
            }
            Role::Free | Role::TraitImpl { .. } => self.read(item.file, item.tokens),
        }
    }

    fn read(&mut self, file: usize, tokens: &'t [Token]) {
        self.texts.insert(normal_form(tokens));
        if has_word(tokens, "JsonSchema") {
            self.texts.insert(doc_comments(&self.items.files[file].text, tokens));
        }
        each(tokens, &mut |list, index| {
            let token = &list[index];
            let before = |steps| index.checked_sub(steps).map(|at| &*list[at].text);
            if let Some(string) = token.string() {
                self.strings.insert(string);
                for piece in string.split('{').skip(1) {
                    let name = piece.split(['}', ':']).next().unwrap_or_default();
                    self.follow(file, None, name);
                }
                // As in `#[serde(with = "module")]` or `default = "function"`.
                if before(1) == Some("=") {
                    self.follow_attribute(file, string);
                }
            }
            if token.kind != Kind::Word {
                return;
            }
            self.words.insert(&token.text);
            if token.text.starts_with("include") && is_at(list, index + 1, "!") {
                self.include(file, list.get(index + 2).map_or(&[], |group| &group.inner));
            } else if token.is("env") || token.is("option_env") {
                self.build_variable(&list[index + 1..]);
            } else if !matches!(before(1), Some("." | "fn")) && !is_at(list, index + 1, ":") {
                let module = if before(1) == Some("::") { before(2) } else { None };
                self.follow(file, module, &token.text);
            }
        });
    }

    /// The value of an `env!`. Cargo's own differ between machines, and CI has no credentials.
    fn build_variable(&mut self, after_macro: &[Token]) {
        if let [bang, arguments, ..] = after_macro
            && bang.is("!")
            && let Some(name) = arguments.inner.first().and_then(Token::string)
            && !(name.starts_with("CARGO") || name == "OUT_DIR" || is_secret_name(name))
        {
            self.texts.insert(format!("{name}={}", std::env::var(name).unwrap_or_default()));
        }
    }

    fn follow_attribute(&mut self, file: usize, path: &str) {
        let name = path.rsplit("::").next().unwrap_or_default();
        if has_word(&self.items.files[file].tokens, "serde") {
            self.follow(file, None, name);
        }
    }

    fn follow(&mut self, file: usize, module: Option<&str>, name: &str) {
        // What follows a type is one of its members, which `implies` finds.
        if module.is_some_and(|module| module.starts_with(char::is_uppercase)) {
            return;
        }
        let items = self.items;
        let mut found = items.named(name).to_vec();
        found.retain(|&index| match items.all[index].role {
            Role::Free => true,
            // Another file's import matters only if it renames what it exports.
            Role::Import(ref path) => {
                items.all[index].file == file && module.is_none() || path.last() != Some(&name)
            }
            Role::Member { .. } | Role::TraitImpl { .. } => false,
        });
        let is_likely = |&index: &usize| match module {
            None => items.all[index].file == file,
            Some(module) => {
                let path = items.files[items.all[index].file].path.with_extension("");
                path.ends_with(module) || path.ends_with(format!("{module}/mod"))
            }
        };
        if found.iter().any(is_likely) {
            found.retain(is_likely);
        }
        for index in found {
            if makes_a_unit(items.all[index].tokens) {
                // Its input and output may have methods that this code calls.
                let Item { file, tokens, .. } = items.all[index];
                if self.units.insert(index) {
                    self.read(file, returned_type(tokens));
                }
            } else {
                self.take(index);
            }
        }
    }

    /// The compiler rebuilds the crate when such a file changes, and so runs this again.
    fn include(&mut self, file: usize, arguments: &[Token]) {
        let mut path = String::new();
        each(arguments, &mut |list, index| {
            let Some(string) = list[index].string() else { return };
            path += &std::env::var(string).unwrap_or_else(|_| string.to_owned());
        });
        let folder = self.items.files[file].path.parent().map(PathBuf::from).unwrap_or_default();
        let digest = match String::from_utf8(std::fs::read(folder.join(path)).unwrap_or_default()) {
            Ok(text) => Digest::of_text(&text),
            Err(binary) => Digest::of([binary.as_bytes()]),
        };
        self.texts.insert(format!("{} {digest}", normal_form(arguments)));
    }
}

/// A type's comments are part of its schema, which a model reads.
fn doc_comments(text: &str, item: &[Token]) -> String {
    let mut end = 0;
    each(item, &mut |list, index| end = end.max(list[index].at));
    let (above, rest) = text[..end].split_at(item.first().map_or(0, |first| first.at));
    let is_comment = |line: &&str| line.starts_with("///");
    let above = above.trim_end().lines().rev().map(str::trim).take_while(is_comment);
    above.chain(rest.lines().map(str::trim).filter(is_comment)).collect()
}

pub(crate) fn returned_type(function: &[Token]) -> &[Token] {
    let returned = &function[find(function, 0, &["->"])..];
    &returned[..find(returned, 0, &["{", "where"])]
}

fn makes_a_unit(function: &[Token]) -> bool {
    let returned = &function[find(function, 0, &["->"])..];
    let mut has_macro = false;
    each(returned, &mut |list, at| has_macro |= list[at].is("unit") && is_at(list, at + 1, "!"));
    has_macro && returned.iter().any(|token| token.is("Unit"))
}
