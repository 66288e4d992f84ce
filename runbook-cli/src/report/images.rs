//! Screenshots and designs, put into the page.

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use maud::{Markup, html};

const MAX_BYTES: u64 = 8 << 20;

/// Where a file may be: in the project, or in a shard.
pub(super) struct Images<'a> {
    roots: Vec<&'a Path>,
}

impl<'a> Images<'a> {
    pub(super) fn new(project_root: &'a Path, shards: &'a [PathBuf]) -> Self {
        let mut roots = vec![project_root];
        roots.extend(shards.iter().map(PathBuf::as_path));
        Self { roots }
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
                    p { code { (reference) } " is not an image of up to 8 MiB in the project" }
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
        // A shard may be a copy of `.runbooks` itself.
        let in_scratch = file.strip_prefix(".runbooks/").unwrap_or(file);
        let find = |root: &&Path| file_inside(root, file).or_else(|| file_inside(root, in_scratch));
        let path = self.roots.iter().find_map(find)?;
        if path.metadata().ok()?.len() > MAX_BYTES {
            return None;
        }
        Some(format!("data:image/{kind};base64,{}", STANDARD.encode(std::fs::read(path).ok()?)))
    }
}

/// The real path of `file`, if it exists and does not lead out of `root`.
fn file_inside(root: &Path, file: &str) -> Option<PathBuf> {
    let path = root.join(file).canonicalize().ok()?;
    path.starts_with(root.canonicalize().ok()?).then_some(path)
}
