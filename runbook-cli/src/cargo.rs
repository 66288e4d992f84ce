//! What Cargo says of the packages in a folder. Nothing is built, fetched or written.

use std::path::{Path, PathBuf};
use std::process::Command;

use runbook_format::{Error, Project};
use serde::Deserialize;

use crate::exit::Result;

pub(crate) const MANIFEST: &str = "Cargo.toml";

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
}

#[derive(Deserialize)]
pub(crate) struct Package {
    manifest_path: PathBuf,
    targets: Vec<Target>,
}

#[derive(Deserialize)]
struct Target {
    kind: Vec<String>,
    src_path: PathBuf,
}

impl Package {
    /// The root of the project that the package's macros read, as a real path.
    pub(crate) fn project_root(&self) -> Option<PathBuf> {
        Project::find_root(self.manifest_path.parent()?).ok()?.canonicalize().ok()
    }

    /// The root file of each test target.
    pub(crate) fn test_files(&self) -> impl Iterator<Item = &Path> {
        let tests = self.targets.iter().filter(|target| target.kind == ["test"]);
        tests.map(|target| target.src_path.as_path())
    }
}

/// The members of the workspace to which the manifest in `folder` belongs.
pub(crate) fn packages(folder: &Path) -> Result<Vec<Package>> {
    let manifest = folder.join(MANIFEST);
    let failed = |why: &dyn std::fmt::Display| {
        Error::new(format!("`cargo metadata` cannot read {}: {why}", manifest.display()))
    };
    let output = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
        .args(["metadata", "--no-deps", "--offline", "--format-version=1", "--manifest-path"])
        .arg(&manifest)
        .current_dir(folder)
        .output()
        .map_err(|error| failed(&error))?;
    if !output.status.success() {
        return Err(failed(&String::from_utf8_lossy(&output.stderr).trim()));
    }
    let metadata: Metadata =
        serde_json::from_slice(&output.stdout).map_err(|error| failed(&error))?;
    Ok(metadata.packages)
}

/// The packages that may test the project at `root`: of the workspace that it lies in, or else of
/// those one folder below it.
pub(crate) fn packages_around(root: &Path) -> Result<Vec<Package>> {
    if let Some(folder) = root.ancestors().find(|folder| folder.join(MANIFEST).is_file()) {
        return packages(folder);
    }
    let mut all = Vec::new();
    for entry in std::fs::read_dir(root)? {
        let folder = entry?.path();
        if folder.join(MANIFEST).is_file() {
            all.extend(packages(&folder)?);
        }
    }
    Ok(all)
}
