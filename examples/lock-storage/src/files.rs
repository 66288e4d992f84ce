//! Locks the files that anyone can read.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use runbook_playbook::prelude::*;

/// The mode of each file, in octal.
type Modes = BTreeMap<PathBuf, String>;

pub fn book(agent: &Agent) -> Result<Book, Error> {
    agent
        .playbook("security.lock_public_storage")?
        .tool(Tool::read("file_read", "find_public", find_public))
        .tool(Tool::write("file_write", "set_mode", set_mode))
        .read("snapshot_before", snapshot)
        .write("lock", lock)
        .read("verify_after", verify)
        .write("restore", restore)
        .build()
}

async fn snapshot(step: &Read) -> Result<Modes> {
    Ok(step.read("find_public", step.targets()).await?)
}

async fn lock(step: &Write) -> Result {
    for (file, mode) in step.output::<Modes>("snapshot_before")? {
        let locked = u32::from_str_radix(&mode, 8)? & !0o007;
        step.write::<()>("set_mode", (file, format!("{locked:o}"))).await?;
    }
    Ok(())
}

async fn verify(step: &Read) -> Result {
    let left = snapshot(step).await?;
    if left.is_empty() { Ok(()) } else { Err(format!("still public: {:?}", left.keys()).into()) }
}

/// It leaves alone what `lock` did not reach, and tries every file even if one fails.
async fn restore(step: &Write) -> Result {
    let (untouched, mut result) = (snapshot(step).await.unwrap_or_default(), Ok(()));
    for (file, mode) in step.output::<Modes>("snapshot_before")? {
        if !untouched.contains_key(&file) {
            result = result.and(step.write("set_mode", (file, mode)).await);
        }
    }
    Ok(result?)
}

/// A symbolic link is not followed: it may lead out of the folder.
async fn find_public(mut open: Vec<PathBuf>) -> Result<Modes> {
    let mut found = Modes::new();
    while let Some(folder) = open.pop() {
        for entry in folder.read_dir().map_err(|why| format!("{}: {why}", folder.display()))? {
            let (path, about) = entry.and_then(|entry| Ok((entry.path(), entry.metadata()?)))?;
            let mode = about.permissions().mode() & 0o7777;
            if about.is_dir() {
                open.push(path);
            } else if about.is_file() && mode & 0o004 != 0 {
                found.insert(path, format!("{mode:o}"));
            }
        }
    }
    Ok(found)
}

async fn set_mode((file, mode): (PathBuf, String)) -> Result {
    if !file.symlink_metadata()?.is_file() {
        return Err(format!("{} is no longer a plain file", file.display()).into());
    }
    Ok(fs::set_permissions(file, Permissions::from_mode(u32::from_str_radix(&mode, 8)?))?)
}
