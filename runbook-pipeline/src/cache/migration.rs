//! Recordings of version 1, which were keyed on the text of the unit's file.
//!
//! They are never rewritten. The first run that may write notes in `<unit>/version-1.json` which code
//! that text stood for. From then on they replay for that code, whatever its comments, and for no other.

use std::collections::BTreeMap;
use std::path::PathBuf;

use runbook_core::files::{self, Transaction};
use serde::{Deserialize, Serialize};

use super::context::CacheContext;
use super::store::{RecordingStore, cannot_record};
use crate::identity::Identity;
use crate::site::Site;
use crate::{Cache, Error, ErrorKind};

/// By the `source` of version 1.
type Migrated = BTreeMap<String, Code>;

#[derive(Serialize, Deserialize)]
struct Code {
    source: String,
    turns: String,
}

fn path(store: &RecordingStore, unit: &str) -> PathBuf {
    store.folder.join(unit).join("version-1.json")
}

fn read(store: &RecordingStore, unit: &str) -> Result<Migrated, Error> {
    let path = path(store, unit);
    let parsed = match files::read(&path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(Migrated::new()),
        Err(error) => Err(error.to_string()),
        Ok(text) => serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|why| format!("{} is damaged: {why}", path.display())),
    };
    parsed
        .map_err(|why| ErrorKind::Recording.because(format_args!("{why}\nhelp: restore the file")))
}

/// The identities under which version 1 may have recorded a call of today's `identity`.
pub(super) fn old_identities(
    store: &RecordingStore,
    identity: &Identity,
    site: &Site,
    is_turn: bool,
) -> Result<Vec<Identity>, Error> {
    let migrated = read(store, &identity.unit)?;
    let mut sources = Vec::new();
    if !migrated.contains_key(site.file_digest) {
        sources.push(site.file_digest.to_owned());
    }
    for (old, code) in migrated {
        if identity.source == if is_turn { code.turns } else { code.source } {
            sources.push(old);
        }
    }
    Ok(sources
        .into_iter()
        .map(|source| Identity { source, captured: None, ..identity.clone() })
        .collect())
}

/// Ties the recordings of the unit's file, as it is now, to its code.
pub(super) fn note(store: &RecordingStore, site: &Site) -> Result<(), Error> {
    if store.cache == Cache::Replay {
        return Ok(());
    }
    let _lock = store.lock()?;
    let mut migrated = read(store, site.name)?;
    if migrated.contains_key(site.file_digest) {
        return Ok(());
    }
    let code = Code { source: site.source(), turns: site.turn_source() };
    migrated.insert(site.file_digest.to_owned(), code);
    let text = serde_json::to_string_pretty(&migrated).map_err(cannot_record)?;
    let mut transaction = Transaction::default();
    transaction.write(path(store, site.name), text + "\n");
    transaction.commit().map_err(cannot_record)
}

/// What a unit that a recording lists is called today. One of version 2 stays as it is.
pub(super) fn current_identity(
    context: &CacheContext,
    listed: &Identity,
) -> Result<Identity, Error> {
    let source = if let Some(code) = read(&context.store, &listed.unit)?.remove(&listed.source) {
        code.source
    } else if let Some(site) = context.units.site_of_version_1(listed) {
        note(&context.store, &site)?;
        site.source()
    } else {
        return Ok(listed.clone());
    };
    Ok(context.units.with_captures(Identity { source, ..listed.clone() }))
}
