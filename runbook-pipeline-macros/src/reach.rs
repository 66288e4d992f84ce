//! All the code and the included files that some tokens lead to.
//!
//! Names are followed without types, so a name that may mean several items leads to all of them.

use std::collections::BTreeSet;
use std::path::PathBuf;

use runbook_core::stored::Digest;

use crate::items::{Item, Items, Role};
use crate::tokens::{Kind, Token, each, find, has_word, is_at, normal_form};

pub(crate) struct Reach<'t> {
    items: &'t Items<'t>,
    taken: BTreeSet<usize>,
    words: BTreeSet<&'t str>,
    strings: BTreeSet<&'t str>,
    /// The functions that make other units. Each such call has a key of its own.
    units: BTreeSet<usize>,
    texts: BTreeSet<String>,
}

impl<'t> Reach<'t> {
    /// Each of `starts` comes with the index of its file.
    pub(crate) fn from(items: &'t Items<'t>, starts: &[(usize, &'t [Token])]) -> Self {
        let (taken, words, strings, units, texts) = Default::default();
        let mut reach = Self { items, taken, words, strings, units, texts };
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

    /// The strings that may name a file which the code reads as it runs.
    pub(crate) fn paths(&self) -> Vec<&'t str> {
        let has = |word| self.words.contains(word);
        let reads = has("read_to_string") || has("fs") && has("read") || has("File") && has("open");
        let is_path = |text: &&str| {
            text.contains(char::is_alphanumeric)
                && !text.contains(['\\', '\n', ':'])
                && text.len() < 256
        };
        self.strings.iter().copied().filter(|text| reads && is_path(text)).collect()
    }

    /// Whether an item is reached although no path names it.
    fn implies(&self, index: usize) -> bool {
        let item = &self.items.all[index];
        let names_a_reached_type = |head: &[Token]| {
            let mut found = false;
            each(head, &mut |list, at| {
                let mut named = self.items.named(&list[at].text).iter();
                found |= named.any(|other| {
                    self.taken.contains(other) && matches!(self.items.all[*other].role, Role::Free)
                });
            });
            found
        };
        match item.role {
            Role::Member { head } => self.words.contains(item.name) && names_a_reached_type(head),
            Role::TraitImpl { head } => names_a_reached_type(head),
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
            } else if before(1) != Some(".") && !is_at(list, index + 1, ":") {
                let module = if before(1) == Some("::") { before(2) } else { None };
                self.follow(file, module, &token.text);
            }
        });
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
                self.units.insert(index);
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

fn makes_a_unit(function: &[Token]) -> bool {
    let returned = &function[find(function, 0, &["->"])..];
    let mut has_macro = false;
    each(returned, &mut |list, at| has_macro |= list[at].is("unit") && is_at(list, at + 1, "!"));
    has_macro && returned.iter().any(|token| token.is("Unit"))
}
