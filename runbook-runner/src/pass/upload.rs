//! Reads a file that a request sends.

use std::io;
use std::path::Path;

use super::context::PassContext;
use crate::{Error, Result};

const MAX_BYTES: u64 = 64 << 20;

/// The content of a file of the project, by its path from the runbook's folder.
pub(super) fn read(context: &PassContext, path: &str) -> Result<Vec<u8>> {
    let folder = Path::new(&context.runbook.source.path).parent().unwrap_or(Path::new(""));
    let path = folder.join(path);
    read_within(&context.environment.project.root, &path)
        .map_err(|error| Error::blocked(format!("cannot upload {}: {error}", path.display())))
}

fn read_within(root: &Path, path: &Path) -> io::Result<Vec<u8>> {
    let file = root.join(path).canonicalize()?;
    if !file.starts_with(root.canonicalize()?) {
        return Err(io::Error::other("it is outside the project"));
    }
    if file.metadata()?.len() > MAX_BYTES {
        let limit = MAX_BYTES >> 20;
        return Err(io::Error::other(format!("it is larger than the limit of {limit} MiB")));
    }
    std::fs::read(file)
}
