//! The source files whose code a unit may call.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use crate::tokens::{Token, is_at, lex};

pub(crate) struct SourceFile {
    pub(crate) path: PathBuf,
    pub(crate) text: String,
    pub(crate) tokens: Vec<Token>,
}

/// Each `unit!` of a crate reads the same files.
static LEXED: Mutex<BTreeMap<PathBuf, Arc<SourceFile>>> = Mutex::new(BTreeMap::new());

fn read(path: &Path) -> Option<Arc<SourceFile>> {
    let path = path.canonicalize().ok()?;
    let text = std::fs::read_to_string(&path).ok()?.trim_start_matches('\u{feff}').to_owned();
    let mut lexed = runbook_core::lock(&LEXED);
    if lexed.get(&path).is_none_or(|known| known.text != text) {
        let file = SourceFile { path: path.clone(), tokens: lex(&text), text };
        lexed.insert(path.clone(), Arc::new(file));
    }
    lexed.get(&path).cloned()
}

/// `file` first, then the rest of its target, its package's library, and the libraries of that
/// package's path dependencies.
pub(crate) fn around(file: &Path) -> Vec<Arc<SourceFile>> {
    let mut files = Vec::from_iter(read(file));
    let Some(path) = files.first().map(|file| file.path.clone()) else { return files };
    let Some(package) = path.ancestors().find(|folder| folder.join("Cargo.toml").is_file()) else {
        return files;
    };
    let mut roots = Vec::new();
    for folder in path.ancestors().skip(1).take_while(|folder| folder.starts_with(package)) {
        roots.extend([folder.join("lib.rs"), folder.join("main.rs")]);
        let entries = folder.read_dir().into_iter().flatten().flatten();
        let mut others: Vec<_> = entries.map(|entry| entry.path()).collect();
        others.retain(|other| other.extension().is_some_and(|end| end == "rs"));
        others.sort();
        roots.extend(others);
    }
    let mut trees = roots.iter().map(|root| modules(root));
    files.extend(trees.find(|tree| tree.iter().any(|file| file.path == path)).unwrap_or_default());
    let mut packages = vec![package.to_owned()];
    let mut next = 0;
    while let Some(package) = packages.get(next).cloned() {
        files.extend(modules(&package.join("src/lib.rs")));
        for dependency in path_dependencies(&package) {
            if !packages.contains(&dependency) {
                packages.push(dependency);
            }
        }
        next += 1;
    }
    let mut seen = std::collections::BTreeSet::new();
    files.retain(|file| seen.insert(file.path.clone()));
    files
}

fn modules(root: &Path) -> Vec<Arc<SourceFile>> {
    let mut files = Vec::new();
    add_module(root, root.parent().unwrap_or(root), &mut files);
    files
}

/// `folder` holds the files of its submodules.
fn add_module(path: &Path, folder: &Path, files: &mut Vec<Arc<SourceFile>>) {
    let Some(file) = read(path) else { return };
    if files.iter().all(|known| known.path != file.path) {
        files.push(file.clone());
        add_submodules(&file.tokens, path.parent().unwrap_or(path), folder, files);
    }
}

fn add_submodules(
    tokens: &[Token],
    beside: &Path,
    folder: &Path,
    files: &mut Vec<Arc<SourceFile>>,
) {
    let mut given_path = None;
    for (index, token) in tokens.iter().enumerate() {
        if token.is("[") && is_at(&token.inner, 0, "path") {
            given_path = token.inner.last().and_then(Token::string);
        }
        let [keyword, name, body, ..] = &tokens[index..] else { break };
        if !keyword.is("mod") {
            continue;
        }
        let inner = folder.join(name.text.trim_start_matches("r#"));
        if let Some(path) = given_path.take().map(|path| beside.join(path)) {
            add_module(&path, path.parent().unwrap_or(beside), files);
        } else if body.is("{") {
            add_submodules(&body.inner, &inner, &inner, files);
        } else {
            add_module(&inner.with_extension("rs"), &inner, files);
            add_module(&inner.join("mod.rs"), &inner, files);
        }
    }
}

/// The packages that a manifest names by `path`, itself or through its workspace. Ours are left out:
/// an upgrade of them must not record everything anew.
fn path_dependencies(package: &Path) -> Vec<PathBuf> {
    let text =
        |folder: &Path| std::fs::read_to_string(folder.join("Cargo.toml")).unwrap_or_default();
    let own = dependencies(&text(package));
    let workspace = package.ancestors().find(|folder| text(folder).contains("[workspace"));
    let inherited = workspace.map(|folder| dependencies(&text(folder))).unwrap_or_default();
    let mut found = Vec::new();
    for (name, path) in own.iter().filter(|(name, _)| !name.starts_with("runbook-")) {
        let from_workspace = || Some(workspace?.join(inherited.get(name)?.as_ref()?));
        let folder = path.as_ref().map(|path| package.join(path)).or_else(from_workspace);
        found.extend(folder.and_then(|folder| folder.canonicalize().ok()));
    }
    found
}

/// The name of each dependency, and its path if it has one.
fn dependencies(manifest: &str) -> BTreeMap<String, Option<String>> {
    let (mut found, mut table) = (BTreeMap::new(), "");
    for line in manifest.lines().map(str::trim).filter(|line| !line.starts_with('#')) {
        if let Some(header) = line.strip_prefix('[') {
            table = header.split(']').next().unwrap_or_default();
            continue;
        }
        let Some((_, named)) = table.split_once("dependencies") else { continue };
        let name = named.strip_prefix('.').or(line.split(['.', ' ', '=']).next());
        let entry: &mut Option<String> =
            found.entry(name.unwrap_or_default().to_owned()).or_default();
        for (at, key) in line.match_indices("path") {
            if let Some(value) = line[at + key.len()..].trim_start().strip_prefix('=') {
                *entry = value.split(['"', '\'']).nth(1).map(String::from);
            }
        }
    }
    found
}
