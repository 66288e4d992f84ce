//! Finds our macros in the files of a test target, by following its `mod` items.
//!
//! It reads tokens and not syntax, so that a function which is half typed hides nothing else.

use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};
use runbook_format::script::Covers;
use syn::{Item, LitStr};

use crate::shared::SharedModule;

/// Modules nested deeper, through files, are taken for a loop of `#[path]`.
const MAX_DEPTH: usize = 32;

/// Macros whose items hold no runbook.
const HARMLESS_MACROS: [&str; 4] = ["main", "thread_local", "lazy_static", "compile_error"];

/// What the files of one test target hold.
#[derive(Default)]
pub struct Target {
    /// Each `#[runbook(…)]`.
    pub modules: Vec<MacroUse>,
    /// Each `runbooks!(…)`.
    pub globs: Vec<MacroUse>,
    /// Each `#[shared]`.
    pub shared: Vec<MacroUse>,
    /// Each `#[test]` and the like.
    pub libtest_tests: Vec<LibtestTest>,
    /// Every path that was looked at, whether or not there is such a file.
    pub files: Vec<PathBuf>,
    /// Whether it may hold more than was found, as through `include!` or a macro of the user's.
    pub has_unseen_code: bool,
}

/// One use of one of our macros.
pub struct MacroUse {
    /// The file in which it stands.
    pub file: PathBuf,
    /// Where in that file.
    pub span: Span,
    /// What stands in its parentheses.
    pub arguments: TokenStream,
    /// Whether a `cfg` may leave it out of the build.
    pub is_conditional: bool,
    content: TokenStream,
}

/// A function that only libtest would run.
pub struct LibtestTest {
    /// The file in which it stands.
    pub file: PathBuf,
    /// The function's name.
    pub name: String,
    /// Such as `tokio::test`.
    pub attribute: String,
}

/// Where some items stand.
#[derive(Clone)]
struct Surroundings {
    file: PathBuf,
    /// Where the files of their modules stand.
    folder: PathBuf,
    /// What a `#[path]` among them starts from.
    path_base: PathBuf,
    depth: usize,
    is_conditional: bool,
    /// In the arguments of another macro, which may do anything with them.
    is_in_macro: bool,
}

/// What the attributes of one item say.
#[derive(Default)]
struct Attributes {
    path: Option<String>,
    is_conditional: bool,
    /// The arguments of `#[runbook(…)]`.
    runbook: Option<TokenStream>,
    is_shared: bool,
    /// One that makes it a test of libtest's.
    libtest: Option<String>,
}

impl MacroUse {
    /// The items of the module on which the attribute stands. `None` if they are not valid Rust.
    pub fn items(&self) -> Option<Vec<Item>> {
        syn::parse2::<syn::File>(self.content.clone()).ok().map(|file| file.items)
    }
}

impl Target {
    /// Reads the target whose crate root is `root_file`.
    pub fn read(root_file: &Path) -> Self {
        let folder = root_file.parent().unwrap_or(Path::new("")).to_owned();
        let top = Surroundings {
            file: root_file.to_owned(),
            path_base: folder.clone(),
            folder,
            depth: 0,
            is_conditional: false,
            is_in_macro: false,
        };
        let mut target = Self::default();
        target.search_file(top);
        target
    }

    /// The text that the `#[covers]` functions of its `#[shared]` module check.
    pub fn shared_quotes(&self) -> Vec<Covers> {
        let mut quotes = Vec::new();
        for mut items in self.shared.iter().filter_map(MacroUse::items) {
            quotes.extend(SharedModule::read(&mut items).quotes());
        }
        quotes
    }

    fn search_file(&mut self, here: Surroundings) {
        self.files.push(here.file.clone());
        // The compiler reports a file that is missing or has a bracket open.
        let text = std::fs::read_to_string(&here.file).ok().filter(|_| here.depth < MAX_DEPTH);
        match text.and_then(|text| text.trim_start_matches('\u{feff}').parse().ok()) {
            Some(tokens) => self.search(tokens, here),
            None => self.has_unseen_code = true,
        }
    }

    fn search(&mut self, tokens: TokenStream, mut here: Surroundings) {
        let tokens: Vec<TokenTree> = tokens.into_iter().collect();
        let (mut rest, mut attributes) = (&tokens[..], Attributes::default());
        while !rest.is_empty() {
            match rest {
                [hash, TokenTree::Group(group), after @ ..] if is_punct(hash, '#') => {
                    self.read_attribute(group, &mut attributes);
                    rest = after;
                }
                [hash, bang, TokenTree::Group(group), after @ ..]
                    if is_punct(hash, '#') && is_punct(bang, '!') =>
                {
                    let mut inner = Attributes::default();
                    self.read_attribute(group, &mut inner);
                    here.is_conditional |= inner.is_conditional;
                    rest = after;
                }
                _ => {
                    let end = rest.iter().position(ends_item).map_or(rest.len(), |last| last + 1);
                    self.read_item(&rest[..end], std::mem::take(&mut attributes), &here);
                    rest = &rest[end..];
                }
            }
        }
    }

    fn read_attribute(&mut self, brackets: &Group, attributes: &mut Attributes) {
        let inside: Vec<TokenTree> = brackets.stream().into_iter().collect();
        let path = path_of(&inside);
        let arguments = match inside.last() {
            Some(TokenTree::Group(group)) => group.stream(),
            _ => TokenStream::new(),
        };
        match last_name(&path) {
            "runbook" => attributes.runbook = Some(arguments),
            "shared" => attributes.is_shared = true,
            "cfg" => attributes.is_conditional |= arguments.to_string() != "test",
            "cfg_attr" => {
                let text = arguments.to_string();
                self.has_unseen_code |= text.contains("runbook") || text.contains("path");
            }
            "path" => {
                let value = inside.last().and_then(|last| syn::parse2(last.clone().into()).ok());
                attributes.path = value.as_ref().map(LitStr::value);
            }
            "test" | "rstest" | "test_case" if !path.contains("runbook_harness") => {
                attributes.libtest = Some(path);
            }
            _ => {}
        }
    }

    fn read_item(&mut self, item: &[TokenTree], attributes: Attributes, around: &Surroundings) {
        let mut here = around.clone();
        here.is_conditional |= attributes.is_conditional;
        let after = |keyword: &str| {
            let at = item.iter().position(|token| is_ident(token, keyword))?;
            Some(&item[at + 1..])
        };
        if let Some(attribute) = attributes.libtest {
            let name = after("fn").and_then(<[_]>::first).map(ToString::to_string);
            let (file, name) = (here.file, name.unwrap_or_default());
            self.libtest_tests.push(LibtestTest { file, name, attribute });
        } else if let Some([TokenTree::Ident(name), body]) = after("mod") {
            self.read_module(name, body, attributes, here);
        } else if let Some(imports) = after("use") {
            let text = imports.iter().cloned().collect::<TokenStream>().to_string();
            self.has_unseen_code |= text.contains("runbook as ") || text.contains("runbooks as ");
        } else if let Some(bang) = item.iter().position(|token| !is_in_path(token))
            && let [mark, TokenTree::Group(arguments), ..] = &item[bang..]
            && is_punct(mark, '!')
        {
            self.read_macro(last_name(&path_of(item)), arguments, here);
        }
    }

    fn read_macro(&mut self, name: &str, arguments: &Group, here: Surroundings) {
        if name == "runbooks" && !here.is_in_macro {
            self.globs.push(here.macro_use(
                arguments.span(),
                arguments.stream(),
                TokenStream::new(),
            ));
        } else if !HARMLESS_MACROS.contains(&name) {
            self.has_unseen_code = true;
            // Such as `proptest! { #[test] … }`.
            self.search(arguments.stream(), Surroundings { is_in_macro: true, ..here });
        }
    }

    fn read_module(
        &mut self,
        name: &Ident,
        body: &TokenTree,
        attributes: Attributes,
        mut here: Surroundings,
    ) {
        let written_path = attributes.path.map(|path| here.path_base.join(path));
        let usual_folder = here.folder.join(name.to_string().trim_start_matches("r#"));
        if let TokenTree::Group(content) = body {
            if let Some(arguments) = attributes.runbook.filter(|_| !here.is_in_macro) {
                self.modules.push(here.macro_use(name.span(), arguments, content.stream()));
            }
            if attributes.is_shared && !here.is_in_macro {
                self.shared.push(here.macro_use(name.span(), TokenStream::new(), content.stream()));
            }
            here.folder = written_path.unwrap_or(usual_folder);
            here.path_base.clone_from(&here.folder);
            return self.search(content.stream(), here);
        }
        let beside = usual_folder.with_extension("rs");
        self.files.push(beside.clone());
        here.file = match &written_path {
            Some(path) => path.clone(),
            None if beside.is_file() => beside,
            None => usual_folder.join("mod.rs"),
        };
        here.path_base = here.file.parent().unwrap_or(Path::new("")).to_owned();
        here.folder = if written_path.is_some() { here.path_base.clone() } else { usual_folder };
        here.depth += 1;
        self.search_file(here);
    }
}

impl Surroundings {
    fn macro_use(&self, span: Span, arguments: TokenStream, content: TokenStream) -> MacroUse {
        let (file, is_conditional) = (self.file.clone(), self.is_conditional);
        MacroUse { file, span, arguments, is_conditional, content }
    }
}

fn ends_item(token: &TokenTree) -> bool {
    is_punct(token, ';')
        || matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace)
}

fn is_punct(token: &TokenTree, character: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == character)
}

fn is_ident(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(ident) if ident == word)
}

fn is_in_path(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Ident(_)) || is_punct(token, ':')
}

/// The path with which `tokens` start.
fn path_of(tokens: &[TokenTree]) -> String {
    tokens.iter().take_while(|token| is_in_path(token)).map(ToString::to_string).collect()
}

fn last_name(path: &str) -> &str {
    path.rsplit("::").next().unwrap_or(path)
}
