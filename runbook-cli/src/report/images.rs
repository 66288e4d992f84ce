//! Screenshots and designs, put into the page.

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use maud::{Markup, html};
use runbook_format::Project;

const MAX_BYTES: u64 = 8 << 20;

/// Where a file may be: in the project, or in a shard.
pub(super) struct Images<'a>(Vec<&'a Path>);

impl<'a> Images<'a> {
    pub(super) fn new(project: &'a Project, shards: &'a [PathBuf]) -> Self {
        Self([&project.root].into_iter().chain(shards).map(PathBuf::as_path).collect())
    }

    pub(super) fn figure(&self, caption: &str, reference: &str) -> Markup {
        html! {
            figure {
                figcaption { (caption) }
                @if reference.starts_with("https://") || reference.starts_with("http://") {
                    a href=(reference) rel="noreferrer" { (reference) }
                } @else if let Some(source) = self.embedded(reference) {
                    img src=(source) alt=(caption);
                } @else {
                    p { code { (reference) } " is no image of up to 8 MiB in the project" }
                }
            }
        }
    }

    /// A report gets passed around, so it takes in nothing from outside its folders.
    fn embedded(&self, file: &str) -> Option<String> {
        let kind = match Path::new(file).extension()?.to_str()?.to_lowercase().as_str() {
            "png" => "png",
            "jpg" | "jpeg" => "jpeg",
            "webp" => "webp",
            "svg" => "svg+xml",
            _ => return None,
        };
        let inside = |root: &&Path| {
            root.join(file)
                .canonicalize()
                .ok()
                .filter(|path| root.canonicalize().is_ok_and(|root| path.starts_with(root)))
        };
        let path = self
            .0
            .iter()
            .find_map(inside)
            .filter(|path| path.metadata().is_ok_and(|own| own.len() <= MAX_BYTES))?;
        Some(format!("data:image/{kind};base64,{}", STANDARD.encode(std::fs::read(path).ok()?)))
    }
}
