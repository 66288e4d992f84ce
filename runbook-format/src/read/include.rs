//! ``- Include `_shared/shop.md`.`` in Preconditions and Cleanup.

use std::io;

use runbook_core::diagnostic::{Diagnostic, Source, Span, Spanned};
use runbook_core::files::MAX_TEXT_BYTES;

use super::body;
use crate::Runbook;
use crate::findings::Findings;
use crate::phrases::{Cursor, flow};
use crate::syntax::{Bullet, Part};
use crate::text::is_note;

/// How many files may stand inside each other.
const MAX_NESTING: usize = 8;
/// In one runbook. Without it, a few files that include each other twice would take for ever.
const MAX_INCLUDES: usize = 100;

/// Gives the text of the file at a path from the project's root.
pub(crate) type ReadFile<'a> = &'a dyn Fn(&str) -> io::Result<String>;

struct Includer<'a> {
    source: &'a mut Source,
    strays: &'a mut Vec<Span>,
    folder: &'a str,
    read_file: ReadFile<'a>,
    found: &'a Findings,
    /// The paths of the files that are being included, from the outside in.
    open: Vec<String>,
    includes: usize,
    bytes: u64,
}

/// Puts the bullets of each included file after its `Include`. Paths start at `folder`.
pub(super) fn expand(
    runbook: &mut Runbook,
    folder: &str,
    read_file: ReadFile<'_>,
    found: &Findings,
) {
    let Runbook { source, strays, preconditions, cleanup, .. } = runbook;
    let open = vec![source.path.clone()];
    let mut includer =
        Includer { source, strays, folder, read_file, found, open, includes: 0, bytes: 0 };
    for section in [preconditions, cleanup] {
        *section = includer.expand(std::mem::take(section));
    }
}

impl Includer<'_> {
    fn expand(&mut self, bullets: Vec<Bullet>) -> Vec<Bullet> {
        let mut all = Vec::with_capacity(bullets.len());
        for mut bullet in bullets {
            let Some(path) = included_path(&bullet) else {
                all.push(bullet);
                continue;
            };
            bullet.is_include = true;
            let depth = bullet.depth + 1;
            all.push(bullet);
            match path.and_then(|path| self.bullets_of(path)) {
                Ok(inner) => {
                    all.extend(
                        inner.into_iter().map(|it| Bullet { depth: depth + it.depth, ..it }),
                    );
                }
                Err(problem) => self.found.problems.push(problem),
            }
        }
        all
    }

    fn bullets_of(&mut self, written: Spanned<String>) -> Result<Vec<Bullet>, Diagnostic> {
        let refuse =
            |message: String, help: &str| Diagnostic::new(written.span, message).help(help);
        let from_folder = format!("the path starts at {}, as in `_shared/shop.md`", self.folder);
        let Some(path) = inside(self.folder, &written.value) else {
            return Err(refuse(format!("this path leaves {}", self.folder), &from_folder));
        };
        if let Some(first) = self.open.iter().position(|open| *open == path) {
            let chain = self.open[first..].join(", which includes ");
            let help = format!("remove one of these: {chain}, which includes {path}");
            return Err(refuse(format!("{path} includes itself"), &help));
        }
        if self.open.len() > MAX_NESTING {
            let message = format!("includes are nested deeper than the limit of {MAX_NESTING}");
            return Err(refuse(message, "include the inner files from the runbook itself"));
        }
        self.includes += 1;
        if self.includes > MAX_INCLUDES || self.bytes > MAX_TEXT_BYTES {
            let mebibytes = MAX_TEXT_BYTES >> 20;
            let message = format!(
                "the runbook includes more than the limit of {MAX_INCLUDES} files or {mebibytes} MiB"
            );
            return Err(refuse(message, "split it into several flows"));
        }
        let file = match self.source.included().iter().find(|file| file.path == path) {
            Some(file) => file,
            None => {
                let text = (self.read_file)(&path).map_err(|error| match error.kind() {
                    io::ErrorKind::NotFound => refuse(format!("there is no {path}"), &from_folder),
                    _ => refuse(format!("cannot include this: {error}"), &from_folder),
                })?;
                self.source.include(&path, text)
            }
        };
        self.bytes += file.text.len() as u64;
        let (bullets, stray) = body::read_included(file, self.found);
        if bullets.is_empty() {
            return Err(refuse(
                format!("{path} has no bullets"),
                "write some, or remove this line",
            ));
        }
        self.strays.extend(stray);
        self.open.push(path);
        let bullets = self.expand(bullets);
        self.open.pop();
        Ok(bullets)
    }
}

/// `path` from the project's root, unless it leads out of `folder`.
fn inside(folder: &str, path: &str) -> Option<String> {
    if path.starts_with('/') || path.contains(['\\', ':']) {
        return None;
    }
    let mut segments = Vec::new();
    for segment in path.split('/') {
        match segment {
            "" | "." => {}
            ".." => drop(segments.pop()?),
            name => segments.push(name),
        }
    }
    Some(format!("{folder}/{}", segments.join("/")))
}

/// `None` if the bullet is no `Include`, and an error if it is not quite one.
fn included_path(bullet: &Bullet) -> Option<Result<Spanned<String>, Diagnostic>> {
    let [Part::Prose(text), more @ ..] = &bullet.parts[..] else { return None };
    let mut cursor = Cursor::new(text, text.as_str());
    cursor.attempt(|cursor| {
        cursor.words("as")?;
        cursor.code().or_else(|| cursor.word())?;
        cursor.rest = cursor.rest.strip_prefix([',', ':'])?;
        Some(())
    });
    let path = cursor.attempt(flow::include);
    if path.is_none() && !(cursor.words("include").is_some() && cursor.rest.contains(".md")) {
        return None;
    }
    let rest = cursor.rest.trim_start_matches(['.', ' ']);
    let only_notes = (rest.is_empty() || is_note(rest))
        && more.iter().all(|part| matches!(part, Part::Prose(text) if is_note(text.as_str())));
    Some(match path {
        Some(path) if only_notes => Ok(Spanned::new(path.to_owned(), text.span_of(path))),
        _ => Err(Diagnostic::new(text.span(), "this looks like an `Include`, but is malformed").help(
            "give each file a bullet with nothing else but a `Note:`, as in \"- Include `_shared/shop.md`.\"",
        )),
    })
}
